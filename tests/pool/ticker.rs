//! The ticker thread. These tests wait for what must happen, and never time it.

use std::sync::{Arc, mpsc};
use std::time::{Duration, Instant};
use std::{io, thread};

use bandolier::{EndReason, MIN_PERIOD, Reclaim, Ticker};

use crate::invokes::{fired, pool_of_one};
use crate::support::{HOUR, MS, numbers, panic_of};

#[test]
fn a_ticker_delivers_invokes_on_its_own_thread_and_never_ahead_of_real_time() {
    let (pool, h) = pool_of_one();
    pool.invoke_repeating(h, 2 * MS, 2 * MS, 7).unwrap();
    let (pool, (sender, calls)) = (Arc::new(pool), mpsc::channel());
    let (start, owner) = (Instant::now(), thread::current().id());
    let ticker = Ticker::start(Arc::clone(&pool), MS, move |_, due| {
        assert!(thread::current().id() != owner && due.at() <= start.elapsed());
        sender.send((due.at(), due.event().copied())).unwrap();
    })
    .unwrap();

    for n in 1..=10 {
        assert_eq!(calls.recv(), Ok((2 * n * MS, Some(7))));
    }
    assert!(ticker.is_running());
    ticker.stop();
    assert_eq!(Arc::strong_count(&pool), 1);
}

#[test]
fn an_interval_of_zero_is_refused() {
    let pool = Arc::new(numbers().build().unwrap());
    let error = Ticker::start(pool, Duration::ZERO, |_, _| {}).unwrap_err();
    assert_eq!(error.kind(), io::ErrorKind::InvalidInput);
}

#[test]
fn a_ticker_collects() {
    let (sender, ends) = mpsc::channel();
    let pool = numbers()
        .reclaim(Reclaim::Manual)
        .on_release(move |_, end| sender.send(end.reason()).unwrap());
    let pool = Arc::new(pool.build().unwrap());
    let _ticker = Ticker::start(Arc::clone(&pool), MS, |_, _| {}).unwrap();
    pool.spawn_for(MS, |_| {}).unwrap();
    assert_eq!(ends.recv(), Ok(EndReason::Expired));
}

#[test]
fn dropping_a_ticker_does_not_wait_for_its_interval() {
    for interval in [HOUR, Duration::MAX] {
        let pool = Arc::new(numbers().build().unwrap());
        drop(Ticker::start(Arc::clone(&pool), interval, |_, _| {}).unwrap());
        assert_eq!(Arc::strong_count(&pool), 1);
    }
}

#[test]
fn a_handlers_panic_stops_the_ticker_and_reaches_its_owner() {
    for stops in [true, false] {
        let (pool, h) = pool_of_one();
        pool.invoke(h, MS, 1).unwrap();
        pool.invoke(h, HOUR, 2).unwrap();
        let pool = Arc::new(pool);
        let ticker = Ticker::start(Arc::clone(&pool), MS, |_, _| panic!("misfire")).unwrap();
        while ticker.is_running() {
            thread::sleep(MS);
        }
        let message = panic_of(|| if stops { ticker.stop() } else { drop(ticker) });
        assert_eq!(message, "misfire");
        assert_eq!(fired(&pool, HOUR), [(HOUR, 2)]);
    }
}

#[test]
fn a_failed_ticker_dropped_during_a_panic_does_not_abort() {
    let pool = Arc::new(numbers().build().unwrap());
    pool.spawn_for(MS, |_| {}).unwrap();
    let message = panic_of(|| {
        let ticker = Ticker::start(pool, MS, |_, _| panic!("misfire")).unwrap();
        while ticker.is_running() {
            thread::sleep(MS);
        }
        panic!("the owner's own");
    });
    assert_eq!(message, "the owner's own");
}

#[test]
fn a_handler_may_drop_its_own_ticker() {
    let pool = Arc::new(numbers().build().unwrap());
    pool.spawn_for(MS, |_| {}).unwrap();
    let (hand_over, own_ticker) = mpsc::channel::<Ticker>();
    let (report, reports) = mpsc::channel();
    let ticker = Ticker::start(pool, MS, move |_, _| {
        drop(own_ticker.recv().unwrap());
        report.send("dropped").unwrap();
    });
    hand_over.send(ticker.unwrap()).unwrap();
    // The channel closes when the thread ends and drops the handler.
    assert_eq!(reports.iter().collect::<Vec<_>>(), ["dropped"]);
}

#[test]
fn a_timer_set_while_a_ticker_lags_does_not_fire_early() {
    let (interval, delay) = (5 * MS, 100 * MS);
    let (pool, h) = pool_of_one();
    pool.invoke(h, MS, 0).unwrap();
    let (pool, (report, calls)) = (Arc::new(pool), mpsc::channel());
    let (let_go, held) = mpsc::channel();
    let _ticker = Ticker::start(Arc::clone(&pool), interval, move |_, due| {
        report.send(Instant::now()).unwrap();
        if due.event() == Some(&0) {
            held.recv().unwrap()
        }
    });
    calls.recv().unwrap();
    thread::sleep(2 * delay);

    let set_at = Instant::now();
    pool.spawn_for(delay, |_| {}).unwrap();
    let timer = pool.invoke(h, delay, 1).unwrap();
    assert!(pool.pause_timer(timer) && pool.time_left(timer) <= Some(delay));
    assert!(pool.resume_timer(timer));
    let_go.send(()).unwrap();
    for fired_at in calls.iter().take(2) {
        assert!(fired_at - set_at >= delay - interval);
    }
}

#[test]
fn a_lagging_ticker_stops_after_the_handler_in_progress() {
    let (pool, h) = pool_of_one();
    pool.invoke_repeating(h, MIN_PERIOD, MIN_PERIOD, 0).unwrap();
    let (pool, (report, calls)) = (Arc::new(pool), mpsc::channel());
    let (hand_over, own_ticker) = mpsc::channel::<Ticker>();
    // At least a hundred beats are due in the first tick.
    let ticker = Ticker::start(Arc::clone(&pool), MS, move |_, due| {
        report.send(due.at()).unwrap();
        drop(own_ticker.recv());
    });
    hand_over.send(ticker.unwrap()).unwrap();
    drop(hand_over);
    assert_eq!(Vec::from_iter(calls), [MIN_PERIOD]);
    assert_eq!(fired(&pool, MIN_PERIOD), [(2 * MIN_PERIOD, 0)]);
}

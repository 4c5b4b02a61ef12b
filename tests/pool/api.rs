//! A tour of the calls that programs are written against, with their types spelled out. If a
//! change stops this file compiling, it breaks users too.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use bandolier::{
    Budget, Builder, EndReason, Error, Growth, Handle, Lease, NoEvent, OwnedLease, Pool, Reclaim,
    Spawner, State, TimerId, View, ViewMut,
};

use crate::support::{MS, SECOND, counts};

#[derive(Clone, Debug, Default, PartialEq)]
struct Bullet {
    pos: i32,
    hit: bool,
    trail: Vec<i32>,
    in_flight_on_gpu: bool,
}

#[derive(Default)]
struct Enemy {
    pos: i32,
    shots: Vec<Duration>,
}

#[derive(Clone, PartialEq)]
enum Mind {
    Think,
    Fire,
}

#[test]
fn a_new_pool_is_empty_and_uncapped() -> Result<(), Error> {
    let pool: Pool<Bullet> = Pool::new(Bullet::default);
    let pool: Pool<Bullet, NoEvent> = pool;
    assert_eq!(counts(pool.stats()), [0; 4]);
    for _ in 0..10_000 {
        pool.spawn(|_| {})?;
    }
    assert_eq!(counts(pool.stats()), [0, 0, 10_000, 0]);
    Ok(())
}

#[test]
fn every_builder_option_goes_together() -> Result<(), Error> {
    let ends = Arc::new(Mutex::new(Vec::new()));
    let log = Arc::clone(&ends);
    let built: Result<Pool<Bullet>, Error> = Pool::builder(Bullet::default)
        .prewarm(20)
        .max(100)
        .growth(Growth::Factor(1.5))
        .on_acquire(|b| b.trail.clear())
        .on_release(move |b, end| {
            let reason: EndReason = end.reason();
            let handle: Option<Handle<Bullet>> = end.handle();
            let spawner: &Spawner<Bullet> = end.spawner();
            b.trail.push(b.pos);
            log.lock().unwrap().push((reason, handle, spawner.now()));
        })
        .ready(|b| !b.in_flight_on_gpu)
        .reclaim(Reclaim::OnDemand)
        .salt(7)
        .build();
    let pool = built?;
    assert_eq!(counts(pool.stats()), [20, 0, 0, 0]);

    let h = pool.spawn(|b| b.pos = 3)?;
    pool.advance(MS);
    pool.release(h);
    assert_eq!(pool.collect(), 1);
    assert_eq!(*ends.lock().unwrap(), [(EndReason::Released, Some(h), MS)]);
    assert_eq!(pool.acquire()?.trail, [0; 0]);
    Ok(())
}

#[test]
fn a_lease_is_a_guard_and_a_deferred_spawn() -> Result<(), Error> {
    let pool = Pool::new(Bullet::default);
    let spawner: Spawner<Bullet, NoEvent> = pool.spawner();

    let mut lease: Lease<'_, Bullet, NoEvent> = spawner.acquire()?;
    let mut owned: OwnedLease<Bullet, NoEvent> = spawner.acquire_owned()?;
    (lease.pos, owned.pos) = (1, 2);
    let early: [Handle<Bullet>; 2] = [lease.handle(), owned.handle()];
    for h in early {
        assert_eq!(spawner.state(h), State::Reserved);
        assert!(!spawner.is_live(h) && !spawner.release(h));
        assert_eq!(pool.pin().get(h), None);
    }
    assert_eq!(early, [lease.publish(), owned.publish()]);
    assert_eq!(early.map(|h| pool.pin().get(h).unwrap().pos), [1, 2]);

    let brief: [Handle<Bullet>; 2] = [
        spawner.acquire()?.publish_for(SECOND),
        spawner.acquire_owned()?.publish_for(SECOND),
    ];
    assert_eq!(brief.map(|h| spawner.lifespan_left(h)), [Some(SECOND); 2]);

    drop((spawner.acquire()?, spawner.acquire_owned()?));
    assert_eq!(counts(pool.stats()), [2, 0, 4, 0]);
    Ok(())
}

/// Runs the same calls on a `Spawner` and on the `Pool`, which forwards them all.
macro_rules! on_spawner_and_pool {
    ($test:ident, |$pool:ident, $caller:ident| $calls:block) => {
        #[test]
        fn $test() -> Result<(), Error> {
            let $pool = Builder::<Bullet, Mind>::new(Bullet::default).build()?;
            let $caller: Spawner<Bullet, Mind> = $pool.spawner().clone();
            $calls
            let $pool = Builder::<Bullet, Mind>::new(Bullet::default).build()?;
            let $caller: &Pool<Bullet, Mind> = &$pool;
            $calls
            Ok(())
        }
    };
}

on_spawner_and_pool!(a_handle_follows_its_object_through_life, |pool, spawner| {
    let h: Handle<Bullet> = spawner.spawn(|b| b.pos = 5)?;
    let again: Option<Handle<Bullet>> = Handle::from_bits(h.to_bits());
    let index: usize = h.index();
    assert_eq!((again, index), (Some(h), 0));

    let (live, state): (bool, State) = (spawner.is_live(h), spawner.state(h));
    assert_eq!((live, state), (true, State::Live));
    let won: bool = spawner.release(h);
    assert!(won && !spawner.is_live(h));
    assert_eq!(spawner.state(h), State::PendingKill);
    pool.collect();
    assert_eq!(spawner.state(h), State::Gone);

    spawner.set_growth(Growth::Step(4))?;
    let _leases = (spawner.acquire()?, spawner.acquire_owned()?);
    assert_eq!(counts(spawner.stats()), [3, 2, 0, 0]);
});

on_spawner_and_pool!(a_lifespan_is_set_read_and_cancelled, |pool, spawner| {
    let h = spawner.spawn_for(2 * SECOND, |b| b.pos = 5)?;
    pool.advance_with(SECOND, |_, _| panic!("nothing is due"));
    let now: Duration = spawner.now();
    let left: Option<Duration> = spawner.lifespan_left(h);
    assert_eq!((now, left), (SECOND, Some(SECOND)));

    let set: bool = spawner.release_after(h, MS);
    assert_eq!((set, spawner.lifespan_left(h)), (true, Some(MS)));
    let had: bool = spawner.cancel_release(h);
    assert_eq!((had, spawner.lifespan_left(h)), (true, None));
});

on_spawner_and_pool!(invokes_are_set_read_and_cancelled, |pool, enemies| {
    let e = enemies.spawn(|_| {})?;
    let think: TimerId = enemies.invoke(e, SECOND, Mind::Think)?;
    let fire: TimerId = enemies.invoke_repeating(e, MS, SECOND, Mind::Fire)?;
    let _: TimerId = enemies.invoke_coalescing(e, MS, SECOND, Mind::Fire)?;
    enemies.invoke(e, SECOND, Mind::Think)?;
    assert_eq!(pool.stats().timers, 4);

    let left: Option<Duration> = enemies.time_left(think);
    assert_eq!(left, Some(SECOND));
    assert!(enemies.pause_timer(fire) && enemies.is_paused(fire) && enemies.resume_timer(fire));
    let stopped: bool = enemies.cancel_timer(think);
    let thinks: usize = enemies.cancel_invoke_of(e, &Mind::Think);
    assert_eq!((stopped, thinks), (true, 1));
    assert!(enemies.is_invoking(e) && !enemies.is_invoking_of(e, &Mind::Think));
    let rest: usize = enemies.cancel_invoke(e);
    assert_eq!((rest, enemies.is_invoking(e)), (2, false));
});

#[test]
fn views_read_and_write_while_a_spawner_releases() -> Result<(), Error> {
    let mut pool = Pool::new(Bullet::default);
    let spawner = pool.spawner();
    let (h1, h2) = (spawner.spawn(|b| b.pos = 1)?, spawner.spawn(|b| b.pos = 2)?);

    let mut view: ViewMut<'_, Bullet, NoEvent> = pool.pin_mut();
    let b: Option<&mut Bullet> = view.get_mut(h1);
    b.unwrap().hit = true;
    let pair: Option<[&mut Bullet; 2]> = view.get_disjoint_mut([h1, h2]);
    let [first, second] = pair.unwrap();
    second.pos += first.pos;
    for (h, b) in view.iter_mut() {
        if b.hit {
            spawner.release(h);
        }
    }
    assert_eq!(view.get(h1), None);
    drop(view);

    let view: View<'_, Bullet, NoEvent> = pool.pin();
    let b: Option<&Bullet> = view.get(h2);
    assert_eq!(b.unwrap().pos, 3);
    let all: Vec<(Handle<Bullet>, &Bullet)> = view.iter().collect();
    assert_eq!(all, [(h2, b.unwrap())]);
    Ok(())
}

#[test]
fn handlers_borrow_engine_state_and_set_more_timers() -> Result<(), Error> {
    let mut enemies: Pool<Enemy, Mind> = Builder::<Enemy, Mind>::new(Enemy::default).build()?;
    let e = enemies.spawn_for(35 * MS, |enemy| enemy.pos = 9)?;
    enemies.invoke(e, MS, Mind::Think)?;
    let fire = enemies.invoke_repeating(e, 2 * MS, 10 * MS, Mind::Fire)?;

    let mut explosions = Vec::new();
    let mut frame = |enemies: &mut Pool<Enemy, Mind>, dt| {
        enemies.advance_mut(dt, |enemy, due| match due.event() {
            Some(Mind::Think) => drop(due.spawner().invoke(due.handle(), 5 * MS, Mind::Think)),
            Some(Mind::Fire) => enemy.shots.push(due.at()),
            None => explosions.push(enemy.pos),
        });
    };
    frame(&mut enemies, 21 * MS);

    let mut seen = Vec::new();
    enemies.advance_with(MS, |enemy: &Enemy, due| {
        let timer: Option<TimerId> = due.timer();
        seen.push((timer, enemy.shots.clone()));
    });
    assert_eq!(seen, [(Some(fire), vec![2 * MS, 12 * MS])]);
    assert!(enemies.is_invoking_of(e, &Mind::Think));

    frame(&mut enemies, SECOND);
    assert_eq!(explosions, [9]);
    Ok(())
}

#[test]
fn housekeeping_works_through_a_shared_pool() -> Result<(), Error> {
    let mut pool = Arc::new(Pool::builder(Bullet::default).max(400).build()?);
    for _ in 0..300 {
        pool.spawn(|_| {})?;
    }
    let copy: Pool<Bullet> = Arc::get_mut(&mut pool).unwrap().duplicate()?;

    let released: usize = pool.release_all();
    let by_count: usize = pool.collect_within(Budget::objects(100));
    let by_time: usize = pool.collect_within(Budget::time(Duration::ZERO));
    let rest: usize = pool.collect();
    let dropped: usize = pool.trim(16);
    assert_eq!((released, by_count), (300, 100));
    assert_eq!((by_time + rest, dropped), (200, 284));
    pool.spawner().set_growth(Growth::Off)?;

    let s = copy.stats();
    let numbers: [usize; 4] = [s.live, s.timers, s.peak, s.exhausted];
    assert_eq!(numbers, [300, 0, 300, 0]);
    Ok(())
}

#[test]
fn a_run_goes_wherever_a_slice_does() -> Result<(), Error> {
    fn sum(numbers: impl AsRef<[u32]>) -> u32 {
        numbers.as_ref().iter().sum()
    }
    fn reverse(mut numbers: impl AsMut<[u32]>) {
        numbers.as_mut().reverse();
    }
    let mut pool = Pool::new(u32::default);
    pool.spawn_batch(3, |i, _, n| *n = i as u32)?;

    let mut view = pool.pin_mut();
    let mut run = view.runs_mut().next().unwrap();
    for n in &mut run {
        *n += 1;
    }
    reverse(&mut run);
    assert_eq!((Vec::from_iter(&run), sum(&run)), (vec![&3, &2, &1], 6));
    let run = view.runs().next().unwrap();
    assert_eq!((Vec::from_iter(&run), sum(&run)), (vec![&3, &2, &1], 6));
    Ok(())
}

#[tokio::test]
async fn a_wait_is_a_task_of_its_own_and_may_outlive_its_pool() -> Result<(), Error> {
    let alive = Arc::new(());
    let witness = Arc::clone(&alive);
    let pool = Pool::builder(move || Arc::clone(&witness))
        .max(1)
        .waitable()
        .build()?;
    let first = tokio::spawn(pool.acquire_async()).await.unwrap()?;
    let second = tokio::spawn(pool.spawner().acquire_async());
    let third = tokio::spawn(pool.acquire_async());
    let never_polled = pool.acquire_async();
    tokio::task::yield_now().await;

    drop(first);
    let second = second.await.unwrap()?;
    drop(pool);
    assert_eq!(third.await.unwrap().unwrap_err(), Error::Closed);
    drop((second, never_polled));
    assert_eq!(Arc::strong_count(&alive), 1, "the pool has been freed");
    Ok(())
}

//! Running a model: a prelude on one thread, one race, and the checks after it.

use std::cell::{Cell, RefCell};
use std::io::{self, Write};
use std::rc::Rc;
use std::sync::Once;
use std::{env, mem, panic, process};

use bandolier::Pool;
use loom::thread::{self, Thread};

use crate::probe;

std::thread_local! {
    /// Which thread starts the race.
    static STARTER: Cell<usize> = const { Cell::new(0) };
    /// How many threads the model's race has.
    static RACERS: Cell<usize> = const { Cell::new(0) };
    /// How many racers have yet to finish, or `None` if each exits as soon as it has.
    static RUNNING: Cell<Option<usize>> = const { Cell::new(None) };
    static EXECUTIONS: Cell<u64> = const { Cell::new(0) };
    /// Whether [`sometimes`] has been given true, or `None` if the model has not called it.
    static REACHED: Cell<Option<bool>> = const { Cell::new(None) };
}

/// Checks `body`, which calls [`race`] or [`race3`] once, with up to `preemptions` in the race.
///
/// A failure ends the process.
pub fn model(preemptions: usize, body: fn()) {
    exit_on_panic();
    let extra = env::var("LOOM_EXTRA_PREEMPTIONS").map_or(0, |extra| {
        extra.parse().expect("LOOM_EXTRA_PREEMPTIONS is a number")
    });
    let mut builder = loom::model::Builder::new();
    let ceiling = builder.preemption_bound.unwrap_or(usize::MAX);
    builder.preemption_bound = Some(ceiling.min(preemptions + extra));
    builder.max_branches = builder.max_branches.max(30_000);
    builder.expect_explicit_explore = true;

    // Loom compares a store only with the last access to its atomic. If that is the storing thread's
    // own load, as in any compare-and-swap loop, it never tries the store ahead of another thread's
    // earlier load. Starting with the storing thread does.
    STARTER.set(0);
    EXECUTIONS.set(0);
    REACHED.set(None);
    loop {
        builder.check(move || {
            RACERS.set(0);
            EXECUTIONS.set(EXECUTIONS.get() + 1);
            body();
            assert!(RACERS.get() > 0, "the model has no race");
            probe::settle();
        });
        STARTER.set(STARTER.get() + 1);
        if STARTER.get() == RACERS.get() {
            break;
        }
    }
    println!("{} executions", EXECUTIONS.get());
    assert!(
        REACHED.get() != Some(false) || ceiling < preemptions,
        "no execution has reached the case that the model is about"
    );
}

/// Fails the model unless `is_reached` is true in at least one execution. It keeps a check that
/// applies to only some outcomes from passing because there are none. A shallower run ignores it.
pub fn sometimes(is_reached: bool) {
    REACHED.set(Some(is_reached || REACHED.get() == Some(true)));
}

/// Unwinding out of a failed model runs destructors that use loom, which panic in their turn. That
/// aborts, and the test runner loses the message that it had captured.
fn exit_on_panic() {
    static HOOK: Once = Once::new();
    HOOK.call_once(|| {
        panic::set_hook(Box::new(|panic| {
            let _ = writeln!(
                io::stderr(),
                "\nmodel {} FAILED in execution {}, started by thread {}:\n{panic}",
                std::thread::current().name().unwrap_or("?"),
                EXECUTIONS.get(),
                STARTER.get(),
            );
            process::exit(101);
        }));
    });
}

/// A warm-up that gives a thread its id and its shard, so that the race is not about those.
pub fn warm<T, E>(pool: &Pool<T, E>) -> impl Fn() + use<T, E> {
    let spawner = pool.spawner();
    move || spawner.register_thread().unwrap()
}

/// The warm-up of a race between threads that come and go. Each starts with no id, and exits as soon
/// as it is done. After any other warm-up the threads stay until the race is over.
pub fn cold() {
    RUNNING.set(None);
}

/// Runs `a` on this thread against `b` on a new one, and returns what they return.
///
/// First each thread runs `warm_up` in turn. All of that happens before either closure starts.
pub fn race<A: Send, B: Send>(
    warm_up: impl Fn(),
    a: impl FnOnce() -> A + Send,
    b: impl FnOnce() -> B + Send,
) -> (A, B) {
    let (mut from_a, mut from_b) = (None, None);
    run(
        Box::new(warm_up),
        vec![job(a, &mut from_a), job(b, &mut from_b)],
    );
    (from_a.unwrap(), from_b.unwrap())
}

/// As [`race`], with three threads.
pub fn race3<A: Send, B: Send, C: Send>(
    warm_up: impl Fn(),
    a: impl FnOnce() -> A + Send,
    b: impl FnOnce() -> B + Send,
    c: impl FnOnce() -> C + Send,
) -> (A, B, C) {
    let (mut from_a, mut from_b, mut from_c) = (None, None, None);
    let jobs = vec![
        job(a, &mut from_a),
        job(b, &mut from_b),
        job(c, &mut from_c),
    ];
    run(Box::new(warm_up), jobs);
    (from_a.unwrap(), from_b.unwrap(), from_c.unwrap())
}

type Job<'a> = Box<dyn FnOnce() + 'a>;

fn job<'a, R>(work: impl FnOnce() -> R + 'a, result: &'a mut Option<R>) -> Job<'a> {
    Box::new(move || *result = Some(work()))
}

fn run<'a>(warm_up: Box<dyn Fn() + 'a>, jobs: Vec<Job<'a>>) {
    assert_eq!(RACERS.replace(jobs.len()), 0, "a model has one race");
    RUNNING.set(Some(jobs.len()));
    let warm_up = Rc::new(warm_up);
    let threads = Rc::new(RefCell::new(vec![thread::current()]));
    let mut jobs = jobs.into_iter();
    let own_job = jobs.next().expect("a race has threads");

    warm_up();
    let mut others = Vec::new();
    for (number, job) in (1..).zip(jobs) {
        let (warm_up, threads) = (warm_up.clone(), threads.clone());
        let life: Job<'a> = Box::new(move || {
            warm_up();
            drop(warm_up);
            threads.borrow_mut().push(thread::current());
            threads.borrow()[0].unpark();
            thread::park();
            start(number, &threads.borrow());
            job();
            finish(number, &threads.borrow());
        });
        // SAFETY: the thread is joined below, and a panic before that ends the process.
        let life = unsafe { mem::transmute::<Job<'a>, Job<'static>>(life) };
        others.push(thread::spawn(life));
        thread::park();
    }
    drop(warm_up);

    if STARTER.get() != 0 {
        threads.borrow()[STARTER.get()].unpark();
        thread::park();
    }
    start(0, &threads.borrow());
    own_job();
    finish(0, &threads.borrow());
    others.into_iter().for_each(|other| other.join().unwrap());
    if RUNNING.get().is_none() {
        loom::stop_exploring();
    }
}

/// If thread `number` is the starter, wakes the others. Loom explores only what follows.
fn start(number: usize, threads: &[Thread]) {
    if number == STARTER.get() {
        let others = threads.iter().enumerate().filter(|&(n, _)| n != number);
        others.for_each(|(_, thread)| thread.unpark());
        loom::explore();
    }
}

/// Unless the race is a cold one, waits until every thread has finished.
fn finish(number: usize, threads: &[Thread]) {
    let Some(running) = RUNNING.get() else { return };
    RUNNING.set(Some(running - 1));
    if running > 1 {
        return thread::park();
    }
    // Loom lets a join return before the thread has given its id back, and would try that at every
    // step of the checks that follow.
    loom::stop_exploring();
    let others = threads.iter().enumerate().filter(|&(n, _)| n != number);
    others.for_each(|(_, thread)| thread.unpark());
}

//! The pools that the models start from, and the checks that they end with.

use std::iter;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use bandolier::{EndReason, Growth, Handle, NoEvent, Reclaim};
pub use bandolier_loom::{Probe, cold, model, probes_alive, race, race3, sometimes, warm};

pub type Builder<E = NoEvent> = bandolier::Builder<Probe, E>;
pub type Pool<E = NoEvent> = bandolier::Pool<Probe, E>;

pub trait Event: Clone + PartialEq + Send + Sync + 'static {}
impl Event for NoEvent {}
impl Event for Probe {}

pub const fn ms(millis: u64) -> Duration {
    Duration::from_millis(millis)
}

/// Without `max`.
pub fn uncapped<E: Event>(prewarm: usize) -> Builder<E> {
    Builder::new(Probe::default).salt(1).prewarm(prewarm)
}

/// Exactly `count` objects.
pub fn fixed<E: Event>(count: usize) -> Builder<E> {
    uncapped(count).max(count).growth(Growth::Off)
}

/// As [`fixed`], and only `collect` reclaims.
pub fn manual<E: Event>(count: usize) -> Builder<E> {
    fixed(count).reclaim(Reclaim::Manual)
}

/// As [`fixed`], by value.
pub fn by_value<E: Event>(count: usize) -> Builder<E> {
    Builder::by_value().salt(1).prewarm(count).max(count)
}

/// A full pool of one live object.
pub fn full(builder: Builder) -> (Pool, Handle<Probe>) {
    let pool = build(builder);
    let handle = pool.insert(Probe::new(7)).unwrap();
    assert!(pool.insert(Probe::new(0)).is_err());
    (pool, handle)
}

/// A pool without invokes.
pub fn build(builder: Builder) -> Pool {
    builder.build().unwrap()
}

/// A pool with one live object, and spare records and chunks for its timers. A race that had to
/// grow those tables too would take many times as many executions.
pub fn roomy() -> (Pool<Probe>, Handle<Probe>) {
    let pool = with_events(fixed(1));
    let first = spawn(&pool, 7);
    for _ in 0..3 {
        pool.invoke(first, ms(0), Probe::new(1)).unwrap();
        pool.release_after(first, ms(0));
    }
    pool.advance_with(ms(0), |_, _| ());
    let handle = spawn(&pool, 7);
    (pool, handle)
}

/// A pool whose events are probes too.
pub fn with_events(builder: Builder<Probe>) -> Pool<Probe> {
    builder.build().unwrap()
}

/// The reasons that `on_release` has been given. Loom does not see the lock, so it orders nothing.
#[derive(Clone, Default)]
pub struct Ends(Arc<Mutex<Vec<EndReason>>>);

impl Ends {
    /// Adds a hook that records here and wipes the object, so that a late reader is caught.
    pub fn watch<E>(&self, builder: Builder<E>) -> Builder<E> {
        let ends = self.clone();
        builder.on_release(move |object, end| {
            object.set(0);
            ends.0.lock().unwrap().push(end.reason());
        })
    }

    pub fn all(&self) -> Vec<EndReason> {
        self.0.lock().unwrap().clone()
    }
}

/// Adds an `on_release` that wipes the object.
pub fn wiping<E>(builder: Builder<E>) -> Builder<E> {
    Ends::default().watch(builder)
}

pub fn spawn<E>(pool: &Pool<E>, value: u32) -> Handle<Probe> {
    pool.spawn(|object| object.set(value)).unwrap()
}

/// Leases an object, writes it and gives it back. Returns whether there was one.
pub fn lease_once<E>(pool: &Pool<E>) -> bool {
    pool.acquire().map(|mut lease| lease.bump()).is_ok()
}

/// A search that fails also notes which containers are empty. A race in which each thread does that
/// takes many times as many executions.
pub fn assert_exhausted<E>(pool: &Pool<E>) {
    assert!(!lease_once(pool));
}

/// Leaves `count` idle objects in this thread's cache.
pub fn fill_cache(pool: &Pool, count: usize) {
    drop(Vec::from_iter((0..count).map(|_| pool.acquire().unwrap())));
}

/// Opens a view and checks that the object is either dead or untouched.
pub fn read_if_live<E>(pool: &Pool<E>, handle: Handle<Probe>, value: u32) {
    if let Some(object) = pool.pin().get(handle) {
        assert_eq!(object.get(), value);
    }
}

/// The values of the live objects, in order.
pub fn live_values<E>(pool: &Pool<E>) -> Vec<u32> {
    let mut values = Vec::from_iter(pool.pin().iter().map(|(_, object)| object.get()));
    values.sort_unstable();
    values
}

/// Advances, and returns the events that fired, with 0 for an expiry.
pub fn fired(pool: &Pool<Probe>, step: Duration) -> Vec<u32> {
    let mut events = Vec::new();
    pool.advance_with(step, |_, due| {
        events.push(due.event().map_or(0, Probe::get));
    });
    events
}

/// Checks that a capped pool has lost no object and lists none twice: after one collection, exactly
/// `count` different ones can be leased.
pub fn assert_available<E>(pool: &Pool<E>, count: usize) {
    pool.collect();
    let mut leases = Vec::from_iter(iter::from_fn(|| pool.acquire().ok()).take(count + 1));
    let mut indices = Vec::from_iter(leases.iter_mut().map(|lease| {
        lease.bump();
        lease.handle().index()
    }));
    assert_eq!(indices.len(), count, "objects that can be leased");
    indices.sort_unstable();
    indices.dedup();
    assert_eq!(indices.len(), count, "an object has two owners");
}

/// Checks that no timer is left: none is counted, none fires, and every event has been dropped.
pub fn assert_no_timers(pool: &Pool<Probe>) {
    assert_eq!(pool.stats().timers, 0);
    assert_eq!(fired(pool, ms(0)), []);
    assert_eq!(probes_alive(), pool.stats().capacity, "an event is left");
    assert_eq!(fired(pool, ms(100)), []);
}

/// Checks that the pool's only timer, if any, ends this object exactly when `lifespan_left` says.
pub fn assert_keeps_its_word(pool: &Pool, handle: Handle<Probe>) {
    let (live, left) = (pool.is_live(handle), pool.lifespan_left(handle));
    assert_eq!(pool.stats().timers, usize::from(left.is_some()));
    let instant = Duration::from_nanos(1);
    pool.advance(left.unwrap_or(ms(100)) - instant);
    assert_eq!(pool.is_live(handle), live, "it expired early");
    pool.advance(instant);
    assert_eq!(pool.is_live(handle), live && left.is_none());
}

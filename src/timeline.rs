use std::marker::PhantomData;
use std::ops::ControlFlow;
use std::time::Duration;
use std::{any, fmt, mem, ptr};

use crate::spawner::{Core, User};
use crate::timer::{Driver, Firing};
use crate::{Due, Pool};

/// Advances several pools together, so that their timers fire in one order.
///
/// It has no clock: each pool keeps its own, and all move by the same step. They stop together at
/// each instant at which a timer of any of them is due. So a handler of one pool can set timers in
/// another, and what happens still does not depend on how time is cut into frames. As within one
/// pool, that takes a delay of at least [`MIN_PERIOD`](crate::MIN_PERIOD).
///
/// It borrows nothing. Like a [`Spawner`](crate::Spawner), it keeps the memory of a dropped pool, until its next
/// advance. A pool can be on several timelines, and can still be advanced by itself.
///
/// Each instant visits every pool. So one whose lifespans no handler cares about is quicker off the
/// timeline, with plain [`advance`](Pool::advance).
///
/// ```
/// use std::time::Duration;
/// use bandolier::{Builder, Pool, Timeline};
///
/// let ms = Duration::from_millis;
/// let mut guns = Builder::<u32, ()>::new(|| 0).build()?;
/// let shells = Pool::new(|| ());
/// guns.invoke_repeating(guns.spawn(|shots| *shots = 0)?, ms(100), ms(100), ())?;
///
/// let mut timeline = Timeline::new();
/// timeline.add(&guns);
/// timeline.add(&shells);
///
/// let mut landed = Vec::new();
/// timeline.advance(ms(400), |step| {
///     step.fire_mut(&mut guns, |shots, _| {
///         *shots += 1;
///         shells.spawn_for(ms(150), |_| {}).unwrap();
///     });
///     step.fire(&shells, |_, due| landed.push(due.at()));
/// });
/// assert_eq!(landed, [ms(250), ms(350)]);
/// # Ok::<(), bandolier::Error>(())
/// ```
#[derive(Default)]
pub struct Timeline {
    /// Sorted by rank. Every timeline locks its pools in this order, so two that share pools cannot
    /// livelock in `start_driving`.
    members: Vec<Member>,
    /// Whether a pool has been dropped since `advance` last called its closure. The next advance then
    /// calls it even if nothing is due, so that firing a replacement which was not added panics.
    has_lost_member: bool,
}

struct Member {
    /// The pool's driver, during an advance. It borrows `pool`, and so is dropped first.
    driver: Option<Driver<'static>>,
    pool: User,
    rank: Rank,
    /// Whether the present step has fired it.
    is_fired: bool,
    /// For panic messages.
    type_name: &'static str,
}

impl Member {
    /// Whether its pool has not been dropped.
    fn is_open(&self) -> bool {
        !self.pool.store.is_closed()
    }
}

// SAFETY: `add` takes only pools whose spawners are `Send`, and `pool` is no more than one of those.
// There is a driver only within `Timeline::advance`, which borrows the timeline and stays on one thread.
unsafe impl Send for Member {}
// SAFETY: such a spawner is `Sync` too, and `&Timeline` cannot reach a driver.
unsafe impl Sync for Member {}

/// A pool's place in the lock order: its first generation, and its address, which no other pool has
/// while it exists. The address comes last so that loom, which replays a model at other addresses, sees
/// the same order each time.
type Rank = (u32, usize);

fn rank_of(core: &Core) -> Rank {
    let address = ptr::from_ref(core).addr();
    (core.store.options.first_generation, address)
}

impl Timeline {
    /// A timeline with no pools.
    #[must_use]
    pub fn new() -> Self {
        Self::default()
    }

    /// Puts a pool on the timeline, until it is dropped. Adding it again does nothing.
    pub fn add<T, E>(&mut self, pool: &Pool<T, E>)
    where
        T: Send + 'static,
        E: Send + Sync + 'static,
    {
        // SAFETY: these bounds make the pool's spawners `Send` and `Sync`.
        unsafe { self.add_user(pool.as_spawner().user(), any::type_name::<Pool<T, E>>()) };
    }

    /// # Safety
    ///
    /// The pool's spawners must be `Send` and `Sync`, since the timeline is.
    unsafe fn add_user(&mut self, pool: User, type_name: &'static str) {
        // Looking for dropped pools only before the list grows keeps adding many linear.
        if self.members.len() < 16 || self.members.len() == self.members.capacity() {
            self.remove_closed();
        }
        let rank = rank_of(&pool);
        if let Err(place) = self.members.binary_search_by_key(&rank, |it| it.rank) {
            let member = Member {
                driver: None,
                pool,
                rank,
                is_fired: false,
                type_name,
            };
            self.members.insert(place, member);
        }
    }

    fn remove_closed(&mut self) {
        // Removing a pool's last user runs destructors. They may panic, so the flag is set first.
        self.members.retain(|member| {
            let is_open = member.is_open();
            self.has_lost_member |= !is_open;
            is_open
        });
    }

    /// Moves every pool's clock on by `dt`, and calls `each` at each instant at which a timer is
    /// due.
    ///
    /// All the pools have reached that instant by then, and `each` must [fire](Step::fire) them.
    /// Timers of different pools with one deadline therefore go in the order in which it fires the
    /// pools, and those of one pool as in [`Pool::advance_with`]. If it does not fire a pool, the
    /// lifespans that are due there run out when it returns.
    ///
    /// The whole call is one advance for [coalescing](crate::Spawner::invoke_coalescing) invokes, and for
    /// delays under [`MIN_PERIOD`](crate::MIN_PERIOD). It waits for any other advance of its pools.
    /// A pool may be dropped inside `each`.
    ///
    /// After a pool has been dropped, the next advance calls `each` even if nothing is due. So if a
    /// loaded pool has taken that one's place and was not added, firing it panics.
    /// If the old pool is kept, that panic comes only when a timer of the timeline is due.
    ///
    /// `each` must not wait for another thread that advances, saves or restores one of the pools,
    /// or asks for its next deadline.
    ///
    /// # Panics
    ///
    /// - If `each` leaves a pool unfired in which an invoke is due. That invoke is still due.
    /// - If `each` advances, saves, restores or duplicates one of the pools, or asks for its
    ///   [`next_deadline`](Pool::next_deadline).
    /// - If it is called from inside a handler or a hook of one of the pools.
    ///
    /// After a panic in `each`, the next advance also covers the rest of this one.
    #[track_caller]
    pub fn advance(&mut self, dt: Duration, mut each: impl FnMut(&mut Step<'_>)) {
        self.run(dt, &mut each);
    }

    #[track_caller]
    fn run(&mut self, dt: Duration, each: &mut dyn FnMut(&mut Step<'_>)) {
        self.remove_closed();
        // All are checked first, so that a call which must panic does not wait before it does.
        for Member { pool, .. } in &self.members {
            pool.assert_can_advance();
        }
        let mut timeline = scopeguard::guard(&mut *self, |timeline| timeline.stop_driving());
        // SAFETY: the guard stops driving before this call returns or unwinds.
        unsafe { timeline.start_driving() };
        timeline.drivers().for_each(|driver| driver.begin(dt));
        while let Some(offset) = timeline.open().filter_map(Driver::next_offset).min() {
            timeline.drivers().for_each(|driver| driver.reach(offset));
            timeline.step(each);
        }
        if timeline.has_lost_member {
            timeline.drivers().for_each(|driver| driver.reach(i64::MAX));
            timeline.step(each);
        }
        timeline.open().for_each(Driver::move_to_target);
        timeline.drivers().for_each(Driver::free_dead);
        drop(timeline);
        self.remove_closed();
    }

    /// Lets `each` fire the pools at the instant that they have reached.
    #[track_caller]
    fn step(&mut self, each: &mut dyn FnMut(&mut Step<'_>)) {
        self.members.iter_mut().for_each(|it| it.is_fired = false);
        each(&mut Step {
            timeline: self,
            on_this_thread: PhantomData,
        });
        self.has_lost_member = false;
        for member in self.members.iter_mut().filter(|it| it.is_open()) {
            match &mut member.driver {
                // The handler of a pool that was fired later may have unfrozen a timer of this one that
                // is due now. That gets another step.
                Some(driver) if member.is_fired => driver.receive_from_handlers(),
                Some(driver) => assert!(
                    driver.expire_now(),
                    "a step of a timeline left a due invoke unfired: call `step.fire` for the `{}`",
                    member.type_name
                ),
                None => {}
            }
        }
    }

    /// Becomes the driver of every pool. It drives none while it waits for one, since that pool's
    /// handler may be about to advance another.
    ///
    /// # Safety
    ///
    /// `stop_driving` must follow on this thread before any other can have the timeline, since a driver
    /// is a lock guard and is not `Send`.
    unsafe fn start_driving(&mut self) {
        while let Some(busy) = self.members.iter_mut().position(|member| {
            let driver = member.pool.try_drive();
            // SAFETY: the member keeps the pool, which does not move, for longer than the driver.
            member.driver =
                unsafe { mem::transmute::<Option<Driver<'_>>, Option<Driver<'static>>>(driver) };
            member.driver.is_none()
        }) {
            self.stop_driving();
            drop(self.members[busy].pool.drive());
        }
    }

    fn stop_driving(&mut self) {
        for member in &mut self.members {
            member.driver = None;
        }
    }

    fn drivers(&mut self) -> impl Iterator<Item = &mut Driver<'static>> {
        self.members.iter_mut().filter_map(|it| it.driver.as_mut())
    }

    /// As `drivers`, without the pools that have been dropped during this advance.
    fn open(&mut self) -> impl Iterator<Item = &mut Driver<'static>> {
        let open = self.members.iter_mut().filter(|it| it.is_open());
        open.filter_map(|member| member.driver.as_mut())
    }
}

impl fmt::Debug for Timeline {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let open = self.members.iter().filter(|it| it.is_open());
        f.debug_struct("Timeline")
            .field("pools", &open.count())
            .finish_non_exhaustive()
    }
}

/// One instant of [`Timeline::advance`], at which at least one timer is due.
pub struct Step<'a> {
    timeline: &'a mut Timeline,
    /// It is not `Send`, because each pool has recorded this thread as its driver.
    on_this_thread: PhantomData<*const ()>,
}

impl Step<'_> {
    /// Calls `handler` for each of the pool's timers that is due at this instant, if there are any.
    ///
    /// The handler can do with every pool on the timeline what a handler of [`Pool::advance_with`]
    /// can do with its own.
    ///
    /// # Panics
    ///
    /// If the pool is not on this timeline.
    #[track_caller]
    pub fn fire<T, E>(&mut self, pool: &Pool<T, E>, mut handler: impl FnMut(&T, Due<'_, T, E>)) {
        let handler = |object: &T, due: Due<'_, T, E>| {
            handler(object, due);
            ControlFlow::Continue(())
        };
        // SAFETY: `fire_with` gives it to that pool's driver.
        let mut handler = unsafe { pool.reading(handler) };
        self.fire_with(pool.core(), any::type_name::<Pool<T, E>>(), &mut handler);
    }

    /// As [`fire`](Self::fire), with a handler that can write the object.
    ///
    /// # Panics
    ///
    /// If the pool is not on this timeline.
    #[track_caller]
    pub fn fire_mut<T, E>(
        &mut self,
        pool: &mut Pool<T, E>,
        handler: impl FnMut(&mut T, Due<'_, T, E>),
    ) {
        // SAFETY: `fire_with` gives it to that pool's driver.
        let (mut handler, core) = unsafe { pool.writing(handler) };
        self.fire_with(core, any::type_name::<Pool<T, E>>(), &mut handler);
    }

    #[track_caller]
    fn fire_with(
        &mut self,
        pool: &Core,
        type_name: &str,
        handler: &mut dyn FnMut(Firing) -> ControlFlow<()>,
    ) {
        // A member keeps its pool's address from being reused, so an equal rank is that pool's.
        let members = &mut self.timeline.members;
        let place = members.binary_search_by_key(&rank_of(pool), |it| it.rank);
        let Ok(place) = place else {
            panic!(
                "a step can fire only the pools that are on its timeline: `add` the `{type_name}`"
            );
        };
        let member = &mut members[place];
        member.is_fired = true;
        let driver = member.driver.as_mut().expect("a step drives every pool");
        driver.fire_now(handler);
    }
}

impl fmt::Debug for Step<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Step").finish_non_exhaustive()
    }
}

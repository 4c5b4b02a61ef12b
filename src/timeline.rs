use std::marker::PhantomData;
use std::time::Duration;
use std::{any, fmt, ptr};

use crate::spawner::Core;
use crate::timer::{Driver, Firing};
use crate::{Due, Pool, Spawner};

/// Advances several pools together, so that their timers fire in one order.
///
/// It has no clock: each pool keeps its own, and all move by the same step. They stop together at
/// each instant at which a timer of any of them is due. So a handler of one pool can set timers in
/// another, and what happens still does not depend on how time is cut into frames. As within one
/// pool, that takes a delay of at least [`MIN_PERIOD`](crate::MIN_PERIOD).
///
/// It borrows nothing. Like a [`Spawner`], it keeps the memory of a dropped pool, until its next
/// advance. A pool can be on several timelines, and can still be advanced by itself.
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
    /// In the order in which they were added.
    members: Vec<Member>,
    /// Their positions in `members`, sorted by rank. Every timeline locks its pools in this order,
    /// so two that share pools cannot livelock in `start_driving`.
    lock_order: Vec<usize>,
}

struct Member {
    pool: Box<dyn AnyPool>,
    rank: Rank,
    /// The pool's driver, during an advance.
    driver: Option<Driver>,
}

/// A pool's place in the lock order: its seed, and its address, which no other pool has while it
/// exists. The seed comes first so that loom, which replays a model at other addresses, sees the
/// same order each time.
type Rank = (u32, usize);

fn rank_of<T, E>(spawner: &Spawner<T, E>) -> Rank {
    let core = spawner.core();
    (core.store.seed(), ptr::from_ref(core).addr())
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
        self.remove_closed();
        let rank = rank_of(pool.as_ref());
        if let Err(place) = self.search(rank) {
            self.members.push(Member {
                pool: Box::new(pool.spawner()),
                rank,
                driver: None,
            });
            self.lock_order.insert(place, self.members.len() - 1);
        }
    }

    /// Where the pool of this rank is in the lock order, or would go.
    fn search(&self, rank: Rank) -> Result<usize, usize> {
        let rank_at = |&position: &usize| self.members[position].rank;
        self.lock_order.binary_search_by_key(&rank, rank_at)
    }

    fn remove_closed(&mut self) {
        while let Some(gone) = self.members.iter().position(|it| it.pool.is_closed()) {
            self.lock_order.retain(|&position| position != gone);
            for position in &mut self.lock_order {
                *position -= usize::from(*position > gone);
            }
            // This may be the pool's last user, and run destructors that panic.
            self.members.remove(gone);
        }
    }

    /// Moves every pool's clock on by `dt`, and calls `each` at each instant at which a timer is
    /// due.
    ///
    /// All the pools have reached that instant by then, and `each` must [fire](Step::fire) them.
    /// Timers of different pools with one deadline therefore go in the order in which it fires the
    /// pools, and those of one pool as in [`Pool::advance_with`]. If it does not fire a pool, the
    /// lifespans that are due there run out when it returns.
    ///
    /// The whole call is one advance for [coalescing](Spawner::invoke_coalescing) invokes, and for
    /// delays under [`MIN_PERIOD`](crate::MIN_PERIOD). It waits for any other advance of its pools.
    /// A pool may be dropped inside `each`.
    ///
    /// # Panics
    ///
    /// - If `each` leaves a pool unfired in which an invoke is due. That invoke is still due.
    /// - If `each` advances or duplicates one of the pools, or asks for its
    ///   [`next_deadline`](Pool::next_deadline).
    /// - If it is called from inside a handler or a hook of one of the pools.
    ///
    /// After a panic in `each`, the next advance also covers the rest of this one.
    #[track_caller]
    pub fn advance(&mut self, dt: Duration, mut each: impl FnMut(&mut Step<'_>)) {
        self.remove_closed();
        self.run(dt, &mut each);
        self.remove_closed();
    }

    #[track_caller]
    fn run(&mut self, dt: Duration, each: &mut dyn FnMut(&mut Step<'_>)) {
        // All are checked first, so that a call which must panic does not wait before it does.
        for member in &self.members {
            member.pool.assert_can_advance();
        }
        let mut this = scopeguard::guard(self, Self::stop_driving);
        let timeline = &mut **this;
        timeline.start_driving();

        (timeline.driven()).for_each(|(pool, driver)| pool.begin(driver, dt));
        while let Some(offset) = timeline.next_instant() {
            (timeline.driven()).for_each(|(pool, driver)| pool.reach(driver, offset));
            each(&mut Step {
                timeline,
                on_this_thread: PhantomData,
            });
            for (pool, driver) in timeline.open() {
                let is_done = pool.expire_now(driver);
                assert!(
                    is_done,
                    "a step of a timeline left a due invoke unfired: call `step.fire` for the `{}`",
                    pool.type_name()
                );
            }
        }
        (timeline.open()).for_each(|(pool, driver)| pool.move_to_target(driver));
        // SAFETY: each driver is that pool's, and no handler is running.
        (timeline.driven()).for_each(|(pool, driver)| unsafe { pool.finish(driver) });
    }

    /// Becomes the driver of every pool. It drives none while it waits for one, since that pool's
    /// handler may be about to advance another.
    fn start_driving(&mut self) {
        while let Some(&busy) = self.lock_order.iter().find(|&&position| {
            let member = &mut self.members[position];
            member.driver = member.pool.try_start_driving();
            member.driver.is_none()
        }) {
            self.stop_driving();
            self.members[busy].pool.wait_for_driver();
        }
    }

    fn stop_driving(&mut self) {
        for member in &mut self.members {
            if let Some(driver) = member.driver.take() {
                member.pool.stop_driving(driver);
            }
        }
    }

    fn driven(&mut self) -> impl Iterator<Item = (&dyn AnyPool, &mut Driver)> {
        let members = self.members.iter_mut();
        members.filter_map(|member| Some((&*member.pool, member.driver.as_mut()?)))
    }

    /// Leaves out the pools that have been dropped during this advance.
    fn open(&mut self) -> impl Iterator<Item = (&dyn AnyPool, &mut Driver)> {
        self.driven().filter(|(pool, _)| !pool.is_closed())
    }

    /// The next instant at which a timer is due, in nanoseconds from the start of this advance. A
    /// pool gives only a lower bound at first, so this repeats until one has a timer at the least
    /// of those.
    fn next_instant(&mut self) -> Option<i64> {
        loop {
            let offsets = self.open().map(|(pool, driver)| pool.next_offset(driver));
            let offset = offsets.flatten().min()?;
            if self
                .open()
                .any(|(pool, driver)| pool.is_due(driver, offset))
            {
                return Some(offset);
            }
        }
    }
}

impl fmt::Debug for Timeline {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let open = self.members.iter().filter(|it| !it.pool.is_closed());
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
        self.fire_raw(pool.as_ref(), |firing| {
            // SAFETY: the driver keeps the object for the handler, and `&Pool` lets us read it.
            let object = unsafe { firing.object.as_ref() };
            handler(object, Due::new(&firing, pool.as_ref()));
        });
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
        mut handler: impl FnMut(&mut T, Due<'_, T, E>),
    ) {
        let spawner = (*pool).as_ref();
        self.fire_raw(spawner, |mut firing| {
            // SAFETY: the driver keeps the object for the handler, and every other way to it
            // borrows `pool`.
            let object = unsafe { firing.object.as_mut() };
            handler(object, Due::new(&firing, spawner));
        });
    }

    #[track_caller]
    fn fire_raw<T, E>(&mut self, pool: &Spawner<T, E>, handler: impl FnMut(Firing<'_, T, E>)) {
        let timeline = &mut *self.timeline;
        let place = timeline.search(rank_of(pool)).ok();
        let member = place.map(|place| &mut timeline.members[timeline.lock_order[place]]);
        let driver = member.and_then(|member| member.driver.as_mut());
        let Some(driver) = driver else {
            panic!(
                "a step can fire only the pools that are on its timeline: `add` the `{}`",
                any::type_name::<Pool<T, E>>()
            );
        };
        let Core { store, timers } = pool.core();
        // SAFETY: a member keeps its pool's address from being reused, so this is that pool's
        // driver. A handler borrows the step, so no other one is running.
        unsafe { timers.fire_now(store, driver, handler) };
    }
}

impl fmt::Debug for Step<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Step").finish_non_exhaustive()
    }
}

/// A pool with its types erased. Each method forwards to the one of the same name on the pool's
/// timers or store.
trait AnyPool: Send + Sync {
    /// For messages. This one is not forwarded.
    fn type_name(&self) -> &'static str;
    fn is_closed(&self) -> bool;
    fn assert_can_advance(&self);
    fn try_start_driving(&self) -> Option<Driver>;
    fn wait_for_driver(&self);
    fn stop_driving(&self, driver: Driver);
    fn begin(&self, driver: &mut Driver, dt: Duration);
    fn next_offset(&self, driver: &Driver) -> Option<i64>;
    fn is_due(&self, driver: &mut Driver, offset: i64) -> bool;
    fn reach(&self, driver: &Driver, offset: i64);
    fn expire_now(&self, driver: &mut Driver) -> bool;
    fn move_to_target(&self, driver: &mut Driver);
    /// # Safety
    ///
    /// `driver` must be this pool's, and the caller must not be using an event.
    unsafe fn finish(&self, driver: &mut Driver);
}

impl<T: Send, E: Send + Sync> AnyPool for Spawner<T, E> {
    fn type_name(&self) -> &'static str {
        any::type_name::<Pool<T, E>>()
    }

    fn is_closed(&self) -> bool {
        self.core().store.is_closed()
    }

    fn assert_can_advance(&self) {
        self.core().timers.assert_can_advance(&self.core().store);
    }

    fn try_start_driving(&self) -> Option<Driver> {
        self.core().timers.try_start_driving(&self.core().store)
    }

    fn wait_for_driver(&self) {
        self.core().timers.wait_for_driver();
    }

    fn stop_driving(&self, driver: Driver) {
        self.core().timers.stop_driving(driver);
    }

    fn begin(&self, driver: &mut Driver, dt: Duration) {
        self.core().timers.begin(&self.core().store, driver, dt);
    }

    fn next_offset(&self, driver: &Driver) -> Option<i64> {
        self.core().timers.next_offset(driver)
    }

    fn is_due(&self, driver: &mut Driver, offset: i64) -> bool {
        (self.core().timers).is_due(&self.core().store, driver, offset)
    }

    fn reach(&self, driver: &Driver, offset: i64) {
        self.core().timers.reach(driver, offset);
    }

    fn expire_now(&self, driver: &mut Driver) -> bool {
        self.core().timers.expire_now(&self.core().store, driver)
    }

    fn move_to_target(&self, driver: &mut Driver) {
        (self.core().timers).move_to_target(&self.core().store, driver);
    }

    unsafe fn finish(&self, driver: &mut Driver) {
        // SAFETY: passed on to the caller.
        unsafe { self.core().timers.finish(&self.core().store, driver) };
    }
}

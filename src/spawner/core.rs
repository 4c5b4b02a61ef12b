//! The calls that involve both the store and the timers.

use std::hint;
use std::ptr::NonNull;
use std::time::Duration;

use crate::error::Error;
use crate::raw::{
    Count, Counted, Ending, FirstPanic, Held, Home, Hooks, Key, Options, Own, Path, RawLease,
    Shape, Store, TryArc, Word,
};
use crate::settings::{Budget, Growth};
use crate::timer::{Core, Driver, EventType, Timers};

impl Core {
    /// Allocates a pool with no objects, whose one user is the result.
    ///
    /// # Safety
    ///
    /// The hooks and the options must all be for one type of object.
    pub(crate) unsafe fn new(
        (options, growth): (Options, Growth),
        hooks: TryArc<Hooks>,
        event: EventType,
    ) -> Result<Counted<Self>, Error> {
        growth.to_bits(options.max.is_some())?;
        let core = Counted::new(|home| {
            // SAFETY: that is the pool's address, and the rest is passed on to the caller.
            let store = unsafe { Store::new(options, hooks, (home, Self::release_at)) }?;
            let timers = Timers::new(event, options.first_generation);
            store.set_growth(growth)?;
            Ok(Self { store, timers })
        })?;
        // On some systems a mutex allocates when it is first locked, which an advance must not.
        drop(core.try_drive());
        Ok(core)
    }

    /// A new pool with the same settings and closures, and nothing in it.
    pub(crate) fn empty_twin(&self) -> Result<Counted<Self>, Error> {
        let Self { store, timers } = self;
        // SAFETY: they are those of this pool.
        unsafe {
            Self::new(
                (store.options, store.growth()),
                store.hooks.clone(),
                timers.event_type(),
            )
        }
    }

    /// Makes an object live. After an error the caller still has it.
    ///
    /// # Safety
    ///
    /// `held` must be from this pool.
    #[inline(always)]
    pub(crate) unsafe fn publish(
        &self,
        held: Held<'_>,
        lifespan: Option<Duration>,
    ) -> Result<Key, Error> {
        // SAFETY: passed on to the caller.
        unsafe {
            match lifespan {
                Some(lifespan) => self.publish_for(held, lifespan),
                None => self.store.publish(held),
            }
        }
    }

    /// The pool that a lease came from, and the lease unpacked.
    ///
    /// # Safety
    ///
    /// The lease must still own its slot, and `shape` must be that of its pool, which must have a
    /// user for `'a`.
    #[inline]
    pub(crate) unsafe fn of<'a>(lease: RawLease, shape: Shape) -> (&'a Self, Held<'a>) {
        // SAFETY: `new` gave the store the address of its pool, and the rest is passed on.
        unsafe { (Counted::<Self>::value_at(lease.home()), lease.unpack(shape)) }
    }

    /// Takes back the object of a lease.
    ///
    /// # Safety
    ///
    /// The lease must still own its slot, and is not used again. Its pool must have a user.
    pub(crate) unsafe fn put_back(lease: RawLease) {
        // SAFETY: passed on to the caller.
        unsafe {
            let store = &Counted::<Self>::value_at(lease.home()).store;
            store.put_back(lease.unpack(store.slots.shape));
        }
    }

    /// # Safety
    ///
    /// As for [`Store::put_back_hooked`]. The shard's pool must have a user.
    #[inline(never)]
    pub(crate) unsafe fn put_back_hooked(own: Own<'_>, index: u32, object: NonNull<u8>) {
        // SAFETY: `new` gave the store the address of its pool, and the rest is passed on.
        unsafe { (Counted::<Self>::value_at(own.home).store).put_back_hooked(own, index, object) }
    }

    /// Ends an object and its timers. Returns whether this call was the one that did.
    #[inline]
    pub(crate) fn release(&self, key: Key) -> bool {
        let Some(own) = self.store.shards.own_for(Path::Plain) else {
            hint::cold_path();
            return self.end(key, Ending::Released);
        };
        let slot = self.store.slots.get(key.index());
        let Some(word) = slot.and_then(|it| Store::end_if(it, key, Ending::Released, |_| true))
        else {
            return false;
        };
        if word.has_timers() {
            self.stop_timers(own, key, word);
        }
        own.counts[Count::Ended].add(1);
        // SAFETY: we have ended it.
        unsafe { self.store.retire_to_ring(own, key.index()) };
        true
    }

    /// # Safety
    ///
    /// There must be a pool at `home`, with a user.
    unsafe fn release_at(home: Home, key: Key) {
        // SAFETY: passed on to the caller.
        unsafe { Counted::<Self>::value_at(home) }.end(key, Ending::Released);
    }

    fn stop_timers(&self, own: Own<'_>, key: Key, word: Word) {
        self.stop(&self.store.shards.local_of(own), key, word);
    }

    /// As [`release`](Self::release), in any pool and for any reason.
    fn end(&self, key: Key, ending: Ending) -> bool {
        let store = &self.store;
        let (Ok(_lock), Some(slot)) = (store.enter(), store.slots.get(key.index())) else {
            return false;
        };
        let Some(word) = Store::end_if(slot, key, ending, |_| true) else {
            return false;
        };
        let local = store.local();
        self.stop(&local, key, word);
        // SAFETY: we have ended it.
        unsafe {
            store.count_ended(&local, &[key.index()]);
            store.retire(&local, key.index());
        }
        true
    }

    pub(crate) fn end_all(&self, ending: Ending) -> usize {
        self.store
            .keys()
            .filter(|&key| self.end(key, ending))
            .count()
    }

    /// Ends a live object, and lets `take` move its value out. It runs no hook.
    ///
    /// # Safety
    ///
    /// No view, hold or handler may be using the pool. `take` must not panic.
    pub(crate) unsafe fn remove(&self, key: Key, take: &mut dyn FnMut(NonNull<u8>)) {
        let store = &self.store;
        let (_lock, local) = (store.lock(), store.local());
        if let Some(slot) = store.slots.get(key.index())
            && let Some(word) = Store::end_if(slot, key, Ending::Released, |_| true)
        {
            self.stop(&local, key, word);
            // SAFETY: we own the slot, and nobody else can be reading its object.
            unsafe {
                store.count_ended(&local, &[key.index()]);
                take(store.object(slot));
                store.free_removed(slot, &local);
            }
        }
    }

    pub(crate) fn collect(&self, budget: Budget) -> usize {
        self.tidy();
        self.store.collect(budget)
    }

    pub(crate) fn trim(&self, keep: usize) -> usize {
        let dropped = self.store.trim(keep);
        let mut driver = self.try_drive();
        driver.iter_mut().for_each(Driver::trim);
        // SAFETY: we are the driver if we say so.
        unsafe { self.store.free_unused(driver.is_some()) };
        dropped
    }

    pub(crate) fn allocated_bytes(&self) -> usize {
        Counted::<Self>::BYTES + self.store.allocated_bytes() + self.timers.allocated_bytes()
    }

    /// Ends and drops all that it can reach, for a `Pool` that is dropped.
    ///
    /// # Safety
    ///
    /// No view, hold or timer handler may be using the pool, now or later.
    pub(crate) unsafe fn close(&self) {
        let mut panic = FirstPanic::default();
        self.store.shut();
        self.end_all(Ending::Closed);
        // SAFETY: passed on to the caller.
        unsafe { self.store.drain(&mut panic) };
        // Only a timeline can be advancing the pool. The events are then dropped at the end of that
        // advance, or with the last spawner.
        if let Some(mut driver) = self.try_drive() {
            driver.drop_events(&mut panic);
        }
        panic.resume();
    }

    /// Stops being a user of the pool. The last drops what is left in it and frees it, unless a hook
    /// keeps a clone of the spawner that it is given.
    ///
    /// # Safety
    ///
    /// `this` must count as a user, and must not be used again.
    pub(crate) unsafe fn leave(this: &Counted<Self>) {
        let mut panic = FirstPanic::default();
        // SAFETY: we are the only user whenever `leave` says so. A sweep that finds nothing runs no
        // user code, so nothing can have cloned a spawner since.
        unsafe {
            while this.leave() {
                if !this.store.sweep(&mut panic) {
                    panic.catch(|| this.destroy());
                    break;
                }
            }
        }
        panic.resume();
    }
}

//! Moving idle objects between a thread's cache, the depot and the idle set.
//!
//! Without `max` they move a group at a time. With `max` a call takes only the one object that it
//! needs, since any more would be out of everybody's reach while its thread was preempted.

use std::iter;
use std::ops::ControlFlow;

use super::{Hooks, Store};
use crate::raw::free::depot::SHARE;
use crate::raw::free::set::{self, Group};
use crate::raw::shard::cache::{Entry, MAX_CREDIT, REFILL};
use crate::raw::shard::local::Local;
use crate::raw::shard::state::{Own, Shard};
use crate::raw::slot::pages::{MAX_GROUP, Slot, Slots};
use crate::raw::util::stack::{BATCH, Batch};

impl<T, X: Default> Store<T, X> {
    /// Takes an object from the depot or the idle set. Without `max` it refills the cache, which
    /// must be empty.
    #[inline]
    pub(super) fn take_idle(&self, own: Own<'_, X>, hooks: &dyn Hooks<T>) -> Option<Entry> {
        debug_assert_eq!(own.cache.len(), 0);
        if let found @ Some(_) = self.take_from_depot(own, hooks) {
            return found;
        }
        if self.idle.is_empty() {
            return None;
        }
        if !self.is_capped() {
            self.refill(own);
            return own.cache.pop(0);
        }
        // Bit-reversing the thread's number starts each thread as far from the others in a group as
        // it can. Threads that began at the same bit would get alternate slots, and share cache
        // lines for as long as they kept them.
        let start = (own.number as u32).reverse_bits() >> (u32::BITS - u32::BITS.ilog2());
        Some(own.entry(self.idle.take_one(&self.slots, start)?))
    }

    #[inline]
    fn take_from_depot(&self, own: Own<'_, X>, hooks: &dyn Hooks<T>) -> Option<Entry> {
        let (mut batch, max) = (Batch::new(), if self.is_capped() { 1 } else { REFILL });
        if self.depot.is_empty() || !self.depot.pop(&self.slots, max, &mut batch) {
            return None;
        }
        let is_elsewhere = hooks.prefetch(&batch);
        let mut entries = batch.into_iter().map(|index| {
            // SAFETY: we own the slot, so its page is visible (*stable pages*).
            let slot = unsafe { self.slots.at(index) };
            // Objects from the depot are scattered and likely to be cache misses. Prefetching hides
            // that for all but the first.
            slot.prefetch(!is_elsewhere);
            own.entry(slot)
        });
        let first = entries.next();
        if entries.len() > 0 {
            own.cache.extend(entries.rev());
        }
        first
    }

    /// Decides where a collection is to put what it reclaims. Returns an index: the slots below it
    /// go in the depot, and the others in the idle set.
    ///
    /// That index is a little above the number of live objects. Higher slots are then reused last,
    /// so the live objects move down after a burst. If the depot would outgrow its share, this
    /// empties it and returns 0.
    pub(super) fn plan_collection(&self, local: &Local<X>) -> u32 {
        let (live, pending) = self.live_and_pending();
        if self.depot.len_bound() + pending > live / SHARE {
            self.empty_depot(local);
            return 0;
        }
        (live + live / SHARE * 2) as u32
    }

    /// Moves what the depot holds to the idle set.
    pub(super) fn empty_depot(&self, local: &Local<X>) {
        let (mut batch, max) = (Batch::new(), if self.is_capped() { 1 } else { BATCH });
        // Others may keep adding to it, and must not keep this going for ever.
        let mut left = self.slots.len() as usize;
        while left > 0 && self.depot.pop(&self.slots, max, &mut batch) {
            left = left.saturating_sub(batch.len());
            self.share_idle(local, self.owned(&batch));
            self.wake(|| batch.len());
        }
    }

    /// Puts idle objects that a collection has reclaimed in the depot if they are below `bound`,
    /// and otherwise in the idle set.
    #[inline]
    pub(super) fn store_collected(&self, local: &Local<X>, indices: &[u32], bound: u32) {
        if indices.iter().all(|&index| index < bound) {
            self.depot.push(&self.slots, indices);
        } else {
            let low = indices.iter().copied().filter(|&index| index < bound);
            self.depot.push(&self.slots, &low.collect::<Batch>());
            let high = self.owned(indices).filter(|slot| slot.index() >= bound);
            self.idle.insert_each(high);
        }
        self.count_put(local);
        self.wake(|| indices.len());
    }

    /// The slots at these indices, which the caller owns. None is left out, since an owner can see
    /// its slot's page.
    #[inline]
    pub(super) fn owned(&self, indices: &[u32]) -> impl Iterator<Item = Slot<'_, T>> + Clone {
        indices.iter().copied().filter_map(self.slots.finder())
    }

    /// Moves half a cache of objects or a little more into an empty cache, if there are that many.
    fn refill(&self, own: Own<'_, X>) {
        // Under loom a refill is one object, which is less than a group.
        let pick = |bits| {
            if MAX_GROUP <= REFILL {
                bits
            } else {
                set::lowest(bits)
            }
        };
        // A group always fits: it is at most half a cache, and the cache is less than half full.
        let receive = |group: Group<'_, T>| {
            own.cache.extend(entries(own, &group));
            match own.cache.len() < REFILL {
                true => ControlFlow::Continue(()),
                false => ControlFlow::Break(()),
            }
        };
        let take = |index| self.idle.take(&self.slots, self.slots.get(index)?, pick);
        let _ = iter::from_fn(|| own.recent.pop())
            .filter_map(take)
            .try_for_each(receive);
        if own.cache.len() > 0 {
            return;
        }
        self.idle.take_lowest(&self.slots, pick, receive);
        own.cache.reverse();
    }

    /// Moves the newest `count` objects of a private cache to the idle set.
    pub(super) fn spill(&self, own: Own<'_, X>, count: usize) {
        // Subtracting an entry's offset in its group gives the address of the group's first object.
        // Comparing those finds the entries of one group, so only the first of each stretch needs
        // its slot looked up.
        let place = |entry: Entry| entry.tag % Slots::<T>::GROUP;
        let base = |entry: Entry| entry.object.addr().get() - place(entry) * Slots::<T>::STRIDE;
        let mut entries = own.cache.drain(count);
        let mut next = entries.next();
        while let Some(first) = next.take() {
            let mut bits = 1 << place(first);
            for entry in &mut entries {
                if base(entry) != base(first) {
                    next = Some(entry);
                    break;
                }
                bits |= 1 << place(entry);
            }
            // SAFETY: we own what was in the cache.
            let first = unsafe { Shard::<X>::slot_of::<T>(first) }.group();
            own.recent.push(first.index());
            self.idle.insert(Group { first, bits });
        }
    }

    /// Takes an object from any thread's shared cache.
    pub(super) fn steal(&self) -> Option<Slot<'_, T>> {
        let mut shards = self.is_capped().then(|| self.shards.active())?;
        let entry = shards.find_map(|shard| shard.cache.steal())?;
        // SAFETY: we own what we have stolen.
        Some(unsafe { Shard::<X>::slot_of(entry) })
    }

    /// Makes one object available, and notifies a waiter. It goes in this thread's cache if there
    /// is room or room can be made, and otherwise in the idle set, as it always does in a
    /// deterministic store.
    #[inline]
    pub(super) fn put_idle(&self, local: &Local<X>, slot: Slot<'_, T>) {
        if self.is_deterministic() {
            self.share_idle(local, iter::once(slot));
        } else if !(local.own).is_some_and(|own| own.cache.push(own.entry(slot), 0)) {
            self.overflow(local, slot);
        }
        self.wake(|| 1);
    }

    #[inline(never)]
    fn overflow(&self, local: &Local<X>, slot: Slot<'_, T>) {
        let Some(own) = local.own.filter(|_| !self.is_capped()) else {
            return self.share_idle(local, iter::once(slot));
        };
        self.spill(own, REFILL);
        own.cache.push(own.entry(slot), 0);
        // Returning leases earns credit as fast as it fills the cache, so the credit is about to
        // reach its limit too. Handing half of it in now saves a second slow call.
        own.hand_in_credit(MAX_CREDIT / 2 + 1, &self.shards.spare);
    }

    /// Puts idle objects in this thread's cache, and those for which there is no room in the idle
    /// set.
    #[inline]
    pub(super) fn keep_idle(&self, local: &Local<X>, indices: &[u32]) {
        let push = |own: Own<'_, X>, slot| own.cache.push(own.entry(slot), 0);
        let kept = (local.own).map_or(0, |own| {
            self.owned(indices)
                .take_while(|&slot| push(own, slot))
                .count()
        });
        if kept < indices.len() {
            self.share_idle(local, self.owned(&indices[kept..]));
        }
        self.wake(|| indices.len());
    }

    /// Puts idle objects in the idle set. The caller must wake the waiters.
    #[inline]
    pub(super) fn share_idle<'a>(&self, local: &Local<X>, slots: impl Iterator<Item = Slot<'a, T>>)
    where
        T: 'a,
    {
        self.idle.insert_each(slots);
        self.count_put(local);
    }

    #[inline]
    fn count_put(&self, local: &Local<X>) {
        if self.is_capped() {
            local.count_put();
        }
    }
}

/// The objects of a group as `own` would lease them, the lowest first.
#[inline]
fn entries<T, X>(own: Own<'_, X>, group: &Group<'_, T>) -> impl Iterator<Item = Entry> + use<T, X> {
    let first = own.entry(group.first);
    group.offsets().map(move |offset| Entry {
        // SAFETY: the slot is in the same page, whose storage holds its object.
        object: unsafe { first.object.add(offset * Slots::<T>::STRIDE) },
        tag: first.tag + offset,
    })
}

//! Dropping idle objects, and giving back the storage of pages that have none left.

use std::iter;
use std::ops::Range;

use arrayvec::ArrayVec;

use super::Store;
use crate::raw::free::set::Group;
use crate::raw::shard::local::Local;
use crate::raw::shard::state::{Own, Shard};
use crate::raw::slot::pages::{MAX_GROUP, MAX_LEN, Slot, Slots};
use crate::sync::Ordering::Relaxed;

impl<T, X: Default> Store<T, X> {
    /// Drops the idle objects beyond `keep` that this thread can reach, and returns how many.
    ///
    /// It then frees the storage of each page with no object, and calls `emptied` with that page's
    /// indices while it still owns all of those slots.
    pub(crate) fn trim(&self, keep: usize, mut emptied: impl FnMut(Range<u32>)) -> usize {
        let mut dropped = 0;
        if let surplus @ 1.. = self.stats().idle.saturating_sub(keep) {
            for slot in self.drain_idle(&self.local()).take(surplus) {
                // SAFETY: we own the slot, and it was idle.
                unsafe { self.discard(slot) };
                dropped += 1;
            }
        }
        self.empty_reserves();
        for page in self.slots.each_page() {
            self.trim_page(page, &mut emptied);
        }
        dropped
    }

    /// Drains the idle objects that this thread can reach, those that would be reused last first:
    /// the idle set from the top down, and then the shared caches. Each is taken only when the
    /// iterator yields it.
    pub(super) fn drain_idle<'a>(
        &'a self,
        local: &Local<X>,
    ) -> impl Iterator<Item = Slot<'a, T>> + use<'a, T, X> {
        self.empty_depot(local);
        let is_private = |shard: &&Shard<X>| !self.is_capped() && shard.cache.len() > 0;
        for shard in self.shards.iter().filter(is_private) {
            // The cache of a thread that has exited is ours for as long as we hold its id.
            let claim = shard.id.try_claim();
            if let Some(own) = shard.own().or(claim.is_some().then(|| Own::new(shard))) {
                self.spill(own, usize::MAX);
            }
        }
        let stolen = iter::from_fn(|| self.steal());
        self.idle.drain_down(&self.slots).chain(stolen)
    }

    /// Frees the storage of the page that starts at `page`, if all of its slots are vacant.
    fn trim_page(&self, page: Slot<'_, T>, emptied: impl FnOnce(Range<u32>)) {
        let vacant = &self.population.vacant;
        let (indices, fresh) = (page.page_indices(), self.index_bound());
        let count = |group| vacant.peek(group).count_ones();
        let used = fresh.min(indices.end).saturating_sub(indices.start);
        if used == 0 || page.groups().map(count).sum::<u32>() != used {
            return;
        }
        // The unused slots of the last page become vacant ones, so that they can be taken too.
        if fresh < indices.end
            && (self.population.fresh)
                .compare_exchange(fresh, indices.end, Relaxed, Relaxed)
                .is_ok()
        {
            (self.order.iter()).for_each(|order| order.touch(indices.end));
            vacant.insert_each((used as usize..Self::PAGE).map(|offset| page.plus(offset)));
        }

        let whole = |free| {
            if free == Slots::<T>::WHOLE_GROUP {
                free
            } else {
                0
            }
        };
        let taken = page
            .groups()
            .map_while(|first| vacant.take(&self.slots, first, whole));
        let taken: ArrayVec<Group<'_, T>, { MAX_LEN / MAX_GROUP }> = taken.collect();
        let taken = scopeguard::guard(taken, |taken| {
            taken.into_iter().for_each(|it| vacant.insert(it))
        });
        if taken.len() == page.groups().count() {
            // SAFETY: we own every slot of the page, and they are vacant.
            unsafe { self.slots.free_storage(page) };
            emptied(indices);
        }
    }
}

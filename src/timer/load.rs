//! Replacing a pool's timers with those of an image, in place.

use std::iter;

use super::agenda::Demand;
use super::entry::{Kind, Timer};
use super::image::{Image, SavedInvoke, SavedLifespan};
use super::records::{Hint, When};
use super::seat::Driver;
use super::time::NEVER;
use super::{Store, Timers};
use crate::error::Error;
use crate::raw::{FirstPanic, Key, Lifespan, Word};
use crate::sync::AtomicU64;
use crate::sync::Ordering::Relaxed;

impl<E: Clone> Timers<E> {
    /// For the driver: gets all the memory that [`load`](Self::load) needs, for a store with this
    /// many slots.
    pub(crate) fn plan_load<T>(
        &self,
        store: &Store<T>,
        driver: &mut Driver,
        image: &Image<E>,
        slots: u32,
    ) -> Result<(), Error> {
        self.invokes.reserve(image.records.len() as u32, slots)?;
        let has_any =
            |lifespans: &[SavedLifespan]| lifespans.iter().any(|it| it.deadline().is_some());
        for (first, _) in pages::<T, E>(image).filter(|page| has_any(page.1)) {
            self.deadline_cell(store, first)?;
        }
        if !image.order.is_empty() {
            let (mut running, mut overdue) = (0, 0);
            for entry in &image.order {
                running += usize::from(entry.deadline < NEVER);
                overdue += usize::from(entry.deadline < image.now);
            }
            let is_paused = |invoke: &&SavedInvoke<E>| !matches!(invoke.when, When::At(_));
            let demand = Demand {
                timers: running + image.invokes.iter().filter(is_paused).count(),
                invokes: image.invokes.len(),
            };
            (self.agenda_of(store, driver)?).reserve(demand, overdue)?;
        }
        Ok(())
    }

    /// Replaces the clock and every timer. One whose object is not live, or whose event's `clone`
    /// panics, is left out.
    ///
    /// # Safety
    ///
    /// `driver` must be this pool's, `image` must be valid, and the memory must have been planned.
    /// The store must be frozen or unshared, and its live objects must have no timer bits.
    pub(crate) unsafe fn load<T>(
        &self,
        store: &Store<T>,
        driver: &mut Driver,
        image: &Image<E>,
        panic: &mut FirstPanic,
    ) {
        self.clock.set(image.now);
        (driver.target, driver.is_paused) = (image.target, false);
        for inbox in self.inboxes(store) {
            self.inbox_chunks.drain(inbox, <[_]>::len);
        }
        let queues = store.shards().map(|shard| &shard.extension.dead_queue);
        // SAFETY: passed on to the caller.
        unsafe { (self.invokes).reset(&image.records, (queues, &mut driver.retired), panic) };

        let mut count = 0_isize;
        // The image has each object's invokes newest first. Each is pushed on the front of its
        // list, so going in reverse restores that order.
        for invoke in image.invokes.iter().rev() {
            let hint = match invoke.when {
                When::At(deadline) if invoke.is_on_beat => Hint::Beat(deadline),
                _ => Hint::None,
            };
            let (settings, mut event) = ((invoke.when, invoke.repeat, hint), None);
            panic.catch(|| event = Some(invoke.event.clone()));
            let mut owner = None;
            let mark = |slot, word: Word| {
                owner = Some(word.key(slot));
                Some(word.with_invokes())
            };
            // SAFETY: passed on to the caller.
            unsafe { store.mark_timers(invoke.slot, [invoke.slot], mark) };
            match (event, owner) {
                (Some(event), Some(owner)) => {
                    // SAFETY: a valid image has one invoke for each record that is set.
                    unsafe { self.invokes.load(invoke.record, owner, settings, event) };
                    count += 1;
                }
                (event, _) => {
                    self.invokes.abandon(invoke.record);
                    panic.catch(|| drop(event));
                }
            }
        }

        for (first, lifespans) in pages::<T, E>(image) {
            let lifespans = iter::zip(lifespans, self.deadlines.rest_of_page(first));
            let mark = |(saved, cell): (&SavedLifespan, &AtomicU64), word: Word| {
                cell.store(saved.deadline()?, Relaxed);
                count += 1;
                Some(word.with_lifespan(Lifespan::Original))
            };
            // SAFETY: passed on to the caller.
            unsafe { store.mark_timers(first, lifespans, mark) };
        }

        if let Some(agenda) = &mut driver.agenda {
            agenda.clear(image.now);
            // The entry of a timer that was left out is stale.
            for &(mut entry) in image.order.iter().filter(|entry| entry.deadline < NEVER) {
                if entry.timer.kind() == Kind::Invoke {
                    let index = image.invokes[entry.timer.index() as usize].record;
                    let serial = self.invokes.records[index].next_serial();
                    entry.timer = Timer::new(Kind::Invoke, Key::new(index, 1)).with_stamp(serial);
                }
                agenda.insert(entry);
            }
        }
        (store.shared_extension().count).add_shared(count.wrapping_sub(store.timer_sum()));
    }
}

/// An image's lifespans a page of slots at a time, each with the index of that page's first slot.
fn pages<T, E>(image: &Image<E>) -> impl Iterator<Item = (u32, &[SavedLifespan])> {
    let firsts = (0..).step_by(Store::<T>::PAGE);
    firsts.zip(image.lifespans.chunks(Store::<T>::PAGE))
}

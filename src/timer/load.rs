//! Making a pool's timers what an image says, in place.

use super::agenda::Demand;
use super::entry::{Entry, Kind, Timer};
use super::image::{Image, Place};
use super::records::{Hint, When};
use super::seat::Driver;
use super::time::NEVER;
use super::{Store, Timers};
use crate::error::Error;
use crate::raw::{FirstPanic, Key, Lifespan, Word};
use crate::sync::Ordering::Relaxed;

impl<E: Clone> Timers<E> {
    /// For the driver: gets all the memory that [`load`](Self::load) needs, for a store with this many slots.
    pub(crate) fn plan_load<T>(
        &self,
        store: &Store<T>,
        driver: &mut Driver,
        image: &Image<E>,
        slots: u32,
    ) -> Result<(), Error> {
        self.invokes.reserve(image.records.len() as u32, slots)?;
        let mut overdue = image.invokes.len();
        for lifespan in &image.lifespans {
            self.deadline_cell(store, lifespan.slot)?;
            overdue += usize::from(lifespan.deadline < image.now);
        }
        let (invokes, timers) = (
            image.invokes.len(),
            image.invokes.len() + image.lifespans.len(),
        );
        if timers > 0 {
            let is_overdue = |when| matches!(when, When::At(deadline) if deadline < image.now);
            overdue -= image
                .invokes
                .iter()
                .filter(|it| !is_overdue(it.when))
                .count();
            self.agenda_of(store, driver)?
                .reserve(Demand { timers, invokes }, overdue)?;
        }
        Ok(())
    }

    /// Replaces the clock and every timer. One whose object is not live, or whose event's `clone` panics, is
    /// left out.
    ///
    /// # Safety
    ///
    /// `driver` must be this pool's, `image` must be valid, and the memory must have been planned. The store
    /// must be frozen or unshared, and its live objects must have no timer bits.
    pub(crate) unsafe fn load<T>(
        &self,
        store: &Store<T>,
        driver: &mut Driver,
        image: &Image<E>,
        panic: &mut FirstPanic,
    ) {
        self.clock.set(image.now);
        driver.target = image.target;
        for inbox in self.inboxes(store) {
            self.inbox_chunks.drain(inbox, <[_]>::len);
        }
        let queues = store.shards().map(|shard| &shard.extension.cancellations);
        // SAFETY: passed on to the caller.
        unsafe { (self.invokes).reset(&image.records, (queues, &mut driver.retired), panic) };

        let mut count = 0;
        // A list is read from its newest invoke on, and is built from its oldest.
        for invoke in image.invokes.iter().rev() {
            let hint = match invoke.when {
                When::At(deadline) if invoke.is_on_beat => Hint::Beat(deadline),
                _ => Hint::None,
            };
            let (settings, mut event) = ((invoke.when, invoke.repeat, hint), None);
            panic.catch(|| event = Some(invoke.event.clone()));
            // SAFETY: passed on to the caller.
            match (event, unsafe {
                store.mark_timers(invoke.slot, Word::with_invokes)
            }) {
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

        if let Some(agenda) = &mut driver.agenda {
            agenda.clear(image.now);
            for &place in image.order.iter().flatten() {
                // SAFETY: passed on to the caller.
                let entry = unsafe { self.load_entry(store, image, place) };
                count += isize::from(entry.is_some() && matches!(place, Place::Lifespan(_)));
                entry
                    .filter(|entry| entry.deadline < NEVER)
                    .into_iter()
                    .for_each(|entry| agenda.insert(entry));
            }
        }
        (store.shared_extension().count).add_shared(count.wrapping_sub(store.timer_sum()));
    }

    /// The entry of a timer that is running. It sets a lifespan, and finds an invoke set.
    ///
    /// # Safety
    ///
    /// As for [`load`](Self::load).
    #[inline]
    unsafe fn load_entry<T>(
        &self,
        store: &Store<T>,
        image: &Image<E>,
        place: Place,
    ) -> Option<Entry> {
        let deadline = image.deadline(place)?;
        let timer = match place {
            Place::Lifespan(position) => {
                let slot = image.lifespans[position as usize].slot;
                self.deadlines.get(slot)?.store(deadline, Relaxed);
                let mark = |word: Word| word.with_lifespan(Lifespan::Original);
                // SAFETY: passed on to the caller.
                Timer::new(Kind::Original, unsafe { store.mark_timers(slot, mark) }?)
            }
            Place::Invoke(position) => {
                let index = image.invokes[position as usize].record;
                let serial = self.invokes.records[index].next_serial();
                Timer::new(Kind::Invoke, Key::new(index, 1)).with_stamp(serial)
            }
        };
        Some(Entry { deadline, timer })
    }
}

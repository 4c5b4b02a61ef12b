//! Making an image of a pool's timers.
//!
//! What a timer is comes from its object. The agenda and the inboxes only *rank* the timers, so that ties keep
//! their order. One that a racing call has set, and whose notice is still on its way, goes last.

use std::mem;

use super::entry::{Kind, Timer};
use super::image::{Image, Place, SavedInvoke, SavedLifespan};
use super::lifespan::CANCELLED;
use super::records::{Hint, RecordState, When};
use super::seat::Driver;
use super::{Store, Timers};
use crate::error::Error;
use crate::raw::{Key, Lifespan, Word, try_push};

const UNRANKED: u32 = u32::MAX;

/// Where a timer's rank is kept. Slots and records take turns.
fn rank_index(kind: Kind, index: u32) -> usize {
    2 * index as usize + usize::from(kind == Kind::Invoke)
}

impl<E> Image<E> {
    /// Gives a timer the next rank, in place of any that it has.
    #[inline]
    fn rank(&mut self, timer: Timer) -> Result<(), Error> {
        let index = rank_index(timer.kind(), timer.index());
        if index >= self.ranks.len() {
            (self.ranks.try_reserve(index + 1 - self.ranks.len())).map_err(Error::out_of_memory)?;
            self.ranks.resize(index + 1, UNRANKED);
        }
        self.ranks[index] = self.order.len() as u32;
        try_push(&mut self.order, None)
    }

    #[inline]
    fn put_in_order(&mut self, rank_index: usize, place: Place) -> Result<(), Error> {
        match self.ranks.get(rank_index).filter(|&&rank| rank != UNRANKED) {
            Some(&rank) => self.order[rank as usize] = Some(place),
            None => try_push(&mut self.order, Some(place))?,
        }
        Ok(())
    }
}

impl<E: Clone> Timers<E> {
    /// For the driver: starts `image` afresh. Each live object is then to be given to `save_object`, and
    /// `finish_saving` makes the image valid.
    pub(crate) fn start_saving<T>(
        &self,
        store: &Store<T>,
        driver: &Driver,
        image: &mut Image<E>,
    ) -> Result<(), Error> {
        (image.now, image.target) = (self.clock.nanos(), driver.target);
        image.records.clear();
        image.lifespans.clear();
        image.invokes.clear();
        image.order.clear();
        image.ranks.fill(UNRANKED);
        if let Some(agenda) = &driver.agenda {
            let (is_current, mut sorted) = (self.is_current(store), mem::take(&mut image.sorted));
            agenda.try_for_each_in_order(&mut sorted, |entry| {
                match is_current(entry, &agenda.serials) {
                    true => image.rank(entry.timer),
                    false => Ok(()),
                }
            })?;
            image.sorted = sorted;
        }
        let mut result = Ok(());
        for inbox in self.inboxes(store) {
            self.inbox_chunks.peek(inbox, |notice| {
                if result.is_ok() && self.deadline_of(store, Timer(notice)).is_some() {
                    result = image.rank(Timer(notice));
                }
            });
        }
        result
    }

    /// Adds the timers of an object that the caller has found live with this word, under a pin. It adds none,
    /// and returns false, if the object has ended and may have lost some.
    #[inline]
    pub(crate) fn save_object<T>(
        &self,
        store: &Store<T>,
        key: Key,
        word: Word,
        image: &mut Image<E>,
    ) -> Result<bool, Error> {
        if word.has_invokes() && !self.save_invokes(store, key, image)? {
            return Ok(false);
        }
        let deadline = (word.lifespan() != Lifespan::None).then(|| self.deadline_in(key.index()));
        if let Some(deadline) = deadline.flatten().filter(|&deadline| deadline != CANCELLED) {
            let (slot, place) = (key.index(), Place::Lifespan(image.lifespans.len() as u32));
            try_push(&mut image.lifespans, SavedLifespan { slot, deadline })?;
            image.put_in_order(rank_index(Kind::Original, slot), place)?;
        }
        Ok(true)
    }

    fn save_invokes<T>(
        &self,
        store: &Store<T>,
        key: Key,
        image: &mut Image<E>,
    ) -> Result<bool, Error> {
        let (first, mut result) = (image.invokes.len(), Ok(()));
        self.invokes.walk(key, &self.invokes.domain.pin(), |index, record| {
            let when = record.when();
            // SAFETY: `walk` has found the record set, under our pin.
            if let Some(event) = unsafe { record.event() }.filter(|_| when != When::Over) {
                let invoke = SavedInvoke {
                    slot: key.index(),
                    record: index,
                    when,
                    is_on_beat: matches!(record.hint(), Hint::Beat(beat) if when == When::At(beat)),
                    repeat: record.repeat(),
                    event: event.clone(),
                };
                result = (self.invokes.save_set(&mut image.records, index, record))
                    .and_then(|()| try_push(&mut image.invokes, invoke));
            }
            result.is_ok()
        });
        result?;
        if store.live_word(key).is_none() {
            for invoke in image.invokes.drain(first..) {
                image.records[invoke.record as usize].state = RecordState::Ended;
            }
            return Ok(false);
        }
        for position in first..image.invokes.len() {
            if let SavedInvoke {
                record,
                when: When::At(_),
                ..
            } = image.invokes[position]
            {
                image.put_in_order(
                    rank_index(Kind::Invoke, record),
                    Place::Invoke(position as u32),
                )?;
            }
        }
        Ok(true)
    }

    pub(crate) fn finish_saving(&self, driver: &Driver, image: &mut Image<E>) -> Result<(), Error> {
        self.invokes
            .save_others(&mut image.records, &driver.retired)
    }
}

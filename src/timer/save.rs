//! Making an image of a pool's timers.
//!
//! What a timer is comes from its object. The agenda and the inboxes then only *rank* the timers, so that ties keep
//! their order. One that a racing call has set, and whose notice is still on its way, goes last.

use std::{iter, mem};

use super::entry::{Entry, Kind, Timer};
use super::image::{Image, Place, SavedInvoke, SavedLifespan, UNRANKED};
use super::records::{Hint, RecordState, When};
use super::seat::Driver;
use super::time::NEVER;
use super::{Store, Timers};
use crate::error::Error;
use crate::raw::{Key, Lifespan, NIL, Word, try_push};
use crate::sync::AtomicU64;
use crate::sync::Ordering::Relaxed;

/// As [`UNRANKED`], for a lifespan that is [`Original`](Lifespan::Original). The entry that has its generation is
/// current, so ranking it need not read the store.
const ORIGINAL: u32 = UNRANKED - 1;

impl<E> Image<E> {
    /// Ranks the lifespans of the `Original` entries at the start that are current, and returns the entries after
    /// those. The order must have room.
    #[inline]
    fn rank_originals<'a>(&mut self, mut entries: &'a [Entry]) -> &'a [Entry] {
        let (lifespans, order) = (&mut *self.lifespans, &mut self.order);
        while let [Entry { timer, .. }, ref rest @ ..] = *entries
            && timer.kind() == Kind::Original
        {
            if let Some(saved) = lifespans.get_mut(timer.index() as usize)
                && (saved.generation, saved.rank) == (timer.stamp(), ORIGINAL)
            {
                saved.rank = order.len() as u32;
                let deadline = saved.deadline;
                order.push(Entry { deadline, timer });
            }
            entries = rest;
        }
        entries
    }

    /// Gives a timer the next rank, in place of any that it has, if it was saved. The order must have room.
    #[inline(never)]
    fn rank(&mut self, timer: Timer) {
        let (index, next) = (timer.index(), self.order.len() as u32);
        let saved = match timer.kind() {
            Kind::Invoke => (self.by_record.get_mut(index as usize))
                .filter(|(position, _)| *position != NIL)
                .map(|(position, rank)| (Place::Invoke(*position), rank)),
            _ => (self.lifespans.get_mut(index as usize))
                .filter(|saved| saved.deadline().is_some())
                .map(|saved| (Place::Lifespan(index), &mut saved.rank)),
        };
        if let Some((place, rank)) = saved {
            if let Some(earlier) = self.order.get_mut(mem::replace(rank, next) as usize) {
                earlier.deadline = NEVER;
            }
            self.put_last(place);
        }
    }

    fn reserve_ranks(&mut self, count: usize) -> Result<(), Error> {
        self.order.try_reserve(count).map_err(Error::out_of_memory)
    }

    /// Ranks the timers that no entry or notice has.
    fn rank_the_rest(&mut self) -> Result<(), Error> {
        let is_left = |saved: &SavedLifespan| saved.rank >= ORIGINAL && saved.deadline < NEVER;
        let mut from = 0;
        while let Some(offset) = self.lifespans[from..].iter().position(is_left) {
            self.reserve_ranks(1)?;
            self.put_last(Place::Lifespan((from + offset) as u32));
            from += offset + 1;
        }
        for position in 0..self.invokes.len() {
            if self.by_record[self.invokes[position].record as usize].1 == UNRANKED {
                self.reserve_ranks(1)?;
                self.put_last(Place::Invoke(position as u32));
            }
        }
        Ok(())
    }
}

impl<E: Clone> Timers<E> {
    /// For the driver: starts `image` afresh. Each group of slots is then to be given to `save_group`, in their
    /// order, and `finish_saving` makes the image valid.
    pub(crate) fn start_saving(&self, driver: &Driver, image: &mut Image<E>) {
        (image.now, image.target) = (self.clock.nanos(), driver.target);
        image.records.clear();
        image.lifespans.clear();
        image.invokes.clear();
        image.order.clear();
    }

    /// Adds the timers of the live objects of a group, whose words the caller has read under a pin. It adds none for
    /// an object that has ended and may have lost some, and returns a bit for each of those.
    #[inline(never)]
    pub(crate) fn save_group<T>(
        &self,
        store: &Store<T>,
        first: u32,
        words: &[Word],
        image: &mut Image<E>,
    ) -> Result<u32, Error> {
        let any = |test: fn(Word) -> bool| {
            (words.iter()).fold(false, |any, &word| any | (word.is_live() & test(word)))
        };
        if any(|word| word.lifespan() != Lifespan::None) {
            self.save_lifespans(first, words, &mut image.lifespans)?;
        }
        let mut ended = 0;
        if any(Word::has_invokes) {
            for (word, slot) in iter::zip(words, first..) {
                if word.is_live()
                    && word.has_invokes()
                    && !self.save_invokes(store, word.key(slot), image)?
                {
                    ended |= 1 << (slot - first);
                    if let Some(lifespan) = image.lifespans.get_mut(slot as usize) {
                        *lifespan = SavedLifespan::NONE;
                    }
                }
            }
        }
        Ok(ended)
    }

    /// One of the words must have a lifespan, which keeps the page of deadlines.
    #[inline]
    fn save_lifespans(
        &self,
        first: u32,
        words: &[Word],
        lifespans: &mut Vec<SavedLifespan>,
    ) -> Result<(), Error> {
        let save = |(&word, deadline): (&Word, &AtomicU64)| {
            let rank = match word.lifespan() == Lifespan::Original {
                true => ORIGINAL,
                false => UNRANKED,
            };
            match word.is_live() && word.lifespan() != Lifespan::None {
                true => SavedLifespan {
                    rank,
                    ..SavedLifespan::new(deadline.load(Relaxed), word.generation())
                },
                false => SavedLifespan::NONE,
            }
        };
        let more = first as usize + words.len() - lifespans.len();
        lifespans.try_reserve(more).map_err(Error::out_of_memory)?;
        lifespans.resize(first as usize, SavedLifespan::NONE);
        lifespans.extend(iter::zip(words, self.deadlines.rest_of_page(first)).map(save));
        Ok(())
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
        Ok(true)
    }

    pub(crate) fn finish_saving<T>(
        &self,
        store: &Store<T>,
        driver: &Driver,
        image: &mut Image<E>,
    ) -> Result<(), Error> {
        (self.invokes).save_others(&mut image.records, &driver.retired)?;
        image.by_record.clear();
        (image.by_record.try_reserve(image.records.len())).map_err(Error::out_of_memory)?;
        image.by_record.resize(image.records.len(), (NIL, UNRANKED));
        for (position, invoke) in (0..).zip(&image.invokes) {
            image.by_record[invoke.record as usize].0 = position;
        }

        if let Some(agenda) = &driver.agenda {
            image.reserve_ranks(agenda.len())?;
            let (is_current, mut sorted) = (self.is_current(store), mem::take(&mut image.sorted));
            agenda.for_each_in_order(&mut sorted, |mut entries| {
                while let [entry, ref rest @ ..] = *image.rank_originals(entries) {
                    if is_current(entry, &agenda.serials) {
                        image.rank(entry.timer);
                    }
                    entries = rest;
                }
            })?;
            image.sorted = sorted;
        }
        let mut result = Ok(());
        for inbox in self.inboxes(store) {
            self.inbox_chunks.peek(inbox, |notice| {
                if result.is_ok() && self.deadline_of(store, Timer(notice)).is_some() {
                    result = image.reserve_ranks(1).map(|()| image.rank(Timer(notice)));
                }
            });
        }
        result.and_then(|()| image.rank_the_rest())
    }
}

//! Making an image of a pool's timers.
//!
//! The timers are found through the live objects, and read from their deadlines and records. The
//! agenda and the inboxes are used only to [rank](super::rank) them.

use std::iter;

use super::image::{Image, SavedInvoke, SavedLifespan, UNRANKED};
use super::rank::ORIGINAL;
use super::records::{Hint, RecordState, When};
use super::seat::Driver;
use super::{Store, Timers};
use crate::error::Error;
use crate::raw::{Key, Lifespan, Word, try_push};
use crate::sync::AtomicU64;
use crate::sync::Ordering::Relaxed;

impl<E: Clone> Timers<E> {
    /// For the driver: starts `image` afresh. Each group of slots is then to be given to
    /// `save_group`, in their order, and `finish_saving` makes the image valid.
    pub(crate) fn start_saving<T>(
        &self,
        store: &Store<T>,
        driver: &mut Driver,
        image: &mut Image<E>,
    ) -> Result<(), Error> {
        // An image does not record a pause, and the pool is to go on as a loaded one would.
        driver.is_paused = false;
        (image.now, image.target) = (self.clock.nanos(), driver.target);
        image.records.clear();
        image.lifespans.clear();
        image.invokes.clear();
        image.order.clear();
        self.count_notices(store, image)
    }

    /// Saves the timers of the live objects of a group, whose words the caller has read under a
    /// pin. An object with invokes that has ended since may have lost some of them, so none of its
    /// timers is saved. Returns a mask of those objects.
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

    /// One of the words must have a lifespan. That and the caller's pin keep `trim` from detaching
    /// the page of deadlines.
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
        self.rank_all(store, driver, image)
    }
}

//! What a snapshot keeps of a store: its words as they lie, and the order of its pending objects.

use std::ops::Range;
use std::ptr::NonNull;

use super::skipped::Skipped;
use super::util::heap::Vec;
use super::word::{Phase, Word, initial_word};
use crate::error::Error;

/// What an image is for.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Purpose {
    Snapshot,
    /// A duplicate keeps pending objects pending, and runs no hook for them. And slots that were
    /// leased move on a generation, so that a handle which such a lease gets later names nothing in
    /// the copy.
    Duplicate,
}

/// A saved store. It is *valid* if its fields agree with each other as their comments say, and with
/// the objects that are kept beside it.
#[derive(Clone, Default)]
pub(crate) struct Image {
    pub(crate) first_generation: u32,
    /// None is `Reserved` or `Closed`.
    pub(crate) words: Vec<Word>,
    /// How many more slots there are after `words`. They are all idle and have never had a handle.
    pub(crate) untouched: u32,
    /// How many idle objects follow those, and have yet to be created. Their slots are vacant.
    pub(crate) unmade: u32,
    /// The vacant slots after all those that start ahead.
    pub(crate) skipped: Skipped,
    /// How many slots [have a saved object](Self::has_object). Those are kept in the order of their
    /// slots.
    pub(crate) objects: usize,
    /// Each pending slot once, in the order in which they are to be reclaimed.
    pub(crate) pending: Vec<u32>,
    /// Slots with a word, each at most once, from the oldest object to the newest. Live ones that it
    /// leaves out are older than all of these.
    pub(crate) ages: Vec<u32>,
    /// How many objects the pool may create even if growth is off.
    pub(crate) replaceable: u32,
}

impl Image {
    /// Whether the object of a slot with this word is saved.
    #[inline]
    pub(crate) fn has_object(word: Word) -> bool {
        matches!(
            word.phase(),
            None | Some(Phase::Released | Phase::Expired | Phase::Gated)
        )
    }

    /// The number of slots.
    #[inline]
    pub(crate) fn len(&self) -> u32 {
        self.words.len() as u32 + self.untouched
    }

    /// The word of any slot. One beyond the last is vacant.
    #[inline]
    pub(crate) fn word(&self, index: u32) -> Word {
        match self.words.get(index as usize) {
            Some(&word) => word,
            None if index < self.len() => self.untouched_word(index),
            None => {
                let uses = self.skipped.at(index);
                initial_word(self.first_generation, index, uses, Phase::Vacant)
            }
        }
    }

    pub(crate) fn untouched_word(&self, index: u32) -> Word {
        initial_word(self.first_generation, index, 0, Phase::Idle)
    }

    /// The uses of a slot that is vacant, and not worn out.
    #[cfg(feature = "serde")]
    pub(crate) fn uses_if_vacant(&self, index: u32) -> Option<super::skipped::Uses> {
        let word = self.word(index);
        (word.phase() == Some(Phase::Vacant) && word != Word::WORN_OUT)
            .then(|| super::word::uses_of(self.first_generation, index, word))
    }

    /// Leaves out the object of a slot. Its handle may be known, and must stay stale.
    pub(crate) fn forget(&mut self, index: u32) {
        let word = &mut self.words[index as usize];
        *word = (word.next(self.first_generation, Phase::Idle)).unwrap_or(Word::WORN_OUT);
    }

    /// Counts the trailing slots that need no word in `untouched`.
    pub(crate) fn compact(&mut self) {
        while let Some(index) = (self.words.len() as u32).checked_sub(1)
            && self.word(index) == self.untouched_word(index)
        {
            self.words.pop();
            self.untouched += 1;
        }
    }
}

/// Keeps copies of objects and events, whose types it knows.
pub(crate) trait Saver {
    /// Keeps neighbouring objects under these positions, which follow those of the last call.
    ///
    /// # Safety
    ///
    /// They must be of its type, and the caller must be allowed to read them.
    unsafe fn save_objects(
        &mut self,
        first: NonNull<u8>,
        positions: Range<usize>,
    ) -> Result<(), Error>;

    /// The same for one event.
    ///
    /// # Safety
    ///
    /// As for [`save_objects`](Self::save_objects).
    unsafe fn save_event(&mut self, event: NonNull<u8>, position: usize) -> Result<(), Error>;
}

/// Undoes what a [`Saver`] did. The objects are asked for in order, and so are the events
/// of an image that has never been stored.
///
/// # Safety
///
/// `load_new` and `load_event` must initialise their place if they succeed, and leave nothing there
/// otherwise.
pub(crate) unsafe trait Loader {
    /// Loads over neighbouring objects. It takes each position out of `positions` before it loads
    /// that object, so after a panic the caller can tell which it was.
    ///
    /// # Safety
    ///
    /// They must be of its type, and be the caller's to write.
    unsafe fn load_over(&mut self, first: NonNull<u8>, positions: &mut Range<usize>);

    /// Loads into a slot that has no object. A loader that needs a blank one to load over can call
    /// `create`, which puts that in `place`.
    ///
    /// # Safety
    ///
    /// `place` must be valid for a write, and `create` must initialise it if it succeeds.
    unsafe fn load_new(
        &mut self,
        place: NonNull<u8>,
        position: usize,
        create: &dyn Fn() -> Result<(), Error>,
    ) -> Result<(), Error>;

    /// # Safety
    ///
    /// `place` must be valid for a write of its type of event.
    unsafe fn load_event(&mut self, place: NonNull<u8>, position: usize);
}

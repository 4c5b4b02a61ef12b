//! The pages that hold the objects.
//!
//! ```text
//! page:  [ word × LEN ][ link × LEN ][ value × LEN ]
//! ```
//!
//! The values are contiguous, so a pass over them runs as it would over a `Vec`. This module only
//! finds them: it neither initialises nor drops one.

use std::alloc::{self, Layout};
use std::marker::PhantomData;
use std::ptr::NonNull;

use super::bag::Magazines;
use super::key::Key;
use super::word::{Phase, Word};
use crate::error::Error;
use crate::raw::util::directory::Directory;
use crate::raw::util::memory::{allocate, fill, line_align_of};
use crate::raw::util::stack::{INDEX_LIMIT, Link, Links};
use crate::sync::Ordering::{self, Acquire, Relaxed};
use crate::sync::{AtomicU32, shrunk};

pub(crate) struct Slots<T> {
    pages: Directory,
    /// The generation of every slot's first occupant.
    pub(crate) first_generation: u32,
    pub(crate) magazines: Magazines,
    values: PhantomData<*mut T>,
}

impl<T> Slots<T> {
    /// Slots in a page: a power of two, up to 1,024, whose values fill about 32 KiB.
    pub(crate) const LEN: usize = {
        let size = if size_of::<T>() < 32 {
            32
        } else {
            size_of::<T>()
        };
        shrunk(1 << 32768_usize.div_ceil(size).ilog2(), 2)
    };
    const ALIGN: usize = line_align_of::<T>();
    const LINKS: usize = Self::LEN * size_of::<AtomicU32>();
    const VALUES: usize =
        (Self::LINKS + Self::LEN * size_of::<Link>()).next_multiple_of(Self::ALIGN);

    pub(crate) fn new(first_generation: u32) -> Self {
        Self {
            pages: Directory::default(),
            first_generation,
            magazines: Magazines::default(),
            values: PhantomData,
        }
    }

    fn layout() -> Result<Layout, Error> {
        Layout::from_size_align(Self::VALUES + Self::LEN * size_of::<T>(), Self::ALIGN)
            .map_err(|_| Error::OutOfMemory)
    }

    /// The number of slots in the pages, all of which this thread can see from now on.
    #[inline]
    pub(crate) fn len(&self) -> u32 {
        (self.pages.len() * Self::LEN) as u32
    }

    /// Looks up any index, forged or not.
    #[inline]
    pub(crate) fn get(&self, index: u32) -> Option<Slot<'_, T>> {
        // SAFETY: the length covers the index.
        (index as usize / Self::LEN < self.pages.len()).then(|| unsafe { self.at(index) })
    }

    /// As [`get`](Self::get), but cheaper in a loop. It knows the pages that are visible now.
    #[inline]
    pub(crate) fn finder<'a>(&'a self) -> impl Fn(u32) -> Option<Slot<'a, T>> + Copy {
        let pages = self.pages.snapshot();
        move |index| {
            Some(Slot {
                page: pages.get(index as usize / Self::LEN)?,
                offset: index as usize % Self::LEN,
                slots: PhantomData,
            })
        }
    }

    /// The slot and word of the object that `key` names, if it is live.
    #[inline]
    pub(crate) fn live(&self, key: Key) -> Option<(Slot<'_, T>, Word)> {
        let slot = self.get(key.index())?;
        // Acquire pairs with the Release in `RawLease::publish`: the object is initialised.
        let word = slot.load(Acquire);
        word.is_live_as(key).then_some((slot, word))
    }

    /// # Safety
    ///
    /// The slot's page must be visible to this thread, as it is when the caller owns the index.
    #[inline]
    pub(crate) unsafe fn at(&self, index: u32) -> Slot<'_, T> {
        Slot {
            // SAFETY: passed on to the caller.
            page: unsafe { self.pages.page(index as usize / Self::LEN) },
            offset: index as usize % Self::LEN,
            slots: PhantomData,
        }
    }

    /// Adds pages of vacant slots until `index` is in one.
    pub(crate) fn cover(&self, index: u32) -> Result<Slot<'_, T>, Error> {
        if index >= INDEX_LIMIT {
            return Err(Error::OutOfMemory);
        }
        let layout = Self::layout()?;
        let vacant = Word::new(self.first_generation, Phase::Vacant);
        let make = || {
            let page = allocate(layout)?;
            // SAFETY: the allocation is fresh, and the words and the links are inside it.
            unsafe {
                fill(page.cast(), Self::LEN, |_| AtomicU32::new(vacant.0));
                fill(page.add(Self::LINKS).cast(), Self::LEN, |_| Link::default());
            }
            Ok(page)
        };
        // SAFETY: a discarded page came from `make` and was never shared.
        let discard = |page: NonNull<u8>| unsafe { alloc::dealloc(page.as_ptr(), layout) };
        self.pages
            .cover(index as usize / Self::LEN, make, discard)?;
        self.magazines.provide(index + 1)?;
        // SAFETY: `cover` has made the page visible.
        Ok(unsafe { self.at(index) })
    }
}

impl<T> Links for Slots<T> {
    #[inline]
    fn finder<'a>(&'a self) -> impl Fn(u32) -> Option<&'a Link> {
        let find = self.finder();
        move |index| find(index).map(Slot::link)
    }
}

impl<T> Drop for Slots<T> {
    fn drop(&mut self) {
        let Ok(layout) = Self::layout() else { return };
        for page in self.pages.pages() {
            // SAFETY: every page was allocated with this layout, and nobody can reach it any more.
            unsafe { alloc::dealloc(page.as_ptr(), layout) };
        }
    }
}

/// The address of one slot: `offset` is below `LEN`, and `page` lives for `'a`.
pub(crate) struct Slot<'a, T> {
    page: NonNull<u8>,
    offset: usize,
    slots: PhantomData<&'a Slots<T>>,
}

impl<T> Clone for Slot<'_, T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Slot<'_, T> {}

impl<'a, T> Slot<'a, T> {
    /// Finds a slot again by arithmetic, without going through the directory.
    ///
    /// # Safety
    ///
    /// `value` must have come from [`Slot::value`] of slot `index` in pages that live for `'a`.
    #[inline]
    pub(crate) unsafe fn of_value(value: NonNull<T>, index: u32) -> Self {
        let offset = index as usize % Slots::<T>::LEN;
        Self {
            // SAFETY: this undoes `value`, whose result may reach the whole page.
            page: unsafe { value.sub(offset).cast::<u8>().sub(Slots::<T>::VALUES) },
            offset,
            slots: PhantomData,
        }
    }

    /// The slot `count` places further on.
    ///
    /// # Safety
    ///
    /// It must be in the same page.
    #[inline]
    pub(crate) unsafe fn add(mut self, count: usize) -> Self {
        self.offset += count;
        self
    }

    #[inline]
    pub(crate) fn word(self) -> &'a AtomicU32 {
        // SAFETY: a page starts with `LEN` initialised words.
        unsafe { self.page.cast::<AtomicU32>().add(self.offset).as_ref() }
    }

    /// The words of `len` slots from this one on.
    ///
    /// # Safety
    ///
    /// They must be in the same page.
    #[inline]
    pub(crate) unsafe fn words(self, len: usize) -> &'a [AtomicU32] {
        // SAFETY: a page starts with `LEN` initialised words.
        unsafe { NonNull::slice_from_raw_parts(self.page.cast().add(self.offset), len).as_ref() }
    }

    #[inline]
    pub(crate) fn link(self) -> &'a Link {
        // SAFETY: `LEN` initialised links start at `LINKS`.
        unsafe {
            self.page
                .add(Slots::<T>::LINKS)
                .cast::<Link>()
                .add(self.offset)
                .as_ref()
        }
    }

    /// Where the object is, if there is one.
    #[inline]
    pub(crate) fn value(self) -> NonNull<T> {
        // SAFETY: there is room for `LEN` values from `VALUES` on.
        unsafe {
            self.page
                .add(Slots::<T>::VALUES)
                .cast::<T>()
                .add(self.offset)
        }
    }

    #[inline]
    pub(crate) fn load(self, ordering: Ordering) -> Word {
        Word(self.word().load(ordering))
    }

    /// Makes a slot that the caller owns idle in its next generation. Returns false if it has used
    /// them all since `first_generation`, and must be retired.
    #[inline]
    pub(crate) fn renew(self, first_generation: u32) -> bool {
        let next = self.load(Relaxed).next_generation(first_generation);
        next.map(|next| self.set(Word::new(next, Phase::Idle)))
            .is_some()
    }

    /// Sets the word of a slot that the caller owns. The hand-over orders it for the next owner.
    #[inline]
    pub(crate) fn set(self, word: Word) {
        self.word().store(word.0, Relaxed);
    }
}

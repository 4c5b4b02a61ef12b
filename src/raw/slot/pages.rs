//! The pages of slots, and the storage that holds their objects.
//!
//! ```text
//! page:     [ storage ][ idle bits ][ vacant bits ][ word × LEN ][ link × LEN ]
//!                │  ▲
//!                ▼  │
//! storage:  [ page, first index ][ object × LEN ]
//! ```
//!
//! A page stays as long as the pool, so any handle can be checked against its word without a pin.
//! Its storage comes with its first object, and `trim` frees it when the last has gone. The objects
//! are contiguous, so a pass over them runs as it would over a `Vec`. This module only finds them:
//! it neither initialises nor drops one.

use std::alloc::{self, Layout};
use std::hint;
use std::marker::PhantomData;
use std::ops::Range;
use std::ptr::NonNull;

use crossbeam_utils::CachePadded;

use super::key::Key;
use super::word::{Phase, Word};
use crate::error::Error;
use crate::raw::util::counter::Counter;
use crate::raw::util::directory::{Directory, Pages};
use crate::raw::util::memory::{allocate, fill, prefetch, try_push};
use crate::raw::util::stack::{Link, Links};
use crate::raw::util::summary::Summary;
use crate::sync::Ordering::{self, Acquire, Relaxed, Release};
use crate::sync::{AtomicPtr, AtomicU32, RaceCheck, shrunk};

/// The most slots in a page.
pub(crate) const MAX_LEN: usize = shrunk(1024, 2);

/// The most slots in a *group*, whose free bits share a word.
pub(crate) const MAX_GROUP: usize = shrunk(u32::BITS as usize, 2);

/// The two ways in which a slot can be free. Each has a bitmap in every page.
#[derive(Clone, Copy)]
pub(crate) enum Free {
    /// It holds an idle object that is neither in a cache nor in the depot.
    Idle,
    /// It has been used, and holds no object.
    Vacant,
}

/// The start of a page.
struct Page {
    /// The address of the first object, or a dangling one while there is no storage.
    objects: AtomicPtr<u8>,
    /// A bitmap for each kind of [`Free`]. They change often, so they are kept off the cache line
    /// that every lookup reads.
    free: CachePadded<[[AtomicU32; MAX_LEN / MAX_GROUP]; 2]>,
}

/// What lies just before a page's objects, so that an object's address leads back to its slot.
struct BackLink {
    page: NonNull<Page>,
    first: u32,
    check: RaceCheck,
}

pub(crate) struct Slots<T> {
    pages: Directory,
    /// The generation of every slot's first occupant.
    pub(crate) first_generation: u32,
    /// Includes every page with a slot that is not [`Free`], so a scan can skip the others.
    pub(crate) in_use: Summary,
    /// How many pages have storage.
    stored: Counter,
    objects: PhantomData<*mut T>,
}

impl<T> Slots<T> {
    /// The distance between two objects. Even zero-sized ones get addresses of their own.
    pub(crate) const STRIDE: usize = max(size_of::<T>(), align_of::<T>());
    /// Slots in a page: a power of two whose objects fill about 32 KiB.
    pub(crate) const LEN: usize = shrunk(
        1 << 32768_usize.div_ceil(max(Self::STRIDE, 32)).ilog2(),
        MAX_LEN,
    );
    /// Slots in a group.
    pub(crate) const GROUP: usize = min(Self::LEN, MAX_GROUP);
    /// The bits of a whole group.
    pub(crate) const WHOLE_GROUP: u32 = u32::MAX >> (u32::BITS as usize - Self::GROUP);

    /// Where in a page the words start, in bytes. The links follow them.
    const WORDS: usize = size_of::<Page>();
    const LINKS: usize = Self::WORDS + Self::LEN * size_of::<AtomicU32>();
    const PAGE: Layout = {
        let size = Self::LINKS + Self::LEN * size_of::<Link>();
        match Layout::from_size_align(size, align_of::<Page>()) {
            Ok(layout) => layout,
            Err(_) => panic!("a page is a few KiB"),
        }
    };
    /// How far into the storage the objects start, and how it is aligned. Processors fetch cache
    /// lines in pairs, so two threads with neighbouring groups would otherwise share a pair.
    const OBJECTS: usize = max(align_of::<T>(), align_of::<CachePadded<u8>>());
    const NO_STORAGE: *mut u8 = NonNull::<T>::dangling().as_ptr().cast();

    fn storage_layout() -> Result<Layout, Error> {
        Layout::from_size_align(Self::OBJECTS + Self::LEN * Self::STRIDE, Self::OBJECTS)
            .map_err(|_| Error::OutOfMemory)
    }

    pub(crate) fn new(first_generation: u32) -> Self {
        Self {
            pages: Directory::default(),
            first_generation,
            in_use: Summary::default(),
            stored: Counter::default(),
            objects: PhantomData,
        }
    }

    pub(crate) fn allocated_bytes(&self) -> usize {
        let storage = Self::storage_layout().map_or(0, |layout| layout.size());
        let pages = self.pages.len() * Self::PAGE.size() + self.stored.get() * storage;
        pages + self.pages.allocated_bytes() + self.in_use.allocated_bytes()
    }

    /// The number of pages, all of which this thread can see from now on.
    #[inline]
    pub(crate) fn pages(&self) -> u32 {
        self.pages.len() as u32
    }

    /// The number of slots in those pages.
    #[inline]
    pub(crate) fn len(&self) -> u32 {
        self.pages() * Self::LEN as u32
    }

    /// The first slot of a page.
    #[inline]
    pub(crate) fn page(&self, number: u32) -> Option<Slot<'_, T>> {
        self.get(number * Self::LEN as u32)
    }

    /// The first slot of each page.
    pub(crate) fn each_page(&self) -> impl DoubleEndedIterator<Item = Slot<'_, T>> {
        (0..self.pages()).filter_map(|number| self.page(number))
    }

    /// Looks up any index, forged or not.
    #[inline]
    pub(crate) fn get(&self, index: u32) -> Option<Slot<'_, T>> {
        let page = self.pages.get(index as usize / Self::LEN)?;
        Some(Slot::new(page.cast(), index))
    }

    /// As [`get`](Self::get), but cheaper in a loop. It knows the pages that are visible now.
    #[inline]
    pub(crate) fn finder<'a>(&'a self) -> impl Fn(u32) -> Option<Slot<'a, T>> + Copy {
        let pages = self.pages.snapshot();
        move |index| {
            Some(Slot::new(
                pages.get(index as usize / Self::LEN)?.cast(),
                index,
            ))
        }
    }

    /// For each group below `end`: its first slot, and how many of its slots are below `end`.
    #[inline]
    pub(crate) fn groups_below(&self, end: u32) -> impl Iterator<Item = (Slot<'_, T>, usize)> {
        let firsts = (0..end).step_by(Self::GROUP).filter_map(self.finder());
        firsts.map(move |first| (first, Self::GROUP.min((end - first.index) as usize)))
    }

    #[inline]
    pub(crate) fn lookups(&self) -> Lookups<'_, T> {
        let pages = self.pages.snapshot();
        Lookups { slots: self, pages }
    }

    /// As [`get`](Self::get), without the bounds check.
    ///
    /// # Safety
    ///
    /// The slot's page must be visible to this thread. By the *stable pages* invariant, it is if
    /// the caller owns the slot.
    #[inline]
    pub(crate) unsafe fn at(&self, index: u32) -> Slot<'_, T> {
        // SAFETY: passed on to the caller.
        let page = unsafe { self.pages.page(index as usize / Self::LEN) };
        Slot::new(page.cast(), index)
    }

    /// Adds pages of unused slots until there is one with this number.
    pub(crate) fn cover(&self, number: u32) -> Result<(), Error> {
        self.in_use.cover(number)?;
        let unused = Word::new(self.first_generation, Phase::Vacant);
        let make = || {
            let page = allocate(Self::PAGE)?;
            // SAFETY: the allocation is fresh, and all three parts are inside it.
            unsafe {
                page.cast().write(Page {
                    objects: AtomicPtr::new(Self::NO_STORAGE),
                    free: CachePadded::default(),
                });
                let (words, links) = (page.add(Self::WORDS), page.add(Self::LINKS));
                fill(words.cast(), Self::LEN, |_| AtomicU32::new(unused.0));
                fill(links.cast(), Self::LEN, |_| Link::default());
            }
            Ok(page)
        };
        // SAFETY: a discarded page came from `make` and was never shared.
        let discard = |page: NonNull<u8>| unsafe { alloc::dealloc(page.as_ptr(), Self::PAGE) };
        self.pages.cover(number as usize, make, discard)
    }

    /// Allocates the storage of a slot's page, unless it has some. The caller must own the slot.
    #[inline]
    pub(crate) fn provide_storage(&self, slot: Slot<'_, T>) -> Result<(), Error> {
        // Acquire pairs with the Release in `add_storage`: the back link is written.
        if slot.page().objects.load(Acquire) == Self::NO_STORAGE {
            return self.add_storage(slot);
        }
        Ok(())
    }

    #[cold]
    fn add_storage(&self, slot: Slot<'_, T>) -> Result<(), Error> {
        let layout = Self::storage_layout()?;
        let storage = allocate(layout)?;
        let (page, first) = (slot.page, slot.index - slot.offset() as u32);
        // SAFETY: the objects start `OBJECTS` bytes into the fresh allocation, which fits a back
        // link.
        let objects = unsafe {
            let objects = storage.add(Self::OBJECTS);
            objects.cast::<BackLink>().sub(1).write(BackLink {
                page,
                first,
                check: RaceCheck::default(),
            });
            objects.as_ptr()
        };
        // Release pairs with the Acquire in `provide_storage`, and with that of a failure here.
        match (slot.page().objects).compare_exchange(Self::NO_STORAGE, objects, Release, Acquire) {
            Ok(_) => self.stored.add_shared(1),
            // SAFETY: it has this layout, and was never shared.
            Err(_) => unsafe { alloc::dealloc(storage.as_ptr(), layout) },
        }
        Ok(())
    }

    /// Frees the storage of a slot's page, if it has any.
    ///
    /// # Safety
    ///
    /// The caller must own every slot of the page, and none may hold an object.
    pub(crate) unsafe fn free_storage(&self, slot: Slot<'_, T>) {
        // Relaxed is enough: the caller acquired each slot from its last owner, and with it every
        // earlier use of the storage.
        let objects = slot.page().objects.swap(Self::NO_STORAGE, Relaxed);
        if objects != Self::NO_STORAGE
            && let Ok(layout) = Self::storage_layout()
        {
            // SAFETY: `add_storage` allocated it with this layout, and nobody reads a vacant slot.
            unsafe { alloc::dealloc(objects.sub(Self::OBJECTS), layout) };
            self.stored.add_shared(-1);
        }
    }

    /// Returns a function from an object's address to its slot's index. That only compares
    /// addresses, so it is safe to give it a stale one.
    pub(crate) fn locator(&self) -> Result<impl Fn(*mut u8) -> Option<u32>, Error> {
        let mut starts = Vec::new();
        for first in self.each_page() {
            try_push(&mut starts, (first.object().addr().get(), first.index))?;
        }
        starts.sort_unstable();
        Ok(move |address: *mut u8| {
            let before = starts.partition_point(|&(start, _)| start <= address.addr());
            let &(start, first) = starts[..before].last()?;
            let offset = (address.addr() - start) / Self::STRIDE;
            (offset < Self::LEN).then(|| first + offset as u32)
        })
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
        for first in self.each_page() {
            // SAFETY: nobody else can reach a slot any more, and the page has this layout.
            unsafe {
                self.free_storage(first);
                alloc::dealloc(first.page.as_ptr().cast(), Self::PAGE);
            }
        }
    }
}

/// Finds live objects by key. It keeps a snapshot of the directory, so that a loop of lookups need
/// not reload that each time.
pub(crate) struct Lookups<'a, T> {
    slots: &'a Slots<T>,
    pages: Pages<'a>,
}

impl<T> Lookups<'_, T> {
    /// Where the object that `key` names is, if it is live. The address may be dereferenced only
    /// under a pin, or the hazard, that was taken before this call.
    #[inline]
    pub(crate) fn get(&self, key: Key) -> Option<NonNull<T>> {
        let slot = match self.pages.get(key.index() as usize / Slots::<T>::LEN) {
            Some(page) => Slot::new(page.cast(), key.index()),
            None => {
                // The pool may have grown.
                hint::cold_path();
                self.slots.get(key.index())?
            }
        };
        if slot.live_word(key).is_none() {
            hint::cold_path();
            return None;
        }
        Some(slot.object())
    }
}

/// One slot: its index, and the page that it is in, which lives for `'a`.
pub(crate) struct Slot<'a, T> {
    page: NonNull<Page>,
    index: u32,
    slots: PhantomData<&'a Slots<T>>,
}

impl<T> Clone for Slot<'_, T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Slot<'_, T> {}

impl<'a, T> Slot<'a, T> {
    #[inline]
    fn new(page: NonNull<Page>, index: u32) -> Self {
        let slots = PhantomData;
        Self { page, index, slots }
    }

    /// Finds a slot from its object, without going through the directory.
    ///
    /// # Safety
    ///
    /// `object` and `offset` must be those of a slot that the caller owns, that holds an object,
    /// and whose pool lives for `'a`.
    #[inline]
    pub(crate) unsafe fn of_object(object: NonNull<T>, offset: usize) -> Self {
        // SAFETY: the storage stays while it holds an object, and `object` may reach all of it.
        let link = unsafe {
            let objects = object.byte_sub(offset * Slots::<T>::STRIDE);
            objects.cast::<BackLink>().sub(1).as_ref()
        };
        link.check.read();
        Self::new(link.page, link.first + offset as u32)
    }

    #[inline]
    fn page(self) -> &'a Page {
        // SAFETY: a page is initialised before it is published, and lives for `'a`.
        unsafe { self.page.as_ref() }
    }

    #[inline]
    pub(crate) fn index(self) -> u32 {
        self.index
    }

    /// Its place in its page.
    #[inline]
    pub(crate) fn offset(self) -> usize {
        self.index as usize % Slots::<T>::LEN
    }

    #[inline]
    pub(crate) fn page_number(self) -> u32 {
        self.index / Slots::<T>::LEN as u32
    }

    /// The indices in its page.
    pub(crate) fn page_indices(self) -> Range<u32> {
        let first = self.index - self.offset() as u32;
        first..first + Slots::<T>::LEN as u32
    }

    /// The slot `count` places further on, which the caller knows to be in the same page. If it is
    /// not, this is still a slot of that page, under a wrong index.
    #[inline]
    pub(crate) fn plus(self, count: usize) -> Self {
        debug_assert!(self.offset() + count < Slots::<T>::LEN);
        Self::new(self.page, self.index + count as u32)
    }

    /// The first slot of its group.
    #[inline]
    pub(crate) fn group(self) -> Self {
        Self::new(
            self.page,
            self.index - self.index % Slots::<T>::GROUP as u32,
        )
    }

    /// For the first slot of a page: the first slot of each of its groups.
    #[inline]
    pub(crate) fn groups(self) -> impl DoubleEndedIterator<Item = Self> + Clone {
        let groups = 0..Slots::<T>::LEN / Slots::<T>::GROUP;
        groups.map(move |number| self.plus(number * Slots::<T>::GROUP))
    }

    /// Its bit in [`free_bits`](Self::free_bits).
    #[inline]
    pub(crate) fn bit(self) -> u32 {
        1 << (self.index as usize % Slots::<T>::GROUP)
    }

    /// The word of the `kind` bitmap that covers its group.
    #[inline]
    pub(crate) fn free_bits(self, kind: Free) -> &'a AtomicU32 {
        &self.page().free[kind as usize][self.offset() / Slots::<T>::GROUP]
    }

    /// The same for each group of its page.
    #[inline]
    pub(crate) fn page_free_bits(self, kind: Free) -> &'a [AtomicU32] {
        &self.page().free[kind as usize][..Slots::<T>::LEN / Slots::<T>::GROUP]
    }

    /// The words of the slots from this one to the end of the page.
    #[inline]
    pub(crate) fn words(self) -> &'a [AtomicU32] {
        // SAFETY: `LEN` initialised words start at `WORDS`.
        let words: &[AtomicU32] = unsafe {
            let words = self.page.byte_add(Slots::<T>::WORDS);
            NonNull::slice_from_raw_parts(words.cast(), Slots::<T>::LEN).as_ref()
        };
        &words[self.offset()..]
    }

    #[inline]
    pub(crate) fn word(self) -> &'a AtomicU32 {
        &self.words()[0]
    }

    #[inline]
    pub(crate) fn link(self) -> &'a Link {
        // SAFETY: `LEN` initialised links start at `LINKS`.
        unsafe {
            let links = self.page.byte_add(Slots::<T>::LINKS);
            links.cast::<Link>().add(self.offset()).as_ref()
        }
    }

    /// The address of its object. It is valid only if the page has storage. By the *storage*
    /// invariant, it has if the caller owns an object in the page, or has found one live under a
    /// pin.
    #[inline]
    pub(crate) fn object(self) -> NonNull<T> {
        // Relaxed is enough: the Acquire by which the caller got that object, or found it live,
        // also made the storage visible.
        let objects = self.page().objects.load(Relaxed);
        let object = objects.wrapping_add(self.offset() * Slots::<T>::STRIDE);
        // SAFETY: it is not null, being inside the storage or less than 64 KiB past `NO_STORAGE`.
        unsafe { NonNull::new_unchecked(object.cast()) }
    }

    /// Prefetches what spawning into it will touch.
    #[inline]
    pub(crate) fn prefetch(self, with_object: bool) {
        let object = self.object().as_ptr();
        if with_object {
            prefetch(object);
        }
        prefetch(self.word());
        // The back link.
        prefetch(object.wrapping_byte_sub(self.offset() * Slots::<T>::STRIDE + 1));
    }

    /// Its word, if the object that `key` names in it is live.
    #[inline]
    pub(crate) fn live_word(self, key: Key) -> Option<Word> {
        // Acquire pairs with the Release in `RawLease::publish`: the object is initialised.
        Some(self.load(Acquire)).filter(|word| word.is_live_as(key))
    }

    #[inline]
    pub(crate) fn load(self, ordering: Ordering) -> Word {
        Word(self.word().load(ordering))
    }

    /// Makes a slot that the caller owns idle in its next generation. Returns false, and changes
    /// nothing, if it is *worn out*: the next would be `first_generation` again, so the slot must
    /// never be reused.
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

pub(crate) const fn min(a: usize, b: usize) -> usize {
    if a < b { a } else { b }
}

const fn max(a: usize, b: usize) -> usize {
    if a > b { a } else { b }
}

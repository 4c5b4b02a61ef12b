//! First-in, first-out lists of entries, made of small chunks that they all share.

use std::{iter, mem};

use arrayvec::ArrayVec;

use crate::error::Error;
use crate::raw::util::heap::{Box, Vec, try_box};
use crate::raw::util::memory::prefetch;
use crate::sync::shrunk;
use crate::timer::entry::Entry;
use crate::timer::probe;

/// Entries in a chunk.
pub(crate) const CHUNK: usize = shrunk(16, 2);

/// Chunks in a page.
const PAGE: usize = shrunk(32, 2);

/// The most entries that are sorted without merging. Their positions take 8 bits.
const PIECE: usize = shrunk(256, 2);

/// Entries that have been taken off a list together.
pub(super) type Few = ArrayVec<Entry, CHUNK>;

type Weed<'a> = &'a dyn Fn(&mut [Entry]) -> usize;

/// Some entries, as the position of the first and the one after the last.
#[derive(Clone, Copy, Default)]
pub(super) struct List {
    head: u32,
    tail: u32,
    /// Where it would start if its chunks all lay side by side, so that a push moves only the tail.
    start: u32,
}

impl List {
    #[inline]
    pub(super) fn len(&self) -> usize {
        self.tail.wrapping_sub(self.start) as usize
    }

    #[inline]
    pub(super) fn is_empty(&self) -> bool {
        self.tail == self.start
    }

    #[inline]
    fn end_at(&mut self, tail: u32, len: usize) {
        (self.tail, self.start) = (tail, tail.wrapping_sub(len as u32));
    }
}

#[repr(align(64))]
struct Page {
    entries: [Entry; PAGE * CHUNK],
    /// For each chunk, the next of its list or of the free chunks.
    next: [u32; PAGE],
}

/// The memory of the lists. It grows a page at a time, so growing copies no entry.
#[derive(Default)]
pub(super) struct Lists {
    pages: Vec<Box<Page>>,
    free: u32,
}

impl Lists {
    pub(super) fn chunks(&self) -> usize {
        self.pages.len() * PAGE
    }

    pub(super) fn allocated_bytes(&self) -> usize {
        self.pages.len() * size_of::<Page>() + self.pages.capacity() * size_of::<usize>()
    }

    pub(super) fn add_page(&mut self) -> Result<(), Error> {
        probe::allocate()?;
        let first = u32::try_from((self.chunks() + PAGE) * CHUNK).map(|_| self.chunks() as u32);
        let first = first.map_err(|_| Error::OutOfMemory)?;
        self.pages.try_reserve(1).map_err(Error::out_of_memory)?;
        let mut page = try_box(Page {
            entries: [Entry::default(); PAGE * CHUNK],
            next: std::array::from_fn(|offset| first + offset as u32 + 1),
        })?;
        let rest = mem::replace(&mut self.free, first);
        page.next[PAGE - 1] = if first == 0 { u32::MAX } else { rest };
        self.pages.push(page);
        Ok(())
    }

    #[inline]
    fn next(&mut self, chunk: u32) -> &mut u32 {
        &mut self.pages[chunk as usize / PAGE].next[chunk as usize % PAGE]
    }

    #[inline]
    fn slice(&self, position: u32, len: usize) -> &[Entry] {
        let page = &self.pages[position as usize / (PAGE * CHUNK)];
        &page.entries[position as usize % (PAGE * CHUNK)..][..len]
    }

    /// Prefetches a chunk and its link, if there is such a chunk.
    #[inline]
    fn prefetch(&self, chunk: u32) {
        if let Some(page) = self.pages.get(chunk as usize / PAGE) {
            let entries = &page.entries[chunk as usize % PAGE * CHUNK..][..CHUNK];
            entries.chunks(4).for_each(|line| prefetch(line.as_ptr()));
            prefetch(&page.next[chunk as usize % PAGE]);
        }
    }

    /// Adds an entry. There must be a free chunk, if it takes one.
    #[inline(always)]
    pub(super) fn push(&mut self, list: &mut List, entry: Entry) {
        probe::step();
        self.room(list)[0] = entry;
        list.tail += 1;
    }

    /// Adds entries a chunk at a time. There must be enough free ones.
    pub(super) fn push_all(&mut self, list: &mut List, mut entries: &[Entry]) {
        while !entries.is_empty() {
            let room = self.room(list);
            let (few, rest) = entries.split_at(room.len().min(entries.len()));
            room[..few.len()].copy_from_slice(few);
            (list.tail, entries) = (list.tail + few.len() as u32, rest);
        }
    }

    /// The free places of a list's last chunk, which is a new one if need be. The caller must fill one.
    #[inline(always)]
    fn room(&mut self, list: &mut List) -> &mut [Entry] {
        if (list.tail as usize).is_multiple_of(CHUNK) {
            self.extend(list);
        }
        let position = list.tail as usize;
        let page = &mut self.pages[position / (PAGE * CHUNK)];
        &mut page.entries.as_chunks_mut::<CHUNK>().0[position / CHUNK % PAGE][position % CHUNK..]
    }

    fn extend(&mut self, list: &mut List) {
        let chunk = self.free;
        self.free = *self.next(chunk);
        self.prefetch(self.free);
        match list.is_empty() {
            true => list.head = chunk * CHUNK as u32,
            false => *self.next(list.tail / CHUNK as u32 - 1) = chunk,
        }
        list.end_at(chunk * CHUNK as u32, list.len());
    }

    /// The entries of a list's first chunk.
    #[inline]
    pub(super) fn front(&self, list: &List) -> &[Entry] {
        match list.len().min(CHUNK - list.head as usize % CHUNK) {
            0 => &[],
            len => self.slice(list.head, len),
        }
    }

    #[inline]
    pub(super) fn first(&self, list: &List) -> Option<Entry> {
        (!list.is_empty()).then(|| self.slice(list.head, 1)[0])
    }

    /// Removes `count` entries, which must be in the first chunk and at least one.
    #[inline]
    pub(super) fn consume(&mut self, list: &mut List, count: usize) {
        let chunk = list.head / CHUNK as u32;
        list.head += count as u32;
        list.end_at(list.tail, list.len() - count);
        if list.is_empty() || (list.head as usize).is_multiple_of(CHUNK) {
            let free = mem::replace(&mut self.free, chunk);
            let next = mem::replace(self.next(chunk), free);
            if list.is_empty() {
                *list = List::default();
            } else {
                list.head = next * CHUNK as u32;
                let after = *self.next(next);
                self.prefetch(after);
            }
        }
    }

    /// Takes the entries of a list's first chunk, if it has any.
    #[inline]
    pub(super) fn pop_few(&mut self, list: &mut List) -> Option<Few> {
        let few = Few::try_from(self.front(list))
            .ok()
            .filter(|few| !few.is_empty())?;
        self.consume(list, few.len());
        Some(few)
    }

    /// Moves all of `from` to the end of `to`.
    pub(super) fn append(&mut self, to: &mut List, mut from: List) {
        if to.is_empty() {
            *to = from;
            return;
        }
        while let Some(few) = self.pop_few(&mut from) {
            few.into_iter().for_each(|entry| self.push(to, entry));
        }
    }

    pub(super) fn clear(&mut self, list: List) {
        if !list.is_empty() {
            let free = mem::replace(&mut self.free, list.head / CHUNK as u32);
            *self.next((list.tail - 1) / CHUNK as u32) = free;
        }
    }

    /// Shows `visit` a list's entries in order, a chunk at a time.
    #[inline]
    pub(super) fn for_each(&self, mut list: List, visit: &mut dyn FnMut(&[Entry])) {
        while let entries @ [_, ..] = self.front(&list) {
            visit(entries);
            let chunk = list.head as usize / CHUNK;
            list.head = self.pages[chunk / PAGE].next[chunk % PAGE].wrapping_mul(CHUNK as u32);
            list.end_at(list.tail, list.len() - entries.len());
        }
    }

    /// Sorts a list by the low 24 bits of its deadlines. Ties keep their order, and it allocates nothing.
    ///
    /// `weed` is shown each entry once. It moves those that are to be kept to the front, and says how
    /// many they are.
    pub(super) fn sort(&mut self, mut list: List, weed: Weed<'_>) -> List {
        let depth = list.len().div_ceil(PIECE).next_power_of_two().ilog2();
        self.sort_front(&mut list, depth, weed)
    }

    /// Takes up to 2 to the power of `depth` pieces off `source`, and sorts them.
    fn sort_front(&mut self, source: &mut List, depth: u32, weed: Weed<'_>) -> List {
        let Some(depth) = depth.checked_sub(1) else {
            return self.sort_piece(source, weed);
        };
        let mut older = self.sort_front(source, depth, weed);
        if source.is_empty() {
            return older;
        }
        let mut newer = self.sort_front(source, depth, weed);
        // Often all have one deadline. A whole last chunk can then be linked to the rest as it is.
        if let (false, Some(first)) = (older.is_empty(), self.first(&newer))
            && (older.tail as usize).is_multiple_of(CHUNK)
            && self.slice(older.tail - 1, 1)[0].deadline <= first.deadline
        {
            *self.next(older.tail / CHUNK as u32 - 1) = newer.head / CHUNK as u32;
            older.end_at(newer.tail, older.len() + newer.len());
            return older;
        }
        let mut merged = List::default();
        while let (Some(old), Some(new)) = (self.first(&older), self.first(&newer)) {
            let (list, entry) = match new.deadline < old.deadline {
                true => (&mut newer, new),
                false => (&mut older, old),
            };
            self.consume(list, 1);
            self.push(&mut merged, entry);
        }
        self.append(&mut merged, older);
        self.append(&mut merged, newer);
        merged
    }

    #[inline(never)]
    fn sort_piece(&mut self, source: &mut List, weed: Weed<'_>) -> List {
        let (mut entries, mut kept) = (ArrayVec::<Entry, PIECE>::new(), 0);
        while !entries.is_full() && !source.is_empty() {
            let front = self.front(source);
            let front = &front[..front.len().min(entries.remaining_capacity())];
            entries.try_extend_from_slice(front).expect("a piece fits");
            self.consume(source, front.len());
            if entries.is_full() || source.is_empty() {
                kept += weed(&mut entries[kept..]);
                entries.truncate(kept);
            }
        }
        let key = |(position, entry): (u32, &Entry)| (entry.deadline as u32) << 8 | position;
        let mut keys = ArrayVec::<u32, PIECE>::from_iter(iter::zip(0.., &entries).map(key));
        keys.sort_unstable();
        let mut sorted = List::default();
        for key in keys {
            self.push(&mut sorted, entries[key as u8 as usize]);
        }
        sorted
    }
}

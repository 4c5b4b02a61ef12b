//! Queues of entries that draw fixed-size chunks from one free list.
//!
//! A chunk that one bucket gives up serves any other, so the wheel's memory depends on how many
//! entries there are and not on where they have been. Chunks are allocated a page at a time and
//! never move, so growing copies no entry.

use std::ops::{Deref, Index, IndexMut};
use std::{iter, mem};

use crate::error::Error;
use crate::raw::{NIL, filled_vec, prefetch_whole, try_push};
use crate::sync::shrunk;
use crate::timer::entry::Entry;
use crate::timer::probe;

/// Entries in a chunk, which makes a chunk four cache lines.
pub(in crate::timer) const LEN: usize = shrunk(15, 2);

/// Chunks in a page, which makes a page 16 KiB.
const PAGE: usize = shrunk(64, 8);

/// The contents of one chunk.
#[derive(Clone, Copy)]
#[repr(C, align(64))]
pub(super) struct Entries {
    next: u32,
    start: u16,
    end: u16,
    entries: [Entry; LEN],
}

impl Deref for Entries {
    type Target = [Entry];

    #[inline]
    fn deref(&self) -> &[Entry] {
        &self.entries[self.start.into()..self.end.into()]
    }
}

/// A list of chunks, none of them empty.
#[derive(Clone, Copy)]
pub(super) struct Queue {
    head: u32,
    tail: u32,
    /// A copy of the tail chunk's `end`, so that a push need not wait for a cache miss on that
    /// chunk. [`LEN`] if there is no tail.
    end: u16,
}

impl Queue {
    pub(super) const EMPTY: Self = Self {
        head: NIL,
        tail: NIL,
        end: LEN as u16,
    };

    #[inline]
    pub(super) fn is_empty(self) -> bool {
        self.head == NIL
    }

    #[inline]
    pub(super) fn is_one_chunk(self) -> bool {
        self.head == self.tail
    }
}

impl Default for Queue {
    fn default() -> Self {
        Self::EMPTY
    }
}

pub(super) struct Chunks {
    #[cfg_attr(
        loom,
        expect(clippy::vec_box, reason = "a page is small only under loom")
    )]
    pages: Vec<Box<[Entries; PAGE]>>,
    free: u32,
}

impl Default for Chunks {
    fn default() -> Self {
        Self {
            pages: Vec::new(),
            free: NIL,
        }
    }
}

impl Index<u32> for Chunks {
    type Output = Entries;

    #[inline]
    fn index(&self, index: u32) -> &Entries {
        &self.pages[index as usize / PAGE][index as usize % PAGE]
    }
}

impl IndexMut<u32> for Chunks {
    #[inline]
    fn index_mut(&mut self, index: u32) -> &mut Entries {
        &mut self.pages[index as usize / PAGE][index as usize % PAGE]
    }
}

impl Chunks {
    /// How many chunks there are, free ones included.
    pub(super) fn capacity(&self) -> usize {
        self.pages.len() * PAGE
    }

    /// The bytes that `count` chunks take.
    pub(super) fn bytes_for(count: usize) -> usize {
        count.next_multiple_of(PAGE) * size_of::<Entries>()
    }

    pub(super) fn allocated_bytes(&self) -> usize {
        Self::bytes_for(self.capacity()) + self.pages.capacity() * size_of::<usize>()
    }

    /// Adds pages until there are `count` chunks. After a failure it keeps those that it got.
    pub(super) fn reserve(&mut self, count: usize) -> Result<(), Error> {
        while self.capacity() < count {
            probe::allocate()?;
            let first = self.capacity() as u32;
            let empty = Entries {
                next: self.free,
                start: 0,
                end: 0,
                entries: [Entry::default(); LEN],
            };
            let mut page = filled_vec(empty, PAGE)?;
            for (chunk, next) in page[..PAGE - 1].iter_mut().zip(first + 1..) {
                chunk.next = next;
            }
            let page = page.try_into().map_err(|_| Error::OutOfMemory)?;
            try_push(&mut self.pages, page)?;
            self.free = first;
        }
        Ok(())
    }

    #[inline]
    fn get(&self, index: u32) -> Option<&Entries> {
        let page = self.pages.get(index as usize / PAGE)?;
        Some(&page[index as usize % PAGE])
    }

    /// There must be a free chunk, if the entry needs one.
    #[inline]
    pub(super) fn push(&mut self, queue: &mut Queue, entry: Entry) {
        if !self.try_push(queue, entry) {
            self.push_chunk(queue, entry);
        }
    }

    /// Pushes an entry, unless that takes a new chunk.
    #[inline]
    pub(super) fn try_push(&mut self, queue: &mut Queue, entry: Entry) -> bool {
        let end = usize::from(queue.end);
        if end >= LEN {
            return false;
        }
        let tail = &mut self[queue.tail];
        queue.end += 1;
        (tail.entries[end], tail.end) = (entry, queue.end);
        true
    }

    fn push_chunk(&mut self, queue: &mut Queue, entry: Entry) {
        let index = self.free;
        let chunk = &mut self[index];
        (chunk.start, chunk.end, chunk.entries[0]) = (0, 1, entry);
        self.free = mem::replace(&mut chunk.next, NIL);
        self.prefetch(self.free);
        let single = Queue {
            head: index,
            tail: index,
            end: 1,
        };
        *queue = self.join(*queue, single);
    }

    /// The first chunk of a queue that is not empty.
    #[inline]
    pub(super) fn first(&self, queue: Queue) -> &[Entry] {
        &self[queue.head]
    }

    /// The queue must not be empty.
    #[inline]
    pub(super) fn pop(&mut self, queue: &mut Queue) -> Entry {
        let head = &mut self[queue.head];
        let entry = head.entries[usize::from(head.start)];
        head.start += 1;
        if head.start == head.end {
            self.free_head(queue);
        }
        entry
    }

    /// Frees the first chunk of a queue that is not empty, and returns what it held.
    #[inline]
    pub(super) fn pop_chunk(&mut self, queue: &mut Queue) -> &Entries {
        let head = queue.head;
        self.free_head(queue);
        &self[head]
    }

    #[inline]
    fn free_head(&mut self, queue: &mut Queue) {
        let index = queue.head;
        let free = mem::replace(&mut self.free, index);
        queue.head = mem::replace(&mut self[index].next, free);
        if queue.is_empty() {
            *queue = Queue::EMPTY;
        }
        self.prefetch(queue.head);
    }

    /// Frees every chunk of a queue that is not empty.
    pub(super) fn free_all(&mut self, queue: Queue) {
        self[queue.tail].next = mem::replace(&mut self.free, queue.head);
    }

    /// Chunks lie scattered, so the hardware cannot guess the next one.
    #[inline]
    fn prefetch(&self, index: u32) {
        if let Some(chunk) = self.get(index) {
            prefetch_whole(chunk);
        }
    }

    #[inline]
    pub(super) fn join(&mut self, front: Queue, back: Queue) -> Queue {
        if front.is_empty() {
            return back;
        }
        if back.is_empty() {
            return front;
        }
        self[front.tail].next = back.head;
        Queue {
            head: front.head,
            ..back
        }
    }

    #[inline]
    pub(super) fn of(&self, queue: Queue) -> impl Iterator<Item = &[Entry]> {
        let chunk = |index: u32| self.get(index);
        let chunks = iter::successors(chunk(queue.head), move |previous| chunk(previous.next));
        chunks.map(Deref::deref)
    }
}

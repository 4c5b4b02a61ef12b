//! Queues of entries that draw fixed-size chunks from one free list.
//!
//! A chunk that one bucket gives up serves any other, so the wheel's memory depends on how many
//! entries there are and not on where they have been.

use std::ops::Deref;
use std::{iter, mem};

use crate::error::Error;
use crate::raw::{NIL, prefetch_whole};
use crate::sync::shrunk;
use crate::timer::entry::Entry;

/// Entries in a chunk, which makes a chunk four cache lines.
pub(in crate::timer) const LEN: usize = shrunk(15, 2);

/// The contents of one chunk.
#[derive(Clone, Copy)]
#[repr(C, align(64))]
pub(super) struct Entries {
    next: u32,
    start: u16,
    end: u16,
    entries: [Entry; LEN],
}

impl Entries {
    fn one(entry: Entry) -> Self {
        Self {
            next: NIL,
            start: 0,
            end: 1,
            entries: [entry; LEN],
        }
    }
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
    /// The tail's `end`, so that a push need not wait to read that. [`LEN`] if there is no tail.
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
}

impl Default for Queue {
    fn default() -> Self {
        Self::EMPTY
    }
}

pub(super) struct Chunks {
    chunks: Vec<Entries>,
    free: u32,
}

impl Default for Chunks {
    fn default() -> Self {
        Self {
            chunks: Vec::new(),
            free: NIL,
        }
    }
}

impl Chunks {
    pub(super) fn capacity(&self) -> usize {
        self.chunks.capacity()
    }

    /// Makes room for `count` chunks in all.
    pub(super) fn reserve(&mut self, count: usize) -> Result<(), Error> {
        let more = count.saturating_sub(self.chunks.len());
        self.chunks
            .try_reserve_exact(more)
            .map_err(Error::out_of_memory)
    }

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
        let tail = &mut self.chunks[queue.tail as usize];
        queue.end += 1;
        (tail.entries[end], tail.end) = (entry, queue.end);
        true
    }

    fn push_chunk(&mut self, queue: &mut Queue, entry: Entry) {
        if self.free == NIL {
            self.free = self.chunks.len() as u32;
            self.chunks.push(Entries::one(entry));
        }
        let index = self.free;
        let chunk = &mut self.chunks[index as usize];
        self.free = chunk.next;
        (chunk.next, chunk.start, chunk.end, chunk.entries[0]) = (NIL, 0, 1, entry);
        self.prefetch(self.free);
        let single = Queue {
            head: index,
            tail: index,
            end: 1,
        };
        *queue = self.join(*queue, single);
    }

    /// The queue must not be empty.
    #[inline]
    pub(super) fn pop(&mut self, queue: &mut Queue) -> Entry {
        let head = &mut self.chunks[queue.head as usize];
        let entry = head.entries[usize::from(head.start)];
        head.start += 1;
        if head.start == head.end {
            self.free_head(queue);
        }
        entry
    }

    /// The queue must not be empty.
    #[inline]
    pub(super) fn pop_chunk(&mut self, queue: &mut Queue) -> Entries {
        let entries = self.chunks[queue.head as usize];
        self.free_head(queue);
        entries
    }

    #[inline]
    fn free_head(&mut self, queue: &mut Queue) {
        let index = queue.head;
        queue.head = mem::replace(&mut self.chunks[index as usize].next, self.free);
        self.free = index;
        if queue.is_empty() {
            *queue = Queue::EMPTY;
        }
        self.prefetch(queue.head);
    }

    /// Chunks lie scattered, so the hardware cannot guess the next one.
    #[inline]
    fn prefetch(&self, index: u32) {
        if let Some(chunk) = self.chunks.get(index as usize) {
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
        self.chunks[front.tail as usize].next = back.head;
        Queue {
            head: front.head,
            ..back
        }
    }

    pub(super) fn entries(&self, queue: Queue) -> impl Iterator<Item = Entry> {
        let chunk = |index: u32| self.chunks.get(index as usize);
        let chunks = iter::successors(chunk(queue.head), move |previous| chunk(previous.next));
        chunks.flat_map(|entries| entries.iter().copied())
    }

    pub(super) fn try_clone(&self) -> Result<Self, Error> {
        let mut copy = Self::default();
        copy.reserve(self.capacity())?;
        copy.chunks.extend_from_slice(&self.chunks);
        copy.free = self.free;
        Ok(copy)
    }
}

//! A shard's idle objects in a pool with `max`, where any thread must be able to reach them.
//!
//! It is a Chase–Lev work-stealing deque of a fixed size, with the orderings of Lê, Pop, Cohen and
//! Zappa Nardelli. The owner pushes with plain stores and pops with one read-modify-write, and thieves
//! take from the other end. The positions are 64 bits wide, so `top` cannot suffer ABA.
//!
//! Objects cannot move in or out in batches, since those would be out of reach if the mover stopped.
//! So it is much deeper than a private cache, which strands nothing here.

use super::cache::{Cell, Entry};
use crate::error::Error;
use crate::sync::Ordering::{Acquire, Relaxed, Release, SeqCst};
use crate::sync::{AtomicU64, fence, fence_after_rmw, shrunk};

const MAX_CAPACITY: usize = shrunk(1024, 2);

pub(crate) struct Deque {
    /// The position of the oldest object. Whoever moves it on owns that object.
    top: AtomicU64,
    /// The position after the newest. Only the owner writes it.
    bottom: AtomicU64,
    /// A power of two of them, or none in a pool without `max`.
    cells: Vec<Cell>,
}

impl Deque {
    /// A deque for a pool of at most `max` objects.
    pub(super) fn new(max: Option<usize>) -> Result<Self, Error> {
        let capacity = max.map_or(0, |max| max.min(MAX_CAPACITY).next_power_of_two());
        let mut cells = Vec::new();
        (cells.try_reserve_exact(capacity)).map_err(Error::out_of_memory)?;
        cells.resize_with(capacity, Cell::default);
        let (top, bottom) = Default::default();
        Ok(Self { top, bottom, cells })
    }

    pub(super) fn allocated_bytes(&self) -> usize {
        self.cells.capacity() * size_of::<Cell>()
    }

    #[inline]
    fn cell(&self, position: u64) -> &Cell {
        &self.cells[position as usize & (self.cells.len() - 1)]
    }

    #[inline]
    pub(crate) fn is_empty(&self) -> bool {
        self.cells.is_empty() || self.top.load(Relaxed) >= self.bottom.load(Relaxed)
    }

    /// For the owner: adds an object, or returns false if there is no room.
    #[inline]
    pub(super) fn push(&self, entry: Entry) -> bool {
        let bottom = self.bottom.load(Relaxed);
        // Acquire pairs with the Release in `take_top`: the cell that is reused has been read.
        if bottom - self.top.load(Acquire) >= self.cells.len() as u64 {
            return false;
        }
        self.cell(bottom).set(entry);
        self.set_bottom(bottom + 1);
        true
    }

    #[inline]
    fn set_bottom(&self, bottom: u64) {
        // Release pairs with the Acquire in `steal`, and hands the objects over.
        self.bottom.store(bottom, Release);
    }

    /// For the owner: takes the newest object.
    #[inline]
    pub(crate) fn pop(&self) -> Option<Entry> {
        let (top, bottom) = (self.top.load(Relaxed), self.bottom.load(Relaxed));
        match bottom - top {
            0 => return None,
            1 => return self.take_top(top),
            _ => {}
        }
        let last = bottom - 1;
        // Release pairs with the fence in `Store::version`.
        self.bottom.swap(last, Release);
        // Pairs with the fence in `steal`: a thief sees the new bottom, or we see its top.
        fence_after_rmw();
        let top = self.top.load(Relaxed);
        if top < last {
            return Some(self.cell(last).get());
        }
        // Thieves have caught up, and the last object goes to whoever moves the top past it.
        let entry = (top == last).then(|| self.take_top(top)).flatten();
        self.set_bottom(bottom);
        entry
    }

    /// Takes the oldest object. Its tag is that of this deque's shard.
    pub(crate) fn steal(&self) -> Option<Entry> {
        while !self.is_empty() {
            let top = self.top.load(Relaxed);
            // Pairs with the fence in `pop`.
            fence(SeqCst);
            // Acquire pairs with the Release in `set_bottom`.
            if top < self.bottom.load(Acquire)
                && let stolen @ Some(_) = self.take_top(top)
            {
                return stolen;
            }
        }
        None
    }

    /// Takes the object at `top`, unless another thread has.
    #[inline]
    fn take_top(&self, top: u64) -> Option<Entry> {
        let entry = self.cell(top).get();
        // Release pairs with the Acquire in `push`, and with the fence in `Store::version`.
        let taken = self.top.compare_exchange(top, top + 1, Release, Relaxed);
        taken.ok().map(|_| entry)
    }

    /// The addresses from the oldest on. They may be anything while other threads use the deque.
    pub(crate) fn peek(&self) -> impl Iterator<Item = *mut u8> {
        let positions = self.top.load(Relaxed)..self.bottom.load(Relaxed);
        (positions.take(self.cells.len())).map(|position| self.cell(position).get().object)
    }
}

//! A shard's stack of free indices, which is open to other threads.
//!
//! Only the shard's owner pushes and pops, and anyone may steal. An index is taken by swapping it
//! out of its cell, so whoever gets it owns it and there is no ABA problem. A push is plain stores,
//! and a pop is one swap. A thief leaves a *hole*, which the owner skips.

use std::{array, iter};

use super::util::counter::Counter;
use crate::sync::Ordering::{AcqRel, Acquire, Relaxed, Release};
use crate::sync::{AtomicU32, AtomicU64, fence};

const HOLE: u32 = u32::MAX;

/// One put in [`Cache::state`].
const PUT: u64 = 1 << 16;

#[repr(C)]
pub(crate) struct Cache<const CAPACITY: usize> {
    /// The low 16 bits count the cells in use, holes included. The rest count the *puts*: the times
    /// that the owner has made an object available, here or elsewhere. See `Shards::version`.
    state: AtomicU64,
    /// The count of puts when a thief last found nothing but holes. Until that changes, other
    /// thieves need not look.
    emptied_at: AtomicU64,
    /// Where thieves start to look, so that they do not all step over the same holes.
    next_theft: Counter,
    cells: [AtomicU32; CAPACITY],
}

impl<const CAPACITY: usize> Default for Cache<CAPACITY> {
    fn default() -> Self {
        Self {
            state: AtomicU64::new(0),
            emptied_at: AtomicU64::new(0),
            next_theft: Counter::default(),
            cells: array::from_fn(|_| AtomicU32::new(HOLE)),
        }
    }
}

#[inline]
fn len_in(state: u64) -> usize {
    (state % PUT) as usize
}

#[inline]
fn take(cell: &AtomicU32) -> Option<u32> {
    // Acquire pairs with the Release in `push`, and takes the index over. Release pairs with the
    // fence in `Shards::version`: whoever finds it gone also sees what this thread did before.
    Some(cell.swap(HOLE, AcqRel)).filter(|&index| index != HOLE)
}

/// Methods for the shard's owner only.
impl<const CAPACITY: usize> Cache<CAPACITY> {
    #[inline]
    fn set_state(&self, state: u64) {
        // Release pairs with the Acquire in `steal` and the fence in `Shards::version`: whoever
        // sees a put counted also finds its object.
        self.state.store(state, Release);
    }

    /// Pops the top cell, and returns its index unless that is a hole.
    #[inline]
    pub(crate) fn pop(&self) -> Option<u32> {
        let state = self.state.load(Relaxed);
        let cell = self.cells.get(len_in(state).wrapping_sub(1))?;
        // Only we fill cells, so this is the index unless the swap finds a hole. The caller can look
        // its object up while the swap is still under way.
        let index = cell.load(Relaxed);
        let is_ours = take(cell).is_some();
        self.set_state(state - 1);
        is_ours.then_some(index)
    }

    /// Pops an index from under any holes.
    #[inline]
    pub(crate) fn pop_any(&self) -> Option<u32> {
        (0..self.len()).find_map(|_| self.pop())
    }

    /// Pushes an index, or returns false if `depth` cells are in use.
    #[inline]
    pub(crate) fn push(&self, index: u32, depth: usize) -> bool {
        let state = self.state.load(Relaxed);
        if len_in(state) >= depth {
            return false;
        }
        // Release pairs with the Acquire in `take`, and hands the index over.
        self.cells[len_in(state) % CAPACITY].store(index, Release);
        self.set_state(state.wrapping_add(PUT + 1));
        true
    }

    /// Pushes indices, so that the first is popped first. There must be room.
    #[inline]
    pub(crate) fn extend(&self, indices: &[u32]) {
        let state = self.state.load(Relaxed);
        let cells = &self.cells[len_in(state)..][..indices.len()];
        for (cell, &index) in iter::zip(cells, indices.iter().rev()) {
            // Release pairs with the Acquire in `take`, and hands the index over.
            cell.store(index, Release);
        }
        self.set_state(state.wrapping_add(PUT + indices.len() as u64));
    }

    /// Moves the indices down over the holes, one at a time, if a thief has been here.
    pub(crate) fn close_holes(&self) {
        if self.next_theft.get() == 0 {
            return;
        }
        self.next_theft.set(0);
        let mut len = 0;
        for index in self.cells[..self.len()].iter().filter_map(take) {
            // Release pairs with the Acquire in `take`, and hands the index over.
            self.cells[len].store(index, Release);
            self.count_put();
            len += 1;
        }
        self.set_state(self.state.load(Relaxed) / PUT * PUT + len as u64);
    }

    /// Counts a put that did not come through [`push`](Self::push).
    #[inline]
    pub(crate) fn count_put(&self) {
        self.set_state(self.state.load(Relaxed).wrapping_add(PUT));
    }
}

/// Methods that any thread may call.
impl<const CAPACITY: usize> Cache<CAPACITY> {
    /// The cells in use, holes included.
    #[inline]
    pub(crate) fn len(&self) -> usize {
        len_in(self.state.load(Relaxed))
    }

    pub(crate) fn puts(&self) -> u64 {
        self.state.load(Relaxed) / PUT
    }

    /// Takes an index, most often the one that has been there longest.
    pub(crate) fn steal(&self) -> Option<u32> {
        // Acquire pairs with the Release in `set_state`: the cells are at least as new as the
        // state.
        let state = self.state.load(Acquire);
        let (len, puts) = (len_in(state), state / PUT);
        if len == 0 || self.emptied_at.load(Relaxed) == puts {
            return None;
        }
        let start = self.next_theft.get().min(len);
        for position in (start..len).chain(0..start) {
            // As `take`, but it never writes to a hole, which the owner may be filling. Loom does not
            // order that store after such a write.
            let to_hole = |index| (index != HOLE).then_some(HOLE);
            if let Ok(index) = self.cells[position].try_update(AcqRel, Relaxed, to_hole) {
                self.next_theft.set(position + 1);
                return Some(index);
            }
        }
        // Acquires from whoever took the objects, and releases that to the fence in
        // `Shards::version`. So a search that skips this cache because of `emptied_at` is ordered
        // after those takers, as it would be if it had looked.
        fence(AcqRel);
        self.emptied_at.store(puts, Relaxed);
        None
    }

    /// Steals until it is empty. It stops at its capacity, so the owner cannot keep it going.
    pub(crate) fn drain(&self) -> impl Iterator<Item = u32> {
        iter::from_fn(|| self.steal()).take(CAPACITY)
    }
}

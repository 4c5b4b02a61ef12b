//! Two queues in a pool's own [memory](super::heap). The standard library's cannot be given an
//! allocator, and allocator-api2 has none.

use super::heap::Vec;
use crate::error::Error;

/// A `VecDeque` of indices.
#[derive(Default)]
pub(crate) struct Deque {
    /// Its length is 0 or a power of two. It doubles within its capacity when it is full, so room
    /// that is only reserved is never written.
    ring: Vec<u32>,
    front: usize,
    len: usize,
}

impl Deque {
    /// Makes sure that it can hold this many in all without allocating.
    pub(crate) fn reserve(&mut self, total: usize) -> Result<(), Error> {
        if total <= self.ring.len() {
            return Ok(());
        }
        let more = total.next_power_of_two() - self.ring.len();
        (self.ring.try_reserve_exact(more)).map_err(Error::out_of_memory)
    }

    pub(crate) fn capacity(&self) -> usize {
        self.ring.capacity()
    }

    #[inline]
    pub(crate) fn len(&self) -> usize {
        self.len
    }

    #[inline]
    pub(crate) fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// Where in the ring the element is that comes this far after the front.
    #[inline]
    fn position(&self, distance: usize) -> usize {
        self.front.wrapping_add(distance) & (self.ring.len() - 1)
    }

    /// Adds one to the length, and returns what it was.
    #[inline]
    fn lengthen(&mut self) -> usize {
        if self.len == self.ring.len() {
            self.double();
        }
        self.len += 1;
        self.len - 1
    }

    #[cold]
    fn double(&mut self) {
        self.ring.resize((2 * self.len).max(1), 0);
        self.ring.copy_within(..self.front, self.len);
    }

    #[inline]
    pub(crate) fn push_back(&mut self, index: u32) {
        let distance = self.lengthen();
        let back = self.position(distance);
        self.ring[back] = index;
    }

    pub(crate) fn push_front(&mut self, index: u32) {
        self.lengthen();
        self.front = self.position(usize::MAX);
        self.ring[self.front] = index;
    }

    #[inline]
    pub(crate) fn pop_front(&mut self) -> Option<u32> {
        self.len = self.len.checked_sub(1)?;
        let index = self.ring[self.front];
        self.front = self.position(1);
        Some(index)
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = u32> {
        (0..self.len).map(|distance| self.ring[self.position(distance)])
    }
}

/// A binary heap that gives its least element first. Element `i` is no less than element `(i - 1) / 2`.
pub(crate) struct MinHeap<X>(Vec<X>);

impl<X: Copy + Ord> MinHeap<X> {
    pub(crate) fn new() -> Self {
        Self(Vec::default())
    }

    pub(crate) fn try_reserve(&mut self, more: usize) -> Result<(), Error> {
        self.0.try_reserve(more).map_err(Error::out_of_memory)
    }

    pub(crate) fn capacity(&self) -> usize {
        self.0.capacity()
    }

    pub(crate) fn clear(&mut self) {
        self.0.clear();
    }

    pub(crate) fn push(&mut self, value: X) {
        let mut hole = self.0.len();
        self.0.push(value);
        while hole > 0 && value < self.0[(hole - 1) / 2] {
            (self.0[hole], hole) = (self.0[(hole - 1) / 2], (hole - 1) / 2);
        }
        self.0[hole] = value;
    }

    /// Removes the first element, if there is one.
    pub(crate) fn pop(&mut self) {
        if let Some(last) = self.0.pop().filter(|_| !self.0.is_empty()) {
            self.sink(0, last);
        }
    }

    pub(crate) fn retain(&mut self, keep: impl FnMut(&X) -> bool) {
        self.0.retain(keep);
        for parent in (0..self.0.len() / 2).rev() {
            self.sink(parent, self.0[parent]);
        }
    }

    /// Puts the elements in order, in which they still are a heap.
    pub(crate) fn sort(&mut self) {
        self.0.sort_unstable();
    }

    /// Puts `value` at `hole` or below it, where both subtrees are heaps.
    fn sink(&mut self, mut hole: usize, value: X) {
        let all = &mut self.0[..];
        while let left = 2 * hole + 1
            && left < all.len()
        {
            let least = left + usize::from(all.get(left + 1).is_some_and(|it| *it < all[left]));
            if value <= all[least] {
                break;
            }
            (all[hole], hole) = (all[least], least);
        }
        all[hole] = value;
    }
}

/// The least element is the first.
impl<X> std::ops::Deref for MinHeap<X> {
    type Target = [X];

    #[inline]
    fn deref(&self) -> &[X] {
        &self.0
    }
}

#[cfg(all(test, not(loom)))]
mod tests {
    use std::cmp::Reverse;
    use std::collections::{BinaryHeap, VecDeque};

    use super::*;

    #[test]
    fn a_deque_agrees_with_the_standard_one_and_keeps_to_its_room() {
        let mut rng = fastrand::Rng::with_seed(1);
        for total in 0..100 {
            let (mut deque, mut model) = (Deque::default(), VecDeque::new());
            deque.reserve(total).unwrap();
            let capacity = deque.capacity();
            for index in 0..500 {
                match rng.u32(..3) {
                    0 if model.len() < total => (deque.push_back(index), model.push_back(index)).0,
                    1 if model.len() < total => {
                        (deque.push_front(index), model.push_front(index)).0
                    }
                    _ => assert_eq!(deque.pop_front(), model.pop_front()),
                }
                assert!(deque.iter().eq(model.iter().copied()));
            }
            assert_eq!(deque.capacity(), capacity);
        }
    }

    #[test]
    fn a_heap_agrees_with_the_standard_one() {
        let mut rng = fastrand::Rng::with_seed(1);
        let (mut heap, mut model) = (MinHeap::new(), BinaryHeap::new());
        for _ in 0..20_000 {
            let (choice, value) = (rng.u32(..200), rng.u32(..300));
            match choice {
                0 => {
                    heap.retain(|it| it % 3 != value % 3);
                    model.retain(|Reverse(it)| it % 3 != value % 3);
                }
                1 => heap.sort(),
                2..90 => _ = (heap.pop(), model.pop()),
                _ => _ = (heap.push(value), model.push(Reverse(value))),
            }
            assert_eq!(heap.first(), model.peek().map(|it| &it.0));
            assert_eq!(heap.len(), model.len());
        }
    }
}

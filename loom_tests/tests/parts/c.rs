//! The C library's chunks of objects, and the seats of its views.

use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use bandolier_loom::{model, race, race3};

use super::chunk::Chunk;
use super::ticket::Counter;
use crate::litmus::{Note, hands_over};

const ALIGN: usize = 16;

/// A chunk, and a heap in which making and freeing count as writes. Loom does not see its counters.
#[derive(Default)]
struct Memory {
    chunk: Chunk,
    pieces: [Note; 4],
    made: AtomicUsize,
    freed: AtomicUsize,
}

// SAFETY: loom reports a race on a piece, and all else is atomic.
unsafe impl Sync for Memory {}

impl Memory {
    fn piece(&self, address: usize) -> &Note {
        &self.pieces[address / ALIGN - 1]
    }

    fn free(&self, address: usize) {
        self.piece(address).write();
        let bit = 1 << (address / ALIGN - 1);
        assert_eq!(self.freed.fetch_or(bit, Relaxed) & bit, 0, "freed twice");
    }

    fn enter(&self) -> usize {
        let make = || {
            let address = (self.made.fetch_add(1, Relaxed) + 1) * ALIGN;
            self.piece(address).write();
            Ok::<_, ()>(address)
        };
        self.chunk.enter(ALIGN, make, |it| self.free(it)).unwrap()
    }

    fn use_and_leave(&self, address: usize) {
        assert_eq!(self.chunk.address(ALIGN), address);
        assert_eq!(self.freed.load(Relaxed) >> (address / ALIGN - 1) & 1, 0);
        self.piece(address).read();
        self.chunk.leave(ALIGN).inspect(|&it| self.free(it));
    }

    fn visit(&self) {
        self.use_and_leave(self.enter());
    }

    fn assert_all_freed(&self) {
        assert_eq!(self.freed.load(Relaxed), (1 << self.made.load(Relaxed)) - 1);
    }
}

#[test]
fn two_first_users_of_a_chunk() {
    model(3, || {
        let memory = Memory::default();
        race(|| (), || memory.visit(), || memory.visit());
        memory.assert_all_freed();
    });
}

#[test]
fn new_users_of_a_chunk_against_its_last() {
    model(2, || {
        let memory = Memory::default();
        let address = memory.enter();
        let leave = || memory.use_and_leave(address);
        race3(|| (), leave, || memory.visit(), || memory.visit());
        memory.assert_all_freed();
    });
}

#[test]
fn from_a_closed_view_to_the_next_in_its_seat() {
    model(2, || {
        let counter = Counter::default();
        let ticket = counter.try_claim().unwrap();
        hands_over(|| counter.close(ticket), || counter.try_claim().is_some());
        assert!(!counter.honours(ticket));
    });
}

#[test]
fn from_a_closed_view_to_a_restore() {
    model(2, || {
        let counter = Counter::default();
        let ticket = counter.try_claim().unwrap();
        hands_over(|| counter.close(ticket), || !counter.is_open());
    });
}

#[test]
fn one_of_two_views_gets_a_seat() {
    model(2, || {
        let counter = Counter::default();
        let (first, second) = race(|| (), || counter.try_claim(), || counter.try_claim());
        assert!(counter.honours(first.xor(second).unwrap()));
    });
}

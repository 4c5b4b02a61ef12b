//! Notices on their way from every thread to the driver.
//!
//! Each shard has a single-producer, single-consumer queue: its owner writes and the driver reads.
//! A queue is a list of chunks, and all draw on one set of free chunks, so memory follows the traffic
//! of the whole pool however it moves between threads. Sending takes no read-modify-write, except to
//! fetch a chunk.

use std::{array, ptr};

use super::entry::Entry;
use crate::error::Error;
use crate::raw::Table;
use crate::raw::util::counter::Counter;
use crate::raw::util::heap::{boxed, drop_boxed};
use crate::raw::util::set::Set;
use crate::sync::Ordering::{Acquire, Relaxed, Release};
use crate::sync::{AtomicPtr, AtomicUsize, Cell, shrunk};

/// Notices in a chunk.
const LEN: usize = shrunk(128, 2);

/// The most notices that the driver is shown at once.
pub(super) const AT_ONCE: usize = shrunk(32, 2);

/// The chunks that each queue needs beyond what its notices fill: its first and its last may be
/// partly used. Loom does without them, to keep its models small.
const PARTLY_USED: usize = shrunk(2, 0);

struct Chunk {
    notices: [Cell<Entry>; LEN],
    next: Cell<*const Chunk>,
    number: u32,
}

/// One thread's queue. Notice number `n` is at `n % LEN` in its chunk.
pub(super) struct Outbox {
    sent: AtomicUsize,
    /// For the writer: the count of notices at which its chunk is full, and that chunk.
    limit: Cell<usize>,
    last: Cell<*const Chunk>,
    /// The first chunk that it ever had.
    first: Cell<*const Chunk>,
    /// For the driver: how many notices it has read, and the chunk of the latest.
    received: AtomicUsize,
    reading: Cell<*const Chunk>,
}

impl Default for Outbox {
    fn default() -> Self {
        Self {
            sent: AtomicUsize::new(0),
            limit: Cell::new(0),
            last: Cell::new(ptr::null()),
            first: Cell::new(ptr::null()),
            received: AtomicUsize::new(0),
            reading: Cell::new(ptr::null()),
        }
    }
}

impl Outbox {
    /// It needs no ordering: a notice that this misses waits for the next look.
    #[inline]
    pub(super) fn unread(&self) -> usize {
        let unread = (self.sent.load(Relaxed)).wrapping_sub(self.received.load(Relaxed));
        unread.cast_signed().max(0).cast_unsigned()
    }

    /// Room for one notice, if its chunk has that. No user code may run before the notice is sent.
    ///
    /// # Safety
    ///
    /// The caller must be the queue's one writer.
    #[inline]
    pub(super) unsafe fn room(&self) -> Option<Room<'_>> {
        let sent = self.sent.load(Relaxed);
        (sent != self.limit.get()).then_some(Room { outbox: self, sent })
    }

    /// As [`room`](Self::room), and it adds a chunk if need be.
    ///
    /// # Safety
    ///
    /// The caller must be the queue's one writer, and `chunks` must be its pool's.
    #[inline]
    pub(super) unsafe fn reserve(&self, chunks: &Chunks) -> Result<Room<'_>, Error> {
        loop {
            // SAFETY: passed on to the caller.
            unsafe {
                match self.room() {
                    Some(room) => return Ok(room),
                    None => self.extend(chunks)?,
                }
            }
        }
    }

    /// # Safety
    ///
    /// As for [`reserve`](Self::reserve).
    #[cold]
    unsafe fn extend(&self, chunks: &Chunks) -> Result<(), Error> {
        let chunk = chunks.take()?;
        // SAFETY: the driver frees a chunk only once it has read a notice in the next.
        match unsafe { self.last.replace(chunk).as_ref() } {
            Some(last) => last.next.set(chunk),
            None => self.first.set(chunk),
        }
        self.limit.set(self.limit.get().wrapping_add(LEN));
        Ok(())
    }

    /// Shows `receive` the unread notices in order, a few at a time, and it says how many it has
    /// accepted. Those are read, unless `chunks` is `None`. This stops when it accepts none.
    ///
    /// # Safety
    ///
    /// The caller must be the driver, and `chunks` must be its pool's.
    #[inline]
    pub(super) unsafe fn read(
        &self,
        chunks: Option<&Chunks>,
        mut receive: impl FnMut(&[Cell<Entry>]) -> usize,
    ) {
        // Acquire pairs with the Release in `Room::send`: the notices, the links to their chunks and
        // the timers that they are about are all written.
        let sent = self.sent.load(Acquire);
        let (mut received, mut reading) = (self.received.load(Relaxed), self.reading.get());
        while received != sent {
            let offset = received % LEN;
            // SAFETY: it is null or in the queue, and a chunk with a notice has been linked.
            let (previous, chunk) = unsafe {
                match reading.as_ref() {
                    Some(chunk) if offset > 0 => (None, chunk),
                    Some(full) => (Some(full.number), &*full.next.get()),
                    None => (None, &*self.first.get()),
                }
            };
            let len = sent.wrapping_sub(received).min(LEN - offset).min(AT_ONCE);
            let len @ 1.. = receive(&chunk.notices[offset..offset + len]).min(len) else {
                return;
            };
            (received, reading) = (received.wrapping_add(len), chunk);
            if let Some(chunks) = chunks {
                self.received.store(received, Relaxed);
                self.reading.set(reading);
                chunks.free.insert(previous.as_slice());
            }
        }
    }
}

/// Room for one notice. Dropping it sends nothing.
pub(super) struct Room<'a> {
    outbox: &'a Outbox,
    sent: usize,
}

impl Room<'_> {
    #[inline]
    pub(super) fn send(self, notice: Entry) {
        // SAFETY: `room` has made sure that the writer has a chunk with room.
        unsafe { &*self.outbox.last.get() }.notices[self.sent % LEN].set(notice);
        // Release pairs with the Acquire in `Outbox::read`.
        self.outbox.sent.store(self.sent.wrapping_add(1), Release);
    }
}

/// The chunks of a pool's queues.
#[derive(Default)]
pub(super) struct Chunks {
    /// Each chunk by its number, or null if it has no memory.
    all: Table<AtomicPtr<Chunk>, 512>,
    /// The numbers that are in no queue.
    free: Set,
    allocated: Counter,
}

impl Chunks {
    fn take(&self) -> Result<*const Chunk, Error> {
        loop {
            let len = self.all.len();
            match self.free.take_one(0..len) {
                Some(number) => {
                    let chunk = self.provide(number);
                    return chunk.inspect_err(|_| self.free.insert(&[number]));
                }
                None => self.cover(len)?,
            }
        }
    }

    fn cover(&self, number: u32) -> Result<(), Error> {
        self.free.cover_full(number)?;
        self.all.cover(number, AtomicPtr::default)
    }

    /// The chunk with this number, which is given memory if it has none.
    fn provide(&self, number: u32) -> Result<*const Chunk, Error> {
        // Acquire pairs with the Release below: the chunk is initialised.
        let (place, chunk) = (&self.all[number], self.all[number].load(Acquire));
        if !chunk.is_null() {
            return Ok(chunk);
        }
        let new = boxed(Chunk {
            notices: array::from_fn(|_| Cell::new(Entry::default())),
            next: Cell::new(ptr::null()),
            number,
        })?;
        // Release pairs with the Acquire above, and with that of a failure here.
        match place.compare_exchange(chunk, new.as_ptr(), Release, Acquire) {
            Ok(_) => {
                self.allocated.add_shared(1);
                Ok(new.as_ptr())
            }
            Err(other) => {
                // SAFETY: it came from `boxed`, and was never shared.
                unsafe { drop_boxed(new.as_ptr()) };
                Ok(other)
            }
        }
    }

    /// Allocates enough chunks for this many unread notices, however they are spread over `queues`
    /// queues. A failure is ignored: a sender that needs a chunk will try again.
    pub(super) fn provide_for(&self, notices: usize, queues: usize) {
        let needed = notices / LEN + PARTLY_USED * queues;
        let _ = (0..needed as u32).try_for_each(|number| {
            if self.allocated.get() >= needed {
                return Err(());
            }
            if number >= self.all.len() {
                self.cover(number).map_err(drop)?;
            }
            self.provide(number).map(drop).map_err(drop)
        });
    }

    /// Frees the memory of the chunks that are in no queue.
    pub(super) fn trim(&self) {
        for number in (0..self.all.len()).filter(|&it| !self.all[it].load(Relaxed).is_null()) {
            if self.free.take_one(number..number + 1).is_some() {
                // SAFETY: we own the chunk, and taking it has acquired what its last users did.
                unsafe { self.deallocate(number) };
                self.free.insert(&[number]);
            }
        }
    }

    /// # Safety
    ///
    /// Nobody may be using the chunk, and the caller must be the driver or the pool's last user.
    unsafe fn deallocate(&self, number: u32) {
        // Relaxed is enough: it was provided by a user whose hand-over the caller has acquired, or by
        // a driver, as the caller is.
        let chunk = self.all[number].swap(ptr::null_mut(), Relaxed);
        if !chunk.is_null() {
            // SAFETY: it came from `boxed`, and the caller vouches for the rest.
            unsafe { drop_boxed(chunk) };
            self.allocated.add_shared(-1);
        }
    }

    pub(super) fn allocated_bytes(&self) -> usize {
        let chunks = self.allocated.get() * size_of::<Chunk>();
        chunks + self.all.allocated_bytes() + self.free.allocated_bytes()
    }
}

impl Drop for Chunks {
    fn drop(&mut self) {
        // SAFETY: the pool is going, and its queues with it.
        (0..self.all.len()).for_each(|number| unsafe { self.deallocate(number) });
    }
}

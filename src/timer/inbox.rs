//! Messages from every thread to whoever drives the timers.
//!
//! Each shard has a queue with one writer, its owner, and one reader, the driver. A queue is a list
//! of chunks, and all draw on one arena, so memory follows the traffic of the whole pool however it
//! moves between threads. Sending takes no read-modify-write, except to fetch a chunk.

use std::array;

use arrayvec::ArrayVec;

use crate::error::Error;
use crate::raw::{Arena, Link, Linked, NIL};
use crate::sync::Ordering::{Acquire, Relaxed, Release};
use crate::sync::{AtomicU64, shrunk};

/// Messages in a chunk, which makes a chunk 1 KiB.
const LEN: usize = shrunk(127, 2);

struct Chunk {
    next: Link,
    messages: [AtomicU64; LEN],
}

impl Default for Chunk {
    fn default() -> Self {
        Self {
            next: Link::default(),
            messages: array::from_fn(|_| AtomicU64::new(0)),
        }
    }
}

impl Linked for Chunk {
    fn link(&self) -> &Link {
        &self.next
    }
}

#[derive(Clone, Copy, PartialEq)]
struct Position(u64);

impl Position {
    /// Where a queue starts: at the end of a chunk that does not exist.
    const START: Self = Self::new(NIL, LEN);

    const fn new(chunk: u32, offset: usize) -> Self {
        Self((chunk as u64) << 32 | offset as u64)
    }

    const fn chunk(self) -> u32 {
        (self.0 >> 32) as u32
    }

    const fn offset(self) -> usize {
        self.0 as u32 as usize
    }
}

/// One shard's queue.
pub(super) struct Inbox {
    write: AtomicU64,
    /// Only the driver touches it, and its lock orders that.
    read: AtomicU64,
    first: Link,
}

impl Default for Inbox {
    fn default() -> Self {
        Self {
            write: AtomicU64::new(Position::START.0),
            read: AtomicU64::new(Position::START.0),
            first: Link::default(),
        }
    }
}

/// The chunks of a pool's queues.
#[derive(Default)]
pub(crate) struct InboxChunks(Arena<Chunk>);

impl InboxChunks {
    /// Makes room for one message. No user code may run before it is sent.
    /// The caller must own the inbox's shard.
    #[inline]
    pub(super) fn reserve<'a>(&'a self, inbox: &'a Inbox) -> Result<Reservation<'a>, Error> {
        let mut position = Position(inbox.write.load(Relaxed));
        if position.offset() >= LEN {
            position = self.extend(inbox, position)?;
        }
        Ok(Reservation {
            inbox,
            cell: &self.0[position.chunk()].messages[position.offset()],
            position,
        })
    }

    #[cold]
    fn extend(&self, inbox: &Inbox, full: Position) -> Result<Position, Error> {
        let chunk = self.0.allocate()?;
        self.link_after(inbox, full).set(chunk);
        let position = Position::new(chunk, 0);
        // Release pairs with the Acquire in `read`, for the link.
        inbox.write.store(position.0, Release);
        Ok(position)
    }

    fn link_after<'a>(&'a self, inbox: &'a Inbox, position: Position) -> &'a Link {
        match position.chunk() {
            NIL => &inbox.first,
            chunk => &self.0[chunk].next,
        }
    }

    /// Makes sure that `messages` at a time never need more memory, however they are spread over
    /// the chunks of `queues`. If there is none now, a sender will try again.
    pub(crate) fn provide(&self, messages: usize, queues: usize) {
        if messages > 0 {
            let _ = self.0.reserve((messages / LEN + 2 * queues) as u32);
        }
    }

    /// For the driver: hands `receive` what `inbox` has been sent so far, in order and a run at a time.
    /// It returns how many it has dealt with. If that is not all, the rest stay in the queue.
    #[inline]
    pub(super) fn drain(&self, inbox: &Inbox, receive: impl FnMut(&[u64]) -> usize) {
        // An advance looks after every handler, and most often finds nothing. This look needs no
        // ordering: `read` makes its own, and a message that it misses waits for the next.
        if inbox.write.load(Relaxed) != inbox.read.load(Relaxed) {
            let read = self.read(inbox, receive, |chunk| self.0.free(&[chunk]));
            inbox.read.store(read.0, Relaxed);
        }
    }

    /// For the driver of `original`: repeats the unread messages of `source` in a pool that is not
    /// shared yet, as `translate` has it.
    pub(super) fn copy_from(
        &self,
        inbox: &Inbox,
        (original, source): (&Self, &Inbox),
        mut translate: impl FnMut(u64) -> u64,
    ) -> Result<(), Error> {
        let mut result = Ok(());
        let repeat = |messages: &[u64]| {
            for &message in messages {
                match self.reserve(inbox) {
                    Ok(room) => room.send(translate(message)),
                    Err(error) => result = Err(error),
                }
            }
            messages.len()
        };
        original.read(source, repeat, drop);
        result
    }

    /// Returns how far it got, and tells `finished` of each chunk that it has left behind.
    #[inline]
    fn read(
        &self,
        inbox: &Inbox,
        mut receive: impl FnMut(&[u64]) -> usize,
        finished: impl Fn(u32),
    ) -> Position {
        // Acquire pairs with the Releases in `send` and `extend`.
        let end = Position(inbox.write.load(Acquire));
        let mut position = Position(inbox.read.load(Relaxed));
        while position != end {
            if position.offset() >= LEN {
                let next = self.link_after(inbox, position).get();
                if position != Position::START {
                    finished(position.chunk());
                }
                position = Position::new(next, 0);
            }
            let stop = if position.chunk() == end.chunk() {
                end.offset()
            } else {
                self.0.prefetch(self.0[position.chunk()].next.get());
                LEN
            };
            let cells = &self.0[position.chunk()].messages[position.offset()..stop];
            let run: ArrayVec<u64, LEN> = cells.iter().map(|cell| cell.load(Relaxed)).collect();
            let received = receive(&run);
            position.0 += received as u64;
            if received < run.len() {
                break;
            }
        }
        position
    }
}

/// Room for one message. Dropping it sends nothing.
pub(crate) struct Reservation<'a> {
    inbox: &'a Inbox,
    cell: &'a AtomicU64,
    position: Position,
}

impl Reservation<'_> {
    #[inline]
    pub(crate) fn send(self, message: u64) {
        self.cell.store(message, Relaxed);
        // Release pairs with the Acquire in `InboxChunks::read`: the driver sees the message, and the
        // timer that it is about.
        self.inbox.write.store(self.position.0 + 1, Release);
    }
}

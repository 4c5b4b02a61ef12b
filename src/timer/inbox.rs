//! Notices on their way from every thread to the driver.
//!
//! Each shard has a single-producer, single-consumer queue: its owner writes and the driver reads.
//! A queue is a list of chunks, and all draw on one free list, so memory follows the traffic of the
//! whole pool however it moves between threads. Sending takes no read-modify-write, except to fetch
//! a chunk.
//!
//! A chunk is an index into two tables, which hold its page of messages and its link to the next
//! chunk. `trim` frees the pages of unused chunks. It keeps the links, since a stalled pop of the
//! free list may still read one.

use std::sync::atomic::AtomicPtr;

use crate::error::Error;
use crate::raw::{Arena, Link, Linked, NIL, Own, SparseTable, Stack};
use crate::sync::Ordering::{Acquire, Relaxed, Release};
use crate::sync::{AtomicU64, shrunk};

/// Messages in a chunk, which makes a chunk 1 KiB.
const LEN: usize = shrunk(128, 2);

/// The chunks that each queue needs beyond what its messages fill: its first and its last may be
/// partly used. Loom does without them, to keep its models small.
const PARTLY_USED: usize = shrunk(2, 0);

/// The next chunk of a queue or a free list.
#[derive(Default)]
struct Next(Link);

impl Linked for Next {
    fn link(&self) -> &Link {
        &self.0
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
    /// The page of the chunk that `write` is in. Only the shard's owner uses it.
    page: AtomicPtr<AtomicU64>,
    /// The position of the next message to read. Only the driver uses it, and the driver's lock
    /// orders those uses.
    read: AtomicU64,
    first: Link,
}

impl Default for Inbox {
    fn default() -> Self {
        Self {
            write: AtomicU64::new(Position::START.0),
            read: AtomicU64::new(Position::START.0),
            page: AtomicPtr::default(),
            first: Link::default(),
        }
    }
}

impl Inbox {
    /// For the driver. It needs no ordering: a message that it misses waits for the next look.
    #[inline]
    pub(super) fn is_empty(&self) -> bool {
        self.write.load(Relaxed) == self.read.load(Relaxed)
    }
}

/// The chunks of a pool's queues.
pub(super) struct InboxChunks {
    /// The link of each chunk. The arena's free list holds the chunks that have no page.
    links: Arena<Next>,
    messages: SparseTable,
    /// The chunks that have a page and are in no queue.
    free: Stack,
    /// The one inbox of a deterministic pool. Its writer is whichever thread holds the pool's lock
    /// (see `Store::turn`).
    common: Option<Box<Inbox>>,
}

impl InboxChunks {
    pub(super) fn new(common: Option<Box<Inbox>>) -> Self {
        Self {
            links: Arena::default(),
            messages: SparseTable::new(LEN),
            free: Stack::default(),
            common,
        }
    }

    /// The inbox that the owner of a shard writes to.
    #[inline]
    pub(super) fn inbox_of<'a, X: AsRef<Inbox>>(&'a self, own: Own<'a, X>) -> &'a Inbox {
        self.common
            .as_deref()
            .unwrap_or(own.shard().extension.as_ref())
    }

    /// Every inbox that is written to, given those of the shards.
    pub(super) fn inboxes<'a>(
        &'a self,
        own: impl Iterator<Item = &'a Inbox>,
    ) -> impl Iterator<Item = &'a Inbox> {
        let own = self.common.is_none().then_some(own);
        own.into_iter().flatten().chain(self.common.as_deref())
    }

    /// Makes room for one message in this thread's inbox. No user code may run before it is sent,
    /// and in a deterministic pool the caller must hold the pool's lock.
    #[inline(always)]
    pub(super) fn reserve<'a, X: AsRef<Inbox>>(
        &'a self,
        own: Own<'a, X>,
    ) -> Result<Reservation<'a>, Error> {
        self.reserve_in(own.shard().extension.as_ref())
    }

    /// As [`reserve`](Self::reserve), if the inbox has room already.
    #[inline(always)]
    pub(super) fn try_reserve<'a, X: AsRef<Inbox>>(own: Own<'a, X>) -> Option<Reservation<'a>> {
        let inbox = own.shard().extension.as_ref();
        let position = Position(inbox.write.load(Relaxed));
        // SAFETY: it is our inbox's position, and has room.
        (position.offset() < LEN).then(|| unsafe { Reservation::at(inbox, position) })
    }

    /// For the inbox's one writer.
    #[inline(always)]
    fn reserve_in<'a>(&'a self, mut inbox: &'a Inbox) -> Result<Reservation<'a>, Error> {
        let mut position = Position(inbox.write.load(Relaxed));
        if position.offset() >= LEN {
            (inbox, position) = self.find_room(inbox)?;
        }
        // SAFETY: it is that inbox's position, and has room.
        Ok(unsafe { Reservation::at(inbox, position) })
    }

    #[inline]
    fn page(&self, chunk: u32) -> &[AtomicU64] {
        let page = self.messages.page(chunk);
        page.expect("a chunk in a queue has a page")
    }

    /// The slow path of `reserve_in`: returns the inbox to write to, and a position with room.
    ///
    /// In a deterministic pool a shard's own inbox always looks full, so every sender comes here
    /// and is sent to the common one. That saves the fast path a test.
    #[cold]
    fn find_room<'a>(&'a self, inbox: &'a Inbox) -> Result<(&'a Inbox, Position), Error> {
        let inbox = self.common.as_deref().unwrap_or(inbox);
        match Position(inbox.write.load(Relaxed)) {
            position if position.offset() < LEN => Ok((inbox, position)),
            full => Ok((inbox, self.extend(inbox, full)?)),
        }
    }

    fn extend(&self, inbox: &Inbox, full: Position) -> Result<Position, Error> {
        let chunk = match self.free.pop_one(&self.links) {
            Some(chunk) => chunk,
            None => self.allocate()?,
        };
        self.link_after(inbox, full).set(chunk);
        (inbox.page).store(self.page(chunk).as_ptr().cast_mut(), Relaxed);
        let position = Position::new(chunk, 0);
        // Release pairs with the Acquire in `read`: the driver sees the link to the new chunk.
        inbox.write.store(position.0, Release);
        Ok(position)
    }

    fn allocate(&self) -> Result<u32, Error> {
        let chunk = self.links.allocate()?;
        let added = self.messages.add_page(chunk);
        added.inspect_err(|_| self.links.free(&[chunk]))?;
        Ok(chunk)
    }

    fn link_after<'a>(&'a self, inbox: &'a Inbox, position: Position) -> &'a Link {
        match position.chunk() {
            NIL => &inbox.first,
            chunk => &self.links[chunk].0,
        }
    }

    /// Allocates enough chunks for `messages` unread messages, however they are spread over
    /// `queues` queues. A failure is ignored: a sender that needs a chunk will try again.
    pub(super) fn provide(&self, messages: usize, queues: usize) {
        if messages > 0 {
            let needed = messages / LEN + PARTLY_USED * queues;
            let lacking = needed.saturating_sub(self.messages.page_count());
            let chunks = (0..lacking).map_while(|_| self.allocate().ok());
            self.free.push_each(&self.links, chunks);
        }
    }

    /// Frees the pages of the chunks that are in no queue.
    pub(super) fn trim(&self) {
        // The driver may keep adding chunks, and must not keep this call going for ever.
        for chunk in (0..self.links.len()).map_while(|_| self.free.pop_one(&self.links)) {
            // SAFETY: we own the chunk, and popping it has acquired what its last users did.
            if let Some(page) = unsafe { self.messages.detach(chunk) } {
                self.messages.free(page);
            }
            self.links.free(&[chunk]);
        }
    }

    pub(super) fn allocated_bytes(&self) -> usize {
        let common = self.common.as_deref().map_or(0, size_of_val);
        common + self.links.allocated_bytes() + self.messages.allocated_bytes()
    }

    /// For the driver: passes the unread messages to `receive`, in order and a slice at a time.
    /// `receive` returns how many of the slice it has dealt with. If that is not all, the rest stay
    /// in the queue. Returns the total that it has dealt with.
    #[inline]
    pub(super) fn drain(
        &self,
        inbox: &Inbox,
        mut receive: impl FnMut(&[AtomicU64]) -> usize,
    ) -> usize {
        let mut total = 0;
        let receive = |messages: &[AtomicU64]| {
            let received = receive(messages);
            total += received;
            received
        };
        let free = |chunk| self.free.push(&self.links, &[chunk]);
        inbox.read.store(self.read(inbox, receive, free).0, Relaxed);
        total
    }

    /// For the driver of `original`: copies the unread messages of `source`, each through
    /// `translate`, to an inbox that is not shared yet.
    pub(super) fn copy_from(
        &self,
        inbox: &Inbox,
        (original, source): (&Self, &Inbox),
        mut translate: impl FnMut(u64) -> u64,
    ) -> Result<(), Error> {
        let mut result = Ok(());
        original.peek(source, |message| match self.reserve_in(inbox) {
            Ok(room) => room.send(translate(message)),
            Err(error) => result = Err(error),
        });
        result
    }

    /// For the driver: how many messages are unread.
    pub(super) fn unread(&self, inbox: &Inbox) -> usize {
        let mut count = 0;
        let count_all = |messages: &[AtomicU64]| {
            count += messages.len();
            messages.len()
        };
        self.read(inbox, count_all, drop);
        count
    }

    /// For the driver: shows `visit` the unread messages, and leaves them in the queue.
    pub(super) fn peek(&self, inbox: &Inbox, mut visit: impl FnMut(u64)) {
        let visit_all = |messages: &[AtomicU64]| {
            messages.iter().for_each(|it| visit(it.load(Relaxed)));
            messages.len()
        };
        self.read(inbox, visit_all, drop);
    }

    /// Passes the unread messages to `receive`, as in [`drain`](Self::drain), and returns the
    /// position reached without storing it. It calls `finished` with each chunk that it has moved
    /// past.
    #[inline]
    fn read(
        &self,
        inbox: &Inbox,
        mut receive: impl FnMut(&[AtomicU64]) -> usize,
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
            let is_last = position.chunk() == end.chunk();
            let stop = if is_last { end.offset() } else { LEN };
            let messages = &self.page(position.chunk())[position.offset()..stop];
            let received = receive(messages);
            position.0 += received as u64;
            if received < messages.len() {
                break;
            }
        }
        position
    }
}

/// Room for one message. Dropping it sends nothing.
pub(super) struct Reservation<'a> {
    inbox: &'a Inbox,
    cell: &'a AtomicU64,
    position: Position,
}

impl<'a> Reservation<'a> {
    /// # Safety
    ///
    /// The caller must be the writer of `inbox`, and `position` its `write`, with an offset below
    /// [`LEN`].
    #[inline(always)]
    unsafe fn at(inbox: &'a Inbox, position: Position) -> Self {
        // SAFETY: the offset is below `LEN`, so `extend` has stored the page of this chunk. The
        // driver frees a chunk only once the writer has moved on to the next.
        let cell = unsafe { &*inbox.page.load(Relaxed).add(position.offset()) };
        Self {
            inbox,
            cell,
            position,
        }
    }

    #[inline]
    pub(super) fn send(self, message: u64) {
        self.cell.store(message, Relaxed);
        // Release pairs with the Acquire in `InboxChunks::read`: the driver sees the message, and
        // the timer that it is about.
        self.inbox.write.store(self.position.0 + 1, Release);
    }
}

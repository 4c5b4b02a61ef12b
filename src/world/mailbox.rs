//! The lock-free queue on which workers send their spawns to the world's thread.
//!
//! A sender publishes a numbered message in a pool, and the world scans the pool for messages. Neither
//! waits for the other: a message that is numbered and not yet published is found by a later scan.

use std::collections::VecDeque;

use super::body::Body;
use super::{Actor, LevelId};
use crate::sync::{AtomicU64, Ordering};
use crate::{Error, Handle, Pool, Spawner};

/// An actor that has a slot and a live handle, and has had no hook yet.
pub(super) struct Arrival<A: Actor> {
    pub(super) handle: Handle<A>,
    pub(super) level: LevelId,
    pub(super) body: Body<A>,
}

type Message<A> = (u64, Arrival<A>);

pub(super) struct Mailbox<A: Actor> {
    messages: Pool<Option<Message<A>>>,
    /// How many messages have been fetched.
    fetched: u64,
    /// Fetched messages wait here, not in a caller's local, since a hook may read the mail too.
    queue: VecDeque<Message<A>>,
}

impl<A: Actor> Mailbox<A> {
    pub(super) fn new() -> Result<(Self, Sender<A>), Error> {
        let messages = Pool::builder(|| None).build()?;
        let sender = Sender {
            messages: messages.spawner(),
            numbered: AtomicU64::new(0),
        };
        let mailbox = Self {
            messages,
            fetched: 0,
            queue: VecDeque::new(),
        };
        Ok((mailbox, sender))
    }

    /// Queues every message sent before this call, in order. Without memory it queues none.
    pub(super) fn fetch(&mut self, sender: &Sender<A>) -> Result<(), Error> {
        // Acquire pairs with the increment in `send`: if a message's number is below the limit, the
        // scan sees all the earlier messages of its thread. Later messages have no such guarantee, and
        // are left for next time.
        let limit = sender.numbered.load(Ordering::Acquire);
        if limit == self.fetched {
            return Ok(());
        }
        let most = (limit - self.fetched) as usize;
        self.queue.try_reserve(most).map_err(Error::out_of_memory)?;
        for (handle, slot) in self.messages.pin_mut().iter_mut() {
            if let Some(message) = slot.take_if(|(number, _)| *number < limit) {
                self.queue.push_back(message);
                self.fetched += 1;
                sender.messages.release(handle);
            }
        }
        let queue = self.queue.make_contiguous();
        queue.sort_unstable_by_key(|&(number, _)| number);
        Ok(())
    }

    /// Shows `visit` every message, fetched or not, in no order. It allocates nothing.
    pub(super) fn inspect(&mut self, mut visit: impl FnMut(&Arrival<A>)) {
        let mut unfetched = self.messages.pin_mut();
        let unfetched = unfetched.iter_mut().filter_map(|(_, slot)| slot.as_ref());
        (self.queue.iter().chain(unfetched)).for_each(|(_, arrival)| visit(arrival));
    }

    pub(super) fn peek(&self) -> Option<&Arrival<A>> {
        self.queue.front().map(|(_, arrival)| arrival)
    }

    pub(super) fn pop(&mut self) -> Option<Arrival<A>> {
        self.queue.pop_front().map(|(_, arrival)| arrival)
    }
}

pub(super) struct Sender<A: Actor> {
    messages: Spawner<Option<Message<A>>>,
    /// How many numbers senders have taken.
    numbered: AtomicU64,
}

impl<A: Actor> Sender<A> {
    pub(super) fn send(&self, arrival: Arrival<A>) -> Result<(), Error> {
        // Release pairs with the load in `fetch`, and shows it this thread's earlier messages.
        let number = || self.numbered.fetch_add(1, Ordering::Release);
        self.messages
            .spawn(|slot| *slot = Some((number(), arrival)))?;
        Ok(())
    }
}

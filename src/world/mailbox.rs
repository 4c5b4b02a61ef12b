//! The lock-free queue on which workers send their spawns to the world's thread.
//!
//! A sender publishes a numbered message in a pool, and the world scans the pool for messages. Neither
//! waits for the other: a message that is numbered and not yet published is found by a later scan.

use std::collections::VecDeque;
use std::sync::Arc;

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
    /// How many numbers senders have taken.
    numbered: Arc<AtomicU64>,
    /// How many messages have been fetched.
    fetched: u64,
    /// Fetched messages wait here, not in a caller's local, since a hook may read the mail too.
    queue: VecDeque<Message<A>>,
}

impl<A: Actor> Mailbox<A> {
    pub(super) fn new() -> Self {
        Self {
            messages: Pool::new(|| None),
            numbered: Arc::new(AtomicU64::new(0)),
            fetched: 0,
            queue: VecDeque::new(),
        }
    }

    pub(super) fn sender(&self) -> Sender<A> {
        Sender {
            messages: self.messages.spawner(),
            numbered: Arc::clone(&self.numbered),
        }
    }

    /// Queues every message sent before this call, in order.
    pub(super) fn fetch(&mut self) {
        // Acquire pairs with the increment in `send`: if a message's number is below the limit, the
        // scan sees all the earlier messages of its thread. Later messages have no such guarantee, and
        // are left for next time.
        let limit = self.numbered.load(Ordering::Acquire);
        if limit == self.fetched {
            return;
        }
        let messages = self.messages.spawner();
        for (handle, slot) in self.messages.pin_mut().iter_mut() {
            if let Some(message) = slot.take_if(|(number, _)| *number < limit) {
                self.queue.push_back(message);
                self.fetched += 1;
                messages.release(handle);
            }
        }
        let queue = self.queue.make_contiguous();
        queue.sort_unstable_by_key(|&(number, _)| number);
    }

    pub(super) fn pop(&mut self) -> Option<Arrival<A>> {
        self.queue.pop_front().map(|(_, arrival)| arrival)
    }
}

pub(super) struct Sender<A: Actor> {
    messages: Spawner<Option<Message<A>>>,
    numbered: Arc<AtomicU64>,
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

//! The lock-free queue on which workers send their spawns to the world's thread.
//!
//! It is a stack of links, which the world takes whole and reverses, so a tick pays only for the mail
//! that there is. Links and spawns are objects of a pool, and name each other by handle. A published
//! object is out of its sender's reach, which is why a link is apart from its spawn: a sender that
//! loses the race for the top of the stack throws its link away and makes another.

use std::mem;

use super::body::Body;
use super::{Actor, LevelId};
use crate::sync::AtomicU64;
use crate::sync::Ordering::{Acquire, Relaxed, Release};
use crate::{Error, Handle, Pool, Spawner};

/// An actor that has a slot and a live handle, and has had no hook yet.
pub(super) struct Arrival<A: Actor> {
    pub(super) handle: Handle<A>,
    pub(super) level: LevelId,
    pub(super) body: Body<A>,
}

enum Item<A: Actor> {
    Blank,
    Spawn(Arrival<A>),
    /// `next` is the link that was sent before this one, and after a fetch the one that was sent after.
    Link {
        spawn: ItemId<A>,
        next: Option<ItemId<A>>,
    },
}

type ItemId<A> = Handle<Item<A>>;

pub(super) struct Mailbox<A: Actor> {
    items: Pool<Item<A>>,
    /// The oldest spawn, once [`peek`](Self::peek) has taken it out of the pool.
    front: Option<Arrival<A>>,
    /// The oldest link that has been fetched and is still there.
    first: Option<ItemId<A>>,
    /// The newest, if there is a `first`.
    last: Option<ItemId<A>>,
}

impl<A: Actor> Mailbox<A> {
    pub(super) fn new() -> Result<(Self, Sender<A>), Error> {
        let items = Pool::builder(|| Item::Blank)
            .on_release(|item, _| *item = Item::Blank)
            .build()?;
        let sender = Sender {
            items: items.spawner(),
            top: AtomicU64::new(0),
        };
        let mailbox = Self {
            items,
            front: None,
            first: None,
            last: None,
        };
        Ok((mailbox, sender))
    }

    /// Queues every spawn that was sent before this call, in order.
    pub(super) fn fetch(&mut self, sender: &Sender<A>) {
        if sender.is_empty() {
            return;
        }
        // Acquire pairs with the Release in `send`. Every write to the top is a read-modify-write, so
        // this sees all the links on the stack as published, and not only the top one.
        let newest = Handle::from_bits(sender.top.swap(0, Acquire));
        let mut items = self.items.pin_mut();
        let mut set_next = |link, to| match items.get_mut(link) {
            Some(Item::Link { next, .. }) => mem::replace(next, to),
            _ => unreachable!("a link stays until it is taken"),
        };
        let (mut rest, mut oldest) = (newest, None);
        while let Some(link) = rest {
            rest = set_next(link, oldest);
            oldest = Some(link);
        }
        match mem::replace(&mut self.last, newest) {
            Some(last) if self.first.is_some() => _ = set_next(last, oldest),
            _ => self.first = oldest,
        }
    }

    /// Shows `visit` the spawns that have been fetched, in order.
    pub(super) fn inspect(&mut self, mut visit: impl FnMut(&Arrival<A>)) {
        self.front.iter().for_each(&mut visit);
        let (mut items, mut rest) = (self.items.pin_mut(), self.first);
        while let Some(&mut Item::Link { spawn, next }) = rest.and_then(|it| items.get_mut(it)) {
            if let Some(Item::Spawn(arrival)) = items.get_mut(spawn) {
                visit(arrival);
            }
            rest = next;
        }
    }

    /// The oldest spawn that has been fetched.
    pub(super) fn peek(&mut self) -> Option<&Arrival<A>> {
        if self.front.is_none() {
            let link = self.first?;
            let mut items = self.items.pin_mut();
            let mut take = |id| items.get_mut(id).map(|it| mem::replace(it, Item::Blank));
            let Some(Item::Link { spawn, next }) = take(link) else {
                unreachable!("a link stays until it is taken");
            };
            if let Some(Item::Spawn(arrival)) = take(spawn) {
                self.front = Some(arrival);
            }
            drop(items);
            self.items.release_batch([link, spawn]);
            self.first = next;
        }
        self.front.as_ref()
    }

    /// Takes the spawn that [`peek`](Self::peek) has just returned.
    pub(super) fn pop(&mut self) -> Arrival<A> {
        self.front.take().expect("it has just been seen")
    }
}

pub(super) struct Sender<A: Actor> {
    items: Spawner<Item<A>>,
    /// The bits of the newest link that has not been fetched, or 0.
    top: AtomicU64,
}

impl<A: Actor> Sender<A> {
    /// Whether all that was sent before this call has been fetched.
    pub(super) fn is_empty(&self) -> bool {
        // Nothing is read through this value, so it pairs with nothing.
        self.top.load(Relaxed) == 0
    }

    pub(super) fn send(&self, arrival: Arrival<A>) -> Result<(), Error> {
        let mut lease = self.items.acquire()?;
        let spawn = self.items.spawn(|item| *item = Item::Spawn(arrival))?;
        loop {
            // A sender never follows the top, so a stale value only makes the exchange fail.
            let top = self.top.load(Relaxed);
            let next = Handle::from_bits(top);
            *lease = Item::Link { spawn, next };
            let link = lease.publish();
            // Release pairs with the Acquire in `fetch`, which then finds the link and the spawn.
            let pushed = (self.top).compare_exchange(top, link.to_bits(), Release, Relaxed);
            if pushed.is_ok() {
                return Ok(());
            }
            self.items.release(link);
            lease = (self.items.acquire()).inspect_err(|_| _ = self.items.release(spawn))?;
        }
    }
}

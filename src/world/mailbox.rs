//! The lock-free queue on which workers send their spawns to the world's thread.
//!
//! It is a stack, which the world takes whole and reverses, so a tick pays only for the mail that there
//! is. Its items are objects of a pool, and name each other by handle. A published item is out of its
//! sender's reach, so one that loses the race for the top cannot be linked afresh. The sender pushes a
//! stand-in for it instead.

use std::mem;

use super::body::Body;
use super::fallible::room_for;
use super::{Actor, LevelId};
use crate::sync::AtomicU64;
use crate::sync::Ordering::{Acquire, Relaxed, Release};
use crate::{Error, Handle, Pool, Spawner, ViewMut};

/// How many spawns are taken out of the pool under one view.
const BATCH: usize = 64;

/// An actor that has a slot and a live handle, and has had no hook yet.
pub(super) struct Arrival<A: Actor> {
    pub(super) handle: Handle<A>,
    pub(super) level: LevelId,
    pub(super) body: Body<A>,
}

struct Item<A: Actor> {
    /// `None` in a stand-in.
    arrival: Option<Arrival<A>>,
    stands_for: Option<ItemId<A>>,
    /// The item that was pushed before this one, and after a fetch the one that was pushed after.
    next: Option<ItemId<A>>,
}

type ItemId<A> = Handle<Item<A>>;

pub(super) struct Mailbox<A: Actor> {
    items: Pool<Item<A>>,
    /// The oldest spawns, the very oldest last. It has room for a batch, so it never grows.
    front: Vec<Arrival<A>>,
    /// The oldest item that has been fetched and is still there.
    first: Option<ItemId<A>>,
    /// The newest, if there is a `first`.
    last: Option<ItemId<A>>,
}

impl<A: Actor> Mailbox<A> {
    pub(super) fn new() -> Result<(Self, Sender<A>), Error> {
        let blank = || Item {
            arrival: None,
            stands_for: None,
            next: None,
        };
        let items = Pool::builder(blank).build()?;
        let sender = Sender {
            items: items.spawner(),
            top: AtomicU64::new(0),
        };
        let mailbox = Self {
            items,
            front: room_for(BATCH)?,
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
        // this sees all the items on the stack as published, and not only the top one.
        let newest = Handle::from_bits(sender.top.swap(0, Acquire));
        let mut items = self.items.pin_mut();
        let (mut rest, mut oldest) = (newest, None);
        while let Some(id) = rest {
            rest = mem::replace(&mut item(&mut items, id).next, oldest);
            oldest = Some(id);
        }
        match mem::replace(&mut self.last, newest) {
            Some(last) if self.first.is_some() => item(&mut items, last).next = oldest,
            _ => self.first = oldest,
        }
    }

    /// Shows `visit` the spawns that have been fetched, in order.
    pub(super) fn inspect(&mut self, mut visit: impl FnMut(&Arrival<A>)) {
        self.front.iter().rev().for_each(&mut visit);
        let mut items = self.items.pin_mut();
        let mut rest = self.first;
        while let Some(id) = rest {
            let holder = item(&mut items, id).stands_for.unwrap_or(id);
            item(&mut items, holder).arrival.iter().for_each(&mut visit);
            rest = item(&mut items, id).next;
        }
    }

    /// The oldest spawn that has been fetched.
    pub(super) fn peek(&mut self, sender: &Sender<A>) -> Option<&Arrival<A>> {
        if self.front.is_empty() && self.first.is_some() {
            let mut items = self.items.pin_mut();
            while let Some(id) = self.first
                && self.front.len() < BATCH
            {
                let holder = item(&mut items, id).stands_for.unwrap_or(id);
                self.first = item(&mut items, id).next;
                self.front.extend(item(&mut items, holder).arrival.take());
                sender.items.release(id);
                if holder != id {
                    sender.items.release(holder);
                }
            }
            self.front.reverse();
        }
        self.front.last()
    }

    /// Takes the spawn that [`peek`](Self::peek) has just returned.
    pub(super) fn pop(&mut self) -> Arrival<A> {
        self.front.pop().expect("it has just been seen")
    }
}

fn item<'a, A: Actor>(items: &'a mut ViewMut<'_, Item<A>>, id: ItemId<A>) -> &'a mut Item<A> {
    items.get_mut(id).expect("an item stays until it is taken")
}

pub(super) struct Sender<A: Actor> {
    items: Spawner<Item<A>>,
    /// The bits of the newest item that has not been fetched, or 0.
    top: AtomicU64,
}

impl<A: Actor> Sender<A> {
    /// Whether all that was sent before this call has been fetched.
    pub(super) fn is_empty(&self) -> bool {
        // Nothing is read through this value, so it pairs with nothing.
        self.top.load(Relaxed) == 0
    }

    pub(super) fn send(&self, arrival: Arrival<A>) -> Result<(), Error> {
        // A sender never follows the top, so a stale value only makes the exchange fail.
        let mut top = self.top.load(Relaxed);
        let holder = self.publish(Some(arrival), None, top)?;
        let mut id = holder;
        // Release pairs with the Acquire in `fetch`, which then finds the item and any stand-in.
        while let Err(newer) = (self.top).compare_exchange(top, id.to_bits(), Release, Relaxed) {
            if id != holder {
                self.items.release(id);
            }
            top = newer;
            // Without memory for a stand-in, the actor is dropped when its item is next used.
            id = self.publish(None, Some(holder), top).inspect_err(|_| {
                self.items.release(holder);
            })?;
        }
        Ok(())
    }

    fn publish(
        &self,
        arrival: Option<Arrival<A>>,
        stands_for: Option<ItemId<A>>,
        top: u64,
    ) -> Result<ItemId<A>, Error> {
        self.items.spawn(|item| {
            *item = Item {
                arrival,
                stands_for,
                next: Handle::from_bits(top),
            };
        })
    }
}

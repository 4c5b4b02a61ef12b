//! The threads and tasks that wait for an object, in the order in which they came.
//!
//! While anybody waits, a call that finds an object [hands](Waiters::hand) it to the oldest waiter
//! and searches again. Finding one can take a hook, which must not run in a call that only frees
//! it. So such a call *notifies* a waiter, who then searches on behalf of the queue.
//!
//! A waiter queues, and then searches. Whoever frees an object then looks for sleepers. Each has a
//! `SeqCst` fence between the two, so one of them sees the other, and the queue's lock is not taken
//! while nobody waits.
//!
//! event-listener does not fit here, because it runs wakers under its lock: one that drops its
//! task, or anything else that wakes a waiter, would deadlock. No waker is run, cloned or dropped
//! under this one.

use std::cell::Cell;
use std::panic::{self, AssertUnwindSafe};
use std::sync::PoisonError;
use std::task::Waker;
use std::{mem, ptr};

use super::util::counter::Counter;
use super::util::heap::Vec;
use crate::error::Error;
use crate::sync::Ordering::{Acquire, Relaxed, Release, SeqCst};
use crate::sync::{AtomicUsize, Mutex, MutexGuard, fence, fence_after_rmw, per_thread};

per_thread! {
    /// While this thread is running the wakers of a queue: that queue's address, and how many more
    /// notifications they have asked for. Otherwise the address is 0.
    static OWED: Cell<(usize, usize)> = Cell::new((0, 0));
}

/// Replaces [`OWED`], and returns its old value.
fn exchange(new: (usize, usize)) -> (usize, usize) {
    OWED.try_with(|owed| owed.replace(new)).unwrap_or_default()
}

/// The circular lists that link the nodes. Each has the node of its own number for a head.
#[derive(Clone, Copy)]
enum List {
    /// The waiters that have no object yet, the oldest first.
    Waiting,
    /// Those of them that have not been notified since they last searched.
    Asleep,
    /// The nodes that no waiter has.
    Unused,
}

const LISTS: usize = 3;

struct Node {
    /// For each list, the previous node and the next. Both are this one if it is not in the list.
    links: [(usize, usize); LISTS],
    /// It is there while the waiter is asleep.
    waker: Option<Waker>,
    /// The slot that it has been handed.
    object: Option<u32>,
}

#[derive(Default)]
struct Queue {
    nodes: Vec<Node>,
    waiting: usize,
}

impl Queue {
    fn first(&self, list: List) -> Option<usize> {
        let first = self.nodes.get(list as usize)?.links[list as usize].1;
        (first != list as usize).then_some(first)
    }

    fn link(&mut self, list: List, node: usize, at_front: bool) {
        let head = list as usize;
        let (last, first) = self.nodes[head].links[head];
        let (previous, next) = if at_front {
            (head, first)
        } else {
            (last, head)
        };
        self.nodes[node].links[head] = (previous, next);
        self.nodes[previous].links[head].1 = node;
        self.nodes[next].links[head].0 = node;
    }

    fn unlink(&mut self, list: List, node: usize) {
        let list = list as usize;
        let (previous, next) = mem::replace(&mut self.nodes[node].links[list], (node, node));
        if previous != node {
            self.nodes[previous].links[list].1 = next;
            self.nodes[next].links[list].0 = previous;
        }
    }

    fn allocate(&mut self) -> Result<usize, Error> {
        if let Some(node) = self.first(List::Unused) {
            self.unlink(List::Unused, node);
            return Ok(node);
        }
        loop {
            let node = self.nodes.len();
            let (links, waker, object) = ([(node, node); LISTS], None, None);
            self.nodes.try_push(Node {
                links,
                waker,
                object,
            })?;
            if node >= LISTS {
                return Ok(node);
            }
        }
    }

    fn rouse(&mut self, node: usize) -> Option<Waker> {
        self.unlink(List::Asleep, node);
        self.nodes[node].waker.take()
    }
}

#[derive(Default)]
pub(crate) struct Waiters {
    /// How many wait. It is written under the lock.
    waiting: AtomicUsize,
    queue: Mutex<Queue>,
    /// The capacity of the queue, so that `allocated_bytes` needs no lock.
    capacity: Counter,
    collections: AtomicUsize,
}

impl Waiters {
    /// Nothing that can panic runs under the lock, so poisoning is ignored.
    fn lock(&self) -> MutexGuard<'_, Queue> {
        self.queue.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn count(&self, queue: &mut Queue, change: isize) {
        queue.waiting = queue.waiting.wrapping_add_signed(change);
        self.waiting.store(queue.waiting, Relaxed);
    }

    pub(super) fn allocated_bytes(&self) -> usize {
        size_of::<Self>() + self.capacity.get() * size_of::<Node>()
    }

    /// Whether anybody waits who began to before this call.
    #[inline]
    pub(super) fn has_any(&self) -> bool {
        self.waiting.load(Relaxed) > 0
    }

    /// For a thread that has just freed an object: whether there is anybody to notify.
    #[inline]
    pub(super) fn need_notifying(&self) -> bool {
        // Pairs with the fence in `Waiter::poll`: either this thread sees the waiter, or its search
        // sees the object.
        fence(SeqCst);
        self.has_any()
    }

    /// Wakes up to `count` sleepers, who then search.
    #[cold]
    pub(super) fn notify(&self, count: usize) {
        let this = ptr::from_ref(self).addr();
        let outer = exchange((this, 0));
        if outer.0 == this {
            // We are inside a waker that has passed its own notification on. Leave these to the
            // outer call: notifying from here would recurse once for each waiter.
            exchange((this, outer.1.saturating_add(count)));
            return;
        }
        let next = || {
            let mut queue = self.lock();
            let node = queue.first(List::Asleep)?;
            queue.rouse(node)
        };
        // Those that go back to sleep meanwhile must not keep this going for ever.
        let mut left = count.min(self.waiting.load(Relaxed));
        while left > 0
            && let Some(waker) = next()
        {
            wake(waker);
            left = left - 1 + exchange((this, 0)).1.min(self.waiting.load(Relaxed));
        }
        exchange(outer);
    }

    /// Gives a slot to the oldest waiter, or returns false if there is none. That waiter is woken
    /// unless it is `searcher`.
    #[cold]
    pub(super) fn hand(&self, index: u32, searcher: Option<&Waiter<'_>>) -> bool {
        let mut queue = self.lock();
        let Some(node) = queue.first(List::Waiting) else {
            return false;
        };
        queue.unlink(List::Waiting, node);
        queue.nodes[node].object = Some(index);
        self.count(&mut queue, -1);
        let waker = queue.rouse(node);
        drop(queue);
        match waker {
            Some(waker) if searcher.is_none_or(|it| it.node != Some(node)) => wake(waker),
            Some(_) => {}
            // It was notified, perhaps of another object, and now has no reason to search.
            None => self.notify(1),
        }
        true
    }

    /// Counts the start of a collection, which cannot poll the objects that another call has taken
    /// from the gate. That call compares [`collections`](Self::collections) before and after.
    pub(super) fn count_collection(&self) {
        // Release pairs with the Acquire in `collections`.
        self.collections.fetch_add(1, Release);
        // Pairs with the fence in `need_notifying`: either the collection sees what the other call
        // has put back, or that call sees this count.
        fence_after_rmw();
    }

    pub(super) fn collections(&self) -> usize {
        // Acquire pairs with the Release in `count_collection`: `ready` sees whatever came before
        // the collections that are counted.
        self.collections.load(Acquire)
    }

    /// A waiter that has not queued yet.
    pub(super) fn waiter(&self) -> Waiter<'_> {
        Waiter {
            list: self,
            node: None,
        }
    }
}

/// A waker is the user's code, and our callers are not ready for it to unwind.
fn wake(waker: Waker) {
    mem::forget(panic::catch_unwind(AssertUnwindSafe(|| waker.wake())));
}

/// One thread's or task's place in the queue. Its user must [`leave`](Self::leave) in the end.
pub(crate) struct Waiter<'a> {
    list: &'a Waiters,
    node: Option<usize>,
}

impl Waiter<'_> {
    /// Joins the queue or stays in it, to be woken through `waker`.
    ///
    /// Returns whether the caller must search: on the first call, and on the first after each
    /// notification.
    pub(super) fn poll(&mut self, waker: &Waker) -> Result<bool, Error> {
        // Declared before the guard, so that whichever waker ends up here is dropped after the lock
        // is released.
        let mut waker = Some(waker.clone());
        let mut queue = self.list.lock();
        let node = match self.node {
            Some(node) if queue.nodes[node].object.is_some() => return Ok(false),
            Some(node) => node,
            None => queue.allocate()?,
        };
        mem::swap(&mut queue.nodes[node].waker, &mut waker);
        if waker.is_some() {
            return Ok(false);
        }
        let has_waited = self.node.replace(node).is_some();
        queue.link(List::Asleep, node, has_waited);
        if !has_waited {
            queue.link(List::Waiting, node, false);
            self.list.count(&mut queue, 1);
            self.list.capacity.set(queue.nodes.capacity());
        }
        drop(queue);
        // Pairs with the fence in `Waiters::need_notifying`.
        fence(SeqCst);
        Ok(true)
    }

    pub(super) fn is_served(&self) -> bool {
        (self.node).is_some_and(|node| self.list.lock().nodes[node].object.is_some())
    }

    /// Leaves the queue, and returns the slot that it was handed. If it has none and was notified,
    /// the next waiter is notified in its place.
    #[inline]
    pub(super) fn leave(&mut self) -> Option<u32> {
        self.node.take().and_then(|node| self.unqueue(node))
    }

    fn unqueue(&self, node: usize) -> Option<u32> {
        let mut queue = self.list.lock();
        let (waker, object) = (queue.rouse(node), queue.nodes[node].object.take());
        if object.is_none() {
            queue.unlink(List::Waiting, node);
            self.list.count(&mut queue, -1);
        }
        queue.link(List::Unused, node, true);
        drop(queue);
        if object.is_none() && waker.is_none() {
            self.list.notify(1);
        }
        object
    }
}

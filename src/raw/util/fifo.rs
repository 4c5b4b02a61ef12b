//! A queue of indices, threaded through one link for each. Its user keeps it behind a lock.

use std::iter;

use super::counter::Counter;
use super::stack::{Link, Links};

#[derive(Default)]
pub(crate) struct Fifo {
    /// `front` and `back` are meaningless while `len` is 0.
    front: Counter,
    back: Counter,
    len: Counter,
}

fn link(links: &impl Links, index: usize) -> &Link {
    links.finder()(index as u32).expect("an owned index has a link")
}

impl Fifo {
    /// Without the lock it is only a hint.
    #[inline]
    pub(crate) fn len(&self) -> usize {
        self.len.get()
    }

    #[inline]
    pub(crate) fn push_back(&self, links: &impl Links, index: u32) {
        match self.len() {
            0 => self.front.set(index as usize),
            _ => link(links, self.back.get()).set(index),
        }
        self.back.set(index as usize);
        self.len.add(1);
    }

    pub(crate) fn push_front(&self, links: &impl Links, index: u32) {
        match self.len() {
            0 => self.back.set(index as usize),
            _ => link(links, index as usize).set(self.front.get() as u32),
        }
        self.front.set(index as usize);
        self.len.add(1);
    }

    #[inline]
    pub(crate) fn pop_front(&self, links: &impl Links) -> Option<u32> {
        let (left, front) = (self.len().checked_sub(1)?, self.front.get());
        if left > 0 {
            self.front.set(link(links, front).get() as usize);
        }
        self.len.set(left);
        Some(front as u32)
    }

    pub(crate) fn clear(&self) {
        self.len.set(0);
    }

    pub(crate) fn iter(&self, links: &impl Links) -> impl Iterator<Item = u32> {
        let find = links.finder();
        let next = move |&index: &u32| find(index).map(Link::get);
        iter::successors(Some(self.front.get() as u32), next).take(self.len())
    }
}

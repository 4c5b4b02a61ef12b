//! Ended objects that have left their thread's ring and are not reclaimed yet.
//!
//! There is a bag for each epoch modulo 3. At epoch `e`, whatever is in bag `e + 1` was stamped
//! `e - 2` or earlier and is ripe. That stays true when a thread stalls between stamping and
//! pushing, or when the epoch moves past a bag that is not empty: both only make objects wait longer.
//! A fourth bag takes what was there at a moment with no reader, and that is ripe for good.
//!
//! Threads spread over several *stripes* of bags. They seldom push on the same one, and a thread that
//! releases and spawns in bursts gets its own slots back, whose cache lines no other thread writes.

use crossbeam_utils::CachePadded;

use super::bag::{Bag, Magazines};
use super::epoch::{Domain, GRACE};
use crate::error::Error;
use crate::raw::slot::pages::Slots;
use crate::raw::util::counter::Counter;
use crate::raw::util::stack::{BATCH, Batch};
use crate::sync::shrunk;

const EPOCHS: u64 = GRACE + 1;
const STRIPES: usize = shrunk(8, 2);

#[derive(Default)]
struct Stripe {
    by_epoch: [Bag; EPOCHS as usize],
    /// At least as many objects as those hold, so that a call can pass an empty stripe with one load.
    waiting: Counter,
    ripe: Bag,
}

impl Stripe {
    #[inline]
    fn is_waiting(&self) -> bool {
        self.waiting.get() > 0
    }

    #[inline]
    fn bag(&self, epoch: u64) -> &Bag {
        &self.by_epoch[(epoch % EPOCHS) as usize]
    }

    fn bags(&self) -> impl Iterator<Item = &Bag> {
        self.by_epoch.iter().chain([&self.ripe])
    }
}

pub(crate) struct Limbo {
    pub(crate) domain: Domain,
    pub(crate) magazines: Magazines,
    stripes: [CachePadded<Stripe>; STRIPES],
}

impl Limbo {
    pub(crate) fn starting_at(epoch: u64) -> Self {
        Self {
            domain: Domain::starting_at(epoch),
            magazines: Magazines::default(),
            stripes: Default::default(),
        }
    }

    /// Whether there may be an object that a new reader would hold back.
    #[inline]
    pub(crate) fn is_waiting(&self) -> bool {
        self.stripes.iter().any(|stripe| stripe.is_waiting())
    }

    #[inline]
    pub(crate) fn is_empty(&self) -> bool {
        !self.is_waiting() && self.stripes.iter().all(|stripe| stripe.ripe.is_empty())
    }

    /// The stripes, from that of the thread with the given number on.
    #[inline]
    fn stripes_from(&self, thread: usize) -> impl Iterator<Item = &Stripe> {
        (thread..thread + STRIPES).map(|thread| &*self.stripes[thread % STRIPES])
    }

    /// Takes over ended objects that the caller owns, from the thread with the given number.
    pub(crate) fn defer<T>(&self, slots: &Slots<T>, thread: usize, indices: &[u32]) {
        if !indices.is_empty() {
            let stripe = &self.stripes[thread % STRIPES];
            stripe.waiting.add_shared(indices.len() as isize);
            let bag = stripe.bag(self.domain.stamp());
            bag.push(slots, &self.magazines, indices);
        }
    }

    /// As [`Bag::pop_if`], for one of a stripe's bags by epoch. Returns whether it got any.
    fn pop_waiting<T>(
        &self,
        slots: &Slots<T>,
        (stripe, bag): (&Stripe, &Bag),
        max: usize,
        batch: &mut Batch,
        allowed: impl Fn() -> bool + Copy,
    ) -> bool {
        let popped = bag.pop_if(slots, &self.magazines, max, batch, allowed);
        if popped {
            stripe.waiting.add_shared(-(batch.len() as isize));
        }
        popped
    }

    /// Pops from any of a stripe's bags by epoch, if there is no reader at all. That leaves the epoch
    /// alone, which would otherwise pass over other stripes' ripe bags.
    fn pop_unread<T>(
        &self,
        slots: &Slots<T>,
        stripe: &Stripe,
        max: usize,
        batch: &mut Batch,
    ) -> bool {
        let is_unread = || self.domain.is_quiescent();
        let mut bags = stripe.by_epoch.iter();
        stripe.is_waiting()
            && bags.any(|bag| self.pop_waiting(slots, (stripe, bag), max, batch, is_unread))
    }

    /// Sets everything apart as ripe, for as long as there is no reader.
    pub(crate) fn ripen<T>(&self, slots: &Slots<T>) {
        let mut batch = Batch::new();
        for stripe in &self.stripes {
            // Others may keep adding to it, and must not keep this going for ever.
            let mut left = stripe.waiting.get();
            while left > 0 && self.pop_unread(slots, stripe, BATCH, &mut batch) {
                left = left.saturating_sub(batch.len());
                stripe.ripe.push(slots, &self.magazines, &batch);
            }
        }
    }

    /// Fills the empty `batch` with up to `max` ripe objects of this thread's stripe.
    pub(crate) fn take_own<T>(
        &self,
        slots: &Slots<T>,
        thread: usize,
        max: usize,
        batch: &mut Batch,
    ) {
        let stripe = &self.stripes[thread % STRIPES];
        if !stripe
            .ripe
            .pop_if(slots, &self.magazines, max, batch, || true)
        {
            self.pop_unread(slots, stripe, max, batch);
        }
    }

    /// Fills the empty `batch` with up to `max` objects that are ripe for good, this thread's first.
    pub(crate) fn take_ripened<T>(
        &self,
        slots: &Slots<T>,
        thread: usize,
        max: usize,
        batch: &mut Batch,
    ) {
        let pop = |stripe: &Stripe| {
            stripe
                .ripe
                .pop_if(slots, &self.magazines, max, batch, || true)
        };
        self.stripes_from(thread).any(pop);
    }

    /// Fills the empty `batch` with up to `max` objects whose epoch is over, this thread's first.
    ///
    /// When there are none it moves the epoch on, as far as `until` and as far as the readers allow.
    /// Only a thread that stalled adds to a ripe bag, and only once, so repeated calls come to an end.
    pub(crate) fn take_by_epoch<T>(
        &self,
        slots: &Slots<T>,
        thread: usize,
        max: usize,
        until: u64,
        batch: &mut Batch,
    ) {
        while let epoch = self.domain.epoch()
            && epoch <= until
        {
            // The epoch is read again after the bag's head. No stamp in the bag is later than that
            // reading, so the bag cannot have been refilled in a later round.
            let is_ripe = || self.domain.epoch() == epoch;
            let mut stripes = self
                .stripes_from(thread)
                .filter(|stripe| stripe.is_waiting());
            let found = stripes.any(|stripe| {
                self.pop_waiting(slots, (stripe, stripe.bag(epoch + 1)), max, batch, is_ripe)
            });
            if found || epoch == until || !self.is_waiting() || !self.domain.try_advance(epoch) {
                return;
            }
        }
    }

    /// The epoch by which everything that is here now has been ripe.
    pub(crate) fn horizon(&self) -> u64 {
        self.domain.epoch() + GRACE
    }

    /// Takes any object, ripe or not.
    pub(crate) fn take_any<T>(&self, slots: &Slots<T>) -> Option<u32> {
        let mut batch = Batch::new();
        self.stripes.iter().any(|stripe| {
            let mut bags = stripe.by_epoch.iter();
            bags.any(|bag| self.pop_waiting(slots, (stripe, bag), 1, &mut batch, || true))
                || stripe
                    .ripe
                    .pop_if(slots, &self.magazines, 1, &mut batch, || true)
        });
        batch.pop()
    }

    /// Fills a limbo that is not shared yet, as [`Bag::copy_from`] does.
    pub(crate) fn copy_from<T>(
        &self,
        slots: &Slots<T>,
        (original, original_slots): (&Self, &Slots<T>),
        mut take: impl FnMut(u32) -> bool,
    ) -> Result<(), Error> {
        for (to, from) in self.stripes.iter().zip(&original.stripes) {
            for (number, (bag, source)) in (0..).zip(to.bags().zip(from.bags())) {
                let source = (source, original_slots, &original.magazines);
                bag.copy_from(slots, &self.magazines, source, |index| {
                    let taken = take(index);
                    to.waiting.add(isize::from(taken && number < EPOCHS));
                    taken
                })?;
            }
        }
        Ok(())
    }
}

//! Ended objects that have left their thread's ring and are not reclaimed yet.
//!
//! There is a bag for each epoch modulo 3. At epoch `e`, whatever is in bag `e + 1` was stamped
//! `e - 2` or earlier and is ripe. That stays true when a thread stalls between stamping and
//! pushing, or when the epoch moves past a bag that is not empty: both only make objects wait
//! longer. A fourth bag, `ripe`, holds objects that are ripe whatever the epoch, because there has
//! been a moment with no reader since they ended.
//!
//! Threads spread over several *stripes* of bags. They seldom push on the same one, and a thread
//! that releases and spawns in bursts gets its own slots back, whose cache lines no other thread
//! writes.

use crossbeam_utils::CachePadded;

use super::epoch::{Domain, GRACE};
use crate::error::Error;
use crate::raw::slot::pages::Slots;
use crate::raw::util::bag::{Bag, Magazines};
use crate::raw::util::stack::{BATCH, Batch};
use crate::sync::Ordering::Relaxed;
use crate::sync::{WideStatistic, shrunk};

const EPOCHS: u64 = GRACE + 1;
const STRIPES: usize = shrunk(8, 2);

#[derive(Default)]
struct Stripe {
    by_epoch: [Bag; EPOCHS as usize],
    ripe: Bag,
    /// Two upper bounds: on the objects in `by_epoch` in the low half, and on those in `ripe` in
    /// the high half. So one load tells that a stripe is empty.
    counts: WideStatistic,
}

/// One object in the low half of a stripe's counts, and one in the high half.
const WAITING: u64 = 1;
const RIPE: u64 = 1 << 32;

impl Stripe {
    #[inline]
    fn waiting(&self) -> usize {
        (self.counts.load(Relaxed) % RIPE) as usize
    }

    #[inline]
    fn is_empty(&self) -> bool {
        self.counts.load(Relaxed) == 0
    }

    #[inline]
    fn bag(&self, epoch: u64) -> Place<'_> {
        Place(self, &self.by_epoch[(epoch % EPOCHS) as usize], WAITING)
    }

    #[inline]
    fn ripe(&self) -> Place<'_> {
        Place(self, &self.ripe, RIPE)
    }

    fn places(&self) -> impl Iterator<Item = Place<'_>> {
        (0..EPOCHS)
            .map(|epoch| self.bag(epoch))
            .chain([self.ripe()])
    }
}

/// A stripe, one of its bags, and what each object in that bag adds to the stripe's counts.
#[derive(Clone, Copy)]
struct Place<'a>(&'a Stripe, &'a Bag, u64);

pub(crate) struct Limbo {
    pub(crate) domain: Domain,
    magazines: Magazines,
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

    /// Allocates magazines for a pool with this many slots: for all of a small pool's, and for an
    /// eighth of a large one's. Magazines are never freed, and if more objects than that end at
    /// once, their links lie close enough together to be cheap to follow.
    pub(crate) fn cover(&self, slots: u32) -> Result<(), Error> {
        self.magazines.provide(slots.min(1 << 15).max(slots / 8))
    }

    pub(crate) fn allocated_bytes(&self) -> usize {
        self.magazines.allocated_bytes()
    }

    /// Whether there may be an object that a new reader would hold back.
    #[inline]
    pub(crate) fn is_waiting(&self) -> bool {
        self.stripes.iter().any(|stripe| stripe.waiting() > 0)
    }

    #[inline]
    pub(crate) fn is_empty(&self) -> bool {
        self.stripes.iter().all(|stripe| stripe.is_empty())
    }

    /// An upper bound on how many objects it holds.
    pub(crate) fn len_bound(&self) -> usize {
        let counts = self.stripes.iter().map(|it| it.counts.load(Relaxed));
        counts.map(|it| (it % RIPE + it / RIPE) as usize).sum()
    }

    /// Whether the stripe of the thread with this number is empty.
    #[inline]
    pub(crate) fn is_stripe_empty(&self, thread: usize) -> bool {
        self.stripes[thread % STRIPES].is_empty()
    }

    /// The stripes that are not empty, from that of the thread with this number on.
    #[inline]
    fn stripes_from(&self, thread: usize) -> impl Iterator<Item = &Stripe> {
        let stripes = (thread..thread + STRIPES).map(|thread| &*self.stripes[thread % STRIPES]);
        stripes.filter(|stripe| !stripe.is_empty())
    }

    fn push<T>(&self, slots: &Slots<T>, Place(stripe, bag, unit): Place<'_>, indices: &[u32]) {
        stripe
            .counts
            .fetch_add(indices.len() as u64 * unit, Relaxed);
        bag.push(slots, &self.magazines, indices);
    }

    /// As [`Bag::pop_if`].
    #[inline]
    fn pop_if<T>(
        &self,
        slots: &Slots<T>,
        Place(stripe, bag, unit): Place<'_>,
        max: usize,
        batch: &mut Batch,
        allowed: impl Fn() -> bool + Copy,
    ) -> bool {
        let popped = !bag.is_empty() && bag.pop_if(slots, &self.magazines, max, batch, allowed);
        if popped {
            stripe.counts.fetch_sub(batch.len() as u64 * unit, Relaxed);
        }
        popped
    }

    /// Takes over ended objects that the caller owns, from the thread with this number.
    #[inline]
    pub(crate) fn defer<T>(&self, slots: &Slots<T>, thread: usize, indices: &[u32]) {
        let bag = self.stripes[thread % STRIPES].bag(self.domain.stamp());
        self.push(slots, bag, indices);
    }

    /// Takes over an object that the caller owns, and that is ripe already.
    pub(crate) fn push_ripe<T>(&self, slots: &Slots<T>, index: u32) {
        self.push(slots, self.stripes[0].ripe(), &[index]);
    }

    /// Pops from any of a stripe's bags by epoch, if there is no reader at all.
    ///
    /// It does not move the epoch on. Only one bag in three is ripe at each epoch, so that would
    /// make the ripe objects of other stripes wait for another round.
    fn pop_unread<T>(
        &self,
        slots: &Slots<T>,
        stripe: &Stripe,
        max: usize,
        batch: &mut Batch,
    ) -> bool {
        let is_unread = || self.domain.is_quiescent();
        (0..EPOCHS).any(|epoch| self.pop_if(slots, stripe.bag(epoch), max, batch, is_unread))
    }

    /// Moves objects from the bags by epoch to the `ripe` bags, for as long as there is no reader.
    pub(crate) fn ripen<T>(&self, slots: &Slots<T>) {
        let mut batch = Batch::new();
        for stripe in self.stripes_from(0) {
            // Others may keep adding to it, and must not keep this going for ever.
            let mut left = stripe.waiting();
            while left > 0 && self.pop_unread(slots, stripe, BATCH, &mut batch) {
                left = left.saturating_sub(batch.len());
                self.push(slots, stripe.ripe(), &batch);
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
        if !self.pop_if(slots, stripe.ripe(), max, batch, || true) {
            self.pop_unread(slots, stripe, max, batch);
        }
    }

    /// Fills the empty `batch` with up to `max` objects from a `ripe` bag, trying this thread's
    /// first.
    pub(crate) fn take_ripened<T>(
        &self,
        slots: &Slots<T>,
        thread: usize,
        max: usize,
        batch: &mut Batch,
    ) {
        let pop = |stripe: &Stripe| self.pop_if(slots, stripe.ripe(), max, batch, || true);
        self.stripes_from(thread).any(pop);
    }

    /// Fills the empty `batch` with up to `max` objects whose epoch is over, this thread's first.
    ///
    /// When there are none it moves the epoch on, as far as `until` and as far as the readers
    /// allow. Repeated calls come to an end: a bag whose epoch is over gets new objects only from a
    /// thread that stalled between stamping and pushing, and only once from each.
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
            // `pop_if` calls this after it has read the bag's head. If the epoch is still the same
            // then, the bag cannot have been refilled with objects of a later epoch.
            let is_ripe = || self.domain.epoch() == epoch;
            let pop =
                |stripe: &Stripe| self.pop_if(slots, stripe.bag(epoch + 1), max, batch, is_ripe);
            let found = self.stripes_from(thread).any(pop);
            if found || epoch == until || !self.has_unripe() || !self.domain.try_advance(epoch) {
                return;
            }
        }
    }

    /// Whether a bag by epoch holds an object. Unlike [`is_waiting`](Self::is_waiting), it ignores
    /// objects that are counted but not pushed yet: moving the epoch on would not yield those, and
    /// could take it past the epoch at which their bag is ripe.
    fn has_unripe(&self) -> bool {
        self.stripes_from(0)
            .any(|stripe| !stripe.by_epoch.iter().all(Bag::is_empty))
    }

    /// The epoch to pass to [`take_by_epoch`](Self::take_by_epoch) to reach everything that is here
    /// now. By then each of the three bags has been the ripe one.
    pub(crate) fn horizon(&self) -> u64 {
        self.domain.epoch() + GRACE
    }

    /// Takes any object, ripe or not.
    pub(crate) fn take_any<T>(&self, slots: &Slots<T>) -> Option<u32> {
        let (mut places, mut batch) = (self.stripes_from(0).flat_map(Stripe::places), Batch::new());
        places.any(|place| self.pop_if(slots, place, 1, &mut batch, || true));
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
            for (Place(_, bag, unit), Place(_, source, _)) in to.places().zip(from.places()) {
                let source = (source, original_slots, &original.magazines);
                bag.copy_from(
                    slots,
                    &self.magazines,
                    source,
                    slots.len() as usize,
                    |index| {
                        let taken = take(index);
                        to.counts.fetch_add(u64::from(taken) * unit, Relaxed);
                        taken
                    },
                )?;
            }
        }
        Ok(())
    }
}

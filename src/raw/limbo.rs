//! Where ended objects wait until they are reclaimed.
//!
//! An object is *ripe* once no view can see it. One that ends while there is no view is ripe at
//! once. The others wait in one of three *bags*, each of which is ripe two epochs after the latest
//! [stamp](Domain::stamp) of anything in it. Objects that `ready` has refused wait at the *gate*.

use std::ops::Range;

use crossbeam_utils::CachePadded;

use super::epoch::{Domain, GRACE};
use super::util::counter::Counter;
use super::util::set::{BATCH, Batch, INDEX_LIMIT, Set};
use crate::error::Error;
use crate::sync::AtomicU64;
use crate::sync::Ordering::Relaxed;

const BAGS: usize = 3;

/// The positions that each set has in a [`Round`].
const SPAN: u64 = INDEX_LIMIT as u64;

/// What is left of one walk through every waiting object, which visits none of them twice. A
/// position is a set's number times [`SPAN`], plus an index, and goes round.
pub(super) type Round = Range<u64>;

/// Which waiting objects a call wants.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Stage {
    Ripe,
    Gate,
}

impl Stage {
    fn sets(self) -> u64 {
        match self {
            Self::Ripe => BAGS as u64 + 1,
            Self::Gate => 1,
        }
    }
}

/// `stamp` and `len` are raised before objects go in, so whoever takes one sees that.
#[derive(Default)]
struct Bag {
    set: Set,
    stamp: AtomicU64,
    len: AtomicU64,
}

#[derive(Default)]
pub(super) struct Limbo {
    pub(super) ripe: CachePadded<Set>,
    bags: CachePadded<[Bag; BAGS]>,
    pub(super) gate: Set,
    /// For each stage, the position at which the last walk that was cut short stopped. The next
    /// goes on from there, so that no object starves.
    cursors: [Counter; 2],
}

impl Limbo {
    pub(super) fn sets(&self) -> impl Iterator<Item = &Set> {
        let bags = self.bags.iter().map(|bag| &bag.set);
        bags.chain([&*self.ripe, &self.gate])
    }

    /// Makes room for the slots up to `index`.
    pub(super) fn cover(&self, index: u32) -> Result<(), Error> {
        self.sets().try_for_each(|set| set.cover(index))
    }

    pub(super) fn allocated_bytes(&self) -> usize {
        self.sets().map(Set::allocated_bytes).sum()
    }

    /// True only if no object waits at this stage.
    #[inline]
    pub(super) fn is_empty(&self, stage: Stage) -> bool {
        match stage {
            Stage::Ripe => self.ripe.is_empty() && !self.has_bagged(),
            Stage::Gate => self.gate.is_empty(),
        }
    }

    #[inline]
    pub(super) fn has_bagged(&self) -> bool {
        self.bags.iter().any(|bag| bag.len.load(Relaxed) > 0)
    }

    /// How many objects are in the bags, or on their way in or out.
    pub(super) fn len_bound(&self) -> usize {
        let lens = self.bags.iter().map(|bag| bag.len.load(Relaxed));
        lens.sum::<u64>() as usize
    }

    /// Takes over objects that have ended.
    pub(super) fn insert(&self, indices: &[u32], domain: &Domain) {
        if domain.is_quiescent() {
            return self.ripe.insert(indices);
        }
        // The best bag has this stamp already. Next comes an empty one, and then the one whose
        // objects would be delayed least.
        let stamp = domain.stamp();
        let fitness = |bag: &&Bag| match (bag.len.load(Relaxed), bag.stamp.load(Relaxed)) {
            (0, _) => (1, 0),
            (_, latest) if latest >= stamp => (2, 0),
            (_, latest) => (0, latest),
        };
        let bag = self.bags.iter().max_by_key(fitness);
        let bag = bag.expect("there are bags");
        bag.stamp.fetch_max(stamp, Relaxed);
        bag.len.fetch_add(indices.len() as u64, Relaxed);
        bag.set.insert(indices);
    }

    /// A walk that starts at the lowest object, or else at the cursor.
    #[inline]
    pub(super) fn round(&self, stage: Stage, from_cursor: bool) -> Round {
        let start = match from_cursor {
            true => self.cursors[stage as usize].get() as u64,
            false => 0,
        };
        start..start + stage.sets() * SPAN
    }

    /// A walk through the bags alone.
    pub(super) fn round_of_bags() -> Round {
        0..BAGS as u64 * SPAN
    }

    pub(super) fn set_cursor(&self, stage: Stage, position: u64) {
        self.cursors[stage as usize].set((position % (stage.sets() * SPAN)) as usize);
    }

    /// Fills the empty `batch` with up to `limit` objects that come next in `round`. It calls
    /// `moved` if it had to put objects back, which a search may have missed meanwhile.
    #[inline]
    pub(super) fn take(
        &self,
        (stage, round): (Stage, &mut Round),
        domain: &Domain,
        (limit, batch): (usize, &mut Batch),
        moved: impl Fn(usize),
    ) {
        while batch.is_empty() && !round.is_empty() {
            let (number, start) = (round.start / SPAN, round.start / SPAN * SPAN);
            let range = (round.start - start) as u32..(round.end - start).min(SPAN) as u32;
            match (stage, self.bags.get((number % stage.sets()) as usize)) {
                (Stage::Gate, _) => self.gate.take(range, limit, batch),
                (Stage::Ripe, None) => self.ripe.take(range, limit, batch),
                (Stage::Ripe, Some(bag)) if bag.len.load(Relaxed) == 0 => {}
                (Stage::Ripe, Some(bag)) => {
                    if let count @ 1.. = bag.take(domain, range, limit, batch) {
                        moved(count);
                    }
                }
            }
            round.start = start + batch.last().map_or(SPAN, |&last| u64::from(last) + 1);
        }
    }

    /// For a view that is about to open alone: makes sure that it holds nothing back that is here.
    ///
    /// Moving the epoch on ripens the bags where they are. What ends under the view must not join
    /// them, so if all are in use the smallest is emptied. Returns how many objects that has moved.
    pub(super) fn ripen(&self, domain: &Domain) -> usize {
        let stamps = self.bags.iter().map(|bag| bag.stamp.load(Relaxed));
        domain.try_outlast(stamps.max().unwrap_or(0));
        let smallest = self.bags.iter().min_by_key(|bag| bag.len.load(Relaxed));
        smallest.map_or(0, |bag| self.empty_bag(bag, domain))
    }

    /// Moves every ripe object to one set, and forgets the cursors.
    pub(super) fn straighten(&self, domain: &Domain) {
        self.bags
            .iter()
            .for_each(|bag| _ = self.empty_bag(bag, domain));
        self.cursors.iter().for_each(|cursor| cursor.set(0));
    }

    /// Moves what is ripe in a bag to the set of ripe objects. Returns how many it has had in hand.
    fn empty_bag(&self, bag: &Bag, domain: &Domain) -> usize {
        let (mut batch, mut from, mut moved) = (Batch::new(), 0, 0);
        while bag.len.load(Relaxed) > 0 {
            moved += bag.take(domain, from..INDEX_LIMIT, BATCH, &mut batch) + batch.len();
            let Some(&last) = batch.last() else { break };
            self.ripe.insert(&batch);
            from = last + 1;
            batch.clear();
        }
        moved
    }

    /// For a pool that is closing: takes any object, ripe or not.
    pub(super) fn take_any(&self) -> Option<u32> {
        self.sets().find_map(|set| set.take_one(0..INDEX_LIMIT))
    }
}

impl Bag {
    /// Takes objects if the bag is ripe, or the epoch can be moved on to make it so. Returns how many
    /// it had to put back instead, because newer ones have come in meanwhile.
    fn take(&self, domain: &Domain, range: Range<u32>, limit: usize, batch: &mut Batch) -> usize {
        if !domain.try_outlast(self.stamp.load(Relaxed)) {
            return 0;
        }
        self.set.take(range, limit, batch);
        if self.stamp.load(Relaxed) + GRACE > domain.epoch() {
            self.set.insert(batch);
            return batch.drain(..).len();
        }
        self.len.fetch_sub(batch.len() as u64, Relaxed);
        0
    }
}

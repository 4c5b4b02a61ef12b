//! The model of a pool's objects: how many there are, and which may or must be reclaimed.
//!
//! The pool is free to choose which objects to reclaim and, beyond what is promised, when. So this
//! follows the calls of `on_release`, and checks each against the rules.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::mpsc::Receiver;

use bandolier::{EndReason, Growth, Handle, Reclaim};

use super::ops::Settings;

/// What `on_release` was told, and the value that it found.
pub type Ending = (Option<Handle<u64>>, EndReason, u64);

pub struct Stock {
    pub settings: Settings,
    endings: Receiver<Ending>,
    pub growth: Growth,
    pub idle: usize,
    pub leased: usize,
    pub live: BTreeMap<Handle<u64>, u64>,
    /// The live objects, the oldest first.
    pub ages: Vec<Handle<u64>>,
    pub pending: BTreeMap<Handle<u64>, (EndReason, u64)>,
    /// While a view is open, the objects that were live at some time since it was opened.
    pub viewed: Option<BTreeSet<Handle<u64>>>,
    /// The object whose handler is running.
    pub handled: Option<Handle<u64>>,
    pub held: BTreeSet<Handle<u64>>,
    /// How many objects were removed or discarded, and may be replaced even if growth is off.
    pub owed: usize,
    pub exhausted: usize,
    pub peak: usize,
}

impl Stock {
    pub fn new(settings: Settings, endings: Receiver<Ending>) -> Self {
        Self {
            settings,
            endings,
            growth: Growth::Step(1),
            idle: settings.prewarm,
            leased: 0,
            live: BTreeMap::new(),
            ages: Vec::new(),
            pending: BTreeMap::new(),
            viewed: None,
            handled: None,
            held: BTreeSet::new(),
            owed: 0,
            exhausted: 0,
            peak: 0,
        }
    }

    pub fn counts(&self) -> [usize; 4] {
        [self.idle, self.leased, self.live.len(), self.pending.len()]
    }

    pub fn set_growth(&mut self, growth: Growth) -> bool {
        let valid = growth != Growth::Off || self.settings.max.is_some();
        if valid {
            self.growth = growth;
        }
        valid
    }

    /// Takes note of what the pool has reclaimed, and returns how many objects that is.
    pub fn reclaimed(&mut self) -> usize {
        let endings = self.take_endings();
        for &(h, reason, value) in &endings {
            let h = h.expect("a published object ended without a handle");
            assert_eq!(self.pending.remove(&h), Some((reason, value)));
            let viewed = self.viewed.as_ref().is_some_and(|seen| seen.contains(&h));
            assert!(!viewed && !self.is_in_use(h), "{h:?} is still in use");
        }
        self.idle += endings.len();
        endings.len()
    }

    fn is_in_use(&self, h: Handle<u64>) -> bool {
        self.handled == Some(h) || self.held.contains(&h)
    }

    pub fn take_endings(&self) -> Vec<Ending> {
        self.endings.try_iter().collect()
    }

    /// How many objects a collector is bound to reclaim, if it has the budget.
    pub fn reclaimable(&self) -> usize {
        let unhandled = self.pending.keys().filter(|&&h| !self.is_in_use(h));
        unhandled.count() * usize::from(self.viewed.is_none())
    }

    /// How many of those an acquire may leave, and grow the pool instead.
    fn may_wait(&self) -> usize {
        match (self.settings.max, self.growth) {
            (None, Growth::Step(1)) => self.counts().iter().sum::<usize>() / 32,
            _ => 0,
        }
    }

    pub fn is_at_limit(&self) -> bool {
        self.settings.max_live == Some(self.leased + self.live.len())
    }

    /// Whether only reclaiming can give it an object.
    pub fn is_full(&self) -> bool {
        let is_at_max = self.settings.max == Some(self.counts().iter().sum());
        self.idle == 0 && (is_at_max || self.growth == Growth::Off && self.owed == 0)
    }

    /// Takes note of a search for an idle object, and returns whether it should have found one.
    pub fn search(&mut self) -> bool {
        let reclaimed = self.reclaimed();
        match self.settings.reclaim {
            Reclaim::Manual => assert_eq!(reclaimed, 0, "acquire reclaimed under Manual"),
            _ => assert!(
                self.idle > 0 || self.reclaimable() <= self.may_wait(),
                "acquire did not reclaim"
            ),
        }
        if self.idle == 0 {
            let capacity: usize = self.counts().iter().sum();
            let wanted = match self.growth {
                Growth::Step(step) => step,
                Growth::Factor(f) => ((capacity as f64 * f).ceil() as usize - capacity).max(1),
                _ => self.owed.min(1),
            };
            self.idle = wanted.min(self.settings.max.unwrap_or(usize::MAX) - capacity);
            self.owed = self.owed.saturating_sub(self.idle);
        }
        self.idle > 0
    }

    /// Takes note of the end of an acquire.
    pub fn count_acquire(&mut self, found: bool) {
        self.idle -= usize::from(found);
        self.leased += usize::from(found);
        self.exhausted += usize::from(!found);
        self.peak = self.peak.max(self.leased + self.live.len());
    }

    pub fn publish(&mut self, h: Handle<u64>, value: u64) {
        self.leased -= 1;
        self.live.insert(h, value);
        self.ages.push(h);
        self.viewed.as_mut().map(|seen| seen.insert(h));
    }

    pub fn end(&mut self, h: Handle<u64>, reason: EndReason) -> bool {
        self.ages.retain(|&it| it != h);
        let value = self.live.remove(&h);
        self.pending.extend(value.map(|value| (h, (reason, value))));
        value.is_some()
    }

    pub fn remove(&mut self, h: Handle<u64>) -> Option<u64> {
        self.ages.retain(|&it| it != h);
        let value = self.live.remove(&h)?;
        match self.settings.by_value {
            true => self.idle += 1,
            false => self.owed += 1,
        }
        Some(value)
    }

    /// Takes note that the pool is now one that was built from its snapshot.
    pub fn reloaded(&mut self) {
        (self.growth, self.exhausted, self.peak) = (Growth::Step(1), 0, self.live.len());
        if !self.settings.deterministic {
            let lacking = self
                .settings
                .prewarm
                .saturating_sub(self.counts().iter().sum());
            self.idle += lacking;
            self.owed = self.owed.saturating_sub(lacking);
        }
    }

    /// Checks that closing the pool ended everything that was live or pending, once.
    pub fn assert_closed(&self) {
        let live = self.live.iter().map(|(&h, &n)| (h, (EndReason::Closed, n)));
        let mut expected: BTreeMap<_, _> = live.chain(self.pending.clone()).collect();
        for (h, reason, value) in self.take_endings() {
            assert_eq!(expected.remove(&h.unwrap()), Some((reason, value)));
        }
        assert_eq!(expected, BTreeMap::new());
    }
}

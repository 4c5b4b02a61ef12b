//! Containers for lookup and iteration.

use std::hint::black_box;

use bandolier_harness::workload::export::{self, Export};
use bandolier_harness::workload::get::{self, Lookup};
use bandolier_harness::workload::iterate::{self, Field, Occupancy, Systems};
use bandolier_harness::{Contender, Object, Role};
use concurrent_slotmap::SlotId;
use sharded_slab::Slab;
use slotmap::{DefaultKey, SlotMap};

use crate::stores::{ConcurrentMap, concurrent_map};

/// The peers of `get`.
pub(crate) fn lookups() -> Vec<Contender> {
    vec![
        Contender::new("concurrent-slotmap", || get::trial(Map(concurrent_map()))),
        Contender::new("sharded-slab", || get::trial(Map(Slab::new()))),
        Contender::new("SlotMap", || get::trial(Map(SlotMap::new()))).with_role(Role::Reference),
    ]
}

/// The peer of `hold`.
pub(crate) fn holds() -> Vec<Contender> {
    vec![Contender::new("sharded-slab", || {
        get::trial(Map(Slab::new()))
    })]
}

/// The peer of `systems`.
pub(crate) fn systems(occupancy: Occupancy) -> Vec<Contender> {
    vec![Contender::new("SlotMap", move || {
        let mut objects = SlotMap::new();
        let keys = (0..occupancy.slots as u32)
            .map(|id| objects.insert(Object::new(id)))
            .collect();
        for key in occupancy.doomed(keys) {
            objects.remove(key);
        }
        iterate::systems_trial(
            Box::new(World {
                objects,
                chosen: Vec::new(),
            }),
            occupancy,
        )
    })]
}

/// The peer of `runs`.
pub(crate) fn copies(count: usize) -> Vec<Contender> {
    vec![Contender::new("one memcpy", move || {
        let objects = (0..count as u32).map(Object::new).collect();
        export::trial(Box::new(Array(objects)), count)
    })]
}

/// The peer of `tick`. A `Vec` stays dense, so it is the same after any churn.
pub(crate) fn actors<const IS_MORTAL: bool>(count: usize) -> Vec<Contender> {
    vec![Contender::new("Vec", move || {
        let objects = (0..count as u32).map(Object::new).collect();
        iterate::pass_trial(Box::new(Actors::<IS_MORTAL>(objects)), count)
    })]
}

struct Actors<const IS_MORTAL: bool>(Vec<Object>);

impl<const IS_MORTAL: bool> Field for Actors<IS_MORTAL> {
    fn fly_all(&mut self) {
        self.0.retain_mut(|object| {
            object.fly();
            !(IS_MORTAL && object.is_lost())
        });
    }

    fn total_moves(&self) -> u64 {
        self.0.iter().map(Object::moves).sum()
    }
}

struct Array(Vec<Object>);

impl Export for Array {
    fn export(&self, out: &mut Vec<Object>) {
        out.extend_from_slice(&self.0);
    }
}

struct Map<M>(M);

#[inline(always)]
fn sum_ids<H: Copy>(handles: &[H], id_of: impl Fn(H) -> Option<u32>) -> u64 {
    let mut sum = 0;
    for &handle in handles {
        if let Some(id) = id_of(handle) {
            sum += u64::from(id);
        }
    }
    sum
}

impl Lookup for Map<ConcurrentMap> {
    type Handle = SlotId;

    fn insert(&mut self, value: Object) -> SlotId {
        self.0.insert_mut(value)
    }

    fn look_up(&self, ids: &[SlotId]) -> u64 {
        let guard = self.0.pin();
        sum_ids(ids, |id| self.0.get(id, &guard).map(Object::id))
    }
}

impl Lookup for Map<Slab<Object>> {
    type Handle = usize;

    fn insert(&mut self, value: Object) -> usize {
        self.0.insert(value).unwrap()
    }

    fn look_up(&self, keys: &[usize]) -> u64 {
        sum_ids(keys, |key| self.0.get(key).map(|object| object.id()))
    }
}

impl Lookup for Map<SlotMap<DefaultKey, Object>> {
    type Handle = DefaultKey;

    fn insert(&mut self, value: Object) -> DefaultKey {
        self.0.insert(value)
    }

    fn look_up(&self, keys: &[DefaultKey]) -> u64 {
        sum_ids(keys, |key| self.0.get(key).map(Object::id))
    }
}

struct World {
    objects: SlotMap<DefaultKey, Object>,
    chosen: Vec<DefaultKey>,
}

impl Field for World {
    fn fly_all(&mut self) {
        self.objects.values_mut().for_each(Object::fly);
    }

    fn total_moves(&self) -> u64 {
        self.objects.values().map(Object::moves).sum()
    }
}

impl Systems for World {
    fn run_systems(&mut self) -> (u64, usize) {
        self.fly_all();
        self.objects.values_mut().for_each(Object::grow_older);
        let phases = self
            .objects
            .values()
            .map(|object| u64::from(object.phase()))
            .sum();
        self.chosen.clear();
        for (key, object) in &self.objects {
            if object.phase() == 0 {
                self.chosen.push(key);
            }
        }
        (phases, black_box(&self.chosen).len())
    }
}

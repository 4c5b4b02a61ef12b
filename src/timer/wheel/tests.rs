//! The wheel against a sorted map.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};

use super::{Demand, Judge, TICK, Wheel};
use crate::timer::entry::{Entry, Kind};

/// The current entries, by deadline and then by the order of setting, which is their index.
#[derive(Default)]
struct Model(RefCell<BTreeMap<(u64, u32), Entry>>);

impl Judge for Model {
    fn is_current(&self, entry: Entry) -> bool {
        self.0
            .borrow()
            .contains_key(&(entry.deadline, entry.index()))
    }

    fn weed(&self, entries: &mut [Entry]) -> usize {
        let kept = Vec::from_iter(entries.iter().copied().filter(|&it| self.is_current(it)));
        entries[..kept.len()].copy_from_slice(&kept);
        kept.len()
    }
}

fn play(seed: u64) {
    let mut rng = fastrand::Rng::with_seed(seed);
    let mut now = rng.u64(..1 << 50);
    let (mut wheel, model, mut count) = (Wheel::new(now).unwrap(), Model::default(), 0);
    let (scale, burst) = (rng.u32(16..50), rng.usize(1..700));
    let length = |rng: &mut fastrand::Rng| rng.u64(..1 << scale) >> rng.u32(..scale / 2);
    let demand = || Demand {
        timers: model.0.borrow().len(),
        invokes: 0,
    };
    // A few deadlines are shared, so that there are ties between entries of every age.
    let shared = [(); 8].map(|()| now + 8 * length(&mut rng));
    let mut set = |wheel: &mut Wheel, rng: &mut fastrand::Rng, now: u64| {
        let deadline = match shared.get(rng.usize(..20)) {
            Some(&deadline) if deadline >= now => deadline,
            _ => now + length(rng),
        };
        let entry = Entry::new(deadline, Kind::Original, count, 1);
        wheel.make_room(1, demand, &model).unwrap();
        wheel.insert(entry);
        model.0.borrow_mut().insert((deadline, count), entry);
        count += 1;
    };
    for _ in 0..150 {
        (0..rng.usize(..=burst)).for_each(|_| set(&mut wheel, &mut rng, now));
        let odds = rng.u8(..4);
        model.0.borrow_mut().retain(|_, _| rng.u8(..6) >= odds);
        let step = length(&mut rng) / 4;
        match rng.u8(..8) {
            0 => {
                let first = model.0.borrow().keys().next().map(|key| key.0);
                assert_eq!(wheel.earliest(&model), first);
                continue;
            }
            1 => {
                let mut all = Vec::new();
                wheel.for_each(&mut |entries| all.extend_from_slice(entries));
                assert_eq!(all.len(), wheel.len());
                all.retain(|&entry| model.is_current(entry));
                all.sort_by_key(|entry| entry.deadline);
                assert!(all.iter().eq(model.0.borrow().values()));
                wheel = if rng.bool() {
                    wheel
                } else {
                    wheel.shrunk(demand(), &model).unwrap()
                };
                continue;
            }
            2 if step >= TICK / 4 => {
                let mut due = BTreeSet::new();
                wheel.drain(now + step, &mut |entries| due.extend(entries));
                due.retain(|&entry| model.is_current(entry));
                let later = model.0.borrow_mut().split_off(&(now + step + 1, 0));
                assert_eq!(due, model.0.replace(later).into_values().collect());
            }
            _ => {
                while let Some(entry) = wheel.peek(now + step, &model) {
                    wheel.pop();
                    if model.is_current(entry) {
                        assert_eq!(model.0.borrow_mut().pop_first().unwrap().1, entry);
                        if rng.u8(..3) == 0 {
                            set(&mut wheel, &mut rng, entry.deadline);
                        }
                    }
                }
            }
        }
        now += step;
        wheel.move_to(now, step);
        assert!(model.0.borrow().keys().all(|key| key.0 > now));
    }
}

#[test]
fn it_fires_as_a_sorted_map_does() {
    (0..60).for_each(play);
}

use std::cell::RefCell;
use std::collections::BTreeSet;

use super::*;
use crate::raw::Key;
use crate::timer::time::END;

/// A time from `now` on, at any scale, and often on or beside a bucket's edge.
fn later(rng: &mut fastrand::Rng, now: u64, scale: u32) -> u64 {
    let bits = rng.u32(0..=scale);
    let time = now + rng.u64(..=1 << bits);
    let edge = (time >> bits << bits) + rng.u64(..3);
    [time, edge.saturating_sub(1)][rng.usize(..2)].clamp(now, END)
}

/// Stamps count up, so the order of entries is that of deadline and then of arrival.
#[test]
fn agrees_with_a_sorted_set_and_stays_within_its_reservation() {
    for seed in 0..120 {
        let mut rng = fastrand::Rng::with_seed(seed);
        let (scale, timers) = (rng.u32(4..=62), rng.usize(1..2000));
        let demand = Demand { timers, invokes: 0 };
        let model = RefCell::new(BTreeSet::new());
        let test = |entry: Entry, _: &Serials| model.borrow().contains(&entry);
        let mut agenda = Agenda::new(0).unwrap();
        agenda.fit(demand).unwrap();
        let (reserved, mut stamp, mut now) = (agenda.wheel.allocated_bytes(), 0, 0);
        let mut set = |agenda: &mut Agenda, deadline| {
            stamp += 1;
            let timer = Timer::new(Kind::Original, Key::new(0, stamp));
            agenda.make_room(deadline, || demand, test).unwrap();
            agenda.insert(Entry { deadline, timer });
            model.borrow_mut().insert(Entry { deadline, timer });
        };
        for _ in 0..60 {
            let room = timers - model.borrow().len();
            let (mut deadline, ties) = (now, rng.usize(1..=4 * CHUNK));
            for _ in 0..rng.usize(..=room) {
                if seed % 2 == 0 || rng.usize(..ties) == 0 {
                    deadline = later(&mut rng, now, scale);
                }
                set(&mut agenda, deadline);
            }
            model.borrow_mut().retain(|_| rng.u8(..5) > 0);
            match rng.u8(..8) {
                0 => {
                    let first = model.borrow().first().map(|entry| entry.deadline);
                    assert_eq!(agenda.earliest(test), first, "seed {seed}");
                }
                1 => agenda = agenda.copy(demand, Default::default(), test).unwrap(),
                _ => {}
            }

            now = later(&mut rng, now, scale - 3);
            if rng.bool() {
                while let Some(entry) = agenda.take(now, now, test) {
                    if test(entry, &agenda.serials) {
                        assert_eq!(model.borrow_mut().pop_first(), Some(entry), "seed {seed}");
                        if rng.u8(..3) == 0 {
                            set(&mut agenda, later(&mut rng, entry.deadline, scale - 3));
                        }
                    }
                }
                agenda.move_to(now, test);
            } else {
                agenda.drain(now, |entries, _| {
                    assert!(entries.iter().all(|entry| entry.deadline <= now));
                    entries
                        .iter()
                        .for_each(|it| _ = model.borrow_mut().remove(it));
                });
            }
            assert!(model.borrow().iter().all(|entry| entry.deadline > now));
            assert_eq!(agenda.wheel.cursor(), now);
            assert_eq!(agenda.entries().count(), agenda.len());
            assert!(agenda.wheel.allocated_bytes() <= reserved, "seed {seed}");
        }
        let current = agenda.entries().filter(|&it| test(it, &agenda.serials));
        assert_eq!(current.collect::<BTreeSet<_>>(), *model.borrow());
    }
}

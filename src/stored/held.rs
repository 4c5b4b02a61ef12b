//! Reading the hidden actors of a world of version 1, which stopped their timers one by one.

use std::collections::HashSet;

use super::{Damage, ensure};
use crate::Snapshot;
use crate::raw::{Key, Lifespan};
use crate::snapshot::Saved;
use crate::timer::{Entry, Kind, NEVER, Pace, When, invoke_of};

/// A live object whose lifespan was taken away, and whose invokes were all paused.
pub(crate) struct Stopped {
    pub(crate) slot: u32,
    /// The nanoseconds that its lifespan had left.
    pub(crate) lifespan: Option<u64>,
    /// The ids of the invokes that are to stay paused. Some may be stale.
    pub(crate) paused: HashSet<Key>,
}

impl<T, E> Snapshot<T, E> {
    /// Whether `key` names a live object that has an invoke.
    pub(crate) fn has_invokes(&self, key: Key) -> bool {
        self.has_live(key) && self.saved.slots.word(key.index()).has_invokes()
    }

    /// Sets the timers of these objects again, and holds their clocks instead. The error says what is
    /// wrong, and the snapshot is then as it was.
    ///
    /// # Panics
    ///
    /// If an object is not live, or is there twice.
    pub(crate) fn hold_stopped(&mut self, mut stopped: Vec<Stopped>) -> Result<(), Damage> {
        let Saved { slots, timers, .. } = &mut self.saved;
        ensure!(
            timers.paces.is_empty(),
            "it is of version 1, and its handles have clocks"
        );
        stopped.sort_unstable_by_key(|it| it.slot);
        assert!(stopped.is_sorted_by(|a, b| a.slot < b.slot));
        for Stopped { slot, lifespan, .. } in &stopped {
            let word = slots.words[*slot as usize];
            assert!(word.is_live());
            ensure!(
                lifespan.is_none() || !word.has_lifespan(),
                "slot {slot} has two lifespans"
            );
        }
        let now = timers.now;
        let deadline_after = |left: u64| now.saturating_add(left).min(NEVER);

        for entry in timers.entries.iter_mut() {
            let Some(position) = invoke_of(*entry, &timers.records) else {
                continue;
            };
            let invoke = &mut timers.invokes[position];
            let uses = timers.records[invoke.record as usize].uses;
            let id = Key::new(invoke.record, slots.first_generation + uses);
            if let Ok(place) = stopped.binary_search_by_key(&invoke.slot, |it| it.slot)
                && let When::Paused(left) = invoke.when
                && !stopped[place].paused.contains(&id)
            {
                invoke.when = When::At(deadline_after(left));
                *entry = Entry::new(deadline_after(left), Kind::Invoke, invoke.record, 0);
            }
        }
        let held = Pace {
            is_held: true,
            anchor: now,
            own: now,
            ..Pace::NORMAL
        };
        for Stopped { slot, lifespan, .. } in stopped {
            timers.paces.push((slot, held));
            if let Some(left) = lifespan {
                let word = &mut slots.words[slot as usize];
                *word = word.with_lifespan(Lifespan::Original);
                let entry = Entry::original(deadline_after(left), word.key(slot));
                timers.entries.push(entry);
            }
        }
        Ok(())
    }
}

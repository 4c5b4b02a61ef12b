//! Limits what a loaded world has to catch up on, so that a few bytes cannot keep its first tick busy for
//! years. A real save is behind by less than one tick.

use crate::timer::{Entry, Image, Kind, Pace, When, invoke_of};

/// How many nanoseconds of an interrupted tick are kept.
const MOST_TIME: u64 = 1_000_000_000;

/// How many overdue periods of a repeating invoke are kept.
const MOST_PERIODS: u64 = 10_000;

/// Forgets the time and the periods beyond those limits. A valid image stays valid.
pub(super) fn limit(timers: &mut Image) {
    timers.target = timers.target.min(timers.now + MOST_TIME);
    for place in 0..timers.entries.len() {
        let entry = timers.entries[place];
        let Some(position) = invoke_of(entry, &timers.records) else {
            continue;
        };
        let pace = timers.owner_of(entry).1.unwrap_or(Pace::NORMAL);
        let invoke = &mut timers.invokes[position];
        let period = invoke.repeat.period();
        if let When::At(deadline) = invoke.when
            && period > 0
            && !invoke.repeat.coalesces()
        {
            let overdue = pace.own_at(timers.now).saturating_sub(deadline) / period;
            let deadline = deadline + overdue.saturating_sub(MOST_PERIODS) * period;
            invoke.when = When::At(deadline);
            timers.entries[place] = Entry::new(deadline, Kind::Invoke, entry.index(), 0);
        }
    }
}

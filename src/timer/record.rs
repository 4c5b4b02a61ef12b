//! The record of one invoke.
//!
//! # Ground rules
//!
//! Most invokes fire once or are cancelled, and nothing else happens to them. They stay
//! [`Fixed`](Phase::Fixed), and one compare-and-swap on the [`State`] ends them. That word also
//! counts the record's uses, so the swap cannot hit a later invoke, and needs no pin.
//!
//! A deadline does not fit in that word. So before an invoke is paused, restarted or repeated, it
//! is made [`Movable`](Phase::Movable) for good. From then on, races are decided by
//! compare-and-swap on its [`When`].
//!
//! | Fields | Written by | Read by |
//! |---|---|---|
//! | `state` | the setter; by compare-and-swap while fixed; the driver, to retire and free it | any thread |
//! | `when` | the setter; then *guarded*, by compare-and-swap while movable | guarded |
//! | `owner`, `repeat`, the event | the setter, before the state; the driver clears `owner` | who finds it set |
//! | `older` | the setter, before linking; then the driver | guarded |
//! | `hint` | guarded | guarded |
//! | `serial`, `round` | the driver; `round` also by the setter | the driver; `serial` also by the setter |
//! | `newer` | the driver | the driver |
//! | `next_dead` | whoever ended the invoke; then the driver | the driver |
//!
//! A thread is guarded if it is the driver, or has pinned the records' epoch domain. The driver
//! retires a dead record; a grace period later it drops the event and frees it.

use std::num::NonZeroU64;
use std::time::Duration;

use super::entry::Entry;
use super::pace::Pace;
use super::time::{self, MIN_NANOS, NEVER};
use crate::error::Error;
use crate::raw::Key;
use crate::sync::Ordering::{Acquire, Relaxed, Release};
use crate::sync::{AtomicU32, AtomicU64};

const FLAG: u64 = 1 << 63;

/// A record that has served this many invokes is not reused, so no id ever comes back.
pub(crate) const MAX_USES: u32 = u32::MAX >> 2;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Phase {
    /// It has no event.
    Empty = 0,
    /// The invoke is over, and the event has yet to be dropped.
    Dead = 1,
    /// The invoke is set, and still has the deadline that it was set with.
    Fixed = 2,
    /// Its [`When`] says whether it is set.
    Movable = 3,
}

/// How many invokes a record has served before the present one, and that one's phase.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct State(u32);

impl State {
    #[inline]
    pub(super) const fn new(uses: u32, phase: Phase) -> Self {
        Self(uses << 2 | phase as u32)
    }

    #[inline]
    pub(super) const fn uses(self) -> u32 {
        self.0 >> 2
    }

    #[inline]
    pub(super) const fn is(self, phase: Phase) -> bool {
        self.0 & 3 == phase as u32
    }

    /// Whether it is fixed or movable.
    #[inline]
    pub(super) const fn may_be_set(self) -> bool {
        self.0 & Phase::Fixed as u32 != 0
    }
}

/// When an invoke fires. It is one word, so that firing, pausing and cancelling exclude each other.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum When {
    /// At this deadline.
    At(u64),
    /// This long after it is resumed.
    Paused(u64),
    /// Never again.
    Over,
}

impl When {
    /// Its deadline, or [`NEVER`] if it has none.
    #[inline]
    pub(crate) const fn deadline(self) -> u64 {
        match self {
            Self::At(deadline) => deadline,
            _ => NEVER,
        }
    }

    #[inline]
    const fn to_bits(self) -> u64 {
        match self {
            Self::At(deadline) => deadline,
            Self::Paused(delay) => FLAG | delay,
            Self::Over => u64::MAX,
        }
    }

    #[inline]
    const fn from_bits(bits: u64) -> Self {
        match bits {
            ..FLAG => Self::At(bits),
            u64::MAX => Self::Over,
            _ => Self::Paused(bits ^ FLAG),
        }
    }
}

/// An extra fact about a record: a short cut past the dead records in its list, or where a
/// repeat's deadline came from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Hint {
    None,
    /// On a dead record: a walk can skip to the older record with this id, since all in between are
    /// dead. If that one has been retired since, the id finds nothing and the hint is ignored.
    SkipTo(Key),
    /// On a dead record: all older ones are dead too.
    SkipAll,
    /// On a repeat that coalesces, or is sped up beyond the shortest period: this deadline may have
    /// skipped some *beats*, the times one period apart at which it would otherwise fire.
    Beat(u64),
}

impl Hint {
    /// An id never has the top bit set, since its generation is below 2³¹.
    #[inline]
    const fn to_bits(self) -> u64 {
        match self {
            Self::None => 0,
            Self::SkipTo(id) => id.to_bits(),
            Self::SkipAll => u64::MAX,
            Self::Beat(deadline) => FLAG | deadline,
        }
    }

    #[inline]
    const fn from_bits(bits: u64) -> Self {
        match NonZeroU64::new(bits) {
            None => Self::None,
            Some(id) if bits < FLAG => Self::SkipTo(Key::from_bits(id)),
            Some(NonZeroU64::MAX) => Self::SkipAll,
            Some(_) => Self::Beat(bits ^ FLAG),
        }
    }
}

/// Whether and how an invoke repeats: a period, and a flag for coalescing.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Repeat(u64);

impl Repeat {
    pub(crate) const ONCE: Self = Self(0);

    pub(crate) fn every(period: Duration, coalesce: bool) -> Result<Self, Error> {
        match time::nanos(period) {
            ..MIN_NANOS => Err(Error::PeriodTooShort),
            period => Ok(Self(if coalesce { FLAG | period } else { period })),
        }
    }

    #[inline]
    pub(crate) fn period(self) -> u64 {
        self.0 & !FLAG
    }

    #[inline]
    pub(crate) fn coalesces(self) -> bool {
        self.0 & FLAG != 0
    }
}

/// The index of another record, if any. Something else orders its accesses, or says so where not.
pub(super) struct Link(pub(super) AtomicU32);

impl Default for Link {
    fn default() -> Self {
        Self(AtomicU32::new(Self::NONE))
    }
}

impl Link {
    pub(super) const NONE: u32 = u32::MAX;

    #[inline]
    pub(super) fn get(&self) -> u32 {
        self.0.load(Relaxed)
    }

    #[inline]
    pub(super) fn set(&self, index: u32) {
        self.0.store(index, Relaxed);
    }
}

/// Its event follows it. With one of up to 8 bytes, the two fill one cache line.
#[derive(Default)]
pub(super) struct Record {
    state: AtomicU32,
    /// The serial number of the invoke's latest entry. An entry with any other stamp is stale.
    serial: AtomicU32,
    when: AtomicU64,
    /// The key of the object, or 0 from when the record is retired until it is set again.
    owner: AtomicU64,
    repeat: AtomicU64,
    hint: AtomicU64,
    /// The advance in which a coalescing invoke last fired, or 0.
    round: AtomicU32,
    /// Its neighbours in its slot's list. `newer` is none until the driver has filled it in.
    pub(super) older: Link,
    pub(super) newer: Link,
    pub(super) next_dead: Link,
}

impl Record {
    /// A free record that counts as having served `uses` invokes.
    pub(super) fn new(uses: u32) -> Self {
        Self {
            state: AtomicU32::new(State::new(uses, Phase::Empty).0),
            ..Self::default()
        }
    }

    /// For the owner of a free record, whose event it has written: sets the invoke, and returns its
    /// state.
    #[inline]
    pub(super) fn set(&self, owner: Key, when: When, repeat: Repeat) -> State {
        self.when.store(when.to_bits(), Relaxed);
        self.set_owner(Some(owner));
        self.repeat.store(repeat.0, Relaxed);
        self.round.store(0, Relaxed);
        self.set_hint(Hint::None);
        let before = State(self.state.load(Relaxed));
        debug_assert!(before.is(Phase::Empty), "a record has two owners");
        let state = State::new(before.uses(), Phase::Fixed);
        // Release pairs with the Acquire in `state`: a thread that finds the record by a forged id,
        // before it is in a list, still sees the fields above.
        self.state.store(state.0, Release);
        state
    }

    #[inline]
    pub(super) fn state(&self) -> State {
        // Acquire pairs with the Releases in `set`, `leave_fixed` and `set_state`.
        State(self.state.load(Acquire))
    }

    /// For the driver, and a record whose invoke is over.
    #[inline]
    pub(super) fn set_state(&self, state: State) {
        // Release pairs with the Acquire in `state`, for the same reason as in `leave_fixed`.
        self.state.store(state.0, Release);
    }

    /// Changes the phase from `Fixed` to `phase`, if the record is still in `state`. Returns
    /// whether it did.
    #[inline]
    pub(super) fn leave_fixed(&self, state: State, phase: Phase) -> bool {
        let new = State::new(state.uses(), phase);
        // Release pairs with the Acquires here and in `state`: a thread that finds that a timer has
        // fired also sees the clock at its deadline.
        (self
            .state
            .compare_exchange(state.0, new.0, Release, Acquire))
        .is_ok()
    }

    /// When the invoke fires. The caller must be guarded: it is the driver, or has pinned the
    /// records' epoch domain.
    #[inline]
    pub(super) fn when(&self) -> When {
        self.when_in(self.state())
    }

    /// As `when`, given a state that was just read.
    #[inline]
    pub(super) fn when_in(&self, state: State) -> When {
        // Acquire pairs with the Release in `change`.
        let bits = self.when.load(Acquire);
        When::from_bits(if state.may_be_set() { bits } else { u64::MAX })
    }

    /// For a guarded thread: replaces `when` with what `change` makes of it, unless that is `None`
    /// or the invoke is over.
    pub(super) fn change(&self, change: impl Fn(When) -> Option<When>) -> bool {
        let state = self.state();
        if state.is(Phase::Fixed) {
            self.leave_fixed(state, Phase::Movable);
        }
        let change = |bits| match When::from_bits(bits) {
            When::Over => None,
            when => change(when).map(When::to_bits),
        };
        // Release pairs with the Acquires here and in `when_in`: a thread that sees a new deadline
        // also sees the clock that it was counted from.
        self.state().is(Phase::Movable) && self.when.try_update(Release, Acquire, change).is_ok()
    }

    /// For a guarded thread: ends the invoke, if its `when` is `accepted`. Of any calls that race,
    /// one succeeds.
    #[inline]
    pub(super) fn end_if(&self, accepted: impl Fn(When) -> bool) -> bool {
        let state = self.state();
        let is_fixed = state.is(Phase::Fixed) && accepted(self.when_in(state));
        is_fixed && self.leave_fixed(state, Phase::Dead)
            || self.change(|when| accepted(when).then_some(When::Over))
    }

    /// The serial number of the invoke's latest entry.
    #[inline]
    pub(super) fn serial(&self) -> u32 {
        self.serial.load(Relaxed)
    }

    /// Whether the invoke is set, and `entry` is its latest entry and has its deadline.
    #[inline]
    pub(super) fn is_due_at(&self, entry: Entry) -> bool {
        // Whether an invoke was cancelled is hard to predict, so this has no branch.
        let is_set = self.state().may_be_set();
        let is_latest = self.serial() == entry.stamp();
        is_set & is_latest & (self.when.load(Relaxed) == When::At(entry.deadline).to_bits())
    }

    /// For the driver: makes the invoke's entries stale, and returns the stamp for a new one.
    #[inline]
    pub(super) fn next_serial(&self) -> u32 {
        let serial = self.serial().wrapping_add(1);
        self.serial.store(serial, Relaxed);
        serial
    }

    /// For the driver: claims the firing at `deadline`, in an advance that ends at `target`. A repeat
    /// does not fire again before `soonest`. All three are on its object's clock. Returns when the
    /// invoke fires next, or `None` if a racing call has cancelled, paused or moved it.
    #[inline]
    pub(super) fn claim(&self, deadline: u64, target: u64, soonest: u64) -> Option<When> {
        let (repeat, is_due) = (self.repeat(), |when| when == When::At(deadline));
        if repeat == Repeat::ONCE {
            return self.end_if(is_due).then_some(When::Over);
        }
        let period = repeat.period();
        let mut next = time::deadline(deadline, period);
        if repeat.coalesces() {
            let target = target.max(deadline);
            next = time::deadline(target - (target - deadline) % period, period);
        }
        if repeat.coalesces() || next < soonest {
            next = next.max(soonest);
            self.set_hint(Hint::Beat(next));
        }
        let next = When::At(next);
        (self.change(|when| is_due(when).then_some(next))).then_some(next)
    }

    /// For a guarded thread that is changing the object's pace. A repeat takes back the beats that it has
    /// skipped at the old pace, and skips those that come too fast at the new. If it is overdue, it owes no
    /// more firings than it did.
    pub(super) fn adapt_repeat(&self, [old, new]: [Pace; 2]) {
        let (period, now) = (self.repeat().period(), new.own);
        let soonest = new.soonest_after(new.anchor);
        let is_too_fast = time::deadline(now, period) < soonest;
        let is_plain = !is_too_fast && !matches!(self.hint(), Hint::Beat(_));
        if period == 0 || is_plain && old.scale <= 1.0 {
            return;
        }
        self.change(|when| {
            let When::At(deadline @ ..NEVER) = when else {
                return None;
            };
            let left = self.left_in_pause(deadline, deadline.saturating_sub(now));
            let owed = new.anchor.saturating_sub(old.pool_time(deadline)) / MIN_NANOS + 1;
            let next = (deadline.min(now + left))
                .max(now.saturating_sub(owed.saturating_mul(period)) * u64::from(old.scale > 1.0))
                .max(soonest * u64::from(is_too_fast));
            if next != deadline {
                self.set_hint(Hint::Beat(next));
            }
            Some(When::At(next))
        });
    }

    /// For the driver: whether to call the handler for a firing that it has claimed in advance
    /// number `round`. A coalescing invoke runs at most once in an advance, even if it is resumed
    /// or restarted and comes due again.
    #[inline]
    pub(super) fn runs_in(&self, round: u32) -> bool {
        let has_run = self.repeat().coalesces() && self.round.load(Relaxed) == round;
        self.round.store(round, Relaxed);
        !has_run
    }

    /// The delay to store when pausing, given the time `left` until `deadline`. A repeat's deadline may
    /// be several periods away, because the advance has skipped beats. It then resumes with only the
    /// time to its very next beat.
    pub(super) fn left_in_pause(&self, deadline: u64, left: u64) -> u64 {
        let may_have_skipped = self.hint() == Hint::Beat(deadline) && deadline < NEVER;
        let repeat = self.repeat();
        match left.checked_sub(1).filter(|_| may_have_skipped) {
            Some(less) if repeat.coalesces() => less % repeat.period() + 1,
            Some(_) => left.min(repeat.period()),
            None => left,
        }
    }

    /// Whether its deadline may have skipped beats, given when it fires.
    pub(super) fn is_on_beat(&self, when: When) -> bool {
        matches!(when, When::At(deadline) if self.hint() == Hint::Beat(deadline))
    }

    #[inline]
    pub(super) fn hint(&self) -> Hint {
        Hint::from_bits(self.hint.load(Relaxed))
    }

    #[inline]
    pub(super) fn set_hint(&self, hint: Hint) {
        self.hint.store(hint.to_bits(), Relaxed);
    }

    #[inline]
    pub(super) fn owner(&self) -> Option<Key> {
        NonZeroU64::new(self.owner.load(Relaxed)).map(Key::from_bits)
    }

    #[inline]
    pub(super) fn repeat(&self) -> Repeat {
        Repeat(self.repeat.load(Relaxed))
    }

    #[inline]
    pub(super) fn set_owner(&self, owner: Option<Key>) {
        self.owner.store(owner.map_or(0, Key::to_bits), Relaxed);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn when_survives_packing() {
        let times = [0, 1, NEVER].into_iter();
        let set = times.flat_map(|time| [When::At(time), When::Paused(time)]);
        for when in set.chain([When::Over]) {
            assert_eq!(When::from_bits(when.to_bits()), when);
        }
    }

    #[test]
    fn a_hint_survives_packing() {
        let ids = [Key::new(0, 1), Key::new(u32::MAX, u32::MAX >> 1)].map(Hint::SkipTo);
        let others = [Hint::None, Hint::SkipAll, Hint::Beat(0), Hint::Beat(NEVER)];
        for hint in ids.into_iter().chain(others) {
            assert_eq!(Hint::from_bits(hint.to_bits()), hint);
        }
    }
}

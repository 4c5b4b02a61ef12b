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
//! | `state` | the setter; by compare-and-swap while fixed; the driver, to retire it | any thread |
//! | `when` | the setter; then *guarded*, by compare-and-swap while movable | guarded; `trim` |
//! | `owner`, `repeat`, `event` | the setter, before the state | who finds it set |
//! | `next` | the setter, before linking; then the driver | guarded |
//! | `hint` | guarded | guarded |
//! | `serial`, `round` | the driver; `round` also by the setter | the driver; `trim` |
//! | `previous` | the driver; whoever allocates the record | the same |
//! | `link` | whoever ended the invoke; then the driver | the driver; a pop of the free list |
//!
//! A thread is guarded if it is the driver, or has pinned the records' epoch domain. The driver
//! retires a dead record; a grace period later it drops the event and frees it.

use std::cell::UnsafeCell;
use std::num::NonZeroU64;
use std::time::Duration;

use crate::error::Error;
use crate::raw::{Key, Link, Linked, NIL};
use crate::sync::Ordering::{Acquire, Relaxed, Release};
use crate::sync::{AtomicU32, AtomicU64};
use crate::timer::entry::Entry;
use crate::timer::time::{self, MIN_NANOS, NEVER};

const FLAG: u64 = 1 << 63;

/// A record that has served this many invokes is not reused, so no id ever comes back.
pub(crate) const MAX_USES: u32 = u32::MAX >> 2;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(in crate::timer) enum Phase {
    /// The invoke is over, or the record is free.
    Dead = 0,
    /// The invoke is set, and still has the deadline that it was set with.
    Fixed = 1,
    /// Its [`When`] says whether it is set.
    Movable = 2,
}

/// How many invokes a record has served before the present one, and that one's phase.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(in crate::timer) struct State(u32);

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
    pub(in crate::timer) const fn is(self, phase: Phase) -> bool {
        self.0 & 3 == phase as u32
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
/// coalescing invoke's deadline came from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in crate::timer) enum Hint {
    None,
    /// On a dead record: a walk can skip to the older record with this id, since all in between are
    /// dead. If that one has been retired since, the id finds nothing and the hint is ignored.
    SkipTo(Key),
    /// On a dead record: all older ones are dead too.
    SkipAll,
    /// On a coalescing invoke: the driver chose this deadline, and may have skipped some *beats*,
    /// the times one period apart at which it would otherwise fire.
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

/// With an event of up to 8 bytes, tag included, it fills one cache line.
pub(in crate::timer) struct Record<E> {
    state: AtomicU32,
    /// The serial number of the invoke's latest entry. An entry with any other stamp is stale.
    serial: AtomicU32,
    when: AtomicU64,
    /// The key of the object.
    owner: AtomicU64,
    repeat: AtomicU64,
    hint: AtomicU64,
    /// The advance in which a coalescing invoke last fired, or 0.
    round: AtomicU32,
    /// The next older record in the slot's list.
    pub(in crate::timer) next: Link,
    /// The next newer record in that list, or `NIL` if there is none or the driver has not filled
    /// it in yet. From when the record is retired until it is reused, this is instead the next
    /// record of its batch.
    pub(super) previous: Link,
    /// The next record of a dead queue, or the first record of the next batch.
    link: Link,
    event: UnsafeCell<Option<E>>,
}

impl<E> Default for Record<E> {
    fn default() -> Self {
        Self {
            state: AtomicU32::new(State::new(0, Phase::Dead).0),
            serial: AtomicU32::new(0),
            when: AtomicU64::new(When::Over.to_bits()),
            owner: AtomicU64::new(0),
            repeat: AtomicU64::new(0),
            hint: AtomicU64::new(0),
            round: AtomicU32::new(0),
            next: Link::default(),
            previous: Link::default(),
            link: Link::default(),
            event: UnsafeCell::new(None),
        }
    }
}

impl<E> Linked for Record<E> {
    #[inline]
    fn link(&self) -> &Link {
        &self.link
    }
}

impl<E> Record<E> {
    /// Sets the invoke, and returns its state.
    ///
    /// # Safety
    ///
    /// The caller must have just allocated the record.
    #[inline]
    pub(in crate::timer) unsafe fn set(
        &self,
        owner: Key,
        when: When,
        repeat: Repeat,
        event: E,
    ) -> State {
        self.when.store(when.to_bits(), Relaxed);
        self.owner.store(owner.to_bits(), Relaxed);
        self.repeat.store(repeat.0, Relaxed);
        self.round.store(0, Relaxed);
        self.set_hint(Hint::None);
        // SAFETY: the record is free, so nobody reads the event, and it has none to drop.
        unsafe { self.event.get().write(Some(event)) };
        let state = State::new(State(self.state.load(Relaxed)).uses(), Phase::Fixed);
        // Release pairs with the Acquire in `state`: a thread that finds the record by a forged id,
        // before it is in a list, still sees the fields above.
        self.state.store(state.0, Release);
        state
    }

    #[inline]
    pub(in crate::timer) fn state(&self) -> State {
        // Acquire pairs with the Releases in `set`, `leave_fixed` and `set_uses`.
        State(self.state.load(Acquire))
    }

    /// For the driver: makes the record dead, and sets the number of invokes that it has served.
    #[inline]
    pub(super) fn set_uses(&self, uses: u32) {
        // Release pairs with the Acquire in `state`, for the same reason as in `leave_fixed`.
        self.state.store(State::new(uses, Phase::Dead).0, Release);
    }

    /// Changes the phase from `Fixed` to `phase`, if the record is still in `state`. Returns
    /// whether it did.
    #[inline]
    pub(in crate::timer) fn leave_fixed(&self, state: State, phase: Phase) -> bool {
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
    pub(in crate::timer) fn when(&self) -> When {
        self.when_in(self.state())
    }

    /// As `when`, given a state that was just read.
    #[inline]
    pub(in crate::timer) fn when_in(&self, state: State) -> When {
        // Acquire pairs with the Release in `change`.
        let bits = self.when.load(Acquire);
        When::from_bits(if state.is(Phase::Dead) {
            u64::MAX
        } else {
            bits
        })
    }

    /// For the driver: the bits of `when`, if `state` was just read and is fixed. They are a
    /// deadline if they are below [`NEVER`]. A racing call may have changed them since, but will
    /// then send a notice or leave the entry stale.
    #[inline]
    pub(in crate::timer) fn fixed_when(&self, state: State) -> Option<u64> {
        state.is(Phase::Fixed).then(|| self.when.load(Relaxed))
    }

    /// For a guarded thread: replaces `when` with what `change` makes of it, unless that is `None`
    /// or the invoke is over.
    pub(in crate::timer) fn change(&self, change: impl Fn(When) -> Option<When>) -> bool {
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
    pub(in crate::timer) fn end_if(&self, accepted: impl Fn(When) -> bool) -> bool {
        let state = self.state();
        let is_fixed = state.is(Phase::Fixed) && accepted(self.when_in(state));
        is_fixed && self.leave_fixed(state, Phase::Dead)
            || self.change(|when| accepted(when).then_some(When::Over))
    }

    /// For the driver: the serial number of the invoke's latest entry.
    #[inline]
    pub(in crate::timer) fn serial(&self) -> u32 {
        self.serial.load(Relaxed)
    }

    /// Whether the invoke is set, and `entry` is its latest entry and has its deadline.
    #[inline]
    pub(in crate::timer) fn is_due_at(&self, entry: Entry) -> bool {
        // Whether an invoke was cancelled is hard to predict, so this has no branch.
        let is_set = !self.state().is(Phase::Dead);
        let is_latest = self.serial() == entry.timer.stamp();
        is_set & is_latest & (self.when.load(Relaxed) == When::At(entry.deadline).to_bits())
    }

    /// For the driver: makes the invoke's entries stale, and returns the stamp for a new one.
    #[inline]
    pub(in crate::timer) fn next_serial(&self) -> u32 {
        let serial = self.serial().wrapping_add(1);
        self.serial.store(serial, Relaxed);
        serial
    }

    /// For the driver: claims the firing at `deadline`, in an advance that ends at `target`.
    /// Returns when the invoke fires next, or `None` if a racing call has cancelled, paused or
    /// moved it.
    #[inline]
    pub(in crate::timer) fn claim(&self, deadline: u64, target: u64) -> Option<When> {
        let (repeat, is_due) = (self.repeat(), |when| when == When::At(deadline));
        if repeat == Repeat::ONCE {
            return self.end_if(is_due).then_some(When::Over);
        }
        let period = repeat.period();
        let mut next = time::deadline(deadline, period);
        if repeat.coalesces() {
            next = time::deadline(target - (target - deadline) % period, period);
            self.set_hint(Hint::Beat(next));
        }
        let next = When::At(next);
        (self.change(|when| is_due(when).then_some(next))).then_some(next)
    }

    /// For the driver: whether to call the handler for a firing that it has claimed in advance
    /// number `round`. A coalescing invoke runs at most once in an advance, even if it is resumed
    /// or restarted and comes due again.
    #[inline]
    pub(in crate::timer) fn take_turn(&self, round: u32) -> bool {
        let has_run = self.repeat().coalesces() && self.round.load(Relaxed) == round;
        self.round.store(round, Relaxed);
        !has_run
    }

    /// The delay to store when pausing, given the time `left` until `deadline`. A coalescing
    /// invoke's deadline may be several periods away, because the advance has skipped beats. It
    /// then resumes with only the time to its very next beat.
    pub(in crate::timer) fn left_in_pause(&self, deadline: u64, left: u64) -> u64 {
        let may_have_skipped = self.hint() == Hint::Beat(deadline) && deadline < NEVER;
        match left.checked_sub(1).filter(|_| may_have_skipped) {
            Some(less) => less % self.repeat().period() + 1,
            None => left,
        }
    }

    #[inline]
    pub(in crate::timer) fn hint(&self) -> Hint {
        Hint::from_bits(self.hint.load(Relaxed))
    }

    #[inline]
    pub(in crate::timer) fn set_hint(&self, hint: Hint) {
        self.hint.store(hint.to_bits(), Relaxed);
    }

    /// `None` for a record that was never set.
    #[inline]
    pub(in crate::timer) fn owner(&self) -> Option<Key> {
        NonZeroU64::new(self.owner.load(Relaxed)).map(Key::from_bits)
    }

    #[inline]
    pub(in crate::timer) fn repeat(&self) -> Repeat {
        Repeat(self.repeat.load(Relaxed))
    }

    /// For a restore: makes it dead and in no list, and sets the number of invokes that it has
    /// served.
    pub(super) fn clear(&self, uses: u32) {
        self.set_uses(uses);
        self.owner.store(0, Relaxed);
        self.next.set(NIL);
        self.previous.set(NIL);
    }

    /// For the driver of `source`: copies its number of uses and its serial number. `self` must not
    /// be shared yet.
    pub(super) fn copy_counts(&self, source: &Self) {
        self.set_uses(source.state().uses());
        self.serial.store(source.serial.load(Relaxed), Relaxed);
    }

    /// # Safety
    ///
    /// The caller must have found the record set, and must keep it from being freed while it uses
    /// the event: by a pin from before, or by being the driver.
    #[inline]
    pub(in crate::timer) unsafe fn event(&self) -> Option<&E> {
        // SAFETY: the event is written only before the record is set and after the grace period.
        unsafe { (*self.event.get()).as_ref() }
    }

    /// # Safety
    ///
    /// Nobody else may be able to reach the event.
    #[inline]
    pub(super) unsafe fn take_event(&self) -> Option<E> {
        // SAFETY: passed on to the caller.
        unsafe { (*self.event.get()).take() }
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

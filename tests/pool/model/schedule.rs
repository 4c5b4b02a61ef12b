//! The model of a pool's clock and timers: a sorted map.

use std::collections::BTreeMap;
use std::time::Duration;

use bandolier::{Handle, MIN_PERIOD, TimerId};

use super::ops::Span;
use super::own_time::{NEVER, OwnClock};
use super::picked;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Timer {
    pub owner: Handle<u64>,
    /// `None` for a lifespan.
    pub invoke: Option<(TimerId, u32)>,
    pub period: Option<Duration>,
    pub coalesces: bool,
    pub firings: u32,
    /// The advance in which it last fired.
    pub round: u64,
    /// Whether its deadline may have skipped beats.
    pub on_beat: bool,
    /// On its object's clock.
    pub deadline: Duration,
    /// If it was set in an advance: the number of that, and the time before which it sits that out.
    pub too_soon: (u64, Duration),
    /// Counts the times that a timer was set.
    pub rank: u64,
}

impl Timer {
    pub fn lifespan(owner: Handle<u64>) -> Self {
        Self {
            owner,
            invoke: None,
            period: None,
            coalesces: false,
            firings: 0,
            round: 0,
            on_beat: false,
            deadline: Duration::ZERO,
            too_soon: (0, Duration::ZERO),
            rank: 0,
        }
    }

    /// The time that it has left at its object's time `now`, without the beats that it has skipped.
    fn until_next_beat(&self, now: Duration) -> Duration {
        let left = self.deadline.saturating_sub(now);
        match self.period.filter(|_| self.on_beat) {
            Some(period) if self.coalesces => {
                let skipped = left.as_nanos().saturating_sub(1) / period.as_nanos();
                left - Duration::from_nanos((skipped * period.as_nanos()) as u64)
            }
            Some(period) => left.min(period),
            None => left,
        }
    }

    pub fn id(&self) -> Option<TimerId> {
        self.invoke.map(|(id, _)| id)
    }

    pub fn is_lifespan_of(&self, owner: Handle<u64>) -> bool {
        self.owner == owner && self.invoke.is_none()
    }

    /// Whether this is an invoke of `owner`, with `event` if there is one.
    pub fn is_invoke_of(&self, owner: Handle<u64>, event: Option<u32>) -> bool {
        let matches = |(_, own)| event.is_none_or(|event| event == own);
        self.owner == owner && self.invoke.is_some_and(matches)
    }
}

#[derive(Default)]
pub struct Schedule {
    pub now: Duration,
    /// Where the advance in progress will end.
    target: Option<Duration>,
    /// By deadline, then by the order in which they were set.
    running: BTreeMap<(Duration, u64), Timer>,
    sets: u64,
    /// How many advances have begun.
    round: u64,
    /// The serial numbers of timers that must sit out the advance in progress.
    deferred: Vec<u64>,
    /// With the time that they have left.
    paused: Vec<(Duration, Timer)>,
    clocks: BTreeMap<Handle<u64>, OwnClock>,
    /// Whether this pool has had a change of scale.
    pub has_scaled: bool,
}

impl Schedule {
    pub fn length(&self, span: Span) -> Duration {
        let now = self.now.as_nanos() as u64;
        let until = |time: u64, miss| time.saturating_add_signed(miss).saturating_sub(now);
        Duration::from_nanos(match span {
            Span::Nanos(nanos) => nanos,
            Span::ToBoundary { bit, miss } => until((now + 1).next_multiple_of(1 << bit), miss),
            Span::ToDeadline { timer, miss } => {
                let deadlines = Vec::from_iter(
                    self.running
                        .keys()
                        .rev()
                        .map(|key| key.0)
                        .filter(|&it| it < NEVER),
                );
                // Slow objects' deadlines would otherwise lead to the end of the clock.
                let until = |time: Duration| until(time.as_nanos() as u64, miss).min(1 << 56);
                picked(&deadlines, timer).map_or(0, until)
            }
        })
    }

    pub fn clock_of(&self, owner: Handle<u64>) -> OwnClock {
        self.clocks.get(&owner).copied().unwrap_or(OwnClock::NORMAL)
    }

    fn own_now(&self, timer: &Timer) -> Duration {
        self.clock_of(timer.owner).at(self.now)
    }

    pub fn set(&mut self, delay: Duration, mut timer: Timer) {
        (timer.on_beat, timer.deadline, timer.rank) =
            (false, self.own_now(&timer) + delay, self.sets);
        timer.too_soon = self
            .target
            .map_or_else(Default::default, |_| (self.round, self.now + MIN_PERIOD));
        self.insert(timer);
    }

    fn insert(&mut self, timer: Timer) {
        let (due, (round, too_soon)) = (
            self.clock_of(timer.owner).due(timer.deadline),
            timer.too_soon,
        );
        self.sets += 1;
        self.running.insert((due, self.sets), timer);
        if self.target.is_some() && round == self.round && due < too_soon {
            self.deferred.push(self.sets);
        }
    }

    /// The earliest own time at which a repeat may fire that has just fired at `time`.
    fn soonest(clock: OwnClock, time: Duration) -> Duration {
        clock.at(time + MIN_PERIOD) * u32::from(clock.setting(time).0 > 4)
    }

    /// Until its first change of scale, a pool does not note when handlers have set their timers.
    pub fn can_follow_a_scale(&self) -> bool {
        self.has_scaled || self.target.is_none()
    }

    pub fn scale(&mut self, owner: Handle<u64>, quarters: u32, lasting: Option<Duration>) {
        let (old, since) = (self.clock_of(owner), self.now);
        let (until, own) = (lasting.map_or(NEVER, |it| since + it), old.at(since));
        let (quarters, until) = OwnClock {
            quarters,
            until,
            since,
            own,
        }
        .setting(since);
        if (quarters, until) == old.setting(since) {
            return;
        }
        let clock = OwnClock {
            quarters,
            until,
            since,
            own,
        };
        self.clocks.insert(owner, clock);
        self.has_scaled = true;
        let timers = self.running.extract_if(.., |_, timer| timer.owner == owner);
        let (mut timers, soonest) = (
            Vec::from_iter(timers.map(|it| it.1)),
            Self::soonest(clock, since),
        );
        for timer in &mut timers {
            let Some(period) = timer.period else { continue };
            let deadline = timer.deadline.min(own + timer.until_next_beat(own));
            let late = since.saturating_sub(old.due(timer.deadline));
            let owed = (late.as_nanos() / MIN_PERIOD.as_nanos()) as u32 + 1;
            let oldest = own.saturating_sub(period.saturating_mul(owed));
            timer.deadline = deadline;
            if old.quarters > 4 && deadline < oldest {
                (timer.deadline, timer.on_beat) = (oldest, true);
            }
            if own + period < soonest && deadline < soonest {
                (timer.deadline, timer.on_beat) = (soonest, true);
            }
        }
        let record = |timer: &Timer| {
            timer
                .id()
                .filter(|_| timer.on_beat)
                .map(|id| id.to_bits() as u32)
        };
        timers.sort_by_key(|timer| (timer.deadline, record(timer), timer.rank));
        timers.into_iter().for_each(|timer| self.insert(timer));
    }

    /// Every timer, with the time that it has left.
    pub fn all(&self) -> impl Iterator<Item = (Duration, Timer)> {
        let left = |timer: &Timer| (timer.deadline.saturating_sub(self.own_now(timer)), *timer);
        self.running
            .values()
            .map(left)
            .chain(self.paused.iter().copied())
    }

    pub fn left(&self, wanted: impl Fn(&Timer) -> bool) -> Option<Duration> {
        self.all().find(|(_, t)| wanted(t)).map(|(left, _)| left)
    }

    pub fn cancel(&mut self, wanted: impl Fn(&Timer) -> bool) -> usize {
        let running = self.running.extract_if(.., |_, timer| wanted(timer));
        running.count() + self.paused.extract_if(.., |(_, t)| wanted(t)).count()
    }

    pub fn is_paused(&self, id: TimerId) -> bool {
        self.paused.iter().any(|(_, timer)| timer.id() == Some(id))
    }

    fn remove_running(&mut self, id: TimerId) -> Option<Timer> {
        let mut found = self.running.extract_if(.., |_, t| t.id() == Some(id));
        Some(found.next()?.1)
    }

    pub fn pause(&mut self, id: TimerId) -> bool {
        let found = self.remove_running(id);
        (self.paused)
            .extend(found.map(|timer| (timer.until_next_beat(self.own_now(&timer)), timer)));
        found.is_some()
    }

    pub fn restart(&mut self, id: TimerId, delay: Duration) -> bool {
        if let Some(paused) = self.paused.iter_mut().find(|(_, t)| t.id() == Some(id)) {
            paused.0 = delay;
            return true;
        }
        let found = self.remove_running(id);
        found.map(|timer| self.set(delay, timer)).is_some()
    }

    pub fn resume(&mut self, id: TimerId) -> bool {
        let found = self
            .paused
            .extract_if(.., |(_, t)| t.id() == Some(id))
            .next();
        found.map(|(left, timer)| self.set(left, timer)).is_some()
    }

    pub fn begin_advance(&mut self, dt: Duration) {
        self.target = Some(self.now + dt);
        self.round += 1;
    }

    /// When the next timer fires, leaving aside those that must sit out the advance in progress.
    pub fn next_deadline(&self) -> Option<Duration> {
        let first = self
            .running
            .keys()
            .find(|key| !self.deferred.contains(&key.1));
        first
            .map(|key| key.0.max(self.now))
            .filter(|&time| time < NEVER)
    }

    /// Steps the clock to the next firing of the advance in progress, and returns its time.
    pub fn fire(&mut self) -> Option<(Duration, Timer)> {
        self.fire_by(self.target.unwrap())
    }

    /// As `fire`, if that is no later than `limit`.
    pub fn fire_by(&mut self, limit: Duration) -> Option<(Duration, Timer)> {
        let target = self.target.unwrap();
        let due = ..=(limit, u64::MAX);
        let next = self
            .running
            .extract_if(due, |key, _| !self.deferred.contains(&key.1));
        let ((deadline, _), mut timer) = { next }.next()?;
        self.now = self.now.max(deadline);
        let is_skipped = timer.coalesces && timer.round == self.round;
        timer.firings += u32::from(!is_skipped);
        (timer.round, timer.too_soon, timer.rank) = (self.round, Default::default(), self.sets);

        if let Some(period) = timer.period {
            let clock = self.clock_of(timer.owner);
            let missed =
                clock.at(target).saturating_sub(timer.deadline).as_nanos() / period.as_nanos();
            let beats = 1 + if timer.coalesces { missed } else { 0 };
            let next = timer.deadline + Duration::from_nanos((beats * period.as_nanos()) as u64);
            timer.deadline = next.max(Self::soonest(clock, deadline));
            timer.on_beat = timer.coalesces || timer.deadline > next;
            self.insert(timer);
        }
        match is_skipped {
            true => self.fire_by(limit),
            false => Some((self.now, timer)),
        }
    }

    pub fn end_advance(&mut self) {
        assert_eq!(self.fire(), None, "a timer that was due did not fire");
        self.now = self.target.take().unwrap();
        self.deferred.clear();
    }
}

//! The model of a pool's clock and timers: a sorted map.

use std::collections::BTreeMap;
use std::time::Duration;

use bandolier::{Handle, MIN_PERIOD, TimerId};

use super::ops::Span;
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
    /// Whether its deadline follows from its last firing, and not from a call.
    pub on_beat: bool,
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
}

impl Schedule {
    pub fn length(&self, span: Span) -> Duration {
        let now = self.now.as_nanos() as u64;
        let until = |time: u64, miss| time.saturating_add_signed(miss).saturating_sub(now);
        Duration::from_nanos(match span {
            Span::Nanos(nanos) => nanos,
            Span::ToBoundary { bit, miss } => until((now + 1).next_multiple_of(1 << bit), miss),
            Span::ToDeadline { timer, miss } => {
                let deadlines = Vec::from_iter(self.running.keys().rev().map(|key| key.0));
                picked(&deadlines, timer).map_or(0, |time| until(time.as_nanos() as u64, miss))
            }
        })
    }

    pub fn set(&mut self, delay: Duration, timer: Timer) {
        let on_beat = false;
        self.insert(self.now + delay, Timer { on_beat, ..timer });
        if self.target.is_some() && delay < MIN_PERIOD {
            self.deferred.push(self.sets);
        }
    }

    fn insert(&mut self, deadline: Duration, timer: Timer) {
        self.sets += 1;
        self.running.insert((deadline, self.sets), timer);
    }

    /// Every timer, with the time that it has left.
    pub fn all(&self) -> impl Iterator<Item = (Duration, Timer)> {
        let running = self.running.iter();
        let running = running.map(|(key, &timer)| (key.0.saturating_sub(self.now), timer));
        running.chain(self.paused.iter().copied())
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

    fn remove_running(&mut self, id: TimerId) -> Option<(Duration, Timer)> {
        let mut found = self.running.extract_if(.., |_, t| t.id() == Some(id));
        let (key, timer) = found.next()?;
        Some((key.0.saturating_sub(self.now), timer))
    }

    pub fn pause(&mut self, id: TimerId) -> bool {
        let Some((mut left, timer)) = self.remove_running(id) else {
            return false;
        };
        // The beats that this advance would have skipped are not kept.
        if let Some(period) = timer.period.filter(|_| timer.on_beat) {
            let skipped = left.as_nanos().saturating_sub(1) / period.as_nanos();
            left -= Duration::from_nanos((skipped * period.as_nanos()) as u64);
        }
        self.paused.push((left, timer));
        true
    }

    pub fn restart(&mut self, id: TimerId, delay: Duration) -> bool {
        if let Some(paused) = self.paused.iter_mut().find(|(_, t)| t.id() == Some(id)) {
            paused.0 = delay;
            return true;
        }
        let found = self.remove_running(id);
        found.map(|(_, timer)| self.set(delay, timer)).is_some()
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
        first.map(|key| key.0.max(self.now))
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
        (timer.round, timer.on_beat) = (self.round, true);

        if let Some(period) = timer.period {
            let missed = (target - deadline).as_nanos() / period.as_nanos();
            let beats = 1 + if timer.coalesces { missed } else { 0 };
            let wait = Duration::from_nanos((beats * period.as_nanos()) as u64);
            self.insert(deadline + wait, timer);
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

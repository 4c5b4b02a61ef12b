//! Closes the holes that the dead leave in the roster, a few at a time.
//!
//! A *sweep* moves a gap from the first position to the last. The gap swallows each hole that it meets,
//! each actor hops over it, and at the end it is cut off. Burials and ticks pay for the steps, in
//! proportion to what they cost themselves, so no one call pays for the whole world.

use std::mem;
use std::ops::Range;

use super::{Link, Roster};
use crate::world::Actor;
use crate::world::levels::Levels;

/// The steps that one burial pays for. A sweep is over before a tenth more of the roster has died.
const STEPS_PER_BURIAL: usize = 16;

/// In how many ticks a sweep is over if nobody dies.
const TICKS_PER_SWEEP: usize = 8;

#[derive(Default)]
pub(super) struct Holes {
    pub(super) count: usize,
    /// How many the ticks have stepped over since the last sweep.
    passed: usize,
    /// How many steps the present call has paid for.
    steps: usize,
    /// `None` between two sweeps.
    gap: Option<Range<usize>>,
}

impl Holes {
    pub(super) fn add(&mut self) {
        self.count += 1;
        self.steps = self.steps.saturating_add(STEPS_PER_BURIAL);
    }
}

impl<A: Actor> Roster<A> {
    /// Notes that a tick has stepped over every hole.
    pub(in crate::world) fn pass_holes(&mut self) {
        let holes = &mut self.holes;
        let steps = (self.rows.len() + holes.count).div_ceil(TICKS_PER_SWEEP);
        holes.steps = holes.steps.saturating_add(steps);
        holes.passed = holes.passed.saturating_add(holes.count);
    }

    /// Takes the steps that have been paid for. No actor may be busy or in a queue.
    ///
    /// A sweep starts once a quarter of the roster is holes. Fewer are closed once stepping over them,
    /// at a mispredicted branch each, has cost the ticks more than closing them would.
    pub(in crate::world) fn close_holes(&mut self, levels: &mut Levels<A>) {
        let len = self.rows.len();
        let holes = &mut self.holes;
        let steps = mem::take(&mut holes.steps);
        let mut gap = match holes.gap.take() {
            Some(gap) => gap,
            None if holes.count > len / 4 || holes.passed / 2 > len => 0..0,
            None => return,
        };
        for _ in 0..steps {
            if gap.end < self.rows.len() {
                if !self.is_buried(gap.end) {
                    self.move_to_hole(gap.end, gap.start, levels);
                    gap.start += 1;
                }
                gap.end += 1;
            } else if gap.next_back().is_some() {
                self.pop_hole();
            } else {
                break;
            }
        }
        if gap.start < self.rows.len() {
            self.holes.gap = Some(gap);
        } else {
            self.holes.passed = 0;
        }
    }

    fn move_to_hole(&mut self, from: usize, hole: usize, levels: &mut Levels<A>) {
        if from == hole {
            return;
        }
        // If a worker has destroyed the actor, a later one may have its index.
        let position = &mut self.positions[self.rows[from].handle.index()];
        if *position == Link::to(from) {
            *position = Link::to(hole);
        }
        self.phases.swap(from, hole);
        self.rows.swap(from, hole);
        self.bodies.swap(from, hole);
        self.links.move_to_hole(from, hole, levels);
    }

    fn pop_hole(&mut self) {
        self.phases.pop();
        self.rows.pop();
        self.bodies.pop();
        self.links.pop();
        self.holes.count -= 1;
    }
}

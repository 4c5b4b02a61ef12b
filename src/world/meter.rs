//! Counts work against a [`Budget`].

use std::time::Instant;

use crate::Budget;

/// What one step of work has done.
#[derive(Clone, Copy)]
pub(super) enum Cost {
    /// It ran the hooks of one actor.
    Hooks,
    /// It ran none.
    Bookkeeping,
}

/// How much of a budget has been spent.
pub(super) struct Meter {
    budget: Budget,
    /// `None` if the budget is not one of time, or is longer than the clock can count.
    deadline: Option<Instant>,
    /// In steps of bookkeeping.
    spent: u64,
    pub(super) is_spent: bool,
}

impl Meter {
    /// How many steps of bookkeeping count as one object, and share one reading of the clock.
    pub(super) const STEPS_PER_OBJECT: u64 = 64;

    pub(super) fn new(budget: Budget) -> Self {
        Self {
            budget,
            deadline: (budget.time).and_then(|limit| Instant::now().checked_add(limit)),
            spent: 0,
            is_spent: false,
        }
    }

    pub(super) fn charge(&mut self, cost: Cost) {
        let objects_before = self.spent / Self::STEPS_PER_OBJECT;
        self.spent += match cost {
            Cost::Hooks => Self::STEPS_PER_OBJECT,
            Cost::Bookkeeping => 1,
        };
        let objects = self.spent / Self::STEPS_PER_OBJECT;
        self.is_spent = objects > objects_before
            && (objects >= self.budget.objects as u64
                || self.deadline.is_some_and(|it| Instant::now() >= it));
    }

    /// The budget for a later stage of the same call: the time that is left, or as many objects again.
    pub(super) fn next_stage(&self) -> Budget {
        match self.deadline {
            Some(deadline) => Budget::time(deadline.saturating_duration_since(Instant::now())),
            None => self.budget,
        }
    }
}

//! A shard's stack of idle objects.
//!
//! Only the shard's owner pushes and pops. A pool uses all its caches in one of two ways:
//!
//! - *Private*, without `max`: nobody else takes from it, so a pop needs no read-modify-write.
//! - *Shared*, with `max`: anyone may steal. An object is taken by clearing its cell's stamp, so a
//!   push is still plain stores and a pop is one swap. A thief leaves a *hole*, which the owner
//!   skips. Objects do not move in or out in batches, since a thread that was preempted in the
//!   middle would keep a whole batch from the others. Instead a shared cache is much deeper, which
//!   does no harm as all of it can be stolen.
//!
//! A cell holds the same two words as a lease, so acquiring and returning are each a copy.
//! Acquiring also spends a [credit](super::counters), and returning earns one. The credit shares a
//! word with the length of the stack, so that one test and one store cover both.

use std::hint;
use std::ptr::NonNull;

use crate::error::Error;
use crate::raw::util::counter::Counter;
use crate::raw::util::stack::BATCH;
use crate::sync::Ordering::{AcqRel, Acquire, Relaxed, Release};
use crate::sync::{AtomicPtr, AtomicU64, AtomicUsize, fence, shrunk};

const PRIVATE_CAPACITY: usize = BATCH;
const MAX_SHARED_CAPACITY: usize = shrunk(1024, 2);

/// How many idle objects move between a private cache and the idle set at a time. It is half a
/// cache, so that a thread that hovers at either end does not move them back and forth.
pub(crate) const REFILL: usize = PRIVATE_CAPACITY / 2;

/// The most credit that a shard keeps.
pub(crate) const MAX_CREDIT: usize = 64;

/// An object in the form that a lease has it: its address and a tag.
#[derive(Clone, Copy)]
pub(crate) struct Entry {
    pub(crate) object: NonNull<u8>,
    /// See [`Shard::tag`](super::state::Shard::tag).
    pub(crate) tag: usize,
}

struct Cell {
    /// It is never null.
    object: AtomicPtr<u8>,
    tag: AtomicUsize,
    /// In a shared cache: the [`State`] just after this cell was pushed, or 0 once it is taken. A
    /// stamp repeats only after 2³⁹ puts, so a thief whose compare-and-swap clears it knows that
    /// the cell was not rewritten while it read the entry.
    stamp: AtomicU64,
}

impl Default for Cell {
    fn default() -> Self {
        Self {
            object: AtomicPtr::new(NonNull::dangling().as_ptr()),
            tag: AtomicUsize::new(0),
            stamp: AtomicU64::new(0),
        }
    }
}

impl Cell {
    #[inline]
    fn get(&self) -> Entry {
        Entry {
            // SAFETY: every value that it has had was a `NonNull`.
            object: unsafe { NonNull::new_unchecked(self.object.load(Relaxed)) },
            tag: self.tag.load(Relaxed),
        }
    }

    #[inline]
    fn set(&self, entry: Entry) {
        self.object.store(entry.object.as_ptr(), Relaxed);
        self.tag.store(entry.tag, Relaxed);
    }

    fn steal(&self) -> Option<Entry> {
        // Acquire pairs with the Release in `Cache::push`, and hands the object over.
        let stamp = Some(self.stamp.load(Acquire)).filter(|&stamp| stamp != 0)?;
        let entry = self.get();
        // Release pairs with the Acquire in `Cache::pop`, so that the cell is read before it is
        // reused, and with the fence in `Shards::version`.
        let taken = self.stamp.compare_exchange(stamp, 0, Release, Relaxed);
        taken.ok().map(|_| entry)
    }
}

/// ```text
///  63               25    24    23    16 15      0
/// ┌───────────────────┬────────┬────────┬─────────┐
/// │       puts        │ shared │ credit │   len   │
/// └───────────────────┴────────┴────────┴─────────┘
/// ```
///
/// `len` counts the cells in use, holes included. It and the credit each run from 0 to a power of
/// two, so one test of two bits finds out whether either is at its limit, or has gone below zero.
///
/// `puts` counts the times that the owner has made an object available, for `Shards::version`.
#[derive(Clone, Copy, Debug, PartialEq)]
struct State(u64);

impl State {
    const CREDIT: u64 = 1 << 16;
    const SHARED: u64 = 1 << 24;
    const PUT: u64 = 1 << 25;
    /// The top bits of `len` and of the credit. Subtracting from a field that is 0 sets its top
    /// bit.
    const BELOW_ZERO: u64 = Self::CREDIT / 2 + Self::SHARED / 2;

    #[inline]
    const fn of(len: usize, credit: usize) -> u64 {
        len as u64 + credit as u64 * Self::CREDIT
    }

    #[inline]
    const fn len(self) -> usize {
        self.0 as u16 as usize
    }

    #[inline]
    const fn credit(self) -> usize {
        (self.0 / Self::CREDIT) as u8 as usize
    }

    #[inline]
    const fn is_shared(self) -> bool {
        self.0 & Self::SHARED != 0
    }

    const fn puts(self) -> u64 {
        self.0 / Self::PUT
    }

    /// The state after a push that earns `credit`, which is 0 or 1, or `None` if the length or the
    /// credit would pass its limit.
    #[inline]
    const fn pushed(self, credit: usize, limits: u64) -> Option<Self> {
        let limits = if credit == 0 {
            limits % Self::CREDIT
        } else {
            limits
        };
        match self.0 & limits {
            0 => Some(Self(self.0.wrapping_add(Self::PUT + Self::of(1, credit)))),
            _ => None,
        }
    }
}

#[repr(C)]
pub(crate) struct Cache {
    state: AtomicU64,
    /// The capacity and [`MAX_CREDIT`], in their places in the state.
    limits: u64,
    /// Their number is the capacity, a power of two. The state's length is never more than that.
    cells: Vec<Cell>,
    /// Where thieves start to look, so that they do not all step over the same holes.
    next_theft: Counter,
    /// The count of puts when a thief last found nothing but holes. Until that count changes, other
    /// thieves need not look.
    emptied_at: AtomicU64,
}

/// Methods for the shard's owner only.
impl Cache {
    /// A cache for a pool with this `max`.
    pub(super) fn new(max: Option<usize>) -> Result<Self, Error> {
        let (state, capacity) = match max {
            Some(max) => (
                State::SHARED,
                max.min(MAX_SHARED_CAPACITY).next_power_of_two(),
            ),
            None => (0, PRIVATE_CAPACITY),
        };
        let mut cells = Vec::new();
        (cells.try_reserve_exact(capacity)).map_err(Error::out_of_memory)?;
        cells.resize_with(capacity, Cell::default);
        Ok(Self {
            state: AtomicU64::new(state),
            limits: State::of(capacity, MAX_CREDIT),
            cells,
            next_theft: Counter::default(),
            emptied_at: AtomicU64::new(0),
        })
    }

    #[inline]
    fn state(&self) -> State {
        State(self.state.load(Relaxed))
    }

    #[inline]
    fn set_state(&self, state: State) {
        // Release pairs with the Acquire in `steal` and the fence in `Shards::version`: whoever
        // sees a put counted also finds its object.
        self.state.store(state.0, Release);
    }

    /// Pops the top object and spends `credit`, which is 0 or 1. If there is no credit, or the top
    /// cell holds no object, it does neither.
    #[inline]
    pub(crate) fn pop(&self, credit: usize) -> Option<Entry> {
        let state = State(self.state().0.wrapping_sub(State::of(1, credit)));
        // SAFETY: it is used only if the length has not gone below zero, and so is below the
        // capacity.
        let cell = || unsafe { self.cells.get_unchecked(state.len()) };
        if state.0 & (State::BELOW_ZERO | State::SHARED) != 0 {
            hint::cold_path();
            // Acquire pairs with the Release in `Cell::steal`, and Release with the fence in
            // `Shards::version`.
            if state.0 & State::BELOW_ZERO != 0 || cell().stamp.swap(0, AcqRel) == 0 {
                return None;
            }
        }
        self.set_state(state);
        Some(cell().get())
    }

    /// Pops an object from under any holes, and spends no credit.
    #[inline]
    pub(crate) fn pop_any(&self) -> Option<Entry> {
        while self.len() > 0 {
            if let found @ Some(_) = self.pop(0) {
                return found;
            }
            self.set_state(State(self.state().0 - 1));
        }
        None
    }

    /// Pushes an object and earns `credit`, which is 0 or 1. If there is no room for either, it
    /// does neither and returns false.
    #[inline]
    pub(crate) fn push(&self, entry: Entry, credit: usize) -> bool {
        let state = self.state();
        let Some(pushed) = state.pushed(credit, self.limits) else {
            return false;
        };
        // SAFETY: there is room, so the length is below the capacity.
        let cell = unsafe { self.cells.get_unchecked(state.len()) };
        cell.set(entry);
        // Release pairs with the Acquire in `Cell::steal`.
        cell.stamp.store(pushed.0, Release);
        self.set_state(pushed);
        true
    }

    /// For a private cache: pushes `entries` for as long as there is room, and returns how many.
    #[inline]
    pub(crate) fn extend(&self, entries: impl Iterator<Item = Entry>) -> usize {
        let state = self.state();
        let room = self.cells[state.len()..].iter();
        let count = room
            .zip(entries)
            .map(|(cell, entry)| cell.set(entry))
            .count();
        self.set_state(State(state.0 + count as u64));
        count
    }

    /// For a private cache: turns the stack upside down.
    #[inline]
    pub(crate) fn reverse(&self) {
        let (low, high) = self.cells[..self.len()].split_at(self.len() / 2);
        for (low, high) in low.iter().zip(high.iter().rev()) {
            let entry = low.get();
            low.set(high.get());
            high.set(entry);
        }
    }

    /// For a private cache: pops up to `count` objects. The caller must read them before the next
    /// push.
    #[inline]
    pub(crate) fn drain(&self, count: usize) -> impl Iterator<Item = Entry> {
        let state = self.state();
        let count = count.min(state.len());
        self.set_state(State(state.0 - count as u64));
        let cells = &self.cells[state.len() - count..state.len()];
        cells.iter().map(Cell::get)
    }

    /// Counts a put into the idle set or the depot, for `Shards::version`.
    #[inline]
    pub(super) fn count_put(&self) {
        self.set_state(State(self.state().0.wrapping_add(State::PUT)));
    }

    /// `credit` must not be more than [`MAX_CREDIT`].
    #[inline]
    pub(crate) fn set_credit(&self, credit: usize) {
        let state = self.state();
        self.set_state(State(
            state.0 - State::of(0, state.credit()) + State::of(0, credit),
        ));
    }

    /// Earns one credit, unless there is no room for it.
    #[inline]
    pub(crate) fn try_earn(&self) -> bool {
        let state = self.state();
        let has_room = state.0 & State::of(0, MAX_CREDIT) == 0;
        if has_room {
            self.set_state(State(state.0 + State::CREDIT));
        }
        has_room
    }

    /// After a [`pop`](Self::pop) has failed: if there is credit, spends one on the object that
    /// `find` gets elsewhere, if any. `find` must not use this cache.
    #[inline]
    pub(crate) fn spend_on(&self, find: impl FnOnce() -> Option<Entry>) -> Option<Entry> {
        let state = self.state();
        let entry = (state.credit() > 0).then(find)??;
        self.set_state(State(state.0 - State::CREDIT));
        Some(entry)
    }
}

/// Methods that any thread may call.
impl Cache {
    /// The cells in use, holes included.
    #[inline]
    pub(crate) fn len(&self) -> usize {
        self.state().len()
    }

    #[inline]
    pub(crate) fn credit(&self) -> usize {
        self.state().credit()
    }

    /// Grows whenever the owner makes an object idle in a pool with `max`. See `Shards::version`.
    pub(super) fn puts(&self) -> u64 {
        self.state().puts()
    }

    pub(super) fn allocated_bytes(&self) -> usize {
        self.cells.capacity() * size_of::<Cell>()
    }

    /// Whether it is shared and may hold an object.
    #[inline]
    pub(super) fn is_worth_robbing(&self) -> bool {
        self.is_worth_robbing_in(self.state())
    }

    #[inline]
    fn is_worth_robbing_in(&self, state: State) -> bool {
        state.is_shared() && state.len() > 0 && self.emptied_at.load(Relaxed) != state.puts()
    }

    /// Takes an object from a shared cache, most often the one that has been there longest. The
    /// entry's tag still names this shard, not the thief's.
    pub(crate) fn steal(&self) -> Option<Entry> {
        // Acquire pairs with the Release in `set_state`: the cells are at least as new as the
        // state.
        let state =
            Some(State(self.state.load(Acquire))).filter(|&it| self.is_worth_robbing_in(it))?;
        let start = self.next_theft.get().min(state.len());
        for position in (start..state.len()).chain(0..start) {
            if let stolen @ Some(_) = self.cells[position].steal() {
                self.next_theft.set(position + 1);
                return stolen;
            }
        }
        // Acquires from whoever took the objects, and releases that to the fence in
        // `Shards::version`. So a search that skips this cache because of `emptied_at` is ordered
        // after those takers, as it would be if it had looked.
        fence(AcqRel);
        self.emptied_at.store(state.puts(), Relaxed);
        None
    }

    /// Fills the cache of a duplicate that no other thread can reach yet. `take` maps each address
    /// in `original` to an entry of the duplicate, or to `None`. It must not trust the address,
    /// which is stale if another thread is using `original`.
    pub(crate) fn copy_from(
        &self,
        original: &Self,
        mut take: impl FnMut(*mut u8) -> Option<Entry>,
    ) {
        let state = original.state();
        for cell in &original.cells[..state.len()] {
            let is_hole = state.is_shared() && cell.stamp.load(Relaxed) == 0;
            match (!is_hole)
                .then(|| take(cell.get().object.as_ptr()))
                .flatten()
            {
                // It is as large as the original, so there is room.
                Some(entry) => _ = self.push(entry, 0),
                // Keep the hole, so that a thief takes the same object from the copy as it would
                // from the original.
                None if state.is_shared() => self.set_state(State(self.state().0 + 1)),
                None => {}
            }
        }
        self.next_theft.set(original.next_theft.get());
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_state_moves_only_within_both_limits() {
        let parts = |state: State| (state.puts(), state.len(), state.credit());
        for capacity in [1, PRIVATE_CAPACITY, MAX_SHARED_CAPACITY] {
            let limits = State::of(capacity, MAX_CREDIT);
            for (len, credit) in (0..=capacity).flat_map(|n| (0..=MAX_CREDIT).map(move |c| (n, c)))
            {
                let state = State(5 * State::PUT + State::SHARED + State::of(len, credit));
                for by in 0..=1 {
                    let popped = (len > 0 && credit >= by).then(|| (5, len - 1, credit - by));
                    let lowered = State(state.0 - State::of(1, by));
                    let is_valid = lowered.0 & State::BELOW_ZERO == 0;
                    assert_eq!(is_valid.then(|| parts(lowered)), popped);
                    let room = len < capacity && credit + by <= MAX_CREDIT;
                    let pushed = room.then_some((6, len + 1, credit + by));
                    assert_eq!(state.pushed(by, limits).map(parts), pushed);
                }
            }
        }
    }
}

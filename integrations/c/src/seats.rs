//! Where a pool's open views are kept, so that C can copy the struct that stands for one.
//!
//! Invariant: a seat holds a view exactly while its counter is open.

use std::cell::UnsafeCell;
use std::mem::MaybeUninit;

use bandolier::untyped::{self, Table};

use crate::boundary::{Result, ensure};
use crate::status::*;
use crate::sync::AtomicUsize;
use crate::sync::Ordering::Relaxed;
use crate::ticket::{Counter, Ticket};

/// cbindgen:ignore
pub(crate) type View = untyped::View<'static>;

/// The seats that a pool starts with, and that a search tries in a row.
/// cbindgen:ignore
const ROW: u32 = 16;

/// It has a cache line to itself, since threads open their views independently.
#[repr(align(64))]
struct Seat {
    counter: Counter,
    view: UnsafeCell<MaybeUninit<View>>,
}

impl Default for Seat {
    fn default() -> Self {
        Self {
            counter: Counter::default(),
            view: UnsafeCell::new(MaybeUninit::uninit()),
        }
    }
}

pub(crate) struct Seats {
    seats: Table<Seat, { ROW as usize * size_of::<Seat>() }>,
    /// Counts searches beyond the first tier, so that each starts somewhere else. Any value would be right.
    overflows: AtomicUsize,
}

impl Seats {
    pub(crate) fn new() -> Result<Self> {
        let (seats, overflows) = (Table::default(), AtomicUsize::new(0));
        seats.get_or_grow(0).map_err(status_of)?;
        Ok(Self { seats, overflows })
    }

    /// Finds a seat for a view. Callers with different hints tend to get different ones.
    ///
    /// The seats are in tiers, each twice as large as the last, and it tries one row of each. So it is quick with
    /// any number of views, and allocates nothing while the first tier, which is one row, holds them all.
    pub(crate) fn seat(&'static self, view: View, mut hint: usize) -> Result<Pass> {
        for len in (0..24).map(|tier| ROW << tier) {
            let start = ((hint as u64).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 32) as u32;
            for index in (0..ROW).map(|step| len - ROW + start.wrapping_add(step) % len) {
                let seat = self.seats.get_or_grow(index).map_err(status_of)?;
                if let Some(ticket) = seat.counter.try_claim() {
                    // SAFETY: the seat is ours, and empty by the invariant.
                    unsafe { seat.view.get().write(MaybeUninit::new(view)) };
                    return Ok(Pass { seat, ticket });
                }
            }
            hint = self.overflows.fetch_add(1, Relaxed);
        }
        Err(BANDOLIER_OUT_OF_MEMORY)
    }

    /// Whether no view is open, for a caller who comes after every call that opened one.
    pub(crate) fn are_empty(&self) -> bool {
        let mut seats = (0..).map_while(|index| self.seats.get(index));
        !seats.any(|seat| seat.counter.is_open())
    }

    pub(crate) fn allocated_bytes(&self) -> usize {
        self.seats.allocated_bytes()
    }
}

/// Leads to a view while that is open.
#[derive(Clone, Copy)]
pub(crate) struct Pass {
    seat: &'static Seat,
    ticket: Ticket,
}

impl Pass {
    /// # Safety
    ///
    /// No copy of the pass may be closed during this call, or while its result is in use.
    #[inline(always)]
    pub(crate) unsafe fn view(self) -> Result<&'static View> {
        ensure(self.seat.counter.honours(self.ticket), BANDOLIER_NOT_OPEN)?;
        // SAFETY: the invariant, and the caller's promise.
        Ok(unsafe { (*self.seat.view.get()).assume_init_ref() })
    }

    /// # Safety
    ///
    /// The pass must be good, and nobody may be using its view.
    pub(crate) unsafe fn close(self) {
        // SAFETY: the invariant, and the caller's promise.
        unsafe { (*self.seat.view.get()).assume_init_drop() };
        self.seat.counter.close(self.ticket);
    }
}

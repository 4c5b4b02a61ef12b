//! A page's chunks and columns, which any thread may add and `trim` frees.

use std::cell::Cell;
use std::rc::Rc;

use bandolier_loom::{model, sometimes};

use crate::litmus::{both, hands_over};
use crate::raw::key::Key;
use crate::raw::slot::{Column, Shape, Slot};
use crate::raw::slots::Slots;
use crate::raw::word::{Lifespan, Phase};
use crate::sync::Ordering::Relaxed;

const SHAPE: Shape = Shape::of::<u8>();

fn pages(count: u32) -> Slots {
    let slots = Slots::new(SHAPE, 1);
    slots.cover(2 * count - 1).unwrap();
    slots
}

impl Slots {
    /// For the models of the timers, which cannot reach this module's constructor.
    pub(crate) fn one_page(shape: Shape) -> Self {
        let slots = Self::new(shape, 1);
        slots.cover(0).unwrap();
        slots
    }
}

fn take(slots: &Slots, index: u32) -> Option<Slot<'_>> {
    slots.get(slots.take_vacant(index..index + 1)?)
}

/// Gives a slot its chunk, and follows the link from there back to the slot.
fn use_chunk(slots: &Slots, slot: Slot<'_>) {
    // SAFETY: we own the slot, which is one of these, and that is their shape.
    let found = unsafe {
        slots.provide_chunk(slot).unwrap();
        Slot::of_object(slot.object(SHAPE), slot.offset(), SHAPE)
    };
    assert_eq!(found.index, slot.index);
}

fn write_cell(slots: &Slots, slot: Slot<'_>) {
    // SAFETY: we own the slot, or nobody frees the column meanwhile.
    let cell = unsafe { slots.provide_cell(slot, Column::Stamp) };
    cell.unwrap().store(7, Relaxed);
}

fn read_cell(slot: Slot<'_>) -> Option<u64> {
    // SAFETY: we own the slot.
    unsafe { slot.cell(Column::Stamp) }.map(|cell| cell.load(Relaxed))
}

fn trim(slots: &Slots) {
    // SAFETY: these models use a cell only while they own its slot.
    unsafe { slots.free_unused(&[Column::Stamp]) };
}

#[test]
fn two_first_users_of_a_chunk() {
    model(3, || {
        let slots = pages(1);
        let [a, b] = [0, 1].map(|index| take(&slots, index).unwrap());
        both(|| use_chunk(&slots, a), || use_chunk(&slots, b));
    });
}

#[test]
fn two_first_users_of_a_column() {
    model(3, || {
        let slots = pages(1);
        let [a, b] = [0, 1].map(|index| take(&slots, index).unwrap());
        both(|| write_cell(&slots, a), || write_cell(&slots, b));
        assert_eq!([a, b].map(read_cell), [Some(7); 2]);
    });
}

#[test]
fn trim_against_a_new_user_of_a_chunk_and_a_column() {
    model(2, || {
        let slots = pages(1);
        let use_both = |slot| (use_chunk(&slots, slot), write_cell(&slots, slot), slot).2;
        slots
            .vacant
            .insert(&[use_both(take(&slots, 0).unwrap()).index]);
        let ((), taken) = both(|| trim(&slots), || take(&slots, 1).map(use_both));
        if let Some(slot) = taken {
            // SAFETY: that is the shape.
            assert!(unsafe { slot.address(SHAPE) }.addr() > SHAPE.stride);
            assert_eq!(read_cell(slot), Some(7));
        }
        assert_eq!(slots.vacant.peek(0), if taken.is_some() { 1 } else { 3 });
        sometimes(taken.is_some());
    });
}

/// `trim` passes a fence just after it frees a column, so this frees it with the slots. Loom does not
/// see the `Rc`, which therefore orders nothing.
#[test]
fn a_column_from_who_adds_it_to_who_frees_it() {
    model(2, || {
        let slots = Rc::new(pages(1));
        let adder = slots.clone();
        hands_over(
            move || write_cell(&adder, adder.get(0).unwrap()),
            || Rc::into_inner(slots).is_some(),
        );
    });
}

/// The first use of a column gives it to every page, also to one whose slots are all vacant.
#[test]
fn trim_against_the_first_use_of_a_column() {
    model(2, || {
        let slots = pages(2);
        slots.bound.store(4, Relaxed);
        let (slot, bare) = (take(&slots, 2).unwrap(), slots.allocated_bytes());
        both(|| write_cell(&slots, slot), || trim(&slots));
        assert_eq!(read_cell(slot), Some(7));
        sometimes(!slots.get(0).unwrap().has_column(Column::Stamp));
        slots.vacant.insert(&[slot.index]);
        trim(&slots);
        assert_eq!(slots.allocated_bytes(), bare);
    });
}

fn live(slots: &Slots) -> (Slot<'_>, Key) {
    let slot = take(slots, 0).unwrap();
    slot.set(slot.load(Relaxed).published(Lifespan::Reset));
    (slot, slot.load(Relaxed).key(0))
}

fn end(slot: Slot<'_>, key: Key) -> bool {
    let ended = slot.update(|it| it.is_live_as(key).then(|| it.with_phase(Phase::Released)));
    ended.is_some()
}

/// Setting a lifespan again leaves the word as it was, so the ender's first load may be an old one.
#[test]
fn a_word_from_who_writes_it_again_to_who_ends_the_object() {
    model(2, || {
        let slots = pages(1);
        // The flag tells which came first, and orders nothing.
        let ((slot, key), is_written) = (live(&slots), Cell::new(false));
        hands_over(
            || is_written.set(slot.update(|it| it.is_live().then_some(it)).is_some()),
            || end(slot, key) && is_written.get(),
        );
    });
}

#[test]
fn a_word_from_who_ends_the_object_to_who_comes_too_late() {
    model(2, || {
        let slots = pages(1);
        let (slot, key) = live(&slots);
        hands_over(|| end(slot, key), || !end(slot, key));
    });
}

#[test]
fn two_threads_add_a_page() {
    model(1, || {
        let slots = pages(1);
        let add_and_take = |index| (slots.cover(2).unwrap(), take(&slots, index).is_some()).1;
        assert_eq!(both(|| add_and_take(2), || add_and_take(3)), (true, true));
        assert_eq!((slots.len(), slots.vacant.peek(2)), (4, 0));
    });
}

//! The outbox, an invoke's record, and the lists of records.

use bandolier_loom::{model, sometimes};

use super::entry::{Entry, Kind};
use super::outbox::{Chunks, Outbox};
use super::record::{Link, Phase, Record, Repeat, State, When};
use super::records::{Chain, DeadList, EventType, Graveyard, RecordRef, Records};
use crate::litmus::{both, hands_over};
use crate::raw::{Key, Pin};
use crate::sync::Cell;
use crate::sync::Ordering::{Relaxed, Release};

fn send(outbox: &Outbox, chunks: &Chunks, deadline: u64) {
    // SAFETY: each outbox has one writer at a time, and one set of chunks.
    let room = unsafe { outbox.reserve(chunks) }.unwrap();
    room.send(Entry::new(deadline, Kind::Original, 0, 0));
}

fn receive(outbox: &Outbox, chunks: &Chunks) -> Vec<u64> {
    let mut deadlines = Vec::new();
    let note = |notices: &[Cell<Entry>]| {
        deadlines.extend(notices.iter().map(|it| it.get().deadline));
        notices.len()
    };
    // SAFETY: each model has one driver at a time, and one set of chunks.
    unsafe { outbox.read(Some(chunks), note) };
    deadlines
}

/// A chunk holds two, so the driver frees the first while the sender needs a third.
#[test]
fn an_outbox_delivers_in_order_while_its_chunks_are_reused() {
    model(2, || {
        let (outbox, chunks) = (Outbox::default(), Chunks::default());
        let send_all =
            |deadlines: &[u64]| deadlines.iter().for_each(|&it| send(&outbox, &chunks, it));
        send_all(&[1, 2, 3]);
        let ((), early) = both(|| send_all(&[4, 5]), || receive(&outbox, &chunks));
        assert_eq!([early, receive(&outbox, &chunks)].concat(), [1, 2, 3, 4, 5]);
    });
}

/// Chunks that have numbers and no memory.
fn bare_chunks() -> Chunks {
    let chunks = Chunks::default();
    chunks.provide_for(2, 1);
    chunks.trim();
    chunks
}

#[test]
fn a_chunk_from_the_driver_who_allocates_it_to_a_sender() {
    model(3, || {
        let (outbox, chunks) = (Outbox::default(), bare_chunks());
        both(|| chunks.provide_for(2, 1), || send(&outbox, &chunks, 1));
        assert_eq!(receive(&outbox, &chunks), [1]);
    });
}

#[test]
fn trim_against_a_sender_who_takes_the_spare_chunk() {
    model(2, || {
        let (outbox, chunks) = (Outbox::default(), bare_chunks());
        chunks.provide_for(2, 1);
        both(|| chunks.trim(), || send(&outbox, &chunks, 1));
        assert_eq!(receive(&outbox, &chunks), [1]);
    });
}

const OWNER: Key = Key::new(0, 1);

fn set(record: &Record) -> State {
    record.set(OWNER, When::At(1), Repeat::ONCE)
}

#[test]
fn a_record_from_the_setter_to_who_finds_it_set() {
    model(2, || {
        let record = Record::default();
        hands_over(|| set(&record), || record.state().is(Phase::Fixed));
    });
}

#[test]
fn a_record_from_the_winner_of_a_race_to_the_loser() {
    model(2, || {
        let record = Record::default();
        let state = set(&record);
        let end = || record.leave_fixed(state, Phase::Dead);
        hands_over(end, || !end());
    });
}

#[test]
fn a_record_from_the_driver_to_who_finds_it_retired() {
    model(2, || {
        let record = Record::default();
        let retire = || record.set_state(State::new(1, Phase::Dead));
        hands_over(retire, || record.state().uses() == 1);
    });
}

fn movable() -> Record {
    let record = Record::default();
    assert!(record.leave_fixed(set(&record), Phase::Movable));
    record
}

fn postpone(record: &Record) -> bool {
    record.change(|when| (when == When::At(1)).then_some(When::At(2)))
}

#[test]
fn a_deadline_from_who_moves_it_to_who_reads_it() {
    model(2, || {
        let record = movable();
        hands_over(|| postpone(&record), || record.when() == When::At(2));
    });
}

#[test]
fn a_deadline_from_who_moves_it_to_who_comes_too_late() {
    model(2, || {
        let record = movable();
        hands_over(|| postpone(&record), || !postpone(&record));
    });
}

fn new_records() -> Records {
    Records::new(EventType::of::<()>().unwrap(), 1)
}

#[test]
fn a_dead_record_from_who_ends_it_to_the_driver() {
    model(2, || {
        let records = new_records();
        let (record, dead) = (records.allocate(None).unwrap(), DeadList::default());
        let mut graveyard = Graveyard::default();
        let retire = || records.retire(dead.take(), &mut graveyard) == 1;
        hands_over(|| dead.push(record), retire);
    });
}

/// Sets a record and puts it in the list, as an invoke does up to its fence.
fn push(records: &Records, record: RecordRef<'_>) {
    set(&record);
    let head = records.heads.get_or_grow(OWNER.index(), || 1).unwrap();
    head.0.update(Release, Relaxed, |newest| {
        record.older.set(newest);
        record.index
    });
}

fn listed(records: &Records, pin: &Pin<'_>) -> Vec<u32> {
    let mut indices = Vec::new();
    records.walk(OWNER, pin, |it| (indices.push(it.index), true).1);
    indices
}

#[test]
fn a_walk_finds_the_record_behind_one_that_is_being_pushed() {
    model(3, || {
        let records = new_records();
        let [old, new] = [(); 2].map(|()| records.allocate(None).unwrap());
        push(&records, old);
        let pin = records.domain.pin();
        let ((), seen) = both(|| push(&records, new), || listed(&records, &pin));
        assert!(seen == [old.index] || seen == [new.index, old.index]);
        sometimes(seen.len() == 2);
    });
}

#[test]
fn the_driver_unlinks_the_record_behind_one_that_is_being_pushed() {
    model(3, || {
        let records = new_records();
        let [old, new] = [(); 2].map(|()| records.allocate(None).unwrap());
        let (mut dead, mut graveyard) = (Chain::default(), Graveyard::default());
        push(&records, old);
        assert!(old.end_if(|_| true));
        dead.push(old);
        let retire = || records.retire(dead, &mut graveyard);
        assert_eq!(both(|| push(&records, new), retire).1, 1);
        assert_eq!(listed(&records, &records.domain.pin()), [new.index]);
        assert_eq!(new.older.get(), Link::NONE);
    });
}

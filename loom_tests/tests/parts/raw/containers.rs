//! The set and its summary, the cache, the ring, the table with its directory, and the count of
//! users.

use std::cell::Cell;

use bandolier_loom::{model, sometimes};

use crate::litmus::{Note, all_three, both, hands_over, hands_over_through, then_acquire};
use crate::raw::cache::Cache;
use crate::raw::ring::Ring;
use crate::raw::util::counted::Counted;
use crate::raw::util::set::{Batch, Set};
use crate::raw::util::summary::Summary;
use crate::raw::util::table::Table;
use crate::sync::AtomicBool;
use crate::sync::Ordering::{Relaxed, Release};

/// A set with room for two leaves, of two indices each.
fn set_of(members: &[u32]) -> Set {
    let set = Set::default();
    set.cover(3).unwrap();
    set.insert(members);
    set
}

#[test]
fn a_set_from_who_inserts_an_index_to_who_takes_it() {
    model(2, || {
        let set = set_of(&[]);
        hands_over(|| set.insert(&[0]), || set.take_block(0, |all| all) != 0);
    });
}

#[test]
fn a_set_from_who_takes_an_index_to_who_finds_it_gone() {
    model(2, || {
        let set = set_of(&[0]);
        hands_over(|| set.take_one(0..4), || then_acquire(!set.contains(0)));
    });
}

#[test]
fn a_set_gives_each_index_to_one_taker() {
    model(2, || {
        let set = set_of(&[0, 1, 2]);
        let take = || {
            let mut batch = Batch::new();
            set.take(0..4, 2, &mut batch);
            batch
        };
        let (a, b) = both(take, take);
        let mut taken = [&a[..], &b[..]].concat();
        taken.sort_unstable();
        assert_eq!(taken, [0, 1, 2]);
    });
}

/// The search lowers the flags of the leaf that it finds empty, just as that is filled again.
#[test]
fn a_set_keeps_an_index_that_is_inserted_during_a_search() {
    model(3, || {
        let set = set_of(&[0]);
        assert_eq!(set.take_one(0..4), Some(0));
        let (early, ()) = both(|| set.take_one(0..4), || set.insert(&[1]));
        assert_eq!(early.xor(set.take_one(0..4)), Some(1));
    });
}

fn summary_of(members: &[u32]) -> Summary {
    let summary = Summary::default();
    summary.cover(1).unwrap();
    members.iter().for_each(|&number| summary.insert(number));
    summary
}

#[test]
fn a_summary_has_a_number_after_either_of_two_insertions() {
    model(3, || {
        let summary = summary_of(&[]);
        let insert = || (summary.insert(0), summary.members(0..2).next()).1;
        assert_eq!(both(insert, insert), (Some(0), Some(0)));
    });
}

/// The flag of the top word is in doubt too, and the inserter must find its number at once.
#[test]
fn a_summary_keeps_a_number_whose_neighbour_is_removed() {
    model(3, || {
        let summary = summary_of(&[0]);
        let insert = || (summary.insert(1), summary.members(1..2).next()).1;
        assert_eq!(both(|| summary.remove_if(0, &|| true), insert).1, Some(1));
        assert_eq!(summary.members(0..2).next(), Some(1));
    });
}

#[test]
fn a_summary_from_who_empties_a_container_to_who_finds_its_number_gone() {
    model(1, || {
        let (summary, emptied) = (summary_of(&[0, 1]), AtomicBool::new(false));
        hands_over_through(
            || emptied.store(true, Release),
            || summary.remove_if(0, &|| emptied.load(Relaxed)),
            || then_acquire(summary.members(0..1).next().is_none()),
        );
    });
}

fn cache_of(indices: &[u32]) -> Cache<2> {
    let cache = Cache::default();
    cache.extend(indices);
    cache
}

/// In this model and the next two the thief may have read an old state, which orders nothing.
#[test]
fn a_cache_from_a_push_to_a_thief() {
    model(2, || {
        let cache = cache_of(&[0]);
        let replace = || (cache.pop(), cache.push(1, 2));
        hands_over(replace, || cache.steal() == Some(1));
    });
}

#[test]
fn a_cache_from_a_refill_to_a_thief() {
    model(2, || {
        let cache = cache_of(&[0]);
        let replace = || (cache.pop(), cache.extend(&[1]));
        hands_over(replace, || cache.steal() == Some(1));
    });
}

#[test]
fn a_cache_from_who_closes_its_holes_to_a_thief() {
    model(2, || {
        let cache = cache_of(&[0]);
        assert_eq!(cache.steal(), Some(0));
        let push_and_move = || (cache.push(1, 2), cache.close_holes());
        hands_over(push_and_move, || cache.steal() == Some(1));
    });
}

/// A thief that saw the put and not its cell would tell all later ones that the cache is empty.
#[test]
fn a_cache_keeps_an_index_within_reach_of_thieves() {
    model(3, || {
        let cache = cache_of(&[0]);
        assert_eq!(cache.steal(), Some(0));
        let push_and_move = || (cache.push(1, 2), cache.close_holes());
        let (_, early) = both(push_and_move, || cache.steal());
        assert_eq!(early.xor(cache.steal()), Some(1));
    });
}

#[test]
fn a_cache_from_a_thief_to_the_owner_who_finds_a_hole() {
    model(2, || {
        let cache = cache_of(&[0]);
        hands_over(|| cache.steal(), || cache.pop().is_none());
    });
}

#[test]
fn a_cache_from_its_owner_to_a_thief_who_trusts_another_that_it_is_empty() {
    model(2, || {
        let cache = cache_of(&[0]);
        // It rules out the executions in which a thief got the index, and orders nothing.
        let is_popped = Cell::new(false);
        hands_over_through(
            || is_popped.set(cache.pop().is_some()),
            || cache.steal(),
            || then_acquire(cache.steal().is_none()) && is_popped.get(),
        );
    });
}

fn claim(ring: &Ring) -> Batch {
    let mut batch = Batch::new();
    ring.claim(&mut batch);
    batch
}

#[test]
fn a_ring_from_its_owner_to_a_claimer() {
    model(2, || {
        let ring = Ring::default();
        hands_over(|| ring.push(7), || !claim(&ring).is_empty());
    });
}

#[test]
fn a_ring_from_a_claimer_to_the_owner_who_reuses_the_cell() {
    model(2, || {
        let ring = Ring::default();
        assert!(ring.push(1) && ring.push(2));
        hands_over(|| claim(&ring), || ring.push(3));
    });
}

#[test]
fn a_ring_gives_each_index_to_one_claimer() {
    model(2, || {
        let ring = Ring::default();
        assert!(ring.push(1) && ring.push(2));
        let (is_pushed, a, b) = all_three(|| ring.push(3), || claim(&ring), || claim(&ring));
        let mut claimed = [&a[..], &b[..], &claim(&ring)[..]].concat();
        claimed.sort_unstable();
        assert_eq!(claimed, [1, 2, 3][..2 + usize::from(is_pushed)]);
        sometimes(is_pushed);
    });
}

/// Grows the table to `index`, and reads every element up to there. A page holds two.
fn grow_and_read(table: &Table<Note>, index: u32) -> *const Note {
    let element = table.get_or_grow(index, || 0).unwrap();
    (0..=index).for_each(|index| table[index].read());
    element
}

fn two_growers(pages: u32) {
    let table = Table::default();
    (0..pages).for_each(|page| _ = grow_and_read(&table, 2 * page));
    let grow = || grow_and_read(&table, 2 * pages);
    let (a, b) = both(grow, grow);
    assert_eq!((a, table.len()), (b, 2 * pages + 2));
}

#[test]
fn a_table_gets_one_first_page() {
    model(3, || two_growers(0));
}

#[test]
fn a_table_gets_one_larger_directory() {
    model(3, || two_growers(1));
}

#[test]
fn a_table_gets_one_page_in_a_directory_with_room() {
    model(3, || two_growers(3));
}

/// The reader may find an array that is newer than the length that it has read.
#[test]
fn a_table_from_a_grower_to_a_reader() {
    model(3, || {
        let table = Table::default();
        grow_and_read(&table, 0);
        let read = || [0, 2].map(|index| table.get(index).map(Note::read).is_some());
        let (_, [old, new]) = both(|| grow_and_read(&table, 2), read);
        assert!(old);
        sometimes(new);
    });
}

/// A thread that reads an old length acts as one that stalled after reading it.
#[test]
fn a_table_whose_grower_laps_another() {
    model(1, || {
        let table = Table::default();
        let (first, _) = both(|| grow_and_read(&table, 0), || grow_and_read(&table, 4));
        assert_eq!((first, table.len()), (&raw const table[0], 6));
    });
}

/// Each makes room for the first leaf, and must then find a free index in it.
#[test]
fn a_set_of_free_indices_gets_its_first_leaf() {
    model(1, || {
        let set = Set::default();
        let cover_and_take = || (set.cover_full(0).unwrap(), set.take_one(0..2).unwrap()).1;
        let (a, b) = both(cover_and_take, cover_and_take);
        assert_eq!(a + b, 1);
    });
}

#[test]
fn a_counted_value_from_each_user_to_the_last() {
    model(2, || {
        let first = Counted::<_>::new(|_| Ok(())).unwrap();
        let second = first.clone();
        // SAFETY: each leaves once, and whichever is last still points to the value.
        unsafe {
            hands_over(|| first.leave(), || second.leave());
            first.destroy();
        }
    });
}

//! The traits that public types must have. `tests/compile_fail` has those that they must not.

use std::cell::Cell;
use std::collections::{BTreeSet, HashSet};
use std::fmt::{Debug, Display};
use std::hash::Hash;
use std::iter::FusedIterator;
use std::rc::Rc;

use bandolier::iter::{Handles, Iter, IterMut, Run, RunMut, Runs, RunsMut, Split, SplitMut};
use bandolier::{
    BatchError, Budget, Builder, Due, End, EndReason, Error, Growth, Handle, Hold, InsertError,
    Lease, NoEvent, OwnedHold, OwnedLease, Pool, Reclaim, Snapshot, Spawner, State, Stats, Ticker,
    TimerId, View, ViewMut,
};

use crate::support::{fill, numbers};

/// Fails to compile unless every type meets the bounds.
macro_rules! implement {
    ([$($bounds:tt)*] for $($ty:ty),+ $(,)?) => {
        const _: () = {
            const fn check<T: $($bounds)*>() {}
            $(check::<$ty>();)+
        };
    };
}

/// `Send` and nothing else.
struct Bare(#[expect(dead_code)] Cell<u8>);

implement!([Copy + Eq + Ord + Hash + Debug + Send + Sync + Unpin] for Handle<Rc<Bare>>, TimerId);
implement!([Copy + Eq + Hash + Debug + Send + Sync] for EndReason, State, Reclaim, NoEvent);
implement!([Copy + PartialEq + Debug + Send + Sync] for Growth, Budget, Stats);
implement!([std::error::Error + Clone + Eq + Send + Sync + 'static] for Error, BatchError);
implement!([Display] for Stats);
implement!([Into<Error>] for BatchError);
implement!([AsRef<Spawner<Bare>>] for Pool<Bare>);
implement!([Default] for Growth, Reclaim, Stats, Pool<u8>);
implement!([Clone + Send + Sync + 'static] for Spawner<Bare>, Spawner<Bare, u8>);
implement!([Send + 'static] for Pool<Bare>, OwnedLease<Bare>, Builder<Bare>, Ticker);
implement!([Send] for Lease<'_, Bare>, ViewMut<'_, Bare>, IterMut<'_, Bare>);
implement!([Send + Sync] for Pool<u8, u8>, OwnedLease<u8>, Lease<'_, u8>, ViewMut<'_, u8>);
implement!([Send + Sync] for View<'_, u8>, Iter<'_, u8>, IterMut<'_, u8>);
implement!([FusedIterator] for Iter<'_, Bare>, IterMut<'_, Bare>);
implement!([IntoIterator] for &View<'_, Bare>, &mut ViewMut<'_, Bare>);
implement!([AsRef<u8> + AsMut<u8> + Debug] for Lease<'_, u8>, OwnedLease<u8>);
implement!([Debug] for Pool<Bare>, Spawner<Bare>, Builder<Bare>, View<'_, u8>, ViewMut<'_, u8>);
implement!([ExactSizeIterator + Send + Debug] for Split<'_, u8>, SplitMut<'_, Bare>);
implement!([Clone] for Iter<'_, Bare>, Split<'_, Bare>, End<'_, Bare>, Due<'_, Bare>);
implement!([Debug] for End<'_, Bare, u8>, Due<'_, Bare, u8>, Ticker);
implement!([FusedIterator + Send + Sync + Debug] for Runs<'_, u8>, RunsMut<'_, u8>, Handles<'_, Bare>);
implement!([Send + Sync + Debug] for Run<'_, u8>, RunMut<'_, u8>);
implement!([Send] for RunsMut<'_, Bare>, RunMut<'_, Bare>);
implement!([Clone] for Runs<'_, Bare>, Run<'_, Bare>, Handles<'_, Bare>);

implement!([Clone + Send + Sync + Debug + AsRef<u8>] for Hold<'_, u8>, OwnedHold<u8>);
implement!(['static] for OwnedHold<u8>);
implement!([Clone + Send + Sync + Debug] for Snapshot<u8, u8>);
implement!([Send + Debug] for Snapshot<Bare>);
implement!([std::error::Error + Into<Error> + Send] for InsertError<Bare>);

#[expect(dead_code, reason = "it only has to compile")]
fn a_wait_can_move_between_threads(pool: &Pool<Bare>, spawner: &Spawner<Bare>) -> impl Send {
    (pool.acquire_async(), spawner.acquire_async())
}

#[test]
fn a_lease_is_two_words_and_so_is_a_result_of_one() {
    assert_eq!(
        size_of::<Result<Lease<'_, u8>, Error>>(),
        2 * size_of::<usize>()
    );
    assert_eq!(size_of::<Option<OwnedLease<u8>>>(), 2 * size_of::<usize>());
}

#[test]
fn an_optional_handle_or_timer_id_is_eight_bytes() {
    assert_eq!(size_of::<Option<Handle<[u8; 100]>>>(), 8);
    assert_eq!(size_of::<Option<TimerId>>(), 8);
}

#[test]
fn no_event_is_uninhabited() {
    let absurd = |event: NoEvent| -> u8 { match event {} };
    assert_eq!(None.map(absurd), None);
    assert_eq!(size_of::<Option<NoEvent>>(), 0);
}

#[test]
fn handles_of_one_slot_are_distinct_keys_and_print_differently() {
    let pool = numbers().build().unwrap();
    let round = |_| (fill(&pool, 10), pool.release_all()).0;
    let handles: Vec<_> = (0..10).flat_map(round).collect();
    let twice = || handles.iter().chain(&handles);
    assert_eq!(twice().collect::<HashSet<_>>().len(), 100);
    assert_eq!(twice().collect::<BTreeSet<_>>().len(), 100);
    let printed: HashSet<_> = twice().map(|h| format!("{h:?}")).collect();
    assert_eq!(printed.len(), 100);
}

#[test]
fn the_defaults_are_those_of_a_plain_builder() {
    assert_eq!(Growth::default(), Growth::Step(1));
    assert_eq!(Reclaim::default(), Reclaim::OnDemand);
}

#[cfg(feature = "serde")]
mod serde {
    use serde_json::{from_str, json, to_string, to_value};

    use super::*;
    use crate::support::{MS, timed};

    #[test]
    fn handles_and_timer_ids_are_stored_whatever_the_object() {
        let pool = Builder::<Bare, u8>::new(|| Bare(Cell::new(0)));
        let pool = pool.build().unwrap();
        let h = pool.spawn(|_| {}).unwrap();
        let timer = pool.invoke(h, MS, 0).unwrap();
        let saved = to_string(&(h, timer)).unwrap();
        assert_eq!(from_str::<(_, _)>(&saved).ok(), Some((h, timer)));
    }

    #[test]
    fn what_is_not_a_handle_is_refused() {
        for text in ["0", "-1", "1.5", "\"7v\"", "null", "18446744073709551616"] {
            assert!(from_str::<Handle<u8>>(text).is_err(), "{text}");
            assert!(from_str::<TimerId>(text).is_err(), "{text}");
        }
    }

    #[test]
    fn statistics_round_trip_under_their_field_names() {
        let pool = timed().prewarm(5).build().unwrap();
        pool.spawn_for(MS, |_| {}).unwrap();
        let expected = json!({
            "capacity": 5, "idle": 4, "leased": 0, "live": 1, "pending_kill": 0,
            "timers": 1, "peak": 1, "exhausted": 0, "views": 0, "held_back": false,
        });
        assert_eq!(to_value(pool.stats()).unwrap(), expected);
        assert_eq!(
            from_str::<Stats>(&expected.to_string()).unwrap(),
            pool.stats()
        );
    }
}

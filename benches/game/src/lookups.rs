//! Lookups by handle.

use bandolier::{Handle, Pool};
use bandolier_harness::workload::get::{self, Lookup};
use bandolier_harness::{Object, Trial};

pub fn get() -> Trial {
    rehearse(&Pool::new(Object::default));
    let pool = Pool::builder(Object::default).prewarm(get::STEP);
    get::trial(Targets(pool.build().unwrap()))
}

struct Targets(Pool<Object>);

impl Lookup for Targets {
    type Handle = Handle<Object>;

    fn insert(&mut self, value: Object) -> Handle<Object> {
        self.0.spawn(|object| *object = value).unwrap()
    }

    fn look_up(&self, handles: &[Handle<Object>]) -> u64 {
        let view = self.0.pin();
        let mut sum = 0;
        for &handle in handles {
            if let Some(object) = view.get(handle) {
                sum += u64::from(object.id());
            }
        }
        sum
    }
}

/// Looks for the members of a squad, before and after its leader is gone.
fn rehearse(pool: &Pool<Object>) {
    let squad: Vec<_> = (0..100)
        .map(|id| pool.spawn(|object| *object = Object::new(id)).unwrap())
        .collect();
    for (&member, id) in squad.iter().zip(0..) {
        assert_eq!(pool.pin().get(member).map(Object::id), Some(id));
    }
    assert!(pool.release(squad[0]));
    let view = pool.pin();
    assert_eq!(
        squad.iter().filter_map(|&member| view.get(member)).count(),
        99
    );
}

//! Objects that are read as slices.

use bandolier::Pool;
use bandolier_harness::workload::export::{self, Export};
use bandolier_harness::{Object, Trial};

pub fn runs(count: usize) -> Trial {
    rehearse(&Pool::new(Object::default));
    let pool = Pool::new(Object::default);
    for id in 0..count as u32 {
        pool.spawn(|object| *object = Object::new(id)).unwrap();
    }
    export::trial(Box::new(Sprites(pool)), count)
}

struct Sprites(Pool<Object>);

impl Export for Sprites {
    fn export(&self, out: &mut Vec<Object>) {
        let view = self.0.pin();
        for run in view.runs() {
            out.extend_from_slice(&run);
        }
    }
}

/// Counts some objects run by run, and sums their ids once one of them is gone.
fn rehearse(pool: &Pool<Object>) {
    let handles: Vec<_> = (1..=100)
        .map(|id| pool.spawn(|object| *object = Object::new(id)).unwrap())
        .collect();
    assert_eq!(pool.pin().runs().map(|run| run.len()).sum::<usize>(), 100);

    assert!(pool.release(handles[49]));
    let view = pool.pin();
    let mut ids = 0;
    for run in view.runs() {
        ids += run.iter().map(Object::id).sum::<u32>();
    }
    assert_eq!(ids, (1..=100).sum::<u32>() - 50);
}

//! Leases that are kept in a `Vec`.

use std::hint::black_box;

use bandolier::Pool;
use bandolier_harness::workload::lease::{self, Lender};
use bandolier_harness::{Object, Trial};

pub fn uncapped(held: usize, threads: usize) -> Trial {
    trial(Pool::new(Object::default), held, threads)
}

pub fn hooked(held: usize) -> Trial {
    let pool = Pool::builder(Object::default).on_release(|object, _| object.reset());
    trial(pool.build().unwrap(), held, 1)
}

pub fn capped(held: usize, threads: usize) -> Trial {
    let pool = Pool::builder(Object::default).max(lease::capacity(held, threads));
    trial(pool.build().unwrap(), held, threads)
}

fn trial(pool: Pool<Object>, held: usize, threads: usize) -> Trial {
    rehearse(&Pool::new(Object::default));
    lease::trial(Box::new(Scratch(pool)), held, threads)
}

struct Scratch(Pool<Object>);

impl Lender for Scratch {
    fn lend(&self, held: usize, rounds: u64) -> u64 {
        let mut leases = Vec::with_capacity(held);
        let mut checksum = 0;
        for _ in 0..rounds {
            for id in 0..held as u32 {
                let mut lease = self.0.acquire().unwrap();
                *lease = Object::new(id);
                leases.push(lease);
            }
            // The objects escape here, so no write can be optimised away.
            checksum += u64::from(black_box(leases.as_slice())[held - 1].id());
            leases.clear();
        }
        checksum
    }
}

/// Uses leases one at a time, and as a queue.
fn rehearse(pool: &Pool<Object>) {
    for id in 0..100 {
        let mut probe = pool.acquire().unwrap();
        *probe = Object::new(id);
        probe.fly();
        assert_eq!(probe.moves(), 1);
    }

    let mut queue: Vec<_> = (0..100).map(|_| pool.acquire().unwrap()).collect();
    queue.truncate(50);
    assert_eq!(pool.stats().leased, 50);
    while let Some(mut lease) = queue.pop() {
        lease.reset();
    }
    assert_eq!(pool.stats().leased, 0);
}

//! Buffers that tasks wait for.

use std::hint::black_box;

use bandolier::Pool;
use bandolier_harness::workload::waiting::{self, Buffers, GROUP, Supply};
use bandolier_harness::{Object, Trial};

pub fn waiting(supply: Supply, threads: usize) -> Trial {
    let pool = Pool::builder(Object::default).max(supply.buffers(threads));
    let pool = pool.waitable().build().unwrap();
    let runtime = tokio::runtime::Builder::new_current_thread().build();
    runtime.unwrap().block_on(rehearse(&pool));
    waiting::trial(Packets(pool), supply, threads)
}

struct Packets(Pool<Object>);

impl Buffers for Packets {
    async fn fill(&self, rounds: u64) -> u64 {
        let (mut held, mut checksum) = (Vec::with_capacity(GROUP), 0);
        for _ in 0..rounds {
            for id in 0..GROUP as u32 {
                let mut buffer = self.0.acquire_async().await.unwrap();
                *buffer = Object::new(id);
                held.push(buffer);
            }
            checksum += u64::from(black_box(held.as_slice())[GROUP - 1].id());
            held.clear();
        }
        checksum
    }

    async fn take_turns(&self, id: u32, rounds: u64) -> u64 {
        let mut checksum = 0;
        for _ in 0..rounds {
            let mut buffer = self.0.acquire_async().await.unwrap();
            *buffer = Object::new(id);
            tokio::task::yield_now().await;
            checksum += u64::from(buffer.id());
        }
        checksum
    }
}

/// Sends a greeting.
async fn rehearse(pool: &Pool<Object>) {
    let mut greeting = pool.acquire_async().await.unwrap();
    greeting.fly();
    assert_eq!(pool.stats().leased, 1);
}

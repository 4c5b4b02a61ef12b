//! A queue of buffers behind a semaphore.

use std::hint::black_box;
use std::ops::Deref;

use bandolier_harness::workload::waiting::{self, Buffers, GROUP, Supply};
use bandolier_harness::{Contender, Object};
use crossbeam_queue::ArrayQueue;
use tokio::sync::Semaphore;

/// The peer of `waiting`.
pub(crate) fn queues(supply: Supply, threads: usize) -> Vec<Contender> {
    vec![Contender::new("ArrayQueue<Box> + Semaphore", move || {
        let count = supply.buffers(threads);
        let (queue, permits) = (ArrayQueue::new(count), Semaphore::new(count));
        while queue.push(Box::default()).is_ok() {}
        waiting::trial(Guarded { queue, permits }, supply, threads)
    })]
}

struct Guarded {
    queue: ArrayQueue<Box<Object>>,
    permits: Semaphore,
}

impl Guarded {
    /// Its buffer borrows the queue, which saves the `Arc` that an owned one would need.
    #[inline(always)]
    async fn take(&self, id: u32) -> impl Deref<Target = Box<Object>> + Send {
        self.permits.acquire().await.unwrap().forget();
        let mut buffer = self.queue.pop().unwrap();
        *buffer = Object::new(id);
        scopeguard::guard(buffer, |buffer| {
            assert!(self.queue.push(buffer).is_ok());
            self.permits.add_permits(1);
        })
    }
}

impl Buffers for Guarded {
    async fn fill(&self, rounds: u64) -> u64 {
        let (mut held, mut checksum) = (Vec::with_capacity(GROUP), 0);
        for _ in 0..rounds {
            for id in 0..GROUP as u32 {
                held.push(self.take(id).await);
            }
            checksum += u64::from(black_box(held.as_slice())[GROUP - 1].id());
            held.clear();
        }
        checksum
    }

    async fn take_turns(&self, id: u32, rounds: u64) -> u64 {
        let mut checksum = 0;
        for _ in 0..rounds {
            let buffer = self.take(id).await;
            tokio::task::yield_now().await;
            checksum += u64::from(buffer.id());
        }
        checksum
    }
}

//! `churn`, `handoff` and `batch`: spawn objects and release them by handle.

use std::hint::black_box;

use crossbeam_queue::ArrayQueue;

use crate::contender::Trial;
use crate::threads::{self, spin_until};

/// The objects that each thread keeps live. A step spawns and releases this many.
pub const STEP: usize = 1024;

/// The handles that cross between threads together, and that share a pin or a batch call.
pub const BATCH: usize = 256;

/// A container that any thread can add to and remove from.
pub trait Store: Sync {
    /// Names an object.
    type Handle: Send;

    /// Adds [`BATCH`] objects, and pushes their handles.
    fn spawn_all(&self, handles: &mut Vec<Self::Handle>);

    /// Drains `handles`, removes their objects, and returns how many were there.
    fn release_all(&self, handles: &mut Vec<Self::Handle>) -> usize;
}

/// A container in which objects are replaced one at a time.
pub trait Churn: Store {
    /// Releases each object of `ring` and spawns its successor. Returns how many releases succeeded.
    fn replace_each(&self, ring: &mut [Self::Handle]) -> usize;
}

/// Times `threads` threads that each replace the objects of a ring of their own.
pub fn churn_trial<H: Send + 'static>(store: Box<dyn Churn<Handle = H>>, threads: usize) -> Trial {
    Box::new(move |steps| {
        let store = black_box(&*store);
        threads::race(threads, steps, &|lane| {
            let mut ring = Vec::new();
            (0..STEP / BATCH).for_each(|_| store.spawn_all(&mut ring));
            let span = lane.time(|steps| {
                for _ in 0..steps {
                    assert_eq!(store.replace_each(&mut ring), STEP);
                }
            });
            assert_eq!(store.release_all(&mut ring), STEP);
            span
        })
    })
}

/// Times one thread that spawns and another that releases, with at most [`STEP`] objects between.
pub fn handoff_trial<H: Send + 'static>(store: Box<dyn Store<Handle = H>>) -> Trial {
    const BUFFERS: usize = STEP / BATCH;
    let (empty, full) = (ArrayQueue::new(BUFFERS), ArrayQueue::new(BUFFERS));
    for _ in 0..BUFFERS {
        assert!(empty.push(Vec::with_capacity(BATCH)).is_ok());
    }
    Box::new(move |steps| {
        let store = black_box(&*store);
        threads::race(2, steps, &|lane| {
            let spawns = lane.index == 0;
            let (from, to) = if spawns {
                (&empty, &full)
            } else {
                (&full, &empty)
            };
            lane.time(|steps| {
                for _ in 0..steps * BUFFERS as u64 {
                    let mut handles = spin_until(|| from.pop());
                    if spawns {
                        store.spawn_all(&mut handles);
                    } else {
                        assert_eq!(store.release_all(&mut handles), BATCH);
                    }
                    assert!(to.push(handles).is_ok());
                }
            })
        })
    })
}

/// Times `threads` threads that each release their oldest batch and spawn a new one.
pub fn batch_trial<H: Send + 'static>(store: Box<dyn Store<Handle = H>>, threads: usize) -> Trial {
    Box::new(move |steps| {
        let store = black_box(&*store);
        threads::race(threads, steps, &|lane| {
            let mut ring = [(); STEP / BATCH].map(|()| Vec::with_capacity(BATCH));
            ring.iter_mut().for_each(|handles| store.spawn_all(handles));
            let span = lane.time(|steps| {
                for _ in 0..steps {
                    for handles in &mut ring {
                        assert_eq!(store.release_all(handles), BATCH);
                        store.spawn_all(handles);
                    }
                }
            });
            for handles in &mut ring {
                assert_eq!(store.release_all(handles), BATCH);
            }
            span
        })
    })
}

//! Objects that are spawned, and released by handle.

use bandolier::{Handle, Pool};
use bandolier_harness::workload::store::{self, BATCH, Churn, Store};
use bandolier_harness::workload::tails::{self, Latencies, SingleCalls};
use bandolier_harness::{Object, Room, Trial};

pub fn churn(room: Room, threads: usize) -> Trial {
    store::churn_trial(Box::new(OneByOne(pool(room, threads))), threads)
}

pub fn handoff() -> Trial {
    store::handoff_trial(Box::new(OneByOne(pool(Room::Prewarmed, 2))))
}

pub fn single_calls(threads: usize) -> Trial {
    store::batch_trial(Box::new(OneByOne(pool(Room::Prewarmed, threads))), threads)
}

pub fn batch_calls(threads: usize) -> Trial {
    rehearse(&Pool::new(Object::default));
    store::batch_trial(Box::new(InBatches(pool(Room::Prewarmed, threads))), threads)
}

/// Our probe in `tails`.
pub fn tails(threads: usize, steps: usize) -> Latencies {
    tails::measure(&OneByOne(pool(Room::Prewarmed, threads)), threads, steps)
}

fn pool(room: Room, threads: usize) -> Pool<Object> {
    let count = room.objects(threads);
    let prewarmed = Pool::builder(Object::default).prewarm(count);
    match room {
        Room::Default => Pool::new(Object::default),
        Room::Deterministic => prewarmed.deterministic(1).build().unwrap(),
        Room::Full => prewarmed.max(count).build().unwrap(),
        Room::Prewarmed => prewarmed.build().unwrap(),
    }
}

struct OneByOne(Pool<Object>);

impl Churn for OneByOne {
    fn replace_each(&self, ring: &mut [Handle<Object>]) -> usize {
        let mut released = 0;
        for (handle, id) in ring.iter_mut().zip(0..) {
            released += usize::from(self.0.release(*handle));
            *handle = self.0.spawn(|object| *object = Object::new(id)).unwrap();
        }
        released
    }
}

impl Store for OneByOne {
    type Handle = Handle<Object>;

    fn spawn_all(&self, handles: &mut Vec<Handle<Object>>) {
        for id in 0..BATCH as u32 {
            handles.push(self.0.spawn(|object| *object = Object::new(id)).unwrap());
        }
    }

    fn release_all(&self, handles: &mut Vec<Handle<Object>>) -> usize {
        handles
            .drain(..)
            .filter(|&handle| self.0.release(handle))
            .count()
    }
}

impl SingleCalls for OneByOne {
    type Handle = Handle<Object>;

    fn spawn_one(&self, id: u32) -> Handle<Object> {
        self.0.spawn(|object| *object = Object::new(id)).unwrap()
    }

    fn release_one(&self, handle: Handle<Object>) -> bool {
        self.0.release(handle)
    }
}

struct InBatches(Pool<Object>);

impl Store for InBatches {
    type Handle = Handle<Object>;

    fn spawn_all(&self, handles: &mut Vec<Handle<Object>>) {
        let spawned = self.0.spawn_batch(BATCH, |id, handle, object| {
            *object = Object::new(id as u32);
            handles.push(handle);
        });
        spawned.unwrap();
    }

    fn release_all(&self, handles: &mut Vec<Handle<Object>>) -> usize {
        self.0.release_batch(handles.drain(..))
    }
}

/// Sends two waves in, and takes them out again, by batch calls and by single ones.
fn rehearse(pool: &Pool<Object>) {
    let (mut first, mut second) = (Vec::new(), Vec::new());
    pool.spawn_batch(100, |_, handle, _| first.push(handle))
        .unwrap();
    pool.spawn_batch(50, |_, handle, _| second.push(handle))
        .unwrap();
    let leader = pool.spawn(Object::fly).unwrap();
    assert_eq!(pool.release_batch(first.drain(..)), 100);
    assert_eq!(pool.release_batch(second.drain(..)), 50);
    assert!(pool.release(leader));
}

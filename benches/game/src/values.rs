//! Values that are inserted whole, and held one at a time.

use bandolier::{Handle, Pool};
use bandolier_harness::workload::get::{self, Lookup};
use bandolier_harness::workload::store::{self, BATCH, Churn, Store};
use bandolier_harness::{Object, Trial};

pub fn insert(threads: usize) -> Trial {
    rehearse(&Pool::by_value());
    store::churn_trial(Box::new(Sessions(Pool::by_value())), threads)
}

pub fn hold() -> Trial {
    rehearse(&Pool::by_value());
    get::trial(Sessions(Pool::by_value()))
}

struct Sessions(Pool<Object>);

impl Store for Sessions {
    type Handle = Handle<Object>;

    fn spawn_all(&self, handles: &mut Vec<Handle<Object>>) {
        for id in 0..BATCH as u32 {
            handles.push(self.0.insert(Object::new(id)).unwrap());
        }
    }

    fn release_all(&self, handles: &mut Vec<Handle<Object>>) -> usize {
        self.0.release_batch(handles.drain(..))
    }
}

impl Churn for Sessions {
    fn replace_each(&self, ring: &mut [Handle<Object>]) -> usize {
        let mut released = 0;
        for (handle, id) in ring.iter_mut().zip(0..) {
            released += usize::from(self.0.release(*handle));
            *handle = self.0.insert(Object::new(id)).unwrap();
        }
        released
    }
}

impl Lookup for Sessions {
    type Handle = Handle<Object>;

    fn insert(&mut self, value: Object) -> Handle<Object> {
        self.0.insert(value).unwrap()
    }

    fn look_up(&self, handles: &[Handle<Object>]) -> u64 {
        let mut sum = 0;
        for &handle in handles {
            if let Some(object) = self.0.hold(handle) {
                sum += u64::from(object.id());
            }
        }
        sum
    }
}

/// Two players join. One leaves while a request of theirs is being served.
fn rehearse(pool: &Pool<Object>) {
    let first = pool.insert(Object::new(1)).unwrap();
    let second = pool.insert(Object::new(2)).unwrap();
    let request = pool.hold(first).unwrap();
    assert!(pool.release(first));
    assert_eq!(request.id(), 1);
    assert_eq!(pool.hold(second).map(|object| object.id()), Some(2));
    assert!(pool.release(second));
}

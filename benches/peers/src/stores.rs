//! Containers that threads share, with removal by handle.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use bandolier_harness::workload::store::{self, BATCH, Churn, Store};
use bandolier_harness::workload::tails::{self, Probe, SingleCalls};
use bandolier_harness::{Contender, Object, Role, Room, Trial};
use concurrent_slotmap::{SlotId, hyaline};
use crossbeam_epoch::{Guard, Owned};
use crossbeam_utils::CachePadded;
use sharded_slab::Slab;
use slotmap::{DefaultKey, SlotMap};

use crate::lock::Lock;

type Map = SlotMap<DefaultKey, Object>;
type StdLocked = Locked<std::sync::Mutex<Map>>;
type ParkingLocked = Locked<parking_lot::Mutex<Map>>;
pub(crate) type ConcurrentMap = concurrent_slotmap::SlotMap<SlotId, Object>;

const STD_LOCKED: &str = "Mutex<SlotMap> (std)";
const PARKING_LOCKED: &str = "Mutex<SlotMap> (parking_lot)";
const STRIPED: &str = "striped Mutex<SlotMap>";

/// concurrent-slotmap reserves address space for a fixed maximum, and commits it as it grows.
pub(crate) fn concurrent_map() -> ConcurrentMap {
    ConcurrentMap::new(1 << 24)
}

/// A workload that runs on any [`Container`].
trait Drive: Copy + 'static {
    fn trial<C: Container>(self, container: C) -> Trial;
}

fn enter_mutexes(job: impl Drive, room: usize) -> Vec<Contender> {
    vec![
        Contender::new(STD_LOCKED, move || job.trial(StdLocked::new(room))),
        Contender::new(PARKING_LOCKED, move || job.trial(ParkingLocked::new(room))),
    ]
}

fn enter_all(job: impl Drive, threads: usize) -> Vec<Contender> {
    let mut all = enter_mutexes(job, Room::Prewarmed.objects(threads));
    all.extend([
        Contender::new("concurrent-slotmap", move || job.trial(concurrent_map())),
        Contender::new("sharded-slab", move || job.trial(Slab::new())),
        Contender::new("crossbeam-epoch + Box", move || job.trial(EpochBoxes)),
        Contender::new(STRIPED, move || job.trial(Striped::new(threads))),
    ]);
    all
}

#[derive(Clone, Copy)]
struct Churning(usize);

impl Drive for Churning {
    fn trial<C: Container>(self, container: C) -> Trial {
        store::churn_trial(Box::new(OneByOne(container)), self.0)
    }
}

/// The peers of `churn`, `churn-default` and `churn-full`.
pub(crate) fn churn(room: Room, threads: usize) -> Vec<Contender> {
    match room {
        Room::Prewarmed => enter_all(Churning(threads), threads),
        _ => enter_mutexes(Churning(threads), room.objects(threads)),
    }
}

/// The peers of `insert`: the locks on one thread, and sharded-slab on more.
pub(crate) fn inserts(threads: usize) -> Vec<Contender> {
    let job = Churning(threads);
    let (slab_role, lock_role) = match threads {
        1 => (Role::Reference, Role::Peer),
        _ => (Role::Peer, Role::Reference),
    };
    let slab = Contender::new("sharded-slab", move || job.trial(Slab::new()));
    let locks = enter_mutexes(job, 0)
        .into_iter()
        .map(|lock| lock.with_role(lock_role));
    locks.chain([slab.with_role(slab_role)]).collect()
}

/// The peers of `handoff`.
pub(crate) fn handoff() -> Vec<Contender> {
    #[derive(Clone, Copy)]
    struct Handoff;
    impl Drive for Handoff {
        fn trial<C: Container>(self, container: C) -> Trial {
            store::handoff_trial(Box::new(OneByOne(container)))
        }
    }
    enter_all(Handoff, 2)
}

/// What `batch` shows beside our single calls: a lock that is taken once a batch.
pub(crate) fn batch(threads: usize) -> Vec<Contender> {
    let room = Room::Prewarmed.objects(threads);
    let set_up = move || store::batch_trial(Box::new(StdLocked::new(room)), threads);
    vec![Contender::new("Mutex<SlotMap>, locked once a batch", set_up).with_role(Role::Reference)]
}

/// The peers of `tails`.
pub fn tails() -> Vec<(&'static str, Probe)> {
    vec![
        (STD_LOCKED, |threads, steps| {
            let map = StdLocked::new(Room::Prewarmed.objects(threads));
            tails::measure(&OneByOne(map), threads, steps)
        }),
        (PARKING_LOCKED, |threads, steps| {
            let map = ParkingLocked::new(Room::Prewarmed.objects(threads));
            tails::measure(&OneByOne(map), threads, steps)
        }),
        (STRIPED, |threads, steps| {
            tails::measure(&OneByOne(Striped::new(threads)), threads, steps)
        }),
    ]
}

/// A container that any thread can add to and remove from.
trait Container: Sync + 'static {
    type Handle: Send;
    /// What a thread holds for [`BATCH`] operations: an epoch guard, or nothing.
    type Pin<'a>;

    fn pin(&self) -> Self::Pin<'_>;

    fn spawn(&self, pin: &Self::Pin<'_>, value: Object) -> Self::Handle;

    /// Removes an object, and says whether it was there. It may empty the handle.
    fn release(&self, pin: &Self::Pin<'_>, handle: &mut Self::Handle) -> bool;
}

/// Gives each container a copy of the measured loops, with one call for each object.
struct OneByOne<C>(C);

impl<C: Container> Store for OneByOne<C> {
    type Handle = C::Handle;

    fn spawn_all(&self, handles: &mut Vec<C::Handle>) {
        let pin = self.0.pin();
        for id in 0..BATCH as u32 {
            handles.push(self.0.spawn(&pin, Object::new(id)));
        }
    }

    fn release_all(&self, handles: &mut Vec<C::Handle>) -> usize {
        let pin = self.0.pin();
        let mut released = 0;
        for mut handle in handles.drain(..) {
            released += usize::from(self.0.release(&pin, &mut handle));
        }
        released
    }
}

impl<C: Container> Churn for OneByOne<C> {
    fn replace_each(&self, ring: &mut [C::Handle]) -> usize {
        let mut released = 0;
        for batch in ring.chunks_mut(BATCH) {
            let pin = self.0.pin();
            for (handle, id) in batch.iter_mut().zip(0..) {
                released += usize::from(self.0.release(&pin, handle));
                *handle = self.0.spawn(&pin, Object::new(id));
            }
        }
        released
    }
}

impl<C: Container<Handle: Copy>> SingleCalls for OneByOne<C> {
    type Handle = C::Handle;

    fn spawn_one(&self, id: u32) -> C::Handle {
        self.0.spawn(&self.0.pin(), Object::new(id))
    }

    fn release_one(&self, mut handle: C::Handle) -> bool {
        self.0.release(&self.0.pin(), &mut handle)
    }
}

struct Locked<L>(CachePadded<L>);

impl<L: Lock<Map>> Locked<L> {
    fn new(room: usize) -> Self {
        Self(CachePadded::new(Map::with_capacity(room).into()))
    }
}

impl<L: Lock<Map>> Container for Locked<L> {
    type Handle = DefaultKey;
    type Pin<'a> = ();

    fn pin(&self) {}

    #[inline(always)]
    fn spawn(&self, (): &(), value: Object) -> DefaultKey {
        self.0.enter().insert(value)
    }

    #[inline(always)]
    fn release(&self, (): &(), &mut key: &mut DefaultKey) -> bool {
        self.0.enter().remove(key).is_some()
    }
}

impl<L: Lock<Map>> Store for Locked<L> {
    type Handle = DefaultKey;

    fn spawn_all(&self, keys: &mut Vec<DefaultKey>) {
        let mut map = self.0.enter();
        keys.extend((0..BATCH as u32).map(|id| map.insert(Object::new(id))));
    }

    fn release_all(&self, keys: &mut Vec<DefaultKey>) -> usize {
        let mut map = self.0.enter();
        keys.drain(..).filter_map(|key| map.remove(key)).count()
    }
}

/// At least one locked map for each thread. A thread spawns into its own, and a handle names its map.
struct Striped(Vec<StdLocked>);

impl Striped {
    fn new(threads: usize) -> Self {
        Self(
            (0..threads.next_power_of_two())
                .map(|_| Locked::new(Room::Prewarmed.objects(1)))
                .collect(),
        )
    }
}

impl Container for Striped {
    type Handle = (u32, DefaultKey);
    /// The thread's stripe.
    type Pin<'a> = u32;

    #[inline(always)]
    fn pin(&self) -> u32 {
        static THREADS: AtomicUsize = AtomicUsize::new(0);
        thread_local!(static THREAD: usize = THREADS.fetch_add(1, Relaxed));
        THREAD.with(|thread| (thread % self.0.len()) as u32)
    }

    #[inline(always)]
    fn spawn(&self, &stripe: &u32, value: Object) -> Self::Handle {
        (stripe, self.0[stripe as usize].spawn(&(), value))
    }

    #[inline(always)]
    fn release(&self, _: &u32, (stripe, key): &mut Self::Handle) -> bool {
        self.0[*stripe as usize].release(&(), key)
    }
}

impl Container for ConcurrentMap {
    type Handle = SlotId;
    type Pin<'a> = hyaline::Guard<'a>;

    #[inline(always)]
    fn pin(&self) -> hyaline::Guard<'_> {
        self.pin()
    }

    #[inline(always)]
    fn spawn(&self, guard: &hyaline::Guard<'_>, value: Object) -> SlotId {
        self.insert(value, guard)
    }

    #[inline(always)]
    fn release(&self, guard: &hyaline::Guard<'_>, &mut id: &mut SlotId) -> bool {
        self.remove(id, guard).is_some()
    }
}

impl Container for Slab<Object> {
    type Handle = usize;
    type Pin<'a> = ();

    fn pin(&self) {}

    #[inline(always)]
    fn spawn(&self, (): &(), value: Object) -> usize {
        self.insert(value).unwrap()
    }

    #[inline(always)]
    fn release(&self, (): &(), &mut key: &mut usize) -> bool {
        self.remove(key)
    }
}

/// Boxes whose destruction is deferred. The handle is the pointer, so this peer is spared the table
/// and the atomic that would detect a second release.
struct EpochBoxes;

impl Container for EpochBoxes {
    type Handle = Option<Owned<Object>>;
    type Pin<'a> = Guard;

    #[inline(always)]
    fn pin(&self) -> Guard {
        // Left alone it collects once in 128 pins, which at this rate would free almost nothing.
        let guard = crossbeam_epoch::pin();
        guard.flush();
        guard
    }

    #[inline(always)]
    fn spawn(&self, _: &Guard, value: Object) -> Option<Owned<Object>> {
        Some(Owned::new(value))
    }

    #[inline(always)]
    fn release(&self, guard: &Guard, handle: &mut Option<Owned<Object>>) -> bool {
        let Some(object) = handle.take() else {
            return false;
        };
        guard.defer(move || drop(object));
        true
    }
}

//! Allocators and object pools.

use std::alloc::{GlobalAlloc, Layout, System, handle_alloc_error};
use std::borrow::BorrowMut;
use std::hint::black_box;
use std::ops::{Deref, DerefMut};
use std::ptr::NonNull;

use bandolier_harness::workload::lease::{self, Lender};
use bandolier_harness::{Contender, Object, Role};
use crossbeam_queue::ArrayQueue;
use lockfree_object_pool::{LinearObjectPool, SpinLockObjectPool};
use mimalloc::MiMalloc;

/// The peers of `lease`.
pub(crate) fn allocators(held: usize, threads: usize) -> Vec<Contender> {
    vec![
        enter("mimalloc", held, threads, |_| Heap(MiMalloc)),
        enter("Box (system allocator)", held, threads, |_| Heap(System)).with_role(Role::Reference),
    ]
}

/// The peers of `hooked`.
pub(crate) fn resetting_pools(held: usize) -> Vec<Contender> {
    vec![
        enter("opool with reset", held, 1, |n| {
            opool::Pool::<_, Object>::new_prefilled(n, Resetting)
        }),
        enter("opool with reset (boxed)", held, 1, |n| {
            opool::Pool::<_, Box<Object>>::new_prefilled(n, Resetting)
        }),
    ]
}

/// The peers of `capped`. A pool that moves its objects in and out runs both plain and boxed.
pub(crate) fn pools(held: usize, threads: usize) -> Vec<Contender> {
    let queue = enter("ArrayQueue<Box>", held, threads, |n| {
        let queue = ArrayQueue::<Box<Object>>::new(n);
        while queue.push(Box::default()).is_ok() {}
        queue
    });
    // With a whole step held at once, the target names the queue alone.
    if held == lease::STEP {
        return vec![queue];
    }
    vec![
        queue,
        enter("opool", held, threads, |n| {
            opool::Pool::<_, Object>::new_prefilled(n, Defaults)
        }),
        enter("opool (boxed)", held, threads, |n| {
            opool::Pool::<_, Box<Object>>::new_prefilled(n, Defaults)
        }),
        enter("lockfree-object-pool (linear)", held, threads, |_| {
            LinearObjectPool::new(Object::default, |_| ())
        }),
        enter("lockfree-object-pool (spin lock)", held, threads, |_| {
            SpinLockObjectPool::new(Object::default, |_| ())
        }),
        enter("object-pool", held, threads, |n| {
            object_pool::Pool::new(n, Object::default)
        }),
        enter("object-pool (boxed)", held, threads, |n| {
            object_pool::Pool::new(n, Box::<Object>::default)
        }),
        enter("sharded_slab::Pool", held, threads, |_| {
            sharded_slab::Pool::<Uncleared>::new()
        }),
    ]
}

fn enter<S: Source>(
    name: &'static str,
    held: usize,
    threads: usize,
    new: fn(usize) -> S,
) -> Contender {
    Contender::new(name, move || {
        let source = new(lease::capacity(held, threads));
        lease::trial(Box::new(Lending(source)), held, threads)
    })
}

/// A pool or an allocator.
trait Source: Sync + 'static {
    /// Takes an object and overwrites it with `value`. Dropping the result gives it back.
    fn lend(&self, value: Object) -> impl Deref<Target = Object>;
}

/// Gives each source a copy of the measured loop.
struct Lending<S>(S);

impl<S: Source> Lender for Lending<S> {
    fn lend(&self, held: usize, rounds: u64) -> u64 {
        let mut leases = Vec::with_capacity(held);
        let mut checksum = 0;
        for _ in 0..rounds {
            for id in 0..held as u32 {
                leases.push(self.0.lend(Object::new(id)));
            }
            checksum += u64::from(black_box(leases.as_slice())[held - 1].id());
            leases.clear();
        }
        checksum
    }
}

#[inline(always)]
fn overwrite<G: DerefMut<Target = Object>>(mut guard: G, value: Object) -> G {
    *guard = value;
    guard
}

/// An allocator, called directly. That is as fast as a global allocator gets, with LTO, and it
/// leaves the other contenders on the system's.
struct Heap<A>(A);

/// A `Box` in `A`. `object` is initialised, and was allocated by `heap` for this block alone.
struct Block<A: GlobalAlloc> {
    object: NonNull<Object>,
    heap: A,
}

const LAYOUT: Layout = Layout::new::<Object>();

impl<A: GlobalAlloc + Copy + Sync + 'static> Source for Heap<A> {
    #[inline(always)]
    fn lend(&self, value: Object) -> impl Deref<Target = Object> {
        // SAFETY: the layout's size is not zero.
        let memory = unsafe { self.0.alloc(LAYOUT) };
        let object = NonNull::new(memory.cast()).unwrap_or_else(|| handle_alloc_error(LAYOUT));
        // SAFETY: it was just allocated with the layout of an `Object`.
        unsafe { object.write(value) };
        Block {
            object,
            heap: self.0,
        }
    }
}

impl<A: GlobalAlloc> Deref for Block<A> {
    type Target = Object;

    #[inline(always)]
    fn deref(&self) -> &Object {
        // SAFETY: the block owns an initialised object.
        unsafe { self.object.as_ref() }
    }
}

impl<A: GlobalAlloc> Drop for Block<A> {
    #[inline(always)]
    fn drop(&mut self) {
        // SAFETY: `heap` allocated it with this layout, and nothing else frees it.
        unsafe { self.heap.dealloc(self.object.as_ptr().cast(), LAYOUT) }
    }
}

/// Looks through a guard of a `Box` to the object.
struct Unboxed<G>(G);

impl<G: Deref<Target = Box<Object>>> Deref for Unboxed<G> {
    type Target = Object;

    #[inline(always)]
    fn deref(&self) -> &Object {
        &self.0
    }
}

impl<G: DerefMut<Target = Box<Object>>> DerefMut for Unboxed<G> {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut Object {
        &mut self.0
    }
}

struct Defaults;

impl<T: Default> opool::PoolAllocator<T> for Defaults {
    #[inline(always)]
    fn allocate(&self) -> T {
        T::default()
    }
}

struct Resetting;

impl<T: Default + BorrowMut<Object>> opool::PoolAllocator<T> for Resetting {
    #[inline(always)]
    fn allocate(&self) -> T {
        T::default()
    }

    #[inline(always)]
    fn reset(&self, object: &mut T) {
        object.borrow_mut().reset();
    }
}

/// Implements [`Source`] for pools whose own guard gives the object back.
macro_rules! lend_with {
    ($($pool:ty: |$this:ident| $take:expr;)*) => {$(
        impl Source for $pool {
            #[inline(always)]
            fn lend(&self, value: Object) -> impl Deref<Target = Object> {
                let $this = self;
                overwrite($take, value)
            }
        }
    )*};
}

lend_with! {
    opool::Pool<Defaults, Object>: |pool| pool.try_get().unwrap();
    opool::Pool<Defaults, Box<Object>>: |pool| Unboxed(pool.try_get().unwrap());
    opool::Pool<Resetting, Object>: |pool| pool.try_get().unwrap();
    opool::Pool<Resetting, Box<Object>>: |pool| Unboxed(pool.try_get().unwrap());
    object_pool::Pool<Object>: |pool| pool.try_pull().unwrap();
    object_pool::Pool<Box<Object>>: |pool| Unboxed(pool.try_pull().unwrap());
    LinearObjectPool<Object>: |pool| pool.pull();
    SpinLockObjectPool<Object>: |pool| pool.pull();
}

impl Source for ArrayQueue<Box<Object>> {
    #[inline(always)]
    fn lend(&self, value: Object) -> impl Deref<Target = Object> {
        Unboxed(scopeguard::guard(
            overwrite(self.pop().unwrap(), value),
            |object| {
                assert!(self.push(object).is_ok());
            },
        ))
    }
}

/// An object that sharded-slab leaves as it is when it comes back.
#[derive(Default)]
struct Uncleared(Object);

impl sharded_slab::Clear for Uncleared {
    #[inline(always)]
    fn clear(&mut self) {}
}

/// Dropping sharded-slab's guard keeps the object, so a second field clears it afterwards.
struct SlabLease<'a, C> {
    object: sharded_slab::pool::RefMut<'a, Uncleared>,
    _clear: C,
}

impl<C> Deref for SlabLease<'_, C> {
    type Target = Object;

    #[inline(always)]
    fn deref(&self) -> &Object {
        &self.object.0
    }
}

impl Source for sharded_slab::Pool<Uncleared> {
    #[inline(always)]
    fn lend(&self, value: Object) -> impl Deref<Target = Object> {
        let mut object = self.create().unwrap();
        object.0 = value;
        let _clear = scopeguard::guard(object.key(), |key| assert!(self.clear(key)));
        SlabLease { object, _clear }
    }
}

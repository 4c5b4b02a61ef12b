// Objects are `Send + 'static`. Events and hooks are `Sync` as well.

use std::cell::Cell;
use std::rc::Rc;
use std::sync::MutexGuard;

use bandolier::{Builder, Pool};

fn pool_of_rc() {
    Pool::new(|| Rc::new(0)); //~ E0277 cannot be sent
}

fn builder_of_rc() {
    Pool::builder(|| Rc::new(0)); //~ E0277 cannot be sent
}

fn pool_of_borrows<'a>() {
    Pool::<&'a u8>::new(|| &0); //~ must outlive `'static`
}

fn events<E: Clone + PartialEq + Send + Sync + 'static>() {
    Builder::<u8, E>::new(|| 0);
}

fn events_that_are_not_send<E: Clone + PartialEq + Sync + 'static>() {
    Builder::<u8, E>::new(|| 0); //~ E0599 `E: Send`
}

fn events_that_are_not_sync<E: Clone + PartialEq + Send + 'static>() {
    Builder::<u8, E>::new(|| 0); //~ E0599 `E: Sync`
}

fn events_that_borrow<'a>() {
    Builder::<u8, &'a u8>::new(|| 0); //~ must outlive `'static`
}

fn create_that_is_not_sync(cell: Cell<u8>) {
    Pool::new(move || cell.get()); //~ E0277 cannot be shared
}

fn on_acquire_that_is_not_sync(cell: Cell<u8>, builder: Builder<u8>) {
    builder.on_acquire(move |n| cell.set(*n)); //~ E0277 cannot be shared
}

fn on_release_that_is_not_sync(cell: Cell<u8>, builder: Builder<u8>) {
    builder.on_release(move |n, _| cell.set(*n)); //~ E0277 cannot be shared
}

fn ready_that_is_not_sync(cell: Cell<u8>, builder: Builder<u8>) {
    builder.ready(move |n| cell.get() == *n); //~ E0277 cannot be shared
}

fn create_that_is_not_send(guard: MutexGuard<'static, u8>) {
    Pool::new(move || *guard); //~ E0277 cannot be sent
}

fn on_acquire_that_is_not_send(guard: MutexGuard<'static, u8>, builder: Builder<u8>) {
    builder.on_acquire(move |n| *n = *guard); //~ E0277 cannot be sent
}

fn on_release_that_is_not_send(guard: MutexGuard<'static, u8>, builder: Builder<u8>) {
    builder.on_release(move |n, _| *n = *guard); //~ E0277 cannot be sent
}

fn ready_that_is_not_send(guard: MutexGuard<'static, u8>, builder: Builder<u8>) {
    builder.ready(move |n| *n == *guard); //~ E0277 cannot be sent
}

fn create_that_borrows() {
    let local = 0;
    Pool::new(|| local); //~ E0373 may outlive
}

fn on_acquire_that_borrows(builder: Builder<u8>) {
    let local = 0;
    builder.on_acquire(|n| *n = local); //~ E0373 may outlive
}

fn on_release_that_borrows(builder: Builder<u8>) {
    let local = 0;
    builder.on_release(|n, _| *n = local); //~ E0373 may outlive
}

fn ready_that_borrows(builder: Builder<u8>) {
    let local = 0;
    builder.ready(|n| *n == local); //~ E0373 may outlive
}

fn duplicate_without_clone<T: Send + 'static>(pool: &mut Pool<T>) {
    pool.duplicate(); //~ E0599 Clone
}

fn a_pool_of_values_has_the_bounds_of_any_other() {
    bandolier::Pool::<std::rc::Rc<u8>>::by_value(); //~ E0599 trait bounds
}

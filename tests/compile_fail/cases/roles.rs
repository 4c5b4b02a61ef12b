// A spawner never sees a published object, and a shared pool never writes one.

use std::time::Duration;

use bandolier::{Handle, Pool, Spawner};

const DT: Duration = Duration::ZERO;

fn a_spawner_only_spawns(spawner: &Spawner<u8>) {
    spawner.pin(); //~ E0599 `pin`
    spawner.pin_mut(); //~ E0599 `pin_mut`
    spawner.hold(()); //~ E0599 `hold`
    spawner.remove(()); //~ E0599 `remove`
    spawner.advance_with(DT, |_, _| {}); //~ E0599 `advance_with`
}

fn a_pool_does_not_deref_to_a_spawner(pool: &Pool<u8>) -> &Spawner<u8> {
    pool //~ E0308 mismatched
}

fn a_pool_has_one_owner(pool: Pool<u8>) -> impl Clone { //~ E0277 Clone
    pool
}

fn a_shared_pool_only_reads(pool: &Pool<u8>, h: Handle<u8>) {
    pool.pin_mut(); //~ E0596 as mutable
    pool.advance_mut(DT, |_, _| {}); //~ E0596 as mutable
    pool.remove(h); //~ E0596 as mutable
    pool.retain(|_, _| true); //~ E0596 as mutable
    *pool.hold(h).unwrap() = 1; //~ E0594 cannot assign
    pool.snapshot(); //~ E0596 as mutable
    pool.duplicate(); //~ E0596 as mutable
    *pool.pin().get(h).unwrap() = 1; //~ E0594 cannot assign
    pool.advance_with(DT, |object, _| *object = 1); //~ E0594 cannot assign
}

fn events_need_a_handler(pool: &Pool<u8, u8>) {
    pool.advance(DT); //~ E0599 `advance`
}

fn handles_are_typed(pool: &Pool<u8>, h: Handle<i8>) {
    pool.release(h); //~ E0308 mismatched
}

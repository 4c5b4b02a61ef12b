// A reference to an object lasts no longer than the view, lease or call that protects it, and a
// mutable one is the only one.

use std::time::Duration;

use bandolier::{Builder, Handle, Pool, Spawner};

type H = Handle<u8>;
const DT: Duration = Duration::ZERO;

fn keep<T>(_: T) {}

fn reference_past_its_view(pool: &Pool<u8>, h: H) {
    let view = pool.pin();
    let object = view.get(h);
    drop(view); //~ E0505 `view`
    keep(object);
}

fn item_past_its_view(pool: &Pool<u8>) {
    let view = pool.pin();
    let item = view.iter().next();
    drop(view); //~ E0505 `view`
    keep(item);
}

fn run_past_its_view(pool: &Pool<u8>) {
    let view = pool.pin();
    let objects = view.runs().next().map(|run| run.into_slice());
    drop(view); //~ E0505 `view`
    keep(objects);

    let view = pool.pin();
    let handles = view.runs().next().map(|run| run.handles());
    drop(view); //~ E0505 `view`
    keep(handles);
}

fn two_mutable_runs_of_the_same_objects(pool: &mut Pool<u8>) {
    let mut view = pool.pin_mut();
    keep((view.runs_mut().next(), view.runs_mut().next())); //~ E0499 more than once
}

fn part_past_its_view(pool: &Pool<u8>) {
    let view = pool.pin();
    let part = view.split(2).next();
    drop(view); //~ E0505 `view`
    keep(part);
}

fn references_past_their_mutable_view(pool: &mut Pool<u8>, h: H) {
    let view = pool.pin_mut();
    let object = view.get(h);
    drop(view); //~ E0505 `view`
    keep(object);

    let mut view = pool.pin_mut();
    let object = view.get_mut(h);
    drop(view); //~ E0505 `view`
    keep(object);

    let mut view = pool.pin_mut();
    let objects = view.get_disjoint_mut([h]);
    drop(view); //~ E0505 `view`
    keep(objects);

    let mut view = pool.pin_mut();
    let item = view.iter_mut().next();
    drop(view); //~ E0505 `view`
    keep(item);

    let mut view = pool.pin_mut();
    let part = view.split_mut(2).next();
    drop(view); //~ E0505 `view`
    keep(part);
}

fn two_writers(pool: &mut Pool<u8>, h: H) {
    let mut view = pool.pin_mut();
    keep((view.get_mut(h), view.get_mut(h))); //~ E0499 more than once
}

fn reader_and_writer(pool: &mut Pool<u8>, h: H) {
    let mut view = pool.pin_mut();
    keep((view.get(h), view.get_mut(h))); //~ E0502 also borrowed
}

fn iteration_and_reader(pool: &mut Pool<u8>, h: H) {
    let mut view = pool.pin_mut();
    keep((view.iter_mut(), view.get(h))); //~ E0502 also borrowed
}

fn two_iterations(pool: &mut Pool<u8>, h: H) {
    let mut view = pool.pin_mut();
    keep((view.iter_mut(), view.iter_mut())); //~ E0499 more than once
}

fn split_and_writer(pool: &mut Pool<u8>, h: H) {
    let mut view = pool.pin_mut();
    keep((view.split_mut(2), view.get_disjoint_mut([h]))); //~ E0499 more than once
}

fn a_mutable_iterator_is_not_cloned(pool: &mut Pool<u8>) {
    fn clone<T: Clone>(_: T) {}
    clone(pool.pin_mut().iter_mut()); //~ E0277 Clone
    clone(pool.pin_mut()); //~ E0277 Clone
}

fn view_and_mutable_view(pool: &mut Pool<u8>) {
    keep((pool.pin(), pool.pin_mut())); //~ E0502 also borrowed
}

fn two_mutable_views(pool: &mut Pool<u8>) {
    keep((pool.pin_mut(), pool.pin_mut())); //~ E0499 more than once
}

fn mutable_view_and_handler(pool: &mut Pool<u8>) {
    keep((pool.pin_mut(), pool.advance_with(DT, |_, _| {}))); //~ E0502 also borrowed
}

fn view_and_mutable_handler(pool: &mut Pool<u8>) {
    keep((pool.pin(), pool.advance_mut(DT, |_, _| {}))); //~ E0502 also borrowed
}

fn view_inside_a_mutable_handler(pool: &mut Pool<u8>) {
    pool.advance_mut(DT, |_, _| keep(pool.pin())); //~ E0502 also borrowed
}

fn view_past_its_pool(pool: Pool<u8>) {
    let view = pool.pin();
    drop(pool); //~ E0505 `pool`
}

fn mutable_view_past_its_pool(mut pool: Pool<u8>) {
    let view = pool.pin_mut();
    drop(pool); //~ E0505 `pool`
}

fn lease_past_its_spawner(spawner: Spawner<u8>) {
    let lease = spawner.acquire();
    drop(spawner); //~ E0505 `spawner`
}

fn reference_past_its_lease(spawner: &Spawner<u8>) {
    let mut lease = spawner.acquire().unwrap();
    let object = &mut *lease;
    lease.publish(); //~ E0505 `lease`
    keep(object);

    let owned = spawner.acquire_owned().unwrap();
    let object = &*owned;
    drop(owned); //~ E0505 `owned`
    keep(object);
}

fn publishing_twice(spawner: &Spawner<u8>) {
    let lease = spawner.acquire().unwrap();
    lease.publish();
    lease.publish(); //~ E0382 moved
}

fn references_past_their_initialiser(spawner: &Spawner<u8>) {
    let mut kept = None;
    spawner.spawn(|object| kept = Some(object)); //~ E0521 escapes
    spawner.spawn_for(DT, |object| kept = Some(object)); //~ E0521 escapes
    spawner.spawn_batch(1, |_, _, object| kept = Some(object)); //~ E0521 escapes
    spawner.spawn_batch_for(1, |_, _, object| (kept = Some(object), DT).1); //~ E0521 escapes
}

fn references_past_their_handler(pool: &mut Pool<u8, u8>) {
    let (mut shared, mut exclusive, mut event) = (None, None, None);
    pool.advance_with(DT, |object, _| shared = Some(object)); //~ E0521 escapes
    pool.advance_mut(DT, |object, _| exclusive = Some(object)); //~ E0521 escapes
    pool.advance_with(DT, |_, due| event = Some(due)); //~ E0521 escapes
}

fn references_past_their_hook(builder: fn() -> Builder<u8>) {
    fn for_ever<T: 'static>(_: T) {}
    builder().on_acquire(|object| for_ever(object)); //~ E0521 escapes
    builder().on_release(|object, _| for_ever(object)); //~ E0521 escapes
    builder().on_release(|_, end| for_ever(end.spawner())); //~ E0521 escapes
    builder().ready(|object| (for_ever(object), true).1); //~ E0521 escapes
}

fn reference_past_its_hold(pool: &Pool<u8>, h: H) {
    let hold = pool.hold(h).unwrap();
    let object = &*hold;
    drop(hold); //~ E0505 `hold`
    keep(object);
}

fn hold_past_its_pool(pool: Pool<u8>, h: H) {
    let hold = pool.hold(h);
    drop(pool); //~ E0505 `pool`
    keep(hold);
}

fn writing_under_a_hold(pool: &mut Pool<u8>, h: H) {
    let hold = pool.hold(h);
    pool.pin_mut(); //~ E0502 as mutable
    pool.remove(h); //~ E0502 as mutable
    keep(hold);
}

fn reference_out_of_retain(pool: &mut Pool<u8>) {
    let mut kept = Vec::new();
    pool.retain(|_, object| (kept.push(object), true).1); //~ E0521 escapes
}

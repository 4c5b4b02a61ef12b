// A `Cell` may move to another thread, but two threads must never reach one at once. The lines
// without a mark show that the rules go no further than that.

use std::cell::Cell;
use std::sync::Arc;
use std::time::Duration;

use bandolier::iter::{Iter, IterMut, Run, RunMut, Runs, RunsMut, Split, SplitMut};
use bandolier::{Hold, Lease, OwnedHold, OwnedLease, Pool, Spawner, Ticker, View, ViewMut};

type Object = Cell<u8>;

fn send<T: Send>() {}
fn sync<T: Sync>() {}

fn rules() {
    send::<Spawner<Object>>();
    sync::<Spawner<Object>>();

    send::<Pool<Object>>();
    sync::<Pool<Object>>(); //~ E0277 cannot be shared

    send::<Lease<'_, Object>>();
    sync::<Lease<'_, Object>>(); //~ E0277 cannot be shared

    send::<OwnedLease<Object>>();
    sync::<OwnedLease<Object>>(); //~ E0277 cannot be shared

    send::<ViewMut<'_, Object>>();
    sync::<ViewMut<'_, Object>>(); //~ E0277 cannot be shared

    send::<IterMut<'_, Object>>();
    sync::<IterMut<'_, Object>>(); //~ E0277 cannot be shared

    send::<SplitMut<'_, Object>>();
    sync::<SplitMut<'_, Object>>(); //~ E0277 cannot be shared

    send::<RunsMut<'_, Object>>();
    sync::<RunsMut<'_, Object>>(); //~ E0277 cannot be shared

    send::<RunMut<'_, Object>>();
    sync::<RunMut<'_, Object>>(); //~ E0277 cannot be shared

    send::<Runs<'_, Object>>(); //~ E0277 cannot be shared
    sync::<Runs<'_, Object>>(); //~ E0277 cannot be shared

    send::<Run<'_, Object>>(); //~ E0277 cannot be shared
    sync::<Run<'_, Object>>(); //~ E0277 cannot be shared

    send::<Split<'_, Object>>(); //~ E0277 cannot be shared
    sync::<Split<'_, Object>>(); //~ E0277 cannot be shared

    send::<View<'_, Object>>(); //~ E0277 cannot be shared
    sync::<View<'_, Object>>(); //~ E0277 cannot be shared

    send::<Hold<'_, Object>>(); //~ E0277 cannot be shared
    sync::<Hold<'_, Object>>(); //~ E0277 cannot be shared

    send::<OwnedHold<Object>>(); //~ E0277 cannot be shared
    sync::<OwnedHold<Object>>(); //~ E0277 cannot be shared

    send::<Iter<'_, Object>>(); //~ E0277 cannot be shared
    sync::<Iter<'_, Object>>(); //~ E0277 cannot be shared

    send::<bandolier::Timeline>();
    send::<bandolier::Step<'_>>(); //~ E0277 cannot be sent
}

fn ticker(pool: Arc<Pool<Object>>) {
    Ticker::start(pool, Duration::ZERO, |_, _| {}); //~ E0277 cannot be shared
}

fn ticker_handler(pool: Arc<Pool<u8>>, rc: std::rc::Rc<u8>) {
    Ticker::start(pool, Duration::ZERO, move |_, _| drop(&rc)); //~ E0277 cannot be sent
}

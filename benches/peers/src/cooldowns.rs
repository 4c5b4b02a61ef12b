//! A timer wheel behind a mutex.

use std::time::{Duration, Instant};

use bandolier_harness::workload::cooldowns::{self, Cooldowns, MOST_PENDING, OWNERS, Order};
use bandolier_harness::{Contender, Object};
use crossbeam_utils::CachePadded;
use nexus_timer::{BoundedWheel, TimerHandle};
use slotmap::{DefaultKey, SlotMap};

use crate::lock::Lock;

/// The peers of `cooldowns`.
pub(crate) fn wheels(threads: usize) -> Vec<Contender> {
    vec![
        enter::<std::sync::Mutex<_>>("Mutex<nexus-timer> (std)", threads),
        enter::<parking_lot::Mutex<_>>("Mutex<nexus-timer> (parking_lot)", threads),
    ]
}

fn enter<L: Lock<Wheel>>(name: &'static str, threads: usize) -> Contender {
    Contender::new(name, move || {
        cooldowns::trial(Box::new(Units::<L>::new(threads)), threads)
    })
}

/// A timer's object and its event.
type Invoke = (DefaultKey, u32);

/// nexus-timer's fixed-capacity wheel, polled the way that it recommends for a busy one.
struct Wheel {
    timers: BoundedWheel<Invoke>,
    now: Instant,
    fired: Vec<Invoke>,
}

/// Objects that nobody writes, and so need no lock, with a wheel that is locked for each call.
struct Units<L> {
    objects: SlotMap<DefaultKey, Object>,
    owners: Vec<DefaultKey>,
    wheel: CachePadded<L>,
}

impl<L: Lock<Wheel>> Units<L> {
    fn new(threads: usize) -> Self {
        let mut objects = SlotMap::new();
        let owners = (0..OWNERS as u32)
            .map(|id| objects.insert(Object::new(id)))
            .collect();
        let epoch = Instant::now();
        let wheel = Wheel {
            timers: BoundedWheel::bounded(MOST_PENDING * threads, epoch),
            // It rounds an instant on a tick's edge down to the tick before, so keep to the middles.
            now: epoch + Duration::from_micros(500),
            fired: Vec::new(),
        };
        Self {
            objects,
            owners,
            wheel: CachePadded::new(wheel.into()),
        }
    }
}

impl<L: Lock<Wheel>> Cooldowns for Units<L> {
    type Key = TimerHandle<Invoke>;

    fn set_all(&self, orders: &[Order], keys: &mut Vec<Self::Key>) {
        let now = self.wheel.enter().now;
        for order in orders {
            let deadline = now + Duration::from_millis(order.delay_ms.into());
            let invoke = (self.owners[order.owner as usize], order.event);
            if order.interrupted {
                let key = self.wheel.enter().timers.schedule(deadline, invoke);
                keys.push(key);
            } else {
                self.wheel.enter().timers.schedule_forget(deadline, invoke);
            }
        }
    }

    fn cancel_all(&self, keys: &mut Vec<Self::Key>) -> usize {
        keys.drain(..)
            .filter_map(|key| self.wheel.enter().timers.cancel(key))
            .count()
    }

    fn advance(&self, ms: u32) -> u64 {
        let wheel = &mut *self.wheel.enter();
        wheel.now += Duration::from_millis(ms.into());
        wheel.timers.poll_and_rebalance(wheel.now, &mut wheel.fired);
        let fire = |(owner, event)| u64::from(self.objects[owner].id() + event);
        wheel.fired.drain(..).map(fire).sum()
    }
}

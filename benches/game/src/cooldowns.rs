//! Invokes that are set, cancelled and fired.

use std::time::Duration;

use bandolier::{Builder, Handle, Pool, TimerId};
use bandolier_harness::workload::cooldowns::{self, Cooldowns, OWNERS, Order};
use bandolier_harness::{Object, Trial};

pub fn cooldowns(threads: usize) -> Trial {
    rehearse(&Units::new(100));
    cooldowns::trial(Box::new(Units::new(OWNERS)), threads)
}

struct Units {
    pool: Pool<Object, u32>,
    owners: Vec<Handle<Object>>,
}

impl Units {
    fn new(count: usize) -> Self {
        let pool = Builder::new(Object::default).build().unwrap();
        let owners = (0..count as u32)
            .map(|id| pool.spawn(|object| *object = Object::new(id)).unwrap())
            .collect();
        Self { pool, owners }
    }
}

impl Cooldowns for Units {
    type Key = TimerId;

    fn set_all(&self, orders: &[Order], keys: &mut Vec<TimerId>) {
        for order in orders {
            let owner = self.owners[order.owner as usize];
            let delay = Duration::from_millis(order.delay_ms.into());
            let timer = self.pool.invoke(owner, delay, order.event).unwrap();
            if order.interrupted {
                keys.push(timer);
            }
        }
    }

    fn cancel_all(&self, keys: &mut Vec<TimerId>) -> usize {
        keys.drain(..)
            .filter(|&timer| self.pool.cancel_timer(timer))
            .count()
    }

    fn advance(&self, ms: u32) -> u64 {
        let mut checksum = 0;
        self.pool
            .advance_with(Duration::from_millis(ms.into()), |object, due| {
                if let Some(event) = due.event() {
                    checksum += u64::from(object.id() + event);
                }
            });
        self.pool.collect();
        checksum
    }
}

/// Every unit starts to reload, is interrupted, and starts again.
fn rehearse(Units { pool, owners }: &Units) {
    let second = Duration::from_secs(1);
    let mut reloads: Vec<_> = owners
        .iter()
        .map(|&unit| pool.invoke(unit, second, 0).unwrap())
        .collect();
    pool.advance_with(second / 2, |_, _| panic!("nothing is due yet"));
    pool.collect();

    for (reload, &unit) in reloads.iter_mut().zip(owners) {
        assert!(pool.cancel_timer(*reload));
        *reload = pool.invoke(unit, second, 1).unwrap();
    }
    let mut fired = 0;
    pool.advance_with(second, |_, _| fired += 1);
    pool.collect();
    assert_eq!(fired, owners.len());
    assert!(!reloads.iter().any(|&reload| pool.cancel_timer(reload)));
}

//! Containers of bullets with lifespans, for one thread.

use std::mem;
use std::time::Duration;

use bandolier_harness::workload::frame::{self, Scene};
use bandolier_harness::{Contender, Object, Role};
use hierarchical_hash_wheel_timer::wheels::quad_wheel::QuadWheelWithOverflow;
use slotmap::{DefaultKey, SlotMap};

/// The name of [`wheeled_slot_map`] in reports.
pub const WHEELED_SLOT_MAP: &str = "SlotMap + wheel";

/// The usual single-threaded way to give objects lifespans, with room for `count` of them.
pub fn wheeled_slot_map(count: usize) -> Box<dyn Scene> {
    Box::new(Wheeled {
        objects: SlotMap::with_capacity(count),
        wheel: QuadWheelWithOverflow::default(),
    })
}

/// The peer of `turnover`.
pub(crate) fn turnover(volley: usize) -> Vec<Contender> {
    let set_up = move || frame::turnover_trial(wheeled_slot_map(0), volley);
    vec![Contender::new(WHEELED_SLOT_MAP, set_up)]
}

/// The peers of `frame`. A `Vec` gives no handles, so it is a reference.
pub(crate) fn frame(volley: usize) -> Vec<Contender> {
    let room = frame::capacity(volley);
    let packed = move || Packed {
        bullets: Vec::with_capacity(room),
        now_ms: 0,
        swept: false,
    };
    vec![
        Contender::new(WHEELED_SLOT_MAP, move || {
            frame::trial(wheeled_slot_map(room), volley)
        }),
        Contender::new("Vec with swap-remove", move || {
            frame::trial(Box::new(packed()), volley)
        })
        .with_role(Role::Reference),
    ]
}

/// A map with a wheel of keys. It is the crate's lowest-level wheel, which cannot cancel.
struct Wheeled {
    objects: SlotMap<DefaultKey, Object>,
    wheel: QuadWheelWithOverflow<DefaultKey>,
}

impl Scene for Wheeled {
    fn spawn_all(&mut self, lifespans_ms: &[u32]) {
        for (&lifespan, id) in lifespans_ms.iter().zip(0..) {
            let key = self.objects.insert(Object::new(id));
            self.wheel
                .insert_with_delay(key, Duration::from_millis(lifespan.into()))
                .unwrap();
        }
    }

    fn fly_all(&mut self, _: u32) -> usize {
        self.objects.values_mut().for_each(Object::fly);
        0
    }

    fn advance(&mut self, ms: u32) -> usize {
        let mut expired = 0;
        for _ in 0..ms {
            for key in self.wheel.tick() {
                expired += usize::from(self.objects.remove(key).is_some());
            }
        }
        expired
    }

    fn total_moves(&self) -> u64 {
        self.objects.values().map(Object::moves).sum()
    }
}

/// Bullets beside their deadlines, with no gaps. One pass both moves and removes.
struct Packed {
    bullets: Vec<(Object, u32)>,
    now_ms: u32,
    /// Whether this frame's move has removed the expired already.
    swept: bool,
}

impl Packed {
    #[inline(always)]
    fn sweep(&mut self, until_ms: u32, survive: impl Fn(&mut Object)) -> usize {
        let before = self.bullets.len();
        let mut index = 0;
        while let Some((object, deadline)) = self.bullets.get_mut(index) {
            if *deadline <= until_ms {
                self.bullets.swap_remove(index);
            } else {
                survive(object);
                index += 1;
            }
        }
        before - self.bullets.len()
    }
}

impl Scene for Packed {
    fn spawn_all(&mut self, lifespans_ms: &[u32]) {
        let bullet = |(lifespan, id)| (Object::new(id), self.now_ms + lifespan);
        self.bullets
            .extend(lifespans_ms.iter().zip(0..).map(bullet));
    }

    fn fly_all(&mut self, ms: u32) -> usize {
        self.swept = true;
        self.sweep(self.now_ms + ms, Object::fly)
    }

    fn advance(&mut self, ms: u32) -> usize {
        self.now_ms += ms;
        if mem::take(&mut self.swept) {
            0
        } else {
            self.sweep(self.now_ms, |_| ())
        }
    }

    fn total_moves(&self) -> u64 {
        self.bullets.iter().map(|(object, _)| object.moves()).sum()
    }
}

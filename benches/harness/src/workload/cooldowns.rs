//! `cooldowns`: each frame sets timers on long-lived objects. Half are cancelled in the next frame,
//! and half fire.

use std::hint::black_box;
use std::ops::RangeInclusive;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use super::inputs;
use crate::contender::Trial;
use crate::threads::{self, SpinBarrier};

/// The timers that each thread sets in a frame, which is a step.
pub const STEP: usize = 500;

/// The objects that timers are set on. Their ids count up from 0.
pub const OWNERS: usize = 10_000;

const FRAME_MS: u32 = 16;
const DELAY_MS: RangeInclusive<u32> = 50..=1000;

/// The orders repeat after this many frames, which is longer than any delay.
const CYCLE: usize = 64;

/// The most timers that are pending for each thread.
pub const MOST_PENDING: usize = CYCLE * STEP;

/// One timer to set.
#[derive(Clone, Copy, Debug)]
pub struct Order {
    /// The id of its object.
    pub owner: u32,
    /// How long until it fires.
    pub delay_ms: u32,
    /// What it carries.
    pub event: u32,
    /// Whether the next frame cancels it.
    pub interrupted: bool,
}

/// Objects with timers that any thread can set and cancel.
pub trait Cooldowns: Sync {
    /// Names a timer.
    type Key;

    /// Sets a timer for each order, and pushes the keys of those that will be interrupted.
    fn set_all(&self, orders: &[Order], keys: &mut Vec<Self::Key>);

    /// Drains `keys`, cancels their timers, and returns how many were pending.
    fn cancel_all(&self, keys: &mut Vec<Self::Key>) -> usize;

    /// Steps the clock. Returns the sum, over the timers that fired, of the event and the id read
    /// from the object.
    fn advance(&self, ms: u32) -> u64;
}

/// What each thread sets in each frame of the cycle, and what must fire.
struct Script {
    /// Indexed by thread, then by frame.
    orders: Vec<Vec<Vec<Order>>>,
    /// The result of each advance in the first two cycles. Later ones repeat the second.
    fired: [u64; 3 * CYCLE],
}

impl Script {
    fn new(threads: usize) -> Self {
        let mut rng = inputs::rng();
        let mut fired = [0; 3 * CYCLE];
        let mut orders = vec![vec![Vec::new(); CYCLE]; threads];
        for (frame, orders) in orders
            .iter_mut()
            .flat_map(|frames| frames.iter_mut().enumerate())
        {
            for event in 1..=STEP as u32 {
                let order = Order {
                    owner: rng.u32(..OWNERS as u32),
                    delay_ms: rng.u32(DELAY_MS),
                    event,
                    interrupted: event % 2 == 0,
                };
                if !order.interrupted {
                    let due = frame + ((order.delay_ms - 1) / FRAME_MS) as usize;
                    fired[due] += u64::from(order.owner + event);
                    fired[due + CYCLE] += u64::from(order.owner + event);
                }
                orders.push(order);
            }
        }
        Self { orders, fired }
    }

    fn fired_in(&self, frame: usize) -> u64 {
        self.fired[frame.min(CYCLE + frame % CYCLE)]
    }
}

/// Times frames in which `threads` threads set and cancel, and the first of them then advances.
pub fn trial<K: 'static>(timers: Box<dyn Cooldowns<Key = K>>, threads: usize) -> Trial {
    let script = Script::new(threads);
    // It is written only between the two barriers of a frame, which order it.
    let frames_played = AtomicUsize::new(0);
    let play = move |steps| {
        let timers = black_box(&*timers);
        let barrier = SpinBarrier::new(threads);
        threads::race(threads, steps, &|lane| {
            let thread = lane.index;
            let mut keys = Vec::with_capacity(STEP);
            let span = lane.time(|steps| {
                for _ in 0..steps {
                    let frame = frames_played.load(Relaxed);
                    let pending = keys.len();
                    assert_eq!(timers.cancel_all(&mut keys), pending, "cancellations");
                    timers.set_all(&script.orders[thread][frame % CYCLE], &mut keys);
                    barrier.wait();
                    if thread == 0 {
                        assert_eq!(
                            timers.advance(FRAME_MS),
                            script.fired_in(frame),
                            "firings in frame {frame}"
                        );
                        frames_played.store(frame + 1, Relaxed);
                    }
                    barrier.wait();
                }
            });
            assert_eq!(timers.cancel_all(&mut keys), STEP / 2, "cancellations");
            span
        })
    };
    // After one cycle, the number of pending timers is steady.
    play(CYCLE as u64);
    Box::new(play)
}

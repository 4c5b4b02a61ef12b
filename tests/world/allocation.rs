//! Steady frames allocate nothing, on the world's thread or on a worker.

use std::sync::mpsc;
use std::thread;
use std::time::Duration;

use bandolier::Handle;
use bandolier::world::{Actor, EndPlayReason, World};

use crate::meter::Meter;
use crate::probe::ms;

#[derive(PartialEq)]
enum Thing {
    Gun,
    Shell,
    Spark,
}

impl Actor for Thing {
    type Event = ();

    fn begin_play(&mut self, me: Handle<Self>, world: &mut World<Self>) {
        let timers = world.timers();
        match self {
            Self::Gun => assert!(timers.invoke_repeating(me, ms(4), ms(4), ()).is_ok()),
            Self::Shell => assert!(timers.set_lifespan(me, ms(100))),
            Self::Spark => {}
        }
    }

    fn on_invoke(&mut self, _: Handle<Self>, world: &mut World<Self>, (): &()) {
        let shell = world.spawn_deferred(Self::Shell).unwrap();
        world.finish_spawning(shell).unwrap();
    }

    fn tick(&mut self, me: Handle<Self>, world: &mut World<Self>, _: Duration) {
        if *self == Self::Spark {
            world.destroy(me);
        }
    }

    fn end_play(&mut self, _: Handle<Self>, world: &mut World<Self>, reason: EndPlayReason) {
        if reason == EndPlayReason::Expired {
            world.spawn(Self::Spark).unwrap();
        }
    }
}

#[test]
fn steady_frames_allocate_nothing() {
    let mut world = World::new();
    world.add_spawn_listener(|actor, world| assert!(world.is_live(actor)));
    world.begin_play();
    for _ in 0..5 {
        world.spawn(Thing::Gun).unwrap();
    }

    // The threads take turns, so that the peaks are the same on every run.
    let (spawner, meter) = (world.spawner(), Meter::new());
    let (orders, inbox) = mpsc::channel();
    let (outbox, reports) = mpsc::channel();
    let worker = thread::spawn(move || {
        let mut shells = [None; 16];
        for () in inbox {
            meter.run(|| {
                for shell in &mut shells {
                    let old = shell.replace(spawner.spawn(Thing::Shell).unwrap());
                    assert!(old.is_none_or(|old| spawner.destroy(old)));
                }
            });
            outbox.send(()).unwrap();
        }
    });
    let mut frame = move |_| {
        orders.send(()).unwrap();
        reports.recv().unwrap();
        meter.run(|| {
            world.tick(ms(16));
            world.collect()
        })
    };

    assert!((0..600).map(&mut frame).sum::<usize>() > 0);
    let warm = meter.requests();
    // Each frame ends 20 of the guns' shells, their 20 sparks, and the worker's 16.
    assert!((0..2000).map(frame).all(|collected| collected == 56));
    assert!(warm > 0);
    assert_eq!(meter.requests(), warm);
    worker.join().unwrap();
}

#[test]
fn timer_calls_leave_memory_flat_in_a_world_that_ticks_before_play() {
    let meter = Meter::new();
    meter.run(|| {
        let mut world = World::new();
        let mut sizes = (0..1_000).map(|_| {
            for _ in 0..50 {
                let shell = world.spawn(Thing::Shell).unwrap();
                assert!(world.timers().set_lifespan(shell, ms(100)));
                assert!(world.timers().invoke(shell, ms(50), ()).is_ok());
                assert!(world.destroy(shell));
            }
            world.tick(ms(16));
            meter.bytes()
        });
        let (early, late) = (sizes.nth(199).unwrap(), sizes.max().unwrap());
        assert!(
            late <= early && early < 1 << 20,
            "{early} bytes, then {late}"
        );
    });
}

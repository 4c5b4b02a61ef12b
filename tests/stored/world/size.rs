//! A save follows what its world holds, and a loaded world what its save holds.

use std::time::Duration;

use bandolier::Handle;
use bandolier::world::{Actor, World, WorldSnapshot};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::prop::Prop;
use super::samples::{Saved, play_on, prop, scene};
use crate::Format;
use crate::meter::Meter;
use crate::support::{MS, SECOND, YEAR};

fn pair(prewarm: usize) -> World<Prop> {
    let mut world = World::builder().salt(1).prewarm(prewarm).build().unwrap();
    world.begin_play();
    for _ in 0..2 {
        let actor = world.spawn(prop("", None).1).unwrap();
        world.timers().invoke(actor, SECOND, "".into()).unwrap();
    }
    world
}

fn bytes_of(world: &mut World<Prop>) -> Vec<u8> {
    Format::Postcard.write(world.snapshot().unwrap())
}

#[test]
fn a_save_is_no_larger_for_a_past_burst_and_what_was_stale_stays_stale() {
    let (mut world, plain) = (pair(0), bytes_of(&mut pair(0)).len());
    assert_eq!(bytes_of(&mut pair(50_000)).len(), plain);
    let (mut actors, mut timers, mut levels) = (Vec::new(), Vec::new(), Vec::new());
    for count in [300, 10_000, 700] {
        world.tick(MS);
        let empty = |_| {
            world
                .stream_in(world.load_level::<String>([]).unwrap())
                .unwrap()
        };
        let gone = Vec::from_iter((0..count / 10).map(empty));
        assert!(gone.iter().all(|&level| world.stream_out(level)));
        levels.extend(gone);

        // This level stays, and its names go with their actors.
        let named = (0..count).map(|n| prop(&n.to_string(), None));
        world.stream_in(world.load_level(named).unwrap()).unwrap();
        for actor in Vec::from_iter(world.iter().skip(2).map(|(actor, _)| actor)) {
            timers.push(world.timers().invoke(actor, SECOND, "".into()).unwrap());
            world.timers().set_time_scale(actor, 0.5).unwrap();
            actors.push(actor);
        }
        let burst = &actors[actors.len() - count..];
        assert!(burst.iter().all(|&actor| world.destroy(actor)));
    }
    let kept = Vec::from_iter(world.levels().skip(1));
    let with_levels = bytes_of(&mut world).len();
    assert!(
        with_levels < plain + 8 * 1_000,
        "{with_levels} against {plain}"
    );
    assert!(kept.iter().all(|&level| world.stream_out(level)));
    let bytes = bytes_of(&mut world);
    assert!(bytes.len() < plain + 30, "{} against {plain}", bytes.len());

    let saved: Saved = Format::Postcard.read(&bytes);
    let mut loaded = World::builder().build_from(&saved).unwrap();
    for n in 0..12_000 {
        let actor = loaded.spawn(prop("", None).1).unwrap();
        loaded.timers().invoke(actor, SECOND, "".into()).unwrap();
        if n % 10 == 0 {
            loaded
                .stream_in(loaded.load_level::<String>([]).unwrap())
                .unwrap();
        }
    }
    assert!(!actors.iter().any(|&it| loaded.is_live(it)));
    assert!(!timers.iter().any(|&it| loaded.timers().cancel_timer(it)));
    assert!(!levels.iter().chain(&kept).any(|&it| loaded.is_loaded(it)));
}

#[test]
fn nothing_is_sized_or_limited_by_what_the_pools_of_a_save_only_claim() {
    let play = |save: &Value| {
        let (bytes, meter) = (Format::Json.write(save), Meter::new());
        let log = meter.run(|| {
            let saved: Saved = Format::Json.read(&bytes);
            let mut world = World::builder().build_from(&saved).unwrap();
            for _ in 0..100 {
                let level = world.load_level([prop("guest", None)]).unwrap();
                world.stream_in(level).unwrap();
            }
            assert!(bytes_of(&mut world).len() < 20_000);
            drop(world.play_in_editor().unwrap());
            play_on(world)
        });
        (log, meter.requests(), meter.largest())
    };
    let honest: Value = serde_json::to_value(scene().snapshot().unwrap()).unwrap();
    let mut forged = honest.clone();
    for pool in ["handles", "level_ids"] {
        let pool = &mut forged[pool];
        pool["unused_idle"] = json!(900_000_000);
        pool["replaceable"] = json!(900_000_000);
        pool["skipped_slots"] = json!([950_000_000, 1 << 30, 5]);
        pool["skipped_records"] = json!([1_000, 1 << 30, 5]);
        pool["deterministic"] = json!(true);
        pool["oldest_first"] = json!([1, 0]);
        pool["settings"]["max"] = json!(1);
        pool["settings"]["max_live"] = json!(1);
        pool["settings"]["replace_oldest"] = json!(true);
        pool["settings"]["growth"] = json!({"step": 900_000_000});
    }
    forged["level_ids"]["clocks"] = json!([honest["handles"]["clocks"][0]]);
    let ((expected, requests, largest), forged) = (play(&honest), play(&forged));
    assert_eq!(forged.0, expected);
    assert!(forged.1 < 2 * requests && forged.2 < 2 * largest);
}

#[test]
fn a_length_that_lies_asks_for_no_memory_to_match() {
    let bytes = Format::PositionalMessagePack.sample("world-2/positional");
    let arrays = (0..bytes.len()).filter(|&at| (0x90..0xa0).contains(&bytes[at]));
    let (meter, mut refused) = (Meter::new(), 0);
    for at in arrays {
        let forged = [
            &bytes[..at],
            &[0xdd, 0xff, 0xff, 0xff, 0xff],
            &bytes[at + 1..],
        ]
        .concat();
        refused += usize::from(meter.run(|| rmp_serde::from_slice::<Saved>(&forged).is_err()));
    }
    // Serde reserves up to 1 MiB for a list.
    assert!(
        refused > 30 && meter.largest() <= 1 << 20,
        "{}",
        meter.largest()
    );
}

/// Counts its invokes, and gives up on a tick that has too many.
#[derive(Clone, Serialize, Deserialize)]
struct Drum(u32);

impl Actor for Drum {
    type Event = u8;

    fn on_invoke(&mut self, me: Handle<Self>, world: &mut World<Self>, _: &u8) {
        self.0 += 1;
        if self.0 == 50_000 {
            world.timers().cancel_invoke(me);
        }
    }
}

#[test]
fn a_clock_that_claims_years_to_catch_up_on_gives_a_bounded_first_tick() {
    let mut world = World::new();
    world.begin_play();
    let drum = world.spawn(Drum(0)).unwrap();
    world.timers().invoke_repeating(drum, MS, MS, 0).unwrap();
    let honest = serde_json::to_value(world.snapshot().unwrap()).unwrap();
    let (soon, late) = ((50 * MS).as_nanos() as u64, (100 * YEAR).as_nanos() as u64);
    let clock = |scale: f32, own: u64| json!([{"slot": 0, "scale": scale, "held": false, "since": 0, "until": late, "own": own}]);
    for (now, advance_from, clocks, beats) in [
        (soon, soon, json!([]), 50..=50),
        (late, late, json!([]), 10_001..=10_001),
        (0, late, json!([]), 1_000..=1_000),
        (0, 0, clock(1.0, late), 1..=10_001),
        (soon, soon, clock(1e6, 0), 1..=10_001),
    ] {
        let mut save = honest.clone();
        let pool = &mut save["handles"];
        (pool["now"], pool["advance_from"]) = (json!(now), json!(advance_from));
        pool["clocks"] = clocks;
        let saved: WorldSnapshot<Drum> = serde_json::from_value(save).unwrap();
        let mut world = World::builder().build_from(&saved).unwrap();
        world.tick(Duration::ZERO);
        assert!(beats.contains(&world[drum].0), "{} at {now}", world[drum].0);
    }
}

#[test]
fn a_free_slot_before_the_last_one_in_use_takes_one_number() {
    let mut world = pair(0);
    let spawn = |_| world.spawn(prop("", None).1).unwrap();
    for &actor in &Vec::from_iter((0..1000).map(spawn))[..999] {
        world.destroy(actor);
    }
    for _ in 0..2 {
        let saved = world.snapshot().unwrap();
        let form = serde_json::to_value(&saved).unwrap();
        let lists = form["handles"].as_object().unwrap().values();
        let entries: usize = lists.filter_map(Value::as_array).map(Vec::len).sum();
        assert!((1000..1050).contains(&entries), "{entries}");
        world = World::builder()
            .build_from(&serde_json::from_value(form).unwrap())
            .unwrap();
    }
}

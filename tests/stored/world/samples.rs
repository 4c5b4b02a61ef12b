//! Saved worlds in version 1 of their format.

use std::time::Duration;

use bandolier::Budget;
use bandolier::world::{LevelState, World, WorldSnapshot};

use super::prop::{LOG, Part, Prop};
use crate::support::{MS, SECOND};
use crate::{FORMATS, Format};

pub type Saved = WorldSnapshot<Prop>;

fn prop(name: &str, friend: Option<&str>) -> (String, Prop) {
    let prop = Prop {
        name: name.into(),
        friend: friend.map(Into::into),
        patience: 3,
        parts: Default::default(),
    };
    (name.into(), prop)
}

/// A world with something in every field of the format.
fn scene() -> World<Prop> {
    let mut world = World::builder().salt(7).build().unwrap();
    world.begin_play();
    let village = [prop("knight", Some("smith")), prop("smith", None)];
    let village = world.load_level(village).unwrap();
    let knight = village.directory().resolve("knight").unwrap();
    world.open_map(village).unwrap();
    let keep = world.load_level([prop("gate", None)]).unwrap();
    world.seamless_travel(keep, &[knight]).unwrap();

    world.spawn_owned(knight, prop("sword", None).1).unwrap();
    let parts = &mut world[knight].parts;
    let [_, cloak, _] = ["legs", "cloak", "helm"].map(|name| parts.add(Part(name.into())));
    parts.remove(cloak);
    let cave = world.load_level([prop("bat", None)]).unwrap();
    let bat = cave.directory().resolve("bat").unwrap();
    let cave = world.stream_in(cave).unwrap();
    world.set_owner(bat, Some(knight)).unwrap();

    let timers = world.timers();
    (timers.invoke_repeating(knight, SECOND, SECOND, "heal".into())).unwrap();
    timers.set_lifespan(knight, 3500 * MS);
    timers.invoke(bat, 300 * MS, "squeak".into()).unwrap();
    timers.pause_timer(timers.invoke(bat, 200 * MS, "wake".into()).unwrap());
    timers.set_lifespan(bat, 600 * MS);
    world.tick(100 * MS);
    world.hide_level(cave).unwrap();
    world
}

/// Release 0.2 wrote the samples with this. A new format gets a new folder.
#[test]
#[ignore = "it writes files"]
fn write_samples() {
    crate::write_samples(scene().snapshot().unwrap());
}

#[test]
fn the_samples_load_and_mean_what_they_meant() {
    for (format, sample) in crate::samples("world-1") {
        let saved: Saved = format.read(&sample);
        let mut world = World::builder().build_from(&saved).unwrap();
        let resumed = "knight/legs knight/helm knight gate sword".split(' ');
        let resumed = Vec::from_iter(resumed.map(|name| format!("resume {name} Loaded")));
        assert_eq!(LOG.take(), resumed, "{format:?}");

        let knight = world.iter().next().unwrap().0;
        assert_eq!(knight.to_bits(), KNIGHT);
        let ids = Vec::from_iter(world[knight].parts.iter().map(|(id, _)| id));
        let next = world[knight].parts.clone().add(Part("boots".into()));
        assert_eq!(Format::Json.write((ids, next)), b"[[0,2],3]");
        let [sword, bat] = Vec::from_iter(world.owned_by(knight))[..] else {
            panic!("the knight owns two actors");
        };
        let cave = world.level_of(bat).unwrap();
        assert_eq!(world.level_of(sword), Some(world.map()));
        assert_eq!(world.level_state(cave), Some(LevelState::Hidden));
        assert!(world.levels().eq([world.map(), cave]));
        assert_eq!(world.actor_named(cave, "bat"), Some(bat));
        assert_eq!(saved.now(), 100 * MS);

        world.tick(1900 * MS);
        world.show_level(cave).unwrap();
        world.tick(Duration::from_secs(10));
        let expected = [
            "invoke knight heal 1s",
            "invoke knight heal 2s",
            "resume bat Shown",
            "invoke bat squeak 2.2s",
            "end bat Expired 2.5s",
            "invoke knight heal 3s",
            "end knight Expired 3.5s",
            "end knight/legs",
            "end knight/helm",
            "end sword Destroyed 3.5s",
        ];
        assert_eq!(LOG.take(), expected, "{format:?}");
        drop(world);
        assert_eq!(LOG.take(), ["end gate Quit 12s"]);
    }
}

/// Release 0.2 wrote this sample, and did not say which hidden actors had played. In `played` only the
/// turret has a timer. `half hidden` was saved between its two actors, and `half in` after its first had
/// begun play.
#[test]
fn the_hidden_levels_of_an_old_save_begin_play_only_if_they_never_had() {
    let saved: Saved = Format::Json.read(&Format::Json.sample("world-1-hidden/levels"));
    let mut world = World::builder().build_from(&saved).unwrap();
    assert_eq!(LOG.take(), ["resume first in Loaded", "begin second in"]);
    for level in Vec::from_iter(world.levels()) {
        world.show_level(level).unwrap();
    }
    world.tick(SECOND);
    let mut log = LOG.take();
    log.sort();
    let expected = [
        "begin preloaded",
        "begin preloaded/lid",
        "invoke turret fire 1s",
        "resume crate Shown",
        "resume crate/lid Shown",
        "resume first hidden Shown",
        "resume second hidden Shown",
        "resume turret Shown",
    ];
    assert_eq!(log, expected);
}

/// Unlike an old save, a new one is not misled by a level that has played and has no timer, or by one
/// that has a timer and has not played.
#[test]
fn a_new_save_says_which_hidden_actors_have_played() {
    let mut world = World::new();
    world.begin_play();
    let played = world.load_level([prop("played", None)]).unwrap();
    let played = world.stream_in(played).unwrap();
    let fresh = world.load_level([prop("fresh", None)]).unwrap();
    let fresh = world.stream_in_within(fresh, Budget::objects(1)).unwrap();
    for (level, name) in [(played, "played"), (fresh, "fresh")] {
        world.hide_level(level).unwrap();
        let actor = world.actor_named(level, name).unwrap();
        world[actor].parts.add(Part("late".into()));
    }
    let actor = world.actor_named(fresh, "fresh").unwrap();
    world.timers().set_lifespan(actor, SECOND);
    world.tick(MS);
    for format in FORMATS {
        let saved: Saved = format.read(&format.write(world.snapshot().unwrap()));
        let mut loaded = World::builder().build_from(&saved).unwrap();
        LOG.take();
        loaded.show_level(played).unwrap();
        loaded.show_level(fresh).unwrap();
        let expected = [
            "begin played/late",
            "resume played Shown",
            "begin fresh/late",
            "begin fresh",
        ];
        assert_eq!(LOG.take(), expected, "{format:?}");
    }
}

const KNIGHT: u64 = 0x0f70_c408_0000_0000;

#[test]
fn a_sample_is_written_back_byte_for_byte() {
    for format in FORMATS {
        let sample = format.sample("world-1/scene");
        let saved: Saved = format.read(&sample);
        assert_eq!(format.write(saved.clone()), sample, "{format:?}");
    }
}

#[test]
fn a_large_world_with_a_long_chain_of_owners_is_stored() {
    let mut world = World::new();
    let first = world.spawn(prop("link", None).1).unwrap();
    let chain = (1..30_000).try_fold(first, |owner, _| world.spawn_owned(owner, prop("", None).1));
    let bytes = rmp_serde::to_vec(&world.snapshot().unwrap()).unwrap();
    let saved: Saved = Format::MessagePack.read(&bytes);
    let mut loaded = World::builder().build_from(&saved).unwrap();
    assert!(loaded.is_live(chain.unwrap()) && loaded.destroy(first));
    assert_eq!(loaded.collect(), 30_000);
}

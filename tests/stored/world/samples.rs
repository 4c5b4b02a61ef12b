//! Saved worlds in both versions of their format.

use std::time::Duration;

use bandolier::world::{LevelState, World, WorldSnapshot};
use bandolier::{Budget, TimerId};
use serde_json::{Value, json};

use super::prop::{LOG, Part, Prop};
use crate::support::{MS, SECOND, YEAR};
use crate::{FORMATS, Format};

pub type Saved = WorldSnapshot<Prop>;

pub fn prop(name: &str, friend: Option<&str>) -> (String, Prop) {
    let prop = Prop {
        name: name.into(),
        friend: friend.map(Into::into),
        patience: 3,
        parts: Default::default(),
    };
    (name.into(), prop)
}

/// A world with something in every field of the format.
pub fn scene() -> World<Prop> {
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

    // The scene of version 1 ended here.
    world.spawn_in(cave, prop("egg", None).1).unwrap();
    world[bat].parts.add(Part("wings".into()));
    let timers = world.timers();
    timers.set_time_scale(bat, 0.5).unwrap();
    timers.set_time_scale_for(knight, 2.0, SECOND).unwrap();
    let gate = world.actor_named(world.map(), "gate").unwrap();
    timers.set_lifespan(gate, 200 * YEAR);
    world.tick(100 * MS);
    LOG.take();
    world
}

/// What happens from now on in a world that has the scene.
pub fn play_on(mut world: World<Prop>) -> Vec<String> {
    LOG.take();
    world.tick(800 * MS);
    for level in Vec::from_iter(world.levels()) {
        world.show_level(level).unwrap();
    }
    world.tick(201 * YEAR);
    drop(world);
    LOG.take()
}

/// A new format gets a new folder.
#[test]
#[ignore = "it writes files"]
fn write_samples() {
    let saved = scene().snapshot().unwrap();
    let folder = std::env::var("BANDOLIER_SAMPLES").unwrap();
    for (format, extension) in [(Format::Postcard, "postcard"), (Format::Bincode, "bincode")] {
        std::fs::write(format!("{folder}/scene.{extension}"), format.write(&saved)).unwrap();
    }
    crate::write_samples(saved);
}

const NAMELESS: [Format; 2] = [Format::Postcard, Format::Bincode];

/// A sample in each of these formats. Then the JSON with its version last, and what is written for it today.
fn read_all(name: &str, formats: &[Format]) -> Vec<(Format, Saved)> {
    let json: Value = Format::Json.read(&Format::Json.sample(name));
    let saved: Saved = Format::Json.read(&Format::SortedJson.write(json));
    let again = Format::ALL.map(|format| (format, format.read(&format.write(&saved))));
    let stored = (formats.iter().chain(&NAMELESS)).map(|&it| (it, it.read(&it.sample(name))));
    Vec::from_iter(stored.chain([(Format::SortedJson, saved)]).chain(again))
}

fn scenes(folder: &str) -> Vec<(Format, Saved)> {
    let format = Format::PositionalMessagePack;
    let mut scenes = read_all(&format!("{folder}/scene"), &FORMATS);
    scenes.push((
        format,
        format.read(&format.sample(&format!("{folder}/positional"))),
    ));
    scenes
}

#[test]
fn the_samples_of_version_2_load_and_mean_what_they_meant() {
    let expected = [
        "invoke knight heal 550ms",
        "begin bat/wings",
        "resume bat Shown",
        "begin egg",
        "invoke knight heal 1.05s",
        "invoke bat squeak 1.4s",
        "end bat Expired 2s",
        "end bat/wings",
        "invoke knight heal 2s",
        "end knight Expired 2.5s",
        "end knight/legs",
        "end knight/helm",
        "end sword Destroyed 2.5s",
    ];
    for (format, saved) in scenes("world-2") {
        let world = World::builder().build_from(&saved).unwrap();
        let knight = world.iter().next().unwrap().0;
        assert_eq!(knight.to_bits(), KNIGHT);
        assert_eq!(world.timers().time_scale(knight), Some(2.0));
        let log = play_on(world);
        assert_eq!(log[..expected.len()], expected, "{format:?}");
        assert!(log[expected.len()].starts_with("end gate Expired"));
    }
}

#[test]
fn the_samples_of_version_1_load_and_mean_what_they_meant() {
    for (format, saved) in scenes("world-1") {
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
        let timers = world.timers();
        let [squeak, wake] = [1, 2].map(|record| TimerId::from_bits(KNIGHT + record).unwrap());
        assert_eq!([squeak, wake].map(|it| timers.is_paused(it)), [false, true]);
        assert_eq!(
            [squeak, wake].map(|it| timers.time_left(it)),
            [Some(200 * MS); 2]
        );
        assert_eq!(timers.lifespan_left(bat), Some(500 * MS));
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
    for (_, saved) in read_all("world-1-hidden/levels", &[Format::Json]) {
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
        drop(world);
        LOG.take();
    }
}

/// Release 0.2 could save the pause of an invoke that a worker had set too late to be saved itself.
#[test]
fn a_pause_that_version_1_has_for_no_saved_invoke_is_ignored_and_an_endless_lifespan_kept() {
    let mut sample: Value = Format::Json.read(&Format::Json.sample("world-1/scene"));
    let later_use_of_squeak = KNIGHT + (1 << 32) + 1;
    sample["actors"][3]["waiting"] =
        json!({"lifespan": u64::MAX, "paused": [later_use_of_squeak, KNIGHT + 2, KNIGHT + 3]});
    let saved: Saved = serde_json::from_value(sample).unwrap();
    let world = World::builder().build_from(&saved).unwrap();
    let bat = world
        .actor_named(world.levels().last().unwrap(), "bat")
        .unwrap();
    assert_eq!(world.timers().lifespan_left(bat), Some(Duration::MAX));
    world.timers().invoke(bat, MS, "new".into()).unwrap();
    let mut log = play_on(world);
    log.retain(|line| line.starts_with("invoke bat"));
    assert_eq!(log, ["invoke bat new 901ms", "invoke bat squeak 1.1s"]);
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
    for format in FORMATS.into_iter().chain(NAMELESS) {
        let sample = format.sample("world-2/scene");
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

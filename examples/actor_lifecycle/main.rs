//! Unreal's actor lifecycle: every way into a world and every way out.
//!
//! Each hook prints its name as it runs. Lines that start with `#` say what the game is doing.

mod level_file;
mod part;
mod thing;

use std::error::Error;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::thread;
use std::time::Duration;

use bandolier::Budget;
use bandolier::world::{LevelState, World};
use clap::Parser;

use crate::part::Part;
use crate::thing::{Kind, Thing};

const FRAME: Duration = Duration::from_millis(20);

/// Takes actors through Unreal's lifecycle, and prints each hook as it runs.
#[derive(Parser)]
struct Args {
    /// The level file to open as the first map.
    #[arg(default_value_os_t = bundled("keep.json"))]
    level: PathBuf,
}

fn bundled(file: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR"))
        .join("examples/actor_lifecycle/levels")
        .join(file)
}

fn main() -> ExitCode {
    match play(&Args::parse().level) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error}");
            ExitCode::FAILURE
        }
    }
}

fn play(first_map: &Path) -> Result<(), Box<dyn Error>> {
    let mut world = World::<Thing>::new();
    let spawner = world.spawner();
    world.add_spawn_listener(|actor, world| world[actor].say("actor_spawned"));

    println!("# Open a map. Play has not begun, so begin_play waits.");
    world.open_map(level_file::load(first_map, &spawner)?)?;

    println!("# Play in the editor, on a copy.");
    let copy = world.play_in_editor()?;
    println!("# Stop playing.");
    drop(copy);

    println!("# Begin play in the original.");
    world.begin_play();

    println!("# Spawn the player.");
    let player = world.spawn(Thing::new("player", Kind::Player))?;

    println!("# Spawn a camera that the player owns. It ticks in a later group, after all others.");
    world.spawn_owned(player, Thing::new("camera", Kind::Camera))?;

    println!("# Give the player a shield, which catches up with it. Then take that away.");
    let shield = world.call(player, |player, _| player.parts.add(Part::Shield));
    world.call(player, |player, _| shield.map(|it| player.parts.remove(it)));

    println!("# Spawn a chest, and fill it before it is constructed.");
    let chest = world.spawn_deferred(Thing::new("chest", Kind::Chest { gold: 0 }))?;
    world[chest.handle()].kind = Kind::Chest { gold: 40 };
    let chest = world.finish_spawning(chest)?;

    println!("# Start another spawn, and think better of it.");
    drop(world.spawn_deferred(Thing::new("mimic", Kind::Chest { gold: 0 }))?);

    println!("# A worker destroys the chest and lights a match. Their hooks wait for the tick.");
    let lit = Kind::Torch {
        seconds: Some(0.5),
        frames: None,
    };
    thread::scope(|scope| {
        let worker = scope.spawn(|| {
            spawner.destroy(chest);
            spawner.spawn(Thing::new("match", lit))
        });
        worker.join().expect("the worker panicked")
    })?;
    world.tick(FRAME);

    println!("# One long frame, in which lifespans and invokes come due in order.");
    world.tick(Duration::from_secs(2));

    println!("# The player breaks two pots. They end play when it is no longer busy.");
    let pot = || Thing::new("pot", Kind::Chest { gold: 1 });
    let pots = [world.spawn(pot())?, world.spawn(pot())?];
    world.call(player, |me, world| {
        for pot in pots {
            world.destroy(pot);
        }
        world.send(player, |me, _| me.say("message"));
        me.say("call_returns");
    });

    println!(
        "# Ticks have collected so far. Take that over: collect one pot, and leave the other."
    );
    world.collect_within(Budget::objects(1));

    println!("# Load a level on another thread while a frame runs, and stream it in.");
    let loader = world.spawner();
    let loading = thread::spawn(move || level_file::load(&bundled("cellar.json"), &loader));
    world.tick(FRAME);
    let cellar = world.stream_in(loading.join().expect("the loader panicked")?)?;

    println!("# Hide it for a frame, and show it again. Its actors are suspended and resumed.");
    println!("hide_level cellar");
    world.hide_level(cellar)?;
    world.tick(FRAME);
    println!("show_level cellar");
    world.show_level(cellar)?;

    println!(
        "# Find the hoard by its name, among {} levels.",
        world.levels().count()
    );
    if let Some(hoard) = world.actor_named(cellar, "hoard") {
        world[hoard].say("actor_named");
    }

    println!("# Stream the level out.");
    world.stream_out(cellar);

    println!("# Collect. The statue is not ready, and holds up nobody.");
    world.collect();
    println!("# Collect again.");
    world.collect();

    println!("# Stream it in and out again without a hitch: one actor's hooks in each frame.");
    let (cellar, budget) = (bundled("cellar.json"), Budget::objects(1));
    let cellar = world.stream_in_within(level_file::load(&cellar, &spawner)?, budget)?;
    while world.level_state(cellar) == Some(LevelState::Showing) {
        world.tick(FRAME);
    }
    world.stream_out_within(cellar, budget);
    while world.level_state(cellar).is_some() {
        world.tick(FRAME);
    }

    println!("# Save the game, resume it in a second world, and quit that.");
    drop(World::builder().build_from(&world.snapshot()?)?);

    println!("# Travel seamlessly, with the player and its camera, to a map in an older version.");
    let old_keep = level_file::load(&bundled("keep_v1.json"), &spawner)?;
    world.seamless_travel(old_keep, &[player])?;

    println!("# Destroy the player. The camera ends with it.");
    world.destroy(player);

    println!("# Travel, with nobody.");
    world.open_map(level_file::load(&bundled("cellar.json"), &spawner)?)?;

    println!("# Quit.");
    drop(world);
    Ok(())
}

use std::io::Cursor;

use clap::Parser;
use fastrand::Rng;
use glam::Vec2;

use crate::examples::bullet_hell::enemy::{self, Enemy};
use crate::examples::bullet_hell::game::Game;
use crate::examples::bullet_hell::profile::Profile;
use crate::examples::bullet_hell::{Options, picture, run};

/// A hundred to a volley.
const BULLETS: usize = 12_100;

fn full_field() -> Game {
    let mut game = Game::new(BULLETS).unwrap();
    for _ in 0..150 {
        game.frame();
    }
    game
}

fn run_with(flags: &[&str]) -> Result<(), String> {
    let options = Options::try_parse_from(["bullet_hell"].iter().chain(flags));
    run(&options.map_err(|error| error.to_string())?).map_err(|error| error.to_string())
}

#[test]
fn the_field_fills_without_exhausting_a_pool_and_expiries_leave_sparks() {
    let game = full_field();
    let (bullets, sparks) = (game.bullets.stats(), game.sparks.stats());
    assert_eq!(
        (game.fired, game.expired, bullets.live),
        (15_000, 3000, 12_000)
    );
    assert_eq!(game.bullets.now(), std::time::Duration::from_millis(2500));
    assert!((1200..=1300).contains(&sparks.live), "{sparks}");
    assert_eq!((bullets.exhausted, sparks.exhausted), (0, 0));
}

#[test]
fn a_bullet_that_touches_many_enemies_hits_one() {
    let mut game = full_field();
    let health = 1_000_000;
    let in_a_heap = |_, _, enemy: &mut Enemy| {
        enemy.position = Vec2::new(30.0, 0.0);
        enemy.health = health;
    };
    game.enemies.spawn_batch(Enemy::MAX, in_a_heap).unwrap();
    for _ in 0..600 {
        game.frame();
    }

    let enemies = game.enemies.pin();
    let damage: usize = enemies.iter().map(|(_, enemy)| health - enemy.health).sum();
    assert!(damage > 1000);
    assert_eq!((damage, game.check()), (game.hit, Ok(())));
    assert!(game.sparks.pin().iter().any(|(_, s)| s.team.is_none()));

    game.hit += 1;
    assert!(game.check().is_err());
}

#[test]
fn a_dead_enemy_is_replaced_before_it_is_collected() {
    let game = Game::new(BULLETS).unwrap();
    let (spawner, mut rng) = (game.enemies.spawner(), Rng::with_seed(5));
    let mut wave = || std::iter::from_fn(|| enemy::load(&spawner, 20, &mut rng).ok()).count();
    assert_eq!(wave(), Enemy::MAX);
    game.enemies.release_all();
    assert_eq!(wave(), Enemy::MAX);
}

#[test]
fn the_grid_misses_no_collision() {
    let mut game = full_field();
    let (spawner, mut rng) = (game.enemies.spawner(), Rng::with_seed(5));
    let mut loaded = 0;
    for _ in 0..300 {
        loaded += usize::from(enemy::load(&spawner, 20, &mut rng).is_ok());
        game.frame();
        for (_, enemy) in &game.enemies.pin() {
            for (_, bullet) in &game.bullets.pin() {
                let distance_squared = bullet.position.distance_squared(enemy.position);
                assert!(distance_squared >= Enemy::RADIUS.powi(2));
            }
        }
    }
    assert!(game.hit > 200 && loaded > Enemy::MAX, "{game}");
}

#[test]
fn the_profile_gives_percentiles_by_phase() {
    let mut profile = Profile::default();
    for millis in (1..=200).rev() {
        profile.add([("phase", std::time::Duration::from_millis(millis)); 5]);
    }
    let table = profile.to_string();
    let rows: Vec<Vec<_>> = (table.lines().map(|row| row.split_whitespace().collect())).collect();
    assert_eq!(rows[1], ["phase", "100.000", "198.000", "200.000"]);
    assert_eq!(rows[6], ["frame", "500.000", "990.000", "1000.000"]);
}

#[test]
fn the_picture_shows_the_bullets() {
    let lit_channels = |game: &Game| {
        let mut file = Vec::new();
        picture::write(game, &mut file).unwrap();
        let mut reader = png::Decoder::new(Cursor::new(file)).read_info().unwrap();
        let mut channels = vec![0; picture::WIDTH * picture::HEIGHT * 3];
        reader.next_frame(&mut channels).unwrap();
        channels.iter().filter(|&&level| level > 128).count()
    };
    assert_eq!(lit_channels(&Game::new(BULLETS).unwrap()), 0);
    assert!(lit_channels(&full_field()) > BULLETS);
}

#[test]
fn the_whole_program_runs_and_its_loader_stops() {
    let flags = ["--bullets", "1000", "--frames", "1", "--threads", "3"];
    assert_eq!(run_with(&flags), Ok(()));
}

#[test]
fn a_bad_flag_is_an_error_that_names_it() {
    for flag in ["--bullets", "--frames", "--threads"] {
        assert!(run_with(&[flag, "0"]).unwrap_err().contains(flag));
    }
    let error = run_with(&["--picture", "no/such/folder.png"]).unwrap_err();
    assert!(error.starts_with("cannot write no/such/folder.png"));
}

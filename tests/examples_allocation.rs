//! The steady frames of `bullet_hell` allocate nothing, on any thread.
//!
//! The allocator counts for the whole process, so this test has a program to itself.

#![cfg(all(feature = "rayon", not(loom)))]

use std::alloc::System;
use std::time::Duration;

use bullet_hell::game::Game;
use stats_alloc::{INSTRUMENTED_SYSTEM, Region, StatsAlloc};

#[path = "../examples/bullet_hell/main.rs"]
#[expect(dead_code, reason = "only the game is played")]
mod bullet_hell;

#[global_allocator]
static ALLOCATOR: &StatsAlloc<System> = &INSTRUMENTED_SYSTEM;

/// A pool allocates when its threads or timers reach a new peak. In play, chance decides when the last
/// peak comes, so this brings them all forward.
fn reach_every_peak(game: &mut Game) {
    rayon::broadcast(|_| {
        game.bullets.collect();
        game.enemies.collect();
        game.sparks.collect();
    });
    let lifespan = |i, _, _: &mut _| Duration::from_millis(i as u64 % 400);
    game.sparks
        .spawn_batch_for(usize::MAX, lifespan)
        .unwrap_err();
    while game.enemies.stats().live == 0 {
        std::thread::yield_now();
    }
    play(game, 600);
}

/// A pool also allocates for its first spawn during a pass, which the loader makes only by chance.
fn spawn_during_a_pass(game: &Game) {
    let spawn = || game.enemies.spawn(|_| {}).unwrap();
    spawn();
    for _ in &game.enemies.pin() {
        spawn();
    }
    game.enemies.release_all();
}

/// Returns how often the allocator was asked for memory.
fn play(game: &mut Game, frames: u32) -> usize {
    let region = Region::new(ALLOCATOR);
    for _ in 0..frames {
        game.frame();
    }
    region.change().allocations + region.change().reallocations
}

#[test]
fn steady_frames_allocate_nothing() {
    let workers = rayon::ThreadPoolBuilder::new().num_threads(2);
    workers.build().unwrap().install(|| {
        let mut game = Game::new(20_000).unwrap();
        assert!(play(&mut game, 10) > 0, "the first timers need memory");
        spawn_during_a_pass(&game);
        let loader = game.start_loader().unwrap();
        reach_every_peak(&mut game);

        let (hit, expired) = (game.hit, game.expired);
        assert_eq!(play(&mut game, 600), 0);
        assert!(game.hit > hit && game.expired > expired);

        drop(game);
        loader.join().unwrap().unwrap();
    });
}

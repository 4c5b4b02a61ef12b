//! A tower defence with about 65,000 objects in five pools.
//!
//! It has parallel passes, enemies that are slowed and frozen, a budget of decals and of voices, a render
//! thread, saving and lockstep. The game is in `game.rs`. `cargo compare game` races it against the same game
//! written by hand.
//!
//! ```text
//! cargo run --release --example tower_defence
//! ```

#![forbid(unsafe_code)]

pub(crate) mod field;
pub(crate) mod game;

use std::error::Error;
use std::time::Instant;

use field::Renderer;
use game::Game;

const FRAMES: u32 = 300;

fn play(game: &mut Game, renderer: &mut Renderer) -> Result<(), bandolier::Error> {
    let start = Instant::now();
    for _ in 0..FRAMES {
        game.step()?;
        renderer.show(|picture| game.paint(picture));
    }
    let [enemies, bullets, pickups, decals, voices] = game.census();
    println!(
        "{:.2?} a frame: score {}, hurt {}, {enemies} enemies, {bullets} bullets, {pickups} pickups, \
         {decals} decals, {voices} voices, checksum {:016x}",
        start.elapsed() / FRAMES,
        game.score,
        game.hurt,
        game.checksum(),
    );
    Ok(())
}

fn main() -> Result<(), Box<dyn Error>> {
    let (mut game, mut renderer) = (Game::new(40, true)?, Renderer::start());
    play(&mut game, &mut renderer)?;
    let save = serde_json::to_string(&game)?;
    println!(
        "Saved {} bytes. The game plays on, and then the save does.",
        save.len()
    );
    play(&mut game, &mut renderer)?;
    play(&mut serde_json::from_str(&save)?, &mut renderer)?;
    Ok(())
}

//! `game`: whole frames of the tower defence in `examples`, with its render thread.

#[path = "../../../../examples/tower_defence/field.rs"]
#[allow(missing_docs, reason = "it is an example's")]
pub mod field;

use std::ops::Range;
use std::time::Duration;

use field::{DECALS, Point, Renderer, VOICES};
use rayon::ThreadPoolBuilder;

use crate::clock::timed;
use crate::contender::Trial;

/// The frames of a game that are timed. The field goes on filling, so after those a new game starts.
const TIMED: Range<u64> = 400..800;

/// One version of the game.
pub trait Defence: Send {
    /// Plays a frame.
    fn step(&mut self);

    /// Adds the place of everything that is drawn.
    fn paint(&self, picture: &mut Vec<Point>);

    /// How many enemies, bullets, pickups, decals and voices there are.
    fn census(&self) -> [usize; 5];
}

/// Times a frame a step.
pub fn trial(new: impl Fn() -> Box<dyn Defence> + Sync + 'static, threads: usize) -> Trial {
    let workers = ThreadPoolBuilder::new().num_threads(threads).build();
    let workers = workers.expect("threads can be started");
    let (mut game, mut renderer, mut frames) = (new(), Renderer::start(), (0..TIMED.end).cycle());
    Box::new(move |steps| {
        let (mut total, mut left, renderer) = (Duration::ZERO, steps, &mut renderer);
        workers.install(|| {
            while left > 0
                && let Some(number) = frames.next()
            {
                if number == 0 {
                    game = new();
                }
                let mut frame = || {
                    game.step();
                    renderer.show(|picture| game.paint(picture));
                };
                if TIMED.contains(&number) {
                    timed(&mut total, frame);
                    left -= 1;
                } else {
                    frame();
                }
            }
        });
        let [enemies, _, _, decals, voices] = game.census();
        assert!(enemies > 0 && decals <= DECALS && voices <= VOICES);
        total
    })
}

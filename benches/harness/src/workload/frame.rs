//! `frame` and `turnover`: spawn a volley with lifespans, move every bullet or none, and remove the
//! expired, at 60 Hz.

use std::hint::black_box;
use std::ops::RangeInclusive;
use std::time::Duration;

use super::inputs;
use crate::clock::timed;
use crate::contender::Trial;

const FRAMES_A_SECOND: u64 = 60;
const LIFESPAN_MS: RangeInclusive<u32> = 1000..=3000;
const MEAN_LIFESPAN_FRAMES: usize = 120;

/// The bullets to spawn in each frame, for a million to be live.
pub const VOLLEY_FOR_A_MILLION: usize = 1_000_000 / MEAN_LIFESPAN_FRAMES;

/// Frames run before any is timed: two of the longest lifespans, so that the population is steady
/// and reuse has scattered the slots.
const SETTLING_FRAMES: u64 = 360;

/// Bullets that move and expire. Each bullet's removal is reported by one of the three last steps
/// of a frame, whichever suits the contender.
pub trait Scene {
    /// Spawns a bullet for each lifespan.
    fn spawn_all(&mut self, lifespans_ms: &[u32]);

    /// Moves every bullet, in a frame that will take `ms`. Returns how many it removed on the way.
    fn fly_all(&mut self, ms: u32) -> usize;

    /// Steps the clock. Returns how many bullets it removed.
    fn advance(&mut self, ms: u32) -> usize;

    /// Finishes what the advance has put off. Returns how many bullets it removed.
    fn collect(&mut self) -> usize {
        0
    }

    /// The sum of [`moves`](crate::Object::moves) over the live bullets.
    fn total_moves(&self) -> u64;
}

/// The room that `frame` reserves, if each frame spawns `volley` bullets.
pub fn capacity(volley: usize) -> usize {
    let live = volley * MEAN_LIFESPAN_FRAMES;
    live + live / 16
}

/// The clock at the start of a frame, in whole milliseconds.
fn start_ms(frame: u64) -> u64 {
    frame * 1000 / FRAMES_A_SECOND
}

/// The time of each of [`Scene`]'s steps in one frame.
#[derive(Clone, Copy, Debug, Default)]
#[allow(missing_docs, reason = "the fields are named after the steps")]
pub struct Phases {
    pub spawn: Duration,
    pub fly: Duration,
    pub advance: Duration,
    pub collect: Duration,
}

impl Phases {
    /// The time of the whole frame.
    pub fn total(self) -> Duration {
        self.spawn + self.fly + self.advance + self.collect
    }
}

/// The bullets that expire in the same frame.
#[derive(Clone, Copy, Default)]
struct Cohort {
    bullets: u64,
    /// The sum, over the bullets, of the passes made before each was spawned.
    passes_missed: u64,
}

/// Plays frames, and works out on the side what each must do.
#[allow(missing_debug_implementations, reason = "a scene has nothing to show")]
pub struct Game {
    scene: Box<dyn Scene>,
    rng: fastrand::Rng,
    volley: Vec<u32>,
    frame: u64,
    passes: u64,
    /// Indexed by the low byte of the frame of expiry. No bullet lives for 256 frames.
    cohorts: [Cohort; 256],
}

impl Game {
    /// Brings `scene` to the steady population of `volley` spawns a frame.
    pub fn settled(scene: Box<dyn Scene>, volley: usize) -> Self {
        let mut game = Self {
            scene,
            rng: inputs::rng(),
            volley: vec![0; volley],
            frame: 0,
            passes: 0,
            cohorts: [Cohort::default(); 256],
        };
        for _ in 0..SETTLING_FRAMES {
            game.play(false);
        }
        game
    }

    /// Plays one frame, and returns the contender's share of the time.
    pub fn play(&mut self, moving: bool) -> Phases {
        let now = start_ms(self.frame);
        for lifespan in &mut self.volley {
            *lifespan = self.rng.u32(LIFESPAN_MS);
            let last_frame = ((now + u64::from(*lifespan)) * FRAMES_A_SECOND).div_ceil(1000) - 1;
            let cohort = &mut self.cohorts[usize::from(last_frame as u8)];
            cohort.bullets += 1;
            cohort.passes_missed += self.passes;
        }
        let scene = black_box(&mut *self.scene);
        let dt = (start_ms(self.frame + 1) - now) as u32;
        let mut phases = Phases::default();
        let mut expired = 0;
        timed(&mut phases.spawn, || scene.spawn_all(&self.volley));
        if moving {
            expired += timed(&mut phases.fly, || scene.fly_all(dt));
        }
        expired += timed(&mut phases.advance, || scene.advance(dt));
        expired += timed(&mut phases.collect, || scene.collect());

        let due = std::mem::take(&mut self.cohorts[usize::from(self.frame as u8)]);
        assert_eq!(
            expired as u64, due.bullets,
            "expiries in frame {}",
            self.frame
        );
        self.passes += u64::from(moving);
        self.frame += 1;
        phases
    }

    /// Panics unless every live bullet has moved in every moving frame of its life.
    pub fn check_moves(&self) {
        let moves = |cohort: &Cohort| cohort.bullets * self.passes - cohort.passes_missed;
        assert_eq!(
            self.scene.total_moves(),
            self.cohorts.iter().map(moves).sum::<u64>(),
            "moves"
        );
    }

    fn into_trial(mut self, moving: bool) -> Trial {
        Box::new(move |steps| {
            let elapsed = (0..steps).map(|_| self.play(moving).total()).sum();
            self.check_moves();
            elapsed
        })
    }
}

/// Times a whole frame a step.
pub fn trial(scene: Box<dyn Scene>, volley: usize) -> Trial {
    Game::settled(scene, volley).into_trial(true)
}

/// Times a frame without its move a step.
pub fn turnover_trial(scene: Box<dyn Scene>, volley: usize) -> Trial {
    Game::settled(scene, volley).into_trial(false)
}

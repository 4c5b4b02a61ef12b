//! A deterministic pool does the same on any thread, and after any way of saving it and going back.

use std::ops::Range;

use bandolier::{Pool, Snapshot};

use crate::support::game::{Log, Memory, builder};
use crate::support::setting;
use crate::support::threads::elsewhere;

fn seeds() -> Range<u64> {
    0..setting("BANDOLIER_CASES", 200)
}

fn bytes(pool: &mut Pool<u64, u32>) -> String {
    serde_json::to_string(&pool.snapshot().unwrap()).unwrap()
}

/// What these steps log, and then the state that they leave.
fn play(
    pool: &mut Pool<u64, u32>,
    memory: &mut Memory,
    seed: u64,
    steps: Range<u64>,
    log: &Log,
) -> Vec<String> {
    steps.for_each(|step| memory.play(pool, (seed, step), log));
    log.note(bytes(pool));
    log.take()
}

#[track_caller]
fn assert_same(got: &[String], expected: &[String], case: (u64, &str)) {
    let first = got
        .iter()
        .zip(expected)
        .enumerate()
        .find(|(_, (a, b))| a != b);
    assert_eq!((first, got.len()), (None, expected.len()), "{case:?}");
}

#[test]
fn calls_that_hop_between_threads_do_what_they_do_on_one() {
    let workers = [(); 3].map(|()| {
        rayon::ThreadPoolBuilder::new()
            .num_threads(1)
            .build()
            .unwrap()
    });
    for seed in seeds().take(40) {
        let (log, mut memory) = (Log::default(), Memory::default());
        let expected = play(
            &mut builder(seed, &log).build().unwrap(),
            &mut Memory::default(),
            seed,
            0..300,
            &log,
        );
        log.take();

        let mut pool = elsewhere(|| builder(seed, &log).build().unwrap());
        for step in 0..300 {
            let mut one = || memory.play(&mut pool, (seed, step), &log);
            match workers.get((step * step / 7) as usize % 4) {
                Some(worker) => worker.install(one),
                None if step % 5 == 0 => elsewhere(one),
                None => one(),
            }
        }
        assert_same(
            &play(&mut pool, &mut memory, seed, 0..0, &log),
            &expected,
            (seed, "hopping"),
        );
    }
}

#[test]
fn every_way_back_to_a_snapshot_replays_exactly() {
    let mut saved: Snapshot<u64, u32> = builder(0, &Log::default())
        .build()
        .unwrap()
        .snapshot()
        .unwrap();
    for seed in seeds() {
        let (log, mut memory, split) = (Log::default(), Memory::default(), seed * 7 % 250);
        let mut undisturbed = builder(seed, &log).build().unwrap();
        (0..split).for_each(|step| memory.play(&mut undisturbed, (seed, step), &log));
        log.take();
        let go_on = |pool: &mut _| play(pool, &mut memory.clone(), seed, split..split + 200, &log);
        let expected = go_on(&mut undisturbed);

        let mut pool = builder(seed, &log).build().unwrap();
        play(&mut pool, &mut Memory::default(), seed, 0..split, &log);
        pool.snapshot_into(&mut saved).unwrap();
        let text = serde_json::to_string(&saved).unwrap();
        let loaded = serde_json::from_str(&text).unwrap();
        assert_same(&go_on(&mut pool), &expected, (seed, "having been saved"));

        for (snapshot, way) in [(&saved, "restored"), (&loaded, "restored from text")] {
            // Another future, as after a wrong prediction.
            play(&mut pool, &mut memory.clone(), seed + 1, 0..seed % 90, &log);
            pool.restore(snapshot).unwrap();
            assert_eq!(
                (log.take(), bytes(&mut pool)),
                (vec![], text.clone()),
                "{seed}"
            );
            assert_same(&go_on(&mut pool), &expected, (seed, way));
        }
        let mut built = builder(seed, &log).build_from(&loaded).unwrap();
        assert_same(&go_on(&mut built), &expected, (seed, "built"));
        let mut fresh = builder(seed, &log).build().unwrap();
        fresh.restore(&saved).unwrap();
        assert_same(
            &go_on(&mut fresh),
            &expected,
            (seed, "restored into another"),
        );
    }
}

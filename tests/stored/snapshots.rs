//! The samples of both versions of a snapshot, and a game that goes on in another process.

use std::process::Command;
use std::time::Duration;
use std::{env, fs};

use bandolier::{Builder, Handle, Pool, Snapshot, TimerId};

use crate::support::game::{self, Log, Memory};
use crate::support::{HOUR, MS, SECOND, panic_of};
use crate::{FORMATS, Format};

pub type Saved = Snapshot<String, String>;

fn builder() -> Builder<String, String> {
    Builder::new(String::new)
        .deterministic(7)
        .max_live(7)
        .replace_oldest()
}

/// A pool with something in every field of the format but `worn_out` and the skipped indices.
fn scene() -> Pool<String, String> {
    let builder = builder().prewarm(9).reclaim(bandolier::Reclaim::Manual);
    let mut pool = builder.ready(|it| it != "gated").build().unwrap();
    let names = [
        "knight", "potion", "gated", "released", "expired", "removed", "reused",
    ];
    let [knight, potion, gated, released, expired, removed, reused] =
        names.map(|name| pool.insert(name.to_owned()).unwrap());
    pool.release_batch([gated, reused]);
    pool.collect();
    pool.remove(removed);
    pool.release_after(expired, MS);
    pool.invoke_coalescing(knight, MS, 300 * MS, "think".into())
        .unwrap();
    pool.advance_with(100 * MS, |_, _| {});
    pool.release(released);
    pool.invoke(potion, SECOND, "glow".into()).unwrap();
    pool.release_after(potion, SECOND);
    pool.invoke_repeating(knight, SECOND, 2 * SECOND, "heal".into())
        .unwrap();
    pool.pause_timer(pool.invoke(knight, 5 * SECOND, "wake".into()).unwrap());
    pool.cancel_timer(pool.invoke(knight, SECOND, "never".into()).unwrap());
    let slowed = pool.insert_for(HOUR, "slowed".to_owned()).unwrap();
    pool.invoke(slowed, Duration::MAX, "forever".into())
        .unwrap();
    pool.set_time_scale_for(slowed, 0.5, SECOND).unwrap();
    pool
}

/// The samples of version 2 were written by this, and those of version 1 without the last object. A new format gets a new folder.
#[test]
#[ignore = "it writes files"]
fn write_samples() {
    crate::write_samples(scene().snapshot().unwrap());
}

#[test]
fn the_samples_load_and_mean_what_they_meant() {
    let version_1 = crate::samples("snapshot-1").into_iter();
    // These formats do not say where a struct ends.
    let version_1 = version_1
        .chain([Format::Postcard, Format::Bincode].map(|it| (it, it.sample("snapshot-1/scene"))));
    let samples = version_1
        .map(|it| (1, it))
        .chain(crate::samples("snapshot-2").map(|it| (2, it)));
    for (version, (format, sample)) in samples {
        let (saved, log): (Saved, _) = (format.read(&sample), Log::default());
        let hooks = log.clone();
        let builder = Builder::new(String::new).deterministic(0);
        let pool = builder
            .on_release(move |it, end| hooks.note((it, end.reason())))
            .build_from(&saved)
            .unwrap();

        let knight = Handle::from_bits(GENERATION << 32).unwrap();
        let wake =
            TimerId::from_bits([GENERATION, GENERATION + 114_635_625][version - 1] << 32 | 3)
                .unwrap();
        if let Some((slowed, _)) = pool.pin().iter().find(|it| it.1 == "slowed") {
            assert_eq!((version, pool.time_scale(slowed)), (2, Some(0.5)));
            assert_eq!(pool.lifespan_left(slowed), Some(HOUR));
            pool.release(slowed);
        }
        assert_eq!(pool.pin().get(knight).unwrap(), "knight");
        assert_eq!(
            (pool.now(), pool.time_left(wake), pool.is_paused(wake)),
            (100 * MS, Some(5 * SECOND), true)
        );
        assert_eq!(
            (pool.len(), pool.collect(), pool.stats().capacity),
            (2, 2 + version, 8)
        );
        pool.advance_with(3 * SECOND, |it, due| log.note((due.at(), it, due.event())));
        let expected = [
            r#"("expired", Expired)"#,
            r#"("released", Released)"#,
            r#"(301ms, "knight", Some("think"))"#,
            r#"(1.1s, "potion", Some("glow"))"#,
            r#"(1.1s, "potion", None)"#,
            r#"(1.1s, "knight", Some("heal"))"#,
            r#"(3.1s, "knight", Some("heal"))"#,
        ];
        let mut log = log.take();
        log.retain(|line| !line.contains("slowed"));
        assert_eq!(log, expected, "{format:?}");
    }
}

const GENERATION: u64 = 259_048_456;

#[test]
fn a_sample_is_written_back_byte_for_byte() {
    for format in FORMATS {
        let sample = format.sample("snapshot-2/scene");
        let builder = builder()
            .reclaim(bandolier::Reclaim::Manual)
            .ready(|_| true);
        let mut pool = builder.build_from(&format.read::<Saved>(&sample)).unwrap();
        assert_eq!(format.write(pool.snapshot().unwrap()), sample, "{format:?}");
    }
}

#[test]
fn a_pool_without_invokes_is_stored_too() {
    let mut pool = Pool::new(|| 0_u8);
    let h = pool.spawn_for(Duration::MAX, |n| *n = 7).unwrap();
    for format in FORMATS {
        let saved: Snapshot<u8> = format.read(&format.write(pool.snapshot().unwrap()));
        let loaded = Builder::by_value().build_from(&saved).unwrap();
        assert_eq!(
            (loaded.pin().get(h), loaded.lifespan_left(h)),
            (Some(&7), Some(Duration::MAX))
        );
    }
    let with_invokes =
        serde_json::from_slice::<Snapshot<String>>(&Format::Json.sample("snapshot-1/scene"));
    assert!(
        with_invokes
            .unwrap_err()
            .to_string()
            .contains("no event type")
    );
}

/// A real save can be any amount behind, so loading a pool must neither refuse nor shorten that.
#[test]
fn a_save_keeps_all_of_an_advance_that_a_panic_cut_short() {
    let mut pool = Builder::<u8, u8>::new(|| 0).build().unwrap();
    let clock = pool.spawn(|_| {}).unwrap();
    pool.invoke_repeating(clock, SECOND, SECOND, 0).unwrap();
    panic_of(|| pool.advance_with(10 * HOUR, |_, _| panic!("in the first handler")));

    let file = Format::Json.write(pool.snapshot().unwrap());
    let loaded: Pool<u8, u8> = Format::Json.read(&file);
    assert_eq!(loaded.now(), SECOND);
    let mut firings = 0;
    loaded.advance_with(Duration::ZERO, |_, _| firings += 1);
    assert_eq!((firings, loaded.now()), (35_999, 10 * HOUR));
}

/// It runs itself again for the second half, with `BANDOLIER_SAVE` set to the file to go on from.
#[test]
fn a_game_goes_on_in_another_process_as_if_it_had_never_stopped() {
    type Save = Vec<(Snapshot<u64, u32>, Memory)>;
    let log = Log::default();
    let play = |pool: &mut _, memory: &mut Memory, seed, steps: std::ops::Range<u64>| {
        log.take();
        steps.for_each(|step| memory.play(pool, (seed, step), &log));
        log.take()
    };
    if let Ok(path) = env::var("BANDOLIER_SAVE") {
        let save: Save = Format::MessagePack.read(&fs::read(&path).unwrap());
        let go_on = |((saved, mut memory), seed)| {
            play(
                &mut game::builder(seed, &log).build_from(&saved).unwrap(),
                &mut memory,
                seed,
                300..600,
            )
        };
        let logs = Vec::from_iter(save.into_iter().zip(0..).map(go_on));
        return fs::write(path + ".log", Format::Json.write(logs)).unwrap();
    }

    let (mut save, mut expected) = (Save::new(), Vec::new());
    for seed in 0..12 {
        let (mut pool, mut memory) = (
            game::builder(seed, &log).build().unwrap(),
            Memory::default(),
        );
        play(&mut pool, &mut memory, seed, 0..300);
        save.push((pool.snapshot().unwrap(), memory.clone()));
        expected.push(play(&mut pool, &mut memory, seed, 300..600));
    }
    let path = format!(
        "{}/save-{}",
        env!("CARGO_TARGET_TMPDIR"),
        std::process::id()
    );
    fs::write(&path, Format::MessagePack.write(save)).unwrap();
    let mut again = Command::new(env::current_exe().unwrap());
    let output = again
        .arg("goes_on_in_another_process")
        .env("BANDOLIER_SAVE", &path)
        .output()
        .unwrap();
    assert!(output.status.success(), "{output:?}");
    let logs: Vec<Vec<String>> = Format::Json.read(&fs::read(format!("{path}.log")).unwrap());
    assert!(logs == expected && expected.concat().len() > 5_000);
    ["", ".log"]
        .into_iter()
        .for_each(|end| fs::remove_file(format!("{path}{end}")).unwrap());
}

//! Pools in version 2: serde for `Pool`, every format, JavaScript, and the size of a save.

use std::collections::HashMap;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use bandolier::{Builder, Error, Growth, Handle, Pool, Reclaim, Snapshot, TimerId};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::formats::{Format, Tagged, assert_survives_doubles, through_javascript};
use crate::support::game::{self, Log, Memory};
use crate::support::{MS, SECOND, YEAR, counts, fill, numbers, panic_of, timed, until_error};

/// It is not `Clone`.
#[derive(Debug, Default, Serialize, Deserialize)]
struct Enemy {
    serial: u32,
    target: Option<Handle<Enemy>>,
    attack: Option<TimerId>,
}

#[derive(Serialize, Deserialize)]
struct Game {
    enemies: Pool<Enemy, u8>,
    scores: HashMap<Handle<Enemy>, u32>,
}

impl Game {
    fn new() -> Self {
        let builder = Builder::new(Enemy::default).deterministic(3).prewarm(300);
        let enemies = builder.max_live(20).replace_oldest().build().unwrap();
        enemies.advance_with(200 * YEAR + Duration::from_nanos(1), |_, _| {});
        let scores = HashMap::new();
        let mut game = Self { enemies, scores };
        game.play(0..60);
        game
    }

    fn play(&mut self, frames: std::ops::Range<u32>) -> Vec<String> {
        let (enemies, mut log) = (&mut self.enemies, Vec::new());
        for serial in frames {
            let target = enemies
                .pin()
                .iter()
                .map(|(h, _)| h)
                .nth(serial as usize % 7);
            let life = [SECOND / 3, Duration::MAX][serial as usize % 2];
            let (attack, scale) = (None, serial as f32 % 5.0 * 0.3);
            let h = enemies
                .insert_for(
                    life,
                    Enemy {
                        serial,
                        target,
                        attack,
                    },
                )
                .unwrap();
            let attack = enemies
                .invoke_repeating(h, 30 * MS, 70 * MS, serial as u8)
                .ok();
            enemies.pin_mut().get_mut(h).unwrap().attack = attack;
            target.map(|it| enemies.set_time_scale_for(it, scale, life));
            self.scores.insert(h, serial);
            enemies.advance_with(enemies.until_frame(60), |enemy, due| {
                let target = enemy
                    .target
                    .map(|it| (enemies.time_scale(it), self.scores[&it]));
                let left = enemy.attack.map(|it| enemies.time_left(it));
                log.push(format!("{:?}", (enemy, due, target, left)));
            });
        }
        log
    }

    #[track_caller]
    fn assert_plays_on(mut self) {
        let expected = Self::new().play(60..160);
        assert!(self.play(60..160) == expected && expected.len() > 200);
    }
}

#[test]
fn a_game_plays_on_from_every_format() {
    for format in Format::ALL {
        format
            .read::<Game>(&format.write(Game::new()))
            .assert_plays_on();
    }
    for format in Format::TAGGING {
        let Tagged::Save { inside } = format.read(&format.write(Tagged::Save {
            inside: Game::new(),
        }));
        Game::assert_plays_on(inside);
    }
    assert_survives_doubles(&serde_json::to_value(Game::new()).unwrap());
}

#[test]
#[ignore = "it needs Node"]
fn a_game_plays_on_after_javascript_has_rewritten_its_save() {
    let save = through_javascript(&Format::Json.write(Game::new()));
    Format::Json.read::<Game>(&save).assert_plays_on();
}

#[test]
fn a_pool_writes_what_its_snapshot_does_and_plays_on_from_that() {
    let (log, format) = (Log::default(), Format::Postcard);
    for seed in 0..60 {
        let (mut pool, mut memory) = (
            game::builder(seed, &log).build().unwrap(),
            Memory::default(),
        );
        (0..300).for_each(|step| memory.play(&mut pool, (seed, step), &log));
        let bytes = format.write(&pool);
        assert_eq!(bytes, format.write(pool.snapshot().unwrap()));
        let saved = format.read(&bytes);
        let loaded = game::builder(seed, &log)
            .prewarm(0)
            .build_from(&saved)
            .unwrap();
        let mut restored = game::builder(seed, &log).build().unwrap();
        (0..200).fold(Memory::default(), |mut other, step| {
            other.play(&mut restored, (seed + 1, step), &log);
            other
        });
        restored.restore(&saved).unwrap();
        let [expected, loaded, restored] = [pool, loaded, restored].map(|mut pool| {
            let mut memory = (log.take(), memory.clone()).1;
            (300..700).for_each(|step| memory.play(&mut pool, (seed, step), &log));
            (log.take(), format.write(&pool))
        });
        assert!(loaded == expected && restored == expected, "seed {seed}");
    }
}

fn reloaded(pool: &Pool<u64>) -> Result<Pool<u64>, String> {
    serde_json::from_value(serde_json::to_value(pool).unwrap()).map_err(|error| error.to_string())
}

#[test]
fn every_setting_that_is_data_is_kept() {
    let builder = numbers().max(9).prewarm(2).growth(Growth::Step(4));
    let pool = reloaded(&builder.reclaim(Reclaim::Manual).waitable().build().unwrap()).unwrap();
    fill(&pool, 3);
    assert_eq!(pool.stats().capacity, 6);
    assert_eq!(until_error(|| pool.insert(0)).len(), 6);
    pool.release_all();
    assert_eq!(
        pool.acquire_timeout(Duration::ZERO).unwrap_err(),
        Error::Exhausted
    );

    let values = reloaded(&Builder::by_value().max_live(1).build().unwrap()).unwrap();
    assert_eq!(values.acquire().unwrap_err(), Error::ByValue);
    assert_eq!(until_error(|| values.insert(0)).len(), 1);
}

#[test]
fn a_pool_that_had_hooks_or_does_not_say_is_refused_and_loads_as_a_snapshot() {
    for builder in [
        numbers().on_acquire(|_| {}),
        numbers().on_release(|_, _| {}),
        numbers().ready(|_| true),
    ] {
        let pool = builder.build().unwrap();
        let h = pool.insert(7).unwrap();
        assert!(reloaded(&pool).unwrap_err().contains("build_from"));
        let loaded = numbers().build_from(&Format::Json.read(&Format::Json.write(&pool)));
        assert_eq!(loaded.unwrap().pin().get(h), Some(&7));
    }
    let old =
        Format::Json.try_read::<Pool<String, String>>(&Format::Json.sample("snapshot-1/scene"));
    assert!(old.unwrap_err().to_string().contains("build_from"));
}

#[test]
fn saving_a_pool_inside_its_own_handler_is_an_error() {
    let pool = numbers().build().unwrap();
    let mut errors = Vec::new();
    pool.spawn_for(MS, |_| {}).unwrap();
    pool.advance_with(MS, |_, _| {
        errors.push(serde_json::to_string(&pool).unwrap_err().to_string())
    });
    assert!(errors.len() == 1 && errors[0].contains("handlers"));
}

#[test]
fn the_size_of_a_save_follows_what_it_holds_and_old_handles_stay_stale() {
    let format = Format::PositionalMessagePack;
    for builder in [timed, || timed().deterministic(1)] {
        let pool = builder().build().unwrap();
        let (mut handles, mut timers) = (fill(&pool, 2), Vec::new());
        for count in [3_000, 30_000, 700] {
            let wave = fill(&pool, count);
            timers.extend(wave.iter().map(|&h| pool.invoke(h, SECOND, 0).unwrap()));
            pool.release_batch(wave.iter().copied());
            pool.advance_with(MS, |_, _| {});
            pool.collect();
            handles.extend(wave);
        }
        pool.trim(0);
        let bytes = format.write(&pool);
        assert!(bytes.len() < 90, "{}", bytes.len());

        let loaded: Pool<u64, u32> = format.read(&bytes);
        assert!(loaded.allocated_bytes() < 100_000);
        for h in fill(&loaded, 31_000) {
            loaded.invoke(h, SECOND, 0).unwrap();
        }
        assert_eq!(loaded.release_batch(handles), 2);
        assert!(!timers.into_iter().any(|timer| loaded.cancel_timer(timer)));

        let prewarmed = builder().prewarm(200_000).build().unwrap();
        fill(&prewarmed, 1);
        assert!(format.write(&prewarmed).len() < 70);
    }
}

#[test]
fn a_short_file_asks_for_little_memory_and_its_idle_objects_come_when_needed() {
    static CREATED: AtomicUsize = AtomicUsize::new(0);
    let builder = || Pool::builder(|| CREATED.fetch_add(1, Relaxed) as u64);
    let mut save: Value = serde_json::to_value(numbers().build().unwrap()).unwrap();
    save["unused_idle"] = json!(900_000_000);
    save["skipped_slots"] = json!([900_000_000, 1 << 30, 5]);
    save["skipped_records"] = json!([0, 1 << 30, 5]);
    let saved: Snapshot<u64> = serde_json::from_value(save).unwrap();

    let pool = builder().prewarm(10).build_from(&saved).unwrap();
    assert_eq!(CREATED.load(Relaxed), 10);
    fill(&pool, 15);
    assert_eq!(
        (CREATED.load(Relaxed), counts(pool.stats())),
        (15, [899_999_985, 0, 15, 0])
    );
    assert!(pool.allocated_bytes() < 100_000);
    assert_eq!((pool.trim(1), pool.stats().capacity), (899_999_984, 16));

    let fixed = builder()
        .max(4)
        .growth(Growth::Off)
        .build_from(&saved)
        .unwrap();
    assert_eq!(until_error(|| fixed.insert(0)).len(), 4);
}

#[test]
fn a_file_is_not_trusted_with_steep_growth() {
    for (growth, loads) in [
        (Growth::Step(65_536), true),
        (Growth::Step(65_537), false),
        (Growth::Factor(16.0), true),
        (Growth::Factor(1e300), false),
    ] {
        match reloaded(&numbers().growth(growth).build().unwrap()) {
            Ok(_) => assert!(loads),
            Err(error) => assert!(!loads && error.contains("grew by more"), "{error}"),
        }
    }
}

#[test]
fn a_deterministic_pool_saves_the_hook_that_a_held_object_is_owed() {
    static HOOKS: AtomicUsize = AtomicUsize::new(0);
    let builder =
        || (numbers().deterministic(1)).on_release(|_, _| _ = HOOKS.fetch_add(1, Relaxed));
    let pool = builder().build().unwrap();
    let handles = fill(&pool, 2);
    let _hold = pool.hold(handles[0]).unwrap();
    pool.release(handles[0]);
    pool.collect();
    pool.release(handles[1]);
    let snapshot = serde_json::from_value(json!(pool)).unwrap();
    builder().build_from(&snapshot).unwrap().collect();
    assert_eq!(HOOKS.load(Relaxed), 2);
}

#[test]
fn a_restore_repeats_what_follows_a_failure_to_create_a_stored_idle_object() {
    static CALLS: AtomicUsize = AtomicUsize::new(0);
    let file = json!(numbers().deterministic(1).prewarm(8).build().unwrap());
    let builder = Pool::builder(|| {
        assert!(CALLS.fetch_add(1, Relaxed) > 0, "the first");
        0_u64
    });
    let snapshot = serde_json::from_value(file).unwrap();
    let mut pool = builder.deterministic(1).build_from(&snapshot).unwrap();
    assert!(panic_of(|| fill(&pool, 1)).contains("the first"));
    let snapshot = pool.snapshot().unwrap();
    let handles = fill(&pool, 9);
    pool.restore(&snapshot).unwrap();
    assert_eq!(fill(&pool, 9), handles);
}

#[test]
fn a_type_with_no_default_and_no_clone_loads_from_an_owned_snapshot() {
    #[derive(Serialize, Deserialize)]
    struct Door(String);
    let pool = Pool::by_value();
    let door = pool.insert(Door("north".into())).unwrap();
    let snapshot = serde_json::from_value(json!(pool)).unwrap();
    let loaded: Pool<Door> = Builder::by_value().build_from_owned(snapshot).unwrap();
    assert_eq!(loaded.pin().get(door).unwrap().0, "north");
}

//! What any saved world that loads must survive. The fuzzer shares this with the tests.

use std::time::Duration;

use bandolier::world::{World, WorldSnapshot};

use super::prop::{LOG, Prop};

/// Builds a world from it, plays that out, and checks that all that begins or resumes play ends it.
pub fn exercise(saved: &WorldSnapshot<Prop>) {
    LOG.take();
    let Ok(mut world) = World::builder().max(64).build_from(saved) else {
        return assert_eq!(LOG.take(), [""; 0]);
    };
    let again = rmp_serde::to_vec(&world.snapshot().unwrap()).unwrap();
    rmp_serde::from_slice::<WorldSnapshot<Prop>>(&again).expect("what is written loads");
    drop(world.play_in_editor().unwrap());
    let levels: Vec<_> = world.levels().collect();
    for &level in &levels {
        world.show_level(level).unwrap();
    }
    // By now each that had begun play has been resumed once.
    let resumed = count("resume ");

    world.begin_play();
    world.tick(Duration::from_secs(1));
    let shown: Vec<_> = world.iter().map(|(actor, _)| actor).collect();
    for level in levels {
        assert_eq!(world.hide_level(level).is_ok(), level != world.map());
        world.tick(Duration::ZERO);
        world.show_level(level).unwrap();
    }
    world.tick(Duration::from_secs(60));
    if let Ok(map) = world.load_level::<String>([]) {
        world
            .seamless_travel(map, &shown[..shown.len() / 2])
            .unwrap();
    }
    shown.into_iter().for_each(|actor| _ = world.destroy(actor));
    drop(world);

    assert_eq!(count("begin ") + resumed, count("end "));
}

fn count(hook: &str) -> usize {
    LOG.with_borrow(|log| log.iter().filter(|line| line.starts_with(hook)).count())
}

//! Small actors and large ones are stored differently, and behave alike.

use std::time::Duration;

use bandolier::world::{Actor, World};
use bandolier::{Handle, NoEvent};

use crate::probe::ms;

/// Each of its numbers counts the times that it has been written.
#[derive(Clone)]
struct Counter<const N: usize>([u32; N]);

impl<const N: usize> Counter<N> {
    fn count(&mut self) {
        self.0.iter_mut().for_each(|number| *number += 1);
    }
}

impl<const N: usize> Actor for Counter<N> {
    type Event = NoEvent;

    fn tick(&mut self, me: Handle<Self>, world: &mut World<Self>, _: Duration) {
        assert!(world.get(me).is_none() && world.iter_mut().all(|(other, _)| other != me));
        self.count();
    }
}

fn churn<const N: usize>() {
    let mut rng = fastrand::Rng::with_seed(1);
    let (mut world, mut model) = (World::new(), Vec::new());
    world.begin_play();
    for round in 0..200 {
        model.push((world.spawn(Counter([round; N])).unwrap(), round));
        if model.len() > 10 {
            assert!(world.destroy(model.remove(rng.usize(..10)).0));
        }
        world.tick(ms(1));
        world.split_mut(3).flatten().for_each(|(_, it)| it.count());
        model.iter_mut().for_each(|(_, count)| *count += 2);
        if round % 50 == 49 {
            world = World::builder()
                .build_from(&world.snapshot().unwrap())
                .unwrap();
        }
        world.collect();
        let expected = model.iter().map(|&(handle, count)| (handle, [count; N]));
        assert!(world.iter().map(|(handle, it)| (handle, it.0)).eq(expected));
        assert!(
            model
                .iter()
                .all(|&(handle, count)| world[handle].0 == [count; N])
        );
    }
}

#[test]
fn small_and_large_actors_keep_their_state_through_churn() {
    churn::<32>();
    churn::<500>();
}

//! Random operations, from outside and from inside hooks, must leave every life well formed.

use std::panic::{self, AssertUnwindSafe};
use std::sync::{Arc, Mutex, MutexGuard};
use std::{iter, mem};

use bandolier::Budget;
use bandolier::world::{DeferredSpawn, LevelId, LevelState, OwnerError, World};
use proptest::prelude::*;
use proptest::sample::Index;
use proptest::test_runner::RngSeed;

use crate::lives::check_lives;
use crate::ops::{Op, Plan, Scripts, op};
use crate::probe::*;
use crate::support::setting;

#[derive(Default)]
struct Known {
    made: usize,
    /// Written before the call that may panic, and taken back if that call refuses.
    entered: Vec<String>,
    /// Those of levels that streamed in under a budget, which can go before they have arrived.
    may_vanish: Vec<String>,
    /// How many more operations hooks may make. Two of them could hide and show a level for ever.
    fuel: usize,
    actors: Vec<Id>,
    levels: Vec<LevelId>,
    deferred: Vec<DeferredSpawn<Probe>>,
}

#[derive(Clone, Default)]
struct Game {
    log: Log,
    known: Arc<Mutex<Known>>,
}

/// The payload of a panic that is part of the game, unlike a failed assertion.
struct Planned;

impl Game {
    fn known(&self) -> MutexGuard<'_, Known> {
        self.known.lock().unwrap()
    }

    fn probe(&self, plan: &Plan) -> Probe {
        let name = self.new_name();
        self.known().entered.push(name.to_string());
        let mut probe = self
            .log
            .probe(name)
            .unready_for(plan.unready_polls)
            .in_group(plan.group);
        probe
            .parts
            .extend(plan.parts.iter().map(|it| self.part(it)));
        for hook in ["post_actor_created", "pre_initialize_components"] {
            let game = self.clone();
            probe = probe.on(hook, move |_, me, _| game.known().actors.push(me));
        }
        plan.scripts
            .iter()
            .cloned()
            .fold(probe, |probe, (hook, op)| {
                let game = self.clone();
                probe.on(hook, move |_, _, world| game.apply(&op, world))
            })
    }

    fn part(&self, scripts: &Scripts) -> Part {
        (scripts.iter().cloned()).fold(Part::new(self.new_name()), |part, (hook, op)| {
            let game = self.clone();
            part.on(hook, move |host| game.apply(&op, host.world))
        })
    }

    fn new_name(&self) -> usize {
        let mut known = self.known();
        known.made += 1;
        known.made
    }

    /// Makes actors and hands them to `enter`, which runs no hook of the world if it fails.
    fn offer<'p, T>(
        &self,
        plans: impl IntoIterator<Item = &'p Plan>,
        enter: impl FnOnce(Vec<Probe>) -> Option<T>,
    ) -> Option<T> {
        let before = self.known().entered.len();
        let outcome = enter(plans.into_iter().map(|plan| self.probe(plan)).collect());
        if outcome.is_none() {
            self.known().entered.truncate(before);
        }
        outcome
    }

    fn apply(&self, op: &Op, world: &mut Stage) {
        let Some(fuel) = self.known().fuel.checked_sub(1) else {
            return;
        };
        self.known().fuel = fuel;
        let spawner = world.spawner();
        let actor = |at: &Index| {
            let known = self.known();
            let recent = known.actors.rchunks(24).next()?;
            Some(*at.get(recent))
        };
        let level = |at: &Index| {
            let levels = [&self.known().levels[..], &[spawner.map()]].concat();
            *at.get(levels.rchunks(4).next().unwrap())
        };
        let load = |probes: Vec<Probe>| {
            let named = probes.into_iter().map(|probe| (probe.name.clone(), probe));
            spawner.load_level(named).ok()
        };
        match op {
            Op::Spawn(at, plan) => {
                self.offer([plan], |mut p| world.spawn_in(level(at), p.remove(0)).ok());
            }
            Op::WorkerSpawn(at, plan) => {
                let spawned = self.offer([plan], |mut p| {
                    spawner.spawn_in(level(at), p.remove(0)).ok()
                });
                self.known().actors.extend(spawned);
            }
            Op::Defer(at, plan) => {
                let defer = |mut p: Vec<_>| world.spawn_deferred_in(level(at), p.remove(0)).ok();
                let deferred = self.offer([plan], defer);
                self.known().deferred.extend(deferred);
            }
            Op::Finish => {
                let deferred = self.known().deferred.pop();
                deferred.map(|deferred| world.finish_spawning(deferred));
            }
            Op::Abandon => drop(self.known().deferred.pop()),
            Op::Destroy(at) => {
                if let Some(actor) = actor(at) {
                    assert_eq!(world.is_live(actor), world.destroy(actor));
                }
            }
            Op::DestroyLatest => {
                let latest = self.known().actors.last().copied();
                latest.map(|actor| world.destroy(actor));
            }
            Op::WorkerDestroy(at) => drop(actor(at).map(|actor| spawner.destroy(actor))),
            Op::Lifespan(at, t) => {
                actor(at).map(|actor| world.timers().set_lifespan(actor, ms(*t)));
            }
            Op::Invoke(at, t) => {
                actor(at).map(|actor| world.timers().invoke(actor, ms(*t), 0));
            }
            Op::Call(at, op) => {
                actor(at).map(|actor| world.call(actor, |_, world| self.apply(op, world)));
            }
            Op::Send(at, op) => {
                if let Some(actor) = actor(at) {
                    let (game, op, is_live) = (self.clone(), op.clone(), world.is_live(actor));
                    assert_eq!(
                        world.send(actor, move |_, world| game.apply(&op, world)),
                        is_live
                    );
                }
            }
            Op::SpawnOwned(at, plan) => {
                self.offer([plan], |mut p| {
                    world.spawn_owned(actor(at)?, p.remove(0)).ok()
                });
            }
            Op::Own(at, by) => {
                if let Some(owned) = actor(at) {
                    own(world, owned, by.as_ref().and_then(actor));
                }
            }
            Op::AddPart(at, scripts) => {
                let part = self.part(scripts);
                actor(at).map(|it| world.get_mut(it).map(|probe| probe.parts.add(part)));
            }
            Op::RemovePart(at, pick) => {
                let remove = |probe: &mut Probe, _: &mut Stage| {
                    let ids: Vec<_> = probe.parts.iter().map(|(id, _)| id).collect();
                    assert!(ids.is_empty() || probe.parts.remove(*pick.get(&ids)));
                };
                actor(at).map(|it| world.call(it, remove));
            }
            Op::StreamIn(plans, None) => {
                let level = self.offer(plans, |probes| world.stream_in(load(probes)?).ok());
                self.known().levels.extend(level);
            }
            Op::StreamIn(plans, Some(n)) => {
                let level = self.offer(plans, |probes| {
                    (self.known().may_vanish).extend(probes.iter().map(|it| it.name.clone()));
                    world
                        .stream_in_within(load(probes)?, Budget::objects(*n))
                        .ok()
                });
                self.known().levels.extend(level);
            }
            Op::StreamOut(at, None) => _ = world.stream_out(level(at)),
            Op::StreamOut(at, Some(n)) => {
                _ = world.stream_out_within(level(at), Budget::objects(*n))
            }
            Op::Hide(at, None) => _ = world.hide_level(level(at)),
            Op::Hide(at, Some(n)) => _ = world.hide_level_within(level(at), Budget::objects(*n)),
            Op::Show(at, None) => _ = world.show_level(level(at)),
            Op::Show(at, Some(n)) => _ = world.show_level_within(level(at), Budget::objects(*n)),
            Op::Travel(plans, keep) => {
                let keep: Vec<_> = keep.iter().filter_map(actor).collect();
                self.offer(plans, |probes| {
                    world.seamless_travel(load(probes)?, &keep).ok()
                });
            }
            Op::Collect(n) => drop(world.collect_within(Budget::objects(*n))),
            Op::Panic => panic::resume_unwind(Box::new(Planned)),
            Op::Tick(t) => world.tick(ms(*t)),
            Op::BeginPlay => world.begin_play(),
            Op::Save => self.save(world),
        }
    }

    /// Loads a snapshot beside the game, and compares the two. The copy's hooks make no operation.
    fn save(&self, world: &mut Stage) {
        let saved = world.snapshot().unwrap();
        let (history, actors) = (self.log.take(), self.known().actors.clone());
        self.known().fuel = 0;
        let loaded = World::builder().build_from(&saved).unwrap();
        self.check(&loaded);
        for &actor in &actors {
            let is_doomed = |it| {
                let is_deferred = self.known().deferred.iter().any(|d| d.handle() == it);
                is_deferred || !world.level_of(it).is_some_and(|it| world.is_loaded(it))
            };
            let is_kept = !iter::successors(Some(actor), |&it| world.owner_of(it)).any(is_doomed);
            assert_eq!(loaded.is_live(actor), is_kept);
            let facts = |world: &Stage| {
                let parts: Vec<_> = world[actor].parts.iter().map(|(id, _)| id).collect();
                let timers = (
                    world.timers().lifespan_left(actor),
                    world.timers().is_invoking(actor),
                );
                (world.level_of(actor), world.owner_of(actor), timers, parts)
            };
            assert!(!is_kept || facts(&loaded) == facts(world));
        }
        drop(loaded);
        self.log.take();
        history.into_iter().for_each(|line| self.log.push(line));
        self.known().actors = actors;
    }

    /// What holds whenever no hook is running.
    fn check(&self, world: &Stage) {
        let shown: Vec<_> = world.iter().map(|(actor, _)| actor).collect();
        let actors = self.known().actors.clone();
        for &actor in actors.iter().rev().take(24).chain(&shown) {
            let Some(level) = world.level_of(actor) else {
                continue;
            };
            match world.level_state(level).unwrap() {
                LevelState::Shown => assert!(shown.contains(&actor)),
                LevelState::Hidden => assert!(!shown.contains(&actor)),
                state => assert_eq!(world.is_loaded(level), state != LevelState::Unloading),
            }
            assert!(
                world
                    .owned_by(actor)
                    .all(|it| world.owner_of(it) == Some(actor))
            );
            let owner = world.owner_of(actor).filter(|&it| world.is_live(it));
            assert!(owner.is_none_or(|owner| world.owned_by(owner).any(|it| it == actor)));
        }
    }
}

/// Sets an owner, and checks the answer against a plain walk.
fn own(world: &mut Stage, actor: Id, owner: Option<Id>) {
    let has_entered = |&it: &Id| world.level_of(it).is_some();
    let above: Vec<_> = iter::successors(owner, |&it| world.owner_of(it)).collect();
    let expected = if !(has_entered(&actor) && owner.iter().all(has_entered)) {
        Err(OwnerError::Stale)
    } else if above.contains(&actor) {
        Err(OwnerError::Cycle)
    } else {
        Ok(())
    };
    // The walk cannot go past an owner that is dead and has yet to be seen out.
    let is_known = expected.is_err() || above.iter().all(has_entered);
    assert!(world.set_owner(actor, owner) == expected || !is_known);
}

fn allowing_planned_panics(code: impl FnOnce()) {
    if let Err(payload) = panic::catch_unwind(AssertUnwindSafe(code))
        && !payload.is::<Planned>()
    {
        panic::resume_unwind(payload);
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(setting("BANDOLIER_SEED", 5)),
        cases: setting("BANDOLIER_CASES", 256) as u32,
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn begin_and_end_pair_and_every_actor_is_finish_destroyed_once(
        max in 4..80usize,
        ops in prop::collection::vec(
            prop_oneof![15 => op(2), 4 => (0..15u64).prop_map(Op::Tick), 1 => Just(Op::BeginPlay), 1 => Just(Op::Save)],
            0..120,
        ),
    ) {
        let game = Game::default();
        let mut world = World::builder().max(max).salt(1).build().unwrap();
        for op in &ops {
            game.known().fuel = 60;
            allowing_planned_panics(|| game.apply(op, &mut world));
            game.check(&world);
        }
        allowing_planned_panics(|| drop(world));
        let known = mem::take(&mut *game.known());
        check_lives(&game.log.take(), known.entered, &known.may_vanish);
    }
}

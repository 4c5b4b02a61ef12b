//! Bandolier's side of the benchmarks, written as a game would be.
//!
//! The ground rules:
//!
//! - Only the public API, with no `unsafe`, no uninitialised memory and no inlining hint.
//! - Pools come from `Pool::new`, unless a workload is about another setting.
//! - Each pool function in a measured loop is called from at least three places. A compiler inlines
//!   almost anything that has one caller, and no game has only one. It counts callers in each code
//!   generation unit, which may be a single module, so every module has its own three. Those that
//!   no workload supplies are in the module's `rehearse`, a short scene that runs during set-up.

#![forbid(unsafe_code)]

mod actors;
mod bullets;
mod churn;
mod cooldowns;
mod defence;
pub mod footprints;
mod leases;
mod lookups;
pub mod mixes;
mod oldest;
mod rollback;
mod runs;
mod scales;
mod systems;
mod values;
mod waiting;

use bandolier_harness::{Contender, Job, Role, Trial};

pub use bullets::{growing_scene, prewarmed_scene};
pub use churn::tails;

/// Our name in reports.
pub const NAME: &str = "bandolier";

/// Bandolier doing `job`, followed by any other use of it that the job is held against.
pub fn contenders(job: Job) -> Vec<Contender> {
    let mut all = vec![Contender::new(NAME, move || set_up(job)).with_role(Role::Ours)];
    match job {
        Job::AfterBurst { live, .. } => {
            all.push(Contender::new("bandolier, never large", move || {
                systems::never_large(live)
            }));
        }
        Job::Batch { threads } => {
            all.push(Contender::new("bandolier, single calls", move || {
                churn::single_calls(threads)
            }));
        }
        Job::TimeScale { count } => {
            all.push(Contender::new("bandolier, a lookup instead", move || {
                scales::looking_up(count)
            }));
        }
        _ => {}
    }
    all
}

/// Sets bandolier up for `job`.
pub fn set_up(job: Job) -> Trial {
    match job {
        Job::Defence {
            wave,
            lockstep,
            threads,
        } => defence::defence(wave, lockstep, threads),
        Job::Systems(occupancy) => systems::systems(occupancy),
        Job::AfterBurst {
            peak,
            live,
            scattered,
        } => systems::after_burst(peak, live, scattered),
        Job::Runs { count } => runs::runs(count),
        Job::Lease { held, threads } => leases::uncapped(held, threads),
        Job::Hooked { held } => leases::hooked(held),
        Job::Capped { held, threads } => leases::capped(held, threads),
        Job::Churn { room, threads } => churn::churn(room, threads),
        Job::Handoff => churn::handoff(),
        Job::Batch { threads } => churn::batch_calls(threads),
        Job::Oldest { live, threads } => oldest::oldest(live, threads),
        Job::TimeScale { count } => scales::asking(count),
        Job::Get => lookups::get(),
        Job::Insert { threads } => values::insert(threads),
        Job::Hold => values::hold(),
        Job::Waiting { supply, threads } => waiting::waiting(supply, threads),
        Job::Cooldowns { threads } => cooldowns::cooldowns(threads),
        Job::Turnover { volley } => bullets::turnover(volley),
        Job::Frame { volley, threads } => bullets::frame(volley, threads),
        Job::Rollback { live, prewarmed } => rollback::rollback(live, prewarmed),
        Job::Tick { actors, replaced } => actors::tick::<false>(actors, replaced),
        Job::MortalTick { actors } => actors::tick::<true>(actors, 0),
    }
}

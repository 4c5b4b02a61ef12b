//! The crates that bandolier is measured against, each used at its best.
//!
//! No public function here is generic, so all of their code is compiled in this package. Adapters
//! are `#[inline(always)]`, so that only a crate's own calls remain.

mod cooldowns;
mod defence;
mod lenders;
mod lock;
mod maps;
mod oldest;
mod rollback;
mod scenes;
mod stores;
mod waiting;

use bandolier_harness::{Contender, Job};

pub use scenes::{WHEELED_SLOT_MAP, wheeled_slot_map};
pub use stores::tails;

/// The other crates that do `job`.
pub fn contenders(job: Job) -> Vec<Contender> {
    match job {
        Job::Defence { wave, threads, .. } => defence::by_hand(wave, threads),
        Job::Systems(occupancy) => maps::systems(occupancy),
        Job::Runs { count } => maps::copies(count),
        // Their peers are other uses of our own pool.
        Job::AfterBurst { .. } | Job::TimeScale { .. } => Vec::new(),
        Job::Lease { held, threads } => lenders::allocators(held, threads),
        Job::Hooked { held } => lenders::resetting_pools(held),
        Job::Capped { held, threads } => lenders::pools(held, threads),
        Job::Churn { room, threads } => stores::churn(room, threads),
        Job::Handoff => stores::handoff(),
        Job::Batch { threads } => stores::batch(threads),
        Job::Oldest { live, threads } => oldest::queues(live, threads),
        Job::Get => maps::lookups(),
        Job::Insert { threads } => stores::inserts(threads),
        Job::Hold => maps::holds(),
        Job::Waiting { supply, threads } => waiting::queues(supply, threads),
        Job::Cooldowns { threads } => cooldowns::wheels(threads),
        Job::Turnover { volley } => scenes::turnover(volley),
        Job::Frame { volley, .. } => scenes::frame(volley),
        Job::Rollback { live, prewarmed } => rollback::copies(live, prewarmed),
        Job::Tick { actors, .. } => maps::actors::<false>(actors),
        Job::MortalTick { actors } => maps::actors::<true>(actors),
    }
}

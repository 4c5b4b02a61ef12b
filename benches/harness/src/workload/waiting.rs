//! `waiting`: tasks await buffers, write them, and give them back.

use std::sync::Arc;

use tokio::runtime;
use tokio::task::JoinSet;

use super::lease::{self, Lender};
use crate::contender::Trial;

/// The buffers that one task holds when there are plenty, and the tasks when they are scarce.
pub const GROUP: usize = 16;

/// Whether the tasks have to wait.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Supply {
    /// Each thread has one task, which always finds a buffer.
    Plenty,
    /// [`GROUP`] tasks share a quarter as many buffers, and each yields while it has one.
    Scarce,
}

impl Supply {
    /// The buffers of a pool that `threads` threads share.
    pub fn buffers(self, threads: usize) -> usize {
        match self {
            Self::Plenty => lease::capacity(GROUP, threads),
            Self::Scarce => GROUP / 4,
        }
    }
}

/// A pool that can be awaited.
pub trait Buffers: Send + Sync + 'static {
    /// The measured loop of [`Supply::Plenty`], as in [`Lender::lend`] with [`GROUP`] held.
    fn fill(&self, rounds: u64) -> impl Future<Output = u64>;

    /// That of [`Supply::Scarce`]. `rounds` times, it takes a buffer, writes `id`, yields, and drops
    /// it. Returns the sum of the ids that it finds after yielding.
    fn take_turns(&self, id: u32, rounds: u64) -> impl Future<Output = u64> + Send;
}

struct Tasks<B>(Arc<B>, Supply);

impl<B: Buffers> Lender for Tasks<B> {
    fn lend(&self, _: usize, rounds: u64) -> u64 {
        let runtime = runtime::Builder::new_current_thread().build().unwrap();
        if self.1 == Supply::Plenty {
            return runtime.block_on(self.0.fill(rounds));
        }
        runtime.block_on(async {
            let task = |id| {
                let buffers = Arc::clone(&self.0);
                async move { buffers.take_turns(id, rounds).await }
            };
            let sums = JoinSet::from_iter((0..GROUP as u32).map(task))
                .join_all()
                .await;
            sums.into_iter().max().unwrap_or_default()
        })
    }
}

/// Times `threads` threads, each with an executor of its own, that share `buffers`.
pub fn trial(buffers: impl Buffers, supply: Supply, threads: usize) -> Trial {
    lease::trial(Box::new(Tasks(Arc::new(buffers), supply)), GROUP, threads)
}

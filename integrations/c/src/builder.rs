//! The translation of a pool's options to a [`Builder`].

use std::sync::Arc;

use bandolier::{Builder, Reclaim};

use crate::block::{Block, Class};
use crate::boundary::Result;
use crate::options::{
    BANDOLIER_FIXED_SALT, BANDOLIER_MANUAL_RECLAIM, bandolier_end, bandolier_options,
};

/// Sets only the hooks that have a callback, because a pool without them is faster.
pub(crate) fn builder(
    options: &bandolier_options,
    class: Arc<Class>,
) -> Result<Builder<Block, u64>> {
    let mut builder = Builder::new(move || Block::new(&class))
        .prewarm(options.prewarm)
        .growth(options.growth.parse()?);
    if options.max != 0 {
        builder = builder.max(options.max);
    }
    if options.flags & BANDOLIER_MANUAL_RECLAIM != 0 {
        builder = builder.reclaim(Reclaim::Manual);
    }
    if options.flags & BANDOLIER_FIXED_SALT != 0 {
        builder = builder.salt(options.salt);
    }
    if options.on_release.is_some() {
        builder = builder.on_release(|block, end| {
            block.release(&bandolier_end::new(end.handle(), end.reason()));
        });
    }
    if options.ready.is_some() {
        builder = builder.ready(Block::is_ready);
    }
    Ok(builder)
}

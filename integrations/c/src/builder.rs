//! The translation of a pool's options to a [`Builder`].

use bandolier::{Builder, Reclaim, host};

use crate::block::{Block, Class};
use crate::boundary::Result;
use crate::options::{
    BANDOLIER_DETERMINISTIC, BANDOLIER_FIXED_SALT, BANDOLIER_MANUAL_RECLAIM, bandolier_end,
    bandolier_options,
};

/// Sets only the hooks that have a callback, because a pool without them is faster.
///
/// # Safety
///
/// `class` must be for this builder's pool alone.
pub(crate) unsafe fn builder(
    options: &bandolier_options,
    class: &'static Class,
) -> Result<Builder<Block, u64>> {
    // SAFETY: a slot has one value at a time, and passes from owner to owner in order.
    let create = move |index| unsafe { Block::new(class, index) };
    let mut builder = host::builder(create, |indices| class.prefetch(indices))
        .prewarm(options.prewarm)
        .growth(options.growth.parse()?);
    if let Some(max) = options.limit() {
        builder = builder.max(max);
    }
    if options.flags & BANDOLIER_MANUAL_RECLAIM != 0 {
        builder = builder.reclaim(Reclaim::Manual);
    }
    if options.flags & BANDOLIER_FIXED_SALT != 0 {
        builder = builder.salt(options.salt);
    }
    if options.flags & BANDOLIER_DETERMINISTIC != 0 {
        builder = builder.deterministic(options.salt);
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

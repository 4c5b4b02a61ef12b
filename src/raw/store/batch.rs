//! Acquiring many objects in one call.

use super::{Hooks, RawLease, Store};
use crate::error::Error;
use crate::raw::shard::local::Local;
use crate::raw::shard::state::Own;
use crate::raw::util::stack::{BATCH, Batch};

/// A supply of objects for one caller, which takes them from the pool a batch at a time.
///
/// Dropping it gives back what was not used.
pub(crate) struct Supply<'a, T, X: Default> {
    store: &'a Store<T, X>,
    local: &'a Local<'a, X>,
    own: Own<'a, X>,
    hooks: &'a dyn Hooks<T>,
    /// Idle objects that count as leased. Those before `used` have been handed out.
    stock: Batch,
    used: usize,
}

impl<'a, T, X: Default> Supply<'a, T, X> {
    #[inline]
    pub(crate) fn new(
        store: &'a Store<T, X>,
        local: &'a Local<'a, X>,
        hooks: &'a dyn Hooks<T>,
    ) -> Result<Self, Error> {
        Ok(Self {
            store,
            local,
            own: local.own()?,
            hooks,
            stock: Batch::new(),
            used: 0,
        })
    }

    /// Takes one object, of `wanted` that the caller still needs.
    #[inline(always)]
    pub(crate) fn acquire(&mut self, wanted: usize) -> Result<RawLease<T, X>, Error> {
        if self.used == self.stock.len() {
            self.restock(wanted.min(BATCH))?;
        }
        let index = self.stock[self.used];
        self.used += 1;
        // SAFETY: we own the index, and it is idle.
        unsafe {
            self.store.run_on_acquire(index, self.local, self.hooks);
            Ok(RawLease::new(
                self.store.cached(index),
                self.own.shard().into(),
            ))
        }
    }

    /// Gets at least one object and at most `wanted`.
    #[inline(never)]
    fn restock(&mut self, wanted: usize) -> Result<(), Error> {
        let (store, own) = (self.store, self.own);
        self.stock.clear();
        self.used = 0;
        if store.is_closed() {
            return Err(Error::Closed);
        }
        if own.cache.is_empty() && !store.has_batch_to_reclaim(self.local) {
            store.take_free(own, wanted, &mut self.stock, self.hooks);
        }
        if self.stock.is_empty() {
            self.stock.push(store.find_idle(self.local, self.hooks)?);
            let cached = std::iter::from_fn(|| store.pop_cache(own));
            self.stock.extend(cached.take(wanted - 1));
        }
        own.spend(self.stock.len(), &store.shards.spare);
        Ok(())
    }
}

impl<T, X: Default> Drop for Supply<'_, T, X> {
    #[inline]
    fn drop(&mut self) {
        if let unused @ [_, ..] = &self.stock[self.used..] {
            self.local.earn(unused.len());
            self.store.put_idle(Some(self.own), unused);
        }
    }
}

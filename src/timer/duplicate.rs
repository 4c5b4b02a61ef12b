//! Copying the timers of a pool.
//!
//! Unread notices are copied as notices, and entries as entries, so that ties keep their order and
//! a replay gets the same handles.

use super::entry::{Kind, Timer};
use super::lifespan::CANCELLED;
use super::seat::Driver;
use super::serials::Serials;
use super::shard::ShardTimers;
use super::{Store, Timers};
use crate::error::Error;
use crate::raw::{Key, Lifespan, Owned, Word, filled_vec, try_push};
use crate::sync::Ordering::Relaxed;

/// Each shard of `copy`, with the shard of `original` that has the same owner.
fn twins<'a, T>(
    copy: &'a Store<T>,
    original: &'a Store<T>,
) -> impl Iterator<Item = (&'a ShardTimers, &'a ShardTimers)> {
    copy.shards().filter_map(|shard| {
        let twin = original.shards().find(|twin| twin.has_owner_of(shard))?;
        Some((&shard.extension, &twin.extension))
    })
}

impl<E: Clone> Timers<E> {
    /// Copies the timers of `original`, whose store has been copied to `store`. The caller must be
    /// the driver of `original`, and `source` its `Driver`.
    pub(crate) fn copy_from<T>(
        &self,
        store: &Store<T>,
        (original, original_store): (&Self, &Store<T>),
        source: &Driver,
    ) -> Result<(), Error> {
        let driver = &mut *self.drive(store);
        driver.target = source.target;
        self.clock.set(original.clock.nanos());

        // Each timer of the copy, as a notice.
        let mut timers = Vec::new();
        let mut records = self.invokes.start_copying(&original.invokes)?;
        driver.retired = records.copy_retired(source.retired);
        for (key, _) in store.scan() {
            if let Some(kind) = self.copy_lifespan(store, key, original)? {
                try_push(&mut timers, Timer::new(kind, key))?;
            }
            if store.live_word(key).is_some_and(Word::has_invokes) {
                let copied = |id| try_push(&mut timers, Timer::new(Kind::Invoke, id));
                records.copy_object(key, store.index_bound(), copied)?;
            }
        }
        store.shared_extension().count.set(timers.len());
        for (shard, source) in twins(store, original_store) {
            records.copy_shard(shard, source)?;
        }
        records.finish()?;

        if let Some(agenda) = &source.agenda {
            let serials = (Serials::default(), store.index_bound());
            let copy = agenda.copy(self.demand(store), serials, self.is_current(store))?;
            driver.agenda = Some(Owned::new(copy)?);
        }
        self.copy_notices(store, (original, original_store), &timers, driver)
    }

    /// Copies one object's deadline, and returns the kind of its lifespan if it has one.
    fn copy_lifespan<T>(
        &self,
        store: &Store<T>,
        key: Key,
        original: &Self,
    ) -> Result<Option<Kind>, Error> {
        let kind = match store.live_word(key).map(Word::lifespan) {
            None | Some(Lifespan::None) => return Ok(None),
            Some(Lifespan::Original) => Kind::Original,
            Some(_) => Kind::Reset,
        };
        // A deadline is written before the word that announces it, and copying the store has read
        // that word, so we see the deadline.
        let deadline = original.deadline_in(key.index()).unwrap_or(CANCELLED);
        (self.deadline_cell(store, key.index())?).store(deadline, Relaxed);
        if deadline == CANCELLED {
            store.retime(key, |word| Some(word.with_lifespan(Lifespan::None)));
        }
        Ok((deadline != CANCELLED).then_some(kind))
    }

    /// Copies the inboxes. Any of `timers` whose notice was still on its way gets an entry instead.
    fn copy_notices<T>(
        &self,
        store: &Store<T>,
        (original, original_store): (&Self, &Store<T>),
        timers: &[Timer],
        driver: &mut Driver,
    ) -> Result<(), Error> {
        let slots = store.index_bound() as usize;
        let mut known = filled_vec(false, slots + self.invokes.records.len() as usize)?;
        let position = |timer: Timer| match timer.kind() {
            Kind::Invoke => slots + timer.index() as usize,
            _ => timer.index() as usize,
        };
        for entry in driver.agenda.iter().flat_map(|agenda| agenda.entries()) {
            known[position(entry.timer)] = true;
            if entry.timer.kind() == Kind::Original {
                // A racing `release_after` may have written its deadline and not yet its word. The
                // word still says `Original`, so the entry's deadline is the right one.
                (self.deadline_cell(store, entry.timer.index())?).store(entry.deadline, Relaxed);
            }
        }
        let mut translate = |bits| {
            let notice = Timer(bits);
            let is_running = self.deadline_of(store, notice).is_some();
            if is_running {
                known[position(notice)] = true;
            }
            let is_copied = match notice.kind() {
                Kind::Original => is_running,
                Kind::Reset => true,
                Kind::Invoke => self.invokes.expect_notices(notice.key()),
            };
            // It may be from a racing call that the copy does not have. The copy could give that
            // key to another object or invoke later, so the notice gets generation 0, which none
            // has.
            if is_copied {
                bits
            } else {
                notice.with_stamp(0).0
            }
        };
        for (shard, source) in twins(store, original_store) {
            let source = (&original.inbox_chunks, &source.inbox);
            (self.inbox_chunks).copy_from(&shard.inbox, source, &mut translate)?;
        }
        for &timer in timers.iter().filter(|&&timer| !known[position(timer)]) {
            self.admit(store, timer, self.agenda_of(store, driver)?, 0)?;
        }
        Ok(())
    }
}

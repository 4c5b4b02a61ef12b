//! Setting, asking about, changing and cancelling invokes, from any thread.

use std::time::Duration;

use super::entry::{Kind, Timer};
use super::inbox::{InboxChunks, Reservation};
use super::records::{Hint, Phase, Record, Repeat, When};
use super::{Own, Store, Timers, time};
use crate::error::Error;
use crate::raw::{Key, Link, Linked, Word, prefetch_to_write};
use crate::sync::Ordering::{Relaxed, Release};
use crate::sync::fence_after_rmw;

/// All that setting an invoke needs, and that could have failed.
struct Prepared<'a, E> {
    own: Own<'a>,
    /// The head of the object's list.
    head: &'a Link,
    notice: Reservation<'a>,
    /// A record that has just been allocated.
    record: (u32, &'a Record<E>),
}

impl<E> Timers<E> {
    #[inline(never)]
    pub(crate) fn invoke<T>(
        &self,
        store: &Store<T>,
        owner: Key,
        delay: Duration,
        repeat: Repeat,
        event: E,
    ) -> Result<Key, Error> {
        let delay = time::nanos(delay);
        if let Some(live_word) = store.watch(owner)
            && let Some(prepared) = self.prepare_quickly(store, owner, live_word)
        {
            let id = self.set(prepared, owner, delay, repeat, event);
            if live_word().is_none() {
                self.cancel_late(store, owner);
            }
            return Ok(id);
        }
        self.invoke_slowly(store, owner, delay, repeat, event)
    }

    /// Prepares an invoke without a call, a lock or an allocation. It gives up unless the object is
    /// live and this thread has everything at hand.
    #[inline(always)]
    fn prepare_quickly<'a, T>(
        &'a self,
        store: &'a Store<T>,
        owner: Key,
        live_word: impl Fn() -> Option<Word>,
    ) -> Option<Prepared<'a, E>> {
        let head = self.invokes.heads.get(owner.index())?;
        prefetch_to_write(head);
        // A deterministic pool has no retirer, so this path needs no turn.
        let own = store.retirer().filter(|_| !store.is_closed())?;
        flag(store, owner, live_word()?)?;
        Some(Prepared {
            own,
            head,
            notice: InboxChunks::try_reserve(own)?,
            record: self.invokes.take_spare(&own.extension.spare_records)?,
        })
    }

    /// It is not `#[cold]`, because a deterministic or waitable pool comes here every time.
    #[inline(never)]
    fn invoke_slowly<T>(
        &self,
        store: &Store<T>,
        owner: Key,
        delay: u64,
        repeat: Repeat,
        event: E,
    ) -> Result<Key, Error> {
        let (invokes, _turn) = (&self.invokes, store.turn().ok_or(Error::Closed)?);
        let dead = || match store.is_closed() {
            true => Error::Closed,
            false => Error::Stale,
        };
        let word = store.live_word(owner).filter(|_| !store.is_closed());
        let word = word.ok_or_else(dead)?;
        let local = store.local();
        let own = local.own()?;
        let head = (invokes.heads).get_or_grow(owner.index(), || store.index_bound())?;
        flag(store, owner, word).ok_or_else(dead)?;
        let prepared = Prepared {
            own,
            head,
            notice: self.inbox_chunks.reserve(own)?,
            record: invokes.allocate(&own.extension.spare_records)?,
        };
        let id = self.set(prepared, owner, delay, repeat, event);
        if store.live_word(owner).is_none() {
            self.cancel_late(store, owner);
        }
        Ok(id)
    }

    /// Sets an invoke and returns its id. The caller must then check that the object is still live,
    /// and otherwise call [`cancel_late`](Self::cancel_late).
    #[inline(always)]
    fn set(&self, prepared: Prepared<E>, owner: Key, delay: u64, repeat: Repeat, event: E) -> Key {
        let (index, record) = prepared.record;
        let when = When::At(self.clock.deadline_after(delay));
        // SAFETY: it has just been allocated.
        let state = unsafe { record.set(owner, when, repeat, event) };
        prepared.own.extension.count.add(1);
        // Release pairs with the Acquires in `walk` and `unlink`. Once the record is in the list it
        // can be cancelled and reused, so we do not touch it again.
        prepared.head.0.update(Release, Relaxed, |newest| {
            record.next.set(newest);
            index
        });
        // Pairs with the fence in `Domain::pin_with`, which a thread that ends the object runs in
        // `cancel_matching`: either that thread sees this record, or our caller sees that the
        // object has ended.
        fence_after_rmw();
        let id = self.invokes.id(index, state);
        prepared.notice.send(Timer::new(Kind::Invoke, id).0);
        id
    }

    /// Cancels an invoke whose object ended while it was being set.
    #[cold]
    #[inline(never)]
    fn cancel_late<T>(&self, store: &Store<T>, owner: Key) {
        self.invokes.cancel_all_of(owner, &store.local());
    }

    /// Cancels the invokes of a live object whose event `matches`, and returns how many.
    pub(crate) fn cancel_invokes<T>(
        &self,
        store: &Store<T>,
        owner: Key,
        matches: impl Fn(&E) -> bool,
    ) -> usize {
        let _wakes = store.defer_wakes();
        let turn = store.turn();
        if turn.is_none() || !store.live_word(owner).is_some_and(Word::has_invokes) {
            return 0;
        }
        self.invokes.cancel_matching(owner, &store.local(), matches)
    }

    pub(crate) fn is_invoking<T>(
        &self,
        store: &Store<T>,
        owner: Key,
        matches: impl Fn(&E) -> bool,
    ) -> bool {
        let _wakes = store.defer_wakes();
        let (mut found, turn) = (false, store.turn());
        if turn.is_some() && store.live_word(owner).is_some_and(Word::has_invokes) {
            let pin = self.invokes.domain.pin();
            self.invokes.walk(owner, &pin, |_, record| {
                // SAFETY: `walk` has found the record set, under our pin.
                found = unsafe { record.event() }.is_some_and(&matches);
                !found
            });
        }
        found
    }

    /// Shows `visit` the id of each invoke of an object, the newest first.
    pub(crate) fn each_invoke_of(&self, owner: Key, mut visit: impl FnMut(Key)) {
        let pin = self.invokes.domain.pin();
        self.invokes.walk(owner, &pin, |index, record| {
            visit(self.invokes.id(index, record.state()));
            true
        });
    }

    /// The object of an invoke that is not over.
    pub(crate) fn owner_of<T>(&self, store: &Store<T>, id: Key) -> Option<Key> {
        self.with_record(store, id, |record, _| record.owner())?
    }

    /// Runs `action` on the record of `id` under a pin, if it is set and its object is live.
    fn with_record<T, R>(
        &self,
        store: &Store<T>,
        id: Key,
        action: impl FnOnce(&Record<E>, When) -> R,
    ) -> Option<R> {
        let _turn = store.turn()?;
        let _pin = self.invokes.domain.pin();
        let (record, state) = self.invokes.find(id)?;
        let when = Some(record.when_in(state)).filter(|&when| when != When::Over)?;
        store.live_word(record.owner()?)?;
        Some(action(record, when))
    }

    #[inline(never)]
    pub(crate) fn cancel_timer<T>(&self, store: &Store<T>, id: Key) -> bool {
        // As in `prepare_quickly`, a retirer needs no turn.
        if let Some(own) = store.retirer()
            && let Some(record) = self.cancel_fixed(store, id)
        {
            own.queue_dead(id.index(), record.link());
            return true;
        }
        self.cancel_slowly(store, id)
    }

    /// Ends an invoke that is fixed, and returns its record. It takes no pin, so the record may
    /// have been reused, and `owner` be a later invoke's. The state has then changed too, and
    /// `leave_fixed` fails.
    #[inline(always)]
    fn cancel_fixed<T>(&self, store: &Store<T>, id: Key) -> Option<&Record<E>> {
        let (record, state) = self.invokes.find(id)?;
        let cancelled = state.is(Phase::Fixed)
            && store.live_word(record.owner()?).is_some()
            && record.leave_fixed(state, Phase::Dead);
        cancelled.then_some(record)
    }

    #[inline(never)]
    fn cancel_slowly<T>(&self, store: &Store<T>, id: Key) -> bool {
        let Some(_turn) = store.turn() else {
            return false;
        };
        let Some((record, state)) = self.invokes.find(id) else {
            return false;
        };
        let end = |record: &Record<E>, _| record.end_if(|_| true);
        let cancelled = self.cancel_fixed(store, id).is_some()
            || !state.is(Phase::Dead) && self.with_record(store, id, end) == Some(true);
        if cancelled {
            (self.invokes).queue_dead(id.index(), record, &store.local());
        }
        cancelled
    }

    pub(crate) fn time_left<T>(&self, store: &Store<T>, id: Key) -> Option<Duration> {
        self.with_record(store, id, |_, when| match when {
            When::At(deadline) => Some(self.clock.delay_until(deadline)),
            When::Paused(delay) => Some(delay),
            When::Over => None,
        })?
        .map(time::duration)
    }

    pub(crate) fn is_paused<T>(&self, store: &Store<T>, id: Key) -> bool {
        self.with_record(store, id, |_, when| matches!(when, When::Paused(_))) == Some(true)
    }

    pub(crate) fn pause_timer<T>(&self, store: &Store<T>, id: Key) -> bool {
        self.with_record(store, id, |record, _| {
            record.change(|when| {
                let When::At(deadline) = when else {
                    return None;
                };
                let left = self.clock.delay_until(deadline);
                Some(When::Paused(record.left_in_pause(deadline, left)))
            })
        }) == Some(true)
    }

    pub(crate) fn resume_timer<T>(&self, store: &Store<T>, id: Key) -> bool {
        self.reschedule(store, id, |record, when| {
            let When::Paused(delay) = when else {
                return None;
            };
            // `left_in_pause` has taken the skipped periods off the delay, and a later pause must
            // not do that again.
            record.set_hint(Hint::None);
            Some(When::At(self.clock.deadline_after(delay)))
        })
    }

    pub(crate) fn restart_timer<T>(&self, store: &Store<T>, id: Key, delay: Duration) -> bool {
        let delay = time::nanos(delay);
        self.reschedule(store, id, |record, when| {
            // The new deadline may equal the one in a `Hint::Beat`, and a pause would then shorten
            // it as if the driver had chosen it.
            record.set_hint(Hint::None);
            Some(match when {
                When::Paused(_) => When::Paused(delay),
                _ => When::At(self.clock.deadline_after(delay)),
            })
        })
    }

    /// Changes an invoke as `change` says, unless that is `None`, and tells the driver.
    fn reschedule<T>(
        &self,
        store: &Store<T>,
        id: Key,
        change: impl Fn(&Record<E>, When) -> Option<When>,
    ) -> bool {
        self.with_record(store, id, |record, _| {
            let local = store.local();
            let notice = self.inbox_chunks.reserve(local.own().ok()?).ok()?;
            let changed = record.change(|when| change(record, when));
            changed.then(|| notice.send(Timer::new(Kind::Invoke, id).0))
        }) == Some(Some(()))
    }
}

/// Marks a live object, whose word was `word`, as having invokes. Fails if it has ended since.
#[inline(always)]
fn flag<T>(store: &Store<T>, owner: Key, word: Word) -> Option<()> {
    if !word.has_invokes() {
        store.retime(owner, |word| Some(word.with_invokes()))?;
    }
    Some(())
}

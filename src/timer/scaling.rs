//! Scaling an object's time, from any thread.
//!
//! The deadline in a record or a slot is on its object's own clock, and that of an entry is on the
//! pool's. The two are the same until the object gets a [`Pace`]. So a change of scale can race with
//! setting or cancelling a timer. It has the driver [file](super::refiling) them again, and rewrites only the
//! deadline of a repeat that has skipped beats or must skip some.

use std::time::Duration;

use super::Core;
use super::entry::{Entry, Kind};
use super::pace::Pace;
use super::time::{self, NEVER};
use crate::error::Error;
use crate::raw::{Column, Key, Lifespan, Slot, Store, Word};

impl Core {
    /// The time that the delays of an object's timers count from.
    #[inline]
    pub(super) fn origin_of(&self, slot: Slot<'_>, key: Key) -> u64 {
        match self.timers.paces.is_used() {
            true => self.scaled_origin_of(slot, key),
            false => self.timers.clock.origin(),
        }
    }

    #[inline(never)]
    fn scaled_origin_of(&self, slot: Slot<'_>, key: Key) -> u64 {
        let pace = self.timers.paces.get(slot, key);
        let origin = self.timers.clock.origin();
        pace.map_or(origin, |pace| pace.own_at(origin))
    }

    #[inline]
    pub(crate) fn time_scale(&self, key: Key) -> Option<f32> {
        let slot = self.store.slots.get(key.index())?;
        let scale = (self.timers.paces).scale(slot, key, self.timers.clock.nanos());
        // The word comes last, so the scale was not that of a later object.
        slot.live_word(key).map(|_| scale)
    }

    pub(crate) fn set_time_scale(&self, key: Key, scale: f32, last: Duration) -> Result<(), Error> {
        if !Pace::is_valid_scale(scale) {
            return Err(Error::InvalidTimeScale);
        }
        // Adding 0 makes −0 positive.
        let scale = scale + 0.0;
        let last = if scale == 1.0 {
            NEVER
        } else {
            time::nanos(last)
        };
        self.change_pace(key, &|pace| {
            let until = time::deadline(pace.anchor, last);
            Pace {
                scale,
                until,
                ..pace
            }
            .from(pace.anchor)
        })
    }

    /// Stops or restarts an object's clock, and leaves its scale as it is.
    pub(crate) fn hold_time(&self, key: Key, is_held: bool) -> Result<(), Error> {
        self.change_pace(key, &|pace| Pace { is_held, ..pace })
    }

    /// `change` is given the object's pace, anchored now.
    fn change_pace(&self, key: Key, change: &dyn Fn(Pace) -> Pace) -> Result<(), Error> {
        let (Self { store, timers }, _lock) = (self, self.store.enter()?);
        let ended = || self.why_not_live();
        let slot = store.slots.get(key.index()).ok_or_else(ended)?;
        (slot.live_word(key).filter(|_| !store.is_closed())).ok_or_else(ended)?;
        timers.paces.prefetch(slot);
        // Under a ticker that lags, another thread's change may lie ahead of a handler's time.
        let now = |pace: Pace| pace.from(timers.clock.origin().max(pace.anchor));
        // A game may well set the same scale in every frame.
        let pace = now(timers.paces.get(slot, key).unwrap_or(Pace::NORMAL));
        if change(pace) == pace {
            return Ok(());
        }

        timers.records.prefetch_newest(slot.index);
        let (_pin, local) = (store.pin(), store.local());
        let word = slot.live_word(key).ok_or_else(ended)?;
        // SAFETY: we have found it live under a pin, and it is this thread's outbox or we have the lock.
        let (cells, room) = unsafe {
            if word.has_lifespan() {
                store.slots.provide_cell(slot, Column::Serial)?;
            }
            (
                timers.paces.provide(&store.slots, slot)?,
                (self.of_this_thread(&local)?.outbox).reserve(&timers.chunks)?,
            )
        };
        // An original lifespan expires without a look at the pace, so that must be over before the
        // change. After it, the same write stops an expiry that has looked at the old pace.
        let reset = |word: Word| Some(word.with_lifespan(Lifespan::Reset));
        let reset = || Store::retime(slot, key, |it| reset(it).filter(|_| it.has_lifespan()));
        if word.lifespan() == Lifespan::Original {
            reset();
        }
        // The repeats adapt under the pace's lock, so that racing changes reach them in order.
        cells.change(key, |old| {
            let new = change(now(old));
            if word.has_invokes() {
                (timers.records).walk(key, &timers.records.domain.pin(), |record| {
                    record.adapt_repeat([old, new]);
                    true
                });
            }
            new
        });
        reset();
        room.send(Entry::unfinished(Kind::Pace, key));
        Ok(())
    }
}

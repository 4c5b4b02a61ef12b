//! Putting the timers of an image in the order in which those with equal deadlines would fire. A
//! timer's *rank* is its position in that order.
//!
//! The agenda's entries come first, and then the unread notices, each of which moves its timer to
//! the end. Both are compared with the image and not with the pool, which a racing call may have
//! changed since. A timer that has neither, because its notice is still on its way, goes last.

use std::{mem, ptr};

use super::agenda::Agenda;
use super::entry::{Entry, Kind, Timer};
use super::image::{Image, Place, SavedLifespan, UNRANKED};
use super::seat::Driver;
use super::time::NEVER;
use super::{Store, Timers};
use crate::error::Error;
use crate::raw::{NIL, try_push};

/// Takes the place of [`UNRANKED`] for a lifespan that is [`Original`](Kind::Original), so that
/// ranking can tell the two kinds apart.
pub(super) const ORIGINAL: u32 = UNRANKED - 1;

impl<E> Timers<E> {
    /// For the driver, before it saves any timer: counts the unread notices in each inbox. The
    /// calls that sent those have made their changes already, so the image is sure to include them.
    pub(super) fn count_notices<T>(
        &self,
        store: &Store<T>,
        image: &mut Image<E>,
    ) -> Result<(), Error> {
        image.notices.clear();
        self.inboxes(store).try_for_each(|inbox| {
            let count = self.inbox_chunks.unread(inbox);
            try_push(&mut image.notices, (ptr::from_ref(inbox).addr(), count))
        })
    }

    /// For the driver, once it has saved every timer: builds the image's order.
    pub(super) fn rank_all<T>(
        &self,
        store: &Store<T>,
        driver: &Driver,
        image: &mut Image<E>,
    ) -> Result<(), Error> {
        image.index_invokes()?;
        if let Some(agenda) = &driver.agenda {
            self.rank_entries(agenda, image)?;
        }
        let mut result = Ok(());
        for inbox in self.inboxes(store) {
            let counted = (image.notices.iter()).find(|it| it.0 == ptr::from_ref(inbox).addr());
            let mut earlier = 0..counted.map_or(0, |it| it.1);
            self.inbox_chunks.peek(inbox, |notice| {
                let is_earlier = earlier.next().is_some();
                if result.is_ok() {
                    result = self.rank_notice(store, Timer(notice), is_earlier, image);
                }
            });
        }
        result.and_then(|()| image.rank_the_rest())
    }

    fn rank_entries(&self, agenda: &Agenda, image: &mut Image<E>) -> Result<(), Error> {
        // One rank for each timer is enough, since none has two current entries. The agenda's
        // length would be a bound too, but stale entries make it creep up, and a snapshot would
        // keep allocating.
        image.reserve_ranks(image.lifespans.len() + image.invokes.len())?;
        let is_latest = |timer: Timer| match timer.kind() {
            Kind::Invoke => self.invokes.records[timer.index()].serial() == timer.stamp(),
            _ => agenda.serials.get(timer.index()) == Some(timer.stamp()),
        };
        let mut sorted = mem::take(&mut image.sorted);
        let result = agenda.for_each_in_order(&mut sorted, |mut entries| {
            while let [Entry { deadline, timer }, ref rest @ ..] = *image.rank_originals(entries) {
                if let Some((place, &mut UNRANKED)) = image.find(timer)
                    && image.deadline(place) == Some(deadline)
                    && is_latest(timer)
                {
                    image.rank(timer);
                }
                entries = rest;
            }
        });
        image.sorted = sorted;
        result
    }

    /// Moves the timer of an unread notice to the end of the order, if the image includes the call
    /// that sent it. `is_earlier` says that `count_notices` counted it. Otherwise it is from a
    /// racing call, which is taken to be included only if the saved deadline is the timer's present
    /// one.
    fn rank_notice<T>(
        &self,
        store: &Store<T>,
        timer: Timer,
        is_earlier: bool,
        image: &mut Image<E>,
    ) -> Result<(), Error> {
        let index = timer.index() as usize;
        let Some((place, &mut rank)) = image.find(timer) else {
            return Ok(());
        };
        let generation = match place {
            Place::Invoke(_) => self.invokes.generation_of(image.records[index]),
            Place::Lifespan(_) => image.lifespans[index].generation,
        };
        let deadline = image.deadline(place).filter(|&deadline| deadline < NEVER);
        let is_saved = || match timer.kind() {
            Kind::Original => rank == ORIGINAL,
            _ => is_earlier || self.deadline_of(store, timer) == deadline,
        };
        if generation == timer.stamp() && deadline.is_some() && is_saved() {
            image.reserve_ranks(1)?;
            image.rank(timer);
        }
        Ok(())
    }
}

impl<E> Image<E> {
    fn index_invokes(&mut self) -> Result<(), Error> {
        self.by_record.clear();
        (self.by_record.try_reserve(self.records.len())).map_err(Error::out_of_memory)?;
        self.by_record.resize(self.records.len(), (NIL, UNRANKED));
        for (position, invoke) in (0..).zip(&self.invokes) {
            self.by_record[invoke.record as usize].0 = position;
        }
        Ok(())
    }

    /// The saved timer that has this one's slot or record, and its rank. The stamp is not compared.
    #[inline]
    fn find(&mut self, timer: Timer) -> Option<(Place, &mut u32)> {
        let index = timer.index();
        match timer.kind() {
            Kind::Invoke => {
                let (position, rank) = self.by_record.get_mut(index as usize)?;
                (*position != NIL).then_some((Place::Invoke(*position), rank))
            }
            _ => {
                let saved = self.lifespans.get_mut(index as usize)?;
                Some((Place::Lifespan(index), &mut saved.rank))
            }
        }
    }

    /// The fast path of ranking: goes through the leading `Original` entries, ranks those that are
    /// current, and returns the rest of the slice. The order must have room.
    #[inline]
    fn rank_originals<'a>(&mut self, mut entries: &'a [Entry]) -> &'a [Entry] {
        let (lifespans, order) = (&mut *self.lifespans, &mut self.order);
        while let [Entry { timer, .. }, ref rest @ ..] = *entries
            && timer.kind() == Kind::Original
        {
            if let Some(saved) = lifespans.get_mut(timer.index() as usize)
                && (saved.generation, saved.rank) == (timer.stamp(), ORIGINAL)
            {
                saved.rank = order.len() as u32;
                let deadline = saved.deadline;
                order.push(Entry { deadline, timer });
            }
            entries = rest;
        }
        entries
    }

    /// Gives a timer the next rank, in place of any that it has. The order must have room.
    #[inline(never)]
    fn rank(&mut self, timer: Timer) {
        let next = self.order.len() as u32;
        if let Some((place, rank)) = self.find(timer) {
            let earlier = mem::replace(rank, next);
            if let Some(earlier) = self.order.get_mut(earlier as usize) {
                earlier.deadline = NEVER;
            }
            self.put_last(place);
        }
    }

    fn reserve_ranks(&mut self, count: usize) -> Result<(), Error> {
        self.order.try_reserve(count).map_err(Error::out_of_memory)
    }

    /// Puts the timers that had neither an entry nor a notice last in the order.
    fn rank_the_rest(&mut self) -> Result<(), Error> {
        let is_left = |saved: &SavedLifespan| saved.rank >= ORIGINAL && saved.deadline < NEVER;
        let mut from = 0;
        while let Some(offset) = self.lifespans[from..].iter().position(is_left) {
            self.reserve_ranks(1)?;
            self.put_last(Place::Lifespan((from + offset) as u32));
            from += offset + 1;
        }
        for position in 0..self.invokes.len() {
            if self.by_record[self.invokes[position].record as usize].1 == UNRANKED {
                self.reserve_ranks(1)?;
                self.put_last(Place::Invoke(position as u32));
            }
        }
        Ok(())
    }
}

//! Which of a save's actors had begun play.

use std::collections::HashSet;
use std::hash::Hash;

use super::image::Image;
use crate::world::{Actor, LevelId, cast};
use crate::{Error, Pool};

/// How far a saved actor had come.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Progress {
    /// A worker's spawn that had yet to enter.
    Mailed,
    NotBegun,
    Begun {
        /// How many of its components had yet to.
        late_components: usize,
    },
    /// The save does not say. The level is stored in its place, and means nothing.
    Unstated(LevelId),
}

fn set_of<X: Eq + Hash>(items: impl Iterator<Item = X>) -> Result<HashSet<X>, Error> {
    let mut set = HashSet::new();
    for item in items {
        set.try_reserve(1).map_err(|_| Error::OutOfMemory)?;
        set.insert(item);
    }
    Ok(set)
}

impl<A: Actor> Image<A> {
    /// Replaces every [`Progress::Unstated`].
    ///
    /// An actor whose timers were running had begun if its world had. Saves of release 0.2 do not say
    /// whether the others had played before they were hidden, or had never been shown. They count as
    /// having begun if their level has a trace of play: a hidden actor with a timer or an owner, or one
    /// that was still waiting to be hidden.
    pub(super) fn work_out_progress(
        &mut self,
        names: &Pool<(), A::Event>,
        has_begun_play: bool,
    ) -> Result<(), Error> {
        let hidden = set_of(self.levels.iter().filter(|it| it.1).map(|it| it.0))?;
        let owned = set_of(self.owners.iter().map(|&(owned, _)| owned))?;
        let traces = self.actors.iter().filter(|saved| match &saved.waiting {
            Some(waiting) => {
                waiting.lifespan.is_some()
                    || names.is_invoking(cast(saved.handle))
                    || owned.contains(&saved.handle)
            }
            None => hidden.contains(&saved.level),
        });
        let played = set_of(traces.map(|saved| saved.level))?;

        for saved in &mut self.actors {
            if let Progress::Unstated(_) = saved.progress {
                let has_played = saved.waiting.is_none() || played.contains(&saved.level);
                saved.progress = match has_begun_play && has_played {
                    true => Progress::Begun { late_components: 0 },
                    false => Progress::NotBegun,
                };
            }
        }
        Ok(())
    }
}

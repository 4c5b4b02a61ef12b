//! Turns a form of version 1 into one of version 2.

use std::collections::HashSet;

use super::form::{ReadForm, Waiting};
use super::image::Progress;
use crate::stored::{Damage, Stopped, ensure};

/// The actors must have been found live, and each there once.
pub(super) fn to_version_2<A, E>(form: &mut ReadForm<A, E>) -> Result<(), Damage> {
    work_out_progress(form)?;
    // Version 1 kept the directory of a level that the world had travelled from.
    let levels = HashSet::<_>::from_iter(form.levels.iter().map(|level| level.id));
    (form.directories).retain(|directory| levels.contains(&directory.level));

    let stopped = form.actors.iter_mut().filter_map(|saved| {
        let Waiting { lifespan, paused } = saved.waiting.take()?;
        Some(Stopped {
            slot: saved.handle.key.index(),
            lifespan: lifespan.map(|nanos| nanos.0),
            paused: paused.into_iter().map(|timer| timer.0).collect(),
        })
    });
    form.handles.hold_stopped(stopped.collect())
}

/// An actor whose timers were running had begun play if its world had. Version 1 does not say whether
/// the others had played before they were hidden, or had never been shown. They count as having begun if
/// their level has a trace of play: a hidden actor with a timer or an owner, or one that was still waiting
/// to be hidden.
fn work_out_progress<A, E>(form: &mut ReadForm<A, E>) -> Result<(), Damage> {
    let hidden = HashSet::<_>::from_iter(form.levels.iter().filter(|it| it.hidden).map(|it| it.id));
    let owned = HashSet::<_>::from_iter(form.owners.iter().map(|&(owned, _)| owned));
    let traces = form.actors.iter().filter(|saved| match &saved.waiting {
        Some(waiting) => {
            waiting.lifespan.is_some()
                || form.handles.has_invokes(saved.handle.key)
                || owned.contains(&saved.handle)
        }
        None => hidden.contains(&saved.level),
    });
    let played = HashSet::<_>::from_iter(traces.map(|saved| saved.level));

    for saved in &mut form.actors {
        ensure!(
            saved.origin.take().is_some() && saved.progress.is_none(),
            "it is of version 1, and actor {:?} has other fields",
            saved.handle.key
        );
        let has_played = saved.waiting.is_none() || played.contains(&saved.level);
        saved.progress = Some(match form.has_begun_play && has_played {
            true => Progress::Begun(0),
            false => Progress::NotBegun,
        });
    }
    Ok(())
}

//! `get`: look objects up by handle, in random order.

use std::hint::black_box;
use std::time::Duration;

use super::inputs;
use crate::clock::timed;
use crate::contender::Trial;
use crate::object::Object;

/// The live objects. A step looks each of them up once.
pub const STEP: usize = 16_384;

/// A container with lookup by handle.
pub trait Lookup: 'static {
    /// Names an object.
    type Handle: Copy;

    /// Adds an object.
    fn insert(&mut self, value: Object) -> Self::Handle;

    /// The measured loop: looks each handle up under one view or guard, and sums the ids.
    fn look_up(&self, handles: &[Self::Handle]) -> u64;
}

/// Fills `container` and times lookups in it.
pub fn trial<L: Lookup>(mut container: L) -> Trial {
    let mut handles: Vec<_> = (1..=STEP as u32)
        .map(|id| container.insert(Object::new(id)))
        .collect();
    inputs::rng().shuffle(&mut handles);
    let expected = inputs::sum_below(STEP + 1);
    Box::new(move |steps| {
        let look_up = black_box(L::look_up as fn(&L, &[L::Handle]) -> u64);
        let mut elapsed = Duration::ZERO;
        timed(&mut elapsed, || {
            for _ in 0..steps {
                assert_eq!(look_up(&container, &handles), expected);
            }
        });
        elapsed
    })
}

//! `runs`: copy every live object out, as for a renderer.

use std::hint::black_box;
use std::time::Duration;

use crate::clock::timed;
use crate::contender::Trial;
use crate::object::Object;

/// A container whose objects can be copied out.
pub trait Export {
    /// Appends every live object to `out`, in any order.
    fn export(&self, out: &mut Vec<Object>);
}

/// Times one copy a step of `source`, which holds `count` new objects with ids from 0 up.
pub fn trial(source: Box<dyn Export>, count: usize) -> Trial {
    let mut out = Vec::with_capacity(count);
    Box::new(move |steps| {
        let source = black_box(&*source);
        let mut elapsed = Duration::ZERO;
        timed(&mut elapsed, || {
            for _ in 0..steps {
                out.clear();
                source.export(&mut out);
                assert_eq!(out.len(), count, "copies");
            }
        });
        out.sort_by_key(Object::id);
        assert!(
            out.iter().copied().eq((0..count as u32).map(Object::new)),
            "contents"
        );
        elapsed
    })
}

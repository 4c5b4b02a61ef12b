//! The sequence lock of an object's pace.

use bandolier_loom::{model, sometimes};

use super::pace::Pace;
use super::paces::{Look, Paces};
use crate::litmus::{both, hands_over};
use crate::raw::{Column, Key, Shape, Slots};

const KEY: Key = Key::new(0, 1);

fn pace(number: u64) -> Pace {
    Pace {
        scale: number as f32,
        is_held: false,
        until: number,
        anchor: number,
        own: number,
    }
}

struct Object(Slots, Paces);

impl Object {
    fn new() -> Self {
        let object = Self(Slots::one_page(Shape::of::<u8>()), Paces::default());
        for column in [Column::Scale, Column::Until] {
            // SAFETY: nobody frees those columns.
            unsafe { object.0.provide_cell(object.0.get(0).unwrap(), column) }.unwrap();
        }
        object
    }

    /// Adds one to every field.
    fn change(&self) {
        // SAFETY: as above.
        let cells = unsafe { self.1.provide(&self.0, self.0.get(0).unwrap()) };
        cells.unwrap().change(KEY, |old| pace(old.own + 1));
    }

    fn look(&self) -> Option<u64> {
        let Look::Scaled(found, _) = self.1.look(self.0.get(0).unwrap(), KEY) else {
            return None;
        };
        assert_eq!(found, pace(found.own), "it is torn");
        Some(found.own)
    }
}

#[test]
fn the_first_change_is_seen_whole_or_not_at_all() {
    model(3, || {
        let object = Object::new();
        hands_over(|| object.change(), || object.look().is_some());
    });
}

#[test]
fn a_later_change_is_seen_whole_or_not_at_all() {
    model(3, || {
        let object = Object::new();
        object.change();
        sometimes(both(|| object.change(), || object.look()).1 == Some(2));
    });
}

#[test]
fn a_change_goes_on_from_the_one_before() {
    model(3, || {
        let object = Object::new();
        object.change();
        both(|| object.change(), || object.change());
        assert_eq!(object.look(), Some(3));
    });
}

#[test]
fn a_new_end_does_not_revive_a_scale_that_has_run_out() {
    model(3, || {
        let object = Object::new();
        (0..2).for_each(|_| object.change());
        let scale = || object.1.scale(object.0.get(0).unwrap(), KEY, 2);
        let (_, scale) = both(|| object.change(), scale);
        assert_ne!(scale, 2.0);
        sometimes(scale == 3.0);
    });
}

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
        let slots = Slots::one_page(Shape::of::<u8>());
        // SAFETY: nobody frees that column.
        unsafe { slots.provide_cell(slots.get(0).unwrap(), Column::Scale) }.unwrap();
        Self(slots, Paces::default())
    }

    /// Adds one to every field.
    fn change(&self) {
        let (slot, rest) = (self.0.get(0).unwrap(), self.1.provide(0, || 0).unwrap());
        rest.change((slot, slot.scale_cell().unwrap()), KEY, |old| {
            pace(old.own + 1)
        });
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

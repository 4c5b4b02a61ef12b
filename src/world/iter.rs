//! The iterators of a [`World`] and of [`Components`].

use std::iter::FusedIterator;
use std::ops::Range;
use std::{fmt, slice};

use super::components::Slot;
use super::roster::Part;
use super::{Actor, ComponentId, Components, World, WorldSpawner};
use crate::Handle;

/// The iterator of [`World::iter`].
#[must_use = "iterators are lazy"]
pub struct Iter<'a, A: Actor> {
    pub(super) world: &'a World<A>,
    pub(super) positions: Range<usize>,
}

impl<'a, A: Actor> Iterator for Iter<'a, A> {
    type Item = (Handle<A>, &'a A);

    #[inline]
    fn next(&mut self) -> Option<Self::Item> {
        let world = self.world;
        self.positions.find_map(|position| {
            let row = &world.roster[position];
            let actor = world.roster.bodies.get(position)?;
            (row.is_shown() && world.is_live(row.handle)).then_some((row.handle, actor))
        })
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        (0, Some(self.positions.len()))
    }
}

impl<A: Actor> Clone for Iter<'_, A> {
    fn clone(&self) -> Self {
        let positions = self.positions.clone();
        Self { positions, ..*self }
    }
}

/// The iterator of [`World::iter_mut`].
#[must_use = "iterators are lazy"]
pub struct IterMut<'a, A: Actor> {
    pub(super) part: Part<'a, A>,
    pub(super) spawner: &'a WorldSpawner<A>,
}

impl<A: Actor> IterMut<'_, A> {
    /// Takes the first `len` positions off.
    pub(super) fn split_off(&mut self, len: usize) -> Self {
        let part = self.part.split_off(len);
        Self { part, ..*self }
    }
}

impl<'a, A: Actor> Iterator for IterMut<'a, A> {
    type Item = (Handle<A>, &'a mut A);

    #[inline]
    fn next(&mut self) -> Option<Self::Item> {
        self.part.find(|&(handle, _)| self.spawner.is_live(handle))
    }
}

/// The iterator of [`Components::iter`].
#[must_use = "iterators are lazy"]
pub struct ComponentIter<'a, C>(pub(super) slice::Iter<'a, Slot<C>>);

impl<'a, C> Iterator for ComponentIter<'a, C> {
    type Item = (ComponentId, &'a C);

    fn next(&mut self) -> Option<Self::Item> {
        self.0.find_map(|slot| Some((slot.id, slot.get()?)))
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        (0, Some(self.0.len()))
    }
}

impl<C> Clone for ComponentIter<'_, C> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

/// The iterator of [`Components::iter_mut`].
#[must_use = "iterators are lazy"]
pub struct ComponentIterMut<'a, C>(pub(super) slice::IterMut<'a, Slot<C>>);

impl<'a, C> Iterator for ComponentIterMut<'a, C> {
    type Item = (ComponentId, &'a mut C);

    fn next(&mut self) -> Option<Self::Item> {
        self.0.find_map(|slot| Some((slot.id, slot.get_mut()?)))
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        (0, Some(self.0.len()))
    }
}

/// Makes an iterator fused and `Debug`, and the one that `for` uses on a reference to its collection.
macro_rules! iterator_of {
    ($collection:ty, $method:ident, $iterator:ident<$x:ident $(: $bound:ident)?>) => {
        impl<'a, $x $(: $bound)?> IntoIterator for $collection {
            type Item = <$iterator<'a, $x> as Iterator>::Item;
            type IntoIter = $iterator<'a, $x>;

            fn into_iter(self) -> Self::IntoIter {
                self.$method()
            }
        }

        impl<$x $(: $bound)?> FusedIterator for $iterator<'_, $x> {}

        impl<$x $(: $bound)?> fmt::Debug for $iterator<'_, $x> {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.debug_struct(stringify!($iterator)).finish_non_exhaustive()
            }
        }
    };
}

iterator_of!(&'a World<A>, iter, Iter<A: Actor>);
iterator_of!(&'a mut World<A>, iter_mut, IterMut<A: Actor>);
iterator_of!(&'a Components<C>, iter, ComponentIter<C>);
iterator_of!(&'a mut Components<C>, iter_mut, ComponentIterMut<C>);

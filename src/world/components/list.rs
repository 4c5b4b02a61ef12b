//! The list in which an actor keeps its components.

use std::any::Any;
use std::fmt;

use crate::world::iter::{ComponentIter, ComponentIterMut};

/// Names a component within its [`Components`], and never a later one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ComponentId(pub(super) u64);

/// How far a component has come in this world.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(in crate::world) enum Stage {
    New,
    /// It waits to begin play, or is suspended.
    Initialized,
    Playing,
}

pub(in crate::world) struct Slot<C> {
    pub(in crate::world) id: ComponentId,
    pub(super) stage: Stage,
    /// Whether it has begun play, here or before it was saved, and is owed an `end_play`.
    pub(super) has_begun: bool,
    /// Whether it stays only for the hooks that it is owed, or as a gap.
    pub(super) is_removed: bool,
    /// `None` while one of its hooks runs, and in a gap.
    pub(super) component: Option<C>,
}

impl<C> Slot<C> {
    /// The component, unless it has been removed or one of its hooks is running.
    pub(in crate::world) fn get(&self) -> Option<&C> {
        self.component.as_ref().filter(|_| !self.is_removed)
    }

    pub(in crate::world) fn get_mut(&mut self) -> Option<&mut C> {
        self.component.as_mut().filter(|_| !self.is_removed)
    }

    fn is_owed_no_hook(&self) -> bool {
        self.stage == Stage::New && !self.has_begun
    }
}

/// The [components](super::Component) of one actor. Keep it in a field, and return it from
/// [`Actor::attached_components`](crate::world::Actor::attached_components).
///
/// `C` is usually an enum of every kind of component, or a `Box<dyn Component<A>>`.
///
/// ```
/// use std::time::Duration;
/// use bandolier::world::{Actor, Attached, Component, Components, Host, World};
///
/// struct Ship { x: f32, parts: Components<Engine> }
/// struct Engine { speed: f32 }
///
/// impl Actor for Ship {
///     type Event = bandolier::NoEvent;
///
///     fn attached_components(&mut self) -> Option<Attached<'_, Self>> {
///         Some(self.parts.attached())
///     }
/// }
///
/// impl Component<Ship> for Engine {
///     fn tick(&mut self, host: Host<'_, Ship>, dt: Duration) {
///         host.actor.x += self.speed * dt.as_secs_f32();
///     }
/// }
///
/// let mut world = World::new();
/// world.begin_play();
/// let ship = world.spawn(Ship { x: 0.0, parts: Components::from_iter([Engine { speed: 2.0 }]) })?;
/// let booster = world[ship].parts.add(Engine { speed: 5.0 });
/// world.tick(Duration::from_secs(1));
/// world[ship].parts.remove(booster);
/// world.tick(Duration::from_secs(1));
/// assert_eq!(world[ship].x, 9.0);
/// # Ok::<(), bandolier::Error>(())
/// ```
///
/// # Adding and removing during play
///
/// A new component catches up with its actor, and a removed one gets `end_play` and
/// `uninitialize_component` and is dropped. That happens when the actor's hook, or the
/// [`call`](crate::world::World::call), that made the change returns. After a change through a plain
/// `&mut`, as above, it happens when the actor's next hook returns, so before the components next tick.
///
/// Overwriting or dropping the whole list drops its components with no hook. A clone has the same
/// ids, and its components have had no hook yet. The same goes for one that is deserialised, except
/// that a saved world knows which of its components had begun play.
pub struct Components<C> {
    /// In ascending order of id.
    pub(super) slots: Vec<Slot<C>>,
    /// How many have ever been added, which is the next id.
    pub(super) added: u64,
    /// The stage that the components with ids below `settled_below` have caught up with.
    pub(super) settled: Stage,
    pub(super) settled_below: u64,
    /// Those that have been removed and are owed their last hooks.
    pub(super) removed: Vec<ComponentId>,
    /// How many slots are left over from components that have gone.
    gaps: usize,
}

impl<C> Components<C> {
    /// An empty list. It does not allocate.
    #[must_use]
    pub const fn new() -> Self {
        Self {
            slots: Vec::new(),
            added: 0,
            settled: Stage::New,
            settled_below: 0,
            removed: Vec::new(),
            gaps: 0,
        }
    }

    /// Adds a component after all others. It allocates as a `Vec` does.
    pub fn add(&mut self, component: C) -> ComponentId {
        let id = ComponentId(self.added);
        self.added += 1;
        self.push(id, component);
        id
    }

    /// Removes a component. Returns false if there is none with this id.
    pub fn remove(&mut self, id: ComponentId) -> bool {
        let Some(slot) = self.slot_mut(id).filter(|slot| !slot.is_removed) else {
            return false;
        };
        slot.is_removed = true;
        if slot.is_owed_no_hook() {
            self.discard(id);
        } else {
            self.removed.push(id);
        }
        true
    }

    /// Returns a component, unless it has been removed or one of its hooks is running.
    #[must_use]
    pub fn get(&self, id: ComponentId) -> Option<&C> {
        self.slots[self.place_of(id)?].get()
    }

    /// Like [`get`](Self::get), for writing.
    #[must_use]
    pub fn get_mut(&mut self, id: ComponentId) -> Option<&mut C> {
        self.slot_mut(id)?.get_mut()
    }

    /// Every component that [`get`](Self::get) would return, in the order in which they were added.
    pub fn iter(&self) -> ComponentIter<'_, C> {
        ComponentIter(self.slots.iter())
    }

    /// Like [`iter`](Self::iter), for writing.
    pub fn iter_mut(&mut self) -> ComponentIterMut<'_, C> {
        ComponentIterMut(self.slots.iter_mut())
    }

    /// Counts the components that [`iter`](Self::iter) gives, by walking the list.
    #[must_use]
    pub fn len(&self) -> usize {
        self.iter().count()
    }

    /// Whether [`len`](Self::len) is 0.
    #[must_use]
    pub fn is_empty(&self) -> bool {
        self.iter().next().is_none()
    }

    /// `id` must be above all others.
    pub(super) fn push(&mut self, id: ComponentId, component: C) {
        self.slots.push(Slot {
            id,
            stage: Stage::New,
            has_begun: false,
            is_removed: false,
            component: Some(component),
        });
    }

    /// Drops a removed component that has had its last hook. Its slot stays as a gap until half are
    /// gaps, so that a removal does not cost the whole list.
    pub(super) fn discard(&mut self, id: ComponentId) {
        let Some(slot) = self.slot_mut(id).filter(|slot| slot.is_removed) else {
            return;
        };
        let _component = slot.component.take();
        self.gaps += 1;
        if self.gaps > self.slots.len() / 2 {
            self.gaps = 0;
            (self.slots).retain(|slot| !(slot.is_removed && slot.is_owed_no_hook()));
        }
    }

    /// The stage that all have caught up with, unless one has been added or removed since.
    #[inline]
    pub(super) fn common_stage(&self) -> Option<Stage> {
        (self.settled_below == self.added && self.removed.is_empty()).then_some(self.settled)
    }

    pub(super) fn slot_mut(&mut self, id: ComponentId) -> Option<&mut Slot<C>> {
        let place = self.place_of(id)?;
        Some(&mut self.slots[place])
    }

    fn place_of(&self, id: ComponentId) -> Option<usize> {
        self.slots.binary_search_by_key(&id, |slot| slot.id).ok()
    }
}

/// What a saved world needs of a list, whatever its type. Components begin play in the order in which
/// they were added, so a count says which of them have yet to.
pub(in crate::world) trait AnyList: Any {
    fn yet_to_begin(&self) -> usize;

    /// Notes that all but the last `yet_to_begin` had begun play when they were saved.
    fn restore(&mut self, yet_to_begin: usize);
}

impl<C: 'static> AnyList for Components<C> {
    fn yet_to_begin(&self) -> usize {
        let kept = self.slots.iter().filter(|slot| !slot.is_removed);
        kept.filter(|slot| !slot.has_begun).count()
    }

    fn restore(&mut self, yet_to_begin: usize) {
        for slot in self.slots.iter_mut().rev().skip(yet_to_begin) {
            slot.has_begun = true;
        }
    }
}

impl<C> Default for Components<C> {
    fn default() -> Self {
        Self::new()
    }
}

impl<C: Clone> Clone for Components<C> {
    fn clone(&self) -> Self {
        let mut clone = Self::new();
        clone.added = self.added;
        for (id, component) in self {
            clone.push(id, component.clone());
        }
        clone
    }
}

impl<C> Extend<C> for Components<C> {
    fn extend<I: IntoIterator<Item = C>>(&mut self, components: I) {
        for component in components {
            self.add(component);
        }
    }
}

impl<C> FromIterator<C> for Components<C> {
    fn from_iter<I: IntoIterator<Item = C>>(components: I) -> Self {
        let mut list = Self::new();
        list.extend(components);
        list
    }
}

/// Lists are equal if [`iter`](Components::iter) gives the same for both.
impl<C: PartialEq> PartialEq for Components<C> {
    fn eq(&self, other: &Self) -> bool {
        self.iter().eq(other.iter())
    }
}

impl<C: Eq> Eq for Components<C> {}

impl<C: fmt::Debug> fmt::Debug for Components<C> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_map().entries(self.iter()).finish()
    }
}

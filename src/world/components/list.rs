//! The list in which an actor keeps its components.

use std::fmt;

/// Names a component within its [`Components`], and never a later one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[cfg_attr(
    feature = "serde",
    derive(serde::Serialize, serde::Deserialize),
    serde(transparent)
)]
pub struct ComponentId(pub(super) u64);

/// Which of its hooks a component has had.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(in crate::world) enum Stage {
    New,
    Initialized,
    Playing,
}

pub(super) struct Slot<C> {
    pub(super) id: ComponentId,
    pub(super) stage: Stage,
    /// Whether it stays only for the hooks that it is owed.
    pub(super) is_removed: bool,
    /// `None` while one of its hooks runs.
    pub(super) component: Option<C>,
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
/// ids, and its components have had no hook yet. The same goes for one that is deserialised.
pub struct Components<C> {
    /// In ascending order of id.
    pub(super) slots: Vec<Slot<C>>,
    /// How many have ever been added, which is the next id.
    pub(super) added: u64,
    /// The stage that all have caught up with, unless one has been added or removed since.
    pub(super) settled: Option<Stage>,
}

impl<C> Components<C> {
    /// An empty list. It does not allocate.
    #[must_use]
    pub const fn new() -> Self {
        Self {
            slots: Vec::new(),
            added: 0,
            settled: None,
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
        let Some(place) = self.place_of(id).filter(|&at| !self.slots[at].is_removed) else {
            return false;
        };
        if self.slots[place].stage == Stage::New {
            self.slots.remove(place);
        } else {
            self.slots[place].is_removed = true;
            self.settled = None;
        }
        true
    }

    /// Returns a component, unless it has been removed or one of its hooks is running.
    #[must_use]
    pub fn get(&self, id: ComponentId) -> Option<&C> {
        let slot = &self.slots[self.place_of(id)?];
        slot.component.as_ref().filter(|_| !slot.is_removed)
    }

    /// Like [`get`](Self::get), for writing.
    #[must_use]
    pub fn get_mut(&mut self, id: ComponentId) -> Option<&mut C> {
        let slot = self.slot_mut(id)?;
        slot.component.as_mut().filter(|_| !slot.is_removed)
    }

    /// Every component that [`get`](Self::get) would return, in the order in which they were added.
    pub fn iter(&self) -> impl Iterator<Item = (ComponentId, &C)> {
        let slots = self.slots.iter().filter(|slot| !slot.is_removed);
        slots.filter_map(|slot| Some((slot.id, slot.component.as_ref()?)))
    }

    /// Like [`iter`](Self::iter), for writing.
    pub fn iter_mut(&mut self) -> impl Iterator<Item = (ComponentId, &mut C)> {
        let slots = self.slots.iter_mut().filter(|slot| !slot.is_removed);
        slots.filter_map(|slot| Some((slot.id, slot.component.as_mut()?)))
    }

    /// `id` must be above all others.
    pub(super) fn push(&mut self, id: ComponentId, component: C) {
        self.settled = None;
        self.slots.push(Slot {
            id,
            stage: Stage::New,
            is_removed: false,
            component: Some(component),
        });
    }

    pub(super) fn slot_mut(&mut self, id: ComponentId) -> Option<&mut Slot<C>> {
        let place = self.place_of(id)?;
        Some(&mut self.slots[place])
    }

    fn place_of(&self, id: ComponentId) -> Option<usize> {
        self.slots.binary_search_by_key(&id, |slot| slot.id).ok()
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
        for (id, component) in self.iter() {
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

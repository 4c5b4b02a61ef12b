//! Where the actors on the roster are stored.
//!
//! A hook has `&mut` to its actor and to the world at once, so the actor must leave the world for as
//! long as the hook runs. A large one stays in its slot of the pool, and only the lease moves. That
//! costs a tick a pointer to follow for each actor, and after some churn the slots are in no order.
//! So a small actor is moved out of its slot into an array, which a tick reads from end to end, and
//! is itself moved to the stack for a hook. Its slot stays empty until it leaves the roster.

use std::collections::TryReserveError;
use std::mem;

use crate::world::Actor;
use crate::world::body::Body;

/// The size up to which copying an actor twice is cheaper than a cache miss.
const SMALL: usize = 128;

/// Both lists are by position. An actor is missing from them while it is busy, and once it is buried.
pub(in crate::world) struct Bodies<A: Actor> {
    leases: Vec<Option<Body<A>>>,
    /// It is empty if the actors are large.
    small: Vec<Option<A>>,
}

// The actors are on the heap and are never pinned, so a world is `Unpin` whatever they are.
impl<A: Actor> Unpin for Bodies<A> {}

impl<A: Actor> Bodies<A> {
    const ARE_SMALL: bool = size_of::<A>() <= SMALL;

    pub(super) fn new() -> Self {
        Self {
            leases: Vec::new(),
            small: Vec::new(),
        }
    }

    #[inline]
    pub(super) fn len(&self) -> usize {
        match Self::ARE_SMALL {
            true => self.small.len(),
            false => self.leases.len(),
        }
    }

    pub(super) fn try_reserve(&mut self, count: usize) -> Result<(), TryReserveError> {
        self.leases.try_reserve(count)?;
        (self.small).try_reserve(if Self::ARE_SMALL { count } else { 0 })
    }

    pub(super) fn push(&mut self, mut body: Body<A>) {
        if Self::ARE_SMALL {
            self.small.push(body.slot().take());
        }
        self.leases.push(Some(body));
    }

    /// Takes an actor that is not busy, in its slot.
    pub(super) fn remove(&mut self, position: usize) -> Body<A> {
        let mut body = self.leases[position].take().expect("it is not busy");
        if Self::ARE_SMALL {
            mem::swap(body.slot(), &mut self.small[position]);
        }
        body
    }

    pub(super) fn swap(&mut self, a: usize, b: usize) {
        self.leases.swap(a, b);
        if Self::ARE_SMALL {
            self.small.swap(a, b);
        }
    }

    pub(super) fn pop(&mut self) {
        self.leases.pop();
        self.small.pop();
    }

    #[inline]
    pub(in crate::world) fn get(&self, position: usize) -> Option<&A> {
        if Self::ARE_SMALL {
            self.small[position].as_ref()
        } else {
            self.leases[position].as_ref().map(Body::actor)
        }
    }

    #[inline]
    pub(in crate::world) fn get_mut(&mut self, position: usize) -> Option<&mut A> {
        if Self::ARE_SMALL {
            self.small[position].as_mut()
        } else {
            self.leases[position].as_mut().map(Body::actor_mut)
        }
    }

    /// Takes an actor out of the bodies in `owner`, runs `code` on the two, and puts it back. Returns
    /// `None` if it is missing.
    #[inline]
    pub(in crate::world) fn lend<O, R>(
        owner: &mut O,
        bodies: impl Fn(&mut O) -> &mut Self,
        position: usize,
        code: impl FnOnce(&mut A, &mut O) -> R,
    ) -> Option<R> {
        let outcome;
        if Self::ARE_SMALL {
            // Unlike `take`, this writes only if the actor is there, and the compiler can drop the write.
            let mut actor = bodies(owner).small[position].take_if(|_| true)?;
            outcome = code(&mut actor, owner);
            bodies(owner).small[position] = Some(actor);
        } else {
            let mut body = bodies(owner).leases[position].take()?;
            outcome = code(body.actor_mut(), owner);
            bodies(owner).leases[position] = Some(body);
        }
        Some(outcome)
    }

    pub(super) fn slice_mut(&mut self) -> BodiesMut<'_, A> {
        BodiesMut {
            leases: &mut self.leases,
            small: &mut self.small,
        }
    }
}

/// The bodies of a range of positions.
pub(super) struct BodiesMut<'a, A: Actor> {
    leases: &'a mut [Option<Body<A>>],
    small: &'a mut [Option<A>],
}

impl<'a, A: Actor> BodiesMut<'a, A> {
    /// Takes the first `len` off. There must be that many.
    pub(super) fn split_off(&mut self, len: usize) -> Self {
        Self {
            leases: self.leases.split_off_mut(..len).unwrap_or_default(),
            small: self.small.split_off_mut(..len).unwrap_or_default(),
        }
    }

    /// Takes the first off, and returns its actor unless that is missing.
    #[inline]
    pub(super) fn pop_front(&mut self) -> Option<&'a mut A> {
        let lease = self.leases.split_off_first_mut()?;
        if Bodies::<A>::ARE_SMALL {
            self.small.split_off_first_mut()?.as_mut()
        } else {
            lease.as_mut().map(Body::actor_mut)
        }
    }
}

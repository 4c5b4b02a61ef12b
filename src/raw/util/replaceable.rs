//! A boxed value that one thread checks out to change, and that another may replace meanwhile with
//! an equivalent one, without either waiting for the other.
//!
//! The *taker* swaps the pointer out, and stores it back when it is done. A *replacer* tags the
//! pointer, reads the value to build its replacement, and swaps that in if the tag is still there.
//! A taker that finds the tag cannot change the value, so it works on a copy, and the replacer's
//! work is lost. Whichever of the two finishes reading last frees the old value.

use std::marker::PhantomData;
use std::ops::{Deref, DerefMut};
use std::ptr;

use super::memory::try_box;
use crate::error::Error;
use crate::sync::Ordering::{AcqRel, Acquire, Relaxed, Release};
use crate::sync::{AtomicBool, AtomicPtr, RaceCheck, yield_now};

/// The tag on a pointer whose value a replacer is reading.
const READING: usize = 1;

/// In place of the pointer while the value is checked out.
const TAKEN: usize = 2;

#[repr(align(4))]
struct Node<X> {
    value: X,
    /// When a taker and a replacer are both reading the value, the first to finish sets this.
    one_has_left: AtomicBool,
    check: RaceCheck,
}

/// A value on the heap, outside its [`Replaceable`].
pub(crate) struct Owned<X>(Box<Node<X>>);

impl<X> Owned<X> {
    /// The bytes that the box takes.
    pub(crate) const SIZE: usize = size_of::<Node<X>>();

    pub(crate) fn new(value: X) -> Result<Self, Error> {
        let node = try_box(Node {
            value,
            one_has_left: AtomicBool::new(false),
            check: RaceCheck::default(),
        })?;
        Ok(Self(node))
    }

    fn into_raw(owned: Option<Self>) -> *mut Node<X> {
        owned.map_or(ptr::null_mut(), |owned| {
            owned.0.check.write();
            Box::into_raw(owned.0)
        })
    }

    /// # Safety
    ///
    /// `node` must be from `into_raw`, and every other use of it must have happened.
    unsafe fn from_raw(node: *mut Node<X>) -> Option<Self> {
        // SAFETY: passed on to the caller.
        let node = (!node.is_null()).then(|| unsafe { Box::from_raw(node) })?;
        node.check.write();
        Some(Self(node))
    }
}

impl<X> Deref for Owned<X> {
    type Target = X;

    #[inline]
    fn deref(&self) -> &X {
        &self.0.value
    }
}

impl<X> DerefMut for Owned<X> {
    #[inline]
    fn deref_mut(&mut self) -> &mut X {
        &mut self.0.value
    }
}

/// The cell that holds the value. It is empty at first.
pub(crate) struct Replaceable<X> {
    node: AtomicPtr<Node<X>>,
    owns: PhantomData<Box<X>>,
}

impl<X> Default for Replaceable<X> {
    fn default() -> Self {
        Self {
            node: AtomicPtr::default(),
            owns: PhantomData,
        }
    }
}

impl<X: Send + Sync> Replaceable<X> {
    /// Checks the value out, or a `copy` of it if a replacer is reading it. It waits for the
    /// replacer only if that copy fails.
    ///
    /// # Panics
    ///
    /// If it is checked out already.
    pub(crate) fn take(
        &self,
        copy: impl FnOnce(&X) -> Result<Option<Owned<X>>, Error>,
    ) -> Option<Owned<X>> {
        // Acquire pairs with the Releases in `put`, `replace` and `is_between_takers`.
        let seen = self.node.swap(ptr::without_provenance_mut(TAKEN), Acquire);
        assert!(seen.addr() != TAKEN, "a value has one taker at a time");
        let node = seen.map_addr(|address| address & !READING);
        // SAFETY: the pointer is out of the cell, so no new replacer can reach the node. One that
        // has tagged it already only reads it, and frees it only after we have called `leave`.
        unsafe {
            if node != seen {
                if let Ok(copy) = Self::read(node, copy) {
                    Self::leave(node);
                    return copy;
                }
                // Acquire pairs with the Release in `leave`: the replacer has finished reading.
                while !(*node).one_has_left.load(Acquire) {
                    yield_now();
                }
                (*node).one_has_left.store(false, Relaxed);
            }
            Owned::from_raw(node)
        }
    }

    /// Checks a value back in, after a [`take`](Self::take).
    pub(crate) fn put(&self, value: Option<Owned<X>>) {
        // Release pairs with the Acquires in `take`, `replace` and `is_between_takers`.
        self.node.store(Owned::into_raw(value), Release);
    }

    /// Replaces the value with what `make` builds from it, and returns whether it did. It does not
    /// if there is none, if somebody else has it, or if a taker comes meanwhile.
    pub(crate) fn replace(&self, make: impl FnOnce(&X) -> Result<Option<Owned<X>>, Error>) -> bool {
        let tag = |node: *mut Node<X>| node.map_addr(|address| address | READING);
        let is_free = |node: *mut Node<X>| node.addr() > TAKEN && node != tag(node);
        let claim = |node| is_free(node).then(|| tag(node));
        // Acquire pairs with the Release in `put`, and with the one below.
        let Ok(old) = self.node.try_update(Acquire, Relaxed, claim) else {
            return false;
        };
        // SAFETY: the tag keeps everybody from changing the node, or freeing it before we call
        // `leave`. So its address cannot be reused either (no ABA), and if the tag is still there
        // then no taker has come.
        unsafe {
            let new = Self::read(old, make).map_or(old, Owned::into_raw);
            // Release pairs with the Acquire in `take`, and with the one above.
            let swapped = self.node.compare_exchange(tag(old), new, Release, Relaxed);
            if swapped.is_err() {
                Self::leave(old);
            }
            if new != old {
                drop(Owned::from_raw(if swapped.is_ok() { old } else { new }));
            }
            swapped.is_ok() && new != old
        }
    }

    /// Whether the value is not checked out. If so, what earlier takers did with it happens before
    /// this call, and this call happens before what later ones do.
    pub(crate) fn is_between_takers(&self) -> bool {
        let keep = |node: *mut Node<X>| (node.addr() != TAKEN).then_some(node);
        // Acquire pairs with the Release in `put`, and Release with the Acquire in `take`.
        self.node.try_update(AcqRel, Relaxed, keep).is_ok()
    }

    /// # Safety
    ///
    /// Nobody may change or free `node` meanwhile.
    unsafe fn read<R>(node: *mut Node<X>, look: impl FnOnce(&X) -> R) -> R {
        // SAFETY: passed on to the caller.
        let node = unsafe { &*node };
        node.check.read();
        look(&node.value)
    }

    /// Stops reading a node that is out of the cell, and frees it if the other reader has stopped.
    ///
    /// # Safety
    ///
    /// The caller must be one of its two readers, and must not use it again.
    unsafe fn leave(node: *mut Node<X>) {
        // SAFETY: the node stays until both have been here, and the second is then alone with it.
        unsafe {
            // The Release of the first to leave pairs with the Acquire of the second.
            if (*node).one_has_left.swap(true, AcqRel) {
                drop(Owned::from_raw(node));
            }
        }
    }
}

impl<X> Drop for Replaceable<X> {
    fn drop(&mut self) {
        let node = self.node.load(Relaxed);
        if node.addr() != TAKEN {
            // SAFETY: `&mut self` means that nobody is reading it.
            drop(unsafe { Owned::from_raw(node.map_addr(|address| address & !READING)) });
        }
    }
}

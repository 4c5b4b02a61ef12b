//! An object that a caller has acquired, in two forms: one to work with and one to keep.

use std::hint;
use std::ptr::{self, NonNull};

use super::counts::Count;
use super::key::Key;
use super::shard::{Own, Path, Shard};
use super::slot::{PAGE, Shape, Slot};
use super::util::counted::Home;
use super::word::Phase;
use crate::sync::Ordering::Relaxed;

/// An acquired slot. Its holder must publish it or put it back, in the store that it came from, and
/// use no copy of it after that.
#[derive(Clone, Copy)]
pub(crate) struct Held<'a> {
    /// The shard of the thread that acquired it, which most often publishes or drops it too.
    pub(crate) shard: &'a Shard,
    pub(crate) slot: Slot<'a>,
    pub(crate) object: NonNull<u8>,
    /// Whether its key is known. Until then, putting the object back need not change its
    /// generation, so a plain lease writes no word.
    pub(super) is_named: bool,
}

impl Held<'_> {
    /// The key that the object will have once it is published.
    #[inline]
    pub(crate) fn name(&mut self) -> Key {
        self.is_named = true;
        self.slot.set_phase(Phase::Reserved);
        self.slot.load(Relaxed).key(self.slot.index)
    }

    #[inline]
    pub(crate) fn pack(self) -> RawLease {
        let low = self.slot.offset() as usize + usize::from(self.is_named) * NAMED;
        RawLease {
            object: self.object,
            tag: ptr::from_ref(self.shard).wrapping_byte_add(low),
        }
    }
}

/// The bit of a lease's tag that stands for [`Held::is_named`].
const NAMED: usize = PAGE as usize;

/// A [`Held`] in two words, which the compiler passes and returns in registers. With the index as a third
/// it is copied through the stack, and a lease takes half as long again.
#[derive(Clone, Copy)]
pub(crate) struct RawLease {
    pub(crate) object: NonNull<u8>,
    /// The shard's address, with [`NAMED`] and the slot's offset in its page in the low bits. The
    /// shard leads to the pool, and the offset from the object's address to its slot.
    tag: *const Shard,
}

impl RawLease {
    /// # Safety
    ///
    /// The lease must still own its slot, `shape` must be its pool's, and that must live for `'a`.
    #[inline]
    pub(crate) unsafe fn unpack<'a>(self, shape: Shape) -> Held<'a> {
        let offset = (self.tag.addr() % NAMED) as u32;
        // SAFETY: `pack` made the tag from a shard, which stays as long as its pool, and from the
        // offset of the object's slot.
        unsafe {
            Held {
                shard: &*self.tag.map_addr(|tag| tag & !(2 * NAMED - 1)),
                slot: Slot::of_object(self.object, offset, shape),
                object: self.object,
                is_named: self.tag.addr() & NAMED != 0,
            }
        }
    }

    /// The pool that it came from.
    ///
    /// # Safety
    ///
    /// That must still be there.
    #[inline]
    pub(crate) unsafe fn home(self) -> Home {
        // SAFETY: as in `unpack`.
        unsafe { (*self.tag.map_addr(|tag| tag & !(2 * NAMED - 1))).home }
    }

    /// Gives the object back. It is pushed on the cache that it came from if that is all there is to do.
    /// Otherwise `hooked` is called if that will do, with the slot's index, and `slowly` if not.
    ///
    /// # Safety
    ///
    /// As for [`unpack`](Self::unpack). The lease must not be used again.
    #[inline]
    pub(crate) unsafe fn give_back(
        self,
        shape: Shape,
        hooked: impl FnOnce(Own<'_>, u32),
        slowly: impl FnOnce(),
    ) {
        // SAFETY: passed on to the caller.
        let Held {
            shard,
            slot,
            is_named,
            ..
        } = unsafe { self.unpack(shape) };
        if !is_named {
            if let Some(own) = shard.own_for(Path::Return) {
                if own.cache.push(slot.index, own.depth.get()) {
                    return own.counts[Count::Taken].add(-1);
                }
            } else if let Some(own) = shard.own_for(Path::Hook) {
                return hooked(own, slot.index);
            }
        }
        hint::cold_path();
        slowly();
    }
}

//! Thread tokens: the only state that the crate keeps outside its pools.
//!
//! A thread takes a token on its first call and gives it back when it exits. Pools file their
//! shards by token, so the next thread to take it inherits a shard in every pool, and memory follows
//! the peak number of threads. A token's id is the address of a record that is never freed, so two
//! copies of the crate in one process cannot hand out the same one.

use std::cell::Cell;
use std::{iter, ptr};

use crate::error::Error;
use crate::raw::util::memory::boxed;
use crate::sync::Ordering::{Acquire, Relaxed, Release};
use crate::sync::{AtomicBool, AtomicPtr, per_process, per_thread, shrunk};

/// An id modulo this is a perfect hash for one thread fewer than this, and is never 0.
pub(crate) const SPREAD: usize = shrunk(align_of::<Token>(), 4);

/// Neither an id nor what [`current`] gives without one.
pub(crate) const NOBODY: usize = usize::MAX;

#[repr(align(64))]
struct Token {
    taken: AtomicBool,
    number: usize,
    older: Option<&'static Token>,
}

per_process! {
    /// The newest token.
    static TOKENS: AtomicPtr<Token> = AtomicPtr::new(ptr::null_mut());
}

per_thread! {
    /// The id of this thread's token, or 0. It needs no drop, so on most targets it is one load.
    static CURRENT: Cell<usize> = Cell::new(0);
}

per_thread! {
    /// Gives the token back when the thread exits.
    static EXIT_GUARD: Cell<Option<Claim>> = Cell::new(None);
}

/// The id of this thread's token, or 0 if it has none.
#[inline]
pub(crate) fn current() -> usize {
    CURRENT.try_with(Cell::get).unwrap_or(0)
}

/// Returns the id of this thread's token, taking one if need be.
///
/// A thread that is running its thread-local destructors may no longer be able to keep a token. It
/// gets the claim too, and the token is its own until it drops that.
pub(crate) fn register() -> Result<(usize, Option<Claim>), Error> {
    if let id @ 1.. = current() {
        return Ok((id, None));
    }
    let token = take_token()?;
    let id = ptr::from_ref(token).addr() + 1 + token.number % shrunk(SPREAD - 1, 2);
    let mut claim = Some(Claim(token));
    // The keeper goes first. Where thread-locals live under keys of the system, `CURRENT` can be
    // reset while the keeper still has a claim, and dropping that one clears `CURRENT` again.
    let _ = EXIT_GUARD.try_with(|keeper| keeper.set(claim.take()));
    let _ = CURRENT.try_with(|current| current.set(id));
    Ok((id, claim))
}

fn take_token() -> Result<&'static Token, Error> {
    loop {
        // Acquire pairs with the swap below: the tokens are initialised.
        let head = TOKENS.load(Acquire);
        // SAFETY: a published token is never freed.
        let newest: Option<&'static Token> = unsafe { head.as_ref() };
        let free = iter::successors(newest, |token| token.older).find(|token| {
            // Acquire pairs with the Release in `Claim::drop`, and hands the shards over.
            token
                .taken
                .compare_exchange(false, true, Acquire, Relaxed)
                .is_ok()
        });
        if let Some(token) = free {
            return Ok(token);
        }
        let token = boxed(Token {
            taken: AtomicBool::new(true),
            number: newest.map_or(0, |newest| newest.number + 1),
            older: newest,
        })?;
        // Release pairs with the Acquire above.
        match TOKENS.compare_exchange(head, token.as_ptr(), Release, Relaxed) {
            // SAFETY: it is published now, so it is never freed.
            Ok(_) => return Ok(unsafe { token.as_ref() }),
            // SAFETY: it came from `boxed` and was never shared.
            Err(_) => drop(unsafe { Box::from_raw(token.as_ptr()) }),
        }
    }
}

/// This thread's hold on its token.
pub(crate) struct Claim(&'static Token);

impl Drop for Claim {
    fn drop(&mut self) {
        let _ = CURRENT.try_with(|current| current.set(0));
        // Release pairs with the Acquire in `take_token`.
        self.0.taken.store(false, Release);
    }
}

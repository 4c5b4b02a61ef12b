//! Counts the instructions that a piece of code runs, by having the processor trap after each.

use std::arch::asm;
use std::cell::Cell;
use std::ffi::{c_int, c_void};
use std::sync::Once;
use std::{mem, ptr};

/// The bit of the flags register that makes every instruction raise `SIGTRAP`.
const TRAP_FLAG: i64 = 0x100;

thread_local! {
    /// How many more instructions to count. It has no destructor, so a signal handler may use it.
    static LEFT: Cell<usize> = const { Cell::new(0) };
}

extern "C" fn on_trap(_: c_int, _: *mut libc::siginfo_t, context: *mut c_void) {
    LEFT.set(LEFT.get().saturating_sub(1));
    if LEFT.get() == 0 {
        // SAFETY: a handler with `SA_SIGINFO` is given the context that its thread will go on with.
        let context = unsafe { &mut *context.cast::<libc::ucontext_t>() };
        context.uc_mcontext.gregs[libc::REG_EFL as usize] &= !TRAP_FLAG;
    }
}

/// How many instructions this thread runs in `work`. Counting is slow, so it stops at `limit`.
pub fn instructions_in(limit: usize, work: impl FnOnce()) -> usize {
    static INSTALL: Once = Once::new();
    // SAFETY: zeroes are a valid `sigaction`, and the handler has the signature that its flag names.
    INSTALL.call_once(|| unsafe {
        let mut action: libc::sigaction = mem::zeroed();
        action.sa_sigaction = on_trap as *const () as usize;
        action.sa_flags = libc::SA_SIGINFO;
        assert_eq!(libc::sigaction(libc::SIGTRAP, &action, ptr::null_mut()), 0);
    });
    LEFT.set(limit);
    // SAFETY: this restores the stack pointer, and changes only the trap flag, which has a handler.
    unsafe { asm!("pushfq", "or qword ptr [rsp], {}", "popfq", const TRAP_FLAG) };
    work();
    // The next trap clears the flag.
    limit - LEFT.replace(0)
}

#[test]
fn the_count_follows_the_work_up_to_the_limit() {
    let count = |rounds| {
        let rounds = std::hint::black_box(rounds);
        instructions_in(5000, || {
            (0..rounds).for_each(|n| _ = std::hint::black_box(n))
        })
    };
    assert!(count(10) + 100 <= count(110) && count(110) < 5000);
    assert_eq!(count(1_000_000), 5000);
}

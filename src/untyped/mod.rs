//! The core's face for the C library: a pool whose objects have a size that is known only at run time,
//! and whose events are numbers.
//!
//! It gives the addresses of objects, and leaves it to its caller to order their uses. It is not for
//! other programs: it may change in any version, so `bandolier-c` depends on an exact one.

mod lease;
mod objects;
mod snapshot;
mod table;
mod view;

use std::ops::ControlFlow;
use std::ptr::NonNull;
use std::time::Duration;

pub use lease::Lease;
pub use objects::Objects;
pub use snapshot::Snapshot;
pub use table::Table;
pub use view::{Run, View, Walk};

pub use crate::raw::util::heap::Heap;
pub use crate::raw::{GENERATION_SHIFT, NOT_LIVE};
use crate::spawner::Core;
use crate::timer::Firing;
use crate::{Budget, Builder, Error, Growth, State, Stats, TimerId};

/// The handle of such an object.
pub type Handle = crate::Handle<()>;

/// A timer that has come due.
#[derive(Debug)]
pub struct Due {
    /// Its object's handle.
    pub handle: Handle,
    /// Its object, which is not reclaimed before the handler returns.
    pub object: NonNull<u8>,
    /// The id and the event, or `None` for a lifespan.
    pub invoke: Option<(TimerId, u64)>,
    /// As [`crate::Due::at`].
    pub at: Duration,
}

/// The settings of a pool. Its closures are ignored.
pub type Settings = Builder<(), u64>;

/// No [`Run`] crosses a slot index that is a multiple of this.
pub const PAGE: u32 = crate::raw::PAGE;

/// The typed pool inside is used only for calls that reach no object, and so know nothing of its shape.
#[derive(Debug)]
pub struct Pool(crate::Pool<(), u64>);

/// Defines methods that call the one of the same name on the typed pool.
macro_rules! as_in_a_typed_pool {
    ($($name:ident($($argument:ident: $type:ty),*) -> $result:ty;)*) => {
        impl Pool {$(
            #[inline]
            pub fn $name(&self, $($argument: $type),*) -> $result {
                self.0.$name($($argument),*)
            }
        )*}
    };
}

as_in_a_typed_pool! {
    release(handle: Handle) -> bool;
    release_all() -> usize;
    is_live(handle: Handle) -> bool;
    state(handle: Handle) -> State;
    collect() -> usize;
    collect_within(budget: Budget) -> usize;
    trim(keep: usize) -> usize;
    register_thread() -> Result<(), Error>;
    set_growth(growth: Growth) -> Result<(), Error>;
    stats() -> Stats;
    allocated_bytes() -> usize;
    now() -> Duration;
    until_frame(rate: u32) -> Duration;
    next_deadline() -> Option<Duration>;
    set_time_scale_for(handle: Handle, scale: f32, duration: Duration) -> Result<(), Error>;
    time_scale(handle: Handle) -> Option<f32>;
    release_after(handle: Handle, delay: Duration) -> bool;
    cancel_release(handle: Handle) -> bool;
    lifespan_left(handle: Handle) -> Option<Duration>;
    invoke(handle: Handle, delay: Duration, event: u64) -> Result<TimerId, Error>;
    invoke_repeating(handle: Handle, first: Duration, period: Duration, event: u64) -> Result<TimerId, Error>;
    invoke_coalescing(handle: Handle, first: Duration, period: Duration, event: u64) -> Result<TimerId, Error>;
    cancel_invoke(handle: Handle) -> usize;
    cancel_invoke_of(handle: Handle, event: &u64) -> usize;
    is_invoking(handle: Handle) -> bool;
    is_invoking_of(handle: Handle, event: &u64) -> bool;
    cancel_timer(timer: TimerId) -> bool;
    pause_timer(timer: TimerId) -> bool;
    resume_timer(timer: TimerId) -> bool;
    restart_timer(timer: TimerId, delay: Duration) -> bool;
    time_left(timer: TimerId) -> Option<Duration>;
    is_paused(timer: TimerId) -> bool;
}

impl Pool {
    /// As [`Builder::build`].
    pub fn build(settings: Settings, objects: Objects) -> Result<Self, Error> {
        // SAFETY: the hooks take only addresses, and `Self` calls no typed method that reaches an object.
        let settings = unsafe { settings.for_untyped(objects.shape, objects.hooks) };
        settings.build().map(Self)
    }

    #[inline]
    fn core(&self) -> &Core {
        self.0.core()
    }

    /// Whether this thread can advance, save or restore the pool without a panic.
    pub fn can_advance(&self) -> bool {
        self.core().can_advance()
    }

    /// As [`crate::Pool::advance`]. Returns whether an invoke came due, which is then spent.
    pub fn advance(&self, step: Duration) -> bool {
        self.core().drive().advance(step)
    }

    /// As [`crate::Pool::advance_with`].
    #[inline]
    pub fn advance_with(&self, step: Duration, mut handler: impl FnMut(Due)) {
        self.core().drive().advance_with(step, &mut |firing| {
            // SAFETY: this is its handler, and the events of this pool are numbers.
            handler(unsafe { Due::new(firing) });
            ControlFlow::Continue(())
        });
    }

    /// As `advance_with`, with a handler that can *pause* the advance, by breaking.
    ///
    /// The clock then stays at that deadline. A `step` of zero resumes a paused advance, and treats the
    /// timers that this thread has set meanwhile as if the handler had set them. Any other advance also
    /// covers the rest of the paused one, as does any advance after a snapshot.
    #[inline]
    pub fn advance_in_parts(
        &self,
        step: Duration,
        mut handler: impl FnMut(Due) -> ControlFlow<()>,
    ) {
        // SAFETY: as in `advance_with`.
        let erased = &mut |firing| handler(unsafe { Due::new(firing) });
        self.core().drive().advance_in_parts(step, erased);
    }
}

impl Due {
    /// # Safety
    ///
    /// The caller must be the handler of `firing`, whose event must be a `u64`.
    #[inline]
    unsafe fn new(firing: Firing) -> Self {
        // SAFETY: the driver keeps the event for the handler.
        let invoke = |(id, event): (_, NonNull<u8>)| (TimerId(id), unsafe { event.cast().read() });
        Self {
            handle: Handle::new(firing.key),
            object: firing.object,
            invoke: firing.invoke.map(invoke),
            at: firing.at,
        }
    }
}

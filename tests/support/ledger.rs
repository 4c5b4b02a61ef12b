//! Objects, events and hooks that account for every call the pool makes to them, and that can be
//! told to panic on one of those calls.
//!
//! All counters are relaxed: a fixture that synchronised would hide the pool's own races from
//! ThreadSanitizer.

use std::mem;
use std::panic::{self, AssertUnwindSafe};
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};

use bandolier::{Builder, EndReason, NoEvent};

/// A piece of user code that the pool calls.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Site {
    Create,
    Clone,
    Drop,
    Acquire,
    Release,
    Ready,
    Init,
    Handler,
    EventClone,
    EventEq,
    EventDrop,
}

#[derive(Debug, Default)]
struct Books {
    calls: [AtomicUsize; Site::EventDrop as usize + 1],
    ends: [AtomicUsize; 4],
    objects: AtomicUsize,
    events: AtomicUsize,
    unpaired: AtomicUsize,
    fuse: OnceLock<(Site, usize)>,
    blown: AtomicBool,
}

/// The payload of a panic that a test asked for.
struct Planted;

#[derive(Clone, Debug, Default)]
pub struct Ledger(Arc<Books>);

impl Ledger {
    /// Makes the `nth` call of `site` from now on panic, counting from 0.
    pub fn arm(&self, site: Site, nth: usize) {
        self.0.fuse.set((site, self.calls(site) + nth)).unwrap();
    }

    /// Counts a call of `site`, and panics if it is the armed one.
    pub fn pass(&self, site: Site) {
        let nth = self.0.calls[site as usize].fetch_add(1, Relaxed);
        if self.0.fuse.get() == Some(&(site, nth)) {
            self.0.blown.store(true, Relaxed);
            // Unlike `panic!`, this prints nothing.
            panic::resume_unwind(Box::new(Planted));
        }
    }

    pub fn has_blown(&self) -> bool {
        self.0.blown.load(Relaxed)
    }

    pub fn calls(&self, site: Site) -> usize {
        self.0.calls[site as usize].load(Relaxed)
    }

    /// Calls of `on_release` with `[Returned, Released, Expired, Closed]`.
    pub fn ends(&self) -> [usize; 4] {
        self.0.ends.each_ref().map(|count| count.load(Relaxed))
    }

    /// How many [`Probe`]s exist.
    pub fn objects(&self) -> usize {
        self.0.objects.load(Relaxed)
    }

    /// How many [`Note`]s exist.
    pub fn events(&self) -> usize {
        self.0.events.load(Relaxed)
    }

    /// How many objects were dropped between `on_acquire` and `on_release`.
    pub fn unpaired(&self) -> usize {
        self.0.unpaired.load(Relaxed)
    }

    pub fn probe(&self) -> Probe {
        self.pass(Site::Create);
        self.enter_probe(0, false)
    }

    fn enter_probe(&self, value: u64, in_use: bool) -> Probe {
        self.0.objects.fetch_add(1, Relaxed);
        Probe {
            value,
            in_use,
            ledger: Some(Box::new(self.clone())),
        }
    }

    pub fn note(&self, value: u32) -> Note {
        self.0.events.fetch_add(1, Relaxed);
        Note {
            value,
            ledger: Some(Box::new(self.clone())),
        }
    }

    /// A builder whose hooks report here, and check on each object that they alternate.
    pub fn builder(&self) -> Builder<Probe, NoEvent> {
        self.builder_of()
    }

    /// The same, with events.
    pub fn timed(&self) -> Builder<Probe, Note> {
        self.builder_of()
    }

    fn builder_of<E: Clone + PartialEq + Send + Sync + 'static>(&self) -> Builder<Probe, E> {
        let ledger = self.clone();
        Self::with_hooks(Builder::<Probe, E>::new(move || ledger.probe()))
    }

    /// A builder of a by-value pool with the same hooks.
    pub fn by_value() -> Builder<Probe, Note> {
        Self::with_hooks(Builder::by_value())
    }

    fn with_hooks<E>(builder: Builder<Probe, E>) -> Builder<Probe, E> {
        builder
            .on_acquire(|probe| {
                assert!(!mem::replace(&mut probe.in_use, true), "acquired twice");
                probe.ledger().pass(Site::Acquire);
            })
            .on_release(|probe, end| {
                assert!(mem::take(&mut probe.in_use), "released twice");
                let column = match end.reason() {
                    EndReason::Returned => 0,
                    EndReason::Released => 1,
                    EndReason::Expired => 2,
                    EndReason::Closed => 3,
                    other => panic!("unknown reason {other:?}"),
                };
                probe.ledger().0.ends[column].fetch_add(1, Relaxed);
                probe.ledger().pass(Site::Release);
            })
    }

    /// Checks that every object and event has been dropped, and that the hooks paired.
    #[track_caller]
    pub fn assert_settled(&self) {
        assert_eq!(self.objects(), 0, "objects never dropped");
        assert_eq!(self.events(), 0, "events never dropped");
        assert_eq!(self.unpaired(), 0, "objects dropped without on_release");
    }
}

/// Runs `action`, and returns `None` if it ended in the panic that [`Ledger::arm`] planted.
pub fn survive<R>(action: impl FnOnce() -> R) -> Option<R> {
    match panic::catch_unwind(AssertUnwindSafe(action)) {
        Ok(result) => Some(result),
        Err(payload) if payload.is::<Planted>() => None,
        Err(payload) => panic::resume_unwind(payload),
    }
}

/// A pooled object. It owns heap memory, so that AddressSanitizer sees a leak or a late use too.
#[derive(Debug)]
pub struct Probe {
    pub value: u64,
    /// Between `on_acquire` and `on_release`.
    pub in_use: bool,
    ledger: Option<Box<Ledger>>,
}

impl Probe {
    pub fn ledger(&self) -> &Ledger {
        self.ledger.as_ref().expect("object used after its drop")
    }
}

impl Clone for Probe {
    fn clone(&self) -> Self {
        self.ledger().pass(Site::Clone);
        self.ledger().enter_probe(self.value, self.in_use)
    }
}

impl Drop for Probe {
    fn drop(&mut self) {
        let ledger = self.ledger.take().expect("object dropped twice");
        ledger.0.objects.fetch_sub(1, Relaxed);
        ledger.0.unpaired.fetch_add(self.in_use.into(), Relaxed);
        ledger.pass(Site::Drop);
    }
}

/// An event, with the same checks as a [`Probe`].
#[derive(Debug)]
pub struct Note {
    pub value: u32,
    ledger: Option<Box<Ledger>>,
}

impl Note {
    fn ledger(&self) -> &Ledger {
        self.ledger.as_ref().expect("event used after its drop")
    }
}

impl Clone for Note {
    fn clone(&self) -> Self {
        self.ledger().pass(Site::EventClone);
        self.ledger().note(self.value)
    }
}

impl PartialEq for Note {
    fn eq(&self, other: &Self) -> bool {
        self.ledger().pass(Site::EventEq);
        Arc::ptr_eq(&self.ledger().0, &other.ledger().0) && self.value == other.value
    }
}

impl Drop for Note {
    fn drop(&mut self) {
        let ledger = self.ledger.take().expect("event dropped twice");
        ledger.0.events.fetch_sub(1, Relaxed);
        ledger.pass(Site::EventDrop);
    }
}

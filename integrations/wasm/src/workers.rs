//! Two workers that share one pool, in a build with threads. `workers.mjs` is their host.

use std::hint;
use std::sync::LazyLock;
use std::sync::atomic::{AtomicU32, Ordering::SeqCst};
use std::time::Duration;

use bandolier::{Builder, Pool};

const BEAT: Duration = Duration::from_millis(1);

/// One object that counts beats, and one more for the workers to take turns with.
static POOL: LazyLock<Pool<AtomicU32, ()>> = LazyLock::new(|| {
    let builder = Builder::new(AtomicU32::default).max(2).waitable();
    let pool = builder.build().expect("the settings are valid");
    let counter = pool.spawn(|_| {}).expect("there is room");
    (pool.invoke_repeating(counter, BEAT, BEAT, ())).expect("it is live");
    pool
});

static STARTED: AtomicU32 = AtomicU32::new(0);

/// Memory for a worker's stack or thread-locals. It is never freed.
#[unsafe(no_mangle)]
pub extern "C" fn reserve(bytes: usize) -> *mut u128 {
    vec![0; bytes.div_ceil(16)].leak().as_mut_ptr()
}

/// Advances the pool by so many beats, and waits for its one spare object after each.
#[unsafe(no_mangle)]
pub extern "C" fn work(beats: u32) {
    STARTED.fetch_add(1, SeqCst);
    for _ in 0..beats {
        POOL.advance_with(BEAT, |counter, _| {
            // The first handler keeps its advance going until the other worker has to wait for it.
            if counter.fetch_add(1, SeqCst) == 0 {
                while STARTED.load(SeqCst) < 2 {}
                (0..1_000_000).for_each(|step| _ = hint::black_box(step));
            }
        });
        let spare = POOL.acquire_timeout(Duration::MAX).expect("it is open");
        spare.fetch_add(1, SeqCst);
    }
}

/// How many beats have fired.
#[unsafe(no_mangle)]
pub extern "C" fn beats() -> u32 {
    POOL.pin().iter().map(|(_, it)| it.load(SeqCst)).sum()
}

/// How often the spare object has been leased.
#[unsafe(no_mangle)]
pub extern "C" fn turns() -> u32 {
    POOL.acquire().map_or(0, |spare| spare.load(SeqCst))
}

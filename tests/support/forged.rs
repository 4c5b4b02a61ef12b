//! Made-up handles and timer ids.

use bandolier::{Error, Handle, Pool, State, TimerId};

use super::MS;

/// Random bits, extreme bits, and the bits of `real` handles or ids with one of them flipped.
pub fn forgeries(real: &[u64]) -> Vec<u64> {
    let mut rng = fastrand::Rng::with_seed(1);
    let mut bits: Vec<u64> = (0..2_000).map(|n| rng.u64(..) >> (n % 64)).collect();
    for shift in 0..64 {
        bits.extend([1 << shift, u64::MAX << shift, u64::MAX >> shift]);
        bits.extend(real.iter().map(|real| real ^ (1 << shift)));
    }
    bits.retain(|bits| !real.contains(bits));
    bits
}

/// Passes each of `bits` to every method that takes a handle or a timer id.
pub fn assert_all_miss(pool: &mut Pool<u64, u32>, bits: &[u64]) {
    for h in bits.iter().filter_map(|&bits| Handle::from_bits(bits)) {
        assert_eq!(pool.state(h), State::Gone);
        assert!(!pool.is_live(h) && !pool.release(h) && pool.release_batch([h]) == 0);
        assert!(!pool.release_after(h, MS) && !pool.cancel_release(h));
        assert_eq!((pool.lifespan_left(h), pool.time_scale(h)), (None, None));
        assert_eq!(pool.set_time_scale(h, 0.5), Err(Error::Stale));
        assert_eq!(pool.invoke(h, MS, 0), Err(Error::Stale));
        assert_eq!(pool.invoke_repeating(h, MS, MS, 0), Err(Error::Stale));
        assert_eq!(pool.invoke_coalescing(h, MS, MS, 0), Err(Error::Stale));
        assert_eq!(pool.cancel_invoke(h) + pool.cancel_invoke_of(h, &0), 0);
        assert!(!pool.is_invoking(h) && !pool.is_invoking_of(h, &0));
        assert_eq!(pool.pin().get(h), None);
        let mut view = pool.pin_mut();
        assert!(view.get(h).is_none() && view.get_mut(h).is_none());
        assert_eq!(view.get_disjoint_mut([h]), None);
    }
    for timer in bits.iter().filter_map(|&bits| TimerId::from_bits(bits)) {
        assert!(!pool.pause_timer(timer) && !pool.is_paused(timer) && !pool.resume_timer(timer));
        assert!(!pool.restart_timer(timer, std::time::Duration::ZERO));
        assert!(pool.time_left(timer).is_none() && !pool.cancel_timer(timer));
    }
}

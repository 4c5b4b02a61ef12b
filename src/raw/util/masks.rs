//! Testing many atomic words at once, for a bit each. Nothing here orders anything.
//!
//! The compiler does not use vector loads for atomics, so on x86-64 they are written out.

#[cfg(not(all(target_feature = "sse2", target_arch = "x86_64", not(any(loom, miri)))))]
pub(crate) use portable::{nonzero, with_bit};
#[cfg(all(target_feature = "sse2", target_arch = "x86_64", not(any(loom, miri))))]
pub(crate) use sse2::{nonzero, with_bit};

#[cfg(any(
    test,
    not(all(target_feature = "sse2", target_arch = "x86_64", not(any(loom, miri))))
))]
mod portable {
    use crate::sync::Ordering::Relaxed;
    use crate::sync::{AtomicU32, AtomicU64};

    /// The words that have `BIT` set.
    #[inline]
    pub(crate) fn with_bit<const BIT: u32>(words: &[AtomicU32]) -> u64 {
        let bit = |word: &AtomicU32| u64::from(word.load(Relaxed) & BIT != 0);
        words.iter().rfold(0, |mask, word| 2 * mask + bit(word))
    }

    /// The words that are not 0.
    #[inline]
    pub(crate) fn nonzero(words: &[AtomicU64]) -> u64 {
        let bit = |word: &AtomicU64| u64::from(word.load(Relaxed) != 0);
        words.iter().rfold(0, |mask, word| 2 * mask + bit(word))
    }
}

#[cfg(all(target_feature = "sse2", target_arch = "x86_64", not(any(loom, miri))))]
mod sse2 {
    use std::arch::asm;
    use std::arch::x86_64::*;
    use std::sync::atomic::{AtomicU32, AtomicU64};

    /// Loads 64 bytes of atomics. That does what a relaxed load of each would: x86 reads every aligned
    /// eight bytes of a vector load at once.
    #[inline]
    fn load<Atomic, const N: usize>(words: &[Atomic; N]) -> [__m128i; 4] {
        const { assert!(size_of::<[Atomic; N]>() == 64) };
        let (a, b, c, d);
        // SAFETY: SSE2 is enabled, and the loads are inside `words`.
        unsafe {
            asm!(
                "movdqu {a}, [{words}]",
                "movdqu {b}, [{words} + 16]",
                "movdqu {c}, [{words} + 32]",
                "movdqu {d}, [{words} + 48]",
                words = in(reg) words,
                a = out(xmm_reg) a, b = out(xmm_reg) b, c = out(xmm_reg) c, d = out(xmm_reg) d,
                options(nostack, preserves_flags, readonly),
            );
        }
        [a, b, c, d]
    }

    #[inline]
    pub(crate) fn with_bit<const BIT: u32>(words: &[AtomicU32; 64]) -> u64 {
        // SAFETY: SSE2 is enabled.
        let of_sixteen = |sixteen: &[AtomicU32; 16]| unsafe {
            // Each bit is moved to its word's sign, which packing keeps.
            let shift = _mm_cvtsi32_si128(BIT.leading_zeros().cast_signed());
            let [a, b, c, d] = load(sixteen).map(|words| _mm_sll_epi32(words, shift));
            let bytes = _mm_packs_epi16(_mm_packs_epi32(a, b), _mm_packs_epi32(c, d));
            _mm_movemask_epi8(bytes) as u64
        };
        (words.as_chunks().0.iter()).rfold(0, |mask, sixteen| mask << 16 | of_sixteen(sixteen))
    }

    #[inline]
    pub(crate) fn nonzero(words: &[AtomicU64; 16]) -> u64 {
        let halves = words.as_chunks::<8>().0;
        // SAFETY: SSE2 is enabled.
        unsafe {
            // Packing saturates, so a word that is not 0 becomes a byte that is not.
            let pack = |[a, b, c, d]: [__m128i; 4]| {
                _mm_packs_epi32(_mm_packs_epi32(a, b), _mm_packs_epi32(c, d))
            };
            let bytes = _mm_packs_epi16(pack(load(&halves[0])), pack(load(&halves[1])));
            _mm_movemask_epi8(_mm_cmpeq_epi8(bytes, _mm_setzero_si128())) as u64 ^ 0xffff
        }
    }

    #[cfg(test)]
    #[test]
    fn agrees_with_the_portable_code() {
        let mut rng = fastrand::Rng::with_seed(1);
        for _ in 0..2_000 {
            let mut word = || u64::from(rng.bool()) << rng.u32(..64) << rng.u32(..2);
            let wide = std::array::from_fn(|_| AtomicU64::new(word()));
            assert_eq!(nonzero(&wide), super::portable::nonzero(&wide));
            let narrow = std::array::from_fn(|_| AtomicU32::new(rng.u32(..)));
            assert_eq!(
                with_bit::<8>(&narrow),
                super::portable::with_bit::<8>(&narrow)
            );
        }
    }
}

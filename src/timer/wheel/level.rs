//! The wheel's geometry.
//!
//! | Levels | A bucket spans | A level holds |
//! |---|---|---|
//! | 0 to 3 | 1 ns, × 64 for each level | the rest of the current bucket of the level above |
//! | 4 to 15 | 16.8 ms, × 8 for each level | the next 8 buckets of the level above |
//!
//! The low levels are a radix sort of the current 16.8 ms, about one frame. The high ones are
//! *rolling*: each is a window that slides with the cursor, so a bucket that cascades is at most a
//! seventh as wide as its distance from the cursor. With the usual aligned levels, now and then
//! every timer in the wheel would cascade in the same frame.

pub(super) const LEVELS: usize = 16;
pub(super) const BUCKETS: usize = 64;

/// The first rolling level.
pub(super) const ROLLING: usize = 4;
const ROLLING_SHIFT: u32 = 6 * ROLLING as u32;

/// A bucket of `level` spans 2 to the power of this many nanoseconds.
#[inline]
const fn shift(level: usize) -> u32 {
    (3 * level + 3 * if level < ROLLING { level } else { ROLLING }) as u32
}

/// At index `n`: the lowest level whose 64 buckets span more than 2ⁿ nanoseconds, and its
/// [`shift`].
const SPANNING: [(u8, u8); 64] = {
    let (mut table, mut bit, mut level) = ([(0, 0); 64], 0, 0);
    while bit < 64 {
        if bit >= shift(level) + BUCKETS.ilog2() {
            level += 1;
        }
        table[bit as usize] = (level as u8, shift(level) as u8);
        bit += 1;
    }
    table
};

/// The position of a bucket: its level, and its number in that level.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Place(usize);

impl Place {
    #[inline]
    const fn new(level: usize, bucket: u64) -> Self {
        Self(level * BUCKETS + bucket as usize % BUCKETS)
    }

    /// Where `deadline` belongs while the cursor is at `cursor`.
    #[inline]
    pub(super) const fn of(deadline: u64, cursor: u64) -> Self {
        let differing = deadline ^ cursor;
        let (mut level, mut shift);
        if differing >> ROLLING_SHIFT == 0 {
            (level, shift) = SPANNING[(differing | 1).ilog2() as usize];
        } else {
            // Take the lowest rolling level whose window is wider than the distance to the
            // deadline. That window starts a little before the cursor, so the deadline may be just
            // beyond its end, and then goes one level up.
            (level, shift) = SPANNING[((deadline - cursor) | 1 << ROLLING_SHIFT).ilog2() as usize];
            let beyond = ((deadline >> shift) - (cursor >> shift & !7) >= BUCKETS as u64) as u8;
            (level, shift) = (level + beyond, shift + 3 * beyond);
        }
        Self::new(level as usize, deadline >> shift)
    }

    /// The earliest of the buckets in `mask`, which is not empty.
    #[inline]
    pub(super) const fn first(level: usize, mask: u64, cursor: u64) -> Self {
        let current = cursor >> shift(level);
        let ahead = mask.rotate_right(current as u32).trailing_zeros();
        Self::new(level, current + ahead as u64)
    }

    /// The next bucket of this level that is in use, or else the first of the next level.
    pub(super) const fn next_in_use(self, occupied: &[u64; LEVELS]) -> Self {
        match occupied[self.level()] & (self.bit() << 1).wrapping_neg() {
            0 => Self::new((self.level() + 1) % LEVELS, 0),
            later => Self::new(self.level(), later.trailing_zeros() as u64),
        }
    }

    /// The first and the last nanosecond of this bucket, which `time` is in.
    #[inline]
    pub(super) const fn span_around(self, time: u64) -> (u64, u64) {
        let mask = (1 << shift(self.level())) - 1;
        (time & !mask, time | mask)
    }

    #[inline]
    pub(super) const fn index(self) -> usize {
        self.0 % (LEVELS * BUCKETS)
    }

    #[inline]
    pub(super) const fn level(self) -> usize {
        self.0 / BUCKETS % LEVELS
    }

    #[inline]
    pub(super) const fn bit(self) -> u64 {
        1 << (self.0 % BUCKETS)
    }
}

/// The cursor, and where the three levels that most timers of a game pass through begin and end.
#[derive(Clone, Copy)]
pub(super) struct Cursor {
    pub(super) time: u64,
    /// The first deadlines of levels 3, 4, 5 and 6.
    starts: [u64; 4],
}

impl Cursor {
    #[inline]
    pub(super) const fn at(time: u64) -> Self {
        const fn after_bucket(time: u64, level: usize) -> u64 {
            ((time >> shift(level)) + 1) << shift(level)
        }
        const fn after_window(time: u64, level: usize) -> u64 {
            ((time >> shift(level) & !7) + BUCKETS as u64) << shift(level)
        }
        let starts = [
            after_bucket(time, ROLLING - 1),
            after_bucket(time, ROLLING),
            after_window(time, ROLLING),
            after_window(time, ROLLING + 1),
        ];
        Self { time, starts }
    }

    /// [`Place::of`], which for these levels takes only two comparisons and a constant shift.
    #[inline(always)]
    pub(super) fn place_of(&self, deadline: u64) -> Place {
        let on = |level| Place::new(level, deadline >> shift(level));
        let place = if deadline < self.starts[1] {
            (deadline >= self.starts[0]).then(|| on(ROLLING - 1))
        } else if deadline < self.starts[2] {
            Some(on(ROLLING))
        } else {
            (deadline < self.starts[3]).then(|| on(ROLLING + 1))
        };
        debug_assert!(place.is_none_or(|place| place == Place::of(deadline, self.time)));
        place.unwrap_or_else(|| Place::of(deadline, self.time))
    }
}

/// A mask of the levels at which `from` and `to` are in different buckets, and of level 0.
#[inline]
pub(super) const fn moved(from: u64, to: u64) -> u16 {
    let highest = match ((from ^ to) | 1).ilog2() {
        bit @ ..ROLLING_SHIFT => bit / 6,
        bit => ROLLING as u32 + (bit - ROLLING_SHIFT) / 3,
    };
    ((2_u32 << highest) - 1) as u16
}

/// A mask of the buckets of `level` that belong to lower levels once the cursor has moved.
#[inline]
pub(super) const fn come_near(level: usize, from: u64, to: u64) -> u64 {
    let (from, to) = (from >> shift(level), to >> shift(level));
    match to - from + if level > ROLLING { 8 } else { 1 } {
        64.. => u64::MAX,
        count => ((1_u64 << count) - 1).rotate_left(from as u32),
    }
}

//! The playing field and the renderer, which know nothing of pools.

use std::sync::mpsc::{self, Receiver, Sender};
use std::{hint, thread};

use serde::{Deserialize, Serialize};

/// The seconds in a frame.
pub const DT: f32 = 1.0 / 60.0;
/// The most scorch marks, and the most sounds at once.
pub const DECALS: usize = 2000;
pub const VOICES: usize = 32;
/// What the enemies walk towards.
pub const BASE: Point = Point(512.0, 512.0);

const CELL: f32 = 8.0;
const CELLS: usize = 128;

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Point(pub f32, pub f32);

impl Point {
    /// A place on the field that follows from `seed`.
    #[inline]
    pub fn scattered(seed: u64) -> Self {
        let bits = scramble(seed + 1);
        let coordinate = |bits: u64| f32::from(bits as u16) / 64.0;
        Self(coordinate(bits), coordinate(bits >> 16))
    }

    #[inline]
    fn squared_distance(self, other: Self) -> f32 {
        let (x, y) = (self.0 - other.0, self.1 - other.1);
        x * x + y * y
    }

    #[inline]
    pub fn is_within(self, range: f32, other: Self) -> bool {
        self.squared_distance(other) < range * range
    }

    /// Where a step of `length` towards `goal` ends.
    #[inline]
    pub fn towards(self, goal: Self, length: f32) -> Self {
        let share = length / self.squared_distance(goal).sqrt().max(0.01);
        let along = |from: f32, to: f32| from + (to - from) * share;
        Self(along(self.0, goal.0), along(self.1, goal.1))
    }
}

/// The finaliser of SplitMix64.
#[inline]
fn scramble(bits: u64) -> u64 {
    let round = |bits: u64, shift: u32, factor| (bits ^ bits >> shift).wrapping_mul(factor);
    let bits = round(bits, 30, 0xbf58_476d_1ce4_e5b9);
    round(round(bits, 27, 0x94d0_49bb_1331_11eb), 31, 1)
}

/// A hash of a picture, in any order, and of some counts.
pub fn checksum(picture: &[Point], counts: impl Iterator<Item = u64>) -> u64 {
    let bits = |it: &Point| u64::from(it.0.to_bits()) << 32 | u64::from(it.1.to_bits());
    let all = picture.iter().map(bits).chain(counts);
    all.map(scramble).fold(0, u64::wrapping_add)
}

/// Finds things by their place.
#[derive(Debug)]
pub struct Grid<K>(Vec<Vec<(K, Point)>>);

impl<K: Copy> Default for Grid<K> {
    fn default() -> Self {
        Self(vec![Vec::new(); CELLS * CELLS])
    }
}

#[inline]
fn cell(coordinate: f32) -> usize {
    ((coordinate / CELL) as usize).min(CELLS - 1)
}

impl<K: Copy> Grid<K> {
    pub fn refill(&mut self, things: impl Iterator<Item = (K, Point)>) {
        self.0.iter_mut().for_each(Vec::clear);
        things.for_each(|it| self.0[cell(it.1.1) * CELLS + cell(it.1.0)].push(it));
    }

    pub fn near(&self, centre: Point, range: f32) -> impl Iterator<Item = (K, Point)> {
        let span = move |middle: f32| cell(middle - range)..=cell(middle + range);
        let things = move |x: usize, y: usize| self.0[y * CELLS + x].iter().copied();
        let row = move |y| span(centre.0).flat_map(move |x| things(x, y));
        (span(centre.1).flat_map(row)).filter(move |it| it.1.is_within(range, centre))
    }
}

/// A thread that draws one frame while the next is played. Two pictures go back and forth.
#[derive(Debug)]
pub struct Renderer {
    full: Sender<Vec<Point>>,
    drawn: Receiver<Vec<Point>>,
}

impl Renderer {
    pub fn start() -> Self {
        let ((full, inbox), (outbox, drawn)) = (mpsc::channel(), mpsc::channel());
        thread::spawn(move || {
            for picture in [Vec::<Point>::new(), Vec::new()].into_iter().chain(inbox) {
                hint::black_box(picture.iter().map(|point| point.0).sum::<f32>());
                _ = outbox.send(picture);
            }
        });
        Self { full, drawn }
    }

    pub fn show(&mut self, paint: impl FnOnce(&mut Vec<Point>)) {
        let mut picture = self.drawn.recv().expect("the thread runs until we go");
        picture.clear();
        paint(&mut picture);
        _ = self.full.send(picture);
    }
}

//! Rows that repeat.
//!
//! Members that differ only where no group of a tile can tell have the same row, and four rows in
//! five are such repeats. So files hold each *pattern*, a row's lanes and weights, once.

use super::{LaneSet, Weight};

/// Distinct patterns, numbered from 0. A repeat that it misses only costs room.
pub struct Patterns<W> {
    pub lanes: Vec<LaneSet>,
    /// Those of one pattern after another.
    pub weights: Vec<W>,
    starts: Vec<u32>,
    /// By a hash, the number of the last pattern that had it.
    guesses: Vec<u16>,
}

impl<W: Weight> Patterns<W> {
    /// It tells about `expected` patterns apart, and must be cleared before it has 2^16.
    pub fn new(expected: usize) -> Patterns<W> {
        let guesses = vec![0; (4 * expected).next_power_of_two()];
        Patterns { lanes: Vec::new(), weights: Vec::new(), starts: Vec::new(), guesses }
    }

    pub fn clear(&mut self) {
        self.lanes.clear();
        self.weights.clear();
        self.starts.clear();
    }

    /// Returns the number of the row's pattern, and whether that is new.
    #[inline(always)]
    pub fn add(&mut self, lanes: LaneSet, weights: &[W]) -> (u16, bool) {
        let place = hash(lanes, weights) & (self.guesses.len() - 1);
        let guess = &mut self.guesses[place];
        let number = usize::from(*guess);
        if self.lanes.get(number) == Some(&lanes)
            && self.weights[self.starts[number] as usize..][..weights.len()] == *weights
        {
            return (*guess, false);
        }
        *guess = self.lanes.len() as u16;
        self.lanes.push(lanes);
        self.starts.push(self.weights.len() as u32);
        self.weights.extend_from_slice(weights);
        (*guess, true)
    }
}

/// A few of the weights tell nearly all rows apart, and need no loop.
#[inline(always)]
fn hash<W: Weight>(lanes: LaneSet, weights: &[W]) -> usize {
    const FACTOR: u64 = 0x9e37_79b9_7f4a_7c15;
    let probe = |eighth: usize| weights[weights.len() * eighth / 8].into() as u64;
    let mixed = (0..8).fold(0, |mixed: u64, eighth| mixed.rotate_left(7) ^ probe(eighth));
    let both = mixed.wrapping_mul(FACTOR) ^ lanes;
    ((both ^ both >> 32).wrapping_mul(FACTOR) >> 48) as usize
}

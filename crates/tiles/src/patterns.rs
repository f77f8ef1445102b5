//! Rows that repeat.
//!
//! Opponents that differ only where no mover of a tile can tell have the same row, and four rows in
//! five are such repeats. So files hold each *pattern*, a row's lanes and weights, once.

use super::{LaneSet, TILE_LANES, Weight};

/// Distinct patterns, numbered from 0. A repeat that it misses only costs room.
pub struct Patterns<W> {
    pub lanes: Vec<LaneSet>,
    /// Those of one pattern after another.
    pub weights: Vec<W>,
    /// Where each one's weights start, unless they are all `MANY`.
    starts: Vec<u32>,
    /// By a hash, the number of the last pattern that had it.
    guesses: Vec<u16>,
    /// Room for the weights of some of a row's lanes.
    picked: [W; TILE_LANES],
}

/// The start of a pattern whose weights are all `MANY`. Without weights, most patterns are such.
const ALL_MANY: u32 = u32::MAX;

impl<W: Weight> Patterns<W> {
    /// It tells about `expected` patterns apart, and must be cleared before it has 2^16.
    pub fn new(expected: usize) -> Patterns<W> {
        let guesses = vec![0; (4 * expected).next_power_of_two()];
        let picked = [W::ZERO; TILE_LANES];
        Patterns { lanes: Vec::new(), weights: Vec::new(), starts: Vec::new(), guesses, picked }
    }

    pub fn clear(&mut self) {
        self.lanes.clear();
        self.weights.clear();
        self.starts.clear();
    }

    /// Returns the number of the pattern that some lanes of a row have, and whether that is new.
    /// `weights` starts with those of the whole row.
    #[inline(always)]
    pub fn add(&mut self, lanes: LaneSet, row: LaneSet, weights: &[W]) -> (u16, bool) {
        if W::are_all_many(weights, row.count()) {
            return self.add_many(lanes);
        }
        let weights = pick(weights, row, lanes, &mut self.picked);
        let place = hash(lanes, probe(weights)) & (self.guesses.len() - 1);
        let guess = &mut self.guesses[place];
        let number = usize::from(*guess);
        if self.lanes.get(number) == Some(&lanes)
            && self.starts[number] != ALL_MANY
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

    /// As [`Patterns::add`], for patterns that each keep just one weight for all their lanes. The
    /// two are not to be mixed.
    #[inline(always)]
    pub fn add_even(&mut self, lanes: LaneSet, weight: W) -> u16 {
        let place = hash(lanes, weight.into() as u64) & (self.guesses.len() - 1);
        let guess = &mut self.guesses[place];
        let number = usize::from(*guess);
        if self.lanes.get(number) != Some(&lanes) || self.weights[number] != weight {
            *guess = self.lanes.len() as u16;
            self.lanes.push(lanes);
            self.weights.push(weight);
        }
        *guess
    }

    #[inline(always)]
    fn add_many(&mut self, lanes: LaneSet) -> (u16, bool) {
        let place = hash(lanes, 0) & (self.guesses.len() - 1);
        let guess = &mut self.guesses[place];
        let number = usize::from(*guess);
        if self.lanes.get(number) == Some(&lanes) && self.starts[number] == ALL_MANY {
            return (*guess, false);
        }
        *guess = self.lanes.len() as u16;
        self.lanes.push(lanes);
        self.starts.push(ALL_MANY);
        // A copy of a fixed length needs no call.
        let end = self.weights.len() + lanes.count();
        self.weights.extend_from_slice(&[W::MAX; TILE_LANES]);
        self.weights.truncate(end);
        (*guess, true)
    }
}

/// The weights of some of a row's lanes.
#[inline(always)]
fn pick<'a, W: Weight>(
    weights: &'a [W],
    row: LaneSet,
    lanes: LaneSet,
    room: &'a mut [W; TILE_LANES],
) -> &'a [W] {
    let count = lanes.count();
    if lanes == row {
        return &weights[..count];
    }
    for (picked, lane) in room.iter_mut().zip(lanes.iter()) {
        *picked = weights[row.place_of(lane)];
    }
    &room[..count]
}

/// A few of the weights tell nearly all rows apart, and need no loop.
#[inline(always)]
fn probe<W: Weight>(weights: &[W]) -> u64 {
    let at = |eighth: usize| weights[weights.len() * eighth / 8].into() as u64;
    (0..8).fold(0, |mixed: u64, eighth| mixed.rotate_left(7) ^ at(eighth))
}

#[inline(always)]
fn hash(lanes: LaneSet, probe: u64) -> usize {
    const FACTOR: u64 = 0x9e37_79b9_7f4a_7c15;
    let both = probe.wrapping_mul(FACTOR) ^ lanes.0;
    ((both ^ both >> 32).wrapping_mul(FACTOR) >> 48) as usize
}

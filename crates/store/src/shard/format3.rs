//! Format 3: tiles of 64 lanes.
//!
//! A chunk of rows holds each of its [`Patterns`] once. After its runs and gaps, it has three
//! more streams:
//! 3. for each row, a little-endian `u16`: 0 for the next pattern, or else an earlier one's number,
//!    counted from 1;
//! 4. for each pattern, its lanes as a little-endian `u64`;
//! 5. the weights of one pattern after another, as planes.

use base::codec::Cursor;
use chess::Half;
use tiles::{LaneSet, OrderKey, Patterns, TILE_LANES, Weight, Width};

use super::tiled::{ChunkRows, RowFormat, are_in_range};
use crate::planes;

/// A chunk is closed once it has this many rows, or its weights take this many bytes in memory, or
/// those of its patterns do.
const FULL_ROWS: usize = 1 << 14;
const FULL_WEIGHT_BYTES: usize = 1 << 20;
const FULL_PATTERN_BYTES: usize = 3 << 17;
/// The most rows that one call may add to a chunk that is not full.
pub const ROWS_AT_A_TIME: usize = 128;
/// No chunk has more positions.
const MAX_POSITIONS: usize = FULL_WEIGHT_BYTES / size_of::<u32>() + ROWS_AT_A_TIME * TILE_LANES;

pub struct Format3;

impl RowFormat for Format3 {
    const VERSION: u32 = 3;
    const LANES: usize = TILE_LANES;

    fn opponent_key(opponent: &Half) -> u128 {
        OrderKey::of(opponent).0
    }

    #[inline(always)]
    fn read_cells<W: Weight>(streams: [Cursor; 3], rows: &mut ChunkRows<W>) -> Option<()> {
        let [mut numbers, mut lanes, mut planes] = streams;
        let mut patterns = Vec::new();
        let mut cells = 0..0;
        while lanes.has_more() {
            let lanes = LaneSet(u64::from_le_bytes(lanes.array()?));
            cells = cells.end..cells.end + lanes.count() as u32;
            patterns.push((lanes, cells.clone()));
        }
        planes::read(planes.rest()?, cells.end as usize, &mut rows.weights)?;
        are_in_range(&rows.weights).then_some(())?;

        let mut used = 0;
        let mut positions = 0;
        for _ in 0..rows.ranks.len() {
            let number = usize::from(u16::from_le_bytes(numbers.array()?));
            used += usize::from(number == 0);
            let number = if number == 0 { used } else { number };
            let (lanes, cells) = patterns.get(..used)?.get(number - 1)?;
            rows.lanes.push(*lanes);
            rows.cells.push(cells.clone());
            positions += cells.len();
        }
        let is_done = numbers.is_done() && lanes.is_done() && used == patterns.len();
        (is_done && positions <= MAX_POSITIONS).then_some(())
    }
}

/// Exact weights are narrow until one needs more.
enum AnyPatterns {
    OneOrMany(Patterns<u8>),
    Narrow(Patterns<u32>),
    Wide(Box<Patterns<u128>>),
}

/// The last three streams of a chunk in the making.
pub struct CellWriter {
    numbers: Vec<u8>,
    patterns: AnyPatterns,
    positions: usize,
}

impl CellWriter {
    const USUAL_PATTERNS: usize = FULL_ROWS / 4;

    pub fn new() -> CellWriter {
        let patterns = AnyPatterns::Narrow(Patterns::new(CellWriter::USUAL_PATTERNS));
        CellWriter { numbers: Vec::new(), patterns, positions: 0 }
    }

    pub fn no_weights() -> CellWriter {
        let patterns = AnyPatterns::OneOrMany(Patterns::new(CellWriter::USUAL_PATTERNS));
        CellWriter { patterns, ..CellWriter::new() }
    }

    pub fn is_full(&self) -> bool {
        let (cells, size) = match &self.patterns {
            // A reader holds them as narrow ones.
            AnyPatterns::OneOrMany(patterns) => (patterns.weights.len(), size_of::<u32>()),
            AnyPatterns::Narrow(patterns) => (patterns.weights.len(), size_of::<u32>()),
            AnyPatterns::Wide(patterns) => (patterns.weights.len(), size_of::<u128>()),
        };
        self.numbers.len() >= FULL_ROWS * size_of::<u16>()
            || self.positions * size >= FULL_WEIGHT_BYTES
            || cells * size >= FULL_PATTERN_BYTES
    }

    /// Whether these weights are too wide for the chunk. It must then be closed, and widened.
    #[inline(always)]
    pub fn is_too_narrow_for<W: Weight>(&self, weights: &[W]) -> bool {
        matches!(self.patterns, AnyPatterns::Narrow(_))
            && size_of::<W>() > size_of::<u32>()
            && Width::holding(W::union(weights)) > Width::U32
    }

    /// The chunk must be empty.
    pub fn widen(&mut self) {
        self.patterns = AnyPatterns::Wide(Box::new(Patterns::new(CellWriter::USUAL_PATTERNS)));
    }

    #[inline(always)]
    pub fn add<W: Weight>(&mut self, lanes: &[LaneSet], weights: &[W]) {
        self.positions += weights.len();
        let numbers = &mut self.numbers;
        match &mut self.patterns {
            AnyPatterns::OneOrMany(known) => {
                number_rows(lanes, &W::converted(weights), known, numbers)
            }
            AnyPatterns::Narrow(known) => {
                number_rows(lanes, &W::converted(weights), known, numbers)
            }
            AnyPatterns::Wide(known) => number_rows(lanes, &W::converted(weights), known, numbers),
        }
    }

    /// Ends the chunk, and puts its streams in place of what these hold.
    #[inline(always)]
    pub fn take(&mut self, streams: &mut [Vec<u8>; 3]) {
        streams.iter_mut().for_each(Vec::clear);
        let [numbers, lanes, planes] = streams;
        std::mem::swap(numbers, &mut self.numbers);
        match &mut self.patterns {
            AnyPatterns::OneOrMany(patterns) => take_patterns(patterns, lanes, planes),
            AnyPatterns::Narrow(patterns) => take_patterns(patterns, lanes, planes),
            AnyPatterns::Wide(patterns) => take_patterns(patterns, lanes, planes),
        }
        self.positions = 0;
    }
}

#[inline(always)]
fn number_rows<W: Weight>(
    lanes: &[LaneSet],
    mut weights: &[W],
    patterns: &mut Patterns<W>,
    numbers: &mut Vec<u8>,
) {
    for &lanes in lanes {
        let (number, is_new) = patterns.add(lanes, lanes, weights);
        weights = &weights[lanes.count()..];
        numbers.extend_from_slice(&if is_new { 0 } else { number + 1 }.to_le_bytes());
    }
}

#[inline(always)]
fn take_patterns<W: Weight>(patterns: &mut Patterns<W>, lanes: &mut Vec<u8>, planes: &mut Vec<u8>) {
    lanes.extend(patterns.lanes.iter().flat_map(|lanes| lanes.0.to_le_bytes()));
    planes::push(planes, &patterns.weights, planes::needed_for(&patterns.weights));
    patterns.clear();
}

//! What every format of shards can do with one of its segments.

use std::ops::Range;

use base::error::Result;
use chess::Half;
use serde::Serialize;
use tiles::{AnyVisitor, MANY, Mover, Slice, Weight, Width};

use super::dictionary::{Dictionary, Window};
use super::file::{Chunk, ShardFile};

/// What a format of shards provides.
pub trait Segment: Serialize + serde::de::DeserializeOwned {
    const VERSION: u32;
    const HAS_PLIES_WITHOUT_WEIGHTS: bool = Self::VERSION >= 3;

    fn slice(&self) -> Slice;
    fn dictionary(&self) -> &[Chunk<Mover>];
    fn records(&self) -> u64;
    /// The place of every chunk in the file, in order.
    fn extents(&self) -> impl Iterator<Item = Chunk<()>>;
    fn is_valid(&self) -> bool;

    fn opponents<'a>(&'a self, file: &'a ShardFile) -> Dictionary<'a>;
    /// As [`Segment::scan`], for the opponents in one window of the dictionary.
    fn scan_window<W: Weight>(
        &self,
        file: &ShardFile,
        window: &Window,
        wanted: &Range<u64>,
        visitor: &mut dyn AnyVisitor,
    ) -> Result<()>;

    /// Visits the rows whose first record has a number in `scan.records`.
    fn scan(&self, file: &ShardFile, scan: &Scan, visitor: &mut dyn AnyVisitor) -> Result<()> {
        self.opponents(file).each_window(scan.memory, |window| {
            match Width::holding(scan.max_weight) {
                _ if Self::HAS_PLIES_WITHOUT_WEIGHTS && scan.max_weight <= MANY.into() => {
                    self.scan_window::<u8>(file, window, &scan.records, visitor)
                }
                Width::U32 => self.scan_window::<u32>(file, window, &scan.records, visitor),
                _ => self.scan_window::<u128>(file, window, &scan.records, visitor),
            }
        })
    }

    fn weight_of(&self, file: &ShardFile, mover: &Mover, opponent: &Half) -> Result<u128>;
    /// Checks whatever else than scanning does to show that no position comes twice.
    fn check_distinct(&self, file: &ShardFile, memory: usize) -> Result<()>;
}

/// The part of `wanted` that lies in `held`, counted from the start of `held`.
pub fn overlap(wanted: &Range<u64>, held: &Range<u64>) -> Option<Range<u64>> {
    let start = wanted.start.max(held.start);
    let end = wanted.end.min(held.end);
    (start < end).then(|| start - held.start..end - held.start)
}

/// One pass over a segment.
pub struct Scan {
    pub records: Range<u64>,
    /// A larger dictionary is taken a window at a time, each a pass over the rows.
    pub memory: usize,
    pub max_weight: u128,
}

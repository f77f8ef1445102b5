//! The rows of a tile: the form in which positions pass from one stage to the next.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use base::error::{Error, Result};
use base::simd::Cpu;
use chess::Half;

use super::lanes::{LaneSet, TILE_LANES};
use super::totals::Totals;
use super::weight::Weight;

/// One opponent's positions in a tile.
#[derive(Clone, Copy)]
pub struct Row<'a, W> {
    /// As its owner sees it.
    pub opponent: &'a Half,
    pub lanes: LaneSet,
    /// One for each of the lanes.
    pub weights: &'a [W],
}

impl<W: Weight> Row<'_, W> {
    /// Each position's lane and weight.
    #[inline(always)]
    pub fn cells(&self) -> impl Iterator<Item = (usize, W)> {
        self.lanes.iter().zip(self.weights.iter().copied())
    }
}

/// Tells one dictionary from all others of this process. While it stays the same, so does the
/// opponent of each rank.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct DictionaryId(u64);

impl DictionaryId {
    pub fn new() -> DictionaryId {
        static NEXT: AtomicU64 = AtomicU64::new(0);
        DictionaryId(NEXT.fetch_add(1, Relaxed))
    }
}

/// Some rows of a tile, in the order of their opponents. No row is empty, and no weight is zero.
#[derive(Clone, Copy)]
pub struct Rows<'a, W> {
    pub dictionary: &'a [Half],
    pub dictionary_id: DictionaryId,
    /// Each row's opponent, as its place in the dictionary.
    pub ranks: &'a [u32],
    pub lanes: &'a [LaneSet],
    /// The weights of one row after another.
    pub weights: &'a [W],
}

impl<'a, W: Weight> Rows<'a, W> {
    #[inline(always)]
    pub fn iter(&self) -> impl Iterator<Item = Row<'a, W>> + use<'a, W> {
        let dictionary = self.dictionary;
        let mut rest = self.weights;
        self.ranks.iter().zip(self.lanes).map(
            #[inline(always)]
            move |(&rank, &lanes)| {
                let weights;
                (weights, rest) = rest.split_at(lanes.count());
                Row { opponent: &dictionary[rank as usize], lanes, weights }
            },
        )
    }

    /// In pieces of up to `len` rows.
    #[inline(always)]
    pub fn chunks(&self, len: usize) -> impl Iterator<Item = Rows<'a, W>> + use<'a, W> {
        let all = *self;
        let mut rest = self.weights;
        self.ranks.chunks(len).zip(self.lanes.chunks(len)).map(
            #[inline(always)]
            move |(ranks, lanes)| {
                let cells: u32 = lanes.iter().map(|lanes| lanes.count() as u32).sum();
                let weights;
                (weights, rest) = rest.split_at(cells as usize);
                Rows { ranks, lanes, weights, ..all }
            },
        )
    }

    /// The same positions with other weights.
    #[inline(always)]
    pub fn with<T>(&self, weights: &'a [T]) -> Rows<'a, T> {
        let Rows { dictionary, dictionary_id, ranks, lanes, .. } = *self;
        Rows { dictionary, dictionary_id, ranks, lanes, weights }
    }

    #[inline(always)]
    pub fn outline(&self) -> Outline<'a> {
        Outline { dictionary: self.dictionary, ranks: self.ranks, lanes: self.lanes }
    }

    pub fn positions(&self) -> u64 {
        self.weights.len() as u64
    }

    #[inline(never)]
    pub fn totals(&self, cpu: Cpu) -> Result<Totals> {
        cpu.tuned(
            #[inline(always)]
            || W::totals(self.weights).ok_or_else(Error::overflow),
        )
    }
}

/// As [`Rows`], without weights.
#[derive(Clone, Copy)]
pub struct Outline<'a> {
    pub dictionary: &'a [Half],
    pub ranks: &'a [u32],
    pub lanes: &'a [LaneSet],
}

/// Room for the rows that are handed over at a time.
pub struct RowBuffer<W> {
    ranks: Vec<u32>,
    lanes: Vec<LaneSet>,
    /// Of a fixed length. The first `positions` are in use.
    weights: Vec<W>,
    positions: usize,
}

impl<W: Weight> RowBuffer<W> {
    /// It is full once its weights take this many bytes.
    pub fn new(bytes: usize) -> RowBuffer<W> {
        let weights = vec![W::ZERO; bytes / size_of::<W>() + TILE_LANES];
        RowBuffer { ranks: Vec::new(), lanes: Vec::new(), weights, positions: 0 }
    }

    #[inline(always)]
    pub fn is_full(&self) -> bool {
        self.positions + TILE_LANES > self.weights.len()
    }

    /// Adds the row whose weights `fill` writes and whose lanes it returns, unless that is empty.
    /// The buffer must not be full.
    #[inline(always)]
    pub fn push_with(&mut self, rank: u32, fill: impl FnOnce(&mut [W; TILE_LANES]) -> LaneSet) {
        let room = self.weights[self.positions..].first_chunk_mut();
        let lanes = fill(room.expect("the buffer is not full"));
        if lanes.any() {
            self.ranks.push(rank);
            self.lanes.push(lanes);
            self.positions += lanes.count();
        }
    }

    /// The buffer must not be full.
    #[inline(always)]
    pub fn push(&mut self, rank: u32, lanes: LaneSet, weights: &[W]) {
        self.push_with(rank, |room| {
            room[..weights.len()].copy_from_slice(weights);
            lanes
        });
    }

    /// Hands the rows over, if there are any, and forgets them.
    pub fn drain(
        &mut self,
        dictionary: &[Half],
        dictionary_id: DictionaryId,
        visit: impl FnOnce(Rows<W>) -> Result<()>,
    ) -> Result<()> {
        let weights = &self.weights[..std::mem::take(&mut self.positions)];
        let rows =
            Rows { dictionary, dictionary_id, ranks: &self.ranks, lanes: &self.lanes, weights };
        let outcome = if weights.is_empty() { Ok(()) } else { visit(rows) };
        self.ranks.clear();
        self.lanes.clear();
        outcome
    }
}

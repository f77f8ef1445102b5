//! Tiles: the form in which positions are merged, stored and counted.
//!
//! A ply is a matrix of weights, by group and member. A tile is up to 16 similar groups, one to a
//! *lane*. Each of its rows is one member's weights in those groups, with 0 for no position.

use super::codec::{Cursor, put_number};
use super::layout::{Group, Slice};
use super::manifest::Totals;
use crate::chess::bitboard::squares;
use crate::chess::{Half, Position, Visit, Weighted};
use crate::error::{Error, Result};
use crate::simd::Cpu;
use crate::simd::row::plain;

pub const TILE_LANES: usize = 16;

/// A set of a tile's lanes, one bit each.
pub type LaneSet = u16;

#[inline(always)]
pub fn lanes_of(set: LaneSet) -> impl Iterator<Item = usize> {
    squares(set.into()).map(|bit| bit.index() % TILE_LANES)
}

/// The lanes in which each colour is to move. Only a file of roots mixes them.
pub fn lanes_by_turn(groups: &[Group]) -> [LaneSet; 2] {
    let mut turns = [0; 2];
    for (lane, group) in groups.iter().enumerate() {
        turns[group.split().1 as usize] |= 1 << lane;
    }
    turns
}

/// `u32`, `u64` or `u128`. Whoever picks the type has shown that no sum can pass it.
pub trait Weight: Copy + Default + Ord + From<u8> + Into<u128> {
    const MAX: Self;

    fn truncate(wide: u128) -> Self;

    #[inline(always)]
    fn wrapping_add(self, other: Self) -> Self {
        Self::truncate(self.into().wrapping_add(other.into()))
    }

    /// `None` past 2^128. There are fewer than 2^32 weights.
    #[inline(always)]
    fn sum(weights: &[Self]) -> Option<u128> {
        weights.iter().try_fold(0u128, |sum, &weight| sum.checked_add(weight.into()))
    }

    /// The lanes whose weight is at least `least`.
    #[inline(always)]
    fn lanes_at_least(_: Cpu, row: &Row<Self>, least: u8) -> LaneSet {
        plain::lanes_at_least(row, least.into())
    }

    #[inline(always)]
    fn add_lanes(_: Cpu, sums: &mut Row<Self>, lanes: LaneSet, row: &Row<Self>) {
        for lane in lanes_of(lanes) {
            sums[lane] = sums[lane].wrapping_add(row[lane]);
        }
    }

    /// The weights in `lanes`, each cut down to at most 255, and then anything.
    #[inline(always)]
    fn pack_lanes(_: Cpu, row: &Row<Self>, lanes: LaneSet) -> [u8; TILE_LANES] {
        plain::pack_lanes(row, lanes)
    }
}

impl Weight for u32 {
    const MAX: u32 = u32::MAX;

    #[inline(always)]
    fn truncate(wide: u128) -> u32 {
        wide as u32
    }

    #[inline(always)]
    fn sum(weights: &[u32]) -> Option<u128> {
        Some(weights.iter().map(|&weight| u64::from(weight)).sum::<u64>().into())
    }

    #[inline(always)]
    fn lanes_at_least(cpu: Cpu, row: &Row<u32>, least: u8) -> LaneSet {
        cpu.lanes_at_least(row, least.into())
    }

    #[inline(always)]
    fn add_lanes(cpu: Cpu, sums: &mut Row<u32>, lanes: LaneSet, row: &Row<u32>) {
        cpu.add_lanes(sums, lanes, row);
    }

    #[inline(always)]
    fn pack_lanes(cpu: Cpu, row: &Row<u32>, lanes: LaneSet) -> [u8; TILE_LANES] {
        cpu.pack_lanes(row, lanes)
    }
}

impl Weight for u64 {
    const MAX: u64 = u64::MAX;

    #[inline(always)]
    fn truncate(wide: u128) -> u64 {
        wide as u64
    }
}

impl Weight for u128 {
    const MAX: u128 = u128::MAX;

    #[inline(always)]
    fn truncate(wide: u128) -> u128 {
        wide
    }
}

/// Which [`Weight`] to work with.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Width {
    U32,
    U64,
    U128,
}

impl Width {
    pub fn holding(weight: u128) -> Width {
        match u128::BITS - weight.leading_zeros() {
            ..=u32::BITS => Width::U32,
            33..=u64::BITS => Width::U64,
            _ => Width::U128,
        }
    }
}

pub type Row<W> = [W; TILE_LANES];

/// A weight is coded as a byte. This one stands for itself or more, and the rest is a number.
pub const WIDE: u8 = u8::MAX;

/// Writes a byte for each of a row's `lanes`, and returns their number. It needs room for 16.
#[inline(always)]
pub fn put_bytes<W: Weight>(cpu: Cpu, out: &mut [u8], row: &Row<W>, lanes: LaneSet) -> usize {
    out[..TILE_LANES].copy_from_slice(&W::pack_lanes(cpu, row, lanes));
    lanes.count_ones() as usize
}

/// Writes the rest of each weight in `lanes` that is [`WIDE`], and returns the length.
#[inline(always)]
pub fn put_rests<W: Weight>(cpu: Cpu, out: &mut [u8], row: &Row<W>, lanes: LaneSet) -> usize {
    let mut len = 0;
    for lane in lanes_of(lanes & W::lanes_at_least(cpu, row, WIDE)) {
        len += put_number(&mut out[len..], row[lane].into() - u128::from(WIDE));
    }
    len
}

/// The weight that a byte stands for. `None` if its rest is malformed.
#[inline(always)]
pub fn take_weight(byte: u8, rests: &mut Cursor) -> Option<u128> {
    if byte == WIDE { rests.number()?.checked_add(WIDE.into()) } else { Some(byte.into()) }
}

/// Some rows of a tile, in the order of their members. No row is empty.
#[derive(Clone, Copy)]
pub struct Rows<'a, W> {
    /// Members, as their owner sees them.
    pub dictionary: &'a [Half],
    /// Each row's member, as its place in the dictionary.
    pub ranks: &'a [u32],
    pub lanes: &'a [LaneSet],
    pub weights: &'a [Row<W>],
}

impl<'a, W: Weight> Rows<'a, W> {
    #[inline(always)]
    pub fn iter(&self) -> impl Iterator<Item = (&'a Half, LaneSet, &'a Row<W>)> {
        let rows = self.ranks.iter().zip(self.lanes).zip(self.weights);
        rows.map(|((&rank, &lanes), weights)| (&self.dictionary[rank as usize], lanes, weights))
    }

    #[inline(always)]
    pub fn positions(&self) -> u64 {
        self.lanes.iter().map(|lanes| u64::from(lanes.count_ones())).sum()
    }

    #[inline(never)]
    pub fn totals(&self, cpu: Cpu) -> Result<Totals> {
        cpu.tuned(
            #[inline(always)]
            || self.add_up(),
        )
    }

    #[inline(always)]
    fn add_up(&self) -> Result<Totals> {
        let weights = self.weights.as_flattened();
        let mut once = 0u32;
        let mut max_weight = W::default();
        for &weight in weights {
            once += u32::from(weight == W::from(1));
            max_weight = max_weight.max(weight);
        }
        Ok(Totals {
            unique: self.positions(),
            paths: W::sum(weights).ok_or_else(Error::overflow)?,
            once: once.into(),
            max_weight: max_weight.into(),
        })
    }
}

/// Room for the rows that are handed over at a time: few enough to stay in the first cache.
pub struct RowBuffer<W> {
    ranks: [u32; BUFFERED_ROWS],
    lanes: [LaneSet; BUFFERED_ROWS],
    weights: [Row<W>; BUFFERED_ROWS],
    len: usize,
}

pub const BUFFERED_ROWS: usize = 128;

impl<W: Weight> RowBuffer<W> {
    pub fn new() -> Box<Self> {
        Box::new(RowBuffer {
            ranks: [0; BUFFERED_ROWS],
            lanes: [0; BUFFERED_ROWS],
            weights: [Row::default(); BUFFERED_ROWS],
            len: 0,
        })
    }

    #[inline(always)]
    pub fn is_full(&self) -> bool {
        self.len == BUFFERED_ROWS
    }

    /// Keeps a row unless it is empty. The buffer must not be full.
    #[inline(always)]
    pub fn push(&mut self, rank: u32, lanes: LaneSet, weights: Row<W>) {
        self.ranks[self.len] = rank;
        self.lanes[self.len] = lanes;
        self.weights[self.len] = weights;
        self.len += usize::from(lanes != 0);
    }

    #[inline(always)]
    pub fn take<'a>(&'a mut self, dictionary: &'a [Half]) -> Rows<'a, W> {
        let len = std::mem::take(&mut self.len);
        Rows {
            dictionary,
            ranks: &self.ranks[..len],
            lanes: &self.lanes[..len],
            weights: &self.weights[..len],
        }
    }
}

/// Receives positions tile by tile.
pub trait TileVisitor {
    /// Merging announces each segment, with its whole dictionary.
    fn segment(&mut self, _slice: Slice, _dictionary: &[Half]) -> Result<()> {
        Ok(())
    }

    /// Starts a tile, with a group for each lane in use.
    fn tile(&mut self, groups: &[Group]) -> Result<()>;

    fn rows<W: Weight>(&mut self, rows: Rows<W>) -> Result<()>;
}

/// For when the totals are all that is wanted.
pub struct Discard;

impl TileVisitor for Discard {
    fn tile(&mut self, _: &[Group]) -> Result<()> {
        Ok(())
    }

    fn rows<W: Weight>(&mut self, _: Rows<W>) -> Result<()> {
        Ok(())
    }
}

/// Spells tiles out as positions.
#[derive(Default)]
pub struct Unpacked {
    /// Each lane's positions, but for the waiting side.
    movers: Vec<Position>,
    batch: Vec<Weighted>,
}

impl Unpacked {
    pub fn set_tile(&mut self, groups: &[Group]) {
        self.movers.clear();
        for group in groups {
            let (us, turn) = group.split();
            self.movers.push(Position { us, them: Half::default(), turn });
        }
    }

    #[inline(always)]
    pub fn positions<W: Weight>(&mut self, rows: Rows<W>) -> &[Weighted] {
        self.batch.clear();
        for (member, lanes, weights) in rows.iter() {
            let them = member.flipped();
            for lane in lanes_of(lanes) {
                let position = Position { them, ..self.movers[lane] };
                self.batch.push(Weighted { position, weight: weights[lane].into() });
            }
        }
        &self.batch
    }
}

/// Hands tiles to a visitor of positions.
pub struct AsPositions<'a> {
    unpacked: Unpacked,
    visit: Visit<'a>,
}

impl<'a> AsPositions<'a> {
    pub fn new(visit: Visit<'a>) -> AsPositions<'a> {
        AsPositions { unpacked: Unpacked::default(), visit }
    }
}

impl TileVisitor for AsPositions<'_> {
    fn tile(&mut self, groups: &[Group]) -> Result<()> {
        self.unpacked.set_tile(groups);
        Ok(())
    }

    fn rows<W: Weight>(&mut self, rows: Rows<W>) -> Result<()> {
        (self.visit)(self.unpacked.positions(rows))
    }
}

/// A visitor, and a function that is told of the positions in each call and may stop the scan.
pub struct Reporting<'a, V, F>(pub &'a mut V, pub F);

impl<V: TileVisitor, F: Fn(u64) -> Result<()>> TileVisitor for Reporting<'_, V, F> {
    fn tile(&mut self, groups: &[Group]) -> Result<()> {
        self.0.tile(groups)
    }

    fn rows<W: Weight>(&mut self, rows: Rows<W>) -> Result<()> {
        (self.1)(rows.positions())?;
        self.0.rows(rows)
    }
}

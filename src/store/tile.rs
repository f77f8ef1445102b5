//! Tiles: the form in which positions are merged, stored and counted.
//!
//! A ply is a matrix of weights, by group and member. A tile is up to 16 similar groups, one to a
//! *lane*. Each of its rows is one member's weights in those groups, with 0 for no position.

use std::ops::{BitAnd, BitOr};

use super::layout::{Group, Slice};
use super::manifest::Totals;
use crate::chess::bitboard::squares;
use crate::chess::{Half, Position, Visit, Weighted};
use crate::error::{Error, Result};

pub const TILE_LANES: usize = 16;

/// A set of a tile's lanes, one bit each.
pub type LaneSet = u16;

#[inline(always)]
pub fn lanes_of(set: LaneSet) -> impl Iterator<Item = usize> {
    squares(set.into()).map(|bit| bit.index() % TILE_LANES)
}

/// `u32`, `u64` or `u128`. Whoever picks the type has shown that no sum can pass it.
pub trait Weight:
    Copy + Default + Ord + From<u8> + Into<u128> + BitAnd<Output = Self> + BitOr<Output = Self>
{
    const MAX: Self;

    fn truncate(wide: u128) -> Self;
    fn wrapping_add(self, other: Self) -> Self;
    /// `None` past 2^128. There are fewer than 2^32 weights.
    fn sum(weights: &[Self]) -> Option<u128>;
}

macro_rules! weight {
    ($type:ty, |$weights:ident| $sum:expr) => {
        impl Weight for $type {
            const MAX: $type = <$type>::MAX;

            #[inline(always)]
            fn truncate(wide: u128) -> $type {
                wide as $type
            }

            #[inline(always)]
            fn wrapping_add(self, other: $type) -> $type {
                <$type>::wrapping_add(self, other)
            }

            #[inline(always)]
            fn sum($weights: &[$type]) -> Option<u128> {
                $sum
            }
        }
    };
}

weight!(u32, |weights| Some(weights.iter().map(|&one| u64::from(one)).sum::<u64>().into()));
weight!(u64, |weights| Some(weights.iter().map(|&one| u128::from(one)).sum()));
weight!(u128, |weights| weights.iter().try_fold(0u128, |sum, &one| sum.checked_add(one)));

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

/// The lanes of a row that hold a position.
#[inline(always)]
pub fn live_lanes<W: Weight>(row: &Row<W>) -> LaneSet {
    let mut lanes = 0;
    for (lane, &weight) in row.iter().enumerate() {
        lanes |= LaneSet::from(weight != W::default()) << lane;
    }
    lanes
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

    #[inline(always)]
    pub fn totals(&self) -> Result<Totals> {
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

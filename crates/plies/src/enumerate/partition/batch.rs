//! What the router is handed: parts of rows whose lanes all stand for the same halves.

use std::borrow::Cow;

use chess::{Color, Half};
use tiles::{LaneSet, Mover, Rows, Weight, Width};

use super::aliases::Source;
use crate::enumerate::parcel::Kind;

/// Some lanes of a row, on their way to a mover of the new ply.
#[derive(Clone, Copy)]
pub struct Entry {
    pub lanes: LaneSet,
    /// The row's place in its [`Cells`], and its opponent's in the dictionary.
    pub row: u32,
    pub rank: u32,
}

pub struct Batch<'a> {
    pub kind: Kind,
    /// One for each lane that an entry uses.
    pub halves: &'a [Half],
    /// In the order of their ranks.
    pub entries: &'a [Entry],
    pub cells: &'a Cells<'a>,
    /// The mover of each rank.
    pub mover_of: &'a dyn Fn(u32) -> Mover,
    /// Without it, movers are spelled out in each parcel.
    pub source: Option<Source>,
}

/// The weights of some rows, each of which can be found at once.
pub enum Cells<'a> {
    /// For a ply without weights: each row's lanes that are reached once.
    Once(Vec<LaneSet>),
    Narrow(Indexed<'a, u32>),
    Wide(Indexed<'a, u128>),
}

pub struct Indexed<'a, W: Weight> {
    lanes: &'a [LaneSet],
    starts: Vec<u32>,
    weights: Cow<'a, [W]>,
}

impl<W: Weight> Indexed<'_, W> {
    /// A row's lanes, and the weights from its first on.
    #[inline(always)]
    pub fn row(&self, row: u32) -> (LaneSet, &[W]) {
        (self.lanes[row as usize], &self.weights[self.starts[row as usize] as usize..])
    }
}

impl<'a> Cells<'a> {
    #[inline(always)]
    pub fn of_rows<W: Weight>(rows: Rows<'a, W>, no_weights: bool) -> Cells<'a> {
        Cells::new(rows.lanes, rows.weights, no_weights)
    }

    #[inline(always)]
    pub fn new<W: Weight>(lanes: &'a [LaneSet], weights: &'a [W], no_weights: bool) -> Cells<'a> {
        let mut start = 0;
        if no_weights {
            let mut once = Vec::with_capacity(lanes.len());
            for &lanes in lanes {
                once.push(W::lanes_reached_once(&weights[start..], lanes));
                start += lanes.count();
            }
            return Cells::Once(once);
        }
        let mut starts = Vec::with_capacity(lanes.len());
        for lanes in lanes {
            starts.push(start as u32);
            start += lanes.count();
        }
        if size_of::<W>() <= size_of::<u32>() || Width::holding(W::union(weights)) == Width::U32 {
            return Cells::Narrow(Indexed { lanes, starts, weights: W::converted(weights) });
        }
        Cells::Wide(Indexed { lanes, starts, weights: W::converted(weights) })
    }

    pub fn weight_at(&self, row: u32, lane: usize) -> u128 {
        fn in_row<W: Weight>((lanes, weights): (LaneSet, &[W]), lane: usize) -> u128 {
            weights[lanes.place_of(lane)].into()
        }
        match self {
            Cells::Once(once) if once[row as usize].has(lane) => 1,
            Cells::Once(_) => tiles::MANY.into(),
            Cells::Narrow(rows) => in_row(rows.row(row), lane),
            Cells::Wide(rows) => in_row(rows.row(row), lane),
        }
    }
}

/// The lanes of a tile in which each colour is to move.
#[derive(Default)]
pub struct Turns([LaneSet; 2]);

impl Turns {
    pub fn of(movers: &[Mover]) -> Turns {
        let mut turns = Turns::default();
        for (lane, mover) in movers.iter().enumerate() {
            turns.0[mover.turn() as usize] |= LaneSet::of(lane);
        }
        turns
    }

    /// The colours that have any lanes.
    pub fn iter(&self) -> impl Iterator<Item = (Color, LaneSet)> + use<> {
        Color::BOTH.into_iter().zip(self.0).filter(|&(_, lanes)| lanes.any())
    }
}

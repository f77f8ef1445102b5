//! Takes from a parcel what one portion of a shard has use for.

use chess::Half;
use tiles::LaneSet;

use super::portion::{Merge, Portion};
use crate::enumerate::parcel::{Kind, ParcelColumn, Received};
use crate::enumerate::quiet::each_quiet_move;

/// The columns, patterns and weights that are left of a parcel.
#[derive(Default)]
pub struct Sifted {
    columns: Vec<ParcelColumn>,
    patterns: Vec<LaneSet>,
    cells: usize,
    planes: Vec<u8>,
}

impl Sifted {
    pub fn new(parcel: &Received, merge: &Merge, portion: Portion) -> Sifted {
        let useful = useful_lanes(parcel, merge, portion);
        let mut starts = vec![0];
        for lanes in parcel.patterns {
            starts.push(starts[starts.len() - 1] + lanes.count());
        }

        let mut sifted = Sifted::default();
        let mut kept_cells = Vec::new();
        let mut new_numbers = vec![None; parcel.patterns.len()];
        for &ParcelColumn { mover, pattern } in parcel.columns {
            let pattern = usize::from(pattern);
            let lanes = parcel.patterns[pattern];
            if !(lanes & useful).any() || !merge.has_mover(portion.slice, &mover) {
                continue;
            }
            let pattern = *new_numbers[pattern].get_or_insert_with(|| {
                for (cell, lane) in (starts[pattern]..).zip(lanes.iter()) {
                    kept_cells.extend(useful.has(lane).then_some(cell));
                }
                sifted.patterns.push(lanes & useful);
                sifted.patterns.len() as u8 - 1
            });
            sifted.columns.push(ParcelColumn { mover, pattern });
        }
        sifted.cells = kept_cells.len();
        for plane in parcel.planes.chunks(parcel.cells) {
            sifted.planes.extend(kept_cells.iter().map(|&cell| plane[cell]));
        }
        sifted
    }

    /// What is left, as a parcel, unless that is nothing.
    pub fn in_place_of<'a>(&'a self, parcel: &Received<'a>) -> Option<Received<'a>> {
        let used = LaneSet::union(self.patterns.iter().copied());
        let Sifted { columns, patterns, cells, planes } = self;
        used.any().then_some(Received { used, columns, patterns, cells: *cells, planes, ..*parcel })
    }
}

fn useful_lanes(parcel: &Received, merge: &Merge, portion: Portion) -> LaneSet {
    let is_useful = |half: &Half| match parcel.kind {
        Kind::Children => merge.has_opponent(portion.slice, half),
        Kind::Parents if portion.sifts_parents => {
            let is_inside = merge.filter_for(half, portion.slice);
            let mut leads_in = false;
            each_quiet_move(half, 0, |from, to| {
                leads_in = leads_in || is_inside(&half.moved(from, to))
            });
            leads_in
        }
        Kind::Parents => true,
    };
    let useful = parcel.used.iter().filter(|&lane| is_useful(&parcel.halves[lane]));
    LaneSet::union(useful.map(LaneSet::of))
}

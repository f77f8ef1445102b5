//! Takes from a parcel what one part of a shard has use for.

use chess::Half;
use tiles::{LaneSet, lanes_of};

use super::part::{Merge, Part};
use crate::enumerate::parcel::{Kind, Line, Received};
use crate::enumerate::quiet::each_step;

/// The lines, patterns and weights that are left of a parcel.
#[derive(Default)]
pub struct Sifted {
    lines: Vec<Line>,
    patterns: Vec<LaneSet>,
    cells: usize,
    planes: Vec<u8>,
}

impl Sifted {
    pub fn new(parcel: &Received, merge: &Merge, part: Part) -> Sifted {
        let useful = useful_lanes(parcel, merge, part);
        let mut starts = vec![0];
        for lanes in parcel.patterns {
            starts.push(starts[starts.len() - 1] + lanes.count_ones() as usize);
        }

        let mut sifted = Sifted::default();
        let mut kept_cells = Vec::new();
        let mut new_numbers = vec![None; parcel.patterns.len()];
        for &Line { group, pattern } in parcel.lines {
            let pattern = usize::from(pattern);
            let lanes = parcel.patterns[pattern];
            if lanes & useful == 0 || !part.slice.has_group(&group) {
                continue;
            }
            let pattern = *new_numbers[pattern].get_or_insert_with(|| {
                for (cell, lane) in (starts[pattern]..).zip(lanes_of(lanes)) {
                    kept_cells.extend((useful >> lane & 1 == 1).then_some(cell));
                }
                sifted.patterns.push(lanes & useful);
                sifted.patterns.len() as u8 - 1
            });
            sifted.lines.push(Line { group, pattern });
        }
        sifted.cells = kept_cells.len();
        for plane in parcel.planes.chunks(parcel.cells) {
            sifted.planes.extend(kept_cells.iter().map(|&cell| plane[cell]));
        }
        sifted
    }

    /// What is left, as a parcel, unless that is nothing.
    pub fn in_place_of<'a>(&'a self, parcel: &Received<'a>) -> Option<Received<'a>> {
        let used = self.patterns.iter().fold(0, |used, lanes| used | lanes);
        let Sifted { lines, patterns, cells, planes } = self;
        (used != 0).then_some(Received { used, lines, patterns, cells: *cells, planes, ..*parcel })
    }
}

fn useful_lanes(parcel: &Received, merge: &Merge, part: Part) -> LaneSet {
    let is_useful = |half: &Half| match parcel.kind {
        Kind::Members => part.slice.has_member(half),
        Kind::Movers if part.sifts_movers => {
            let is_inside = merge.filter_for(half, part.slice);
            let mut leads_in = false;
            each_step(half, 0, |from, to| leads_in = leads_in || is_inside(&half.moved(from, to)));
            leads_in
        }
        Kind::Movers => true,
    };
    let useful = lanes_of(parcel.used).filter(|&lane| is_useful(&parcel.roster[lane]));
    useful.fold(0, |lanes, lane| lanes | 1 << lane)
}

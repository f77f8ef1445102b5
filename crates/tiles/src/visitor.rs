//! Whatever receives a ply's positions: a file, the next ply, a count or a check.

use base::error::Result;
use chess::{Half, Position, Visit, Weighted};

use super::{LaneSet, Mover, MoverRange, Outline, PartRange, Rows, Signature, Slice, Weight};

/// Receives positions tile by tile.
pub trait TileVisitor {
    /// Merging announces each segment, with its whole dictionary.
    fn segment(&mut self, _slice: Slice, _dictionary: &[Half]) -> Result<()> {
        Ok(())
    }

    /// False if a tile has nothing for it, so that a scan may leave the rows unread.
    fn wants(&self, _movers: &[Mover]) -> bool {
        true
    }

    /// False for each opponent whose rows have nothing for it, so that a scan may leave those out.
    fn wanted_opponents(&self, dictionary: &[Half]) -> Vec<bool> {
        vec![true; dictionary.len()]
    }

    /// Starts a tile, with a mover for each lane in use.
    fn tile(&mut self, movers: &[Mover]) -> Result<()>;

    fn rows<W: Weight>(&mut self, rows: Rows<W>) -> Result<()>;

    /// Itself, if it can take rows without weights as plain bits, which need not be spelled out.
    fn as_bit_visitor(&mut self) -> Option<&mut dyn BitVisitor> {
        None
    }
}

/// A row without weights: its opponent's rank, the lanes that are reached, and those that are reached again.
pub type RowBits = (u32, LaneSet, LaneSet);

/// Receives several tiles side by side, each in one of [`crate::WideLanes::TILES`] parts.
pub trait BitVisitor {
    /// Starts a tile in a part, and so ends the one that was there.
    fn bit_tile(&mut self, part: usize, movers: &[Mover]) -> Result<()>;

    fn bit_rows(&mut self, part: usize, rows: &[RowBits]);
}

/// Any visitor, behind a pointer. Scans and merges call it once for many rows, so they take this
/// and are compiled only once.
pub trait AnyVisitor {
    fn any_segment(&mut self, slice: Slice, dictionary: &[Half]) -> Result<()>;
    fn any_wants(&self, movers: &[Mover]) -> bool;
    fn any_wanted_opponents(&self, dictionary: &[Half]) -> Vec<bool>;
    fn any_bit_visitor(&mut self) -> Option<&mut dyn BitVisitor>;
    fn any_tile(&mut self, movers: &[Mover]) -> Result<()>;
    fn one_or_many_rows(&mut self, rows: Rows<u8>) -> Result<()>;
    fn narrow_rows(&mut self, rows: Rows<u32>) -> Result<()>;
    fn wide_rows(&mut self, rows: Rows<u128>) -> Result<()>;
}

impl<V: TileVisitor> AnyVisitor for V {
    fn any_segment(&mut self, slice: Slice, dictionary: &[Half]) -> Result<()> {
        self.segment(slice, dictionary)
    }

    fn any_bit_visitor(&mut self) -> Option<&mut dyn BitVisitor> {
        self.as_bit_visitor()
    }

    fn any_wants(&self, movers: &[Mover]) -> bool {
        self.wants(movers)
    }

    fn any_wanted_opponents(&self, dictionary: &[Half]) -> Vec<bool> {
        self.wanted_opponents(dictionary)
    }

    fn any_tile(&mut self, movers: &[Mover]) -> Result<()> {
        self.tile(movers)
    }

    fn one_or_many_rows(&mut self, rows: Rows<u8>) -> Result<()> {
        self.rows(rows)
    }

    fn narrow_rows(&mut self, rows: Rows<u32>) -> Result<()> {
        self.rows(rows)
    }

    fn wide_rows(&mut self, rows: Rows<u128>) -> Result<()> {
        self.rows(rows)
    }
}

impl TileVisitor for dyn AnyVisitor + '_ {
    fn segment(&mut self, slice: Slice, dictionary: &[Half]) -> Result<()> {
        self.any_segment(slice, dictionary)
    }

    fn tile(&mut self, movers: &[Mover]) -> Result<()> {
        self.any_tile(movers)
    }

    fn rows<W: Weight>(&mut self, rows: Rows<W>) -> Result<()> {
        match size_of::<W>() {
            1 => self.one_or_many_rows(rows.with(&W::converted(rows.weights))),
            4 => self.narrow_rows(rows.with(&W::converted(rows.weights))),
            _ => self.wide_rows(rows.with(&W::converted(rows.weights))),
        }
    }
}

/// Gives each position a value below 2^22.
pub trait Appraiser {
    /// The memory that it takes for each row and for each position of a call.
    const ROW_BYTES: usize;
    const POSITION_BYTES: usize;

    /// Writes the values of one row after another.
    fn appraise(&mut self, movers: &[Mover], rows: Outline, values: &mut [u32]) -> Result<()>;
}

/// For when the totals are all that is wanted.
pub struct Discard;

impl TileVisitor for Discard {
    fn tile(&mut self, _: &[Mover]) -> Result<()> {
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
    /// A batch ends with the row that brings it to this many positions, and so stays in the cache.
    const BATCH: usize = 512;

    pub fn set_tile(&mut self, movers: &[Mover]) {
        self.movers.clear();
        self.movers.extend(movers.iter().map(|mover| mover.with(&Half::default())));
    }

    #[inline(always)]
    pub fn each_batch<W: Weight>(&mut self, rows: Rows<W>, visit: Visit) -> Result<()> {
        self.batch.clear();
        for row in rows.iter() {
            if self.batch.len() >= Unpacked::BATCH {
                visit(&self.batch)?;
                self.batch.clear();
            }
            let them = row.opponent.flipped();
            for (lane, weight) in row.cells() {
                let position = Position { them, ..self.movers[lane] };
                self.batch.push(Weighted { position, weight: weight.into() });
            }
        }
        visit(&self.batch)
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
    fn tile(&mut self, movers: &[Mover]) -> Result<()> {
        self.unpacked.set_tile(movers);
        Ok(())
    }

    fn rows<W: Weight>(&mut self, rows: Rows<W>) -> Result<()> {
        self.unpacked.each_batch(rows, self.visit)
    }
}

/// A visitor, and a function that is told of the positions in each call and may stop the scan.
pub struct Reporting<'a>(pub &'a mut dyn AnyVisitor, pub &'a dyn Fn(u64) -> Result<()>);

impl TileVisitor for Reporting<'_> {
    fn wants(&self, movers: &[Mover]) -> bool {
        self.0.any_wants(movers)
    }

    fn wanted_opponents(&self, dictionary: &[Half]) -> Vec<bool> {
        self.0.any_wanted_opponents(dictionary)
    }

    fn tile(&mut self, movers: &[Mover]) -> Result<()> {
        self.0.tile(movers)
    }

    fn rows<W: Weight>(&mut self, rows: Rows<W>) -> Result<()> {
        (self.1)(rows.positions())?;
        self.0.rows(rows)
    }
}

/// Hands on only the positions of a part.
pub struct WithinRange<'a> {
    visitor: &'a mut dyn AnyVisitor,
    range: PartRange,
    movers: Vec<Mover>,
}

impl<'a> WithinRange<'a> {
    pub fn new(visitor: &'a mut dyn AnyVisitor, range: PartRange) -> WithinRange<'a> {
        WithinRange { visitor, range, movers: Vec::new() }
    }
}

impl TileVisitor for WithinRange<'_> {
    fn tile(&mut self, movers: &[Mover]) -> Result<()> {
        self.movers = movers.to_vec();
        self.visitor.tile(movers)
    }

    fn rows<W: Weight>(&mut self, rows: Rows<W>) -> Result<()> {
        let mut ranks = Vec::new();
        let mut lanes = Vec::new();
        let mut weights = Vec::new();
        // Rows of one signature come together.
        let mut range = MoverRange::NONE;
        let mut wanted = LaneSet::NONE;
        for (&rank, row) in rows.ranks.iter().zip(rows.iter()) {
            let of_row = self.range.movers_against(Signature::of(row.opponent));
            if of_row != range {
                range = of_row;
                wanted = LaneSet::having(&self.movers, |mover| range.has(&mover.men()));
            }
            if (row.lanes & wanted).any() {
                ranks.push(rank);
                lanes.push(row.lanes & wanted);
                let cells = row.cells().filter(|&(lane, _)| wanted.has(lane));
                weights.extend(cells.map(|(_, weight)| weight));
            }
        }
        self.visitor.rows(Rows { ranks: &ranks, lanes: &lanes, weights: &weights, ..rows })
    }
}

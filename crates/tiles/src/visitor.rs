//! Whatever receives a ply's positions: a file, the next ply, a count or a check.

use base::error::Result;
use chess::{Half, Position, Visit, Weighted};

use super::{Group, Outline, Rows, Slice, Weight};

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

/// Gives each position a value below 2^22.
pub trait Appraiser {
    /// The memory that it takes for each row and for each position of a call.
    const ROW_BYTES: usize;
    const POSITION_BYTES: usize;

    /// Writes the values of one row after another.
    fn appraise(&mut self, groups: &[Group], rows: Outline, values: &mut [u32]) -> Result<()>;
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
    /// A batch ends with the row that brings it to this many positions, and so stays in the cache.
    const BATCH: usize = 512;

    pub fn set_tile(&mut self, groups: &[Group]) {
        self.movers.clear();
        self.movers.extend(groups.iter().map(|group| group.with(&Half::default())));
    }

    #[inline(always)]
    pub fn each_batch<W: Weight>(&mut self, rows: Rows<W>, visit: Visit) -> Result<()> {
        self.batch.clear();
        for row in rows.iter() {
            if self.batch.len() >= Unpacked::BATCH {
                visit(&self.batch)?;
                self.batch.clear();
            }
            let them = row.member.flipped();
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
    fn tile(&mut self, groups: &[Group]) -> Result<()> {
        self.unpacked.set_tile(groups);
        Ok(())
    }

    fn rows<W: Weight>(&mut self, rows: Rows<W>) -> Result<()> {
        self.unpacked.each_batch(rows, self.visit)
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

/// Hands on rows whose weights stop at [`CAP`](super::CAP).
pub struct Capping<'a, V>(pub &'a mut V);

impl<V: TileVisitor> TileVisitor for Capping<'_, V> {
    fn tile(&mut self, groups: &[Group]) -> Result<()> {
        self.0.tile(groups)
    }

    fn rows<W: Weight>(
        &mut self,
        Rows { dictionary, ranks, lanes, weights }: Rows<W>,
    ) -> Result<()> {
        self.0.rows(Rows { dictionary, ranks, lanes, weights: &W::converted::<u8>(weights) })
    }
}

//! perft(2), where nearly all counting time goes. Positions that share the mover's half and the
//! waiting king's square are counted together by [`sliced`]. Where there are too few of them,
//! [`scalar`] counts each on its own.

mod bare_king;
mod batch;
mod mobility;
mod scalar;
mod sliced;
mod tile;

use self::batch::{Batch, BatchCounter};
use self::sliced::MAX_LANES;
use self::tile::HeldTile;
use crate::block::{Group, Rows, Weight, Width};
use crate::chess::Weighted;
use crate::error::Result;
use crate::perft::Tally;
use crate::simd::Cpu;

/// Loose positions are collected up to this many before they are sorted into batches.
const MAX_LOOSE: usize = 1 << 14;

/// The sum of weight x perft(2) over whatever it is fed.
pub struct TwoPlies {
    counter: BatchCounter,
    tile: HeldTile,
    loose: Vec<Weighted>,
}

impl TwoPlies {
    /// Adds to `tally`. It holds about `memory` bytes of a tile's rows, to put them in its own order.
    pub fn new(cpu: Cpu, memory: usize, tally: Tally) -> TwoPlies {
        let counter = BatchCounter::new(cpu, tally);
        TwoPlies { counter, tile: HeldTile::new(memory), loose: Vec::new() }
    }

    pub fn set_tile(&mut self, groups: &[Group]) -> Result<()> {
        self.tile.count(&mut self.counter)?;
        groups.clone_into(&mut self.tile.groups);
        Ok(())
    }

    /// Takes rows of the current tile.
    pub fn add_rows<W: Weight>(&mut self, rows: Rows<W>) -> Result<()> {
        for some in rows.chunks(HeldTile::ROWS_AT_A_TIME) {
            if Width::holding(W::union(some.weights)) > Width::U32 {
                self.add_wide_rows(some)?;
                continue;
            }
            self.tile.hold(some);
            if self.tile.is_full() {
                self.tile.count(&mut self.counter)?;
            }
        }
        Ok(())
    }

    fn add_wide_rows<W: Weight>(&mut self, rows: Rows<W>) -> Result<()> {
        for row in rows.iter() {
            for (lane, weight) in row.cells() {
                let position = self.tile.groups[lane].with(row.member);
                self.add(Weighted { position, weight: weight.into() })?;
            }
        }
        Ok(())
    }

    /// Takes a position that belongs to no tile.
    #[inline(always)]
    pub fn add(&mut self, one: Weighted) -> Result<()> {
        self.loose.push(one);
        if self.loose.len() == MAX_LOOSE { self.count_loose() } else { Ok(()) }
    }

    /// A hash brings likely batches together. Whether positions share one is decided in full.
    fn count_loose(&mut self) -> Result<()> {
        let place = |(index, one): (usize, &Weighted)| {
            let hash = one.position.us.quick_hash() ^ one.position.them.king().index() as u64;
            (hash as u32).wrapping_mul(MAX_LOOSE as u32) | index as u32
        };
        let mut order: Vec<u32> = self.loose.iter().enumerate().map(place).collect();
        order.sort_unstable();
        let mut batch = Box::<Batch<u128>>::default();
        let mut king = 0;
        for place in order {
            let Weighted { position, weight } = &self.loose[place as usize % MAX_LOOSE];
            let fits = position.us == batch.mover && position.them.kings() == king;
            if !fits || batch.members.len() == MAX_LANES {
                self.counter.count(&mut batch)?;
                batch.set_mover(position.us);
                king = position.them.kings();
            }
            batch.push(&position.them.flipped(), *weight);
        }
        self.loose.clear();
        self.counter.count(&mut batch)
    }

    pub fn finish(mut self) -> Result<Tally> {
        self.tile.count(&mut self.counter)?;
        self.count_loose()?;
        Ok(self.counter.tally)
    }
}

//! A few positions that stand for many.

use base::error::Result;
use chess::Half;

use super::{Mover, Rows, TileVisitor, Weight};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Sampled {
    pub mover: Mover,
    pub opponent: Half,
    /// The positions in its row. The fuller a row, the less each of them costs.
    pub fill: u8,
}

/// Picks positions at random gaps. Whenever it has too many, it drops every other one and doubles
/// the gap, so the picks stay even without the total being known. The same rows give the same picks.
pub struct Sampler {
    pub picks: Vec<Sampled>,
    movers: Vec<Mover>,
    mean_gap: u64,
    /// The positions to pass over before the next pick.
    gap: u64,
    rng: fastrand::Rng,
}

impl Sampler {
    pub const MAX_PICKS: usize = 1 << 12;

    /// It makes its most picks only if there are at least so many positions.
    pub fn expecting(positions: u64) -> Sampler {
        let mean_gap = (positions / Sampler::MAX_PICKS as u64).max(1);
        let rng = fastrand::Rng::with_seed(0);
        Sampler { picks: Vec::new(), movers: Vec::new(), mean_gap, gap: mean_gap / 2, rng }
    }

    fn pick(&mut self, sampled: Sampled) {
        self.picks.push(sampled);
        if self.picks.len() == Sampler::MAX_PICKS {
            self.picks = self.picks.iter().copied().skip(1).step_by(2).collect();
            self.mean_gap *= 2;
        }
        self.gap += self.rng.u64(1..2 * self.mean_gap);
    }
}

impl TileVisitor for Sampler {
    fn tile(&mut self, movers: &[Mover]) -> Result<()> {
        movers.clone_into(&mut self.movers);
        Ok(())
    }

    #[inline(always)]
    fn rows<W: Weight>(&mut self, rows: Rows<W>) -> Result<()> {
        for (&rank, &lanes) in rows.ranks.iter().zip(rows.lanes) {
            let fill = lanes.count() as u32;
            while self.gap < fill.into() {
                let lane = lanes.iter().nth(self.gap as usize).unwrap_or_default();
                let opponent = rows.dictionary[rank as usize];
                self.pick(Sampled { mover: self.movers[lane], opponent, fill: fill as u8 });
            }
            self.gap -= u64::from(fill);
        }
        Ok(())
    }
}

//! How many positions of a ply have which weights.

use base::error::Result;
use base::fs::sealed::decimal;
use base::runtime::Context;
use serde::Serialize;
use store::FinishedPly;

/// The positions with weights from `from` to `to`.
#[derive(Clone, Copy, Debug, Serialize)]
#[non_exhaustive]
pub struct Bin {
    /// The least weight.
    #[serde(with = "decimal")]
    pub from: u128,
    /// The greatest weight.
    #[serde(with = "decimal")]
    pub to: u128,
    /// The number of positions.
    pub positions: u64,
}

impl Bin {
    /// The weights in a few characters, such as `4-7` or `from 2^30`.
    pub fn label(&self) -> String {
        match self.from.ilog2() {
            0 => "1".into(),
            1..20 => format!("{}-{}", self.from, self.to),
            power => format!("from 2^{power}"),
        }
    }
}

/// Bins that double in width, from the lightest position to the heaviest.
pub fn histogram(context: &Context, ply: &FinishedPly) -> Result<Vec<Bin>> {
    let parts = ply.expect_weights()?.fold(
        context,
        "histogram",
        || [0u64; 128],
        |counts, batch| {
            batch.iter().for_each(|one| counts[one.weight.ilog2() as usize] += 1);
            Ok(())
        },
    )?;
    let bin = |power: usize| Bin {
        from: 1 << power,
        to: u128::MAX >> (127 - power),
        positions: parts.iter().map(|counts| counts[power]).sum(),
    };
    let bins = (0..128).map(bin).take_while(|bin| bin.from <= ply.manifest.totals.max_weight);
    Ok(bins.skip_while(|bin| bin.positions == 0).collect())
}

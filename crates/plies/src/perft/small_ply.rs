//! Plies that are so small that they are made in memory, as their files would take longer.

use base::error::Result;
use base::runtime::{Context, WorkerUse, add};
use chess::hash::QuickMap;
use chess::{Position, Weighted};
use store::FinishedPly;

/// A ply that more moves lead to is quicker to merge through files.
const MOST_MOVES: usize = 4000;

/// The positions of a ply, some plies after a stored one.
pub struct SmallPly {
    pub ply: u32,
    pub positions: Vec<Weighted>,
}

impl SmallPly {
    /// Goes on while the plies are small, up to `last`. It gives `None` if that skips no ply.
    pub fn from(context: &Context, start: &FinishedPly, last: u32) -> Result<Option<SmallPly>> {
        let first_gain = start.number() + 2;
        if last < first_gain || start.unique() > MOST_MOVES as u64 {
            return Ok(None);
        }
        let mut small_ply = SmallPly { ply: start.number(), positions: Vec::new() };
        start.scan(
            0..start.unique(),
            context.budget.for_worker(WorkerUse::Scan),
            &mut |batch| {
                small_ply.positions.extend_from_slice(batch);
                Ok(())
            },
        )?;
        while small_ply.ply < last && small_ply.has_few_moves() {
            small_ply = small_ply.next()?;
        }
        Ok((small_ply.ply >= first_gain).then_some(small_ply))
    }

    fn has_few_moves(&self) -> bool {
        let mut moves = 0;
        self.positions.iter().all(|one| {
            moves += one.position.count_moves() as usize;
            moves <= MOST_MOVES
        })
    }

    fn next(&self) -> Result<SmallPly> {
        let mut weights = QuickMap::<Position, u128>::default();
        for Weighted { position, weight } in &self.positions {
            for mv in position.raw_moves() {
                add(weights.entry(position.apply(mv)).or_default(), *weight)?;
            }
        }
        let positions = weights.into_iter().map(|(position, weight)| Weighted { position, weight });
        Ok(SmallPly { ply: self.ply + 1, positions: positions.collect() })
    }
}

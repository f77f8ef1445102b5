//! Where the parts of a ply begin and end.
//!
//! Machines that share nothing must cut a ply alike. So the bounds follow from the root and the ply
//! alone: seeded random games are played to that ply, and each part gets as many of their ends.

use std::collections::BTreeSet;

use base::error::{Error, Result};
use base::job::Task;
use base::runtime::{Context, WorkerUse};
use base::sort::cold_sort;
use chess::{Half, Position, Record};
use serde::{Deserialize, Serialize};
use store::StoreFolder;
use tiles::{MoverRange, Restriction};

pub const MAX_PARTS: u32 = 1 << 16;
const MOST_ROOTS: usize = 1 << 10;
const GAMES_PER_PART: usize = 256;
const GAMES: std::ops::RangeInclusive<usize> = 1 << 13..=1 << 17;

/// One part of a ply.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Part {
    pub ply: u32,
    pub range: MoverRange,
    /// The shares of its ply that it has, and of the ply before that it needs, in millionths.
    millionths: [u32; 2],
}

impl Part {
    /// `roots` are all the roots, or some that every machine picks alike.
    pub fn new(roots: &[Position], ply: u32, which: Task) -> Result<Part> {
        if which.of() > MAX_PARTS {
            return Err(Error::input(format!("there are at most {MAX_PARTS} parts")));
        }
        let games = (GAMES_PER_PART * which.of() as usize).clamp(*GAMES.start(), *GAMES.end());
        let mut keys = Vec::new();
        each_game(roots, ply, games, |_, mover| keys.push(MoverRange::key_of(mover)));
        cold_sort(&mut keys, Clone::clone);
        let bound = |index: u32| match index {
            0 => 0,
            _ => *keys.get(keys.len() * index as usize / which.of() as usize).unwrap_or(&u128::MAX),
        };
        let range = MoverRange { start: bound(which.index()), end: bound(which.index() + 1) };
        let mut parents = 0;
        each_game(roots, ply, games, |before, _| {
            parents += usize::from(range.victims_among(before).is_some())
        });
        let millionths = [1_000_000 / which.of(), (1_000_000 * parents / keys.len().max(1)) as u32];
        Ok(Part { ply, range, millionths })
    }

    /// Of several roots, those with the least hashes stand for all.
    pub fn of_store(context: &Context, store: &StoreFolder, ply: u32, which: Task) -> Result<Part> {
        let all = store.source_ply(0)?;
        let mut least = BTreeSet::new();
        all.scan(0..all.unique(), context.budget.for_worker(WorkerUse::Scan), &mut |batch| {
            for record in batch.iter().map(|one| Record::from(&one.position)) {
                least.insert((record.hash(), record));
                if least.len() > MOST_ROOTS {
                    least.pop_last();
                }
            }
            context.check()
        })?;
        Part::new(
            &Vec::from_iter(least.iter().filter_map(|(_, it)| it.trusted_position())),
            ply,
            which,
        )
    }

    pub fn restriction_of(&self, ply: u32) -> Option<Restriction> {
        let plies_ahead = self.ply.checked_sub(ply).filter(|_| ply > 0)?;
        let millionths = *self.millionths.get(plies_ahead as usize)?;
        Some(Restriction { range: self.range, is_of_parents: plies_ahead == 1, millionths })
    }
}

/// Visits the last mover of each game that lasts, before the last move and after it.
fn each_game(roots: &[Position], ply: u32, games: usize, mut visit: impl FnMut(&Half, &Half)) {
    let mut rng = fastrand::Rng::with_seed(0);
    'games: for &root in roots.iter().cycle().take(games) {
        let mut position = root;
        let mut before = root.us;
        for _ in 0..ply {
            let moves = position.raw_moves();
            let Some(&mv) = moves.get(rng.u32(..) as usize % moves.len().max(1)) else {
                continue 'games;
            };
            before = position.them.flipped();
            position = position.apply(mv);
        }
        visit(&before, &position.us);
    }
}

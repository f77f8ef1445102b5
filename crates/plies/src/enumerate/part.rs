//! Where the parts of a ply begin and end.
//!
//! Machines that share nothing must cut a ply alike. So the bounds follow from the root and the ply
//! alone: seeded random games are played to that ply, and each part gets as many of their ends.
//! Nothing here may depend on the cost model, which changes between versions.

use base::error::{Error, Result};
use base::job::Task;
use base::runtime::{Context, WorkerUse};
use base::sort::cold_sort;
use chess::{Position, Record};
use serde::{Deserialize, Serialize};
use store::StoreFolder;
use tiles::{Mover, PartKey, PartRange, Restriction};

pub const MAX_PARTS: u32 = 1 << 16;
const MOST_ROOTS: usize = 1 << 10;
const GAMES_PER_PART: usize = 256;
const GAMES: std::ops::RangeInclusive<usize> = 1 << 13..=1 << 17;
/// A game picks a capture this many times as often as another move. Fewer lines meet after one, and
/// its rows are thinner, so that is about what it adds to the work.
const CAPTURE_ODDS: usize = 6;

/// One part of a ply.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Part {
    pub ply: u32,
    pub range: PartRange,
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
        each_game(roots, ply, games, &mut |_, last| keys.push(PartKey::of(last)));
        cold_sort(&mut keys, Clone::clone);
        let bound = |index: u32| match index {
            0 => PartKey::MIN,
            _ => *keys
                .get(keys.len() * index as usize / which.of() as usize)
                .unwrap_or(&PartKey::MAX),
        };
        let range = PartRange { start: bound(which.index()), end: bound(which.index() + 1) };
        let needed = Restriction { range, is_of_parents: true, millionths: 0 };
        let mut parents = 0;
        each_game(roots, ply, games, &mut |parent, _| {
            let (mover, opponent) = Mover::of(parent);
            parents += usize::from(needed.has(&mover, &opponent))
        });
        let millionths = [1_000_000 / which.of(), (1_000_000 * parents / keys.len().max(1)) as u32];
        Ok(Part { ply, range, millionths })
    }

    /// Of several roots, those with the least hashes stand for all.
    pub fn of_store(context: &Context, store: &StoreFolder, ply: u32, which: Task) -> Result<Part> {
        let all = store.source_ply(0)?;
        let mut least: Vec<Record> = Vec::new();
        let keep_least = |records: &mut Vec<Record>| {
            cold_sort(records, |record| (record.hash(), *record));
            records.truncate(MOST_ROOTS);
        };
        all.scan(0..all.unique(), context.budget.for_worker(WorkerUse::Scan), &mut |batch| {
            least.extend(batch.iter().map(|one| Record::from(&one.position)));
            if least.len() > 2 * MOST_ROOTS {
                keep_least(&mut least);
            }
            context.check()
        })?;
        keep_least(&mut least);
        Part::new(&Vec::from_iter(least.iter().filter_map(Record::trusted_position)), ply, which)
    }

    /// The same part, for a forecast in which all of the ply before is stored.
    pub fn with_whole_parent(self) -> Part {
        Part { millionths: [self.millionths[0], 1_000_000], ..self }
    }

    pub fn restriction_of(&self, ply: u32) -> Option<Restriction> {
        let plies_ahead = self.ply.checked_sub(ply).filter(|_| ply > 0)?;
        let millionths = *self.millionths.get(plies_ahead as usize)?;
        Some(Restriction { range: self.range, is_of_parents: plies_ahead == 1, millionths })
    }
}

/// Visits the last two positions of each game that lasts.
fn each_game(
    roots: &[Position],
    ply: u32,
    games: usize,
    visit: &mut dyn FnMut(&Position, &Position),
) {
    let mut rng = fastrand::Rng::with_seed(0);
    'games: for &root in roots.iter().cycle().take(games) {
        let mut position = root;
        let mut parent = root;
        for _ in 0..ply {
            let moves = position.raw_moves();
            let odds = |mv| if position.is_capture(mv) { CAPTURE_ODDS } else { 1 };
            let mut lots = moves.iter().flat_map(|&mv| std::iter::repeat_n(mv, odds(mv)));
            let drawn = rng.u32(..) as usize % lots.clone().count().max(1);
            let Some(mv) = lots.nth(drawn) else { continue 'games };
            parent = position;
            position = position.apply(mv);
        }
        visit(&parent, &position);
    }
}

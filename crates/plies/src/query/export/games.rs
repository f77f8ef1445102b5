//! For each position of a ply, a game that reaches it.

use std::collections::HashSet;

use base::error::{Error, ErrorKind, Result};
use base::message::Remedy;
use base::runtime::{Context, WorkerUse};
use chess::hash::entry_bytes;
use chess::reach::may_reach;
use chess::{Position, RawMove, Weighted};
use formats::pgn::{SOFTWARE_TAG, write_game};
use formats::scoresheet::Scoresheet;
use store::{FinishedPly, StoreFolder};

pub const SOFTWARE: &str = "uniqpos export";
/// Each position tries every root.
const MAX_ROOTS: u64 = 1 << 14;

pub struct GameFinder<'a> {
    context: &'a Context,
    roots: Vec<Position>,
    ply: &'a FinishedPly,
}

impl<'a> GameFinder<'a> {
    pub fn new(context: &'a Context, store: &StoreFolder, ply: &'a FinishedPly) -> Result<Self> {
        let first = store.stored_ply(0)?;
        if first.unique() > MAX_ROOTS {
            return Err(Error::input(format!("games are found from at most {MAX_ROOTS} roots")));
        }
        let mut roots = Vec::new();
        first.scan(
            0..first.unique(),
            context.budget.for_worker(WorkerUse::Scan),
            &mut |batch| {
                roots.extend(batch.iter().map(|one| one.position));
                Ok(())
            },
        )?;
        Ok(GameFinder { context, roots, ply })
    }

    pub fn encode(&self, part: &[Weighted]) -> Result<Vec<u8>> {
        let mut text = String::new();
        for one in part {
            let (root, line) = self.line_to(&one.position)?;
            let mut tags = Scoresheet::from(root).pgn_tags();
            if self.ply.has_weights() {
                tags.push(("Weight".into(), one.weight.to_string()));
            }
            tags.push((SOFTWARE_TAG.into(), SOFTWARE.into()));
            text += &write_game(&tags, &root.numbered_san(1, &line));
            text.push('\n');
        }
        Ok(text.into())
    }

    fn line_to(&self, target: &Position) -> Result<(Position, Vec<RawMove>)> {
        let memory = self.context.budget.for_worker(WorkerUse::Selection);
        let mut search = Search {
            context: self.context,
            target,
            line: Vec::new(),
            dead_ends: HashSet::new(),
            most_dead_ends: memory / entry_bytes::<(Position, u32), ()>(),
        };
        for root in &self.roots {
            if search.reaches(root, self.ply.number())? {
                return Ok((*root, search.line));
            }
        }
        let cause = format!("the store has {target}, but no game reaches it");
        Err(Error::new(ErrorKind::Disagreement, cause).with(Remedy::VerifyDeeply))
    }
}

struct Search<'a> {
    context: &'a Context,
    target: &'a Position,
    line: Vec<RawMove>,
    dead_ends: HashSet<(Position, u32)>,
    most_dead_ends: usize,
}

impl Search<'_> {
    fn reaches(&mut self, position: &Position, plies: u32) -> Result<bool> {
        if plies == 0 {
            return Ok(position == self.target);
        }
        if !may_reach(position, self.target, plies) || self.dead_ends.contains(&(*position, plies))
        {
            return Ok(false);
        }
        self.context.check()?;
        for mv in position.raw_moves() {
            self.line.push(mv);
            if self.reaches(&position.apply(mv), plies - 1)? {
                return Ok(true);
            }
            self.line.pop();
        }
        if self.dead_ends.len() >= self.most_dead_ends {
            self.dead_ends.clear();
        }
        self.dead_ends.insert((*position, plies));
        Ok(false)
    }
}

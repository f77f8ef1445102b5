//! Has an engine judge a book's exits: the positions in which the book leaves it on its own.

mod judge;

use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::time::Duration;

use self::judge::{Judge, Judgement};
use super::graph::BookGraph;
use super::index::{BookIndex, Indexed};
use super::merge::Feeder;
use super::text::{self, Preamble};
use super::write::{BookFile, expect_text};
use super::{Entry, MoveFilter, Results};
use crate::chess::{Color, Move, Position};
use crate::error::Result;
use crate::formats::Lines;
use crate::fs::output::OutputFile;
use crate::options::Options;
use crate::runtime::{Context, lock};
use crate::uci::{EngineSetup, Score};

/// The exits that each worker judges before they are reported, in order.
const EXITS_PER_WORKER: usize = 16;

/// An engine's look at each exit of a text book, most played first.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Audit {
    /// The text book. Its castling rights are read as the engine's are spelled.
    pub book: PathBuf,
    /// The engine. One runs for each thread.
    pub engine: EngineSetup,
    /// The time for each exit; a quarter of a second, unless this or a depth is set.
    pub time: Option<Duration>,
    /// The depth for each exit.
    pub depth: Option<u32>,
    /// A side stands badly if it is worse than this many centipawns; 100 unless changed.
    pub threshold: u32,
    /// Whose view is taken. Without it, that is the side to move's in each exit, or the side whose
    /// moves alone the book has.
    pub color: Option<Color>,
    /// Leave out the exits with fewer games.
    pub min_games: u64,
    /// Judge only this many.
    pub limit: Option<usize>,
    /// A book to write, without the lines that lead only into bad exits.
    pub prune: Option<PathBuf>,
    /// A book to write, with the only move of each sharp exit. It may be the same as `prune`.
    pub extend: Option<PathBuf>,
}

/// How an exit leaves the side whose view is taken.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ExitVerdict {
    /// It stands well enough.
    Sound,
    /// It stands worse than the threshold.
    Bad,
    /// It is to move, and only one move keeps it within the threshold.
    Sharp,
}

/// A book position with no book move.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Exit {
    /// The position.
    pub position: Position,
    /// The start position, unless no line of the book leads here from there.
    pub start: Position,
    /// A shortest line from `start`.
    pub line: Vec<Move>,
    /// The games that reach it.
    pub games: u128,
    /// The engine's judgement, for the side to move.
    pub score: Score,
    /// The engine's move, if there is a legal one.
    pub best: Option<Move>,
    /// What that means.
    pub verdict: ExitVerdict,
}

/// What an [`Audit`] has changed in the books that it wrote.
#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub struct AuditSummary {
    /// The positions that were pruned.
    pub removed: usize,
    /// The engine's moves that were added.
    pub added: usize,
}

impl Audit {
    /// An audit of every exit, which writes no book.
    pub fn new(book: impl Into<PathBuf>, engine: EngineSetup) -> Audit {
        Audit {
            book: book.into(),
            engine,
            time: None,
            depth: None,
            threshold: 100,
            color: None,
            min_games: 0,
            limit: None,
            prune: None,
            extend: None,
        }
    }

    /// Hands `report` each exit in order. Judgements are kept under `dir`, so a second run resumes.
    pub fn run(
        &self,
        dir: impl AsRef<Path>,
        options: &Options,
        mut report: impl FnMut(Exit) -> Result<()>,
    ) -> Result<AuditSummary> {
        for out in self.prune.iter().chain(&self.extend) {
            expect_text(out).and_then(|()| OutputFile::create(out))?;
        }
        options.run(|context| {
            let index = BookIndex::read(context, &self.book, self.engine.castling)?;
            let mut graph = BookGraph::explore(context, &index)?;
            let mut exits = std::mem::take(&mut graph.exits);
            exits.retain(|&(games, _)| games >= self.min_games.into());
            exits.sort_unstable_by_key(|&(games, number)| (!games, graph.ply(number), number));
            exits.truncate(self.limit.unwrap_or(usize::MAX));

            context.progress.begin("audit", exits.len() as f64, "exits");
            context.progress.phase("judge", 0.0);
            let judge = Judge::new(context, self, dir.as_ref());
            let mut changes = Changes {
                index: &index,
                is_removed: vec![false; index.len as usize],
                only_moves: Vec::new(),
            };
            for batch in exits.chunks(EXITS_PER_WORKER * context.workers()) {
                let batch = batch
                    .iter()
                    .map(|&(_, number)| index.get(number))
                    .collect::<Result<Vec<_>>>()?;
                let judgements = context.map(&batch, |exit| {
                    judge
                        .judge(&exit.position)
                        .inspect(|_| context.progress.advance(1.0 / exits.len() as f64))
                })?;
                for (found, judgement) in batch.iter().zip(judgements) {
                    let exit = self.exit(&graph, found, judgement)?;
                    changes.note(found.number, &exit);
                    report(exit)?;
                }
            }
            drop(judge);
            if self.prune.is_some() {
                graph.mark_dead_ends(&mut changes.is_removed)?;
            }
            drop(graph);
            self.write_books(context, &changes)
        })
    }

    fn exit(&self, graph: &BookGraph, found: &Indexed, judgement: Judgement) -> Result<Exit> {
        let Judgement { score, best, second } = judgement;
        let position = found.position;
        let side = self.color.or(graph.index.only_turn.map(|turn| !turn)).unwrap_or(position.turn);
        let holds = |centipawns: i32| i64::from(centipawns) >= -i64::from(self.threshold);
        let verdict = match score.centipawns() {
            value if side != position.turn => {
                if holds(-value) {
                    ExitVerdict::Sound
                } else {
                    ExitVerdict::Bad
                }
            }
            value if !holds(value) => ExitVerdict::Bad,
            _ if best.is_some() && !second.is_some_and(holds) => ExitVerdict::Sharp,
            _ => ExitVerdict::Sound,
        };
        let (start, line) = graph.line(found.number)?;
        Ok(Exit {
            position,
            start,
            line: start.to_line(&line),
            games: found.results.games(),
            score,
            best,
            verdict,
        })
    }

    fn write_books(&self, context: &Context, changes: &Changes) -> Result<AuditSummary> {
        let mut outs: Vec<&PathBuf> = self.prune.iter().chain(&self.extend).collect();
        outs.dedup();
        // The book itself is replaced last, as both are made from it.
        outs.sort_by_key(|out| same_file::is_same_file(out, &self.book).unwrap_or(false));
        for out in outs {
            let file = BookFile::create(context, out)?;
            let preamble = Mutex::new(Preamble::default());
            let feed = |_, feeder: &mut Feeder| {
                let prunes = self.prune.as_ref() == Some(out);
                let lines = Lines::open(&self.book, context.budget.memory())?;
                text::read(
                    context,
                    lines,
                    self.engine.castling,
                    &mut lock(&preamble),
                    &mut |position, results| {
                        let is_dropped = prunes && changes.removes(position)?;
                        if is_dropped {
                            Ok(())
                        } else {
                            feeder.put(&Entry::position(position.into(), results))
                        }
                    },
                )?;
                if self.extend.as_ref() == Some(out) {
                    changes.add_only_moves(feeder)
                } else {
                    Ok(())
                }
            };
            if file.write(1, &feed, &preamble, &MoveFilter::default())?.positions == 0 {
                context.warn(format!(
                    "no position is left for {}, so any older file stays",
                    out.display()
                ));
            }
        }
        let removed = changes
            .is_removed
            .iter()
            .filter(|&&is_removed| is_removed && self.prune.is_some())
            .count();
        Ok(AuditSummary {
            removed,
            added: if self.extend.is_some() { changes.only_moves.len() } else { 0 },
        })
    }
}

struct Changes<'a> {
    index: &'a BookIndex,
    is_removed: Vec<bool>,
    only_moves: Vec<(u32, Move)>,
}

impl Changes<'_> {
    fn note(&mut self, number: u32, exit: &Exit) {
        self.is_removed[number as usize] = exit.verdict == ExitVerdict::Bad;
        let only_move = exit.best.filter(|_| exit.verdict == ExitVerdict::Sharp);
        self.only_moves.extend(only_move.map(|mv| (number, mv)));
    }

    fn removes(&self, position: &Position) -> Result<bool> {
        Ok(self.index.find(position)?.is_some_and(|found| self.is_removed[found.number as usize]))
    }

    fn add_only_moves(&self, feeder: &mut Feeder) -> Result<()> {
        for &(number, mv) in &self.only_moves {
            let after = self.index.get(number)?.position.play(mv)?;
            feeder.put(&Entry::position((&after).into(), Results::BY_ENGINE))?;
        }
        Ok(())
    }
}

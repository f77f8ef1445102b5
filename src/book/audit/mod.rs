//! Has an engine judge a book: each of its moves, and its exits, where it leaves the engine alone.

mod agenda;
mod changes;
mod judge;

use std::path::{Path, PathBuf};
use std::time::Duration;

use self::agenda::{Agenda, Task};
use self::changes::Changes;
use self::judge::{Judge, Judgement};
use super::graph::{BookGraph, START, Step};
use super::index::BookIndex;
use super::write::expect_text;
use super::{Standing, text};
use crate::chess::{Color, Move, Position};
use crate::error::{Result};
use crate::fs::output::{Replace, is_same_file, loses_input};
use crate::options::{Options};
use crate::runtime::{Context};
use crate::uci::{EngineSetup, Score};

/// An engine's look at each exit and each move of a book, most played first.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Audit {
    /// A text or Polyglot book. Its castling rights are read as the engine's are spelled.
    pub book: PathBuf,
    /// The engine. One runs for each thread.
    pub engine: EngineSetup,
    /// The time for each position; a quarter of a second, unless this or a depth is set.
    pub time: Option<Duration>,
    /// The depth for each position.
    pub depth: Option<u32>,
    /// A move may lose this many centipawns, and a side stand worse by them; 100 unless changed.
    pub threshold: u32,
    /// The side whose book it is. Without it, each move is judged for the side that plays it.
    pub color: Option<Color>,
    /// Leave out the exits and moves with fewer games.
    pub min_games: u64,
    /// Judge only this many exits, and this many moves.
    pub limit: Option<usize>,
    /// A book to write, without the bad moves and exits.
    pub prune: Option<PathBuf>,
    /// A book to write, with the only move of each sharp exit. It may be the same as `prune`.
    pub extend: Option<PathBuf>,
}

/// What an exit is like.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ExitVerdict {
    /// It is neither bad nor sharp.
    Sound,
    /// The side that has moved there, or whose book it is, stands worse than the threshold.
    Bad,
    /// Only one move keeps the side to move within the threshold.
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

/// A move that loses more than the threshold against the engine's best.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct BadMove {
    /// The position that it is made in.
    pub position: Position,
    /// The start position, unless no line of the book leads here from there.
    pub start: Position,
    /// A shortest line from `start` to `position`.
    pub line: Vec<Move>,
    /// The move.
    pub mv: Move,
    /// Whether it was played.
    pub standing: Standing,
    /// The games that reach the position after it.
    pub games: u128,
    /// The centipawns that it loses.
    pub loss: u32,
    /// The engine's move.
    pub best: Move,
}

/// What an [`Audit`] reports: first each exit, and then each bad move.
#[derive(Clone, Debug)]
pub enum Finding {
    /// An exit, whatever its verdict.
    Exit(Exit),
    /// A move that is not sound.
    BadMove(BadMove),
}

/// What an [`Audit`] has done, besides its findings.
#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub struct AuditSummary {
    /// The moves that were judged.
    pub moves: u64,
    /// The positions that were pruned.
    pub removed: usize,
    /// The engine's moves that were added.
    pub added: usize,
    /// The moves that only transpose, and that the books it wrote may play.
    pub passed: usize,
}

impl Audit {
    /// An audit of the whole book, which writes no book.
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

    /// Hands `report` each finding. Judgements are kept under `dir`, so a second run resumes.
    ///
    /// # Errors
    ///
    /// `Input`, if the book cannot be read, or an output would replace another kind of file.
    /// `Engine`, if the engine dies, hangs or talks nonsense. Any error of `report`.
    pub fn run(
        &self,
        dir: impl AsRef<Path>,
        options: &Options,
        mut report: impl FnMut(Finding) -> Result<()>,
    ) -> Result<AuditSummary> {
        self.check_outputs(options.replace)?;
        options.run(|context| {
            let index = BookIndex::read(context, &self.book, self.engine.castling)?;
            let graph = BookGraph::explore(context, &index)?;
            let mut auditor = Auditor {
                audit: self,
                context,
                graph: &graph,
                side: self.color.or(index.only_turn.map(|turn| !turn)),
                judge: Judge::new(context, self, dir.as_ref()),
                changes: Changes::new(&index)?,
                report: &mut report,
            };
            let [exits, moves] = auditor.agendas()?;
            exits.in_batches(context, &mut |batch| auditor.judge_exits(batch))?;
            let moves = moves.in_batches(context, &mut |batch| auditor.judge_moves(batch))?;
            let Auditor { judge, mut changes, side, .. } = auditor;
            drop(judge);
            if self.prune.is_some() && side.is_some() {
                changes.remove_dead_ends(&graph)?;
            }
            Ok(AuditSummary { moves, ..changes.write_books(context, self)? })
        })
    }

    fn check_outputs(&self, replace: Replace) -> Result<()> {
        for out in self.prune.iter().chain(&self.extend) {
            expect_text(&self.book).and(expect_text(out))?;
            if !is_same_file(out, &self.book) {
                text::KIND.check(out, replace)?;
            } else if self.prune.as_ref() == Some(out) && replace == Replace::SameKind {
                return Err(loses_input(out, "the moves that are pruned"));
            }
        }
        Ok(())
    }
}

struct Auditor<'a> {
    audit: &'a Audit,
    context: &'a Context,
    graph: &'a BookGraph<'a>,
    /// The side whose book it is, if it is one side's.
    side: Option<Color>,
    judge: Judge<'a>,
    changes: Changes<'a>,
    report: &'a mut dyn FnMut(Finding) -> Result<()>,
}

impl Auditor<'_> {
    /// The exits and the moves that are to be judged.
    fn agendas(&mut self) -> Result<[Agenda; 2]> {
        let Auditor { audit, graph, .. } = *self;
        let mut exits = Agenda::new(graph, "exits", audit)?;
        let mut moves = Agenda::new(graph, "moves", audit)?;
        graph.order.each(|number| {
            let steps = graph.steps(number)?;
            let ply = graph.ply(number)?;
            if number != START && !steps.iter().any(Step::is_played) {
                exits.add(&graph.index.get(number)?.results, Task { ply, number, step: 0 })?;
            }
            for (step, way) in (0..).zip(&steps) {
                self.changes.count_way(way)?;
                if self.side.is_none_or(|side| side == way.before.turn) {
                    moves.add(&way.made.to.results, Task { ply, number, step })?;
                }
            }
            Ok(())
        })?;
        Ok([exits, moves])
    }

    fn judge_exits(&mut self, batch: &[Task]) -> Result<()> {
        let exits: Vec<_> =
            batch.iter().map(|task| self.graph.index.get(task.number)).collect::<Result<_>>()?;
        let judgements = self.judge.judge_all(exits.iter().map(|exit| exit.position))?;
        for found in exits {
            let position = found.position;
            let judgement = judgements[&position];
            let (start, line) = self.graph.line(found.number)?;
            let exit = Exit {
                position,
                start,
                line: start.to_line(&line),
                games: found.results.games(),
                score: judgement.score,
                best: judgement.best,
                verdict: self.verdict(position.turn, &judgement),
            };
            self.changes.note_exit(found.number, &exit)?;
            (self.report)(Finding::Exit(exit))?;
        }
        Ok(())
    }

    fn verdict(&self, turn: Color, judgement: &Judgement) -> ExitVerdict {
        let holds = |centipawns: i32| i64::from(centipawns) >= -i64::from(self.audit.threshold);
        let value = judgement.score.centipawns();
        let has_one_move =
            judgement.best.is_some() && holds(value) && !judgement.second.is_some_and(holds);
        if !holds(if self.side == Some(turn) { value } else { -value }) {
            ExitVerdict::Bad
        } else if has_one_move && self.side != Some(!turn) {
            ExitVerdict::Sharp
        } else {
            ExitVerdict::Sound
        }
    }

    fn judge_moves(&mut self, batch: &[Task]) -> Result<()> {
        let step_of =
            |task: &Task| Ok(self.graph.steps(task.number)?.swap_remove(task.step as usize));
        let steps: Vec<Step> = batch.iter().map(step_of).collect::<Result<_>>()?;
        let ends = steps.iter().flat_map(|step| [step.before, step.made.to.position]);
        let judgements = self.judge.judge_all(ends)?;
        for (task, step) in batch.iter().zip(steps) {
            self.context.check()?;
            let position = step.before;
            let mv = position.to_move(step.made.mv);
            let before = judgements[&position];
            let loss = before.score.loss_to(judgements[&step.made.to.position].score);
            let better = before.best.filter(|&best| best != mv && loss > self.audit.threshold);
            self.changes.note_move(&step, better.is_none())?;
            let Some(best) = better else { continue };
            let (start, mut line) = self.graph.line(task.number)?;
            line.extend(step.reply);
            (self.report)(Finding::BadMove(BadMove {
                position,
                start,
                line: start.to_line(&line),
                mv,
                standing: step.made.standing,
                games: step.made.to.results.games(),
                loss,
                best,
            }))?;
        }
        Ok(())
    }
}

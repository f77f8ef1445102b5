//! Has an engine judge a book: each of its moves, and its exits, where it leaves the engine alone.

mod agenda;
mod changes;
mod findings;
mod judge;
mod request;

pub use self::findings::AuditSummary;
pub use self::findings::BadMove;
pub use self::findings::Exit;
pub use self::findings::ExitVerdict;
pub use self::findings::Finding;
pub use self::request::Audit;
use std::path::Path;
use std::sync::{Mutex, PoisonError};

use base::error::Result;
use base::fs::output::{Replace, is_same_file, loses_input};
use base::job::{self, Effort, Phase, PlannedJob, UnitId};
use base::options::Options;
use base::runtime::{Context, lock};
use chess::Color;

use self::agenda::{Agenda, Task, Tasks};
use self::changes::Changes;
use self::judge::{Judge, Judgement};
use super::graph::{BookGraph, Coverage, START, Step};
use super::index::BookIndex;
use super::is_polyglot;
use super::write::kind_of;

impl Audit {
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
        mut report: impl FnMut(Finding) -> Result<()> + Send,
    ) -> Result<AuditSummary> {
        self.check_outputs(options.replace)?;
        options.run(|context| {
            let index = BookIndex::read(context, &self.book, self.engine.castling)?;
            let coverage = if is_polyglot(&self.book) { Coverage::Openings } else { Coverage::All };
            let graph = BookGraph::explore(context, &index, coverage)?;
            let mut auditor = Auditor {
                audit: self,
                context,
                graph: &graph,
                side: self.color.or(index.only_turn.map(|turn| !turn)),
                judge: Judge::new(context, self, dir.as_ref())?,
                changes: Changes::new(&index)?,
                report: &mut report,
            };
            let [exits, moves] = auditor.agendas()?;
            let job =
                PlannedAudit::new(context, auditor, [exits.into_tasks()?, moves.into_tasks()?]);
            job::run_planned(context, &job, Effort::default())?;
            let (auditor, [_, Tasks { len: moves, .. }]) =
                job.state.into_inner().unwrap_or_else(PoisonError::into_inner);
            let Auditor { judge, mut changes, side, .. } = auditor;
            drop(judge);
            if self.prune.is_some() && side.is_some() {
                changes.remove_dead_ends(&graph)?;
            }
            Ok(AuditSummary { moves, ..changes.write_books(context, self, &graph)? })
        })
    }

    fn check_outputs(&self, replace: Replace) -> Result<()> {
        for out in self.prune.iter().chain(&self.extend) {
            if !is_same_file(out, &self.book) {
                kind_of(out).check(out, replace)?;
            } else if self.prune.as_ref() == Some(out) && replace == Replace::SameKind {
                return Err(loses_input(out, "the moves that are pruned"));
            }
        }
        Ok(())
    }
}

/// Each unit is a batch of exits, or later of moves. All of them run, since each has findings to
/// report, but those whose judgements are kept ask no engine.
struct PlannedAudit<'a> {
    context: &'a Context,
    batch: u64,
    units: u32,
    state: Mutex<(Auditor<'a>, [Tasks; 2])>,
}

impl<'a> PlannedAudit<'a> {
    /// The tasks that each worker judges before they are reported, in order.
    const TASKS_PER_WORKER: u64 = 16;

    fn new(context: &'a Context, auditor: Auditor<'a>, tasks: [Tasks; 2]) -> PlannedAudit<'a> {
        let batch = PlannedAudit::TASKS_PER_WORKER * context.workers() as u64;
        let units = tasks.iter().map(|tasks| tasks.len.div_ceil(batch) as u32).sum();
        context.progress.begin("audit", (tasks[0].len + tasks[1].len) as f64, "exits and moves");
        PlannedAudit { context, batch, units, state: Mutex::new((auditor, tasks)) }
    }
}

impl PlannedJob for PlannedAudit<'_> {
    fn phases(&self) -> Vec<Phase> {
        vec![Phase::Check]
    }

    fn missing(&self, _: Phase) -> Result<Vec<UnitId>> {
        Ok(UnitId::all(self.units).collect())
    }

    fn share_done(&self) -> f64 {
        0.0
    }

    fn run_unit(&self, _: Phase, _: UnitId) -> Result<()> {
        let (auditor, [exits, moves]) = &mut *lock(&self.state);
        match &exits.take(self.batch)?[..] {
            [] => auditor.judge_moves(&moves.take(self.batch)?)?,
            batch => auditor.judge_exits(batch)?,
        }
        self.context.progress.advance(1.0 / f64::from(self.units));
        Ok(())
    }

    fn finish(&self, _: Effort) -> Result<()> {
        Ok(())
    }

    fn has_parallel_units(&self) -> bool {
        false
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
    report: &'a mut (dyn FnMut(Finding) -> Result<()> + Send),
}

impl Auditor<'_> {
    /// The exits and the moves that are to be judged.
    fn agendas(&mut self) -> Result<[Agenda; 2]> {
        let Auditor { audit, graph, .. } = *self;
        let mut exits = Agenda::new(self.context, graph, "exits", audit)?;
        let mut moves = Agenda::new(self.context, graph, "moves", audit)?;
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

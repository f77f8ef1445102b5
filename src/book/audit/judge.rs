//! An engine's judgement of one position. It is kept as a small file, so that an audit resumes.

use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

use super::Audit;
use crate::chess::{Move, Position};
use crate::error::Result;
use crate::formats::scoresheet::Scoresheet;
use crate::fs::disk::Disk;
use crate::fs::sealed::{self, Sealed};
use crate::runtime::{Context, MIB, SharedUse};
use crate::uci::client::{Allowance, Engine, EnginePool};
use crate::uci::search::EngineSearch;
use crate::uci::{Evaluation, Score};

/// Short searches fill no more, and a larger table takes long to set up.
const MAX_ENGINE_MEMORY: u64 = 128 * MIB;
const DEFAULT_TIME: Duration = Duration::from_millis(250);
/// For a search that is limited by depth alone.
const AMPLE_TIME: Duration = Duration::from_secs(3600);

#[derive(Clone, Copy)]
pub struct Judgement {
    pub score: Score,
    pub best: Option<Move>,
    /// In centipawns, after the next best move, if there is another.
    pub second: Option<i32>,
}

#[derive(Serialize, Deserialize)]
struct JudgementFile {
    question: String,
    centipawns: i32,
    mate: Option<i32>,
    best: String,
    second: Option<i32>,
}

impl Sealed for JudgementFile {
    const KIND: &'static str = "exit judgement";
}

pub struct Judge<'a> {
    context: &'a Context,
    engines: EnginePool,
    folder: PathBuf,
    time: Duration,
    /// Further words for `go`.
    limits: String,
}

impl<'a> Judge<'a> {
    /// Each worker gets an engine with one thread.
    pub fn new(context: &'a Context, audit: &Audit, dir: &Path) -> Judge<'a> {
        let memory = (context.budget.shared(SharedUse::Engines) / context.workers() as u64)
            .min(MAX_ENGINE_MEMORY);
        Judge {
            context,
            engines: EnginePool::new(&audit.engine, Some(Allowance { memory, threads: 1 })),
            folder: dir.join("audited"),
            time: audit.time.unwrap_or(if audit.depth.is_some() {
                AMPLE_TIME
            } else {
                DEFAULT_TIME
            }),
            limits: audit.depth.map(|depth| format!("depth {depth}")).unwrap_or_default(),
        }
    }

    pub fn judge(&self, position: &Position) -> Result<Judgement> {
        if let Some(Evaluation { score, .. }) = Evaluation::of_ended(position) {
            return Ok(Judgement { score, best: None, second: None });
        }
        let setup = &self.engines.setup;
        let question = format!(
            "{position} by {} {:?} in {:?} {}",
            setup.command, setup.options, self.time, self.limits
        );
        let path = self.folder.join(format!("{:016x}.json", xxh3_64(question.as_bytes())));
        let disk = Disk::default();
        if let Some(kept) = sealed::read_or_discard::<JudgementFile>(&disk, &path)?
            && kept.question == question
            && let Ok(best) = position.parse_move(&kept.best)
        {
            let score = kept.mate.map_or(Score::Centipawns(kept.centipawns), Score::Mate);
            return Ok(Judgement { score, best: Some(best), second: kept.second });
        }
        let (Evaluation { score, line, .. }, second) =
            self.engines.lend(self.context, |it| self.ask(it, position))?;
        let mate = if let Score::Mate(moves) = score { Some(moves) } else { None };
        let file = JudgementFile {
            question,
            centipawns: score.centipawns(),
            mate,
            best: position.san(line[0])?,
            second,
        };
        disk.make_folder(&self.folder)?;
        sealed::replace(&disk, &path, &file)?;
        Ok(Judgement { score, best: Some(line[0]), second })
    }

    /// An engine that shows only one line is asked again, without its best move.
    fn ask(&self, engine: &mut Engine, position: &Position) -> Result<(Evaluation, Option<i32>)> {
        let game = Scoresheet::from(*position);
        let search = |engine: &mut Engine, limits: &str| {
            EngineSearch::start(self.context, engine, (&game, 0), self.time, limits)?
                .finish(self.context, engine)
        };
        engine.set_spin("MultiPV", 2);
        let first = search(engine, &self.limits)?;
        let best = first.evaluation()?;
        let others = position.legal_moves().into_iter().filter(|&mv| mv != best.line[0]);
        let others: Vec<String> = others.map(|mv| mv.uci(engine.mode)).collect();
        let second = match &first.lines[1] {
            Some(second) => Some(second.score),
            None if others.is_empty() => None,
            None => {
                let limits = format!("{} searchmoves {}", self.limits, others.join(" "));
                Some(search(engine, limits.trim_start())?.evaluation()?.score)
            }
        };
        Ok((best, second.map(Score::centipawns)))
    }
}

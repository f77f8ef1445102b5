//! An engine's judgement of one position. It is kept as a small file, so that an audit resumes.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::time::Duration;

use base::error::{Error, ErrorKind, Result};
use base::fs::disk::Disk;
use base::fs::output::OldFile;
use base::fs::sealed::{self, Sealed};
use base::runtime::{Context, MIB, SharedUse};
use chess::{Move, Position};
use formats::scoresheet::Scoresheet;
use formats::uci::client::{Allowance, Engine, EnginePool};
use formats::uci::search::{EngineSearch, Request};
use formats::uci::{Evaluation, Score};
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::{Xxh3, xxh3_64};

use super::request::Audit;

/// Short searches fill no more, and a larger table takes long to set up.
const MAX_ENGINE_MEMORY: u64 = 128 * MIB;
const DEFAULT_TIME: Duration = Duration::from_millis(250);
/// For a search that is limited by depth alone.
const AMPLE_TIME: Duration = Duration::from_secs(3600);

/// How far moves without a score are followed.
const MAX_UNSCORED_PLIES: u32 = 8;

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
    /// Files of format 3 and before lack it, and are given to the first engine of their command.
    #[serde(default)]
    engine: Option<String>,
}

fn checksum_of(path: &Path) -> Result<u64> {
    let checksum = OldFile::read(path).and_then(|file| file.checksum(Xxh3::new(), 0..file.len));
    checksum.map_err(|cause| Error::reading_input(path, cause))
}

impl Sealed for JudgementFile {
    const KIND: &'static str = "exit judgement";
}

pub struct Judge<'a> {
    context: &'a Context,
    engines: EnginePool,
    /// What tells the engine from another of the same command.
    identity: String,
    folder: PathBuf,
    time: Duration,
    /// Further words for `go`.
    limits: String,
}

impl<'a> Judge<'a> {
    /// Each worker gets an engine with one thread.
    pub fn new(context: &'a Context, audit: &Audit, dir: &Path) -> Result<Judge<'a>> {
        let memory = (context.budget.shared(SharedUse::Engines) / context.workers() as u64)
            .min(MAX_ENGINE_MEMORY);
        let engines = EnginePool::new(&audit.engine, Some(Allowance { memory, threads: 1 }));
        let mut identity = engines.lend(context, |engine| Ok(engine.name().to_owned()))?;
        for path in audit.engine.files() {
            identity += &format!(" {:016x}", checksum_of(&path)?);
        }
        Ok(Judge {
            context,
            engines,
            identity,
            folder: dir.join("audited"),
            time: audit.time.unwrap_or(if audit.depth.is_some() {
                AMPLE_TIME
            } else {
                DEFAULT_TIME
            }),
            limits: audit.depth.map(|depth| format!("depth {depth}")).unwrap_or_default(),
        })
    }

    /// Judges each of some positions once, on all threads.
    pub fn judge_all(
        &self,
        positions: impl Iterator<Item = Position>,
    ) -> Result<HashMap<Position, Judgement>> {
        let distinct = Vec::from_iter(positions.collect::<HashSet<_>>());
        let judgements = self.context.map(&distinct, |position| self.judge(position))?;
        Ok(distinct.into_iter().zip(judgements).collect())
    }

    fn judge(&self, position: &Position) -> Result<Judgement> {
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
        if let Some(mut kept) = sealed::read_or_discard::<JudgementFile>(&disk, &path)?
            && kept.question == question
            && kept.engine.as_ref().is_none_or(|engine| *engine == self.identity)
            && let Ok(best) = position.parse_move(&kept.best)
        {
            if kept.engine.is_none() {
                kept.engine = Some(self.identity.clone());
                sealed::replace(&disk, &path, &kept)?;
            }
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
            engine: Some(self.identity.clone()),
        };
        disk.make_folder(&self.folder)?;
        sealed::replace(&disk, &path, &file)?;
        Ok(Judgement { score, best: Some(line[0]), second })
    }

    fn search(
        &self,
        engine: &mut Engine,
        position: &Position,
        request: Request,
    ) -> Result<EngineSearch> {
        let game = Scoresheet::from(*position);
        EngineSearch::start(self.context, engine, &game, 0, request)?.finish(self.context, engine)
    }

    fn request(&self, lines: usize) -> Request<'_> {
        Request { time: self.time, lines, limits: &self.limits }
    }

    /// The best line of a search. An engine may move at once, with no score, if the move is forced
    /// or in its own book. The position after the move then gives the score.
    fn best_of(
        &self,
        engine: &mut Engine,
        search: &EngineSearch,
        plies_left: u32,
    ) -> Result<Evaluation> {
        if let Some(best) = search.lines().first() {
            return Ok(best.clone());
        }
        let Some(mv) = search.best().filter(|_| plies_left > 0) else {
            let cause = "the engine gives moves but no scores, which an audit needs; try another";
            return Err(Error::new(ErrorKind::Engine, cause));
        };
        let score =
            self.score_of(engine, &search.position().play(mv)?, self.request(1), plies_left - 1)?;
        Ok(Evaluation { depth: 0, score: score.before_move(), line: vec![mv] })
    }

    fn score_of(
        &self,
        engine: &mut Engine,
        position: &Position,
        request: Request,
        plies_left: u32,
    ) -> Result<Score> {
        if let Some(ended) = Evaluation::of_ended(position) {
            return Ok(ended.score);
        }
        let search = self.search(engine, position, request)?;
        Ok(self.best_of(engine, &search, plies_left)?.score)
    }

    /// The best line, and the score of the next best move if there is one.
    fn ask(&self, engine: &mut Engine, position: &Position) -> Result<(Evaluation, Option<i32>)> {
        let search = self.search(engine, position, self.request(2))?;
        let best = self.best_of(engine, &search, MAX_UNSCORED_PLIES)?;
        let mut others = position.legal_moves();
        others.retain(|&mv| mv != best.line[0]);
        let second = match search.lines() {
            [_, second] => Some(second.score.centipawns()),
            _ if others.is_empty() => None,
            _ => self.best_among(engine, position, &others)?,
        };
        Ok((best, second))
    }

    /// For an engine that has shown one line. If it ignores `searchmoves` too, it is asked about
    /// the position after each move.
    fn best_among(
        &self,
        engine: &mut Engine,
        position: &Position,
        moves: &[Move],
    ) -> Result<Option<i32>> {
        let names: Vec<String> = moves.iter().map(|mv| mv.uci(engine.mode)).collect();
        let limits = format!("{} searchmoves {}", self.limits, names.join(" "));
        let request = Request { limits: limits.trim_start(), ..self.request(1) };
        let search = self.search(engine, position, request)?;
        if search.best().is_some_and(|mv| moves.contains(&mv)) {
            return Ok(Some(self.best_of(engine, &search, MAX_UNSCORED_PLIES)?.score.centipawns()));
        }
        let mut best = None;
        for &mv in moves {
            let request = Request { time: self.time / 8, ..self.request(1) };
            let score = self.score_of(engine, &position.play(mv)?, request, MAX_UNSCORED_PLIES)?;
            best = best.max(Some(score.before_move().centipawns()));
        }
        Ok(best)
    }
}

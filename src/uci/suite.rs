//! Checks a perft suite, with our counter or with another engine.

use std::path::{Path, PathBuf};

use base::error::{Error, ErrorKind, Result};
use base::message::Message;
use base::options::Options;
use base::runtime::Context;
use chess::{Castling, Position};
use formats::scoresheet::Scoresheet;
use formats::suite::{self, Case};
use formats::uci::client::{CHESS960, EnginePool, EngineSetup};
use formats::uci::perft::PerftCommand;
use formats::unpack::{Member, decode};
use formats::{Line, input};
use plies::perft::{Measure, perft};
use serde::Serialize;

use super::fault::{Fault, find_fault};

/// Made by `scripts/make-suite.sh`.
const BUILT_IN: &str = include_str!("../../data/suite.epd");
/// The same, for what needs the option `UCI_Chess960`.
const BUILT_IN_CHESS960: &str = include_str!("../../data/suite-chess960.epd");
/// How deep an engine is checked on a bare FEN, unless a depth is given.
const BARE_FEN_DEPTH: u32 = 3;
/// After an engine has hung or died this often, the remaining counts are skipped.
const MAX_BREAKDOWNS: u32 = 3;

/// A file of positions with their perft counts.
///
/// ```
/// use uniqpos::Options;
/// use uniqpos::uci::Suite;
///
/// # let folder = tempfile::tempdir().unwrap();
/// # let dir = folder.path();
/// let file = dir.join("suite.epd");
/// std::fs::write(&file, "4k3/8/8/8/8/8/8/4K2R w K - ;D1 15 ;D2 67").unwrap();
/// let summary = Suite::new(file).check(&Options::default(), |_failure| Ok(()))?;
/// assert_eq!((summary.passed, summary.failed), (1, 1));
/// # Ok::<(), uniqpos::Error>(())
/// ```
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Suite {
    /// Lines such as `FEN ;D1 20 ;D2 400`. `-` is the standard input.
    pub file: PathBuf,
    /// How castling is read.
    pub castling: Castling,
    /// Leave out counts deeper than this.
    pub max_depth: Option<u32>,
    /// The engine that is checked instead of our counter. For a line that has only a FEN, it is
    /// checked against our counter, to `max_depth` or else to depth 3.
    pub engine: Option<EngineSetup>,
    /// What makes that engine count.
    pub perft_command: PerftCommand,
    source: Source,
}

#[derive(Clone, Debug)]
enum Source {
    File,
    BuiltIn,
    Fen(String),
}

/// A count that came out wrong, or not at all.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct SuiteFailure {
    /// Its file, which may be a member of an archive.
    pub file: PathBuf,
    /// Its line in the file.
    pub line: u64,
    /// Its position.
    pub position: Position,
    /// Its FEN, with any en passant square that the file gives.
    pub fen: String,
    /// Its depth.
    pub depth: u32,
    /// What the file says, or for a bare FEN our counter.
    pub expected: u128,
    /// What was counted, unless the engine hung or died.
    pub nodes: Option<u128>,
    /// What went wrong.
    pub message: Message,
    /// Where the engine goes wrong. It is absent if our counter agrees with the engine.
    pub fault: Option<Fault>,
}

/// How a suite's counts came out.
#[derive(Clone, Copy, Debug, Default, Serialize)]
#[non_exhaustive]
pub struct SuiteSummary {
    /// Counts that are right.
    pub passed: u64,
    /// Counts that are not.
    pub failed: u64,
    /// Counts that were not tried, since the engine kept failing.
    pub skipped: u64,
    /// Counts that were left out as too deep.
    pub too_deep: u64,
    /// Lines that could not be read.
    pub bad_lines: u64,
}

impl Suite {
    /// All counts of a file, for our own counter.
    pub fn new(file: impl Into<PathBuf>) -> Suite {
        let castling = Castling::Standard;
        Suite {
            file: file.into(),
            castling,
            max_depth: None,
            engine: None,
            perft_command: PerftCommand::default(),
            source: Source::File,
        }
    }

    /// Our own suite, rich in the rare cases. An engine gets those of Chess960 only if it has that
    /// option. Its `file` is only a name.
    pub fn built_in() -> Suite {
        Suite { source: Source::BuiltIn, ..Suite::new("built-in suite") }
    }

    /// One position, with its clocks, for an engine. Its `file` is only a name.
    pub fn of_position(game: &Scoresheet) -> Suite {
        let fen = if game.plies() == 0 { game.fen_as_given(0) } else { game.fen(game.plies()) };
        Suite { source: Source::Fen(fen), ..Suite::new("position") }
    }

    /// Each file of the suite, as text.
    fn members(&self, checker: &Checker) -> Result<Box<dyn Iterator<Item = Result<Member>>>> {
        let context = checker.context;
        let text = match &self.source {
            Source::File => {
                return Ok(Box::new(input::open_members(
                    &self.file,
                    &self.file,
                    context.budget.memory(),
                )?));
            }
            Source::Fen(fen) => fen.clone(),
            Source::BuiltIn if self.castling == Castling::Chess960 || checker.knows_chess960() => {
                [BUILT_IN, BUILT_IN_CHESS960].concat()
            }
            Source::BuiltIn => BUILT_IN.into(),
        };
        let reader = Box::new(std::io::Cursor::new(text));
        Ok(Box::new([Ok(Member { name: self.file.clone(), is_packed: false, reader })].into_iter()))
    }

    /// Checks every count, and hands `report` each failure, or the error that costs a line.
    ///
    /// # Errors
    ///
    /// `Input`, if the file cannot be read or holds no counts, or the engine cannot be started. Any
    /// error of `report`.
    pub fn check(
        &self,
        options: &Options,
        mut report: impl FnMut(Result<SuiteFailure>) -> Result<()>,
    ) -> Result<SuiteSummary> {
        options.run(|context| {
            let engine = self.engine.as_ref().map(|setup| EnginePool::new(setup, None));
            let mut checker = Checker { suite: self, context, engine, breakdowns: 0 };
            let mut summary = SuiteSummary::default();
            let mut has_counts = false;
            for member in self.members(&checker)? {
                let Member { name, reader, .. } = member?;
                suite::read(&name, decode(reader), self.castling, &mut |case| match case
                    .and_then(|case| self.refuse_if_useless(&name, case))
                {
                    Ok(case) => {
                        has_counts = true;
                        checker.check_case(&name, case, &mut summary, &mut report)
                    }
                    Err(bad_line) => {
                        summary.bad_lines += 1;
                        report(Err(bad_line))
                    }
                })?;
            }
            if !has_counts {
                return Err(Error::input(format!("{} holds no counts", self.file.display())));
            }
            Ok(summary)
        })
    }

    fn refuse_if_useless(&self, file: &Path, case: Case) -> Result<Case> {
        if case.counts.is_empty() && self.engine.is_none() {
            let line = Line { path: file, number: case.line, text: "" };
            return Err(
                line.error("no counts follow the position; expected the form `;D1 20 ;D2 400`")
            );
        }
        Ok(case)
    }
}

struct Checker<'a> {
    suite: &'a Suite,
    context: &'a Context,
    engine: Option<EnginePool>,
    breakdowns: u32,
}

impl Checker<'_> {
    /// An engine that does not start is reported with its first count.
    fn knows_chess960(&self) -> bool {
        let ask = |pool: &EnginePool| pool.lend(self.context, |it| Ok(it.has_option(CHESS960)));
        self.engine.as_ref().is_none_or(|pool| ask(pool).unwrap_or(false))
    }

    fn check_case(
        &mut self,
        file: &Path,
        mut case: Case,
        summary: &mut SuiteSummary,
        report: &mut impl FnMut(Result<SuiteFailure>) -> Result<()>,
    ) -> Result<()> {
        self.context.check()?;
        for warning in case.warnings {
            self.context.warn(warning);
        }
        if case.counts.is_empty() {
            for depth in 1..=self.suite.max_depth.unwrap_or(BARE_FEN_DEPTH) {
                case.counts.push((depth, self.count_ourselves(&case.start, depth)?));
            }
        }
        for (depth, expected) in case.counts {
            if self.suite.max_depth.is_some_and(|most| depth > most) {
                summary.too_deep += 1;
                continue;
            }
            if self.breakdowns == MAX_BREAKDOWNS {
                summary.skipped += 1;
                continue;
            }
            let (nodes, fault, message) = match self.count(&case.start, depth, expected) {
                Ok((nodes, _)) if nodes == expected => {
                    summary.passed += 1;
                    continue;
                }
                Ok((nodes, fault)) => {
                    (Some(nodes), fault, format!("counted {nodes}, expected {expected}").into())
                }
                Err(error) if error.kind() == ErrorKind::Engine => {
                    self.note_breakdown();
                    (None, None, error.into())
                }
                Err(error) => return Err(error),
            };
            summary.failed += 1;
            let line = case.line;
            let position = case.start.end();
            let fen = case.start.fen_as_given(0);
            report(Ok(SuiteFailure {
                file: file.into(),
                line,
                position,
                fen,
                depth,
                expected,
                nodes,
                message,
                fault,
            }))?;
        }
        Ok(())
    }

    fn count_ourselves(&self, start: &Scoresheet, depth: u32) -> Result<u128> {
        Ok(perft(self.context, &start.end(), depth, Measure::Nodes)?.nodes())
    }

    /// The count, and if an engine's is not the one expected, where it goes wrong.
    fn count(
        &self,
        start: &Scoresheet,
        depth: u32,
        expected: u128,
    ) -> Result<(u128, Option<Fault>)> {
        let Some(pool) = self.engine.as_ref().filter(|_| depth > 0) else {
            return Ok((self.count_ourselves(start, depth)?, None));
        };
        let command = &self.suite.perft_command;
        pool.lend(self.context, |engine| {
            let nodes = command.ask(self.context, engine, start, depth, expected)?.nodes;
            if nodes == expected {
                return Ok((nodes, None));
            }
            Ok((nodes, find_fault(self.context, engine, command, start, depth)?))
        })
    }

    fn note_breakdown(&mut self) {
        self.breakdowns += 1;
        if self.breakdowns == MAX_BREAKDOWNS {
            self.context
                .note("The engine has hung or died three times; the remaining counts are skipped.");
        }
    }
}

//! Checks a perft suite, with our counter or with another engine.

use std::path::PathBuf;
use std::time::Duration;

use super::client::{Engine, EngineFailure};
use super::fault::{Fault, find_fault};
use crate::chess::{Castling, Position};
use crate::error::{Error, Result};
use crate::formats::Lines;
use crate::formats::suite::{Case, SuiteReader};
use crate::message::Message;
use crate::options::Options;
use crate::perft::{Measure, perft};
use crate::runtime::Context;
use crate::store::DiskOptions;

/// After an engine has hung or died this often, the remaining counts are skipped.
const MAX_BREAKDOWNS: u32 = 3;

/// A file of positions with their perft counts.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Suite {
    /// Lines such as `FEN ;D1 20 ;D2 400`. `-` is the standard input.
    pub file: PathBuf,
    /// How castling is read, and spelled to the engine.
    pub castling: Castling,
    /// Leave out counts deeper than this.
    pub max_depth: Option<u32>,
    /// The engine whose `go perft` is checked instead of our counter: a path, or a command line.
    pub engine: Option<String>,
    /// How long to wait for each answer. The default is 10 s, and 1 s for each million nodes.
    pub timeout: Option<Duration>,
}

/// A count that came out wrong, or not at all.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct SuiteFailure {
    /// Its line in the file.
    pub line: u64,
    /// Its position.
    pub position: Position,
    /// Its depth.
    pub depth: u32,
    /// What the file says.
    pub expected: u128,
    /// What was counted, unless the engine hung or died.
    pub nodes: Option<u128>,
    /// What went wrong.
    pub message: Message,
    /// Where the engine goes wrong. It is absent if our counter agrees with the engine.
    pub fault: Option<Fault>,
}

/// How a suite's counts came out.
#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub struct SuiteSummary {
    /// Counts that are right.
    pub passed: u64,
    /// Counts that are not.
    pub failed: u64,
    /// Counts that were not tried, since the engine kept failing.
    pub skipped: u64,
    /// Lines that could not be read.
    pub bad_lines: u64,
}

impl Suite {
    /// All counts of a file, for our own counter.
    pub fn new(file: impl Into<PathBuf>) -> Suite {
        let castling = Castling::Standard;
        Suite { file: file.into(), castling, max_depth: None, engine: None, timeout: None }
    }

    /// Checks every count, and hands `report` each failure, or the error that costs a line.
    pub fn check(
        &self,
        options: &Options,
        mut report: impl FnMut(Result<SuiteFailure>) -> Result<()>,
    ) -> Result<SuiteSummary> {
        options.run(|context| {
            let mut reader =
                SuiteReader::new(Lines::open(&self.file, context.memory)?, self.castling);
            let engine = self.start_engine()?;
            let mut checker =
                Checker { suite: self, context, disk: &options.disk, engine, breakdowns: 0 };
            let mut summary = SuiteSummary::default();
            let mut has_counts = false;
            while let Some(case) = reader.next_case()? {
                match case {
                    Ok(case) => {
                        has_counts |= !case.counts.is_empty();
                        checker.check_case(case, &mut summary, &mut report)?;
                    }
                    Err(bad_line) => {
                        summary.bad_lines += 1;
                        report(Err(bad_line))?;
                    }
                }
            }
            if !has_counts {
                return Err(Error::input(format!("{} holds no counts", self.file.display())));
            }
            Ok(summary)
        })
    }

    fn start_engine(&self) -> Result<Option<Engine>> {
        let start = |command: &String| Engine::start(command, self.castling, self.timeout);
        self.engine.as_ref().map(start).transpose()
    }
}

struct Checker<'a> {
    suite: &'a Suite,
    context: &'a Context,
    disk: &'a DiskOptions,
    engine: Option<Engine>,
    breakdowns: u32,
}

impl Checker<'_> {
    fn check_case(
        &mut self,
        case: Case,
        summary: &mut SuiteSummary,
        report: &mut impl FnMut(Result<SuiteFailure>) -> Result<()>,
    ) -> Result<()> {
        self.context.check()?;
        for warning in case.warnings {
            self.context.warn(warning);
        }
        for (depth, expected) in case.counts {
            if self.suite.max_depth.is_some_and(|most| depth > most) {
                continue;
            }
            if self.breakdowns == MAX_BREAKDOWNS {
                summary.skipped += 1;
                continue;
            }
            let (nodes, fault, message) = match self.count(&case.position, depth, expected)? {
                Ok((nodes, _)) if nodes == expected => {
                    summary.passed += 1;
                    continue;
                }
                Ok((nodes, fault)) => {
                    (Some(nodes), fault, format!("counted {nodes}, expected {expected}").into())
                }
                Err(failure) => (None, None, self.restart_after(&failure)?),
            };
            summary.failed += 1;
            let Case { line, position, .. } = case;
            report(Ok(SuiteFailure { line, position, depth, expected, nodes, message, fault }))?;
        }
        Ok(())
    }

    /// The count, and if an engine's is not the one expected, where it goes wrong.
    fn count(
        &mut self,
        position: &Position,
        depth: u32,
        expected: u128,
    ) -> Result<Result<(u128, Option<Fault>), EngineFailure>> {
        let Some(engine) = self.engine.as_mut().filter(|_| depth > 0) else {
            let tally = perft(self.context, position, depth, Measure::Nodes, self.disk)?;
            return Ok(Ok((tally.nodes(), None)));
        };
        let nodes = match engine.perft(self.context, position, &[], depth, expected)? {
            Ok(reply) if reply.nodes == expected => return Ok(Ok((expected, None))),
            Ok(reply) => reply.nodes,
            Err(failure) => return Ok(Err(failure)),
        };
        let fault = find_fault(self.context, self.disk, engine, position, depth)?;
        Ok(fault.map(|fault| (nodes, fault)))
    }

    fn restart_after(&mut self, failure: &EngineFailure) -> Result<Message> {
        self.engine = self.suite.start_engine()?;
        self.breakdowns += 1;
        if self.breakdowns == MAX_BREAKDOWNS {
            self.context
                .note("The engine has hung or died three times; the remaining counts are skipped.");
        }
        Ok(failure.message())
    }
}

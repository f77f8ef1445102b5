//! One direct mate as a collection of its first moves, so that it resumes and can be shared out.

use std::path::Path;
use std::sync::Mutex;
use std::time::Duration;

use super::collection::{GradedProblem, ProblemSource, Report, SolveJob};
use super::{MateProof, check_length};
use crate::chess::Position;
use crate::error::Result;
use crate::job;
use crate::options::Options;

/// A direct mate whose first moves are solved one by one, with their answers kept on disk.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct SplitMate {
    /// The position, with the attacker to move.
    pub position: Position,
    /// The attacker's moves.
    pub moves: u8,
    /// Give up on a first move after this long.
    pub time: Option<Duration>,
}

impl SplitMate {
    /// A mate within this many moves, with no limit of time.
    pub fn new(position: Position, moves: u8) -> SplitMate {
        SplitMate { position, moves, time: None }
    }

    /// Solves the first moves that have no answer under `dir`, and joins all answers.
    pub fn solve(&self, dir: impl AsRef<Path>, options: &Options) -> Result<MateProof> {
        let mut parts = Vec::new();
        let mut keep = |part: Result<GradedProblem>| {
            parts.push(part?.proof);
            Ok(())
        };
        let report: Mutex<Report> = Mutex::new(&mut keep);
        let job = SolveJob { source: &self.source()?, time: self.time, report: Some(&report) };
        options.run(|context| job::run(context, &job, dir.as_ref()))?;
        Ok(MateProof::join(&parts, self.moves))
    }

    pub(crate) fn source(&self) -> Result<ProblemSource> {
        check_length(self.moves)?;
        Ok(ProblemSource::FirstMoves(self.position, self.moves))
    }
}

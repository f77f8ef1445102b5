//! One problem as a collection of its first moves, so that it resumes and can be shared out.

use std::path::Path;
use std::sync::Mutex;
use std::time::Duration;

use base::error::Result;
use base::job;
use base::options::Options;
use chess::Position;

use super::collection::{ProblemSource, Report, SolveJob};
use super::problems::{Problem, Terms};
use super::{GradedProblem, HelpedProof, MateProof, Proof, Stipulation};

/// A problem whose first moves are solved one by one, with their answers kept on disk.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct SplitProblem {
    /// Its position.
    pub position: Position,
    /// What it asks for.
    pub stipulation: Stipulation,
    /// In forced play, take any mate after a first move, shortest or not.
    pub any: bool,
    /// Give up on a first move after this long.
    pub time: Option<Duration>,
}

impl SplitProblem {
    /// A problem with no limit of time.
    pub fn new(position: Position, stipulation: Stipulation) -> SplitProblem {
        SplitProblem { position, stipulation, any: false, time: None }
    }

    /// Solves the first moves that have no answer under `dir`, and joins all answers.
    ///
    /// # Errors
    ///
    /// `Input`, if the length is out of range. `Damaged`, for a kept answer.
    pub fn solve(&self, dir: impl AsRef<Path>, options: &Options) -> Result<Proof> {
        let mut forced = Vec::new();
        let mut helped = Some(HelpedProof::default());
        let mut keep = |part: Result<GradedProblem>| {
            match (part?.proof, &mut helped) {
                (Proof::Forced(part), _) => forced.push(part),
                (Proof::Helped(Some(part)), Some(whole)) => whole.absorb(part)?,
                (Proof::Helped(_), _) => helped = None,
            }
            Ok(())
        };
        let report: Mutex<Report> = Mutex::new(&mut keep);
        let job = SolveJob { source: &self.source()?, report: Some(&report) };
        options.run(|context| job::run(context, &job, dir.as_ref()))?;
        Ok(match self.stipulation {
            Stipulation::Forced(aim, moves) => {
                Proof::Forced(MateProof::join(&forced, aim, moves, self.terms().until()))
            }
            Stipulation::Helped(..) | Stipulation::ExactHelped(..) => Proof::Helped(helped),
        })
    }

    fn terms(&self) -> Terms {
        Terms { any: self.any, time: self.time, ..Terms::default() }
    }

    #[doc(hidden)]
    pub fn source(&self) -> Result<ProblemSource> {
        let whole = Problem::new(self.position, self.stipulation.checked()?, self.terms());
        Ok(ProblemSource::FirstMoves(Box::new(whole)))
    }
}

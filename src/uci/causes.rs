//! Groups the failures of a suite by their likely cause.
//!
//! A failure often fits several causes: a pinned pawn that takes en passant fits two. We take the
//! cause that explains the most failures, and then the next for those that are left.

use super::suite::SuiteFailure;
use super::symptoms::Suspects;

/// One bug, as far as its failures tell.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Cause {
    /// Such as `en passant that exposes the king`.
    pub name: &'static str,
    /// The failures that it explains.
    pub failures: u64,
    /// The one of them with the least depth, and then the fewest men.
    pub example: SuiteFailure,
}

/// Collects failures. It keeps only one for each set of possible causes.
#[derive(Debug, Default)]
pub struct Causes(Vec<(Suspects, Cause)>);

impl Cause {
    fn absorb(&mut self, other: Cause) {
        let size = |it: &Cause| (it.example.depth, it.example.position.occupied().count_ones());
        self.failures += other.failures;
        if size(&other) < size(self) {
            self.example = other.example;
        }
    }
}

impl Causes {
    /// Takes in a failure.
    pub fn add(&mut self, failure: SuiteFailure) {
        let suspects = match (&failure.fault, failure.nodes) {
            (Some(fault), _) => fault.suspects.clone(),
            (None, Some(_)) => vec!["a wrong count in the suite"],
            (None, None) => vec!["an engine that hangs or dies"],
        };
        let cause = Cause { name: suspects[0], failures: 1, example: failure };
        match self.0.iter_mut().find(|(known, _)| *known == suspects) {
            Some((_, known)) => known.absorb(cause),
            None => self.0.push((suspects, cause)),
        }
    }

    fn explained_by(&self, name: &str) -> u64 {
        let fitting = self.0.iter().filter(|(suspects, _)| suspects.contains(&name));
        fitting.map(|(_, cause)| cause.failures).sum()
    }

    /// The causes, the commonest first.
    pub fn into_list(mut self) -> Vec<Cause> {
        let mut list: Vec<Cause> = Vec::new();
        loop {
            // Of equals, the last wins, and so the most telling.
            let names = self.0.iter().flat_map(|(suspects, _)| suspects).rev();
            let Some(&name) = names.max_by_key(|name| self.explained_by(name)) else { return list };
            let explained = self.0.extract_if(.., |(suspects, _)| suspects.contains(&name));
            list.extend(explained.map(|(_, cause)| Cause { name, ..cause }).reduce(
                |mut all, more| {
                    all.absorb(more);
                    all
                },
            ));
        }
    }
}

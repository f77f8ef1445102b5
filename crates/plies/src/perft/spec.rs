//! What a count from a stored ply is asked for.

use base::error::{Error, Result};
use base::job::Task;
use base::message::Remedy;
use serde::{Deserialize, Serialize};

use crate::cost;

/// What is counted.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Measure {
    #[default]
    Nodes,
    Breakdown,
    /// Nodes, by the class of the position two plies before the end.
    Classes,
    /// Nodes, by the first move.
    Divide,
}

impl Measure {
    pub fn name(self) -> &'static str {
        match self {
            Measure::Nodes => "nodes",
            Measure::Breakdown => "breakdown",
            Measure::Classes => "classes",
            Measure::Divide => "divide",
        }
    }

    /// The plies that are counted in bulk, without making their moves.
    pub fn bulk_plies(self) -> u32 {
        match self {
            Measure::Nodes | Measure::Classes | Measure::Divide => 2,
            Measure::Breakdown => 1,
        }
    }

    /// The disk that a subtotal is expected to take at most. So does their sum.
    pub fn subtotal_bytes(self) -> u64 {
        match self {
            Measure::Nodes | Measure::Breakdown => cost::SHARD_FILE_BYTES,
            Measure::Classes | Measure::Divide => cost::SUBTOTAL_BYTES,
        }
    }

    /// The disk for the subtotals of so many units, and for their sum.
    pub fn bytes_of_results(self, units: u32) -> u64 {
        (u64::from(units) + 1) * self.subtotal_bytes()
    }
}

/// Which count.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct CountSpec {
    pub from_ply: u32,
    pub depth: u32,
    pub measure: Measure,
    /// Each unit reads one shard of the stored ply and nothing else.
    pub standalone: bool,
    /// If set, only the lines through this part of the bulk ply are counted.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub part: Option<Task>,
}

impl CountSpec {
    pub fn checked(self) -> Result<CountSpec> {
        crate::enumerate::check_ply(self.total_depth())?;
        if self.measure == Measure::Breakdown && self.depth == 0 && self.from_ply > 0 {
            return Err(Error::input(
                "a breakdown needs the last move: count depth 1 from the ply before",
            ));
        }
        Ok(self)
    }

    pub fn total_depth(&self) -> u32 {
        self.from_ply.saturating_add(self.depth)
    }

    /// The ply whose positions are counted in bulk, or the stored ply if that is later.
    pub fn bulk_ply(&self) -> u32 {
        self.total_depth().saturating_sub(self.measure.bulk_plies()).max(self.from_ply)
    }

    /// Whether it comes by the positions whose classes make a certificate.
    pub fn can_count_classes(&self) -> bool {
        matches!(self.measure, Measure::Nodes | Measure::Classes)
            && (self.depth >= self.measure.bulk_plies() || self.from_ply == 0)
    }

    pub fn without_classes(self) -> CountSpec {
        let measure = if self.measure == Measure::Classes { Measure::Nodes } else { self.measure };
        CountSpec { measure, ..self }
    }

    /// The same count with a certificate. That may have to start from an earlier ply.
    pub fn with_classes(self) -> CountSpec {
        let from_ply =
            self.from_ply.min(self.total_depth().saturating_sub(Measure::Classes.bulk_plies()));
        CountSpec {
            from_ply,
            depth: self.total_depth() - from_ply,
            measure: Measure::Classes,
            ..self
        }
    }

    /// The advice to run this count.
    pub fn remedy(&self) -> Remedy {
        let CountSpec { from_ply, depth, measure, standalone, .. } = *self;
        let breakdown = measure == Measure::Breakdown;
        let certificate = measure == Measure::Classes;
        Remedy::Count { from_ply, depth, breakdown, certificate, standalone }
    }

    /// Whether it is deep enough, and free, to deduplicate a ply on the fly.
    pub fn may_shuffle(&self) -> bool {
        self.measure == Measure::Divide
            || self.depth > self.measure.bulk_plies() && !self.standalone
    }

    pub fn name(&self) -> String {
        let measure = match self.measure {
            Measure::Nodes => String::new(),
            other => format!("-{}", other.name()),
        };
        let standalone = if self.standalone { "-standalone" } else { "" };
        let part = self.part.map(|part| format!("-part-{}-of-{}", part.index(), part.of()));
        let part = part.unwrap_or_default();
        format!("perft-{}+{}{measure}{standalone}{part}", self.from_ply, self.depth)
    }

    /// The inverse of [`CountSpec::name`].
    pub fn from_name(name: &str) -> Option<CountSpec> {
        let (from_ply, rest) = name.strip_prefix("perft-")?.split_once('+')?;
        let mut measures = [Measure::Breakdown, Measure::Classes, Measure::Divide].into_iter();
        let spec = CountSpec {
            from_ply: from_ply.parse().ok()?,
            depth: rest.split('-').next()?.parse().ok()?,
            measure: measures.find(|measure| rest.contains(measure.name())).unwrap_or_default(),
            standalone: rest.contains("-standalone"),
            part: rest
                .split_once("-part-")
                .and_then(|(_, part)| part.replace("-of-", "/").parse().ok()),
        };
        (spec.name() == name).then_some(spec)
    }
}

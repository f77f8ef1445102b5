//! How long the phases of a ply took.

use serde::{Deserialize, Serialize};

/// Wall time of the run that finished a ply.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Seconds {
    /// Sampling the ply before, and planning.
    pub plan: f64,
    /// Sending positions toward their shards.
    pub partition: f64,
    /// Merging and writing the shards.
    pub deduplicate: f64,
}

impl Seconds {
    /// All phases together.
    pub fn total(&self) -> f64 {
        self.plan + self.partition + self.deduplicate
    }
}

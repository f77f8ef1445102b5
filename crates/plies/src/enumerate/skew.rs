//! The cost of a ply that has few groups, such as those of a lone king.
//!
//! Such a ply is cut by its members, and a mover goes to every shard that one of its steps leads
//! to. So more shards make each one smaller only slowly, and add to the work of all.

/// The memory of a merge for a mover with its row, for each of its weights, and for a step with its
/// part of a member.
const MOVER_BYTES: f64 = 340.0;
const WEIGHT_BYTES: f64 = 6.0;
const STEP_BYTES: f64 = 36.0;
/// The spill for a mover's half, and for each of its weights.
const SPILLED_MOVER_BYTES: f64 = 2.0;
const SPILLED_WEIGHT_BYTES: f64 = 0.3;
/// Seconds of one core: to send and gather a weight, to learn a step's shard, and to take the step.
const WEIGHT_SECONDS: f64 = 1e-8;
const TRIED_STEP_SECONDS: f64 = 5e-9;
const STEP_SECONDS: f64 = 6e-8;

#[derive(Clone, Copy, Debug, Default)]
pub struct Skew {
    pub groups: f64,
    pub movers: f64,
    /// Of each mover.
    pub steps: f64,
}

impl Skew {
    /// Adds that of another layer.
    pub fn absorb(&mut self, other: &Skew) {
        self.groups = self.groups.max(other.groups);
        self.movers += other.movers;
        self.steps = self.steps.max(other.steps);
    }

    fn movers_in_one_of(&self, shards: f64) -> f64 {
        self.movers * (1.0 - (1.0 - 1.0 / shards).powf(self.steps))
    }

    /// What merging one of some shards needs.
    pub fn memory(&self, shards: f64) -> f64 {
        let for_movers = self.movers_in_one_of(shards) * (MOVER_BYTES + self.groups * WEIGHT_BYTES);
        for_movers + self.movers * self.steps / shards * STEP_BYTES
    }

    pub fn spill(&self, shards: f64) -> f64 {
        let for_each = SPILLED_MOVER_BYTES + self.groups * SPILLED_WEIGHT_BYTES;
        shards * self.movers_in_one_of(shards) * for_each
    }

    pub fn seconds(&self, shards: f64) -> f64 {
        let for_each = self.groups * WEIGHT_SECONDS + self.steps * TRIED_STEP_SECONDS;
        shards * self.movers_in_one_of(shards) * for_each + self.movers * self.steps * STEP_SECONDS
    }
}

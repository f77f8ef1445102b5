//! The cost of a ply that has few movers, such as those of a lone king.
//!
//! Such a ply is cut by its opponents, and a parent goes to every shard that one of its quiet moves leads
//! to. So more shards make each one smaller only slowly, and add to the work of all.

use crate::cost;

#[derive(Clone, Copy, Debug, Default)]
pub struct Skew {
    pub movers: f64,
    pub parents: f64,
    /// Of each parent.
    pub quiet_moves: f64,
}

impl Skew {
    /// Adds that of another branch.
    pub fn absorb(&mut self, other: &Skew) {
        self.movers = self.movers.max(other.movers);
        self.parents += other.parents;
        self.quiet_moves = self.quiet_moves.max(other.quiet_moves);
    }

    fn parents_in_one_of(&self, shards: f64) -> f64 {
        self.parents * (1.0 - (1.0 - 1.0 / shards).powf(self.quiet_moves))
    }

    /// What merging one of some shards needs.
    pub fn memory(&self, shards: f64) -> f64 {
        let for_parents = self.parents_in_one_of(shards)
            * (cost::PARENT_BYTES + self.movers * cost::WEIGHT_BYTES);
        for_parents + self.parents * self.quiet_moves / shards * cost::QUIET_MOVE_BYTES
    }

    pub fn spill(&self, shards: f64) -> f64 {
        let for_each = cost::SPILLED_PARENT_BYTES + self.movers * cost::SPILLED_WEIGHT_BYTES;
        shards * self.parents_in_one_of(shards) * for_each
    }

    pub fn seconds(&self, shards: f64) -> f64 {
        let for_each =
            self.movers * cost::WEIGHT_SECONDS + self.quiet_moves * cost::TRIED_QUIET_MOVE_SECONDS;
        shards * self.parents_in_one_of(shards) * for_each
            + self.parents * self.quiet_moves * cost::QUIET_MOVE_SECONDS
    }
}

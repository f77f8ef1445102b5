//! What a plan is told beforehand.

use tiles::Restriction;

/// What the user may fix about a plan.
#[derive(Clone, Copy, Debug)]
pub struct PlanHints {
    pub shards: Option<u32>,
    /// A bound on the shards that the plan chooses for itself.
    pub most_shards: u32,
    /// The processes that will share each phase.
    pub tasks: u32,
    /// Whether the ply goes to the kernel and not to files.
    pub is_counted: bool,
    /// Whether it is to have no weights.
    pub no_weights: bool,
    pub restriction: Option<Restriction>,
}

impl PlanHints {
    /// A count that merges has as few shards as the disk needs, unless it is told how many.
    pub fn fewest_shards(&self) -> u32 {
        self.shards.unwrap_or(1)
    }
}

impl Default for PlanHints {
    fn default() -> PlanHints {
        PlanHints {
            shards: None,
            most_shards: u32::MAX,
            tasks: 1,
            is_counted: false,
            no_weights: false,
            restriction: None,
        }
    }
}

//! Shared analysis: two searches on one table. The anchor stays on the position in question. The
//! scout follows the user down the game, and what it learns is waiting when the anchor gets there.

pub use analysis::{Annotated, Annotation, EngineAnalysis, Pane, PlayerSummary, Searcher};
pub use solve::analysis::{MateAnalysis, MateAnalysisState, ScoutResult};

//! Shared analysis: two searches on one table. The anchor stays on the position in question. The
//! scout follows the user down the game, and what it learns is waiting when the anchor gets there.

mod accuracy;
mod annotate;
mod engine;
mod save;

pub use accuracy::PlayerSummary;
pub use annotate::{Annotated, Annotation};
pub use engine::{EngineAnalysis, Pane, Searcher};

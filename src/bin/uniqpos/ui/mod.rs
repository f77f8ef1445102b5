//! What reaches the user: results, tables, progress and the wording of advice.

pub mod forecast;
pub mod listing;
pub mod monitor;
pub mod output;
pub mod summary;
pub mod totals;
pub mod verdict;
pub mod wording;

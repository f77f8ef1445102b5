//! What an export is asked for, and what it has done.

use std::num::NonZeroU64;
use std::path::PathBuf;

use formats::columns::Column;

use crate::query::condition::Condition;

/// The form of an export. For a ply without weights, the forms that are text leave them out.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Format {
    /// A line for each position, with a `weight` operation.
    #[default]
    Epd,
    /// The columns `fen` and `weight`.
    Csv,
    /// A [`Record`](crate::Record) and a weight for each position.
    Bin,
    /// The columns that the export names. It needs the crate's `parquet` feature.
    Parquet,
    /// For each position, a game from the root that reaches it, with a `Weight` tag.
    Pgn,
}

/// Which of a ply's positions to write, and where. The default is all, as EPD, to the stream.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Export {
    /// Their form.
    pub format: Format,
    /// What they must all meet.
    pub conditions: Vec<Condition>,
    /// Draw this many different positions.
    pub sample: Option<u64>,
    /// The same seed draws the same sample, however the ply was built.
    pub seed: u64,
    /// Draw in proportion to weight, not uniformly.
    pub by_weight: bool,
    /// The file to write. With none, the stream is written to.
    pub out: Option<PathBuf>,
    /// Write numbered files of this many positions.
    pub split: Option<NonZeroU64>,
    /// The columns of Parquet. With none, it has the FEN and any weight.
    pub columns: Vec<Column>,
}

/// What an export wrote.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Exported {
    /// The number of positions.
    pub positions: u64,
    /// The sum of their weights; 0 for a ply without weights.
    pub paths: u128,
    /// The files, in order.
    pub files: Vec<PathBuf>,
}

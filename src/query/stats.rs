//! A ply's counts, beside the published ones.

use serde::Serialize;

use super::census::CensusCounts;
use crate::fs::sealed::decimal;
use crate::store::manifest::{PlyManifest, Seconds};
use crate::verify::published::{Comparison, Published};

/// What a store knows of a finished ply, even if its positions are not kept.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct PlyStats {
    /// Which ply.
    pub ply: u32,
    /// Its distinct positions.
    pub unique: u64,
    /// The sum of their weights.
    #[serde(with = "decimal")]
    pub paths: u128,
    /// The positions of weight 1.
    pub once: u64,
    /// The greatest weight.
    #[serde(with = "decimal")]
    pub max_weight: u128,
    /// The shards that it is cut into.
    pub shards: u32,
    /// Its size on disk.
    pub bytes: u64,
    /// Whether its positions are kept.
    pub stored: bool,
    /// The time that it took.
    pub seconds: Seconds,
    /// The counts that others have published for it.
    #[serde(skip)]
    pub published: Published,
}

impl PlyStats {
    /// The positions, the paths and the positions reached once.
    pub fn comparisons(&self) -> [Comparison; 3] {
        [
            Comparison::new("unique", self.unique, self.published.unique),
            Comparison::new("paths", self.paths, self.published.paths),
            Comparison::new("once", self.once, self.published.once),
        ]
    }

    /// Whether its counts are the published ones, if any are published.
    pub fn agrees_with_published(&self) -> Option<bool> {
        self.comparisons().iter().filter_map(Comparison::agrees).min()
    }

    pub(crate) fn of(manifest: &PlyManifest) -> PlyStats {
        PlyStats {
            ply: manifest.ply,
            unique: manifest.totals.unique,
            paths: manifest.totals.paths,
            once: manifest.totals.once,
            max_weight: manifest.totals.max_weight,
            shards: manifest.layout.shards,
            bytes: manifest.bytes(),
            stored: manifest.stored,
            seconds: manifest.seconds,
            published: Published::for_store(&manifest.root, manifest.ply),
        }
    }
}

/// One ply of a census.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct CensusRow {
    /// The ply's own totals.
    pub stats: PlyStats,
    /// Its diagrams and mates.
    pub counts: CensusCounts,
}

impl CensusRow {
    /// Every column of the census, in order.
    pub fn comparisons(&self) -> [Comparison; 7] {
        let [unique, _, once] = self.stats.comparisons();
        let ours = &self.counts;
        let published = &self.stats.published;
        [
            unique,
            once,
            Comparison::new("diagrams", ours.diagrams, published.diagrams),
            Comparison::new("diagrams_once", ours.diagrams_once, published.diagrams_once),
            Comparison::new("diagrams_new", ours.diagrams_new, published.diagrams_new),
            Comparison::new(
                "diagrams_new_once",
                ours.diagrams_new_once,
                published.diagrams_new_once,
            ),
            Comparison::new("mating_games", ours.mating_games, published.mating_games),
        ]
    }
}

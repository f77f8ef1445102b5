//! A ply's counts, beside the published ones.

use base::fs::sealed::Decimal;
use base::job::Seconds;
use serde::ser::{Serialize, SerializeStruct, Serializer};
use store::manifest::{Machine, PlyManifest};

use super::census::CensusCounts;
use crate::verify::published::{Comparison, Published};

/// What a store knows of a finished ply, even if its positions are not kept.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct PlyStats {
    /// Which ply.
    pub ply: u32,
    /// Its distinct positions.
    pub unique: u64,
    /// False if it knows only whether a position is reached once or more often.
    pub has_weights: bool,
    /// The sum of their weights; 0 without weights.
    pub paths: u128,
    /// The positions of weight 1.
    pub once: u64,
    /// The greatest weight; 0 without weights.
    pub max_weight: u128,
    /// The shards that it is cut into.
    pub shards: u32,
    /// Its size on disk.
    pub bytes: u64,
    /// Whether its positions are kept.
    pub stored: bool,
    /// The time that it took.
    pub seconds: Seconds,
    /// How often the ply before was read in that time, if that is known.
    pub passes: Option<u32>,
    /// The counts that others have published for it.
    pub published: Published,
    /// Where it was finished, if that is known.
    pub machine: Option<Machine>,
}

/// With `paths` and `max_weight` as decimal strings, or as null without weights.
impl Serialize for PlyStats {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let if_known = |count: u128| self.has_weights.then_some(Decimal(count));
        let mut object = serializer.serialize_struct("PlyStats", 10)?;
        object.serialize_field("ply", &self.ply)?;
        object.serialize_field("unique", &self.unique)?;
        object.serialize_field("paths", &if_known(self.paths))?;
        object.serialize_field("once", &self.once)?;
        object.serialize_field("max_weight", &if_known(self.max_weight))?;
        object.serialize_field("shards", &self.shards)?;
        object.serialize_field("bytes", &self.bytes)?;
        object.serialize_field("stored", &self.stored)?;
        object.serialize_field("seconds", &self.seconds)?;
        object.serialize_field("passes", &self.passes)?;
        object.end()
    }
}

impl PlyStats {
    /// The positions, the paths and the positions reached once.
    pub fn comparisons(&self) -> [Comparison; 3] {
        [
            Comparison::new("unique", self.unique, self.published.unique),
            Comparison::new("paths", self.paths, self.published.paths.filter(|_| self.has_weights)),
            Comparison::new("once", self.once, self.published.once),
        ]
    }

    /// Whether its counts are the published ones, if any are published.
    pub fn agrees_with_published(&self) -> Option<bool> {
        self.comparisons().iter().filter_map(Comparison::agrees).min()
    }

    #[doc(hidden)]
    pub fn of(manifest: &PlyManifest) -> PlyStats {
        let has_weights = !manifest.layout.no_weights;
        PlyStats {
            has_weights,
            machine: manifest.machine.clone(),
            ply: manifest.ply,
            unique: manifest.totals.unique,
            paths: if has_weights { manifest.totals.paths } else { 0 },
            once: manifest.totals.once,
            max_weight: if has_weights { manifest.totals.max_weight } else { 0 },
            shards: manifest.layout.shards,
            bytes: manifest.bytes(),
            stored: manifest.stored,
            seconds: manifest.seconds,
            passes: manifest.passes,
            published: Published::for_store(&manifest.root, manifest.ply),
        }
    }
}

/// One ply of a census.
#[derive(Clone, Debug)]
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

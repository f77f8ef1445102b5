//! A shuffle's units, and which of them are done. Finding out writes nothing.

use std::path::Path;
use std::sync::Arc;

use base::id::IdBuilder;
use base::job::spill::Spill;
use base::job::{Phase, PhaseState, UnitId};
use store::FinishedPly;

use super::passes::Pass;
use crate::enumerate::plan::ShufflePlan;

#[derive(Clone)]
pub struct ShuffleUnits<'a> {
    pub plan: ShufflePlan,
    pub spill: Spill,
    /// The second phase, and the units that it has for each shard.
    pub merging: Phase,
    pub units_per_shard: u32,
    pub is_merged: Arc<dyn Fn(UnitId) -> bool + Send + Sync + 'a>,
}

/// A shuffle's spill. Units are runs of the source's very bytes, so its checksums are in the id.
pub fn spill_of<'a>(
    folder: &Path,
    name: &str,
    source: impl IntoIterator<Item = &'a FinishedPly>,
    plan: &ShufflePlan,
) -> Spill {
    let mut id = IdBuilder::default();
    id.text(name).item(plan.layout.id_text()).number(plan.units.into()).number(plan.bands.into());
    for shard in source.into_iter().flat_map(|ply| &ply.manifest.shards) {
        id.number(shard.checksum);
    }
    Spill {
        folder: folder.join(name),
        job: id.finish(),
        buckets: plan.layout.shards,
        bands: plan.bands,
        units: plan.units,
        only: None,
    }
}

impl<'a> ShuffleUnits<'a> {
    /// With one unit of deduplication for each shard.
    pub fn new(
        plan: ShufflePlan,
        spill: Spill,
        is_merged: impl Fn(UnitId) -> bool + Send + Sync + 'a,
    ) -> Self {
        let is_merged = Arc::new(is_merged);
        ShuffleUnits { plan, spill, merging: Phase::Deduplicate, units_per_shard: 1, is_merged }
    }

    pub fn missing_merges(
        &self,
        shards: impl Iterator<Item = u32>,
    ) -> impl Iterator<Item = UnitId> {
        let count = self.units_per_shard;
        let units = shards.flat_map(move |shard| shard * count..(shard + 1) * count);
        units.map(UnitId).filter(|&unit| !(self.is_merged)(unit))
    }

    /// Later units are the likelier to be missing, so those are looked at first.
    pub fn is_pending(&self, band: u32) -> bool {
        self.missing_merges(self.spill.buckets_of(band).rev()).next().is_some()
    }

    /// All that is left, as one pass.
    pub fn pending(&self) -> Pass {
        let bands = (0..self.spill.bands).filter(|&band| self.is_pending(band)).collect();
        Pass { spill: self.spill.clone(), bands }
    }

    pub fn state(&self) -> Vec<PhaseState> {
        let merges = self.spill.buckets * self.units_per_shard;
        let merges = PhaseState::new(self.merging, merges, &*self.is_merged);
        let mut pass = self.pending();
        let mut partition = pass.partition_state();
        // Only the bands of the current pass have any spill.
        pass.bands.retain(|&band| self.spill.sizes(band).any(|size| size > 0));
        partition.missing_in_pass =
            (!pass.bands.is_empty()).then(|| pass.partition_state().missing);
        vec![partition, merges]
    }
}

//! Compares two stores, position by position, however each is cut into shards.

use std::collections::BTreeSet;
use std::sync::Mutex;

use base::error::Result;
use base::runtime::{Context, WorkerUse, lock};
use chess::{Position, Record};
use store::{FinishedPly, StoreFolder, Writer};
use tiles::{Mover, Rows, TileVisitor, Weight};

use crate::enumerate::overlay::{Layer, Likeness, Overlay};

/// Weights are compared in digits of at most this many bits.
const MAX_DIGIT_BITS: u32 = 32;
/// A listed position, in each worker's set and in the result.
const BYTES_PER_LISTED: usize = 512;

/// How two stores compare.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct StoreDiff {
    /// The first ply that differs, if one does.
    pub ply: Option<u32>,
    /// Whether it differs because only one of the stores has it.
    pub is_in_one_store: bool,
    /// Its positions that differ. There are none if only its statistics are kept.
    pub differences: Vec<Difference>,
    /// Whether more positions differ than are listed.
    pub has_more: bool,
    /// The plies whose positions were compared, and are the same.
    pub same_plies: Vec<u32>,
}

/// A position that two stores disagree on.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Difference {
    /// The position.
    pub position: Position,
    /// Its weight in each store, with 0 where it is absent.
    pub weights: [u128; 2],
}

/// Compares one ply, or all plies. It lists up to `limit` positions.
pub fn diff(
    context: &Context,
    stores: [&StoreFolder; 2],
    only: Option<u32>,
    limit: usize,
) -> Result<StoreDiff> {
    let counts = [stores[0].count_plies()?, stores[1].count_plies()?];
    let common = counts[0].min(counts[1]);
    let limit = limit.min(context.budget.for_worker(WorkerUse::Everything) / BYTES_PER_LISTED);
    let mut found = StoreDiff::default();
    for number in only.map_or(0..common, |ply| ply..ply + 1) {
        let plies = [stores[0].finished_ply(number)?, stores[1].finished_ply(number)?];
        if plies[0].has_weights() != plies[1].has_weights() {
            plies.iter().try_for_each(|ply| ply.expect_weights().map(drop))?;
        }
        let mut records = BTreeSet::new();
        let is_stored = plies.iter().all(|ply| ply.manifest.stored);
        if is_stored {
            let scratch = Writer::scratch(stores[0].root(), ".".as_ref(), &context.budget)?;
            records = differing(context, &scratch, &plies, limit + 1)?;
        } else {
            context.note(format!(
                "ply {number} is not stored in both, so only its totals are compared"
            ));
        }
        if records.is_empty() && plies[0].manifest.totals == plies[1].manifest.totals {
            found.same_plies.extend(is_stored.then_some(number));
            continue;
        }
        found.ply = Some(number);
        found.has_more = records.len() > limit;
        for position in records.iter().take(limit).filter_map(Record::trusted_position) {
            context.check()?;
            let weights = [plies[0].weight_of(&position)?.0, plies[1].weight_of(&position)?.0];
            found.differences.push(Difference { position, weights });
        }
        return Ok(found);
    }
    if only.is_none() && counts[0] != counts[1] {
        found.ply = Some(common);
        found.is_in_one_store = true;
    }
    Ok(found)
}

/// The first `most` records whose weights differ. The plies are laid over each other with a digit
/// of one's weight above that of the other's, so that each sum shows both.
fn differing(
    context: &Context,
    scratch: &Writer,
    plies: &[FinishedPly; 2],
    most: usize,
) -> Result<BTreeSet<Record>> {
    let heaviest = plies[0].manifest.totals.max_weight | plies[1].manifest.totals.max_weight;
    let weight_bits = u128::BITS - heaviest.leading_zeros();
    let bits = weight_bits.clamp(1, MAX_DIGIT_BITS);
    let found = Mutex::new(BTreeSet::new());
    for lowest in (0..weight_bits).step_by(bits as usize) {
        let layer = |(ply, place): (&FinishedPly, u32)| Layer {
            ply: ply.clone(),
            recode: Box::new(move |weight| ((weight >> lowest) as u64 % (1 << bits)) << place),
        };
        let layers = plies.iter().zip([0, bits]).map(layer).collect();
        let overlay = Overlay { layers, likeness: Likeness::Position };
        let title = format!("diff of ply {}", plies[0].number());
        overlay.merge_all(context, scratch, title, &|merge| {
            let mut finder = DifferenceFinder { bits, most, movers: Vec::new(), found: &found };
            merge.run(&mut finder).map(drop)
        })?;
    }
    Ok(std::mem::take(&mut *lock(&found)))
}

struct DifferenceFinder<'a> {
    bits: u32,
    most: usize,
    movers: Vec<Mover>,
    found: &'a Mutex<BTreeSet<Record>>,
}

impl TileVisitor for DifferenceFinder<'_> {
    fn tile(&mut self, movers: &[Mover]) -> Result<()> {
        self.movers = movers.to_vec();
        Ok(())
    }

    fn rows<W: Weight>(&mut self, rows: Rows<W>) -> Result<()> {
        for row in rows.iter() {
            for (lane, weight) in row.cells() {
                let sum: u128 = weight.into();
                if sum >> self.bits == sum % (1 << self.bits) {
                    continue;
                }
                let mut found = lock(self.found);
                found.insert(Record::from(&Overlay::position_of(&self.movers[lane], row.opponent)));
                if found.len() > self.most {
                    found.pop_last();
                }
            }
        }
        Ok(())
    }
}

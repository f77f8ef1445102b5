//! Cuts the blocks of a coming ply into shards of equal work, going by a sample of that work.
//!
//! Small signatures stay where their hashes put them. The large ones then fill the shards up, from the
//! largest signature and the last shard down. Shards are merged in order, so a phase ends with the
//! stripes of the largest signature, whose work is the surest, and its cores finish together.

use std::cmp::Reverse;

use base::sort::cold_sort;
use chess::Half;
use store::layout::{BlockCut, Cut, LargeSignature, Layout, Pieces};
use tiles::{Mover, OrderKey, Signature, WaysIn};

use super::hints::PlanHints;
use super::sample::Pick;
use crate::cost::{self, MergeTime};

/// A signature is large if it has this part of a shard's work, and enough loads to be sure of that.
const LARGE_SHARE: u64 = 16;
const MIN_LOADS: usize = 8;
/// No stripe is cut off that would have less than this part of a shard's work.
const LEAST_STRIPE_SHARE: u64 = 8;
/// A signature is cut by its opponents if its stripes would have fewer movers than this.
const MIN_MOVERS_PER_STRIPE: u64 = 16;
/// A cut by opponents sends each parent to many shards. With more movers than this, those copies
/// overflow the shards, and cost far more than thin stripes do.
const MOST_MOVERS_CUT_BY_OPPONENTS: u64 = 512;
/// Opponents are dealt out in equal pieces, of which it takes several to fill shards evenly.
const PIECES_PER_SHARD: u64 = 4;
/// The last shards get less and less work: enough of them to let a large machine finish together.
const MOST_TAPERED: usize = 112;
/// The work of small signatures is the least sure, so of this many shards the last get none.
const RESERVED_FROM: u32 = 256;
const RESERVED_SHARDS: u32 = 72;

/// Some work that falls to one signature of opponents, and to one mover.
#[derive(Clone, Copy)]
pub struct Load {
    signature: Signature,
    key: u64,
    work: u64,
}

impl Load {
    fn new(cut: &BlockCut, mover: &Mover, opponent: &Half, pick: &Pick, time: MergeTime) -> Load {
        let work = (pick.stands_for * (time.each + time.row / f32::from(pick.fill))) as u64;
        Load { signature: cut.signature_of(opponent), key: OrderKey::of(&mover.men()).head(), work }
    }

    /// Of a position that is sent as this mover and opponent.
    pub fn of_ready(cut: &BlockCut, mover: &Mover, opponent: &Half, pick: &Pick) -> Load {
        Load::new(cut, mover, opponent, pick, cost::MERGING_CHILD)
    }

    /// Appends what a parent gives rise to.
    pub fn of_children(cut: &BlockCut, hints: PlanHints, pick: &Pick, loads: &mut Vec<Load>) {
        let restriction = hints.restriction;
        let time = if hints.no_weights {
            cost::MERGING_PARENT_WITHOUT_WEIGHTS
        } else {
            cost::MERGING_PARENT
        };
        let (mover, parent) = Mover::of(&pick.position.passed());
        if restriction.is_some_and(|it| it.ways_of(&parent) == WaysIn::NONE) {
            return;
        }
        if restriction.is_none_or(|it| it.has_mover(&mover.men(), Signature::of(&parent))) {
            loads.push(Load::new(cut, &mover, &parent, pick, time));
        }
        pick.each_noisy_move(&mut |mv| {
            let (mover, opponent) = Mover::of(&pick.position.apply(mv));
            if restriction.is_none_or(|it| it.has(&mover, &opponent)) {
                loads.push(Load::of_ready(cut, &mover, &opponent, pick));
            }
        });
    }
}

fn work_of(loads: &[Load]) -> u64 {
    loads.iter().map(|load| load.work).sum()
}

/// `cut` is the one that the loads were made by, and has no large signatures yet.
pub fn even_layout(cut: BlockCut, mut loads: Vec<Load>, shards: u32) -> Layout {
    loads.sort_unstable_by_key(|load| (load.signature, load.key));
    add_numbering(&mut loads, shards);
    let reserved = if shards >= RESERVED_FROM { RESERVED_SHARDS } else { 0 };
    let cut = BlockCut { reserved, ..cut };
    let mean = work_of(&loads).div_ceil(shards.into()).max(1);
    let mut work_by_shard = vec![0; shards as usize];
    let mut large_signatures = Vec::new();
    for signature in loads.chunk_by(|one, next| one.signature == next.signature) {
        let work = work_of(signature);
        if shards > 1 && signature.len() >= MIN_LOADS && work >= mean / LARGE_SHARE {
            large_signatures.push((Reverse(work), signature));
        } else {
            work_by_shard[cut.home_of(signature[0].signature, shards) as usize] += work;
        }
    }
    cold_sort(&mut large_signatures, |&(work, _)| work);

    let mut filler = Filler::new(work_by_shard, work_of(&loads));
    let mut large: Vec<LargeSignature> =
        large_signatures.iter().map(|(_, it)| filler.place(it)).collect();
    cold_sort(&mut large, |large| large.signature);
    Layout::new(shards, Cut::ByBlock(BlockCut { large, ..cut }))
}

/// Adds the work of numbering halves, which is a quarter more for a signature that fills a shard. A
/// smaller signature has more halves for its positions.
fn add_numbering(loads: &mut [Load], shards: u32) {
    let mean = work_of(loads) as f64 / f64::from(shards);
    for signature in loads.chunk_by_mut(|one, next| one.signature == next.signature) {
        let smallness = (mean / work_of(signature).max(1) as f64).max(1.0);
        let share = (cost::NUMBERING_SHARE * smallness.powf(cost::NUMBERING_POWER))
            .min(cost::MOST_NUMBERING_SHARE);
        for load in signature {
            load.work += (share * load.work as f64) as u64;
        }
    }
}

struct Filler {
    /// The work that each shard has so far.
    held: Vec<u64>,
    /// The shard that is being filled, and the work that it and those before it will have.
    open: usize,
    work_left: u64,
    /// The work of a shard that is not tapered.
    full: u64,
}

impl Filler {
    fn new(held: Vec<u64>, work: u64) -> Filler {
        let mut filler = Filler { open: held.len() - 1, held, work_left: work, full: 0 };
        filler.share_out();
        filler
    }

    fn tapered_shards(&self) -> usize {
        ((cost::TAPERED_SHARE * self.held.len() as f64) as usize).min(MOST_TAPERED)
    }

    /// The share of a full shard's work that a shard is to have.
    fn share_of(&self, shard: usize) -> f64 {
        let from_end = (self.held.len() - shard) as f64 / (self.tapered_shards() + 1) as f64;
        (cost::LAST_SHARE + (1.0 - cost::LAST_SHARE) * from_end).min(1.0)
    }

    /// Shares the work that is left among the shards that are left, so that errors do not add up.
    fn share_out(&mut self) {
        let full_shards = self.open.saturating_sub(self.tapered_shards());
        let others: f64 = (full_shards..=self.open).map(|shard| self.share_of(shard)).sum();
        self.full = ((self.work_left as f64 / (full_shards as f64 + others)) as u64).max(1);
    }

    /// The work that the open shard has room for.
    fn room(&self) -> u64 {
        ((self.share_of(self.open) * self.full as f64) as u64).saturating_sub(self.held[self.open])
    }

    fn least_stripe(&self) -> u64 {
        self.full / LEAST_STRIPE_SHARE
    }

    /// Moves on to a shard that has room, unless none is left.
    fn skip_full_shards(&mut self) {
        while self.open > 0 && self.room() <= self.least_stripe() {
            self.work_left = self.work_left.saturating_sub(self.held[self.open]);
            self.open -= 1;
            self.share_out();
        }
    }

    /// `loads` are all those of one signature, in the order of their keys.
    fn place(&mut self, loads: &[Load]) -> LargeSignature {
        let signature = loads[0].signature;
        let work = work_of(loads);
        let pieces = work.div_ceil(self.full);
        let keys = loads.chunk_by(|one, next| one.key == next.key).count() as u64;
        let knows_most_movers = loads.len() as u64 > 2 * keys;
        let has_few_movers = knows_most_movers && keys <= MOST_MOVERS_CUT_BY_OPPONENTS;
        if pieces > 1 && has_few_movers && keys < MIN_MOVERS_PER_STRIPE * pieces {
            let pieces = pieces * PIECES_PER_SHARD;
            let shifts = (0..pieces).map(|_| self.add(signature, work / pieces)).collect();
            return LargeSignature { signature, pieces: Pieces::Opponents { shifts } };
        }

        let mut bounds = Vec::new();
        let mut shifts = Vec::new();
        let mut rest = loads;
        let mut work_left = work;
        while !rest.is_empty() {
            self.skip_full_shards();
            let stripe;
            (stripe, rest) = rest.split_at(self.stripe_len(rest, work_left));
            work_left -= work_of(stripe);
            shifts.push(self.add(signature, work_of(stripe)));
            bounds.extend(rest.first().map(|load| load.key));
        }
        LargeSignature { signature, pieces: Pieces::Stripes { bounds, shifts } }
    }

    /// How many of some loads, which have `work` together, fill the open shard.
    fn stripe_len(&self, loads: &[Load], work: u64) -> usize {
        let room = self.room();
        if self.open == 0 || work <= room + self.least_stripe() {
            return loads.len();
        }
        let mut len = 0;
        let mut taken = 0;
        for mover in loads.chunk_by(|one, next| one.key == next.key) {
            if len > 0 && taken + work_of(mover) / 2 > room {
                break;
            }
            len += mover.len();
            taken += work_of(mover);
        }
        len
    }

    /// Gives some work to the next shard that has room, and returns the signature's shift to that.
    fn add(&mut self, signature: Signature, work: u64) -> u32 {
        self.skip_full_shards();
        self.held[self.open] += work;
        let shards = self.held.len() as u32;
        (self.open as u32 + shards - signature.hash() % shards) % shards
    }
}

#[cfg(test)]
mod tests {
    use chess::Position;

    use super::*;

    #[test]
    fn only_a_signature_of_few_movers_is_cut_by_opponents_however_thin_its_stripes() {
        let signature = Signature::of(&Position::START.us);
        for (movers, is_by_opponents) in [(60, true), (6000, false)] {
            let loads =
                (0..60_000).map(|number| Load { signature, key: number % movers, work: 100 });
            let layout = even_layout(BlockCut::default(), loads.collect(), 2000);
            assert_eq!(layout.route(signature).goes_by_opponents(), is_by_opponents);
        }
    }
}

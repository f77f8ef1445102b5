//! Cuts the blocks of a coming ply into shards of equal work, going by a sample of that work.
//!
//! Small classes stay where their hashes put them. The large ones then fill the shards up, from the
//! largest class and the last shard down. Shards are merged in order, so a phase ends with the
//! stripes of the largest class, whose work is the surest, and its cores finish together.

use std::cmp::Reverse;

use chess::Half;
use store::layout::{BlockCut, Cut, LargeClass, Layout, Pieces};
use tiles::{Class, Group, OrderKey};

use super::sample::Pick;

/// Nanoseconds that merging spends on a parent and on a ready member: for itself, and for its row.
const PARENT: Cost = Cost { each: 26.0, row: 2200.0 };
const READY: Cost = Cost { each: 14.0, row: 300.0 };
/// A class is large if it has this part of a shard's work, and enough loads to be sure of that.
const LARGE_SHARE: u64 = 16;
const MIN_LOADS: usize = 8;
/// No stripe is cut off that would have less than this part of a shard's work.
const LEAST_STRIPE_SHARE: u64 = 8;
/// A class is cut by its members if its stripes would have fewer groups than this.
const MIN_GROUPS_PER_STRIPE: u64 = 16;
/// A cut by members sends each parent to many shards. With more groups than this, those copies
/// overflow the shards, and cost far more than thin stripes do.
const MOST_GROUPS_CUT_BY_MEMBERS: u64 = 512;
/// Members are dealt out in equal pieces, of which it takes several to fill shards evenly.
const PIECES_PER_SHARD: u64 = 4;
/// The last shards get less and less work, down to a share of the others'. They are this part of
/// all shards, up to a number that lets the cores of a large machine finish together.
const TAPERED_PART: f64 = 0.4;
const MOST_TAPERED: usize = 112;
const LAST_SHARE: f64 = 0.2;
/// The work of small classes is the least sure, so of this many shards the last get none.
const RESERVED_FROM: u32 = 256;
const RESERVED_SHARDS: u32 = 72;

struct Cost {
    each: f32,
    row: f32,
}

/// Some work that falls to one class of members, and to one group.
#[derive(Clone, Copy)]
pub struct Load {
    class: Class,
    key: u64,
    work: u64,
}

impl Load {
    fn new(cut: &BlockCut, group: &Group, member: &Half, pick: &Pick, cost: Cost) -> Load {
        let work = (pick.stands_for * (cost.each + cost.row / f32::from(pick.fill))) as u64;
        Load { class: cut.class_of(member), key: OrderKey::of(&group.men()).head(), work }
    }

    /// Of a position that is sent as this group and member.
    pub fn of_ready(cut: &BlockCut, group: &Group, member: &Half, pick: &Pick) -> Load {
        Load::new(cut, group, member, pick, READY)
    }

    /// Appends what a parent gives rise to.
    pub fn of_children(cut: &BlockCut, pick: &Pick, loads: &mut Vec<Load>) {
        let (group, mover) = Group::of(&pick.position.passed());
        loads.push(Load::new(cut, &group, &mover, pick, PARENT));
        pick.each_loud_move(|mv| {
            let (group, member) = Group::of(&pick.position.apply(mv));
            loads.push(Load::of_ready(cut, &group, &member, pick));
        });
    }
}

fn work_of(loads: &[Load]) -> u64 {
    loads.iter().map(|load| load.work).sum()
}

/// `cut` is the one that the loads were made by, and has no large classes yet.
pub fn even_layout(cut: BlockCut, mut loads: Vec<Load>, shards: u32) -> Layout {
    loads.sort_unstable_by_key(|load| (load.class, load.key));
    add_numbering(&mut loads, shards);
    let reserved = if shards >= RESERVED_FROM { RESERVED_SHARDS } else { 0 };
    let cut = BlockCut { reserved, ..cut };
    let mean = work_of(&loads).div_ceil(shards.into()).max(1);
    let mut work_by_shard = vec![0; shards as usize];
    let mut large_classes = Vec::new();
    for class in loads.chunk_by(|one, next| one.class == next.class) {
        let work = work_of(class);
        if shards > 1 && class.len() >= MIN_LOADS && work >= mean / LARGE_SHARE {
            large_classes.push((Reverse(work), class));
        } else {
            work_by_shard[cut.home_of(class[0].class, shards) as usize] += work;
        }
    }
    large_classes.sort_by_key(|&(work, _)| work);

    let mut filler = Filler::new(work_by_shard, work_of(&loads));
    let mut large: Vec<LargeClass> = large_classes.iter().map(|(_, it)| filler.place(it)).collect();
    large.sort_unstable_by_key(|large| large.class);
    Layout { shards, capped: false, cut: Cut::ByBlock(BlockCut { large, ..cut }) }
}

/// Adds the work of numbering halves, which is a quarter more for a class that fills a shard. A
/// smaller class has more halves for its positions.
fn add_numbering(loads: &mut [Load], shards: u32) {
    const SHARE_IN_FULL_SHARD: f64 = 0.25;
    const MOST_SHARE: f64 = 2.0;
    let mean = work_of(loads) as f64 / f64::from(shards);
    for class in loads.chunk_by_mut(|one, next| one.class == next.class) {
        let smallness = (mean / work_of(class).max(1) as f64).max(1.0);
        let share = (SHARE_IN_FULL_SHARD * smallness.powf(0.75)).min(MOST_SHARE);
        for load in class {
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
        ((TAPERED_PART * self.held.len() as f64) as usize).min(MOST_TAPERED)
    }

    /// The share of a full shard's work that a shard is to have.
    fn share_of(&self, shard: usize) -> f64 {
        let from_end = (self.held.len() - shard) as f64 / (self.tapered_shards() + 1) as f64;
        (LAST_SHARE + (1.0 - LAST_SHARE) * from_end).min(1.0)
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

    /// `loads` are all those of one class, in the order of their keys.
    fn place(&mut self, loads: &[Load]) -> LargeClass {
        let class = loads[0].class;
        let work = work_of(loads);
        let pieces = work.div_ceil(self.full);
        let keys = loads.chunk_by(|one, next| one.key == next.key).count() as u64;
        let knows_most_groups = loads.len() as u64 > 2 * keys;
        let has_few_groups = knows_most_groups && keys <= MOST_GROUPS_CUT_BY_MEMBERS;
        if pieces > 1 && has_few_groups && keys < MIN_GROUPS_PER_STRIPE * pieces {
            let pieces = pieces * PIECES_PER_SHARD;
            let shifts = (0..pieces).map(|_| self.add(class, work / pieces)).collect();
            return LargeClass { class, pieces: Pieces::Members { shifts } };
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
            shifts.push(self.add(class, work_of(stripe)));
            bounds.extend(rest.first().map(|load| load.key));
        }
        LargeClass { class, pieces: Pieces::Stripes { bounds, shifts } }
    }

    /// How many of some loads, which have `work` together, fill the open shard.
    fn stripe_len(&self, loads: &[Load], work: u64) -> usize {
        let room = self.room();
        if self.open == 0 || work <= room + self.least_stripe() {
            return loads.len();
        }
        let mut len = 0;
        let mut taken = 0;
        for group in loads.chunk_by(|one, next| one.key == next.key) {
            if len > 0 && taken + work_of(group) / 2 > room {
                break;
            }
            len += group.len();
            taken += work_of(group);
        }
        len
    }

    /// Gives some work to the next shard that has room, and returns the class's shift to that.
    fn add(&mut self, class: Class, work: u64) -> u32 {
        self.skip_full_shards();
        self.held[self.open] += work;
        let shards = self.held.len() as u32;
        (self.open as u32 + shards - class.hash() % shards) % shards
    }
}

#[cfg(test)]
mod tests {
    use chess::Position;

    use super::*;

    #[test]
    fn only_a_class_of_few_groups_is_cut_by_members_however_thin_its_stripes() {
        let class = Class::of(&Position::START.us);
        for (groups, is_by_members) in [(60, true), (6000, false)] {
            let loads = (0..60_000).map(|number| Load { class, key: number % groups, work: 100 });
            let layout = even_layout(BlockCut::default(), loads.collect(), 2000);
            assert_eq!(layout.route(class).goes_by_members(), is_by_members);
        }
    }
}

//! Checks that a shard holds each of its positions once, and none of another shard.

use crate::error::{Error, Result};
use crate::runtime::Context;
use crate::store::layout::{Group, Layout, Slice};
use crate::store::manifest::Totals;
use crate::store::shard::Shard;
use crate::store::tile::{LaneSet, Rows, TileVisitor, Weight, lanes_of};

/// Distinct records within each segment, and slices that do not overlap, make every record unique
/// within the shard; the right shard makes it so in the ply.
pub fn check_shard(context: &Context, shard: &Shard, layout: &Layout) -> Result<Totals> {
    shard.check_distinct(context.worker_memory())?;
    let mut checker = PlaceChecker {
        context,
        shard,
        layout,
        slice: Slice::ALL,
        groups: Vec::new(),
        heavy: 0,
        totals: Totals::default(),
    };
    let slices = shard.slices();
    for (place, (slice, records)) in slices.iter().enumerate() {
        if slices[..place].iter().any(|(earlier, _)| earlier.overlaps(slice)) {
            return Err(Error::damaged(shard.path(), "two of its segments overlap"));
        }
        checker.slice = *slice;
        shard.scan(records.clone(), context.worker_memory(), &mut checker)?;
    }
    if checker.totals != shard.totals {
        return Err(Error::damaged(shard.path(), "its totals are not those of its records"));
    }
    Ok(checker.totals)
}

struct PlaceChecker<'a> {
    context: &'a Context,
    shard: &'a Shard,
    layout: &'a Layout,
    slice: Slice,
    groups: Vec<Group>,
    /// The lanes whose shard depends on the member too.
    heavy: LaneSet,
    totals: Totals,
}

impl PlaceChecker<'_> {
    fn expect(&self, is_in_place: bool) -> Result<()> {
        if !is_in_place {
            return Err(Error::damaged(self.shard.path(), "it holds a position of another shard"));
        }
        Ok(())
    }
}

impl TileVisitor for PlaceChecker<'_> {
    fn tile(&mut self, groups: &[Group]) -> Result<()> {
        self.groups = groups.to_vec();
        self.heavy = 0;
        for (lane, group) in groups.iter().enumerate() {
            self.expect(self.slice.has_group(group))?;
            match self.layout.shard_of_group(group) {
                Some(shard) => self.expect(shard == self.shard.number)?,
                None => self.heavy |= 1 << lane,
            }
        }
        Ok(())
    }

    fn rows<W: Weight>(&mut self, rows: Rows<W>) -> Result<()> {
        self.context.check()?;
        for (member, lanes, _) in rows.iter() {
            self.expect(self.slice.has_member(member))?;
            for lane in lanes_of(lanes & self.heavy) {
                self.expect(self.layout.shard_of(&self.groups[lane], member) == self.shard.number)?;
            }
        }
        self.totals.absorb(&rows.totals(self.context.cpu)?)
    }
}

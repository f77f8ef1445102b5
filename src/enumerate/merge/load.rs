//! Reads a slice of a shard's spill, and gives every half in it a number.

use std::ops::ControlFlow;

use super::interner::Interner;
use super::{Merge, Misfit};
use crate::chess::bitboard::Bitboard;
use crate::chess::{Color, Half, Legal, Position};
use crate::enumerate::partition::record::{Action, Decoder, Incoming, member_after};
use crate::error::Result;
use crate::store::codec::Cursor;
use crate::store::layout::Slice;
use crate::store::tile::{LaneSet, TILE_LANES, Weight, lanes_of};

/// Records that are loaded between two looks at the memory in use.
const RECORDS_PER_CHECK: usize = 64;
/// Odd multipliers that make four hashes of a number.
const MINHASH_FACTORS: [u32; 4] = [0x9e37_79b1, 0x85eb_ca6b, 0xc2b2_ae35, 0x27d4_eb2f];

/// Set in the number of a term that is a parent.
pub const PARENT: u32 = 1 << 31;

/// The number of a parent or of a member, with a weight.
#[derive(Clone, Copy, Default)]
#[repr(C, packed(4))]
pub struct Term<W: Weight> {
    pub id: u32,
    pub weight: W,
}

/// The terms of one record.
#[derive(Clone, Copy, Default)]
pub struct Run {
    pub group: u32,
    pub start: u32,
    pub len: u8,
    pub has_parents: bool,
}

#[derive(Clone, Copy)]
pub struct GroupSummary {
    /// The least hashes of the group's terms. Groups that agree in them have much in common.
    pub minhash: [u32; 4],
    /// The sum of the terms' weights, which no member's can pass: a parent reaches it once at most.
    weight: u128,
}

pub struct Loaded<W: Weight> {
    pub groups: Interner,
    pub summaries: Vec<GroupSummary>,
    pub parents: Interner,
    /// For each parent, the squares that the enemy occupies in all its records.
    pub blocked: Vec<Bitboard>,
    pub members: Interner,
    pub terms: Vec<Term<W>>,
    pub runs: Vec<Run>,
}

/// The numbers that an action gives the halves of the current tile, for the lanes that are `known`.
#[derive(Clone, Copy)]
struct Numbers {
    ids: [u32; TILE_LANES],
    tile: u64,
    action: Action,
    known: LaneSet,
}

/// Saves looking a half up again for each record of its tile.
struct NumberCache {
    entries: Vec<Numbers>,
    tile: u64,
}

impl NumberCache {
    const ENTRIES: usize = 256;

    fn new() -> NumberCache {
        let unused = Numbers { ids: [0; TILE_LANES], tile: 0, action: Action::Keep, known: 0 };
        NumberCache { entries: vec![unused; NumberCache::ENTRIES], tile: 0 }
    }

    #[inline(always)]
    fn of(&mut self, action: Action) -> &mut Numbers {
        let place = match action {
            Action::Make(mv) => {
                let promotion = mv.promotion().map_or(0, |role| 64 * role as usize);
                1 + mv.from.index() * 37 + mv.to.index() + promotion
            }
            _ => 0,
        };
        let numbers = &mut self.entries[place % NumberCache::ENTRIES];
        if numbers.tile != self.tile || numbers.action != action {
            numbers.tile = self.tile;
            numbers.action = action;
            numbers.known = 0;
        }
        numbers
    }
}

impl<W: Weight> Loaded<W> {
    pub fn read(merge: &Merge, slice: Slice) -> Result<Result<Self, Misfit>> {
        let mut loaded = Loaded {
            groups: Interner::new(),
            summaries: Vec::new(),
            parents: Interner::new(),
            blocked: Vec::new(),
            members: Interner::new(),
            terms: Vec::new(),
            runs: Vec::new(),
        };
        let mut cache = NumberCache::new();
        let flow = merge.spill.read(merge.context, merge.shard, |chunk| {
            merge.context.cpu.scalar(
                #[inline(always)]
                || loaded.add_chunk(chunk, &slice, merge.memory, &mut cache),
            )
        })?;
        let heaviest = loaded.summaries.iter().map(|group| group.weight).max().unwrap_or(0);
        Ok(match flow {
            _ if heaviest > W::MAX.into() => Err(Misfit::TooHeavy(heaviest)),
            ControlFlow::Break(seen) => {
                Err(Misfit::TooLarge { seen, several_groups: loaded.groups.len() > 1 })
            }
            ControlFlow::Continue(()) => Ok(loaded),
        })
    }

    /// The peak while the runs are ordered by group, which copies them.
    fn bytes(&self) -> usize {
        size_of_val(&self.terms[..])
            + 2 * size_of_val(&self.runs[..])
            + self.groups.len() * (size_of::<GroupSummary>() + 12)
            + self.parents.len() * (size_of::<Bitboard>() + 4)
            + self.groups.bytes()
            + self.parents.bytes()
            + self.members.bytes()
    }

    /// `None` if the chunk is malformed. It breaks off once `memory` is used up.
    #[inline(always)]
    fn add_chunk(
        &mut self,
        mut chunk: Cursor,
        slice: &Slice,
        memory: usize,
        cache: &mut NumberCache,
    ) -> Option<ControlFlow<()>> {
        let mut decoder = Decoder::default();
        let mut group = None;
        let mut records = 0;
        while chunk.has_more() {
            let record = decoder.decode(&mut chunk)?;
            cache.tile += u64::from(record.is_new_tile);
            if record.is_new_group {
                group = slice.has_group(&decoder.group).then(|| self.number_group(&decoder.group.0));
            }
            match group {
                Some(group) if slice.has_all_members() => {
                    let numbers = cache.of(record.action);
                    self.number_halves(&record, &decoder, numbers);
                    self.add_run(group, &record, &numbers.ids, &mut chunk)?;
                }
                Some(group) => self.add_filtered(group, &record, &decoder, slice, &mut chunk)?,
                None => {
                    for _ in 0..record.lanes.count_ones() {
                        chunk.number()?;
                    }
                }
            }
            records += 1;
            let is_due = records % RECORDS_PER_CHECK == 0 || !slice.has_all_members();
            if is_due && self.bytes() > memory {
                return Some(ControlFlow::Break(()));
            }
        }
        Some(if self.bytes() > memory { ControlFlow::Break(()) } else { ControlFlow::Continue(()) })
    }

    #[inline(always)]
    fn number_group(&mut self, group: &Half) -> u32 {
        let id = self.groups.id(group);
        if id as usize == self.summaries.len() {
            self.summaries.push(GroupSummary { minhash: [u32::MAX; 4], weight: 0 });
        }
        id
    }

    #[inline(always)]
    fn number_halves(&mut self, record: &Incoming, decoder: &Decoder, numbers: &mut Numbers) {
        for lane in lanes_of(record.lanes & !numbers.known) {
            let half = &decoder.halves[lane];
            numbers.ids[lane] = match record.action {
                Action::Expand => self.parents.id(half) | PARENT,
                Action::Keep => self.members.id(half),
                Action::Make(mv) => self.members.id(&member_after(half, mv)),
            };
            self.blocked.resize(self.parents.len(), !0);
        }
        numbers.known |= record.lanes;
        if record.action == Action::Expand {
            let enemy = decoder.group.split().0.all().swap_bytes();
            for lane in lanes_of(record.lanes) {
                self.blocked[(numbers.ids[lane] & !PARENT) as usize] &= enemy;
            }
        }
    }

    #[inline(always)]
    fn add_run(
        &mut self,
        group: u32,
        record: &Incoming,
        ids: &[u32; TILE_LANES],
        chunk: &mut Cursor,
    ) -> Option<()> {
        self.runs.push(Run {
            group,
            start: self.terms.len() as u32,
            len: record.lanes.count_ones() as u8,
            has_parents: record.action == Action::Expand,
        });
        let mut summary = self.summaries[group as usize];
        for lane in lanes_of(record.lanes) {
            let weight = chunk.number()?;
            self.terms.push(Term { id: ids[lane], weight: W::truncate(weight) });
            summary.add(ids[lane], weight);
        }
        self.summaries[group as usize] = summary;
        Some(())
    }

    /// For a group that alone overflows memory: any parent may have children in the slice, so
    /// parents are expanded as they stream by.
    #[cold]
    fn add_filtered(
        &mut self,
        group: u32,
        record: &Incoming,
        decoder: &Decoder,
        slice: &Slice,
        chunk: &mut Cursor,
    ) -> Option<()> {
        let them = decoder.group.split().0.flipped();
        let mut members = Vec::new();
        for lane in lanes_of(record.lanes) {
            let us = decoder.halves[lane];
            match record.action {
                Action::Keep => members.push(us),
                Action::Make(mv) => members.push(member_after(&us, mv)),
                Action::Expand => {
                    let parent = Position { us, them, turn: Color::White };
                    let empty = !parent.occupied();
                    Legal::new(&parent).each_ordinary(empty, |mv| members.push(us.after(mv)));
                }
            }
            let weight = chunk.number()?;
            for member in members.drain(..).filter(|member| slice.has_member(member)) {
                let id = self.members.id(&member);
                let start = self.terms.len() as u32;
                self.runs.push(Run { group, start, len: 1, has_parents: false });
                self.terms.push(Term { id, weight: W::truncate(weight) });
                self.summaries[group as usize].add(id, weight);
            }
        }
        Some(())
    }
}

impl GroupSummary {
    /// The weight may saturate: no position outweighs the ply before, which is below 2^128.
    #[inline(always)]
    fn add(&mut self, id: u32, weight: u128) {
        self.weight = self.weight.saturating_add(weight);
        let mixed = (id + 1).wrapping_mul(0x2c1b_3c6d);
        let mixed = mixed ^ mixed >> 15;
        for (least, factor) in self.minhash.iter_mut().zip(MINHASH_FACTORS) {
            *least = mixed.wrapping_mul(factor).min(*least);
        }
    }
}

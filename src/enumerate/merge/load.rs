//! Reads a slice of a shard's spill, and gives every half in it a number.

use std::ops::ControlFlow;

use super::interner::Interner;
use super::{Merge, Misfit, OUTSIDE, Part};
use crate::chess::bitboard::Bitboard;
use crate::chess::{Color, Half, Legal, Position};
use crate::enumerate::partition::record::{Action, Decoder, Incoming, member_after};
use crate::error::Result;
use crate::simd::prefetch;
use crate::store::codec::Cursor;
use crate::store::layout::{Group, Slice};
use crate::store::tile::{LaneSet, TILE_LANES, Weight, lanes_of, take_weight};

/// Runs whose groups are looked up together.
const PENDING_RUNS: usize = 32;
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
    /// For each parent, squares that the enemy occupies in all its records.
    pub blocked: Vec<Bitboard>,
    pub members: Interner,
    pub terms: Vec<Term<W>>,
    pub runs: Vec<Run>,
    pending: Vec<PendingRun>,
}

/// What is known of a run whose group has no number yet.
struct PendingRun {
    group: Half,
    hash: u64,
    summary: GroupSummary,
}

/// The numbers that an action gives the halves of the current tile, for the lanes that are `known`.
#[derive(Clone, Copy)]
struct Numbers {
    ids: [u32; TILE_LANES],
    tile: u64,
    action: Action,
    known: LaneSet,
    /// Of parents: the squares that count as blocked for any of them.
    blocked: Bitboard,
}

/// Saves looking a half up again for each record of its tile.
struct NumberCache {
    entries: Vec<Numbers>,
    tile: u64,
}

impl NumberCache {
    const ENTRIES: usize = 256;

    fn new() -> NumberCache {
        let unused =
            Numbers { ids: [0; TILE_LANES], tile: 0, action: Action::Keep, known: 0, blocked: 0 };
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
    pub fn read(merge: &Merge, part: Part) -> Result<Result<Self, Misfit>> {
        let mut loaded = Loaded {
            groups: Interner::new(),
            summaries: Vec::new(),
            parents: Interner::new(),
            blocked: Vec::new(),
            members: Interner::new(),
            terms: Vec::new(),
            runs: Vec::new(),
            pending: Vec::new(),
        };
        let mut cache = NumberCache::new();
        let flow = merge.spill.read(merge.context, merge.shard, |chunk| {
            merge.context.cpu.scalar(
                #[inline(always)]
                || loaded.add_chunk(chunk, &part, merge.memory, &mut cache),
            )
        })?;
        let heaviest = loaded.summaries.iter().map(|group| group.weight).max().unwrap_or(0);
        Ok(match flow {
            _ if heaviest > W::MAX.into() => Err(Misfit::WeightsOverflow(heaviest)),
            ControlFlow::Break(seen) => {
                Err(Misfit::RecordsOverflow { seen, several_groups: loaded.groups.len() > 1 })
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
        Part { slice, streams_parents }: &Part,
        memory: usize,
        cache: &mut NumberCache,
    ) -> Option<ControlFlow<()>> {
        let mut decoder = Decoder::default();
        while chunk.has_more() {
            while chunk.has_more() && self.pending.len() < PENDING_RUNS {
                let record = decoder.decode(&mut chunk)?;
                cache.tile += u64::from(record.is_new_tile);
                if !slice.has_group(&decoder.group) {
                    for &byte in &record.bytes[..record.lanes.count_ones() as usize] {
                        take_weight(byte, &mut chunk)?;
                    }
                } else if !streams_parents {
                    let numbers = cache.of(record.action);
                    self.number_halves(&record, &decoder, slice, numbers);
                    self.add_run(&decoder.group, &record, &numbers.ids, &mut chunk)?;
                } else {
                    self.add_filtered(&record, &decoder, slice, &mut chunk)?;
                }
            }
            self.number_groups();
            if self.bytes() > memory {
                return Some(ControlFlow::Break(()));
            }
        }
        Some(ControlFlow::Continue(()))
    }

    /// Numbers the groups of the latest runs, all at once, so that the cache misses overlap.
    #[inline(always)]
    fn number_groups(&mut self) {
        for pending in &self.pending {
            self.groups.fetch_entry(pending.hash);
        }
        let first = self.runs.len() - self.pending.len();
        for (run, pending) in self.runs[first..].iter_mut().zip(&self.pending) {
            run.group = self.groups.id_by(&pending.group, pending.hash);
            prefetch(self.summaries.as_ptr().wrapping_add(run.group as usize));
        }
        self.summaries.resize(self.groups.len(), GroupSummary::EMPTY);
        for (run, pending) in self.runs[first..].iter().zip(&self.pending) {
            self.summaries[run.group as usize].absorb(&pending.summary);
        }
        self.pending.clear();
    }

    /// Makes the last `len` terms a run of a group.
    #[inline(always)]
    fn close_run(&mut self, group: &Group, len: usize, has_parents: bool, summary: GroupSummary) {
        let start = (self.terms.len() - len) as u32;
        self.runs.push(Run { group: 0, start, len: len as u8, has_parents });
        self.pending.push(PendingRun {
            group: group.0,
            hash: self.groups.fetch_slot(&group.0),
            summary,
        });
    }

    #[inline(always)]
    fn number_halves(
        &mut self,
        record: &Incoming,
        decoder: &Decoder,
        slice: &Slice,
        numbers: &mut Numbers,
    ) {
        let has_new_lanes = record.lanes & !numbers.known != 0;
        for lane in lanes_of(record.lanes & !numbers.known) {
            let half = &decoder.halves[lane];
            numbers.ids[lane] = match record.action {
                Action::Expand => self.parents.id(half) | PARENT,
                Action::Keep => self.number_member(half, slice),
                Action::Make(mv) => self.number_member(&member_after(half, mv), slice),
            };
            self.blocked.resize(self.parents.len(), !0);
        }
        numbers.known |= record.lanes;
        if record.action == Action::Expand {
            let enemy = decoder.group.split().0.all().swap_bytes();
            // Squares that are already known to be free in all these lanes change nothing.
            if numbers.blocked & !enemy != 0 || has_new_lanes {
                numbers.blocked = 0;
                for lane in lanes_of(numbers.known) {
                    let blocked = &mut self.blocked[(numbers.ids[lane] & !PARENT) as usize];
                    *blocked &= enemy;
                    numbers.blocked |= *blocked;
                }
            }
        }
    }

    #[inline(always)]
    fn number_member(&mut self, member: &Half, slice: &Slice) -> u32 {
        if slice.has_member(member) { self.members.id(member) } else { OUTSIDE }
    }

    #[inline(always)]
    fn add_run(
        &mut self,
        group: &Group,
        record: &Incoming,
        ids: &[u32; TILE_LANES],
        chunk: &mut Cursor,
    ) -> Option<()> {
        let mut summary = GroupSummary::EMPTY;
        let len = record.lanes.count_ones() as usize;
        for (lane, byte) in lanes_of(record.lanes).zip(record.bytes) {
            let weight = take_weight(byte, chunk)?;
            summary.absorb(&GroupSummary::of(ids[lane], weight));
            self.terms.push(Term { id: ids[lane], weight: W::truncate(weight) });
        }
        self.close_run(group, len, record.action == Action::Expand, summary);
        Some(())
    }

    /// Keeps only the children that are in the slice, and no parent.
    #[cold]
    fn add_filtered(
        &mut self,
        record: &Incoming,
        decoder: &Decoder,
        slice: &Slice,
        chunk: &mut Cursor,
    ) -> Option<()> {
        let them = decoder.group.split().0.flipped();
        let mut members = Vec::new();
        for (lane, byte) in lanes_of(record.lanes).zip(record.bytes) {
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
            let weight = take_weight(byte, chunk)?;
            for member in members.drain(..).filter(|member| slice.has_member(member)) {
                let id = self.members.id(&member);
                self.terms.push(Term { id, weight: W::truncate(weight) });
                self.close_run(&decoder.group, 1, false, GroupSummary::of(id, weight));
            }
        }
        Some(())
    }
}

impl GroupSummary {
    const EMPTY: GroupSummary = GroupSummary { minhash: [u32::MAX; 4], weight: 0 };

    #[inline(always)]
    fn of(id: u32, weight: u128) -> GroupSummary {
        let mixed = (id + 1).wrapping_mul(0x2c1b_3c6d);
        let minhash = MINHASH_FACTORS.map(|factor| (mixed ^ mixed >> 15).wrapping_mul(factor));
        GroupSummary { minhash, weight }
    }

    /// The weight may saturate: no position outweighs the ply before, which is below 2^128.
    #[inline(always)]
    fn absorb(&mut self, other: &GroupSummary) {
        self.weight = self.weight.saturating_add(other.weight);
        self.minhash = std::array::from_fn(|index| self.minhash[index].min(other.minhash[index]));
    }
}

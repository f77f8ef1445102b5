//! Reads a slice of a shard's parcels, and gives every half in them a number.

use std::ops::ControlFlow;

use base::codec::Cursor;
use base::error::Result;
use base::simd::prefetch;
use chess::bitboard::Bitboard;
use store::planes;
use tiles::{CAP, LaneSet, Slice, TILE_LANES, Weight, lanes_of};

use super::interner::Interner;
use super::part::{Merge, Misfit, Part, pays_to_cut_by_group};
use super::sift::Sifted;
use crate::enumerate::parcel::{Decoder, Kind, Line, Received};

/// Set in the number of a half that is a mover.
pub const MOVER: u32 = 1 << 31;
/// Stands in a roster for a lane that no record uses.
pub const UNUSED: u32 = MOVER - 1;

/// One line of a parcel.
#[derive(Clone, Copy, Default)]
#[repr(C, packed(4))]
pub struct Record {
    /// Counted from the first lane that the parcel uses.
    pub lanes: LaneSet,
    pub group: u32,
    /// Where the numbers of its lanes start, and where its weights do.
    pub roster: u32,
    pub weights: u32,
}

impl Record {
    /// The lane of its group, once the records are arranged by tile.
    #[inline(always)]
    pub fn column(&self) -> usize {
        self.group as usize % TILE_LANES
    }
}

/// The weights of all records. Exact ones are narrow until one needs more.
pub enum Weights {
    /// They start with a row of the cap, which all parcels without planes share.
    Capped(Vec<u8>),
    Narrow(Vec<u32>),
    Wide(Vec<u128>),
}

impl Weights {
    pub fn bytes(&self) -> usize {
        match self {
            Weights::Capped(weights) => weights.len(),
            Weights::Narrow(weights) => size_of_val(&weights[..]),
            Weights::Wide(weights) => size_of_val(&weights[..]),
        }
    }

    /// The memory for the copy that a wide parcel makes of narrow weights.
    fn bytes_to_widen_for(&self, parcel: &Received) -> usize {
        match self {
            Weights::Narrow(weights) if parcel.is_wide() => weights.len() * size_of::<u128>(),
            _ => 0,
        }
    }
}

/// What is known of a group before it is expanded.
#[derive(Clone, Copy)]
pub struct Summary {
    pub minhash: Minhash,
    /// Both saturate. The first is at least the weight of any of its parents, and the second is
    /// the sum over its ready members. Capped weights need neither.
    pub heaviest_parent: u64,
    pub ready_weight: u64,
}

/// The least of a set's values under each of two hashes. Sets that agree in them have much in common.
pub type Minhash = [u32; 2];

impl Summary {
    const EMPTY: Summary = Summary { minhash: [u32::MAX; 2], heaviest_parent: 0, ready_weight: 0 };

    #[inline(always)]
    fn absorb(&mut self, other: &Summary) {
        self.minhash = least(self.minhash, other.minhash);
        self.heaviest_parent = self.heaviest_parent.max(other.heaviest_parent);
        self.ready_weight = self.ready_weight.saturating_add(other.ready_weight);
    }
}

#[inline(always)]
fn least(one: Minhash, other: Minhash) -> Minhash {
    std::array::from_fn(|index| one[index].min(other[index]))
}

#[inline(always)]
fn minhash_of(hash: u64) -> Minhash {
    [hash as u32, (hash >> 32) as u32]
}

pub struct Loaded {
    pub groups: Interner,
    pub summaries: Vec<Summary>,
    pub movers: Interner,
    /// For each mover, squares that the enemy occupies in all its records.
    pub blocked: Vec<Bitboard>,
    /// So far, the members that came ready.
    pub members: Interner,
    pub rosters: Vec<u32>,
    /// For each layer but the first, where its rosters start.
    pub layer_starts: Vec<u32>,
    pub records: Vec<Record>,
    pub weights: Weights,
    /// Of the parcel in hand: the hashes of its roster and of its groups, and for each pattern
    /// what its lines have in common.
    hashes: [u64; TILE_LANES],
    group_hashes: Vec<u64>,
    patterns: Vec<(Record, Summary)>,
}

impl Loaded {
    pub fn read(merge: &Merge, part: Part) -> Result<Result<Loaded, Misfit>> {
        let mut loaded = Loaded {
            groups: Interner::new(),
            summaries: Vec::new(),
            movers: Interner::new(),
            blocked: Vec::new(),
            members: Interner::new(),
            rosters: Vec::new(),
            layer_starts: Vec::new(),
            records: Vec::new(),
            weights: if merge.layout.capped {
                Weights::Capped(vec![CAP; TILE_LANES])
            } else {
                Weights::Narrow(Vec::new())
            },
            group_hashes: Vec::new(),
            patterns: Vec::new(),
            hashes: [0; TILE_LANES],
        };
        for (layer, inbox) in merge.inboxes.iter().enumerate() {
            loaded.layer_starts.extend((layer > 0).then_some(loaded.rosters.len() as u32));
            let flow = inbox.read(merge.context, merge.shard, &mut |chunk| {
                merge.context.cpu.scalar(
                    #[inline(always)]
                    || loaded.add_chunk(chunk, merge, part),
                )
            })?;
            if let ControlFlow::Break(seen) = flow {
                let seen = (layer as f64 + seen) / merge.inboxes.len() as f64;
                let for_halves = loaded.movers.bytes() + loaded.members.bytes();
                let for_records = loaded.bytes() - for_halves;
                let by_group = pays_to_cut_by_group(loaded.groups.len(), for_records, for_halves);
                return Ok(Err(Misfit::ParcelsOverflow { seen, by_group }));
            }
        }
        Ok(Ok(loaded))
    }

    /// The peak while the records are ordered by tile, which copies them.
    fn bytes(&self) -> usize {
        self.weights.bytes()
            + size_of_val(&self.rosters[..])
            + 2 * size_of_val(&self.records[..])
            + size_of_val(&self.summaries[..])
            + size_of_val(&self.blocked[..])
            + self.groups.bytes()
            + self.movers.bytes()
            + self.members.bytes()
    }

    /// `None` if the chunk is malformed. It breaks off once the memory is used up.
    #[inline(always)]
    fn add_chunk(&mut self, chunk: Cursor, merge: &Merge, part: Part) -> Option<ControlFlow<()>> {
        let mut decoder = Decoder::new(chunk);
        while decoder.has_more() {
            let parcel = decoder.decode()?;
            let sifted = (part.slice != Slice::ALL).then(|| Sifted::new(&parcel, merge, part));
            let useful = sifted.as_ref().map_or(Some(parcel), |sifted| sifted.in_place_of(&parcel));
            let Some(parcel) = useful else { continue };
            if self.bytes() + self.weights.bytes_to_widen_for(&parcel) > merge.memory {
                return Some(ControlFlow::Break(()));
            }
            self.add_parcel(&parcel)?;
        }
        Some(ControlFlow::Continue(()))
    }

    #[inline(always)]
    fn add_parcel(&mut self, parcel: &Received) -> Option<()> {
        let mut weights = std::mem::replace(&mut self.weights, Weights::Narrow(Vec::new()));
        if parcel.is_wide()
            && let Weights::Narrow(narrow) = &weights
        {
            weights = Weights::Wide(narrow.iter().map(|&weight| weight.into()).collect());
        }
        self.fetch_roster(parcel);
        match &mut weights {
            Weights::Capped(weights) => self.add_patterns(parcel, weights)?,
            Weights::Narrow(weights) => self.add_patterns(parcel, weights)?,
            Weights::Wide(weights) => self.add_patterns(parcel, weights)?,
        }
        self.weights = weights;
        self.add_lines(parcel.lines);
        self.number_roster(parcel);
        Some(())
    }

    #[inline(always)]
    fn fetch_roster(&mut self, parcel: &Received) {
        let interner = if parcel.kind == Kind::Movers { &self.movers } else { &self.members };
        for lane in lanes_of(parcel.used) {
            self.hashes[lane] = interner.fetch_slot(&parcel.roster[lane]);
        }
    }

    #[inline(always)]
    fn add_patterns<W: Weight>(&mut self, parcel: &Received, weights: &mut Vec<W>) -> Option<()> {
        let saturated = |weight: u128| u64::try_from(weight).unwrap_or(u64::MAX);
        let minhash = |lanes: LaneSet| {
            let hashes = lanes_of(lanes).map(|lane| minhash_of(self.hashes[lane]));
            hashes.fold(Summary::EMPTY.minhash, least)
        };
        let shares_weights = W::IS_CAPPED && parcel.planes.is_empty();
        let mut start = 0;
        if !shares_weights {
            start = weights.len();
            planes::read(parcel.planes, parcel.cells, weights)?;
        }
        let mut summary = Summary::EMPTY;
        match parcel.kind {
            Kind::Movers if W::IS_CAPPED => {}
            Kind::Movers => summary.heaviest_parent = saturated(W::union(&weights[start..])),
            // Their lines have nearly all the lanes, so they share one minhash.
            Kind::Members => summary.minhash = minhash(parcel.used),
        }

        self.patterns.clear();
        let roster = self.rosters.len() as u32;
        for &lanes in parcel.patterns {
            let own = &weights[start..][..lanes.count_ones() as usize];
            match parcel.kind {
                Kind::Movers => summary.minhash = minhash(lanes),
                Kind::Members if W::IS_CAPPED => {}
                Kind::Members => summary.ready_weight = W::sum(own).map_or(u64::MAX, saturated),
            }
            let lanes = lanes >> parcel.used.trailing_zeros();
            self.patterns
                .push((Record { lanes, group: 0, roster, weights: start as u32 }, summary));
            start += if shares_weights { 0 } else { own.len() };
        }
        Some(())
    }

    /// Looks the groups up in stages, each for all lines, so that the cache misses overlap.
    #[inline(always)]
    fn add_lines(&mut self, lines: &[Line]) {
        self.group_hashes.clear();
        for line in lines {
            self.group_hashes.push(self.groups.fetch_slot(&line.group.0));
        }
        for &hash in &self.group_hashes {
            self.groups.fetch_entry(hash);
        }
        let first = self.records.len();
        for (line, &hash) in lines.iter().zip(&self.group_hashes) {
            let group = self.groups.id(&line.group.0, hash);
            prefetch(self.summaries.as_ptr().wrapping_add(group as usize));
            self.records.push(Record { group, ..self.patterns[usize::from(line.pattern)].0 });
        }
        self.summaries.resize(self.groups.len(), Summary::EMPTY);
        for (line, record) in lines.iter().zip(&self.records[first..]) {
            let (_, summary) = &self.patterns[usize::from(line.pattern)];
            self.summaries[record.group as usize].absorb(summary);
        }
    }

    /// Appends a number for each lane, from the first that the parcel uses to the last.
    #[inline(always)]
    fn number_roster(&mut self, parcel: &Received) {
        let first = parcel.used.trailing_zeros() as usize;
        let start = self.rosters.len();
        self.rosters.resize(start + parcel.used.ilog2() as usize + 1 - first, UNUSED);
        let numbers = &mut self.rosters[start..];
        if parcel.kind == Kind::Members {
            lanes_of(parcel.used).for_each(|lane| self.members.fetch_entry(self.hashes[lane]));
            for lane in lanes_of(parcel.used) {
                numbers[lane - first] = self.members.id(&parcel.roster[lane], self.hashes[lane]);
            }
            return;
        }
        let enemies = parcel.lines.iter().map(|line| line.group.men().all());
        let blocked = enemies.fold(!0, |shared, men| shared & men).swap_bytes();
        for lane in lanes_of(parcel.used) {
            let id = self.movers.id(&parcel.roster[lane], self.hashes[lane]);
            self.blocked.resize(self.movers.len(), !0);
            self.blocked[id as usize] &= blocked;
            numbers[lane - first] = id | MOVER;
        }
    }
}

//! Reads a slice of a shard's parcels, and gives every half in them a number.

use std::ops::ControlFlow;

use base::codec::Cursor;
use base::error::Result;
use base::simd::prefetch;
use chess::bitboard::Bitboard;
use store::planes;
use tiles::{LaneSet, MANY, Slice, TILE_LANES, Weight};

use super::interner::Interner;
use super::portion::{Merge, Misfit, Portion, pays_to_cut_by_mover};
use super::sift::Sifted;
use crate::enumerate::parcel::{Decoder, Kind, ParcelColumn, Received};

/// Set in the number of a half that is a parent.
pub const PARENT: u32 = 1 << 31;
/// Stands in an input list for a lane that no column uses.
pub const UNUSED: u32 = PARENT - 1;

/// One column of a parcel.
#[derive(Clone, Copy, Default)]
#[repr(C, packed(4))]
pub struct Column {
    /// Counted from the first lane that the parcel uses.
    pub lanes: LaneSet,
    pub mover: u32,
    /// Where the numbers of its lanes start, and where its weights do.
    pub input_list: u32,
    pub weights: u32,
}

impl Column {
    /// The lane of its mover, once the columns are arranged by tile.
    #[inline(always)]
    pub fn lane(&self) -> usize {
        self.mover as usize % TILE_LANES
    }
}

/// The weights of all columns. Exact ones are narrow until one needs more.
pub enum Weights {
    /// They start with a row of `MANY`, which all parcels without planes share.
    OneOrMany(Vec<u8>),
    Narrow(Vec<u32>),
    Wide(Vec<u128>),
}

impl Weights {
    pub fn bytes(&self) -> usize {
        match self {
            Weights::OneOrMany(weights) => weights.len(),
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

/// What is known of a mover before it is expanded.
#[derive(Clone, Copy)]
pub struct Summary {
    pub minhash: Minhash,
    /// Both saturate. The first is at least the weight of any of its parents, and the second is
    /// the sum over its ready opponents. Capped weights need neither.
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
pub fn least(one: Minhash, other: Minhash) -> Minhash {
    std::array::from_fn(|index| one[index].min(other[index]))
}

#[inline(always)]
fn minhash_of(hash: u64) -> Minhash {
    [hash as u32, (hash >> 32) as u32]
}

pub struct Loaded {
    pub movers: Interner,
    pub summaries: Vec<Summary>,
    pub parents: Interner,
    /// For each parent, squares that the enemy occupies in all its columns.
    pub blocked: Vec<Bitboard>,
    /// So far, the opponents that came ready.
    pub opponents: Interner,
    pub input_lists: Vec<u32>,
    /// For each branch but the first, where its input lists start.
    pub branch_starts: Vec<u32>,
    pub columns: Vec<Column>,
    pub weights: Weights,
    /// Of the parcel in hand: the hashes of its input list and of its movers, and for each pattern
    /// what its columns have in common.
    hashes: [u64; TILE_LANES],
    mover_hashes: Vec<u64>,
    patterns: Vec<(Column, Summary)>,
}

impl Loaded {
    pub fn read(merge: &Merge, portion: Portion) -> Result<Result<Loaded, Misfit>> {
        let mut loaded = Loaded {
            movers: Interner::new(),
            summaries: Vec::new(),
            parents: Interner::new(),
            blocked: Vec::new(),
            opponents: Interner::new(),
            input_lists: Vec::new(),
            branch_starts: Vec::new(),
            columns: Vec::new(),
            weights: if merge.layout.no_weights {
                Weights::OneOrMany(vec![MANY; TILE_LANES])
            } else {
                Weights::Narrow(Vec::new())
            },
            mover_hashes: Vec::new(),
            patterns: Vec::new(),
            hashes: [0; TILE_LANES],
        };
        for (branch, inbox) in merge.inboxes.iter().enumerate() {
            loaded.branch_starts.extend((branch > 0).then_some(loaded.input_lists.len() as u32));
            let flow = inbox.read(merge.context, merge.shard, &mut |chunk| {
                merge.context.cpu.scalar(
                    #[inline(always)]
                    || loaded.add_chunk(chunk, merge, portion),
                )
            })?;
            if let ControlFlow::Break(seen) = flow {
                let seen = (branch as f64 + seen) / merge.inboxes.len() as f64;
                let for_halves = loaded.parents.bytes() + loaded.opponents.bytes();
                let for_columns = loaded.bytes() - for_halves;
                let by_mover = pays_to_cut_by_mover(loaded.movers.len(), for_columns, for_halves);
                return Ok(Err(Misfit::ParcelsOverflow { seen, by_mover }));
            }
        }
        Ok(Ok(loaded))
    }

    /// The peak while the columns are ordered by tile, which copies them.
    fn bytes(&self) -> usize {
        self.weights.bytes()
            + size_of_val(&self.input_lists[..])
            + 2 * size_of_val(&self.columns[..])
            + size_of_val(&self.summaries[..])
            + size_of_val(&self.blocked[..])
            + self.movers.bytes()
            + self.parents.bytes()
            + self.opponents.bytes()
    }

    /// `None` if the chunk is malformed. It breaks off once the memory is used up.
    #[inline(always)]
    fn add_chunk(
        &mut self,
        chunk: Cursor,
        merge: &Merge,
        portion: Portion,
    ) -> Option<ControlFlow<()>> {
        let mut decoder = Decoder::new(chunk);
        while decoder.has_more() {
            let parcel = decoder.decode()?;
            let sifted =
                (portion.slice != Slice::ALL).then(|| Sifted::new(&parcel, merge, portion));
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
        self.fetch_halves(parcel);
        match &mut weights {
            Weights::OneOrMany(weights) => self.add_patterns(parcel, weights)?,
            Weights::Narrow(weights) => self.add_patterns(parcel, weights)?,
            Weights::Wide(weights) => self.add_patterns(parcel, weights)?,
        }
        self.weights = weights;
        self.add_columns(parcel.columns);
        self.number_halves(parcel);
        Some(())
    }

    #[inline(always)]
    fn fetch_halves(&mut self, parcel: &Received) {
        let interner = if parcel.kind == Kind::Parents { &self.parents } else { &self.opponents };
        for lane in parcel.used.iter() {
            self.hashes[lane] = interner.fetch_slot(&parcel.halves[lane]);
        }
    }

    #[inline(always)]
    fn add_patterns<W: Weight>(&mut self, parcel: &Received, weights: &mut Vec<W>) -> Option<()> {
        let saturated = |weight: u128| u64::try_from(weight).unwrap_or(u64::MAX);
        let minhash = |lanes: LaneSet| {
            let hashes = lanes.iter().map(|lane| minhash_of(self.hashes[lane]));
            hashes.fold(Summary::EMPTY.minhash, least)
        };
        let shares_weights = W::IS_ONE_OR_MANY && parcel.planes.is_empty();
        let mut start = 0;
        if !shares_weights {
            start = weights.len();
            planes::read(parcel.planes, parcel.cells, weights)?;
        }
        let mut summary = Summary::EMPTY;
        match parcel.kind {
            Kind::Parents if W::IS_ONE_OR_MANY => {}
            Kind::Parents => summary.heaviest_parent = saturated(W::union(&weights[start..])),
            // Their columns have nearly all the lanes, so they share one minhash.
            Kind::Children => summary.minhash = minhash(parcel.used),
        }

        self.patterns.clear();
        let input_list = self.input_lists.len() as u32;
        for &lanes in parcel.patterns {
            let own = &weights[start..][..lanes.count()];
            match parcel.kind {
                Kind::Parents => summary.minhash = minhash(lanes),
                Kind::Children if W::IS_ONE_OR_MANY => {}
                Kind::Children => summary.ready_weight = W::sum(own).map_or(u64::MAX, saturated),
            }
            let lanes = LaneSet(lanes.0 >> parcel.used.lowest());
            self.patterns
                .push((Column { lanes, mover: 0, input_list, weights: start as u32 }, summary));
            start += if shares_weights { 0 } else { own.len() };
        }
        Some(())
    }

    /// Looks the movers up in stages, each for all columns, so that the cache misses overlap.
    #[inline(always)]
    fn add_columns(&mut self, sent: &[ParcelColumn]) {
        self.mover_hashes.clear();
        for sent in sent {
            self.mover_hashes.push(self.movers.fetch_slot(&sent.mover.0));
        }
        for &hash in &self.mover_hashes {
            self.movers.fetch_entry(hash);
        }
        let first = self.columns.len();
        for (sent, &hash) in sent.iter().zip(&self.mover_hashes) {
            let mover = self.movers.id(&sent.mover.0, hash);
            prefetch(self.summaries.as_ptr().wrapping_add(mover as usize));
            self.columns.push(Column { mover, ..self.patterns[usize::from(sent.pattern)].0 });
        }
        self.summaries.resize(self.movers.len(), Summary::EMPTY);
        for (sent, column) in sent.iter().zip(&self.columns[first..]) {
            let (_, summary) = &self.patterns[usize::from(sent.pattern)];
            self.summaries[column.mover as usize].absorb(summary);
        }
    }

    /// Appends a number for each lane, from the first that the parcel uses to the last.
    #[inline(always)]
    fn number_halves(&mut self, parcel: &Received) {
        let first = parcel.used.lowest();
        let start = self.input_lists.len();
        self.input_lists.resize(start + parcel.used.0.ilog2() as usize + 1 - first, UNUSED);
        let numbers = &mut self.input_lists[start..];
        if parcel.kind == Kind::Children {
            parcel.used.iter().for_each(|lane| self.opponents.fetch_entry(self.hashes[lane]));
            for lane in parcel.used.iter() {
                numbers[lane - first] = self.opponents.id(&parcel.halves[lane], self.hashes[lane]);
            }
            return;
        }
        let enemies = parcel.columns.iter().map(|sent| sent.mover.men().all());
        let blocked = enemies.fold(!0, |shared, men| shared & men).swap_bytes();
        for lane in parcel.used.iter() {
            let id = self.parents.id(&parcel.halves[lane], self.hashes[lane]);
            self.blocked.resize(self.parents.len(), !0);
            self.blocked[id as usize] &= blocked;
            numbers[lane - first] = id | PARENT;
        }
    }
}

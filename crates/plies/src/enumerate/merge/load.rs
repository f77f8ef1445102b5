//! Reads a slice of a shard's parcels, and gives every half in them a number.

use std::ops::ControlFlow;

use base::codec::Cursor;
use base::error::Result;
use base::simd::prefetch;
use chess::bitboard::Bitboard;
use store::planes;
use tiles::{LaneSet, Mover, TILE_LANES, Weight};

use super::interner::Interner;
use super::movers::{Movers, OUTSIDE};
use super::portion::{Merge, Misfit, Portion, pays_to_cut_by_mover};
use super::rectangles::bytes_to_arrange;
use super::summary::{Bound, Minhash, NO_MINHASH, least, minhash_of};
use crate::cost;
use crate::enumerate::parcel::{Decoder, Kind, Received};

/// Set in the number of a half that is a parent.
pub const PARENT: u32 = 1 << 31;
/// Stands in an input list for a lane that no column uses.
pub const UNUSED: u32 = PARENT - 1;

/// The lanes and the weights that some columns of a parcel share.
#[derive(Clone, Copy)]
pub struct Pattern {
    /// Counted from the first lane that the parcel uses.
    pub lanes: LaneSet,
    /// Where the numbers of its lanes start.
    pub input_list: u32,
    /// Where its weights start. In a ply without weights, it is the one weight of all its lanes.
    pub weights: u32,
}

impl Pattern {
    /// Starts fetching the numbers of its lanes.
    #[inline(always)]
    pub fn fetch_inputs(&self, input_lists: &[u32]) {
        let list = input_lists.as_ptr().wrapping_add(self.input_list as usize);
        let last = (self.lanes.0 | 1).ilog2() as usize;
        for lane in (0..TILE_LANES).step_by(16) {
            prefetch(list.wrapping_add(lane.min(last)));
        }
    }
}

/// The weights of all patterns. They are narrow until one needs more.
pub enum Weights {
    Narrow(Vec<u32>),
    Wide(Vec<u128>),
}

impl Weights {
    pub fn bytes(&self) -> usize {
        match self {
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

/// The columns of all parcels.
#[derive(Default)]
pub struct Columns {
    pub patterns: Vec<Pattern>,
    /// The numbers of the movers of one pattern after another, and where each pattern's end.
    pub movers: Vec<u32>,
    pub ends: Vec<u32>,
}

impl Columns {
    pub fn bytes(&self) -> usize {
        size_of_val(&self.patterns[..])
            + size_of_val(&self.movers[..])
            + size_of_val(&self.ends[..])
    }

    /// About what they take once more, when they are cut into rectangles.
    pub fn likely_bytes_to_arrange(&self) -> usize {
        let rectangles = self.patterns.len() + self.movers.len() / cost::COLUMNS_TO_EACH_RECTANGLE;
        bytes_to_arrange(rectangles, self.movers.len())
    }
}

pub struct Loaded {
    pub movers: Movers,
    /// One for each mover. A ply without weights has no bounds.
    pub minhashes: Vec<Minhash>,
    pub bounds: Vec<Bound>,
    pub parents: Interner,
    /// For each parent, squares that the enemy occupies in all its columns.
    pub blocked: Vec<Bitboard>,
    /// So far, the opponents that came ready.
    pub opponents: Interner,
    pub input_lists: Vec<u32>,
    /// For each branch but the first, where its input lists start.
    pub branch_starts: Vec<u32>,
    pub columns: Columns,
    pub weights: Weights,
    hand: InHand,
}

/// What is known of the parcel in hand.
struct InHand {
    /// The lanes that this slice has use for, and the hashes of their halves.
    used: LaneSet,
    hashes: [u64; TILE_LANES],
    /// The columns that it has use for, as a mover's number and a pattern's.
    columns: Vec<(u32, u8)>,
    /// For each pattern: how many of those have it, and later where the next one's mover goes.
    places: [u32; 256],
}

impl Loaded {
    pub fn read(merge: &Merge, portion: Portion) -> Result<Result<Loaded, Misfit>> {
        let hand = InHand {
            used: LaneSet::NONE,
            hashes: [0; TILE_LANES],
            columns: Vec::new(),
            places: [0; 256],
        };
        let mut loaded = Loaded {
            movers: Movers::new(),
            minhashes: Vec::new(),
            bounds: Vec::new(),
            parents: Interner::new(),
            blocked: Vec::new(),
            opponents: Interner::new(),
            input_lists: Vec::new(),
            branch_starts: Vec::new(),
            columns: Columns::default(),
            weights: Weights::Narrow(Vec::new()),
            hand,
        };
        let mut decoder = Decoder::new(merge.layout.no_weights);
        for (branch, inbox) in merge.inboxes.iter().enumerate() {
            loaded.branch_starts.extend((branch > 0).then_some(loaded.input_lists.len() as u32));
            let flow = inbox.read(merge.context, merge.shard, &mut |chunk| {
                merge.context.cpu.scalar(
                    #[inline(always)]
                    || loaded.add_chunk(&mut decoder, chunk, merge, portion),
                )
            })?;
            if let ControlFlow::Break(seen) = flow {
                let seen = (branch as f64 + seen) / merge.inboxes.len() as f64;
                let by_mover = loaded.pays_to_cut_by_mover();
                return Ok(Err(Misfit::ParcelsOverflow { seen, by_mover }));
            }
        }
        Ok(Ok(loaded))
    }

    pub fn pays_to_cut_by_mover(&self) -> bool {
        let for_halves = self.parents.bytes() + self.opponents.bytes();
        let for_columns = self.bytes() + self.columns.likely_bytes_to_arrange() - for_halves;
        pays_to_cut_by_mover(self.movers.interner.len(), for_columns, for_halves)
    }

    pub fn bytes(&self) -> usize {
        self.weights.bytes()
            + size_of_val(&self.input_lists[..])
            + self.columns.bytes()
            + size_of_val(&self.minhashes[..])
            + size_of_val(&self.bounds[..])
            + size_of_val(&self.blocked[..])
            + self.movers.bytes()
            + self.parents.bytes()
            + self.opponents.bytes()
    }

    /// `None` if the chunk is malformed. It breaks off once the memory is used up.
    #[inline(always)]
    fn add_chunk(
        &mut self,
        decoder: &mut Decoder,
        mut chunk: Cursor,
        merge: &Merge,
        portion: Portion,
    ) -> Option<ControlFlow<()>> {
        decoder.begin_chunk();
        while chunk.has_more() {
            let parcel = decoder.decode(&mut chunk)?;
            let to_come =
                self.columns.likely_bytes_to_arrange() + self.weights.bytes_to_widen_for(&parcel);
            if self.bytes() + to_come > merge.memory {
                return Some(ControlFlow::Break(()));
            }
            self.add_parcel(&parcel, merge, portion)?;
        }
        Some(ControlFlow::Continue(()))
    }

    #[inline(always)]
    fn add_parcel(&mut self, parcel: &Received, merge: &Merge, portion: Portion) -> Option<()> {
        self.hand.used = merge.useful_lanes(parcel, portion);
        let interner = if parcel.kind == Kind::Parents { &self.parents } else { &self.opponents };
        for lane in self.hand.used.iter() {
            self.hand.hashes[lane] = interner.fetch_slot(&parcel.halves[lane]);
        }
        self.movers.learn(parcel, merge, portion.slice);
        self.minhashes.resize(self.movers.interner.len(), NO_MINHASH);
        if !merge.layout.no_weights {
            self.bounds.resize(self.minhashes.len(), Bound::default());
        }
        self.choose_columns(parcel);
        if !self.hand.used.any() {
            return Some(());
        }
        let first_pattern = self.columns.patterns.len();
        self.add_patterns(parcel);
        self.add_weights(parcel, first_pattern, merge.layout.no_weights)?;
        self.summarise(parcel, first_pattern, merge.layout.no_weights);
        self.number_halves(parcel);
        Some(())
    }

    /// Keeps the columns, and the lanes, that have a cell in this slice.
    #[inline(always)]
    fn choose_columns(&mut self, parcel: &Received) {
        let InHand { used, columns, places, .. } = &mut self.hand;
        places[..parcel.patterns.len()].fill(0);
        columns.clear();
        for (&alias, &pattern) in parcel.aliases.iter().zip(parcel.pattern_numbers) {
            let mover = self.movers.number_of(alias);
            if mover != OUTSIDE && (parcel.patterns[usize::from(pattern)] & *used).any() {
                columns.push((mover, pattern));
                places[usize::from(pattern)] += 1;
            }
        }
        let lanes =
            parcel.patterns.iter().zip(&*places).map(|(lanes, &count)| lanes.when(count > 0));
        *used &= LaneSet::union(lanes);
    }

    /// Adds the patterns that any of those columns has, each with its movers. For now, `weights`
    /// is a pattern's number in the parcel.
    #[inline(always)]
    fn add_patterns(&mut self, parcel: &Received) {
        let InHand { used, columns, places, .. } = &mut self.hand;
        let Columns { patterns, movers, ends } = &mut self.columns;
        let input_list = self.input_lists.len() as u32;
        let mut end = movers.len() as u32;
        for (number, (&lanes, place)) in (0..).zip(parcel.patterns.iter().zip(&mut *places)) {
            let count = std::mem::replace(place, end);
            end += count;
            if count > 0 {
                let lanes = LaneSet((lanes & *used).0 >> used.lowest());
                patterns.push(Pattern { lanes, input_list, weights: number });
                ends.push(end);
            }
        }
        movers.resize(end as usize, 0);
        for &(mover, pattern) in &*columns {
            let place = &mut places[usize::from(pattern)];
            movers[*place as usize] = mover;
            *place += 1;
        }
    }

    #[inline(always)]
    fn add_weights(&mut self, parcel: &Received, first: usize, no_weights: bool) -> Option<()> {
        let patterns = &mut self.columns.patterns[first..];
        if no_weights {
            for pattern in patterns {
                pattern.weights = (*parcel.planes.get(pattern.weights as usize)?).into();
            }
            return Some(());
        }
        if parcel.is_wide()
            && let Weights::Narrow(narrow) = &self.weights
        {
            self.weights = Weights::Wide(narrow.iter().map(|&weight| weight.into()).collect());
        }
        match &mut self.weights {
            Weights::Narrow(weights) => read_weights(parcel, self.hand.used, patterns, weights),
            Weights::Wide(weights) => read_weights(parcel, self.hand.used, patterns, weights),
        }
    }

    /// Tells the movers of the new patterns what they have got.
    #[inline(always)]
    fn summarise(&mut self, parcel: &Received, first: usize, no_weights: bool) {
        let InHand { used, hashes, columns, .. } = &self.hand;
        let minhash_for = |lanes: LaneSet| {
            lanes.iter().map(|lane| minhash_of(hashes[lane])).fold(NO_MINHASH, least)
        };
        let Columns { patterns, movers, ends } = &self.columns;
        // The columns of ready children have nearly all the lanes, so they share one minhash.
        let shared = (parcel.kind == Kind::Children).then(|| minhash_for(*used));
        let mut start = movers.len() - columns.len();
        for (pattern, &end) in patterns[first..].iter().zip(&ends[first..]) {
            let own_lanes = LaneSet(pattern.lanes.0 << used.lowest());
            let minhash = shared.unwrap_or_else(|| minhash_for(own_lanes));
            let movers = &movers[start..end as usize];
            for &mover in movers {
                let known = &mut self.minhashes[mover as usize];
                *known = least(*known, minhash);
            }
            if !no_weights {
                let cells =
                    pattern.weights as usize..pattern.weights as usize + pattern.lanes.count();
                let bound = match &self.weights {
                    Weights::Narrow(weights) => Bound::of(parcel.kind, &weights[cells]),
                    Weights::Wide(weights) => Bound::of(parcel.kind, &weights[cells]),
                };
                movers.iter().for_each(|&mover| self.bounds[mover as usize].absorb(&bound));
            }
            start = end as usize;
        }
    }

    /// Appends a number for each lane, from the first that is used to the last.
    #[inline(always)]
    fn number_halves(&mut self, parcel: &Received) {
        let InHand { used, hashes, columns, .. } = &self.hand;
        let first = used.lowest();
        let start = self.input_lists.len();
        self.input_lists.resize(start + used.0.ilog2() as usize + 1 - first, UNUSED);
        let numbers = &mut self.input_lists[start..];
        if parcel.kind == Kind::Children {
            used.iter().for_each(|lane| self.opponents.fetch_entry(hashes[lane]));
            for lane in used.iter() {
                numbers[lane - first] = self.opponents.id(&parcel.halves[lane], hashes[lane]);
            }
            return;
        }
        let men_of = |&(mover, _): &(u32, u8)| Mover(self.movers.interner.half(mover)).men().all();
        let blocked = columns.iter().map(men_of).fold(!0, |shared, men| shared & men).swap_bytes();
        for lane in used.iter() {
            let id = self.parents.id(&parcel.halves[lane], hashes[lane]);
            self.blocked.resize(self.parents.len(), !0);
            self.blocked[id as usize] &= blocked;
            numbers[lane - first] = id | PARENT;
        }
    }
}

/// Appends the weights that some of a parcel's patterns have in the `used` lanes.
#[inline(always)]
fn read_weights<W: Weight>(
    parcel: &Received,
    used: LaneSet,
    patterns: &mut [Pattern],
    weights: &mut Vec<W>,
) -> Option<()> {
    let mut kept = weights.len();
    let mut start = kept;
    planes::read(parcel.planes, parcel.cells, weights)?;
    let mut patterns = patterns.iter_mut().peekable();
    for (number, &lanes) in (0..).zip(parcel.patterns) {
        if let Some(pattern) = patterns.next_if(|pattern| pattern.weights == number) {
            pattern.weights = kept as u32;
            if kept != start || (lanes & !used).any() {
                for (place, lane) in (kept..).zip((lanes & used).iter()) {
                    weights[place] = weights[start + lanes.place_of(lane)];
                }
            }
            kept += pattern.lanes.count();
        }
        start += lanes.count();
    }
    weights.truncate(kept);
    Some(())
}

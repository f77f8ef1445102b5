//! Parcels: what the partition sends to a shard, and their encoding.
//!
//! A parcel is a small matrix of weights. Each of its lanes is one of up to 64 halves, and each of
//! its columns is one mover of the new ply. In a chunk it is:
//! 1. a byte with its kind, and a byte with its number of planes;
//! 2. its lanes, and their halves;
//! 3. the number of its patterns, and for each how its lanes differ from those before;
//! 4. the number of its columns, and a byte with each one's pattern;
//! 5. each column's mover, which packs well apart from the patterns, as parcels share long runs;
//! 6. the weights of one pattern after another, as planes. There are none if all are `MANY`.
//!
//! Each half is coded against the one before it in the chunk, and so is each mover.

use base::codec::{Cursor, MAX_DELTA_BYTES, push_delta, push_sparse};
use base::job::spill::MAX_ITEM_BYTES;
use chess::Half;
use store::planes;
use tiles::{LaneSet, MANY, Mover, TILE_LANES, Weight};

/// What the halves of a roster are to the movers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// *Parents*, which stand in for all their quiet moves. Those leave the waiting side as it is,
    /// so their duplicates all meet in its mover.
    Parents,
    /// Opponents, ready as they are.
    Children,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ParcelColumn {
    pub mover: Mover,
    /// The number of its lanes and weights.
    pub pattern: u8,
}

/// The most columns that a parcel with such weights may have.
pub const fn max_columns<W>() -> usize {
    let halves = TILE_LANES * MAX_DELTA_BYTES;
    let column = 2 * MAX_DELTA_BYTES + TILE_LANES * size_of::<W>();
    let fitting = (MAX_ITEM_BYTES - 2 * halves) / column;
    if fitting < u8::MAX as usize { fitting } else { u8::MAX as usize }
}

pub struct Parcel<'a, W> {
    pub kind: Kind,
    /// By lane. Only those that a column uses are sent.
    pub halves: &'a [Half],
    pub columns: &'a [ParcelColumn],
    /// The lanes of each pattern, and the weights of one after another.
    pub patterns: &'a [LaneSet],
    pub weights: &'a [W],
}

/// The last half and the last mover of a chunk.
#[derive(Default)]
pub struct Encoder {
    half: Half,
    mover: Half,
}

impl Encoder {
    #[inline(always)]
    pub fn encode<W: Weight>(&mut self, parcel: &Parcel<W>, out: &mut Vec<u8>) {
        let is_all_many = W::IS_ONE_OR_MANY && W::union(parcel.weights) == MANY.into();
        let planes = if is_all_many { 0 } else { planes::needed_for(parcel.weights) };
        out.extend_from_slice(&[parcel.kind as u8, planes as u8]);

        let used = LaneSet::union(parcel.patterns.iter().copied());
        push_sparse(out, used.0);
        for lane in used.iter() {
            push_delta(out, &mut self.half, &parcel.halves[lane]);
        }

        out.push(parcel.patterns.len() as u8);
        let mut before = used;
        for &lanes in parcel.patterns {
            push_sparse(out, lanes.0 ^ before.0);
            before = lanes;
        }

        out.push(parcel.columns.len() as u8);
        out.extend(parcel.columns.iter().map(|column| column.pattern));
        for column in parcel.columns {
            push_delta(out, &mut self.mover, &column.mover.0);
        }
        planes::push(out, parcel.weights, planes);
    }
}

/// A parcel whose weights are still planes.
#[derive(Clone, Copy)]
pub struct Received<'a> {
    pub kind: Kind,
    pub halves: &'a [Half; TILE_LANES],
    /// The lanes that any column has.
    pub used: LaneSet,
    pub columns: &'a [ParcelColumn],
    pub patterns: &'a [LaneSet],
    /// The weights that the patterns have.
    pub cells: usize,
    pub planes: &'a [u8],
}

impl Received<'_> {
    /// Whether a weight needs more than 32 bits.
    pub fn is_wide(&self) -> bool {
        self.planes.len() > self.cells * size_of::<u32>()
    }
}

pub struct Decoder<'a> {
    chunk: Cursor<'a>,
    last: Encoder,
    halves: [Half; TILE_LANES],
    patterns: Vec<LaneSet>,
    columns: Vec<ParcelColumn>,
}

impl<'a> Decoder<'a> {
    pub fn new(chunk: Cursor<'a>) -> Decoder<'a> {
        let halves = [Half::default(); TILE_LANES];
        Decoder {
            chunk,
            last: Encoder::default(),
            halves,
            patterns: Vec::new(),
            columns: Vec::new(),
        }
    }

    pub fn has_more(&self) -> bool {
        self.chunk.has_more()
    }

    /// `None` if the chunk is malformed.
    #[inline(always)]
    pub fn decode(&mut self) -> Option<Received<'_>> {
        let [kind, planes] = self.chunk.array()?;
        let kind = *[Kind::Parents, Kind::Children].get(usize::from(kind))?;

        let used = LaneSet(self.chunk.sparse()?);
        for lane in used.iter() {
            self.last.half = self.chunk.delta(&self.last.half)?;
            self.halves[lane] = self.last.half;
        }

        self.patterns.clear();
        let mut lanes = used;
        let mut cells = 0;
        for _ in 0..self.chunk.byte()? {
            lanes.0 ^= self.chunk.sparse()?;
            self.patterns.push(Some(lanes).filter(|&lanes| !(lanes & !used).any())?);
            cells += lanes.count();
        }

        self.columns.clear();
        let mut mover = self.last.mover;
        let columns = self.chunk.byte()?;
        for &pattern in self.chunk.bytes(columns.into())? {
            mover = self.chunk.delta(&mover)?;
            self.patterns.get(usize::from(pattern))?;
            self.columns.push(ParcelColumn { mover: Mover(mover), pattern });
        }
        self.last.mover = mover;

        let planes = self.chunk.bytes(cells * usize::from(planes))?;
        let Decoder { halves, columns, patterns, .. } = self;
        Some(Received { kind, halves, used, columns, patterns, cells, planes })
    }
}

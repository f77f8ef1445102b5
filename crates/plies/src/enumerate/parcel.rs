//! Parcels: what partitioning sends to a shard, and their encoding.
//!
//! A parcel is a small matrix of weights. Its lanes are a *roster* of up to 64 halves, and each of
//! its *lines* is one group of the new ply. In a chunk it is:
//! 1. a byte with its kind, and a byte with its number of planes;
//! 2. the lanes of the roster, and their halves;
//! 3. the number of its patterns, and for each how its lanes differ from those before;
//! 4. the number of its lines, and a byte with each one's pattern;
//! 5. each line's group, which packs well apart from the patterns, as parcels share long runs;
//! 6. the weights of one pattern after another, as planes. There are none if all are the cap.
//!
//! Each half is coded against the one before it in the chunk, and so is each group.

use base::codec::{Cursor, MAX_DELTA_BYTES, push_delta, push_sparse};
use base::job::spill::MAX_RECORD_BYTES;
use chess::Half;
use store::planes;
use tiles::{CAP, Group, LaneSet, TILE_LANES, Weight, lanes_of};

/// What the halves of a roster are to the groups.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// *Movers*, which stand in for all their quiet moves. Those leave the waiting side as it is,
    /// so their duplicates all meet in its group.
    Movers,
    /// Members, ready as they are.
    Members,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Line {
    pub group: Group,
    /// The number of its lanes and weights.
    pub pattern: u8,
}

/// The most lines that a parcel with such weights may have.
pub const fn max_lines<W>() -> usize {
    let roster = TILE_LANES * MAX_DELTA_BYTES;
    let line = 2 * MAX_DELTA_BYTES + TILE_LANES * size_of::<W>();
    let fitting = (MAX_RECORD_BYTES - 2 * roster) / line;
    if fitting < u8::MAX as usize { fitting } else { u8::MAX as usize }
}

pub struct Parcel<'a, W> {
    pub kind: Kind,
    /// By lane. Only those that a line uses are sent.
    pub roster: &'a [Half],
    pub lines: &'a [Line],
    /// The lanes of each pattern, and the weights of one after another.
    pub patterns: &'a [LaneSet],
    pub weights: &'a [W],
}

/// The last half and the last group of a chunk.
#[derive(Default)]
pub struct Encoder {
    half: Half,
    group: Half,
}

impl Encoder {
    #[inline(always)]
    pub fn encode<W: Weight>(&mut self, parcel: &Parcel<W>, out: &mut Vec<u8>) {
        let is_all_capped = W::IS_CAPPED && W::union(parcel.weights) == CAP.into();
        let planes = if is_all_capped { 0 } else { planes::needed_for(parcel.weights) };
        out.extend_from_slice(&[parcel.kind as u8, planes as u8]);

        let used = parcel.patterns.iter().fold(0, |used, lanes| used | lanes);
        push_sparse(out, used);
        for lane in lanes_of(used) {
            push_delta(out, &mut self.half, &parcel.roster[lane]);
        }

        out.push(parcel.patterns.len() as u8);
        let mut before = used;
        for &lanes in parcel.patterns {
            push_sparse(out, lanes ^ before);
            before = lanes;
        }

        out.push(parcel.lines.len() as u8);
        out.extend(parcel.lines.iter().map(|line| line.pattern));
        for line in parcel.lines {
            push_delta(out, &mut self.group, &line.group.0);
        }
        planes::push(out, parcel.weights, planes);
    }
}

/// A parcel whose weights are still planes.
#[derive(Clone, Copy)]
pub struct Received<'a> {
    pub kind: Kind,
    pub roster: &'a [Half; TILE_LANES],
    /// The lanes that any line has.
    pub used: LaneSet,
    pub lines: &'a [Line],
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
    roster: [Half; TILE_LANES],
    patterns: Vec<LaneSet>,
    lines: Vec<Line>,
}

impl<'a> Decoder<'a> {
    pub fn new(chunk: Cursor<'a>) -> Decoder<'a> {
        let roster = [Half::default(); TILE_LANES];
        Decoder { chunk, last: Encoder::default(), roster, patterns: Vec::new(), lines: Vec::new() }
    }

    pub fn has_more(&self) -> bool {
        self.chunk.has_more()
    }

    /// `None` if the chunk is malformed.
    #[inline(always)]
    pub fn decode(&mut self) -> Option<Received<'_>> {
        let [kind, planes] = self.chunk.array()?;
        let kind = *[Kind::Movers, Kind::Members].get(usize::from(kind))?;

        let used = self.chunk.sparse()?;
        for lane in lanes_of(used) {
            self.last.half = self.chunk.delta(&self.last.half)?;
            self.roster[lane] = self.last.half;
        }

        self.patterns.clear();
        let mut lanes = used;
        let mut cells = 0;
        for _ in 0..self.chunk.byte()? {
            lanes ^= self.chunk.sparse()?;
            self.patterns.push(Some(lanes).filter(|lanes| lanes & !used == 0)?);
            cells += lanes.count_ones() as usize;
        }

        self.lines.clear();
        let mut group = self.last.group;
        let lines = self.chunk.byte()?;
        for &pattern in self.chunk.bytes(lines.into())? {
            group = self.chunk.delta(&group)?;
            self.patterns.get(usize::from(pattern))?;
            self.lines.push(Line { group: Group(group), pattern });
        }
        self.last.group = group;

        let planes = self.chunk.bytes(cells * usize::from(planes))?;
        let Decoder { roster, lines, patterns, .. } = self;
        Some(Received { kind, roster, used, lines, patterns, cells, planes })
    }
}

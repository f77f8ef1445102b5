//! Parcels: what the partition sends to a shard, and their encoding.
//!
//! A parcel is a small matrix of weights. Each of its lanes is one of up to 64 halves, and each of
//! its columns is one mover of the new ply. The same mover comes in many parcels, so it is spelled
//! out only the first time, and is given an [`Alias`]. In a chunk, a parcel is:
//! 1. a byte with its kind, and a byte with its number of planes;
//! 2. its lanes, and their halves;
//! 3. the number of its patterns, and for each how its lanes differ from those before;
//! 4. the number of its columns, and a byte with each one's pattern;
//! 5. a byte for each column's alias: the step within the page, and whether the alias is [`NEW`]
//!    and whether it is on [`ANOTHER_PAGE`];
//! 6. the number of each such page, and then the mover of each new alias;
//! 7. the weights of one pattern after another, as planes. In a ply without weights, a pattern has
//!    one weight for all its lanes.
//!
//! Each half is coded against the one before it in the chunk, and so is each mover.

use base::codec::{Cursor, MAX_DELTA_BYTES, push_delta, push_number, push_sparse};
use base::job::spill::MAX_ITEM_BYTES;
use chess::Half;
use store::planes;
use tiles::{LaneSet, Mover, TILE_LANES, Weight};

pub const MAX_COLUMNS: usize = 1 << 10;
const NEW: u8 = 1 << 6;
const ANOTHER_PAGE: u8 = 1 << 7;

/// What the halves of a parcel are to its movers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// *Parents*, which stand in for all their quiet moves. Those leave the waiting side as it is,
    /// so their duplicates all meet in its mover.
    Parents,
    /// Opponents, ready as they are.
    Children,
}

/// A number that stands for a mover in what one unit sends to one shard, until it is given to
/// another. Aliases come in pages, and those of a page are mostly used together.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Alias(pub u32);

impl Alias {
    pub const PER_PAGE: u32 = 64;
    pub const MAX_PAGES: u32 = 1 << 17;
    /// The first pages are for movers that are spelled out anew in each parcel.
    pub const PAGES_FOR_ONE_USE: u32 = MAX_COLUMNS as u32 / Alias::PER_PAGE;

    #[inline(always)]
    pub fn new(page: u32, line: u32) -> Alias {
        Alias(page * Alias::PER_PAGE + line % Alias::PER_PAGE)
    }

    #[inline(always)]
    pub fn page(self) -> u32 {
        self.0 / Alias::PER_PAGE
    }

    #[inline(always)]
    pub fn line(self) -> u32 {
        self.0 % Alias::PER_PAGE
    }
}

/// The columns of a parcel in the making, already coded.
pub struct ParcelColumns {
    len: usize,
    patterns: [u8; MAX_COLUMNS],
    codes: [u8; MAX_COLUMNS],
    pages: Vec<u8>,
    last: Alias,
    /// Those of the new aliases.
    movers: Vec<Mover>,
}

impl ParcelColumns {
    pub fn new() -> ParcelColumns {
        ParcelColumns {
            len: 0,
            patterns: [0; MAX_COLUMNS],
            codes: [0; MAX_COLUMNS],
            pages: Vec::new(),
            last: Alias::default(),
            movers: Vec::new(),
        }
    }

    pub fn len(&self) -> usize {
        self.len
    }

    pub fn clear(&mut self) {
        self.len = 0;
        self.pages.clear();
        self.last = Alias::default();
        self.movers.clear();
    }

    /// `mover` is there if the alias is new.
    #[inline(always)]
    pub fn push(&mut self, alias: Alias, mover: Option<Mover>, pattern: u8) {
        let mut code = (alias.0.wrapping_sub(self.last.0) % Alias::PER_PAGE) as u8;
        if let Some(mover) = mover {
            code |= NEW;
            self.movers.push(mover);
        }
        if alias.page() != self.last.page() {
            code |= ANOTHER_PAGE;
            let step = alias.page().wrapping_sub(self.last.page()) % Alias::MAX_PAGES;
            push_number(&mut self.pages, step);
        }
        self.codes[self.len] = code;
        self.patterns[self.len] = pattern;
        self.len += 1;
        self.last = alias;
    }
}

/// The most patterns that a parcel with such weights may have.
pub const fn max_patterns<W>() -> usize {
    const COLUMN_BYTES: usize = 2 + size_of::<u32>() + MAX_DELTA_BYTES;
    let others = 2 * TILE_LANES * MAX_DELTA_BYTES + MAX_COLUMNS * COLUMN_BYTES;
    let fitting = (MAX_ITEM_BYTES - others) / (MAX_DELTA_BYTES + TILE_LANES * size_of::<W>());
    if fitting < u8::MAX as usize { fitting } else { u8::MAX as usize }
}

pub struct Parcel<'a, W> {
    pub kind: Kind,
    /// By lane. Only those that a column uses are sent.
    pub halves: &'a [Half],
    pub columns: &'a ParcelColumns,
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
        let planes = planes::needed_for(parcel.weights);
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

        let ParcelColumns { len, patterns, codes, pages, movers, .. } = parcel.columns;
        push_number(out, *len as u32);
        for bytes in [&patterns[..*len], &codes[..*len], pages] {
            out.extend_from_slice(bytes);
        }
        for mover in movers {
            push_delta(out, &mut self.mover, &mover.0);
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
    pub patterns: &'a [LaneSet],
    /// For each column, its mover's alias and the number of its pattern.
    pub aliases: &'a [Alias],
    pub pattern_numbers: &'a [u8],
    /// The aliases that are given out, and their movers.
    pub new_aliases: &'a [Alias],
    pub movers: &'a [Mover],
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

pub struct Decoder {
    no_weights: bool,
    last: Encoder,
    halves: [Half; TILE_LANES],
    patterns: Vec<LaneSet>,
    pages: Vec<u32>,
    aliases: Box<[Alias; MAX_COLUMNS]>,
    new_aliases: Box<[Alias; MAX_COLUMNS]>,
    movers: Vec<Mover>,
}

impl Decoder {
    pub fn new(no_weights: bool) -> Decoder {
        Decoder {
            no_weights,
            last: Encoder::default(),
            halves: [Half::default(); TILE_LANES],
            patterns: Vec::new(),
            pages: Vec::new(),
            aliases: Box::new([Alias::default(); MAX_COLUMNS]),
            new_aliases: Box::new([Alias::default(); MAX_COLUMNS]),
            movers: Vec::new(),
        }
    }

    pub fn begin_chunk(&mut self) {
        self.last = Encoder::default();
    }

    /// `None` if the chunk is malformed.
    #[inline(always)]
    pub fn decode<'a, 'c: 'a>(&'a mut self, chunk: &mut Cursor<'c>) -> Option<Received<'a>> {
        let [kind, planes] = chunk.array()?;
        let kind = *[Kind::Parents, Kind::Children].get(usize::from(kind))?;

        let used = LaneSet(chunk.sparse()?);
        let mut half = self.last.half;
        for lane in used.iter() {
            half = chunk.delta(&half)?;
            self.halves[lane] = half;
        }
        self.last.half = half;

        self.patterns.clear();
        let mut lanes = used;
        let mut cells = 0;
        for _ in 0..chunk.byte()? {
            lanes.0 ^= chunk.sparse()?;
            self.patterns.push(Some(lanes).filter(|&lanes| !(lanes & !used).any())?);
            cells += if self.no_weights { 1 } else { lanes.count() };
        }

        let columns = (chunk.small_number()? as usize).min(MAX_COLUMNS);
        let pattern_numbers = chunk.bytes(columns)?;
        let highest = pattern_numbers.iter().fold(0, |highest, &number| highest.max(number));
        self.patterns.get(usize::from(highest))?;
        let new = self.decode_aliases(chunk, columns)?;

        self.movers.clear();
        let mut mover = self.last.mover;
        for _ in 0..new {
            mover = chunk.delta(&mover)?;
            self.movers.push(Mover(mover));
        }
        self.last.mover = mover;

        Some(Received {
            kind,
            halves: &self.halves,
            used,
            patterns: &self.patterns,
            aliases: &self.aliases[..columns],
            pattern_numbers,
            new_aliases: &self.new_aliases[..new],
            movers: &self.movers,
            cells,
            planes: chunk.bytes(cells * usize::from(planes))?,
        })
    }

    /// Returns how many of them are new.
    #[inline(always)]
    fn decode_aliases(&mut self, chunk: &mut Cursor, columns: usize) -> Option<usize> {
        let codes = chunk.bytes(columns)?;
        let turns: u16 = codes.iter().map(|code| u16::from(code / ANOTHER_PAGE)).sum();
        let mut page = 0u32;
        self.pages.clear();
        self.pages.push(page);
        for _ in 0..turns {
            page = page.wrapping_add(chunk.small_number()?) % Alias::MAX_PAGES;
            self.pages.push(page);
        }

        let mut turns = 0;
        let mut line = 0;
        let mut new = 0;
        for (alias, &code) in self.aliases.iter_mut().zip(codes) {
            turns += usize::from(code / ANOTHER_PAGE);
            line += u32::from(code);
            *alias = Alias::new(self.pages[turns], line);
            self.new_aliases[new % MAX_COLUMNS] = *alias;
            new += usize::from(code & NEW != 0);
        }
        Some(new)
    }
}

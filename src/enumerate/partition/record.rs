//! The records that partitioning spills, and their encoding.
//!
//! A record is one group of the new ply, and some lanes of a tile of halves. The halves of a tile
//! are sent once to each chunk, so most records are a few bytes and the weights.

use crate::chess::{Half, MoveKind, RawMove, Role, Square};
use crate::simd::Cpu;
use crate::store::codec::{Cursor, MAX_DELTA_BYTES, MAX_NUMBER_BYTES, put_delta};
use crate::store::layout::Group;
use crate::store::tile::{LaneSet, Row, TILE_LANES, Weight, lanes_of, put_bytes, put_rests};

pub const MAX_RECORD_BYTES: usize =
    8 + MAX_DELTA_BYTES + TILE_LANES * (MAX_DELTA_BYTES + 1 + MAX_NUMBER_BYTES);

/// How the halves of a record become members of its group.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Action {
    /// By each of their quiet, ordinary moves. These leave the waiting side as it is, so their
    /// duplicates all meet in its group, and the parent stands in for them.
    Expand,
    /// They are the members.
    Keep,
    /// By one move.
    Make(RawMove),
}

const EXPAND: u8 = 0;
const KEEP: u8 = 1;
/// The codes after [`KEEP`], each followed by a move's two squares.
const MOVE_KINDS: [MoveKind; 8] = [
    MoveKind::Ordinary,
    MoveKind::Passing,
    MoveKind::EnPassant,
    MoveKind::Castle,
    MoveKind::Promotion(Role::Knight),
    MoveKind::Promotion(Role::Bishop),
    MoveKind::Promotion(Role::Rook),
    MoveKind::Promotion(Role::Queen),
];
const ACTION_BITS: u8 = 15;
const NEW_TILE: u8 = 16;
const NEW_GROUP: u8 = 32;

#[inline(always)]
fn code_of(kind: MoveKind) -> u8 {
    let index = match kind {
        MoveKind::Ordinary => 0,
        MoveKind::Passing => 1,
        MoveKind::EnPassant => 2,
        MoveKind::Castle => 3,
        MoveKind::Promotion(role) => 3 + role as u8,
    };
    KEEP + 1 + index
}

/// Halves, with a number that no other tile of the unit has. Numbers start at 1.
#[derive(Clone, Copy)]
pub struct NumberedTile<'a> {
    pub number: u64,
    pub halves: &'a [Half],
}

pub struct Outgoing<'a, W> {
    pub group: Group,
    pub action: Action,
    pub tile: NumberedTile<'a>,
    pub lanes: LaneSet,
    pub weights: &'a Row<W>,
}

/// What a chunk has been told so far.
#[derive(Default)]
pub struct Encoder {
    group: Group,
    half: Half,
    tile: u64,
    sent: LaneSet,
}

impl Encoder {
    /// Returns the record's length.
    #[inline(always)]
    pub fn encode<W: Weight>(&mut self, cpu: Cpu, record: &Outgoing<W>, out: &mut [u8]) -> usize {
        let out = &mut out[..MAX_RECORD_BYTES];
        out[1..3].copy_from_slice(&record.lanes.to_le_bytes());
        let mut len = 3;
        let mut head = match record.action {
            Action::Expand => EXPAND,
            Action::Keep => KEEP,
            Action::Make(mv) => {
                out[3..5].copy_from_slice(&[mv.from.index() as u8, mv.to.index() as u8]);
                len = 5;
                code_of(mv.kind)
            }
        };
        if record.group != self.group {
            head |= NEW_GROUP;
            len += put_delta(&mut out[len..], &self.group.0, &record.group.0);
            self.group = record.group;
        }
        if record.tile.number != self.tile {
            head |= NEW_TILE;
            self.tile = record.tile.number;
            self.sent = 0;
        }
        out[0] = head;
        for lane in lanes_of(record.lanes & !self.sent) {
            len += put_delta(&mut out[len..], &self.half, &record.tile.halves[lane]);
            self.half = record.tile.halves[lane];
        }
        self.sent |= record.lanes;
        len += put_bytes(cpu, &mut out[len..], record.weights, record.lanes);
        len + put_rests(cpu, &mut out[len..], record.weights, record.lanes)
    }
}

/// A record without the rests of its wide weights, which follow it in the chunk.
pub struct Incoming {
    pub action: Action,
    pub lanes: LaneSet,
    /// The weights of the lanes, in order.
    pub bytes: [u8; TILE_LANES],
    pub is_new_tile: bool,
}

#[derive(Default)]
pub struct Decoder {
    pub group: Group,
    pub halves: [Half; TILE_LANES],
    last_half: Half,
    received: LaneSet,
}

impl Decoder {
    /// `None` if the chunk is malformed.
    #[inline(always)]
    pub fn decode(&mut self, chunk: &mut Cursor) -> Option<Incoming> {
        let [head, low, high] = chunk.array()?;
        let lanes = LaneSet::from_le_bytes([low, high]);
        let action = match head & ACTION_BITS {
            EXPAND => Action::Expand,
            KEEP => Action::Keep,
            code => {
                let [from, to] = chunk.array()?;
                let kind = *MOVE_KINDS.get(usize::from(code - KEEP - 1))?;
                Action::Make(RawMove { from: Square::new(from), to: Square::new(to), kind })
            }
        };
        if head & NEW_GROUP != 0 {
            self.group.0 = chunk.delta(&self.group.0)?;
        }
        let is_new_tile = head & NEW_TILE != 0;
        if is_new_tile {
            self.received = 0;
        }
        for lane in lanes_of(lanes & !self.received) {
            self.last_half = chunk.delta(&self.last_half)?;
            self.halves[lane] = self.last_half;
        }
        self.received |= lanes;
        let bytes = chunk.first_of(lanes.count_ones() as usize)?;
        Some(Incoming { action, lanes, bytes, is_new_tile })
    }
}

/// The member that a half becomes by a move of [`Action::Make`].
#[inline(always)]
pub fn member_after(half: &Half, mv: RawMove) -> Half {
    let after = half.after(mv);
    if mv.kind == MoveKind::Passing { after.with_marks(mv.to.bit()) } else { after }
}

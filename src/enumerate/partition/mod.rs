//! Sends what a source's positions give rise to toward the shards of the new ply.

mod loud;
pub mod record;

use self::loud::LoudMoves;
use self::record::{Action, Encoder, MAX_RECORD_BYTES, NumberedTile, Outgoing, member_after};
use crate::chess::{Color, Half, Legal, MoveKind, Position, RawMove, Weighted};
use crate::error::Result;
use crate::job::spill::SpillWriter;
use crate::simd::Cpu;
use crate::store::layout::{Group, Layout};
use crate::store::tile::{LaneSet, Row, Rows, TileVisitor, Weight, lanes_by_turn, lanes_of};

pub type RecordWriter<'a> = SpillWriter<'a, Encoder, MAX_RECORD_BYTES>;

pub struct Router<'a> {
    cpu: Cpu,
    layout: &'a Layout,
    spill: RecordWriter<'a>,
    /// The tiles that have been numbered.
    tiles: u64,
}

impl<'a> Router<'a> {
    pub fn new(cpu: Cpu, layout: &'a Layout, spill: RecordWriter<'a>) -> Router<'a> {
        Router { cpu, layout, spill, tiles: 0 }
    }

    pub fn finish(self) -> Result<()> {
        self.spill.finish()
    }

    /// Sends positions of the new ply as they are.
    pub fn send_positions(&mut self, batch: impl Iterator<Item = Weighted>) -> Result<()> {
        for Weighted { position, weight } in batch {
            let (group, member) = Group::of(&position);
            self.send_one(group, member, weight)?;
        }
        Ok(())
    }

    /// A number that no other tile of this unit has.
    pub fn number_tile(&mut self) -> u64 {
        self.tiles += 1;
        self.tiles
    }

    pub fn send_one<W: Weight>(&mut self, group: Group, member: Half, weight: W) -> Result<()> {
        let tile = NumberedTile { number: self.number_tile(), halves: &[member] };
        let mut weights = Row::default();
        weights[0] = weight;
        let record = Outgoing { group, action: Action::Keep, tile, lanes: 1, weights: &weights };
        self.send(self.layout.shard_of(&group, &member), &record)
    }

    /// Sends some halves of a numbered tile as members of one group.
    pub fn send_row(
        &mut self,
        group: Group,
        (number, halves): (u64, &[Half]),
        lanes: LaneSet,
        weights: &Row<u64>,
    ) -> Result<()> {
        let tile = NumberedTile { number, halves };
        self.route(&Outgoing { group, action: Action::Keep, tile, lanes, weights })
    }

    #[inline(always)]
    fn send<W: Weight>(&mut self, shard: u32, record: &Outgoing<W>) -> Result<()> {
        self.spill.put(
            shard,
            #[inline(always)]
            |encoder, out| encoder.encode(self.cpu, record, out),
        )
    }

    /// A heavy group has no one shard, so each of its members is sent to its own.
    #[cold]
    fn send_to_heavy<W: Weight>(&mut self, record: &Outgoing<W>) -> Result<()> {
        let (waiting, _) = record.group.split();
        let mut moves = Vec::new();
        for lane in lanes_of(record.lanes) {
            let us = record.tile.halves[lane];
            match record.action {
                Action::Keep => self.send_one(record.group, us, record.weights[lane])?,
                Action::Make(mv) => moves.push(mv),
                Action::Expand => {
                    let parent = Position { us, them: waiting.flipped(), turn: Color::White };
                    Legal::new(&parent).each_ordinary(!parent.occupied(), |mv| moves.push(mv));
                }
            }
            for mv in moves.drain(..) {
                self.send_one(record.group, member_after(&us, mv), record.weights[lane])?;
            }
        }
        Ok(())
    }

    #[inline(always)]
    fn route<W: Weight>(&mut self, record: &Outgoing<W>) -> Result<()> {
        match self.layout.shard_of_group(&record.group) {
            Some(shard) => self.send(shard, record),
            None => self.send_to_heavy(record),
        }
    }
}

/// Routes the children of the tiles that it visits.
pub struct ChildRouter<'a, 'b> {
    router: &'b mut Router<'a>,
    loud: LoudMoves,
    tile_number: u64,
    turns: [LaneSet; 2],
}

impl<'a, 'b> ChildRouter<'a, 'b> {
    pub fn new(router: &'b mut Router<'a>) -> Self {
        ChildRouter { router, loud: LoudMoves::new(), tile_number: 0, turns: [0; 2] }
    }

    #[inline(always)]
    fn route_row<W: Weight>(
        &mut self,
        (member, waiting): (&Half, Color),
        lanes: LaneSet,
        weights: &Row<W>,
    ) -> Result<()> {
        self.loud.find(&member.flipped(), lanes);
        let tile = NumberedTile { number: self.tile_number, halves: self.loud.movers() };
        let men = member.without_passant();
        let group = Group::new(men, waiting);
        let mut record = Outgoing { group, action: Action::Expand, tile, lanes, weights };
        let mut moves = self.loud.found.iter();
        loop {
            self.router.route(&record)?;
            let Some(&(mv, lanes)) = moves.next() else { return Ok(()) };
            record.group = Group::new(men.without(victim(mv).swap_bytes()), waiting);
            record.action = Action::Make(mv);
            record.lanes = lanes;
        }
    }
}

/// The square on which a move would capture.
#[inline(always)]
fn victim(mv: RawMove) -> u64 {
    if mv.kind == MoveKind::EnPassant { mv.to.bit() >> 8 } else { mv.to.bit() }
}

impl TileVisitor for ChildRouter<'_, '_> {
    fn tile(&mut self, groups: &[Group]) -> Result<()> {
        self.tile_number = self.router.number_tile();
        self.loud.set_movers(groups.iter().map(|group| group.split().0));
        self.turns = lanes_by_turn(groups);
        Ok(())
    }

    fn rows<W: Weight>(&mut self, rows: Rows<W>) -> Result<()> {
        self.router.cpu.tuned(
            #[inline(always)]
            || {
                for turn in Color::BOTH {
                    for (member, lanes, weights) in rows.iter() {
                        let lanes = lanes & self.turns[turn as usize];
                        if lanes != 0 {
                            self.route_row((member, !turn), lanes, weights)?;
                        }
                    }
                }
                Ok(())
            },
        )
    }
}

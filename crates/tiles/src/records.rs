//! Makes the records of a row's positions, and spells out each half only once for that.

use base::simd::{Cpu, SpreadNibbles};
use chess::{Color, Half, Position, Record};

use super::{LaneSet, Mover, TILE_LANES};

pub struct RecordMaker {
    cpu: Cpu,
    /// Each lane's mover, as its part of a record.
    movers: Vec<SpreadNibbles>,
    /// The lanes with White to move, and those with Black.
    lanes_by_turn: [LaneSet; 2],
    records: [Record; TILE_LANES],
}

impl RecordMaker {
    pub fn new(cpu: Cpu) -> RecordMaker {
        let records = [Record::from(&Position::START); TILE_LANES];
        RecordMaker { cpu, movers: Vec::new(), lanes_by_turn: [LaneSet::NONE; 2], records }
    }

    pub fn set_tile(&mut self, movers: &[Mover]) {
        self.movers.clear();
        self.lanes_by_turn = [LaneSet::NONE; 2];
        for (lane, mover) in movers.iter().enumerate() {
            self.movers.push(Record::nibbles_of(&mover.with(&Half::default())).into());
            self.lanes_by_turn[mover.turn() as usize] |= LaneSet::of(lane);
        }
    }

    /// The records of a row, by lane. The other lanes hold anything.
    #[inline(always)]
    pub fn of_row(&mut self, opponent: &Half, lanes: LaneSet) -> &[Record; TILE_LANES] {
        let RecordMaker { cpu, movers, lanes_by_turn, records } = self;
        for turn in Color::BOTH {
            let lanes = lanes & lanes_by_turn[turn as usize];
            if !lanes.any() {
                continue;
            }
            let opponent = Record::nibbles_of(&Mover::new(Half::default(), turn).with(opponent));
            let parts = lanes.iter().map(|lane| (lane, &movers[lane]));
            let keep =
                |lane: usize, occupied, packed| records[lane] = Record::join(occupied, packed);
            if !cpu.pack_each_with(opponent, parts, keep) {
                for lane in lanes.iter() {
                    records[lane] = Record::packed(*cpu, movers[lane].nibbles | opponent);
                }
            }
        }
        records
    }
}

#[cfg(test)]
mod tests {
    use chess::testing::{played, scattered};

    use super::*;

    #[test]
    fn joining_two_halves_equals_packing_the_position() {
        for position in played(63, 5000).into_iter().chain(scattered(64, 5000, 16)) {
            let (mover, opponent) = Mover::of(&position);
            let movers = [Mover::new(mover.men(), !mover.turn()), mover];
            let expected = movers.map(|mover| Record::from(&mover.with(&opponent)));
            for cpu in Cpu::available() {
                let mut maker = RecordMaker::new(cpu);
                maker.set_tile(&movers);
                assert_eq!(maker.of_row(&opponent, LaneSet::first(2))[..2], expected, "{position}");
            }
        }
    }
}

//! Makes the records of a row's positions, and spells out each half only once for that.

use base::simd::{Cpu, SpreadNibbles};
use chess::{Color, Half, Position, Record};

use super::{Group, LaneSet, TILE_LANES, lanes_of};

pub struct RecordMaker {
    cpu: Cpu,
    /// Each lane's group, as its part of a record.
    groups: Vec<SpreadNibbles>,
    /// The lanes with White to move, and those with Black.
    lanes_by_turn: [LaneSet; 2],
    records: [Record; TILE_LANES],
}

impl RecordMaker {
    pub fn new(cpu: Cpu) -> RecordMaker {
        let records = [Record::from(&Position::START); TILE_LANES];
        RecordMaker { cpu, groups: Vec::new(), lanes_by_turn: [0; 2], records }
    }

    pub fn set_tile(&mut self, groups: &[Group]) {
        self.groups.clear();
        self.lanes_by_turn = [0; 2];
        for (lane, group) in groups.iter().enumerate() {
            self.groups.push(Record::nibbles_of(&group.with(&Half::default())).into());
            self.lanes_by_turn[group.turn() as usize] |= 1 << lane;
        }
    }

    /// The records of a row, by lane. The other lanes hold anything.
    #[inline(always)]
    pub fn of_row(&mut self, member: &Half, lanes: LaneSet) -> &[Record; TILE_LANES] {
        let RecordMaker { cpu, groups, lanes_by_turn, records } = self;
        for turn in Color::BOTH {
            let lanes = lanes & lanes_by_turn[turn as usize];
            if lanes == 0 {
                continue;
            }
            let member = Record::nibbles_of(&Group::new(Half::default(), turn).with(member));
            let parts = lanes_of(lanes).map(|lane| (lane, &groups[lane]));
            let keep =
                |lane: usize, occupied, packed| records[lane] = Record::join(occupied, packed);
            if !cpu.pack_each_with(member, parts, keep) {
                for lane in lanes_of(lanes) {
                    records[lane] = Record::packed(*cpu, groups[lane].nibbles | member);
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
            let (group, member) = Group::of(&position);
            let groups = [Group::new(group.men(), !group.turn()), group];
            let expected = groups.map(|group| Record::from(&group.with(&member)));
            for cpu in Cpu::available() {
                let mut maker = RecordMaker::new(cpu);
                maker.set_tile(&groups);
                assert_eq!(maker.of_row(&member, 0b11)[..2], expected, "{position}");
            }
        }
    }
}

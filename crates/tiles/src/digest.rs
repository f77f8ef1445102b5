//! The digest of a tile's rows. A record is joined from those of two halves, so that each half is
//! spelled out only once, and many records are hashed at a time.

use base::simd::{Cpu, Joined, SpreadNibbles};
use chess::{Half, Record};

use super::{Mover, Outline, Rows, TILE_LANES, Weight};

/// Their records stay in the cache.
const ROWS_AT_A_TIME: usize = 16;

pub struct TileDigest {
    cpu: Cpu,
    movers: Vec<Mover>,
    /// Each lane's mover as its part of a record, if the same side is to move in all.
    parts: Vec<SpreadNibbles>,
    occupied: Vec<u64>,
    nibbles: Vec<[u64; 2]>,
}

impl TileDigest {
    pub fn new(cpu: Cpu) -> TileDigest {
        TileDigest {
            cpu,
            movers: Vec::new(),
            parts: Vec::new(),
            occupied: vec![0; ROWS_AT_A_TIME * TILE_LANES],
            nibbles: vec![[0; 2]; ROWS_AT_A_TIME * TILE_LANES],
        }
    }

    pub fn set_tile(&mut self, movers: &[Mover]) {
        movers.clone_into(&mut self.movers);
        self.parts.clear();
        if movers.windows(2).all(|pair| pair[0].turn() == pair[1].turn()) {
            let nibbles = movers.iter().map(|it| Record::nibbles_of(&it.with(&Half::default())));
            self.parts.extend(nibbles.map(|nibbles| SpreadNibbles::new(self.cpu, nibbles)));
        }
    }

    pub fn of_rows<W: Weight>(&mut self, rows: Rows<W>) -> u64 {
        if self.parts.is_empty() || !self.cpu.can_join_nibbles() {
            return self.one_by_one(rows);
        }
        self.cpu.tuned(
            #[inline(always)]
            || {
                let mut digest = 0u64;
                for some in rows.chunks(ROWS_AT_A_TIME) {
                    self.join(some.outline());
                    let records = self.occupied.iter().zip(&self.nibbles);
                    for ((&occupied, &nibbles), &weight) in records.zip(some.weights) {
                        let hash = Record::hash_in_vectors(occupied, nibbles);
                        digest = digest.wrapping_add(hash.wrapping_mul(weight.into() as u64));
                    }
                }
                digest
            },
        )
    }

    #[inline(never)]
    fn join(&mut self, rows: Outline) {
        let nobody = Mover::new(Half::default(), self.movers[0].turn());
        self.cpu.scalar(
            #[inline(always)]
            || {
                let mut start = 0;
                for (&rank, &lanes) in rows.ranks.iter().zip(rows.lanes) {
                    let opponent =
                        Record::nibbles_of(&nobody.with(&rows.dictionary[rank as usize]));
                    let cells = start..start + lanes.count();
                    start = cells.end;
                    let masks = &mut self.occupied[cells.clone()];
                    let joined = Joined { masks, nibbles: &mut self.nibbles[cells] };
                    self.cpu.join_nibbles(opponent, &self.parts, lanes.0, joined);
                }
            },
        );
    }

    fn one_by_one<W: Weight>(&self, rows: Rows<W>) -> u64 {
        let mut digest = 0u64;
        for row in rows.iter() {
            let nobody = Mover::new(Half::default(), self.movers[0].turn());
            let opponent = Record::nibbles_of(&nobody.with(row.opponent));
            for (lane, weight) in row.cells() {
                let record = match self.parts.get(lane) {
                    Some(part) => Record::packed(Cpu::Portable, part.nibbles | opponent),
                    None => Record::from(&self.movers[lane].with(row.opponent)),
                };
                digest = digest.wrapping_add(record.digest(weight.into()));
            }
        }
        digest
    }
}

#[cfg(test)]
mod tests {
    use chess::testing::{played, scattered};

    use super::*;
    use crate::{DictionaryId, LaneSet};

    #[test]
    fn joining_two_halves_equals_packing_the_position() {
        for position in played(63, 5000).into_iter().chain(scattered(64, 5000, 16)) {
            let (mover, opponent) = Mover::of(&position);
            let turn = if position.us.pawns() % 3 == 0 { !mover.turn() } else { mover.turn() };
            let movers = [Mover::new(mover.men(), turn), mover];
            let [one, other] = movers.map(|mover| Record::from(&mover.with(&opponent)));
            let rows = Rows {
                dictionary: &[opponent],
                dictionary_id: DictionaryId::new(),
                ranks: &[0],
                lanes: &[LaneSet::first(2)],
                weights: &[3u32, 5],
            };
            for cpu in Cpu::available() {
                let mut digest = TileDigest::new(cpu);
                digest.set_tile(&movers);
                let expected = one.digest(3).wrapping_add(other.digest(5));
                assert_eq!(digest.of_rows(rows), expected, "{position}");
            }
        }
    }
}

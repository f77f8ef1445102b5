//! The digest of a tile's rows. A record is joined from those of two halves, so that each half is
//! spelled out only once, and many records are hashed at a time.

mod insert;

use base::simd::{Cpu, Joined, SpreadNibbles};
use chess::{Half, Record};

use self::insert::Inserter;
use super::{Mover, Outline, Rows, TILE_LANES, Weight};

/// Their records stay in the cache.
const ROWS_AT_A_TIME: usize = 16;
/// From this many lanes on, a row is quicker joined in all lanes at once.
const LEAST_LANES_TO_INSERT: usize = 20;

pub struct TileDigest {
    cpu: Cpu,
    movers: Vec<Mover>,
    /// Each lane's mover as its part of a record, if the same side is to move in all.
    parts: Vec<SpreadNibbles>,
    /// Made for the first row of a tile that has use for it.
    inserter: Option<Box<Inserter>>,
    occupied: Vec<u64>,
    nibbles: Vec<[u64; 2]>,
}

impl TileDigest {
    pub fn new(cpu: Cpu) -> TileDigest {
        TileDigest {
            cpu,
            movers: Vec::new(),
            parts: Vec::new(),
            inserter: None,
            occupied: vec![0; ROWS_AT_A_TIME * TILE_LANES],
            nibbles: vec![[0; 2]; ROWS_AT_A_TIME * TILE_LANES],
        }
    }

    pub fn set_tile(&mut self, movers: &[Mover]) {
        movers.clone_into(&mut self.movers);
        self.parts.clear();
        self.inserter = None;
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
                    if lanes.count() >= LEAST_LANES_TO_INSERT
                        && !self.cpu.can_compress_bytes()
                        && let Some(packed) = self.cpu.pack_nibbles(opponent)
                    {
                        let all = self.inserter.get_or_insert_with(|| Inserter::new(&self.parts));
                        all.join(opponent.mask, packed as u64, lanes, joined);
                    } else {
                        self.cpu.join_nibbles(opponent, &self.parts, lanes.0, joined);
                    }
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

    /// On every CPU path, for a row that has these lanes of the movers.
    fn expect_digest_of_row(movers: &[Mover], opponent: Half, lanes: LaneSet) {
        let weights = Vec::from_iter(3..lanes.count() as u32 + 3);
        let record = |lane: usize| Record::from(&movers[lane].with(&opponent));
        let each = lanes.iter().zip(3..).map(|(lane, weight)| record(lane).digest(weight));
        let expected = each.fold(0, u64::wrapping_add);
        let rows = Rows {
            dictionary: &[opponent],
            dictionary_id: DictionaryId::new(),
            ranks: &[0],
            lanes: &[lanes],
            weights: &weights,
        };
        for cpu in Cpu::available() {
            let mut digest = TileDigest::new(cpu);
            digest.set_tile(movers);
            assert_eq!(digest.of_rows(rows), expected, "{}", movers[0].with(&opponent));
        }
    }

    #[test]
    fn joining_two_halves_equals_packing_the_position() {
        for position in played(63, 5000).into_iter().chain(scattered(64, 5000, 16)) {
            let (mover, opponent) = Mover::of(&position);
            let turn = if position.us.pawns() % 3 == 0 { !mover.turn() } else { mover.turn() };
            let movers = [Mover::new(mover.men(), turn), mover];
            expect_digest_of_row(&movers, opponent, LaneSet::first(2));
        }
    }

    #[test]
    fn a_row_of_many_lanes_has_the_digest_of_its_positions() {
        let positions = [vec![chess::Position::START], played(65, 1000), scattered(66, 1000, 16)];
        let halves = Vec::from_iter(positions.concat().iter().map(Mover::of));
        for (index, &(first, opponent)) in halves.iter().enumerate() {
            let others = halves[index..].iter().take(index % 9 + 1).cycle();
            let others = others.map(|it| Mover::new(it.0.men(), first.turn()));
            let mut movers = Vec::from_iter(others.take(TILE_LANES - index % TILE_LANES));
            let fits = |mover: &Mover| mover.men().all() & opponent.all().swap_bytes() == 0;
            // The movers that fit stand in for the others, in all but some lanes outside the row.
            for mover in movers.iter_mut().skip(4).filter(|mover| !fits(mover)) {
                *mover = first;
            }
            let lanes = (0..movers.len()).map(|lane| LaneSet::of(lane).when(fits(&movers[lane])));
            expect_digest_of_row(&movers, opponent, LaneSet::union(lanes));
        }
    }
}

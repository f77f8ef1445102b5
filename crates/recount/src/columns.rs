//! Our sides, as the columns of a matrix: their order, and their men square by square.

use base::error::Result;
use hashbrown::HashTable;
use rustc_hash::{FxBuildHasher, FxHashMap};
use std::hash::BuildHasher;

use crate::board::{FILE_A, Facing, LINES, Squares, around, diagonals, each, straights};
use crate::matrix::Word;
use crate::memory::{Lease, Memory};
use crate::planes::Planes;
use crate::side::Side;

/// Numbers sides as they come, unless their pawns are not wanted.
pub struct Numbering<'a, F> {
    is_wanted: F,
    /// Sides with the same pawns come close together, so their own small table stays in the cache.
    by_pawns: FxHashMap<Squares, Option<HashTable<u32>>>,
    sides: Vec<Side>,
    lease: Lease<'a>,
}

impl<'a, F: Fn(Squares) -> bool> Numbering<'a, F> {
    /// With room to sort it.
    const BYTES_PER_SIDE: usize = 80;
    const BYTES_PER_TABLE: usize = 192;

    /// The first numbers go to `kept`, wanted or not.
    pub fn new(memory: &'a Memory, kept: &[Side], is_wanted: F) -> Result<Self> {
        let lease = memory.lease(kept.len() * Self::BYTES_PER_SIDE)?;
        let mut numbering =
            Numbering { is_wanted, by_pawns: FxHashMap::default(), sides: Vec::new(), lease };
        for &side in kept {
            if numbering.number(side)?.is_none() {
                numbering.sides.push(side);
            }
        }
        Ok(numbering)
    }

    #[inline]
    pub fn number(&mut self, side: Side) -> Result<Option<u32>> {
        let Numbering { is_wanted, by_pawns, sides, lease } = self;
        let for_sides = sides.len().next_multiple_of(256) * Self::BYTES_PER_SIDE;
        lease.grow_to(for_sides + by_pawns.len() * Self::BYTES_PER_TABLE)?;
        let table = by_pawns
            .entry(side.pawns)
            .or_insert_with(|| is_wanted(side.pawns).then(HashTable::new));
        let Some(table) = table else { return Ok(None) };
        let hash_of = |&number: &u32| FxBuildHasher.hash_one(sides[number as usize]);
        let found =
            table.entry(FxBuildHasher.hash_one(side), |&it| sides[it as usize] == side, hash_of);
        let number = *found.or_insert(sides.len() as u32).get();
        sides.extend((number as usize == sides.len()).then_some(side));
        Ok(Some(number))
    }

    /// The sides in their order, and the column of each number. The first `kept` stay where they
    /// are, and those that need `rescues` come last. Any order is right, but sides that meet the
    /// same enemies should share a word.
    pub fn into_columns(
        self,
        kept: usize,
        start: &Side,
        mut rescues: impl FnMut(Squares) -> Option<Squares>,
    ) -> (Vec<Side>, Vec<u32>) {
        let Numbering { by_pawns, sides, .. } = self;
        drop(by_pawns);
        let start = Start::new(start);
        let mut order: Vec<u32> = (0..sides.len() as u32).collect();
        order[kept..].sort_by_cached_key(|&number| {
            let side = &sides[number as usize];
            let need = rescues(side.pawns).map_or(0, |squares| 1 + squares.trailing_zeros());
            let likeness = material(side) << 5 | u64::from(start.moves_shown(side) % 32);
            (u64::from(need) << 57 | likeness, side.men())
        });
        let mut columns = vec![0; sides.len()];
        (0..).zip(&order).for_each(|(column, &number)| columns[number as usize] = column);
        (order.iter().map(|&number| sides[number as usize]).collect(), columns)
    }
}

/// The pawns on each file, and the officers of each kind.
fn material(side: &Side) -> u64 {
    const DARK: Squares = 0xaa55_aa55_aa55_aa55;
    let queens = side.diagonal & side.straight;
    let officers =
        [side.knights, side.diagonal & !queens & DARK, side.diagonal, side.straight, queens];
    let sets = (0..8).map(|file| side.pawns & FILE_A << file).chain(officers);
    sets.fold(0, |key, set| key << 4 | u64::from(set.count_ones()))
}

/// Tells about how many moves a side has made since the start. The fewer it shows, the more it has
/// had for men that are gone, and the more enemies it can have met.
struct Start {
    /// For each kind of man: his squares at the start, and those within one move.
    homes: [(Squares, Squares); 6],
}

fn by_kind(side: &Side) -> [Squares; 6] {
    let queens = side.diagonal & side.straight;
    [
        side.pawns,
        side.knights,
        side.diagonal ^ queens,
        side.straight ^ queens,
        queens,
        1 << side.king,
    ]
}

impl Start {
    fn new(start: &Side) -> Start {
        let reaches: [fn(usize) -> Squares; 6] = [
            |from| 0x0100 << from | u64::from(from < 16) << 16 << from,
            |from| LINES.knight[from],
            |from| diagonals(from, 0),
            |from| straights(from, 0),
            |from| diagonals(from, 0) | straights(from, 0),
            |from| around(1 << from),
        ];
        let men = by_kind(start);
        let near =
            |kind: usize| each(men[kind]).fold(men[kind], |all, from| all | reaches[kind](from));
        Start { homes: std::array::from_fn(|kind| (men[kind], near(kind))) }
    }

    fn moves_shown(&self, side: &Side) -> u32 {
        let mut moved = 0;
        let mut moved_again = 0;
        for (men, (home, near)) in by_kind(side).into_iter().zip(self.homes) {
            moved |= men & !home;
            moved_again |= men & !near;
        }
        moved.count_ones() + moved_again.count_ones() + (side.pawns >> 40).count_ones()
    }
}

/// A check in the columns that have a bit in a plane, unless one of our men stands in the gap.
#[derive(Clone, Copy)]
pub struct Threat<'a> {
    plane: &'a Planes,
    square: usize,
    gap: Squares,
}

/// All of our men, square by square.
pub struct Crowd {
    pub men: Planes,
    pub pawns: Planes,
    kings: Planes,
    diagonal: Planes,
    straight: Planes,
    near_attacks: Planes,
}

impl Crowd {
    /// With the column itself, and its plane of hope.
    pub const BYTES_PER_COLUMN: usize = 7 * size_of::<Squares>() + size_of::<Side>();

    pub fn new(columns: &[Side]) -> Crowd {
        Crowd {
            men: Planes::new(columns, Side::men),
            pawns: Planes::new(columns, |side| side.pawns),
            kings: Planes::new(columns, |side| 1 << side.king),
            diagonal: Planes::new(columns, |side| side.diagonal),
            straight: Planes::new(columns, |side| side.straight),
            near_attacks: Planes::new(columns, |side| side.near_attacks(Facing::Up)),
        }
    }

    /// Takes out of a row the columns in which we attack a square, given their men.
    #[inline(always)]
    pub fn remove_attacked(&self, square: usize, blockers: Squares, words: &mut [Word]) {
        let diagonal = diagonals(square, blockers) & !blockers;
        let straight = straights(square, blockers) & !blockers;
        for word in words {
            word.reached &= !self.near_attacks.at(square, word.index);
            for (plane, origins) in [(&self.diagonal, diagonal), (&self.straight, straight)] {
                for from in each(origins & plane.squares_of(word.index)) {
                    let is_blocked = self.men.on(LINES.between[square][from], word.index);
                    word.reached &= is_blocked | !plane.at(from, word.index);
                }
            }
        }
    }

    #[inline(always)]
    pub fn kings_in(&self, words: &[Word]) -> Squares {
        words.iter().fold(0, |all, word| all | self.kings.squares_of(word.index))
    }

    /// Their attacks on some of our kings, once our men have left `vacated` and stand on `filled` too.
    #[inline(always)]
    pub fn each_attack_by<'a>(
        &'a self,
        theirs: &Side,
        kings: Squares,
        vacated: Squares,
        filled: Squares,
        mut visit: impl FnMut(Threat<'a>),
    ) {
        let plane = &self.kings;
        for square in each(kings & theirs.near_attacks(Facing::Down)) {
            visit(Threat { plane, square, gap: 0 });
        }
        let blockers = theirs.men() | filled;
        for from in each(theirs.diagonal | theirs.straight) {
            let diagonal =
                if theirs.diagonal >> from & 1 == 1 { diagonals(from, blockers) } else { 0 };
            let straight =
                if theirs.straight >> from & 1 == 1 { straights(from, blockers) } else { 0 };
            for square in each((diagonal | straight) & kings) {
                visit(Threat { plane, square, gap: LINES.between[square][from] & !vacated });
            }
        }
    }

    /// Takes the columns in which a threat holds out of a row.
    #[inline(always)]
    pub fn remove(&self, threat: Threat, words: &mut [Word]) {
        for word in words {
            let aimed = word.reached & threat.plane.at(threat.square, word.index);
            if aimed != 0 {
                word.reached &= !aimed | self.men.on(threat.gap, word.index);
            }
        }
    }
}

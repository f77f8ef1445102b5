//! Their moves. Each adds a row to another, less the columns in which our men are in the way.
//! Where it lands on one of our men, that bit goes to the column that lacks him.

use base::error::Result;
use base::simd::Cpu;

use crate::board::{Facing, Squares, around, beside, each};
use crate::columns::{Crowd, Numbering};
use crate::hope::{Hope, Judge};
use crate::matrix::{Bucket, Key, Matrix, Row, Sum, Word, key_of};
use crate::memory::Lease;
use crate::planes::Planes;
use crate::side::{Kind, Move, Side};
use crate::step::Moves;
use crate::transfer::{Draft, Tag, Transfers};
use crate::walk::Walk;

/// The words of a row that are taken at a time.
const BATCH: usize = 16;

/// Which of the positions after a move an edge stands for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Case {
    All,
    /// Those in which it has taken a man.
    Captures,
    EnPassant,
    /// After a double step, those in which we can take the pawn en passant, and the others.
    Takeable,
    NotTakeable,
}

pub struct TheirMoves<'a> {
    walk: &'a Walk<'a>,
    /// The plies that follow this one.
    left: u32,
    /// The old columns, and then those that only captures make.
    pub columns: Vec<Side>,
    /// For each square, the way to the columns that lack the man on it, and the squares that have one.
    lacking: Transfers<'a, 64>,
    victims: Squares,
    crowd: Crowd,
    hope: Hope,
    _lease: Lease<'a>,
}

impl<'a> TheirMoves<'a> {
    pub fn new(walk: &'a Walk<'a>, matrix: &Matrix, left: u32) -> Result<TheirMoves<'a>> {
        let survey = matrix.survey(|theirs| {
            let near = theirs.near_attacks(Facing::Down) | u64::from(theirs.passant) << 24;
            [near, theirs.far_attacks(0), theirs.diagonal | theirs.straight]
        });
        let old_columns = matrix.columns.len();
        let may_reach = |pawns| walk.slice.ours.may_reach(pawns, Facing::Up, left / 2, left / 2);
        let mut numbering = Numbering::new(walk.memory, &matrix.columns, may_reach)?;
        let mut lacking = Draft::new(walk.memory)?;
        let mut victims: Squares = 0;
        for (old, ours) in matrix.columns.iter().enumerate() {
            let (present, [near, far, sliders]) = survey[old / 64];
            if present >> (old % 64) & 1 == 0 {
                continue;
            }
            // A slider must come by way of a neighbouring square that is not ours.
            let exposed = near | far & around((far | sliders) & !ours.men());
            for square in each(exposed & (ours.pawns | ours.officers())) {
                if let Some(number) = numbering.number(ours.without(1 << square))? {
                    victims |= 1 << square;
                    lacking.add(square, Tag::default(), old, number)?;
                }
            }
        }
        let (columns, places) = numbering.into_columns(old_columns, &walk.root.ours, |_| None);
        let _lease = walk.memory.lease(columns.len() * Crowd::BYTES_PER_COLUMN)?;
        let lacking = lacking.finish(walk.memory, old_columns, &places)?;
        let crowd = Crowd::new(&columns);
        let hope = Hope::new(Judge::new(&walk.slice.ours, left), &columns);
        Ok(TheirMoves { walk, left, columns, lacking, victims, crowd, hope, _lease })
    }

    /// The edges of one move that is no capture en passant.
    #[inline(always)]
    fn each_case<'w>(
        &self,
        Row { theirs, rescues, .. }: &Row,
        words: &'w [Word],
        mv: Move,
        visit: &mut impl FnMut(Side, &'w [Word], (Move, Case)),
    ) {
        if *rescues != 0 {
            let is_rescued = |word: &Word| self.lacking.lists_of(word.index) & mv.prey() != 0;
            if rescues & mv.prey() != 0
                && let Some(first) = words.iter().position(is_rescued)
                && let Some(last) = words.iter().rposition(is_rescued)
            {
                visit(theirs.after(mv), &words[first..=last], (mv, Case::Captures));
            }
            return;
        }
        let after = theirs.after(mv);
        let meets = |planes: &Planes, squares| {
            let columns = planes.on_two(squares);
            words.iter().any(|word| word.reached & columns(word.index) != 0)
        };
        match mv.kind {
            Kind::DoubleStep if meets(&self.crowd.pawns, beside(mv.target())) => {
                visit(after, words, (mv, Case::NotTakeable));
                visit(Side { passant: 1 << (mv.to % 8), ..after }, words, (mv, Case::Takeable));
            }
            Kind::PawnCapture if meets(&self.crowd.men, mv.target()) => {
                visit(after, words, (mv, Case::Captures));
            }
            Kind::PawnCapture => {}
            _ => visit(after, words, (mv, Case::All)),
        }
    }

    /// Takes the man on a square, in some columns of a word.
    #[inline(always)]
    fn add_captures(&self, cpu: Cpu, square: usize, word: &Word, columns: u64, sum: &mut Sum) {
        if columns != 0 {
            for transfer in self.lacking.of(word, square) {
                transfer.apply(cpu, columns, word.is_once, sum);
            }
        }
    }

    #[inline(always)]
    fn add_plain(&self, cpu: Cpu, words: &[Word], mv: Move, case: Case, sum: &mut Sum) {
        let men = &self.crowd.men;
        let to = usize::from(mv.to);
        let gap = mv.gap() & men.used;
        let may_take = self.victims & mv.prey() != 0;
        let landings = men.of_square(to);
        for batch in words.chunks(BATCH) {
            let mut blocked = [0; BATCH];
            for in_the_way in each(gap).map(|square| men.of_square(square)) {
                for (blocked, word) in blocked.iter_mut().zip(batch) {
                    *blocked |= in_the_way[word.index as usize];
                }
            }
            // Captures are put off, so that their far reads overlap and nothing here branches.
            let mut captures = [0; BATCH];
            let mut places = 0;
            for (place, word) in batch.iter().enumerate() {
                let open = word.reached & !blocked[place];
                let landing = landings[word.index as usize];
                if case == Case::All {
                    sum.add(word.index, open & !landing, word.is_once);
                }
                captures[place] = open & landing;
                places |= u64::from(may_take & (open & landing != 0)) << place;
            }
            each(places).for_each(|place| self.lacking.fetch(&batch[place], to));
            for place in each(places) {
                self.add_captures(cpu, to, &batch[place], captures[place], sum);
            }
        }
    }

    #[inline(never)]
    fn add_castling(&self, theirs: &Side, words: &[Word], mv: Move, sum: &mut Sum) {
        let mut legal = words.to_vec();
        for square in each(mv.king_walk()) {
            self.crowd.remove_attacked(square, theirs.men(), &mut legal);
        }
        for word in legal {
            sum.add(
                word.index,
                word.reached & !self.crowd.men.on(mv.gap(), word.index),
                word.is_once,
            );
        }
    }

    #[inline(always)]
    fn add_double_step(&self, theirs: &Side, words: &[Word], mv: Move, case: Case, sum: &mut Sum) {
        let neighbours = beside(mv.target());
        let without_pawn = theirs.without(1 << mv.from);
        let kings = self.crowd.kings_in(words);
        let mut threats = [None, None];
        let in_the_way = self.crowd.men.on_two(mv.gap() | mv.target());
        let pawns_beside = self.crowd.pawns.on_two(neighbours);
        for word in words {
            let open = word.reached & !in_the_way(word.index);
            if open & pawns_beside(word.index) == 0 {
                if case == Case::NotTakeable {
                    sum.add(word.index, open, word.is_once);
                }
                continue;
            }
            let mut takeable = 0;
            for (square, threats) in each(neighbours).zip(&mut threats) {
                let mut takers =
                    [Word { reached: open & self.crowd.pawns.at(square, word.index), ..*word }];
                if takers[0].reached != 0 {
                    let threats: &mut Vec<_> = threats.get_or_insert_with(|| {
                        let mut found = Vec::new();
                        let visit = |threat| found.push(threat);
                        self.crowd.each_attack_by(
                            &without_pawn,
                            kings,
                            1 << square,
                            mv.gap(),
                            visit,
                        );
                        found
                    });
                    threats.iter().for_each(|&threat| self.crowd.remove(threat, &mut takers));
                    takeable |= takers[0].reached;
                }
            }
            sum.add(
                word.index,
                if case == Case::Takeable { takeable } else { open & !takeable },
                word.is_once,
            );
        }
    }
}

impl Moves for TheirMoves<'_> {
    /// A move of a pawn or the king. Without one, it is all the officers' moves.
    type Link = Option<Move>;
    type Edge = (Move, Case);

    fn columns(&self) -> usize {
        self.columns.len()
    }

    fn hope(&self) -> &Hope {
        &self.hope
    }

    fn each_link(&self, bucket: &Bucket, mut visit: impl FnMut(Key, Option<Move>)) {
        let castling = bucket.rows().iter().fold(0, |all, row| all | row.theirs.castling);
        let theirs = Side { castling, ..bucket.rows()[0].theirs };
        visit(key_of(&theirs), None);
        let words = bucket.iter().flat_map(|(_, words)| words);
        let prey =
            self.victims & words.fold(0, |all, word| all | self.crowd.men.squares_of(word.index));
        let in_passing = (prey & Facing::Up.rank(3)) >> 8;
        theirs.each_slow_move(Facing::Down, prey | in_passing, |mv| {
            // A capture en passant lands behind the pawn that it takes.
            let victims = mv.prey() | mv.prey() << 8;
            let is_of_use = |row: &Row| row.rescues == 0 || row.rescues & victims != 0;
            if bucket.rows().iter().any(|row| is_of_use(row) && row.theirs.allows(mv)) {
                visit(key_of(&theirs.after(mv)), Some(mv));
            }
        });
    }

    fn is_wanted(&self, key: Key) -> bool {
        self.walk.slice.theirs.may_reach(key.pawns(), Facing::Down, self.left / 2, self.left / 2)
    }

    #[inline(always)]
    fn each_edge<'w>(
        &self,
        row: &Row,
        words: &'w [Word],
        link: Option<Move>,
        mut visit: impl FnMut(Side, &'w [Word], (Move, Case)),
    ) {
        let theirs = &row.theirs;
        match link {
            None if theirs.passant != 0 => {}
            None => theirs.each_officer_move(
                if row.rescues == 0 { Squares::MAX } else { row.rescues },
                #[inline(always)]
                |mv| self.each_case(row, words, mv, &mut visit),
            ),
            Some(mv) if !theirs.allows(mv) => {}
            Some(mv) if theirs.passant != 0 => {
                if mv.kind == Kind::PawnCapture && mv.target() == u64::from(theirs.passant) << 16 {
                    visit(theirs.after(mv), words, (mv, Case::EnPassant));
                }
            }
            Some(mv) => self.each_case(row, words, mv, &mut visit),
        }
    }

    #[inline(always)]
    fn follow(&self, cpu: Cpu, theirs: &Side, words: &[Word], edge: (Move, Case), sum: &mut Sum) {
        let (mv, case) = edge;
        match case {
            Case::All if mv.kind == Kind::Castle => self.add_castling(theirs, words, mv, sum),
            Case::All | Case::Captures => self.add_plain(cpu, words, mv, case, sum),
            Case::Takeable | Case::NotTakeable => {
                self.add_double_step(theirs, words, mv, case, sum)
            }
            Case::EnPassant => {
                let victim = usize::from(mv.to) + 8;
                for word in words {
                    self.add_captures(cpu, victim, word, word.reached, sum);
                }
            }
        }
    }

    #[inline(always)]
    fn remove_checks(&self, theirs: &Side, words: &mut [Word]) {
        self.crowd.remove_attacked(theirs.king.into(), theirs.men(), words);
    }
}

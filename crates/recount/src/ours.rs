//! Our moves. Each takes one bit of a row to another column. If it captures, the bit also goes to
//! the row that lacks that man.
//!
//! A double step beside one of their pawns is made twice: as any quiet move, and into a row of its
//! own that is marked for en passant. They make only that capture from such a row.

use base::error::Result;
use base::simd::Cpu;

use crate::board::{Facing, LINES, Squares, beside, diagonals, each, straights};
use crate::columns::{Crowd, Numbering};
use crate::hope::{Hope, Judge};
use crate::matrix::{Bucket, Key, Matrix, Row, Sum, Word, key_of};
use crate::memory::Lease;
use crate::side::{Kind, Move, Side};
use crate::step::Moves;
use crate::transfer::{Draft, Tag, Transfer, Transfers};
use crate::walk::Walk;

/// What a move does to the row.
#[derive(Clone, Copy)]
pub enum Effect {
    None,
    Takes(u8),
    TakesEnPassant(u8),
    AllowsEnPassant(u8),
}

/// The list of castling moves, beside those of the 64 squares.
const CASTLING: usize = 64;

pub struct OurMoves<'a> {
    walk: &'a Walk<'a>,
    /// The plies that follow this one.
    left: u32,
    /// Our men in each of the old columns.
    before: Vec<Squares>,
    pub columns: Vec<Side>,
    /// The moves that take nothing.
    quiet: Transfers<'a, 1>,
    /// Those of them whose new column is doomed, by its one rescue.
    doomed: Transfers<'a, 64>,
    /// By their target: the moves that may take, and the double steps.
    special: Transfers<'a, { CASTLING + 1 }>,
    /// The squares on which any column may take.
    all_targets: Squares,
    /// For each target and word, the squares from which those moves start.
    takers: [Vec<Squares>; 64],
    crowd: Crowd,
    hope: Hope,
    _lease: Lease<'a>,
}

impl<'a> OurMoves<'a> {
    pub fn new(walk: &'a Walk<'a>, matrix: &Matrix, left: u32) -> Result<OurMoves<'a>> {
        let pattern = &walk.slice.ours;
        let survey = matrix.survey(|theirs| [theirs.men() | u64::from(theirs.passant) << 40]);
        let may_reach = |pawns| pattern.may_reach(pawns, Facing::Up, left / 2, left / 2 + 1);
        let mut numbering = Numbering::new(walk.memory, &[], may_reach)?;
        let mut quiet = Draft::new(walk.memory)?;
        let mut doomed = Draft::new(walk.memory)?;
        let mut special = Draft::new(walk.memory)?;
        let mut all_targets = 0;
        let mut takers = std::array::from_fn(|_| vec![0; survey.len()]);
        let mut moves = Vec::new();
        let mut judge = Judge::new(pattern, left);
        for (old, ours) in matrix.columns.iter().enumerate() {
            let (present, [prey]) = survey[old / 64];
            if present >> (old % 64) & 1 == 1 {
                ours.each_officer_move(Squares::MAX, |mv| moves.push(mv));
                ours.each_slow_move(Facing::Up, prey, |mv| {
                    moves.extend(ours.allows(mv).then_some(mv))
                });
            }
            for mv in moves.drain(..) {
                let after = ours.after(mv);
                let Some(number) = numbering.number(after)? else { continue };
                let tag = Tag { from: mv.from, to: mv.to, kind: mv.kind };
                if mv.kind == Kind::Castle {
                    special.add(CASTLING, tag, old, number)?;
                    continue;
                }
                if mv.kind != Kind::PawnCapture {
                    match judge.rescues(after.pawns).filter(|it| it.is_power_of_two()) {
                        Some(rescue) => doomed.add(rescue.ilog2() as usize, tag, old, number)?,
                        None => quiet.add(0, tag, old, number)?,
                    }
                }
                if mv.kind == Kind::DoubleStep || mv.kind != Kind::Push && prey & mv.target() != 0 {
                    special.add(mv.to.into(), tag, old, number)?;
                    takers[usize::from(mv.to)][old / 64] |= 1 << mv.from;
                    all_targets |= mv.target();
                }
            }
        }
        let rescues = |pawns| judge.rescues(pawns);
        let (columns, places) = numbering.into_columns(0, &walk.root.ours, rescues);
        let for_crowd = columns.len() * Crowd::BYTES_PER_COLUMN;
        let for_before = matrix.columns.len() * size_of::<Squares>();
        Ok(OurMoves {
            walk,
            left,
            before: matrix.columns.iter().map(Side::men).collect(),
            _lease: walk.memory.lease(for_crowd + for_before + 64 * size_of_val(&takers[0][..]))?,
            quiet: quiet.finish(walk.memory, matrix.columns.len(), &places)?,
            doomed: doomed.finish(walk.memory, matrix.columns.len(), &places)?,
            special: special.finish(walk.memory, matrix.columns.len(), &places)?,
            all_targets,
            takers,
            crowd: Crowd::new(&columns),
            hope: Hope::new(judge, &columns),
            columns,
        })
    }

    #[inline(always)]
    fn takers(&self, word: &Word, target: usize) -> Squares {
        self.takers[target][word.index as usize]
    }

    #[inline(always)]
    fn add_quiet(&self, cpu: Cpu, theirs: &Side, words: &[Word], sum: &mut Sum) {
        let blockers = theirs.men();
        let attacked = self.hope.attacked_by(theirs);
        for word in words {
            add_unless_blocked(cpu, self.quiet.of(word, 0), word, blockers, sum);
            for square in each(attacked & self.doomed.lists_of(word.index)) {
                add_unless_blocked(cpu, self.doomed.of(word, square), word, blockers, sum);
            }
            if !self.special.of(word, CASTLING).is_empty() {
                self.add_castling(cpu, theirs, word, sum);
            }
        }
    }

    #[inline(never)]
    fn add_castling(&self, cpu: Cpu, theirs: &Side, word: &Word, sum: &mut Sum) {
        for bit in each(word.reached) {
            for transfer in
                self.special.of(word, CASTLING).iter().filter(|it| it.from >> bit & 1 == 1)
            {
                let ours = self.before[64 * word.index as usize + bit];
                let attacked = theirs.near_attacks(Facing::Down) | theirs.far_attacks(ours);
                let mv = Move::new(transfer.tag.from.into(), transfer.tag.to.into(), Kind::Castle);
                if mv.gap() & theirs.men() | mv.king_walk() & attacked == 0 {
                    transfer.apply(cpu, 1 << bit, word.is_once, sum);
                }
            }
        }
    }
}

/// The squares from which any man could come to a square, if their men were the only others.
#[inline(always)]
fn origins(to: usize, theirs: Squares) -> Squares {
    (diagonals(to, theirs) | straights(to, theirs) | LINES.knight[to]) & !theirs
}

#[inline(always)]
fn add_unless_blocked(
    cpu: Cpu,
    transfers: &[Transfer],
    word: &Word,
    blockers: Squares,
    sum: &mut Sum,
) {
    // A branch pays only if it nearly always goes one way.
    let is_thin = word.reached.count_ones() <= 4;
    for transfer in transfers {
        if is_thin && word.reached & transfer.from == 0 {
            continue;
        }
        let [from, to] =
            [transfer.tag.from, transfer.tag.to].map(|square| usize::from(square) % 64);
        let is_open = (LINES.between[from][to] | 1 << to) & blockers == 0;
        transfer.apply(cpu, word.reached * u64::from(is_open), word.is_once, sum);
    }
}

impl Moves for OurMoves<'_> {
    /// The pawn that is taken, if one is.
    type Link = Squares;
    type Edge = Effect;

    fn columns(&self) -> usize {
        self.columns.len()
    }

    fn hope(&self) -> &Hope {
        &self.hope
    }

    fn each_link(&self, bucket: &Bucket, mut visit: impl FnMut(Key, Squares)) {
        let theirs = &bucket.rows()[0].theirs;
        visit(key_of(theirs), 0);
        let in_passing = (self.all_targets & Facing::Up.rank(5)) >> 8;
        for square in each(theirs.pawns & (self.all_targets | in_passing)) {
            visit(key_of(&theirs.without(1 << square)), 1 << square);
        }
    }

    fn is_wanted(&self, key: Key) -> bool {
        self.walk.slice.theirs.may_reach(
            key.pawns(),
            Facing::Down,
            self.left / 2 + 1,
            self.left / 2,
        )
    }

    #[inline(always)]
    fn each_edge<'w>(
        &self,
        Row { theirs, .. }: &Row,
        words: &'w [Word],
        pawn: Squares,
        mut visit: impl FnMut(Side, &'w [Word], Effect),
    ) {
        let mut visit = |after, effect| visit(after, words, effect);
        let targets = words.iter().fold(0, |all, word| all | self.special.lists_of(word.index));
        for square in each(targets & if pawn == 0 { theirs.officers() } else { pawn }) {
            let origins = origins(square, theirs.men());
            if words.iter().any(|word| origins & self.takers(word, square) != 0) {
                visit(theirs.without(1 << square), Effect::Takes(square as u8));
            }
        }
        for square in each(pawn << 8 & u64::from(theirs.passant) << 40) {
            visit(theirs.without(pawn), Effect::TakesEnPassant(square as u8));
        }
        if pawn == 0 {
            visit(theirs.without(0), Effect::None);
            for square in each(beside(theirs.pawns) & Facing::Up.rank(3) & targets & !theirs.men())
            {
                let marked = Side { passant: 1 << (square % 8), ..*theirs };
                visit(marked, Effect::AllowsEnPassant(square as u8));
            }
        }
    }

    #[inline(always)]
    fn follow(&self, cpu: Cpu, theirs: &Side, words: &[Word], effect: Effect, sum: &mut Sum) {
        let (to, kinds) = match effect {
            Effect::None => return self.add_quiet(cpu, theirs, words, sum),
            Effect::Takes(to) => (to, [Kind::Officer, Kind::PawnCapture]),
            Effect::TakesEnPassant(to) => (to, [Kind::PawnCapture; 2]),
            Effect::AllowsEnPassant(to) => (to, [Kind::DoubleStep; 2]),
        };
        let to = usize::from(to) % 64;
        let origins = origins(to, theirs.men());
        for word in words.iter().filter(|word| origins & self.takers(word, to) != 0) {
            for transfer in self.special.of(word, to) {
                let is_open = origins >> transfer.tag.from & 1 == 1;
                let has_any = word.reached & transfer.from != 0;
                if is_open & has_any && kinds.contains(&transfer.tag.kind) {
                    transfer.apply(cpu, word.reached, word.is_once, sum);
                }
            }
        }
    }

    #[inline(always)]
    fn remove_checks(&self, theirs: &Side, words: &mut [Word]) {
        let kings = self.crowd.kings_in(words);
        self.crowd.each_attack_by(theirs, kings, 0, 0, |threat| self.crowd.remove(threat, words));
    }
}

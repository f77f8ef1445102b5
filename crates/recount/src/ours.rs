//! Our moves. Each takes one bit of a row to another column. If it captures, the bit also goes to
//! the row that lacks that man.
//!
//! A double step beside one of their pawns is made twice: as any quiet move, and into a row of its
//! own that is marked for en passant. They make only that capture from such a row.

use base::error::Result;
use base::simd::Cpu;
use rustc_hash::FxHashMap;

use crate::board::{Facing, LINES, Squares, beside, each};
use crate::columns::{Crowd, Numbering};
use crate::hope::{Hope, is_sure};
use crate::matrix::{Bucket, Key, Matrix, Sum, Word, key_of};
use crate::memory::Lease;
use crate::side::{Kind, Move, Side};
use crate::step::Moves;
use crate::transfer::{Draft, Transfers};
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
    before: &'a [Side],
    pub columns: Vec<Side>,
    /// The moves that take nothing, each with its two squares.
    quiet: Transfers<'a, [u8; 2], 1>,
    /// By their target: the moves that may take, and the double steps.
    special: Transfers<'a, Move, { CASTLING + 1 }>,
    /// The squares on which any column of a word may take, and on which any at all may.
    targets: Vec<Squares>,
    all_targets: Squares,
    crowd: Crowd,
    hope: Hope,
    _lease: Lease<'a>,
}

impl<'a> OurMoves<'a> {
    pub fn new(walk: &'a Walk<'a>, matrix: &'a Matrix, left: u32) -> Result<OurMoves<'a>> {
        let pattern = &walk.slice.ours;
        let survey = matrix.survey(|theirs| [theirs.men() | u64::from(theirs.passant) << 40]);
        let may_reach = |pawns| pattern.may_reach(pawns, Facing::Up, left / 2, left / 2 + 1);
        let mut numbering = Numbering::new(walk.memory, &[], may_reach)?;
        let mut quiet = Draft::new(walk.memory)?;
        let mut special = Draft::new(walk.memory)?;
        let mut targets = vec![0; survey.len()];
        let mut moves = Vec::new();
        for (old, ours) in matrix.columns.iter().enumerate() {
            let (present, [prey]) = survey[old / 64];
            if present >> (old % 64) & 1 == 1 {
                ours.each_officer_move(|mv| moves.push(mv));
                ours.each_slow_move(Facing::Up, prey, |mv| {
                    moves.extend(ours.allows(mv).then_some(mv))
                });
            }
            for mv in moves.drain(..) {
                let Some(number) = numbering.number(ours.after(mv))? else { continue };
                if mv.kind == Kind::Castle {
                    special.add(CASTLING, mv, old, number)?;
                    continue;
                }
                if mv.kind != Kind::PawnCapture {
                    quiet.add(0, [mv.from, mv.to], old, number)?;
                }
                if mv.kind == Kind::DoubleStep || mv.kind != Kind::Push && prey & mv.target() != 0 {
                    special.add(mv.to.into(), mv, old, number)?;
                    targets[old / 64] |= mv.target();
                }
            }
        }
        let mut known = FxHashMap::default();
        let is_late = |side: &Side| {
            *known.entry(side.pawns).or_insert_with(|| !is_sure(pattern, side.pawns, left))
        };
        let (columns, places) = numbering.into_columns(0, &walk.root.ours, is_late);
        Ok(OurMoves {
            walk,
            left,
            before: &matrix.columns,
            _lease: walk.memory.lease(columns.len() * Crowd::BYTES_PER_COLUMN)?,
            quiet: quiet.finish(walk.memory, matrix.columns.len(), &places)?,
            special: special.finish(walk.memory, matrix.columns.len(), &places)?,
            all_targets: targets.iter().fold(0, |all, some| all | some),
            targets,
            crowd: Crowd::new(&columns),
            hope: Hope::new(pattern, &columns, left),
            columns,
        })
    }

    #[inline(always)]
    fn add_quiet(&self, cpu: Cpu, theirs: &Side, words: &[Word], sum: &mut Sum) {
        let blockers = theirs.men();
        for word in words {
            // A branch pays only if it nearly always goes one way.
            let is_thin = word.reached.count_ones() <= 4;
            for transfer in self.quiet.of(word, 0) {
                if is_thin && word.reached & transfer.from == 0 {
                    continue;
                }
                let [from, to] = transfer.tag.map(|square| usize::from(square) % 64);
                let is_open = (LINES.between[from][to] | 1 << to) & blockers == 0;
                transfer.apply(cpu, word.reached * u64::from(is_open), word.once, sum);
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
                let attacked = theirs.near_attacks(Facing::Down) | theirs.far_attacks(ours.men());
                if transfer.tag.gap() & theirs.men() | transfer.tag.king_walk() & attacked == 0 {
                    transfer.apply(cpu, 1 << bit, word.once, sum);
                }
            }
        }
    }
}

impl Moves for OurMoves<'_> {
    /// The pawn that is taken, if one is.
    type Link = Squares;
    type Edge = Effect;

    fn columns(&self) -> usize {
        self.columns.len()
    }

    fn each_link(&self, bucket: Bucket, mut visit: impl FnMut(Key, Squares)) {
        let (pawns, king) = key_of(&bucket.rows[0].theirs);
        visit((pawns, king), 0);
        let in_passing = (self.all_targets & Facing::Up.rank(5)) >> 8;
        for square in each(pawns & (self.all_targets | in_passing)) {
            visit((pawns ^ 1 << square, king), 1 << square);
        }
    }

    fn is_wanted(&self, (pawns, _): Key) -> bool {
        self.walk.slice.theirs.may_reach(pawns, Facing::Down, self.left / 2 + 1, self.left / 2)
    }

    fn each_edge(
        &self,
        theirs: &Side,
        words: &[Word],
        pawn: Squares,
        mut visit: impl FnMut(Side, Effect),
    ) {
        let targets = words.iter().fold(0, |all, word| all | self.targets[word.index as usize]);
        for square in each(targets & if pawn == 0 { theirs.officers() } else { pawn }) {
            visit(theirs.without(1 << square), Effect::Takes(square as u8));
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
        let blockers = theirs.men();
        for word in words {
            for transfer in self.special.of(word, to.into()) {
                if kinds.contains(&transfer.tag.kind) && transfer.tag.gap() & blockers == 0 {
                    transfer.apply(cpu, word.reached, word.once, sum);
                }
            }
        }
    }

    fn prune(&self, theirs: &Side, words: &mut [Word]) {
        self.hope.prune(theirs, words);
        self.crowd.each_attack_by(theirs, 0, 0, |threat| self.crowd.remove(threat, words));
    }
}

//! perft(2) for one position. Only the moves that may trouble the waiting king are made, and
//! [`Mobility`] answers for the others.

use super::bare_king;
use super::mobility::{Mobility, Slider};
use crate::chess::bitboard::{Bitboard, FILE_A, beside, rank, squares};
use crate::chess::legal::castling_path;
use crate::chess::{Legal, Position, RawMove, attacks};

/// The moves that may trouble the waiting king: his steps, his castling, checks or pins.
struct KingZone {
    /// Men all of whose moves may.
    men: Bitboard,
    /// Squares on which any move may.
    squares: Bitboard,
    /// Squares from which each kind of man may.
    pawn_threats: Bitboard,
    knight_threats: Bitboard,
    king_threats: Bitboard,
    diagonal_threats: Bitboard,
    straight_threats: Bitboard,
}

impl KingZone {
    #[inline(always)]
    fn new(position: &Position, passed: &Position) -> KingZone {
        let us = &position.us;
        let them = &position.them;
        let occupied = position.occupied();
        let king = them.king();
        // The zone: every square whose being attacked or occupied matters to the king.
        let mut zone = king.bit() | attacks::king(king) & !them.all();
        for rook in squares(passed.us.marked()) {
            let (walk, clear) = castling_path(passed.us.king(), rook);
            if clear & passed.us.all() == 0 {
                zone |= (walk | clear | rook.bit() & FILE_A << 1).swap_bytes();
            }
        }
        // A slider that looks through one man at the king would pin it.
        let mut diagonal_threats =
            attacks::bishop(king, occupied & !attacks::bishop(king, occupied));
        let mut straight_threats = attacks::rook(king, occupied & !attacks::rook(king, occupied));
        let mut sensitive = zone;
        for square in squares(zone) {
            if square != king {
                diagonal_threats |= attacks::bishop(square, occupied);
                straight_threats |= attacks::rook(square, occupied);
            }
            let aligned = attacks::diagonals(square) & us.diagonal()
                | attacks::straights(square) & us.straight();
            for slider in squares(aligned) {
                let gap = attacks::between(square, slider);
                // Of the king's lines, one with a pin on it matters as an open one does elsewhere.
                match (gap & occupied).count_ones() + u32::from(square != king) {
                    1 => sensitive |= gap,
                    2 => sensitive |= gap & us.all(),
                    _ => {}
                }
            }
        }

        let pawn_threats = beside(zone) >> 8;
        let knight_threats = attacks::knights(zone);
        let row = zone | beside(zone);
        let king_threats = row | row << 8 | row >> 8;
        let threatening = us.pawns() & pawn_threats
            | us.knights() & knight_threats
            | us.kings() & king_threats
            | us.diagonal() & diagonal_threats
            | us.straight() & straight_threats;
        KingZone {
            men: us.all() & sensitive | threatening,
            // A capture can free a square for the king, or end a castling right.
            squares: sensitive | attacks::king(king) | them.marked(),
            pawn_threats,
            knight_threats,
            king_threats,
            diagonal_threats,
            straight_threats,
        }
    }
}

/// Lists that are allocated once for many positions.
#[derive(Default)]
pub struct Buffers {
    /// The moves that have to be made.
    to_make: Vec<RawMove>,
    sliders: Vec<Slider>,
}

#[inline(always)]
pub fn count(position: &Position, Buffers { to_make, sliders }: &mut Buffers) -> u32 {
    if position.them.all() == position.them.kings() {
        return bare_king::count(position, to_make);
    }
    let passed = position.passed();
    let legal = Legal::new(position);
    let us = &position.us;
    let zone = KingZone::new(position, &passed);
    let mobility = Mobility::new(position, &Legal::new(&passed), sliders);
    let (watched, barred) = mobility.watched();
    let mut count = 0;
    legal.each_piece(
        #[inline(always)]
        |from, targets| {
            let all_if = |men: Bitboard| (men >> from.index() & 1).wrapping_neg();
            let disturbing = zone.squares
                | all_if(zone.men)
                | all_if(us.knights()) & zone.knight_threats
                | all_if(us.kings()) & zone.king_threats
                | all_if(us.diagonal()) & zone.diagonal_threats
                | all_if(us.straight()) & zone.straight_threats;
            let harmless = targets & !disturbing;
            let felt = barred | all_if(watched);
            count += mobility.after_calm(harmless & !felt);
            for to in squares(harmless & felt) {
                count += mobility.after(from, to);
            }
            squares(targets & disturbing).for_each(|to| to_make.push(RawMove::ordinary(from, to)));
        },
    );
    let steps_of = |men: Bitboard| legal.single & men << 8 | legal.double & men << 16;
    let disturbing = zone.squares | zone.pawn_threats;
    let steps = legal.single & !rank(7) | legal.double ^ legal.passing();
    let calm = steps & !(disturbing | barred | steps_of(zone.men | watched));
    legal.each_pawn_move(
        !calm,
        #[inline(always)]
        |mv| {
            if disturbing & mv.to.bit() | zone.men & mv.from.bit() == 0 {
                count += mobility.after(mv.from, mv.to);
            } else {
                to_make.push(mv);
            }
        },
    );
    legal.each_rare(|mv| to_make.push(mv));
    for mv in to_make.drain(..) {
        count += position.apply(mv).count_moves();
    }
    count + mobility.after_calm(calm)
}

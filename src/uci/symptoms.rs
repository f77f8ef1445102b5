//! Names the kinds of bug that could make an engine miss some moves, or play an illegal one.

use chess::bitboard::squares;
use chess::legal::castling_path;
use chess::{Legal, MoveKind, Position, RawMove, Role, Square, attacks};
use formats::scoresheet::Scoresheet;

/// The names of those that fit, the most telling first.
pub type Suspects = Vec<&'static str>;

fn fitting(suspects: &[(&'static str, bool)]) -> Suspects {
    suspects.iter().filter(|(_, fits)| *fits).map(|&(name, _)| name).collect()
}

/// What all of some legal moves have in common.
pub fn of_missed_moves(position: &Position, missed: &[RawMove]) -> Suspects {
    let all = |test: &dyn Fn(&RawMove) -> bool| missed.iter().all(test);
    let pinned = Legal::new(position).pinned;
    let is_double_step =
        |mv: &RawMove| position.us.pawns() & mv.from.bit() != 0 && mv.to == mv.from.ahead(16);
    let moves = position.count_moves() as usize;
    fitting(&[
        ("no en passant", all(&|mv| mv.kind == MoveKind::EnPassant)),
        ("no castling where it is legal", all(&|mv| mv.kind == MoveKind::Castle)),
        ("no underpromotion", all(&|mv| mv.promotion().is_some_and(|role| role != Role::Queen))),
        ("a missing promotion", all(&|mv| mv.promotion().is_some())),
        ("no move along a pin", all(&|mv| pinned & mv.from.bit() != 0)),
        ("no double step", all(&is_double_step)),
        ("no move at all, as if the game were over", missed.len() == moves),
        ("too short a list for very many moves", moves > 64),
        ("a missing move of the king", all(&|mv| mv.from == position.us.king())),
        ("a missing answer to check", position.is_check()),
    ])
}

/// Why a move is illegal at the end of a game.
pub fn of_illegal_move(game: &Scoresheet, uci: &str) -> Suspects {
    let position = &game.end();
    let square =
        |at: usize| Some(Square::parse(uci.as_bytes().get(at..at + 2)?)?.seen_by(position.turn));
    let (Some(from), Some(to)) = (square(0), square(2)) else { return Vec::new() };
    let Some(role) = position.us.role_at(from) else { return Vec::new() };
    let occupied = position.occupied();
    let takes_own_rook = position.us.of(Role::Rook) & to.bit() != 0;
    if role == Role::King
        && to.rank() == 0
        && (takes_own_rook || from.file().abs_diff(to.file()) > 1)
    {
        return of_illegal_castling(position, to > from);
    }
    let is_pawn = role == Role::Pawn;
    let is_attacked = attacks::piece(role, from, occupied) & !position.us.all() & to.bit() != 0;
    let is_step = is_pawn && from.file() == to.file() && occupied & to.bit() == 0;
    let is_passant = is_pawn && is_attacked && occupied & to.bit() == 0;
    let has_passed = game.double_stepper(game.plies()) == to.bit() >> 8;
    let is_blocked = attacks::between(from, to) & occupied != 0;
    let is_possible = if is_passant { has_passed } else { is_attacked || is_step && !is_blocked };
    let is_pinned = Legal::new(position).pinned & from.bit() != 0;
    let is_king = role == Role::King;
    fitting(&[
        ("en passant that exposes the king", is_passant && has_passed),
        ("en passant with no double step before it", is_passant && !has_passed),
        ("a double step over a man", is_step && is_blocked),
        ("a promotion that names no piece", is_pawn && to.rank() == 7 && uci.len() == 4),
        (
            "a king that retreats along the line of a check",
            is_possible && is_king && position.attackers(to, occupied) == 0,
        ),
        ("a king that moves into check", is_possible && is_king),
        ("a pinned man that leaves its line", (is_possible || is_step) && is_pinned),
        ("a move that leaves the king in check", is_possible && !is_king && position.is_check()),
    ])
}

fn of_illegal_castling(position: &Position, is_short: bool) -> Suspects {
    let king = position.us.king();
    let Some(rook) = squares(position.us.castling_rooks()).find(|&rook| (rook > king) == is_short)
    else {
        return vec!["castling without the right"];
    };
    let (must_be_safe, must_be_empty) = castling_path(king, rook);
    let (goal, _) = RawMove::ordinary(king, rook).castled_squares();
    let others = position.occupied() ^ king.bit() ^ rook.bit();
    let is_attacked = |square: Square| position.attackers(square, others) != 0;
    fitting(&[
        ("castling over a man", must_be_empty & others != 0),
        ("castling out of check", position.is_check()),
        (
            "castling through check",
            squares(must_be_safe & !king.bit() & !goal.bit()).any(is_attacked),
        ),
        ("castling into check", is_attacked(goal)),
    ])
}

/// The rare moves on the way, which the engine may have made wrongly.
pub fn of_moves_before(game: &Scoresheet) -> Suspects {
    let moves = game.raw_moves(game.plies());
    let any = |test: &dyn Fn(&RawMove) -> bool| moves.iter().any(test);
    fitting(&[
        ("a wrong board after en passant", any(&|mv| mv.kind == MoveKind::EnPassant)),
        ("a wrong board after a promotion", any(&|mv| mv.promotion().is_some())),
        ("a wrong board after castling", any(&|mv| mv.kind == MoveKind::Castle)),
    ])
}

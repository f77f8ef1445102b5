//! Whether a king can still be left without a flight, as mate and stalemate need.
//!
//! The mating side's moves are worked out on a board without the other side, where nothing blocks
//! them, and once for each of its halves. That gives its *nets*: for each square, the flights that
//! the other side would have to block. That side must then get its king there, and men on those
//! flights. For a mate, only the squares that are attacked have nets.

use std::rc::Rc;

use chess::bitboard::{Bitboard, beside, rank, squares};
use chess::hash::{QuickMap, entry_bytes};
use chess::{Half, Position, RawMove, Role, Square, attacks};

use super::goal::Finale;

/// With more moves than this, nearly anything is possible.
const MAX_MOVES: u32 = 3;

/// Some of the nine squares around one, a bit each.
type Neighbours = u16;

#[inline(always)]
fn neighbours(set: Bitboard, centre: Square) -> Neighbours {
    let block = (set & attacks::king(centre)).rotate_left(9).rotate_right(centre.index() as u32);
    (block & 7 | block >> 5 & 0o70 | block >> 10 & 0o700) as Neighbours
}

struct Nets {
    /// The squares that have a net.
    squares: Bitboard,
    /// The unguarded flights of each net, by square. None is a part of another.
    holes: Vec<Neighbours>,
    starts: [u16; 65],
}

impl Nets {
    #[inline(always)]
    fn at(&self, square: Square) -> &[Neighbours] {
        &self.holes[self.starts[square.index()].into()..self.starts[square.index() + 1].into()]
    }
}

struct NetBuilder([Vec<Neighbours>; 64]);

impl NetBuilder {
    fn add(&mut self, square: Square, holes: Neighbours) {
        let known = &mut self.0[square.index()];
        if !known.iter().any(|other| other & !holes == 0) {
            known.retain(|other| holes & !other != 0);
            known.push(holes);
        }
    }

    /// Adds the nets that these men make as they stand.
    fn add_standing(&mut self, men: &Half, needs_check: bool) {
        let near_king = attacks::king(men.king()) | men.kings();
        let guarded = beside(men.pawns()) << 8 | piece_attacks(men);
        for square in squares(if needs_check { guarded } else { !0 } & !near_king) {
            self.add(square, neighbours(!(guarded | attacks::king(men.king())), square));
        }
    }

    fn finish(&mut self) -> Nets {
        let mut nets = Nets { squares: 0, holes: Vec::new(), starts: [0; 65] };
        for (index, known) in self.0.iter_mut().enumerate() {
            nets.squares |= u64::from(!known.is_empty()) << index;
            nets.holes.append(known);
            nets.starts[index + 1] = nets.holes.len() as u16;
        }
        nets
    }
}

/// What the men other than king and pawns attack on an empty board.
#[inline(always)]
fn piece_attacks(men: &Half) -> Bitboard {
    let mut attacked = attacks::knights(men.knights());
    for from in squares(men.diagonal()) {
        attacked |= attacks::diagonals(from);
    }
    for from in squares(men.straight()) {
        attacked |= attacks::straights(from);
    }
    attacked
}

/// Every half that one move could give, or one with more men. A man that stands on the destination
/// may have been captured by then.
fn free_moves(men: &Half) -> Vec<Half> {
    let mut halves = Vec::new();
    for role in Role::ALL {
        for from in squares(men.of(role)) {
            let mut targets = attacks::piece(role, from, 0);
            if role == Role::Pawn {
                targets |= from.bit() << 8 | (from.bit() & rank(1)) << 16;
            }
            for to in squares(targets & !men.kings()) {
                let others = men.without(to.bit());
                if role == Role::Pawn && to.rank() == 7 {
                    let promoted = |role| others.without(from.bit()).with(role, to.bit());
                    halves.extend([Role::Queen, Role::Knight].map(promoted));
                } else {
                    halves.push(others.moved(from, to));
                }
            }
        }
    }
    for rook in squares(men.castling_rooks()) {
        let (king_to, rook_to) = RawMove::ordinary(men.king(), rook).castled_squares();
        let moved = men.kings() | rook.bit() | king_to.bit() | rook_to.bit();
        let others = men.without_castling(!0).without(moved);
        halves.push(others.with(Role::King, king_to.bit()).with(Role::Rook, rook_to.bit()));
    }
    halves
}

/// One thread's nets, by the mating side's half and its moves.
pub struct NetCache {
    known: QuickMap<(Half, u32), Rc<Nets>>,
    builder: NetBuilder,
    needs_check: bool,
    bytes: usize,
    memory: usize,
}

impl NetCache {
    pub fn new(memory: usize, needs_check: bool) -> NetCache {
        let builder = NetBuilder([const { Vec::new() }; 64]);
        NetCache { known: QuickMap::default(), builder, needs_check, bytes: 0, memory }
    }

    #[inline(always)]
    fn nets(&mut self, men: &Half, moves: u32) -> Rc<Nets> {
        match self.known.get(&(*men, moves)) {
            Some(nets) => Rc::clone(nets),
            None => self.work_out(men, moves),
        }
    }

    fn work_out(&mut self, men: &Half, moves: u32) -> Rc<Nets> {
        let halves = free_moves(men);
        if moves == 1 {
            halves.iter().for_each(|half| self.builder.add_standing(half, self.needs_check));
        } else {
            let later: Vec<Rc<Nets>> =
                halves.iter().map(|half| self.nets(half, moves - 1)).collect();
            for nets in later {
                for square in squares(nets.squares) {
                    nets.at(square).iter().for_each(|&holes| self.builder.add(square, holes));
                }
            }
        }
        let nets = Rc::new(self.builder.finish());
        let bytes =
            entry_bytes::<(Half, u32), Rc<Nets>>() + size_of::<Nets>() + 2 * nets.holes.capacity();
        if self.bytes + bytes > self.memory {
            self.known = QuickMap::default();
            self.bytes = 0;
        }
        self.bytes += bytes;
        self.known.insert((*men, moves), Rc::clone(&nets));
        nets
    }

    /// False only if the other king certainly keeps a flight, or escapes a check that is needed.
    #[inline(always)]
    pub fn may_trap(&mut self, finale: &Finale) -> bool {
        // With no check to give, a side that has that many moves traps a king nearly anywhere.
        if finale.our_moves > MAX_MOVES - u32::from(!self.needs_check) {
            return true;
        }
        let Position { us: mating, them: mated, .. } = finale.position;
        let nets = self.nets(&mating, finale.our_moves);

        let blockers = mated.all() ^ mated.kings();
        let pawns = mated.pawns();
        let mut one_move_away = piece_attacks(&mated) | (pawns | beside(pawns)) >> 8 | pawns >> 16;
        let mut reached = mated.kings();
        if mated.castling_rooks() != 0 {
            // Castling is charged to the rook, and carries the king for nothing.
            one_move_away = !0;
            reached |= Square::at(2, 7).bit() | Square::at(6, 7).bit();
        }
        let mut ring = reached;
        for spare in (0..=finale.their_moves).rev() {
            for square in squares(ring & nets.squares) {
                let blocked = neighbours(blockers, square);
                let near = neighbours(one_move_away, square);
                let can_close = |&holes: &Neighbours| {
                    let open = holes & !blocked;
                    open.count_ones() + (open & !near).count_ones() <= spare
                        && holes.count_ones() <= blockers.count_ones()
                };
                if nets.at(square).iter().any(can_close) {
                    return true;
                }
            }
            let row = reached | beside(reached);
            ring = (row | row << 8 | row >> 8) & !reached;
            reached |= ring;
        }
        false
    }
}

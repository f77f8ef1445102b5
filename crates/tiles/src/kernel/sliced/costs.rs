//! How moves change the replies, by a table of squares.
//!
//! The *cost* of a square is the number of replies that are lost if one of our men comes to stand
//! there: those that cross it, and those of a man that is taken, less the captures that it allows.
//! A move then adds the cost of `from` to the replies, and takes away that of `to`. That is wrong
//! only for the replies that touch both squares, which lie along the line of the move.
//!
//! ```text
//! for each line of the board:
//!     walk it both ways, and note for each square who attacks it and how far they could go on
//! for each square that a move touches:
//!     cost = the moves on its four lines + those of knights and pawns - the new captures
//! for each move:
//!     replies += cost of `from` - cost of `to`, with the line of the move put right
//! ```
//!
//! That takes more operations than following each move's rays, but hardly a branch that depends on
//! the batch. So it is quicker where a batch has many moves and few lanes.
//!
//! The waiting king plays no part here, but as a man that is in the way.

use base::simd::{Part, Simd, Vector};
use chess::bitboard::{Bitboard, FILE_A, FILE_H, beside, rank, squares};
use chess::{Direction, MoveKind, RawMove, Square};

use super::board::Board;
use super::men::{Kind, Men};
use super::moves::LaneMove;
use super::number::{add_signed, count_3, count_7, raised_difference, sum, within};
use super::ours::{Movers, Ours};
use super::tally::{LaneTally, PLANES};

/// The board has a border, as a mailbox of 10 x 12, so that no step needs a test.
const MAILBOX: usize = 120;
const RANK: usize = 10;
const MIDDLE: Square = Square::at(3, 3);
const LEAPS: [isize; 8] = [-21, -19, -12, -8, 8, 12, 19, 21];
/// One direction of each line, in the order of their numbers.
const AXES: [Direction; 4] =
    [Direction::North, Direction::East, Direction::NorthEast, Direction::NorthWest];
/// A move's change has 7 planes, so the sum over this many has 5 more.
const MOVES_IN_SUM: usize = 32;
const SUM_PLANES: usize = 12;

#[inline(always)]
fn place_of(square: Square) -> usize {
    RANK * (usize::from(square.rank()) + 2) + usize::from(square.file()) + 1
}

/// The lanes that have something on a square. The border has only waiting men, of no kind.
#[derive(Clone, Copy)]
struct Cell<P> {
    theirs: P,
    ours: P,
    knight: P,
    pawn: P,
}

impl<P: Vector> Cell<P> {
    #[inline(always)]
    fn empty(&self) -> P {
        !(self.theirs | self.ours)
    }
}

/// What a walk along a line knows as it comes to a square.
#[derive(Clone, Copy)]
struct Walk<P> {
    /// The lanes in which a slider behind attacks the square.
    attacked: P,
    /// The moves that a slider on the square has back along the line.
    moves_back: [P; 3],
}

impl<P: Vector> Walk<P> {
    #[inline(always)]
    fn past(self, cell: &Cell<P>, slider: P) -> Self {
        let empty = cell.empty();
        let [one, two, four] = self.moves_back;
        Walk {
            attacked: self.attacked & empty | slider,
            moves_back: [
                !(cell.theirs | one & empty),
                (one ^ two) & empty,
                (four | one & two) & empty,
            ],
        }
    }
}

/// A square on one of its lines.
#[derive(Clone, Copy)]
struct OnLine<P> {
    /// The lanes in which a slider attacks it along the axis, and against it.
    attacked: [P; 2],
    /// The moves along the line that start on the square, or that would cross it if it were empty.
    moves: [P; 3],
}

pub struct Costs<S: Simd> {
    simd: S,
    cells: [Cell<Part<S>>; MAILBOX],
    /// By axis. The last is for the knights' moves, and stays empty.
    lines: [[OnLine<Part<S>>; 64]; AXES.len() + 1],
    /// By axis: the squares that were last walked. The others are empty in `lines`.
    walked: [Bitboard; AXES.len()],
    /// Each is 32 too high, so that none is negative.
    costs: [[Part<S>; 6]; 64],
}

impl<S: Simd> Costs<S> {
    #[inline(never)]
    pub fn new(simd: S) -> Box<Self> {
        let none = simd.splat(0).part(0);
        Box::new(Costs {
            simd,
            cells: [Cell { theirs: !none, ours: none, knight: none, pawn: none }; MAILBOX],
            lines: [[OnLine { attacked: [none; 2], moves: [none; 3] }; 64]; AXES.len() + 1],
            walked: [0; AXES.len()],
            costs: [[none; 6]; 64],
        })
    }

    /// Adds what the moves change, all but castling. See also [`count_pawns_touching_both`].
    #[inline(always)]
    pub fn add_changes<M: Movers<S::Vector>>(
        &mut self,
        ours: &Ours<M>,
        men: &Men<S::Vector>,
        moves: &[LaneMove<S::Vector>],
        changes: &mut [S::Vector; PLANES],
    ) {
        let all = self.simd.splat(u64::MAX);
        for part in 0..S::Vector::PARTS {
            for square in squares(!0) {
                self.cells[place_of(square)] = Cell {
                    theirs: men.at(Kind::Any, square).part(part),
                    ours: (!all).part(0),
                    knight: men.at(Kind::Knight, square).part(part),
                    pawn: men.at(Kind::Pawn, square).part(part),
                };
            }
            for square in squares(ours.squares(Kind::Any)) {
                self.cells[place_of(square)].ours = ours.with(Kind::Any, square, all).part(part);
            }
            self.add_part(men, moves, part, changes);
        }
    }

    #[inline(never)]
    fn add_part(
        &mut self,
        men: &Men<S::Vector>,
        moves: &[LaneMove<S::Vector>],
        part: usize,
        changes: &mut [S::Vector; PLANES],
    ) {
        self.simd.tuned(
            #[inline(always)]
            || {
                for axis in AXES {
                    self.walk_lines(men, part, axis);
                }
                let mut needed = 0;
                for legal in moves {
                    needed |= legal.mv.from.bit() | legal.mv.to.bit();
                }
                for square in squares(needed) {
                    self.costs[square.index()] = self.cost_of(square);
                }
                let mut total = [changes[0].part(part); PLANES];
                for (total, plane) in total.iter_mut().zip(&*changes) {
                    *total = plane.part(part);
                }
                for some in moves.chunks(MOVES_IN_SUM) {
                    add_signed(&mut total, self.sum_of_changes(some, part));
                }
                for (plane, total) in changes.iter_mut().zip(total) {
                    plane.set_part(part, total);
                }
            },
        );
    }

    /// In two's complement. A term with no sign is quicker to add, so each is raised by 64, and the
    /// sum starts as much lower.
    #[inline(always)]
    fn sum_of_changes(&self, moves: &[LaneMove<S::Vector>], part: usize) -> [Part<S>; SUM_PLANES] {
        let none = self.simd.splat(0).part(0);
        let mut total = self.in_every_lane((64 * moves.len()).wrapping_neg());
        for legal in moves {
            let lanes =
                if legal.mv.kind == MoveKind::Castle { none } else { legal.lanes.part(part) };
            let mut change = within(self.change_by(legal), lanes);
            change[6] = !change[6];
            total = sum(&total, &change, none);
        }
        total
    }

    #[inline(always)]
    fn in_every_lane<const N: usize>(&self, number: usize) -> [Part<S>; N] {
        let mut planes = [self.simd.splat(0).part(0); N];
        for (bit, plane) in planes.iter_mut().enumerate() {
            *plane = self.simd.splat((number as u64 >> bit & 1).wrapping_neg()).part(0);
        }
        planes
    }

    /// A line that has no slider needs no walk.
    #[inline(always)]
    fn walk_lines(&mut self, men: &Men<S::Vector>, part: usize, axis: Direction) {
        let mut walked = 0;
        for first in squares(first_squares(axis)) {
            let line = first.bit() | axis.to_edge(first);
            if line & men.squares(axis.slide().into()) != 0 {
                self.walk_line(men, part, first, axis);
                walked |= line;
            }
        }
        let none = self.simd.splat(0).part(0);
        let before = std::mem::replace(&mut self.walked[axis as usize], walked);
        for square in squares(before & !walked) {
            self.lines[axis as usize][square.index()] =
                OnLine { attacked: [none; 2], moves: [none; 3] };
        }
    }

    /// Walks to the end of a line, and back.
    #[inline(always)]
    fn walk_line(&mut self, men: &Men<S::Vector>, part: usize, first: Square, axis: Direction) {
        let none = self.simd.splat(0).part(0);
        let start = Walk { attacked: none, moves_back: [none; 3] };
        let kind = axis.slide().into();
        let on_line = &mut self.lines[axis as usize];
        let length = axis.to_edge(first).count_ones() + 1;
        let step = place_of(axis.next(MIDDLE)) - place_of(MIDDLE);
        let mut square = first;
        let mut place = place_of(first);
        let mut out = start;
        for _ in 0..length {
            on_line[square.index()].attacked[0] = out.attacked;
            on_line[square.index()].moves = out.moves_back;
            out = out.past(&self.cells[place], men.at(kind, square).part(part));
            square = axis.next(square);
            place += step;
        }
        let mut back = start;
        for _ in 0..length {
            square = axis.opposite().next(square);
            place -= step;
            let cell = &self.cells[place];
            let slider = men.at(kind, square).part(part);
            let here = &mut on_line[square.index()];
            let along = within(back.moves_back, here.attacked[0] & !cell.theirs | slider);
            let against = within(here.moves, back.attacked & !cell.theirs | slider);
            here.moves = sum(&along, &against, none);
            here.attacked[1] = back.attacked;
            back = back.past(cell, slider);
        }
    }

    #[inline(always)]
    fn cost_of(&self, square: Square) -> [Part<S>; 6] {
        raised_difference(self.moves_lost(square), self.captures_gained(square))
    }

    /// The replies that are gone once our man stands on a square. There are at most 31.
    #[inline(always)]
    fn moves_lost(&self, square: Square) -> [Part<S>; 5] {
        let place = place_of(square);
        let knight = self.cells[place].knight;
        let mut leaps = [knight; 8];
        for (lanes, leap) in leaps.iter_mut().zip(LEAPS) {
            *lanes &= !self.cells[place.wrapping_add_signed(leap)].theirs;
        }
        let [last_leap, leaps @ ..] = leaps;
        let [upright, level, rising, falling, _] =
            self.lines.each_ref().map(|it| &it[square.index()]);
        let (pawn_moves, [step_here, double_step]) = self.pawn_moves_lost(square);
        let straight: [_; 4] = sum(&upright.moves, &level.moves, step_here);
        let diagonal: [_; 4] = sum(&rising.moves, &falling.moves, double_step);
        let others: [_; 4] = sum(&pawn_moves, &count_7(leaps), last_leap);
        let slides: [_; 5] = sum(&straight, &diagonal, knight & !knight);
        sum(&slides, &others, knight & !knight)
    }

    /// A number, and two single moves beside it.
    #[inline(always)]
    fn pawn_moves_lost(&self, square: Square) -> ([Part<S>; 4], [Part<S>; 2]) {
        let place = place_of(square);
        let [here, above, below] = [place, place + RANK, place - RANK].map(|it| &self.cells[it]);
        let none = here.pawn & !here.pawn;
        let step = here.pawn & below.empty();
        let left = here.pawn & self.cells[place - RANK - 1].ours;
        let right = here.pawn & self.cells[place - RANK + 1].ours;
        let [one, two] = count_3([step, left, right]);
        let step_here = above.pawn & !here.theirs;
        let double_step = match square.rank() {
            // A promotion is four moves.
            0 => return ([none, none, step_here, none], [none; 2]),
            1 => return ([none, none, one, two], [step_here, none]),
            4 => self.cells[place + 2 * RANK].pawn & above.empty() & !here.theirs,
            5 => step_here & below.empty(),
            6 => step & self.cells[place - 2 * RANK].empty(),
            _ => none,
        };
        ([one, two, none, none], [step_here, double_step])
    }

    /// The captures of our man on a square that were no moves before. There are at most 24.
    #[inline(always)]
    fn captures_gained(&self, square: Square) -> [Part<S>; 5] {
        let place = place_of(square);
        let theirs = self.cells[place].theirs;
        let none = theirs & !theirs;
        let mut knights = [none; 8];
        for (lanes, leap) in knights.iter_mut().zip(LEAPS) {
            *lanes = self.cells[place.wrapping_add_signed(leap)].knight;
        }
        let mut sliders = [none; 8];
        for (lanes, line) in sliders.chunks_exact_mut(2).zip(&self.lines) {
            lanes.copy_from_slice(&line[square.index()].attacked);
        }
        let ([last_knight, knights @ ..], [last_slider, sliders @ ..]) = (knights, sliders);
        let guards: [_; 4] = sum(&count_7(knights), &count_7(sliders), last_knight);
        let [left, right] = [place + RANK - 1, place + RANK + 1].map(|it| &self.cells[it]);
        let [one, two] = [left.pawn ^ right.pawn, left.pawn & right.pawn];
        let by_pawns =
            if square.rank() == 0 { [none, none, one, two] } else { [one, two, none, none] };
        sum(&within(guards, theirs), &by_pawns, last_slider & theirs)
    }

    /// In two's complement. A slider on the line of the move gains nothing from `from`, unless it
    /// stands behind, and then it gains the squares up to `to`.
    #[inline(always)]
    fn change_by(&self, legal: &LaneMove<S::Vector>) -> [Part<S>; 7] {
        let [from, to] = [legal.mv.from, legal.mv.to];
        let axis = legal.direction.map_or(AXES.len(), |it| it as usize % AXES.len());
        let line = &self.lines[axis][from.index()];
        let behind = line.attacked[usize::from(to < from)];
        let distance = from.file().abs_diff(to.file()).max(from.rank().abs_diff(to.rank()));
        let followed = within(self.in_every_lane::<3>(distance.into()), behind);
        let [one, two, four, is_gain] = raised_difference(followed, line.moves);
        let mut change: [_; 7] =
            raised_difference(self.costs[from.index()], self.costs[to.index()]);
        change[6] = !change[6];
        add_signed(&mut change, [one, two, four, !is_gain]);
        change
    }
}

/// The squares on which the lines in an ascending direction begin.
#[inline(always)]
fn first_squares(axis: Direction) -> Bitboard {
    match axis {
        Direction::North => rank(0),
        Direction::East => FILE_A,
        Direction::NorthEast => rank(0) | FILE_A,
        _ => rank(0) | FILE_H,
    }
}

/// Puts the table right for the pawns' moves that depend on both squares of our move: those of a
/// pawn that it takes, and a double step over both. `ours` are the men before it.
#[inline(always)]
pub fn count_pawns_touching_both<S: Simd, M: Movers<S::Vector>>(
    RawMove { from, to, .. }: RawMove,
    ours: &Ours<M>,
    board: &Board<S>,
    lanes: S::Vector,
    changes: &mut LaneTally<S>,
) {
    let above = from.bit() << 8;
    let reaching_from = beside(above) | above | above << 8 & rank(6);
    if reaching_from & to.bit() & board.men.squares(Kind::Pawn) != 0 {
        board.count_pawn_moves(to, !0, ours, lanes, changes);
        board.count_pawn_moves(to, !0, &ours.lifting(from.bit()), lanes, &mut changes.lowering());
    }
    let home = Square::at(from.file(), 6);
    if from.bit() | to.bit() == home.bit() >> 8 | home.bit() >> 16 {
        changes.subtract(lanes & !board.occupied(to) & board.men.at(Kind::Pawn, home));
    }
}

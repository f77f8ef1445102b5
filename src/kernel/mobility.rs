//! The waiting side's replies to moves that leave its king, pins and checks alone.
//! The board is as the mover sees it, so the waiting side's pawns advance down it.

use crate::chess::bitboard::{Bitboard, FILE_A, east, rank, squares, west};
use crate::chess::{Legal, Position, Square, attacks};

/// A slider's moves of one kind; a queen has two of these.
#[derive(Clone, Copy)]
pub struct Slider {
    from: Square,
    straight: bool,
    moves: u32,
    /// The line of its pin, or everything.
    allowed: Bitboard,
    /// What it attacks or guards, and where it stands.
    sees: Bitboard,
}

/// The waiting side's moves, in a form that one move of ours changes in few places.
pub struct Mobility<'a> {
    ours: Bitboard,
    theirs: Bitboard,
    /// The pawns that no pin keeps from stepping, from taking westward, and from taking eastward.
    pawns: [Bitboard; 3],
    /// Those that are not pinned.
    knights: Bitboard,
    sliders: &'a [Slider],
    /// The replies to a pass, and those of them that are no pawn's.
    replies: u32,
    piece_moves: u32,
    /// All that the sliders see.
    attacked: Bitboard,
    /// Destinations that cost a pawn step each, and that offer a pawn capture each.
    blocks: [Bitboard; 2],
    offers: [Bitboard; 2],
}

impl<'a> Mobility<'a> {
    /// `passed` holds the replies to a pass, as the waiting side sees them.
    #[inline(always)]
    pub fn new(position: &Position, passed: &Legal, room: &'a mut Vec<Slider>) -> Mobility<'a> {
        let them = &position.them;
        let occupied = position.occupied();
        let king = them.king();
        let pinned = passed.pinned.swap_bytes();
        let free = |line: Bitboard| them.pawns() & (!pinned | line);
        let pawns =
            [FILE_A << king.file(), attacks::rising(king), attacks::falling(king)].map(free);
        room.clear();
        let mut mobility = Mobility {
            ours: position.us.all(),
            theirs: them.all(),
            pawns,
            knights: them.knights() & !pinned,
            sliders: &[],
            piece_moves: passed.king_targets.count_ones() + passed.castles.count_ones(),
            replies: 0,
            attacked: 0,
            blocks: [(passed.single | passed.double).swap_bytes(), passed.double.swap_bytes() << 8],
            offers: [west(pawns[1]) >> 8, east(pawns[2]) >> 8],
        };
        for from in squares(mobility.knights) {
            mobility.piece_moves += (attacks::knight(from) & !them.all()).count_ones();
        }
        for (straight, men) in [(false, them.diagonal()), (true, them.straight())] {
            for from in squares(men) {
                let allowed =
                    if pinned & from.bit() == 0 { !0 } else { attacks::toward(king, from) };
                let sees = slide(straight, from, occupied) & allowed;
                let moves = (sees & !them.all()).count_ones();
                room.push(Slider { from, straight, moves, allowed, sees: sees | from.bit() });
                mobility.piece_moves += moves;
                mobility.attacked |= sees | from.bit();
            }
        }
        mobility.sliders = room;
        mobility.replies = mobility.piece_moves + mobility.pawn_moves(mobility.ours, 0);
        mobility
    }

    /// The squares that a calm move may not leave, and those on which it may not end.
    #[inline(always)]
    pub fn watched(&self) -> (Bitboard, Bitboard) {
        let ahead = self.pawns[0] >> 8;
        let empty = !(self.ours | self.theirs);
        let reach = ahead | (ahead & empty & rank(5)) >> 8 | self.offers[0] | self.offers[1];
        // A promotion is four replies, not one.
        (reach | self.attacked, self.theirs | reach & rank(0))
    }

    #[inline(always)]
    fn pawn_moves(&self, ours: Bitboard, taken: Bitboard) -> u32 {
        let empty = !(ours | self.theirs);
        let single = (self.pawns[0] & !taken) >> 8 & empty;
        let double = (single & rank(5)) >> 8 & empty;
        let one = self.offers[0] & !(taken >> 9) & ours;
        let other = self.offers[1] & !(taken >> 7) & ours;
        let promotions = (single | one) & rank(0) | (other & rank(0)) << 8;
        (single | double | one).count_ones() + other.count_ones() + 3 * promotions.count_ones()
    }

    /// The replies to one ordinary move.
    #[inline(always)]
    pub fn after(&self, from: Square, to: Square) -> u32 {
        let both = from.bit() | to.bit();
        let ours = self.ours ^ both;
        let taken = self.theirs & both;
        let open = !(self.theirs ^ taken);
        let mut count = self.piece_moves + self.pawn_moves(ours, taken);
        if taken != 0 {
            // The knights that guarded the square can now take on it.
            count += (attacks::knight(to) & self.knights).count_ones();
            if taken & self.knights != 0 {
                count -= (attacks::knight(to) & open).count_ones();
            }
        }
        if self.attacked & both != 0 {
            for slider in self.sliders {
                if slider.sees & both != 0 {
                    count -= slider.moves;
                    if slider.from != to {
                        let reach = slide(slider.straight, slider.from, ours | self.theirs);
                        count += (reach & slider.allowed & open).count_ones();
                    }
                }
            }
        }
        count
    }

    /// The replies to calm moves that end on `targets`, one on each.
    #[inline(always)]
    pub fn after_calm(&self, targets: Bitboard) -> u32 {
        let on = |set: Bitboard| (targets & set).count_ones();
        let mut count = on(!0) * self.replies + on(self.offers[0]) + on(self.offers[1])
            - on(self.blocks[0])
            - on(self.blocks[1]);
        if targets & self.attacked != 0 {
            for slider in self.sliders {
                for to in squares(targets & slider.sees) {
                    let beyond = attacks::toward(slider.from, to)
                        & !attacks::toward(to, slider.from)
                        & !to.bit();
                    count -= (slider.sees & !self.theirs & beyond).count_ones();
                }
            }
        }
        count
    }
}

#[inline(always)]
fn slide(straight: bool, from: Square, occupied: Bitboard) -> Bitboard {
    if straight { attacks::rook(from, occupied) } else { attacks::bishop(from, occupied) }
}

//! Lists the pictures that both sides can reach in time.
//!
//! It puts the trapped king on a square, and then adds one man at a time, each to mend a flaw:
//!
//! ```text
//! draw(board):
//!     if the board has a flaw, such as a missing check or a legal move:
//!         for each man who is not on it, and each post that he can reach in time:
//!             if he mends the flaw there: draw(board with him)
//!     else if it is a stalemate, and a man of the trapped side is not on it:
//!         draw(board without him for good), and draw(board with him) for each of his posts
//!     else it is a picture
//! ```
//!
//! A real mate has no flaw, so it has one of the men that mend each flaw of a part of it. Some
//! branch therefore ends in a part of every real mate, and no solution is lost.

mod draft;
mod flaw;

use std::sync::Mutex;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use base::error::{ErrorKind, Result};
use base::runtime::{Context, SharedUse, lock};
use chess::bitboard::{Bitboard, squares};
use chess::{Position, Role, Square};

use self::draft::Drafter;
use super::distance::{CAPTURE_CASES, Distances, Post};
use super::{MAX_MEN, Man, Need, Pictures, TRAPPED, men_of};
use crate::helped::turns::Deadline;

/// With so many moves, a man reaches every post that he ever can.
const LONGEST_WALK: usize = 12;

/// Where a man can get to.
struct Range {
    distances: [&'static Distances; CAPTURE_CASES],
    /// By moves and role, with the trapped side's home below.
    squares: [[Bitboard; 6]; LONGEST_WALK + 1],
}

impl Range {
    fn of(man: &Man, captures: usize) -> Range {
        let distances = man.origin.distances();
        let mut within = [[0; 6]; LONGEST_WALK + 1];
        for role in Role::ALL {
            for square in squares(!0) {
                let post = Post::new(role, turned_for(man.side, square));
                let moves = distances[captures.min(CAPTURE_CASES - 1)].to(post);
                for by_role in within.iter_mut().skip(moves.into()) {
                    by_role[role as usize] |= square.bit();
                }
            }
        }
        Range { distances, squares: within }
    }

    #[inline(always)]
    fn within(&self, moves: u8) -> &[Bitboard; 6] {
        &self.squares[usize::from(moves).min(LONGEST_WALK)]
    }
}

/// Converts between a square of the picture and the one that a side sees.
#[inline(always)]
fn turned_for(side: usize, square: Square) -> Square {
    Square::new(square.index() as u8 ^ if side == TRAPPED { 0 } else { 56 })
}

/// A listing of pictures, which can be left off and taken up again.
pub struct Finder {
    needs_check: bool,
    moves: [u8; 2],
    ranges: Vec<Range>,
    /// The men of each side, a bit for each number.
    sides: [Bitboard; 2],
    /// The pictures so far, and the squares of the trapped king that are still to do.
    found: Mutex<(Pictures, Bitboard)>,
    most: usize,
    count: AtomicUsize,
}

impl Finder {
    /// The trapped side is to move in `diagram`, whoever begins. `None` if it has too many men.
    pub fn new(
        context: &Context,
        diagram: &Position,
        moves: [u8; 2],
        needs_check: bool,
    ) -> Option<Finder> {
        let men = Some(men_of(diagram)).filter(|men| men.len() <= MAX_MEN)?;
        let mut sides: [Bitboard; 2] = [0; 2];
        for (number, man) in men.iter().enumerate() {
            sides[man.side] |= 1 << number;
        }
        let victims = |man: &Man| sides[1 - man.side].count_ones() as usize - 1;
        let ranges: Vec<Range> = men.iter().map(|man| Range::of(man, victims(man))).collect();
        let kings = ranges[0].within(moves[TRAPPED])[Role::King as usize];
        // A growing list takes up to three times its length, and each thread has a shortlist.
        let each = 3 * (men.len() * size_of::<Post>() + size_of::<Need>())
            + context.workers() * size_of::<Need>();
        let most = (context.budget.shared(SharedUse::Pictures) / each as u64).min(u32::MAX.into());
        let found = Mutex::new((Pictures::none_for(diagram.turn, men), kings));
        let count = AtomicUsize::new(0);
        Some(Finder { needs_check, moves, ranges, sides, found, most: most as usize, count })
    }

    /// Goes on until all are listed, or there are too many, or it is stopped with an error.
    pub fn go_on(&self, context: &Context, deadline: Deadline) -> Result<()> {
        let (kings, trapped, men) = {
            let (pictures, kings) = &*lock(&self.found);
            self.count.store(pictures.len(), Relaxed);
            (Vec::from_iter(squares(*kings)), pictures.trapped, pictures.men.clone())
        };
        let outcome = context.each(&kings, |&king| {
            let none = Pictures::none_for(trapped, men.clone());
            let more = Drafter::new(self, context, deadline, none).draw_around(king)?;
            let (pictures, kings) = &mut *lock(&self.found);
            pictures.append(more);
            *kings ^= king.bit();
            Ok(())
        });
        match outcome {
            Err(error) if error.kind() == ErrorKind::Stopped && self.has_too_many() => Ok(()),
            outcome => outcome,
        }
    }

    fn has_too_many(&self) -> bool {
        self.count.load(Relaxed) > self.most
    }

    /// `None` if they do not fit in memory.
    pub fn into_pictures(self) -> Option<Pictures> {
        let (pictures, kings) = self.found.into_inner().ok()?;
        (kings == 0).then_some(pictures)
    }

    /// The men of a side that the other can take, if those of `standing` must stay.
    #[inline(always)]
    fn victims(&self, side: usize, standing: Bitboard) -> usize {
        let men = self.sides[side];
        let king = men & men.wrapping_neg();
        (men & !king & !standing).count_ones() as usize
    }
}

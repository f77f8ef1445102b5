//! One thread's search for the pictures that have the trapped king on one square.

use std::sync::atomic::Ordering::Relaxed;

use base::error::{Error, Result};
use base::runtime::Context;
use chess::bitboard::{Bitboard, squares};
use chess::{Half, Position, Role, Slide, Square, attacks};

use super::flaw::{Flaw, first_flaw};
use super::{Finder, turned_for};
use crate::helped::pictures::distance::{CAPTURE_CASES, NEVER, Post};
use crate::helped::pictures::{MAX_MEN, Need, Pictures, TRAPPED, TRAPPING};
use crate::helped::turns::Deadline;

const DRAFTS_PER_CLOCK: u32 = 1024;

/// A picture in the making.
#[derive(Clone, Copy)]
struct Draft {
    /// The trapped side is to move.
    board: Position,
    /// The squares that must stay empty, since a guard or a pin goes through them.
    clear: Bitboard,
    /// The men who are on the board, and those who have been taken, a bit for each number.
    standing: Bitboard,
    taken: Bitboard,
    need: Need,
}

/// A man on a square of the picture.
#[derive(Clone, Copy)]
struct Placing {
    man: usize,
    role: Role,
    square: Square,
}

pub struct Drafter<'a> {
    finder: &'a Finder,
    context: &'a Context,
    deadline: Deadline,
    pictures: Pictures,
    posts: [Post; MAX_MEN],
    /// By man and role: the squares that an earlier branch has dealt with, with all their pictures.
    done: [[Bitboard; 6]; MAX_MEN],
    /// What `done` has gained on the way to the present draft.
    newly_done: Vec<Placing>,
    drafts: u32,
}

impl<'a> Drafter<'a> {
    pub fn new(
        finder: &'a Finder,
        context: &'a Context,
        deadline: Deadline,
        pictures: Pictures,
    ) -> Drafter<'a> {
        let posts = [Post::ANYWHERE; MAX_MEN];
        let done = [[0; 6]; MAX_MEN];
        Drafter {
            finder,
            context,
            deadline,
            pictures,
            posts,
            done,
            newly_done: Vec::new(),
            drafts: 0,
        }
    }

    pub fn draw_around(mut self, king: Square) -> Result<Pictures> {
        let none = Half::default();
        let blank = Draft {
            board: Position { us: none, them: none, turn: self.pictures.trapped },
            clear: 0,
            standing: 0,
            taken: 0,
            need: Need { picture: 0, moves: [0; 2], victims: 0, captures: 0 },
        };
        self.add(&blank, Placing { man: 0, role: Role::King, square: king }, 0)?;
        Ok(self.pictures)
    }

    fn draw(&mut self, draft: &Draft) -> Result<()> {
        self.drafts = self.drafts.wrapping_add(1);
        if self.drafts.is_multiple_of(DRAFTS_PER_CLOCK) {
            self.deadline.check(self.context)?;
        }
        let needs_check = self.finder.needs_check;
        let flaw = self.context.cpu.scalar(
            #[inline(always)]
            || first_flaw(&draft.board, needs_check),
        );
        let undecided = self.free_men(draft, TRAPPED);
        match flaw {
            Some(flaw) => self.mend(draft, &flaw, !0),
            None if needs_check || undecided == 0 => self.keep(draft),
            None => {
                let man = undecided.trailing_zeros() as usize;
                self.take(draft, man)?;
                self.mend(draft, &Flaw { blocks: [!0, 0], attack: None }, 1 << man)
            }
        }
    }

    fn keep(&mut self, draft: &Draft) -> Result<()> {
        self.pictures.push(&self.posts, draft.need);
        self.finder.count.fetch_add(1, Relaxed);
        if self.finder.has_too_many() { Err(Error::stopped()) } else { Ok(()) }
    }

    #[inline(always)]
    fn free_men(&self, draft: &Draft, side: usize) -> Bitboard {
        self.finder.sides[side] & !draft.standing & !draft.taken
    }

    /// Where a man can get to with the moves that his side has to spare, by role.
    #[inline(always)]
    fn range(&self, draft: &Draft, side: usize, man: usize) -> &'a [Bitboard; 6] {
        self.finder.ranges[man].within(self.finder.moves[side] - draft.need.moves[side])
    }

    fn take(&mut self, draft: &Draft, man: usize) -> Result<()> {
        let mut next = Draft { taken: draft.taken | 1 << man, ..*draft };
        next.need.victims += 1;
        if next.need.victims <= self.finder.moves[TRAPPING] {
            self.posts[man] = Post::TAKEN;
            self.draw(&next)?;
            self.posts[man] = Post::ANYWHERE;
        }
        Ok(())
    }

    /// Tries each of some men on each post that mends a flaw.
    fn mend(&mut self, draft: &Draft, flaw: &Flaw, men: Bitboard) -> Result<()> {
        let vacant = !draft.board.occupied() & !draft.clear;
        let mut sources = [0; 6];
        if let Some(attack) = flaw.attack {
            sources = Role::ALL.map(|role| attack.sources(role));
            sources[Role::King as usize] &= !attacks::king(draft.board.us.king());
        }
        let pinners = (!self.finder.needs_check).then(|| self.pinners(draft));
        let first_done = self.newly_done.len();
        for side in [TRAPPED, TRAPPING] {
            let blocks = flaw.blocks[side];
            for man in squares(self.free_men(draft, side) & men).map(Square::index) {
                let range = self.range(draft, side, man);
                for role in Role::ALL {
                    let helpful =
                        blocks | if side == TRAPPING { sources[role as usize] } else { 0 };
                    let open = vacant & range[role as usize] & !self.done[man][role as usize];
                    for square in squares(helpful & open) {
                        let placing = Placing { man, role, square };
                        if side == TRAPPED
                            && pinners.is_some_and(|it| !self.may_be_stuck(draft, placing, it))
                        {
                            continue;
                        }
                        let line = match flaw.attack {
                            Some(attack) if blocks & square.bit() == 0 => {
                                attacks::between(square, attack.king) & vacant
                            }
                            _ => 0,
                        };
                        self.add(draft, placing, line)?;
                        // With a line to keep clear, that branch had only some of his pictures.
                        if line == 0 {
                            self.done[man][role as usize] |= square.bit();
                            self.newly_done.push(placing);
                        }
                    }
                }
            }
        }
        for Placing { man, role, square } in self.newly_done.drain(first_done..) {
            self.done[man][role as usize] ^= square.bit();
        }
        Ok(())
    }

    /// By slide, the squares on which a man of the trapping side stands or may come to.
    #[inline(always)]
    fn pinners(&self, draft: &Draft) -> [Bitboard; 2] {
        let mut pinners = Slide::BOTH.map(|slide| slide.men(&draft.board.them));
        for man in squares(self.free_men(draft, TRAPPING)) {
            let range = self.range(draft, TRAPPING, man.index());
            let queens = range[Role::Queen as usize];
            pinners[Slide::Straight as usize] |= queens | range[Role::Rook as usize];
            pinners[Slide::Diagonal as usize] |= queens | range[Role::Bishop as usize];
        }
        pinners
    }

    /// False if an officer would keep a move, as he can be neither pinned nor boxed in by his own men.
    #[inline(always)]
    fn may_be_stuck(&self, draft: &Draft, placing: Placing, pinners: [Bitboard; 2]) -> bool {
        let Placing { role, square, .. } = placing;
        if role == Role::Pawn {
            return true;
        }
        let board = &draft.board;
        let gaps = attacks::piece(role, square, !0) & !board.us.all();
        if gaps & (draft.clear | board.them.all()) == 0
            && gaps.count_ones() < self.free_men(draft, TRAPPED).count_ones()
        {
            return true;
        }
        let king = board.us.king();
        let slide = if attacks::diagonals(king) & square.bit() != 0 {
            Slide::Diagonal
        } else {
            Slide::Straight
        };
        let can_take_pinner = attacks::piece(role, square, 0) & king.bit() != 0;
        let behind =
            attacks::toward(king, square) & !attacks::between(king, square) & !square.bit();
        behind & pinners[slide as usize] != 0
            && !can_take_pinner
            && attacks::between(king, square) & board.occupied() == 0
    }

    /// Goes on with one more man, if both sides can still get there.
    fn add(&mut self, draft: &Draft, placing: Placing, line: Bitboard) -> Result<()> {
        let Placing { man, role, square } = placing;
        let side = self.pictures.men[man].side;
        if side == TRAPPING && self.is_standing_check(draft, placing) {
            return Ok(());
        }
        let mut next = Draft { clear: draft.clear | line, ..*draft };
        next.standing |= 1 << man;
        let half = if side == TRAPPED { &mut next.board.us } else { &mut next.board.them };
        *half = half.with(role, square.bit());
        self.posts[man] = Post::new(role, turned_for(side, square));
        next.need.captures = 0;
        // A man who must stay cannot be taken, so he may cost the other side's pawns a shortcut.
        if self.reckon(&mut next, TRAPPED) && self.reckon(&mut next, TRAPPING) {
            self.draw(&next)?;
        }
        self.posts[man] = Post::ANYWHERE;
        Ok(())
    }

    /// A pawn or a knight checks by moving. So not from where he began, unless he can come back.
    #[inline(always)]
    fn is_standing_check(&self, draft: &Draft, Placing { man, role, square }: Placing) -> bool {
        let spare = self.finder.moves[TRAPPING] - draft.need.moves[TRAPPING];
        (role == Role::Pawn || role == Role::Knight && spare < 2)
            && self.pictures.men[man].post == Post::new(role, turned_for(TRAPPING, square))
            && attacks::piece(role, draft.board.us.king(), 0) & square.bit() != 0
    }

    /// Works out what a side needs for a draft, and tells whether it has that.
    #[inline(always)]
    fn reckon(&self, draft: &mut Draft, side: usize) -> bool {
        let victims = self.finder.victims(1 - side, draft.standing);
        let case = victims.min(CAPTURE_CASES - 1);
        let mut moves: u8 = 0;
        let mut captures = 0;
        for man in squares(self.finder.sides[side] & draft.standing).map(Square::index) {
            let distances = &self.finder.ranges[man].distances;
            moves = moves.saturating_add(distances[case].to(self.posts[man]));
            captures += distances.iter().take_while(|it| it.to(self.posts[man]) == NEVER).count();
        }
        draft.need.moves[side] = moves;
        draft.need.captures |= (case as u8) << (4 * side);
        moves <= self.finder.moves[side] && captures <= victims
    }
}

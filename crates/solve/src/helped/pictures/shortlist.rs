//! The pictures that can still be reached from the position that a search has come to.

use chess::{MoveKind, Position, RawMove, Role, Square};

use super::distance::{CAPTURE_CASES, Distances, Origin, Post};
use super::{MAX_MEN, Need, Pictures, TRAPPED, TRAPPING};

/// What a move changes.
pub struct Step<'a> {
    mv: RawMove,
    side: usize,
    man: usize,
    arrival: Post,
    before: [&'static Distances; CAPTURE_CASES],
    after: [&'static Distances; CAPTURE_CASES],
    /// The posts of the man who moves, and of the one whom he takes, in each picture.
    posts: &'a [Post],
    victim_posts: Option<&'a [Post]>,
    /// The moves that each side has afterwards.
    left: [u8; 2],
    /// The place in the list of the first picture that is left.
    first: usize,
}

impl Step<'_> {
    /// What a picture needs after the move, if it can then still be reached.
    #[inline(always)]
    fn make(&self, mut need: Need) -> Option<Need> {
        let post = self.posts[need.picture as usize];
        let captures = need.captures_of(self.side);
        let of_others = need.moves[self.side] - self.before[captures].to(post);
        need.moves[self.side] = of_others.saturating_add(self.after[captures].to(post));
        match self.victim_posts.map(|posts| posts[need.picture as usize]) {
            None | Some(Post::ANYWHERE) => {}
            Some(Post::TAKEN) => need.victims -= 1,
            Some(_) => return None,
        }
        let is_in_time =
            need.moves[self.side] <= self.left[self.side] && need.victims <= self.left[TRAPPING];
        is_in_time.then_some(need)
    }

    #[inline(always)]
    fn take_back(&self, need: &mut Need) {
        let post = self.posts[need.picture as usize];
        let captures = need.captures_of(self.side);
        need.moves[self.side] -= self.after[captures].to(post);
        need.moves[self.side] += self.before[captures].to(post);
        let victim = self.victim_posts.map(|posts| posts[need.picture as usize]);
        need.victims += u8::from(victim == Some(Post::TAKEN));
    }
}

/// Where a search stands. It is restored when a move is taken back.
#[derive(Clone, Copy)]
pub struct Standing {
    /// The pictures that are left, at the front of the list.
    len: usize,
    /// For each side, the number of its man on each square that has one.
    numbers: [[u8; 64]; 2],
    posts: [Post; MAX_MEN],
    origins: [Origin; MAX_MEN],
}

/// One thread's list. A move brings the pictures that it leaves to the front, so the list never grows.
pub struct Shortlist<'a> {
    pictures: &'a Pictures,
    needs: Vec<Need>,
    standing: Standing,
}

impl<'a> Shortlist<'a> {
    /// For the diagram, with so many moves for each side.
    pub fn new(pictures: &'a Pictures, moves: [u8; 2]) -> Shortlist<'a> {
        let is_in_time = |need: &&Need| {
            need.moves[TRAPPED] <= moves[TRAPPED]
                && need.moves[TRAPPING].max(need.victims) <= moves[TRAPPING]
        };
        let mut needs = Vec::with_capacity(pictures.len());
        needs.extend(pictures.needs.iter().filter(is_in_time));
        let mut standing = Standing {
            len: needs.len(),
            numbers: [[0; 64]; 2],
            posts: [Post::ANYWHERE; MAX_MEN],
            origins: [Post::ANYWHERE.into(); MAX_MEN],
        };
        for (number, man) in pictures.men.iter().enumerate() {
            standing.numbers[man.side][man.post.square().index()] = number as u8;
            standing.posts[number] = man.post;
            standing.origins[number] = man.origin;
        }
        Shortlist { pictures, needs, standing }
    }

    /// The step of a move, if it leaves any picture.
    #[inline(always)]
    pub fn try_move(&self, position: &Position, mv: RawMove, left: [u8; 2]) -> Option<Step<'a>> {
        let Standing { len, numbers, posts, origins } = &self.standing;
        let side = if position.turn == self.pictures.trapped { TRAPPED } else { TRAPPING };
        let moved = if mv.kind == MoveKind::Castle { mv.to } else { mv.from };
        let man = usize::from(numbers[side][moved.index()]);
        let arrival = match mv.kind {
            MoveKind::Castle => Post::new(Role::Rook, mv.castled_squares().1),
            MoveKind::Promotion(role) => Post::new(role, mv.to),
            _ => posts[man].with_square(mv.to),
        };
        let victim_posts = position.is_capture(mv).then(|| {
            let square = if mv.kind == MoveKind::EnPassant { mv.to.back(8) } else { mv.to };
            &self.pictures.posts[usize::from(numbers[1 - side][square.index() ^ 56])][..]
        });
        let step = Step {
            mv,
            side,
            man,
            arrival,
            before: origins[man].distances(),
            after: Origin::from(arrival).distances(),
            posts: &self.pictures.posts[man],
            victim_posts,
            left,
            first: 0,
        };
        let first = self.needs[..*len].iter().position(|&need| step.make(need).is_some())?;
        Some(Step { first, ..step })
    }

    /// Makes a move that [`Shortlist::try_move`] has allowed, and returns what takes it back.
    pub fn make(&mut self, step: &Step) -> Standing {
        let before = self.standing;
        let mut len = 0;
        for place in step.first..before.len {
            if let Some(need) = step.make(self.needs[place]) {
                self.needs[place] = self.needs[len];
                self.needs[len] = need;
                len += 1;
            }
        }
        self.standing.len = len;
        self.standing.posts[step.man] = step.arrival;
        self.standing.origins[step.man] = step.arrival.into();
        let mut put =
            |square: Square, number| self.standing.numbers[step.side][square.index()] = number;
        put(step.arrival.square(), step.man as u8);
        if step.mv.kind == MoveKind::Castle {
            // The king keeps his origin, from which no post is further than from his new square.
            put(step.mv.castled_squares().0, before.numbers[step.side][step.mv.from.index()]);
        }
        before
    }

    pub fn take_back(&mut self, step: &Step, before: Standing) {
        self.needs[..self.standing.len].iter_mut().for_each(|need| step.take_back(need));
        self.standing = before;
    }
}

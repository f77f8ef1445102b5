//! The fewest moves that take a man to a post, on an empty board. Each side has its home below.

use std::sync::LazyLock;

use chess::bitboard::{Bitboard, squares};
use chess::{Role, Square, attacks};

/// More moves than any problem has.
pub const NEVER: u8 = u8::MAX;
/// A pawn may make no capture, one, two, or any number.
pub const CAPTURE_CASES: usize = 4;
const POSTS: usize = 6 * 64 + 2;

/// Where a man ends up, and as what.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Post(u16);

impl Post {
    /// On the board or off it. Like [`Post::TAKEN`], it costs the man no move.
    pub const ANYWHERE: Post = Post(6 * 64);
    pub const TAKEN: Post = Post(6 * 64 + 1);

    #[inline(always)]
    pub fn new(role: Role, square: Square) -> Post {
        Post(64 * role as u16 + square.index() as u16)
    }

    /// For a post on the board.
    #[inline(always)]
    pub fn square(self) -> Square {
        Square::new(self.0 as u8)
    }

    #[inline(always)]
    pub fn with_square(self, square: Square) -> Post {
        Post(self.0 & !63 | square.index() as u16)
    }
}

/// The moves from one origin to each post.
#[derive(Clone)]
pub struct Distances([u8; POSTS]);

impl Distances {
    fn unreached() -> Distances {
        Distances(std::array::from_fn(|post| if post < 6 * 64 { NEVER } else { 0 }))
    }

    #[inline(always)]
    pub fn to(&self, post: Post) -> u8 {
        self.0[usize::from(post.0)]
    }

    fn improve(&mut self, post: Post, moves: u8) {
        self.0[usize::from(post.0)] = self.to(post).min(moves);
    }

    /// Takes in the walks of an officer or a king, who stands on one of some squares after `moves`.
    fn add_walks(&mut self, role: Role, starts: Bitboard, mut moves: u8) {
        let mut reached = starts;
        let mut front = starts;
        while front != 0 {
            let mut next = 0;
            for square in squares(front) {
                self.improve(Post::new(role, square), moves);
                next |= attacks::piece(role, square, 0);
            }
            front = next & !reached;
            reached |= front;
            moves += 1;
        }
    }

    fn of_walker(role: Role, starts: Bitboard) -> Distances {
        let mut distances = Distances::unreached();
        distances.add_walks(role, starts, 0);
        distances
    }

    fn of_pawn(from: Square, captures: usize) -> Distances {
        let mut distances = Distances::unreached();
        let most_files = if captures + 1 == CAPTURE_CASES { 7 } else { captures as u8 };
        let mut promotions = [0; 8];
        for to in squares(!0 << (8 * from.rank())) {
            let ranks = to.rank() - from.rank();
            let files = to.file().abs_diff(from.file());
            if files <= ranks.min(most_files) {
                let moves = ranks - u8::from(from.rank() == 1 && ranks >= files + 2);
                match to.rank() {
                    7 => promotions[usize::from(moves)] |= to.bit(),
                    _ => distances.improve(Post::new(Role::Pawn, to), moves),
                }
            }
        }
        for (moves, starts) in (0..).zip(promotions) {
            for role in Role::PROMOTIONS {
                distances.add_walks(role, starts, moves);
            }
        }
        distances
    }
}

/// Where a man sets out from: a post, or that of a king who may castle.
#[derive(Clone, Copy, Debug)]
pub struct Origin(u16);

impl From<Post> for Origin {
    #[inline(always)]
    fn from(post: Post) -> Origin {
        Origin(post.0)
    }
}

const CASTLING_KINGS: usize = 6 * 64;
const CAPTURING_PAWNS: usize = CASTLING_KINGS + 8;

static TABLE: LazyLock<Vec<Distances>> = LazyLock::new(|| {
    let mut table = Vec::from_iter(squares(!0).map(|from| Distances::of_pawn(from, 0)));
    for &role in &Role::ALL[1..] {
        table.extend(squares(!0).map(|from| Distances::of_walker(role, from.bit())));
    }
    // Castling is charged to the rook, and carries the king for nothing.
    let castled = Square::at(2, 0).bit() | Square::at(6, 0).bit();
    table.extend(squares(0xff).map(|from| Distances::of_walker(Role::King, from.bit() | castled)));
    for captures in 1..CAPTURE_CASES {
        table.extend(squares(!0).map(|from| Distances::of_pawn(from, captures)));
    }
    table
});

impl Origin {
    pub fn castling_king(square: Square) -> Origin {
        Origin(CASTLING_KINGS as u16 + u16::from(square.file()))
    }

    /// By the captures that the man may make, which matter only to a pawn.
    #[inline(always)]
    pub fn distances(self) -> [&'static Distances; CAPTURE_CASES] {
        let table = &TABLE[..];
        let index = usize::from(self.0);
        let mut distances = [&table[index]; CAPTURE_CASES];
        for captures in (1..CAPTURE_CASES).filter(|_| index < 64) {
            distances[captures] = &table[CAPTURING_PAWNS + 64 * (captures - 1) + index];
        }
        distances
    }
}

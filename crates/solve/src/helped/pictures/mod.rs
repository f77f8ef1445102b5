//! The final pictures of helped play, which tell a search where to go.
//!
//! A *picture* is the part of a mate or a stalemate that matters: the trapped king's square, and
//! the men that check, guard, block or pin. The other men may be anywhere. Every solution ends in
//! one of the pictures, and few pictures can be reached in time.
//!
//! [`finder`] lists the pictures. As the search plays on, a [`Shortlist`] holds those that both
//! sides can still reach, and a move that leaves none is not made.

mod distance;
pub mod finder;
mod shortlist;

use chess::bitboard::squares;
use chess::{Color, Position, Role};

use self::distance::{Origin, Post};
pub use self::shortlist::{Shortlist, Step};

/// The two sides, as indices: the one whose king is mated or stalemated, and the other.
pub const TRAPPED: usize = 0;
pub const TRAPPING: usize = 1;

/// The men of a diagram are numbered, since a picture says which of them goes where.
const MAX_MEN: usize = 32;

/// A man of the diagram.
#[derive(Clone, Copy, Debug)]
struct Man {
    side: usize,
    post: Post,
    origin: Origin,
}

/// The men of a diagram in which the trapped side is to move. Its king is the first.
fn men_of(diagram: &Position) -> Vec<Man> {
    let mut men = Vec::new();
    for (side, half) in [(TRAPPED, diagram.us), (TRAPPING, diagram.them.flipped())] {
        for role in Role::ALL.into_iter().rev() {
            for square in squares(half.of(role)) {
                let post = Post::new(role, square);
                let may_castle = role == Role::King && half.castling_rooks() != 0;
                let origin = if may_castle { Origin::castling_king(square) } else { post.into() };
                men.push(Man { side, post, origin });
            }
        }
    }
    men
}

/// What it still takes to reach a picture.
#[derive(Clone, Copy, Debug)]
struct Need {
    picture: u32,
    /// At least so many moves of each side.
    moves: [u8; 2],
    /// So many of the trapped side's men must still be taken.
    victims: u8,
    /// The captures that the picture leaves each side's pawns, in four bits each.
    captures: u8,
}

impl Need {
    #[inline(always)]
    fn captures_of(self, side: usize) -> usize {
        usize::from(self.captures >> (4 * side)) % distance::CAPTURE_CASES
    }
}

/// The pictures that can be reached from a diagram.
#[derive(Debug)]
pub struct Pictures {
    trapped: Color,
    men: Vec<Man>,
    /// For each man, his post in each picture.
    posts: Vec<Vec<Post>>,
    needs: Vec<Need>,
}

impl Pictures {
    fn none_for(trapped: Color, men: Vec<Man>) -> Pictures {
        Pictures { trapped, posts: vec![Vec::new(); men.len()], men, needs: Vec::new() }
    }

    fn len(&self) -> usize {
        self.needs.len()
    }

    fn push(&mut self, posts: &[Post], need: Need) {
        self.needs.push(Need { picture: self.len() as u32, ..need });
        for (column, &post) in self.posts.iter_mut().zip(posts) {
            column.push(post);
        }
    }

    fn append(&mut self, other: Pictures) {
        let first = self.len() as u32;
        let renumbered = |need: Need| Need { picture: first + need.picture, ..need };
        self.needs.extend(other.needs.into_iter().map(renumbered));
        for (column, more) in self.posts.iter_mut().zip(other.posts) {
            column.extend(more);
        }
    }
}

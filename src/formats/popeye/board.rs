//! A problem's men, as Popeye's commands set them up and twins change them.

use super::words::{Words, keyword, square_list};
use crate::chess::{Color, Piece, Role, Square};
use crate::error::Result;
use crate::message::excerpt;

/// A neutral man has no colour.
const COLORS: [(&str, Option<Color>); 3] =
    [("white", Some(Color::White)), ("black", Some(Color::Black)), ("neutral", None)];
/// Popeye's letters, in the order of [`Role::ALL`]. Its N is a nightrider.
const LETTERS: &str = "psbrqk";

/// Where a twin puts each square, given its file and rank.
pub type Transform = fn(i8, i8) -> (i8, i8);

pub const ROTATIONS: [(&str, Transform); 3] = [
    ("90", |file, rank| (7 - rank, file)),
    ("180", |file, rank| (7 - file, 7 - rank)),
    ("270", |file, rank| (rank, 7 - file)),
];
pub const MIRRORS: [(&str, Transform); 4] = [
    ("a1<-->h1", |file, rank| (7 - file, rank)),
    ("a1<-->a8", |file, rank| (file, 7 - rank)),
    ("a1<-->h8", |file, rank| (7 - rank, 7 - file)),
    ("a8<-->h1", |file, rank| (rank, file)),
];

pub fn role_of(letters: &str) -> Result<Role, String> {
    let lower = letters.to_lowercase();
    let name = match (LETTERS.find(&lower), lower.as_str()) {
        (Some(index), _) if lower.len() == 1 => return Ok(Role::ALL[index]),
        (_, "n") => " (nightrider; a knight is S)",
        (_, "g") => " (grasshopper)",
        _ => "",
    };
    Err(format!("the fairy piece {}{name} is not orthodox chess", excerpt(letters)))
}

/// A piece's letters and the squares after them, as in `Pa7b7`. The letters may stand alone.
fn split_piece(word: &str) -> Option<(String, Vec<Square>)> {
    let (letters, squares) = word.split_at_checked(2 - word.len() % 2)?;
    let squares = if word.len() == 1 { Vec::new() } else { square_list(squares)? };
    Some((letters.into(), squares))
}

#[derive(Clone)]
pub struct Board([Option<Piece>; 64]);

impl Board {
    pub const EMPTY: Board = Board([None; 64]);

    pub fn from_forsyth(text: &str) -> Result<Board, String> {
        let mut board = Board::EMPTY;
        let mut place = 0;
        for (row, squares) in text.split('/').enumerate() {
            for c in squares.chars() {
                if let Some(gap @ 1..=8) = c.to_digit(10) {
                    place += gap as usize;
                    continue;
                }
                if !c.is_alphabetic() {
                    return Err(format!("{c:?} in \"{}\" is not orthodox chess", excerpt(text)));
                }
                let color = if c.is_uppercase() { Color::White } else { Color::Black };
                board.0[(place % 64) ^ 56] = Some(Piece { color, role: role_of(&c.to_string())? });
                place += 1;
            }
            if place != 8 * (row + 1) {
                return Err(format!("row {} of the Forsyth notation has not 8 squares", row + 1));
            }
        }
        if place == 64 { Ok(board) } else { Err("the Forsyth notation has not 8 rows".into()) }
    }

    /// Reads colours and their men, for as long as they come. A twin may put a man on another.
    pub fn read_pieces(&mut self, words: &mut Words, may_replace: bool) -> Result<()> {
        let color_of = |word: &str| keyword(word, &COLORS).filter(|_| word.len() > 1);
        let mut color = words.expect("White or Black", color_of)?;
        loop {
            color = words.take_if(color_of).unwrap_or(color);
            let color = color.ok_or_else(|| words.error("Neutral men are not orthodox chess"))?;
            let Some((letters, mut squares)) = words.take_if(split_piece) else {
                if words.peek().and_then(color_of).is_some() {
                    continue;
                }
                return Ok(());
            };
            let role = role_of(&letters).map_err(|cause| words.error(cause))?;
            if squares.is_empty() {
                squares = words.squares()?;
            }
            for square in squares {
                if self.0[square.index()].replace(Piece { color, role }).is_some() && !may_replace {
                    return Err(words.error(format!("two men stand on {square}")));
                }
            }
        }
    }

    pub fn remove(&mut self, square: Square) -> Result<Piece, String> {
        self.0[square.index()].take().ok_or_else(|| format!("no man stands on {square}"))
    }

    pub fn put(&mut self, square: Square, piece: Piece) {
        self.0[square.index()] = Some(piece);
    }

    pub fn exchange(&mut self, one: Square, other: Square) -> Result<(), String> {
        let men = [self.remove(one)?, self.remove(other)?];
        self.put(other, men[0]);
        self.put(one, men[1]);
        Ok(())
    }

    pub fn substitute(&mut self, old: Role, new: Role) {
        self.men().filter(|man| man.role == old).for_each(|man| man.role = new);
    }

    pub fn men(&mut self) -> impl Iterator<Item = &mut Piece> {
        self.0.iter_mut().flatten()
    }

    pub fn transform(&mut self, place_of: impl Fn(i8, i8) -> (i8, i8)) -> Result<(), String> {
        let before = std::mem::replace(self, Board::EMPTY);
        for (index, piece) in (0..).zip(before.0) {
            let Some(piece) = piece else { continue };
            let (file, rank) = place_of(index % 8, index / 8);
            let square = Square::from_coordinates(file as u8, rank as u8);
            self.put(square.ok_or("a man would leave the board")?, piece);
        }
        Ok(())
    }

    /// The first field of a FEN.
    pub fn placement(&self) -> String {
        let letter = |man: &Option<Piece>| man.map_or('1', |it| it.role.letter(it.color).into());
        let rows: Vec<String> =
            self.0.chunks(8).rev().map(|row| row.iter().map(letter).collect()).collect();
        (2..=8)
            .rev()
            .fold(rows.join("/"), |text, gap| text.replace(&"1".repeat(gap), &gap.to_string()))
    }
}

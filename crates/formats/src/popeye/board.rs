//! A problem's men, as Popeye's commands set them up and twins change them.

use base::error::Result;
use base::message::excerpt;
use chess::{Color, Role, Square};

use super::language::{Keywords, Language};
use super::words::{Words, square_list};

/// A neutral man has no colour.
const COLORS: &Keywords<Option<Color>> = &[
    (["white", "weiss", "blanc"], Some(Color::White)),
    (["black", "schwarz", "noir"], Some(Color::Black)),
    (["neutral", "neutral", "neutre"], None),
];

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

/// A piece's letters and the squares after them, as in `Pa7b7`. The letters may stand alone.
fn split_piece(word: &str) -> Option<(String, Vec<Square>)> {
    let (letters, squares) = word.split_at_checked(2 - word.len() % 2)?;
    let squares = if word.len() == 1 { Vec::new() } else { square_list(squares)? };
    Some((letters.into(), squares))
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Piece {
    pub color: Color,
    role: Role,
}

#[derive(Clone)]
pub struct Board([Option<Piece>; 64]);

impl Board {
    pub const EMPTY: Board = Board([None; 64]);

    /// Adds the men of a placement. A number of empty squares may have two digits, and span rows.
    /// Those at the end may be left out. A `+` or a `-` makes a man white or black.
    pub fn add_forsyth(&mut self, text: &str, language: Language) -> Result<(), String> {
        let misfit = || format!("\"{}\" is not 8 rows of 8 squares", excerpt(text));
        let mut place = 0;
        let mut symbols = text.chars().peekable();
        let mut sign = None;
        while let Some(c) = symbols.next() {
            match c.to_digit(10) {
                Some(first) => {
                    let second =
                        symbols.next_if(char::is_ascii_digit).and_then(|it| it.to_digit(10));
                    place += second.map_or(first, |second| 10 * first + second);
                }
                None if c == '/' && place % 8 == 0 => {}
                None if c == '/' || place >= 64 => return Err(misfit()),
                None if c == '+' => sign = Some(Color::White),
                None if c == '-' => sign = Some(Color::Black),
                None if c.is_alphabetic() => {
                    let by_case = if c.is_uppercase() { Color::White } else { Color::Black };
                    let color = sign.take().unwrap_or(by_case);
                    let role = language.role(&c.to_string())?;
                    self.add(Square::new(place as u8 ^ 56), Piece { color, role })?;
                    place += 1;
                }
                None => {
                    return Err(format!("{c:?} in \"{}\" is not orthodox chess", excerpt(text)));
                }
            }
        }
        if place > 64 || sign.is_some() { Err(misfit()) } else { Ok(()) }
    }

    fn add(&mut self, square: Square, piece: Piece) -> Result<(), String> {
        match self.0[square.index()].replace(piece) {
            Some(other) if other != piece => Err(format!("two men stand on {square}")),
            _ => Ok(()),
        }
    }

    /// Reads colours and their men, for as long as they come. A twin may put a man on another.
    pub fn read_pieces(&mut self, words: &mut Words, may_replace: bool) -> Result<()> {
        let language = words.language;
        let color_of = |word: &str| language.keyword(word, COLORS).filter(|_| word.len() > 1);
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
            let role = language.role(&letters).map_err(|cause| words.error(cause))?;
            if squares.is_empty() {
                squares = words.squares()?;
            }
            for square in squares {
                if may_replace {
                    self.put(square, Piece { color, role });
                }
                self.add(square, Piece { color, role }).map_err(|cause| words.error(cause))?;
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

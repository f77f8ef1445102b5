//! FEN in and out. Text is parsed into a loose [`Setup`], which is validated into a [`Position`].

use std::fmt;
use std::str::FromStr;

use base::error::{Error, Result};
use base::message::{Message, Remedy, excerpt};

use super::bitboard::{BACK_RANKS, Bitboard, rank, squares};
use super::{Castling, Color, Half, Position, Role, Square};

/// A position read from text, with what had to be dropped from it.
#[derive(Debug)]
pub struct ParsedFen<'a> {
    pub position: Position,
    pub warnings: Vec<Message>,
    /// The pawn that has just made a double step, whether it can be taken or not.
    pub passed: Bitboard,
    /// What followed the four fields: clocks or EPD operations.
    pub rest: &'a str,
}

/// Reads the first four fields of a FEN or EPD line. The last two may be missing, if the placement
/// leaves no doubt about them.
pub fn parse(text: &str, castling: Castling) -> Result<ParsedFen<'_>> {
    read(text, castling).map_err(|cause| bad_fen(text, &cause))
}

/// A bare placement, with every castling right that it allows.
pub fn set_up(text: &str, turn: Color, castling: Castling) -> Result<Position> {
    let read = || -> Result<Position, Message> {
        let sides = placement(text.trim_matches(QUOTES))?;
        let setup = Setup { sides, turn, warnings: Vec::new() };
        setup.validate()?;
        let granted = Color::BOTH.map(|color| {
            let half = sides[color as usize];
            half.with_marks(castling_rooks(&half, color, castling))
        });
        Ok(Position::from_sides(granted, turn))
    };
    read().map_err(|cause| bad_fen(text, &cause))
}

fn bad_fen(text: &str, cause: &Message) -> Error {
    Error::input(cause.after(format_args!("bad FEN \"{}\"", excerpt(text))))
}

/// Reads a text that should hold one position and nothing but clocks or EPD operations after it.
pub fn parse_alone(text: &str, castling: Castling) -> Result<ParsedFen<'_>> {
    let parsed = parse(text, castling)?;
    if parsed
        .rest
        .split_whitespace()
        .any(|word| word == "moves" || word.contains('/') && word.len() > 14)
    {
        let text = excerpt(parsed.rest);
        return Err(Error::input(format!(
            "\"{text}\" follows the FEN: give one position, and any moves separately"
        )));
    }
    Ok(parsed)
}

const QUOTES: [char; 6] = ['"', '\'', '“', '”', '‘', '’'];

fn read(text: &str, castling: Castling) -> Result<ParsedFen<'_>, Message> {
    let mut rest = text.trim_start_matches(|c: char| c.is_whitespace() || QUOTES.contains(&c));
    let mut field = |is_placement: bool| {
        rest = rest.trim_start();
        let ends = |c: char| c.is_whitespace() || c == ';' || c == ',' || QUOTES.contains(&c);
        let (word, tail) = rest.split_at(rest.find(ends).unwrap_or(rest.len()));
        // A number here is a clock, after a field that was left out.
        if word.is_empty() || !is_placement && word.bytes().all(|byte| byte.is_ascii_digit()) {
            return None;
        }
        rest = tail;
        Some(if matches!(word, "–" | "—" | "−") { "-" } else { word })
    };
    let sides = placement(field(true).ok_or_else(|| missing("placement"))?)?;
    let turn = match field(false).ok_or_else(|| missing("side to move"))? {
        "w" | "W" => Color::White,
        "b" | "B" => Color::Black,
        other => {
            return Err(format!("the side to move is \"{}\", not w or b", excerpt(other)).into());
        }
    };
    let mut setup = Setup { sides, turn, warnings: Vec::new() };
    setup.validate()?;
    match field(false) {
        Some(rights) => setup.grant_castling(rights, castling)?,
        None if setup.allows_castling(castling) => return Err(missing("castling")),
        None => {}
    }
    let passed = match field(false) {
        Some(square) => setup.double_stepper(square)?,
        None if setup.allows_passant() => return Err(missing("en passant")),
        None => 0,
    };
    let position = Position::from_sides(setup.sides, turn).with_passant(passed);
    Ok(ParsedFen {
        position,
        passed,
        warnings: setup.warnings,
        rest: rest.trim_start_matches(QUOTES).trim(),
    })
}

fn missing(field: &str) -> Message {
    format!(
        "the {field} field is missing; a FEN has placement, side to move, castling and en passant"
    )
    .into()
}

fn placement(field: &str) -> Result<[Half; 2], String> {
    let rows = field.split('/').count();
    if rows != 8 {
        return Err(format!("the placement has {rows} ranks, not 8"));
    }
    let mut sides = [Half::default(); 2];
    for (row, rank) in field.split('/').zip((0..8u8).rev()) {
        let mut file = 0usize;
        for c in row.chars() {
            if ('1'..='8').contains(&c) {
                file += c as usize - '0' as usize;
                continue;
            }
            let (role, color) =
                u8::try_from(c).ok().and_then(Role::from_letter).ok_or_else(|| {
                    format!("{c:?} on rank {} is neither a piece nor a count from 1 to 8", rank + 1)
                })?;
            if file < 8 {
                let side = &mut sides[color as usize];
                *side = side.with(role, Square::at(file as u8, rank).bit());
            }
            file += 1;
        }
        if file != 8 {
            let fault = if file < 8 { "short" } else { "long" };
            return Err(format!("rank {} is too {fault}: it has {file} squares, not 8", rank + 1));
        }
    }
    Ok(sides)
}

/// Men on their real squares, not yet known to be a position.
pub(super) struct Setup {
    pub sides: [Half; 2],
    pub turn: Color,
    pub warnings: Vec<Message>,
}

impl Setup {
    /// Checks the placement. Positions that no game reaches are welcome if their moves are defined.
    pub fn validate(&self) -> Result<(), String> {
        for (half, color) in self.sides.iter().zip(Color::BOTH) {
            let name = color.name();
            match half.kings().count_ones() {
                1 => {}
                0 => return Err(format!("{name} has no king")),
                kings => return Err(format!("{name} has {kings} kings")),
            }
            let men = half.all().count_ones();
            if men > 16 {
                return Err(format!("{name} has {men} men; the most is 16"));
            }
            if let Some(square) = squares(half.pawns() & BACK_RANKS).next() {
                return Err(format!("{name} has a pawn on a back rank, on {square}"));
            }
        }
        if Position::from_sides(self.sides, !self.turn).is_check() {
            let waiting = (!self.turn).name();
            let mover = self.turn.name();
            return Err(format!("the waiting side is in check: {waiting}, with {mover} to move"));
        }
        Ok(())
    }

    fn allows_castling(&self, castling: Castling) -> bool {
        let mut sides = self.sides.iter().zip(Color::BOTH);
        sides.any(|(half, color)| castling_rooks(half, color, castling) != 0)
    }

    fn allows_passant(&self) -> bool {
        let position = Position::from_sides(self.sides, self.turn);
        let empty = !position.occupied();
        let stepped = position.them.pawns() & rank(4) & empty >> 8 & empty >> 16;
        squares(stepped).any(|pawn| position.passant_capturers(pawn.bit()) != 0)
    }

    fn grant_castling(&mut self, field: &str, castling: Castling) -> Result<(), Message> {
        for letter in field.chars().filter(|&c| c != '-') {
            if !matches!(letter.to_ascii_lowercase(), 'k' | 'q' | 'a'..='h') {
                let cause = format!("{letter:?} is no castling right; use KQkq, file letters or -");
                return Err(cause.into());
            }
            let color = if letter.is_ascii_uppercase() { Color::White } else { Color::Black };
            let half = self.sides[color as usize];
            let rook = castling_rook(&half, color, letter, castling);
            if rook == 0 && castling_rook(&half, color, letter, Castling::Chess960) != 0 {
                let cause = format!(
                    "the castling right {letter} fits only Chess960; in standard chess, leave it out"
                );
                return Err(Message::from(cause).with(Remedy::Chess960));
            }
            if rook == 0 {
                let cause =
                    format!("dropped castling right {letter}: its king or rook is not at home");
                self.warnings.push(cause.into());
                continue;
            }
            let wing = if rook > half.kings() { !(half.kings() - 1) } else { half.kings() - 1 };
            if half.castling_rooks() & wing & !rook != 0 {
                return Err(format!("{} has two castling rights on one wing", color.name()).into());
            }
            self.sides[color as usize] = half.with_marks(rook);
        }
        Ok(())
    }

    fn double_stepper(&mut self, field: &str) -> Result<Bitboard, String> {
        let position = Position::from_sides(self.sides, self.turn);
        if field == "-" {
            return Ok(0);
        }
        let square = Square::parse(field.to_ascii_lowercase().as_bytes()).ok_or_else(|| {
            format!("the en passant field is \"{}\", not a square or -", excerpt(field))
        })?;
        let skipped = square.seen_by(self.turn).bit();
        if skipped & rank(5) == 0 {
            let right = Square::at(0, 5).seen_by(self.turn).rank_char();
            return Err(format!(
                "the en passant square {square} is on the wrong rank: with {} to move it is on rank {right}",
                self.turn.name()
            ));
        }
        let victim = skipped >> 8 & position.them.pawns();
        if victim == 0 || (skipped | skipped << 8) & position.occupied() != 0 {
            self.warnings.push(
                format!("dropped en passant square {square}: no pawn has just passed it").into(),
            );
            return Ok(0);
        }
        Ok(victim)
    }
}

/// The rooks that `K` and `Q` would name.
fn castling_rooks(half: &Half, color: Color, castling: Castling) -> Bitboard {
    castling_rook(half, color, 'k', castling) | castling_rook(half, color, 'q', castling)
}

/// The rook that a castling letter names, or the empty set.
fn castling_rook(half: &Half, color: Color, letter: char, castling: Castling) -> Bitboard {
    let at = |file: u8| Square::at(file, 0).seen_by(color).bit();
    let home = at(0) * 0xff;
    let king = half.kings();
    let rooks = half.of(Role::Rook) & home;
    if king & home == 0 {
        return 0;
    }
    let outer = |wing: Bitboard, last: bool| {
        let mut wing = squares(rooks & wing);
        if last { wing.last() } else { wing.next() }.map_or(0, Square::bit)
    };
    match (letter.to_ascii_lowercase(), castling) {
        ('k' | 'q', Castling::Standard) if king != at(4) => 0,
        ('k', Castling::Standard) => rooks & at(7),
        ('q', Castling::Standard) => rooks & at(0),
        ('k', Castling::Chess960) => outer(!(king - 1), true),
        ('q', Castling::Chess960) => outer(king - 1, false),
        (file, _) => rooks & at(file as u8 - b'a'),
    }
}

impl Position {
    /// Reads FEN or EPD with the given spelling of castling rights. Rights and en passant squares
    /// that the placement contradicts are dropped, each with a warning. In standard chess, a right
    /// that only Chess960 can honour is an error.
    ///
    /// # Errors
    ///
    /// `Input`, if the text is no position.
    pub fn from_fen(text: &str, castling: Castling) -> Result<(Position, Vec<Message>)> {
        let parsed = parse_alone(text, castling)?;
        Ok((parsed.position, parsed.warnings))
    }

    /// Whether every castling right belongs to a king on the e-file and a rook in a corner.
    #[doc(hidden)]
    pub fn castles_as_standard(&self) -> bool {
        [self.us, self.them].iter().all(|half| {
            let rooks = half.castling_rooks();
            rooks == 0 || half.king().file() == 4 && rooks & 0x7e00_0000_0000_007e == 0
        })
    }

    /// Appends the four EPD fields. Rights that `KQkq` would not name exactly get file letters.
    #[doc(hidden)]
    pub fn write_epd(&self, out: &mut Vec<u8>) {
        // Branch-free, since export spends most of its time here.
        let mut text = [0; 128];
        let mut end = 0;
        for row in self.letters().chunks_exact(8).rev() {
            let mut gap = 0;
            for &letter in row {
                let empty = letter == 0;
                end -= usize::from(empty & (gap > 0));
                gap = if empty { gap + 1 } else { 0 };
                text[end & 127] = if empty { b'0' + gap } else { letter };
                end += 1;
            }
            text[end & 127] = b'/';
            end += 1;
        }
        out.extend_from_slice(&text[..end - 1]);
        out.extend_from_slice(if self.turn == Color::White { b" w " } else { b" b " });

        let start = out.len();
        let standard = self.castles_as_standard();
        for (half, case) in self.sides().iter().zip([0, b'a' - b'A']) {
            let mut rooks = half.castling_rooks();
            while rooks != 0 {
                let rook = Square::new(rooks.ilog2() as u8);
                rooks ^= rook.bit();
                let wing = if rook.file() == 7 { b'K' } else { b'Q' };
                out.push(case + if standard { wing } else { b'A' + rook.file() });
            }
        }
        if out.len() == start {
            out.push(b'-');
        }
        match squares(self.them.passant_pawn() << 8).next().map(|at| at.seen_by(self.turn)) {
            Some(at) => out.extend_from_slice(&[b' ', at.file_char() as u8, at.rank_char() as u8]),
            None => out.extend_from_slice(b" -"),
        }
    }

    /// A FEN with these clocks. It names the square that `passed` has skipped, whether or not that
    /// pawn can be taken.
    #[doc(hidden)]
    pub fn fen_with(mut self, passed: Bitboard, [clock, number]: [u32; 2]) -> String {
        self.them = self.them.with_marks(passed);
        let mut text = Vec::new();
        self.write_epd(&mut text);
        format!("{} {clock} {number}", String::from_utf8_lossy(&text))
    }

    /// Appends a six-field FEN whose clocks are always `0 1`.
    #[doc(hidden)]
    pub fn write_fen(&self, out: &mut Vec<u8>) {
        self.write_epd(out);
        out.extend_from_slice(b" 0 1");
    }
}

impl fmt::Display for Position {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut text = Vec::with_capacity(96);
        self.write_fen(&mut text);
        f.pad(&String::from_utf8_lossy(&text))
    }
}

impl fmt::Debug for Position {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Position({self})")
    }
}

/// Reads FEN or EPD. Chess960 castling rights must be given by file letters (`HAha`). Rights and en
/// passant squares that no reading can honour are dropped.
impl FromStr for Position {
    type Err = Error;

    fn from_str(text: &str) -> Result<Position> {
        Ok(parse_alone(text, Castling::Standard)?.position)
    }
}

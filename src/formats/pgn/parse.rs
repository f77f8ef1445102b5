//! Plays one game's text.

use std::ops::RangeInclusive;

use super::tokens::{Token, Tokens};
use super::words::{self, Ending, read_move};
use super::{Results, Skip, SkipReason};
use crate::chess::{Castling, Position, RawMove, fen};
use crate::error::{Error, Result};
use crate::message::Message;

const MAX_VARIATION_DEPTH: u32 = 255;
/// More than the rules allow with every draw declined.
const MAX_GAME_PLIES: usize = 18_000;

/// Which games are wanted, and how much of each.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct GameFilter {
    /// Moves past this ply are not looked at.
    pub max_ply: Option<u32>,
    /// Both players have a rating in this range.
    pub rating: Option<RangeInclusive<u32>>,
    /// The game is not from before these days.
    pub since: Option<DateRange>,
    /// The game is not from after these days.
    pub until: Option<DateRange>,
    /// How `FEN` tags are read. Games of Chess960 are taken only if this is Chess960.
    pub castling: Castling,
}

/// A year, a month or a day. It parses from `2024`, `2024-05`, `2024-05-17` or `2024.05.??`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct DateRange {
    first: [u32; 3],
    last: [u32; 3],
}

impl std::str::FromStr for DateRange {
    type Err = Error;

    fn from_str(text: &str) -> Result<DateRange> {
        let bad = || Error::input("expected a date such as 2024, 2024-05 or 2024-05-17");
        let mut range = DateRange { first: [1000, 1, 1], last: [9999, 12, 31] };
        for (index, part) in text.trim().split(['.', '-', '/']).take(3).enumerate() {
            if index > 0 && matches!(part, "??" | "?" | "00") {
                continue;
            }
            let allowed = range.first[index]..=range.last[index];
            let number = part.parse().ok().filter(|it| allowed.contains(it)).ok_or_else(bad)?;
            range.first[index] = number;
            range.last[index] = number;
        }
        Ok(range)
    }
}

#[derive(Debug, Default)]
pub struct Game {
    /// Every position up to the last ply wanted, with the move played from it.
    pub plies: Vec<(Position, Option<RawMove>)>,
    pub result: Results,
    /// The length of the mate that a tag announces, as in `[Event "#2"]`.
    pub stipulation: Option<u32>,
    /// About its `FEN` tag. They are there even if the game is skipped.
    pub warnings: Vec<Message>,
}

#[derive(Default)]
struct Tags<'a> {
    any: bool,
    fen: Option<(usize, &'a [u8])>,
    variant: &'a [u8],
    ending: Option<Ending>,
    ratings: [&'a [u8]; 2],
    dates: [&'a [u8]; 2],
    stipulation: Option<u32>,
}

/// The length in `#2` or `Mate in 2`.
fn stipulation(value: &[u8]) -> Option<u32> {
    let is_spelled_out =
        value.get(..8).is_some_and(|start| start.eq_ignore_ascii_case(b"mate in "));
    let digits = if is_spelled_out { &value[8..] } else { value.strip_prefix(b"#")? };
    std::str::from_utf8(digits).ok()?.parse().ok()
}

/// Reads the games in a text, which is one unless several share a line.
pub struct Parser<'a> {
    tokens: Tokens<'a>,
    filter: &'a GameFilter,
    takes_open_games: bool,
}

/// One game's moves so far. After a fault they are only passed over, to find the game's end.
struct Movetext {
    position: Result<Position, Skip>,
    /// The variations that are open, and where the outermost starts.
    depth: u32,
    opened: usize,
    /// Whether it has a tag or something like a move.
    is_game: bool,
}

impl Movetext {
    fn fail(&mut self, reason: SkipReason, offset: usize, detail: &str) {
        if self.position.is_ok() {
            self.position = Err(Skip::new(reason, offset, detail));
        }
    }

    fn open_variation(&mut self, offset: usize) {
        if self.depth == MAX_VARIATION_DEPTH {
            return self.fail(SkipReason::BadVariation, offset, "variations nest over 255 deep");
        }
        if self.depth == 0 {
            self.opened = offset;
        }
        self.depth += 1;
    }

    fn close_variation(&mut self, offset: usize) {
        match self.depth.checked_sub(1) {
            Some(depth) => self.depth = depth,
            None => self.fail(SkipReason::BadVariation, offset, "a `)` closes no variation"),
        }
    }

    /// Notes the first words of a game without tags, which may be the tail of the one before.
    fn begin_without_tags(&mut self, word: &[u8], offset: usize) {
        let (number, rest) = words::split_number(word);
        self.is_game = word.contains(&b'.') && !number.is_empty()
            || words::names_square(rest)
            || word[0] == b'[';
        if self.is_game && !matches!(number, b"" | b"1") {
            self.fail(SkipReason::Unreadable, offset, "moves go on after the game's result");
        }
    }

    #[inline(always)]
    fn play(&mut self, word: &[u8], offset: usize, game: &mut Game) {
        let Ok(position) = self.position else { return };
        match read_move(&position, word, offset) {
            Ok(Some(_)) if game.plies.len() == MAX_GAME_PLIES => {
                self.fail(SkipReason::TooLong, offset, "the game has over 18,000 plies");
            }
            Ok(Some(mv)) => {
                game.plies.push((position, Some(mv)));
                self.position = Ok(position.apply(mv));
            }
            Ok(None) => {}
            Err(skip) => self.position = Err(skip),
        }
    }
}

impl<'a> Parser<'a> {
    pub fn new(text: &'a [u8], filter: &'a GameFilter) -> Parser<'a> {
        Parser { tokens: Tokens::new(text), filter, takes_open_games: false }
    }

    /// Games with no result are read too.
    pub fn with_open_games(self) -> Parser<'a> {
        Parser { takes_open_games: true, ..self }
    }

    fn tags(&mut self) -> Tags<'a> {
        let mut tags = Tags::default();
        while let Some((offset, tag)) = self.tokens.next_tag() {
            let value = tag.value.trim_ascii();
            tags.any = true;
            match tag.name {
                b"Result" | b"result" | b"RESULT" => tags.ending = words::ending(value),
                b"FEN" | b"Fen" | b"fen" if !value.is_empty() => tags.fen = Some((offset, value)),
                b"Variant" | b"variant" | b"VARIANT" => tags.variant = value,
                b"WhiteElo" => tags.ratings[0] = value,
                b"BlackElo" => tags.ratings[1] = value,
                b"Date" => tags.dates[0] = value,
                b"UTCDate" => tags.dates[1] = value,
                b"Stipulation" | b"Event" | b"White" | b"Black" if self.takes_open_games => {
                    tags.stipulation = tags.stipulation.or(stipulation(value));
                }
                _ => {}
            }
        }
        tags
    }

    fn check_wanted(&self, tags: &Tags) -> Result<(), Skip> {
        let text = String::from_utf8_lossy;
        let GameFilter { rating, since, until, castling, .. } = self.filter;
        let is_wanted_variant =
            match text(tags.variant).to_lowercase().replace([' ', '-'], "").as_str() {
                "" | "?" | "standard" | "chess" | "normal" | "classical" | "orthodox"
                | "fromposition" => true,
                "chess960" | "960" | "frc" | "fischerandom" | "fischerrandom"
                | "fischerrandomchess" | "freestyle" | "freestylechess" => {
                    *castling == Castling::Chess960
                }
                _ => false,
            };
        if !is_wanted_variant {
            return Err(Skip::new(SkipReason::OtherVariant, 0, "it is a game of another variant"));
        }
        if let Some(range) = rating
            && !tags.ratings.iter().all(|it| text(it).parse().is_ok_and(|it| range.contains(&it)))
        {
            return Err(Skip::new(SkipReason::Rating, 0, ""));
        }
        if since.is_some() || until.is_some() {
            let is_inside = |days: DateRange| {
                since.is_none_or(|since| since.first <= days.first)
                    && until.is_none_or(|until| days.last <= until.last)
            };
            if !tags.dates.iter().find_map(|date| text(date).parse().ok()).is_some_and(is_inside) {
                return Err(Skip::new(SkipReason::Date, 0, ""));
            }
        }
        if tags.ending == Some(Ending::Forfeit) {
            return Err(Skip::new(SkipReason::NoResult, 0, "it is a forfeit"));
        }
        Ok(())
    }

    /// The position that the game starts from, if the game is wanted.
    fn start(&self, tags: &Tags, game: &mut Game) -> Result<Position, Skip> {
        self.check_wanted(tags)?;
        let Some((offset, value)) = tags.fen else { return Ok(Position::START) };
        let text = String::from_utf8_lossy(value);
        let parsed = fen::parse(&text, self.filter.castling)
            .map_err(|cause| Skip::new(SkipReason::BadFen, offset, cause.to_string()))?;
        game.warnings = parsed.warnings;
        Ok(parsed.position)
    }

    /// Reads up to the game's result, and returns that with its place.
    #[inline(always)]
    fn read_moves(&mut self, moves: &mut Movetext, game: &mut Game) -> Option<(usize, Ending)> {
        let wanted = self.filter.max_ply.map_or(usize::MAX, |plies| plies as usize);
        loop {
            let (offset, token) = self.tokens.next()?;
            match token {
                Token::Open => moves.open_variation(offset),
                Token::Close => moves.close_variation(offset),
                Token::Tag(_) => {
                    moves.is_game = true;
                    moves.fail(SkipReason::Unreadable, offset, "stray text stands before this tag");
                }
                _ if moves.depth > 0 => {}
                Token::Ending(ending) => return Some((offset, ending)),
                Token::Word(word) => {
                    if !moves.is_game {
                        moves.begin_without_tags(word, offset);
                    }
                    if moves.is_game && (game.plies.len() < wanted || word[0] == b'[') {
                        moves.play(word, offset, game);
                    }
                }
            }
        }
    }

    /// Reads the next game into `game`. `None` if no game is left.
    #[inline(always)]
    pub fn next_game(&mut self, game: &mut Game) -> Option<Result<(), Skip>> {
        loop {
            let tags = self.tags();
            game.plies.clear();
            game.warnings.clear();
            game.stipulation = tags.stipulation;
            let position = self.start(&tags, game);
            let mut moves = Movetext { position, depth: 0, opened: 0, is_game: tags.any };
            let written = self.read_moves(&mut moves, game);
            if moves.is_game {
                return Some(self.end_game(tags.ending, written, moves, game));
            }
            // A remark or a second result after a game is no game of its own.
            written?;
        }
    }

    fn end_game(
        &self,
        tagged: Option<Ending>,
        written: Option<(usize, Ending)>,
        mut moves: Movetext,
        game: &mut Game,
    ) -> Result<(), Skip> {
        if moves.depth > 0 {
            moves.fail(SkipReason::BadVariation, moves.opened, "a variation is not closed");
        }
        match (tagged, written) {
            (Some(Ending::Decided(one)), Some((offset, Ending::Decided(other))))
                if one != other =>
            {
                let cause = "the result differs from the Result tag";
                moves.fail(SkipReason::ConflictingResult, offset, cause);
            }
            (Some(Ending::Decided(result)), _) | (_, Some((_, Ending::Decided(result)))) => {
                game.result = result;
            }
            _ if self.takes_open_games => game.result = Results::default(),
            _ => moves.fail(SkipReason::NoResult, 0, ""),
        }
        game.plies.push((moves.position?, None));
        Ok(())
    }
}

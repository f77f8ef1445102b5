//! Plays one game's text.

use base::message::Message;
use chess::{Position, RawMove, fen};

use super::filter::{GameFilter, Tags};
use super::tokens::{Token, Tokens};
use super::words::{self, Ending, read_move};
use super::{Results, Skip, SkipReason, text_of, value_of};

const MAX_VARIATION_DEPTH: usize = 255;
/// More than the rules allow with every draw declined.
const MAX_GAME_PLIES: usize = 18_000;

#[derive(Debug, Default)]
pub struct Game {
    /// Every position of the main line up to the last ply wanted, with the move played from it.
    pub plies: Vec<(Position, Option<RawMove>)>,
    /// The moves of its variations, if those are wanted.
    pub side_moves: Vec<SideMove>,
    /// The moves that are marked `?` or `??`, if unfinished games or variations are wanted. Where
    /// there is a result, it speaks for the main line instead.
    pub marked_bad: Vec<(Position, RawMove)>,
    pub result: Results,
    /// Only if the parser keeps them.
    pub tags: Vec<(String, String)>,
    /// In the parser's text, and only if it keeps tags: where the game starts, where its tags end,
    /// where each move of its main line starts, and where its moves and its result end.
    pub offsets: Vec<usize>,
    /// About its `FEN` tag and its variations.
    pub warnings: Vec<Message>,
}

impl Game {
    pub fn tag(&self, name: &str) -> Option<&str> {
        value_of(&self.tags, name)
    }

    /// Drops the moves past a ply.
    pub fn cut_at(&mut self, plies: u32) {
        self.plies.truncate(plies as usize + 1);
        if let Some((_, mv)) = self.plies.last_mut() {
            *mv = None;
        }
        self.side_moves.retain(|side| side.ply < plies as usize);
    }
}

#[derive(Clone, Copy, Debug)]
pub struct SideMove {
    pub before: Position,
    /// The move that led there, if the game has it.
    pub previous: Option<RawMove>,
    pub mv: RawMove,
    /// The moves before it.
    pub ply: usize,
}

/// The state of one open variation.
#[derive(Clone, Copy)]
enum Variation {
    /// It has no move yet, and gives another in place of this one.
    Replaces(SideMove),
    Follows(SideMove),
    /// Its moves are not wanted, or cannot be read.
    PassedOver,
}

/// Reads the games in a text, which is one unless several share a line.
pub struct Parser<'a> {
    tokens: Tokens<'a>,
    filter: &'a GameFilter,
    keeps_tags: bool,
}

/// One game's moves so far. After a fault they are only passed over, to find the game's end.
struct Movetext {
    position: Result<Position, Skip>,
    /// The variations that are open, and where the outermost starts.
    variations: Vec<Variation>,
    opened: usize,
    /// Whether it has a tag or something like a move.
    is_game: bool,
    /// The move that a mark would now be about.
    last_move: Option<(Position, RawMove)>,
    /// Where the main line has a null move, if the game is kept up to there.
    null_move: Option<usize>,
}

impl Movetext {
    fn fail(&mut self, reason: SkipReason, offset: usize, detail: &str) {
        if self.position.is_ok() {
            self.position = Err(Skip::new(reason, offset, detail));
        }
    }

    /// Its moves are taken only if there is a game to add them to.
    fn open_variation(&mut self, offset: usize, game: Option<&Game>) {
        if self.variations.len() == MAX_VARIATION_DEPTH {
            return self.fail(SkipReason::BadVariation, offset, "variations nest over 255 deep");
        }
        let last_move = match self.variations.last() {
            Some(Variation::Follows(last) | Variation::Replaces(last)) => Some(*last),
            Some(Variation::PassedOver) => None,
            None => {
                self.opened = offset;
                game.filter(|_| self.position.is_ok()).and_then(last_main_move)
            }
        };
        self.variations.push(last_move.map_or(Variation::PassedOver, Variation::Replaces));
    }

    fn close_variation(&mut self, offset: usize) {
        if self.variations.pop().is_none() {
            self.fail(SkipReason::BadVariation, offset, "a `)` closes no variation");
        }
    }

    /// A bad move costs the rest of its variation, and not the game.
    fn play_aside(&mut self, word: &[u8], offset: usize, wanted: usize, game: &mut Game) {
        let Some(variation) = self.variations.last_mut() else { return };
        let next = match *variation {
            Variation::Replaces(other) => other,
            Variation::Follows(last) => {
                let before = last.before.apply(last.mv);
                SideMove { before, previous: Some(last.mv), ply: last.ply + 1, ..last }
            }
            Variation::PassedOver => return,
        };
        match read_move(&next.before, word, offset) {
            Ok(None) => {}
            _ if next.ply >= wanted => *variation = Variation::PassedOver,
            Ok(Some(_)) if game.side_moves.len() == MAX_GAME_PLIES => {
                self.fail(SkipReason::TooLong, offset, "its variations have over 18,000 plies");
            }
            Ok(Some(mv)) => {
                *variation = Variation::Follows(SideMove { mv, ..next });
                game.side_moves.push(SideMove { mv, ..next });
                self.last_move = Some((next.before, mv));
            }
            Err(skip) => {
                *variation = Variation::PassedOver;
                game.warnings.push(skip.detail.after("a variation ends early"));
            }
        }
    }

    /// Notes a word that marks the last move as bad, alone or at that move's end.
    fn note_mark(&mut self, word: &[u8], game: &mut Game) {
        if matches!(word, b"$2" | b"$4") || word.ends_with(b"?") && !word.ends_with(b"!?") {
            game.marked_bad.extend(self.last_move.take());
        }
    }

    /// Notes the first words of a game without tags, which may be the tail of the one before.
    fn begin_without_tags(&mut self, word: &[u8], offset: usize) {
        let (number, rest) = words::split_number(word);
        self.is_game = word.contains(&b'.') && !number.is_empty()
            || words::names_square(rest)
            || word[0] == b'[';
        if self.is_game && !matches!(number, b"" | b"0" | b"1") {
            self.fail(SkipReason::Unreadable, offset, "moves go on after the game's result");
        }
    }

    #[inline(always)]
    fn play(&mut self, word: &[u8], offset: usize, may_end_early: bool, game: &mut Game) {
        let Ok(position) = &mut self.position else { return };
        match read_move(position, word, offset) {
            Ok(Some(_)) if game.plies.len() == MAX_GAME_PLIES => {
                self.fail(SkipReason::TooLong, offset, "the game has over 18,000 plies");
            }
            Ok(Some(mv)) => {
                game.plies.push((*position, Some(mv)));
                *position = position.apply(mv);
            }
            Ok(None) => {}
            Err(skip) if skip.reason == SkipReason::NullMove && may_end_early => {
                self.null_move = Some(offset);
                game.warnings.push("the game is taken only up to its null move".into());
            }
            Err(skip) => self.position = Err(skip),
        }
    }
}

fn last_main_move(game: &Game) -> Option<SideMove> {
    let (&(before, mv), earlier) = game.plies.split_last()?;
    let previous = earlier.last().and_then(|&(_, mv)| mv);
    Some(SideMove { before, previous, mv: mv?, ply: earlier.len() })
}

impl<'a> Parser<'a> {
    pub fn new(text: &'a [u8], filter: &'a GameFilter) -> Parser<'a> {
        Parser { tokens: Tokens::new(text), filter, keeps_tags: false }
    }

    /// Games come with their tags, need no result, and end at a null move.
    pub fn keeping_tags(self) -> Parser<'a> {
        Parser { keeps_tags: true, ..self }
    }

    fn tags(&mut self, game: &mut Game) -> Tags<'a> {
        let mut tags = Tags::default();
        while let Some((offset, tag)) = self.tokens.next_tag() {
            let value = tag.value.trim_ascii();
            tags.any = true;
            if self.keeps_tags {
                let [name, value] = [tag.name, value].map(text_of);
                game.tags.push((name.into(), value.replace("\\\"", "\"").replace("\\\\", "\\")));
            }
            match tag.name {
                b"Result" | b"result" | b"RESULT" => tags.ending = words::ending(value),
                b"FEN" | b"Fen" | b"fen" if !value.is_empty() => tags.fen = Some((offset, value)),
                b"Variant" | b"variant" | b"VARIANT" => tags.variant = value,
                b"WhiteElo" => tags.ratings[0] = value,
                b"BlackElo" => tags.ratings[1] = value,
                b"Date" => tags.dates[0] = value,
                b"UTCDate" => tags.dates[1] = value,
                b"White" => tags.players[0] = value,
                b"Black" => tags.players[1] = value,
                b"TimeControl" => tags.time_control = value,
                _ => {}
            }
        }
        tags
    }

    /// The position that the game starts from, if the game is wanted.
    fn start(&self, tags: &Tags, game: &mut Game) -> Result<Position, Skip> {
        self.filter.check(tags)?;
        let Some((offset, value)) = tags.fen else { return Ok(Position::START) };
        let text = String::from_utf8_lossy(value);
        let parsed = fen::parse(&text, self.filter.castling)
            .map_err(|cause| Skip::new(SkipReason::BadFen, offset, cause))?;
        game.warnings = parsed.warnings;
        Ok(parsed.position)
    }

    /// Reads up to the game's result, and returns that with its place.
    #[inline(always)]
    fn read_moves(&mut self, moves: &mut Movetext, game: &mut Game) -> Option<(usize, Ending)> {
        let wanted = self.filter.max_ply.map_or(usize::MAX, |plies| plies as usize);
        let reads_marks = self.filter.unfinished || self.filter.variations;
        loop {
            let (offset, token) = self.tokens.next()?;
            if reads_marks && !matches!(token, Token::Word([b'$' | b'?' | b'!', ..])) {
                moves.last_move = None;
            }
            match token {
                Token::Open => moves.open_variation(offset, self.filter.variations.then_some(game)),
                Token::Close => moves.close_variation(offset),
                Token::Tag(_) => {
                    moves.is_game = true;
                    moves.fail(SkipReason::Unreadable, offset, "stray text stands before this tag");
                }
                Token::Word(word) if !moves.variations.is_empty() => {
                    moves.play_aside(word, offset, wanted, game);
                    moves.note_mark(word, game);
                }
                _ if !moves.variations.is_empty() => {}
                Token::Ending(ending) => return Some((offset, ending)),
                _ if moves.null_move.is_some() => {}
                Token::Number(_) if moves.is_game => {}
                Token::Number(number) => moves.begin_without_tags(number, offset),
                Token::Word(word) => {
                    if !moves.is_game {
                        moves.begin_without_tags(word, offset);
                    }
                    // A variation gives a move in place of the last, so one more must be known.
                    let known = wanted.saturating_add(self.filter.variations.into());
                    let played = game.plies.len();
                    if moves.is_game && (played < known || word[0] == b'[') {
                        moves.play(word, offset, self.keeps_tags, game);
                        if reads_marks {
                            let new = game
                                .plies
                                .get(played)
                                .and_then(|&(before, mv)| Some((before, mv?)));
                            moves.last_move = new.or(moves.last_move);
                            moves.note_mark(word, game);
                        }
                        if self.keeps_tags {
                            game.offsets.resize(game.plies.len() + 2, offset);
                        }
                    } else if moves.is_game {
                        moves.note_mark(word, game);
                        moves.last_move = None;
                        self.tokens.skim();
                    }
                }
            }
        }
    }

    /// Reads the next game into `game`. `None` if no game is left.
    #[inline(always)]
    pub fn next_game(&mut self, game: &mut Game) -> Option<Result<(), Skip>> {
        loop {
            game.tags.clear();
            let start = self.tokens.offset();
            let tags = self.tags(game);
            game.offsets.clear();
            game.offsets.extend([start, self.tokens.offset()]);
            game.plies.clear();
            game.warnings.clear();
            game.side_moves.clear();
            game.marked_bad.clear();
            let position = self.start(&tags, game);
            let mut moves = Movetext {
                position,
                variations: Vec::new(),
                opened: 0,
                is_game: tags.any,
                last_move: None,
                null_move: None,
            };
            let written = self.read_moves(&mut moves, game);
            if moves.is_game {
                let end = self.tokens.offset();
                let moves_end = moves.null_move.or(written.map(|(offset, _)| offset));
                game.offsets.extend([moves_end.unwrap_or(end), end]);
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
        if !moves.variations.is_empty() {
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
            (Some(Ending::Forfeit), _) | (_, Some((_, Ending::Forfeit))) if !self.keeps_tags => {
                moves.fail(SkipReason::NoResult, 0, "");
            }
            _ if self.keeps_tags || self.filter.unfinished => game.result = Results::UNFINISHED,
            _ => moves.fail(SkipReason::NoResult, 0, ""),
        }
        if game.result != Results::UNFINISHED {
            game.marked_bad.retain(|&(before, mv)| !game.plies.contains(&(before, Some(mv))));
        }
        game.plies.push((moves.position?, None));
        if let Some(plies) = self.filter.max_ply {
            game.cut_at(plies);
        }
        Ok(())
    }
}

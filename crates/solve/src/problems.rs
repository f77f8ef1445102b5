//! Problems, and what a line of EPD, a game or Popeye's commands say of one.

use std::time::Duration;

use base::error::Result;
use base::message::{Message, Remedy};
use chess::{Castling, Color, Position, RawMove, Square, fen};
use formats::pgn::Game;
use formats::popeye::PopeyeProblem;
use formats::{Line, epd};

use super::direct::Until;
use super::{Aim, HelpedSearch, MAX_MATE_LENGTH, Stipulation};

/// What is asked of each problem, whatever it stipulates.
#[derive(Clone, Copy, Debug, Default)]
pub struct Terms {
    pub any: bool,
    pub review: bool,
    pub tries: bool,
    /// The solutions that the composer intends, if more are a cook.
    pub solutions: Option<u128>,
    /// The plies of the solution tree, if it is wanted.
    pub tree_plies: Option<u32>,
    /// The most solutions of helped play that are listed.
    pub lines: Option<u64>,
    pub time: Option<Duration>,
    /// The search ends at this many solutions, or once there is a short one.
    pub most: Option<u32>,
    pub stops_if_short: bool,
}

impl Terms {
    pub fn until(self) -> Until {
        match self.most {
            _ if self.any => Until::AnyKey,
            Some(most) => Until::Keys(most),
            None if self.stops_if_short => Until::Shortest,
            None => Until::AllKeys,
        }
    }
}

#[derive(Clone, Debug)]
pub struct Problem {
    pub line: u64,
    pub title: String,
    /// For a proof game, the one to reach.
    pub position: Position,
    pub stipulation: Stipulation,
    pub terms: Terms,
    /// Whether the side to move is the one to be mated.
    pub defender_moves: bool,
    /// Whether that is because the key has been made. The stipulation then leaves it out.
    pub is_after_key: bool,
    /// The length of the shortest mate as the file gives it, and the keys.
    pub claimed: Option<u8>,
    pub claimed_keys: Vec<String>,
    /// Set for a part of a problem: only this first move is searched.
    pub first_move: Option<RawMove>,
    pub warnings: Vec<Message>,
}

impl Problem {
    pub fn new(position: Position, stipulation: Stipulation, terms: Terms) -> Problem {
        Problem {
            line: 0,
            title: String::new(),
            position,
            stipulation,
            terms,
            defender_moves: false,
            is_after_key: false,
            claimed: None,
            claimed_keys: Vec::new(),
            first_move: None,
            warnings: Vec::new(),
        }
    }

    pub fn start(&self) -> Position {
        self.stipulation.start(&self.position)
    }

    pub fn intended_solutions(&self) -> u128 {
        self.terms.solutions.unwrap_or(self.claimed_keys.len().max(1) as u128)
    }

    /// `None` for forced play.
    pub fn helped_search(&self) -> Option<HelpedSearch> {
        let Terms { most, stops_if_short, .. } = self.terms;
        let search = HelpedSearch::of(self.stipulation)?;
        Some(HelpedSearch { most: most.map(u128::from), stops_if_short, ..search })
    }

    pub fn first_moves(&self) -> Vec<RawMove> {
        self.first_move.map_or_else(|| self.start().raw_moves(), |mv| vec![mv])
    }
}

/// What a file says of one problem.
#[derive(Clone, Copy)]
pub enum Claim {
    /// The shortest mate has this length, which is 0 or negative if the side to move is mated.
    Mate(i64),
    Stipulated(Stipulation),
}

impl Claim {
    pub fn of_mating_line(plies: usize) -> Claim {
        let plies = plies as i64;
        Claim::Mate(if plies % 2 == 1 { (plies + 1) / 2 } else { -plies / 2 })
    }
}

/// How a file's problems are taken.
#[derive(Clone, Copy)]
pub struct Reading {
    pub castling: Castling,
    /// If set, it takes the place of every problem's own.
    pub stipulation: Option<Stipulation>,
    pub terms: Terms,
}

impl Reading {
    /// The problem, once `position` has set it up for its stipulation.
    pub fn problem(
        self,
        claim: Option<Claim>,
        position: impl FnOnce(Stipulation) -> Result<(Position, Vec<Message>)>,
    ) -> Result<Problem, Message> {
        let (own, length) = match claim {
            Some(Claim::Mate(length)) => {
                let moves =
                    u8::try_from(length.unsigned_abs()).ok().filter(|&it| it <= MAX_MATE_LENGTH);
                let moves = moves.ok_or(format!(
                    "the longest mate that can be asked for is {MAX_MATE_LENGTH}"
                ))?;
                (Some(Stipulation::Forced(Aim::Mate, moves)), Some((moves, length <= 0)))
            }
            Some(Claim::Stipulated(stipulation)) => (Some(stipulation), None),
            None => (None, None),
        };
        let unstated =
            || Message::from("there is no `bm #N`, `dm N` or stipulation").with(Remedy::MateLength);
        let stipulation = self.stipulation.or(own).ok_or_else(unstated)?;
        let (position, warnings) = position(stipulation)?;
        let mut problem = Problem { warnings, ..Problem::new(position, stipulation, self.terms) };
        if let (Stipulation::Forced(Aim::Mate, _), Some((moves, defender_moves))) =
            (stipulation, length)
        {
            problem.claimed = Some(moves);
            problem.defender_moves = defender_moves;
        }
        Ok(problem)
    }

    /// `otherwise` gives the claim for a position, if the line has none.
    pub fn epd(
        self,
        line: &Line,
        otherwise: impl Fn(&str) -> Option<Claim>,
    ) -> Result<Problem, Message> {
        let is_end = |c: char| c.is_whitespace() || c == ';';
        let (placement, after) = line.text.split_once(is_end).unwrap_or((line.text, ""));
        let is_bare =
            after.trim().is_empty() || after.trim_start_matches(is_end).starts_with("stip");
        let (setup, rest) = if is_bare {
            (placement.to_owned(), after)
        } else {
            let parsed = fen::parse(line.text, self.castling)?;
            (line.text[..line.text.len() - parsed.rest.len()].to_owned(), parsed.rest)
        };
        let length = |text: &str| {
            text.parse().map_err(|_| "a mate's length is a whole number, such as `bm #3`")
        };
        let mut claim = None;
        let mut claimed_keys = Vec::new();
        for (opcode, operands) in epd::operations(rest) {
            let words = operands.trim_start_matches('#').split([' ', '\t', ',']);
            let mut words = words.filter(|word| !word.is_empty());
            match opcode.as_str() {
                "bm" if !operands.starts_with('#') => claimed_keys.extend(words.map(String::from)),
                "bm" | "dm" => claim = Some(Claim::Mate(length(words.next().unwrap_or_default())?)),
                "stip" | "stipulation" => claim = Some(Claim::Stipulated(operands.parse()?)),
                _ => {}
            }
        }
        let claim = claim.or_else(|| otherwise(&setup));
        let mut problem = self.problem(claim, |it| it.read_position(&setup, self.castling))?;
        problem.warnings =
            problem.warnings.into_iter().map(|warning| line.locate(warning)).collect();
        Ok(Problem { line: line.number, claimed_keys, ..problem })
    }

    /// The stipulation is the one that a tag gives, or else a main line that ends in mate.
    pub fn game(self, line: &Line, game: &Game) -> Result<Problem, Message> {
        let (&(start, first_move), &(end, _)) =
            game.plies.first().zip(game.plies.last()).ok_or("it has no position")?;
        let announced = |name| game.tag(name)?.to_lowercase().replace("mate in ", "#").parse().ok();
        let stated = game
            .tag("Stipulation")
            .map(|text| announced("Stipulation").map_or_else(|| text.parse(), Ok));
        let stated = stated
            .transpose()?
            .or_else(|| ["Event", "White", "Black"].into_iter().find_map(announced));
        let claim = match stated {
            Some(Stipulation::Forced(Aim::Mate, moves)) => Some(Claim::Mate(moves.into())),
            Some(stipulation) => Some(Claim::Stipulated(stipulation)),
            None if end.is_checkmate() => Some(Claim::of_mating_line(game.plies.len() - 1)),
            None if self.stipulation.is_some() => None,
            None => {
                let cause = "no tag gives a stipulation such as #2, and the moves end in no mate";
                return Err(Message::from(cause).with(Remedy::MateLength));
            }
        };
        let warnings = game.warnings.iter().map(|warning| line.locate(warning.clone())).collect();
        let mut problem = self.problem(claim, |stipulation| {
            Ok((if stipulation.is_proof_game() { end } else { start }, warnings))
        })?;
        problem.line = line.number;
        problem.claimed_keys.extend(first_move.map(|mv| start.raw_san(mv)));
        Ok(problem)
    }

    /// If `is_reversed`, each colour has the other's part.
    pub fn popeye(self, found: &PopeyeProblem, is_reversed: bool) -> Result<Problem, Message> {
        let options = &found.options;
        let mut stipulation: Option<Stipulation> =
            found.stipulation.as_deref().map(str::parse).transpose()?;
        if options.white_begins {
            let shorter =
                |own: Stipulation| own.a_ply_shorter().ok_or("WhiteToPlay is for helped play");
            stipulation = stipulation.map(shorter).transpose()?;
        }
        let stipulation = stipulation.map(Stipulation::checked).transpose()?;
        let mut problem = self.problem(stipulation.map(Claim::Stipulated), |stipulation| {
            let usual = stipulation.usual_turn();
            let turn = if is_reversed == options.is_after_key { usual } else { !usual };
            let mut sides = fen::set_up(&found.placement(), turn, self.castling)?.sides();
            for (half, square) in
                (0..2).flat_map(|half| options.no_castling.iter().map(move |it| (half, it)))
            {
                let is_king = sides[half].kings() == square.bit();
                sides[half] = sides[half].without_castling(if is_king { !0 } else { square.bit() });
            }
            let position = Position::from_sides(sides, turn);
            let is_takeable =
                |square: &Square| square.rank() == if turn == Color::White { 5 } else { 2 };
            let Some(skipped) = options.passant.filter(is_takeable) else {
                return Ok((position, Vec::new()));
            };
            Position::from_fen(
                &position.to_string().replace(" - 0 1", &format!(" {skipped}")),
                self.castling,
            )
        })?;
        if options.is_after_key {
            let Stipulation::Forced(aim, moves) = problem.stipulation else {
                return Err("PostKeyPlay is for forced play".into());
            };
            problem.stipulation = Stipulation::Forced(aim, moves - 1);
            problem.defender_moves = true;
            problem.is_after_key = true;
        }
        // It is a composition, and so is cooked if it has a second solution.
        problem.terms.solutions.get_or_insert(1);
        problem.line = found.line;
        problem.title = (found.title() + if is_reversed { " duplex" } else { "" }).trim().into();
        problem.terms.tries |= options.wants_tries;
        let is_forced = matches!(problem.stipulation, Stipulation::Forced(..));
        problem.terms.review |= is_forced || options.wants_variations || options.wants_tries;
        problem.terms.time = problem.terms.time.or(options.time);
        problem.terms.most = options.most_solutions;
        problem.terms.stops_if_short = options.stops_if_short;
        problem.warnings.extend_from_slice(&options.warnings);
        Ok(problem)
    }
}

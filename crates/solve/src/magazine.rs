//! Forced play as a problem magazine prints it.
//!
//! After each move of the attacker come its threat, or zugzwang, and the *variations*: the defences
//! that parry the threat and hold out longest. Those that are answered alike share a line.

use base::sort::cold_sort;
use chess::{Position, RawMove};

use super::continuation::Continuation;
use super::search::{Proved, Solver};

/// The variations that are printed, and looked through for duals.
const MAX_VARIATIONS: usize = 1000;
const INDENT: &str = "  ";

/// A point in the play, with the defender to move.
#[derive(Clone)]
pub struct Point {
    start: Position,
    line: Vec<RawMove>,
    position: Position,
    /// The number of the attacker's last move, and the moves that he has left.
    number: u8,
    left: u8,
    /// Whether its line is that of real play, in which nobody has passed.
    is_played: bool,
}

impl Point {
    /// Where the first move has been made or left out, and the play starts.
    pub fn at(position: Position, left: u8) -> Point {
        Point { start: position, line: Vec::new(), position, number: 1, left, is_played: true }
    }

    /// After a first move that is to reach the aim within `moves`.
    pub fn after_key(root: &Position, key: RawMove, moves: u8) -> Point {
        Point { start: *root, line: vec![key], ..Point::at(root.apply(key), moves - 1) }
    }

    fn continuation(&self, defence: RawMove, answers: &[RawMove]) -> Continuation {
        let next = self.position.apply(defence);
        Continuation {
            line: self.start.to_line(&[&self.line[..], &[defence]].concat()),
            moves: answers.iter().map(|&mv| next.to_move(mv)).collect(),
        }
    }

    /// With no defence, the answer is a threat.
    fn then(&self, defence: Option<RawMove>, answer: RawMove, left: u8) -> Point {
        let between = defence.map_or_else(|| self.position.passed(), |mv| self.position.apply(mv));
        Point {
            start: self.start,
            line: self.line.iter().copied().chain(defence).chain([answer]).collect(),
            position: between.apply(answer),
            number: self.number + 1,
            left,
            is_played: self.is_played && defence.is_some(),
        }
    }
}

/// The attacker's quickest ways on if the defender passes, and the moves that they take.
#[derive(Default)]
pub struct Threats {
    pub moves: Vec<RawMove>,
    length: u8,
}

pub struct Magazine<'a> {
    solver: &'a Solver<'a>,
    /// No move of a higher number is printed.
    last_number: u8,
    room: usize,
    pub duals: Vec<Continuation>,
}

fn names(position: &Position, moves: &[RawMove]) -> String {
    let mut names: Vec<String> = moves.iter().map(|&mv| position.raw_san(mv)).collect();
    cold_sort(&mut names, Clone::clone);
    names.join("/")
}

pub fn indented(text: &str) -> String {
    text.lines().map(|line| format!("{INDENT}{line}\n")).collect()
}

/// A line for each distinct answer, with all the defences that it answers.
fn grouped(number: u8, mut variations: Vec<(String, String)>) -> String {
    cold_sort(&mut variations, |(defence, answer)| (answer.clone(), defence.clone()));
    let mut lines = Vec::new();
    for alike in variations.chunk_by(|one, next| one.1 == next.1) {
        let defences: Vec<&str> = alike.iter().map(|(defence, _)| defence.as_str()).collect();
        lines.push(format!("{number}...{} {}", defences.join("/"), alike[0].1));
    }
    cold_sort(&mut lines, Clone::clone);
    lines.concat()
}

impl<'a> Magazine<'a> {
    pub fn new(solver: &'a Solver<'a>, last_number: u8) -> Magazine<'a> {
        Magazine { solver, last_number, room: MAX_VARIATIONS, duals: Vec::new() }
    }

    /// The moves that reach the aim within `moves`, themselves included.
    fn solving_moves(&self, position: &Position, moves: u8) -> Proved<Vec<RawMove>> {
        let mut found = Vec::new();
        for mv in self.solver.aim.attacks(position).into_iter().filter(|_| moves > 0) {
            if self.solver.loses(&position.apply(mv), moves - 1)? {
                found.push(mv);
            }
        }
        Ok(found)
    }

    pub fn threats(&self, point: &Point) -> Proved<Threats> {
        if point.position.is_check() {
            return Ok(Threats::default());
        }
        let passed = point.position.passed();
        let length = self.solver.shortest(&passed, point.left)?.unwrap_or(0);
        Ok(Threats { moves: self.solving_moves(&passed, length)?, length })
    }

    pub fn is_zugzwang(point: &Point, threats: &Threats) -> bool {
        let position = &point.position;
        point.left > 0
            && threats.moves.is_empty()
            && !position.is_check()
            && position.count_moves() > 0
    }

    /// Such as ` threat: 2.Qh7#`, or ` zugzwang`. After a check it is empty.
    pub fn intention(point: &Point, threats: &Threats) -> String {
        if !threats.moves.is_empty() {
            let moves = names(&point.position.passed(), &threats.moves);
            return format!(" threat: {}.{moves}", point.number + 1);
        }
        if Magazine::is_zugzwang(point, threats) { " zugzwang".into() } else { String::new() }
    }

    /// The rest of the line of the attacker's last move, and the lines that belong under it.
    pub fn play_from(&mut self, point: &Point) -> Proved<String> {
        let aim = self.solver.aim;
        if point.left == 0 && aim.ends_with_defence() {
            return Ok(format!(" {}\n", names(&point.position, &aim.defences(&point.position))));
        }
        if point.left == 0 || point.number >= self.last_number {
            return Ok("\n".into());
        }
        let threats = self.threats(point)?;
        let mut text = Magazine::intention(point, &threats);
        text += &match threats.moves[..] {
            [threat] => {
                let play = self.play_from(&point.then(None, threat, threats.length - 1))?;
                let (rest, below) = play.split_once('\n').unwrap_or_default();
                format!("{rest}\n{}", indented(below))
            }
            _ => "\n".into(),
        };
        Ok(text + &indented(&self.variations(point, &threats)?))
    }

    fn variations(&mut self, point: &Point, threats: &Threats) -> Proved<String> {
        let aim = self.solver.aim;
        let mut variations = Vec::new();
        for defence in aim.defences(&point.position) {
            let next = point.position.apply(defence);
            let is_short = !aim.is_exact() && self.solver.mates(&next, point.left - 1)?;
            if is_short || self.still_works(threats, &next)? {
                continue;
            }
            let Some(room) = self.room.checked_sub(1) else {
                return Ok(grouped(point.number, variations) + "and more\n");
            };
            self.room = room;
            let answers = self.solving_moves(&next, point.left)?;
            let rest = match answers[..] {
                [answer] => self.play_from(&point.then(Some(defence), answer, point.left - 1))?,
                _ => {
                    self.duals
                        .extend(point.is_played.then(|| point.continuation(defence, &answers)));
                    " (dual)\n".into()
                }
            };
            let answer = format!("{}.{}{rest}", point.number + 1, names(&next, &answers));
            variations.push((point.position.raw_san(defence), answer));
        }
        Ok(grouped(point.number, variations))
    }

    fn still_works(&self, threats: &Threats, position: &Position) -> Proved {
        for mv in self.solver.aim.attacks(position) {
            if threats.moves.contains(&mv)
                && self.solver.loses(&position.apply(mv), threats.length - 1)?
            {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Every defence that has an answer, short or not, and no further play.
    pub fn answers(&self, point: &Point) -> Proved<(Vec<Continuation>, String)> {
        let mut found = Vec::new();
        let mut variations = Vec::new();
        for defence in self.solver.aim.defences(&point.position) {
            let next = point.position.apply(defence);
            let answers = self.solving_moves(&next, point.left)?;
            if !answers.is_empty() {
                let mark = if answers.len() > 1 { " (dual)" } else { "" };
                let answer = format!("{}.{}{mark}\n", point.number + 1, names(&next, &answers));
                variations.push((point.position.raw_san(defence), answer));
                found.push(point.continuation(defence, &answers));
            }
        }
        Ok((found, grouped(point.number, variations)))
    }

    /// A key that takes `moves`, with its play.
    pub fn solution(&mut self, root: &Position, key: RawMove, moves: u8) -> Proved<String> {
        let play = self.play_from(&Point::after_key(root, key, moves))?;
        Ok(format!("1.{}!{play}", root.raw_san(key)))
    }

    /// A first move that fails to one defence, such as `1.Rb1? threat: 2.Rb8#, but 1...a5!`.
    pub fn refuted(
        &self,
        root: &Position,
        mv: RawMove,
        defence: RawMove,
        moves: u8,
    ) -> Proved<String> {
        let point = Point::after_key(root, mv, moves);
        let intention = Magazine::intention(&point, &self.threats(&point)?);
        let comma = if intention.is_empty() { "" } else { "," };
        let defence = point.position.raw_san(defence);
        Ok(format!("1.{}?{intention}{comma} but 1...{defence}!\n", root.raw_san(mv)))
    }
}

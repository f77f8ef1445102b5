//! The verdict that a composer wants.

use std::fmt;

use base::error::Result;
use base::sort::cold_sort;
use chess::{Color, Move, Position, RawMove};

use super::continuation::Continuation;
use super::direct::tries;
use super::helped::proof::HelpedProof;
use super::magazine::{Magazine, Point, indented};
use super::search::Solver;
use super::stipulation::MAX_MATE_LENGTH;

/// A first move that fails to exactly one defence.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Try {
    /// The move.
    pub mv: Move,
    /// The one reply that saves.
    pub defence: Move,
}

/// A problem, as a composer judges it. It displays as a magazine would print it.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Review {
    /// Whether it has as many solutions as are intended, all of the full length. Duals in forced
    /// play do not count.
    pub is_sound: bool,
    /// Whether it has more solutions than are intended, or a short one.
    pub is_cooked: bool,
    /// The first moves that solve it, besides the keys.
    pub cooks: Vec<Move>,
    /// The first moves that solve it in fewer moves.
    pub short: Vec<Move>,
    /// In helped play, the first of the shortest such solutions, in full.
    pub short_lines: Vec<Vec<Move>>,
    /// The places in the main variations where several moves go on.
    pub duals: Vec<Continuation>,
    /// What the first key threatens.
    pub threats: Vec<Move>,
    /// Whether the first key neither checks nor threatens.
    pub is_zugzwang: bool,
    /// What is ready if the other side moves first.
    pub set_play: Vec<Continuation>,
    /// The moves that fail to exactly one defence, if they were asked for.
    pub tries: Vec<Try>,
    layout: String,
}

impl fmt::Display for Review {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.layout)
    }
}

/// The solutions that a problem has, and those that its composer intends.
#[derive(Clone, Copy)]
struct Solutions {
    found: u128,
    intended: u128,
    /// There may be more than were found.
    is_partial: bool,
}

fn section(title: &str, lines: &str) -> String {
    if lines.is_empty() { String::new() } else { format!("{title}\n{}", indented(lines)) }
}

fn spell_each(plays: &[Continuation], start: &Position, numbered: Color) -> Result<String> {
    plays.iter().map(|play| Ok(play.spell(start, numbered)? + "\n")).collect()
}

impl Review {
    /// Puts the verdict above the play, and the flaws below it.
    fn conclude(
        &mut self,
        root: &Position,
        numbered: Color,
        Solutions { found, intended, is_partial }: Solutions,
        play: &str,
    ) -> Result<()> {
        self.is_cooked = found > intended || !self.short.is_empty();
        self.is_sound = found == intended && !self.is_cooked && !is_partial;
        let verdict = match (self.short.is_empty(), self.cooks.is_empty()) {
            _ if self.is_sound && self.duals.is_empty() => "Sound",
            _ if self.is_sound => "Sound, with duals",
            (false, _) => "Unsound: it has a short solution",
            _ if is_partial && !self.is_cooked => "Not judged: the search was told to stop",
            _ if found == 0 => "Unsound: it has no solution",
            _ if found < intended => "Unsound: it has fewer solutions than intended",
            (_, false) => "Unsound: it is cooked",
            _ => "Unsound: it has duals",
        };
        self.layout = format!("{verdict}\n{play}");
        let alone = |moves: &[Move]| Vec::from_iter(moves.chunks(1).map(<[Move]>::to_vec));
        let short =
            if self.short_lines.is_empty() { alone(&self.short) } else { self.short_lines.clone() };
        for (title, lines) in [("Cooks:", alone(&self.cooks)), ("Short solutions:", short)] {
            let plays = Vec::from_iter(
                lines.into_iter().map(|line| Continuation { line, moves: Vec::new() }),
            );
            self.layout += &section(title, &spell_each(&plays, root, numbered)?);
        }
        self.layout += &section("Duals:", &spell_each(&self.duals, root, numbered)?);
        Ok(())
    }

    fn note_threats(
        &mut self,
        magazine: &Magazine,
        point: &Point,
        passed: &Position,
    ) -> Result<()> {
        let threats = magazine.threats(point)?;
        self.is_zugzwang = Magazine::is_zugzwang(point, &threats);
        self.threats = threats.moves.iter().map(|&mv| passed.to_move(mv)).collect();
        Ok(())
    }
}

/// The moves that fail to exactly one defence, and a section of text about them.
pub fn review_tries(solver: &Solver, root: &Position, moves: u8) -> Result<(Vec<Try>, String)> {
    let magazine = Magazine::new(solver, moves);
    let mut found = Vec::new();
    let mut lines = Vec::new();
    for (mv, defence) in tries(solver, root, moves)? {
        found.push(Try { mv: root.to_move(mv), defence: root.apply(mv).to_move(defence) });
        lines.push(magazine.refuted(root, mv, defence, moves)?);
    }
    cold_sort(&mut lines, Clone::clone);
    Ok((found, section("Tries:", &lines.concat())))
}

/// What a composer says of a problem of forced play, and wants to be told.
pub struct Brief {
    pub moves: u8,
    pub solutions: u128,
    /// The keys that he names.
    pub keys: Vec<RawMove>,
    pub wants_tries: bool,
}

/// `found` are all the first moves that solve it. Those that the brief names count as its keys,
/// and then those of the greatest length.
pub fn review_forced(
    solver: &Solver,
    root: &Position,
    mut found: Vec<(RawMove, u8)>,
    brief: &Brief,
) -> Result<Review> {
    let mut review = Review::default();
    let short = found.iter().filter(|&&(_, length)| length < brief.moves);
    review.short = short.map(|&(mv, _)| root.to_move(mv)).collect();
    cold_sort(&mut found, |&(mv, length)| (!brief.keys.contains(&mv), !length));
    let (keys, cooks) = found.split_at(brief.solutions.min(found.len() as u128) as usize);
    review.cooks = cooks.iter().map(|&(mv, _)| root.to_move(mv)).collect();

    let mut magazine = Magazine::new(solver, MAX_MATE_LENGTH);
    let mut play = String::new();
    if !root.is_check() {
        let text;
        (review.set_play, text) = magazine.answers(&Point::at(root.passed(), brief.moves - 1))?;
        play += &section("Set play:", &text);
    }
    if brief.wants_tries {
        let text;
        (review.tries, text) = review_tries(solver, root, brief.moves)?;
        play += &text;
    }
    if let Some(&(key, length)) = keys.first() {
        let point = Point::after_key(root, key, length);
        review.note_threats(&magazine, &point, &root.apply(key).passed())?;
    }
    for &(key, moves) in keys {
        play += &magazine.solution(root, key, moves)?;
    }
    review.duals = magazine.duals;
    let solutions =
        Solutions { found: found.len() as u128, intended: brief.solutions, is_partial: false };
    review.conclude(root, root.turn, solutions, &play)?;
    Ok(review)
}

/// The play from the position after a key: each defence, and the answers to it within `moves`.
pub fn review_after_key(solver: &Solver, root: &Position, moves: u8) -> Result<Review> {
    let magazine = Magazine::new(solver, MAX_MATE_LENGTH);
    let point = Point::at(*root, moves);
    let (mut duals, layout) = magazine.answers(&point)?;
    duals.retain(|play| play.moves.len() > 1);
    let mut review = Review { is_sound: true, duals, layout, ..Review::default() };
    review.note_threats(&magazine, &point, &root.passed())?;
    Ok(review)
}

/// What is proved of helped play, for its review.
pub struct HelpedFindings<'a> {
    pub proof: &'a HelpedProof,
    /// The shortest solution, if there is one below the full length.
    pub short: &'a HelpedProof,
    pub set_play: HelpedProof,
    pub intended: u128,
}

pub fn review_helped(root: &Position, numbered: Color, found: HelpedFindings) -> Result<Review> {
    let HelpedFindings { proof, short, set_play, intended } = found;
    let mut review =
        Review { short: short.keys.clone(), short_lines: short.lines.clone(), ..Review::default() };
    for mut line in set_play.lines {
        let moves = line.pop().into_iter().collect();
        review.set_play.push(Continuation { line, moves });
    }
    if proof.solutions > intended {
        let keys = usize::try_from(intended).unwrap_or(usize::MAX);
        review.cooks = proof.keys.iter().skip(keys).copied().collect();
        review.duals = forks(&proof.lines);
    }
    let play = section("Set play:", &spell_each(&review.set_play, root, numbered)?);
    let solutions = Solutions { found: proof.solutions, intended, is_partial: proof.is_partial };
    review.conclude(root, numbered, solutions, &play)?;
    Ok(review)
}

/// Where lines that have started alike go apart. Such lines stand together.
fn forks(lines: &[Vec<Move>]) -> Vec<Continuation> {
    let mut forks = Vec::new();
    for shared in 1..lines.first().map_or(0, Vec::len) {
        for same in lines.chunk_by(|one, next| one[..shared] == next[..shared]) {
            let mut moves: Vec<Move> = same.iter().map(|line| line[shared]).collect();
            moves.dedup();
            if moves.len() > 1 {
                forks.push(Continuation { line: same[0][..shared].to_vec(), moves });
            }
        }
    }
    forks
}

//! The verdict that a composer wants, laid out as problem magazines do.

use std::fmt;

use super::helped::HelpedProof;
use super::search::Proved;
use super::{Solver, Try};
use crate::chess::{Move, Position, RawMove};
use crate::error::{Result};

/// The main variations that are looked through for duals.
const MAX_VARIATIONS: usize = 1000;

/// Some play, and the moves that go on from it.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Continuation {
    /// The moves so far.
    pub line: Vec<Move>,
    /// Each move that then reaches the aim in time.
    pub moves: Vec<Move>,
}

/// A problem, as a composer judges it. It displays as a magazine would print it.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Review {
    /// Whether it has one solution, and of the full length. Duals in forced play do not count.
    pub is_sound: bool,
    /// The first moves that solve it, besides the key.
    pub cooks: Vec<Move>,
    /// The first moves that solve it in fewer moves.
    pub short: Vec<Move>,
    /// The places in the main variations where several moves go on.
    pub duals: Vec<Continuation>,
    /// What the key threatens.
    pub threats: Vec<Move>,
    /// Whether the key neither checks nor threatens.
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

/// A [`Continuation`] in raw moves.
#[derive(Clone)]
struct Branch {
    line: Vec<RawMove>,
    moves: Vec<RawMove>,
}

impl Branch {
    fn continuation(&self, root: &Position) -> Continuation {
        let end = self.line.iter().fold(*root, |position, &mv| position.apply(mv));
        let moves = self.moves.iter().map(|&mv| end.to_move(mv)).collect();
        Continuation { line: root.to_line(&self.line), moves }
    }

    /// Such as `1...Bc7 2.Rxa7#/Rb6#`. The first player's moves are numbered, whatever his colour.
    /// `root` is `first_ply` plies into the play, and the first `hidden` moves are left out.
    fn spell(&self, root: &Position, first_ply: usize, hidden: usize) -> String {
        let mut position = *root;
        let mut text = String::new();
        let steps = self.line.iter().map(std::slice::from_ref).chain([&self.moves[..]]);
        for (index, moves) in steps.filter(|moves| !moves.is_empty()).enumerate() {
            let ply = first_ply + index;
            if index >= hidden {
                let number = match ply % 2 {
                    0 => format!("{}.", ply / 2 + 1),
                    _ if index == hidden => format!("{}...", ply / 2 + 1),
                    _ => String::new(),
                };
                let names: Vec<String> = moves.iter().map(|&mv| position.raw_san(mv)).collect();
                text += &format!(" {number}{}", names.join("/"));
            }
            position = position.apply(moves[0]);
        }
        text.trim_start().into()
    }
}

fn section(title: &str, lines: impl IntoIterator<Item = String>) -> String {
    let lines: String = lines.into_iter().map(|line| format!("  {line}\n")).collect();
    if lines.is_empty() { lines } else { format!("{title}\n{lines}") }
}

impl Review {
    /// Puts the verdict above the play, and the flaws below it.
    fn lay_out(
        &mut self,
        root: &Position,
        has_solution: bool,
        play: &str,
        duals: &[Branch],
    ) -> Result<()> {
        let verdict = match (self.short.is_empty(), self.cooks.is_empty()) {
            _ if self.is_sound && duals.is_empty() => "Sound",
            _ if self.is_sound => "Sound, with duals",
            (false, _) => "Unsound: it has a short solution",
            _ if !has_solution => "Unsound: it has no solution",
            (_, false) => "Unsound: it is cooked",
            _ => "Unsound: it has duals",
        };
        self.layout = format!("{verdict}\n{play}");
        for (title, moves) in [("Cooks:", &self.cooks), ("Short solutions:", &self.short)] {
            let names = moves.iter().map(|&mv| Ok(format!("1.{}", root.san(mv)?)));
            self.layout += &section(title, names.collect::<Result<Vec<_>>>()?);
        }
        self.layout += &section("Duals:", duals.iter().map(|dual| dual.spell(root, 0, 0)));
        self.duals = duals.iter().map(|dual| dual.continuation(root)).collect();
        Ok(())
    }

    /// Adds the moves that fail to exactly one defence.
    pub(crate) fn add_tries(&mut self, root: &Position, tries: &[(RawMove, RawMove)]) {
        let spell = |&(mv, defence): &(RawMove, RawMove)| {
            format!("1.{}? {}!", root.raw_san(mv), root.apply(mv).raw_san(defence))
        };
        self.tries = tries.iter().map(|&found| Try::of(root, found)).collect();
        self.layout += &section("Tries:", tries.iter().map(spell));
    }
}

/// The moves that reach the aim within `moves`, themselves included.
fn solving_moves(solver: &Solver, position: &Position, moves: u8) -> Proved<Vec<RawMove>> {
    let mut found = Vec::new();
    for mv in position.raw_moves().into_iter().filter(|_| moves > 0) {
        if solver.loses(&position.apply(mv), moves - 1)? {
            found.push(mv);
        }
    }
    Ok(found)
}

/// What the attacker could do within `moves` if the defender, who is to move, passed.
fn threats(solver: &Solver, position: &Position, moves: u8) -> Proved<Vec<RawMove>> {
    if position.is_check() {
        Ok(Vec::new())
    } else {
        solving_moves(solver, &position.passed(), moves)
    }
}

/// Collects the main variations after `line`: the defences that parry any threat, and hold out
/// longest. It follows each for as long as the answer is unique.
fn main_variations(
    solver: &Solver,
    (position, line): (&Position, &[RawMove]),
    moves: u8,
    found: &mut Vec<Branch>,
) -> Proved<()> {
    let threats = threats(solver, position, moves)?;
    for defence in position.raw_moves().into_iter().filter(|_| moves > 0) {
        let next = position.apply(defence);
        if found.len() >= MAX_VARIATIONS || solver.mates(&next, moves - 1)? {
            continue;
        }
        let answers = solving_moves(solver, &next, moves)?;
        if answers.iter().any(|answer| threats.contains(answer)) {
            continue;
        }
        found.push(Branch { line: [line, &[defence]].concat(), moves: answers.clone() });
        if let [answer] = answers[..] {
            let line = [line, &[defence, answer]].concat();
            main_variations(solver, (&next.apply(answer), &line), moves - 1, found)?;
        }
    }
    Ok(())
}

/// `keys` are all that solve within `moves`. The key is the one `intended`, or else the first of
/// the greatest length.
pub fn review_forced(
    solver: &Solver,
    root: &Position,
    moves: u8,
    keys: &[(RawMove, u8)],
    intended: Option<RawMove>,
) -> Result<Review> {
    let key = keys.iter().min_by_key(|&&(mv, length)| (Some(mv) != intended, !length)).copied();
    let mut review =
        Review { is_sound: matches!(keys, [(_, length)] if *length == moves), ..Review::default() };
    for &(mv, length) in keys {
        review.cooks.extend((key != Some((mv, length))).then(|| root.to_move(mv)));
        review.short.extend((length < moves).then(|| root.to_move(mv)));
    }

    let passed = root.passed();
    let mut set_play = Vec::new();
    for defence in if root.is_check() { Vec::new() } else { passed.raw_moves() } {
        let answers = solving_moves(solver, &passed.apply(defence), moves - 1)?;
        set_play
            .extend((!answers.is_empty()).then(|| Branch { line: vec![defence], moves: answers }));
    }
    review.set_play = set_play.iter().map(|branch| branch.continuation(&passed)).collect();
    let mut play = section("Set play:", set_play.iter().map(|branch| branch.spell(&passed, 1, 0)));

    let mut variations = Vec::new();
    if let Some((key, length)) = key {
        let next = root.apply(key);
        let threats = Branch { line: Vec::new(), moves: threats(solver, &next, length - 1)? };
        review.threats = threats.continuation(&next.passed()).moves;
        review.is_zugzwang = threats.moves.is_empty() && !next.is_check() && next.count_moves() > 0;
        play += &format!("1.{}!", root.raw_san(key));
        if review.is_zugzwang {
            play += " zugzwang";
        } else if !threats.moves.is_empty() {
            play += &format!(" threat: {}", threats.spell(&next.passed(), 2, 0));
        }
        play.push('\n');
        main_variations(solver, (&next, &[key]), length - 1, &mut variations)?;
        for branch in &variations {
            let hidden = branch.line.len() - 1;
            play +=
                &format!("{:indent$}{}\n", "", branch.spell(root, 0, hidden), indent = hidden + 1);
        }
    }
    variations.retain(|branch| branch.moves.len() > 1);
    review.lay_out(root, key.is_some(), &play, &variations)?;
    Ok(review)
}

/// The play from the position after a key: each defence, and the answers to it within `moves`.
pub fn review_after_key(solver: &Solver, root: &Position, moves: u8) -> Result<Review> {
    let mut review = Review { is_sound: true, ..Review::default() };
    let threats = Branch { line: Vec::new(), moves: threats(solver, root, moves)? };
    review.threats = threats.continuation(&root.passed()).moves;
    review.is_zugzwang = threats.moves.is_empty() && !root.is_check();
    for defence in root.raw_moves() {
        let answers = solving_moves(solver, &root.apply(defence), moves)?;
        let branch = Branch { line: vec![defence], moves: answers };
        review.layout += &format!("{}\n", branch.spell(root, 1, 0));
        review.duals.extend((branch.moves.len() > 1).then(|| branch.continuation(root)));
    }
    Ok(review)
}

/// `short` is the shortest solution, if there is one below the full length.
pub fn review_helped(
    root: &Position,
    proof: &HelpedProof,
    short: &HelpedProof,
    set_play: &HelpedProof,
) -> Result<Review> {
    let passed = root.passed();
    let mut review = Review {
        is_sound: proof.solutions == 1 && short.solutions == 0,
        cooks: proof.keys.iter().skip(1).copied().collect(),
        short: short.keys.clone(),
        ..Review::default()
    };
    let mut spelled = Vec::new();
    for line in &set_play.lines {
        let mut line = passed.to_raw_line(line)?;
        let moves = line.pop().into_iter().collect();
        let branch = Branch { line, moves };
        spelled.push(branch.spell(&passed, 1, 0));
        review.set_play.push(branch.continuation(&passed));
    }
    let lines =
        proof.lines.iter().map(|line| root.to_raw_line(line)).collect::<Result<Vec<_>>>()?;
    let mut duals = Vec::new();
    for shared in 1..lines.first().map_or(0, Vec::len) {
        for same in lines.chunk_by(|one, next| one[..shared] == next[..shared]) {
            let mut moves: Vec<RawMove> = same.iter().map(|line| line[shared]).collect();
            moves.dedup();
            duals.extend(
                (moves.len() > 1).then(|| Branch { line: same[0][..shared].to_vec(), moves }),
            );
        }
    }
    review.lay_out(root, proof.solutions > 0, &section("Set play:", spelled), &duals)?;
    Ok(review)
}

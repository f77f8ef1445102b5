//! The solution tree: every defence, and every quickest answer to it.

use base::error::{Error, Result};
use base::fs::output::OutputKind;
use base::message::Remedy;
use base::sort::cold_sort;
use chess::{Color, Move, Position, RawMove};
use formats::pgn::{SOFTWARE_TAG, write_game};
use formats::scoresheet::Scoresheet;

use super::continuation::with_turn_of;
use super::{Aim, Solver};

const MAX_NODES: usize = 50_000;
/// The key, each defence, and the answers.
pub const USUAL_PLIES: u32 = 3;
const SOFTWARE: &str = "uniqpos solve";
pub const KIND: OutputKind =
    OutputKind::new("a solution that we have written", &["pgn"]).stamped(SOFTWARE, 0);

#[derive(Clone, Debug)]
struct Node {
    san: String,
    /// The longest resistance comes first, so first children make the main line.
    children: Vec<Node>,
    /// None for the pass between two moves of a series.
    mv: Option<Move>,
    /// The attacker's moves that are still needed after this one.
    left: u8,
}

/// The keys of a mate, every defence, and every quickest answer to it.
#[derive(Clone, Debug)]
pub struct SolutionTree {
    root: Position,
    aim: Aim,
    keys: Vec<Node>,
}

struct Grower<'a> {
    solver: &'a Solver<'a>,
    room: usize,
}

impl Grower<'_> {
    fn node(
        &mut self,
        position: &Position,
        mv: RawMove,
        left: u8,
        mut children: Vec<Node>,
    ) -> Result<Node> {
        self.room = self.room.checked_sub(1).ok_or_else(|| {
            Error::input(format!("the solution tree has over {MAX_NODES} moves"))
                .with(Remedy::SmallerTree)
        })?;
        cold_sort(&mut children, |child| (std::cmp::Reverse(child.left), child.san.clone()));
        Ok(Node { san: position.raw_san(mv), children, mv: Some(position.to_move(mv)), left })
    }

    /// An attacker's move after which mate takes `left` more, shown to `plies` with itself.
    fn attack(&mut self, position: &Position, mv: RawMove, left: u8, plies: u32) -> Result<Node> {
        let next = position.apply(mv);
        let mut defences = Vec::new();
        for defence in self.solver.aim.defences(&next).into_iter().filter(|_| plies > 1) {
            let after = next.apply(defence);
            let mut answers = Vec::new();
            let length = self.solver.shortest(&after, left)?.unwrap_or(left);
            for answer in after.raw_moves().into_iter().filter(|_| plies > 2) {
                if self.solver.loses(&after.apply(answer), length - 1)? {
                    answers.push(self.attack(&after, answer, length - 1, plies - 2)?);
                }
            }
            defences.push(self.node(&next, defence, length, answers)?);
        }
        self.node(position, mv, left, defences)
    }
}

impl SolutionTree {
    pub(crate) fn grow(
        solver: &Solver,
        root: &Position,
        keys: &[(RawMove, u8)],
        plies: u32,
    ) -> Result<SolutionTree> {
        let mut grower = Grower { solver, room: MAX_NODES };
        let plies =
            if solver.aim.ends_with_defence() { plies.saturating_add(plies % 2) } else { plies };
        let keys = keys
            .iter()
            .filter(|_| plies > 0)
            .map(|&(mv, length)| grower.attack(root, mv, length - 1, plies));
        Ok(SolutionTree { root: *root, aim: solver.aim, keys: keys.collect::<Result<_>>()? })
    }

    /// The tree of one line that ends in mate.
    pub(crate) fn of_line(root: &Position, line: &[RawMove]) -> SolutionTree {
        fn nodes(position: &Position, line: &[RawMove]) -> Vec<Node> {
            let Some((&mv, rest)) = line.split_first() else { return Vec::new() };
            let children = nodes(&position.apply(mv), rest);
            vec![Node {
                san: position.raw_san(mv),
                children,
                mv: Some(position.to_move(mv)),
                left: 0,
            }]
        }
        SolutionTree { root: *root, aim: Aim::Mate, keys: nodes(root, line) }
    }

    /// The tree of some lines of helped play, in which those that start alike are together.
    pub(crate) fn of_lines(root: &Position, lines: &[Vec<Move>]) -> Result<SolutionTree> {
        fn nodes(position: &Position, lines: &[Vec<Move>], ply: usize) -> Result<Vec<Node>> {
            let first = lines.first().and_then(|line| line.get(ply));
            if first.is_some_and(|&mv| with_turn_of(mv, position) != *position) {
                let children = nodes(&position.passed(), lines, ply)?;
                return Ok(vec![Node { san: "--".into(), children, mv: None, left: 0 }]);
            }
            let mut found = Vec::new();
            for alike in lines.chunk_by(|one, next| one.get(ply) == next.get(ply)) {
                let Some(&mv) = alike[0].get(ply) else { continue };
                let children = nodes(&position.play(mv)?, alike, ply + 1)?;
                found.push(Node { san: position.san(mv)?, children, mv: Some(mv), left: 0 });
            }
            Ok(found)
        }
        Ok(SolutionTree { root: *root, aim: Aim::Mate, keys: nodes(root, lines, 0)? })
    }

    /// The number before a move `ply` half-moves from the root.
    fn number(&self, ply: usize) -> String {
        let ply = ply + usize::from(self.root.turn == Color::Black);
        format!("{}{}", ply / 2 + 1, if ply.is_multiple_of(2) { "." } else { "..." })
    }

    /// One move a line, indented by depth.
    pub fn outline(&self) -> String {
        let mut text = String::new();
        let mut open: Vec<_> = self.keys.iter().rev().map(|key| (key, 0)).collect();
        while let Some((node, ply)) = open.pop() {
            text += &format!("{:indent$}{}{}", "", self.number(ply), node.san, indent = 2 * ply);
            if node.children.is_empty() && node.left > 0 {
                let aim = self.aim.to_string().to_lowercase();
                text += &format!("  (and {aim} in {} more)", node.left);
            }
            text.push('\n');
            open.extend(node.children.iter().rev().map(|child| (child, ply + 1)));
        }
        text
    }

    /// One game, with every other line as a variation.
    pub fn pgn(&self, event: &str) -> String {
        let mut tags = Scoresheet::from(self.root).pgn_tags();
        tags.extend([("Event".into(), event.into()), (SOFTWARE_TAG.into(), SOFTWARE.into())]);
        let mut words = Vec::new();
        self.variations(&self.keys, 0, &mut words);
        write_game(&tags, &words)
    }

    fn variations(&self, nodes: &[Node], ply: usize, words: &mut Vec<String>) {
        let Some((main, others)) = nodes.split_first() else { return };
        words.push(format!("{} {}", self.number(ply), main.san));
        for other in others {
            words.push("(".into());
            self.variations(std::slice::from_ref(other), ply, words);
            words.push(")".into());
        }
        self.variations(&main.children, ply + 1, words);
    }

    /// The first key, the longest defence to it, and so on.
    pub fn main_line(&self) -> Vec<Move> {
        let nodes = std::iter::successors(self.keys.first(), |node| node.children.first());
        nodes.filter_map(|node| node.mv).collect()
    }
}

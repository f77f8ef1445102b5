//! How a book's positions lead to each other.

use super::index::{BookIndex, Indexed};
use crate::chess::{Position, RawMove};
use crate::error::{Error, Result};
use crate::message::Remedy;
use crate::runtime::{Context, SharedUse};

/// With what an audit keeps for it.
const BYTES_PER_POSITION: u64 = 48;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Parent {
    Unreached,
    /// The start position, whether the book has it or not.
    Start,
    /// No line from the start position leads here.
    None,
    Position(u32),
}

#[derive(Clone, Copy)]
struct Vertex {
    parent: Parent,
    ply: u32,
}

/// A shortest way to each position.
pub struct BookGraph<'a> {
    context: &'a Context,
    pub index: &'a BookIndex,
    vertices: Vec<Vertex>,
    /// Every position, each after its parent.
    order: Vec<u32>,
    /// The positions from which the book does not go on, each after its weight.
    pub exits: Vec<(u128, u32)>,
}

impl<'a> BookGraph<'a> {
    pub fn explore(context: &'a Context, index: &'a BookIndex) -> Result<BookGraph<'a>> {
        if u64::from(index.len) * BYTES_PER_POSITION > context.budget.shared(SharedUse::BookGraph) {
            let cause = format!(
                "following the lines of {} positions takes about 100 bytes for each",
                index.len
            );
            return Err(Error::input(cause).with(Remedy::MoreMemory));
        }
        let vertices = vec![Vertex { parent: Parent::Unreached, ply: 0 }; index.len as usize];
        let mut graph =
            BookGraph { context, index, vertices, order: Vec::new(), exits: Vec::new() };
        let first_steps = match index.find(&Position::START)? {
            Some(start) => vec![(Vec::new(), start)],
            None => graph.steps(&Position::START)?,
        };
        for (line, next) in first_steps {
            graph.reach(next.number, Vertex { parent: Parent::Start, ply: line.len() as u32 });
        }
        graph.spread(0)?;

        // Games from other positions, and lines that a filter has cut off, start where nothing
        // leads. Only what goes in a circle has no such start.
        let mut is_entered = vec![false; index.len as usize];
        for number in
            (0..index.len).filter(|&it| graph.vertices[it as usize].parent == Parent::Unreached)
        {
            for (_, next) in graph.steps(&index.get(number)?.position)? {
                is_entered[next.number as usize] = true;
            }
        }
        for takes_entered in [false, true] {
            for number in (0..index.len).filter(|&it| is_entered[it as usize] == takes_entered) {
                let known = graph.order.len();
                graph.reach(number, Vertex { parent: Parent::None, ply: 0 });
                graph.spread(known)?;
            }
        }
        Ok(graph)
    }

    fn reach(&mut self, number: u32, vertex: Vertex) {
        if self.vertices[number as usize].parent == Parent::Unreached {
            self.vertices[number as usize] = vertex;
            self.order.push(number);
        }
    }

    /// Goes breadth first, from the `next`th position of the order on.
    fn spread(&mut self, mut next: usize) -> Result<()> {
        while let Some(&number) = self.order.get(next) {
            let from = self.index.get(number)?;
            let steps = self.steps(&from.position)?;
            if steps.is_empty() {
                self.exits.push((from.results.weight(), number));
            }
            for (line, to) in steps {
                let ply = self.ply(number) + line.len() as u32;
                self.reach(to.number, Vertex { parent: Parent::Position(number), ply });
            }
            next += 1;
        }
        Ok(())
    }

    /// The book positions that follow. In a book of one side's moves, any move of the other comes first.
    fn steps(&self, position: &Position) -> Result<Vec<(Vec<RawMove>, Indexed)>> {
        self.context.check()?;
        if self.index.only_turn != Some(position.turn) {
            return Ok(self
                .index
                .moves(position)?
                .into_iter()
                .map(|(mv, to)| (vec![mv], to))
                .collect());
        }
        let mut steps = Vec::new();
        for first in position.raw_moves() {
            let answers = self.index.moves(&position.apply(first))?;
            steps.extend(answers.into_iter().map(|(mv, to)| (vec![first, mv], to)));
        }
        Ok(steps)
    }

    /// The length of a shortest line to a position.
    pub fn ply(&self, number: u32) -> u32 {
        self.vertices[number as usize].ply
    }

    /// Where a shortest line to a position starts, and its moves.
    pub fn line(&self, mut number: u32) -> Result<(Position, Vec<RawMove>)> {
        let mut line = Vec::new();
        loop {
            let parent = self.vertices[number as usize].parent;
            let from = match parent {
                Parent::Position(parent) => self.index.get(parent)?.position,
                Parent::Start if self.ply(number) > 0 => Position::START,
                _ => return Ok((self.index.get(number)?.position, line)),
            };
            let step = self.steps(&from)?.into_iter().find(|(_, to)| to.number == number);
            line.splice(0..0, step.into_iter().flat_map(|(moves, _)| moves));
            let Parent::Position(parent) = parent else { return Ok((from, line)) };
            number = parent;
        }
    }

    /// Also marks each position from which the book leads only to marked ones.
    pub fn mark_dead_ends(&self, is_marked: &mut [bool]) -> Result<()> {
        let mut has_changed = is_marked.contains(&true);
        while std::mem::take(&mut has_changed) {
            for &number in self.order.iter().rev() {
                if is_marked[number as usize] {
                    continue;
                }
                let steps = self.steps(&self.index.get(number)?.position)?;
                if !steps.is_empty() && steps.iter().all(|(_, to)| is_marked[to.number as usize]) {
                    is_marked[number as usize] = true;
                    has_changed = true;
                }
            }
        }
        Ok(())
    }
}

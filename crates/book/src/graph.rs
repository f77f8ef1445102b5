//! How a book's positions lead to each other. It is kept on disk, so a book may be of any size.

use base::error::Result;
use base::fs::scratch::DiskList;
use base::runtime::Context;
use bytemuck::{Pod, Zeroable};
use chess::{Position, RawMove};

use super::Standing;
use super::index::{BookIndex, IndexedMove};

/// In place of a position's number: the start position, in a book that does not have it.
pub const START: u32 = u32::MAX;

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Vertex {
    /// One more than the length of a shortest line, and so 0 until it is reached.
    rank: u32,
    /// The position before it on that line, if the line has a move.
    parent: u32,
}

/// A way from one book position to the next.
pub struct Step {
    /// The move that comes first, if the book lacks it. It may have only one side's moves.
    pub reply: Option<RawMove>,
    /// The position that the book's move is made in.
    pub before: Position,
    pub made: IndexedMove,
}

impl Step {
    /// Whether the book would play it.
    pub fn is_played(&self) -> bool {
        self.made.standing != Standing::Transposes
    }

    pub fn line(&self) -> impl Iterator<Item = RawMove> + use<> {
        self.reply.into_iter().chain([self.made.mv])
    }
}

/// A shortest way to each position, by moves that are played.
pub struct BookGraph<'a> {
    context: &'a Context,
    pub index: &'a BookIndex,
    vertices: DiskList<Vertex>,
    /// Every position, each after its parent.
    pub order: DiskList<u32>,
    coverage: Coverage,
}

/// Which positions a graph reaches, and how.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Coverage {
    /// Those on lines from the start position, or from another in which games start.
    Openings,
    /// All of them, from wherever their lines start.
    All,
    /// The same, where a line may leave the book for one move.
    AcrossGaps,
}

impl<'a> BookGraph<'a> {
    pub fn explore(
        context: &'a Context,
        index: &'a BookIndex,
        coverage: Coverage,
    ) -> Result<BookGraph<'a>> {
        let vertices = index.scratch.list("vertices")?.with_len(index.len.into())?;
        let order = index.scratch.list("order")?;
        let mut graph = BookGraph { context, index, vertices, order, coverage };
        match index.find(&Position::START)? {
            Some(start) => graph.reach(start.number, Vertex { rank: 1, parent: 0 })?,
            None => graph.order.push(START)?,
        }
        graph.spread(0)?;
        if graph.order.len() > u64::from(index.len) {
            return Ok(graph);
        }

        if coverage == Coverage::Openings {
            let known = graph.order.len();
            for number in 0..index.len {
                if index.get(number)?.is_start {
                    graph.reach(number, Vertex { rank: 1, parent: 0 })?;
                }
            }
            return graph.spread(known).map(|()| graph);
        }

        // Games from other positions, and lines that a filter has cut off, start where nothing
        // leads. Only what goes in a circle has no such start.
        let mut is_entered = index.scratch.list::<u8>("entered")?.with_len(index.len.into())?;
        for number in 0..index.len {
            if graph.vertex(number)?.rank == 0 {
                for step in graph.played_steps(number)? {
                    is_entered.set(step.made.to.number.into(), 1)?;
                }
            }
        }
        for wanted in [0, 1] {
            for number in 0..index.len {
                if is_entered.get(number.into())? == wanted {
                    let known = graph.order.len();
                    graph.reach(number, Vertex { rank: 1, parent: 0 })?;
                    graph.spread(known)?;
                }
            }
        }
        Ok(graph)
    }

    fn vertex(&self, number: u32) -> Result<Vertex> {
        if number == START {
            Ok(Vertex { rank: 1, parent: 0 })
        } else {
            self.vertices.get(number.into())
        }
    }

    fn reach(&mut self, number: u32, vertex: Vertex) -> Result<()> {
        if self.vertex(number)?.rank == 0 {
            self.vertices.set(number.into(), vertex)?;
            self.order.push(number)?;
        }
        Ok(())
    }

    /// Goes breadth first, from the `next`th position of the order on.
    fn spread(&mut self, mut next: u64) -> Result<()> {
        while next < self.order.len() {
            let parent = self.order.get(next)?;
            for step in self.played_steps(parent)? {
                let rank = self.vertex(parent)?.rank + step.line().count() as u32;
                self.reach(step.made.to.number, Vertex { rank, parent })?;
            }
            next += 1;
        }
        Ok(())
    }

    pub fn position(&self, number: u32) -> Result<Position> {
        Ok(if number == START { Position::START } else { self.index.get(number)?.position })
    }

    /// The ways on from a position, with those that only transpose.
    pub fn steps(&self, number: u32) -> Result<Vec<Step>> {
        self.context.check()?;
        let position = self.position(number)?;
        let mut replies = vec![None];
        if self.coverage == Coverage::AcrossGaps || self.index.only_turn == Some(position.turn) {
            for mv in position.raw_moves() {
                if self.index.find(&position.apply(mv))?.is_none() {
                    replies.push(Some(mv));
                }
            }
        }
        let mut steps = Vec::new();
        for reply in replies {
            let before = reply.map_or(position, |mv| position.apply(mv));
            let moves = self.index.moves(&before)?.into_iter();
            steps.extend(moves.map(|made| Step { reply, before, made }));
        }
        Ok(steps)
    }

    pub fn played_steps(&self, number: u32) -> Result<Vec<Step>> {
        Ok(self.steps(number)?.into_iter().filter(Step::is_played).collect())
    }

    /// The length of a shortest line to a position.
    pub fn ply(&self, number: u32) -> Result<u32> {
        Ok(self.vertex(number)?.rank - 1)
    }

    /// Where a shortest line to a position starts, and its moves.
    pub fn line(&self, mut number: u32) -> Result<(Position, Vec<RawMove>)> {
        let mut line = Vec::new();
        while let Vertex { rank: 2.., parent } = self.vertex(number)? {
            let steps = self.played_steps(parent)?;
            let step = steps.iter().find(|step| step.made.to.number == number);
            line.splice(0..0, step.into_iter().flat_map(Step::line));
            number = parent;
        }
        Ok((self.position(number)?, line))
    }
}

//! Where lines of helped play end, and who moves on the way.

use chess::{Position, RawMove};

use crate::HelpedAim;
use crate::last_move::mates_at_once;

#[derive(Clone, Copy, Debug)]
pub enum End {
    Mate,
    Stalemate,
    /// A mate by a side that has no other kind of move.
    Selfmate,
    /// A mate, where each side must mate as soon as it can.
    Reflexmate,
    /// This placement, with any rights.
    Diagram(Position),
    Position(Position),
}

#[derive(Clone, Copy, Debug)]
pub struct Goal {
    pub end: End,
    /// For a series: the plies that follow it.
    plies_after_series: Option<u32>,
}

/// The rest of a line, as the side sees it that makes the last move. That side is `us`.
#[derive(Clone, Copy)]
pub struct Finale {
    pub position: Position,
    pub our_moves: u32,
    pub their_moves: u32,
}

impl Goal {
    pub fn of(aim: HelpedAim, diagram: &Position) -> Goal {
        use HelpedAim::*;
        let end = match aim {
            Mate | SeriesMate | SeriesHelpmate => End::Mate,
            Stalemate | SeriesStalemate | SeriesHelpStalemate => End::Stalemate,
            Selfmate | SeriesSelfmate => End::Selfmate,
            Reflexmate => End::Reflexmate,
            Diagram => End::Diagram(diagram.without_rights()),
        };
        Goal { end, plies_after_series: aim.plies_after_series() }
    }

    pub fn of_position(position: &Position) -> Goal {
        Goal { end: End::Position(*position), plies_after_series: None }
    }

    /// The plies at the end of a line among which nobody chooses.
    #[inline(always)]
    pub fn forced_plies(&self) -> u32 {
        matches!(self.end, End::Selfmate | End::Reflexmate).into()
    }

    /// Whether the side to move must mate, and so ends the play too soon.
    #[inline(always)]
    pub fn ends_early(&self, position: &Position) -> bool {
        matches!(self.end, End::Reflexmate) && mates_at_once(position)
    }

    /// The position after a move that leaves some plies. `None` for a check within a series.
    #[inline(always)]
    pub fn after(&self, position: &Position, mv: RawMove, left: u32) -> Option<Position> {
        let next = position.apply(mv);
        match self.plies_after_series {
            Some(after) if left > after => (!next.is_check()).then(|| next.passed()),
            _ => Some(next),
        }
    }

    /// `plies` is not 0.
    #[inline(always)]
    pub fn finale(&self, position: &Position, plies: u32) -> Finale {
        let (our_moves, is_our_turn) = match self.plies_after_series {
            None => (plies.div_ceil(2), plies % 2 == 1),
            Some(0) => (plies, true),
            Some(after) => (after, plies == after),
        };
        let position = if is_our_turn { *position } else { position.passed() };
        Finale { position, our_moves, their_moves: plies - our_moves }
    }
}

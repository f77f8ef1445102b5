//! Where lines of helped play end, and who moves on the way.

use chess::reach::may_reach_by;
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
            Reflexmate | SeriesReflexmate => End::Reflexmate,
            Diagram | SeriesDiagram => End::Diagram(diagram.without_rights()),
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

    /// The moves in so many plies: of the side that does not make the last, and of the one that does.
    #[inline(always)]
    pub fn moves_left(&self, plies: u32) -> [u8; 2] {
        let of_last = match self.plies_after_series {
            None => plies.div_ceil(2),
            Some(0) => plies,
            Some(after) => after.min(plies),
        };
        [(plies - of_last) as u8, of_last as u8]
    }

    /// False only if a target is certainly out of reach.
    #[inline(always)]
    pub fn may_reach(&self, position: &Position, target: &Position, plies: u32) -> bool {
        let of_other = if self.plies_after_series.is_some() { 0 } else { plies / 2 };
        may_reach_by(position, target, [plies - of_other, of_other])
    }

    /// `plies` is not 0.
    #[inline(always)]
    pub fn finale(&self, position: &Position, plies: u32) -> Finale {
        let is_our_turn = match self.plies_after_series {
            None => plies % 2 == 1,
            Some(after) => after == 0 || plies == after,
        };
        let position = if is_our_turn { *position } else { position.passed() };
        let [their_moves, our_moves] = self.moves_left(plies).map(u32::from);
        Finale { position, our_moves, their_moves }
    }
}

//! How well a player has played, by what his moves gave away.

use formats::uci::Score;
use serde::Serialize;

/// The centipawns at which a side expects 73% of the point.
const SCORE_SCALE: f64 = 270.0;

/// The share of the point that a side expects.
fn expectation(score: Score) -> f64 {
    1.0 / (1.0 + (-f64::from(score.centipawns()) / SCORE_SCALE).exp())
}

/// What one move gives away.
#[derive(Clone, Copy, Default)]
pub struct Loss {
    pub share_of_point: f64,
    centipawns: u32,
}

impl Loss {
    /// `after` is the other side's score.
    pub fn between(before: Score, after: Score) -> Loss {
        let share_of_point = (expectation(before) - expectation(after.before_move())).max(0.0);
        Loss { share_of_point, centipawns: before.loss_to(after) }
    }

    /// From 0 to 100, on the curve that Lichess publishes.
    fn accuracy(self) -> f64 {
        (103.1668 * (-4.354 * self.share_of_point).exp() - 3.1669).clamp(0.0, 100.0)
    }
}

/// The sums over some moves.
#[derive(Clone, Copy, Default)]
pub struct Losses {
    moves: u64,
    accuracy: f64,
    centipawns: u64,
}

impl Losses {
    pub fn add(&mut self, loss: Loss) {
        self.absorb(Losses {
            moves: 1,
            accuracy: loss.accuracy(),
            centipawns: loss.centipawns.into(),
        });
    }

    pub fn absorb(&mut self, other: Losses) {
        self.moves += other.moves;
        self.accuracy += other.accuracy;
        self.centipawns += other.centipawns;
    }

    /// `None` without a move.
    pub fn of_player(self, name: &str) -> Option<PlayerSummary> {
        let mean = |sum: f64| (10.0 * sum / self.moves as f64).round() / 10.0;
        (self.moves > 0).then(|| PlayerSummary {
            name: name.into(),
            accuracy: mean(self.accuracy),
            average_loss_cp: mean(self.centipawns as f64),
            moves: self.moves,
        })
    }
}

/// How well a player has played. It displays as one line.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct PlayerSummary {
    /// The name in the game's tag, or else the colour.
    pub name: String,
    /// The mean accuracy of the moves, from 0 to 100.
    pub accuracy: f64,
    /// The centipawns that a move has lost, on average. Scores count up to ten pawns.
    pub average_loss_cp: f64,
    /// The moves that were judged.
    pub moves: u64,
}

impl std::fmt::Display for PlayerSummary {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let PlayerSummary { name, accuracy, average_loss_cp, .. } = self;
        write!(f, "{name}: accuracy {accuracy}%, average loss {average_loss_cp} centipawns")
    }
}

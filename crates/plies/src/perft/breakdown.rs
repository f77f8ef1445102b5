//! The last ply's moves by kind, as the Chess Programming Wiki and The Grand Chess Tree tabulate them.

use base::fs::sealed::Decimal;
use serde::{Serialize, Serializer};

use super::Tally;

/// The move sequences of one length, by what their last move is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Breakdown {
    /// All of them: the perft.
    pub nodes: u128,
    /// Captures, en passant included.
    pub captures: u128,
    /// Captures en passant.
    pub en_passant: u128,
    /// Castling moves.
    pub castles: u128,
    /// Promotions.
    pub promotions: u128,
    /// Checks, mates included.
    pub checks: u128,
    /// Checks by one man that did not move, and that are no mate.
    pub discovered: u128,
    /// Checks by two men that are no mate.
    pub double: u128,
    /// Checkmates.
    pub mates: u128,
    /// The checks and the mates, by the men that give them. A count that was begun before version
    /// 0.4 does not have them.
    pub kinds: Option<CheckKinds>,
}

/// Checks that are no mate, and mates, by the men that give them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct CheckKinds {
    /// Checks by the man that moved alone. A castling rook has moved.
    pub direct_checks: u128,
    /// Checks by one man that did not move.
    pub single_discovered_checks: u128,
    /// Checks by both of those.
    pub direct_discovered_checks: u128,
    /// Checks by two men that did not move, which takes a capture en passant.
    pub double_discovered_checks: u128,
    /// Mates by the man that moved alone.
    pub direct_mates: u128,
    /// Mates by one man that did not move.
    pub single_discovered_mates: u128,
    /// Mates by both of those.
    pub direct_discovered_mates: u128,
    /// Mates by two men that did not move.
    pub double_discovered_mates: u128,
}

impl Breakdown {
    /// Each count but the nodes, with the name of its field.
    pub fn named(&self) -> Vec<(&'static str, u128)> {
        let mut named = vec![
            ("captures", self.captures),
            ("en_passant", self.en_passant),
            ("castles", self.castles),
            ("promotions", self.promotions),
            ("checks", self.checks),
            ("discovered", self.discovered),
            ("double", self.double),
            ("mates", self.mates),
        ];
        if let Some(kinds) = self.kinds {
            named.extend([
                ("direct_checks", kinds.direct_checks),
                ("single_discovered_checks", kinds.single_discovered_checks),
                ("direct_discovered_checks", kinds.direct_discovered_checks),
                ("double_discovered_checks", kinds.double_discovered_checks),
                ("direct_mates", kinds.direct_mates),
                ("single_discovered_mates", kinds.single_discovered_mates),
                ("direct_discovered_mates", kinds.direct_discovered_mates),
                ("double_discovered_mates", kinds.double_discovered_mates),
            ]);
        }
        named
    }
}

/// As an object of the [`Breakdown::named`] counts, in decimal strings.
impl Serialize for Breakdown {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.named().into_iter().map(|(name, count)| (name, Decimal(count))))
    }
}

impl From<&Tally> for Breakdown {
    fn from(tally: &Tally) -> Breakdown {
        let kinds = tally.kinds().map(|kinds| CheckKinds {
            direct_checks: kinds[0],
            single_discovered_checks: kinds[1],
            direct_discovered_checks: kinds[2],
            double_discovered_checks: kinds[3],
            direct_mates: kinds[4],
            single_discovered_mates: kinds[5],
            direct_discovered_mates: kinds[6],
            double_discovered_mates: kinds[7],
        });
        let [nodes, captures, en_passant, castles, promotions, checks, discovered, double, mates] =
            tally.columns;
        Breakdown {
            nodes,
            captures,
            en_passant,
            castles,
            promotions,
            checks,
            discovered,
            double,
            mates,
            kinds,
        }
    }
}

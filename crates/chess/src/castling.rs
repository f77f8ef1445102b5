//! The two ways of reading and writing castling.

/// How castling is spelled. The rules are the same.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Castling {
    /// `KQkq` mean the corner rooks, and UCI gives the king's destination.
    #[default]
    Standard,
    /// `KQkq` mean the outermost rooks, and UCI has the king take his rook.
    Chess960,
}

impl Castling {
    /// Chess960 if `flag` is set, and else standard.
    pub fn chess960_if(flag: bool) -> Castling {
        if flag { Castling::Chess960 } else { Castling::Standard }
    }
}

//! A book in the making: distinct positions whose weight is their results.
//!
//! Entries are partitioned by the top bits of a 64-bit key and merged bucket by bucket, so they
//! come out in the order that both book formats are searched in. The key only orders them:
//! identity is the whole record.

use base::error::Result;
use chess::bitboard::Bitboard;
use chess::{Position, RawMove, Record};

use super::{Arrival, Results, keys};

#[derive(Clone, Copy, Debug)]
pub struct Entry {
    pub key: u64,
    pub record: Record,
    /// For Polyglot, the code of the move played from the position, or 0 for none. For a text
    /// book, the [`Arrival`] that led there.
    pub mv: u32,
    /// False if these games are counted for the position by another entry. In a text book, they
    /// are then the weight of this arrival.
    pub counts_position: bool,
    pub results: Results,
}

impl Entry {
    /// It sorts before that of any position.
    pub const NO_RECORD: Record = Record::from_bytes([0; 24]);
    /// Marks the code of a Polyglot move that is to be left out, whatever other entries say.
    pub const PRUNED: u32 = 1 << 16;

    /// A move of a Polyglot book, given the pawn that has just made a double step, if one has.
    pub fn polyglot_move(
        position: &Position,
        passed: Bitboard,
        mv: RawMove,
        results: Results,
    ) -> Entry {
        Entry {
            key: keys::key(position, passed),
            record: Record::from(position),
            mv: keys::code(position, mv).into(),
            counts_position: false,
            results,
        }
    }

    /// A move as a Polyglot book has it, which knows only the key of its position.
    pub fn copied(key: u64, mv: u16, weight: u16) -> Entry {
        let results = as_games(weight.into());
        Entry { key, record: Entry::NO_RECORD, mv: mv.into(), counts_position: false, results }
    }

    /// Whether the two are counted together.
    #[inline(always)]
    pub fn is_same_as(&self, other: &Entry) -> bool {
        self.key == other.key
            && self.record == other.record
            && self.mv == other.mv
            && self.counts_position == other.counts_position
    }

    /// A position of a text book.
    #[inline(always)]
    pub fn position(record: Record, arrival: Arrival, results: Results) -> Entry {
        Entry { key: record.hash(), record, mv: arrival.0, counts_position: true, results }
    }
}

/// All that a text book says of a position.
#[derive(Clone, Debug, Default)]
pub struct Known {
    pub results: Results,
    pub arrivals: Vec<Arrival>,
    /// The weights that Polyglot books gave to some of those moves. They are among the unfinished games.
    pub weights: Vec<(Arrival, u64)>,
}

impl Known {
    /// A position that one move has led to.
    pub fn after(arrival: Arrival, results: Results) -> Known {
        Known { results, arrivals: vec![arrival], weights: Vec::new() }
    }

    /// From the entries of one position.
    pub fn of(entries: &[Entry]) -> Result<Known> {
        let mut known = Known::default();
        for entry in entries {
            let arrival = Arrival(entry.mv);
            if entry.counts_position {
                known.results.add(&entry.results)?;
                known.arrivals.extend(Some(arrival).filter(|&it| it != Arrival::NONE));
            } else {
                known.weights.push((arrival, entry.results.unfinished));
            }
        }
        Ok(known)
    }

    /// Entries that add up to this again.
    pub fn entries(&self, position: &Position) -> impl Iterator<Item = Entry> {
        let record = Record::from(position);
        let (&first, others) = self.arrivals.split_first().unwrap_or((&Arrival::NONE, &[]));
        let others = others.iter().map(move |&it| Entry::position(record, it, Results::default()));
        let weights = self.weights.iter().map(move |&(arrival, weight)| Entry {
            counts_position: false,
            ..Entry::position(record, arrival, as_games(weight))
        });
        std::iter::once(Entry::position(record, first, self.results)).chain(others).chain(weights)
    }

    /// What speaks for one move into the position: all its games, but no other move's weight.
    pub fn results_after(&self, arrival: Arrival) -> Results {
        let others = self.weights.iter().filter(|&&(other, _)| other != arrival);
        let unfinished =
            others.fold(self.results.unfinished, |games, &(_, it)| games.saturating_sub(it));
        Results { unfinished, ..self.results }
    }
}

/// A Polyglot weight tells nothing of results, and so counts as that many unfinished games.
pub fn as_games(weight: u64) -> Results {
    Results { unfinished: weight, ..Results::default() }
}

//! From the rows of one ply to what the next is made of.
//!
//! Every parent is sent as a mover, and stands in for its quiet moves. Its noisy moves are made
//! here. One action in many rows of a tile makes one batch: the same new halves, and a new mover
//! for each row.

use base::error::Result;
use chess::bitboard::Bitboard;
use chess::{Color, Half};
use tiles::{
    DictionaryId, LaneSet, Mover, Outline, Restriction, Rows, TILE_LANES, TileVisitor, WaysIn,
    Weight,
};

use super::actions::{Action, ByAction};
use super::aliases::Source;
use super::batch::{Batch, Cells, Entry, Turns};
use super::lists::MAX_ITEMS;
use super::noisy::{NoisyMoves, RowGroup};
use super::router::Router;
use super::sieve::Sieve;
use crate::enumerate::parcel::Kind;

pub struct ChildRouter<'a, 'b> {
    router: &'b mut Router<'a>,
    noisy: NoisyMoves,
    sieve: Option<Sieve<'a>>,
    turns: Turns,
    restriction: Option<Restriction>,
    /// The lanes of the tile whose moves may lead into the restriction, and those moves.
    useful: LaneSet,
    ways: WaysIn,
    group: Box<RowGroup>,
    parents: Vec<Entry>,
    by_action: ByAction,
}

/// Some rows, of whose lanes only those with one colour to move are looked at.
#[derive(Clone, Copy)]
struct InHand<'a> {
    rows: Outline<'a>,
    dictionary_id: DictionaryId,
    cells: &'a Cells<'a>,
    turn: Color,
}

impl InHand<'_> {
    fn send(
        &self,
        router: &mut Router,
        kind: Kind,
        halves: &[Half],
        victim: Bitboard,
        entries: &[Entry],
    ) -> Result<()> {
        let turn = !self.turn;
        let mover_of = |rank: u32| {
            let men = self.rows.dictionary[rank as usize].without_passant();
            Mover::new(men.without(victim.swap_bytes()), turn)
        };
        let ranks = self.rows.dictionary.len();
        let source = Some(Source { dictionary: self.dictionary_id, ranks, turn, victim });
        router.send(&Batch {
            kind,
            halves,
            entries,
            cells: self.cells,
            mover_of: &mover_of,
            source,
        })
    }
}

impl<'a, 'b> ChildRouter<'a, 'b> {
    pub fn new(router: &'b mut Router<'a>) -> Self {
        ChildRouter {
            sieve: Sieve::new(router.layout, |shard| router.outbox.wants(shard)),
            restriction: router.layout.restriction,
            useful: LaneSet::ALL,
            ways: WaysIn::ALL,
            noisy: NoisyMoves::new(router.cpu),
            router,
            turns: Turns::default(),
            group: RowGroup::new(),
            parents: Vec::new(),
            by_action: ByAction::new(Action::CODES),
        }
    }

    /// Takes a row in, as far as it can lead into the part and into the shards of this pass.
    #[inline(always)]
    fn take(&mut self, entry: Entry, men: &Half) -> Option<()> {
        let for_part = match &self.restriction {
            Some(it) => Some(it.victims_among(men, &self.ways)).filter(|&victims| victims != 0)?,
            None => Bitboard::MAX,
        };
        let for_pass = match &mut self.sieve {
            Some(sieve) => sieve.victims_among(men)?,
            None => Bitboard::MAX,
        };
        if for_part == Bitboard::MAX {
            self.parents.push(entry);
        }
        self.group.push(entry, men.flipped(), for_part & for_pass);
        Some(())
    }

    #[inline(never)]
    fn route(&mut self, hand: InHand, wanted: LaneSet) -> Result<()> {
        let Outline { dictionary, ranks, lanes } = hand.rows;
        self.router.cpu.scalar(
            #[inline(always)]
            || {
                for (row, (&rank, &lanes)) in (0..).zip(ranks.iter().zip(lanes)) {
                    let entry = Entry { lanes: lanes & wanted, row, rank };
                    if entry.lanes.any() {
                        self.take(entry, &dictionary[rank as usize]);
                    }
                    if self.group.is_full() {
                        self.noisy.find(&mut self.group, &mut self.by_action);
                        if self.parents.len() + self.by_action.len() >= MAX_ITEMS {
                            self.send(hand)?;
                        }
                    }
                }
                self.noisy.find(&mut self.group, &mut self.by_action);
                self.send(hand)
            },
        )
    }

    #[inline(never)]
    fn send(&mut self, hand: InHand) -> Result<()> {
        hand.send(self.router, Kind::Parents, self.noisy.movers(), 0, &self.parents)?;
        self.parents.clear();

        let mut opponents = [Half::default(); TILE_LANES];
        self.by_action.drain(|action, entries| {
            let used = LaneSet::union(entries.iter().map(|entry| entry.lanes));
            self.noisy.play(action, used, &mut opponents);
            hand.send(self.router, Kind::Children, &opponents, action.victim(), entries)
        })
    }
}

impl TileVisitor for ChildRouter<'_, '_> {
    fn wants(&self, movers: &[Mover]) -> bool {
        let Some(restriction) = &self.restriction else { return true };
        movers.iter().any(|mover| restriction.ways_of(&mover.men()) != WaysIn::NONE)
    }

    fn wanted_opponents(&self, dictionary: &[Half]) -> Vec<bool> {
        let Some(restriction) = &self.restriction else { return vec![true; dictionary.len()] };
        let ways = restriction.all_ways();
        dictionary.iter().map(|men| restriction.victims_among(men, &ways) != 0).collect()
    }

    fn tile(&mut self, movers: &[Mover]) -> Result<()> {
        if let Some(restriction) = &self.restriction {
            let ways = Vec::from_iter(movers.iter().map(|it| restriction.ways_of(&it.men())));
            self.useful = LaneSet::having(&ways, |&ways| ways != WaysIn::NONE);
            self.ways = ways.into_iter().fold(WaysIn::NONE, WaysIn::joined);
        }
        if !self.useful.any() {
            return Ok(());
        }
        self.router.cpu.scalar(
            #[inline(always)]
            || {
                self.noisy.set_movers(movers.iter().map(Mover::men));
                if let Some(sieve) = &mut self.sieve {
                    sieve.set_movers(self.noisy.movers(), self.noisy.reach());
                }
            },
        );
        self.turns = Turns::of(movers);
        Ok(())
    }

    fn rows<W: Weight>(&mut self, rows: Rows<W>) -> Result<()> {
        if !self.useful.any() {
            return Ok(());
        }
        let cells = &self.router.cpu.scalar(
            #[inline(always)]
            || Cells::of_rows(rows, self.router.layout.no_weights),
        );
        let dictionary_id = rows.dictionary_id;
        let rows = rows.outline();
        for (turn, lanes) in self.turns.iter() {
            self.route(InHand { rows, dictionary_id, cells, turn }, lanes & self.useful)?;
        }
        Ok(())
    }
}

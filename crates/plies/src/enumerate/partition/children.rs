//! From the rows of one ply to what the next is made of.
//!
//! Every parent is sent as a mover, and stands in for its quiet moves. Its noisy moves are made
//! here. One action in many rows of a tile makes one batch: the same new halves, and a new mover
//! for each row.

use base::error::Result;
use base::job::spill::Outbox;
use chess::bitboard::Bitboard;
use chess::{Color, Half};
use tiles::{LaneSet, Mover, Restriction, Rows, TILE_LANES, TileVisitor, Weight};

use super::noisy::{Action, NoisyMoves};
use super::router::{Entry, Router, Turns};
use super::sieve::Sieve;
use crate::enumerate::parcel::{Encoder, Kind};

/// Entries are sent once this many wait, which bounds their memory.
const MAX_ENTRIES: usize = 1 << 13;

pub struct ChildRouter<'a, 'b, O> {
    router: &'b mut Router<'a, O>,
    noisy: NoisyMoves,
    sieve: Option<Sieve<'a>>,
    turns: Turns,
    restriction: Option<Restriction>,
    /// The lanes of the tile whose moves may lead into the restriction.
    useful: LaneSet,
    parents: Vec<Entry>,
    by_action: ByAction,
}

/// Entries, in a list for each action.
struct ByAction {
    /// For each action's code, one more than the number of its list, or else 0.
    numbers: Vec<u16>,
    actions: Vec<Action>,
    /// There may be more lists than actions. Those are empty.
    lists: Vec<Vec<Entry>>,
    entries: usize,
}

impl ByAction {
    fn new() -> ByAction {
        ByAction {
            numbers: vec![0; Action::CODES],
            actions: Vec::new(),
            lists: Vec::new(),
            entries: 0,
        }
    }

    #[inline(always)]
    fn add(&mut self, action: Action, entry: Entry) {
        let number = &mut self.numbers[action.code()];
        if *number == 0 {
            self.actions.push(action);
            self.lists.resize_with(self.lists.len().max(self.actions.len()), Vec::new);
            *number = self.actions.len() as u16;
        }
        self.lists[usize::from(*number) - 1].push(entry);
        self.entries += 1;
    }

    #[inline(always)]
    fn drain(&mut self, mut visit: impl FnMut(Action, &[Entry]) -> Result<()>) -> Result<()> {
        let fair_share = 4 * MAX_ENTRIES / self.lists.len().max(1);
        for (action, list) in self.actions.drain(..).zip(&mut self.lists) {
            visit(action, list)?;
            self.numbers[action.code()] = 0;
            list.clear();
            list.shrink_to(fair_share);
        }
        self.entries = 0;
        Ok(())
    }
}

impl<'a, 'b, O: Outbox<Encoder>> ChildRouter<'a, 'b, O> {
    pub fn new(router: &'b mut Router<'a, O>) -> Self {
        ChildRouter {
            sieve: Sieve::new(router.layout, |shard| router.outbox.wants(shard)),
            restriction: router.layout.restriction,
            useful: LaneSet::ALL,
            router,
            noisy: NoisyMoves::new(),
            turns: Turns::default(),
            parents: Vec::new(),
            by_action: ByAction::new(),
        }
    }

    #[inline(always)]
    fn victims_among(&mut self, men: &Half) -> Option<Bitboard> {
        let for_part = match &self.restriction {
            Some(it) if !it.is_of_parents => it.range.victims_among(men)?.swap_bytes(),
            _ => Bitboard::MAX,
        };
        match &mut self.sieve {
            Some(sieve) => Some(for_part & sieve.victims_among(men)?),
            None => Some(for_part),
        }
    }

    /// Routes the children in some lanes, which all have the same colour to move.
    #[inline(always)]
    fn route<W: Weight>(&mut self, rows: Rows<W>, turn: Color, wanted: LaneSet) -> Result<()> {
        let mut start = 0;
        for row in rows.iter() {
            let lanes = row.lanes & wanted;
            if lanes.any()
                && let Some(victims) = self.victims_among(row.opponent)
            {
                let men = row.opponent.without_passant();
                let parent = Entry { mover: Mover::new(men, !turn), lanes, row: row.lanes, start };
                let has_mover = |men: &Half| self.restriction.is_none_or(|it| it.has_mover(men));
                self.parents.extend(has_mover(&men).then_some(parent));
                self.noisy.find(
                    &row.opponent.flipped(),
                    victims,
                    lanes,
                    #[inline(always)]
                    |action, lanes| {
                        let left = men.without(action.victim().swap_bytes());
                        if has_mover(&left) {
                            self.by_action.add(
                                action,
                                Entry { mover: Mover::new(left, !turn), lanes, ..parent },
                            );
                        }
                    },
                );
                if self.parents.len() + self.by_action.entries >= MAX_ENTRIES {
                    self.send(rows.weights)?;
                }
            }
            start += row.weights.len() as u32;
        }
        self.send(rows.weights)
    }

    #[inline(never)]
    fn send<W: Weight>(&mut self, weights: &[W]) -> Result<()> {
        let movers = self.noisy.movers();
        self.router.send(Kind::Parents, movers, &self.parents, weights)?;
        self.parents.clear();

        let mut opponents = [Half::default(); TILE_LANES];
        self.by_action.drain(|action, entries| {
            let used = LaneSet::union(entries.iter().map(|entry| entry.lanes));
            self.noisy.play(action, used, &mut opponents);
            self.router.send(Kind::Children, &opponents, entries, weights)
        })
    }
}

impl<O: Outbox<Encoder>> TileVisitor for ChildRouter<'_, '_, O> {
    fn tile(&mut self, movers: &[Mover]) -> Result<()> {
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
        if let Some(restriction) = self.restriction {
            self.useful = LaneSet::having(self.noisy.movers(), |men| restriction.has_parent(men));
        }
        Ok(())
    }

    fn rows<W: Weight>(&mut self, rows: Rows<W>) -> Result<()> {
        self.router.cpu.scalar(
            #[inline(always)]
            || {
                for (turn, lanes) in self.turns.iter() {
                    self.route(rows, turn, lanes & self.useful)?;
                }
                Ok(())
            },
        )
    }
}

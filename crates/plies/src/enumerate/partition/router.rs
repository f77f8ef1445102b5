//! Cuts rows into parcels, and sends each to its shard.

use base::error::Result;
use base::job::spill::Outbox;
use base::simd::Cpu;
use chess::{Color, Half, Legal, Weighted};
use store::layout::{Layout, Route, Stripe};
use tiles::{LaneSet, MANY, Mover, Patterns, Signature, Weight};

use crate::enumerate::parcel::{Encoder, Kind, Parcel, ParcelColumn, max_columns};
use crate::enumerate::quiet::each_quiet_move;

/// Some lanes of a row, on their way to a mover of the new ply.
#[derive(Clone, Copy)]
pub struct Entry {
    pub mover: Mover,
    pub lanes: LaneSet,
    /// All the lanes of the row, and where their weights start.
    pub row: LaneSet,
    pub start: u32,
}

/// The lanes of a tile in which each colour is to move.
#[derive(Default)]
pub struct Turns([LaneSet; 2]);

impl Turns {
    pub fn of(movers: &[Mover]) -> Turns {
        let mut turns = Turns::default();
        for (lane, mover) in movers.iter().enumerate() {
            turns.0[mover.turn() as usize] |= LaneSet::of(lane);
        }
        turns
    }

    /// The colours that have any lanes.
    pub fn iter(&self) -> impl Iterator<Item = (Color, LaneSet)> + use<> {
        Color::BOTH.into_iter().zip(self.0).filter(|&(_, lanes)| lanes.any())
    }
}

/// Entries whose lanes all stand for the same halves.
struct Batch<'a, W> {
    kind: Kind,
    halves: &'a [Half],
    entries: &'a [Entry],
    weights: &'a [W],
}

pub struct Router<'a, O> {
    pub cpu: Cpu,
    pub layout: &'a Layout,
    pub outbox: O,
    /// The signatures of a roster, each with its lanes.
    signatures: Vec<(Signature, LaneSet)>,
    /// Shards, each with the number of an entry that goes there.
    deliveries: Vec<(u32, u32)>,
    /// For a signature that is cut by its opponents: the shards that get any lanes, and for all shards
    /// those lanes.
    targets: Vec<u32>,
    lanes_by_shard: Vec<LaneSet>,
    columns: Vec<ParcelColumn>,
}

impl<'a, O: Outbox<Encoder>> Router<'a, O> {
    pub fn new(cpu: Cpu, layout: &'a Layout, outbox: O) -> Router<'a, O> {
        Router {
            cpu,
            layout,
            outbox,
            signatures: Vec::new(),
            deliveries: Vec::new(),
            targets: Vec::new(),
            lanes_by_shard: vec![LaneSet::NONE; layout.shards as usize],
            columns: Vec::new(),
        }
    }

    /// Sends positions of the new ply as they are.
    pub fn send_positions(&mut self, batch: &[Weighted]) -> Result<()> {
        batch.iter().try_for_each(|one| {
            let (mover, opponent) = Mover::of(&one.position);
            if !self.layout.has(&mover, &opponent) {
                return Ok(());
            }
            self.send_one(mover, opponent, one.weight)
        })
    }

    fn send_one(&mut self, mover: Mover, opponent: Half, weight: u128) -> Result<()> {
        let weight = if self.layout.no_weights { weight.min(MANY.into()) } else { weight };
        let parcel = Parcel {
            kind: Kind::Children,
            halves: &[opponent],
            columns: &[ParcelColumn { mover, pattern: 0 }],
            patterns: &[LaneSet::of(0)],
            weights: &[weight],
        };
        let shard = self.layout.shard_of(&mover, &opponent);
        self.outbox.append(shard, |encoder, out| encoder.encode(&parcel, out))
    }

    /// `roster` has a half for each lane that an entry uses.
    #[inline(never)]
    pub fn send<W: Weight>(
        &mut self,
        kind: Kind,
        halves: &[Half],
        entries: &[Entry],
        weights: &[W],
    ) -> Result<()> {
        let batch = Batch { kind, halves, entries, weights };
        self.cpu.scalar(
            #[inline(always)]
            || {
                let mut patterns = Patterns::new(max_columns::<W>() / 4);
                self.find_signatures(&batch);
                for index in 0..self.signatures.len() {
                    let (signature, lanes) = self.signatures[index];
                    let route = self.layout.route(signature);
                    if route.goes_by_opponents() {
                        self.send_by_opponents(&batch, route, lanes, &mut patterns)?;
                    } else {
                        self.send_by_movers(&batch, route, lanes, &mut patterns)?;
                    }
                }
                Ok(())
            },
        )
    }

    #[inline(always)]
    fn find_signatures<W>(&mut self, batch: &Batch<W>) {
        self.signatures.clear();
        for lane in LaneSet::union(batch.entries.iter().map(|entry| entry.lanes)).iter() {
            let half = &batch.halves[lane];
            if batch.kind == Kind::Children && !self.layout.has_opponent(half) {
                continue;
            }
            let signature = self.layout.signature_of(half);
            match self.signatures.iter_mut().rfind(|(known, _)| *known == signature) {
                Some((_, lanes)) => *lanes |= LaneSet::of(lane),
                None => self.signatures.push((signature, LaneSet::of(lane))),
            }
        }
    }

    /// Sends some lanes of each entry to the shard of its mover.
    #[inline(always)]
    fn send_by_movers<W: Weight>(
        &mut self,
        batch: &Batch<W>,
        route: Route,
        lanes: LaneSet,
        patterns: &mut Patterns<W>,
    ) -> Result<()> {
        let mut deliveries = std::mem::take(&mut self.deliveries);
        deliveries.clear();
        let mut stripe: Option<Stripe> = None;
        for (number, entry) in (0..).zip(batch.entries) {
            if (entry.lanes & lanes).any() {
                if !stripe.as_ref().is_some_and(|stripe| stripe.has(&entry.mover)) {
                    stripe = route.stripe_of(&entry.mover);
                }
                match &stripe {
                    Some(stripe) if !self.outbox.wants(stripe.shard) => {}
                    Some(stripe) => deliveries.push((stripe.shard, number)),
                    None => self.send_to_heavy(batch, entry, lanes)?,
                }
            }
        }
        deliveries.sort_by_key(|&(shard, _)| shard);
        for same in deliveries.chunk_by(|one, next| one.0 == next.0) {
            for some in same.chunks(max_columns::<W>()) {
                let entries = some.iter().map(|&(_, number)| &batch.entries[number as usize]);
                self.send_parcel(same[0].0, batch, entries, lanes, patterns)?;
            }
        }
        self.deliveries = deliveries;
        Ok(())
    }

    /// Sends each opponent to its shard, and each parent to every shard that one of its quiet moves leads to.
    #[inline(always)]
    fn send_by_opponents<W: Weight>(
        &mut self,
        batch: &Batch<W>,
        route: Route,
        lanes: LaneSet,
        patterns: &mut Patterns<W>,
    ) -> Result<()> {
        let mut targets = std::mem::take(&mut self.targets);
        for lane in lanes.iter() {
            let half = &batch.halves[lane];
            let mut add = |opponent: Half| {
                if let Some(shard) = route.shard_of_opponent(&opponent) {
                    let bound = &mut self.lanes_by_shard[shard as usize];
                    targets.extend((!bound.any()).then_some(shard));
                    *bound |= LaneSet::of(lane);
                }
            };
            match batch.kind {
                Kind::Children => add(*half),
                Kind::Parents => each_quiet_move(half, 0, |from, to| add(half.moved(from, to))),
            }
        }
        for shard in targets.drain(..) {
            let lanes = std::mem::take(&mut self.lanes_by_shard[shard as usize]);
            for some in batch.entries.chunks(max_columns::<W>()) {
                let entries = some.iter().filter(|entry| (entry.lanes & lanes).any());
                self.send_parcel(shard, batch, entries, lanes, patterns)?;
            }
        }
        self.targets = targets;
        Ok(())
    }

    /// A heavy mover of formats 1 and 2 has no one shard, so each of its positions goes alone.
    #[cold]
    fn send_to_heavy<W: Weight>(
        &mut self,
        batch: &Batch<W>,
        entry: &Entry,
        lanes: LaneSet,
    ) -> Result<()> {
        for lane in (entry.lanes & lanes).iter() {
            let half = batch.halves[lane];
            let mut opponents = Vec::new();
            match batch.kind {
                Kind::Children => opponents.push(half),
                Kind::Parents => {
                    let parent = entry.mover.with(&half).passed();
                    let empty = !parent.occupied();
                    Legal::new(&parent).each_ordinary(empty, |mv| opponents.push(half.after(mv)));
                }
            }
            let weight = batch.weights[entry.start as usize + entry.row.place_of(lane)];
            for opponent in opponents {
                self.send_one(entry.mover, opponent, weight.into())?;
            }
        }
        Ok(())
    }

    /// Sends some lanes of some entries. `patterns` is room to work in.
    #[inline(always)]
    fn send_parcel<'e, W: Weight>(
        &mut self,
        shard: u32,
        batch: &Batch<W>,
        entries: impl Iterator<Item = &'e Entry>,
        lanes: LaneSet,
        patterns: &mut Patterns<W>,
    ) -> Result<()> {
        let columns = &mut self.columns;
        self.outbox.append(
            shard,
            #[inline(always)]
            |encoder, out| {
                columns.clear();
                patterns.clear();
                for entry in entries {
                    let weights = &batch.weights[entry.start as usize..];
                    let (pattern, _) = patterns.add(entry.lanes & lanes, entry.row, weights);
                    columns.push(ParcelColumn { mover: entry.mover, pattern: pattern as u8 });
                }
                if !columns.is_empty() {
                    let Batch { kind, halves, .. } = *batch;
                    let Patterns { lanes: patterns, weights, .. } = patterns;
                    encoder.encode(&Parcel { kind, halves, columns, patterns, weights }, out);
                }
            },
        )
    }
}

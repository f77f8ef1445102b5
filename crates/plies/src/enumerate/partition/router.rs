//! Finds the shard of each entry of a batch, and sends it there.

use base::error::Result;
use base::job::spill::Outbox;
use base::simd::Cpu;
use chess::{Half, Legal, Weighted};
use store::layout::{Layout, Route, Stripe};
use tiles::{LaneSet, MANY, Mover, Signature};

use super::aliases::{Aliases, NOWHERE};
use super::batch::{Batch, Entry};
use super::lists::Lists;
use super::packing::{Delivery, Packing};
use crate::enumerate::parcel::{Encoder, Kind};
use crate::enumerate::quiet::each_quiet_move;

pub struct Router<'a> {
    pub cpu: Cpu,
    pub layout: &'a Layout,
    pub outbox: &'a mut dyn Outbox<Encoder>,
    aliases: Aliases,
    packing: Packing,
    /// The signatures of a batch's halves, each with its lanes.
    signatures: Vec<(Signature, LaneSet)>,
    deliveries: Lists<u32, Delivery>,
    /// For a signature that is cut by its opponents: the shards that get any lanes, and for all shards
    /// those lanes.
    targets: Vec<u32>,
    lanes_by_shard: Vec<LaneSet>,
}

impl<'a> Router<'a> {
    /// `memory` is for the aliases of movers.
    pub fn new(
        cpu: Cpu,
        layout: &'a Layout,
        outbox: &'a mut dyn Outbox<Encoder>,
        memory: usize,
    ) -> Router<'a> {
        Router {
            cpu,
            layout,
            outbox,
            aliases: Aliases::new(layout.shards, memory),
            packing: Packing::new(cpu),
            signatures: Vec::new(),
            deliveries: Lists::new(layout.shards as usize),
            targets: Vec::new(),
            lanes_by_shard: vec![LaneSet::NONE; layout.shards as usize],
        }
    }

    /// Sends positions of the new ply as they are.
    pub fn send_positions(&mut self, batch: &[Weighted]) -> Result<()> {
        batch.iter().try_for_each(|one| {
            let (mover, opponent) = Mover::of(&one.position);
            self.send_one(mover, opponent, one.weight)
        })
    }

    fn send_one(&mut self, mover: Mover, opponent: Half, weight: u128) -> Result<()> {
        if !self.layout.has(&mover, &opponent) {
            return Ok(());
        }
        let weight = if self.layout.no_weights { weight.min(MANY.into()) } else { weight };
        let shard = self.layout.shard_of(&mover, &opponent);
        self.packing.send_one(self.outbox, shard, mover, opponent, weight)
    }

    #[inline(never)]
    pub fn send(&mut self, batch: &Batch) -> Result<()> {
        self.cpu.scalar(
            #[inline(always)]
            || {
                self.find_signatures(batch);
                for index in 0..self.signatures.len() {
                    let (signature, lanes) = self.signatures[index];
                    if !self.layout.has_signature(signature) {
                        continue;
                    }
                    let route = self.layout.route(signature);
                    if route.goes_by_opponents() {
                        self.send_by_opponents(batch, signature, route, lanes)?;
                    } else {
                        self.send_by_movers(batch, signature, route, lanes)?;
                    }
                }
                Ok(())
            },
        )
    }

    #[inline(always)]
    fn find_signatures(&mut self, batch: &Batch) {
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
    fn send_by_movers(
        &mut self,
        batch: &Batch,
        signature: Signature,
        route: Route,
        lanes: LaneSet,
    ) -> Result<()> {
        if let Some(source) = batch.source {
            self.aliases.begin(source, signature, batch.entries.len());
        }
        let mut stripe: Option<Stripe> = None;
        for entry in batch.entries.iter().filter(|entry| (entry.lanes & lanes).any()) {
            let entry = Entry { lanes: entry.lanes & lanes, ..*entry };
            let known = if batch.source.is_some() { self.aliases.find(entry.rank) } else { None };
            let (shard, delivery) = if let Some((shard, alias)) = known {
                (shard, Delivery { entry, alias: Some(alias), is_new: false })
            } else {
                let mover = (batch.mover_of)(entry.rank);
                if !stripe.as_ref().is_some_and(|stripe| stripe.has(&mover)) {
                    stripe = route.stripe_of(&mover);
                }
                let Some(Stripe { shard, .. }) = stripe else {
                    self.send_to_heavy(batch, entry, mover)?;
                    continue;
                };
                let is_wanted =
                    self.outbox.wants(shard) && self.layout.has_mover(&mover, signature);
                let shard = if is_wanted { shard } else { NOWHERE };
                let alias = batch.source.is_some().then(|| self.aliases.give(entry.rank, shard));
                (shard, Delivery { entry, alias, is_new: true })
            };
            if shard != NOWHERE {
                self.deliveries.list_for(shard, 1).push(delivery);
            }
        }
        self.deliveries.drain(|shard, list| self.packing.send(self.outbox, shard, batch, list))
    }

    /// Sends each opponent to its shard, and each parent to every shard that one of its quiet moves leads to.
    #[inline(always)]
    fn send_by_opponents(
        &mut self,
        batch: &Batch,
        signature: Signature,
        route: Route,
        lanes: LaneSet,
    ) -> Result<()> {
        for lane in lanes.iter() {
            let half = &batch.halves[lane];
            let mut add = |opponent: Half| {
                if let Some(shard) = route.shard_of_opponent(&opponent) {
                    let bound = &mut self.lanes_by_shard[shard as usize];
                    self.targets.extend((!bound.any()).then_some(shard));
                    *bound |= LaneSet::of(lane);
                }
            };
            match batch.kind {
                Kind::Children => add(*half),
                Kind::Parents => each_quiet_move(half, 0, |from, to| add(half.moved(from, to))),
            }
        }
        let is_inside =
            |entry: &&Entry| self.layout.has_mover(&(batch.mover_of)(entry.rank), signature);
        let entries: Vec<&Entry> = batch.entries.iter().filter(is_inside).collect();
        for shard in self.targets.drain(..) {
            let lanes = std::mem::take(&mut self.lanes_by_shard[shard as usize]);
            if !self.outbox.wants(shard) {
                continue;
            }
            let list = self.deliveries.list_for(shard, entries.len());
            for &entry in entries.iter().filter(|entry| (entry.lanes & lanes).any()) {
                let entry = Entry { lanes: entry.lanes & lanes, ..*entry };
                list.push(Delivery { entry, alias: None, is_new: true });
            }
            self.deliveries
                .drain(|shard, list| self.packing.send(self.outbox, shard, batch, list))?;
        }
        Ok(())
    }

    /// A heavy mover of formats 1 and 2 has no one shard, so each of its positions goes alone.
    #[cold]
    fn send_to_heavy(&mut self, batch: &Batch, entry: Entry, mover: Mover) -> Result<()> {
        for lane in entry.lanes.iter() {
            let half = batch.halves[lane];
            let mut opponents = Vec::new();
            match batch.kind {
                Kind::Children => opponents.push(half),
                Kind::Parents => {
                    let parent = mover.with(&half).passed();
                    let empty = !parent.occupied();
                    Legal::new(&parent).each_ordinary(empty, |mv| opponents.push(half.after(mv)));
                }
            }
            for opponent in opponents {
                self.send_one(mover, opponent, batch.cells.weight_at(entry.row, lane))?;
            }
        }
        Ok(())
    }
}

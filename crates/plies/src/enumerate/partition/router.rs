//! Cuts rows into parcels, and sends each to its shard.

use base::error::Result;
use base::job::spill::Outbox;
use base::simd::Cpu;
use chess::{Color, Half, Legal, Weighted};
use store::layout::{Layout, Route, Stripe};
use tiles::{CAP, Class, Group, LaneSet, Patterns, Weight, lanes_of, place_in};

use crate::enumerate::parcel::{Encoder, Kind, Line, Parcel, max_lines};
use crate::enumerate::quiet::each_step;

/// Some lanes of a row, on their way to a group of the new ply.
#[derive(Clone, Copy)]
pub struct Entry {
    pub group: Group,
    pub lanes: LaneSet,
    /// All the lanes of the row, and where their weights start.
    pub row: LaneSet,
    pub start: u32,
}

/// The lanes of a tile in which each colour is to move.
#[derive(Default)]
pub struct Turns([LaneSet; 2]);

impl Turns {
    pub fn of(groups: &[Group]) -> Turns {
        let mut turns = Turns::default();
        for (lane, group) in groups.iter().enumerate() {
            turns.0[group.turn() as usize] |= 1 << lane;
        }
        turns
    }

    /// The colours that have any lanes.
    pub fn iter(&self) -> impl Iterator<Item = (Color, LaneSet)> + use<> {
        Color::BOTH.into_iter().zip(self.0).filter(|&(_, lanes)| lanes != 0)
    }
}

/// Entries whose lanes all stand for the same halves.
struct Batch<'a, W> {
    kind: Kind,
    roster: &'a [Half],
    entries: &'a [Entry],
    weights: &'a [W],
}

pub struct Router<'a, O> {
    pub cpu: Cpu,
    pub layout: &'a Layout,
    pub outbox: O,
    /// The classes of a roster, each with its lanes.
    classes: Vec<(Class, LaneSet)>,
    /// Shards, each with the number of an entry that goes there.
    deliveries: Vec<(u32, u32)>,
    /// For a class that is cut by its members: the shards that get any lanes, and for all shards
    /// those lanes.
    targets: Vec<u32>,
    lanes_by_shard: Vec<LaneSet>,
    lines: Vec<Line>,
}

impl<'a, O: Outbox<Encoder>> Router<'a, O> {
    pub fn new(cpu: Cpu, layout: &'a Layout, outbox: O) -> Router<'a, O> {
        Router {
            cpu,
            layout,
            outbox,
            classes: Vec::new(),
            deliveries: Vec::new(),
            targets: Vec::new(),
            lanes_by_shard: vec![0; layout.shards as usize],
            lines: Vec::new(),
        }
    }

    /// Sends positions of the new ply as they are.
    pub fn send_positions(&mut self, batch: &[Weighted]) -> Result<()> {
        batch.iter().try_for_each(|one| {
            let (group, member) = Group::of(&one.position);
            self.send_one(group, member, one.weight)
        })
    }

    fn send_one(&mut self, group: Group, member: Half, weight: u128) -> Result<()> {
        let weight = if self.layout.capped { weight.min(CAP.into()) } else { weight };
        let parcel = Parcel {
            kind: Kind::Members,
            roster: &[member],
            lines: &[Line { group, pattern: 0 }],
            patterns: &[1],
            weights: &[weight],
        };
        let shard = self.layout.shard_of(&group, &member);
        self.outbox.append(shard, |encoder, out| encoder.encode(&parcel, out))
    }

    /// `roster` has a half for each lane that an entry uses.
    #[inline(never)]
    pub fn send<W: Weight>(
        &mut self,
        kind: Kind,
        roster: &[Half],
        entries: &[Entry],
        weights: &[W],
    ) -> Result<()> {
        let batch = Batch { kind, roster, entries, weights };
        self.cpu.scalar(
            #[inline(always)]
            || {
                let mut patterns = Patterns::new(max_lines::<W>() / 4);
                self.find_classes(&batch);
                for index in 0..self.classes.len() {
                    let (class, lanes) = self.classes[index];
                    let route = self.layout.route(class);
                    if route.goes_by_members() {
                        self.send_by_members(&batch, route, lanes, &mut patterns)?;
                    } else {
                        self.send_by_groups(&batch, route, lanes, &mut patterns)?;
                    }
                }
                Ok(())
            },
        )
    }

    #[inline(always)]
    fn find_classes<W>(&mut self, batch: &Batch<W>) {
        self.classes.clear();
        for lane in lanes_of(batch.entries.iter().fold(0, |used, entry| used | entry.lanes)) {
            let class = self.layout.class_of(&batch.roster[lane]);
            match self.classes.iter_mut().rfind(|(known, _)| *known == class) {
                Some((_, lanes)) => *lanes |= 1 << lane,
                None => self.classes.push((class, 1 << lane)),
            }
        }
    }

    /// Sends some lanes of each entry to the shard of its group.
    #[inline(always)]
    fn send_by_groups<W: Weight>(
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
            if entry.lanes & lanes != 0 {
                if !stripe.as_ref().is_some_and(|stripe| stripe.has(&entry.group)) {
                    stripe = route.stripe_of(&entry.group);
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
            for some in same.chunks(max_lines::<W>()) {
                let entries = some.iter().map(|&(_, number)| &batch.entries[number as usize]);
                self.send_parcel(same[0].0, batch, entries, lanes, patterns)?;
            }
        }
        self.deliveries = deliveries;
        Ok(())
    }

    /// Sends each member to its shard, and each mover to every shard that one of its steps leads to.
    #[inline(always)]
    fn send_by_members<W: Weight>(
        &mut self,
        batch: &Batch<W>,
        route: Route,
        lanes: LaneSet,
        patterns: &mut Patterns<W>,
    ) -> Result<()> {
        let mut targets = std::mem::take(&mut self.targets);
        for lane in lanes_of(lanes) {
            let half = &batch.roster[lane];
            let mut add = |member: Half| {
                if let Some(shard) = route.shard_of_member(&member) {
                    let bound = &mut self.lanes_by_shard[shard as usize];
                    targets.extend((*bound == 0).then_some(shard));
                    *bound |= 1 << lane;
                }
            };
            match batch.kind {
                Kind::Members => add(*half),
                Kind::Movers => each_step(half, 0, |from, to| add(half.moved(from, to))),
            }
        }
        for shard in targets.drain(..) {
            let lanes = std::mem::take(&mut self.lanes_by_shard[shard as usize]);
            for some in batch.entries.chunks(max_lines::<W>()) {
                let entries = some.iter().filter(|entry| entry.lanes & lanes != 0);
                self.send_parcel(shard, batch, entries, lanes, patterns)?;
            }
        }
        self.targets = targets;
        Ok(())
    }

    /// A heavy group of formats 1 and 2 has no one shard, so each of its positions goes alone.
    #[cold]
    fn send_to_heavy<W: Weight>(
        &mut self,
        batch: &Batch<W>,
        entry: &Entry,
        lanes: LaneSet,
    ) -> Result<()> {
        for lane in lanes_of(entry.lanes & lanes) {
            let half = batch.roster[lane];
            let mut members = Vec::new();
            match batch.kind {
                Kind::Members => members.push(half),
                Kind::Movers => {
                    let parent = entry.group.with(&half).passed();
                    let empty = !parent.occupied();
                    Legal::new(&parent).each_ordinary(empty, |mv| members.push(half.after(mv)));
                }
            }
            let weight = batch.weights[entry.start as usize + place_in(entry.row, lane)];
            for member in members {
                self.send_one(entry.group, member, weight.into())?;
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
        let lines = &mut self.lines;
        self.outbox.append(
            shard,
            #[inline(always)]
            |encoder, out| {
                lines.clear();
                patterns.clear();
                for entry in entries {
                    let weights = &batch.weights[entry.start as usize..];
                    let (pattern, _) = patterns.add(entry.lanes & lanes, entry.row, weights);
                    lines.push(Line { group: entry.group, pattern: pattern as u8 });
                }
                if !lines.is_empty() {
                    let Batch { kind, roster, .. } = *batch;
                    let Patterns { lanes: patterns, weights, .. } = patterns;
                    encoder.encode(&Parcel { kind, roster, lines, patterns, weights }, out);
                }
            },
        )
    }
}

//! Puts what a batch has for one shard into parcels.

use base::error::Result;
use base::job::spill::Outbox;
use base::simd::Cpu;
use chess::Half;
use tiles::{LaneSet, MANY, Mover, Patterns, Weight};

use super::batch::{Batch, Cells, Entry, Indexed};
use crate::enumerate::parcel::{
    Alias, Encoder, Kind, MAX_COLUMNS, Parcel, ParcelColumns, max_patterns,
};

/// An entry that has been addressed.
#[derive(Clone, Copy)]
pub struct Delivery {
    pub entry: Entry,
    /// Without one, its mover is spelled out for this once.
    pub alias: Option<Alias>,
    pub is_new: bool,
}

pub struct Packing {
    cpu: Cpu,
    columns: Box<ParcelColumns>,
    even: Patterns<u8>,
    narrow: Patterns<u32>,
    wide: Box<Patterns<u128>>,
}

impl Packing {
    pub fn new(cpu: Cpu) -> Packing {
        let expected = max_patterns::<u8>();
        Packing {
            cpu,
            columns: Box::new(ParcelColumns::new()),
            even: Patterns::new(expected),
            narrow: Patterns::new(expected),
            wide: Box::new(Patterns::new(expected)),
        }
    }

    pub fn send_one(
        &mut self,
        outbox: &mut dyn Outbox<Encoder>,
        shard: u32,
        mover: Mover,
        opponent: Half,
        weight: u128,
    ) -> Result<()> {
        self.columns.clear();
        self.columns.push(Alias::default(), Some(mover), 0);
        let parcel = Parcel {
            kind: Kind::Children,
            halves: &[opponent],
            columns: &self.columns,
            patterns: &[LaneSet::of(0)],
            weights: &[weight],
        };
        outbox.append(shard, &mut |encoder, out| encoder.encode(&parcel, out))
    }

    #[inline(never)]
    pub fn send(
        &mut self,
        outbox: &mut dyn Outbox<Encoder>,
        shard: u32,
        batch: &Batch,
        mut deliveries: &[Delivery],
    ) -> Result<()> {
        while !deliveries.is_empty() {
            outbox.append(shard, &mut |encoder, out| {
                let Packing { cpu, columns, even, narrow, wide } = self;
                columns.clear();
                let mut parcel = OpenParcel { batch, rest: &mut deliveries, columns, encoder, out };
                match batch.cells {
                    Cells::Once(once) => cpu.scalar(
                        #[inline(always)]
                        || parcel.fill_without_weights(once, even),
                    ),
                    Cells::Narrow(rows) => cpu.scalar(
                        #[inline(always)]
                        || parcel.fill(rows, narrow),
                    ),
                    Cells::Wide(rows) => parcel.fill(rows, wide),
                }
            })?;
        }
        Ok(())
    }
}

struct OpenParcel<'a, 'd> {
    batch: &'a Batch<'a>,
    /// It takes as many of these as fit.
    rest: &'a mut &'d [Delivery],
    columns: &'a mut ParcelColumns,
    encoder: &'a mut Encoder,
    out: &'a mut Vec<u8>,
}

impl<'d> OpenParcel<'_, 'd> {
    /// It leaves room for the two columns that a delivery may become.
    #[inline(always)]
    fn next<W: Weight>(&mut self, patterns: &Patterns<W>) -> Option<&'d Delivery> {
        let has_room = self.columns.len() + 2 <= MAX_COLUMNS
            && patterns.lanes.len() + 2 <= max_patterns::<W>();
        if has_room { self.rest.split_off_first() } else { None }
    }

    #[inline(always)]
    fn add(&mut self, delivery: &Delivery, pattern: u16) -> Alias {
        let alias = delivery.alias.unwrap_or(Alias(self.columns.len() as u32));
        let mover = delivery.is_new.then(|| (self.batch.mover_of)(delivery.entry.rank));
        self.columns.push(alias, mover, pattern as u8);
        alias
    }

    #[inline(always)]
    fn fill<W: Weight>(&mut self, rows: &Indexed<W>, patterns: &mut Patterns<W>) {
        while let Some(delivery) = self.next(patterns) {
            let (row, weights) = rows.row(delivery.entry.row);
            let (pattern, _) = patterns.add(delivery.entry.lanes, row, weights);
            self.add(delivery, pattern);
        }
        self.close(patterns);
    }

    /// The few lanes that are reached once make a column of their own.
    #[inline(always)]
    fn fill_without_weights(&mut self, once: &[LaneSet], patterns: &mut Patterns<u8>) {
        while let Some(delivery) = self.next(patterns) {
            let once = delivery.entry.lanes & once[delivery.entry.row as usize];
            let many = delivery.entry.lanes & !once;
            let (lanes, weight) = if many.any() { (many, MANY) } else { (once, 1) };
            let alias = self.add(delivery, patterns.add_even(lanes, weight));
            if once.any() && many.any() {
                let pattern = patterns.add_even(once, 1) as u8;
                self.columns.push(alias, None, pattern);
            }
        }
        self.close(patterns);
    }

    #[inline(always)]
    fn close<W: Weight>(&mut self, patterns: &mut Patterns<W>) {
        let parcel = Parcel {
            kind: self.batch.kind,
            halves: self.batch.halves,
            columns: self.columns,
            patterns: &patterns.lanes,
            weights: &patterns.weights,
        };
        self.encoder.encode(&parcel, self.out);
        patterns.clear();
    }
}

//! The hot stages of one step, each alone and in memory, for `cargo bench --features bench`.
#![allow(clippy::missing_errors_doc, reason = "only the benchmarks call this")]

use std::ops::ControlFlow;

use base::codec::{Cursor, Packer, unpack};
use base::error::Result;
use base::fs::disk::Disk;
use base::job::spill::{ChunkVisitor, Inbox, MAX_ITEM_BYTES, Outbox};
use base::runtime::{Budget, Context};
use chess::{Half, Position, Weighted};
use store::layout::{BlockCut, Layout};
use store::shard::{Shard, ShardWriter, shard_path};
use tiles::{
    AnyVisitor, DictionaryId, Discard, LaneSet, Mover, Rows, Sampler, Slice, TileVisitor, Totals,
    Weight,
};

use super::cut::{Load, even_layout};
use super::hints::PlanHints;
use super::merge::{MAX_MEMORY, Merge, Order};
use super::parcel::Encoder;
use super::partition::{ChildRouter, Router};
use super::sample::Pick;

/// The parents for each shard of the next ply.
const PARENTS_PER_SHARD: u64 = 3_000_000;

/// A shard in memory. Its weights must fit 32 bits.
#[derive(Default)]
struct HeldShard {
    dictionary: Vec<Half>,
    tiles: Vec<HeldTile>,
    totals: Totals,
}

#[derive(Default)]
struct HeldTile {
    movers: Vec<Mover>,
    ranks: Vec<u32>,
    lanes: Vec<LaneSet>,
    weights: Vec<u32>,
}

impl TileVisitor for HeldShard {
    fn segment(&mut self, slice: Slice, dictionary: &[Half]) -> Result<()> {
        assert_eq!(slice, Slice::ALL, "the shard is too large");
        self.dictionary = dictionary.into();
        Ok(())
    }

    fn tile(&mut self, movers: &[Mover]) -> Result<()> {
        self.tiles.push(HeldTile { movers: movers.into(), ..HeldTile::default() });
        Ok(())
    }

    fn rows<W: Weight>(&mut self, rows: Rows<W>) -> Result<()> {
        assert!(W::union(rows.weights) <= u32::MAX.into(), "the weights are too wide");
        let tile = self.tiles.last_mut().expect("a tile comes before its rows");
        tile.ranks.extend(rows.ranks);
        tile.lanes.extend(rows.lanes);
        tile.weights.extend(W::converted::<u32>(rows.weights).iter());
        Ok(())
    }
}

impl HeldShard {
    fn replay(&self, visitor: &mut dyn AnyVisitor) -> Result<()> {
        visitor.segment(Slice::ALL, &self.dictionary)?;
        let dictionary_id = DictionaryId::new();
        for HeldTile { movers, ranks, lanes, weights } in &self.tiles {
            visitor.tile(movers)?;
            visitor.rows(Rows {
                dictionary: &self.dictionary,
                dictionary_id,
                ranks,
                lanes,
                weights,
            })?;
        }
        Ok(())
    }
}

/// Spill in memory, packed as it is on disk.
pub struct HeldSpill {
    open: Vec<(Encoder, Vec<u8>)>,
    packed: Vec<Vec<u8>>,
    packer: Packer,
}

impl HeldSpill {
    fn new(shards: u32) -> HeldSpill {
        let open = (0..shards).map(|_| Default::default()).collect();
        HeldSpill { open, packed: vec![Vec::new(); shards as usize], packer: Packer::default() }
    }

    fn close_chunk(&mut self, shard: usize) {
        let (_, chunk) = std::mem::take(&mut self.open[shard]);
        self.packer.pack(&chunk, &mut self.packed[shard]);
    }

    fn finish(mut self) -> HeldSpill {
        (0..self.open.len()).for_each(|shard| self.close_chunk(shard));
        self
    }
}

impl Outbox<Encoder> for HeldSpill {
    fn wants(&self, _: u32) -> bool {
        true
    }

    fn append(
        &mut self,
        shard: u32,
        write: &mut dyn FnMut(&mut Encoder, &mut Vec<u8>),
    ) -> Result<()> {
        let (encoder, chunk) = &mut self.open[shard as usize];
        write(encoder, chunk);
        if chunk.len() >= MAX_ITEM_BYTES {
            self.close_chunk(shard as usize);
        }
        Ok(())
    }
}

impl Inbox for HeldSpill {
    fn read(&self, _: &Context, shard: u32, visit: ChunkVisitor) -> Result<ControlFlow<f64>> {
        let mut packed = &self.packed[shard as usize][..];
        let mut raw = Vec::new();
        while unpack(&mut packed, usize::MAX, &mut raw).is_some() {
            assert_eq!(visit(Cursor::new(&raw)), Some(ControlFlow::Continue(())));
        }
        Ok(ControlFlow::Continue(()))
    }
}

/// A ply in memory, and how the next is cut.
pub struct HeldPly {
    context: Context,
    shards: Vec<HeldShard>,
    next: Layout,
}

impl HeldPly {
    /// Ply 0.
    pub fn new(root: Position) -> Result<HeldPly> {
        let context = Context::new(Budget::new(MAX_MEMORY as u64, Some(1))?)?;
        let before = HeldPly {
            context,
            shards: Vec::new(),
            next: even_layout(BlockCut::default(), Vec::new(), 1),
        };
        let mut spill = HeldSpill::new(1);
        Router::new(before.context.cpu, &before.next, &mut spill, MAX_MEMORY)
            .send_positions(&[Weighted { position: root, weight: 1 }])?;
        before.advance(&spill.finish())
    }

    /// Its distinct positions.
    pub fn unique(&self) -> u64 {
        self.shards.iter().map(|shard| shard.totals.unique).sum()
    }

    /// Finds the noisy moves, and packs parcels.
    pub fn partition(&self) -> Result<HeldSpill> {
        let mut spill = HeldSpill::new(self.next.shards);
        let mut router = Router::new(self.context.cpu, &self.next, &mut spill, MAX_MEMORY);
        let mut children = ChildRouter::new(&mut router);
        self.shards.iter().try_for_each(|shard| shard.replay(&mut children))?;
        Ok(spill.finish())
    }

    fn merges<'a>(&'a self, inbox: &'a HeldSpill) -> impl Iterator<Item = Merge<'a>> {
        let HeldPly { context, next: layout, .. } = self;
        (0..layout.shards).map(move |shard| Merge {
            context,
            inboxes: vec![inbox],
            layout,
            shard,
            memory: MAX_MEMORY,
            order: Order::AsStored,
        })
    }

    /// Unpacks parcels, numbers their halves and lists the steps.
    pub fn prepare(&self, spill: &HeldSpill) -> Result<()> {
        self.merges(spill).try_for_each(|merge| merge.prepare_only())
    }

    /// Prepares, and then gathers, links and sums.
    pub fn merge(&self, spill: &HeldSpill) -> Result<()> {
        self.merges(spill).try_for_each(|merge| merge.run(&mut Discard).map(drop))
    }

    /// The next ply.
    pub fn advance(self, spill: &HeldSpill) -> Result<HeldPly> {
        let mut shards = Vec::new();
        let mut loads = Vec::new();
        for merge in self.merges(spill) {
            let mut shard = HeldShard::default();
            shard.totals = merge.run(&mut shard)?.totals;
            let mut sampler = Sampler::expecting(shard.totals.unique);
            shard.replay(&mut sampler)?;
            let stands_for = shard.totals.unique as f32 / sampler.picks.len() as f32;
            for sampled in &sampler.picks {
                Load::of_children(
                    &BlockCut::default(),
                    PlanHints::default(),
                    &Pick::new(sampled, stands_for),
                    &mut loads,
                );
            }
            shards.push(shard);
        }
        let ply = HeldPly { shards, ..self };
        let count = ply.unique().div_ceil(PARENTS_PER_SHARD).max(1);
        Ok(HeldPly { next: even_layout(BlockCut::default(), loads, count as u32), ..ply })
    }

    /// Encodes the shards. Their files are not synced, and so stay in the system's cache.
    pub fn write(&self, folder: &std::path::Path) -> Result<()> {
        let disk = Disk::scratch();
        for (number, shard) in (0..).zip(&self.shards) {
            let path = shard_path(folder, number);
            let mut file = ShardWriter::new(self.context.cpu, &disk, &path, 0, number)?;
            shard.replay(&mut file)?;
            file.finish(shard.totals)?;
        }
        Ok(())
    }

    /// Decodes what [`HeldPly::write`] wrote.
    pub fn read(&self, folder: &std::path::Path) -> Result<()> {
        (0..self.shards.len() as u32).try_for_each(|number| {
            let shard = Shard::open(&shard_path(folder, number), 0, number)?;
            shard.scan(0..u64::MAX, MAX_MEMORY, &mut Discard)
        })
    }
}

//! What a store says about itself, and about each finished ply.

use std::ffi::OsString;
use std::time::SystemTime;

use base::MAX_PLY;
use base::fs::sealed::{Sealed, decimal};
use base::id::IdBuilder;
use base::job::Seconds;
use base::runtime::Context;
use base::simd::cpu_name;
use chess::{Castling, Position, Record};
use serde::{Deserialize, Serialize};
use tiles::Totals;

use super::layout::Layout;

/// What ply 0 holds.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Root {
    /// Absent if ply 0 came from a file of positions.
    pub fen: Option<String>,
    pub chess960: bool,
    /// Ply 0's digest.
    #[serde(with = "decimal")]
    pub digest: u64,
    /// Ply 0's weight.
    #[serde(with = "decimal")]
    pub paths: u128,
}

impl Root {
    pub fn single(position: &Position, castling: Castling) -> Root {
        Root {
            fen: Some(position.to_string()),
            chess960: castling == Castling::Chess960 || !position.castles_as_standard(),
            digest: Record::from(position).hash(),
            paths: 1,
        }
    }

    pub fn position(&self) -> Option<Position> {
        self.fen.as_ref()?.parse().ok()
    }

    pub fn castling(&self) -> Castling {
        Castling::chess960_if(self.chess960)
    }

    /// Whether two roots give the same plies.
    pub fn same_as(&self, other: &Root) -> bool {
        (&self.fen, self.digest, self.paths) == (&other.fen, other.digest, other.paths)
    }

    pub fn describe(&self) -> String {
        self.fen
            .clone()
            .unwrap_or_else(|| format!("a set of roots with digest {:016x}", self.digest))
    }

    /// Ties a shard to one ply of this root, cut one way.
    pub fn ply_id(&self, ply: u32, layout: &Layout) -> u64 {
        let mut id = IdBuilder::default();
        match &self.fen {
            Some(fen) => id.text(fen),
            None => id.nothing(),
        };
        id.number(self.digest)
            .text(&self.paths.to_string())
            .number(ply.into())
            .item(layout.id_text())
            .finish()
    }

    fn fault(&self) -> Option<&'static str> {
        (self.fen.is_some() && self.position().is_none()).then_some("its root is no position")
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct StoreManifest {
    pub root: Root,
    /// Random, so that stores which share a folder for spill keep apart.
    #[serde(with = "decimal")]
    pub nonce: u64,
    /// At least this many plies are finished; it makes a lost ply noticed.
    pub plies: u32,
    /// For a working store: the store that holds its first plies, and the last of those.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub lender: Option<(OsString, u32)>,
}

impl Sealed for StoreManifest {
    const KIND: &'static str = "store manifest";
    /// The newest format of shards that the store may hold.
    const VERSION: u32 = 3;

    fn fault(&self) -> Option<&'static str> {
        self.root.fault().or((self.plies > MAX_PLY + 1).then_some("it has too many plies"))
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct ShardEntry {
    pub records: u64,
    /// Zero if the shard is not stored.
    pub bytes: u64,
    /// Of the shard's index, which holds those of its chunks.
    #[serde(with = "decimal")]
    pub checksum: u64,
}

/// Where and when a ply or a count was finished.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Machine {
    /// The processor's name, and the vector instructions that were used.
    pub cpu: String,
    /// The threads that worked.
    pub threads: usize,
    /// The memory cap.
    pub memory: u64,
    /// The seconds since the start of 1970.
    pub finished_at: u64,
}

impl Machine {
    #[doc(hidden)]
    pub fn of(context: &Context) -> Machine {
        let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
        Machine {
            cpu: format!("{} ({})", cpu_name(), context.cpu.name()),
            threads: context.workers(),
            memory: context.budget.memory(),
            finished_at: now.as_secs(),
        }
    }
}

/// Its appearance commits a ply.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct PlyManifest {
    pub root: Root,
    pub ply: u32,
    /// False if the ply was only counted, or has been dropped.
    pub stored: bool,
    pub totals: Totals,
    /// Dictionary entries over all shards; later plies are sized from it.
    pub halves: u64,
    pub seconds: Seconds,
    /// How often the ply before was read in that time, if that is known.
    #[serde(default)]
    pub passes: Option<u32>,
    /// If so, that time was for only some of the work.
    #[serde(default)]
    pub resumed: bool,
    #[serde(default)]
    pub machine: Option<Machine>,
    pub layout: Layout,
    pub shards: Vec<ShardEntry>,
}

impl PlyManifest {
    pub fn id(&self) -> u64 {
        self.root.ply_id(self.ply, &self.layout)
    }

    /// Whether two builds of one ply have the same totals, as far as both know them.
    pub fn agrees_with(&self, other: &PlyManifest) -> bool {
        if self.layout.no_weights == other.layout.no_weights {
            return self.totals == other.totals;
        }
        (self.totals.unique, self.totals.once) == (other.totals.unique, other.totals.once)
    }

    /// The same statistics, of a ply that is not stored.
    pub fn without_shards(&self) -> PlyManifest {
        let unstored =
            |shard: &ShardEntry| ShardEntry { records: shard.records, ..ShardEntry::default() };
        PlyManifest {
            stored: false,
            shards: self.shards.iter().map(unstored).collect(),
            ..self.clone()
        }
    }

    pub fn bytes(&self) -> u64 {
        self.shards.iter().map(|shard| shard.bytes).sum()
    }
}

impl Sealed for PlyManifest {
    const KIND: &'static str = "ply manifest";
    const VERSION: u32 = Layout::VERSION;

    fn fault(&self) -> Option<&'static str> {
        let sum = |field: fn(&ShardEntry) -> u64| {
            self.shards.iter().try_fold(0u64, |sum, shard| sum.checked_add(field(shard)))
        };
        let adds_up = self.layout.is_valid()
            && self.shards.len() == self.layout.shards as usize
            && sum(|shard| shard.records) == Some(self.totals.unique)
            && sum(|shard| shard.bytes).is_some();
        self.root.fault().or((!adds_up).then_some("its shards do not add up"))
    }
}

//! The cost model: every tuned number by which work is foreseen and cut.
//!
//! They choose how a count is made, and never change its result. Times are seconds of one core.
//! `scripts/fit_costs.py` measures those of the first section, and can write them here.

use std::ops::RangeInclusive;

// ---- Measured by the script, from the start position ----

/// The time to make and store a position, and the bytes that it is stored in.
pub const POSITION_SECONDS: f64 = 1e-8;
pub const POSITION_BYTES: f64 = 0.12;
/// The shares of those that a ply without weights takes.
pub const NO_WEIGHTS_TIME: f64 = 0.5;
pub const NO_WEIGHTS_BYTES: f64 = 0.3;
/// The shares of a ply's time that go to merging, and to writing its shards.
pub const MERGING_SHARE: f64 = 0.75;
pub const WRITING_SHARE: f64 = 0.3;
/// Growth per ply falls by about this power every two plies.
pub const SLOWING: f64 = 0.955;
/// The dictionary entries for each position of a large ply.
pub const LARGE_PLY_HALVES: f64 = 0.004;
/// The time for each move from a position that is counted in bulk: if it comes in a tile, if it
/// comes loose, and in a breakdown, which goes no further than that move.
pub const TILE_MOVE_SECONDS: f64 = 7.1e-10;
pub const LOOSE_MOVE_SECONDS: f64 = 3.9e-9;
pub const BREAKDOWN_MOVE_SECONDS: f64 = 3.9e-10;
/// The time to verify a position, and to derive the digest of its children.
pub const VERIFY_SECONDS: f64 = 4.2e-9;
pub const DERIVE_SECONDS: f64 = 4.2e-7;
/// The time that the files of a tiny ply take.
pub const PLY_SECONDS: f64 = 2e-3;

// ---- How plies grow ----

/// The most positions that are enumerated in memory to learn how a root grows: for a forecast, and
/// for choosing the workers.
pub const PILOT: usize = 100_000;
pub const QUICK_PILOT: usize = 10_000;
pub const TYPICAL_MOVES: f64 = 25.0;
/// The moves that lead to one position.
pub const MOVES_TO_EACH_CHILD: f64 = 3.0;
/// The noisy moves of an early position. The men of the two sides then come closer, which adds
/// some with each ply, up to a point.
pub const FIRST_NOISY_MOVES: f64 = 1.2;
pub const NOISY_MOVES_GAINED: f64 = 0.33;
pub const USUAL_NOISY_MOVES: f64 = 3.0;
/// Fewer lines meet after a capture, so it leads to this many times as many distinct positions.
pub const CAPTURE_WORTH: f32 = 2.0;
/// A ply of fewer positions has this many dictionary entries for each.
pub const LARGE_PLY: f64 = 1e6;
pub const SMALL_PLY_HALVES: f64 = 0.05;
/// Past this many positions, the bytes of each rise with a power of their number.
pub const DENSE_POSITIONS: f64 = 1e9;
pub const THINNING: f64 = 0.15;
pub const NO_WEIGHTS_THINNING: f64 = 0.06;
/// A side with fewer men has fewer arrangements, so rows are short and seldom repeat. The bytes of
/// a position rise with this power of how many times smaller its army is.
pub const FULL_ARMY: f64 = 16.0;
pub const SPARSENESS: f64 = 0.85;
/// The disk that a ply takes for its small files, and for each shard's; and that of a store's own.
pub const PLY_FILES_BYTES: u64 = 20 << 10;
pub const SHARD_FILE_BYTES: u64 = 5 << 10;
pub const STORE_FILES_BYTES: u64 = 40 << 10;
/// A shard's counts by formation take these bytes for the square root of its positions.
pub const FORMATIONS_BYTES: f64 = 25.0;
/// The subtotal of a unit, with its classes.
pub const SUBTOTAL_BYTES: u64 = 64 << 10;
/// A real time or size is mostly between these times its estimate.
pub const LIKELY: [f64; 2] = [0.5, 1.6];

// ---- What a partition and a merge take ----

/// A parent or a noisy move takes these bytes of spill, beside those that the parent is stored in.
pub const SPILLED_BYTES: f64 = 0.25;
pub const NO_WEIGHTS_SPILLED_BYTES: f64 = 0.17;
/// The memory of a merge for a parent or a noisy move, and for an opponent with its quiet moves.
pub const MERGED_BYTES: f64 = 5.0;
pub const NO_WEIGHTS_MERGED_BYTES: f64 = 1.9;
pub const OPPONENT_BYTES: f64 = 150.0;
/// Most of the first is free again before the second is needed, so only this share of the lesser counts.
pub const HELD_TOGETHER: f64 = 0.7;
/// Beside one for each pattern, a merge has a rectangle for so many columns.
pub const COLUMNS_TO_EACH_RECTANGLE: usize = 8;
/// The parents of a part are sent this many times their share of the ply before them.
pub const SENT_FOR_PARENTS: f64 = 2.0;
/// The time that a part takes for each stored parent, whether or not that leads to it.
pub const SIFTING_SECONDS: f64 = 2.6e-9;
/// A part may have this many times its share of the work, and its shards are planned for that.
pub const LARGEST_PART: f64 = 1.5;
/// The share of a job's time that each further pass takes again.
pub const PASS_COST: f64 = 0.1;
/// About the time of the ply before, as a share of a ply's own.
pub const PARENT_SHARE: f64 = 0.1;

/// Nanoseconds that merging spends on something that it is sent, and on its row.
pub struct MergeTime {
    pub each: f32,
    pub row: f32,
}

pub const MERGING_PARENT: MergeTime = MergeTime { each: 26.0, row: 1500.0 };
/// Without weights a parent is no dearer than a ready child. This is on the same scale.
pub const MERGING_PARENT_WITHOUT_WEIGHTS: MergeTime = MergeTime { each: 6.0, row: 700.0 };
pub const MERGING_CHILD: MergeTime = MergeTime { each: 14.0, row: 300.0 };
/// Numbering halves adds this share to the work of a signature that fills a shard. A smaller one
/// has more halves for its positions, by a power of its smallness and up to a limit.
pub const NUMBERING_SHARE: f64 = 0.25;
pub const NUMBERING_POWER: f64 = 0.75;
pub const MOST_NUMBERING_SHARE: f64 = 2.0;

// ---- Plies with few movers, such as those of a lone king ----

/// A side with few arrangements gains this many times as many with each move.
pub const FEW_HALVES_GROWTH: f64 = 1.4;
/// The share of a side's few arrangements that one of the other side's meets, at the least.
pub const SHARE_MET: f64 = 0.3;
/// The memory of a merge for a parent with its row, for each of its weights, and for a quiet move
/// with its share of an opponent.
pub const PARENT_BYTES: f64 = 340.0;
pub const WEIGHT_BYTES: f64 = 6.0;
pub const QUIET_MOVE_BYTES: f64 = 36.0;
/// The spill for a parent's half, and for each of its weights.
pub const SPILLED_PARENT_BYTES: f64 = 2.0;
pub const SPILLED_WEIGHT_BYTES: f64 = 0.3;
/// The time to send and gather a weight, to learn a quiet move's shard, and to make that move.
pub const WEIGHT_SECONDS: f64 = 1e-8;
pub const TRIED_QUIET_MOVE_SECONDS: f64 = 5e-9;
pub const QUIET_MOVE_SECONDS: f64 = 6e-8;

// ---- How large shards are ----

/// The largest shard over the mean, with a margin.
pub const IMBALANCE: f64 = 1.25;
pub const MIN_SHARD_POSITIONS: f64 = 1e5;
/// A shard is the unit of resuming, so whatever the memory it has at most these positions, or else
/// this share of its ply. Each shard repeats halves, and a larger ply has more of those.
pub const MAX_SHARD_POSITIONS: f64 = 5e8;
pub const MAX_SHARD_SHARE: f64 = 1.0 / 256.0;
/// A worker gets a shard for each so many positions, and at most so many shards unless the memory
/// asks for more. Counting a shard takes longer than storing it, so it has more of those.
pub const STORED_SHARDS: (f64, f64) = (1.2e7, 4.0);
pub const COUNTED_SHARDS: (f64, f64) = (2e6, 4.0);
/// Those positions have up to this many bytes each.
pub const DENSE_BYTES: f64 = 0.2;
/// The least memory that is worth a worker at a ply of `DENSE_POSITIONS`. It grows with the cube
/// root of their number, until it is ample for any.
pub const WORKER_BYTES: f64 = 2.1e7;
pub const AMPLE_WORKER_BYTES: u64 = 250 << 20;
/// No earlier ply of any root is large enough for that to matter.
pub const FIRST_WEIGHED_PLY: u32 = 5;
/// For a ply of this size, a number of shards is refused if each would be merged in too many slices,
/// or if their open chunks would need too many passes.
pub const NOTICEABLE_POSITIONS: u64 = 5_000_000;
/// The time of a merge grows with the square of its slices, and this many about double it. A ply
/// that is smaller than `QUICK_POSITIONS` may have more in proportion, as it still takes seconds.
pub const MOST_SLICES: u64 = 8;
pub const QUICK_POSITIONS: u64 = 50_000_000;
pub const MOST_PASSES_FOR_MEMORY: u64 = 4;
/// This share of the shards, at the end, get less and less work, down to a share of the others'.
pub const TAPERED_SHARE: f64 = 0.4;
pub const LAST_SHARE: f64 = 0.2;
/// A merge that overflows is cut into this many slices for each time that it would fill the memory.
/// A parent has moves into many slices, so it takes more to leave parents out.
pub const SLICES: f64 = 1.2;
pub const SLICES_THAT_SIFT_PARENTS: f64 = 6.0;
/// Cutting by opponents leaves all columns and parents in each slice. That pays only while they
/// leave this share of the memory to the opponents.
pub const LEAST_FOR_OPPONENTS: f64 = 0.25;
/// The shares of the disk's room that the spill of the first of two steps may take, and the second's.
pub const FIRST_SPILL_SHARE: f64 = 0.25;
pub const SECOND_SPILL_SHARE: f64 = 0.65;

// ---- What a count takes ----

/// Partitioning's share of the time, when the kernel follows at once.
pub const PARTITION_SHARE: f64 = 0.1;
/// The time for a position that is counted loose.
pub const LOOSE_SECONDS: f64 = 2e-7;
/// Merging one more ply saves at least this share of the counting.
pub const SAVED_SHARE: f64 = 0.5;
/// Positions counted in bulk by one unit: at most some seconds, at least worth a file.
pub const UNIT_WORK: RangeInclusive<f64> = 5e5..=4e8;
/// Units that keep a cluster busy, however few the shards.
pub const WANTED_UNITS: f64 = 256.0;
/// Every unit goes through its whole shard, so it must count this many times as many positions.
pub const MIN_WORK_PER_SCANNED: f64 = 8.0;
pub const MIN_POSITIONS_PER_UNIT: f64 = 32.0;
/// The time for a move in a recheck, which is about this many times that in a count.
pub const RECHECKED_MOVE_SECONDS: f64 = 3e-8;
pub const RECHECK_SLOWNESS: f64 = 100.0;
/// The time that the second method takes for a position of one formation, with its ancestors.
pub const RECOUNT_SECONDS: f64 = 3e-8;

use crate::store::layout::{Group, Slice, member_key};
use crate::store::tile::{AsPositions, TileVisitor};
use std::collections::HashMap;
use std::path::Path;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use super::merge::Merge;
use super::plan::ShufflePlan;
use super::ply_files::PlyPlan;
use super::shuffle::spill_of;
use super::*;
use crate::chess::testing::{KIWIPETE, played, scattered};
use crate::chess::{Castling, Position};
use crate::error::ErrorKind;
use crate::job::{Job, Phase, Task};
use crate::perft::Measure;
use crate::perft::count_job::CountJob;
use crate::perft::plan::CountSpec;
use crate::simd::Cpu;
use crate::store::DiskOptions;
use crate::store::disk::Disk;
use crate::store::disk::names;
use crate::store::lock::Access;
use crate::store::manifest::Root;
use crate::store::shard::shard_path;
use crate::store::shard::{Shard, ShardWriter};
use crate::store::{MANIFEST, sealed};
use crate::verify::check::{Scope, verify};

type Layer = HashMap<Position, u128>;

fn context() -> Context {
    Context::new(32 << 20, Some(2)).unwrap()
}

fn scratch(root: &Position) -> Writer {
    let root = Root::single(root, Castling::Standard);
    Writer::scratch(&root, &std::env::temp_dir(), &DiskOptions::default()).unwrap()
}

/// The naive twin of a step.
fn expand(layer: &Layer) -> Layer {
    let mut next = Layer::new();
    for (position, weight) in layer {
        for mv in position.raw_moves() {
            *next.entry(position.apply(mv)).or_default() += weight;
        }
    }
    next
}

fn collect(scan: impl FnOnce(Visit) -> Result<()>) -> Layer {
    let mut layer = Layer::new();
    scan(&mut |batch| {
        batch.iter().for_each(|one| assert_eq!(layer.insert(one.position, one.weight), None));
        Ok(())
    })
    .unwrap();
    layer
}

fn goal(ply: u32, shards: u32) -> Goal<'static> {
    Goal {
        ply,
        hints: PlanHints { shards: Some(shards), ..PlanHints::default() },
        ..Goal::default()
    }
}

#[test]
fn many_shard_builds_equal_a_plain_map() {
    let roots = played(21, 2000).into_iter().step_by(125).chain(scattered(22, 24, 6));
    let mut rng = fastrand::Rng::with_seed(23);
    for (root, cpu) in roots.zip(Cpu::available().into_iter().cycle()) {
        let mut context = context();
        let writer = scratch(&root);
        context.cpu = cpu;
        let mut layer = Layer::from([(root, 1)]);
        for number in 1..6 {
            if layer.len() > 4000 {
                break;
            }
            layer = expand(&layer);
            let ply = goal(number, rng.u32(1..40)).reach(&context, &writer).unwrap();
            assert!(
                collect(|visit| ply.scan(0..u64::MAX, 0, visit)) == layer,
                "{root}, ply {number}"
            );
            for (position, &weight) in layer.iter().take(20) {
                assert_eq!(ply.weight_of(position).unwrap().0, weight);
            }
            assert_eq!(ply.weight_of(&root).unwrap().0, layer.get(&root).copied().unwrap_or(0));
        }
    }
}

#[test]
fn heavy_groups_spread_over_all_shards() {
    let root = "4k3/8/8/8/8/8/8/RNBQKBNR w KQ -".parse().unwrap();
    let ply = goal(5, 64).reach(&context(), &scratch(&root)).unwrap();
    assert!(!ply.manifest.layout.heavy.is_empty());
    let largest = ply.manifest.shards.iter().map(|shard| shard.records).max().unwrap();
    assert!(ply.unique() == 252_388 && largest < 3 * ply.unique() / 64, "{largest}");
}

#[test]
fn many_shards_keep_similar_groups_together_if_their_sample_fits_memory() {
    let writer = scratch(&Position::START);
    let parent = goal(5, 8).reach(&context(), &writer).unwrap();
    let source = Source::Children(Box::new(parent));
    let goes_by_keys = |memory: u64, shards: u32| {
        let context = Context::new(memory, Some(2)).unwrap();
        let plan = ShufflePlan::make(&context, &writer, &source, goal(6, shards).hints).unwrap();
        plan.layout.crowded.is_some()
    };
    assert!(goes_by_keys(32 << 20, 4096));
    assert!(!goes_by_keys(32 << 20, 11_000));
    assert!(goes_by_keys(512 << 20, 11_000));
    assert!(!goes_by_keys(512 << 20, 20_000));
}

/// Partitions the goal's last ply, and returns its spill.
fn partition(context: &Context, writer: &Writer, goal: Goal) -> crate::job::spill::Spill {
    let parent = Goal { ply: goal.ply - 1, ..goal }.reach(context, writer).unwrap();
    let ply_job = goal.job(goal.ply);
    let planned = ply_job.plan(context, writer).unwrap();
    job::run_phase(context, &*planned, Phase::Partition, Task::ALL).unwrap();
    let plan = PlyPlan::read(&writer.store, goal.ply).unwrap().unwrap().plan;
    spill_of(&writer.spill, &format!("ply-{:02}", goal.ply), Some(&parent), &plan)
}

#[test]
fn a_shard_too_large_for_memory_is_sliced() {
    let mut by_members = false;
    let mut by_groups = false;
    for fen in ["4k3/8/8/8/8/8/8/RNBQKBNR w KQ -", KIWIPETE] {
        let context = context();
        let root = fen.parse().unwrap();
        let writer = scratch(&root);
        let spill = partition(&context, &writer, goal(3, 1));
        let expected = expand(&expand(&expand(&Layer::from([(root, 1)]))));
        for (memory, width) in [(8_000, Width::U32), (30_000, Width::U128), (60_000, Width::U64)] {
            let folder = tempfile::tempdir().unwrap();
            let path = folder.path().join("sliced");
            let mut file = ShardWriter::new(context.cpu, &writer.disk, &path, 0, 0).unwrap();
            let merge = Merge { context: &context, spill: &spill, shard: 0, width, memory };
            let merged = merge.run(&mut file).unwrap();
            file.finish(merged.totals).unwrap();

            let shard = Shard::open(&path, 0, 0).unwrap();
            for (slice, _) in shard.slices() {
                by_members |= slice.members != Slice::ALL.members;
                by_groups |= slice.groups != Slice::ALL.groups;
            }
            let found = collect(|visit| shard.scan(0..u64::MAX, 0, &mut AsPositions::new(visit)));
            assert!(found == expected, "{fen} in {memory} bytes");
            shard.check_distinct(1 << 20).unwrap();
            for (position, &weight) in expected.iter().take(50) {
                let (group, member) = Group::of(position);
                assert_eq!(shard.weight_of(&group, &member).unwrap(), weight);
            }
        }
    }
    assert!(by_members && by_groups);
}

/// Builds ply 3 with `--keep last` and counts perft(5), on a disk that fails once.
fn run_with_fault(dir: &Path, failing: u64) -> (Result<u128>, bool) {
    let mut disk = Disk::scratch();
    disk.fault = Some((failing, AtomicU64::new(0)));
    let context = Context::new(32 << 20, Some(1)).unwrap();
    let writer =
        match Writer::with_disk(dir, None, &DiskOptions::default(), Access::Exclusive, disk) {
            Ok(writer) => writer,
            Err(error) => return (Err(error), true),
        };
    let spec = CountSpec { from_ply: 3, depth: 2, measure: Measure::Nodes, standalone: false };
    let nodes = Goal { keep_last: true, ..goal(3, 2) }
        .reach(&context, &writer)
        .and_then(|_| Ok(CountJob::new(spec).run(&context, &writer)?.tally.nodes()));
    (nodes, writer.disk.fault.as_ref().is_some_and(|(_, count)| count.load(Relaxed) > failing))
}

#[test]
fn every_failed_write_sync_and_rename_leaves_a_store_that_resumes() {
    let mut actions = std::collections::BTreeSet::new();
    for failing in 0.. {
        let folder = tempfile::tempdir().unwrap();
        let dir = folder.path().join("store");
        let (outcome, struck) = run_with_fault(&dir, failing);
        if !struck {
            break;
        }
        let error = outcome.expect_err("a failure went unreported");
        assert_eq!(error.kind(), ErrorKind::Io, "{error}");
        actions.insert(error.to_string().split(' ').nth(1).unwrap().to_owned());

        assert_eq!(run_with_fault(&dir, u64::MAX).0.unwrap(), 4_865_609, "after {error}");
        let findings = verify(&context(), &dir, Scope { only: None, deep: false }).unwrap();
        assert!(findings.damage.is_empty(), "after {error}");
        assert_eq!(findings.plies[3].digest, Some(0x13ac_0d38_82b5_f5e5));
    }
    assert_eq!(
        Vec::from_iter(actions),
        ["create", "publish", "remove", "replace", "sync", "write"]
    );
}

#[test]
fn damaged_spill_is_made_again() {
    let context = context();
    let writer = scratch(&Position::START);
    let path = partition(&context, &writer, goal(4, 2)).path(0, 0);
    let mut bytes = std::fs::read(&path).unwrap();
    bytes[100] ^= 1;
    std::fs::write(&path, bytes).unwrap();
    assert_eq!(goal(4, 2).reach(&context, &writer).unwrap().unique(), 72_078);
    assert_eq!(names(&writer.spill).count(), 0);
}

#[test]
fn only_a_deep_check_finds_wrong_positions_under_true_checksums() {
    let context = context();
    let writer = scratch(&Position::START);
    let mut ply = goal(1, 1).reach(&context, &writer).unwrap();
    // White has the same twenty moves here, so every total is the same.
    let other = scratch(&"rnbqkbnr/1ppppppp/8/8/8/8/PPPPPPPP/RNBQKBNR w KQkq -".parse().unwrap());
    let wrong = goal(1, 1).reach(&context, &other).unwrap().shard(0).unwrap();

    let path = shard_path(&ply.folder, 0);
    std::fs::remove_file(&path).unwrap();
    let id = ply.manifest.id();
    let mut file = ShardWriter::new(context.cpu, &writer.disk, &path, id, 0).unwrap();
    let positions = collect(|visit| wrong.scan(0..u64::MAX, 0, &mut AsPositions::new(visit)));
    let mut members: Vec<_> = positions.keys().map(|position| Group::of(position).1).collect();
    members.sort_by_key(|member| (member_key(member), *member));
    file.segment(Slice::ALL, &members).unwrap();
    wrong.scan(0..u64::MAX, 1 << 20, &mut file).unwrap();
    file.finish(wrong.totals).unwrap();
    ply.manifest.shards[0] = Shard::open(&path, id, 0).unwrap().entry;
    sealed::replace(&writer.disk, &ply.folder.join(MANIFEST), &ply.manifest).unwrap();

    assert!(
        verify(&context, &writer.store.dir, Scope { only: None, deep: false }).unwrap().is_sound()
    );
    let deep = verify(&context, &writer.store.dir, Scope { only: None, deep: true }).unwrap();
    assert!(deep.damage.is_empty() && deep.plies[1].disagrees());
}

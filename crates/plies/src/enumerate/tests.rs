use std::collections::HashMap;
use std::path::Path;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use base::error::ErrorKind;
use base::fs::disk::{Disk, names};
use base::fs::lock::Access;
use base::fs::sealed;
use base::job::spill::Spill;
use base::job::{self, Job, Phase, Task};
use base::runtime::Context;
use base::simd::Cpu;
use chess::testing::{KIWIPETE, played, scattered};
use chess::{Castling, Position, Visit, Weighted};
use store::layout::{Cut, Layout, Pieces};
use store::manifest::Root;
use store::shard::{Shard, ShardWriter, shard_path};
use store::{FinishedPly, MANIFEST, Writer};
use tiles::{AsPositions, Mover, OrderKey, Slice, TileVisitor};

use super::merge::{Merge, Order};
use super::ply_files::PlyPlan;
use super::shuffle::spill_of;
use super::*;
use crate::perft::Measure;
use crate::perft::count_job::CountJob;
use crate::perft::spec::CountSpec;
use crate::verify::check::{Scope, verify};
use crate::verify::shard::check_shard;

type Layer = HashMap<Position, u128>;

fn context() -> Context {
    Context::for_tests(40 << 20, 2)
}

fn scratch(root: &Position) -> Writer {
    let root = Root::single(root, Castling::Standard);
    Writer::scratch(&root, &std::env::temp_dir(), &context().budget).unwrap()
}

/// A step, the naive way.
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

fn pieces_of(ply: &FinishedPly) -> Vec<&Pieces> {
    let Cut::ByBlock(cut) = &ply.manifest.layout.cut else { panic!("it is cut by groups") };
    cut.large.iter().map(|large| &large.pieces).collect()
}

fn largest_over_mean(ply: &FinishedPly) -> f64 {
    let largest = ply.manifest.shards.iter().map(|shard| shard.records).max().unwrap();
    largest as f64 * f64::from(ply.manifest.layout.shards) / ply.unique() as f64
}

#[test]
fn a_block_with_few_movers_is_cut_by_its_opponents() {
    let root = "4k3/8/8/8/8/8/8/RNBQKBNR w KQ -".parse().unwrap();
    let ply = goal(5, 64).reach(&context(), &scratch(&root)).unwrap();
    assert!(pieces_of(&ply).iter().any(|pieces| matches!(pieces, Pieces::Opponents { .. })));
    assert_eq!(ply.unique(), 252_388);
    assert!(largest_over_mean(&ply) < 3.0, "{}", largest_over_mean(&ply));
}

#[test]
fn a_large_block_is_cut_into_stripes_of_movers() {
    let ply = goal(6, 32).reach(&context(), &scratch(&Position::START)).unwrap();
    let is_striped =
        |pieces: &&Pieces| matches!(pieces, Pieces::Stripes { shifts, .. } if shifts.len() > 16);
    assert!(pieces_of(&ply).iter().any(is_striped));
    assert_eq!(ply.unique(), 9_417_681);
    assert!(largest_over_mean(&ply) < 2.0, "{}", largest_over_mean(&ply));
}

#[test]
fn a_shard_that_its_layout_does_not_lead_to_is_refused() {
    let context = context();
    for (fen, ply) in [(KIWIPETE, 3), ("4k3/8/8/8/8/8/8/RNBQKBNR w KQ -", 5)] {
        let writer = scratch(&fen.parse().unwrap());
        let ply = goal(ply, 8).reach(&context, &writer).unwrap();
        let shard = ply.shard(7).unwrap();
        assert_eq!(
            check_shard(&context, &shard, &ply.manifest.layout).unwrap().totals,
            shard.totals
        );

        let mut layout = ply.manifest.layout.clone();
        let Cut::ByBlock(cut) = &mut layout.cut else { panic!("it is cut by groups") };
        for large in &mut cut.large {
            let (Pieces::Stripes { shifts, .. } | Pieces::Opponents { shifts }) = &mut large.pieces;
            shifts[0] += 1;
        }
        let error = check_shard(&context, &shard, &layout).unwrap_err();
        assert!(error.to_string().contains("another shard"), "{error}");
    }
}

#[test]
fn weights_that_outgrow_each_width_stay_exact() {
    for bits in [22, 31, 54, 63, 100] {
        let root = Weighted { position: KIWIPETE.parse().unwrap(), weight: (1 << bits) + 1 };
        let writer = scratch(&root.position);
        let ply =
            Goal { roots: Some(&vec![root]), ..goal(3, 2) }.reach(&context(), &writer).unwrap();
        let expected = expand(&expand(&expand(&Layer::from([(root.position, root.weight)]))));
        assert!(collect(|visit| ply.scan(0..u64::MAX, 0, visit)) == expected, "{bits} bits");
    }
}

#[test]
fn the_sample_that_a_shard_holds_is_that_of_a_scan() {
    let writer = scratch(&Position::START);
    let shard =
        goal(6, 1).reach(&Context::for_tests(256 << 20, 1), &writer).unwrap().shard(0).unwrap();
    let before = shard.bytes_read();
    let held = shard.sample(1 << 26).unwrap();
    assert!(shard.bytes_read() - before < shard.entry.bytes / 10);

    let mut sampler = tiles::Sampler::expecting(1 << 23);
    shard.scan(0..u64::MAX, 1 << 26, &mut sampler).unwrap();
    assert!(held.len() >= 2048 && held == sampler.picks);
}

/// Partitions the goal's last ply, and returns its spill and its layout.
fn partition(context: &Context, writer: &Writer, goal: Goal) -> (Spill, Layout) {
    let parent = Goal { ply: goal.ply - 1, ..goal }.reach(context, writer).unwrap();
    let ply_job = goal.step(goal.ply);
    let planned = ply_job.plan(context, writer).unwrap();
    job::run_phase(context, &*planned, Phase::Partition, Task::ALL).unwrap();
    let plan = PlyPlan::read(&writer.store, goal.ply).unwrap().unwrap().plan;
    let name = format!("ply-{:02}", goal.ply);
    (spill_of(&writer.spill, &name, Some(&parent), &plan), plan.layout)
}

#[test]
fn a_shard_too_large_for_memory_is_sliced() {
    let mut by_opponents = false;
    let mut by_movers = false;
    for fen in ["4k3/8/8/8/8/8/8/RNBQKBNR w KQ -", KIWIPETE] {
        let context = context();
        let root = fen.parse().unwrap();
        let writer = scratch(&root);
        let (spill, layout) = partition(&context, &writer, goal(3, 1));
        let expected = expand(&expand(&expand(&Layer::from([(root, 1)]))));
        for memory in [24_000, 60_000, 200_000] {
            let folder = tempfile::tempdir().unwrap();
            let path = folder.path().join("sliced");
            let mut file = ShardWriter::new(context.cpu, &writer.disk, &path, 0, 0).unwrap();
            let merge = Merge {
                context: &context,
                inboxes: vec![&spill],
                layout: &layout,
                shard: 0,
                memory,
                order: Order::AsStored,
            };
            let merged = merge.run(&mut file).unwrap();
            file.finish(merged.totals).unwrap();

            let shard = Shard::open(&path, 0, 0).unwrap();
            for (slice, _) in shard.slices() {
                by_opponents |= slice.opponents != Slice::ALL.opponents;
                by_movers |= slice.movers != Slice::ALL.movers;
            }
            let found = collect(|visit| shard.scan(0..u64::MAX, 0, &mut AsPositions::new(visit)));
            assert!(found == expected, "{fen} in {memory} bytes");
            shard.check_distinct(1 << 20).unwrap();
            for (position, &weight) in expected.iter().take(50) {
                let (mover, opponent) = Mover::of(position);
                assert_eq!(shard.weight_of(&mover, &opponent).unwrap(), weight);
            }
        }
    }
    assert!(by_opponents && by_movers);
}

/// Builds ply 3 with `--keep last` and counts perft(5), on a disk that fails once.
fn run_with_fault(dir: &Path, failing: u64) -> (Result<u128>, bool) {
    let mut disk = Disk::scratch();
    disk.fault = Some((failing, AtomicU64::new(0)));
    let context = Context::for_tests(32 << 20, 1);
    let writer = match Writer::with_disk(dir, None, &context.budget, Access::Exclusive, disk) {
        Ok(writer) => writer,
        Err(error) => return (Err(error), true),
    };
    let spec =
        CountSpec { from_ply: 3, depth: 2, measure: Measure::Nodes, standalone: false, part: None };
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
    let path = partition(&context, &writer, goal(4, 2)).0.path(0, 0);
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
    let mut opponents: Vec<_> = positions.keys().map(|position| Mover::of(position).1).collect();
    opponents.sort_by_key(|opponent| (OrderKey::of(opponent), *opponent));
    file.segment(Slice::ALL, &opponents).unwrap();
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

#[test]
fn only_a_ply_that_was_built_without_a_stop_sets_the_pace() {
    let writer = scratch(&Position::START);
    let mut manifest = Goal::of_ply(2).reach(&context(), &writer).unwrap().manifest;
    assert!(!manifest.resumed);
    manifest.totals.unique = 100_000_000;
    manifest.seconds.deduplicate = 1000.0;
    let [whole, resumed] = [false, true].map(|resumed| {
        let mut trend = estimate::Trend::new();
        trend.learn(&store::manifest::PlyManifest { resumed, ..manifest.clone() }, 1);
        trend.advance().seconds
    });
    assert!(whole > 1000.0 && resumed < 1000.0, "{whole} and {resumed}");
}

//! Recounts some classes of a certificate, with no vectors and no merging of the last three plies.

use std::path::Path;

use base::error::{Error, Result};
use base::options::Options;
use base::runtime::{Context, add, product};
use base::sort::cold_sort;
use chess::bitboard::{Bitboard, squares};
use chess::{Castling, Half, Legal, Role, Weighted};
use formats::uci::client::EnginePool;
use formats::uci::{EngineSetup, PerftCommand};
use serde::Serialize;
use serde::ser::Serializer;
use serde_json::json;
use store::manifest::Root;
use store::scan::{self, KeyedSums, Scan, ScanRun};
use store::{StoreFolder, dispute};
use tiles::{Mover, Rows, TileVisitor, Weight};

use crate::Certificate;
use plies::enumerate::Goal;
use plies::perft::class::{CLASSES, class_of, key_of};
use plies::perft::counter::count_plainly;
use plies::perft::files::CountFiles;
use plies::perft::{Measure, Tally};
use plies::query::status::write_to_store;
use plies::verify::published::Published;

/// The plies below the positions that are classed.
const CLASSED_PLIES: u32 = 2;

/// How a share of the classes is picked.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Draw {
    /// Three quarters in proportion to their subtotals, since most classes of a small count are
    /// empty. The rest are drawn evenly, and so meet a class that was left out.
    ByWeight,
    /// As in the stopped checks of format 2.
    Even,
}

/// A recount of some classes of a certificate. It resumes, and builds the ply that it needs.
///
/// ```
/// # mod uniqpos { pub use {chess::*, base::error::Error, base::options::Options, uniqpos_certificates::*}; }
/// use uniqpos::{Certificate, Check, Options, Position};
///
/// # let folder = tempfile::tempdir().unwrap();
/// # let dir = folder.path();
/// let options = Options::default();
/// let certificate = Certificate::count(&Position::START, 4, &options)?;
/// assert!(Check::new(certificate).run(dir, &options)?.disagreeing.is_empty());
/// # Ok::<(), uniqpos::Error>(())
/// ```
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Check {
    /// What is checked.
    pub certificate: Certificate,
    /// The share of the classes, from 0 to 1, and rounded up. It is 1% unless changed.
    pub share: f64,
    /// Picks the classes. Without it they are random, and a stopped check goes on with its own.
    pub seed: Option<u64>,
    /// If there are any, these classes are recounted instead of a share.
    pub classes: Vec<usize>,
    /// The engine that counts the last two plies, instead of our plain generator.
    pub engine: Option<EngineSetup>,
    /// What makes that engine count.
    pub perft_command: PerftCommand,
}

/// What a [`Check`] found.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Checked {
    /// The classes that were recounted, in order.
    pub classes: Vec<usize>,
    /// Those that came out differently, each with the subtotal that was found.
    pub disagreeing: Vec<(usize, u128)>,
    /// The seed that picked them.
    pub seed: u64,
    /// The share of the certificate's total that they hold, from 0 to 1.
    pub share_of_total: f64,
    /// Whether the certificate's subtotals sum to its total.
    pub adds_up: bool,
    /// The published total, if there is one.
    pub published: Option<u128>,
    nodes: u128,
}

impl Checked {
    /// Whether nothing speaks against the certificate.
    pub fn is_confirmed(&self) -> bool {
        self.adds_up
            && self.disagreeing.is_empty()
            && self.published.is_none_or(|it| it == self.nodes)
    }
}

/// With the keys of `uniqpos check --json`.
impl Serialize for Checked {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let object = json!({
            "ok": self.is_confirmed(),
            "checked": self.classes.len(),
            "disagree": Vec::from_iter(self.disagreeing.iter().map(|&(class, _)| class)),
            "adds_up": self.adds_up,
            "share_of_total": self.share_of_total,
            "agrees_with_published": self.published.map(|published| published == self.nodes),
            "seed": self.seed.to_string(),
            "classes": self.classes,
        });
        object.serialize(serializer)
    }
}

impl Check {
    /// A recount of 1% of the classes, by our plain generator.
    pub fn new(certificate: Certificate) -> Check {
        Check {
            certificate,
            share: 0.01,
            seed: None,
            classes: Vec::new(),
            engine: None,
            perft_command: PerftCommand::default(),
        }
    }

    /// Recounts, from the store in `dir`. That is created if need be, with the certificate's root.
    ///
    /// # Errors
    ///
    /// `Input`, if a class is out of range, the store has another root, or the engine cannot be
    /// started. A class that disagrees is in the result, and no error.
    pub fn run(&self, dir: impl AsRef<Path>, options: &Options) -> Result<Checked> {
        let dir = dir.as_ref();
        let mut recount = self.scan_by(Draw::Even)?;
        let root = Root::single(&self.certificate.root, Castling::Standard);
        let scanned = options.run(|context| {
            // An engine that cannot run must not pass for one that had nothing to count.
            recount.engines.as_ref().map_or(Ok(()), |engines| engines.lend(context, |_| Ok(())))?;
            let store = StoreFolder::find(dir)?;
            store.as_ref().map_or(Ok(()), |store| store.expect_root(&root))?;
            let ply = match store
                .and_then(|store| store.stored_ply(self.source_ply()).ok())
                .filter(|ply| ply.has_weights())
            {
                Some(ply) => ply,
                None => write_to_store(context, dir, Some(&root), |writer| {
                    Goal::of_ply(self.source_ply()).reach(context, writer)
                })?,
            };
            if !scan::is_stopped(&recount, &ply) {
                recount.draw = Draw::ByWeight;
            }
            scan::run_resumably(context, &recount, &ply)
        })?;
        let classes = recount.chosen(scanned.seed);
        let found = classes.iter().map(|&class| (class, scanned.get(class as u64)));
        self.mark_wrong_counts(dir, &Vec::from_iter(found.clone()))?;
        let disagreeing =
            found.filter(|&(class, sum)| sum != self.certificate.classes[class]).collect();
        let seed = self.seed.unwrap_or(scanned.seed);
        scanned.close()?;
        let claimed = &self.certificate.classes;
        let total: f64 = claimed.iter().map(|&subtotal| subtotal as f64).sum();
        let held: f64 = classes.iter().map(|&class| claimed[class] as f64).sum();
        let share_of_total = if classes.len() == CLASSES { 1.0 } else { held / total.max(1.0) };
        let Certificate { root, depth, nodes, .. } = self.certificate;
        let adds_up = self.certificate.adds_up();
        let published = Published::at(&root, depth).paths;
        Ok(Checked { classes, disagreeing, seed, share_of_total, adds_up, published, nodes })
    }

    /// An engine may be the one that is wrong, so only our own recount puts a count in doubt.
    fn mark_wrong_counts(&self, dir: &Path, found: &[(usize, u128)]) -> Result<()> {
        for files in CountFiles::whole(&StoreFolder::open(dir)?) {
            let is_same_count = files.spec.total_depth() == self.certificate.depth
                && files.spec.can_count_classes();
            let result =
                files.result().ok().flatten().filter(|_| is_same_count && self.engine.is_none());
            let classes = result.map(|result| result.tally.nodes_by_key).unwrap_or_default();
            if let Some((class, _)) =
                found.iter().find(|(class, sum)| classes.get(*class).is_some_and(|it| it != sum))
            {
                dispute::mark(&files.folder, &format!("a check has disagreed on class {class}"));
            }
        }
        Ok(())
    }

    /// The ply before the one that is classed, or else the root.
    #[doc(hidden)]
    pub fn source_ply(&self) -> u32 {
        self.certificate.depth.saturating_sub(CLASSED_PLIES + 1)
    }

    #[doc(hidden)]
    pub fn scan(&self) -> Result<impl Scan + use<'_>> {
        self.scan_by(Draw::ByWeight)
    }

    fn scan_by(&self, draw: Draw) -> Result<ClassScan<'_>> {
        if self.classes.iter().any(|&class| class >= CLASSES) {
            return Err(Error::input(format!("the classes are 0 to {}", CLASSES - 1)));
        }
        let engines = self.engine.as_ref().map(|setup| {
            let mut setup = setup.clone();
            setup.castling = setup.castling_for(&self.certificate.root);
            EnginePool::new(&setup, None)
        });
        Ok(ClassScan { check: self, draw, engines })
    }
}

struct ClassScan<'a> {
    check: &'a Check,
    draw: Draw,
    engines: Option<EnginePool>,
}

impl ClassScan<'_> {
    fn chosen(&self, drawn_seed: u64) -> Vec<usize> {
        let Check { certificate, share, seed, classes, .. } = self.check;
        let mut chosen = classes.clone();
        if chosen.is_empty() {
            let mut rng = fastrand::Rng::with_seed(seed.unwrap_or(drawn_seed));
            let mut count = (share * CLASSES as f64).ceil().max(1.0) as usize;
            chosen.extend(0..CLASSES);
            rng.shuffle(&mut chosen);
            if self.draw == Draw::ByWeight {
                // The soonest of exponential clocks, each ticking at its class's subtotal.
                let clock = |&subtotal: &u128| -(1.0 - rng.f64()).ln() / subtotal as f64;
                let times: Vec<f64> = certificate.classes.iter().map(clock).collect();
                cold_sort(&mut chosen, |&class| times[class].abs().to_bits());
                rng.shuffle(&mut chosen[(count - count / 4).min(CLASSES)..]);
                // A total of nothing can be confirmed only by all classes.
                count = if certificate.nodes == 0 { CLASSES } else { count };
            }
            chosen.truncate(count);
        }
        cold_sort(&mut chosen, Clone::clone);
        chosen.dedup();
        chosen
    }

    /// Weight x perft of one classed position.
    fn count(&self, context: &Context, one: &Weighted) -> Result<u128> {
        let depth = self.check.certificate.depth.min(CLASSED_PLIES);
        let Some(engines) = self.engines.as_ref().filter(|_| depth > 0) else {
            let mut tally = Tally::default();
            count_plainly(context, Measure::Nodes, one, depth, &mut tally)?;
            return Ok(tally.nodes());
        };
        let game = one.position.into();
        let ask = |engine: &mut _| self.check.perft_command.ask(context, engine, &game, depth, 0);
        let nodes = engines.lend(context, ask)?.nodes;
        product(one.weight, u64::try_from(nodes).map_err(|_| Error::overflow())?)
    }
}

impl Scan for ClassScan<'_> {
    fn title(&self) -> String {
        format!("check of perft({})", self.check.certificate.depth)
    }

    fn question(&self) -> String {
        let Check { certificate, share, seed, classes, engine, perft_command } = self.check;
        let engine = engine.as_ref().map(|setup| (&setup.command, &setup.options));
        let depth = certificate.depth;
        let question =
            format!("check {depth} {share} {seed:?} {classes:?} {engine:?} {perft_command}");
        match self.draw {
            Draw::ByWeight => format!("{question} of {:?}", certificate.classes),
            Draw::Even => question,
        }
    }

    fn cost(&self) -> f64 {
        let per_position = if self.engines.is_some() { 1e-2 } else { 4e-5 };
        2e-8 + per_position * self.chosen(0).len() as f64 / CLASSES as f64
    }

    fn sum(&self, run: &ScanRun) -> Result<KeyedSums> {
        let mut counter = ClassCounter {
            scan: self,
            context: run.context,
            is_wanted: vec![false; CLASSES],
            movers: Vec::new(),
            sums: KeyedSums::new(),
        };
        for class in self.chosen(run.seed) {
            counter.is_wanted[class] = true;
        }
        if self.check.certificate.depth > CLASSED_PLIES {
            run.tiles(&mut counter)?;
        } else {
            run.positions(&mut |roots| roots.iter().try_for_each(|root| counter.add(root)))?;
        }
        Ok(counter.sums)
    }
}

/// Counts those children of the positions that it visits whose class is wanted.
struct ClassCounter<'a> {
    scan: &'a ClassScan<'a>,
    context: &'a Context,
    is_wanted: Vec<bool>,
    movers: Vec<Mover>,
    sums: KeyedSums,
}

impl ClassCounter<'_> {
    fn add(&mut self, one: &Weighted) -> Result<()> {
        let class = class_of(&one.position.us);
        if self.is_wanted[class] {
            add(self.sums.entry(class as u64).or_default(), self.scan.count(self.context, one)?)?;
        }
        Ok(())
    }

    /// The squares on which a move may end in a wanted class, as the mover sees them. The waiting
    /// side moves next, so a child has its class, less the man that is taken.
    #[inline(always)]
    fn useful_targets(&self, waiting: &Half) -> Bitboard {
        let class = class_of(waiting);
        let mut targets = if self.is_wanted[class] { !waiting.all() } else { 0 };
        for role in Role::ALL {
            for square in squares(waiting.of(role)) {
                targets |= square.bit() * u64::from(self.is_wanted[class ^ key_of(role, square)]);
            }
        }
        targets.swap_bytes()
    }
}

impl TileVisitor for ClassCounter<'_> {
    fn tile(&mut self, movers: &[Mover]) -> Result<()> {
        self.movers = movers.to_vec();
        Ok(())
    }

    fn rows<W: Weight>(&mut self, rows: Rows<W>) -> Result<()> {
        let mut moves = Vec::new();
        for row in rows.iter() {
            let targets = self.useful_targets(row.opponent);
            for (lane, weight) in row.cells().filter(|_| targets != 0) {
                let parent = self.movers[lane].with(row.opponent);
                let legal = Legal::new(&parent);
                legal.each_ordinary(targets, |mv| moves.push(mv));
                legal.each_rare(|mv| moves.push(mv));
                for mv in moves.drain(..) {
                    self.add(&Weighted { position: parent.apply(mv), weight: weight.into() })?;
                }
            }
        }
        Ok(())
    }
}

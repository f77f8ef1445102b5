//! What an audit takes out of a book and adds to it.

use std::path::{Path, PathBuf};
use std::sync::Mutex;

use base::error::Result;
use base::fs::output::{Replace, is_same_file};
use base::fs::scratch::DiskList;
use base::runtime::{Context, lock};
use base::sort::cold_sort;
use bytemuck::{Pod, Zeroable};
use chess::{Position, RawMove, Record};

use super::findings::{AuditSummary, Exit, ExitVerdict};
use super::request::Audit;
use crate::graph::{BookGraph, START, Step};
use crate::index::{BookIndex, read_positions};
use crate::merge::Feeder;
use crate::text::Preamble;
use crate::write::BookFile;
use crate::{
    Arrival, Conversion, Entry, MoveFilter, Results, Written, is_polyglot, keys, polyglot,
};

/// In place of a number of ways: the position is pruned.
const REMOVED: u32 = u32::MAX;

/// A move, as both formats need it.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Way {
    before: [u8; 24],
    after: [u8; 24],
    arrival: Arrival,
    code: u32,
}

impl Way {
    fn of(before: &Position, mv: RawMove) -> Way {
        let after = before.apply(mv);
        Way {
            before: *Record::from(before).as_bytes(),
            after: *Record::from(&after).as_bytes(),
            arrival: Arrival::of(before, mv, &after),
            code: keys::code(before, mv).into(),
        }
    }

    fn feed_text(self, results: Results, feeder: &mut Feeder) -> Result<()> {
        feeder.put(&Entry::position(Record::from_bytes(self.after), self.arrival, results))
    }

    fn feed_polyglot(self, mark: u32, results: Results, feeder: &mut Feeder) -> Result<()> {
        let record = Record::from_bytes(self.before);
        let before = record.position()?;
        polyglot::double_steps(&before).try_for_each(|passed| {
            let key = keys::key(&before, passed);
            feeder.put(&Entry {
                key,
                record,
                mv: self.code | mark,
                counts_position: false,
                results,
            })
        })
    }
}

pub struct Changes<'a> {
    index: &'a BookIndex,
    /// For each position: the played moves into it that are not known to be bad.
    open_ways: DiskList<u32>,
    removed: usize,
    barred: DiskList<Way>,
    passed: DiskList<Way>,
    only_moves: DiskList<Way>,
}

impl<'a> Changes<'a> {
    pub fn new(index: &'a BookIndex) -> Result<Changes<'a>> {
        let scratch = &index.scratch;
        Ok(Changes {
            index,
            open_ways: scratch.list("open")?.with_len(index.len.into())?,
            removed: 0,
            barred: scratch.list("barred")?,
            passed: scratch.list("passed")?,
            only_moves: scratch.list("only")?,
        })
    }

    /// Every step is counted before any is judged.
    pub fn count_way(&mut self, step: &Step) -> Result<()> {
        let number = step.made.to.number.into();
        self.open_ways.set(number, self.open_ways.get(number)? + u32::from(step.is_played()))
    }

    fn is_removed(&self, number: u32) -> Result<bool> {
        Ok(self.open_ways.get(number.into())? == REMOVED)
    }

    fn remove(&mut self, number: u32) -> Result<()> {
        self.removed += usize::from(!self.is_removed(number)?);
        self.open_ways.set(number.into(), REMOVED)
    }

    pub fn note_exit(&mut self, number: u32, exit: &Exit) -> Result<()> {
        match (exit.verdict, exit.best) {
            (ExitVerdict::Bad, _) => self.remove(number),
            (ExitVerdict::Sharp, Some(mv)) => {
                self.only_moves.push(Way::of(&exit.position, exit.position.to_raw(mv)?))
            }
            _ => Ok(()),
        }
    }

    /// A position goes with the last good move into it.
    pub fn note_move(&mut self, step: &Step, is_sound: bool) -> Result<()> {
        let to = step.made.to;
        let way = Way::of(&step.before, step.made.mv);
        match (step.is_played(), is_sound) {
            (false, true) => self.passed.push(Way { arrival: way.arrival.passed(), ..way }),
            (true, false) => match self.open_ways.get(to.number.into())? {
                1 | REMOVED => self.remove(to.number),
                open => {
                    self.open_ways.set(to.number.into(), open - 1)?;
                    self.barred.push(Way { arrival: way.arrival.barred(), ..way })
                }
            },
            _ => Ok(()),
        }
    }

    /// Also removes each position from which the book leads only to removed ones.
    pub fn remove_dead_ends(&mut self, graph: &BookGraph) -> Result<()> {
        let mut known = 0;
        while std::mem::replace(&mut known, self.removed) < self.removed {
            for place in (0..graph.order.len()).rev() {
                let number = graph.order.get(place)?;
                let steps = graph.played_steps(number)?;
                let mut is_dead = number != START && !steps.is_empty();
                for step in steps {
                    is_dead &= self.is_removed(step.made.to.number)?;
                }
                if is_dead {
                    self.remove(number)?;
                }
            }
        }
        Ok(())
    }

    /// The outputs have been checked before the audit began.
    pub fn write_books(
        &self,
        context: &Context,
        audit: &Audit,
        graph: &BookGraph,
    ) -> Result<AuditSummary> {
        let mut outs: Vec<&PathBuf> = audit.prune.iter().chain(&audit.extend).collect();
        outs.dedup();
        // The book itself is replaced last, as both are made from it.
        cold_sort(&mut outs, |out| is_same_file(out, &audit.book));
        for &out in &outs {
            let plan = Plan {
                audit,
                prunes: audit.prune.as_ref() == Some(out),
                extends: audit.extend.as_ref() == Some(out),
            };
            let written = if !is_polyglot(out) {
                self.write_text(context, plan, out)?
            } else if is_polyglot(&audit.book) {
                let file = BookFile::create(context, out, Replace::Anything)?;
                let feed =
                    |_, feeder: &mut Feeder| self.feed_polyglot(context, plan, graph, feeder);
                file.write(1, &feed, &|| Ok(String::new()), &MoveFilter::default())?
            } else {
                let text = self.index.scratch.path().join("book.txt");
                self.write_text(context, plan, &text)?;
                let conversion =
                    Conversion { castling: audit.engine.castling, ..Conversion::new(text) };
                conversion.write_within(context, out, Replace::Anything)?
            };
            if written.positions == 0 {
                let out = out.display();
                context.warn(format!("no position is left for {out}, so any older file stays"));
            }
        }
        Ok(AuditSummary {
            removed: if audit.prune.is_some() { self.removed } else { 0 },
            added: if audit.extend.is_some() { self.only_moves.len() as usize } else { 0 },
            passed: if outs.is_empty() { 0 } else { self.passed.len() as usize },
            ..AuditSummary::default()
        })
    }

    fn write_text(&self, context: &Context, plan: Plan, out: &Path) -> Result<Written> {
        let Plan { audit, prunes, extends } = plan;
        let file = BookFile::create(context, out, Replace::Anything)?;
        let preamble = Mutex::new(Preamble::default());
        let feed = |_, feeder: &mut Feeder| {
            let mut keep = |position: &Position, known| match self.index.find(position)? {
                Some(found) if prunes && self.is_removed(found.number)? => Ok(()),
                _ => feeder.put_known(position, &known),
            };
            let castling = audit.engine.castling;
            read_positions(context, &audit.book, castling, &mut lock(&preamble), &mut keep)?;
            self.passed.each(|way| way.feed_text(Results::default(), feeder))?;
            if prunes {
                self.barred.each(|way| way.feed_text(Results::default(), feeder))?;
            }
            if extends {
                self.only_moves.each(|way| way.feed_text(Results::BY_ENGINE, feeder))?;
            }
            Ok(())
        };
        file.write(1, &feed, &|| Ok(lock(&preamble).render()), &MoveFilter::default())
    }

    /// All other entries stay as they are, whether a line leads to them or not.
    fn feed_polyglot(
        &self,
        context: &Context,
        plan: Plan,
        graph: &BookGraph,
        feeder: &mut Feeder,
    ) -> Result<()> {
        polyglot::copy(context, &plan.audit.book, false, feeder)?;
        if plan.extends {
            self.only_moves.each(|way| way.feed_polyglot(0, Results::BY_ENGINE, feeder))?;
        }
        if plan.prunes {
            let mut prune = |way: Way| way.feed_polyglot(Entry::PRUNED, Results::default(), feeder);
            self.barred.each(&mut prune)?;
            graph.order.each(|number| {
                for step in graph.played_steps(number)? {
                    if self.is_removed(step.made.to.number)? {
                        prune(Way::of(&step.before, step.made.mv))?;
                    }
                }
                Ok(())
            })?;
        }
        Ok(())
    }
}

/// What goes into one new book.
#[derive(Clone, Copy)]
struct Plan<'a> {
    audit: &'a Audit,
    prunes: bool,
    extends: bool,
}

//! What an audit takes out of a book and adds to it.

use std::path::PathBuf;
use std::sync::Mutex;

use base::error::Result;
use base::fs::output::{Replace, is_same_file};
use base::fs::scratch::DiskList;
use base::runtime::{Context, lock};
use base::sort::cold_sort;
use bytemuck::{Pod, Zeroable};
use chess::{Position, Record};

use super::findings::{AuditSummary, Exit, ExitVerdict};
use super::request::Audit;
use crate::graph::{BookGraph, START, Step};
use crate::index::BookIndex;
use crate::merge::Feeder;
use crate::text::{self, Preamble};
use crate::write::BookFile;
use crate::{Arrival, Entry, MoveFilter, Results};

/// In place of a number of ways: the position is pruned.
const REMOVED: u32 = u32::MAX;

/// A move into a position.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Way {
    record: [u8; 24],
    arrival: Arrival,
}

impl Way {
    fn to(position: &Position, arrival: Arrival) -> Way {
        Way { record: *Record::from(position).as_bytes(), arrival }
    }

    fn feed(ways: &DiskList<Way>, results: Results, feeder: &mut Feeder) -> Result<()> {
        ways.each(|way| {
            feeder.put(&Entry::position(Record::from_bytes(way.record), way.arrival, results))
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
                let mv = exit.position.to_raw(mv)?;
                let after = exit.position.apply(mv);
                self.only_moves.push(Way::to(&after, Arrival::of(&exit.position, mv, &after)))
            }
            _ => Ok(()),
        }
    }

    /// A position goes with the last good move into it.
    pub fn note_move(&mut self, step: &Step, is_sound: bool) -> Result<()> {
        let to = step.made.to;
        let arrival = Arrival::of(&step.before, step.made.mv, &to.position);
        match (step.is_played(), is_sound) {
            (false, true) => self.passed.push(Way::to(&to.position, arrival.passed())),
            (true, false) => match self.open_ways.get(to.number.into())? {
                1 | REMOVED => self.remove(to.number),
                open => {
                    self.open_ways.set(to.number.into(), open - 1)?;
                    self.barred.push(Way::to(&to.position, arrival.barred()))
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
    pub fn write_books(&self, context: &Context, audit: &Audit) -> Result<AuditSummary> {
        let mut outs: Vec<&PathBuf> = audit.prune.iter().chain(&audit.extend).collect();
        outs.dedup();
        // The book itself is replaced last, as both are made from it.
        cold_sort(&mut outs, |out| is_same_file(out, &audit.book));
        for &out in &outs {
            let file = BookFile::create(context, out, Replace::Anything)?;
            let preamble = Mutex::new(Preamble::default());
            let prunes = audit.prune.as_ref() == Some(out);
            let feed = |_, feeder: &mut Feeder| {
                let mut keep = |position: &Position, known| match self.index.find(position)? {
                    Some(found) if prunes && self.is_removed(found.number)? => Ok(()),
                    _ => feeder.put_known(position, &known),
                };
                let castling = audit.engine.castling;
                text::read(context, &audit.book, castling, &mut lock(&preamble), &mut keep)?;
                Way::feed(&self.passed, Results::default(), feeder)?;
                if prunes {
                    Way::feed(&self.barred, Results::default(), feeder)?;
                }
                if audit.extend.as_ref() == Some(out) {
                    Way::feed(&self.only_moves, Results::BY_ENGINE, feeder)?;
                }
                Ok(())
            };
            let head = || Ok(lock(&preamble).render());
            if file.write(1, &feed, &head, &MoveFilter::default())?.positions == 0 {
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
}

//! The plies that a count stores on its way, in stores of its own beside the spill.
//!
//! They are built by ordinary jobs, so they resume, and they go when the count is done. Nothing in
//! them is synced: every byte is checked when it is read, and damaged ones are made again.

use std::path::{Path, PathBuf};

use base::error::{Error, ErrorKind, Result};
use base::fs::disk::{Disk, numbered, parent};
use base::fs::lock::{self, Access};
use base::job::spill::is_spill_name;
use base::job::{self, Task};
use base::runtime::Context;
use chess::Position;
use store::manifest::Root;
use store::shard::is_shard_name;
use store::{FinishedPly, MANIFEST, StoreFolder, Writer, ply_folder};

use super::divide::first_moves;
use super::small_ply::SmallPly;
use super::spec::CountSpec;
use crate::enumerate::Goal;
use crate::enumerate::part::Part;
use crate::enumerate::ply_files::{FORMATIONS, PLAN};
use crate::enumerate::ply_step::{Input, PlyStep};

#[derive(Clone)]
pub struct Working {
    folder: PathBuf,
}

impl Working {
    /// A count has the same with a certificate as without.
    pub fn of(spec: CountSpec, spill: &Path) -> Working {
        Working { folder: spill.join(format!("{}-plies", spec.without_classes().name())) }
    }

    /// For the last plies of a part or of a certificate.
    pub fn for_ply(ply: u32, part: Task, spill: &Path) -> Working {
        Working {
            folder: spill.join(format!("count-{ply}-part-{}-of-{}", part.index(), part.of())),
        }
    }

    /// What a folder of [`Working::for_ply`] is for.
    pub fn title_of(name: &str) -> Option<String> {
        let (ply, part) = name.strip_prefix("count-")?.split_once("-part-")?;
        Some(format!("part {} of ply {ply}", part.replace("-of-", "/")))
    }

    pub fn exists(&self) -> bool {
        self.folder.exists()
    }

    pub fn branch_folder(&self, branch: usize) -> PathBuf {
        self.folder.join(format!("layer-{branch}"))
    }

    /// The newest ply of each branch, if all are there.
    pub fn newest_plies(&self) -> Result<Vec<FinishedPly>> {
        let mut plies = Vec::new();
        while let Some(store) = StoreFolder::find(&self.branch_folder(plies.len()))?
            && let Some(ply) = store.last_ply()?
        {
            plies.push(ply);
        }
        Ok(plies)
    }

    /// Takes up a store that goes on from a ply of another.
    pub fn descend_from<'a>(
        &self,
        base: &'a FinishedPly,
        disk: &Disk,
        access: Access,
    ) -> Result<Descent<'a>> {
        let writer = Writer::borrowing(&self.branch_folder(0), base, access, disk)?;
        let newest = writer.store.last_ply()?.filter(|ply| ply.number() > base.number());
        let newest = newest.unwrap_or_else(|| base.clone());
        Ok(Descent { writer, base, newest })
    }

    /// For each first move, the positions that it leads to at a ply, which is at least 1.
    pub fn branches(
        &self,
        context: &Context,
        writer: &Writer,
        root: &Position,
        ply: u32,
    ) -> Result<Vec<FinishedPly>> {
        let goal = Goal { keep_last: true, ..Goal::of_ply(ply - 1) };
        let mut branches = Vec::new();
        for (branch, mv) in first_moves(root).into_iter().enumerate() {
            let root = Root::single(&root.apply(mv), writer.store.root().castling());
            let disk = writer.disk.for_scratch();
            let own =
                Writer::claim(&self.branch_folder(branch), Some(&root), None, writer.access, disk)?;
            branches.push(goal.reach(context, &own)?);
        }
        Ok(branches)
    }

    /// Removes the plies if an error says that they are damaged, so that another try may succeed.
    pub fn recover(&self, context: &Context, disk: &Disk, error: Error) -> Result<()> {
        let is_ours = error.file().is_some_and(|file| file.starts_with(&self.folder));
        if error.kind() != ErrorKind::Damaged || !is_ours {
            return Err(error);
        }
        context.note("a working ply was damaged, and is being made again");
        self.remove(disk)
    }

    pub fn remove(&self, disk: &Disk) -> Result<()> {
        disk.remove_tree(&self.folder, &is_working_name)?;
        disk.remove_if_empty(parent(&self.folder));
        Ok(())
    }
}

pub fn is_working_name(name: &str) -> bool {
    let is_folder = ["layer-", "ply-"].iter().any(|start| numbered(name, start, "").is_some());
    let is_file =
        [MANIFEST, PLAN, lock::NAME].contains(&name) || is_shard_name(name) || is_spill_name(name);
    let is_count = name == FORMATIONS
        || [".count", ".formations"].iter().any(|end| numbered(name, "shard-", end).is_some());
    is_folder || is_file || is_count || name.starts_with("spill-")
}

/// A working store, which holds only its newest ply.
pub struct Descent<'a> {
    writer: Writer,
    base: &'a FinishedPly,
    pub newest: FinishedPly,
}

impl Descent<'_> {
    pub fn is_at_base(&self) -> bool {
        self.newest.number() == self.base.number()
    }

    /// Takes up a later ply, if another task that does the same work has made one.
    pub fn catch_up(&mut self) -> Result<bool> {
        let later = self.writer.store.last_ply()?.filter(|it| it.number() > self.newest.number());
        Ok(later.map(|later| self.newest = later).is_some())
    }

    /// Builds the next ply, or a later one up to `last` if those between are tiny. If the disk is
    /// too short for that, nothing of it is left.
    pub fn step(&mut self, context: &Context, last: u32, part: Option<&Part>) -> Result<()> {
        let Writer { store, disk, spill, .. } = &self.writer;
        let small_ply = SmallPly::from(context, &self.newest, last)?;
        let next = small_ply.as_ref().map_or(self.newest.number() + 1, |small_ply| small_ply.ply);
        let input = match &small_ply {
            Some(small_ply) => Input::Positions(&small_ply.positions),
            None => Input::Parent,
        };
        let step = PlyStep { input, ..Goal { part, ..Goal::of_ply(next) }.step(next) };
        let outcome = job::run(context, &step, &self.writer);
        if outcome.as_ref().is_err_and(|error| error.kind() == ErrorKind::Space)
            && store.ply(next)?.is_none()
        {
            disk.remove_tree(&ply_folder(&store.dir, next), &is_working_name)?;
            disk.remove_tree(spill, &is_working_name)?;
        }
        outcome?;
        let older = std::mem::replace(&mut self.newest, store.stored_ply(next)?);
        self.writer.drop_shards(&older)
    }
}

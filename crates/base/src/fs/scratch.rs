//! Temporary files outside a store. All those of one run share its disk limit.

use std::fs::File;
use std::io::{Seek, SeekFrom, Write};
use std::marker::PhantomData;
use std::path::{Path, PathBuf};

use bytemuck::Pod;
use tempfile::TempDir;

use super::disk::{Disk, read_at};
use crate::error::{Error, Result};
use crate::runtime::Budget;

/// The bytes of a list that are gathered for one write, or read at once.
const PIECE_BYTES: usize = 1 << 15;

/// A folder that disappears when dropped.
pub struct Scratch {
    folder: TempDir,
    pub disk: Disk,
}

impl Scratch {
    /// It lies in the budget's folder for temporary files, or else in `near`.
    pub fn new(near: &Path, budget: &Budget) -> Result<Scratch> {
        Ok(Scratch { folder: budget.scratch_folder(near)?, disk: Disk::scratch_within(budget) })
    }

    pub fn path(&self) -> &Path {
        self.folder.path()
    }

    /// An empty list, in a file of this name.
    pub fn list<T: Pod>(&self, name: &str) -> Result<DiskList<T>> {
        let path = self.path().join(name);
        let file = File::create_new(&path).map_err(|cause| Error::io("create", &path, cause))?;
        let disk = self.disk.for_scratch();
        Ok(DiskList { path, file, disk, written: 0, tail: Vec::new(), items: PhantomData })
    }
}

/// A list that may be longer than memory. Only its last few items are held there.
pub struct DiskList<T> {
    path: PathBuf,
    file: File,
    disk: Disk,
    /// The bytes in the file, which those of `tail` follow.
    written: u64,
    tail: Vec<u8>,
    items: PhantomData<T>,
}

impl<T: Pod> DiskList<T> {
    const ITEM_BYTES: u64 = size_of::<T>() as u64;

    pub fn len(&self) -> u64 {
        (self.written + self.tail.len() as u64) / Self::ITEM_BYTES
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn push(&mut self, item: T) -> Result<()> {
        self.extend(&[item])
    }

    pub fn extend(&mut self, items: &[T]) -> Result<()> {
        self.tail.extend_from_slice(bytemuck::cast_slice(items));
        if self.tail.len() >= PIECE_BYTES { self.flush() } else { Ok(()) }
    }

    /// Moves the last items to the file too.
    pub fn flush(&mut self) -> Result<()> {
        self.disk.charge(self.tail.len() as u64)?;
        let tail = std::mem::take(&mut self.tail);
        let offset = self.written;
        self.written += tail.len() as u64;
        self.write_at(offset, &tail)
    }

    fn write_at(&self, offset: u64, bytes: &[u8]) -> Result<()> {
        let mut file = &self.file;
        let written = file.seek(SeekFrom::Start(offset)).and_then(|_| file.write_all(bytes));
        written.map_err(|cause| Error::io("write", &self.path, cause))
    }

    pub fn set(&mut self, index: u64, item: T) -> Result<()> {
        let offset = index * Self::ITEM_BYTES;
        let bytes = bytemuck::bytes_of(&item);
        match offset.checked_sub(self.written) {
            Some(at) => self.tail[at as usize..][..bytes.len()].copy_from_slice(bytes),
            None => self.write_at(offset, bytes)?,
        }
        Ok(())
    }

    pub fn get(&self, index: u64) -> Result<T> {
        Ok(self.slice(index, 1)?[0])
    }

    /// The `len` items from `start` on.
    pub fn slice(&self, start: u64, len: usize) -> Result<Vec<T>> {
        let mut items = vec![T::zeroed(); len];
        let bytes: &mut [u8] = bytemuck::cast_slice_mut(&mut items);
        let offset = start * Self::ITEM_BYTES;
        let in_file = self.written.saturating_sub(offset).min(bytes.len() as u64);
        let (from_file, from_tail) = bytes.split_at_mut(in_file as usize);
        if in_file > 0 {
            let read = read_at(&self.file, offset, from_file);
            read.map_err(|cause| Error::io("read", &self.path, cause))?;
        }
        let at = offset.saturating_sub(self.written) as usize;
        from_tail.copy_from_slice(&self.tail[at..][..from_tail.len()]);
        Ok(items)
    }

    /// Visits the items in order.
    pub fn each(&self, mut visit: impl FnMut(T) -> Result<()>) -> Result<()> {
        let step = PIECE_BYTES.div_ceil(size_of::<T>());
        for start in (0..self.len()).step_by(step) {
            let len = (self.len() - start).min(step as u64) as usize;
            self.slice(start, len)?.into_iter().try_for_each(&mut visit)?;
        }
        Ok(())
    }

    /// Adds zeros up to a length.
    pub fn with_len(mut self, len: u64) -> Result<DiskList<T>> {
        (self.len()..len).try_for_each(|_| self.push(T::zeroed()))?;
        Ok(self)
    }
}

impl<T> Drop for DiskList<T> {
    fn drop(&mut self) {
        // The folder goes anyway; this frees the room sooner.
        if self.file.set_len(0).is_ok() {
            self.disk.refund(self.written);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::error::ErrorKind;

    #[test]
    fn lists_share_one_limit_and_give_their_room_back() {
        let folder = tempfile::tempdir().unwrap();
        let budget = Budget::new(32 << 20, Some(1)).unwrap().with_disk(Some(150_000), None);
        let list_of = |len| {
            let scratch = Scratch::new(folder.path(), &budget)?;
            scratch.list::<u64>("list")?.with_len(len)
        };
        let mut list = list_of(15_000).unwrap();
        for index in [0, 12_287, 12_288, 14_999] {
            list.set(index, index + 1).unwrap();
        }
        assert_eq!(list.slice(12_286, 4).unwrap(), [0, 12_288, 12_289, 0]);
        assert_eq!(list.get(14_999).unwrap(), 15_000);
        assert_eq!(list_of(15_000).err().map(|error| error.kind()), Some(ErrorKind::Space));
        drop(list);
        assert!(list_of(15_000).is_ok());
    }
}

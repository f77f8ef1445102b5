//! A disagreement is never forgotten. The ply or the count that it is about gets a mark in its
//! folder, and is refused until it has been made again.

use std::path::Path;

use base::error::{Error, ErrorKind, Result};
use base::fs::disk::{Disk, names};
use base::fs::sealed::{self, Sealed};
use base::message::Remedy;
use base::sort::cold_sort;
use serde::{Deserialize, Serialize};

use crate::StoreFolder;

const NAME: &str = "disputed.json";

#[derive(Serialize, Deserialize)]
struct Dispute {
    cause: String,
}

impl Sealed for Dispute {
    const KIND: &'static str = "dispute";
}

pub fn is_marked(folder: &Path) -> bool {
    folder.join(NAME).exists()
}

pub fn expect_none(folder: &Path) -> Result<()> {
    if !is_marked(folder) {
        return Ok(());
    }
    let found = sealed::read::<Dispute>(&folder.join(NAME)).ok().flatten();
    let cause = found.map_or_else(|| "a check has disagreed".into(), |it| it.cause);
    Err(error(folder, &cause))
}

fn error(folder: &Path, cause: &str) -> Error {
    let message = format!("{} is in doubt: {cause}", folder.display());
    Error::new(ErrorKind::Disagreement, message).with(Remedy::MakeAgain)
}

/// Marks a folder, whatever the disk's limit, and returns the error that it gives from now on.
pub fn mark(folder: &Path, cause: &str) -> Error {
    match sealed::replace(&Disk::default(), &folder.join(NAME), &Dispute { cause: cause.into() }) {
        Ok(()) => error(folder, cause),
        Err(failure) => error(folder, &format!("{cause}, and that could not be noted ({failure})")),
    }
}

pub fn clear(disk: &Disk, folder: &Path) -> Result<()> {
    disk.remove(&folder.join(NAME))
}

impl StoreFolder {
    /// Marks a ply, and all that was made from it or from a later one.
    pub fn dispute(&self, ply: u32, cause: &str) -> Error {
        let error = mark(&self.ply_folder(ply), cause);
        for name in names(&self.dir) {
            let Some((kind, rest)) = name.split_once('-') else { continue };
            let number = rest.split('+').next().and_then(|digits| digits.parse::<u32>().ok());
            let rests_on_it = match kind {
                "ply" => number > Some(ply),
                "perft" | "census" => number >= Some(ply),
                _ => false,
            };
            if rests_on_it {
                mark(&self.dir.join(name), &format!("it rests on ply {ply}, and {cause}"));
            }
        }
        error
    }

    /// The error of each folder that is marked.
    pub fn disputes(&self) -> Vec<Error> {
        let mut folders: Vec<String> = names(&self.dir).collect();
        cold_sort(&mut folders, Clone::clone);
        folders.iter().filter_map(|name| expect_none(&self.dir.join(name)).err()).collect()
    }
}

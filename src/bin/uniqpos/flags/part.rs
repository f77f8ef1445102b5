//! The flags that ask for one part of a ply or of a count.

use std::path::{Path, PathBuf};

use clap::Args;
use uniqpos::Result;
use uniqpos::cluster::Task;

use crate::session::bad_usage;

#[derive(Args)]
pub struct PartArgs {
    /// Count only part I of M, from 0; `cluster sum` adds the parts up, from any machines
    #[arg(long, value_name = "I/M")]
    pub part: Option<Task>,
    /// The small file that the part leaves
    #[arg(long, value_name = "FILE", requires = "part")]
    out: Option<PathBuf>,
}

impl PartArgs {
    pub fn out(&self) -> Result<&Path> {
        self.out.as_deref().ok_or_else(|| bad_usage("a part needs --out FILE, for its result"))
    }
}

//! Where an export goes: a stream, one file, or numbered files.

use std::io::Write;
use std::path::{Path, PathBuf};

use super::{Encoded, Export, Exported, Format, encode_lines, in_parallel, parquet};
use crate::chess::Weighted;
use crate::error::{Error, Result};
use crate::fs::output::{OutputFile, stream_error};
use crate::runtime::{Context, add};

pub struct Files<'a> {
    context: &'a Context,
    export: &'a Export,
    schema: Option<parquet::Schema>,
    stream: &'a mut (dyn Write + Send),
    open: Option<Open>,
    done: Exported,
}

struct Open {
    /// `None` for the stream.
    file: Option<OutputFile>,
    parquet: Option<parquet::FileWriter>,
    positions: u64,
}

impl<'a> Files<'a> {
    pub fn new(
        context: &'a Context,
        export: &'a Export,
        schema: Option<parquet::Schema>,
        stream: &'a mut (dyn Write + Send),
    ) -> Files<'a> {
        Files { context, export, schema, stream, open: None, done: Exported::default() }
    }

    pub fn write(&mut self, mut positions: &[Weighted]) -> Result<()> {
        let most = self.export.split.map_or(u64::MAX, u64::from);
        while !positions.is_empty() {
            let mut open = self.open.take().map_or_else(|| self.begin(), Ok)?;
            let (now, later) =
                positions.split_at((most - open.positions).min(positions.len() as u64) as usize);
            let format = self.export.format;
            let schema = &self.schema;
            let cpu = self.context.cpu;
            let encode = |part: &[Weighted]| match schema {
                Some(schema) => schema.encode(part).map(Encoded::RowGroup),
                None => Ok(Encoded::Bytes(cpu.scalar(
                    #[inline(always)]
                    || encode_lines(format, part),
                ))),
            };
            for encoded in in_parallel(self.context, now, encode)? {
                let bytes = match (encoded, &mut open.parquet) {
                    (Encoded::Bytes(bytes), _) => bytes,
                    (Encoded::RowGroup(group), writer) => match writer {
                        Some(writer) => writer.append(group, self.context.budget.memory())?,
                        None => continue,
                    },
                };
                self.emit(&mut open.file, &bytes)?;
            }
            now.iter().try_for_each(|one| add(&mut self.done.paths, one.weight))?;
            self.done.positions += now.len() as u64;
            open.positions += now.len() as u64;
            if open.positions == most {
                self.end(open)?
            } else {
                self.open = Some(open)
            }
            positions = later;
        }
        Ok(())
    }

    fn emit(&mut self, file: &mut Option<OutputFile>, bytes: &[u8]) -> Result<()> {
        match file {
            Some(file) => file.write(bytes),
            None => self.stream.write_all(bytes).map_err(stream_error),
        }
    }

    fn begin(&mut self) -> Result<Open> {
        let path = self.export.out.as_deref().map(|out| match self.export.split {
            Some(_) => numbered(out, self.done.files.len()),
            None => out.to_owned(),
        });
        if self.done.files.len() == MAX_FILES {
            return Err(Error::input(format!(
                "the export would be over {MAX_FILES} files; put more positions in each"
            )));
        }
        let mut file = path.as_deref().map(OutputFile::create).transpose()?;
        self.done.files.extend(path);
        if self.export.format == Format::Csv {
            self.emit(&mut file, b"fen,weight\n")?;
        }
        Ok(Open {
            file,
            parquet: self.schema.as_ref().map(parquet::FileWriter::new).transpose()?,
            positions: 0,
        })
    }

    fn end(&mut self, Open { mut file, parquet, .. }: Open) -> Result<()> {
        if let Some(writer) = parquet {
            self.emit(&mut file, &writer.finish()?)?;
        }
        match file {
            Some(file) => file.commit(),
            None => self.stream.flush().map_err(stream_error),
        }
    }

    pub fn finish(mut self) -> Result<Exported> {
        if self.done.positions == 0 && self.export.split.is_none() {
            // An empty export is still a file with its header, but takes the place of no other.
            match self.export.out.as_deref().filter(|out| holds_data(out)) {
                Some(out) => self.context.warn(format!(
                    "there is no position to write, so {} stays as it is",
                    out.display()
                )),
                None => self.open = Some(self.begin()?),
            }
        }
        if let Some(open) = self.open.take() {
            self.end(open)?;
        }
        self.warn_of_stale_parts();
        Ok(self.done)
    }

    fn warn_of_stale_parts(&self) {
        let (Some(out), Some(_)) = (&self.export.out, self.export.split) else { return };
        let later = (self.done.files.len()..MAX_FILES).map(|number| numbered(out, number));
        let mut stale = later.take_while(|path| path.exists());
        if let Some(first) = stale.next() {
            let last = stale.last().map(|last| format!(" to {}", last.display()));
            self.context.warn(format!(
                "stale files of an earlier export lie beside this one: {}{}; remove them",
                first.display(),
                last.unwrap_or_default()
            ));
        }
    }
}

const MAX_FILES: usize = 100_000;

fn holds_data(path: &Path) -> bool {
    !path.starts_with("/dev") && path.metadata().is_ok_and(|file| file.is_file() && file.len() > 0)
}

/// `units.epd` becomes `units-00007.epd`.
fn numbered(out: &Path, number: usize) -> PathBuf {
    let mut name = out.file_stem().unwrap_or_default().to_owned();
    name.push(format!("-{number:05}"));
    if let Some(extension) = out.extension() {
        name.push(".");
        name.push(extension);
    }
    out.with_file_name(name)
}

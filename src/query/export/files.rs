//! Where an export goes: a stream, one file, or numbered files.

use std::io::Write;
use std::path::{Path, PathBuf};

use super::{Encoded, Export, Exported, Format, encode_lines, in_parallel, parquet};
use crate::error::{Error, Result};
use crate::runtime::{Context, add};
use crate::chess::Weighted;
use crate::store::output::{OutputFile, stream_error};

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
        let most = self.export.split.unwrap_or(u64::MAX);
        while !positions.is_empty() {
            let mut open = self.open.take().map_or_else(|| self.begin(), Ok)?;
            let (now, later) =
                positions.split_at((most - open.positions).min(positions.len() as u64) as usize);
            let (format, schema, cpu) = (self.export.format, &self.schema, self.context.cpu);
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
                        Some(writer) => writer.append(group, self.context.memory)?,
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
            None => self.stream.write_all(bytes).map_err(|cause| stream_error(cause)),
        }
    }

    fn begin(&mut self) -> Result<Open> {
        let path = self.export.out.as_deref().map(|out| match self.export.split {
            Some(_) => numbered(out, self.done.files.len()),
            None => out.to_owned(),
        });
        if self.done.files.len() == MAX_FILES {
            return Err(Error::input(format!(
                "--split would make over {MAX_FILES} files; raise it"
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
            None => self.stream.flush().map_err(|cause| stream_error(cause)),
        }
    }

    pub fn finish(mut self) -> Result<Exported> {
        // An empty export is still a file with its header, unless it was to be split.
        if self.done.positions == 0 && self.export.split.is_none() {
            self.open = Some(self.begin()?);
        }
        self.open.take().map_or(Ok(()), |open| self.end(open))?;
        Ok(self.done)
    }
}

const MAX_FILES: usize = 100_000;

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

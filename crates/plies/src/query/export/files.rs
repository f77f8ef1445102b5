//! Where an export goes: a stream, one file, or numbered files.

use std::io::Write;
use std::path::{Path, PathBuf};

use base::error::{Error, Result};
use base::fs::disk::{self, Disk, parent};
use base::fs::output::{FinishedOutput, OldFile, OutputFile, OutputKind, Replace, stream_error};
use base::runtime::{Context, add};
use chess::Weighted;
use formats::epd::has_only_positions;
use formats::pgn::is_all_by;
use formats::{binary, parquet};

use super::encode::{Encoded, Encoder, in_parallel};
use super::games;
use super::request::{Export, Exported, Format};

const CSV_HEADER: &[u8] = b"fen,weight\n";
const CSV_HEADER_WITHOUT_WEIGHTS: &[u8] = b"fen\n";
const MAX_FILES: u64 = 100_000;
/// The names of all parts are held until the end, and get a third of the memory at most.
const MEMORY_PER_FILE: u64 = 1024;

fn kind_of(format: Format) -> OutputKind {
    let (name, extensions): (_, &[_]) = match format {
        Format::Epd => ("an export in EPD", &["epd", "fen", "txt"]),
        Format::Csv => ("an export in CSV", &["csv", "txt"]),
        Format::Bin => ("an export of plain records", &["bin"]),
        Format::Pgn => ("an export of games", &["pgn"]),
        Format::Parquet => ("an export in Parquet", &["parquet"]),
    };
    OutputKind::new(name, extensions).replacing(is_export).extending(has_only_positions)
}

/// Whether we have written a file, in whichever format, and nothing has been added at its ends.
fn is_export(old: &OldFile) -> bool {
    let is_epd = |line: &[u8]| {
        let words: Vec<&[u8]> = line.split(|&byte| byte == b' ').collect();
        matches!(words[..], [_, _, _, _, b"weight", [.., b';']])
    };
    let is_csv = |line: &[u8]| {
        line == CSV_HEADER.trim_ascii_end() || memchr::memmem::find(line, b" 0 1,").is_some()
    };
    let has_our_key = || memchr::memmem::find(&old.tail, parquet::VERSION_KEY.as_bytes()).is_some();
    old.head.starts_with(CSV_HEADER) && old.lines().all(is_csv)
        || is_all_by(games::SOFTWARE, old)
        || binary::starts_file(&old.head) && old.len.is_multiple_of(binary::RECORD_BYTES)
        || old.head.starts_with(parquet::MAGIC) && has_our_key()
        || old.tail.ends_with(b";\n") && old.lines().all(is_epd)
}

pub struct Files<'a> {
    context: &'a Context,
    export: &'a Export,
    encoder: Encoder<'a>,
    stream: &'a mut (dyn Write + Send),
    /// The numbered files of an earlier export, which stay until all the new ones are whole.
    earlier_parts: Vec<PathBuf>,
    finished: Vec<FinishedOutput>,
    replace: Replace,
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
        encoder: Encoder<'a>,
        stream: &'a mut (dyn Write + Send),
        replace: Replace,
    ) -> Result<Files<'a>> {
        let mut earlier_parts = Vec::new();
        if let Some(out) = &export.out {
            let mut first = out.clone();
            if export.split.is_some() {
                earlier_parts = parts_of(out);
                first = numbered(out, 0);
            }
            let kind = kind_of(export.format);
            earlier_parts.iter().chain([&first]).try_for_each(|path| kind.check(path, replace))?;
        }
        let done = Exported::default();
        Ok(Files {
            context,
            export,
            encoder,
            stream,
            earlier_parts,
            finished: Vec::new(),
            replace,
            open: None,
            done,
        })
    }

    pub fn write(&mut self, mut positions: &[Weighted]) -> Result<()> {
        let most = self.export.split.map_or(u64::MAX, u64::from);
        while !positions.is_empty() {
            let mut open = self.open.take().map_or_else(|| self.begin(), Ok)?;
            let (now, later) =
                positions.split_at((most - open.positions).min(positions.len() as u64) as usize);
            let encode = |part: &[Weighted]| self.encoder.encode(self.context, part);
            for encoded in in_parallel(self.context, now, encode)? {
                let bytes = match (encoded, &mut open.parquet) {
                    (Encoded::Bytes(bytes), _) => bytes,
                    (Encoded::RowGroup(mover), writer) => match writer {
                        Some(writer) => writer.append(mover, self.context.budget.memory())?,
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
        let most = MAX_FILES.min(self.context.budget.memory() / MEMORY_PER_FILE);
        if self.done.files.len() as u64 == most {
            return Err(Error::input(format!(
                "the export would be over {most} files; put more positions in each"
            )));
        }
        let kind = kind_of(self.export.format);
        let create = |path| OutputFile::create(path, &kind, self.replace);
        let mut file = path.as_deref().map(create).transpose()?;
        self.done.files.extend(path);
        let mut parquet = None;
        match &self.encoder {
            Encoder::Lines(Format::Csv, true) => self.emit(&mut file, CSV_HEADER)?,
            Encoder::Lines(Format::Csv, false) => {
                self.emit(&mut file, CSV_HEADER_WITHOUT_WEIGHTS)?
            }
            Encoder::Parquet(schema) => parquet = Some(parquet::FileWriter::new(schema)?),
            Encoder::Lines(..) | Encoder::Games(_) => {}
        }
        Ok(Open { file, parquet, positions: 0 })
    }

    fn end(&mut self, Open { mut file, parquet, .. }: Open) -> Result<()> {
        if let Some(writer) = parquet {
            self.emit(&mut file, &writer.finish()?)?;
        }
        match file {
            Some(file) => file.finish().map(|file| self.finished.push(file)),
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
        let written = &self.done.files;
        self.earlier_parts
            .retain(|part| !written.is_empty() && written.binary_search(part).is_err());
        let surely_ours = kind_of(self.export.format).extending(|_| false);
        self.earlier_parts.iter().try_for_each(|part| surely_ours.check(part, self.replace))?;
        self.finished.into_iter().try_for_each(FinishedOutput::commit)?;
        self.earlier_parts.iter().try_for_each(|part| Disk::default().remove(part))?;
        Ok(self.done)
    }
}

/// The files that have the names of an export's parts.
fn parts_of(out: &Path) -> Vec<PathBuf> {
    let stem = format!("{}-", out.file_stem().unwrap_or_default().to_string_lossy());
    let number = |name: String| name.strip_prefix(&stem)?.get(..5)?.parse().ok();
    let parts = disk::names(parent(out)).filter_map(number).map(|number| numbered(out, number));
    parts.filter(|part| part.exists()).collect()
}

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

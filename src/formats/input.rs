//! The one way in which users' files are opened: unpacked if need be, and as UTF-8.

use std::fs::File;
use std::io::{self, BufReader, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use tempfile::TempDir;

use super::{archive, binary};
use crate::error::{Error, Result};
use crate::runtime::Budget;

/// Enough to tell every kind of file; a tar header has its mark at byte 257.
const HEAD_BYTES: u64 = 262;
/// A decompressor's window may take this part of the memory cap, or 8 MiB.
const WINDOW_SHARE: u64 = 4;

pub type Reader = Box<dyn Read + Send>;

pub struct Input {
    pub reader: Reader,
    /// The bytes of the file itself that have been read, for showing progress.
    pub consumed: Arc<AtomicU64>,
}

struct Counting(Reader, Arc<AtomicU64>);

impl Read for Counting {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let len = self.0.read(buffer)?;
        self.1.fetch_add(len as u64, Relaxed);
        Ok(len)
    }
}

/// Says what to do when zstd refuses a window, which its own message does not.
struct ZstdReader(zstd::Decoder<'static, BufReader<Reader>>);

impl Read for ZstdReader {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.0.read(buffer).map_err(|cause| {
            if cause.to_string().contains("too much memory") {
                io::ErrorKind::OutOfMemory.into()
            } else {
                cause
            }
        })
    }
}

fn open_raw(path: &Path) -> Result<Reader> {
    if path == Path::new("-") {
        return Ok(Box::new(io::stdin()));
    }
    Ok(Box::new(File::open(path).map_err(|cause| Error::reading_input(path, cause))?))
}

/// Opens a file, or the standard input for `-`, and unpacks it within a share of `memory`.
pub fn open_bytes(path: &Path, memory: u64) -> Result<Input> {
    let consumed = Arc::<AtomicU64>::default();
    let raw = Box::new(Counting(open_raw(path)?, Arc::clone(&consumed)));
    let reader = unpack(raw, path, memory).map_err(|cause| Error::reading_input(path, cause))?;
    Ok(Input { reader, consumed })
}

/// As [`open_bytes`], for text. A byte order mark says that it is UTF-16.
pub fn open_text(path: &Path, memory: u64) -> Result<Input> {
    let input = open_bytes(path, memory)?;
    Ok(Input { reader: Box::new(decode(input.reader)), ..input })
}

pub fn decode(reader: impl Read) -> impl Read {
    encoding_rs_io::DecodeReaderBytesBuilder::new().utf8_passthru(true).build(reader)
}

fn unpack(mut reader: Reader, path: &Path, memory: u64) -> io::Result<Reader> {
    let window = (memory / WINDOW_SHARE).clamp(1 << 23, 1 << 31);
    let head = peek(&mut reader)?;
    reader = match head[..] {
        _ if binary::starts_file(&head) => return Ok(reader),
        // Parallel compressors start with a skippable frame.
        [0x28, 0xb5, 0x2f, 0xfd, ..] | [0x50..=0x5f, 0x2a, 0x4d, 0x18, ..] => {
            let mut decoder = zstd::Decoder::new(reader)?;
            decoder.window_log_max(window.ilog2())?;
            Box::new(ZstdReader(decoder))
        }
        [0x1f, 0x8b, ..] => Box::new(flate2::read::MultiGzDecoder::new(reader)),
        [b'B', b'Z', b'h', b'1'..=b'9', ..] => Box::new(bzip2::read::MultiBzDecoder::new(reader)),
        [0xfd, b'7', b'z', b'X', b'Z', 0, ..] => {
            use liblzma::stream::{CONCATENATED, Stream};
            // The decoder needs a little more than its dictionary.
            let stream = Stream::new_stream_decoder(window + (1 << 20), CONCATENATED)?;
            Box::new(liblzma::read::XzDecoder::new_stream(reader, stream))
        }
        [b'P', b'K', 3, 4, ..] if path.is_file() => return archive::zip_members(File::open(path)?),
        [b'P', b'K', 3, 4, ..] => {
            return Err(unsupported("a zip archive cannot come through a pipe"));
        }
        [b'7', b'z', 0xbc, 0xaf, ..] | [b'R', b'a', b'r', b'!', ..] => {
            return Err(unsupported("7z and rar archives are not read"));
        }
        _ => reader,
    };
    let is_tar = peek(&mut reader)?.get(257..) == Some(b"ustar");
    Ok(if is_tar { archive::tar_members(reader) } else { reader })
}

fn unsupported(cause: &str) -> io::Error {
    io::Error::new(io::ErrorKind::Unsupported, cause)
}

/// The first bytes, which stay in the reader. An error among them comes again when it is reached.
pub fn peek(reader: &mut Reader) -> io::Result<Vec<u8>> {
    let mut head = Vec::new();
    let rest: Reader = match reader.take(HEAD_BYTES).read_to_end(&mut head) {
        Ok(_) => std::mem::replace(reader, Box::new(io::empty())),
        Err(cause) if head.is_empty() => return Err(cause),
        Err(cause) => Box::new(Failing(cause.kind())),
    };
    *reader = Box::new(io::Cursor::new(head.clone()).chain(rest));
    Ok(head)
}

struct Failing(io::ErrorKind);

impl Read for Failing {
    fn read(&mut self, _: &mut [u8]) -> io::Result<usize> {
        Err(self.0.into())
    }
}

/// A file that can be opened more than once. A pipe is copied to a folder that goes with this.
pub struct Rereadable {
    /// What the user called it.
    pub name: PathBuf,
    pub path: PathBuf,
    _copy: Option<TempDir>,
}

impl Rereadable {
    pub fn new(name: &Path, budget: &Budget) -> Result<Rereadable> {
        if name.is_file() {
            return Ok(Rereadable { name: name.into(), path: name.into(), _copy: None });
        }
        let mut pipe = open_raw(name)?;
        peek(&mut pipe).map_err(|cause| Error::reading_input(name, cause))?;
        let folder = budget.scratch_folder(Path::new("."))?;
        let path = folder.path().join("input");
        let copied = File::create(&path).and_then(|mut file| io::copy(&mut pipe, &mut file));
        copied.map_err(|cause| Error::io("copy the input to", &path, cause))?;
        Ok(Rereadable { name: name.into(), path, _copy: Some(folder) })
    }
}

//! Takes off what a file is packed in: compression and archives, also inside each other.

#[cfg(feature = "archives")]
mod archive;
#[cfg(feature = "archives")]
mod streams;

use std::io;
use std::io::{BufReader, Read};
use std::path::{Path, PathBuf};

use encoding_rs_io::DecodeReaderBytesBuilder;

use super::binary;

/// Enough to tell every kind of file; a tar header has its mark at byte 257.
const HEAD_BYTES: u64 = 262;
/// What the usual compressors need at their usual settings.
const MIN_WINDOW: u64 = 8 << 20;
/// A compressed file in a compressed tar has three.
const MAX_LAYERS: u32 = 4;

pub type Reader = Box<dyn Read + Send>;
/// They come in order, and each must be read to its end before the next is taken.
pub type Members = Box<dyn Iterator<Item = io::Result<Member>> + Send>;

/// A file of an archive, or all of a file that is no archive.
pub struct Member {
    /// Its place in the archive, and otherwise empty.
    pub name: PathBuf,
    pub is_packed: bool,
    pub reader: Reader,
}

/// A byte order mark is dropped, and may say that the text is UTF-16. Any other passes as it is.
pub fn decode(reader: Reader) -> Reader {
    Box::new(DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(reader))
}

/// The texts of all members as one, with a blank line after each of an archive's.
pub struct Joined {
    members: Members,
    current: Reader,
}

impl Joined {
    pub fn new(members: Members) -> Joined {
        Joined { members, current: Box::new(io::empty()) }
    }
}

impl Read for Joined {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        loop {
            let len = self.current.read(buffer)?;
            if len > 0 || buffer.is_empty() {
                return Ok(len);
            }
            let Some(member) = self.members.next().transpose()? else { return Ok(0) };
            let gap: &[u8] = if member.name.as_os_str().is_empty() { b"" } else { b"\n\n" };
            self.current = Box::new(decode(member.reader).chain(gap));
        }
    }
}

#[derive(Clone, Copy)]
pub struct Unpacker {
    /// The most that a decompressor may look back.
    window: u64,
    layers: u32,
}

impl Unpacker {
    pub fn within(memory: u64) -> Unpacker {
        Unpacker { window: (memory / 4).clamp(MIN_WINDOW, 1 << 31), layers: 0 }
    }

    /// `file` is the file that `reader` reads from its start, if there is one.
    pub fn unpack(self, mut reader: Reader, file: Option<&Path>) -> io::Result<Members> {
        match Packing::of(&peek(&mut reader)?) {
            None => {
                let whole = Member { name: PathBuf::new(), is_packed: self.layers > 0, reader };
                Ok(Box::new([Ok(whole)].into_iter()))
            }
            Some(_) if self.layers == MAX_LAYERS => Err(unsupported("it is packed over 4 deep")),
            Some(Packing::Unread) => Err(unsupported("7z and rar archives are not read")),
            Some(Packing::Zstd) => {
                let mut decoder = zstd::Decoder::new(reader)?;
                decoder.window_log_max(self.window.ilog2())?;
                self.inner().unpack(Box::new(ZstdReader(decoder)), None)
            }
            Some(other) => self.unpack_other(other, reader, file),
        }
    }

    fn inner(self) -> Unpacker {
        Unpacker { window: (self.window / 2).max(MIN_WINDOW), layers: self.layers + 1 }
    }

    #[cfg(feature = "archives")]
    fn unpack_other(
        self,
        packing: Packing,
        reader: Reader,
        file: Option<&Path>,
    ) -> io::Result<Members> {
        let inner = self.inner();
        match (packing, file) {
            (Packing::Gzip, _) => inner.unpack(streams::gzip(reader), None),
            (Packing::Bzip2, _) => inner.unpack(streams::bzip2(reader), None),
            (Packing::Xz, _) => inner.unpack(streams::xz(reader, self.window)?, None),
            (Packing::Tar, _) => Ok(inner.unpack_each(archive::tar_members(reader))),
            (_, Some(file)) => {
                Ok(inner.unpack_each(archive::zip_members(std::fs::File::open(file)?)?))
            }
            (_, None) => Err(unsupported("a zip archive is read only as a file")),
        }
    }

    #[cfg(feature = "archives")]
    fn unpack_each(self, members: Members) -> Members {
        let unpack = move |outer: io::Result<Member>| -> io::Result<Members> {
            let Member { name, reader, .. } = outer?;
            let named = move |inner: Member| Member {
                name: name.iter().chain(&inner.name).collect(),
                ..inner
            };
            Ok(Box::new(self.unpack(reader, None)?.map(move |inner| inner.map(&named))))
        };
        Box::new(members.flat_map(move |outer| {
            unpack(outer).unwrap_or_else(|cause| Box::new([Err(cause)].into_iter()))
        }))
    }

    #[cfg(not(feature = "archives"))]
    fn unpack_other(self, _: Packing, _: Reader, _: Option<&Path>) -> io::Result<Members> {
        Err(unsupported("that needs the `archives` feature of the uniqpos crate"))
    }
}

#[derive(Clone, Copy)]
enum Packing {
    Zstd,
    Gzip,
    Bzip2,
    Xz,
    Tar,
    Zip,
    Unread,
}

impl Packing {
    fn of(head: &[u8]) -> Option<Packing> {
        Some(match head {
            _ if binary::starts_file(head) => return None,
            _ if head.get(257..) == Some(b"ustar") => Packing::Tar,
            // Parallel compressors start with a skippable frame.
            [0x28, 0xb5, 0x2f, 0xfd, ..] | [0x50..=0x5f, 0x2a, 0x4d, 0x18, ..] => Packing::Zstd,
            [0x1f, 0x8b, ..] => Packing::Gzip,
            [b'B', b'Z', b'h', b'1'..=b'9', ..] => Packing::Bzip2,
            [0xfd, b'7', b'z', b'X', b'Z', 0, ..] => Packing::Xz,
            [b'P', b'K', 3, 4, ..] => Packing::Zip,
            [b'7', b'z', 0xbc, 0xaf, ..] | [b'R', b'a', b'r', b'!', ..] => Packing::Unread,
            _ => return None,
        })
    }
}

fn unsupported(cause: &str) -> io::Error {
    io::Error::new(io::ErrorKind::Unsupported, cause)
}

/// Gives a window that is too large the kind `OutOfMemory`.
struct ZstdReader(zstd::Decoder<'static, BufReader<Reader>>);

impl Read for ZstdReader {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        // The crate keeps only the name of an error's code, so the code is looked up too.
        const WINDOW_TOO_LARGE: usize = 16usize.wrapping_neg();
        self.0.read(buffer).map_err(|cause| {
            if cause.to_string() == zstd::zstd_safe::get_error_name(WINDOW_TOO_LARGE) {
                io::ErrorKind::OutOfMemory.into()
            } else {
                cause
            }
        })
    }
}

/// The first bytes, which stay in the reader. An error among them comes again when it is reached.
pub fn peek(reader: &mut Reader) -> io::Result<Vec<u8>> {
    let mut head = Vec::new();
    let rest: Reader = match reader.take(HEAD_BYTES).read_to_end(&mut head) {
        Ok(_) => std::mem::replace(reader, Box::new(io::empty())),
        Err(cause) if head.is_empty() => return Err(cause),
        Err(cause) => Box::new(Failing(cause)),
    };
    *reader = Box::new(io::Cursor::new(head.clone()).chain(rest));
    Ok(head)
}

struct Failing(io::Error);

impl Read for Failing {
    fn read(&mut self, _: &mut [u8]) -> io::Result<usize> {
        Err(io::Error::new(self.0.kind(), self.0.to_string()))
    }
}

//! Takes off what a file is packed in: compression and archives, also inside each other.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::path::Path;

use bzip2::bufread::BzDecoder;
use flate2::bufread::GzDecoder;

use super::{archive, binary};

/// Enough to tell every kind of file; a tar header has its mark at byte 257.
const HEAD_BYTES: u64 = 262;
/// What the usual compressors need at their usual settings.
const MIN_WINDOW: u64 = 8 << 20;
/// A compressed file in a compressed tar has three.
const MAX_LAYERS: u32 = 4;

pub type Reader = Box<dyn Read + Send>;

/// A byte order mark says that text is UTF-16. Any other text passes as it is.
pub fn decode(reader: Reader) -> Reader {
    Box::new(encoding_rs_io::DecodeReaderBytesBuilder::new().utf8_passthru(true).build(reader))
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
    pub fn unpack(self, mut reader: Reader, file: Option<&Path>) -> io::Result<Reader> {
        let inner = Unpacker { window: (self.window / 2).max(MIN_WINDOW), layers: self.layers + 1 };
        let open_member = move |member| inner.unpack(member, None).map(decode);
        let head = peek(&mut reader)?;
        let unpacked: Reader = match head[..] {
            _ if self.layers > MAX_LAYERS => return Err(unsupported("it is packed over 4 deep")),
            _ if binary::starts_file(&head) => return Ok(reader),
            _ if head.get(257..) == Some(b"ustar") => {
                return Ok(archive::tar_members(reader, open_member));
            }
            // Parallel compressors start with a skippable frame.
            [0x28, 0xb5, 0x2f, 0xfd, ..] | [0x50..=0x5f, 0x2a, 0x4d, 0x18, ..] => {
                let mut decoder = zstd::Decoder::new(reader)?;
                decoder.window_log_max(self.window.ilog2())?;
                Box::new(ZstdReader(decoder))
            }
            [0x1f, 0x8b, ..] => Streams::of(reader, GzDecoder::new, GzDecoder::into_inner),
            [b'B', b'Z', b'h', b'1'..=b'9', ..] => {
                Streams::of(reader, BzDecoder::new, BzDecoder::into_inner)
            }
            [0xfd, b'7', b'z', b'X', b'Z', 0, ..] => {
                use liblzma::stream::{CONCATENATED, Stream};
                // The decoder needs a little more than its dictionary.
                let stream = Stream::new_stream_decoder(self.window + (1 << 20), CONCATENATED)?;
                Box::new(liblzma::read::XzDecoder::new_stream(reader, stream))
            }
            [b'P', b'K', 3, 4, ..] => {
                let file =
                    file.ok_or_else(|| unsupported("a zip archive is read only as a file"))?;
                return archive::zip_members(File::open(file)?, open_member);
            }
            [b'7', b'z', 0xbc, 0xaf, ..] | [b'R', b'a', b'r', b'!', ..] => {
                return Err(unsupported("7z and rar archives are not read"));
            }
            _ => return Ok(reader),
        };
        inner.unpack(unpacked, None)
    }
}

fn unsupported(cause: &str) -> io::Error {
    io::Error::new(io::ErrorKind::Unsupported, cause)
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

/// Compressed streams, one after another. Tapes and `tar` pad them with zeros.
struct Streams<D> {
    decoder: Option<D>,
    start: fn(BufReader<Reader>) -> D,
    finish: fn(D) -> BufReader<Reader>,
}

impl<D: Read + Send + 'static> Streams<D> {
    fn of(
        reader: Reader,
        start: fn(BufReader<Reader>) -> D,
        finish: fn(D) -> BufReader<Reader>,
    ) -> Reader {
        let decoder = Some(start(BufReader::with_capacity(1 << 15, reader)));
        Box::new(Streams { decoder, start, finish })
    }
}

impl<D: Read> Read for Streams<D> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while let Some(decoder) = &mut self.decoder {
            let len = decoder.read(buffer)?;
            if len > 0 || buffer.is_empty() {
                return Ok(len);
            }
            let Some(mut rest) = self.decoder.take().map(self.finish) else { break };
            while let [0, ..] = rest.fill_buf()? {
                rest.consume(1);
            }
            if !rest.buffer().is_empty() {
                self.decoder = Some((self.start)(rest));
            }
        }
        Ok(0)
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

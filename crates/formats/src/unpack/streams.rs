//! gzip, bzip2 and xz.

use std::io::{self, BufRead, BufReader, Read};

use bzip2::bufread::BzDecoder;
use flate2::bufread::GzDecoder;
use liblzma::read::XzDecoder;
use liblzma::stream::{CONCATENATED, Error as XzError, Stream};

type Reader = Box<dyn Read + Send>;

pub fn gzip(reader: Reader) -> Reader {
    Streams::of(reader, GzDecoder::new, GzDecoder::into_inner)
}

pub fn bzip2(reader: Reader) -> Reader {
    Streams::of(reader, BzDecoder::new, BzDecoder::into_inner)
}

/// A larger window than this is an error of the kind `OutOfMemory`.
pub fn xz(reader: Reader, window: u64) -> io::Result<Reader> {
    // The decoder needs a little more than its dictionary.
    let stream = Stream::new_stream_decoder(window + (1 << 20), CONCATENATED)?;
    Ok(Box::new(XzReader(XzDecoder::new_stream(reader, stream))))
}

struct XzReader(XzDecoder<Reader>);

impl Read for XzReader {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.0.read(buffer).map_err(|cause| {
            match cause.get_ref().and_then(|it| it.downcast_ref()) {
                Some(XzError::MemLimit) => io::ErrorKind::OutOfMemory.into(),
                _ => cause,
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

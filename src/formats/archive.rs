//! The files of a zip or tar archive, read one after another as one text.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;
use std::sync::mpsc::{self, Receiver, SyncSender};

use super::input::{Reader, decode};

const PIECE_BYTES: u64 = 1 << 16;

type ArchiveChunk = io::Result<Vec<u8>>;

/// Archive readers lend each member out, so a thread of its own walks them and sends their bytes.
struct ArchiveReader {
    pieces: Receiver<ArchiveChunk>,
    current: io::Cursor<Vec<u8>>,
}

impl ArchiveReader {
    fn start(
        walk: impl FnOnce(&SyncSender<ArchiveChunk>) -> io::Result<()> + Send + 'static,
    ) -> Reader {
        let (sender, pieces) = mpsc::sync_channel(2);
        std::thread::spawn(move || {
            if let Err(error) = walk(&sender) {
                let _ = sender.send(Err(error));
            }
        });
        Box::new(ArchiveReader { pieces, current: io::Cursor::default() })
    }
}

impl Read for ArchiveReader {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while self.current.position() == self.current.get_ref().len() as u64 {
            let Ok(piece) = self.pieces.recv() else { return Ok(0) };
            self.current = io::Cursor::new(piece?);
        }
        self.current.read(buffer)
    }
}

/// Sends a member and a blank line, unless it is a hidden file such as macOS adds to archives.
fn send(name: &Path, member: impl Read, to: &SyncSender<ArchiveChunk>) -> io::Result<()> {
    if name.file_name().is_none_or(|name| name.as_encoded_bytes().starts_with(b".")) {
        return Ok(());
    }
    let mut text = decode(member).chain(&b"\n\n"[..]);
    loop {
        let mut piece = Vec::new();
        if text.by_ref().take(PIECE_BYTES).read_to_end(&mut piece)? == 0 {
            return Ok(());
        }
        to.send(Ok(piece)).map_err(|_| io::ErrorKind::BrokenPipe)?;
    }
}

pub fn zip_members(file: File) -> io::Result<Reader> {
    let mut archive = zip::ZipArchive::new(file)?;
    Ok(ArchiveReader::start(move |sender| {
        for index in 0..archive.len() {
            let member = archive.by_index(index)?;
            if member.is_file() {
                send(&member.mangled_name()?, member, sender)?;
            }
        }
        Ok(())
    }))
}

pub fn tar_members(reader: Reader) -> Reader {
    ArchiveReader::start(move |sender| {
        for member in tar::Archive::new(reader).entries()? {
            let member = member?;
            if member.header().entry_type().is_file() {
                let name = member.path()?.into_owned();
                send(&name, member, sender)?;
            }
        }
        Ok(())
    })
}

//! The files of a zip or tar archive, one after another.
//!
//! Archive readers only lend each member out. So a thread of its own walks them, and sends each
//! member as a channel of its bytes.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;
use std::sync::mpsc::{self, Receiver, SyncSender};

use super::{Member, Members, Reader};

const PIECE_BYTES: u64 = 1 << 16;

type MemberSender = SyncSender<io::Result<Member>>;

struct Content {
    pieces: Receiver<io::Result<Vec<u8>>>,
    current: io::Cursor<Vec<u8>>,
}

impl Read for Content {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while self.current.position() == self.current.get_ref().len() as u64 {
            let Ok(piece) = self.pieces.recv() else { return Ok(0) };
            self.current = io::Cursor::new(piece?);
        }
        self.current.read(buffer)
    }
}

fn read_members(walk: impl FnOnce(&MemberSender) -> io::Result<()> + Send + 'static) -> Members {
    let (sender, members) = mpsc::sync_channel(1);
    std::thread::spawn(move || {
        if let Err(error) = walk(&sender) {
            let _ = sender.send(Err(error));
        }
    });
    Box::new(members.into_iter())
}

/// Sends a member, unless it is a hidden file such as macOS adds to archives.
fn send(name: &Path, mut content: impl Read, to: &MemberSender) -> io::Result<()> {
    if name.file_name().is_none_or(|name| name.as_encoded_bytes().starts_with(b".")) {
        return Ok(());
    }
    let (sender, pieces) = mpsc::sync_channel(2);
    let reader = Box::new(Content { pieces, current: io::Cursor::default() });
    let member = Member { name: name.into(), is_packed: true, reader };
    to.send(Ok(member)).map_err(|_| io::ErrorKind::BrokenPipe)?;
    loop {
        let mut piece = Vec::new();
        let read = content.by_ref().take(PIECE_BYTES).read_to_end(&mut piece);
        sender.send(Ok(piece)).map_err(|_| io::ErrorKind::BrokenPipe)?;
        match read {
            Ok(0) => return Ok(()),
            Ok(_) => {}
            Err(cause) => {
                let kind = cause.kind();
                let _ = sender.send(Err(cause));
                return Err(kind.into());
            }
        }
    }
}

pub fn zip_members(file: File) -> io::Result<Members> {
    let mut archive = zip::ZipArchive::new(file)?;
    let walk = move |sender: &MemberSender| {
        for index in 0..archive.len() {
            let member = archive.by_index(index)?;
            if member.is_file() {
                send(&member.mangled_name()?, member, sender)?;
            }
        }
        Ok(())
    };
    Ok(read_members(walk))
}

pub fn tar_members(reader: Reader) -> Members {
    let walk = move |sender: &MemberSender| {
        let mut archive = tar::Archive::new(reader);
        // Reading on past the end reaches the compressor's checksum, and any archive joined on.
        archive.set_ignore_zeros(true);
        for member in archive.entries()? {
            let member = member?;
            if member.header().entry_type().is_file() {
                let name = member.path()?.into_owned();
                send(&name, Whole { left: member.size(), content: member }, sender)?;
            }
        }
        Ok(())
    };
    read_members(walk)
}

/// A member that fails if the archive ends inside it.
struct Whole<R> {
    content: R,
    left: u64,
}

impl<R: Read> Read for Whole<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let len = self.content.read(buffer)?;
        self.left = self.left.saturating_sub(len as u64);
        if len == 0 && self.left > 0 && !buffer.is_empty() {
            return Err(io::ErrorKind::UnexpectedEof.into());
        }
        Ok(len)
    }
}

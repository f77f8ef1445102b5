//! Lines of commands from the standard input, which may come while a search runs.

use std::io::{BufRead, BufReader, Read};
use std::sync::mpsc::{self, Receiver};

const MAX_COMMAND_BYTES: u64 = 1 << 16;

pub fn read_commands() -> Receiver<String> {
    let (sender, receiver) = mpsc::sync_channel(16);
    std::thread::spawn(move || {
        let mut input = BufReader::new(encoding_rs_io::DecodeReaderBytes::new(std::io::stdin()));
        loop {
            let mut line = Vec::new();
            let read = input.by_ref().take(MAX_COMMAND_BYTES).read_until(b'\n', &mut line);
            let command = String::from_utf8_lossy(&line).trim().to_owned();
            if !read.is_ok_and(|len| len > 0) || sender.send(command).is_err() {
                return;
            }
        }
    });
    receiver
}

//! Small JSON files that carry their kind, their version and a checksum.

use std::fs::File;
use std::io::{self, BufReader, Read};
use std::path::Path;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::disk::{Disk, Draft, parent};
use crate::error::{Error, ErrorKind, Result};
use crate::message::Remedy;

/// How every sealed file starts.
pub const START: &[u8] = b"{\"uniqpos\":";
pub const MAX_BYTES: u64 = 256 << 20;

pub trait Sealed: Serialize + DeserializeOwned {
    const KIND: &'static str;
    /// The version that is written. Every earlier one is read as well.
    const VERSION: u32 = 1;

    /// What is wrong with a value whose checksum holds, if anything.
    fn fault(&self) -> Option<&'static str> {
        None
    }
}

#[derive(Serialize, Deserialize)]
struct Envelope<'a> {
    uniqpos: &'a str,
    version: u32,
    checksum: &'a str,
    #[serde(borrow)]
    body: &'a RawValue,
}

fn checksum(version: u32, body: &str) -> String {
    format!("{:016x}", xxh3_64_with_seed(body.as_bytes(), version.into()))
}

pub fn encode<T: Sealed>(value: &T) -> Vec<u8> {
    let body = serde_json::value::to_raw_value(value).expect("JSON can hold all of our types");
    seal(T::KIND, T::VERSION, &body)
}

fn seal(kind: &str, version: u32, body: &RawValue) -> Vec<u8> {
    let envelope =
        Envelope { uniqpos: kind, version, checksum: &checksum(version, body.get()), body };
    let mut bytes = serde_json::to_vec(&envelope).expect("JSON can hold an envelope");
    bytes.push(b'\n');
    bytes
}

pub fn decode<T: Sealed>(bytes: &[u8], path: &Path) -> Result<T> {
    let body = unseal(T::KIND, T::VERSION, bytes, path)?;
    let value: T = serde_json::from_str(body).map_err(|_| foreign(path, T::KIND))?;
    value.fault().map_or(Ok(value), |fault| Err(Error::damaged(path, fault)))
}

fn foreign(path: &Path, kind: &str) -> Error {
    Error::damaged(path, format!("it is not a uniqpos {kind}"))
}

fn unseal<'a>(kind: &str, newest: u32, bytes: &'a [u8], path: &Path) -> Result<&'a str> {
    let envelope: Envelope = serde_json::from_slice(bytes).map_err(|_| foreign(path, kind))?;
    let version = envelope.version;
    // A newer version may have another checksum as well.
    if envelope.uniqpos == kind && version > newest {
        return Err(newer(path, version, newest));
    }
    if envelope.checksum != checksum(version, envelope.body.get()) {
        return Err(Error::damaged(path, "its checksum is wrong"));
    }
    if envelope.uniqpos != kind || version == 0 {
        return Err(foreign(path, kind));
    }
    Ok(envelope.body.get())
}

pub fn newer(path: &Path, version: u32, known: u32) -> Error {
    let message = format!(
        "{} has format version {version}, from a newer uniqpos; this one reads up to version {known}",
        path.display()
    );
    Error::new(ErrorKind::Newer, message).with(Remedy::UpgradeOrRepair).about(path)
}

/// Whether a file is there in the version that is written.
pub fn is_current<T: Sealed>(path: &Path) -> bool {
    let bytes = std::fs::read(path).unwrap_or_default();
    serde_json::from_slice(&bytes).is_ok_and(|envelope: Envelope| envelope.version == T::VERSION)
}

/// The file's content, or `None` if there is no such file.
pub fn read<T: Sealed>(path: &Path) -> Result<Option<T>> {
    read_bytes(path)?.map(|bytes| decode(&bytes, path)).transpose()
}

fn read_bytes(path: &Path) -> Result<Option<Vec<u8>>> {
    let mut bytes = Vec::new();
    let read = File::open(path).map(BufReader::new).and_then(|mut file| {
        // A large foreign file must not be loaded just to be refused.
        (&mut file).take(START.len() as u64).read_to_end(&mut bytes)?;
        let rest = if bytes == START { MAX_BYTES } else { 0 };
        file.take(rest).read_to_end(&mut bytes)
    });
    match read {
        Ok(_) => Ok(Some(bytes)),
        Err(cause) if cause.kind() == io::ErrorKind::NotFound => Ok(None),
        Err(cause) => Err(Error::reading_store(path, cause)),
    }
}

pub fn require<T: Sealed>(path: &Path) -> Result<T> {
    read(path)?.ok_or_else(|| Error::damaged(path, "it is missing"))
}

/// The value on disk and synced, ready to be given its name.
pub fn draft<'a, T: Sealed>(disk: &'a Disk, path: &Path, value: &T) -> Result<Draft<'a>> {
    let mut draft = disk.draft(path)?;
    draft.append(&encode(value))?;
    draft.sync()
}

/// Publishes the value durably, and returns what the file holds: another worker's, if that was first.
pub fn publish<T: Sealed>(disk: &Disk, path: &Path, value: &T) -> Result<T> {
    draft(disk, path, value)?.publish()?;
    disk.sync_folder(parent(path))?;
    require(path)
}

pub fn replace<T: Sealed>(disk: &Disk, path: &Path, value: &T) -> Result<()> {
    draft(disk, path, value)?.replace()?;
    disk.sync_folder(parent(path))
}

/// For a file that only saves work: if it is damaged, it is cleared away and counts as absent.
pub fn read_or_discard<T: Sealed>(disk: &Disk, path: &Path) -> Result<Option<T>> {
    match read(path) {
        Err(error) if error.kind() == ErrorKind::Damaged => {
            disk.discard(path, START).map(|()| None)
        }
        outcome => outcome,
    }
}

/// A count that is written by [`decimal`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Decimal(#[serde(with = "decimal")] pub u128);

/// Writes wide integers as decimal strings, which every JSON reader keeps exact.
pub mod decimal {
    use std::fmt::Display;
    use std::str::FromStr;

    use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

    pub fn serialize<T: Display, S: Serializer>(value: &T, to: S) -> Result<S::Ok, S::Error> {
        to.collect_str(value)
    }

    pub fn serialize_if_known<S: Serializer>(
        value: &Option<u128>,
        to: S,
    ) -> Result<S::Ok, S::Error> {
        value.map(super::Decimal).serialize(to)
    }

    pub fn deserialize<'a, T: FromStr<Err: Display>, D: Deserializer<'a>>(
        from: D,
    ) -> Result<T, D::Error> {
        String::deserialize(from)?.parse().map_err(de::Error::custom)
    }
}

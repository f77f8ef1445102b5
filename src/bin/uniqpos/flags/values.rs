//! How the values of flags are read.

use std::time::Duration;

use clap::value_parser;
use uniqpos::solve::MAX_MATE_LENGTH;
use uniqpos::{MAX_PLY, MAX_SHARDS, Position};

/// Reads a ply or a depth.
pub fn plies() -> clap::builder::RangedI64ValueParser<u32> {
    value_parser!(u32).range(..=i64::from(MAX_PLY))
}

/// Reads `0.25` or `25%`.
pub fn share(text: &str) -> Result<f64, &'static str> {
    let (number, scale) = text.strip_suffix('%').map_or((text, 1.0), |number| (number, 100.0));
    let share = number.trim().parse::<f64>().map(|number| number / scale).ok();
    share
        .filter(|share| (0.0..=1.0).contains(share))
        .ok_or("expected a share from 0 to 1, such as 0.25 or 25%")
}

/// Reads `512M`, `512MB`, `512MiB`, `1.5g` and so on. Every unit is a power of 1024.
pub fn size(text: &str) -> Result<u64, &'static str> {
    const LIMIT: u64 = 1 << 62;
    let text = if text.starts_with('.') { format!("0{text}") } else { text.into() };
    let size = parse_size::Config::new().with_binary().parse_size(text).ok();
    size.filter(|&size| size < LIMIT).ok_or("expected a size such as 512M or 1.5G")
}

pub fn seconds(text: &str) -> Result<Duration, &'static str> {
    let seconds = text.parse().ok().filter(|seconds| (0.001..=1e9).contains(seconds));
    seconds.map(Duration::from_secs_f64).ok_or("expected seconds, from 0.001 up")
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Start {
    One(Position),
    All,
}

/// Reads `518`, `12,345` or `all`.
pub fn start(text: &str) -> Result<Start, &'static str> {
    if text.eq_ignore_ascii_case("all") {
        return Ok(Start::All);
    }
    let (white, black) = text.split_once(',').unwrap_or((text, text));
    let numbers = white.trim().parse().ok().zip(black.trim().parse().ok());
    let position = numbers.and_then(|(white, black)| Position::chess960(white, black).ok());
    position.map(Start::One).ok_or("expected a number from 0 to 959, two of them, or `all`")
}

/// Reads the length of a mate.
pub fn moves() -> clap::builder::RangedI64ValueParser<u8> {
    value_parser!(u8).range(1..=i64::from(MAX_MATE_LENGTH))
}

pub fn shards() -> clap::builder::RangedI64ValueParser<u32> {
    value_parser!(u32).range(1..=i64::from(MAX_SHARDS))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sizes_are_binary_however_they_are_spelled() {
        for text in ["512M", "512m", "512MB", "512MiB", "0.5G", ".5G", "512 M", "536870912"] {
            assert_eq!(size(text), Ok(512 << 20), "{text}");
        }
        for text in ["", "M", "-1G", "1.2.3G", "12X", "99999999P"] {
            assert!(size(text).is_err(), "{text}");
        }
    }
}

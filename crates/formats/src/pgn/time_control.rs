//! Time controls, as the standard writes them and as people do.

use std::ops::Range;

use base::error::{Error, Result};

/// A speed of play. It parses from `bullet`, `blitz`, `rapid`, `classical` or `correspondence`, or
/// from the value of a `TimeControl` tag, such as `180+2` or `12 min + 5 s`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct TimeControl(Speed);

#[derive(Clone, Debug, PartialEq, Eq)]
enum Speed {
    /// The seconds that a player has for the first 40 moves.
    Class(Range<u64>),
    Exactly(Period),
}

/// The classes of lichess, but for the last.
const SPEED_CLASSES: [(&str, Range<u64>); 5] = [
    ("bullet", 0..180),
    ("blitz", 180..480),
    ("rapid", 480..1500),
    ("classical", 1500..86_400),
    ("correspondence", 86_400..u64::MAX),
];
/// The seconds of a game without a limit.
const UNLIMITED: f64 = 1e9;

/// The first period of a `TimeControl` tag, with its times in milliseconds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct Period {
    moves: Option<u64>,
    time: u64,
    increment: u64,
}

fn millis(seconds: f64) -> Option<u64> {
    (0.0..=UNLIMITED).contains(&seconds).then_some((1000.0 * seconds) as u64)
}

/// Each number of a text, with what follows it up to the next.
fn quantities(mut text: &str) -> impl Iterator<Item = (f64, &str)> {
    std::iter::from_fn(move || {
        text = &text[text.find(|c: char| c.is_ascii_digit())?..];
        let end = text.find(|c: char| !c.is_ascii_digit() && c != '.').unwrap_or(text.len());
        let (number, rest) = text.split_at(end);
        let (unit, rest) = rest.split_at(rest.find(char::is_numeric).unwrap_or(rest.len()));
        text = rest;
        Some((number.parse().ok()?, unit.trim_start()))
    })
}

fn seconds_of(unit: &str) -> Option<f64> {
    let word = unit.split(|c: char| !c.is_alphabetic()).next()?;
    match word {
        "" if unit.starts_with(['"', '″']) || unit.starts_with("''") => Some(1.0),
        "" if unit.starts_with("\\\"") => Some(1.0),
        "" if unit.starts_with(['\'', '′', '’']) => Some(60.0),
        "m" | "mn" => Some(60.0),
        "h" | "hr" | "hrs" | "hour" | "hours" | "std" => Some(3600.0),
        "day" | "days" => Some(86_400.0),
        _ if word.starts_with("min") => Some(60.0),
        _ if word == "s" || ["sec", "sek", "seg"].iter().any(|it| word.starts_with(it)) => {
            Some(1.0)
        }
        _ => None,
    }
}

impl Period {
    /// `300`, `180+2`, `40/7200:3600`, `*180`, or `-` for no limit.
    fn standard(text: &str) -> Option<Period> {
        let time_of = |text: &str| match text.trim() {
            "-" => millis(UNLIMITED),
            seconds => millis(seconds.trim_start_matches('*').parse().ok()?),
        };
        let first = text.split(':').next()?;
        let (moves, rest) = match first.split_once('/') {
            Some((moves, rest)) => (Some(moves.parse().ok().filter(|&moves| moves > 0)?), rest),
            None => (None, first),
        };
        let (time, increment) = rest.split_once('+').unwrap_or((rest, "0"));
        Some(Period { moves, time: time_of(time)?, increment: time_of(increment)? })
    }

    /// `5|3`: minutes, and seconds of increment.
    fn barred(text: &str) -> Option<Period> {
        let (minutes, increment) = text.split_once('|')?;
        let [minutes, increment] = [minutes, increment].map(|it| it.trim().parse::<f64>().ok());
        Some(Period { moves: None, time: millis(60.0 * minutes?)?, increment: millis(increment?)? })
    }

    /// `12 min. + 5 s. per move`, `1h30m`, `5'+3"`, `40 moves in 2 hours`, or the USCF's `G/60;d5`.
    fn worded(text: &str) -> Option<Period> {
        let is_in_minutes = text.starts_with("g/") || text.starts_with("game/");
        let mut rest = quantities(text).peekable();
        let is_moves = |&(_, unit): &(f64, &str)| unit.starts_with("move") || unit == "/";
        let mut moves = rest.next_if(is_moves).map(|(moves, _)| (moves as u64).max(1));
        let (number, mut unit) = rest.next()?;
        let mut time = number * seconds_of(unit).or(is_in_minutes.then_some(60.0))?;
        let is_part = |last: &str, next: &str| {
            !last.contains('+')
                && seconds_of(last) == Some(3600.0)
                && seconds_of(next) == Some(60.0)
        };
        if let Some((minutes, next)) = rest.next_if(|&(_, next)| is_part(unit, next)) {
            time += 60.0 * minutes;
            unit = next;
        }
        if unit.contains("move") && !unit.contains('+') {
            moves = moves.or(Some(1));
        }
        // Any later period is in minutes or hours, so what is in seconds is the increment.
        let is_increment = |&(_, own): &(f64, &str)| match seconds_of(own) {
            Some(seconds) => seconds == 1.0,
            None => !own.starts_with("move") && (is_in_minutes || unit.contains('+')),
        };
        let increment = rest.find(is_increment).map_or(0.0, |(seconds, _)| seconds);
        Some(Period { moves, time: millis(time)?, increment: millis(increment)? })
    }

    fn seconds_for_40_moves(self) -> u64 {
        (self.time * 40 / self.moves.unwrap_or(40) + 40 * self.increment) / 1000
    }
}

impl TimeControl {
    /// Whether a game that was played at `own` is of this speed.
    pub(super) fn admits(&self, own: &TimeControl) -> bool {
        match (&self.0, &own.0) {
            (Speed::Class(seconds), Speed::Exactly(period)) => {
                seconds.contains(&period.seconds_for_40_moves())
            }
            _ => self == own,
        }
    }
}

impl std::str::FromStr for TimeControl {
    type Err = Error;

    fn from_str(text: &str) -> Result<TimeControl> {
        let text = text.to_lowercase();
        let period =
            [Period::standard, Period::barred, Period::worded].iter().find_map(|read| read(&text));
        let class = || SPEED_CLASSES.into_iter().find(|(name, _)| *name == text);
        let speed = period.map(Speed::Exactly).or_else(|| Some(Speed::Class(class()?.1)));
        speed.map(TimeControl).ok_or_else(|| {
            Error::input(
                "expected bullet, blitz, rapid, classical, correspondence, or seconds such as 180+2",
            )
        })
    }
}

#[cfg(test)]
mod tests {
    use super::TimeControl;

    #[test]
    fn words_mean_what_the_standard_form_does() {
        let read = |text: &str| text.parse::<TimeControl>().ok();
        for (worded, standard) in [
            ("12 min. + 5 s. per move", "720+5"),
            ("5'+3\"", "300+3"),
            ("3 min + 2", "180+2"),
            ("1h30m + 30 sec", "5400+30"),
            ("90 minutes for 40 moves + 30 minutes, 30 seconds per move", "5400+30"),
            ("40 moves in 2 hours", "40/7200"),
            ("3 | 2", "180+2"),
            ("G/60;d5", "3600+5"),
            ("3 days per move", "1/259200"),
        ] {
            assert_eq!(read(worded).unwrap(), read(standard).unwrap(), "{worded}");
        }
        assert_eq!([read("quick"), read("5 + 3 x")], [None, None]);
    }
}

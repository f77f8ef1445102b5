//! Which games are wanted, by their tags.

use std::ops::RangeInclusive;

use base::error::{Error, Result};
use chess::Castling;

use super::words::Ending;
use super::{Skip, SkipReason, TimeControl, text_of};

/// Which games are wanted, and how much of each.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct GameFilter {
    /// Moves past this ply are not looked at.
    pub max_ply: Option<u32>,
    /// Both players have a rating in this range.
    pub rating: Option<RangeInclusive<u32>>,
    /// The game is not from before these days.
    pub since: Option<DateRange>,
    /// The game is not from after these days.
    pub until: Option<DateRange>,
    /// One of the players has one of these names. A name fits if it has every word of the one given.
    pub players: Vec<String>,
    /// White has one of these names.
    pub white: Vec<String>,
    /// Black has one of these names.
    pub black: Vec<String>,
    /// The game has one of these time controls.
    pub time_controls: Vec<TimeControl>,
    /// Side lines are taken too. They count as unfinished games.
    pub variations: bool,
    /// Games with no result are taken too.
    pub unfinished: bool,
    /// How `FEN` tags are read. Games of Chess960 are taken only if this is Chess960.
    pub castling: Castling,
}

/// A year, a month or a day. It parses from `2024`, `2024-05`, `2024-05-17` or `2024.05.??`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct DateRange {
    first: [u32; 3],
    last: [u32; 3],
}

impl std::str::FromStr for DateRange {
    type Err = Error;

    fn from_str(text: &str) -> Result<DateRange> {
        let bad = || Error::input("expected a date such as 2024, 2024-05 or 2024-05-17");
        let mut range = DateRange { first: [1000, 1, 1], last: [9999, 12, 31] };
        for (index, part) in text.trim().split(['.', '-', '/']).take(3).enumerate() {
            if index > 0 && matches!(part, "??" | "?" | "00") {
                continue;
            }
            let allowed = range.first[index]..=range.last[index];
            let number = part.parse().ok().filter(|it| allowed.contains(it)).ok_or_else(bad)?;
            range.first[index] = number;
            range.last[index] = number;
        }
        Ok(range)
    }
}

/// The tags that decide whether a game is wanted, and where it starts.
#[derive(Default)]
pub(super) struct Tags<'a> {
    pub any: bool,
    pub fen: Option<(usize, &'a [u8])>,
    pub variant: &'a [u8],
    pub ending: Option<Ending>,
    pub ratings: [&'a [u8]; 2],
    pub dates: [&'a [u8]; 2],
    pub players: [&'a [u8]; 2],
    pub time_control: &'a [u8],
}

/// Whether one of the players has one of the names, if any are wanted.
fn is_named(wanted: &[String], players: &[&[u8]]) -> bool {
    let words = |name: &str| -> Vec<String> {
        let words = name.split([' ', ',', '.']).filter(|word| !word.is_empty());
        words.map(str::to_lowercase).collect()
    };
    let fits = |player: &&[u8]| {
        let own = words(&text_of(player));
        wanted.iter().any(|name| words(name).iter().all(|word| own.contains(word)))
    };
    wanted.is_empty() || players.iter().any(fits)
}

impl GameFilter {
    /// Lets every game through, and reads its castling this way.
    pub fn all(castling: Castling) -> GameFilter {
        GameFilter { castling, ..GameFilter::default() }
    }

    pub(super) fn check(&self, tags: &Tags) -> Result<(), Skip> {
        let text = String::from_utf8_lossy;
        let GameFilter { rating, since, until, castling, .. } = self;
        let is_wanted_variant =
            match text(tags.variant).to_lowercase().replace([' ', '-'], "").as_str() {
                "" | "?" | "standard" | "chess" | "normal" | "classical" | "orthodox"
                | "fromposition" => true,
                "chess960" | "960" | "frc" | "fischerandom" | "fischerrandom"
                | "fischerrandomchess" | "freestyle" | "freestylechess" => {
                    *castling == Castling::Chess960
                }
                _ => false,
            };
        if !is_wanted_variant {
            return Err(Skip::new(SkipReason::OtherVariant, 0, "it is a game of another variant"));
        }
        if let Some(range) = rating
            && !tags.ratings.iter().all(|it| text(it).parse().is_ok_and(|it| range.contains(&it)))
        {
            return Err(Skip::new(SkipReason::Rating, 0, ""));
        }
        if since.is_some() || until.is_some() {
            let is_inside = |days: DateRange| {
                since.is_none_or(|since| since.first <= days.first)
                    && until.is_none_or(|until| days.last <= until.last)
            };
            if !tags.dates.iter().find_map(|date| text(date).parse().ok()).is_some_and(is_inside) {
                return Err(Skip::new(SkipReason::Date, 0, ""));
            }
        }
        let [white, black] = tags.players;
        let has_players = is_named(&self.players, &[white, black])
            && is_named(&self.white, &[white])
            && is_named(&self.black, &[black]);
        if !has_players {
            return Err(Skip::new(SkipReason::Player, 0, ""));
        }
        if !self.time_controls.is_empty() {
            let tag = text(tags.time_control);
            match tag.parse::<TimeControl>() {
                Ok(own) if self.time_controls.iter().any(|wanted| wanted.admits(&own)) => {}
                Err(_) if !matches!(&*tag, "" | "?") => {
                    return Err(Skip::new(SkipReason::UnreadableTimeControl, 0, ""));
                }
                _ => return Err(Skip::new(SkipReason::TimeControl, 0, "")),
            }
        }
        if tags.ending == Some(Ending::Forfeit) {
            return Err(Skip::new(SkipReason::NoResult, 0, "it is a forfeit"));
        }
        Ok(())
    }
}

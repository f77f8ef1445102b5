//! Whole numbers, as people and spreadsheets write them.

use base::message::excerpt;

/// A spreadsheet's `1.2345E+04`. From twelve digits on it may have rounded, so all must be there.
fn parse_exponent(text: &str) -> Option<u128> {
    let (mantissa, exponent) = text.split_once(['e', 'E'])?;
    let (whole, fraction) = mantissa.split_once(['.', ',']).unwrap_or((mantissa, ""));
    let exponent = exponent.parse::<usize>().ok().filter(|&it| it < 11 || it <= fraction.len())?;
    let padded = format!("{fraction:0<width$}", width = exponent.min(64));
    let (kept, dropped) = padded.split_at_checked(exponent)?;
    dropped.bytes().all(|digit| digit == b'0').then(|| format!("{whole}{kept}").parse().ok())?
}

/// Digits in groups of three. One dot alone may be a decimal point, and so sets off nothing.
fn parse_grouped(text: &str) -> Option<u128> {
    let has_dots = text.matches('.').count() > 1;
    let is_mark = |c: char| ",_'’ \u{a0}\u{202f}\u{2009}".contains(c) || has_dots && c == '.';
    let mut groups = text.split(is_mark);
    let first = groups.next()?.to_owned();
    groups.try_fold(first, |digits, group| (group.len() == 3).then(|| digits + group))?.parse().ok()
}

/// A whole number, perhaps with its thousands set off, with `.0` after it, or with an exponent.
pub fn parse_count(text: &str) -> Result<u128, String> {
    if let Ok(plain) = text.parse() {
        return Ok(plain);
    }
    let mut wholes = [".0", ".00", ",0", ",00"].iter().filter_map(|zeros| text.strip_suffix(zeros));
    parse_grouped(wholes.next().unwrap_or(text)).or_else(|| parse_exponent(text)).ok_or_else(|| {
        format!("\"{}\" is not a whole number below 2^128, with all its digits", excerpt(text))
    })
}

#[cfg(test)]
mod tests {
    use super::parse_count;

    #[test]
    fn counts_are_exact_or_refused() {
        for text in ["12345", "12,345", "12 345", "12345.0", "1.2345E+04", "1.234500e4"] {
            assert_eq!(parse_count(text), Ok(12_345), "{text}");
        }
        assert_eq!(parse_count("4.865.609"), Ok(4_865_609));
        for text in ["", "12.345", "1,23", "-1", "1.23456E+04", "1.23457E+11", "1e99"] {
            assert!(parse_count(text).is_err(), "{text}");
        }
    }
}

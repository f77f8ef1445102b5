//! Sizes, counts and times as people read them.

fn scaled(mut value: f64, base: f64, units: &[&str]) -> String {
    let mut unit = 0;
    while value >= 999.5 && unit + 1 < units.len() {
        value /= base;
        unit += 1;
    }
    let decimals = if unit == 0 || value >= 99.95 { 0 } else { 1 };
    format!("{value:.decimals$}{}", units[unit])
}

/// A round size, such as `1.5 KiB`.
pub fn bytes(size: u64) -> String {
    scaled(size as f64, 1024.0, &[" B", " KiB", " MiB", " GiB", " TiB", " PiB", " EiB"])
}

/// A round figure, such as `9.2 G`.
pub fn roughly(count: f64) -> String {
    scaled(count, 1000.0, &["", " k", " M", " G", " T", " P", " E"])
}

/// Every digit, in groups of three.
pub fn grouped(count: impl Into<u128>) -> String {
    let digits = count.into().to_string();
    let mut text = String::new();
    for (index, digit) in digits.chars().enumerate() {
        if index > 0 && (digits.len() - index) % 3 == 0 {
            text.push(',');
        }
        text.push(digit);
    }
    text
}

/// A number of things, such as `1 formation` or `1,000 formations`.
pub fn counted(count: u64, noun: &str) -> String {
    format!("{} {noun}{}", grouped(count), if count == 1 { "" } else { "s" })
}

/// A round time, such as `15 min`.
pub fn duration(seconds: f64) -> String {
    match seconds {
        ..10.0 => format!("{seconds:.2} s"),
        ..120.0 => format!("{seconds:.0} s"),
        ..7200.0 => format!("{:.0} min", seconds / 60.0),
        ..172_800.0 => format!("{:.1} h", seconds / 3600.0),
        _ => format!("{} days", roughly(seconds / 86_400.0)),
    }
}

/// A share as a percentage, rounded down so that it never claims too much.
pub fn percent(share: f64) -> String {
    let decimals = (2.0 - (100.0 * share).log10().floor()).clamp(2.0, 8.0) as usize;
    let scale = 10f64.powi(decimals as i32);
    format!(
        "{:.*}%",
        if share > 0.0 { decimals } else { 0 },
        (100.0 * share * scale).floor() / scale
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn figures_read_well() {
        assert_eq!(grouped(988_187_354u64), "988,187,354");
        assert_eq!(bytes(1536), "1.5 KiB");
        assert_eq!(roughly(9.18e9), "9.2 G");
    }
}

//! Reads dates and times.

use chrono::format::{Parsed, StrftimeItems, parse_and_remainder};
use chrono::{NaiveDate, NaiveDateTime, NaiveTime, TimeDelta, Timelike};

/// A day and a time, as they were written.
pub(super) struct Written {
    pub date: NaiveDate,
    /// Since midnight. Rounding, a leap second or `24:00` can make it a whole day.
    time: TimeDelta,
    /// How far the zone is ahead of UTC.
    offset: TimeDelta,
}

impl Written {
    pub fn parse(text: &str) -> Option<Self> {
        let before_christ = strip_word(text, " BC");
        let text = before_christ.or(strip_word(text, " AD")).unwrap_or(text);
        let (date, rest) = date(text.trim_end(), before_christ.is_some())?;
        let (mut time, mut offset) = (TimeDelta::zero(), TimeDelta::zero());
        if !rest.is_empty() {
            let clock;
            (clock, offset) = split_zone(rest.strip_prefix([' ', 'T', 't'])?)?;
            // JDBC writes a date as `2024-01-31 +09`.
            let is_zone_alone = clock.trim().is_empty() && rest.starts_with(' ');
            if !is_zone_alone {
                time = time_of_day(clock.trim())?;
            }
        }
        Some(Self { date, time, offset })
    }

    /// The time on the writer's clock.
    pub fn local(&self) -> Option<NaiveDateTime> {
        let midnight = self.date.and_time(NaiveTime::MIN);
        midnight.checked_add_signed(self.time)
    }

    pub fn utc(&self) -> Option<NaiveDateTime> {
        self.local()?.checked_sub_signed(self.offset)
    }
}

fn strip_word<'t>(text: &'t str, word: &str) -> Option<&'t str> {
    let (rest, end) = text.split_at_checked(text.len().checked_sub(word.len())?)?;
    end.eq_ignore_ascii_case(word).then_some(rest)
}

/// The date that `text` starts with, and the rest. The era decides which years have a leap day.
fn date(text: &str, is_before_christ: bool) -> Option<(NaiveDate, &str)> {
    let signed;
    let (input, formats): (_, &[&str]) = match text.bytes().take_while(u8::is_ascii_digit).count() {
        // chrono reads more than four digits as a year only after a sign.
        digits @ 5.. if text[digits..].starts_with('-') => {
            signed = format!("+{text}");
            (&*signed, &["%Y-%m-%d"])
        }
        4.. => (text, &["%Y-%m-%d", "%Y/%m/%d", "%Y%m%d"]),
        _ => (text, &["%d %B %Y", "%d-%B-%Y", "%B %d, %Y", "%B %d %Y"]),
    };
    formats.iter().find_map(|format| {
        let mut parsed = Parsed::new();
        let rest = parse_and_remainder(&mut parsed, input, StrftimeItems::new(format)).ok()?;
        let (written, rest) = text.split_at(text.len() - rest.len());
        // chrono takes a year of any length, and would read 01-02-03 as a day of the year 1.
        let mut windows = written.as_bytes().windows(4);
        windows.find(|digits| digits.iter().all(u8::is_ascii_digit))?;
        let year = match parsed.year()? {
            ..=0 if is_before_christ => return None,
            year if is_before_christ => 1 - year,
            year => year,
        };
        Some((
            NaiveDate::from_ymd_opt(year, parsed.month()?, parsed.day()?)?,
            rest,
        ))
    })
}

/// Parts a time from its `Z`, `UTC`, `+02`, `-0530` or `+05:30`.
fn split_zone(text: &str) -> Option<(&str, TimeDelta)> {
    let named = |name: &&str| strip_word(text, name);
    let text = ["Z", "UTC", "GMT"].iter().find_map(named).unwrap_or(text);
    let Some((clock, zone)) = text.split_once(['+', '-']) else {
        return Some((text, TimeDelta::zero()));
    };
    let zone = zone.trim_end();
    let (hours, rest) = match zone.split_once(':') {
        Some(parts) => parts,
        None if zone.len() > 2 => zone.split_at_checked(zone.len() - 2)?,
        None => (zone, "0"),
    };
    let (minutes, seconds) = rest.split_once(':').unwrap_or((rest, "0"));
    let below = |digits: &str, limit: u8| {
        let count = digits.parse::<u8>().ok().filter(|count| *count < limit);
        count.map(i64::from)
    };
    let ahead = below(hours, 16)? * 3600 + below(minutes, 60)? * 60 + below(seconds, 60)?;
    let is_behind = text[clock.len()..].starts_with('-');
    let offset = TimeDelta::seconds(if is_behind { -ahead } else { ahead });
    Some((clock, offset))
}

fn time_of_day(text: &str) -> Option<TimeDelta> {
    let is_zero = |rest: &str| rest.chars().all(|c| matches!(c, '0' | ':' | '.'));
    if text.strip_prefix("24:00").is_some_and(is_zero) {
        return Some(TimeDelta::days(1));
    }
    let time = ["%H:%M:%S%.f", "%H:%M", "%I:%M:%S%.f %p", "%I:%M %p"]
        .iter()
        .find_map(|format| NaiveTime::parse_from_str(text, format).ok())?;
    // chrono keeps a leap second in the nanoseconds, from where it carries into the next minute.
    let micros = (f64::from(time.nanosecond()) / 1000.0).round_ties_even() as i64;
    let seconds = TimeDelta::seconds(time.num_seconds_from_midnight().into());
    Some(seconds + TimeDelta::microseconds(micros))
}

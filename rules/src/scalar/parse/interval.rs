//! Reads intervals, in PostgreSQL's, SQL's and ISO 8601's spellings.

use rust_decimal::prelude::ToPrimitive;

use crate::scalar::Interval;
use crate::scalar::interval::{MICROS_PER_DAY, MICROS_PER_SECOND};

pub(super) fn interval(text: &str) -> Option<Interval> {
    let text = text.to_ascii_lowercase();
    let text = text.strip_prefix('@').unwrap_or(&text);
    let (text, sign) = text
        .strip_suffix(" ago")
        .map_or((text, 1.0), |text| (text, -1.0));
    let mut sum = Sum::default();
    match text.strip_prefix('p') {
        Some(period) => sum.add_iso(period)?,
        None => sum.add_words(text)?,
    }
    let span =
        interval_from_fractions(sum.months * sign, sum.days * sign, sum.other_micros * sign)?;
    let whole = sum.whole_micros.checked_mul(sign as i64)?;
    Some(Interval {
        micros: span.micros.checked_add(whole)?,
        ..span
    })
}

#[derive(Default)]
struct Sum {
    months: f64,
    days: f64,
    /// Those of whole units. A double would lose the last digits of a long time.
    whole_micros: i64,
    other_micros: f64,
}

impl Sum {
    fn add(&mut self, count: f64, unit: &str) -> Option<()> {
        match unit {
            "millennium" | "millennia" | "millenniums" => self.add(count * 1000.0, "year")?,
            "century" | "centuries" => self.add(count * 100.0, "year")?,
            "decade" | "decades" => self.add(count * 10.0, "year")?,
            "y" | "yr" | "yrs" | "year" | "years" => {
                self.months += (count * 12.0).round_ties_even()
            }
            "quarter" | "quarters" => self.months += count * 3.0,
            "mon" | "mons" | "month" | "months" => self.months += count,
            "w" | "week" | "weeks" => self.days += count * 7.0,
            "d" | "day" | "days" => self.days += count,
            "h" | "hr" | "hrs" | "hour" | "hours" => {
                self.add_time(count, 3600 * MICROS_PER_SECOND)?
            }
            "m" | "min" | "mins" | "minute" | "minutes" => {
                self.add_time(count, 60 * MICROS_PER_SECOND)?
            }
            "s" | "sec" | "secs" | "second" | "seconds" => {
                self.add_time(count, MICROS_PER_SECOND)?
            }
            "ms" | "msec" | "msecs" | "millisecond" | "milliseconds" => {
                self.add_time(count, 1000)?
            }
            "us" | "usec" | "usecs" | "microsecond" | "microseconds" => self.add_time(count, 1)?,
            _ => return None,
        }
        Some(())
    }

    fn add_time(&mut self, count: f64, micros_per_unit: i64) -> Option<()> {
        let whole = count.to_i64()?.checked_mul(micros_per_unit)?;
        self.whole_micros = self.whole_micros.checked_add(whole)?;
        self.other_micros += count.fract() * micros_per_unit as f64;
        Some(())
    }

    /// `1 year 2.5 days 04:05:06`, `1h30m` or `1-2 3 4:05`. A number without a unit counts days
    /// before a clock time, and seconds at the end.
    fn add_words(&mut self, text: &str) -> Option<()> {
        let words = text.split(|c: char| c.is_whitespace() || c == ',');
        let mut words = words.flat_map(runs).peekable();
        words.peek()?;
        while let Some(word) = words.next() {
            let (sign, unsigned) = split_sign(word);
            if word.contains(':') {
                self.add_clock(word)?;
            } else if let Some((years, months)) = unsigned.split_once('-') {
                self.add(sign * f64::from(years.parse::<u32>().ok()?), "year")?;
                let months = months.parse::<u8>().ok().filter(|months| *months < 12)?;
                self.add(sign * f64::from(months), "month")?;
            } else {
                let unit = match words.peek() {
                    Some(next) if next.contains(':') => "day",
                    _ => words.next().unwrap_or("second"),
                };
                self.add(word.parse().ok()?, unit)?;
            }
        }
        Some(())
    }

    /// Hours and minutes, with or without seconds; but `12:34.5` is minutes and seconds.
    fn add_clock(&mut self, word: &str) -> Option<()> {
        let (sign, word) = split_sign(word);
        let (hours, minutes, seconds) = match word.split(':').collect::<Vec<_>>()[..] {
            [minutes, seconds] if seconds.contains('.') => ("0", minutes, seconds),
            [hours, minutes] => (hours, minutes, "0"),
            [hours, minutes, seconds] => (hours, minutes, seconds),
            _ => return None,
        };
        let minutes = minutes.parse::<u8>().ok().filter(|count| *count < 60)?;
        let seconds: f64 = seconds.parse().ok().filter(|s| (0.0..61.0).contains(s))?;
        self.add(sign * f64::from(hours.parse::<u32>().ok()?), "hour")?;
        self.add(sign * f64::from(minutes), "minute")?;
        self.add(sign * seconds, "second")
    }

    /// What follows the `P` of `P1Y2M3DT4H5M6S` or of `P0001-02-03T04:05:06`.
    fn add_iso(&mut self, period: &str) -> Option<()> {
        let (date, time) = period.split_once('t').unwrap_or((period, ""));
        if date.is_empty() && time.is_empty() {
            return None;
        }
        self.add_iso_part(date, '-', &["year", "month", "day", "week"])?;
        self.add_iso_part(time, ':', &["hour", "minute", "second"])
    }

    /// Each number has the first letter of its unit after it, or else a place between separators.
    fn add_iso_part(&mut self, part: &str, separator: char, units: &[&str]) -> Option<()> {
        if part.contains(separator) && !part.contains(char::is_alphabetic) {
            let mut counts = part.split(separator).enumerate();
            return counts
                .try_for_each(|(at, count)| self.add(count.parse().ok()?, units[..3].get(at)?));
        }
        let mut runs = runs(part);
        while let Some(count) = runs.next() {
            let letter = runs.next()?;
            let unit = units.iter().find(|unit| unit[..1] == *letter)?;
            self.add(count.parse().ok()?, unit)?;
        }
        Some(())
    }
}

/// Parts a word into its runs of letters and its runs of anything else.
fn runs(mut word: &str) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        let is_letter = word.chars().next()?.is_alphabetic();
        let end = word.find(|c: char| c.is_alphabetic() != is_letter);
        let run;
        (run, word) = word.split_at(end.unwrap_or(word.len()));
        Some(run)
    })
}

fn split_sign(word: &str) -> (f64, &str) {
    match word.strip_prefix('-') {
        Some(rest) => (-1.0, rest),
        None => (1.0, word.strip_prefix('+').unwrap_or(word)),
    }
}

/// Hands a fraction of a month down to the days, and of a day to the microseconds.
fn interval_from_fractions(months: f64, days: f64, micros: f64) -> Option<Interval> {
    // Rounding first keeps `0.7 mon 0.3 mon` from being just under a month.
    let settle = |count: f64| count.trunc() + (count.fract() * 1e12).round() / 1e12;
    let months = settle(months);
    let days = settle(days + months.fract() * 30.0);
    let micros = micros + days.fract() * MICROS_PER_DAY as f64;
    Some(Interval::new(
        months.to_i32()?,
        days.to_i32()?,
        micros.round().to_i64()?,
    ))
}

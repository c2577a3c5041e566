//! Spans of time.

use std::cmp::Ordering;
use std::fmt;
use std::hash::{Hash, Hasher};

pub(super) const MICROS_PER_SECOND: i64 = 1_000_000;
pub(super) const MICROS_PER_DAY: i64 = 86_400 * MICROS_PER_SECOND;

/// A span of time. For comparisons, a month has 30 days and a day 24 hours.
#[derive(Clone, Copy, Debug, Default)]
pub struct Interval {
    /// Whole months.
    pub months: i32,
    /// Whole days.
    pub days: i32,
    /// Microseconds.
    pub micros: i64,
}

impl Interval {
    /// An interval from its parts.
    pub const fn new(months: i32, days: i32, micros: i64) -> Self {
        Self {
            months,
            days,
            micros,
        }
    }

    pub(crate) fn total_micros(self) -> i128 {
        let days = i128::from(self.months) * 30 + i128::from(self.days);
        days * i128::from(MICROS_PER_DAY) + i128::from(self.micros)
    }
}

impl PartialEq for Interval {
    fn eq(&self, other: &Self) -> bool {
        self.cmp(other).is_eq()
    }
}

impl Eq for Interval {}

impl PartialOrd for Interval {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl Ord for Interval {
    fn cmp(&self, other: &Self) -> Ordering {
        self.total_micros().cmp(&other.total_micros())
    }
}

impl Hash for Interval {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.total_micros().hash(state);
    }
}

/// As PostgreSQL prints it: `1 year 2 mons 3 days 04:05:06`.
impl fmt::Display for Interval {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut parts = Vec::new();
        let counts = [
            (self.months / 12, "year"),
            (self.months % 12, "mon"),
            (self.days, "day"),
        ];
        // After a negative part, a positive one has its sign.
        let mut plus = "";
        for (count, unit) in counts.into_iter().filter(|(count, _)| *count != 0) {
            let sign = if count < 0 { "" } else { plus };
            let plural = if count == 1 { "" } else { "s" };
            parts.push(format!("{sign}{count} {unit}{plural}"));
            plus = if count < 0 { "+" } else { "" };
        }
        if self.micros != 0 || parts.is_empty() {
            let sign = if self.micros < 0 { "-" } else { plus };
            let seconds = (self.micros / MICROS_PER_SECOND).abs();
            let (hours, minutes) = (seconds / 3600, seconds / 60 % 60);
            let fraction = fraction((self.micros % MICROS_PER_SECOND).abs());
            parts.push(format!(
                "{sign}{hours:02}:{minutes:02}:{:02}{fraction}",
                seconds % 60
            ));
        }
        f.write_str(&parts.join(" "))
    }
}

/// The digits of a fraction of a second, with their point; nothing for zero.
pub(super) fn fraction(micros: i64) -> String {
    format!(".{micros:06}")
        .trim_end_matches(['0', '.'])
        .to_owned()
}

//! Dates as PostgreSQL writes them. It has no year 0: chrono's year 0 is 1 BC.

use std::fmt;

use chrono::{Datelike, NaiveDate, NaiveTime, Timelike};

use super::interval::fraction;

/// The number of one of chrono's years, which is negative before Christ.
pub(super) fn signed_year(year: i32) -> i32 {
    if year > 0 { year } else { year - 1 }
}

/// The number of the span of `length` years, such as a century, that has the year.
pub(super) fn span_of(year: i32, length: i32) -> i32 {
    signed_year((year + length - 1).div_euclid(length))
}

pub(super) fn write(
    f: &mut fmt::Formatter<'_>,
    date: NaiveDate,
    time: Option<NaiveTime>,
) -> fmt::Result {
    let (is_after_christ, year) = date.year_ce();
    write!(f, "{year:04}-{:02}-{:02}", date.month(), date.day())?;
    if let Some(time) = time {
        write!(
            f,
            " {:02}:{:02}:{:02}",
            time.hour(),
            time.minute(),
            time.second()
        )?;
        f.write_str(&fraction(i64::from(time.nanosecond() / 1000)))?;
    }
    f.write_str(if is_after_christ { "" } else { " BC" })
}

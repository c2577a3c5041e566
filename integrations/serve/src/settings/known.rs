//! The settings, and the values that each can honour.

use std::time::Duration;

use rules::scalar::{DataType, Value};

use crate::fault::{Fault, Result, state};

/// The release whose SQL and catalogs this server has. Clients choose their queries by it.
pub(crate) const SERVER_VERSION: &str = concat!("15.0 (Ruleplan ", env!("CARGO_PKG_VERSION"), ")");

pub(super) struct Known {
    pub name: &'static str,
    pub default: &'static str,
    takes: Takes,
    /// Whether the client is told of each change.
    pub is_reported: bool,
}

enum Takes {
    Nothing,
    /// It changes no result, or its meaning is kept elsewhere.
    Anything,
    Boolean,
    Time,
    OneOf(&'static [&'static str]),
    /// Only these other spellings of the default.
    Default(&'static [&'static str]),
    /// What a function gives the canonical spelling of, and how to say that.
    Checked(fn(&str) -> Option<String>, &'static str),
}

const fn setting(name: &'static str, default: &'static str, takes: Takes) -> Known {
    Known {
        name,
        default,
        takes,
        is_reported: false,
    }
}

const fn reported(name: &'static str, default: &'static str, takes: Takes) -> Known {
    Known {
        name,
        default,
        takes,
        is_reported: true,
    }
}

const ON: Takes = Takes::Default(&["true", "yes", "1"]);
const OFF: Takes = Takes::Default(&["false", "no", "0"]);
/// Each statement sees the latest rows, which is all that these promise.
const ISOLATION: Takes = Takes::OneOf(&["read committed", "read uncommitted"]);
const LEVELS: [&str; 10] = [
    "debug5", "debug4", "debug3", "debug2", "debug1", "debug", "log", "notice", "warning", "error",
];

pub(super) const KNOWN: &[Known] = &[
    reported(
        "application_name",
        "",
        Takes::Checked(application_name, "any text"),
    ),
    setting("array_nulls", "on", ON),
    setting("bytea_output", "hex", Takes::Default(&[])),
    setting("check_function_bodies", "on", Takes::Boolean),
    reported("client_encoding", "UTF8", Takes::Checked(encoding, "UTF8")),
    setting("client_min_messages", "notice", Takes::OneOf(&LEVELS)),
    reported("DateStyle", "ISO, MDY", Takes::Checked(date_style, "ISO")),
    setting("default_table_access_method", "heap", Takes::Default(&[])),
    setting("default_transaction_isolation", "read committed", ISOLATION),
    reported("default_transaction_read_only", "off", Takes::Boolean),
    setting("escape_string_warning", "on", Takes::Boolean),
    // Each of these gives the shortest digits that read back the same.
    setting("extra_float_digits", "1", Takes::OneOf(&["1", "2", "3"])),
    setting("geqo", "off", Takes::Boolean),
    setting("idle_in_transaction_session_timeout", "0", Takes::Time),
    setting("idle_session_timeout", "0", Takes::Time),
    reported("in_hot_standby", "off", Takes::Nothing),
    reported("integer_datetimes", "on", Takes::Nothing),
    reported("IntervalStyle", "postgres", Takes::Default(&[])),
    reported("is_superuser", "off", Takes::Nothing),
    setting("jit", "off", Takes::Boolean),
    setting("lc_collate", "C", Takes::Nothing),
    setting("lc_ctype", "C", Takes::Nothing),
    setting("lock_timeout", "0", Takes::Time),
    setting("max_connections", "", Takes::Nothing),
    setting("max_identifier_length", "63", Takes::Nothing),
    setting("max_index_keys", "32", Takes::Nothing),
    setting("row_security", "on", Takes::Boolean),
    setting("search_path", "", Takes::Anything),
    reported("server_encoding", "UTF8", Takes::Nothing),
    reported("server_version", SERVER_VERSION, Takes::Nothing),
    setting("server_version_num", "150000", Takes::Nothing),
    reported("session_authorization", "", Takes::Nothing),
    reported("standard_conforming_strings", "on", ON),
    setting("statement_timeout", "0", Takes::Time),
    setting("synchronize_seqscans", "off", Takes::Boolean),
    setting("synchronous_commit", "on", Takes::Anything),
    reported("TimeZone", "UTC", Takes::Checked(time_zone, "UTC")),
    setting("transaction_isolation", "read committed", ISOLATION),
    setting("transaction_read_only", "off", Takes::Boolean),
    setting("transform_null_equals", "off", OFF),
];

impl Known {
    /// The value as `SHOW` spells it, if the server can honour it.
    pub fn accept(&self, value: &str) -> Result<String> {
        let (name, folded) = (self.name, value.to_lowercase());
        let invalid = |expected| {
            let message = format!("{name} takes {expected}, not {value:?}");
            Fault::new(state::INVALID_VALUE, message)
        };
        let unsupported = |supported: &str| {
            Fault::unsupported(format!("{name} = {value:?}"))
                .with_hint(format!("the server can honour only {supported}"))
        };
        match self.takes {
            Takes::Nothing => Err(Fault::new(
                state::FIXED_SETTING,
                format!("{name} cannot be changed"),
            )),
            Takes::Anything => Ok(value.to_owned()),
            Takes::Boolean => match Value::parse(value, DataType::Boolean) {
                Ok(Value::Boolean(is_on)) => Ok(if is_on { "on" } else { "off" }.to_owned()),
                _ => Err(invalid("on or off")),
            },
            Takes::Time => duration(value)
                .map(spell_time)
                .ok_or_else(|| invalid("a time such as 5s")),
            Takes::OneOf(values) if values.contains(&&*folded) => Ok(folded),
            Takes::OneOf(values) => Err(unsupported(&values.join(", "))),
            Takes::Default(others) if folded == self.default || others.contains(&&*folded) => {
                Ok(self.default.to_owned())
            }
            Takes::Default(_) => Err(unsupported(self.default)),
            Takes::Checked(check, supported) => check(value).ok_or_else(|| unsupported(supported)),
        }
    }
}

/// PostgreSQL cuts it too.
fn application_name(name: &str) -> Option<String> {
    Some(
        name.chars()
            .filter(|next| !next.is_control())
            .take(63)
            .collect(),
    )
}

/// `SQL_ASCII` asks for the server's bytes as they are.
fn encoding(name: &str) -> Option<String> {
    let letters: String = name.chars().filter(char::is_ascii_alphanumeric).collect();
    match &*letters.to_ascii_uppercase() {
        "UTF8" | "UNICODE" => Some("UTF8".into()),
        "SQLASCII" => Some("SQL_ASCII".into()),
        _ => None,
    }
}

/// The order changes nothing, since a date that it would decide is refused.
fn date_style(style: &str) -> Option<String> {
    let mut order = "MDY";
    for word in style.to_ascii_uppercase().split(',') {
        order = match word.trim() {
            "ISO" => order,
            "MDY" | "US" | "NONEURO" | "NONEUROPEAN" => "MDY",
            "DMY" | "EURO" | "EUROPEAN" => "DMY",
            "YMD" => "YMD",
            _ => return None,
        };
    }
    Some(format!("ISO, {order}"))
}

fn time_zone(zone: &str) -> Option<String> {
    let zone = zone.to_ascii_uppercase();
    let zone = zone.strip_prefix("ETC/").unwrap_or(&zone);
    let names = ["UTC", "UCT", "GMT", "ZULU", "Z", "UNIVERSAL", "GREENWICH"];
    let offset = names
        .iter()
        .find_map(|name| zone.strip_prefix(name))
        .unwrap_or(zone);
    let is_utc = !zone.is_empty() && offset.chars().all(|next| "+-0:.".contains(next));
    is_utc.then(|| "UTC".into())
}

/// In milliseconds, the largest first.
const UNITS: [(&str, u128); 5] = [
    ("d", 86_400_000),
    ("h", 3_600_000),
    ("min", 60_000),
    ("s", 1000),
    ("ms", 1),
];

pub(super) fn duration(text: &str) -> Option<Duration> {
    let number = text.trim_end_matches(|next: char| next.is_alphabetic());
    let unit = Some(&text[number.len()..]).filter(|unit| !unit.is_empty());
    let (_, scale) = UNITS
        .iter()
        .find(|(name, _)| *name == unit.unwrap_or("ms"))?;
    let milliseconds = number.trim().parse::<f64>().ok()? * *scale as f64;
    let is_valid = (0.0..=f64::from(i32::MAX)).contains(&milliseconds);
    is_valid.then(|| Duration::from_millis(milliseconds.round() as u64))
}

pub(crate) fn spell_time(time: Duration) -> String {
    let milliseconds = time.as_millis();
    let unit = UNITS
        .iter()
        .find(|(_, scale)| milliseconds.is_multiple_of(*scale));
    match unit.filter(|_| milliseconds > 0) {
        Some((name, scale)) => format!("{}{name}", milliseconds / scale),
        None => "0".to_owned(),
    }
}

//! What the spelling of one cell says of its column's type.

use chrono::Month;
use rules::scalar::{DataType, Value};

/// What people and programs write for a missing value.
const PLACEHOLDERS: [&str; 12] = [
    "\\n",
    "<na>",
    "n/a",
    "na",
    "nan",
    "null",
    "#n/a",
    "#div/0!",
    "#value!",
    "-",
    "0000-00-00",
    "0000-00-00 00:00:00",
];

pub(super) fn is_placeholder(cell: &str) -> bool {
    is_one_of(&PLACEHOLDERS, cell)
}

/// Whether a cell that no type reads may be a number or a date as well as a code, as `(10)`, `1 234`
/// and `2024-02-30` may. The other cells of its column decide.
fn is_undecided(cell: &str) -> bool {
    let in_brackets = cell
        .strip_prefix('(')
        .and_then(|rest| rest.strip_suffix(')'));
    let is_debit = in_brackets.is_some_and(|number| groups(number, &[',', '.']).is_some());
    let (whole, fraction) = cell.split_once([',', '.']).unwrap_or((cell, "0"));
    let is_spaced = groups(fraction, &[]).is_some()
        && matches!(groups(whole.trim_start_matches('-'), &[' ']).as_deref(),
            Some([1..=3, thousands @ ..]) if !thousands.is_empty() && are_thousands(thousands));
    let is_no_date = matches!(
        groups(cell, &['-', '.']).as_deref(),
        Some([4, 2, 2] | [2, 2, 2])
    );
    is_placeholder(cell) || is_debit || is_spaced || is_no_date
}

/// The lengths of the runs of digits between `marks`, if the text has nothing else.
fn groups(text: &str, marks: &[char]) -> Option<Vec<usize>> {
    let is_digits =
        |group: &str| !group.is_empty() && group.bytes().all(|byte| byte.is_ascii_digit());
    let lengths = text
        .split(marks)
        .map(|group| is_digits(group).then_some(group.len()));
    lengths.collect()
}

fn are_thousands(groups: &[usize]) -> bool {
    groups.iter().all(|digits| *digits == 3)
}

pub(super) fn is_one_of(words: &[&str], cell: &str) -> bool {
    words.iter().any(|word| word.eq_ignore_ascii_case(cell))
}

/// The type of NULL stands for any.
pub(super) fn type_of(cell: &str) -> DataType {
    let cell = cell.trim();
    if cell.is_empty() {
        return DataType::Null;
    }
    if cell.eq_ignore_ascii_case("true") || cell.eq_ignore_ascii_case("false") {
        return DataType::Boolean;
    }
    if is_one_of(&["inf", "infinity"], cell.trim_start_matches(['+', '-'])) {
        return DataType::Double;
    }
    if let Some(meant) = in_local_spelling(cell) {
        return meant;
    }
    let all_digits = cell.bytes().all(|byte| byte.is_ascii_digit());
    // A leading zero, or more digits than a decimal has, marks a code rather than a number.
    let is_code = all_digits && (cell.len() > 28 || (cell.len() > 1 && cell.starts_with('0')));
    let candidates: &[DataType] = match cell {
        _ if is_code || cell.contains('_') || !cell.contains(|c: char| c.is_ascii_digit()) => &[],
        _ if cell.contains(':') => &[DataType::Timestamp],
        _ if cell.contains(['e', 'E']) => &[DataType::Double, DataType::Date],
        _ => &[DataType::BigInt, DataType::DECIMAL, DataType::Date],
    };
    candidates
        .iter()
        .copied()
        .find(|candidate| Value::parse(cell, *candidate).is_ok())
        .or_else(|| long_fraction(cell))
        .or_else(|| has_named_month(cell).then_some(DataType::Date))
        .or_else(|| is_undecided(cell).then_some(DataType::Null))
        .unwrap_or(DataType::TEXT)
}

/// The type of a fraction that no decimal holds. Where a double would lose digits too, the queries
/// that use it fail.
fn long_fraction(cell: &str) -> Option<DataType> {
    cell.parse::<f64>().ok().filter(|_| cell.contains('.'))?;
    let digits = cell
        .trim_matches(['-', '+', '0', '.'])
        .replace('.', "")
        .len();
    Some(if digits <= 17 {
        DataType::Double
    } else {
        DataType::DECIMAL
    })
}

/// The type of `31/01/2024`, `1.234,5` or `$5`. A query that uses such a column then gets its values or
/// is told how to spell them, where as strings they would sort and compare wrongly in silence.
fn in_local_spelling(cell: &str) -> Option<DataType> {
    let (day, time) = cell.split_once(' ').unwrap_or((cell, ""));
    // With a short year, other marks may be those of a version or a code.
    let is_day = matches!(
        groups(day, &['/', '.', '-']).as_deref(),
        Some([1 | 2, 1 | 2, 4])
    ) || matches!(groups(day, &['/']).as_deref(), Some([1 | 2, 1 | 2, 2]));
    if is_day && time.is_empty() {
        return Some(DataType::Date);
    }
    if is_day && time.contains(':') {
        return Some(DataType::Timestamp);
    }
    let number = cell.strip_prefix('-').unwrap_or(cell);
    if is_formatted(number) {
        return Some(DataType::DECIMAL);
    }
    let [_, thousands @ .., _] = &groups(number, &[',', '.'])?[..] else {
        return None;
    };
    (number.contains(',') && are_thousands(thousands)).then_some(DataType::DECIMAL)
}

/// Whether it is like `31-Jan-24` or `1 Sept 2024`.
fn has_named_month(cell: &str) -> bool {
    let is_month = |name: &str| {
        let month = name.get(..3).and_then(|short| short.parse::<Month>().ok());
        let start = month.and_then(|month| month.name().get(..name.len()));
        start.is_some_and(|start| start.eq_ignore_ascii_case(name))
    };
    let digits = |number| groups(number, &[]).map(|lengths| lengths[0]);
    let parts: Vec<_> = cell.splitn(3, [' ', '-', '/']).collect();
    matches!(parts[..], [day, month, year]
        if is_month(month) && matches!((digits(day), digits(year)), (Some(1 | 2), Some(2 | 4))))
}

/// Whether a number has a unit, a typeset minus, no-break spaces between its thousands, or wide digits.
fn is_formatted(number: &str) -> bool {
    let is_digit = |c: char| matches!(c, '0'..='9' | '０'..='９');
    let is_mark = |c: char| {
        matches!(
            c,
            '$' | '€' | '£' | '¥' | '%' | '−' | '\u{a0}' | '\u{202f}' | '０'..='９'
        )
    };
    let is_punctuation = |c: char| matches!(c, '.' | ',' | '．' | ' ');
    number.contains(is_mark)
        && number.contains(is_digit)
        && number
            .chars()
            .all(|c| is_digit(c) || is_mark(c) || is_punctuation(c))
}

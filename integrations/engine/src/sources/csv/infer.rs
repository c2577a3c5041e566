//! Infers the table of a CSV file that no schema declares.

use std::path::Path;

use rules::catalog::Table;
use rules::scalar::{DataType, Value};

use super::header;
use crate::error::{Error, Result};

/// What people and spreadsheets write for a missing value. It says nothing of its column's type.
const PLACEHOLDERS: [&str; 7] = ["n/a", "na", "nan", "null", "#n/a", "#div/0!", "#value!"];
const TOTALS: [&str; 4] = ["total", "totals", "grand total", "sum"];

/// Reads the whole file, and gives each column the narrowest type that holds all its cells.
pub(in crate::sources) fn infer_table(name: &str, path: &Path) -> Result<Table> {
    let (mut records, labels) = header::find_unknown(path)?;
    let is_value = |label: &String| !matches!(type_of(label), DataType::Text(_));
    if labels.iter().all(is_value) {
        return Err(records.fault("expected a header row with the columns' names, found values"));
    }
    let mut types = vec![DataType::Null; labels.len()];
    let mut last_is_total = None;
    while records.advance()? {
        let first = records
            .text(0, "")
            .unwrap_or_default()
            .trim_end_matches([' ', ':']);
        let is_total = labels.len() > 1 && is_one_of(&TOTALS, first);
        last_is_total = is_total.then(|| {
            records.fault(
                "the last row looks like a total; remove it, or declare the table in a schema.sql",
            )
        });
        for (cell, so_far) in types
            .iter_mut()
            .enumerate()
            .filter(|(_, so_far)| !so_far.is_text())
        {
            let found = records
                .text(cell, &labels[cell])
                .map_or(DataType::TEXT, type_of);
            *so_far = so_far.common(found).unwrap_or(DataType::TEXT);
        }
    }
    last_is_total.map_or(Ok(()), Err)?;
    let mut table = Table::builder(name);
    for (cell, (label, data_type)) in labels.iter().zip(types).enumerate() {
        let name = if label.is_empty() {
            format!("column{}", cell + 1)
        } else {
            label.clone()
        };
        table = table.column(
            &name,
            if data_type == DataType::Null {
                DataType::TEXT
            } else {
                data_type
            },
        );
    }
    table.build().map_err(|cause| Error::in_file(path, cause))
}

fn is_one_of(words: &[&str], cell: &str) -> bool {
    words.iter().any(|word| word.eq_ignore_ascii_case(cell))
}

fn type_of(cell: &str) -> DataType {
    let cell = cell.trim();
    if cell.is_empty() || is_one_of(&PLACEHOLDERS, cell) {
        return DataType::Null;
    }
    if cell.eq_ignore_ascii_case("true") || cell.eq_ignore_ascii_case("false") {
        return DataType::Boolean;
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
        .unwrap_or(DataType::TEXT)
}

/// The type of `31/01/2024` or `1.234,5`. A query that uses such a column then gets its values or
/// is told how to spell them, where as strings they would sort and compare wrongly in silence.
fn in_local_spelling(cell: &str) -> Option<DataType> {
    let groups = |text: &str, marks: &[char]| -> Option<Vec<usize>> {
        let digits = |group: &str| {
            group
                .bytes()
                .all(|byte| byte.is_ascii_digit())
                .then_some(group.len())
        };
        text.split(marks).map(digits).collect()
    };
    let (day, time) = cell.split_once(' ').unwrap_or((cell, ""));
    match groups(day, &['/', '.', '-']).as_deref() {
        Some([1 | 2, 1 | 2, 4]) if time.is_empty() => return Some(DataType::Date),
        Some([1 | 2, 1 | 2, 4]) if time.contains(':') => return Some(DataType::Timestamp),
        _ => {}
    }
    let number = cell.strip_prefix('-').unwrap_or(cell);
    let [(1..), thousands @ .., (1..)] = &groups(number, &[',', '.'])?[..] else {
        return None;
    };
    (number.contains(',') && thousands.iter().all(|digits| *digits == 3))
        .then_some(DataType::DECIMAL)
}

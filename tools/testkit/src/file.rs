//! Reading a `.test` file, and writing new plans into it.

use std::ops::Range;
use std::path::Path;

use crate::options::Options;

const HEADING: &str = "===";
const DIVIDER: &str = "----";

#[derive(Debug, thiserror::Error)]
#[error("{message}")]
pub(crate) struct FileError {
    pub line: Option<usize>,
    pub message: String,
}

impl FileError {
    fn at(index: usize, message: impl Into<String>) -> Self {
        Self {
            line: Some(index + 1),
            message: message.into(),
        }
    }
}

impl From<std::io::Error> for FileError {
    fn from(error: std::io::Error) -> Self {
        Self {
            line: None,
            message: error.to_string(),
        }
    }
}

pub(crate) struct Entry {
    pub name: String,
    /// From 1.
    pub line: usize,
    pub options: Options,
    pub input: String,
    pub expected: Option<String>,
    /// The lines of the divider and the plan, or the empty range where they belong.
    plan_lines: Range<usize>,
}

pub(crate) struct TestFile {
    text: String,
    pub setup: String,
    pub entries: Vec<Entry>,
}

impl TestFile {
    pub fn read(path: &Path) -> Result<Self, FileError> {
        let text = std::fs::read_to_string(path)?;
        let lines = text.trim_start_matches('\u{feff}').lines();
        let lines: Vec<_> = lines
            .map(|line| {
                if is_comment(line) {
                    ""
                } else {
                    line.trim_end()
                }
            })
            .collect();
        let mut starts: Vec<_> = (0..lines.len())
            .filter(|&at| lines[at].starts_with(HEADING))
            .collect();
        starts.push(lines.len());

        let mut defaults = Options::default();
        let setup_start = read_options(&lines, 0..starts[0], &mut defaults)?;
        let setup = "\n".repeat(setup_start) + &lines[setup_start..starts[0]].join("\n");
        let entries = starts
            .windows(2)
            .map(|pair| read_entry(&lines, pair[0]..pair[1], defaults.clone()));
        let entries: Vec<_> = entries.collect::<Result<_, _>>()?;
        if entries.is_empty() {
            return Err(FileError::at(
                0,
                format!("the file has no case; one starts with a line `{HEADING} name`"),
            ));
        }
        Ok(Self {
            text,
            setup,
            entries,
        })
    }

    /// The file's text with new plans for some entries, in order, and its own line endings.
    pub fn with_plans(&self, plans: &[(&Entry, String)]) -> String {
        let ending = if self.text.contains("\r\n") {
            "\r\n"
        } else {
            "\n"
        };
        let mut lines: Vec<_> = self.text.lines().collect();
        for (entry, plan) in plans.iter().rev() {
            lines.splice(
                entry.plan_lines.clone(),
                [DIVIDER].into_iter().chain(plan.lines()),
            );
        }
        lines.join(ending) + ending
    }
}

/// A printed plan as it reads back from a file, if a file can hold it.
pub(crate) fn storable(plan: &str) -> Result<String, String> {
    match plan
        .lines()
        .find(|line| is_comment(line) || line.starts_with(HEADING))
    {
        Some(line) => Err(format!(
            "a line of the plan would be read as a comment or a new case: {line}"
        )),
        None => Ok(paragraph(
            &plan.lines().map(str::trim_end).collect::<Vec<_>>(),
        )),
    }
}

fn is_comment(line: &str) -> bool {
    let rest = line.trim_start_matches('#');
    rest.len() < line.len() && !rest.starts_with(|letter: char| letter.is_ascii_digit())
}

/// The lines that are not blank, each with its line break.
fn paragraph(lines: &[&str]) -> String {
    lines
        .iter()
        .filter(|line| !line.is_empty())
        .flat_map(|line| [line, "\n"])
        .collect()
}

/// Returns the first line that is neither blank nor an option.
fn read_options(
    lines: &[&str],
    range: Range<usize>,
    options: &mut Options,
) -> Result<usize, FileError> {
    for at in range.clone().filter(|&at| !lines[at].is_empty()) {
        if !options
            .read(lines[at])
            .map_err(|message| FileError::at(at, message))?
        {
            return Ok(at);
        }
    }
    Ok(range.end)
}

fn read_entry(
    lines: &[&str],
    range: Range<usize>,
    mut options: Options,
) -> Result<Entry, FileError> {
    let heading = range.start;
    let end = range
        .rev()
        .find(|&at| !lines[at].is_empty())
        .map_or(heading, |last| last + 1);
    let input = read_options(lines, heading + 1..end, &mut options)?;
    let divider = (input..end).find(|&at| lines[at] == DIVIDER).unwrap_or(end);
    if input == divider {
        return Err(FileError::at(heading, "the case has no input"));
    }
    Ok(Entry {
        name: lines[heading].trim_matches(['=', ' ']).to_owned(),
        line: heading + 1,
        options,
        input: lines[input..divider].join("\n").trim_end().to_owned(),
        expected: (divider < end).then(|| paragraph(&lines[divider + 1..end])),
        plan_lines: divider..end,
    })
}

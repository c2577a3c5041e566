//! Compares a release's lines with today's, apart from what users' code cannot depend on.
//!
//! An item must stay at each path that it had. But signatures, methods and implementations are
//! listed with any one of a type's paths, which changes when it moves behind a re-export. There a
//! type is known by its crate and name, and lines are counted so that no namesake hides a loss.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use crate::shapes::REQUIRES;

const NON_EXHAUSTIVE: &str = "#[non_exhaustive] ";

/// The lines of `released` that `today` does not keep.
pub fn broken(released: &str, today: &[String]) -> Vec<String> {
    let mut offered = BTreeMap::<String, usize>::new();
    for promise in today.iter().flat_map(|line| split(line)) {
        for implied in implied(&essence(&promise)) {
            *offered.entry(implied).or_default() += 1;
        }
    }
    let mut is_kept = |promise: &str| match required_items(promise) {
        Some((path, before)) => {
            let mut traits = today.iter().filter_map(|line| required_items(line));
            traits.any(|(other, now)| other == path && now.is_subset(&before))
        }
        None => {
            let left = offered.get_mut(&essence(promise)).filter(|left| **left > 0);
            left.map(|left| *left -= 1).is_some()
        }
    };
    released
        .lines()
        .flat_map(split)
        .filter(|promise| !is_kept(promise))
        .collect()
}

fn required_items(line: &str) -> Option<(&str, BTreeSet<&str>)> {
    let (path, items) = line.split_once(REQUIRES)?;
    let items = items
        .split(['[', ',', ' ', ']'])
        .filter(|item| !item.is_empty());
    Some((path, items.collect()))
}

/// One line for each trait of `impl Clone + Debug for T`.
fn split(line: &str) -> Vec<String> {
    match line
        .strip_prefix("impl ")
        .and_then(|rest| rest.split_once(" for "))
    {
        Some((traits, target)) if !traits.contains("::") => traits
            .split(" + ")
            .map(|name| format!("impl {name} for {target}"))
            .collect(),
        _ => vec![line.to_owned()],
    }
}

/// The line, and the weaker ones that it also keeps.
fn implied(line: &str) -> BTreeSet<String> {
    let plain = line.replacen("pub const fn ", "pub fn ", 1);
    [line.to_owned(), plain, format!("{NON_EXHAUSTIVE}{line}")].into()
}

fn essence(line: &str) -> String {
    let line = with_short_paths(line);
    let line = without_lifetime_names(&without_parameter_names(&line));
    // A tuple struct of private fields is like any other struct of private fields.
    match line.split_once("(_") {
        Some((head, rest))
            if head.contains("pub struct ") && rest.chars().all(|c| "_, )".contains(c)) =>
        {
            head.to_owned()
        }
        _ => line,
    }
}

fn is_word(c: char) -> bool {
    c.is_alphanumeric() || c == '_'
}

/// Where the line has paths of several segments.
pub fn paths(line: &str) -> impl Iterator<Item = Range<usize>> {
    let mut next = 0;
    line.split(|c| !is_word(c) && c != ':')
        .filter_map(move |word| {
            let start = next + line[next..].find(word)?;
            next = start + word.len();
            let path = word.trim_end_matches(':');
            (path.contains("::") && !path.starts_with(':')).then(|| start..start + path.len())
        })
}

/// Leaves out the modules of each type, unless the line is there to declare that path.
fn with_short_paths(line: &str) -> String {
    let is_type = |segment: &&str| segment.starts_with(char::is_uppercase);
    let head = line.split([':', '=']).next().unwrap_or(line);
    let declared = line
        .split(" = ")
        .next()
        .and_then(|line| line.split(": ").next())
        .unwrap_or(line);
    let is_member = head.contains(" fn ")
        || (head.contains("pub type ") || head.contains("pub const "))
            && declared.split("::").filter(is_type).count() > 1;
    let declares_first = !line.starts_with("impl") && !is_member;
    let (mut short, mut copied) = (String::new(), 0);
    for path in paths(line).skip(declares_first.into()) {
        let mut segments: Vec<_> = line[path.clone()].split("::").collect();
        if let Some(first_type @ 1..) = segments.iter().position(is_type) {
            segments.drain(1..first_type);
        }
        short += &line[copied..path.start];
        short += &segments.join("::");
        copied = path.end;
    }
    short + &line[copied..]
}

fn without_parameter_names(line: &str) -> String {
    let without_name = |piece: &str| match piece.split_once(": ") {
        Some((name, rest))
            if name
                .trim_start()
                .chars()
                .all(|c| is_word(c) && !c.is_uppercase()) =>
        {
            rest.to_owned()
        }
        _ => piece.trim_start().to_owned(),
    };
    line.split_inclusive(['(', ',']).map(without_name).collect()
}

fn without_lifetime_names(line: &str) -> String {
    let mut pieces = line.split('\'');
    let first = pieces.next().unwrap_or_default().to_owned();
    pieces.fold(first, |line, piece| match piece.starts_with("static") {
        true => format!("{line}'{piece}"),
        false => format!("{line}'_{}", piece.trim_start_matches(is_word)),
    })
}

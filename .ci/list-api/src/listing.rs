//! The public API of a crate, one item a line.

use std::collections::{BTreeMap, BTreeSet};

use public_api::PublicApi;

/// Traits that are implemented for most types. They share one line a type, without their methods.
const COMMON: [&str; 12] = [
    "Clone",
    "Copy",
    "Debug",
    "Default",
    "Display",
    "Eq",
    "Hash",
    "Ord",
    "PartialEq",
    "PartialOrd",
    "Send",
    "Sync",
];

/// Traits that the compiler implements, and that are not promised.
const IGNORED: [&str; 6] = [
    "Freeze",
    "RefUnwindSafe",
    "StructuralPartialEq",
    "Unpin",
    "UnsafeUnpin",
    "UnwindSafe",
];

/// The trait's last name and the type of `impl TRAIT for TYPE`.
fn implemented(line: &str) -> Option<(&str, &str)> {
    let (head, target) = line.strip_prefix("impl")?.split_once(" for ")?;
    Some((head.rsplit("::").next()?, target))
}

pub fn listing(api: &PublicApi) -> Vec<String> {
    let mut lines = Vec::new();
    let mut trait_impls = BTreeSet::new();
    let mut common: BTreeMap<String, BTreeSet<String>> = BTreeMap::new();
    for item in api.items() {
        let line = item.to_string();
        match implemented(&line) {
            Some((name, target)) => {
                trait_impls.insert(item.id());
                if COMMON.contains(&name) && !line.contains("!core::") {
                    common
                        .entry(target.to_owned())
                        .or_default()
                        .insert(name.to_owned());
                } else if !COMMON.contains(&name) && !IGNORED.contains(&name) {
                    lines.push(line);
                }
            }
            // The trait fixes the methods of an implementation, but not its associated types.
            None if item.parent_id().is_some_and(|id| trait_impls.contains(&id))
                && !line.starts_with("pub type") => {}
            None if line.starts_with("impl") => {}
            None => lines.push(line),
        }
    }
    // An implementation is listed under its trait and under each type that it names.
    let mut seen = BTreeSet::new();
    lines.retain(|line| !line.contains("::helper::") && seen.insert(line.clone()));
    for (target, traits) in common {
        lines.push(format!(
            "impl {} for {target}",
            Vec::from_iter(traits).join(" + ")
        ));
    }
    lines
}

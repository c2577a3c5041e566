//! What a macro call needs to know of the Rust module around it, which only the source can tell.

use std::collections::BTreeSet;
use std::path::Path;

use super::{Crates, canonical};

/// A module's calls of the rule macros form a chain: each continues the one before it, and the last
/// stands for the module. A call that the source does not show is taken to be the only one.
#[derive(Debug, Default)]
pub struct Neighbours {
    /// The position of the call in its module, unless it stands for the module.
    pub position: Option<usize>,
    /// The same of the call that it continues, if there is one.
    pub previous: Option<Option<usize>>,
    /// The names of the functions that the module defines.
    pub functions: BTreeSet<String>,
}

impl Neighbours {
    /// `place` is the line and column of the call in the Rust file `caller`.
    pub fn of(caller: &Path, place: (usize, usize)) -> Self {
        let (caller, mut crates) = (canonical(caller), Crates::default());
        let Some(call) = crates.find(&caller, Some(&caller), |module, call| {
            module.file == caller && call.place.contains(&place)
        }) else {
            return Self::default();
        };
        let module = &crates.modules[call.module];
        // Calls that are all conditional are alternatives, of which each stands for the module.
        let last = module.call_before(module.calls.len());
        let unless_last = |position| {
            last.is_some_and(|last| last != position)
                .then_some(position)
        };
        Neighbours {
            position: unless_last(call.position),
            previous: module.call_before(call.position).map(unless_last),
            functions: module.values.keys().cloned().collect(),
        }
    }
}

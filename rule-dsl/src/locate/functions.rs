//! Finds the module that includes a `.rules` file, and the functions that it can call.

use std::path::{Path, PathBuf};

use super::{CallId, Crates, Tried, canonical, rust};

/// What a path leads to.
pub(crate) enum Found<T> {
    At(T),
    /// A macro or a crate that cannot be read may declare it.
    Unknown,
    Nothing,
}

/// Where a function is defined.
pub(crate) struct Function {
    pub file: PathBuf,
    pub offset: usize,
    /// Its text from the name to the body, unless it has several definitions.
    pub header: Option<String>,
}

impl Crates {
    /// Forgets the Rust files, which may have changed.
    pub fn refresh(&mut self) {
        self.modules.clear();
        self.roots.clear();
    }

    /// The macro call in a crate that includes a `.rules` file.
    pub fn owner(&mut self, root: &Path, rules: &Path) -> Option<CallId> {
        self.find(
            root,
            None,
            |_, call| matches!(&call.rules, rust::Rules::File(file) if canonical(file) == rules),
        )
    }

    /// The function that `path` names in the module `from`.
    pub fn function(&mut self, from: usize, path: &[String]) -> Found<Function> {
        self.value(from, path, &mut Tried::new())
    }

    fn value(&mut self, from: usize, path: &[String], tried: &mut Tried) -> Found<Function> {
        let Some((name, prefix)) = path.split_last() else {
            return Found::Nothing;
        };
        let Some(id) = self.module(from, prefix, &mut Tried::new()) else {
            return Found::Unknown;
        };
        let module = &self.modules[id];
        if let Some([(offset, header), others @ ..]) = module.values.get(name).map(Vec::as_slice) {
            return Found::At(Function {
                file: module.file.clone(),
                offset: *offset,
                header: others.is_empty().then(|| header.clone()),
            });
        } else if !tried.insert((id, name.clone())) {
            return Found::Nothing;
        }
        let through_globs = module
            .globs
            .iter()
            .map(|glob| [glob, std::slice::from_ref(name)].concat());
        let paths: Vec<Vec<String>> = module
            .uses
            .get(name)
            .cloned()
            .into_iter()
            .chain(through_globs)
            .collect();
        let mut best = if module.is_open {
            Found::Unknown
        } else {
            Found::Nothing
        };
        for path in paths {
            match self.value(id, &path, tried) {
                Found::Nothing => {}
                Found::Unknown => best = Found::Unknown,
                found => return found,
            }
        }
        best
    }
}

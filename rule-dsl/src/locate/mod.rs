//! Follows `use` paths through Rust source, without the compiler.

#[cfg(feature = "tools")]
mod functions;
#[cfg(feature = "tools")]
mod header;
mod load;
mod neighbours;
mod rust;

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

#[cfg(feature = "tools")]
pub(crate) use functions::Found;
#[cfg(feature = "tools")]
pub(crate) use header::misfit;
#[cfg(feature = "tools")]
pub(crate) use load::Imports;
pub use neighbours::Neighbours;
use rust::{Child, RulesCall, RustModule};

/// The modules of some crates, read as paths lead into them. A module is known by its position.
#[derive(Default)]
pub(crate) struct Crates {
    modules: Vec<RustModule>,
    roots: HashMap<PathBuf, usize>,
    /// For the root file of a crate, those of its dependencies by name.
    pub dependencies: HashMap<PathBuf, HashMap<String, PathBuf>>,
    /// Text that stands in for `.rules` files on disk.
    pub unsaved: HashMap<PathBuf, String>,
}

/// A call of a rule macro: its Rust module, and its position among the calls there.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct CallId {
    pub module: usize,
    pub position: usize,
}

/// The names whose look-up has begun, since imports may form cycles.
type Tried = HashSet<(usize, String)>;

/// One spelling for each file, as far as it exists.
pub(crate) fn canonical(path: &Path) -> PathBuf {
    path.canonicalize()
        .or_else(|_| std::path::absolute(path))
        .unwrap_or_else(|_| path.to_owned())
}

/// A path as messages show it: relative to the current folder, if it is inside.
fn shown(path: &Path) -> String {
    let current = std::env::current_dir().unwrap_or_default();
    path.strip_prefix(current)
        .unwrap_or(path)
        .display()
        .to_string()
}

impl Crates {
    pub fn root(&mut self, file: &Path) -> usize {
        if let Some(&root) = self.roots.get(file) {
            return root;
        }
        let root = self.read_rust(file, file.with_file_name(""), None);
        self.roots.insert(file.to_owned(), root);
        root
    }

    fn ancestors(&self, module: usize) -> impl Iterator<Item = usize> {
        std::iter::successors(Some(module), |&module| self.modules[module].parent)
    }

    fn child(&mut self, module: usize, name: &str) -> Option<usize> {
        let child = match self.modules[module].children.get(name)?.clone() {
            Child::Read(child) => return Some(child),
            Child::Unread(file, folder) => {
                let file = canonical(&file);
                let includes_itself = self
                    .ancestors(module)
                    .any(|outer| self.modules[outer].file == file);
                (!includes_itself).then(|| self.read_rust(&file, folder, Some(module)))?
            }
        };
        self.modules[module]
            .children
            .insert(name.to_owned(), Child::Read(child));
        Some(child)
    }

    /// The first macro call of a crate that is `wanted`. With `toward`, reads only files on the way there.
    fn find(
        &mut self,
        root: &Path,
        toward: Option<&Path>,
        wanted: impl Fn(&RustModule, &RulesCall) -> bool,
    ) -> Option<CallId> {
        let mut pending = vec![self.root(root)];
        while let Some(module) = pending.pop() {
            let found = &self.modules[module];
            if let Some(position) = found.calls.iter().position(|call| wanted(found, call)) {
                return Some(CallId { module, position });
            }
            for (name, child) in self.modules[module].children.clone() {
                if !matches!((child, toward), (Child::Unread(file, folder), Some(goal)) if goal != file && !goal.starts_with(&folder))
                {
                    pending.extend(self.child(module, &name));
                }
            }
        }
        None
    }

    fn dependency(&mut self, from: usize, name: &str) -> Option<usize> {
        let root = &self.modules[self.ancestors(from).last()?].file;
        let file = self.dependencies.get(root)?.get(name)?.clone();
        Some(self.root(&file))
    }

    fn module(&mut self, from: usize, path: &[String], tried: &mut Tried) -> Option<usize> {
        let (mut current, mut rest) = match path {
            [root, name, rest @ ..] if root.is_empty() => (self.dependency(from, name)?, rest),
            [first, rest @ ..] => (
                self.submodule(from, first, tried)
                    .or_else(|| self.dependency(from, first))?,
                rest,
            ),
            [] => (from, path),
        };
        while let [name, later @ ..] = rest {
            (current, rest) = (self.submodule(current, name, tried)?, later);
        }
        Some(current)
    }

    fn submodule(&mut self, module: usize, name: &str, tried: &mut Tried) -> Option<usize> {
        match name {
            "self" => return Some(module),
            "super" => return self.modules[module].parent,
            "crate" => return self.ancestors(module).last(),
            _ if let Some(child) = self.child(module, name) => return Some(child),
            _ if !tried.insert((module, name.to_owned())) => return None,
            _ => {}
        }
        match self.modules[module].uses.get(name).cloned() {
            Some(path) => self.module(module, &path, tried),
            None => self.modules[module].globs.clone().iter().find_map(|glob| {
                let source = self.module(module, glob, tried)?;
                self.submodule(source, name, tried)
            }),
        }
    }
}

//! Loads everything that a file imports, from source.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use super::rust::RulesCall;
use super::{Crates, Tried, canonical, shown};
use crate::diagnostic::{Code, Diagnostic};
use crate::{Module, Source, ast};

/// Imported modules, each after those that it imports, with the file that each is in.
#[derive(Default)]
pub(crate) struct Imports {
    pub modules: Vec<(Module, PathBuf)>,
    /// For each Rust module that has been loaded, its position in `modules`.
    loaded: HashMap<usize, usize>,
    /// The Rust modules being loaded, outermost first, with the names of their rules' files.
    path: Vec<(usize, String)>,
    /// A way from the outermost module back to itself.
    cycle: Option<String>,
}

impl Crates {
    pub fn read_rules(&self, file: &Path) -> std::io::Result<String> {
        self.unsaved
            .get(file)
            .cloned()
            .map_or_else(|| std::fs::read_to_string(file), Ok)
    }

    /// Links the imports of `module`, whose macro call is in the Rust module `owner`.
    pub fn link(&mut self, module: &mut Module, owner: usize, imports: &mut Imports) {
        let name = match module.source.line(0) {
            1 => module.source.path().to_owned(),
            line => format!("{}:{line}", module.source.path()),
        };
        imports.path.push((owner, name));
        let paths: Vec<ast::Path> = module.imports().map(|import| import.path.clone()).collect();
        for path in paths {
            let mut link = self.import(&path, owner, imports);
            if let Some(cycle) = imports.cycle.take_if(|_| imports.path.len() == 1) {
                let error = Diagnostic::new(
                    Code::Cycle,
                    path.span,
                    format!("this file imports itself: {cycle}"),
                );
                link = Err(Some(error.help("move what both need into a third file")));
            }
            module.links.push(link.as_ref().ok().copied());
            module.errors.extend(link.err().flatten());
        }
        imports.path.pop();
    }

    /// A cycle fails with no message: `link` reports it where it begins.
    fn import(
        &mut self,
        path: &ast::Path,
        from: usize,
        imports: &mut Imports,
    ) -> Result<usize, Option<Diagnostic>> {
        let missing =
            |message: String| Some(Diagnostic::new(Code::MissingFile, path.span, message));
        let target = self.module(from, &path.words(), &mut Tried::new());
        let target =
            target.ok_or_else(|| missing(format!("cannot find the module `{}`", path.text())))?;
        if let Some(&position) = imports.loaded.get(&target) {
            return Ok(position);
        }
        if let Some(depth) = imports
            .path
            .iter()
            .position(|&(module, _)| module == target)
        {
            let names: Vec<&str> = imports
                .path
                .iter()
                .chain(&imports.path[..1])
                .map(|(_, name)| &**name)
                .collect();
            imports.cycle = imports
                .cycle
                .take()
                .or((depth == 0).then(|| names.join(" -> ")));
            return Err(None);
        }
        let (source, file) = match &self.modules[target].rules {
            None => {
                return Err(missing(format!(
                    "the module `{}` calls neither `include_rules!` nor `rules!`",
                    path.text()
                )));
            }
            Some((RulesCall::Inline(source), _)) => {
                (source.clone(), self.modules[target].file.clone())
            }
            Some((RulesCall::File(file), _)) => {
                let file = canonical(file);
                let text = self
                    .read_rules(&file)
                    .map_err(|error| missing(format!("cannot read `{}`: {error}", shown(&file))))?;
                (Source::new(&shown(&file), &text), file)
            }
        };
        let mut module = Module::parse(source);
        self.link(&mut module, target, imports);
        imports.loaded.insert(target, imports.modules.len());
        imports.modules.push((module, file));
        Ok(imports.modules.len() - 1)
    }
}

impl Module {
    /// If the macro call on `line` of the Rust file `caller` imports itself, reports that and leaves
    /// all imports unlinked.
    pub fn cut_import_cycle(&mut self, caller: &Path, line: usize) -> bool {
        if self.imports().next().is_none() {
            return false;
        }
        let (caller, mut crates) = (canonical(caller), Crates::default());
        let in_package = caller
            .ancestors()
            .skip(1)
            .take_while(|folder| !folder.join("Cargo.toml").exists());
        let roots =
            in_package.flat_map(|folder| ["lib.rs", "main.rs"].map(|name| folder.join(name)));
        let owner = roots
            .filter(|root| root.exists())
            .chain([caller.clone()])
            .find_map(|root| {
                crates.find(&root, Some(&caller), |module| {
                    module.file == caller
                        && module.rules.as_ref().is_some_and(|call| call.1 == line)
                })
            });
        let Some(owner) = owner else { return false };
        let known = self.errors.len();
        crates.link(self, owner, &mut Imports::default());
        // Other crates are out of sight here, so what else is missing is for rustc to say.
        let cycles: Vec<_> = self
            .errors
            .drain(known..)
            .filter(|error| error.code == Code::Cycle)
            .collect();
        self.links = vec![
            None;
            if cycles.is_empty() {
                0
            } else {
                self.links.len()
            }
        ];
        self.errors.extend(cycles);
        !self.links.is_empty()
    }
}

//! Loads everything that a file imports, from source.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use super::rust::Rules;
use super::{CallId, Crates, Tried, canonical, shown};
use crate::diagnostic::{Code, Diagnostic};
use crate::{Module, Source, Span, ast};

/// Imported modules, each after those that it imports, with the file that each is in.
#[derive(Default)]
pub(crate) struct Imports {
    pub modules: Vec<(Module, PathBuf)>,
    /// For each macro call that has been loaded, its position in `modules`.
    loaded: HashMap<CallId, usize>,
    /// The calls being loaded, outermost first, with the names of their rules' files.
    path: Vec<(CallId, String)>,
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

    /// Links the imports of `module`, whose macro call is `owner`, and then the call before that.
    pub fn link(&mut self, module: &mut Module, owner: CallId, imports: &mut Imports) {
        let name = match module.source.line(0) {
            1 => module.source.path().to_owned(),
            line => format!("{}:{line}", module.source.path()),
        };
        imports.path.push((owner, name));
        let paths: Vec<ast::Path> = module.imports().map(|import| import.path.clone()).collect();
        for path in paths {
            let mut link = self.import(&path, owner.module, imports);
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
        if let Some(position) = self.modules[owner.module].call_before(owner.position) {
            let link = self.load(CallId { position, ..owner }, Span::default(), imports);
            // The earlier call reports its own cycle.
            imports.cycle.take_if(|_| imports.path.len() == 1);
            module.links.push(link.ok());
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
        let position = self.modules[target].last_call().ok_or_else(|| {
            missing(format!(
                "the module `{}` calls neither `include_rules!` nor `rules!`",
                path.text()
            ))
        })?;
        self.load(
            CallId {
                module: target,
                position,
            },
            path.span,
            imports,
        )
    }

    fn load(
        &mut self,
        target: CallId,
        used_at: Span,
        imports: &mut Imports,
    ) -> Result<usize, Option<Diagnostic>> {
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
        let missing = |message| Some(Diagnostic::new(Code::MissingFile, used_at, message));
        let home = &self.modules[target.module];
        let (source, file) = match &home.calls[target.position].rules {
            Rules::Inline(source) => (source.clone(), home.file.clone()),
            Rules::File(file) => {
                let file = canonical(file);
                let text = self
                    .read_rules(&file)
                    .map_err(|error| missing(format!("cannot read `{}`: {error}", shown(&file))))?;
                (Source::new(&shown(&file), &text), file)
            }
        };
        let mut module = Module::parse_cached(source);
        self.link(&mut module, target, imports);
        imports.loaded.insert(target, imports.modules.len());
        imports.modules.push((module, file));
        Ok(imports.modules.len() - 1)
    }
}

impl Module {
    /// If the macro call at the line and column `place` of the Rust file `caller` imports itself, reports that and leaves
    /// all imports unlinked.
    pub fn cut_import_cycle(&mut self, caller: &Path, place: (usize, usize)) -> bool {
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
                crates.find(&root, Some(&caller), |module, call| {
                    module.file == caller && call.place.contains(&place)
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

//! Checks files without compiling their crates. `cargo metadata` says where imports are.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::Value as Json;

use crate::diagnostic::{Code, Diagnostic};
use crate::locate::{CallId, Crates, Found, Imports, canonical, misfit};
use crate::model::{Model, Phase, ProgramId, pass_signature};
use crate::{Module, Report, Source, compile};

/// A `.rules` file could not be read as text.
#[derive(Debug, thiserror::Error)]
#[error("[{}] cannot read `{}`: {source}", Code::MissingFile.as_str(), path.display())]
pub struct ReadError {
    path: PathBuf,
    source: std::io::Error,
}

/// Checks `.rules` files in their Cargo packages. It remembers what it has learnt of each package.
///
/// ```no_run
/// let report = rule_dsl::Workspace::new().check("src/my.rules".as_ref())?;
/// eprint!("{report}");
/// # Ok::<(), rule_dsl::ReadError>(())
/// ```
#[derive(Default)]
pub struct Workspace {
    crates: Crates,
    /// For each manifest, the root files of its targets, or why Cargo would not say.
    packages: HashMap<PathBuf, Result<Vec<PathBuf>, String>>,
}

/// The Rust module in which a file's paths are resolved.
struct Home {
    call: CallId,
    /// Otherwise no module includes the file yet, and this is the root of a crate.
    includes_it: bool,
}

impl Workspace {
    /// A workspace that knows no package yet.
    pub fn new() -> Self {
        Self::default()
    }

    /// Uses `text` in place of what is on disk, or with `None` stops doing so.
    pub fn set_text(&mut self, file: &Path, text: Option<String>) {
        match text {
            Some(text) => self.crates.unsaved.insert(canonical(file), text),
            None => self.crates.unsaved.remove(&canonical(file)),
        };
    }

    /// Forgets the Rust files that it has read and, if `manifests`, what Cargo has said.
    pub fn refresh(&mut self, manifests: bool) {
        self.crates.refresh();
        self.packages.retain(|_, _| !manifests);
    }

    /// Makes every check that the macros do. Of Rust functions it finds those that are surely
    /// missing or whose headers surely do not fit; other types are left to rustc.
    pub fn check(&mut self, file: &Path) -> Result<Report, ReadError> {
        self.check_with_files(file).map(|(report, _)| report)
    }

    /// Also returns the file of each module of the report's model.
    #[doc(hidden)]
    pub fn check_with_files(&mut self, path: &Path) -> Result<(Report, Vec<PathBuf>), ReadError> {
        let file = canonical(path);
        let text = self.crates.read_rules(&file).map_err(|source| ReadError {
            path: path.to_owned(),
            source,
        })?;
        let mut module = Module::parse(Source::new(&path.to_string_lossy(), &text));
        let home = match self.home(&file) {
            Ok(home) => home,
            Err(why) => return Ok((Report::unlinked(module, &why), vec![file])),
        };
        let mut imports = Imports::default();
        self.crates.link(&mut module, home.call, &mut imports);
        let (modules, files) = imports.modules.into_iter().chain([(module, file)]).unzip();
        let mut model = compile(modules);
        if home.includes_it {
            let wrong = self.wrong_functions(&model, home.call.module);
            model.diagnostics.extend(wrong);
            model.tidy_diagnostics();
        }
        Ok((Report { model }, files))
    }

    /// The Rust file and byte offset of the function that a `.rules` file calls by this path.
    #[doc(hidden)]
    pub fn find_function(&mut self, file: &Path, function: &str) -> Option<(PathBuf, usize)> {
        let home = self.home(&canonical(file)).ok()?;
        match self.crates.function(
            home.call.module,
            &function.split("::").map(str::to_owned).collect::<Vec<_>>(),
        ) {
            Found::At(found) => Some((found.file, found.offset)),
            _ => None,
        }
    }

    fn wrong_functions(&mut self, model: &Model, home: usize) -> Vec<Diagnostic> {
        let mut needs = Vec::new();
        for rule in model
            .rules
            .iter()
            .filter(|rule| rule.module == model.root())
        {
            let calls = rule.cases.iter().flat_map(|case| case.calls());
            needs.extend(calls.map(|call| (&call.function, "rule", call.signature.clone())));
        }
        for (id, program) in model
            .programs
            .iter()
            .enumerate()
            .filter(|(_, program)| program.module == model.root())
        {
            needs.extend(Phase::flatten(&program.steps).into_iter().filter_map(
                |step| match step {
                    Phase::Pass {
                        program: owner,
                        function,
                        ..
                    } if *owner == ProgramId(id) => {
                        Some((function, "pass", pass_signature(function)))
                    }
                    _ => None,
                },
            ));
        }
        let errors = needs.into_iter().filter_map(|(function, what, signature)| {
            let help = match self.crates.function(home, &function.words()) {
                Found::At(found) => misfit(&found.header?, &signature)?,
                Found::Unknown => return None,
                Found::Nothing => "the module that includes this file has no such function".into(),
            };
            let message = format!("this {what} needs `{signature}`");
            Some(Diagnostic::new(Code::WrongFunction, function.span, message).help(help))
        });
        errors.collect()
    }

    fn home(&mut self, file: &Path) -> Result<Home, String> {
        let manifest = file
            .ancestors()
            .map(|folder| folder.join("Cargo.toml"))
            .find(|manifest| manifest.exists());
        let manifest = manifest.ok_or("it is in no Cargo package")?;
        if !self.packages.contains_key(&manifest) {
            let outcome = metadata(&manifest).map(|metadata| self.learn(&metadata));
            // A workspace's own manifest may have no package.
            self.packages
                .entry(manifest.clone())
                .or_insert(outcome.map(|()| Vec::new()));
        }
        let roots = self.packages[&manifest].clone()?;
        if let Some(call) = roots.iter().find_map(|root| self.crates.owner(root, file)) {
            return Ok(Home {
                call,
                includes_it: true,
            });
        }
        let root = roots.first().ok_or("it is in no Cargo package")?;
        Ok(Home {
            call: CallId {
                module: self.crates.root(root),
                position: 0,
            },
            includes_it: false,
        })
    }

    fn learn(&mut self, metadata: &Json) {
        let packages: HashMap<&str, &Json> = items(&metadata["packages"])
            .map(|package| (text(&package["id"]), package))
            .collect();
        let root = |target: &Json| canonical(Path::new(text(&target["src_path"])));
        let library = |package: &'_ Json| {
            let is_library =
                |target: &&Json| items(&target["kind"]).any(|kind| text(kind).ends_with("lib"));
            items(&package["targets"])
                .find(is_library)
                .map(|target| (text(&target["name"]).to_owned(), root(target)))
        };
        for node in items(&metadata["resolve"]["nodes"]) {
            let Some(package) = packages.get(text(&node["id"])) else {
                continue;
            };
            let named = |dependency: &Json| {
                Some((
                    text(&dependency["name"]).to_owned(),
                    library(packages.get(text(&dependency["pkg"]))?)?.1,
                ))
            };
            let dependencies: HashMap<String, PathBuf> = items(&node["deps"])
                .filter_map(named)
                .chain(library(package))
                .collect();
            // Of a published package, only the library is ever reached.
            let roots: Vec<PathBuf> = match package["source"].is_null() {
                true => items(&package["targets"]).map(root).collect(),
                false => library(package).map(|(_, root)| root).into_iter().collect(),
            };
            self.crates.dependencies.extend(
                roots
                    .iter()
                    .map(|root| (root.clone(), dependencies.clone())),
            );
            self.packages.insert(
                canonical(Path::new(text(&package["manifest_path"]))),
                Ok(roots),
            );
        }
    }
}

fn items(array: &Json) -> impl Iterator<Item = &Json> {
    array.as_array().into_iter().flatten()
}

fn text(string: &Json) -> &str {
    string.as_str().unwrap_or_default()
}

fn metadata(manifest: &Path) -> Result<Json, String> {
    let output = Command::new(std::env::var_os("CARGO").unwrap_or("cargo".into()))
        .args([
            "metadata",
            "--quiet",
            "--format-version=1",
            "--filter-platform=host-tuple",
        ])
        .current_dir(manifest.with_file_name(""))
        .output()
        .map_err(|error| format!("cannot run `cargo metadata`: {error}"))?;
    let failed = |_| {
        format!(
            "`cargo metadata` failed\n{}",
            String::from_utf8_lossy(&output.stderr).trim_end()
        )
    };
    serde_json::from_slice(&output.stdout).map_err(failed)
}

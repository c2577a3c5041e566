//! `ruleplan new`: a crate with one rule, its tests and a command line that knows it.

use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use crate::Failure;

const FILES: [(&str, &str); 6] = [
    (
        "src/main.rs",
        concat!(
            include_str!("../starter/src/main.rs"),
            "\n// Halves the wait after an edit. A release build needs no shared library.\n",
            "#[cfg(all(debug_assertions, target_os = \"linux\", target_env = \"gnu\"))]\n",
            "use libraries as _;\n",
        ),
    ),
    ("src/own.rules", include_str!("../starter/src/own.rules")),
    ("src/own.test", include_str!("../starter/src/own.test")),
    (
        "libraries/lib.rs",
        include_str!("../starter/libraries/lib.rs"),
    ),
    (
        "libraries/rpath.rs",
        include_str!("../starter/libraries/rpath.rs"),
    ),
    (".gitignore", "/target\n"),
];

/// The crates that the new one builds on, and their folders in a checkout.
const CRATES: &[(&str, &str)] = &[
    ("planner-runtime", "planner-runtime"),
    ("rule-dsl", "rule-dsl"),
    ("rule-macros", "rule-macros"),
    ("ruleplan", "tools/cli"),
    ("ruleplan-engine", "integrations/engine"),
    ("ruleplan-geo", "extensions/geo"),
    ("ruleplan-lsp", "tools/lsp"),
    ("ruleplan-serve", "integrations/serve"),
    ("ruleplan-postgres", "integrations/postgres"),
    ("ruleplan-sql", "integrations/sql"),
    ("ruleplan-streams", "extensions/streams"),
    ("ruleplan-substrait", "integrations/substrait"),
    ("ruleplan-testkit", "tools/testkit"),
    ("ruleplan-trace", "tools/trace"),
    ("ruleplan-verify", "tools/verify"),
    ("rules", "rules"),
];

/// Cargo keeps these names for its own folders, and Rust for its own crates.
const RESERVED: [&str; 10] = [
    "alloc",
    "build",
    "core",
    "deps",
    "examples",
    "incremental",
    "libraries",
    "proc-macro",
    "std",
    "test",
];

#[derive(clap::Args)]
pub(crate) struct Args {
    /// A new or empty folder, whose name the crate takes
    folder: PathBuf,
    /// A checkout of Ruleplan, or a folder of its unpacked archives [default: where this program was built]
    #[arg(long, value_name = "FOLDER")]
    source: Option<PathBuf>,
}

pub(crate) fn run(args: &Args, out: &mut impl Write) -> Result<(), Failure> {
    let (folder, shown) = (&args.folder, args.folder.display());
    let failed = |cause: io::Error| Failure::input(format_args!("{shown}: {cause}"));
    if folder.exists() {
        // A repository that was just made or cloned counts as empty.
        let mut entries = fs::read_dir(folder).map_err(failed)?.flatten();
        if entries.any(|entry| entry.file_name() != ".git") {
            return Err(Failure::input(format_args!(
                "{shown} is not empty, so nothing was written"
            )));
        }
    }
    let source = Source::find(args.source.as_deref())?;
    let name = crate_name(&std::path::absolute(folder).map_err(failed)?);
    write_crate(folder, &name, &source).map_err(failed)?;
    Ok(write!(
        out,
        "Made the crate `{name}` in {shown}. Its rule is in src/own.rules. There, try:\n\n  \
         cargo test\n  \
         cargo run -- explain --catalog tpch:0.01 --steps 'select -(-r_regionkey) from region'\n  \
         cargo run -- verify\n"
    )?)
}

fn write_crate(folder: &Path, name: &str, source: &Source) -> io::Result<()> {
    fs::create_dir_all(folder.join("src"))?;
    fs::create_dir_all(folder.join("libraries"))?;
    fs::write(folder.join("Cargo.toml"), manifest(name, source))?;
    fs::write(
        folder.join("libraries/Cargo.toml"),
        libraries_manifest(name, source),
    )?;
    for (file, text) in FILES {
        fs::write(folder.join(file), text)?;
    }
    // The versions that Ruleplan was tested with, which are also downloaded already.
    fs::write(folder.join("Cargo.lock"), fs::read(source.lock_file())?)
}

/// The folder's name, changed as far as Cargo needs.
fn crate_name(folder: &Path) -> String {
    let name = folder.file_name().unwrap_or_default().to_string_lossy();
    let words = name.split(|c: char| !c.is_ascii_alphanumeric() && c != '_');
    let name = Vec::from_iter(words.filter(|word| !word.is_empty())).join("-");
    let mut taken = CRATES.iter().map(|(name, _)| name).chain(&RESERVED);
    match name.chars().next() {
        None => "own-rules".to_owned(),
        Some(first)
            if first.is_ascii_digit() || taken.any(|taken| *taken == name.replace('_', "-")) =>
        {
            format!("own-{name}")
        }
        Some(_) => name,
    }
}

fn manifest(name: &str, source: &Source) -> String {
    let patches = match source {
        Source::Checkout(_) => String::new(),
        Source::Archives(_) => format!("\n[patch.crates-io]\n{}", source.patches()),
    };
    format!(
        r#"[package]
name = "{name}"
edition = "2024"
build = "libraries/rpath.rs"

[dependencies]
{}
[dev-dependencies]
{}
[target.'cfg(all(target_os = "linux", target_env = "gnu"))'.dependencies]
libraries = {{ package = "{name}-libraries", path = "libraries" }}
{patches}
# Less debug information builds faster.
[profile.dev]
debug = "line-tables-only"

[profile.dev.package."*"]
debug = false

# Keeps the crate apart from any workspace in a folder above.
[workspace]
"#,
        source.dependencies(&["planner-runtime", "rule-macros", "ruleplan", "rules"]),
        source.dependencies(&["ruleplan-testkit"]),
    )
}

fn libraries_manifest(name: &str, source: &Source) -> String {
    format!(
        r#"[package]
name = "{name}-libraries"
edition = "2024"

[lib]
path = "lib.rs"
crate-type = ["dylib"]

[dependencies]
{}"#,
        source.dependencies(&["ruleplan", "ruleplan-testkit"]),
    )
}

/// Where Ruleplan's crates are. They are not in a registry.
enum Source {
    Checkout(PathBuf),
    Archives(PathBuf),
}

impl Source {
    fn find(given: Option<&Path>) -> Result<Self, Failure> {
        let built_in = Path::new(env!("CARGO_MANIFEST_DIR"));
        // A checkout that was moved still has the program in its `target` folder.
        let program = std::env::current_exe().unwrap_or_default();
        let found = match given {
            Some(folder) => Self::in_folder(folder),
            None => built_in
                .ancestors()
                .chain(program.ancestors())
                .find_map(Self::in_folder),
        };
        found.ok_or_else(|| {
            Failure::input(format_args!(
                "Ruleplan's crates are not at {}; give --source a checkout, or a folder of all \
                 its unpacked archives",
                given.unwrap_or(built_in).display()
            ))
        })
    }

    fn in_folder(folder: &Path) -> Option<Self> {
        let folder = folder.canonicalize().ok()?;
        let layouts = [Self::Checkout(folder.clone()), Self::Archives(folder)];
        layouts.into_iter().find(|source| {
            let has = |&(name, place)| source.folder_of(name, place).join("Cargo.toml").is_file();
            CRATES.iter().all(has)
        })
    }

    fn folder_of(&self, name: &str, place_in_checkout: &str) -> PathBuf {
        match self {
            Self::Checkout(root) => root.join(place_in_checkout),
            Self::Archives(root) => root.join(format!("{name}-{}", env!("CARGO_PKG_VERSION"))),
        }
    }

    /// The lines of a manifest that depend on these crates.
    fn dependencies(&self, names: &[&str]) -> String {
        let wanted = CRATES.iter().filter(|(name, _)| names.contains(name));
        let line = |&(name, place)| match name {
            // Its servers, formats and extensions take minutes to build.
            "ruleplan" => self.line(name, place, ", default-features = false"),
            _ => self.line(name, place, ""),
        };
        wanted.map(line).collect()
    }

    /// The lines of a `[patch]` table that let the crates find each other.
    fn patches(&self) -> String {
        let line = |&(name, place)| self.line(name, place, "");
        CRATES.iter().map(line).collect()
    }

    fn line(&self, name: &str, place_in_checkout: &str, options: &str) -> String {
        // A JSON string is also one of TOML.
        let path = serde_json::json!(self.folder_of(name, place_in_checkout).to_string_lossy());
        format!("{name} = {{ path = {path}{options} }}\n")
    }

    fn lock_file(&self) -> PathBuf {
        self.folder_of("ruleplan", "").join("Cargo.lock")
    }
}

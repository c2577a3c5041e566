//! Following imports through Cargo packages and Rust modules.

use std::fs;

use rule_dsl::{Code, Workspace};
use tempfile::TempDir;

const FILES: [(&str, &str); 12] = [
    (
        "base/Cargo.toml",
        "package = { name = 'base', edition = '2024' }",
    ),
    (
        "base/src/lib.rs",
        "// mod algebra {}\nmod inner { pub mod ops; }\npub use inner::{self as hidden, ops as algebra};",
    ),
    (
        "base/src/inner/ops.rs",
        "fn brace() -> char { '}' }\nrule_macros::rules! {\n    logical Join(left, right)\n}",
    ),
    (
        "middle/Cargo.toml",
        "package = { name = 'middle', edition = '2024' }\ndependencies.base.path = '../base'",
    ),
    (
        "middle/src/lib.rs",
        "rule_macros::include_rules!(\"../more.rules\");",
    ),
    (
        "middle/more.rules",
        "use base::algebra\nlogical Filter(input)",
    ),
    (
        "app/Cargo.toml",
        "package = { name = 'app', edition = '2024' }\ndependencies.renamed = { package = 'middle', path = '../middle' }",
    ),
    (
        "app/src/main.rs",
        "mod mine;\n#[path = \"elsewhere.rs\"]\nmod other;\nfn from_above(_: &Cx, _: &Plan) -> bool {}",
    ),
    (
        "app/src/mine/mod.rs",
        "use super::*;\nrule_macros::include_rules!(\"mine.rules\");\nfn beside(_: &Cx, _: &Plan) -> bool {}",
    ),
    ("app/src/mine/mine.rules", ""),
    (
        "app/src/elsewhere.rs",
        "rule_macros::include_rules!(\"other.rules\");",
    ),
    ("app/src/other.rules", "use crate::mine"),
];

struct Packages {
    folder: TempDir,
    workspace: Workspace,
}

impl Packages {
    fn new() -> Self {
        let folder = TempDir::new().unwrap();
        for (name, text) in FILES {
            let path = folder.path().join(name);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, text).unwrap();
        }
        Packages {
            folder,
            workspace: Workspace::new(),
        }
    }

    fn check(&mut self, text: &str) -> (Vec<Code>, String) {
        let path = self.folder.path().join("app/src/mine/mine.rules");
        self.workspace.set_text(&path, Some(text.to_owned()));
        let report = self.workspace.check(&path).unwrap();
        (
            report
                .diagnostics()
                .iter()
                .map(|found| found.code())
                .collect(),
            report.to_string(),
        )
    }
}

#[test]
fn imports_are_followed_through_renames_and_reexports() {
    let mut packages = Packages::new();
    assert_eq!(
        packages
            .check("use renamed\nrewrite r: Filter(Join(l, _)) => l")
            .1,
        ""
    );
    let (codes, text) = packages.check("use renamed\nrewrite r: Join(l) => l");
    assert_eq!(codes, [Code::WrongArity]);
    assert!(text.contains("inner/ops.rs:3:13"), "{text}");
}

#[test]
fn an_import_that_leads_nowhere_or_back_is_an_error() {
    let mut packages = Packages::new();
    assert_eq!(packages.check("use base::algebra").0, [Code::MissingFile]);
    assert!(
        packages
            .check("use crate::mien")
            .1
            .contains("cannot find the module `crate::mien`")
    );
    let (codes, text) = packages.check("use super::other");
    assert_eq!(codes, [Code::Cycle]);
    assert!(text.contains("other.rules -> "), "{text}");
}

#[test]
fn a_broken_import_matters_only_if_it_hides_a_name() {
    let mut packages = Packages::new();
    let broken = "logical Filter(input)\nlogical Limit(input) { rows }".to_owned();
    packages.workspace.set_text(
        &packages.folder.path().join("middle/more.rules"),
        Some(broken),
    );
    assert_eq!(
        packages.check("use renamed\nrewrite r: Filter(x) => x").0,
        []
    );
    assert_eq!(
        packages.check("use renamed\nrewrite r: Limit(x) => x").0,
        [Code::MissingFile]
    );
}

#[test]
fn a_function_is_missing_only_if_nothing_can_declare_it() {
    let mut packages = Packages::new();
    let (codes, text) = packages.check("use renamed\nrewrite r: Filter(x) if beside(x) if from_above(x) if std::f() if absent(x) => x");
    assert_eq!(codes, [Code::WrongFunction]);
    assert!(
        text.contains("this rule needs `fn absent(&Cx, &Plan) -> bool`"),
        "{text}"
    );
}

/// The help for `rule`, where `f` is defined as `function`.
fn misfit(packages: &mut Packages, function: &str, rule: &str) -> Option<String> {
    let module = format!("rule_macros::include_rules!(\"mine.rules\");\n{function}");
    fs::write(packages.folder.path().join("app/src/mine/mod.rs"), module).unwrap();
    packages.workspace.refresh(false);
    let (codes, text) = packages.check(&format!("use renamed\n{rule}"));
    assert!(
        codes.iter().all(|&code| code == Code::WrongFunction),
        "{text}"
    );
    Some(text.split_once("help: ")?.1.trim().to_owned())
}

const GUARD: &str = "rewrite r: Filter(x) if f(x) => x";
const LET: &str = "rewrite r: Filter(x) let y = f(x) => y";
const PASS: &str = "program p { pass f }";

#[test]
fn a_header_that_cannot_fit_is_reported() {
    let mut packages = Packages::new();
    for (function, rule, help) in [
        (
            "fn f(_: &Plan) -> bool {}",
            GUARD,
            "it takes 1 parameter, not 2",
        ),
        (
            "fn f(_: &Cx, mut x: Plan) -> bool {}",
            GUARD,
            "its parameter 2 takes `Plan` by value",
        ),
        ("fn f(_: &Cx, _: &Plan) {}", GUARD, "it returns nothing"),
        (
            "fn f(_: &Cx, _: &Plan) -> Plan {}",
            GUARD,
            "it returns `Plan`, not `bool`",
        ),
        (
            "fn f(_: &Cx, _: &Plan) -> Result<bool, E> {}",
            GUARD,
            "it returns `Result`, not `bool`",
        ),
        ("fn f() -> Plan {}", PASS, "it takes 0 parameters, not 2"),
    ] {
        assert_eq!(misfit(&mut packages, function, rule).as_deref(), Some(help));
    }
}

#[test]
fn a_header_that_may_fit_is_left_to_rustc() {
    let mut packages = Packages::new();
    for (function, rule) in [
        (
            "fn f<F: Fn(u8, u8) -> u8>(_: &Cx, _: &Map<u8, F>,) -> bool where F: Copy {}",
            GUARD,
        ),
        (
            "fn f(_: Context<'_>, &Pair { a, b }: &Pair<[u8; 1 << 3]>) -> Flag {}",
            GUARD,
        ),
        (
            "fn f(_: &Cx, #[cfg(a)] _: &A, #[cfg(not(a))] _: &B) -> bool {}",
            GUARD,
        ),
        (
            "#[cfg(a)] fn f() {} #[cfg(not(a))] fn f(_: &Cx, _: &Plan) -> bool {}",
            GUARD,
        ),
        ("const f: fn(&Cx, &Plan) -> bool = g();", GUARD),
        (
            "fn f(_: &Cx, _: &Plan) -> std::option::Option<Plan> {}",
            LET,
        ),
        ("fn f(_: &Cx, plan: Plan) -> Vec<Plan> {}", PASS),
    ] {
        assert_eq!(misfit(&mut packages, function, rule), None, "{function}");
    }
}

#[test]
fn a_file_that_is_not_there_is_named() {
    let error = Workspace::new()
        .check("nowhere.rules".as_ref())
        .unwrap_err();
    assert!(
        error
            .to_string()
            .starts_with("[R0021] cannot read `nowhere.rules`")
    );
}

#[test]
fn a_file_sees_the_earlier_calls_of_its_module_and_an_importer_sees_all() {
    let mut packages = Packages::new();
    let calls = "rule_macros::rules! { logical Before(input) }
        #[cfg(test)] rule_macros::rules! { logical Sometimes(input) }
        rule_macros::include_rules!(\"mine.rules\");
        rule_macros::rules! { logical After(input) }";
    let source = packages.folder.path().join("app/src");
    fs::write(source.join("mine/mod.rs"), calls).unwrap();
    for unseen in ["Sometimes", "After"] {
        assert_eq!(
            packages.check(&format!("rewrite r: {unseen}(x) => x")).0,
            [Code::UnknownOperator]
        );
    }
    assert_eq!(packages.check("rewrite r: Before(x) => x").1, "");
    let importer =
        "use crate::mine\nrewrite s: Before(After(x)) => x\nset others { mine, without r }";
    fs::write(source.join("other.rules"), importer).unwrap();
    assert_eq!(
        packages
            .workspace
            .check(&source.join("other.rules"))
            .unwrap()
            .to_string(),
        ""
    );
}

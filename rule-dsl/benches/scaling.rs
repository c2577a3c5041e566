//! Measures how checking and compiling grow with the number of rules.
//!
//! `cargo bench -p rule-dsl` times the checker. With `-- --build` it also times debug builds of a
//! crate that includes no rules and 1,000.

use std::path::Path;
use std::process::Command;
use std::time::{Duration, Instant};
use std::{env, fs};

use rule_dsl::{Report, Source};

const HELPERS: &str = "
use planner_runtime::{Cx, Plan};
rule_macros::include_rules!(\"many.rules\");
pub fn is_wanted(_: &Cx, _: &Plan) -> bool { true }
pub fn split(_: &Cx, list: &[u32], _: &Plan) -> Option<(Vec<u32>, Vec<u32>)> { Some((list.to_vec(), Vec::new())) }
pub fn and(_: &Cx, a: &[u32], b: &[u32]) -> Vec<u32> { [a, b].concat() }
";

/// Equal numbers of rules with a guard, with a `let`, with a field call and with no helper.
fn rules(count: usize) -> String {
    let mut text = "enum Kind { Inner, Left }
        logical Filter(input) { predicate: Vec<u32>, tag: u32 }
        logical Join(left, right) { kind: Kind, tag: u32 }
        program all { hep { self } }\n"
        .to_owned();
    for n in 0..count {
        let rule = match n % 4 {
            0 => format!(
                "Join(l, r) {{ kind: Inner, tag: {n} }} if is_wanted(l) => Join(r, l) {{ kind: Left, tag: 0 }}"
            ),
            1 => format!(
                "f @ Filter(j @ Join(l, r)) {{ predicate, tag: {n} }} let (pushed, kept) = split(predicate, l) \
                 => f(j(f(l) {{ predicate: pushed }}, r)) {{ predicate: kept }}"
            ),
            2 => format!(
                "Filter(Filter(x) {{ predicate: a }}) {{ predicate: b, tag: {n} }} => Filter(x) {{ predicate: and(a, b), tag: 0 }}"
            ),
            _ => format!(
                "Join(l, _) {{ kind: Left, tag: {n} }} => Filter(l) {{ predicate: [], tag: 0 }}"
            ),
        };
        text += &format!("/// Rule number {n}.\nrewrite rule_{n}: {rule}\n");
    }
    text
}

fn fastest(runs: usize, mut work: impl FnMut()) -> Duration {
    let timed = |_| {
        let start = Instant::now();
        work();
        start.elapsed()
    };
    (0..runs).map(timed).min().unwrap_or_default()
}

fn check_time(count: usize) -> Duration {
    let source = Source::new("many.rules", &rules(count));
    fastest(9, || assert_eq!(Report::of(source.clone()).to_string(), ""))
}

fn build_time(count: usize) -> Duration {
    let (folder, repository) = (
        Path::new(env!("CARGO_TARGET_TMPDIR")).join("scaling"),
        env!("CARGO_MANIFEST_DIR").to_owned() + "/..",
    );
    let manifest = format!(
        "[workspace]\n[package]\nname = 'scaling'\nedition = '2024'\n[dependencies]\n\
         planner-runtime.path = '{repository}/planner-runtime'\nrule-macros.path = '{repository}/rule-macros'\n"
    );
    fs::create_dir_all(folder.join("src")).unwrap();
    fs::write(folder.join("Cargo.toml"), manifest).unwrap();
    fs::write(folder.join("src/lib.rs"), HELPERS).unwrap();
    fastest(2, || {
        fs::write(folder.join("src/many.rules"), rules(count)).unwrap();
        let mut build = Command::new(env!("CARGO"));
        assert!(
            build
                .args(["build", "--quiet"])
                .env("CARGO_INCREMENTAL", "0")
                .current_dir(&folder)
                .status()
                .unwrap()
                .success()
        );
    })
}

fn main() {
    let (small, large) = (check_time(1_000), check_time(10_000));
    println!(
        "check: 1,000 rules {small:.1?}, 10,000 rules {large:.1?}, ratio {:.1}",
        large.div_duration_f64(small)
    );
    if env::args().any(|argument| argument == "--build") {
        let (empty, full) = (build_time(0), build_time(1_000));
        println!("debug build: no rules {empty:.1?}, 1,000 rules {full:.1?}");
    }
}

//! Tests of the compiler through its public interface. Exact messages are in `tests/compile-fail`.

mod checks;
mod format;
mod operands;
mod robustness;
mod workspace;

use rule_dsl::{Report, Source};

/// Uses every form of the language, in the standard style.
const SAMPLE: &str = include_str!("sample.rules");

fn check(text: &str) -> Report {
    Report::of(Source::new("test.rules", text))
}

/// How many random cases to try. `PROPTEST_CASES` asks for a longer run.
fn cases(default: u32) -> u32 {
    std::env::var("PROPTEST_CASES").map_or(default, |cases| cases.parse().unwrap())
}

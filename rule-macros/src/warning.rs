//! Warnings. Stable Rust gives a macro none of its own, and a borrowed lint would head each with its
//! own words. So they are written to rustc's standard error, in the form that rustc was asked for.

use rule_dsl::{Diagnostic, Source};

/// Looks in the command line of the compiler that runs the macro, and in what Clippy adds to it.
/// Each of `wanted` is a flag and its value, with nothing between them.
fn has_flag(wanted: &[&str]) -> bool {
    let own = std::env::args_os().map(|word| word.to_string_lossy().into_owned());
    let clippy = std::env::var("CLIPPY_ARGS").unwrap_or_default();
    let words: Vec<String> = own
        .chain(clippy.split("__CLIPPY_HACKERY__").map(str::to_owned))
        .collect();
    let pairs = words.windows(2).map(|pair| pair.concat());
    let mut flags = words.iter().map(|word| word.replace('=', "")).chain(pairs);
    flags.any(|flag| wanted.contains(&&*flag))
}

pub fn is_denied() -> bool {
    has_flag(&["-Dwarnings", "--denywarnings"])
        && !has_flag(&["--cap-lintsallow", "--cap-lintswarn"])
}

pub fn print(warning: &Diagnostic, source: &Source) {
    if has_flag(&["--cap-lintsallow", "-Awarnings", "--allowwarnings"]) {
        return;
    }
    let rendered = format!("warning: {}\n\n", warning.render(source));
    if !has_flag(&["--error-formatjson"]) {
        return eprint!("{rendered}");
    }
    let (start, end) = (warning.span().start, warning.span().end);
    let span = format!(
        r#"{{"file_name":{},"byte_start":{start},"byte_end":{end},"line_start":{},"line_end":{},"column_start":{},"column_end":{},"is_primary":true,"text":[]}}"#,
        quoted(source.path()),
        source.line(start),
        source.line(end),
        source.column(start),
        source.column(end),
    );
    let line = format!(
        r#"{{"$message_type":"diagnostic","message":{},"code":null,"level":"warning","spans":[{span}],"children":[],"rendered":{}}}"#,
        quoted(&warning.summary()),
        quoted(&rendered),
    );
    eprintln!("{line}");
}

/// A JSON string. A library for this would add seconds to every user's first build.
fn quoted(text: &str) -> String {
    let escaped = text.chars().map(|letter| match letter {
        '"' | '\\' | ..' ' => format!("\\u{:04x}", u32::from(letter)),
        _ => letter.to_string(),
    });
    format!("\"{}\"", escaped.collect::<String>())
}

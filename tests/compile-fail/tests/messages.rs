//! Compiles each case and compares rustc's output with the `.stderr` file beside it.
//! `TRYBUILD=overwrite` rewrites those files.

#[test]
fn bad_rules_get_their_exact_messages() {
    trybuild::TestCases::new().compile_fail("cases/*/*.rs");
}

//! Macros that compile Ruleplan's .rules files to Rust.

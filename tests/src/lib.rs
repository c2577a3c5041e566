//! Compile-fail, downstream and end-to-end tests of Ruleplan.

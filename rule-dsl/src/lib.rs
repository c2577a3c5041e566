//! Parses, checks and lowers Ruleplan's .rules files.

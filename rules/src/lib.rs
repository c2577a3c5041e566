//! Ruleplan's standard relational algebra, metadata, cost models and rule library.

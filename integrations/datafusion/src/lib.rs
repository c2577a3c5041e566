//! Ruleplan as an optimizer pass of Apache DataFusion.

//! Ruleplan's rule-based and cost-based planners, for any algebra.

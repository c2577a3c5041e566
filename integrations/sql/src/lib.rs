//! SQL to Ruleplan plans, and plans to SQL.

//! Catalogs, CSV and SQLite sources and an iterator executor for Ruleplan.

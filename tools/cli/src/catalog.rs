//! The options that say where the tables are, and how to read them.

use std::path::PathBuf;

use ruleplan_engine::{Database, OpenOptions};

use crate::failure::{Failure, warn};

#[derive(clap::Args)]
#[group(id = "catalog_options")]
pub(crate) struct CatalogOptions {
    /// A folder, a .csv, .tsv or .sql file, a SQLite file, a model.json, postgres://..., or tpch:SCALE
    #[arg(long = "catalog", value_name = "CATALOG")]
    pub location: PathBuf,
    /// The cell that stands for NULL in CSV files [default: an empty cell, and \N]
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    pub null: Option<String>,
}

impl CatalogOptions {
    pub(crate) fn open(&self) -> Result<Database, Failure> {
        let marker = self.null.as_deref().into_iter();
        let options = marker.fold(OpenOptions::new(), OpenOptions::null_marker);
        #[cfg(feature = "postgres")]
        let options = ruleplan_postgres::register(options);
        #[cfg(feature = "geo")]
        let options = options.functions(ruleplan_geo::functions());
        Ok(options.open(&self.location)?)
    }
}

/// Tells of what the database has ignored so far.
pub(crate) fn print_warnings(database: &Database) {
    database.take_warnings().into_iter().for_each(warn);
}

//! Materialized views that are declared in SQL, and the files that make them stale.

use std::path::Path;
use std::sync::OnceLock;
use std::time::Duration;

use rules::catalog::{Catalog, Relation, Table};
use rules::views::MaterializedView;

use crate::error::{Error, Result};
use crate::source::attached_source;

/// Copying a folder makes its files in any order, within this time.
const COPYING: Duration = Duration::from_secs(2);

pub(crate) struct Declaration {
    table: String,
    sql: String,
    /// Every planner gets the same view, so that all see it go stale.
    view: OnceLock<MaterializedView>,
}

impl Declaration {
    pub fn new(table: &str, sql: &str) -> Self {
        Self {
            table: table.to_owned(),
            sql: sql.to_owned(),
            view: OnceLock::new(),
        }
    }

    pub fn view(&self, catalog: &dyn Catalog) -> Result<MaterializedView> {
        if let Some(view) = self.view.get() {
            return Ok(view.clone());
        }
        let view = self.bind(catalog).map_err(|cause| {
            Error::source_fault(format_args!("materialized view {}: {cause}", self.table))
        })?;
        Ok(self.view.get_or_init(|| view).clone())
    }

    fn bind(&self, catalog: &dyn Catalog) -> Result<MaterializedView, Box<dyn std::error::Error>> {
        let name: Vec<_> = self.table.splitn(2, '.').collect();
        let Some(Relation::Table(table)) = catalog.relation(&name)? else {
            return Err("there is no such table".into());
        };
        let mut cx = rules::new_cx();
        let query = ruleplan_sql::bind(&cx, catalog, &self.sql)?;
        let view = MaterializedView::new(table, &mut cx, &query);
        let view = view.map_err(|error| error.reason().to_owned())?;
        // Writes before now may have come after the declaration.
        if view
            .reads()
            .iter()
            .chain([view.table()])
            .any(|table| table.changes() > 0)
        {
            view.mark_stale();
        }
        let file_of = |table: &Table| attached_source(table).ok()?.file_of(table);
        let Some(own) = file_of(view.table()) else {
            return Ok(view);
        };
        let read: Vec<_> = view.reads().iter().filter_map(file_of).collect();
        Ok(view.stale_when(move || {
            let newer = read.iter().find(|file| is_newer(file, &own))?;
            Some(format!(
                "{} has changed since {} was written",
                newer.display(),
                own.display()
            ))
        }))
    }
}

/// Whether `file` has changed since `other` was written. It has if that cannot be found out.
fn is_newer(file: &Path, other: &Path) -> bool {
    let compare = || -> std::io::Result<bool> {
        let (file, written) = (file.metadata()?, other.metadata()?.modified()?);
        let was_there = file.created().is_ok_and(|created| created < written);
        Ok(file.modified()?
            > if was_there {
                written
            } else {
                written + COPYING
            })
    };
    compare().unwrap_or(true)
}

//! The tables behind DataFusion's scans.

use std::sync::Arc;

use datafusion::arrow::datatypes::Schema;
use datafusion::error::Result;
use datafusion::logical_expr::expr_rewriter::unnormalize_col;
use datafusion::logical_expr::{Expr, TableProviderFilterPushDown, TableScan};
use rules::catalog::{Table, TableBuilder};

use crate::host::Host;

/// A table with the columns of `schema`.
pub(crate) fn describe_table(name: &str, schema: &Schema, host: &mut Host) -> TableBuilder {
    schema
        .fields()
        .iter()
        .fold(Table::builder(name), |table, field| {
            let data_type = host.import_type(field);
            match field.is_nullable() {
                true => table.column(field.name(), data_type),
                false => table.required_column(field.name(), data_type),
            }
        })
}

/// The same for all scans of one table, for as long as the plan lives.
pub(crate) fn source_address(scan: &TableScan) -> usize {
    match datafusion::datasource::source_as_provider(&scan.source) {
        Ok(provider) => Arc::as_ptr(&provider).addr(),
        Err(_) => Arc::as_ptr(&scan.source).addr(),
    }
}

/// The conditions that only the table's provider applies, as it is given them. DataFusion keeps a
/// filter above the scan for the others.
pub(crate) fn exact_filters(scan: &TableScan) -> Result<Vec<Expr>> {
    if scan.filters.is_empty() {
        return Ok(Vec::new());
    }
    let support = scan
        .source
        .supports_filters_pushdown(&Vec::from_iter(&scan.filters))?;
    let exact = scan
        .filters
        .iter()
        .zip(support)
        .filter(|(_, support)| *support == TableProviderFilterPushDown::Exact);
    Ok(exact
        .map(|(filter, _)| unnormalize_col(filter.clone()))
        .collect())
}

// What is particular to DataFusion 55. The package for each other version has a file like this.

/// The columns that `TableProvider::scan` is asked for.
pub(crate) type Projection = Vec<usize>;

/// Whether the scan leaves out rows by their number.
#[allow(dead_code, reason = "the tests include this file too")]
pub(crate) fn is_limited(scan: &datafusion::logical_expr::TableScan) -> bool {
    scan.fetch.is_some()
}

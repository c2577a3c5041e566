// What is particular to DataFusion 56.

/// The columns that `TableProvider::scan` is asked for.
pub(crate) type Projection = [usize];

/// Whether the scan leaves out rows by their number.
#[allow(dead_code, reason = "the tests include this file too")]
pub(crate) fn is_limited(scan: &datafusion::logical_expr::TableScan) -> bool {
    scan.fetch.is_some() || scan.skip.is_some()
}

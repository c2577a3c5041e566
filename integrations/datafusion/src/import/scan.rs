//! Scans, and the tables behind them.

use std::collections::BTreeSet;

use datafusion::common::tree_node::TreeNode;
use datafusion::common::{Constraint, DFSchema};
use datafusion::logical_expr::{Expr, TableScan};
use rules::algebra::{Scan, ScanColumn};
use rules::catalog::Table;

use super::{Imported, Importer};
use crate::error::Result;
use crate::failure::may_fail;
use crate::tables::{describe_table, exact_filters, source_address};
use crate::version::is_limited;

impl Importer<'_> {
    /// The conditions that DataFusion has handed to the provider stay with the table. A filter
    /// repeats them for the estimates and the rules, unless they may fail, or call a function,
    /// which perhaps only the provider can evaluate.
    pub(super) fn scan(&mut self, scan: &TableScan) -> Result<Imported> {
        let mut repeated = exact_filters(scan)?;
        let all = scan.source.schema();
        if !repeated.is_empty() {
            let schema = DFSchema::try_from(all.clone())?;
            repeated.retain(|filter| !calls_function(filter) && !may_fail(filter, &schema));
        }
        let projected = scan
            .projection
            .clone()
            .unwrap_or_else(|| (0..all.fields().len()).collect());
        let mut positions: BTreeSet<usize> = projected.iter().copied().collect();
        for column in repeated.iter().flat_map(|filter| filter.column_refs()) {
            positions.insert(all.index_of(&column.name)?);
        }
        let positions = Vec::from_iter(positions);
        let read = all.project(&positions)?;
        let schema = DFSchema::try_from_qualified_schema(scan.table_name.clone(), &read)?;

        let columns = self.fresh_columns(&schema);
        let read = columns
            .iter()
            .zip(positions)
            .map(|(&id, position)| ScanColumn { id, position });
        let operator = Scan::new(self.table(scan)?, read.collect());
        let outputs = Vec::from_iter(
            projected
                .iter()
                .filter_map(|&at| operator.columns.id_at(at)),
        );
        let plan = self.cx.add(operator, []);
        let filtered = self.filter(Imported { plan, columns }, &schema, &repeated)?;
        let kept = outputs.iter().map(|&id| rules::columns(self.cx).kept(id));
        Ok(Imported {
            plan: self.project(filtered.plan, kept),
            columns: outputs,
        })
    }

    fn table(&mut self, scan: &TableScan) -> Result<Table> {
        let address = source_address(scan);
        let is_whole = scan.filters.is_empty() && !is_limited(scan);
        if let Some(table) = self.tables.get(&address).filter(|_| is_whole) {
            return Ok(table.clone());
        }
        let schema = scan.source.schema();
        let mut table = describe_table(scan.table_name.table(), &schema, &mut self.host);
        for constraint in scan
            .source
            .constraints()
            .filter(|_| self.trusts_keys)
            .into_iter()
            .flat_map(|all| all.iter())
        {
            // DataFusion lets a primary key be nullable, and then so do we.
            let (Constraint::PrimaryKey(key) | Constraint::Unique(key)) = constraint;
            table = table.unique(key.clone());
        }
        let statistics = self.statistics.of(scan).clone();
        let table = table.statistics(statistics).source(scan.clone()).build()?;
        if is_whole {
            self.tables.insert(address, table.clone());
        }
        Ok(table)
    }
}

fn calls_function(expr: &Expr) -> bool {
    expr.exists(|part| Ok(matches!(part, Expr::ScalarFunction(_))))
        .unwrap_or(true)
}

//! Scans, and the conditions that their providers are given.

use datafusion::common::tree_node::TreeNode;
use datafusion::logical_expr::utils::conjunction;
use datafusion::logical_expr::{
    self as host, Expr as HostExpr, LogicalPlan, TableProviderFilterPushDown as Support, TableScan,
    TableScanBuilder,
};
use planner_runtime::Node;
use rules::ColumnSet;
use rules::algebra::{Filter, Scan};
use rules::scalar::{Conjuncts, Expr, ExprKind};

use super::{Exported, Exporter, Row, stages};
use crate::error::{Result, unsupported};
use crate::version::is_limited;

impl Exporter<'_> {
    pub(super) fn filter(&self, filter: Node<'_, Filter>, needed: &ColumnSet) -> Result<Exported> {
        let conditions = self.in_order(&filter.predicate);
        if let Some(scan) = self.cx.get::<Scan>(filter.input(0)) {
            return self.scan(scan, &conditions, needed);
        }
        let input = self.plan(filter.input(0), &needed.union(filter.predicate.columns()))?;
        let predicate = self.condition(&Expr::and(conditions), &Row::of([&input]))?;
        filtered(input, Some(predicate))
    }

    /// A pinned predicate comes first, so that its parts guard each other as they did. Those of
    /// them that stand beside it for the estimates' sake are left out.
    fn in_order(&self, predicate: &Conjuncts) -> Vec<Expr> {
        let parts = |condition: &Expr| match condition.kind() {
            ExprKind::Call(function) => self.host.pinned.get(&function.handle()?),
            _ => None,
        };
        let (pinned, mut others): (Vec<_>, Vec<_>) =
            predicate.iter().partition(|own| parts(own).is_some());
        others.retain(|own| {
            !pinned
                .iter()
                .filter_map(|whole| parts(whole))
                .flatten()
                .any(|part| part == *own)
        });
        pinned.into_iter().chain(others).cloned().collect()
    }

    /// The rules may have added conditions, by which the provider can skip files.
    pub(super) fn scan(
        &self,
        scan: Node<'_, Scan>,
        conditions: &[Expr],
        needed: &ColumnSet,
    ) -> Result<Exported> {
        let Some(original) = scan.table.source::<TableScan>() else {
            return unsupported(format!(
                "the table {}, which is not DataFusion's",
                scan.table
            ));
        };
        let reading = |original: TableScan, columns: &ColumnSet| {
            let mut read = scan.columns.to_vec();
            read.retain(|column| columns.contains(column.id));
            read.sort_by_key(|column| column.position);
            let (positions, columns) = read.iter().map(|own| (own.position, own.id)).unzip();
            let own = TableScanBuilder::from(original).with_projection(Some(positions));
            let plan = LogicalPlan::TableScan(own.build()?);
            Result::Ok(Exported { plan, columns })
        };
        let (mut own, mut read, mut remaining) = (original.clone(), needed.clone(), Vec::new());
        if !conditions.is_empty() {
            let all = reading(
                original.clone(),
                &scan.columns.iter().map(|own| own.id).collect(),
            )?;
            let row = Row::of([&all]);
            for condition in conditions {
                let exported = self.condition(condition, &row)?;
                let support = match condition.is_volatile() || is_limited(original) {
                    true => Support::Unsupported,
                    false => support(original, &exported)?,
                };
                if support != Support::Unsupported && !own.filters.contains(&exported) {
                    own.filters.push(exported.clone());
                }
                if support != Support::Exact {
                    read = read.union(condition.columns());
                    remaining.push((condition, exported));
                }
            }
        }
        let remaining = match self.setting.may_stage_filters {
            true => stages::arrange(self.cx, scan.plan(), remaining, read.len()),
            false => remaining.into_iter().map(|(_, own)| own).collect(),
        };
        let result = filtered(reading(own, &read)?, conjunction(remaining))?;
        // Most tables occur once, and their columns can keep their names.
        let is_first = self
            .tables
            .borrow_mut()
            .insert(original.table_name.table().to_owned());
        match is_first {
            true => Ok(result),
            false => result.aliased(&format!(
                "{}#{}",
                original.table_name.table(),
                self.number()
            )),
        }
    }
}

fn support(scan: &TableScan, condition: &HostExpr) -> Result<Support> {
    if condition.exists(|part| Ok(matches!(part, HostExpr::ScalarSubquery(_))))? {
        return Ok(Support::Unsupported);
    }
    let mut answers = scan.source.supports_filters_pushdown(&[condition])?;
    Ok(answers.pop().unwrap_or(Support::Unsupported))
}

fn filtered(input: Exported, predicate: Option<HostExpr>) -> Result<Exported> {
    let Some(predicate) = predicate else {
        return Ok(input);
    };
    let plan = LogicalPlan::Filter(host::Filter::try_new(predicate, input.plan.into())?);
    Ok(Exported { plan, ..input })
}

//! Runs a query, and keeps what must not change, and what may.

use std::sync::{Arc, Mutex};

use datafusion::arrow::datatypes::DataType;
use datafusion::common::tree_node::TreeNodeRecursion;
use datafusion::error::Result;
use datafusion::logical_expr::LogicalPlan;
use datafusion::physical_plan::collect;
use datafusion::prelude::SessionContext;
use ruleplan_datafusion::{Report, Ruleplan};

use crate::rows::{Row, to_rows};

pub struct Answer {
    /// The qualified name, the type and the nullability of each column, in the plan and in the batches.
    pub columns: Vec<(String, DataType, [bool; 2])>,
    pub rows: Vec<Row>,
    /// The optimized plan's operators, parents first, less those that only rename or project.
    pub shape: Vec<String>,
}

pub async fn answer(context: &SessionContext, sql: &str) -> Result<Answer> {
    let (state, plan) = context.sql(sql).await?.into_parts();
    let plan = state.optimize(&plan)?;
    let physical = state
        .query_planner()
        .create_physical_plan(&plan, &state)
        .await?;
    let (in_batches, fields) = (
        physical.schema(),
        plan.schema()
            .columns()
            .into_iter()
            .zip(plan.schema().fields()),
    );
    let columns = fields
        .zip(in_batches.fields())
        .map(|((name, field), in_batch)| {
            (
                name.flat_name(),
                field.data_type().clone(),
                [field, in_batch].map(|own| own.is_nullable()),
            )
        });
    let (columns, shape) = (columns.collect(), shape(&plan)?);
    Ok(Answer {
        columns,
        shape,
        rows: to_rows(&collect(physical, state.task_ctx()).await?)?,
    })
}

pub fn shape(plan: &LogicalPlan) -> Result<Vec<String>> {
    let mut shape = Vec::new();
    plan.apply_with_subqueries(|node| {
        let line = node.display().to_string();
        match node {
            LogicalPlan::Projection(_) | LogicalPlan::SubqueryAlias(_) => {}
            LogicalPlan::TableScan(scan) => shape.push(scan.table_name.to_string()),
            _ => shape.extend(line.split(':').next().map(str::to_owned)),
        }
        Ok(TreeNodeRecursion::Continue)
    })?;
    Ok(shape)
}

/// The reasons for which Ruleplan has fallen back.
#[derive(Clone, Default)]
pub struct FallBacks(Arc<Mutex<Vec<String>>>);

impl FallBacks {
    pub fn watch(&self, ruleplan: Ruleplan) -> Ruleplan {
        let reasons = self.0.clone();
        ruleplan.on_report(move |report| {
            if let Report::FellBack(error) = report {
                reasons
                    .lock()
                    .expect("no holder panics")
                    .push(error.to_string());
            }
        })
    }

    /// Those since the last call.
    pub fn take(&self) -> Vec<String> {
        std::mem::take(&mut self.0.lock().expect("no holder panics"))
    }
}

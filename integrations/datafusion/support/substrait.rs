//! Sends queries from DataFusion's producer of Substrait, through Ruleplan, into its consumer.

use std::error::Error;
use std::fmt;

use datafusion::arrow::datatypes::DataType;
use datafusion::common::tree_node::TreeNodeRecursion;
use datafusion::logical_expr::LogicalPlan;
use datafusion::prelude::SessionContext;
use datafusion_substrait::logical_plan::consumer::from_substrait_plan;
use datafusion_substrait::logical_plan::producer::to_substrait_plan;
use datafusion_substrait::substrait::proto::Plan;
use prost::Message;
use ruleplan_substrait::{BuildSide, Optimizer};
use rules::catalog::{Catalog, ColumnStatistics, Schema, Table, TableStatistics};

use crate::rows::{Row, same_rows, to_rows};

type Result<T> = std::result::Result<T, Box<dyn Error + Send + Sync>>;

/// What is sent, and how.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Route {
    /// The plan as written, in JSON, without statistics.
    Bare,
    /// The plan as written, in protobuf, with statistics.
    Written,
    /// The plan that DataFusion has optimized, in protobuf, with statistics.
    Optimized,
}

pub const ROUTES: [Route; 3] = [Route::Bare, Route::Written, Route::Optimized];

pub struct Case {
    pub name: String,
    pub sql: String,
    pub rows: Vec<Row>,
    pub ordered: bool,
}

/// What came of the cases on one route.
#[derive(Default)]
pub struct Tally {
    pub cases: usize,
    /// Those that DataFusion gets right after it has produced and consumed them itself.
    pub ran: usize,
    pub changed: usize,
    pub notes: Vec<String>,
    pub faults: Vec<String>,
}

impl fmt::Display for Tally {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self {
            cases,
            ran,
            changed,
            notes,
            faults,
        } = self;
        let (noted, wrong) = (notes.len(), faults.len());
        write!(
            f,
            "{cases} cases, {ran} ran, {changed} changed, {noted} left in part, {wrong} wrong"
        )?;
        notes
            .iter()
            .chain(faults)
            .try_for_each(|line| write!(f, "\n  {line}"))
    }
}

struct Answer {
    plan: LogicalPlan,
    columns: Vec<(String, DataType)>,
    rows: Vec<Row>,
}

pub struct RoundTrip {
    context: SessionContext,
    catalog: Schema,
    optimizer: Optimizer,
    pub prints_plans: bool,
}

impl RoundTrip {
    /// Counts the rows and the distinct values of the session's tables.
    pub async fn new(context: SessionContext) -> Result<Self> {
        let mut catalog = Schema::default();
        let schema = context
            .catalog("datafusion")
            .and_then(|all| all.schema("public"));
        for name in schema.ok_or("no default schema")?.table_names() {
            let (mut table, mut counts) = (Table::builder(&name), String::from("count(*)"));
            for field in context
                .table_provider(format!("\"{name}\""))
                .await?
                .schema()
                .fields()
            {
                // Counts do not depend on the type.
                table = table.column(field.name(), rules::scalar::DataType::TEXT);
                counts += &format!(", count(DISTINCT \"{}\")", field.name());
            }
            let counts = rows_of(&context, &format!("SELECT {counts} FROM \"{name}\""))
                .await?
                .concat();
            let columns = counts[1..].iter().map(|distinct| {
                let mut column = ColumnStatistics::default();
                column.distinct = distinct.as_f64();
                column
            });
            let statistics = TableStatistics::new(counts[0].as_f64(), columns.collect());
            catalog = catalog.with_table(table.statistics(statistics).build()?);
        }
        let optimizer = Optimizer::default().with_build_side(BuildSide::Left);
        Ok(Self {
            context,
            catalog,
            optimizer,
            prints_plans: false,
        })
    }

    pub async fn check(&self, cases: &[Case], route: Route) -> Tally {
        let mut tally = Tally {
            cases: cases.len(),
            ..Tally::default()
        };
        for case in cases {
            let Ok((plan, plain)) = self.without_ruleplan(case, route).await else {
                continue;
            };
            tally.ran += 1;
            if let Err(fault) = self.judge(case, route, (&plan, &plain), &mut tally).await {
                tally.faults.push(format!("{}: FAULT: {fault}", case.name));
            }
        }
        tally
    }

    async fn without_ruleplan(&self, case: &Case, route: Route) -> Result<(Plan, Answer)> {
        let (context, sql) = (self.context.clone(), case.sql.clone());
        // In a task of its own, so that a panic ends only this case.
        let produce = tokio::spawn(async move {
            let (state, mut plan) = context.sql(&sql).await?.into_parts();
            if route == Route::Optimized {
                plan = state.optimize(&plan)?;
            }
            to_substrait_plan(&plan, &state)
        });
        let plan = *produce.await??;
        let answer = self.answer(plan.clone()).await?;
        match same_rows(&answer.rows, &case.rows, case.ordered) {
            true => Ok((plan, answer)),
            false => Err("other rows".into()),
        }
    }

    async fn judge(
        &self,
        case: &Case,
        route: Route,
        (plan, plain): (&Plan, &Answer),
        tally: &mut Tally,
    ) -> Result<()> {
        let (bytes, catalog) = match route {
            Route::Bare => (serde_json::to_vec(plan)?, None),
            _ => (plan.encode_to_vec(), Some(&self.catalog as &dyn Catalog)),
        };
        let optimized = self.optimizer.optimize(&bytes, catalog)?;
        if !optimized.notes.is_empty() {
            tally
                .notes
                .push(format!("{}: {}", case.name, optimized.notes.join("; ")));
        }
        let plan = match route {
            Route::Bare => serde_json::from_slice(&optimized.bytes)?,
            _ => Plan::decode(&*optimized.bytes)?,
        };
        let found = self.answer(plan).await?;
        tally.changed += usize::from(shape(&found.plan)? != shape(&plain.plan)?);
        if found.columns != plain.columns {
            return Err(format!(
                "the columns are {:?}, not {:?}",
                found.columns, plain.columns
            )
            .into());
        }
        if !same_rows(&found.rows, &case.rows, case.ordered) {
            return Err(format!(
                "{} rows, which are not the {} expected",
                found.rows.len(),
                case.rows.len()
            )
            .into());
        }
        Ok(())
    }

    async fn answer(&self, plan: Plan) -> Result<Answer> {
        let (context, prints_plans) = (self.context.clone(), self.prints_plans);
        let run = tokio::spawn(async move {
            let plan = from_substrait_plan(&context.state(), &plan).await?;
            if prints_plans {
                println!("{}\n", plan.display_indent());
            }
            let frame = context.execute_logical_plan(plan.clone()).await?;
            // The types are settled only once DataFusion has added its casts.
            let typed = frame.clone().into_optimized_plan()?;
            let fields = typed.schema().fields().iter();
            let columns = fields
                .map(|field| (field.name().clone(), field.data_type().clone()))
                .collect();
            Ok(Answer {
                plan,
                columns,
                rows: to_rows(&frame.collect().await?)?,
            })
        });
        run.await?
    }
}

pub async fn rows_of(context: &SessionContext, sql: &str) -> Result<Vec<Row>> {
    Ok(to_rows(&context.sql(sql).await?.collect().await?)?)
}

/// The plan's operators, parents first, less those that only rename or project.
fn shape(plan: &LogicalPlan) -> Result<Vec<String>> {
    let mut shape = Vec::new();
    plan.apply_with_subqueries(|node| {
        match node {
            LogicalPlan::Projection(_) | LogicalPlan::SubqueryAlias(_) => {}
            LogicalPlan::TableScan(scan) => shape.push(scan.table_name.to_string()),
            _ => shape.extend(
                node.display()
                    .to_string()
                    .split(':')
                    .next()
                    .map(str::to_owned),
            ),
        }
        Ok(TreeNodeRecursion::Continue)
    })?;
    Ok(shape)
}

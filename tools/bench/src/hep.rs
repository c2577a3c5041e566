//! Stacks of filters and projections, which three rules reduce to one of each.

use planner_runtime::{Cx, Hep, MatchOrder, Plan, Planner, Traits};
use rules::algebra::{Filter, Project, Scan, ScanColumn, Union};
use rules::catalog::Table;
use rules::rewrite::filter::{MERGE_FILTERS, PUSH_FILTER_THROUGH_PROJECT};
use rules::rewrite::project::MERGE_PROJECTS;
use rules::scalar::{CompareOp, Conjuncts, DataType, Expr};
use rules::{ColumnId, columns};

use crate::Result;
use crate::measure::{Measured, Options, case_name, report};
use crate::sizes::Sizes;

#[derive(clap::Args)]
pub struct Args {
    /// One tall stack, or a union of short ones.
    #[arg(long)]
    shape: Shape,
    /// The numbers of operators or of branches, as in 100 or 100,1000.
    #[arg(long, default_value = "100,1000,10000")]
    n: Sizes<1_000_000>,
    /// The order in which Hep visits the plan.
    #[arg(long, default_value = "bottom_up")]
    order: Order,
    #[command(flatten)]
    options: Options,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Shape {
    Chain,
    Union,
}

#[derive(Clone, Copy, clap::ValueEnum)]
#[value(rename_all = "snake_case")]
enum Order {
    DepthFirst,
    Arbitrary,
    TopDown,
    BottomUp,
}

pub fn run(args: &Args) -> Result<()> {
    let order = match args.order {
        Order::DepthFirst => MatchOrder::DepthFirst,
        Order::Arbitrary => MatchOrder::Arbitrary,
        Order::TopDown => MatchOrder::TopDown,
        Order::BottomUp => MatchOrder::BottomUp,
    };
    let step = Hep::new([
        &PUSH_FILTER_THROUGH_PROJECT,
        &MERGE_FILTERS,
        &MERGE_PROJECTS,
    ])
    .order(order);
    let planner = args
        .options
        .build(Planner::builder(step).provider(rules::providers))?;
    let table = ["a", "b", "c"]
        .iter()
        .fold(Table::builder("t"), |table, name| {
            table.required_column(name, DataType::Integer)
        });
    let table = table.build()?;
    args.n.iter().try_for_each(|n| {
        report(
            "hep",
            &case_name(args.shape, n),
            measure(args, &planner, &table, n),
        )
    })
}

fn measure(args: &Args, planner: &Planner, table: &Table, n: usize) -> Result<Measured> {
    let n = i32::try_from(n)?;
    let mut measured = args.options.measure(planner, |cx| {
        let scan = Stack::scan(cx, table);
        let plan = match args.shape {
            Shape::Chain => {
                (1..=n)
                    .fold(scan, |stack, k| {
                        if k % 2 == 1 {
                            stack.filter(k)
                        } else {
                            // As in plans from the binder, a column that is only kept keeps its id.
                            let [first, second, _] = stack.columns;
                            let computed = columns(cx).fresh("c", DataType::Integer);
                            stack.project(k, [second, first, computed])
                        }
                    })
                    .plan
            }
            Shape::Union => {
                let outputs = fresh(cx);
                let branches = (0..n).map(|i| {
                    scan.filter(3 * i)
                        .project(3 * i + 1, outputs)
                        .filter(3 * i + 2)
                        .plan
                });
                cx.add(Union::new(true, outputs.into()), branches)
            }
        };
        Ok((plan, Traits::NONE))
    })?;
    let (cx, plan) = (&measured.cx, measured.outcome.plan());
    match args.shape {
        Shape::Chain => check(
            cx,
            plan,
            (1..=n).step_by(2).map(|k| (usize::from(k % 4 == 3), k)),
            n - n % 2,
            n / 2 % 2 == 1,
        )?,
        Shape::Union => {
            let branches = cx.original(plan).inputs();
            if branches.len() != n as usize {
                return Err("the union has lost or gained a branch".into());
            }
            (0..).zip(branches).try_for_each(|(i, &branch)| {
                check(cx, branch, [(0, 3 * i), (1, 3 * i + 2)], 3 * i + 1, true)
            })?;
        }
    }
    measured.extra["nodes"] = tree_size(cx, plan).into();
    Ok(measured)
}

/// A plan with its three columns in order.
#[derive(Clone, Copy)]
struct Stack<'a> {
    cx: &'a Cx,
    plan: Plan,
    columns: [ColumnId; 3],
}

impl<'a> Stack<'a> {
    fn scan(cx: &'a Cx, table: &Table) -> Self {
        let columns = fresh(cx);
        let read = columns
            .iter()
            .enumerate()
            .map(|(position, &id)| ScanColumn { id, position });
        Self {
            cx,
            plan: cx.add(Scan::new(table.clone(), read.collect()), []),
            columns,
        }
    }

    /// `Filter($0 <> k)`
    fn filter(self, k: i32) -> Self {
        let predicate = differs(self.cx, self.columns[0], k).into();
        Self {
            plan: self.cx.add(Filter::new(predicate), [self.plan]),
            ..self
        }
    }

    /// `Project($1, $0, k)`
    fn project(self, k: i32, outputs: [ColumnId; 3]) -> Self {
        let items = outputs
            .into_iter()
            .zip(items(self.cx, [self.columns[1], self.columns[0]], k));
        Self {
            plan: self.cx.add(Project::new(items.collect()), [self.plan]),
            columns: outputs,
            ..self
        }
    }
}

fn fresh(cx: &Cx) -> [ColumnId; 3] {
    ["a", "b", "c"].map(|name| columns(cx).fresh(name, DataType::Integer))
}

fn differs(cx: &Cx, column: ColumnId, k: i32) -> Expr {
    Expr::compare(CompareOp::NotEq, columns(cx).expr(column), Expr::literal(k))
}

fn items(cx: &Cx, read: [ColumnId; 2], k: i32) -> [Expr; 3] {
    [
        columns(cx).expr(read[0]),
        columns(cx).expr(read[1]),
        Expr::literal(k),
    ]
}

/// Fails unless `plan` is one projection that ends in `last`, over one filter, over the scan.
/// `conditions` pairs the position of a column with the value that it must differ from.
fn check(
    cx: &Cx,
    plan: Plan,
    conditions: impl IntoIterator<Item = (usize, i32)>,
    last: i32,
    is_swapped: bool,
) -> Result<()> {
    let project = cx.get::<Project>(plan).ok_or("no projection is on top")?;
    let filter = cx
        .get::<Filter>(project.input(0))
        .ok_or("no filter is below the projection")?;
    let scan = cx
        .get::<Scan>(filter.input(0))
        .ok_or("no scan is below the filter")?;
    let column = |position: usize| scan.columns[position].id;
    let expected: Conjuncts = conditions
        .into_iter()
        .map(|(position, k)| differs(cx, column(position), k))
        .collect();
    if filter.predicate != expected {
        return Err("the filter has the wrong conditions".into());
    }
    let read = if is_swapped { [1, 0] } else { [0, 1] };
    match project
        .items
        .iter()
        .map(|(_, expr)| expr)
        .eq(&items(cx, read.map(column), last))
    {
        true => Ok(()),
        false => Err("the projection has the wrong items".into()),
    }
}

/// The operators of a shallow plan, with a shared one counted for each use.
fn tree_size(cx: &Cx, plan: Plan) -> usize {
    1 + cx
        .original(plan)
        .inputs()
        .iter()
        .map(|&input| tree_size(cx, input))
        .sum::<usize>()
}

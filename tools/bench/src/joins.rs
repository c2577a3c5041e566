//! Inner joins of `n` tables whose edges form a chain, a star, a snowflake or a clique.

use planner_runtime::{
    Cx, Driver, Event, Plan, Planner, Program, RuleSet, RunOptions, Traits, Volcano,
};
use rules::algebra::{Direction, Enumerable, Join, JoinKind, Scan, ScanColumn};
use rules::catalog::{ColumnStatistics, Table, TableStatistics};
use rules::joins::{JOIN_TRANSFORMATIONS, JoinOrdering, reached_pairs};
use rules::physical::{HASH_JOIN, SEARCH, TABLE_SCAN};
use rules::scalar::{DataType, Expr};

use crate::Result;
use crate::measure::{Measured, Options, case_name, report};
use crate::sizes::Sizes;

#[derive(clap::Args)]
pub struct Args {
    /// Which tables have a condition in common.
    #[arg(long)]
    shape: Shape,
    /// The numbers of tables, as in 5, 3-8 or 3-8,12. The series ends at the first incomplete search.
    #[arg(long, default_value = "3-12,14,16,18,20")]
    n: Sizes<2000>,
    /// Uses the top-down driver and bounds that skip pairs, in place of a search that reaches them all.
    #[arg(long)]
    top_down: bool,
    /// Uses the commute and associate rules in place of the enumerator.
    #[arg(long)]
    transform: bool,
    /// Puts an index on every column that a condition reads.
    #[arg(long)]
    indexes: bool,
    #[command(flatten)]
    options: Options,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Shape {
    Chain,
    Star,
    /// A tree in which each table has up to four further ones.
    Snowflake,
    Clique,
}

impl Shape {
    /// The earlier tables that a table has an edge to.
    fn partners(self, table: usize) -> std::ops::Range<usize> {
        match self {
            Self::Chain => table - 1..table,
            Self::Star => 0..1,
            Self::Snowflake => (table - 1) / 4..(table - 1) / 4 + 1,
            Self::Clique => 0..table,
        }
    }
}

pub fn run(args: &Args) -> Result<()> {
    let program = match args.transform {
        true => Volcano::new(RuleSet::from([&HASH_JOIN, &TABLE_SCAN]).with(&JOIN_TRANSFORMATIONS))
            .into(),
        false => Program::from(&SEARCH).searching(&rules::lookup::RULES),
    };
    let (driver, ordering) = match args.top_down {
        true => (Driver::TopDown, JoinOrdering::default()),
        false => (Driver::Iterative, JoinOrdering::default().unbounded()),
    };
    let planner = args.options.build(
        Planner::builder(program)
            .provider(rules::providers)
            .context(ordering)
            .driver(driver),
    )?;
    for n in args.n.iter() {
        let measured = measure(args, &planner, n);
        let is_complete = measured
            .as_ref()
            .is_ok_and(|measured| measured.outcome.stop() == planner_runtime::Stop::Complete);
        report("joins", &case_name(args.shape, n), measured)?;
        if !is_complete && !args.options.greedy {
            break;
        }
    }
    Ok(())
}

fn measure(args: &Args, planner: &Planner, n: usize) -> Result<Measured> {
    let has_edge = |a: usize, b: usize| a != b && args.shape.partners(a.max(b)).contains(&a.min(b));
    let tables = (0..n).map(|i| table(i, n, |j| args.indexes && has_edge(i, j)));
    let tables = tables.collect::<Result<Vec<_>>>()?;
    let input = |cx: &Cx| {
        (
            left_deep(cx, args.shape, &tables),
            Traits::of::<Enumerable>(cx, &()),
        )
    };
    let mut measured = args.options.measure(planner, |cx| Ok(input(cx)))?;
    let pairs = match args.transform {
        true => pairs_in_memo(planner, input)?,
        false => reached_pairs(&measured.cx),
    };
    measured.extra["pairs"] = pairs.into();
    measured.extra["cost"] = measured.outcome.cost(&measured.cx).value().into();
    measured.extra["top_down"] = args.top_down.into();
    measured.extra["transform"] = args.transform.into();
    Ok(measured)
}

/// Every column of row `r` holds `r`.
fn table(i: usize, columns: usize, is_indexed: impl Fn(usize) -> bool) -> Result<Table> {
    let rows = (1000 * (1 + i * 7 % 10) * (1 + i)) as f64;
    let mut column = ColumnStatistics::default();
    column.distinct = Some(rows);
    let table = Table::builder(&format!("t{i}"))
        .statistics(TableStatistics::new(Some(rows), vec![column; columns]));
    Ok((0..columns)
        .fold(table, |table, j| {
            let table = table.required_column(&format!("c{j}"), DataType::Integer);
            match is_indexed(j) {
                true => table.index(&format!("by_c{j}"), [(j, Direction::ASCENDING)]),
                false => table,
            }
        })
        .build()?)
}

fn left_deep(cx: &Cx, shape: Shape, tables: &[Table]) -> Plan {
    let columns = rules::columns(cx);
    let scans: Vec<_> = tables
        .iter()
        .map(|table| {
            let read = table
                .columns()
                .iter()
                .enumerate()
                .map(|(position, column)| ScanColumn {
                    id: columns.fresh_in(table.name(), column.name.clone(), column.data_type),
                    position,
                });
            Scan::new(table.clone(), read.collect())
        })
        .collect();
    let column = |table: usize, position: usize| columns.expr(scans[table].columns[position].id);
    (1..tables.len()).fold(cx.add(scans[0].clone(), []), |left, j| {
        let on = shape
            .partners(j)
            .map(|i| Expr::equal(column(i, j), column(j, i)));
        cx.add(
            Join::new(JoinKind::Inner, on.collect()),
            [left, cx.add(scans[j].clone(), [])],
        )
    })
}

/// The different pairs of a left and a right set of tables that a search joins on a condition. It
/// takes a run of its own, because listening takes time.
fn pairs_in_memo(planner: &Planner, input: impl Fn(&Cx) -> (Plan, Traits)) -> Result<u64> {
    let mut pairs = std::collections::HashSet::new();
    let mut count = |cx: &Cx, event: &Event<'_>| {
        if let Event::SearchEnded { memo, .. } = event {
            let members = memo.sets().flat_map(|set| set.members());
            let joins = members.filter_map(|member| cx.get::<Join>(member.plan()));
            let side = |input| cx.ask(input, rules::algebra::OutputColumns);
            pairs.extend(
                joins
                    .filter(|join| !join.on.is_empty())
                    .map(|join| (side(join.input(0)), side(join.input(1)))),
            );
        }
    };
    let mut cx = rules::new_cx();
    let (plan, required) = input(&cx);
    planner.run_with(
        &mut cx,
        plan,
        required,
        RunOptions::new().listener(&mut count),
    )?;
    Ok(pairs.len() as u64)
}

//! Extends the standard algebra from outside: two kinds of join, their rules, a metadata kind and a
//! cost model.

use std::error::Error;

use planner_runtime::{Cost, Cx, Metadata, Plan, Planner, Providers};
use rules::algebra::{JoinKind, Scan};
use rules::catalog::{Schema, Table};
use rules::cost::{CostModel, OwnWork, Summary, Work};
use rules::scalar::{CompareOp, DataType};
use rules::{ColumnId, PlanBuilder, PlanText, Query};

rule_macros::include_rules!("streaming.rules");

type Fallible<T> = Result<T, Box<dyn Error>>;

/// Marks a table that never ends.
struct Unbounded;

/// A metadata kind: whether a plan reads a table that never ends.
#[derive(Clone, PartialEq, Eq, Hash)]
struct IsStream;

impl Metadata for IsStream {
    type Answer = bool;

    fn fallback(&self, _: &Cx, _: Plan) -> bool {
        true
    }
}

/// Settings that rules read.
struct Deployment {
    workers: u32,
}

fn is_stream(cx: &Cx, plan: &Plan) -> bool {
    cx.ask(*plan, IsStream)
}

fn workers(cx: &Cx) -> Option<u32> {
    Some(cx.context::<Deployment>()?.workers)
}

fn providers(providers: &mut Providers) {
    providers
        .on_any::<IsStream>(|cx, node, _| node.inputs().iter().any(|input| is_stream(cx, input)))
        .on::<IsStream, Scan>(|_, scan, _| scan.table.source::<Unbounded>().is_some())
        .on::<OwnWork, ReplicatedJoin>(|cx, join, _| {
            let [output, stream, table] =
                [join.plan(), join.input(0), join.input(1)].map(|plan| Summary::of(cx, plan));
            Work::new(output.rows, stream.rows + table.rows)
                .with_network(table.bytes() * f64::from(join.workers))
        });
}

fn planner(workers: u32) -> Fallible<Planner> {
    let least_traffic =
        CostModel::new(|_, work| Cost::with_ties(work.network, work.cpu, work.rows));
    let builder = Planner::builder(&STREAMING)
        .provider(rules::providers)
        .provider(providers);
    Ok(builder
        .provider(least_traffic)
        .context(Deployment { workers })
        .build()?)
}

/// Trades with the prices above 100: all of them, or if `as_of` only where the latest price is.
fn query(cx: &Cx, as_of: bool) -> Fallible<Query> {
    let trades = Table::builder("trades")
        .column("item", DataType::Integer)
        .source(Unbounded)
        .rows(1e9);
    let prices = ["id", "price", "since"]
        .iter()
        .fold(Table::builder("prices"), |table, name| {
            table.column(name, DataType::Integer)
        });
    let catalog = Schema::default()
        .with_table(trades.build()?)
        .with_table(prices.rows(1e4).build()?);

    let b = PlanBuilder::new(cx, &catalog);
    b.scan("trades")?.scan("prices")?;
    let on = b.equal(b.left_field("item")?, b.field("id")?)?;
    let is_dear = b.compare(CompareOp::Gt, b.field("price")?, b.literal(100))?;
    match b.field("since")?.as_column().filter(|_| as_of) {
        Some(time) => b.operator(AsOfJoin::new(JoinKind::Inner, on.into(), time), 2)?,
        None => b.join(JoinKind::Inner, on)?,
    };
    Ok(b.filter(is_dear)?.build()?)
}

fn optimize(workers: u32, as_of: bool) -> Fallible<(Cx, Plan, Cost)> {
    let planner = planner(workers)?;
    let mut cx = planner.context();
    let query = query(&cx, as_of)?;
    let best = rules::optimize(&planner, &mut cx, &query)?;
    let cost = best.cost(&cx);
    Ok((cx, best.plan(), cost))
}

fn main() -> Fallible<()> {
    for as_of in [false, true] {
        let (cx, plan, cost) = optimize(4, as_of)?;
        println!(
            "{}{:.0} bytes sent\n",
            PlanText::new(&cx, plan),
            cost.value()
        );
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    /// An import may be renamed, and brings in what it imports: `Filter` is not declared in `physical`.
    mod renamed {
        extern crate rules as library;

        rule_macros::rules! {
            use library::physical as operators;

            rewrite drop_filter: Filter(x) => x
            set both { operators, drop_filter }
        }

        #[test]
        fn imports_are_transitive_and_may_be_renamed() {
            assert!(BOTH.get("hash_join").is_some() && BOTH.get("drop_filter").is_some());
        }
    }

    fn classes(cx: &Cx, plan: Plan) -> Vec<&'static str> {
        cx.post_order(plan)
            .iter()
            .map(|node| node.class().name())
            .collect()
    }

    #[test]
    fn standard_rules_rewrite_the_transparent_subclass_and_keep_its_fields() {
        let (cx, plan, _) = optimize(4, false).unwrap();
        assert_eq!(
            classes(&cx, plan),
            ["TableScan", "TableScan", "RowFilter", "ReplicatedJoin"]
        );
        assert_eq!(cx.get::<ReplicatedJoin>(plan).unwrap().workers, 4);
    }

    #[test]
    fn standard_rules_leave_the_other_subclass_alone() {
        let (cx, plan, _) = optimize(4, true).unwrap();
        assert_eq!(
            classes(&cx, plan),
            ["TableScan", "TableScan", "LatestRowJoin", "RowFilter"]
        );
    }

    #[test]
    fn the_cost_is_the_traffic() {
        let [few, many] = [2, 8].map(|workers| optimize(workers, false).unwrap().2.value());
        assert!(few > 0.0 && many == few * 4.0, "{few} {many}");
    }
}

use planner_runtime::{Cx, Providers};
use rules::algebra::{Join, JoinKind, Scan, ScanColumn};
use rules::catalog::Table;
use rules::scalar::{AggregateCall, Conjuncts, DataType};
use rules::sharing::{Spool, allow_copies};
use rules::{ColumnSet, Query, columns};

use crate::Outcome;

rule_macros::rules! {
    use rules::physical

    logical Census: Aggregate { year: u32 }

    implement run_census: Census(x) { keys, calls } => HashAggregate(x) { keys, calls }
}

fn census_can_be_copied(providers: &mut Providers) {
    allow_copies::<Census>(providers, |census, to| {
        let keys = census.keys.iter().map(|id| to.column(id)).collect();
        let calls = census.calls.iter();
        let calls = calls.map(|(id, call)| (to.column(*id), call.map_exprs(|arg| to.expr(arg))));
        Census::new(keys, calls.collect(), census.year)
    });
}

/// Joins two counts of one table.
fn query(cx: &Cx, table: &Table, years: [u32; 2]) -> Query {
    let counts = years.map(|_| columns(cx).fresh("count", DataType::BigInt));
    let sides = [0, 1].map(|side| {
        let id = columns(cx).fresh("id", DataType::Integer);
        let scan = Scan::new(table.clone(), [ScanColumn { id, position: 0 }].into());
        let calls = [(counts[side], AggregateCall::count_rows())].into();
        let census = Census::new(ColumnSet::new(), calls, years[side]);
        cx.add(census, [cx.add(scan, [])])
    });
    let join = cx.add(Join::new(JoinKind::Inner, Conjuncts::empty()), sides);
    let named = counts.map(|id| (id, "count".into()));
    Query::new(join, named.into(), [].into())
}

#[test]
fn a_users_operator_is_shared_if_it_allows_copies_and_its_fields_agree() -> Outcome {
    let people = Table::builder("people").column("id", DataType::Integer);
    let people = people.rows(1e6).build()?;
    let says_nothing: fn(&mut Providers) = |_| {};
    for (provider, years, spools) in [
        (says_nothing, [2020, 2020], 0),
        (census_can_be_copied, [2020, 2020], 2),
        (census_can_be_copied, [2010, 2020], 0),
    ] {
        let planner = rules::planner().program(|program| program.searching(&RUN_CENSUS));
        let planner = planner.provider(provider).build()?;
        let mut cx = planner.context();
        let query = query(&cx, &people, years);
        let best = rules::optimize(&planner, &mut cx, &query)?.plan();
        let nodes = cx.post_order(best);
        let found = nodes.iter().filter_map(|node| node.get::<Spool>());
        assert_eq!(found.count(), spools, "{years:?}");
    }
    Ok(())
}

//! A user's own rules, providers, cost model and budget, and what happens when they fail.

use std::sync::{Arc, Mutex};

use planner_runtime::{
    Budget, Cost, Cx, Hep, Pass, Plan, PlannerBuilder, Program, Providers, Stop,
};
use ruleplan_datafusion::{Report, Ruleplan, planner};
use rules::algebra::Scan;
use rules::cost::CostModel;
use rules::estimate::RowCount;

use crate::pair::Pair;
use crate::session::with_ruleplan;

const JOIN: &str = "SELECT count(*), min(day) FROM maker JOIN sale ON count = id";

async fn shop(planner: PlannerBuilder) -> Pair {
    Pair::shop(Ruleplan::new(planner.build().unwrap())).await
}

mod own {
    use planner_runtime::Cx;
    use rules::catalog::Table;

    rule_macros::rules! {
        use rules::algebra;

        /// Not an equivalence, so that the result shows that the rule ran.
        rewrite hide_sales:
            Scan() { table, columns } if is_sales(table) => Values() { columns: ids(columns), rows: [] }
    }

    fn is_sales(_: &Cx, table: &Table) -> bool {
        table.name() == "sale"
    }

    fn ids(_: &Cx, columns: &rules::algebra::ScanColumns) -> rules::algebra::ColumnList {
        columns.iter().map(|column| column.id).collect()
    }
}

#[tokio::test]
async fn own_rules() {
    let first = |standard| Program::new().then(Hep::new(&own::RULES)).then(standard);
    let pair = shop(planner().program(first)).await;
    let found = crate::compare::answer(&pair.ours, JOIN).await.unwrap();
    assert_eq!(
        serde_json::json!(found.rows),
        serde_json::json!([[0, null]])
    );
}

#[tokio::test]
async fn own_metadata_and_cost_model_choose_the_build_side() {
    let many_makers = |providers: &mut Providers| {
        providers.on::<RowCount, Scan>(|_, scan, ask| {
            if scan.table.name() == "maker" {
                1e6
            } else {
                ask.delegate()
            }
        });
    };
    let most_memory = CostModel::new(|_, work| Cost::new(1.0 / (1.0 + work.memory)));
    let cases = [
        (planner(), "sale"),
        (planner().provider(many_makers), "maker"),
        (planner().provider(most_memory), "maker"),
    ];
    for (planner, probed) in cases {
        assert_eq!(
            shop(planner)
                .await
                .planned(JOIN)
                .await
                .shape
                .last()
                .unwrap(),
            probed
        );
    }
}

async fn reason_for(pass: Pass) -> String {
    let pair = shop(planner().program(|standard| standard.then(pass))).await;
    pair.same(JOIN).await;
    assert!(!pair.plan(JOIN).await.contains("__ruleplan"));
    pair.fall_backs.take().remove(0)
}

#[tokio::test]
async fn the_query_runs_when_the_planner_fails() {
    let fail = |_: &Cx, _: Plan| Err::<Plan, _>(std::io::Error::other("out of ideas"));
    assert!(
        reason_for(Pass::new("fail", fail))
            .await
            .contains("out of ideas")
    );
}

#[tokio::test]
async fn the_query_runs_when_a_rule_panics() {
    let panic = |_: &Cx, _: Plan| -> Plan { panic!("a bug") };
    assert_eq!(
        reason_for(Pass::new("panic", panic)).await,
        "the planner panicked: a bug"
    );
}

#[tokio::test]
async fn the_query_runs_when_the_budget_ends() {
    let stops = Arc::new(Mutex::new(Vec::new()));
    let seen = stops.clone();
    let planner = planner()
        .budget(Budget::default().rule_calls(1))
        .build()
        .unwrap();
    let ruleplan = Ruleplan::new(planner).on_report(move |report| {
        if let Report::Planned(outcome) = report {
            seen.lock().unwrap().push(outcome.stop());
        }
    });
    let mut pair = Pair::shop(Ruleplan::default()).await;
    pair.ours = with_ruleplan(&pair.plain, ruleplan);
    pair.same(JOIN).await;
    assert_eq!(*stops.lock().unwrap(), [Stop::RuleCalls]);
}

//! Stored plans.

use ruleplan_engine::Database;
use rules::kept::KeptPlan;
use rules::scalar::Value;

use crate::{FOLDER, model};

#[test]
fn plans_of_version_1_give_their_rows() {
    let database = model();
    let stored: Vec<serde_json::Value> =
        serde_json::from_str(include_str!("v0_2/plans.json")).unwrap();
    assert!(!stored.is_empty());
    for case in stored {
        let (cx, plan) = (
            rules::new_cx(),
            KeptPlan::deserialize(&case["plan"], &database),
        );
        let query = plan.unwrap().open(&cx).unwrap();
        let rows = database.executor().run_with(&cx, &query, &[Value::Int(2)]);
        let cells: Vec<_> = rows
            .unwrap()
            .iter()
            .flatten()
            .map(Value::to_string)
            .collect();
        assert_eq!(serde_json::json!(cells), case["cells"], "{}", case["sql"]);
    }
}

/// The file has every standard operator and kind of expression. Plans that one machine can run come
/// with their rows.
#[test]
fn every_operator_of_version_1_is_read_whole() {
    let database = Database::open(format!("{FOLDER}/v0_2/depot")).unwrap();
    let planner = database.planner().unwrap().build().unwrap();
    for line in include_str!("v0_2/operators.jsonl").lines() {
        let case: serde_json::Value = serde_json::from_str(line).unwrap();
        let sql = &case["sql"];
        let plan = KeptPlan::deserialize(&case["plan"], &database)
            .unwrap_or_else(|error| panic!("{sql}: {error}"));
        assert_eq!(serde_json::json!(plan), case["plan"], "{sql}");
        if case["cells"].is_null() {
            continue;
        }
        let mut cx = planner.context();
        let mut query = plan.open(&cx).unwrap();
        if !cx.original(query.plan).class().is_physical() {
            query = query.with_plan(rules::optimize(&planner, &mut cx, &query).unwrap().plan());
        }
        let values = vec![Value::Int(2); query.parameters().len()];
        let rows = database.executor().run_with(&cx, &query, &values).unwrap();
        let cells = Vec::from_iter(rows.iter().flatten().map(Value::to_string));
        assert_eq!(serde_json::json!(cells), case["cells"], "{sql}");
    }
}

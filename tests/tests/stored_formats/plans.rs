//! Stored plans.

use rules::kept::KeptPlan;
use rules::scalar::Value;

use crate::model;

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

//! Nothing unknown is lost or changed, and old plans stay old.

use ruleplan_substrait::Optimizer;
use serde_json::{Value, json};

use crate::plans::*;

fn detail() -> Value {
    json!({"@type": "type.example.com/Sample", "value": {"share": 0.5}})
}

#[test]
fn a_plan_without_a_better_form_comes_back_byte_for_byte() {
    let plan = plan(join("INNER", read("a", 100), read("b", 10), equal(0, 2)), 4);
    let text = format!("\u{feff}{plan:#}").replace('\n', "\r\n");
    let result = Optimizer::default()
        .optimize(text.as_bytes(), None)
        .unwrap();
    assert!(!result.is_changed && result.bytes == text.as_bytes());
}

#[test]
fn a_foreign_function_is_no_equality() {
    let rel = filter(
        cross(read("a", 0), read("b", 0)),
        call(FOREIGN, &[field(0), field(2)]),
    );
    assert!(!run(&Optimizer::default(), &plan(rel, 4)).is_changed);
}

#[test]
fn a_call_keeps_its_options() {
    let mut condition = call("gt", &[field(1), int(3)]);
    let options = json!([{"name": "collation", "preference": ["odd"]}]);
    condition["scalarFunction"]["options"] = options.clone();
    let result = optimized(&plan(filter(product(), condition), 4));
    assert_eq!(outline(&result), "filter[$3 > 3](inner[$0 = $2](b, a))");
    assert!(contains(&result, &options));
}

#[test]
fn the_input_of_an_extension_is_optimized() {
    let extension = json!({"extensionSingle": {"input": product(), "detail": detail()}});
    let above = filter(cross(extension, read("c", 5)), equal(0, 9));
    let result = optimized(&plan(above, 11));
    // How many columns it has is unknown, so nothing above it can move.
    assert_eq!(
        outline(&result),
        "filter[$0 = $9](cross(extensionSingle(inner[$0 = $2](b, a)), c))"
    );
    assert!(contains(&result, &detail()));
}

#[test]
fn an_extension_with_an_emit_takes_part_in_joins() {
    let leaf =
        json!({"extensionLeaf": {"common": {"emit": {"outputMapping": [3]}}, "detail": detail()}});
    let all = cross(leaf.clone(), cross(read("a", 0), read("b", 0)));
    let result = optimized(&plan(filter(all, equal(1, 3)), 5));
    assert_eq!(
        outline(&result),
        "cross(extensionLeaf(), inner[$0 = $2](a, b))"
    );
    assert!(contains(&result, &leaf));
}

/// Each object of a plan in turn gets a field from a later release.
#[test]
fn an_unknown_field_survives_wherever_it_is() {
    fn pointers(value: &Value, at: String, found: &mut Vec<String>) {
        match value {
            Value::Object(fields) => {
                fields
                    .iter()
                    .for_each(|(key, field)| pointers(field, format!("{at}/{key}"), found));
                found.push(at);
            }
            Value::Array(items) => {
                items
                    .iter()
                    .zip(0..)
                    .for_each(|(item, n)| pointers(item, format!("{at}/{n}"), found));
            }
            _ => {}
        }
    }
    let measure = json!({"measure": {"functionReference": anchor("sum"), "arguments": [{"value": field(1)}]}});
    let grouped = json!({"aggregate": {
        "input": filter(product(), call("or", &[call("gt", &[field(1), int(3)]), equal(1, 3)])),
        "groupingExpressions": [field(2)],
        "groupings": [{"expressionReferences": [0]}],
        "measures": [measure],
    }});
    let (plan, mut all) = (
        plan(project(grouped, &[int(7), field(1)], &[2, 3]), 2),
        Vec::new(),
    );
    pointers(&plan, String::new(), &mut all);
    let (optimizer, later, mut changed) = (Optimizer::default(), json!({"deep": [1, {}]}), 0);
    for pointer in &all {
        let mut plan = plan.clone();
        plan.pointer_mut(pointer).unwrap()["later"] = later.clone();
        let result = run(&optimizer, &plan);
        assert!(
            contains(&parsed(&result), &later),
            "it is lost at {pointer}"
        );
        changed += usize::from(result.is_changed);
    }
    assert!(
        changed > all.len() / 2,
        "only {changed} of {} were optimized",
        all.len()
    );
}

#[test]
fn a_relation_with_an_advanced_extension_stays() {
    for extension in [
        json!({"optimization": [detail()]}),
        json!({"optimization": detail()}),
        json!({"enhancement": detail()}),
    ] {
        let mut rel = filter(product(), call("gt", &[field(1), int(3)]));
        rel["filter"]["advancedExtension"] = extension.clone();
        let result = optimized(&plan(rel, 4));
        assert_eq!(outline(&result), "filter[$1 > 3](inner[$0 = $2](b, a))");
        assert_eq!(root(&result)["filter"]["advancedExtension"], extension);
    }
}

#[test]
fn a_plan_with_an_enhancement_stays() {
    let mut plan = plan(product(), 4);
    plan["advancedExtensions"] = json!({"enhancement": detail()});
    let result = run(&Optimizer::default(), &plan);
    assert!(!result.is_changed && result.notes[0].contains("enhancement"));
}

#[test]
fn a_filter_does_not_pass_an_old_fetch() {
    let fetch = json!({"fetch": {"input": product(), "offset": "2", "count": "5"}});
    let result = optimized(&plan(filter(fetch, call("gt", &[field(1), int(3)])), 4));
    assert_eq!(
        outline(&result),
        "filter[$1 > 3](fetch(inner[$0 = $2](b, a)))"
    );
    let fetch = &root(&result)["filter"]["input"]["fetch"];
    assert_eq!(
        (&fetch["offset"], &fetch["count"]),
        (&json!("2"), &json!("5"))
    );
}

#[test]
fn an_old_plan_gets_old_declarations_and_groupings() {
    let negated = call("not", &[call("gt", &[field(1), int(3)])]);
    let grouped = json!({"aggregate": {"input": filter(product(), negated), "groupings": [{"groupingExpressions": [field(1)]}]}});
    let text = plan(grouped, 1)
        .to_string()
        .replace("Urn", "Uri")
        .replace("\"urn\"", "\"uri\"");
    let text = ["comparison", "boolean", "arithmetic"]
        .iter()
        .fold(text, |text, file| {
            text.replace(
                &format!("extension:io.substrait:functions_{file}"),
                &format!("/functions_{file}.yaml"),
            )
        });
    let old: Value = serde_json::from_str(&text).unwrap();
    let result = optimized(&old);
    assert_eq!(
        outline(&result),
        "aggregate(inner[$0 = $1](aggregate(b), filter[lte($1, 3)](a)))"
    );
    let added = json!({"extensionUriReference": 1, "functionAnchor": 8, "name": "lte:any_any"});
    assert_eq!(result["extensions"][8]["extensionFunction"], added);
    assert_eq!(result["extensionUris"], old["extensionUris"]);
    assert!(
        !result.to_string().contains("Urn") && !result.to_string().contains("expressionReferences")
    );
}

#[test]
fn a_reference_has_the_columns_of_its_tree() {
    let shared = json!({"reference": {"subtreeOrdinal": 0}});
    let mut plan = plan(filter(cross(shared, read("c", 5)), equal(0, 4)), 6);
    plan["relations"]
        .as_array_mut()
        .unwrap()
        .insert(0, json!({"rel": product()}));
    let mut result = optimized(&plan);
    let first = result["relations"].as_array_mut().unwrap().remove(0);
    assert!(first["rel"]["project"]["input"]["join"].is_object());
    assert_eq!(outline(&result), "inner[$0 = $4](reference(), c)");
}

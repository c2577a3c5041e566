//! Both encodings, against the code that is generated from Substrait's schema.

use prost::Message;
use ruleplan_substrait::{Error, Format, Optimizer};
use serde_json::{Value, json};
use substrait_prost::Plan;

use crate::plans::*;

fn converted(bytes: &[u8], format: Format) -> Result<Vec<u8>, Error> {
    let optimizer = Optimizer::default().with_time_limit(Default::default());
    Ok(optimizer
        .with_output_format(format)
        .optimize(bytes, None)?
        .bytes)
}

pub fn protobuf(plan: &Value) -> Vec<u8> {
    converted(plan.to_string().as_bytes(), Format::Protobuf).unwrap()
}

#[test]
fn every_kind_of_value_survives_both_ways() {
    let literals = json!([
        {"boolean": false}, {"i32": -7}, {"i64": "-9223372036854775808"}, {"fp32": 0.1},
        {"fp64": 5e-324}, {"fp64": "-Infinity"}, {"fp64": "NaN"}, {"string": "é\"\n"},
        {"binary": "+/8="}, {"varChar": {"value": "x", "length": 4294967295_u32}},
    ]);
    let expressions = literals
        .as_array()
        .unwrap()
        .iter()
        .map(|one| json!({"literal": one}));
    let plan = plan(
        project(read("a", 3), &Vec::from_iter(expressions), &[0, 11]),
        2,
    );
    let bytes = protobuf(&plan);
    let generated = format!("{:?}", Plan::decode(&*bytes).unwrap());
    for value in [
        "I32(-7)",
        "I64(-9223372036854775808)",
        "Fp32(0.1)",
        "Fp64(5e-324)",
        "Fp64(-inf)",
        "[251, 255]",
        "[0, 11]",
    ] {
        assert!(generated.contains(value), "{value} is not in {generated}");
    }
    let back: Value = serde_json::from_slice(&converted(&bytes, Format::Json).unwrap()).unwrap();
    assert_eq!(back, plan);
}

#[test]
fn the_other_spellings_of_json_mean_the_same() {
    let usual = plan(product(), 4);
    let text = usual
        .to_string()
        .replace("baseSchema", "base_schema")
        .replace("\"NULLABILITY_REQUIRED\"", "2");
    let text = text
        .replace("\"field\":2", "\"field\":\"2\",\"child\":null")
        .replace("\"field\":0", "\"field\":0e0");
    assert_eq!(
        optimized(&serde_json::from_str(&text).unwrap()),
        optimized(&usual)
    );
}

#[test]
fn protobuf_is_optimized_as_json_is() {
    let plan = plan(product(), 4);
    // The generated code leaves out fields that are zero.
    let bytes = Plan::decode(&*protobuf(&plan)).unwrap().encode_to_vec();
    let result = Optimizer::default().optimize(&bytes, None).unwrap();
    assert!(result.is_changed);
    assert_eq!(
        Plan::decode(&*result.bytes),
        Plan::decode(&*protobuf(&optimized(&plan)))
    );
}

#[test]
fn an_unknown_field_stays_in_its_format() {
    let later = b"\xfa\x07\x05later";
    let bytes = [&*protobuf(&plan(product(), 4)), later].concat();
    let result = Optimizer::default().optimize(&bytes, None).unwrap();
    assert!(result.is_changed && result.bytes.ends_with(later));
    let error = converted(&bytes, Format::Json).unwrap_err().to_string();
    assert_eq!(
        error,
        "cannot convert the unknown field 127 of a substrait.Plan to the other format"
    );
}

#[test]
fn an_unknown_value_of_an_enum_is_shown() {
    let text = r#"{"relations": [{"rel": {"join": {"type": "inner"}}}]}"#;
    let error = converted(text.as_bytes(), Format::Protobuf).unwrap_err();
    assert!(error.to_string().contains(r#"`type: "inner"`"#), "{error}");
}

#[test]
fn protobuf_that_starts_like_json_is_read() {
    let mut plan = plan(product(), 4);
    plan["extensionUris"] = json!([{"uri": "u".repeat(121)}]);
    let bytes = protobuf(&plan);
    assert!(bytes.starts_with(b"\n{"));
    assert!(
        Optimizer::default()
            .optimize(&bytes, None)
            .unwrap()
            .is_changed
    );
}

#[test]
fn a_result_is_no_deeper_than_consumers_read() {
    let optimizer = Optimizer::default();
    let (mut changed, mut left) = (0, 0);
    for sorts in 40..=44 {
        // The projection that restores the order of the columns adds two levels.
        let joined = join("INNER", read("a", 1), read("b", 100), equal(0, 2));
        let mut text = plan(json!("REL"), 4).to_string();
        let rel = "{\"sort\":{\"input\":".repeat(sorts) + &joined.to_string() + &"}}".repeat(sorts);
        text = text.replace("\"REL\"", &rel);
        let bytes = converted(text.as_bytes(), Format::Protobuf).unwrap();
        if Plan::decode(&*bytes).is_ok() {
            let result = optimizer.optimize(&bytes, None).unwrap();
            assert!(Plan::decode(&*result.bytes).is_ok(), "{sorts} sorts");
            *(if result.is_changed {
                &mut changed
            } else {
                &mut left
            }) += 1;
        }
    }
    assert!(changed > 0 && left > 0, "{changed} changed and {left} left");
}

//! Bad input gets an error that names the fault.

use ruleplan_substrait::{Error, MAX_BYTES, Optimizer};
use serde_json::json;

use crate::formats::protobuf;
use crate::plans::*;

const MAX_NESTING: usize = 4_000;

fn error(bytes: impl AsRef<[u8]>) -> String {
    Optimizer::default()
        .optimize(bytes.as_ref(), None)
        .unwrap_err()
        .to_string()
}

#[test]
fn what_is_no_plan() {
    let whole = protobuf(&plan(product(), 4));
    for (input, reason) in [
        (&b" \n"[..], "the input is empty"),
        (b"{}", "it has no `relations`"),
        (
            b"[]",
            "a substrait.Plan must be an object at line 1 column 1",
        ),
        (
            b"{\"relations\": [",
            "bad JSON: EOF while parsing a list at line 1 column 15",
        ),
        (
            b"{\n\"relations\": 3}",
            "`relations` of a substrait.Plan has the wrong type or is out of range at line 2",
        ),
        (
            br#"{"relations": [{"rel": {}, "root": {}}]}"#,
            "has `root` after `rel`",
        ),
        (b"\xff\xfe{\0}\0", "UTF-16"),
        (b"SELECT * FROM t", "it is text, but not a JSON object"),
        (b"relations { root {} }\n", "it is text, but not a JSON"),
        (
            b"\x89PNG\r\n",
            "the protobuf of a substrait.Plan is cut off or damaged",
        ),
        (
            b"\x18\x01",
            "the field `relations` of a substrait.Plan has the wrong type",
        ),
        (&whole[..whole.len() / 2], "cut off or damaged"),
    ] {
        let error = error(input);
        assert!(
            error.starts_with("not a Substrait plan: ") && error.contains(reason),
            "{error}"
        );
    }
}

#[test]
fn what_is_no_valid_plan() {
    let table = || read("a", 0);
    let undeclared = json!({"scalarFunction": {"functionReference": 99}});
    let uneven = json!({"set": {"inputs": [table(), product()], "op": "SET_OP_UNION_ALL"}});
    for (rel, reason) in [
        (json!({}), "a relation is empty"),
        (
            json!({"filter": {"input": table()}}),
            "a relation `filter` has no `condition`",
        ),
        (filter(table(), json!({})), "an expression is empty"),
        (
            filter(table(), equal(0, 2)),
            "field 2 is read from a row of 2 fields",
        ),
        (
            filter(table(), equal(-1, 0)),
            "field -1 is read from a row of 2 fields",
        ),
        (
            project(table(), &[int(1)], &[0, 3]),
            "field 3 is read from a row of 3 fields",
        ),
        (
            filter(table(), undeclared),
            "no function is declared with the anchor 99",
        ),
        (uneven, "the inputs of a set operation have 2 and 4 columns"),
        (product(), "the root has 2 names for 4 columns"),
    ] {
        assert_eq!(
            error(plan(rel, 2).to_string()),
            format!("invalid Substrait plan: {reason}")
        );
    }
}

/// JSON with `count` levels of `open` and `close` around `inner`, in the place of `HERE`.
fn nested(
    outer: serde_json::Value,
    (open, close): (&str, &str),
    inner: serde_json::Value,
    count: usize,
) -> String {
    outer.to_string().replace(
        "\"HERE\"",
        &(open.repeat(count) + &inner.to_string() + &close.repeat(count)),
    )
}

#[test]
fn the_deepest_plans_are_optimized_and_deeper_ones_refused() {
    let filter_level = format!("{{\"filter\":{{\"condition\":{},\"input\":", equal(1, 3));
    let or_level = format!(
        "{{\"scalarFunction\":{{\"functionReference\":{},\"arguments\":[{{\"value\":{}}},{{\"value\":",
        anchor("or"),
        equal(1, 3)
    );
    let exists_level = format!(
        "{{\"filter\":{{\"input\":{},\"condition\":{{\"subquery\":{{\"setPredicate\":{{\"tuples\":",
        read("c", 1)
    );
    let cast_level = "{\"cast\":{\"type\":{\"bool\":{}},\"input\":";
    let (in_root, in_filter) = (
        || plan(json!("HERE"), 0),
        || plan(filter(product(), json!("HERE")), 4),
    );
    let optimizer = Optimizer::default().with_time_limit(std::time::Duration::from_secs(600));
    for (outer, level, inner, messages) in [
        (in_root(), (&*filter_level, "}}"), product(), 2),
        (in_root(), (&*exists_level, "}}}}}"), product(), 5),
        (in_filter(), (&*or_level, "}]}}"), equal(0, 1), 3),
        (in_filter(), (cast_level, "}}"), equal(0, 1), 2),
    ] {
        let run = |count| {
            optimizer.optimize(
                nested(outer.clone(), level, inner.clone(), count).as_bytes(),
                None,
            )
        };
        let result = run((MAX_NESTING - 30) / messages).unwrap();
        assert!(
            result.is_changed || result.notes[0].contains("nested more than"),
            "{:?}",
            result.notes
        );
        assert!(matches!(run(MAX_NESTING), Err(Error::TooDeep)));
    }
}

#[test]
fn deep_protobuf_and_huge_input_are_refused() {
    // Back to front: a plan, an entry of its relations, and then a relation and a filter in turn.
    let mut reversed = Vec::new();
    for tag in std::iter::repeat_n(0x12, 100_000).chain([0x0a, 0x1a]) {
        let mut header = vec![tag];
        prost::encoding::encode_varint(reversed.len() as u64, &mut header);
        reversed.extend(header.into_iter().rev());
    }
    reversed.reverse();
    assert_eq!(
        error(reversed),
        "the plan is nested more than 4000 messages deep"
    );
    assert_eq!(
        error(vec![0; MAX_BYTES + 1]),
        "the plan is larger than 64 MiB"
    );
}

#[test]
fn a_wide_relation_cannot_be_repeated_without_end() {
    let reference = |tree: usize| json!({"reference": {"subtreeOrdinal": tree}});
    let doubled = (0..13).map(|tree| cross(reference(tree), reference(tree)));
    let repeated = std::iter::repeat_n(reference(13), 200);
    let trees = [read("t", 1)].into_iter().chain(doubled).chain(repeated);
    let trees = Vec::from_iter(trees.map(|rel| json!({"rel": rel})));
    assert_eq!(
        error(json!({"relations": trees}).to_string()),
        "the relations of the plan output more than 2000000 fields in all"
    );
}

#[test]
fn no_damage_causes_a_panic() {
    let computed = project(product(), &[call("divide", &[int(10), field(1)])], &[4, 0]);
    let plan = plan(join("LEFT", computed, read("c", 7), equal(1, 2)), 4);
    let (optimizer, mut random) = (Optimizer::default(), fastrand::Rng::with_seed(1));
    let (mut accepted, mut refused) = (0, 0);
    for whole in [protobuf(&plan), plan.to_string().into_bytes()] {
        for _ in 0..400 {
            let (mut bytes, at) = (whole.clone(), random.usize(..whole.len()));
            bytes[at] ^= 1 << random.u8(..8);
            match optimizer.optimize(&bytes, None) {
                Ok(result) => {
                    assert!(
                        result.notes.iter().all(|note| !note.contains("panicked")),
                        "byte {at}"
                    );
                    assert!(optimizer.optimize(&result.bytes, None).is_ok(), "byte {at}");
                    accepted += 1;
                }
                Err(_) => refused += 1,
            }
        }
    }
    assert!(
        accepted > 100 && refused > 100,
        "{accepted} accepted and {refused} refused"
    );
}

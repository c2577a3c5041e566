//! Builds plans as JSON, and outlines them.

use ruleplan_substrait::{Optimized, Optimizer};
use serde_json::{Value, json};

/// Each has its position here as its anchor.
const FUNCTIONS: [(&str, u32); 8] = [
    ("equal:any_any", 1),
    ("gt:any_any", 1),
    ("and:bool", 2),
    ("or:bool", 2),
    ("not:bool", 2),
    ("divide:i32_i32", 3),
    ("sum:i32", 3),
    ("equal:i32_i32", 4),
];
/// A function of another extension, with the name of a standard one.
pub const FOREIGN: &str = "equal:i32_i32";

/// A plan whose root has `width` columns.
pub fn plan(rel: Value, width: usize) -> Value {
    let urns = [
        "io.substrait:functions_comparison",
        "io.substrait:functions_boolean",
        "io.substrait:functions_arithmetic",
        "com.example:fuzzy",
    ];
    let urns = urns
        .iter()
        .zip(1..)
        .map(|(urn, at)| json!({"extensionUrnAnchor": at, "urn": format!("extension:{urn}")}));
    let functions = FUNCTIONS.iter().zip(0..).map(|((name, urn), at)| {
        json!({"extensionFunction": {"extensionUrnReference": urn, "functionAnchor": at, "name": name}})
    });
    let names = Vec::from_iter((0..width).map(|at| format!("out{at}")));
    json!({
        "extensionUrns": Vec::from_iter(urns),
        "extensions": Vec::from_iter(functions),
        "relations": [{"root": {"input": rel, "names": names}}],
    })
}

/// A table of two required integers. Zero rows stand for an unknown size.
pub fn read(name: &str, rows: u32) -> Value {
    let int = json!({"i32": {"nullability": "NULLABILITY_REQUIRED"}});
    json!({"read": {
        "common": {"hint": {"stats": {"rowCount": f64::from(rows)}}},
        "baseSchema": {"names": ["k", "v"], "struct": {"types": [int, int]}},
        "namedTable": {"names": [name]},
    }})
}

pub fn filter(input: Value, condition: Value) -> Value {
    json!({"filter": {"input": input, "condition": condition}})
}

pub fn project(input: Value, expressions: &[Value], emit: &[usize]) -> Value {
    json!({"project": {"common": {"emit": {"outputMapping": emit}}, "input": input, "expressions": expressions}})
}

pub fn cross(left: Value, right: Value) -> Value {
    json!({"cross": {"left": left, "right": right}})
}

pub fn join(kind: &str, left: Value, right: Value, on: Value) -> Value {
    json!({"join": {"type": format!("JOIN_TYPE_{kind}"), "left": left, "right": right, "expression": on}})
}

/// A relation of four columns that is sure to be rewritten, to `inner[$0 = $2](b, a)`.
pub fn product() -> Value {
    filter(cross(read("a", 10), read("b", 1000)), equal(0, 2))
}

pub fn field(position: i64) -> Value {
    json!({"selection": {"directReference": {"structField": {"field": position}}, "rootReference": {}}})
}

pub fn int(value: i32) -> Value {
    json!({"literal": {"i32": value}})
}

pub fn anchor(name: &str) -> usize {
    FUNCTIONS
        .iter()
        .position(|(own, _)| own.starts_with(name))
        .expect(name)
}

pub fn call(name: &str, arguments: &[Value]) -> Value {
    let arguments = Vec::from_iter(arguments.iter().map(|value| json!({"value": value})));
    let mut call = json!({"functionReference": anchor(name), "arguments": arguments});
    if name == "divide" {
        call["outputType"] = json!({"i32": {"nullability": "NULLABILITY_REQUIRED"}});
    }
    json!({"scalarFunction": call})
}

pub fn equal(left: i64, right: i64) -> Value {
    call("equal", &[field(left), field(right)])
}

pub fn run(optimizer: &Optimizer, plan: &Value) -> Optimized {
    optimizer
        .optimize(plan.to_string().as_bytes(), None)
        .unwrap()
}

pub fn parsed(optimized: &Optimized) -> Value {
    serde_json::from_slice(&optimized.bytes).unwrap()
}

pub fn optimized(plan: &Value) -> Value {
    let optimized = run(&Optimizer::default(), plan);
    assert_eq!(optimized.notes, [""; 0]);
    parsed(&optimized)
}

pub fn root(plan: &Value) -> &Value {
    &plan["relations"][0]["root"]["input"]
}

/// Whether `part` is somewhere in `whole`.
pub fn contains(whole: &Value, part: &Value) -> bool {
    whole == part
        || match whole {
            Value::Array(items) => items.iter().any(|item| contains(item, part)),
            Value::Object(fields) => fields.values().any(|field| contains(field, part)),
            _ => false,
        }
}

/// The plan's relations on one line, without the projections that only pick fields.
pub fn outline(plan: &Value) -> String {
    Outline(plan).rel(root(plan))
}

struct Outline<'a>(&'a Value);

fn choice(value: &Value) -> (&str, &Value) {
    let (name, body) = value.as_object().unwrap().iter().next().unwrap();
    (name, body)
}

fn items(value: &Value) -> &[Value] {
    match value {
        Value::Array(items) => items,
        Value::Null => &[],
        single => std::slice::from_ref(single),
    }
}

impl Outline<'_> {
    fn rel(&self, rel: &Value) -> String {
        let (kind, body) = choice(rel);
        let inputs = ["input", "left", "right", "inputs"]
            .iter()
            .flat_map(|name| items(&body[name]));
        let inputs = Vec::from_iter(inputs.map(|input| self.rel(input))).join(", ");
        let expressions = ["condition", "expression", "expressions"]
            .iter()
            .flat_map(|name| items(&body[name]));
        let expressions = Vec::from_iter(expressions.map(|one| self.expression(one)));
        let name = body["type"].as_str().map_or(kind.to_owned(), |kind| {
            kind["JOIN_TYPE_".len()..].to_lowercase()
        });
        match kind {
            "read" => body["namedTable"]["names"][0]
                .as_str()
                .unwrap_or("values")
                .to_owned(),
            "project"
                if items(&body["expressions"])
                    .iter()
                    .all(|one| choice(one).0 == "selection") =>
            {
                inputs
            }
            _ if expressions.is_empty() => format!("{name}({inputs})"),
            _ => format!("{name}[{}]({inputs})", expressions.join(", ")),
        }
    }

    fn expression(&self, expression: &Value) -> String {
        match choice(expression) {
            ("selection", body) => {
                let outer = if body["outerReference"].is_null() {
                    ""
                } else {
                    "outer "
                };
                format!(
                    "{outer}${}",
                    body["directReference"]["structField"]["field"]
                )
            }
            ("literal", body) => choice(body).1.to_string(),
            ("cast", body) => format!("cast({})", self.expression(&body["input"])),
            ("subquery", body) => format!("exists({})", self.rel(&body["setPredicate"]["tuples"])),
            ("scalarFunction", body) => {
                let mut declared = items(&self.0["extensions"])
                    .iter()
                    .map(|one| &one["extensionFunction"]);
                let own = declared.find(|one| one["functionAnchor"] == body["functionReference"]);
                let name = own.unwrap()["name"].as_str().unwrap();
                let arguments = Vec::from_iter(
                    items(&body["arguments"])
                        .iter()
                        .map(|one| self.expression(&one["value"])),
                );
                match name {
                    FOREIGN => format!("foreign({})", arguments.join(", ")),
                    "equal:any_any" => arguments.join(" = "),
                    "gt:any_any" => arguments.join(" > "),
                    _ => format!(
                        "{}({})",
                        name.split(':').next().unwrap(),
                        arguments.join(", ")
                    ),
                }
            }
            (other, _) => other.to_owned(),
        }
    }
}

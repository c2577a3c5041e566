//! The operators and functions that `JSONB` has, and `JSON` lacks.

use super::{JSONB, Jsonb, Node};
use crate::scalar::types::Collected;
use crate::scalar::types::json::access::{position, step};
use crate::scalar::types::{Computed, elements, exactly, int, text};
use crate::scalar::{CustomAggregate, DataType, EvalError, Function, Functions, Signature, Value};

const TEXT: DataType = DataType::TEXT;

fn node(arg: &Value) -> Result<&Node, EvalError> {
    Ok(&arg.downcast::<Jsonb>()?.0)
}

pub(super) fn register(functions: &mut Functions) {
    for function in tests().into_iter().chain(constructors()) {
        functions.add_overload(function);
    }
    let form = [Signature::computed(|types| of_any(types.get(..1)?))];
    functions.add_aggregate(CustomAggregate::new("jsonb_agg", form, || {
        Collected::new(array_of)
    }));
}

fn tests() -> [Function; 5] {
    let test = |name, right, holds: fn(&Node, &Value) -> Result<bool, EvalError>| {
        let form = [Signature::new([JSONB, right], DataType::Boolean)];
        Function::new(name, form, move |args| {
            let [left, right] = exactly(args)?;
            Ok(holds(node(left)?, right)?.into())
        })
        .never_failing()
        .respecting_equality()
    };
    [
        test("@>", JSONB, |whole, part| Ok(includes(whole, node(part)?))),
        test("<@", JSONB, |part, whole| Ok(includes(node(whole)?, part))),
        test("?", TEXT, |node, key| Ok(has_key(node, text(key)?))),
        test("?|", TEXT.array(), |node, keys| {
            Ok(strings(keys).any(|key| has_key(node, key)))
        }),
        test("?&", TEXT.array(), |node, keys| {
            Ok(strings(keys).all(|key| has_key(node, key)))
        }),
    ]
}

fn strings(array: &Value) -> impl Iterator<Item = &str> {
    elements(array).iter().filter_map(Value::as_text)
}

/// Only at the top does an array contain a bare scalar.
fn includes(whole: &Node, part: &Node) -> bool {
    match part.is_scalar() {
        true => whole.elements().contains(part),
        false => contains(whole, part),
    }
}

fn contains(whole: &Node, part: &Node) -> bool {
    match (whole, part) {
        (Node::Object(_), Node::Object(members)) => members
            .iter()
            .all(|(key, part)| whole.member(key).is_some_and(|whole| contains(whole, part))),
        (Node::Array(wholes), Node::Array(parts)) => parts
            .iter()
            .all(|part| wholes.iter().any(|whole| contains(whole, part))),
        _ => whole == part,
    }
}

fn is_string(node: &Node, sought: &str) -> bool {
    matches!(node, Node::String(text) if **text == *sought)
}

fn has_key(node: &Node, key: &str) -> bool {
    node.member(key).is_some() || node.elements().iter().any(|node| is_string(node, key))
}

fn of_any(types: &[DataType]) -> Option<Signature> {
    let typed = |found: &DataType| match found {
        DataType::Null => TEXT,
        other => *other,
    };
    let parameters: Vec<_> = types.iter().map(typed).collect();
    Some(Signature::new(parameters, JSONB))
}

fn constructors() -> [Function; 7] {
    let by_key = || [TEXT, DataType::Integer].map(|key| Signature::new([JSONB, key], JSONB));
    let one = Signature::computed(|types| of_any(types.get(..1)?));
    let pairs = Signature::computed(|types| of_any(&types[..types.len() / 2 * 2]));
    let json_pairs = Signature::computed(|types| {
        let pairs = of_any(&types[..types.len() / 2 * 2])?;
        Some(Signature::new(pairs.parameters, super::JSON))
    });
    [
        Function::new("[]", by_key(), |args| {
            let [document, key] = exactly(args)?;
            Ok(step(document.downcast::<Jsonb>()?, &key.to_string()).into())
        })
        .never_failing(),
        Function::new("||", [Signature::new([JSONB; 2], JSONB)], concatenate).growing(),
        Function::new("-", by_key(), remove),
        Function::new("to_jsonb", [one], |args| {
            let [value] = exactly(args)?;
            Node::of(value)?.into_value()
        })
        .growing(),
        Function::new("jsonb_build_array", [Signature::computed(of_any)], array_of)
            .with_strictness(false)
            .growing(),
        Function::new("json_build_object", [json_pairs], json_object_of)
            .with_strictness(false)
            .growing(),
        Function::new("jsonb_build_object", [pairs], object_of)
            .with_strictness(false)
            .growing(),
    ]
}

fn concatenate(args: &[Value]) -> Computed {
    let [left, right] = exactly(args)?;
    match (node(left)?, node(right)?) {
        (Node::Object(left), Node::Object(right)) => Node::object([&**left, right].concat()),
        (left, right) => Node::Array([left.elements(), right.elements()].concat().into()),
    }
    .into_value()
}

fn remove(args: &[Value]) -> Computed {
    let [document, removed] = exactly(args)?;
    match (node(document)?, removed) {
        (Node::Object(members), Value::Text(key)) => {
            let kept = members.iter().filter(|(name, _)| name != key);
            Node::Object(kept.cloned().collect())
        }
        (Node::Array(elements), Value::Text(text)) => {
            let kept = elements.iter().filter(|node| !is_string(node, text));
            Node::Array(kept.cloned().collect())
        }
        (Node::Array(elements), index) => {
            let mut kept = elements.to_vec();
            if let Some(at) = position(int(index)?, kept.len()) {
                kept.remove(at);
            }
            Node::Array(kept.into())
        }
        (other, _) => {
            let message = format!("cannot delete {} from {other}", removed.as_sql());
            return Err(EvalError::other(message));
        }
    }
    .into_value()
}

fn array_of(values: &[Value]) -> Computed {
    Node::Array(values.iter().map(Node::of).collect::<Result<_, _>>()?).into_value()
}

fn member_of([key, value]: &[Value; 2]) -> Result<super::Member, EvalError> {
    let is_json = [JSONB, super::JSON].contains(&key.data_type());
    let name = match Node::of(key)? {
        Node::String(name) if !is_json => name,
        Node::Number(_) | Node::Boolean(_) if !is_json => key.to_string().into(),
        _ => {
            let message = format!("{} cannot be the key of an object", key.as_sql());
            return Err(EvalError::other(message));
        }
    };
    Ok((name, Node::of(value)?))
}

fn object_of(args: &[Value]) -> Computed {
    let members = args.as_chunks().0.iter().map(member_of);
    Node::object(members.collect::<Result<_, _>>()?).into_value()
}

/// Unlike `JSONB`, it keeps the keys in their order, and a `JSON` value as it is written.
fn json_object_of(args: &[Value]) -> Computed {
    let member = |pair: &[Value; 2]| {
        let (name, node) = member_of(pair)?;
        let value = match (&pair[1], node) {
            (json, _) if json.data_type() == super::JSON => json.to_string(),
            (Value::Array(_), Node::Array(items)) => {
                let items: Vec<_> = items.iter().map(Node::to_string).collect();
                format!("[{}]", items.join(","))
            }
            (_, node) => node.to_string(),
        };
        Ok(format!("{} : {value}", Node::String(name)))
    };
    let members = args.as_chunks().0.iter().map(member);
    let members: Vec<_> = members.collect::<Result<_, EvalError>>()?;
    Value::parse(&format!("{{{}}}", members.join(", ")), super::JSON)
}

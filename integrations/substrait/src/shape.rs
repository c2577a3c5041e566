//! The columns of each kind of relation. Nothing above a relation can be rewritten unless their
//! number is sure, because expressions read them by position.

use rustc_hash::FxHashSet;

use crate::error::{Result, invalid};
use crate::facts::Scope;
use crate::functions::Functions;
use crate::message::{Message, Value};
use crate::references::field_at;
use crate::types::{Class, Type, columns_of};

/// A wider relation counts as unknown. Joins of references could double the width at each step.
const MAX_COLUMNS: usize = 20_000;

/// The numbers of `JoinRel.JoinType`.
pub(crate) mod join_type {
    pub(crate) const INNER: i64 = 1;
    pub(crate) const OUTER: i64 = 2;
    pub(crate) const LEFT: i64 = 3;
    pub(crate) const RIGHT: i64 = 4;
    pub(crate) const LEFT_SEMI: i64 = 5;
    pub(crate) const LEFT_ANTI: i64 = 6;
    pub(crate) const LEFT_SINGLE: i64 = 7;
    pub(crate) const RIGHT_SEMI: i64 = 8;
    pub(crate) const RIGHT_ANTI: i64 = 9;
    pub(crate) const RIGHT_SINGLE: i64 = 10;
    pub(crate) const LEFT_MARK: i64 = 11;
    pub(crate) const RIGHT_MARK: i64 = 12;
}

pub(crate) const UNION_DISTINCT: i64 = 5;
pub(crate) const UNION_ALL: i64 = 6;

/// The fields of a relation that hold its inputs.
pub(crate) const INPUTS: [&str; 5] = ["input", "inputs", "left", "right", "view_definition"];

/// Fails if a relation lacks a field that it cannot do without.
pub(crate) fn check_required(kind: &str, body: &Message) -> Result<()> {
    let required: &[&str] = match kind {
        "read" => &["base_schema"],
        "filter" => &["input", "condition"],
        "project" | "aggregate" | "sort" | "fetch" | "top_n" | "window" => &["input"],
        "join" | "cross" | "hash_join" | "merge_join" | "nested_loop_join" => &["left", "right"],
        "set" => &["inputs"],
        _ => &[],
    };
    match required.iter().find(|name| !body.has(name)) {
        Some(name) if !body.has_unknown() => {
            invalid(format!("a relation `{kind}` has no `{name}`"))
        }
        _ => Ok(()),
    }
}

/// Whether a part that we do not know may change what the relation does.
pub(crate) fn is_altered(body: &Message) -> bool {
    body.has_unknown() || body.at(&["advanced_extension", "enhancement"]).is_some()
}

/// The columns of a relation before its `emit`, given those of its inputs.
pub(crate) fn direct_columns(
    functions: &Functions,
    (kind, body): (&str, &Message),
    inputs: &[&[Type]],
) -> Result<Option<Vec<Type>>> {
    if is_altered(body) {
        return Ok(None);
    }
    let row = inputs.concat();
    let scope = Scope {
        functions,
        row: &row,
    };
    let type_of = |expression| Ok(scope.facts(expression)?.result);
    let keys = body.messages("sorts").flat_map(|key| key.messages("expr"));
    for expression in body
        .messages("condition")
        .chain(body.messages("expression"))
        .chain(keys)
    {
        if kind != "update" {
            type_of(expression)?;
        }
    }
    let columns = match (kind, inputs) {
        ("read", _) => read_columns(body)?,
        ("filter" | "sort" | "fetch" | "top_n" | "cross", _) => Some(row.clone()),
        ("project", _) => {
            let added = body.messages("expressions").map(type_of);
            Some(
                row.iter()
                    .cloned()
                    .map(Ok)
                    .chain(added)
                    .collect::<Result<_>>()?,
            )
        }
        ("window", _) => {
            let calls = body.messages("window_functions");
            let added = calls.map(|call| Type::read(call.message("output_type")));
            Some(row.iter().cloned().chain(added).collect())
        }
        ("aggregate", _) => {
            let measures = body
                .messages("measures")
                .map(|one| Ok(scope.measure(one)?.result));
            let all = |keys: Vec<_>| keys.into_iter().map(type_of).chain(measures).collect();
            let all: Option<Result<_>> = group_keys(body)?.map(all);
            all.transpose()?
        }
        ("join", [left, right]) => join_columns(body.int("type"), left, right),
        ("hash_join" | "merge_join" | "nested_loop_join", [left, right]) => {
            join_columns(logical_join_type(body.int("type")), left, right)
        }
        ("set", _) => Some(set_columns(inputs)?),
        _ => None,
    };
    Ok(columns.filter(|columns| columns.len() <= MAX_COLUMNS))
}

/// The columns that a relation's `emit` picks, or all of them.
pub(crate) fn emitted<T: Clone>(body: &Message, direct: Vec<T>) -> Result<Vec<T>> {
    let Some(emit) = body.at(&["common", "emit"]) else {
        return Ok(direct);
    };
    let positions = emit.list("output_mapping").iter().filter_map(Value::as_int);
    positions
        .map(|position| field_at(&direct, position).cloned())
        .collect()
}

/// The positions in its table of the columns of a read, unless it selects inside one.
pub(crate) fn read_positions(read: &Message) -> Result<Option<Vec<usize>>> {
    let width = read
        .message("base_schema")
        .map_or(0, |schema| columns_of(schema).len());
    let all = Vec::from_iter(0..width);
    let Some(mask) = read.message("projection") else {
        return Ok(Some(all));
    };
    let select = mask.message("select");
    match select.filter(|_| !mask.any(&|part| part.has_unknown() || part.has("child"))) {
        Some(select) => {
            let items = select.messages("struct_items");
            items
                .map(|item| field_at(&all, item.int("field")).copied().map(Some))
                .collect()
        }
        None => Ok(None),
    }
}

fn read_columns(read: &Message) -> Result<Option<Vec<Type>>> {
    // Some consumers ignore the projection of a virtual table.
    let is_unclear = read.has("virtual_table") && read.has("projection");
    let all = read
        .message("base_schema")
        .map(columns_of)
        .unwrap_or_default();
    let positions = read_positions(read)?.filter(|_| !is_unclear);
    Ok(positions.map(|positions| positions.into_iter().map(|at| all[at].clone()).collect()))
}

/// The keys of an aggregate. Producers disagree on the columns of one with several groupings, with
/// a repeated key, or with keys in another order than they are listed in.
pub(crate) fn group_keys(aggregate: &Message) -> Result<Option<Vec<&Message>>> {
    let listed = Vec::from_iter(aggregate.messages("grouping_expressions"));
    let grouping = match Vec::from_iter(aggregate.messages("groupings"))[..] {
        [] => return Ok(listed.is_empty().then_some(listed)),
        [only] if !only.has_unknown() => only,
        _ => return Ok(None),
    };
    let references = grouping
        .list("expression_references")
        .iter()
        .filter_map(Value::as_int);
    let referred = references
        .map(|at| field_at(&listed, at).copied())
        .collect::<Result<Vec<_>>>()?;
    let inline = Vec::from_iter(grouping.messages("grouping_expressions"));
    let is_clear =
        referred == listed && (listed.is_empty() || inline.is_empty() || inline == listed);
    let keys = if listed.is_empty() { inline } else { listed };
    Ok((is_clear && FxHashSet::from_iter(&keys).len() == keys.len()).then_some(keys))
}

/// The physical joins number their types in another order.
fn logical_join_type(physical: i64) -> i64 {
    match physical {
        6 => join_type::RIGHT_SEMI,
        7 => join_type::LEFT_ANTI,
        8 => join_type::RIGHT_ANTI,
        9 => join_type::LEFT_SINGLE,
        same => same,
    }
}

pub(crate) fn join_columns(kind: i64, left: &[Type], right: &[Type]) -> Option<Vec<Type>> {
    use join_type::*;
    let both = |pads_left, pads_right| {
        let left = left.iter().map(|column| column.or_null_if(pads_left));
        left.chain(right.iter().map(|column| column.or_null_if(pads_right)))
            .collect()
    };
    Some(match kind {
        INNER => both(false, false),
        OUTER => both(true, true),
        LEFT | LEFT_SINGLE => both(false, true),
        RIGHT | RIGHT_SINGLE => both(true, false),
        LEFT_SEMI | LEFT_ANTI => left.to_vec(),
        RIGHT_SEMI | RIGHT_ANTI => right.to_vec(),
        LEFT_MARK => [left, &[Type::boolean(true)]].concat(),
        RIGHT_MARK => [right, &[Type::boolean(true)]].concat(),
        _ => return None,
    })
}

pub(crate) fn set_columns(inputs: &[&[Type]]) -> Result<Vec<Type>> {
    let mut columns = inputs.first().map_or_else(Vec::new, |first| first.to_vec());
    for input in inputs {
        if input.len() != columns.len() {
            let (first, other) = (columns.len(), input.len());
            return invalid(format!(
                "the inputs of a set operation have {first} and {other} columns"
            ));
        }
        for (column, own) in columns.iter_mut().zip(*input) {
            column.nullable |= own.nullable;
            if !column.class.is_same(&own.class) {
                column.class = Class::Unknown;
            }
        }
    }
    Ok(columns)
}

/// Fails if the names of a root do not fit its columns. Then the producer counts columns in some
/// other way, and any rewrite would be wrong.
pub(crate) fn check_names(root: &Message, columns: &[Type]) -> Result<()> {
    let (names, width) = (root.list("names").len(), columns.len());
    let inner: Option<usize> = columns
        .iter()
        .map(|column| column.class.inner_names())
        .sum();
    if names > 0 && (names < width || inner.is_some_and(|inner| names > width + inner)) {
        return invalid(format!("the root has {names} names for {width} columns"));
    }
    Ok(())
}

//! Columns, and the projections that define them.

use planner_runtime::{Cx, Plan};

use crate::algebra::{ColumnList, Project, Projection};
use crate::properties::outputs;
use crate::scalar::{DataType, Equality, Expr, Value};
use crate::{ColumnId, ColumnSet, columns};

/// The columns that `plan` outputs.
pub fn column_list(cx: &Cx, plan: &Plan) -> ColumnList {
    outputs(cx, *plan).iter().collect()
}

/// The columns that `plan` outputs.
pub fn column_set(cx: &Cx, plan: &Plan) -> ColumnSet {
    outputs(cx, *plan)
}

/// `input` with only the columns `wanted`.
pub fn restricted(cx: &Cx, input: Plan, wanted: &ColumnSet) -> Plan {
    match outputs(cx, input) == *wanted {
        true => input,
        false => cx.add(Project::new(kept(cx, wanted).collect()), [input]),
    }
}

/// The expression that reads a column.
pub fn value_of(cx: &Cx, id: &ColumnId) -> Expr {
    columns(cx).expr(*id)
}

/// Items that pass these columns on.
pub fn kept<'a>(cx: &'a Cx, ids: &'a ColumnSet) -> impl Iterator<Item = (ColumnId, Expr)> + 'a {
    let known = columns(cx);
    ids.iter().map(|id| known.kept(id))
}

/// The projection that passes these columns on.
pub fn kept_items(cx: &Cx, ids: &ColumnSet) -> Projection {
    kept(cx, ids).collect()
}

/// The columns that are among `exprs` as they are.
pub fn plain_columns(_: &Cx, exprs: &[Expr]) -> ColumnSet {
    exprs.iter().filter_map(Expr::as_column).collect()
}

/// The projection that outputs what `plan` does.
pub fn same_columns(cx: &Cx, plan: &Plan) -> Projection {
    kept(cx, &outputs(cx, *plan)).collect()
}

/// The columns of `plan`, with `mark` as a constant.
pub fn with_mark(cx: &Cx, plan: &Plan, mark: &ColumnId, value: &bool) -> Projection {
    kept(cx, &outputs(cx, *plan))
        .chain([(*mark, Expr::boolean(*value))])
        .collect()
}

/// Whether the columns can be keys. A host engine's types need not have an equality at all.
pub fn can_group_by(cx: &Cx, ids: &ColumnSet) -> bool {
    ids.iter()
        .map(|id| columns(cx).data_type(id))
        .all(|data_type| {
            !matches!(data_type, DataType::Opaque(_)) || Equality::of(cx).is_identity(data_type)
        })
}

/// Whether rows that are equal in the columns `merged` give equal items.
pub fn items_respect_equality(cx: &Cx, items: &Projection, merged: &ColumnSet) -> bool {
    Equality::of(cx).is_respected_by(items.iter().map(|(_, expr)| expr), merged)
}

/// A column for a rule's own use, which is none of `scope`. The same arguments give the same one.
pub fn new_column(cx: &Cx, scope: &ColumnSet, name: &str, of: &DataType) -> ColumnId {
    columns(cx).intern((name.to_owned(), scope.clone(), *of), name, *of)
}

/// Like [`new_column`], for another version of `original`.
pub fn new_version(cx: &Cx, scope: &ColumnSet, role: &'static str, original: ColumnId) -> ColumnId {
    columns(cx).intern_copy((role, scope.clone()), original)
}

/// The columns of `plan`, and NULL for those of `absent`.
pub fn with_nulls(cx: &Cx, plan: &Plan, absent: &Plan) -> Projection {
    with_constant(cx, plan, &column_list(cx, absent), &Value::Null)
}

/// The columns of `plan`, and `value` for each of `ids`, whose types must have it.
pub fn with_constant(cx: &Cx, plan: &Plan, ids: &[ColumnId], value: &Value) -> Projection {
    with_row(cx, plan, ids, &vec![value.clone(); ids.len()])
}

/// The columns of `plan`, and for each of `ids` the value at its place in `row`.
pub fn with_row(cx: &Cx, plan: &Plan, ids: &[ColumnId], row: &[Value]) -> Projection {
    let literal = |(&id, value): (&ColumnId, &Value)| {
        (
            id,
            Expr::typed_literal(value.clone(), columns(cx).data_type(id)),
        )
    };
    kept(cx, &outputs(cx, *plan))
        .chain(ids.iter().zip(row).map(literal))
        .collect()
}

/// The input columns that `items` pass on as they are, under any name.
pub fn passed_columns(_: &Cx, items: &Projection) -> ColumnSet {
    items
        .iter()
        .filter_map(|(_, expr)| expr.as_column())
        .collect()
}

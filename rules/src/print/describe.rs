//! One line about each operator.

use std::fmt::Display;

use planner_runtime::{AnyNode, Cx, Describe, Legible, Operator, Providers};

use super::Labels;
use crate::algebra::{
    Aggregate, AggregateCalls, Apply, Filter, GroupingSets, Join, JoinKind, Limit, MarkApply,
    MarkJoin, Opaque, Project, Scan, SetOp, SortOrder, Values, Window,
};
use crate::scalar::Conjuncts;
use crate::{ColumnId, columns};

/// The most constant rows that are shown.
const MAX_ROWS: usize = 5;

pub(crate) fn register(providers: &mut Providers) {
    providers.on_any::<Legible>(|cx, _, ask| Labels(cx).debug(&format_args!("{}", ask.0)));
    providers.on_any::<Describe>(|cx, node, _| line(cx, node, Vec::new(), 0));
    super::generating::register(providers);
    describe::<Scan>(providers, scan);
    describe::<Values>(providers, values);
    describe::<Filter>(providers, |cx, filter| {
        vec![condition(cx, &filter.predicate)]
    });
    describe::<Project>(providers, |cx, project| {
        let items = project
            .items
            .iter()
            .map(|(id, expr)| match expr.as_column() == Some(*id) {
                true => Labels(cx).name(*id),
                false => definition(cx, *id, expr.display(&Labels(cx))),
            });
        vec![list(items)]
    });
    describe::<Join>(providers, |cx, join| joined(cx, join.kind, &join.on));
    describe::<Apply>(providers, |cx, apply| joined(cx, apply.kind, &apply.on));
    describe::<MarkJoin>(providers, |cx, join| {
        marked(cx, join.mark, &join.test, &join.on)
    });
    describe::<MarkApply>(providers, |cx, join| {
        marked(cx, join.mark, &join.test, &join.on)
    });
    describe::<Aggregate>(providers, |cx, aggregate| {
        vec![
            calls(cx, &aggregate.calls),
            clause("by", names(cx, &aggregate.keys)),
        ]
    });
    describe::<GroupingSets>(providers, |cx, sets| {
        let keys = sets
            .keys
            .iter()
            .map(|key| definition(cx, key.output, Labels(cx).name(key.input)));
        let members = sets.sets.iter().map(|set| format!("({})", names(cx, set)));
        let index = Labels(cx).name(sets.set_index);
        let keys = clause("by", list(keys));
        vec![
            calls(cx, &sets.calls),
            keys,
            clause("in sets", list(members)),
            clause("numbered", index),
        ]
    });
    describe::<Window>(providers, |cx, window| {
        let calls = window
            .calls
            .iter()
            .map(|(id, call)| definition(cx, *id, call.display(&Labels(cx))));
        let partition = clause("partition by", names(cx, &window.partition));
        vec![
            list(calls),
            partition,
            clause("order by", order(cx, &window.order)),
        ]
    });
    describe::<Limit>(providers, |cx, limit| {
        let fetch = limit
            .fetch
            .map_or_else(|| "all".to_owned(), |fetch| fetch.to_string());
        let offset = if limit.offset == 0 {
            String::new()
        } else {
            format!("offset {}", limit.offset)
        };
        vec![fetch, offset, clause("order by", order(cx, &limit.order))]
    });
    describe::<SetOp>(providers, |cx, operation| {
        let duplicates = if operation.all { "all" } else { "distinct" };
        vec![format!(
            "{duplicates} [{}]",
            names(cx, operation.columns.iter().copied())
        )]
    });
    describe::<Opaque>(providers, |cx, opaque| {
        vec![format!(
            "{} [{}]",
            opaque.label,
            names(cx, opaque.columns.iter().copied())
        )]
    });
}

/// `parts` describes the fields of `T`. Those that a subclass adds follow them.
pub(crate) fn describe<T: Operator>(providers: &mut Providers, parts: fn(&Cx, &T) -> Vec<String>) {
    providers.on::<Describe, T>(move |cx, node, _| {
        let mut described = 0;
        node.fields().visit_fields(&mut |_, _| described += 1);
        line(cx, node.erased(), parts(cx, node.fields()), described)
    });
}

fn line(cx: &Cx, node: AnyNode<'_>, mut parts: Vec<String>, mut described: usize) -> String {
    parts.insert(0, node.class().name().to_owned());
    node.visit_fields(|name, value| match described.checked_sub(1) {
        Some(left) => described = left,
        None => parts.push(format!("{name}={}", Labels(cx).debug(value))),
    });
    parts.retain(|part| !part.is_empty());
    parts.join(" ").replace('\n', "\\n")
}

pub(crate) fn scan(cx: &Cx, scan: &Scan) -> Vec<String> {
    let table = &scan.table;
    let first = scan
        .columns
        .first()
        .filter(|column| column.id.index() < columns(cx).count());
    let alias = first.and_then(|column| columns(cx).qualifier(column.id));
    let prefix = format!("{}.", alias.as_deref().unwrap_or_default());
    let read = scan.columns.iter().map(|column| {
        let name = Labels(cx).name(column.id);
        name.strip_prefix(&prefix).unwrap_or(&name).to_owned()
    });
    let alias = alias
        .as_deref()
        .filter(|alias| *alias != table.name())
        .unwrap_or_default();
    vec![
        table.to_string(),
        clause("as", alias.to_owned()),
        format!("[{}]", list(read)),
    ]
}

fn values(cx: &Cx, values: &Values) -> Vec<String> {
    let shown = values.rows.iter().take(MAX_ROWS);
    let shown =
        list(shown.map(|row| format!("({})", list(row.iter().map(|value| value.as_sql())))));
    let rows = match values.rows.len() {
        0 => "no rows".to_owned(),
        1..=MAX_ROWS => shown,
        count => format!("{shown} and {} more", count - MAX_ROWS),
    };
    vec![
        format!("[{}]", names(cx, values.columns.iter().copied())),
        rows,
    ]
}

fn joined(cx: &Cx, kind: JoinKind, on: &Conjuncts) -> Vec<String> {
    vec![format!("{kind:?}").to_lowercase(), on_clause(cx, on)]
}

fn marked(cx: &Cx, mark: ColumnId, test: &Conjuncts, on: &Conjuncts) -> Vec<String> {
    let test = if test.is_empty() {
        "exists".to_owned()
    } else {
        format!("any({})", condition(cx, test))
    };
    vec![definition(cx, mark, test), on_clause(cx, on)]
}

pub(crate) fn on_clause(cx: &Cx, on: &Conjuncts) -> String {
    if on.is_empty() {
        String::new()
    } else {
        clause("on", condition(cx, on))
    }
}

fn calls(cx: &Cx, calls: &AggregateCalls) -> String {
    list(
        calls
            .iter()
            .map(|(id, call)| definition(cx, *id, call.display(&Labels(cx)))),
    )
}

fn condition(cx: &Cx, predicate: &Conjuncts) -> String {
    predicate.display(&Labels(cx)).to_string()
}

fn definition(cx: &Cx, id: ColumnId, value: impl Display) -> String {
    format!("{} := {value}", Labels(cx).name(id))
}

fn clause(keyword: &str, text: String) -> String {
    if text.is_empty() {
        text
    } else {
        format!("{keyword} {text}")
    }
}

fn list(items: impl Iterator<Item = impl Display>) -> String {
    items
        .map(|item| item.to_string())
        .collect::<Vec<_>>()
        .join(", ")
}

/// The names of some columns, with commas.
pub(crate) fn names(cx: &Cx, ids: impl IntoIterator<Item = ColumnId>) -> String {
    list(ids.into_iter().map(|id| Labels(cx).name(id)))
}

/// Sort keys as in `ORDER BY`.
pub(crate) fn order(cx: &Cx, order: &SortOrder) -> String {
    list(order.iter().map(|key| Labels(cx).debug(key)))
}

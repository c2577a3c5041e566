//! From `SELECT STREAM` to a logical plan.

use std::collections::HashMap;

use planner_runtime::{AnyNode, Cx, Node, Plan};
use rules::algebra::{Aggregate, Filter, Limit, Project, SortOrder};
use rules::catalog::{Catalog, CatalogError, Relation, Schema, Table};
use rules::scalar::{DataType, Expr, Functions};
use rules::{Query, columns};

use crate::operators::{Hop, Reorder, Sessions};
use crate::respell::{bind_respelled, says_stream};
use crate::windows::{FUNCTIONS, MISPLACED, Span, window_function};
use crate::{Error, EventTime, IsStream};

/// Each row is copied into so many windows at most.
const MAX_OVERLAP: i64 = 10_000;

/// A catalog with streams beside its tables, and with the functions for windows.
pub struct Streams<'a> {
    tables: &'a dyn Catalog,
    streams: Schema,
    functions: Functions,
}

impl<'a> Streams<'a> {
    /// The tables, views and functions of `tables`, and no stream yet.
    pub fn new(tables: &'a dyn Catalog) -> Self {
        let mut functions = tables.functions().clone();
        for function in FUNCTIONS.iter() {
            functions.add_scalar(function.clone());
        }
        Self {
            tables,
            streams: Schema::default(),
            functions,
        }
    }

    /// Adds a [stream](crate::stream_table), which hides any table of its name.
    #[must_use]
    pub fn with_stream(self, stream: Table) -> Self {
        let streams = self.streams.with_table(stream);
        Self { streams, ..self }
    }
}

impl Catalog for Streams<'_> {
    fn relation(&self, name: &[&str]) -> Result<Option<Relation>, CatalogError> {
        match self.streams.relation(name)? {
            Some(stream) => Ok(Some(stream)),
            None => self.tables.relation(name),
        }
    }

    fn relation_names(&self) -> Vec<String> {
        [self.streams.relation_names(), self.tables.relation_names()].concat()
    }

    fn functions(&self) -> &Functions {
        &self.functions
    }
}

/// The logical plan of a `SELECT STREAM`, for a planner that has been
/// [extended](crate::extend_planner). That refuses what could not run.
pub fn bind(cx: &Cx, catalog: &Streams<'_>, sql: &str) -> Result<Query, Error> {
    if !says_stream(sql) {
        return Err(Error::invalid("a query of streams must say SELECT STREAM"));
    }
    let mut query = bind_respelled(cx, catalog, sql)?;
    let nodes = cx.post_order(query.plan);
    if nodes
        .iter()
        .all(|it| cx.ask(it.plan(), EventTime).is_none())
    {
        return Err(Error::invalid(
            "SELECT STREAM needs a stream, but the query reads only tables",
        ));
    }
    let mut lowered = HashMap::<Plan, Plan>::new();
    for node in nodes {
        let inputs = node.inputs().iter().map(|input| lowered[&input.bare()]);
        let new = lower(cx, cx.original(node.with_inputs(inputs)))?;
        lowered.insert(node.plan().bare(), new);
    }
    query.plan = lowered[&query.plan.bare()];
    if !query.order.is_empty() && cx.ask(query.plan, IsStream) {
        query.plan = cx.add(Reorder::new(std::mem::take(&mut query.order)), [query.plan]);
    }
    match cx
        .post_order(query.plan)
        .into_iter()
        .any(has_misplaced_window)
    {
        true => Err(Error::invalid(MISPLACED)),
        false => Ok(query),
    }
}

fn lower(cx: &Cx, node: AnyNode<'_>) -> Result<Plan, Error> {
    if let Some(aggregate) = node.get::<Aggregate>() {
        return lower_windows(cx, aggregate);
    }
    Ok(match node.get::<Limit>() {
        Some(limit) if !limit.order.is_empty() && cx.ask(limit.input(0), IsStream) => {
            let ordered = cx.add(Reorder::new(limit.order.clone()), [limit.input(0)]);
            limit.rebuild([ordered], |own| own.order = SortOrder::empty())
        }
        _ => node.plan(),
    })
}

/// The binder computes the keys of a group in a projection below it.
fn lower_windows(cx: &Cx, aggregate: Node<'_, Aggregate>) -> Result<Plan, Error> {
    let Some(project) = cx.get::<Project>(aggregate.input(0)) else {
        return Ok(aggregate.plan());
    };
    let mut window = None;
    for (at, (id, key)) in project.items.iter().enumerate() {
        let name = window_function(key).filter(|_| aggregate.keys.contains(*id));
        if let Some(name @ ("tumble" | "hop" | "session")) = name {
            let spans = key.inputs()[1..].iter().map(span);
            let spans = spans.collect::<Result<Vec<_>, _>>()?;
            if name != "tumble" && window.replace((at, spans)).is_some() {
                return Err(Error::invalid(
                    "a GROUP BY can have only one HOP or SESSION",
                ));
            }
        }
    }
    let Some((at, spans)) = window else {
        return Ok(aggregate.plan());
    };
    let (key, call) = &project.items[at];
    let with_time_as = |id| {
        let mut items = project.items.to_vec();
        items[at] = (id, call.inputs()[0].clone());
        cx.add(Project::new(items.into()), [project.input(0)])
    };
    let [slide, size] = spans[..] else {
        let (keys, calls) = (aggregate.keys.clone(), aggregate.calls.clone());
        let sessions = Sessions::new(keys, calls, *key, spans[0]);
        return Ok(cx.add(sessions, [with_time_as(*key)]));
    };
    if size.0 / slide.0 > MAX_OVERLAP {
        return Err(Error::invalid(format!(
            "this HOP puts each row in more than {MAX_OVERLAP} windows; its arguments are the \
             time, the slide and the size"
        )));
    }
    let time = columns(cx).fresh("time", DataType::Timestamp);
    let hop = cx.add(Hop::new(time, slide, size, *key), [with_time_as(time)]);
    Ok(aggregate.with_inputs([hop]))
}

fn span(length: &Expr) -> Result<Span, Error> {
    if !length.is_constant() {
        return Err(Error::invalid(
            "the intervals of a window must be constants",
        ));
    }
    let span = length.eval_constant().and_then(|own| Span::of_window(&own));
    span.map_err(|cause| Error::invalid(cause.to_string()))
}

fn has_misplaced_window(node: AnyNode<'_>) -> bool {
    fn is_in(expr: &Expr) -> bool {
        matches!(window_function(expr), Some("hop" | "session")) || expr.inputs().iter().any(is_in)
    }
    let (project, filter) = (node.get::<Project>(), node.get::<Filter>());
    project.is_some_and(|own| own.items.iter().any(|(_, item)| is_in(item)))
        || filter.is_some_and(|own| own.predicate.iter().any(is_in))
}

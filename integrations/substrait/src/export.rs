//! From the standard algebra to Substrait's relations.
//!
//! A physical operator is exported as the logical one that it extends: the host picks its own
//! algorithms. Only projections get an `emit`, as some consumers ignore it elsewhere.

mod expr;
mod join;
mod read;

use planner_runtime::{Cx, Node, Plan};
use rules::algebra::{Aggregate, Filter, Join, Opaque, Project, Scan, Union, Values};
use rules::physical::{Exchange, RowSort};
use rules::scalar::{Conjuncts, Expr};
use rules::{ColumnId, ColumnSet};
use rustc_hash::FxHashMap;

use crate::BuildSide;
use crate::error::{Inexpressible, inexpressible};
use crate::host::{Column, Host};
use crate::message::{Message, Value};
use crate::shape::{UNION_ALL, UNION_DISTINCT, set_columns};
use crate::types::Type;
use expr::{Typed, restated};

type Result<T> = std::result::Result<T, Inexpressible>;

/// The fields of a relation, and which of our columns each holds.
#[derive(Default)]
struct Row {
    types: Vec<Type>,
    positions: FxHashMap<ColumnId, usize>,
}

impl Row {
    fn of(columns: impl IntoIterator<Item = Column>) -> Self {
        let (ids, types): (Vec<_>, _) = columns.into_iter().unzip();
        Self {
            types,
            positions: ids.into_iter().zip(0..).collect(),
        }
    }
}

/// What is known of the leaves below a relation.
#[derive(Clone, Copy)]
struct Leaves {
    /// The number of the one that was written first.
    first: usize,
    are_sized: bool,
}

impl Leaves {
    const NONE: Self = Self {
        first: usize::MAX,
        are_sized: true,
    };

    fn and(self, other: Self) -> Self {
        Self {
            first: self.first.min(other.first),
            are_sized: self.are_sized && other.are_sized,
        }
    }
}

/// A relation that has at least the columns that were asked for.
struct Exported {
    rel: Message,
    row: Row,
    leaves: Leaves,
}

impl Exported {
    /// A relation of this kind over it.
    fn under(self, kind: &'static str, body: Message, row: Row) -> Self {
        Self {
            rel: Message::of(kind, body.with("input", self.rel)),
            row,
            ..self
        }
    }
}

pub(crate) struct Exporter<'a> {
    pub(crate) cx: &'a Cx,
    pub(crate) host: &'a mut Host,
    pub(crate) build_side: BuildSide,
    /// Whether projections drop the columns that a join does not need.
    pub(crate) narrows_joins: bool,
    /// Whether reads keep their columns, and joins their sides. That form of the imported plan
    /// shows whether the planner has changed anything.
    pub(crate) is_as_written: bool,
    /// Whether the top must be a projection, in which DataFusion looks for a subquery's value.
    pub(crate) is_in_subquery: bool,
}

impl Exporter<'_> {
    /// The relation that outputs exactly `columns`.
    pub(crate) fn export(&mut self, plan: Plan, columns: &[Column]) -> Result<Message> {
        let ids = Vec::from_iter(columns.iter().map(|(id, _)| *id));
        let types = Vec::from_iter(columns.iter().map(|(_, own)| own.clone()));
        Ok(self.exactly(plan, &ids, Some(&types))?.rel)
    }

    fn plan(&mut self, plan: Plan, needed: &ColumnSet) -> Result<Exported> {
        let cx = self.cx;
        let node = cx.original(plan);
        cx.descend(|| {
            if let Some(scan) = cx.get::<Scan>(plan) {
                self.scan(&scan, needed)
            } else if let Some(values) = cx.get::<Values>(plan) {
                self.values(&values, needed)
            } else if let Some(opaque) = cx.get::<Opaque>(plan) {
                self.opaque(&opaque)
            } else if let Some(filter) = cx.get::<Filter>(plan) {
                self.filter(filter, needed)
            } else if let Some(project) = cx.get::<Project>(plan) {
                self.project(project, needed)
            } else if let Some(join) = cx.get::<Join>(plan) {
                self.join(join, needed)
            } else if let Some(aggregate) = cx.get::<Aggregate>(plan) {
                self.aggregate(aggregate)
            } else if let Some(union) = cx.get::<Union>(plan) {
                self.union(union)
            } else if cx.get::<RowSort>(plan).is_some() || cx.get::<Exchange>(plan).is_some() {
                // These serve algorithms of ours, and the host adds what its own need.
                self.plan(node.inputs()[0], needed)
            } else {
                inexpressible(format!("the operator {}", node.class().name()))
            }
        })
    }

    /// Outputs `ids` in order, and with `types` if there are any.
    fn exactly(
        &mut self,
        plan: Plan,
        ids: &[ColumnId],
        types: Option<&[Type]>,
    ) -> Result<Exported> {
        let (mut input, mut definitions) = (plan, FxHashMap::default());
        if let Some(project) = self.cx.get::<Project>(plan) {
            (input, definitions) = (project.input(0), project.items.iter().cloned().collect());
        }
        let value = |id| {
            definitions
                .get(&id)
                .cloned()
                .unwrap_or_else(|| rules::columns(self.cx).expr(id))
        };
        let items = Vec::from_iter(ids.iter().map(|&id| (id, value(id))));
        let input = self.plan(
            input,
            &ColumnSet::union_of(items.iter().map(|(_, item)| item.columns())),
        )?;
        self.with_items(input, &items, types)
    }

    fn project(&mut self, project: Node<'_, Project>, needed: &ColumnSet) -> Result<Exported> {
        let items = Vec::from_iter(
            project
                .items
                .iter()
                .filter(|(id, _)| needed.contains(*id))
                .cloned(),
        );
        let read = ColumnSet::union_of(items.iter().map(|(_, item)| item.columns()));
        let mut input = self.plan(project.input(0), &read)?;
        let renamed = |(id, item): &(ColumnId, Expr)| {
            let position = *input.row.positions.get(&item.as_column()?)?;
            let is_same = self
                .host
                .classes
                .get(id)
                .is_none_or(|own| *own == input.row.types[position].class);
            is_same.then_some((*id, position))
        };
        match items.iter().map(renamed).collect() {
            Some(positions) => {
                input.row.positions = positions;
                Ok(input)
            }
            None => self.with_items(input, &items, None),
        }
    }

    /// Adds a projection, unless the input's fields are those items already.
    fn with_items(
        &mut self,
        input: Exported,
        items: &[(ColumnId, Expr)],
        types: Option<&[Type]>,
    ) -> Result<Exported> {
        let (mut expressions, mut row) = (Vec::<Typed>::new(), Row::default());
        let (mut mapping, mut computed) = (Vec::new(), FxHashMap::default());
        for (position, (id, item)) in items.iter().enumerate() {
            // A column that is output twice is computed once.
            let at = *computed.entry(*id).or_insert(expressions.len());
            if at == expressions.len() {
                let class = self.host.classes.get(id).cloned();
                let value = self.expr_as(item, class.as_ref(), &input.row)?;
                // An outer join that became inner makes a column required, which is part of its type.
                let wanted = types
                    .map(|types| &types[position])
                    .filter(|own| own.nullable != value.1.nullable);
                expressions.push(
                    wanted
                        .and_then(|wanted| restated(&value, wanted))
                        .unwrap_or(value),
                );
            }
            mapping.push(input.row.types.len() + at);
            row.types.push(expressions[at].1.clone());
            row.positions.insert(*id, position);
        }
        let is_field = |(position, (expression, _)): (usize, &Typed)| {
            *expression == crate::references::field(position)
        };
        let widths = [items.len(), expressions.len()];
        let must_project = self.is_in_subquery && types.is_some();
        if !must_project
            && widths == [input.row.types.len(); 2]
            && expressions.iter().enumerate().all(is_field)
        {
            return Ok(Exported { row, ..input });
        }
        let emit = Message::of("emit", Message::of("output_mapping", Value::list(mapping)));
        let expressions = Value::list(expressions.into_iter().map(|(expression, _)| expression));
        Ok(input.under(
            "project",
            Message::of("common", emit).with("expressions", expressions),
            row,
        ))
    }

    fn filter(&mut self, filter: Node<'_, Filter>, needed: &ColumnSet) -> Result<Exported> {
        let enforced = self.enforced_by(filter.input(0));
        let predicate = filter
            .predicate
            .filter(|condition| !enforced.contains(condition));
        let input = self.plan(filter.input(0), &needed.union(predicate.columns()))?;
        self.filtered(input, &predicate)
    }

    /// Rules merge filters, but a host may evaluate all conditions of one filter on all its rows.
    /// So those that may fail go above the others, in as many filters as they came from.
    fn filtered(&mut self, mut exported: Exported, predicate: &Conjuncts) -> Result<Exported> {
        let conditions = self.in_safe_order(predicate);
        for stage in conditions.chunk_by(|a, b| a.0 == b.0) {
            let all = Expr::and(stage.iter().map(|(_, condition)| condition.clone()));
            let body = Message::of("condition", self.condition(&all, &exported.row)?);
            let row = std::mem::take(&mut exported.row);
            exported = exported.under("filter", body, row);
        }
        Ok(exported)
    }

    fn aggregate(&mut self, aggregate: Node<'_, Aggregate>) -> Result<Exported> {
        if aggregate.keys.is_empty() && aggregate.calls.is_empty() {
            return inexpressible("an aggregate without keys and measures");
        }
        let input = self.plan(
            aggregate.input(0),
            &aggregate.keys.union(&aggregate.calls.columns()),
        )?;
        let (mut keys, mut measures, mut columns) = (Vec::new(), Vec::new(), Vec::new());
        let mut seen = FxHashMap::default();
        let mut positions = FxHashMap::default();
        for id in &aggregate.keys {
            // Two columns may be one field, and a key must not repeat.
            let (key, own) = input.row.field(id)?;
            let position = *seen.entry(key.clone()).or_insert(keys.len());
            if position == keys.len() {
                keys.push(key);
                columns.push(own);
            }
            positions.insert(id, position);
        }
        for (id, call) in &aggregate.calls {
            let (measure, own) = self.measure(call, &input.row)?;
            positions.insert(*id, columns.len());
            measures.push(measure);
            columns.push(own);
        }
        let body = self.grouped(keys).with("measures", Value::list(measures));
        Ok(input.under(
            "aggregate",
            body,
            Row {
                types: columns,
                positions,
            },
        ))
    }

    /// An aggregate with these keys, in the form that the plan's other aggregates have.
    fn grouped(&self, keys: Vec<Message>) -> Message {
        let (mut inline, mut referred) = (self.host.has_inline_keys, self.host.has_key_references);
        if !inline && !referred {
            (inline, referred) = (self.host.functions.is_old(), true);
        }
        let (mut body, mut grouping) = (Message::default(), Message::default());
        if referred {
            grouping = grouping.with("expression_references", Value::list(0..keys.len()));
            body = body.with("grouping_expressions", Value::list(keys.clone()));
        }
        if inline {
            grouping = grouping.with("grouping_expressions", Value::list(keys));
        }
        body.with("groupings", Value::list([grouping]))
    }

    fn union(&mut self, union: Node<'_, Union>) -> Result<Exported> {
        let mut inputs = Vec::new();
        for &input in union.inputs() {
            inputs.push(match union.columns.is_empty() {
                // Many hosts have no relation without fields.
                true => self.placeholder(input)?,
                false => self.exactly(input, &union.columns, None)?,
            });
        }
        let rows = Vec::from_iter(inputs.iter().map(|input| &input.row.types[..]));
        let types = set_columns(&rows).map_err(|error| Inexpressible(error.to_string()))?;
        let row = Row {
            types,
            positions: union.columns.iter().copied().zip(0..).collect(),
        };
        if inputs.len() == 1 {
            let (only, keys) = (
                inputs.remove(0),
                (0..row.types.len()).map(crate::references::field),
            );
            return Ok(if union.all {
                only
            } else {
                only.under("aggregate", self.grouped(keys.collect()), row)
            });
        }
        let leaves = inputs
            .iter()
            .map(|input| input.leaves)
            .fold(Leaves::NONE, Leaves::and);
        let body = Message::of(
            "inputs",
            Value::list(inputs.into_iter().map(|input| input.rel)),
        );
        let rel = Message::of(
            "set",
            body.with("op", if union.all { UNION_ALL } else { UNION_DISTINCT }),
        );
        Ok(Exported { rel, row, leaves })
    }

    /// The rows of `plan`, with one constant field.
    fn placeholder(&mut self, plan: Plan) -> Result<Exported> {
        let id = rules::columns(self.cx).fresh("placeholder", rules::scalar::DataType::Boolean);
        let input = self.plan(plan, &ColumnSet::new())?;
        self.with_items(input, &[(id, Expr::boolean(true))], None)
    }
}

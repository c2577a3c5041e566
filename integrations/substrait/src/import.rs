//! From Substrait's relations to the standard algebra.

mod expr;
mod read;

use planner_runtime::{Cx, Plan};
use rules::algebra::{Aggregate, Filter, Join, JoinKind, Opaque, Project, Union};
use rules::scalar::{Conjuncts, Expr};
use rules::{ColumnId, ColumnSet};

use crate::error::Refusal::{self, MustStay};
use crate::host::{Column, Host, Leaf, stay_mark};
use crate::message::Message;
use crate::planner::KeptRows;
use crate::shape::{UNION_ALL, UNION_DISTINCT, emitted, group_keys, join_type};
use crate::statistics::{Statistics, UNKNOWN_ROWS};
use crate::types::{Class, Type};
use expr::Row;

type Result<T, E = Refusal> = std::result::Result<T, E>;
type Items = Vec<(ColumnId, Expr)>;

/// A plan, with the id of each column of the relation that it stands for.
#[derive(Clone)]
pub(crate) struct Imported {
    pub(crate) plan: Plan,
    pub(crate) columns: Vec<Column>,
    /// Whether the sizes of all its leaves are known.
    pub(crate) is_sized: bool,
}

/// Converts one relation, whose inputs have been converted.
pub(crate) struct Importer<'a, 'c> {
    pub(crate) cx: &'a Cx,
    pub(crate) host: &'a mut Host,
    pub(crate) statistics: &'a mut Statistics<'c>,
    /// The relation's number.
    pub(crate) number: usize,
}

/// Whether a rewrite would lose nothing of the relation but hints that only describe it.
pub(crate) fn is_convertible(kind: &str, body: &Message) -> bool {
    let is_plain =
        |path: &[&str], fields: &[&str]| body.at(path).is_none_or(|part| part.has_only(fields));
    matches!(
        kind,
        "read" | "filter" | "project" | "join" | "cross" | "aggregate" | "set"
    ) && !body.has_unknown()
        && !body.has("advanced_extension")
        && is_plain(&["common"], &["direct", "emit", "hint"])
        && is_plain(&["common", "direct"], &[])
        && is_plain(&["common", "emit"], &["output_mapping"])
        && is_plain(&["common", "hint"], &["stats", "alias", "output_names"])
        && is_plain(&["common", "hint", "stats"], &["row_count", "record_size"])
}

impl Importer<'_, '_> {
    /// `direct` has the types of the relation's columns before its `emit`.
    pub(crate) fn relation(
        &mut self,
        (kind, body): (&str, &Message),
        inputs: &[Imported],
        direct: &[Type],
    ) -> Result<Imported> {
        let row = Row::of(inputs.iter().flat_map(|input| &input.columns));
        let (plan, items) = match (kind, inputs) {
            ("read", []) => self.read(body)?,
            ("filter", [input]) => {
                let predicate = self.conditions(body.message("condition"), &row)?;
                self.distrust_read(input.plan);
                (self.filter(input.plan, predicate), self.kept(&row.ids))
            }
            ("project", [input]) => {
                let added =
                    self.items(body.messages("expressions"), &row, &direct[row.ids.len()..])?;
                (input.plan, [self.kept(&row.ids), added].concat())
            }
            ("cross", [left, right]) => {
                let product = Join::new(JoinKind::Inner, Conjuncts::default());
                (
                    self.cx.add(product, [left.plan, right.plan]),
                    self.kept(&row.ids),
                )
            }
            ("join", [left, right]) => self.join(body, [left, right], &row)?,
            ("aggregate", [input]) => self.aggregate(body, input.plan, &row, direct)?,
            ("set", [_, _, ..]) => self.union(body, inputs, direct)?,
            _ => return Err(MustStay),
        };
        let typed = items.into_iter().zip(direct.iter().cloned()).collect();
        let (items, types): (Items, Vec<_>) = emitted(body, typed)?.into_iter().unzip();
        let columns = items.iter().map(|(id, _)| *id).zip(types).collect();
        let plan = match kind == "project" || body.at(&["common", "emit"]).is_some() {
            true => self.project(plan, items),
            false => plan,
        };
        let is_sized = match inputs {
            [] => self.host.leaves.last().is_some_and(|read| read.is_sized),
            _ => inputs.iter().all(|input| input.is_sized),
        };
        Ok(Imported {
            plan,
            columns,
            is_sized,
        })
    }

    /// A leaf for a relation that is kept as it is.
    pub(crate) fn opaque(
        &mut self,
        rel: &Message,
        number: usize,
        types: &[Type],
        rows: Option<f64>,
    ) -> Imported {
        let ids = self.fresh_columns(types);
        let columns = Vec::from_iter(ids.iter().copied().zip(types.iter().cloned()));
        let handle = self.host.leaves.len() as u64;
        self.host.leaves.push(Leaf {
            rel: rel.clone(),
            number,
            columns: columns.clone(),
            written: Vec::new(),
            enforced: Conjuncts::default(),
            is_sized: rows.is_some(),
        });
        let KeptRows(estimates) = self.cx.context_or_default();
        estimates
            .borrow_mut()
            .insert(handle, rows.unwrap_or(UNKNOWN_ROWS));
        let label = rel.choice().map_or("relation", |(kind, _)| kind);
        let operator = Opaque::new(label.into(), handle, ColumnSet::new(), ids.into(), false);
        Imported {
            plan: self.cx.add(operator, []),
            columns,
            is_sized: rows.is_some(),
        }
    }

    fn join(
        &mut self,
        body: &Message,
        [left, right]: [&Imported; 2],
        row: &Row,
    ) -> Result<(Plan, Items)> {
        let (of_left, of_right) = row.ids.split_at(left.columns.len());
        let (written, swapped) = ([left.plan, right.plan], [right.plan, left.plan]);
        let (kind, inputs, ids) = match body.int("type") {
            join_type::INNER => (JoinKind::Inner, written, &row.ids[..]),
            // Releases of Substrait differ on whether this filter sees padded rows.
            _ if body.has("post_join_filter") => return Err(MustStay),
            join_type::OUTER => (JoinKind::Full, written, &row.ids[..]),
            join_type::LEFT => (JoinKind::Left, written, &row.ids[..]),
            join_type::RIGHT => (JoinKind::Right, written, &row.ids[..]),
            join_type::LEFT_SEMI => (JoinKind::Semi, written, of_left),
            join_type::LEFT_ANTI => (JoinKind::Anti, written, of_left),
            join_type::RIGHT_SEMI => (JoinKind::Semi, swapped, of_right),
            join_type::RIGHT_ANTI => (JoinKind::Anti, swapped, of_right),
            _ => return Err(MustStay),
        };
        let mut on = self.conditions(body.message("expression"), row)?;
        if !(on.is_empty() || left.is_sized && right.is_sized) {
            // The producer may have had reasons for this order, and a guess is none against it.
            on = on.and(&stay_mark().into());
        }
        let after = self.conditions(body.message("post_join_filter"), row)?;
        let join = self.cx.add(Join::new(kind, on), inputs);
        Ok((self.filter(join, after), self.kept(ids)))
    }

    fn aggregate(
        &mut self,
        body: &Message,
        input: Plan,
        row: &Row,
        direct: &[Type],
    ) -> Result<(Plan, Items)> {
        let keys = group_keys(body)?
            .filter(|_| !direct.is_empty())
            .ok_or(MustStay)?;
        self.host.has_key_references |= body.has("grouping_expressions");
        self.host.has_inline_keys |= body
            .messages("groupings")
            .any(|one| one.has("grouping_expressions"));
        let (of_keys, of_measures) = direct.split_at(keys.len());
        let keys = self.items(keys.into_iter(), row, of_keys)?;
        let key_ids = Vec::from_iter(keys.iter().map(|(id, _)| *id));
        let measure_ids = self.fresh_columns(of_measures);
        let measures = body.messages("measures").zip(&measure_ids);
        let calls = measures.map(|(measure, &id)| Ok((id, self.measure(measure, row)?)));
        let calls = calls.collect::<Result<Vec<_>>>()?;
        let keyed = self.project(input, [self.kept(&row.ids), keys].concat());
        let aggregate = Aggregate::new(key_ids.iter().copied().collect(), calls.into());
        Ok((
            self.cx.add(aggregate, [keyed]),
            self.kept(&[key_ids, measure_ids].concat()),
        ))
    }

    fn union(
        &mut self,
        body: &Message,
        inputs: &[Imported],
        direct: &[Type],
    ) -> Result<(Plan, Items)> {
        // Where the types differ, the host converts them in some way of its own.
        let has_one_type = direct
            .iter()
            .all(|column| matches!(column.class, Class::Stated(..)));
        if !has_one_type || ![UNION_ALL, UNION_DISTINCT].contains(&body.int("op")) {
            return Err(MustStay);
        }
        let ids = self.fresh_columns(direct);
        let branches = inputs.iter().map(|input| {
            let values = input
                .columns
                .iter()
                .map(|(id, _)| rules::columns(self.cx).expr(*id));
            self.project(input.plan, ids.iter().copied().zip(values).collect())
        });
        let union = Union::new(body.int("op") == UNION_ALL, ids.clone().into());
        Ok((
            self.cx.add(union, Vec::from_iter(branches)),
            self.kept(&ids),
        ))
    }

    /// A column for each expression. A bare reference keeps its id.
    fn items<'m>(
        &mut self,
        expressions: impl Iterator<Item = &'m Message>,
        row: &Row,
        types: &[Type],
    ) -> Result<Items> {
        let item = |(expression, own): (_, &Type)| {
            let item = self.value(expression, row)?;
            let id = item
                .as_column()
                .unwrap_or_else(|| self.fresh_column("value", &own.class));
            Ok((id, item))
        };
        expressions.zip(types).map(item).collect()
    }

    fn filter(&self, input: Plan, predicate: Conjuncts) -> Plan {
        match predicate.is_empty() {
            true => input,
            false => self.cx.add(Filter::new(predicate), [input]),
        }
    }

    /// Outputs each of the items once.
    fn project(&self, input: Plan, mut items: Items) -> Plan {
        let mut seen = ColumnSet::new();
        items.retain(|(id, _)| seen.insert(*id));
        self.cx.add(Project::new(items.into()), [input])
    }

    /// The plan that outputs the columns of `imported` and no others.
    pub(crate) fn exactly(&self, imported: &Imported) -> Plan {
        self.project(imported.plan, self.kept(&Row::of(&imported.columns).ids))
    }

    fn kept(&self, ids: &[ColumnId]) -> Items {
        ids.iter()
            .map(|&id| rules::columns(self.cx).kept(id))
            .collect()
    }

    fn fresh_columns(&mut self, types: &[Type]) -> Vec<ColumnId> {
        types
            .iter()
            .map(|one| self.fresh_column("field", &one.class))
            .collect()
    }

    fn fresh_column(&mut self, name: &str, class: &Class) -> ColumnId {
        let id = rules::columns(self.cx).fresh(name, self.host.types.import(class));
        self.host.classes.insert(id, class.clone());
        id
    }
}

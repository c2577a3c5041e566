//! A whole plan as plain data.

use std::sync::Arc;

use planner_runtime::{AnyNode, Class, Cx, Operator, Plan};
use rustc_hash::FxHashMap;
use serde::{Deserialize, Deserializer};
use serde_json::{Value as Json, json};

use super::fields::{Result, definition, entry, find_table, items, unexpected, write_each};
use super::scalars::read_expression;
use super::{KeepError, KeptPlan, Reader, Storable, Stored, Writer, operators};
use crate::algebra::Scan;
use crate::catalog::Catalog;
use crate::scalar::DataType;
use crate::writes::Write;
use crate::{ColumnId, Query, columns, new_cx};

const VERSION: u64 = 1;

/// A column's qualifier, name and type.
type Column = (Option<Arc<str>>, Arc<str>, DataType);

#[derive(Clone, Copy)]
struct Codec {
    class: &'static Class,
    write: fn(AnyNode<'_>, &mut Writer) -> Option<Result<Stored>>,
    read: fn(&Cx, &Stored, &Reader<'_>, Vec<Plan>) -> Result<Plan>,
}

/// The operators that a stored plan may have. The default has the standard ones.
///
/// A stored plan is for running. It lacks the traits that each operator asked of its inputs.
#[derive(Clone)]
pub struct PlanFormat {
    codecs: FxHashMap<&'static str, Codec>,
}

impl Default for PlanFormat {
    fn default() -> Self {
        operators::register(Self {
            codecs: FxHashMap::default(),
        })
    }
}

impl PlanFormat {
    /// Adds an operator, in place of any other of its name.
    #[must_use]
    pub fn with_operator<T: Operator + Storable>(mut self) -> Self {
        let codec = Codec {
            class: T::class(),
            write: |node, writer| Some(node.get::<T>()?.write(writer)),
            read: |cx, stored, reader, inputs| Ok(cx.add(T::read(stored, reader)?, inputs)),
        };
        self.codecs.insert(T::class().name(), codec);
        self
    }

    /// The plan as data for serde, with the version of the format.
    pub fn write(&self, plan: &KeptPlan) -> Result<Stored> {
        let (cx, writer) = (new_cx(), &mut Writer::new());
        // Whoever reads it back could not tell whether the view has gone stale.
        if let Some(view) = plan.0.views.first() {
            let what = format!("a plan that reads the materialized view {}", view.table());
            return Err(KeepError::Unstorable(what));
        }
        let query = plan.open(&cx)?;
        let (mut nodes, mut positions) = (Vec::new(), FxHashMap::default());
        for node in cx.post_order(query.plan) {
            let name = node.class().name();
            let codec = self
                .codecs
                .get(name)
                .filter(|own| own.class == node.class());
            let fields = codec.and_then(|codec| (codec.write)(node, writer));
            let unknown = || KeepError::Unstorable(format!("the operator {name}"));
            let inputs = node.inputs().iter().map(|input| positions[&input.bare()]);
            let inputs: Vec<usize> = inputs.collect();
            positions.insert(node.plan(), nodes.len());
            nodes.push(json!([name, fields.ok_or_else(unknown)??, inputs]));
        }
        let known = columns(&cx);
        let ids = (0..known.count() as u32).map(ColumnId);
        let all = ids.map(|id| (known.qualifier(id), known.name(id), known.data_type(id)));
        Ok(Stored(json!({
            "version": VERSION,
            "parameters": write_each(query.parameters(), writer)?,
            "columns": all.collect::<Vec<Column>>().write(writer)?,
            "result": query.columns.write(writer)?,
            "order": query.order.write(writer)?,
            "tables": writer.tables.iter().map(definition).collect::<Result<Json>>()?,
            "expressions": writer.expressions,
            "operators": nodes,
        })))
    }

    /// Reads what [`write`](Self::write) gave, and finds its tables and functions in `catalog`. A table
    /// must be declared as it was. A view was replaced by its query, and is not looked at again.
    pub fn read<'de>(
        &self,
        deserializer: impl Deserializer<'de>,
        catalog: &dyn Catalog,
    ) -> Result<KeptPlan> {
        let stored = Stored::deserialize(deserializer);
        let stored = stored.map_err(|cause| KeepError::Damaged(cause.to_string()))?;
        match stored.0["version"].as_u64() {
            Some(VERSION) => {}
            Some(later) if later > VERSION => return Err(KeepError::LaterVersion(later)),
            _ => return Err(unexpected("a version", &stored.get("version"))),
        }
        let tables = items(&stored.get("tables"))?.into_iter();
        let tables = tables.map(|table| find_table(catalog, &table));
        let mut reader = Reader {
            catalog,
            column_count: items(&stored.get("columns"))?.len(),
            expressions: Vec::new(),
            tables: tables.collect::<Result<_>>()?,
        };
        let cx = new_cx();
        for (qualifier, name, data_type) in Vec::<Column>::read(&stored.get("columns"), &reader)? {
            match qualifier {
                Some(qualifier) => columns(&cx).fresh_in(qualifier, name, data_type),
                None => columns(&cx).fresh(name, data_type),
            };
        }
        for expression in items(&stored.get("expressions"))? {
            let expression = read_expression(&expression, &reader)?;
            reader.expressions.push(expression);
        }
        let mut plans = Vec::new();
        for operator in items(&stored.get("operators"))? {
            plans.push(self.read_operator(&cx, &operator, &reader, &plans)?);
        }
        let root = plans.pop();
        let query = Query::new(
            root.ok_or_else(|| unexpected("an operator", &stored.get("operators")))?,
            Storable::read(&stored.get("result"), &reader)?,
            Storable::read(&stored.get("order"), &reader)?,
        );
        let parameters: Vec<DataType> = Storable::read(&stored.get("parameters"), &reader)?;
        KeptPlan::new(&cx, &query.with_parameters(parameters))
    }

    fn read_operator(
        &self,
        cx: &Cx,
        stored: &Stored,
        reader: &Reader<'_>,
        earlier: &[Plan],
    ) -> Result<Plan> {
        let damaged = || unexpected("an operator", stored);
        let [Stored(Json::String(name)), fields, inputs] = &items(stored)?[..] else {
            return Err(damaged());
        };
        let unknown = || KeepError::Damaged(format!("the format has no operator {name}"));
        let Codec { class, read, .. } = self.codecs.get(&**name).ok_or_else(unknown)?;
        let inputs = items(inputs)?.into_iter();
        let inputs = inputs.map(|input| entry(earlier, "an earlier operator", &input));
        let inputs = inputs.collect::<Result<Vec<_>>>()?;
        let fixed = class.inputs().len();
        if inputs.len() != fixed && !(class.is_variadic() && inputs.len() > fixed) {
            return Err(damaged());
        }
        let plan = read(cx, fields, reader, inputs)?;
        fits_its_table(cx, plan).then_some(plan).ok_or_else(damaged)
    }
}

fn fits_its_table(cx: &Cx, plan: Plan) -> bool {
    let scan_fits = cx.get::<Scan>(plan).is_none_or(|scan| {
        let width = scan.table.columns().len();
        scan.columns.iter().all(|column| column.position < width)
    });
    scan_fits
        && cx.get::<Write>(plan).is_none_or(|write| {
            let widths = [0, write.table.columns().len()];
            widths.contains(&write.old.len()) && widths.contains(&write.new.len())
        })
}

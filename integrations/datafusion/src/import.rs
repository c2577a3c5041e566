//! From a DataFusion plan to the standard algebra.

mod aggregate;
mod expr;
mod join;
mod scan;

use datafusion::common::{DFSchema, TableReference};
use datafusion::logical_expr::utils::split_conjunction;
use datafusion::logical_expr::{self as host, Expr as HostExpr, LogicalPlan};
use planner_runtime::{Cx, Plan};
use rules::algebra::{Filter, Opaque, Project, Union, Values};
use rules::catalog::Table;
use rules::scalar::{Expr, ExprKind};
use rules::sharing::Share;
use rules::{ColumnId, List};
use rustc_hash::FxHashMap;

use crate::error::Result;
use crate::failure::{may_fail, reads_group_result};
use crate::host::{Host, HostNode};
use crate::nodes::address;
use crate::repeats::Repeat;
use crate::scope::{Scope, Treatment};
use crate::statistics::QueryStatistics;
use crate::volatility::{has_volatile_node, is_volatile};
use crate::{cost, opaque_rows};
use expr::{Failing, Row};

/// A plan, with the id of each column of the DataFusion node that it stands for.
pub(crate) struct Imported {
    pub(crate) plan: Plan,
    pub(crate) columns: Vec<ColumnId>,
}

/// `is_repeat_body` asks for the plan itself where it is one of several equal ones.
pub(crate) fn import(
    cx: &Cx,
    plan: &LogicalPlan,
    (scope, statistics): (&Scope, &QueryStatistics),
    trusts_keys: bool,
    is_repeat_body: bool,
) -> Result<(Imported, Host)> {
    let mut importer = Importer {
        cx,
        scope,
        statistics,
        trusts_keys,
        body: is_repeat_body.then(|| address(plan)),
        host: Host::default(),
        tables: FxHashMap::default(),
    };
    Ok((importer.plan(plan)?, importer.host))
}

struct Importer<'a> {
    cx: &'a Cx,
    scope: &'a Scope<'a>,
    statistics: &'a QueryStatistics,
    trusts_keys: bool,
    body: Option<usize>,
    host: Host,
    /// The tables that several scans may share, by the address of their source.
    tables: FxHashMap<usize, Table>,
}

impl Importer<'_> {
    fn plan(&mut self, node: &LogicalPlan) -> Result<Imported> {
        let own = self.node(node)?;
        let repeat = self.scope.repeats.class_of(node);
        Ok(match repeat.filter(|_| self.body != Some(address(node))) {
            Some(repeat) if repeat.condenses || cost::is_selective(self.cx, own.plan) => {
                self.share(own, node.schema(), repeat)
            }
            _ => own,
        })
    }

    /// Its input serves the estimates. The plan that runs is made once, for all its readers.
    fn share(&mut self, own: Imported, schema: &DFSchema, repeat: &Repeat) -> Imported {
        let columns = self.fresh_columns(schema);
        let places = repeat.positions.iter().map(|&at| (repeat.class, at));
        self.host.shared.extend(columns.iter().copied().zip(places));
        let sources = own
            .columns
            .iter()
            .map(|&id| rules::columns(self.cx).expr(id));
        let items = columns.iter().copied().zip(sources).collect();
        let plan = self.cx.add(Share::new(items, true), [own.plan]);
        Imported { plan, columns }
    }

    fn node(&mut self, node: &LogicalPlan) -> Result<Imported> {
        let cx = self.cx;
        cx.descend(|| match (self.scope.treatment(node), node) {
            (Treatment::Sealed, _) => self.opaque(node, Vec::new()),
            (Treatment::Opaque, _) => self.opaque_over_inputs(node),
            (_, LogicalPlan::TableScan(scan)) => self.scan(scan),
            (_, LogicalPlan::SubqueryAlias(alias)) => self.plan(&alias.input),
            (_, LogicalPlan::Filter(filter)) => {
                let input = self.plan(&filter.input)?;
                let schema = filter.input.schema();
                match may_fail(&filter.predicate, schema) {
                    true => self.pinned_filter(input, schema, &filter.predicate),
                    false => self.filter(input, schema, [&filter.predicate]),
                }
            }
            (_, LogicalPlan::Projection(projection)) => {
                let input = self.plan(&projection.input)?;
                self.projection(projection, input)
            }
            (_, LogicalPlan::Join(join)) => self.join(join),
            (_, LogicalPlan::Aggregate(aggregate)) => self.aggregate(aggregate),
            (_, LogicalPlan::Union(union)) => self.union(union),
            (_, LogicalPlan::EmptyRelation(empty)) => {
                let columns = self.fresh_columns(&empty.schema);
                let rows = empty
                    .produce_one_row
                    .then(List::default)
                    .into_iter()
                    .collect();
                let plan = cx.add(Values::new(columns.clone().into(), rows), []);
                Ok(Imported { plan, columns })
            }
            _ => self.opaque_over_inputs(node),
        })
    }

    fn filter<'e>(
        &mut self,
        input: Imported,
        schema: &DFSchema,
        conditions: impl IntoIterator<Item = &'e HostExpr>,
    ) -> Result<Imported> {
        let predicate = self.conditions(conditions, Row::new(schema, &input.columns))?;
        if predicate.is_empty() {
            return Ok(input);
        }
        let plan = self.cx.add(Filter::new(predicate), [input.plan]);
        Ok(Imported { plan, ..input })
    }

    /// Its conditions may guard each other, so it stays whole, and is moved no more than a volatile
    /// one. The safe conditions also stand beside it, for the estimates and the rules.
    fn pinned_filter(
        &mut self,
        input: Imported,
        schema: &DFSchema,
        predicate: &HostExpr,
    ) -> Result<Imported> {
        let row = Row::new(schema, &input.columns);
        let mut safe = split_conjunction(predicate);
        safe.retain(|condition| !may_fail(condition, schema) && !is_volatile(condition));
        let (safe, whole) = (self.conditions(safe, row)?, self.condition(predicate, row)?);
        if let ExprKind::Call(function) = whole.kind()
            && let Some(handle) = function.handle()
        {
            self.host
                .pinned
                .entry(handle)
                .or_default()
                .extend(safe.iter().cloned());
        }
        let all = safe.iter().cloned().chain([whole]).collect();
        let plan = self.cx.add(Filter::new(all), [input.plan]);
        Ok(Imported { plan, ..input })
    }

    fn projection(&mut self, projection: &host::Projection, input: Imported) -> Result<Imported> {
        let row = Row::new(projection.input.schema(), &input.columns);
        let mut names = projection.schema.fields().iter().map(|field| field.name());
        self.host.has_common_parts |= names.any(|name| name.starts_with("__common_expr"));
        let items = self.items(
            &projection.expr,
            (&projection.input, row),
            &projection.schema,
        )?;
        let columns = items.iter().map(|(id, _)| *id).collect();
        Ok(Imported {
            plan: self.project(input.plan, items),
            columns,
        })
    }

    /// A column for each expression, named by `schema`. A bare column keeps its id.
    fn items(
        &mut self,
        exprs: &[HostExpr],
        (input, row): (&LogicalPlan, Row<'_>),
        schema: &DFSchema,
    ) -> Result<Vec<(ColumnId, Expr)>> {
        let mut items = Vec::new();
        for (expr, (qualifier, field)) in exprs.iter().zip(schema.iter()) {
            let item = match may_fail(expr, input.schema()) && reads_group_result(expr, input) {
                true => self.opaque_function(expr, row, Failing::Anywhere)?,
                false => self.expr(expr, row)?,
            };
            // The schema's own type can be out of date, so ask the expression.
            let id = match item.as_column() {
                Some(id) => id,
                None => self.fresh_column(qualifier, &row.field(expr)?.with_name(field.name())),
            };
            items.push((id, item));
        }
        Ok(items)
    }

    /// Outputs each of the items once.
    fn project(&self, input: Plan, items: impl IntoIterator<Item = (ColumnId, Expr)>) -> Plan {
        let mut seen = rules::ColumnSet::new();
        let items = items.into_iter().filter(|(id, _)| seen.insert(*id));
        self.cx.add(Project::new(items.collect()), [input])
    }

    fn union(&mut self, union: &host::Union) -> Result<Imported> {
        let columns = self.fresh_columns(&union.schema);
        let mut inputs = Vec::new();
        for input in &union.inputs {
            let input = self.plan(input)?;
            let values = input
                .columns
                .iter()
                .map(|&id| rules::columns(self.cx).expr(id));
            inputs.push(self.project(input.plan, columns.iter().copied().zip(values)));
        }
        let plan = self
            .cx
            .add(Union::new(true, columns.clone().into()), inputs);
        Ok(Imported { plan, columns })
    }

    fn opaque_over_inputs(&mut self, node: &LogicalPlan) -> Result<Imported> {
        let inputs = node.inputs().into_iter().map(|input| self.plan(input));
        let inputs = inputs.collect::<Result<_>>()?;
        self.opaque(node, inputs)
    }

    fn opaque(&mut self, node: &LogicalPlan, inputs: Vec<Imported>) -> Result<Imported> {
        let inputs = inputs.into_iter().map(|input| (input.plan, input.columns));
        let (plans, inputs): (Vec<_>, Vec<_>) = inputs.unzip();
        let handle = self.host.nodes.len() as u64;
        opaque_rows::note(self.cx, handle, node);
        let columns = self.fresh_columns(node.schema());
        let operator = Opaque::new(
            node.display().to_string().into(),
            handle,
            inputs.iter().flatten().copied().collect(),
            columns.clone().into(),
            has_volatile_node(node)?,
        );
        self.host.nodes.push(HostNode {
            plan: node.clone(),
            inputs,
            outputs: columns.clone(),
        });
        Ok(Imported {
            plan: self.cx.add(operator, plans),
            columns,
        })
    }

    fn fresh_columns(&mut self, schema: &DFSchema) -> Vec<ColumnId> {
        schema
            .iter()
            .map(|(qualifier, field)| self.fresh_column(qualifier, field))
            .collect()
    }

    fn fresh_column(
        &mut self,
        qualifier: Option<&TableReference>,
        field: &datafusion::arrow::datatypes::Field,
    ) -> ColumnId {
        let (name, data_type) = (field.name().as_str(), self.host.import_type(field));
        let columns = rules::columns(self.cx);
        let id = match qualifier {
            Some(qualifier) => columns.fresh_in(qualifier.table(), name, data_type),
            None => columns.fresh(name, data_type),
        };
        self.host.column_types.insert(id, field.data_type().clone());
        id
    }
}

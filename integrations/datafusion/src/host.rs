//! What the planner carries without understanding it, kept for the way back.

use datafusion::arrow::datatypes::{DataType as Arrow, Field};
use datafusion::common::tree_node::{Transformed, TreeNode};
use datafusion::common::{Column, DFSchema};
use datafusion::logical_expr::{Expr as HostExpr, ExprSchemable, LogicalPlan};
use indexmap::IndexSet;
use rules::ColumnId;
use rules::scalar::{DataType, Expr};
use rustc_hash::FxHashMap;

use crate::error::Result;
use crate::types::{export_type, import_type};

/// The pieces of one DataFusion plan that opaque types, functions and operators stand for.
#[derive(Default)]
pub(crate) struct Host {
    types: IndexSet<(Arrow, Option<String>)>,
    pub(crate) templates: IndexSet<Template>,
    pub(crate) nodes: Vec<HostNode>,
    /// The exact type of each column that came from DataFusion.
    pub(crate) column_types: FxHashMap<ColumnId, Arrow>,
    /// For the template of a filter that may fail, its safe conditions, which stand beside it.
    pub(crate) pinned: FxHashMap<u64, Vec<Expr>>,
    /// For each column of a shared subplan, the class of that and the column's position in its body.
    pub(crate) shared: FxHashMap<ColumnId, (u64, usize)>,
    /// Whether DataFusion had factored out common parts of expressions, which rules put back.
    pub(crate) has_common_parts: bool,
}

impl Host {
    /// Our type for a field. An extension type is opaque, however it is stored.
    pub(crate) fn import_type(&mut self, field: &Field) -> DataType {
        let extension = field.extension_type_name().map(str::to_owned);
        match import_type(field.data_type()) {
            Some(data_type) if extension.is_none() => data_type,
            _ => {
                let (number, _) = self
                    .types
                    .insert_full((field.data_type().clone(), extension));
                DataType::Opaque(number as u32)
            }
        }
    }

    pub(crate) fn export_type(&self, data_type: DataType) -> Option<Arrow> {
        match data_type {
            DataType::Opaque(number) => Some(self.types.get_index(number as usize)?.0.clone()),
            _ => export_type(data_type),
        }
    }
}

/// An opaque operator.
pub(crate) struct HostNode {
    pub(crate) plan: LogicalPlan,
    /// For each input, the ids of its columns, in the order of its schema.
    pub(crate) inputs: Vec<Vec<ColumnId>>,
    /// The ids of its own columns, in the order of its schema.
    pub(crate) outputs: Vec<ColumnId>,
}

/// A whole expression as a function of its columns. Keeping it whole also keeps which of its parts
/// are evaluated lazily, and which must be literals.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) struct Template {
    /// Each column is named by its position among the parameters.
    body: HostExpr,
    pub(crate) parameters: Vec<Arrow>,
}

impl Template {
    /// The template of `expr`, and the columns that are its arguments.
    pub(crate) fn of(expr: &HostExpr, schema: &DFSchema) -> Result<(Self, Vec<Column>)> {
        let mut columns = IndexSet::new();
        let body = replace_columns(expr.clone(), |column| {
            Some(column_at(columns.insert_full(column).0))
        })?;
        let type_of = |column: &Column| Ok(HostExpr::from(column.clone()).get_type(schema)?);
        let parameters = columns.iter().map(type_of).collect::<Result<_>>()?;
        Ok((Self { body, parameters }, Vec::from_iter(columns)))
    }

    /// The expression over `args`, which have the types of the parameters.
    pub(crate) fn apply(&self, args: &[HostExpr]) -> Result<HostExpr> {
        replace_columns(self.body.clone(), |column| {
            args.get(column.name.parse::<usize>().ok()?).cloned()
        })
    }
}

/// The column that is named by a position.
pub(crate) fn column_at(position: usize) -> HostExpr {
    HostExpr::Column(Column::from_name(position.to_string()))
}

pub(crate) fn replace_columns(
    expr: HostExpr,
    mut replacement: impl FnMut(Column) -> Option<HostExpr>,
) -> Result<HostExpr> {
    let replaced = expr.transform_up(|part| match part {
        HostExpr::Column(column) => match replacement(column.clone()) {
            Some(argument) => Ok(Transformed::yes(argument)),
            None => datafusion::common::plan_err!("the column {column} is missing or ambiguous"),
        },
        other => Ok(Transformed::no(other)),
    });
    Ok(replaced?.data)
}

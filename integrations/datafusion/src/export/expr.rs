//! Expressions and aggregate calls.

use datafusion::arrow::datatypes::DataType as Arrow;
use datafusion::common::{Column, DFSchema};
use datafusion::functions_aggregate::any_value::any_value_udaf;
use datafusion::functions_aggregate::count::count_udaf;
use datafusion::functions_aggregate::min_max::{max_udaf, min_udaf};
use datafusion::functions_aggregate::sum::sum_udaf;
use datafusion::logical_expr::expr::AggregateFunction as HostCall;
use datafusion::logical_expr::type_coercion::binary::comparison_coercion;
use datafusion::logical_expr::{
    self as host, Expr as HostExpr, ExprSchemable, Operator, binary_expr, lit,
};
use rules::ColumnId;
use rules::scalar::{AggregateCall, AggregateFunction, ArithmeticOp, Expr, ExprKind, IsTest};
use rustc_hash::FxHashMap;

use super::{Exported, Exporter};
use crate::error::{Result, unsupported};
use crate::types::{COMPARISONS, cast_exactly, export_value};

/// The columns that an expression may read.
pub(super) struct Row {
    columns: FxHashMap<ColumnId, Column>,
    schema: DFSchema,
}

impl Row {
    pub(super) fn of<const N: usize>(inputs: [&Exported; N]) -> Self {
        let mut row = Self {
            columns: FxHashMap::default(),
            schema: DFSchema::empty(),
        };
        for input in inputs {
            row.columns.extend(
                input
                    .columns
                    .iter()
                    .copied()
                    .zip(input.plan.schema().columns()),
            );
            row.schema.merge(input.plan.schema());
        }
        row
    }

    pub(super) fn column(&self, id: ColumnId) -> Result<HostExpr> {
        let column = self.columns.get(&id).cloned().map(HostExpr::Column);
        column.map_or_else(|| unsupported("a reference to an outer row"), Ok)
    }

    /// The same value in a type that holds it.
    fn convert(&self, expr: HostExpr, to: &Arrow) -> Result<HostExpr> {
        match &expr {
            _ if expr.get_type(&self.schema)? == *to => Ok(expr),
            HostExpr::Literal(scalar, None) => match cast_exactly(scalar, to) {
                Some(scalar) => Ok(lit(scalar)),
                None => unsupported(format!("the value {scalar} to {to}")),
            },
            _ => Ok(expr.cast_to(to, &self.schema)?),
        }
    }

    /// Converts the operands to one type: that of the columns, if the literals fit it.
    fn unify(&self, operands: Vec<HostExpr>) -> Result<Vec<HostExpr>> {
        let (literals, others): (Vec<_>, Vec<_>) = operands
            .iter()
            .partition(|operand| operand.as_literal().is_some());
        let mut common: Option<Arrow> = None;
        for operand in others.into_iter().chain(literals) {
            let own = operand.get_type(&self.schema)?;
            let fits = |to| {
                operand
                    .as_literal()
                    .is_some_and(|scalar| cast_exactly(scalar, to).is_some())
            };
            common = match &common {
                None => Some(own),
                Some(to) if *to == own || fits(to) => continue,
                Some(to) => match comparison_coercion(to, &own) {
                    None => return unsupported(format!("{to} and {own} to one type")),
                    wider => wider,
                },
            };
        }
        let common = common.unwrap_or(Arrow::Null);
        operands
            .into_iter()
            .map(|operand| self.convert(operand, &common))
            .collect()
    }
}

impl Exporter<'_> {
    pub(super) fn condition(&self, expr: &Expr, row: &Row) -> Result<HostExpr> {
        self.expr_as(expr, Some(&Arrow::Boolean), row)
    }

    /// The expression in the `wanted` type, where the place that it goes to has one.
    pub(super) fn expr_as(
        &self,
        expr: &Expr,
        wanted: Option<&Arrow>,
        row: &Row,
    ) -> Result<HostExpr> {
        let exported = self.cx.descend(|| self.expr(expr, row))?;
        match wanted {
            Some(wanted) => row.convert(exported, wanted),
            None => Ok(exported),
        }
    }

    fn expr(&self, expr: &Expr, row: &Row) -> Result<HostExpr> {
        let unified = |exprs: &mut dyn Iterator<Item = &Expr>| {
            row.unify(
                exprs
                    .map(|expr| self.expr_as(expr, None, row))
                    .collect::<Result<_>>()?,
            )
        };
        let operands = || unified(&mut expr.inputs().iter());
        let conditions = |exprs: &[Expr], step| {
            exprs
                .iter()
                .step_by(step)
                .map(|input| self.condition(input, row))
                .collect::<Result<Vec<_>>>()
        };
        let own_type = self.host.export_type(expr.data_type());
        Ok(match (expr.kind(), expr.inputs()) {
            (ExprKind::Column(id), _) => row.column(*id)?,
            (ExprKind::Literal(value), _) => {
                let widest = export_value(value)?;
                lit(own_type
                    .and_then(|to| cast_exactly(&widest, &to))
                    .unwrap_or(widest))
            }
            (ExprKind::And, inputs) => balanced(Operator::And, conditions(inputs, 1)?),
            (ExprKind::Or, inputs) => balanced(Operator::Or, conditions(inputs, 1)?),
            (ExprKind::Not, [arg]) => match self.condition(arg, row)? {
                HostExpr::InList(list) => list.expr.in_list(list.list, !list.negated),
                other => !other,
            },
            (ExprKind::Is(test), [arg]) => match test {
                IsTest::Null => self.expr_as(arg, None, row)?.is_null(),
                IsTest::NotNull => self.expr_as(arg, None, row)?.is_not_null(),
                IsTest::True => self.condition(arg, row)?.is_true(),
                IsTest::NotTrue => self.condition(arg, row)?.is_not_true(),
                IsTest::False => self.condition(arg, row)?.is_false(),
                IsTest::NotFalse => self.condition(arg, row)?.is_not_false(),
            },
            (ExprKind::InList, [_, ..]) => {
                let mut list = operands()?;
                let value = list.remove(0);
                // As DataFusion's own simplifier knows, a few comparisons are quicker than a set.
                match value.try_as_col().is_some() && (1..=3).contains(&list.len()) {
                    true => {
                        let tests = list.into_iter().map(|item| value.clone().eq(item));
                        balanced(Operator::Or, tests.collect())
                    }
                    false => value.in_list(list, false),
                }
            }
            (ExprKind::Like { ignore_case: false }, [_, _]) => {
                let mut both = operands()?;
                both.remove(0).like(both.remove(0))
            }
            (ExprKind::Cast, [arg]) if expr.data_type().includes(arg.data_type()) => {
                self.expr_as(arg, own_type.as_ref(), row)?
            }
            // Only rules make this, from a value to the type of its sum or back.
            (ExprKind::Cast, [arg]) if matches!(own_type, Some(Arrow::Decimal128(..))) => {
                self.expr_as(arg, own_type.as_ref(), row)?
            }
            // Only rules make these, say to multiply counts.
            (ExprKind::Arithmetic(op), [left, right])
                if [left, right].iter().all(|arg| arg.data_type().is_integer()) =>
            {
                let [left, right] =
                    [left, right].map(|arg| self.expr_as(arg, own_type.as_ref(), row));
                binary_expr(left?, arithmetic(*op), right?)
            }
            (ExprKind::Case, [branches @ .., otherwise]) => {
                let results = unified(&mut branches.iter().skip(1).step_by(2).chain([otherwise]))?;
                case(conditions(branches, 2)?, results)
            }
            (ExprKind::Coalesce, [_, ..]) => {
                // DataFusion cannot run its `coalesce` unless a later pass rewrites it like this.
                let values = operands()?;
                let tests = values[..values.len() - 1]
                    .iter()
                    .cloned()
                    .map(HostExpr::is_not_null);
                case(tests.collect(), values)
            }
            (ExprKind::Call(function), args) => {
                self.instantiate(function.name(), function.handle(), args, row)?
            }
            (kind, _) => match COMPARISONS.iter().find(|(_, ours)| ours == kind) {
                Some((op, _)) => balanced(*op, operands()?),
                None => {
                    return unsupported(format!(
                        "the expression {}",
                        expr.display(rules::columns(self.cx))
                    ));
                }
            },
        })
    }

    pub(super) fn call(&self, call: &AggregateCall, row: &Row) -> Result<HostExpr> {
        let name = call.function.name();
        let filter = call
            .filter
            .as_ref()
            .map(|filter| self.condition(filter, row));
        let filter = filter.transpose()?.map(Box::new);
        let result = self.host.export_type(call.data_type);
        let mut arg_type = None;
        let function = match &call.function {
            AggregateFunction::Count if call.args.len() <= 1 => count_udaf(),
            AggregateFunction::AnyValue => any_value_udaf(),
            AggregateFunction::Min => min_udaf(),
            AggregateFunction::Max => max_udaf(),
            AggregateFunction::Sum if matches!(result, Some(Arrow::Decimal128(..))) => sum_udaf(),
            AggregateFunction::Sum if matches!(result, Some(Arrow::Int64 | Arrow::Float64)) => {
                arg_type = result;
                sum_udaf()
            }
            AggregateFunction::Custom(custom) if !call.distinct => {
                let mut own = self.instantiate(name, custom.handle(), &call.args, row)?;
                if let (HostExpr::AggregateFunction(own), Some(more)) = (&mut own, filter) {
                    let both = own
                        .params
                        .filter
                        .take()
                        .into_iter()
                        .fold(*more, |all, first| all.and(*first));
                    own.params.filter = Some(Box::new(both));
                }
                return Ok(own);
            }
            _ => return unsupported(format!("the aggregate function {name}")),
        };
        let arg = call.args.first().map_or(Ok(lit(1_i64)), |arg| {
            self.expr_as(arg, arg_type.as_ref(), row)
        })?;
        let call = HostCall::new_udf(function, vec![arg], call.distinct, filter, Vec::new(), None);
        Ok(HostExpr::AggregateFunction(call))
    }

    /// The expression that an opaque function stands for.
    fn instantiate(
        &self,
        name: &str,
        handle: Option<u64>,
        args: &[Expr],
        row: &Row,
    ) -> Result<HostExpr> {
        let Some(template) = handle.and_then(|at| self.host.templates.get_index(at as usize))
        else {
            return unsupported(format!("the function {name}, which is not DataFusion's"));
        };
        let args = args.iter().zip(&template.parameters);
        let args = args.map(|(arg, parameter)| self.expr_as(arg, Some(parameter), row));
        template.apply(&args.collect::<Result<Vec<_>>>()?)
    }
}

/// Joins one or more operands in order, in a tree that stays shallow however many they are.
fn balanced(op: Operator, mut operands: Vec<HostExpr>) -> HostExpr {
    if operands.len() == 1 {
        return operands.remove(0);
    }
    // A short list leans left, as DataFusion's own do: it skips a right operand where it can.
    let split = if operands.len() <= 16 {
        operands.len() - 1
    } else {
        operands.len() / 2
    };
    let right = operands.split_off(split);
    binary_expr(balanced(op, operands), op, balanced(op, right))
}

/// `results` has one more item than `conditions`, for `ELSE`.
fn case(conditions: Vec<HostExpr>, mut results: Vec<HostExpr>) -> HostExpr {
    let otherwise = results.pop().map(Box::new);
    let branches = conditions
        .into_iter()
        .zip(results)
        .map(|(when, then)| (when.into(), then.into()));
    HostExpr::Case(host::Case::new(None, branches.collect(), otherwise))
}

fn arithmetic(op: ArithmeticOp) -> Operator {
    match op {
        ArithmeticOp::Add => Operator::Plus,
        ArithmeticOp::Subtract => Operator::Minus,
        ArithmeticOp::Multiply => Operator::Multiply,
        ArithmeticOp::Divide => Operator::Divide,
        ArithmeticOp::Remainder => Operator::Modulo,
    }
}

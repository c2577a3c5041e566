//! Expressions.
//!
//! Only what means the same on both sides is translated: logic, comparisons, `IN`, `LIKE` and the
//! widening of integers. Arithmetic is not, because DataFusion's wraps around and types decimals in
//! its own way. It becomes an opaque function of its columns, like everything else.

use datafusion::arrow::datatypes::{DataType as Arrow, Field};
use datafusion::common::tree_node::TreeNode;
use datafusion::common::{Column, DFSchema};
use datafusion::logical_expr::utils::{split_binary, split_conjunction};
use datafusion::logical_expr::{self as host, Expr as HostExpr, ExprSchemable, Operator};
use rules::ColumnId;
use rules::scalar::{Conjuncts, DataType, Expr, ExprKind, Function, IsTest, Value, Volatility};

use super::Importer;
use crate::error::Result;
use crate::failure::may_fail;
use crate::host::Template;
use crate::types::{COMPARISONS, import_value};
use crate::volatility::is_volatile;

/// Parts that are nested deeper stay opaque, so that rules have room to combine expressions.
const MAX_DEPTH: usize = 32;

/// Whether an opaque function can fail, and what follows from that.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Failing {
    Never,
    /// It must see no other rows. The rules promise just that of a volatile function.
    Pinned,
    /// No place that it can be moved to has other rows.
    Anywhere,
}

/// The columns that an expression may read.
#[derive(Clone, Copy)]
pub(super) struct Row<'a> {
    pub(super) schema: &'a DFSchema,
    columns: &'a [ColumnId],
    depth: usize,
}

impl<'a> Row<'a> {
    pub(super) fn new(schema: &'a DFSchema, columns: &'a [ColumnId]) -> Self {
        Self {
            schema,
            columns,
            depth: 0,
        }
    }

    pub(super) fn field(&self, expr: &HostExpr) -> Result<Field> {
        Ok((*expr.to_field(self.schema)?.1).clone())
    }
}

impl Importer<'_> {
    pub(super) fn conditions<'e>(
        &mut self,
        exprs: impl IntoIterator<Item = &'e HostExpr>,
        row: Row<'_>,
    ) -> Result<Conjuncts> {
        let conjuncts = exprs.into_iter().flat_map(split_conjunction);
        conjuncts
            .map(|conjunct| self.condition(conjunct, row))
            .collect()
    }

    /// DataFusion also takes an untyped NULL, or a dictionary of booleans, as a condition.
    pub(super) fn condition(&mut self, expr: &HostExpr, row: Row<'_>) -> Result<Expr> {
        match self.expr(expr, row)? {
            condition if condition.data_type() == DataType::Boolean => Ok(condition),
            other => {
                let failing = if other.may_fail() {
                    Failing::Pinned
                } else {
                    Failing::Never
                };
                self.opaque_function(&host::cast(expr.clone(), Arrow::Boolean), row, failing)
            }
        }
    }

    pub(super) fn expr(&mut self, expr: &HostExpr, row: Row<'_>) -> Result<Expr> {
        let translated = match expr {
            HostExpr::Column(column) => return self.column(column, row),
            _ if row.depth == 0 && may_fail(expr, row.schema) => {
                return self.opaque_function(expr, row, Failing::Pinned);
            }
            _ if row.depth == MAX_DEPTH => None,
            _ => self.translate(
                expr,
                Row {
                    depth: row.depth + 1,
                    ..row
                },
            )?,
        };
        translated.map_or_else(|| self.opaque_function(expr, row, Failing::Never), Ok)
    }

    fn column(&self, column: &Column, row: Row<'_>) -> Result<Expr> {
        Ok(rules::columns(self.cx).expr(row.columns[row.schema.index_of_column(column)?]))
    }

    fn translate(&mut self, expr: &HostExpr, row: Row<'_>) -> Result<Option<Expr>> {
        let mut test = |arg: &HostExpr, test| Ok(Some(self.condition(arg, row)?.is(test)));
        match expr {
            HostExpr::IsTrue(arg) => test(arg, IsTest::True),
            HostExpr::IsFalse(arg) => test(arg, IsTest::False),
            HostExpr::IsNotTrue(arg) => test(arg, IsTest::NotTrue),
            HostExpr::IsNotFalse(arg) => test(arg, IsTest::NotFalse),
            HostExpr::IsNull(arg) => Ok(Some(self.expr(arg, row)?.is(IsTest::Null))),
            HostExpr::IsNotNull(arg) => Ok(Some(self.expr(arg, row)?.is(IsTest::NotNull))),
            HostExpr::Not(arg) => Ok(Some(self.condition(arg, row)?.negated())),
            HostExpr::Alias(alias) if alias.metadata.is_none() => {
                self.expr(&alias.expr, row).map(Some)
            }
            HostExpr::Literal(scalar, None) => {
                let data_type = self.host.import_type(&row.field(expr)?);
                Ok(import_value(scalar).map(|value| Expr::typed_literal(value, data_type)))
            }
            HostExpr::Cast(cast) if cast.field.metadata().is_empty() => {
                let (arg, to) = (
                    self.expr(&cast.expr, row)?,
                    self.host.import_type(&cast.field),
                );
                let widens = arg.data_type().is_integer() && to.includes(arg.data_type());
                Ok(widens.then(|| arg.cast(to)))
            }
            HostExpr::BinaryExpr(binary) => self.binary(expr, binary, row),
            HostExpr::InList(list) if !list.list.is_empty() => {
                let operands = std::iter::once(&*list.expr).chain(&list.list);
                let operands = self.comparable(operands, row)?;
                let operands = operands.filter(|all| all[0].data_type() != DataType::Double);
                Ok(operands.map(|operands| predicate(ExprKind::InList, operands, list.negated)))
            }
            HostExpr::Like(like) if !like.case_insensitive && like.escape_char.is_none() => {
                let operands = self.comparable([&*like.expr, &*like.pattern], row)?;
                let is_plain = |pattern: &str| !pattern.contains('\\');
                let operands = operands.filter(|both| {
                    both[1]
                        .as_literal()
                        .and_then(Value::as_text)
                        .is_some_and(is_plain)
                });
                let kind = ExprKind::Like { ignore_case: false };
                Ok(operands.map(|operands| predicate(kind, operands, like.negated)))
            }
            _ => Ok(None),
        }
    }

    fn binary(
        &mut self,
        expr: &HostExpr,
        binary: &host::BinaryExpr,
        row: Row<'_>,
    ) -> Result<Option<Expr>> {
        let kind = match binary.op {
            Operator::And => ExprKind::And,
            Operator::Or => ExprKind::Or,
            op => match COMPARISONS.iter().find(|(theirs, _)| *theirs == op) {
                Some((_, ours)) => ours.clone(),
                None => return Ok(None),
            },
        };
        let operands = if binary.op.is_logic_operator() {
            let parts = split_binary(expr, binary.op).into_iter();
            Some(
                parts
                    .map(|part| self.condition(part, row))
                    .collect::<Result<_>>()?,
            )
        } else {
            self.comparable([&*binary.left, &*binary.right], row)?
        };
        Ok(operands.map(|operands| predicate(kind, operands, false)))
    }

    /// The operands, if they have one type, which DataFusion compares as we would.
    fn comparable<'e>(
        &mut self,
        operands: impl IntoIterator<Item = &'e HostExpr>,
        row: Row<'_>,
    ) -> Result<Option<Vec<Expr>>> {
        let (mut exprs, mut types) = (Vec::new(), Vec::new());
        for operand in operands {
            let expr = self.expr(operand, row)?;
            types.push((operand.get_type(row.schema)?, expr.data_type()));
            exprs.push(expr);
        }
        // DataFusion's comparisons, joins and groups disagree on signed zeros and NaNs. Next to
        // any other constant, that makes no difference.
        let is_plain_number =
            |expr: &Expr| matches!(expr.as_literal(), Some(Value::Double(x)) if *x != 0.0);
        let agrees = match &types[0].0 {
            Arrow::Float64 => exprs.iter().any(is_plain_number),
            Arrow::Dictionary(_, values) => is_totally_ordered(values),
            other => is_totally_ordered(other),
        };
        Ok((agrees && types.iter().all(|other| *other == types[0])).then_some(exprs))
    }

    pub(super) fn opaque_function(
        &mut self,
        expr: &HostExpr,
        row: Row<'_>,
        failing: Failing,
    ) -> Result<Expr> {
        if let HostExpr::Alias(alias) = expr
            && alias.metadata.is_none()
        {
            return self.opaque_function(&alias.expr, row, failing);
        }
        let name = match expr {
            HostExpr::ScalarFunction(call) => call.name().to_owned(),
            HostExpr::BinaryExpr(binary) => binary.op.to_string(),
            _ => expr.variant_name().to_owned(),
        };
        let (handle, args) = self.template(expr, row)?;
        let is_strict = !expr.exists(|part| Ok(!passes_null_on(part)))?;
        // The prefix keeps rules from taking it for our function of the same name.
        let name = format!("datafusion.{name}");
        let volatility = volatility(expr, failing == Failing::Pinned);
        let mut function = Function::opaque(&name, handle, volatility).with_strictness(is_strict);
        if failing == Failing::Never {
            function = function.never_failing();
        }
        let data_type = self.host.import_type(&row.field(expr)?);
        Ok(Expr::new(ExprKind::Call(function), args, data_type))
    }

    /// The handle of the expression's template, and the arguments for it.
    pub(super) fn template(&mut self, expr: &HostExpr, row: Row<'_>) -> Result<(u64, Vec<Expr>)> {
        let (template, columns) = Template::of(expr, row.schema)?;
        let args = columns
            .iter()
            .map(|column| self.column(column, row))
            .collect::<Result<_>>()?;
        Ok((self.host.templates.insert_full(template).0 as u64, args))
    }
}

fn predicate(kind: ExprKind, operands: Vec<Expr>, negated: bool) -> Expr {
    let expr = Expr::new(kind, operands, DataType::Boolean);
    if negated { expr.negated() } else { expr }
}

fn is_totally_ordered(arrow: &Arrow) -> bool {
    !arrow.is_floating() && !arrow.is_nested() && !matches!(arrow, Arrow::Null | Arrow::Interval(_))
}

/// Whether the node is NULL whenever one of its inputs is.
fn passes_null_on(node: &HostExpr) -> bool {
    match node {
        HostExpr::BinaryExpr(binary) => binary.op.returns_null_on_null(),
        HostExpr::ScalarFunction(call) => call.func.is_strict(),
        HostExpr::Column(_)
        | HostExpr::Literal(..)
        | HostExpr::Alias(_)
        | HostExpr::Cast(_)
        | HostExpr::TryCast(_)
        | HostExpr::Negative(_)
        | HostExpr::Like(_)
        | HostExpr::ScalarSubquery(_) => true,
        _ => false,
    }
}

/// Never immutable, as that would invite rules to evaluate it.
pub(super) fn volatility(expr: &HostExpr, is_pinned: bool) -> Volatility {
    if is_pinned || is_volatile(expr) {
        Volatility::Volatile
    } else {
        Volatility::Stable
    }
}

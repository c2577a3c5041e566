//! Expressions and measures.
//!
//! Only what means the same in every engine is translated: logic, comparisons, `IN`, `LIKE` and the
//! widening of integers. All else is an opaque function of its columns. One that is not
//! [safe](crate::facts) is declared volatile, because no rule moves such a call to where it sees
//! other rows. That is how a rewrite adds no error.

use rules::ColumnId;
use rules::scalar::{
    AggregateCall, AggregateFunction, CompareOp, Conjuncts, CustomAggregate, DataType, Expr,
    ExprKind, Function, IsTest, Volatility,
};

use super::{Importer, Result};
use crate::error::Refusal::MustStay;
use crate::facts::{Facts, Scope};
use crate::functions::{NATIVE, Native, operands};
use crate::host::{Column, Template};
use crate::literal::{constant, exactly};
use crate::message::Message;
use crate::references::{Reference, check_movable, map_references};
use crate::types::{Class, Type};

/// Parts that are nested deeper stay opaque, so that rules have room to combine expressions.
const MAX_DEPTH: usize = 32;

/// The phases of a measure that takes rows and gives the result. DataFusion states none.
const WHOLE_PHASES: [i64; 2] = [0, 3];

/// The columns that an expression may read.
pub(super) struct Row {
    pub(super) ids: Vec<ColumnId>,
    types: Vec<Type>,
}

impl Row {
    pub(super) fn of<'a>(columns: impl IntoIterator<Item = &'a Column>) -> Self {
        let (ids, types) = columns.into_iter().cloned().unzip();
        Self { ids, types }
    }
}

impl Importer<'_, '_> {
    pub(super) fn value(&mut self, expression: &Message, row: &Row) -> Result<Expr> {
        check_movable(expression)?;
        self.expr(expression, row, 0)
    }

    pub(super) fn conditions(
        &mut self,
        expression: Option<&Message>,
        row: &Row,
    ) -> Result<Conjuncts> {
        let Some(expression) = expression else {
            return Ok(Conjuncts::default());
        };
        check_movable(expression)?;
        let conjuncts = self.flattened(expression, "and")?.into_iter();
        conjuncts
            .map(|conjunct| self.condition(conjunct, row, 0))
            .collect()
    }

    /// Every measure is opaque: hosts differ in the types of sums, and in when they overflow.
    pub(super) fn measure(&mut self, measure: &Message, row: &Row) -> Result<AggregateCall> {
        check_movable(measure)?;
        if !measure
            .messages("measure")
            .all(|call| WHOLE_PHASES.contains(&call.int("phase")))
        {
            return Err(MustStay);
        }
        let facts = self.scope(row).measure(measure)?;
        let (handle, args) = self.template(measure, row, &facts)?;
        let function = CustomAggregate::opaque("substrait.measure", handle, volatility(&facts));
        let data_type = self.host.types.import(&facts.result.class);
        Ok(AggregateCall::new(
            AggregateFunction::Custom(function),
            args,
            data_type,
        ))
    }

    fn scope<'s>(&'s self, row: &'s Row) -> Scope<'s> {
        Scope {
            functions: &self.host.functions,
            row: &row.types,
        }
    }

    /// The operands of a tree of ANDs or of ORs, in order.
    fn flattened<'m>(&self, expression: &'m Message, name: &str) -> Result<Vec<&'m Message>> {
        let (mut pending, mut found) = (vec![expression], Vec::new());
        while let Some(next) = pending.pop() {
            match next.message("scalar_function") {
                Some(call) if self.host.functions.standard_name(call)? == Some(name) => {
                    pending.extend(Vec::from_iter(operands(call)).into_iter().rev());
                }
                _ => found.push(next),
            }
        }
        Ok(found)
    }

    /// The type of a condition may be unknown.
    fn condition(&mut self, expression: &Message, row: &Row, depth: usize) -> Result<Expr> {
        match self.expr(expression, row, depth)? {
            condition if condition.data_type() == DataType::Boolean => Ok(condition),
            _ => self.opaque_function(expression, row, Some(DataType::Boolean)),
        }
    }

    fn expr(&mut self, expression: &Message, row: &Row, depth: usize) -> Result<Expr> {
        let reference = expression
            .message("selection")
            .and_then(|one| Reference::of(one, 0));
        if let Some(reference) = reference.filter(|reference| reference.is_plain) {
            return Ok(rules::columns(self.cx).expr(*reference.pick(&row.ids)?));
        }
        if let Some(literal) =
            constant(expression).and_then(|(own, _)| self.literal(expression, &own.class))
        {
            return Ok(literal);
        }
        let translated = match expression.choice() {
            _ if depth == MAX_DEPTH => None,
            Some(("scalar_function", call)) => self.call(expression, call, row, depth + 1)?,
            Some(("cast", cast)) => self.widening(cast, row, depth + 1)?,
            Some(("singular_or_list", list)) if list.has("value") && list.has("options") => {
                let all = Vec::from_iter(list.messages("value").chain(list.messages("options")));
                let all = self.comparable(&all, row, depth + 1)?;
                let all =
                    all.filter(|(_, all)| all[1..].iter().all(|item| item.as_literal().is_some()));
                all.map(|(_, all)| Expr::new(ExprKind::InList, all, DataType::Boolean))
            }
            _ => None,
        };
        translated.map_or_else(|| self.opaque_function(expression, row, None), Ok)
    }

    /// The expression as a literal of `class`, if it is a constant that fits.
    fn literal(&mut self, expression: &Message, class: &Class) -> Option<Expr> {
        let (own, value) = constant(expression)?;
        let is_custom = self.host.types.is_custom(class) || self.host.types.is_custom(&own.class);
        let value = exactly(&value, class).filter(|_| !is_custom)?;
        Some(Expr::typed_literal(value, self.host.types.import(class)))
    }

    fn widening(&mut self, cast: &Message, row: &Row, depth: usize) -> Result<Option<Expr>> {
        let to = Type::read(cast.message("type"));
        let (Some(input), Some(wide)) = (cast.message("input"), to.class.native()) else {
            return Ok(None);
        };
        let from = self.scope(row).facts(input)?.result;
        // A cast that rules NULL out may fail.
        let widens = (to.nullable || !from.nullable)
            && wide.is_integer()
            && from
                .class
                .native()
                .is_some_and(|narrow| wide.includes(narrow));
        widens
            .then(|| Ok(self.expr(input, row, depth)?.cast(wide)))
            .transpose()
    }

    fn call(
        &mut self,
        whole: &Message,
        call: &Message,
        row: &Row,
        depth: usize,
    ) -> Result<Option<Expr>> {
        let all = Vec::from_iter(operands(call));
        let name = self.host.functions.standard_name(call)?;
        let name = name.filter(|_| all.len() == call.list("arguments").len());
        if name == Some("between") {
            return self.between(&all, row, depth);
        }
        let Some(native) = NATIVE.iter().find(|native| Some(native.name) == name) else {
            return Ok(None);
        };
        let args = match (&native.kind, &all[..]) {
            // Rules may reorder the operands, and one of them may guard another.
            (ExprKind::And | ExprKind::Or, _) if self.scope(row).facts(whole)?.is_safe => {
                let parts = self.flattened(whole, native.name)?.into_iter();
                Some(
                    parts
                        .map(|part| self.condition(part, row, depth))
                        .collect::<Result<_>>()?,
                )
            }
            (ExprKind::Is(IsTest::Null | IsTest::NotNull), [arg]) => {
                // Hosts differ on a struct whose fields are NULL.
                let is_struct = self.scope(row).facts(arg)?.result.class.name() == "struct";
                (!is_struct).then_some(vec![self.expr(arg, row, depth)?])
            }
            (ExprKind::Not | ExprKind::Is(_), [arg]) => {
                Some(vec![self.condition(arg, row, depth)?])
            }
            (
                ExprKind::Compare(_) | ExprKind::IsDistinctFrom | ExprKind::IsNotDistinctFrom,
                [_, _],
            ) => self.compared(native, call, &all, row, depth)?,
            (ExprKind::Like { .. }, [_, _, ..]) if self.scope(row).facts(whole)?.is_safe => {
                let both = self.compared(native, call, &all[..2], row, depth)?;
                both.filter(|both| both[0].data_type().is_text() && both[1].as_literal().is_some())
            }
            _ => None,
        };
        Ok(args.map(|args: Vec<_>| Expr::new(native.kind.clone(), args, DataType::Boolean)))
    }

    fn between(&mut self, all: &[&Message], row: &Row, depth: usize) -> Result<Option<Expr>> {
        let all = self.comparable(all, row, depth)?.map(|(_, all)| all);
        Ok(match all.as_deref() {
            Some(all @ [value, low, high]) if !all.iter().any(Expr::is_volatile) => {
                Some(Expr::and([
                    Expr::compare(CompareOp::GtEq, value.clone(), low.clone()),
                    Expr::compare(CompareOp::LtEq, value.clone(), high.clone()),
                ]))
            }
            _ => None,
        })
    }

    /// Also notes how the plan calls the function for this type.
    fn compared(
        &mut self,
        native: &Native,
        call: &Message,
        all: &[&Message],
        row: &Row,
        depth: usize,
    ) -> Result<Option<Vec<Expr>>> {
        Ok(self.comparable(all, row, depth)?.map(|(class, all)| {
            self.host
                .functions
                .examples
                .entry((native.name, class))
                .or_insert_with(|| call.clone());
            all
        }))
    }

    /// The operands and their type, if every host compares them as we would.
    fn comparable(
        &mut self,
        all: &[&Message],
        row: &Row,
        depth: usize,
    ) -> Result<Option<(Class, Vec<Expr>)>> {
        let Some(leading) = all
            .iter()
            .find(|one| constant(one).is_none())
            .or(all.first())
        else {
            return Ok(None);
        };
        let class = self.scope(row).facts(leading)?.result.class;
        if !class.is_totally_ordered() || self.host.types.is_custom(&class) {
            return Ok(None);
        }
        let ours = self.host.types.import(&class);
        let mut exprs = Vec::new();
        for operand in all {
            let literal = self.literal(operand, &class);
            let expr = literal.map_or_else(|| self.expr(operand, row, depth), Ok)?;
            if expr.data_type() != ours && !(ours.is_integer() && expr.data_type().is_integer()) {
                return Ok(None);
            }
            self.host.mixes_integers |= expr.data_type() != ours;
            exprs.push(expr);
        }
        Ok(Some((class, exprs)))
    }

    fn opaque_function(
        &mut self,
        expression: &Message,
        row: &Row,
        as_type: Option<DataType>,
    ) -> Result<Expr> {
        let facts = self.scope(row).facts(expression)?;
        let (handle, args) = self.template(expression, row, &facts)?;
        let function = Function::opaque("substrait.expression", handle, volatility(&facts));
        let function = function.with_strictness(facts.is_strict);
        let function = if facts.is_safe {
            function.never_failing()
        } else {
            function
        };
        let data_type = as_type.unwrap_or_else(|| self.host.types.import(&facts.result.class));
        Ok(Expr::new(ExprKind::Call(function), args, data_type))
    }

    /// The handle of the message's template, and the arguments for it.
    fn template(
        &mut self,
        message: &Message,
        row: &Row,
        facts: &Facts,
    ) -> Result<(u64, Vec<Expr>)> {
        let (mut args, mut parameters) = (Vec::new(), Vec::new());
        let body = map_references(message, &mut |reference| -> Result<_> {
            args.push(rules::columns(self.cx).expr(*reference.pick(&row.ids)?));
            parameters.push(reference.pick(&row.types)?.clone());
            Ok(reference.moved_to(args.len() - 1))
        })?;
        let pinned_to = (!facts.is_safe).then_some(self.number);
        let (handle, _) = self.host.templates.insert_full(Template {
            body,
            parameters,
            pinned_to,
        });
        Ok((handle as u64, args))
    }
}

/// Never immutable, as that would invite rules to evaluate it.
fn volatility(facts: &Facts) -> Volatility {
    if facts.is_safe {
        Volatility::Stable
    } else {
        Volatility::Volatile
    }
}

//! `CASE` and `coalesce`, and what keeps the subqueries in their branches from failing unselected.

use planner_runtime::{AnyNode, Plan};
use rules::algebra::{Apply, FunctionScan, Join, JoinKind, RecursiveUnion, Window};
use rules::paging::ComputedLimit;
use rules::scalar::{
    CompareOp, Conjuncts, Expr, ExprKind, IsTest, WindowCall, WindowFunction, check,
};
use rustc_hash::FxHashMap;
use sqlparser::ast;

use super::Binder;
use super::compare::compare_rows;
use crate::error::Result;

impl<'a> Binder<'a> {
    pub(super) fn case(
        &mut self,
        operand: Option<&'a ast::Expr>,
        whens: &'a [ast::CaseWhen],
        otherwise: Option<&'a ast::Expr>,
    ) -> Result<Expr> {
        let operand = operand
            .map(|operand| self.shared_row(operand))
            .transpose()?;
        let outer_skips = self.level().skipped_if.len();
        let mut branches = Vec::with_capacity(whens.len());
        for ast::CaseWhen { condition, result } in whens {
            let test = match &operand {
                Some(operand) => compare_rows(CompareOp::Eq, operand, &self.row(condition)?)?,
                None => self.condition(condition)?,
            };
            let test = self.decisive(test)?;
            self.level()
                .skipped_if
                .push(test.clone().is(IsTest::NotTrue));
            let result = self.expr(result)?;
            let skipped_if = &mut self.level().skipped_if;
            skipped_if.pop();
            skipped_if.push(test.clone());
            branches.push((test, result));
        }
        let otherwise = otherwise
            .map(|otherwise| self.expr(otherwise))
            .transpose()?;
        self.level().skipped_if.truncate(outer_skips);
        Ok(check::case(branches, otherwise)?)
    }

    pub(super) fn coalesce(&mut self, args: &[&'a ast::Expr]) -> Result<Expr> {
        let outer_skips = self.level().skipped_if.len();
        let mut inputs = Vec::with_capacity(args.len());
        for arg in args {
            let input = self.expr(arg)?;
            let input = self.decisive(input)?;
            self.level()
                .skipped_if
                .push(input.clone().is(IsTest::NotNull));
            inputs.push(input);
        }
        self.level().skipped_if.truncate(outer_skips);
        Ok(check::coalesce(inputs)?)
    }

    /// What selects a branch may also decide whether a subquery runs, and must say the same twice.
    pub(super) fn decisive(&mut self, expr: Expr) -> Result<Expr> {
        if expr.is_volatile() {
            self.shared(expr)
        } else {
            Ok(expr)
        }
    }

    /// `expr`, or NULL where an enclosing `CASE` does not select it.
    pub(super) fn unless_skipped(&mut self, expr: Expr) -> Result<Expr> {
        let null = Expr::null(expr.data_type());
        let skips: Vec<_> = self
            .level()
            .skipped_if
            .iter()
            .map(|skip| (skip.clone(), null.clone()))
            .collect();
        Ok(if skips.is_empty() {
            expr
        } else {
            check::case(skips, Some(expr))?
        })
    }

    /// Gives the operators that may fail no rows unless `selected` holds.
    pub(super) fn guard(&self, plan: Plan, selected: &Conjuncts) -> Plan {
        let mut guarded: FxHashMap<Plan, Plan> = FxHashMap::default();
        for node in self.cx.post_order(plan) {
            let mut inputs: Vec<Plan> = node.inputs().iter().map(|input| guarded[input]).collect();
            if let Some(first) = inputs.first_mut().filter(|_| may_fail(node)) {
                *first = self.keep(*first, selected.clone());
            }
            // These evaluate their arguments whether or not they get any rows.
            let if_selected = |arg: &Expr| {
                let inputs = [selected.to_expr(), arg.clone(), Expr::null(arg.data_type())];
                Expr::new(ExprKind::Case, inputs, arg.data_type())
            };
            let new = if let Some(scan) = node.get::<FunctionScan>() {
                scan.rebuild(inputs, |own| own.call = own.call.map_exprs(if_selected))
            } else if let Some(limit) = node.get::<ComputedLimit>() {
                limit.rebuild(inputs, |own| {
                    (own.offset, own.fetch) = (if_selected(&own.offset), if_selected(&own.fetch))
                })
            } else {
                node.with_inputs(inputs)
            };
            guarded.insert(node.plan(), new);
        }
        guarded[&plan]
    }
}

/// Whether the operator itself can raise an error, given rows from its first input.
pub(super) fn may_fail(node: AnyNode<'_>) -> bool {
    let kinds = [
        node.get::<Join>().map(|join| join.kind),
        node.get::<Apply>().map(|apply| apply.kind),
    ];
    let needs_count = |call: &WindowCall| {
        matches!(
            call.function,
            WindowFunction::Ntile | WindowFunction::NthValue
        )
    };
    let mut may_fail = kinds.contains(&Some(JoinKind::Single))
        || node.get::<FunctionScan>().is_some()
        || node.get::<RecursiveUnion>().is_some()
        || node.get::<ComputedLimit>().is_some()
        || node
            .get::<Window>()
            .is_some_and(|window| window.calls.iter().any(|(_, call)| needs_count(call)));
    node.visit_scalars(|expr: &Expr| may_fail |= expr.may_fail());
    may_fail
}

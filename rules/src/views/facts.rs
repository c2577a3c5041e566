//! What follows from some conditions being true.

use planner_runtime::Cx;
use rustc_hash::FxHashMap;

use crate::properties::{
    constant_column, equal_classes, equated_columns, is_never_null, null_rejected,
};
use crate::rewrite::vocabulary::{range_excludes, range_implies};
use crate::scalar::{
    AggregateCall, AggregateFunction, ArithmeticOp, CompareOp, Equality, Expr, ExprKind, IsTest,
    Value, Volatility,
};
use crate::{ColumnId, ColumnSet, columns};

/// An OR is taken apart only while its size times that of the conclusion is below this.
const MAX_CASE_WORK: usize = 1 << 16;

pub(super) struct Facts {
    /// What stands for a column: a constant, or the first of the columns that are identical to it.
    stand_ins: FxHashMap<ColumnId, Expr>,
    /// The conditions, in canonical form.
    given: Vec<Expr>,
    not_null: ColumnSet,
}

impl Facts {
    pub fn new(cx: &Cx, conditions: &[Expr], not_null: &ColumnSet) -> Self {
        let (known, equality) = (columns(cx), Equality::of(cx));
        let identical = conditions
            .iter()
            .filter_map(equated_columns)
            .filter(|&(a, b)| {
                known.data_type(a) == known.data_type(b) && equality.is_identity(known.data_type(a))
            });
        let constants = conditions
            .iter()
            .filter_map(|test| constant_column(cx, test));
        let mut stand_ins: FxHashMap<_, _> = constants.collect();
        for class in equal_classes(identical) {
            let constant = class.iter().find_map(|id| stand_ins.get(&id).cloned());
            if let Some(value) = constant.or_else(|| Some(known.expr(class.first()?))) {
                stand_ins.extend(class.iter().map(|id| (id, value.clone())));
            }
        }
        let mut facts = Self {
            stand_ins,
            given: Vec::new(),
            not_null: null_rejected(&conditions.iter().cloned().collect()).union(not_null),
        };
        facts.given = conditions
            .iter()
            .map(|test| facts.canonical(test))
            .collect();
        facts
    }

    /// One spelling for expressions that differ in identical columns, or in the order of operands.
    pub fn canonical(&self, expr: &Expr) -> Expr {
        if let Some(known) = expr.as_column().and_then(|id| self.stand_ins.get(&id)) {
            return known.clone();
        }
        let expr = expr.map_inputs(|input| self.canonical(input));
        let place = |side: &Expr| (side.as_literal().is_some(), side.fingerprint());
        match (expr.kind(), expr.inputs()) {
            (ExprKind::Compare(op), [a, b]) if place(a) > place(b) => {
                Expr::compare(op.flipped(), b.clone(), a.clone())
            }
            (ExprKind::Arithmetic(ArithmeticOp::Add | ArithmeticOp::Multiply), [a, b])
                if expr.data_type().is_numeric() && place(a) > place(b) =>
            {
                expr.with_inputs([b.clone(), a.clone()])
            }
            _ => expr,
        }
    }

    /// Like [`canonical`](Self::canonical). A count of values that are never NULL counts rows.
    pub fn canonical_call(&self, call: &AggregateCall) -> AggregateCall {
        let mut call = call.map_exprs(|expr| self.canonical(expr));
        let counts_all = call.function == AggregateFunction::Count && !call.distinct;
        if counts_all && call.args.iter().all(|arg| self.is_never_null(arg)) {
            call.args = [].into();
        }
        call
    }

    pub fn is_never_null(&self, expr: &Expr) -> bool {
        is_never_null(expr, &self.not_null)
    }

    /// Whether `condition` is sure to be true.
    pub fn implies(&self, condition: &Expr) -> bool {
        self.follows(&self.given, &self.canonical(condition), true)
    }

    /// Whether `condition` is sure not to be true.
    pub fn excludes(&self, condition: &Expr) -> bool {
        let condition = self.canonical(condition);
        constant(&condition).is_some_and(|value| value != Value::Boolean(true))
            || range_excludes(&self.given, &condition)
    }

    /// Those of `conditions` that are not sure to be true.
    pub fn open(&self, conditions: &[Expr]) -> Vec<Expr> {
        let open = conditions.iter().filter(|test| !self.implies(test));
        open.cloned().collect()
    }

    fn follows(&self, given: &[Expr], condition: &Expr, may_split: bool) -> bool {
        let follows = |part: &Expr| self.follows(given, part, may_split);
        let by_form = match (condition.kind(), condition.inputs()) {
            _ if given.contains(condition) => true,
            (ExprKind::And, parts) => parts.iter().all(follows),
            (ExprKind::Or, parts) => parts.iter().any(|part| self.follows(given, part, false)),
            (ExprKind::Is(IsTest::NotNull), [operand]) => self.is_never_null(operand),
            (ExprKind::Compare(CompareOp::Eq), [a, b]) if a == b => self.is_never_null(a),
            _ => false,
        };
        by_form
            || constant(condition) == Some(Value::Boolean(true))
            || range_implies(given, condition)
            || (may_split && self.follows_by_cases(given, condition))
    }

    /// Whether it follows in each branch of some OR.
    fn follows_by_cases(&self, given: &[Expr], condition: &Expr) -> bool {
        let is_promising = |or: &&Expr| {
            or.disjuncts().len() > 1
                && or.columns().intersects(condition.columns())
                && or.size() * condition.size() < MAX_CASE_WORK
        };
        given.iter().filter(is_promising).any(|or| {
            let mut branches = or.disjuncts().iter();
            branches.all(|one| self.follows(&[one.conjuncts(), given].concat(), condition, false))
        })
    }
}

fn constant(expr: &Expr) -> Option<Value> {
    let is_fixed = expr.columns().is_empty() && expr.volatility() == Volatility::Immutable;
    is_fixed.then(|| expr.eval_constant().ok())?
}

/// The values at hand in rows of which some facts hold.
pub(super) struct Values<'a> {
    facts: &'a Facts,
    /// The columns that can be read as they are.
    at_hand: ColumnSet,
    stored: FxHashMap<Expr, Expr>,
}

impl<'a> Values<'a> {
    /// `stored` has pairs of an expression and what holds its value.
    pub fn new(
        facts: &'a Facts,
        at_hand: ColumnSet,
        stored: impl Iterator<Item = (Expr, Expr)>,
    ) -> Self {
        let stored = stored.map(|(expr, holder)| (facts.canonical(&expr), holder));
        Self {
            facts,
            at_hand,
            stored: stored.collect(),
        }
    }

    /// `expr` from what is at hand, or else the first column that it lacks.
    pub fn compute(&self, expr: &Expr) -> Result<Expr, ColumnId> {
        self.of_canonical(&self.facts.canonical(expr))
    }

    pub fn compute_all(&self, exprs: &[Expr]) -> Result<Vec<Expr>, ColumnId> {
        exprs.iter().map(|expr| self.compute(expr)).collect()
    }

    pub fn compute_call(&self, call: &AggregateCall) -> Result<AggregateCall, ColumnId> {
        let exprs: Vec<_> = call.exprs().cloned().collect();
        let mut computed = self.compute_all(&exprs)?.into_iter();
        Ok(call.map_exprs(|expr| computed.next().unwrap_or_else(|| expr.clone())))
    }

    fn of_canonical(&self, expr: &Expr) -> Result<Expr, ColumnId> {
        if expr.columns().is_subset(&self.at_hand) {
            return Ok(expr.clone());
        }
        if let Some(holder) = self.stored.get(expr) {
            return Ok(holder.clone());
        }
        if let Some(lacking) = expr.as_column() {
            return Err(lacking);
        }
        let inputs = expr.inputs().iter().map(|input| self.of_canonical(input));
        Ok(expr.with_inputs(inputs.collect::<Result<Vec<_>, _>>()?))
    }
}

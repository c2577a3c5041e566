//! What must run before an expression can be evaluated, and the operators that run it.

use planner_runtime::{Cx, Plan};
use rules::algebra::{
    Apply, Filter, FreeColumns, Join, JoinKind, MarkApply, MarkJoin, OutputColumns, Project,
};
use rules::scalar::{Conjuncts, Expr};
use rules::{ColumnId, ColumnSet};
use sqlparser::ast::{self, BinaryOperator};
use sqlparser::tokenizer::Span;

use super::expr::chain;
use super::table_function::Expansion;
use super::with::volatile_cte_error;
use super::{Binder, Clause};
use crate::error::Result;

/// Adds columns to each row.
#[derive(Clone)]
pub(super) enum Step {
    Compute(ColumnId, Expr),
    Subquery(Subquery),
    /// Also repeats the row.
    Expand(Expansion),
}

#[derive(Clone)]
pub(super) struct Subquery {
    pub plan: Plan,
    /// The rows for which its result is needed.
    pub on: Conjuncts,
    /// The column that says whether any of its rows passes a test. Without one, it must have at
    /// most one row, whose columns are added.
    pub mark: Option<(ColumnId, Expr)>,
    pub volatile_cte: Option<Span>,
}

impl Step {
    /// The expression in it that is evaluated on the rows of its own level.
    pub fn expr_mut(&mut self) -> Option<&mut Expr> {
        match self {
            Self::Compute(_, expr) => Some(expr),
            Self::Subquery(subquery) => subquery.mark.as_mut().map(|(_, test)| test),
            Self::Expand(_) => None,
        }
    }

    pub fn volatile_cte(&self) -> Option<Span> {
        match self {
            Self::Subquery(subquery) => subquery.volatile_cte,
            _ => None,
        }
    }

    /// The columns that table functions add.
    pub fn expanded_columns(cx: &Cx, steps: &[Self]) -> ColumnSet {
        let expansions = steps.iter().filter(|step| matches!(step, Self::Expand(_)));
        expansions.fold(ColumnSet::new(), |all, step| all.union(&step.adds(cx)))
    }

    fn adds(&self, cx: &Cx) -> ColumnSet {
        match self {
            Self::Compute(id, _)
            | Self::Subquery(Subquery {
                mark: Some((id, _)),
                ..
            }) => ColumnSet::single(*id),
            Self::Subquery(Subquery { plan, .. }) | Self::Expand(Expansion { scan: plan, .. }) => {
                cx.ask(*plan, OutputColumns)
            }
        }
    }

    pub fn reads(&self, cx: &Cx) -> ColumnSet {
        match self {
            Self::Compute(_, expr) => expr.columns().clone(),
            Self::Expand(expansion) => cx.ask(expansion.scan, FreeColumns),
            Self::Subquery(Subquery { plan, on, mark, .. }) => {
                let tested = mark.iter().map(|(_, test)| test.columns());
                let reads =
                    ColumnSet::union_of(tested.chain([on.columns(), &cx.ask(*plan, FreeColumns)]));
                reads.difference(&cx.ask(*plan, OutputColumns))
            }
        }
    }
}

/// A conjunct of `WHERE`, `ON` or `HAVING`.
#[derive(Clone)]
pub(super) struct Condition {
    pub expr: Expr,
    pub steps: Vec<Step>,
}

impl Condition {
    pub fn has_steps(&self) -> bool {
        !self.steps.is_empty()
    }
}

impl From<Expr> for Condition {
    fn from(expr: Expr) -> Self {
        Self {
            expr,
            steps: Vec::new(),
        }
    }
}

/// Expressions to be had as columns of a plan.
pub(super) struct Extension {
    outputs: ColumnSet,
    computed: Vec<(ColumnId, Expr)>,
    known: rustc_hash::FxHashMap<Expr, ColumnId>,
}

impl Extension {
    pub fn new(outputs: ColumnSet) -> Self {
        Self {
            outputs,
            computed: Vec::new(),
            known: Default::default(),
        }
    }

    /// The column that holds `expr`. An outer query's column gets a copy, as it is no output.
    pub fn column(&mut self, columns: &rules::Columns, name: &str, expr: &Expr) -> ColumnId {
        if let Some(id) = expr.as_column().filter(|id| self.outputs.contains(*id)) {
            return id;
        }
        *self.known.entry(expr.clone()).or_insert_with(|| {
            let id = columns.fresh(name, expr.data_type());
            self.computed.push((id, expr.clone()));
            id
        })
    }

    /// A second column with the values of `expr`.
    pub fn twin(&mut self, columns: &rules::Columns, name: &str, expr: Expr) -> ColumnId {
        let id = columns.fresh(name, expr.data_type());
        self.computed.push((id, expr));
        id
    }

    pub fn computed(&self) -> &[(ColumnId, Expr)] {
        &self.computed
    }
}

impl<'a> Binder<'a> {
    pub(super) fn conditions(
        &mut self,
        predicate: Option<&'a ast::Expr>,
        clause: Clause,
    ) -> Result<Vec<Condition>> {
        let conjuncts = predicate
            .into_iter()
            .flat_map(|predicate| chain(predicate, &BinaryOperator::And));
        conjuncts
            .map(|conjunct| {
                let (expr, steps) = self.in_clause(clause, |binder| binder.condition(conjunct))?;
                Ok(Condition { expr, steps })
            })
            .collect()
    }

    /// As in PostgreSQL, subqueries see only the rows that the plain conditions keep.
    pub(super) fn filter(&self, mut plan: Plan, conditions: Vec<Condition>) -> Result<Plan> {
        let (later, plain): (Vec<_>, Vec<_>) =
            conditions.into_iter().partition(Condition::has_steps);
        plan = self.keep(
            plan,
            plain.into_iter().map(|condition| condition.expr).collect(),
        );
        for Condition { expr, steps } in later {
            plan = self.keep(self.run_steps(plan, steps)?, expr.into());
        }
        Ok(plan)
    }

    pub(super) fn keep(&self, plan: Plan, predicate: Conjuncts) -> Plan {
        match predicate.is_empty() {
            true => plan,
            false => self.cx.add(Filter::new(predicate), [plan]),
        }
    }

    /// The table functions that wait for no other run side by side, as in PostgreSQL.
    pub(super) fn run_steps(
        &self,
        mut plan: Plan,
        steps: impl IntoIterator<Item = Step>,
    ) -> Result<Plan> {
        let (mut calls, mut waiting, mut awaited) = (Vec::new(), Vec::new(), ColumnSet::new());
        for step in steps {
            let must_wait = !awaited.is_empty() && step.reads(self.cx).intersects(&awaited);
            if must_wait || matches!(step, Step::Expand(_)) {
                awaited.union_with(&step.adds(self.cx));
            }
            match step {
                step if must_wait => waiting.push(step),
                Step::Compute(id, expr) => plan = self.extend(plan, &[(id, expr)]),
                Step::Subquery(subquery) => plan = self.run_subquery(plan, subquery)?,
                Step::Expand(call) => calls.push(call),
            }
        }
        plan = self.run_expansions(plan, &calls)?;
        match waiting.is_empty() {
            true => Ok(plan),
            false => self.run_steps(plan, waiting),
        }
    }

    /// A subquery that reads nothing of the row runs once, even if it is volatile, so it is a join.
    fn run_subquery(&self, input: Plan, subquery: Subquery) -> Result<Plan> {
        let Subquery {
            plan,
            on,
            mark,
            volatile_cte,
        } = subquery;
        let is_correlated = self.depends_on(plan, input);
        if let Some(span) = volatile_cte.filter(|_| is_correlated) {
            return Err(volatile_cte_error().at(span));
        }
        let inputs = [input, plan];
        Ok(match (mark, is_correlated) {
            (None, true) => self.cx.add(Apply::new(JoinKind::Single, on), inputs),
            (None, false) => self.cx.add(Join::new(JoinKind::Single, on), inputs),
            (Some((mark, test)), true) => {
                self.cx.add(MarkApply::new(on, test.into(), mark), inputs)
            }
            (Some((mark, test)), false) => {
                self.cx.add(MarkJoin::new(on, test.into(), mark), inputs)
            }
        })
    }

    pub(super) fn depends_on(&self, plan: Plan, outer: Plan) -> bool {
        let free = self.cx.ask(plan, FreeColumns);
        !free.is_empty() && free.intersects(&self.outputs(outer))
    }

    /// Adds computed columns to those of `plan`.
    pub(super) fn extend(&self, plan: Plan, computed: &[(ColumnId, Expr)]) -> Plan {
        self.project(plan, &self.outputs(plan), computed)
    }

    /// Outputs `computed`, and those of `kept` that the plan has.
    pub(super) fn project(
        &self,
        plan: Plan,
        kept: &ColumnSet,
        computed: &[(ColumnId, Expr)],
    ) -> Plan {
        let outputs = self.outputs(plan);
        if computed.is_empty() && outputs.is_subset(kept) {
            return plan;
        }
        let kept = kept.intersection(&outputs);
        let items = kept
            .iter()
            .map(|id| self.columns.kept(id))
            .chain(computed.iter().cloned());
        self.cx.add(Project::new(items.collect()), [plan])
    }
}

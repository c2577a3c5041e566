//! Gets a query's groups from the finer groups of a view.

use planner_runtime::Plan;

use super::block::Grouping;
use super::facts::Values;
use super::substitute::{Calls, Items, Substitution, computed, project};
use super::verdict::Mismatch;
use crate::ColumnSet;
use crate::algebra::{Aggregate, Union};
use crate::properties::outputs;
use crate::rewrite::phases::{Phases, average, is_splittable, sum_and_count};
use crate::rewrite::vocabulary::kept;
use crate::scalar::{
    AggregateCall, AggregateFunction, ArithmeticOp, Equality, Expr, ExprKind, IsTest,
};

impl Substitution<'_> {
    pub fn rolled_up(
        &self,
        values: &Values<'_>,
        rows: Plan,
        query: &Grouping,
    ) -> Result<Plan, Mismatch> {
        let keys = computed(values, &query.keys)?;
        self.respecting(keys.iter().map(|(_, value)| value))?;
        if self.has_same_groups(query) {
            let calls = query
                .calls
                .iter()
                .map(|(id, call)| Some((*id, self.over_one_group(values, call)?)));
            if let Some(calls) = calls.collect::<Option<Items>>() {
                return Ok(project(self.cx(), [keys, calls].concat(), rows));
            }
        }
        match self.form.grouping {
            // Its one row is there even if no row of the tables is.
            Some((view, _)) if view.has_grand_total && !self.keeps_grand_total(query) => {
                Err(Mismatch::GrandTotal)
            }
            _ => self.combined(values, rows, keys, query),
        }
    }

    fn keeps_grand_total(&self, query: &Grouping) -> bool {
        query.keys.is_empty()
            && query.has_grand_total
            && self.is_alone()
            && self.residual.is_empty()
    }

    /// Whether each of the view's rows that passes the query's conditions is one of its groups.
    fn has_same_groups(&self, query: &Grouping) -> bool {
        let Some((view, _)) = self.form.grouping else {
            return false;
        };
        let is_key = |(_, value): &(_, Expr)| {
            let value = self
                .known
                .canonical(&self.pairer.translate(self.pairing, value));
            let is_same = |(_, own): &(_, Expr)| self.known.canonical(own) == value;
            value.columns().is_empty() || query.keys.iter().any(is_same)
        };
        let has_same_grand_total = match view.has_grand_total {
            true => self.keeps_grand_total(query),
            false => !query.has_grand_total,
        };
        self.cx().get::<Aggregate>(self.part.plan).is_some()
            && has_same_grand_total
            && self.is_alone()
            && self.missing.is_empty()
            && view.keys.iter().all(is_key)
    }

    /// Combines the view's groups, and those of the rows that it lacks.
    fn combined(
        &self,
        values: &Values<'_>,
        rows: Plan,
        keys: Items,
        query: &Grouping,
    ) -> Result<Plan, Mismatch> {
        let cx = self.cx();
        let (split, whole): (Calls, Calls) = query
            .calls
            .iter()
            .cloned()
            .partition(|(_, call)| is_splittable(call));
        let key_ids: ColumnSet = keys.iter().map(|(id, _)| *id).collect();
        let scope = self.part.block.names.union(&outputs(cx, self.part.plan));
        let phases = Phases::of(cx, &split.into(), &scope, query.has_grand_total)
            .ok_or(Mismatch::Operator)?;

        let mut items = keys;
        for (id, call) in &phases.partial {
            let value = self.over_one_group(values, call);
            items.push((
                *id,
                value.ok_or_else(|| Mismatch::Call(call.clone().into()))?,
            ));
        }
        let mut calls = phases.merging.to_vec();
        for (id, call) in &whole {
            // How often a value occurs is lost, and a DISTINCT call does not ask.
            let is_blind = call.distinct && call.function.skips_nulls() && self.missing.is_empty();
            let over_keys = self.over_keys(values, call).filter(|_| is_blind);
            calls.push((
                *id,
                over_keys.ok_or_else(|| Mismatch::Call(call.clone().into()))?,
            ));
        }
        let mut parts = self.for_calls(items, &calls, rows);
        if !self.missing.is_empty() {
            let others = self.for_calls(
                query.keys.clone(),
                &phases.partial.to_vec(),
                self.other_rows()?,
            );
            let others = cx.add(Aggregate::new(key_ids, phases.partial.clone()), [others]);
            parts = cx.add(
                Union::new(true, outputs(cx, others).iter().collect()),
                [parts, others],
            );
        }
        let finished: ColumnSet = phases.finish.iter().map(|(id, _)| *id).collect();
        let unchanged = outputs(cx, self.part.plan).difference(&finished);
        let items = kept(cx, &unchanged).chain(phases.finish).collect();
        Ok(project(cx, items, self.regrouped(query, calls, parts)))
    }

    /// `call`, if its arguments and filter are the same for all the rows of a stored group.
    fn over_keys(&self, values: &Values<'_>, call: &AggregateCall) -> Option<AggregateCall> {
        let has_rows = self
            .form
            .grouping
            .is_some_and(|(view, _)| !view.has_grand_total);
        let call = values.compute_call(call).ok().filter(|_| has_rows)?;
        self.respecting(call.exprs()).ok().map(|()| call.clone())
    }

    /// The column that holds `call`. Its type is that of a sum, even where that is part of an average.
    fn stored_call(&self, call: &AggregateCall) -> Option<Expr> {
        let (wanted, (_, stored)) = (self.known.canonical_call(call), self.form.grouping?);
        let (position, held) = stored.iter().find(|(_, held)| {
            let held = held.map_exprs(|expr| self.pairer.translate(self.pairing, expr));
            let mut held = self.known.canonical_call(&held);
            held.data_type = wanted.data_type;
            held == wanted
        })?;
        Some(self.stored(*position, held.data_type).cast(call.data_type))
    }

    /// The value of `call` for the rows that one stored group stands for.
    fn over_one_group(&self, values: &Values<'_>, call: &AggregateCall) -> Option<Expr> {
        if let Some(stored) = self.stored_call(call) {
            return Some(stored);
        }
        let of = |call: &AggregateCall| self.over_one_group(values, call);
        let data_type = call.data_type;
        if call.function == AggregateFunction::Avg && !call.distinct {
            let [sum, count] = sum_and_count(call);
            return Some(average(of(&sum)?, of(&count)?));
        }
        let over_keys = |call: &AggregateCall| self.over_keys(values, call);
        let only_if = |test: Expr, value: Expr| {
            let otherwise = Expr::typed_literal(call.function.empty_value()?, data_type);
            Some(Expr::new(
                ExprKind::Case,
                [test, value, otherwise],
                data_type,
            ))
        };
        if call.filter.is_some() {
            let test = over_keys(&AggregateCall::count_rows().with_filter(call.filter.clone()))?;
            return only_if(test.filter?, of(&call.clone().with_filter(None))?);
        }
        let [arg] = &over_keys(call)?.args[..].to_vec()[..] else {
            return None;
        };
        let count = || self.stored_call(&AggregateCall::count_rows());
        match call.function {
            _ if call.function.ignores_duplicates() => Some(arg.clone().cast(data_type)),
            _ if call.distinct => None,
            AggregateFunction::Count => only_if(arg.clone().is(IsTest::NotNull), count()?),
            AggregateFunction::Sum if self.multiplies_exactly(arg) => {
                let factors = [arg.clone(), count()?].map(|factor| factor.cast(data_type.base()));
                Some(Expr::new(
                    ExprKind::Arithmetic(ArithmeticOp::Multiply),
                    factors,
                    data_type,
                ))
            }
            _ => None,
        }
    }

    /// Whether the sum of a group's values is identical to one of them times their number.
    fn multiplies_exactly(&self, value: &Expr) -> bool {
        let data_type = value.data_type();
        (data_type.is_integer() || data_type.base() == crate::scalar::DataType::DECIMAL)
            && Equality::of(self.cx()).hides_spelling([value], &self.merged())
    }
}

//! Aggregates, and the rewriting of expressions over rows into expressions over groups.

mod sets;

use planner_runtime::Plan;
use rules::algebra::{Aggregate, Direction, GroupingKey, GroupingSets};
use rules::scalar::{AggregateCall, Expr};
use rules::{ColumnId, ColumnSet, Columns};
use rustc_hash::FxHashMap;
use sqlparser::ast;
use sqlparser::tokenizer::Span;

use super::scope::Range;
use super::steps::Step;
use super::{Binder, Clause};
use crate::error::{Error, Result, refuse, state};

/// What a level groups by and aggregates.
#[derive(Default)]
pub(super) struct Grouping<'a> {
    pub is_grouped: bool,
    /// What the keys and the aggregates' arguments need.
    steps: Vec<Step>,
    computed_keys: Vec<(ColumnId, Expr)>,
    keys: Vec<GroupingKey>,
    /// The output column of each key's expression.
    outputs: FxHashMap<Expr, ColumnId>,
    /// Keys with subqueries or volatile calls, which only their text identifies.
    written_keys: Vec<(&'a ast::Expr, ColumnId)>,
    /// Selected items that are keys by their name or position, which only their address identifies.
    selected_keys: Vec<(&'a ast::Expr, ColumnId)>,
    /// The sets and the column that tells them apart, if there are several.
    sets: Option<(Vec<ColumnSet>, ColumnId)>,
    calls: Vec<(ColumnId, AggregateCall)>,
    call_columns: FxHashMap<AggregateCall, ColumnId>,
    /// The columns that are read after grouping, outside aggregates.
    reads: Vec<Read>,
    /// Arguments of aggregates that must be the same for all rows of a group.
    per_group: Vec<Expr>,
}

impl Grouping<'_> {
    /// Gives the aggregates their rows in the order of a sorted subquery, as PostgreSQL does.
    pub fn fed_in(mut self, order: Vec<(Expr, Direction)>) -> Self {
        for (_, call) in &mut self.calls {
            *call = call.clone().in_order(order.clone());
        }
        self
    }

    /// Notes what must not vary within a group, for the aggregate whose column is `result`.
    pub fn require_per_group(&mut self, result: &Expr, arguments: Vec<Expr>) -> Result<()> {
        let is_own = self
            .calls
            .iter()
            .any(|(id, _)| result.as_column() == Some(*id));
        let what = "a column before WITHIN GROUP in an aggregate of an outer query";
        refuse([(!is_own && !arguments.is_empty(), what)])?;
        self.per_group.extend(arguments);
        Ok(())
    }
}

struct Read {
    expr: Expr,
    span: Span,
    is_from_subquery: bool,
}

impl<'a> Binder<'a> {
    /// Notes that a field of a level is read. A subquery's plan is not rewritten later, so it gets
    /// a key's output at once.
    pub(super) fn read(&mut self, index: usize, expr: Expr, span: Span) -> Expr {
        let is_from_subquery = index + 1 < self.levels.len();
        let level = &mut self.levels[index];
        level.reads += 1;
        if !level.clause.is_after_grouping() {
            return expr;
        }
        match level.grouping.outputs.get(&expr) {
            Some(output) if is_from_subquery => self.columns.expr(*output),
            _ => {
                level.grouping.reads.push(Read {
                    expr: expr.clone(),
                    span,
                    is_from_subquery,
                });
                expr
            }
        }
    }

    /// The output of the key that is written as `expr`, if only its text identifies it.
    pub(super) fn written_key(&self, expr: &ast::Expr) -> Option<Expr> {
        let level = self
            .levels
            .last()
            .filter(|level| level.clause.is_after_grouping())?;
        let (mut selected, mut written) = (
            level.grouping.selected_keys.iter(),
            level.grouping.written_keys.iter(),
        );
        let is_twin = |id| !level.grouping.outputs.values().any(|own| *own == id);
        let (_, output) = selected
            .find(|(item, id)| std::ptr::eq(*item, expr) && is_twin(*id))
            .or_else(|| written.find(|(key, _)| self.is_same_text(key, expr)))?;
        Some(self.columns.expr(*output))
    }

    /// Binds, and finds the innermost level whose columns that reads. It is evaluated on the rows of
    /// that level, so if that is an outer one, the reads are not of its groups after all.
    fn with_owner<T>(&mut self, bind: impl FnOnce(&mut Self) -> Result<T>) -> Result<(T, usize)> {
        let before: Vec<_> = self
            .levels
            .iter()
            .map(|level| (level.reads, level.grouping.reads.len()))
            .collect();
        let bound = bind(self)?;
        let current = self.levels.len() - 1;
        let owner = (0..=current)
            .rfind(|index| self.levels[*index].reads > before[*index].0)
            .unwrap_or(current);
        if owner < current {
            self.levels[owner].grouping.reads.truncate(before[owner].1);
        }
        Ok((bound, owner))
    }

    pub(super) fn aggregate_call(
        &mut self,
        bind: impl FnOnce(&mut Self) -> Result<AggregateCall>,
    ) -> Result<Expr> {
        let [result] = self.aggregate_calls(|binder| Ok([bind(binder)?]))?;
        Ok(result)
    }

    /// The columns of aggregate calls. They belong to the innermost level whose columns they read.
    pub(super) fn aggregate_calls<const N: usize>(
        &mut self,
        bind: impl FnOnce(&mut Self) -> Result<[AggregateCall; N]>,
    ) -> Result<[Expr; N]> {
        let ((mut calls, steps), owner) =
            self.with_owner(|binder| binder.in_clause(Clause::AggregateArgument, bind))?;
        self.totals.volatile_calls += calls.iter().filter(|call| call.is_volatile()).count();
        let is_outer = owner + 1 < self.levels.len();
        self.bar_recursive_aggregate(owner)?;
        let (columns, level) = (self.columns, &mut self.levels[owner]);
        if !level.clause.is_after_grouping() {
            return Err(level.clause.forbids("an aggregate"));
        }
        let grouping = &mut level.grouping;
        if is_outer {
            let what = "a subquery in an aggregate of an outer query with grouping sets";
            refuse([(!steps.is_empty() && grouping.sets.is_some(), what)])?;
            let exprs = calls.iter().flat_map(AggregateCall::exprs);
            let reads = ColumnSet::union_of(exprs.map(Expr::columns));
            if grouping.calls.iter().any(|(id, _)| reads.contains(*id)) {
                return Err(Clause::AggregateArgument.forbids("an aggregate"));
            }
            if grouping
                .sets
                .as_ref()
                .is_some_and(|(_, index)| reads.contains(*index))
            {
                return Err(Clause::AggregateArgument.forbids("grouping"));
            }
            let mut input = |id| {
                grouping
                    .keys
                    .iter()
                    .find(|key| key.output == id)
                    .map(|key| columns.expr(key.input))
            };
            calls = calls.map(|call| call.map_exprs(|expr| expr.substitute(&mut input)));
        }
        grouping.is_grouped = true;
        grouping.steps.extend(steps);
        Ok(calls.map(|call| {
            let id = grouping
                .call_columns
                .entry(call)
                .or_insert_with_key(|call| {
                    let id = columns.fresh(call.function.name(), call.data_type);
                    grouping.calls.push((id, call.clone()));
                    id
                });
            columns.expr(*id)
        }))
    }

    /// Starts to rewrite the level's expressions, once all are bound.
    pub(super) fn groups(&mut self, input: Plan) -> Result<Groups<'a>> {
        let (columns, row) = (self.columns, self.outputs(input));
        let level = self.level();
        let grouping = std::mem::take(&mut level.grouping);
        let sets = grouping.sets.iter().flat_map(|(sets, _)| sets);
        let is_in_all = |key: &&GroupingKey| sets.clone().all(|set| set.contains(key.output));
        let keys: ColumnSet = grouping
            .keys
            .iter()
            .filter(is_in_all)
            .map(|key| key.input)
            .collect();
        let is_determined =
            |range: &&Range| !range.primary_key.is_empty() && range.primary_key.is_subset(&keys);
        let fields = level
            .scope
            .ranges
            .iter()
            .filter(is_determined)
            .flat_map(|range| {
                range
                    .fields
                    .iter()
                    .map(|field| &field.expr)
                    .chain(&range.presence)
            });
        let determined = ColumnSet::union_of(fields.map(Expr::columns));

        let correlated = grouping.reads.iter().filter(|read| read.is_from_subquery);
        let correlated = ColumnSet::union_of(correlated.map(|read| read.expr.columns()));
        let mut groups = Groups {
            columns,
            keys: if grouping.sets.is_none() {
                keys
            } else {
                ColumnSet::new()
            },
            grouping,
            row,
            determined,
        };
        correlated
            .iter()
            .try_for_each(|id| groups.require_key(id))?;
        for argument in std::mem::take(&mut groups.grouping.per_group) {
            // A row has the key's value even in the sets that make it NULL.
            let varies =
                groups.grouping.sets.is_some() && argument.columns().intersects(&groups.row);
            refuse([(varies, "a column before WITHIN GROUP with grouping sets")])?;
            groups.expr(&argument)?;
        }
        Ok(groups)
    }

    pub(super) fn aggregate(&self, input: Plan, grouping: Grouping<'a>) -> Result<Plan> {
        let input = self.extend(
            self.run_steps(input, grouping.steps)?,
            &grouping.computed_keys,
        );
        let calls = grouping.calls.into();
        Ok(match grouping.sets {
            None => self.cx.add(
                Aggregate::new(grouping.keys.iter().map(|key| key.input).collect(), calls),
                [input],
            ),
            Some((sets, index)) => self.cx.add(
                GroupingSets::new(grouping.keys.into(), sets.into(), calls, index),
                [input],
            ),
        })
    }
}

/// Rewrites expressions to read keys and aggregates only.
pub(super) struct Groups<'a> {
    columns: &'a Columns,
    grouping: Grouping<'a>,
    /// The columns before grouping.
    row: ColumnSet,
    /// Those that keep their ids as keys.
    keys: ColumnSet,
    /// Those that may become keys, as their table's primary key is one in every set.
    determined: ColumnSet,
}

impl<'a> Groups<'a> {
    /// Rewrites a whole item of the select list, which is the only place where a literal is a key.
    pub fn item(&mut self, expr: &Expr) -> Result<Expr> {
        match self.grouping.outputs.get(expr) {
            Some(output) => Ok(self.columns.expr(*output)),
            None => self.expr(expr),
        }
    }

    pub fn expr(&mut self, expr: &Expr) -> Result<Expr> {
        let mut expr = self.with_keys(expr);
        if let Some((sets, _)) = &mut self.grouping.sets {
            for input in &expr.columns().intersection(&self.determined) {
                let output = self.columns.fresh_copy(input);
                sets.iter_mut().for_each(|set| set.extend([output]));
                self.grouping.keys.push(GroupingKey { output, input });
                self.grouping
                    .outputs
                    .insert(self.columns.expr(input), output);
            }
            expr = self.with_keys(&expr);
        }
        expr.columns()
            .iter()
            .try_for_each(|id| self.require_key(id))?;
        Ok(expr)
    }

    pub fn steps(&mut self, steps: &mut [Step]) -> Result<()> {
        for expr in steps.iter_mut().filter_map(Step::expr_mut) {
            *expr = self.expr(expr)?;
        }
        Ok(())
    }

    pub fn finish(self) -> Grouping<'a> {
        self.grouping
    }

    fn with_keys(&self, expr: &Expr) -> Expr {
        match self.grouping.outputs.get(expr) {
            _ if expr.columns().is_empty() => expr.clone(),
            Some(output) => self.columns.expr(*output),
            None => expr.map_inputs(|input| self.with_keys(input)),
        }
    }

    fn require_key(&mut self, id: ColumnId) -> Result<()> {
        if !self.row.contains(id) || self.keys.contains(id) {
            return Ok(());
        }
        if self.determined.contains(id) && self.grouping.sets.is_none() {
            self.keys.insert(id);
            self.grouping.keys.push(GroupingKey {
                output: id,
                input: id,
            });
            return Ok(());
        }
        let read = self
            .grouping
            .reads
            .iter()
            .find(|read| read.expr.columns().contains(id));
        let message = format!(
            "the column {} must be in GROUP BY or inside an aggregate",
            self.columns.name(id)
        );
        Err(Error::new(message)
            .with_state(state::GROUPING)
            .at(read.map_or(Span::empty(), |read| read.span)))
    }
}

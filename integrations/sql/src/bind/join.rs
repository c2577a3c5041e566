//! Joins, with `ON`, `USING` or `NATURAL`.

use planner_runtime::Plan;
use rules::algebra::{Apply, Join, JoinKind, Project, Union};
use rules::scalar::{CompareOp, Conjuncts, Expr, check};
use rules::{ColumnId, List};
use rustc_hash::FxHashMap;
use sqlparser::ast::{self, JoinConstraint, JoinOperator};

use super::from::Rows;
use super::scope::{Field, Mark, Range, find_field};
use super::steps::Condition;
use super::with::volatile_cte_error;
use super::{Binder, Clause};
use crate::error::{Error, Result, excerpt, refuse, state};
use crate::name::Name;

impl<'a> Binder<'a> {
    pub(super) fn joined(&mut self, item: &'a ast::TableWithJoins) -> Result<Rows> {
        let ast::TableWithJoins { relation, joins } = item;
        let start = self.level().scope.end();
        let (work, volatile_calls) = (self.totals.work, self.totals.volatile_calls);
        let mut rows = self.marked_factor(relation)?;
        for join in joins {
            let (kind, constraint) = kind_of(join)?;
            let middle = self.level().scope.end();
            let earlier_cte = self.level().volatile_cte.take();
            let left_end = self.now();
            let (mut left, mut right) = (rows.plan, self.marked_factor(&join.relation)?.plan);
            let right_end = self.now();
            let mut conditions = self.constraint(kind, constraint, start, middle)?;
            self.bar_recursion(right_end..self.now(), "in a subquery")?;
            let padded = match kind {
                JoinKind::Left => left_end..right_end,
                JoinKind::Right => work..left_end,
                JoinKind::Full => work..right_end,
                _ => 0..0,
            };
            self.bar_recursion(padded, "on the nullable side of an outer join")?;
            if kind != JoinKind::Inner {
                self.run_one_sided_steps(&mut left, &mut right, &mut conditions)?;
            }
            rows = if kind == JoinKind::Full && conditions.iter().any(Condition::has_steps) {
                let what =
                    "a FULL JOIN with a volatile function and a subquery that reads both sides";
                refuse([(self.totals.volatile_calls > volatile_calls, what)])?;
                self.repeating(true, |binder| binder.spend(binder.totals.work - work))?;
                self.full_join_as_union(left, right, conditions, start)?
            } else {
                self.join_in_from(kind, left, right, conditions)?
            }
            .into();
            let level = self.level();
            level.volatile_cte = level.volatile_cte.or(earlier_cte);
        }
        Ok(rows)
    }

    fn constraint(
        &mut self,
        kind: JoinKind,
        constraint: &'a JoinConstraint,
        start: Mark,
        middle: Mark,
    ) -> Result<Vec<Condition>> {
        let (names, alias) = match constraint {
            JoinConstraint::None => return Ok(Vec::new()),
            JoinConstraint::On(on) => {
                return self.seeing(start, |binder| binder.conditions(Some(on), Clause::From));
            }
            JoinConstraint::Using(names) => (using_names(names)?, None),
            JoinConstraint::UsingAlias(names, alias) => {
                (using_names(names)?, Some(Name::new(alias)))
            }
            JoinConstraint::Natural => {
                let (left, right) = self.level().scope.fields[start.fields..]
                    .split_at(middle.fields - start.fields);
                let names = left.iter().map(|field| Name::implied(field.name.clone()));
                (
                    names
                        .filter(|name| right.iter().any(|field| name.matches(&field.name)))
                        .collect(),
                    None,
                )
            }
        };
        let scope = &mut self.level().scope;
        let mut right = scope.fields.split_off(middle.fields);
        let mut left = scope.fields.split_off(start.fields);
        let mut conditions = Vec::new();
        for name in &names {
            let (left, right) = (
                take_field(&mut left, name, "left")?,
                take_field(&mut right, name, "right")?,
            );
            let (equal, expr) =
                merge(kind, left.expr, right.expr).map_err(|error| error.at(name.span))?;
            conditions.push(equal.into());
            scope.fields.push(Field {
                name: left.name,
                expr,
            });
        }
        if let Some(alias) = alias {
            let fields = scope.fields[start.fields..].to_vec();
            scope.add_range(Range {
                name: alias.text,
                fields,
                ..Range::default()
            })?;
        }
        scope.fields.extend(left.into_iter().chain(right));
        Ok(conditions)
    }

    /// Runs the subqueries that read one side of an outer join below the join.
    fn run_one_sided_steps(
        &self,
        left: &mut Plan,
        right: &mut Plan,
        conditions: &mut [Condition],
    ) -> Result<()> {
        for Condition { steps, .. } in conditions {
            let mut done = 0;
            for step in steps.iter() {
                let reads = step.reads(self.cx);
                let side = match [*left, *right].map(|side| reads.intersects(&self.outputs(side))) {
                    [true, true] => break,
                    [true, false] => &mut *left,
                    [false, _] => &mut *right,
                };
                *side = self.run_steps(*side, [step.clone()])?;
                done += 1;
            }
            steps.drain(..done);
        }
        Ok(())
    }

    pub(super) fn join_in_from(
        &mut self,
        kind: JoinKind,
        left: Plan,
        right: Plan,
        conditions: Vec<Condition>,
    ) -> Result<Plan> {
        let is_lateral = self.depends_on(right, left);
        if is_lateral && matches!(kind, JoinKind::Right | JoinKind::Full) {
            return Err(Error::new(
                "LATERAL cannot read the left side of a RIGHT or FULL JOIN",
            ));
        }
        if let Some(span) = self.level().volatile_cte.filter(|_| is_lateral) {
            return Err(volatile_cte_error().at(span));
        }
        if kind != JoinKind::Inner && conditions.iter().any(Condition::has_steps) {
            let (kept, other) = if kind == JoinKind::Left {
                (left, right)
            } else {
                (right, left)
            };
            return self.apply_matches(JoinKind::Left, kept, other, conditions);
        }
        let (later, on): (Vec<_>, Vec<_>) = conditions.into_iter().partition(Condition::has_steps);
        let on = on.into_iter().map(|condition| condition.expr).collect();
        let join = match is_lateral {
            true => self.cx.add(Apply::new(kind, on), [left, right]),
            false => self.cx.add(Join::new(kind, on), [left, right]),
        };
        self.filter(join, later)
    }

    /// Looks for the matches of each row of `kept` anew.
    fn apply_matches(
        &self,
        kind: JoinKind,
        kept: Plan,
        other: Plan,
        conditions: Vec<Condition>,
    ) -> Result<Plan> {
        let matches = self.filter(other, conditions)?;
        Ok(self
            .cx
            .add(Apply::new(kind, Conjuncts::default()), [kept, matches]))
    }

    /// A left join, and the right rows that it missed.
    fn full_join_as_union(
        &mut self,
        left: Plan,
        right: Plan,
        conditions: Vec<Condition>,
        start: Mark,
    ) -> Result<Plan> {
        let is_lateral = self.depends_on(right, left);
        refuse([(
            is_lateral,
            "LATERAL that reads the left side of a FULL JOIN",
        )])?;
        let columns = self.columns;
        let padded = self.outputs(left);
        let old = padded.union(&self.outputs(right));
        let new: List<ColumnId> = old.iter().map(|id| columns.fresh_copy(id)).collect();
        let renamed = |input, is_padded: bool| {
            let value = |id| match is_padded && padded.contains(id) {
                true => Expr::null(columns.data_type(id)),
                false => columns.expr(id),
            };
            self.cx.add(
                Project::new(new.iter().copied().zip(old.iter().map(value)).collect()),
                [input],
            )
        };
        let matched = renamed(
            self.apply_matches(JoinKind::Left, left, right, conditions.clone())?,
            false,
        );
        let missed = renamed(
            self.apply_matches(JoinKind::Anti, right, left, conditions)?,
            true,
        );
        let new_ids: FxHashMap<_, _> = old.iter().zip(new.iter().copied()).collect();
        self.level()
            .scope
            .substitute(start, |id| new_ids.get(&id).map(|id| columns.expr(*id)));
        Ok(self.cx.add(Union::new(true, new), [matched, missed]))
    }
}

fn kind_of(join: &ast::Join) -> Result<(JoinKind, &JoinConstraint)> {
    let ast::Join {
        relation: _,
        global,
        join_operator,
    } = join;
    refuse([(*global, "GLOBAL JOIN")])?;
    let (kind, constraint) = match join_operator {
        JoinOperator::CrossJoin(none @ JoinConstraint::None) => return Ok((JoinKind::Inner, none)),
        JoinOperator::Join(on) | JoinOperator::Inner(on) => (JoinKind::Inner, on),
        JoinOperator::Left(on) | JoinOperator::LeftOuter(on) => (JoinKind::Left, on),
        JoinOperator::Right(on) | JoinOperator::RightOuter(on) => (JoinKind::Right, on),
        JoinOperator::FullOuter(on) => (JoinKind::Full, on),
        _ => return Err(Error::unsupported(format!("the join {}", excerpt(join)))),
    };
    if matches!(constraint, JoinConstraint::None) {
        let error = Error::new(format!("{} needs ON or USING", excerpt(join)));
        return Err(error.with_help("write CROSS JOIN to pair all rows"));
    }
    Ok((kind, constraint))
}

fn using_names(names: &[ast::ObjectName]) -> Result<Vec<Name>> {
    let plain = |name| match Name::path(name)? {
        (qualifiers, name) if qualifiers.is_empty() => Ok(name),
        (_, name) => Err(name.error("a column in USING takes no table name")),
    };
    names.iter().map(plain).collect()
}

fn take_field(fields: &mut Vec<Field>, name: &Name, side: &str) -> Result<Field> {
    match find_field(fields, name)? {
        Some(position) => Ok(fields.remove(position)),
        None => Err(name
            .error(format!("the {side} side of the join has no column {name}"))
            .with_state(state::UNDEFINED_COLUMN)),
    }
}

/// The condition on a pair of `USING` columns, and the value that stands for both.
fn merge(kind: JoinKind, left: Expr, right: Expr) -> Result<(Expr, Expr)> {
    let equal = check::compare(CompareOp::Eq, left.clone(), right.clone())?;
    let data_type = check::common_type(&[left.clone(), right.clone()])?;
    let is_right_ready = left.data_type() != data_type && right.data_type() == data_type;
    let merged = match kind {
        JoinKind::Full => check::coalesce(vec![left, right])?,
        JoinKind::Right => check::coerce(right, data_type)?,
        // Either will do, and PostgreSQL takes the one that needs no cast.
        JoinKind::Inner if is_right_ready => right,
        _ => check::coerce(left, data_type)?,
    };
    Ok((equal, merged))
}

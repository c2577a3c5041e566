//! `MERGE`: the source, left joined to the table, with the clause that each row meets.

use rules::algebra::JoinKind;
use rules::catalog::Table;
use rules::scalar::{CompareOp, DataType, Expr, IsTest, check};
use rules::writes::Merge;
use sqlparser::ast::{
    self, MergeAction, MergeClauseKind, MergeInsertKind, MergeUpdateKind, OutputClause,
};

use super::insert::filled;
use super::{Operator, Target};
use crate::bind::scope::Mark;
use crate::bind::{Binder, Bound, Clause};
use crate::error::{Error, Result, excerpt, refuse};

/// What a clause does, and the row that it leaves.
struct Action {
    applies: Expr,
    name: &'static str,
    row: Vec<Expr>,
}

impl<'a> Binder<'a> {
    pub(super) fn merge(&mut self, merge: &'a ast::Merge) -> Result<(Operator, Bound)> {
        let ast::Merge {
            merge_token: _,
            optimizer_hints: _,
            into: _,
            table,
            source,
            on,
            clauses,
            output,
        } = merge;
        let returning = match output {
            Some(OutputClause::Returning { select_items, .. }) => Some(&select_items[..]),
            Some(OutputClause::Output { .. }) => return Err(Error::unsupported("OUTPUT")),
            None => None,
        };
        let by_source =
            |own: &ast::MergeClause| own.clause_kind == MergeClauseKind::NotMatchedBySource;
        refuse([
            (clauses.iter().any(by_source), "NOT MATCHED BY SOURCE"),
            (clauses.is_empty(), "MERGE without WHEN"),
        ])?;
        let mut target = self.target(table)?;
        let identity = self.identify(&mut target);
        let after_target = self.level().scope.end();
        let source = self.seeing(after_target, |binder| binder.table_factor(source))?;
        let on = self.conditions(Some(on), Clause::From)?;
        let mut plan = self.join_in_from(JoinKind::Left, source.plan, target.plan, on)?;

        let is_matched = identity.iter().take(1);
        let is_matched = Expr::and(is_matched.map(|id| self.columns.expr(id).is(IsTest::NotNull)));
        let (chosen, steps) = self.in_clause(Clause::Write, |binder| {
            binder.first_clause_met(clauses, &is_matched, after_target)
        })?;
        let number = self.columns.fresh("clause", chosen.data_type());
        plan = self.extend(self.run_steps(plan, steps)?, &[(number, chosen)]);

        let (actions, steps) = self.in_clause(Clause::Write, |binder| {
            let mut actions = Vec::new();
            for (clause, at) in clauses.iter().zip(0..) {
                let own = binder.columns.expr(number);
                let applies = Expr::compare(CompareOp::Eq, own, Expr::literal(at));
                actions.extend(binder.action(clause, applies, &target, after_target)?);
            }
            Ok(actions)
        })?;
        let acts = Expr::or(actions.iter().map(|action| action.applies.clone()));
        plan = self.run_steps(self.keep(plan, acts.into()), steps)?;

        let by_action = |value: &dyn Fn(&Action) -> Expr, otherwise: Expr| {
            let branches = actions.iter().map(|own| (own.applies.clone(), value(own)));
            let branches: Vec<_> = branches.filter(|(_, value)| *value != otherwise).collect();
            match branches.is_empty() {
                true => Ok(otherwise),
                false => check::case(branches, Some(otherwise)),
            }
        };
        let old = target.row.iter().enumerate();
        let row = old.map(|(at, &id)| by_action(&|own| own.row[at].clone(), self.columns.expr(id)));
        let row = row.collect::<Result<Vec<_>, _>>()?;
        let name = by_action(&|own| Expr::literal(own.name), Expr::null(DataType::TEXT))?;
        let action = self.columns.fresh("action", DataType::TEXT);
        let (plan, new) = self.with_row(self.extend(plan, &[(action, name)]), &target.table, &row);
        self.show_in_place_of(&target.row, &new);
        // `*` starts with the source.
        self.level().scope.fields.rotate_left(after_target.fields);
        let rows = self.returning(plan, returning)?;
        let merge = Merge::new(target.table, target.row, new, action, identity);
        Ok((Operator::Merge(merge), rows))
    }

    /// Its position, or NULL. A condition is not evaluated for the rows that do not reach it.
    fn first_clause_met(
        &mut self,
        clauses: &'a [ast::MergeClause],
        is_matched: &Expr,
        after_target: Mark,
    ) -> Result<Expr> {
        let mut branches = Vec::new();
        for (clause, at) in clauses.iter().zip(0..) {
            let mut test = match clause.clause_kind {
                MergeClauseKind::Matched => is_matched.clone(),
                _ => is_matched.clone().negated(),
            };
            if let Some(predicate) = &clause.predicate {
                let condition = self.only_if(&test, clause, after_target, |binder| {
                    let condition = binder.condition(predicate)?;
                    binder.decisive(condition)
                })?;
                test = check::case(vec![(test, condition)], Some(Expr::boolean(false)))?;
            }
            self.level().skipped_if.push(test.clone());
            branches.push((test, Expr::literal(at)));
        }
        Ok(check::case(branches, None)?)
    }

    /// Binds a part of a clause, for the rows that pass `test`. Without a match it cannot see the table.
    fn only_if<T>(
        &mut self,
        test: &Expr,
        clause: &ast::MergeClause,
        after_target: Mark,
        bind: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<T> {
        let visible = match clause.clause_kind {
            MergeClauseKind::Matched => Mark::default(),
            _ => after_target,
        };
        let skip = test.clone().is(IsTest::NotTrue);
        self.level().skipped_if.push(skip);
        let bound = self.seeing(visible, bind);
        self.level().skipped_if.pop();
        bound.map_err(|error| error.at(clause.when_token.0.span))
    }

    fn action(
        &mut self,
        clause: &'a ast::MergeClause,
        applies: Expr,
        target: &Target,
        after_target: Mark,
    ) -> Result<Option<Action>> {
        let done = self.only_if(&applies, clause, after_target, |binder| {
            Ok(Some(match &clause.action {
                MergeAction::DoNothing { .. } => return Ok(None),
                MergeAction::Delete { .. } => ("DELETE", binder.assigned(target, &[])?),
                MergeAction::Update(ast::MergeUpdateExpr {
                    update_token: _,
                    kind: MergeUpdateKind::Set(assignments),
                    update_predicate: None,
                    delete_predicate: None,
                }) => ("UPDATE", binder.assigned(target, assignments)?),
                MergeAction::Insert(ast::MergeInsertExpr {
                    insert_token: _,
                    columns,
                    kind_token: _,
                    kind: MergeInsertKind::Values(values),
                    insert_predicate: None,
                }) if let [row] = &values.rows[..] => (
                    "INSERT",
                    binder.new_row(&target.table, columns, &row.content)?,
                ),
                other => return Err(Error::unsupported(format!("in MERGE, {}", excerpt(other)))),
            }))
        })?;
        Ok(done.map(|(name, row)| Action { applies, name, row }))
    }

    fn new_row(
        &mut self,
        table: &Table,
        names: &[ast::ObjectName],
        values: &'a [ast::Expr],
    ) -> Result<Vec<Expr>> {
        let written = filled(table, names, values.len())?.into_iter().zip(values);
        let given =
            written.map(|(at, value)| Ok((at, self.value_for(&table.columns()[at], value)?)));
        let given = given.collect::<Result<Vec<_>>>()?;
        self.completed(table, given)
    }
}

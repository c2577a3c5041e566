//! `UNION`, `INTERSECT` and `EXCEPT`. A chain of one operator becomes one node.

use planner_runtime::Plan;
use rules::algebra::{Except, Intersect, Project, SortOrder, Union};
use rules::scalar::{DataType, Expr, check};
use rules::{ColumnId, List};
use sqlparser::ast::{SetExpr, SetOperator, SetQuantifier};
use sqlparser::tokenizer::Span;

use super::{Binder, Bound};
use crate::error::{Error, Result};

/// An input, with what its columns are computed from.
pub(super) struct Branch {
    input: Plan,
    pub exprs: Vec<Expr>,
}

impl<'a> Binder<'a> {
    pub(super) fn set_operations(&mut self, mut first: &'a SetExpr) -> Result<Bound> {
        let (mut rest, recursion) = (Vec::new(), self.recursion_of(first));
        while let SetExpr::SetOperation {
            left,
            op,
            set_quantifier,
            right,
        } = first
        {
            let all = match set_quantifier {
                SetQuantifier::All => true,
                SetQuantifier::Distinct | SetQuantifier::None => false,
                _ => return Err(Error::unsupported(format!("{op} BY NAME"))),
            };
            if let Some(index) = recursion {
                return self.recursive_union(index, all, left, right);
            }
            rest.push((*op, all, &**right));
            first = left;
        }
        rest.reverse();
        let start = self.now();
        let mut result = self.body(first)?;
        for chain in rest.chunk_by(|a, b| (a.0, a.1) == (b.0, b.1)) {
            let (operator, all, _) = chain[0];
            let mut branches = vec![self.branch(&result)];
            let mut types: Vec<DataType> = branches[0].exprs.iter().map(Expr::data_type).collect();
            let mut so_far = branches[0].exprs.clone();
            for (_, _, right) in chain {
                let middle = self.now();
                let bound = self.body(right)?;
                let (barred, place) = match (operator, all) {
                    (SetOperator::Union, _) | (SetOperator::Intersect, false) => (usize::MAX, ""),
                    (SetOperator::Intersect, true) => (start, "in INTERSECT ALL"),
                    (_, true) => (start, "in EXCEPT ALL"),
                    (_, false) => (middle, "after EXCEPT"),
                };
                self.bar_recursion(barred..self.now(), place)?;
                let branch = self.branch(&bound);
                let wider = common_types(operator, &so_far, &branch.exprs)
                    .map_err(|error| error.at(start_of(right)))?;
                // Duplicates are those of the narrower type, so they must go before it widens.
                let converts = types
                    .iter()
                    .zip(&wider)
                    .any(|(old, new)| !new.includes(*old));
                if converts && branches.len() > 1 {
                    result = self.combine(operator, all, &result, branches, &types)?;
                    branches = vec![self.branch(&result)];
                }
                types = wider;
                so_far = types
                    .iter()
                    .map(|data_type| Expr::null(*data_type))
                    .collect();
                branches.push(branch);
            }
            result = self.combine(operator, all, &result, branches, &types)?;
        }
        Ok(result)
    }

    /// Looks through a projection, to spare a second one and to see which strings are literals.
    pub(super) fn branch(&self, bound: &Bound) -> Branch {
        let ids = bound.columns.iter().map(|(id, _)| *id);
        if let Some(project) = self.cx.get::<Project>(bound.plan)
            && !project.items.iter().any(|(_, expr)| expr.is_volatile())
            && let Some(exprs) = ids
                .clone()
                .map(|id| project.items.definition(id).cloned())
                .collect()
        {
            return Branch {
                input: project.input(0),
                exprs,
            };
        }
        Branch {
            input: bound.plan,
            exprs: ids.map(|id| self.columns.expr(id)).collect(),
        }
    }

    /// A branch's rows in the columns `ids`.
    pub(super) fn conformed(&self, branch: Branch, ids: &[ColumnId]) -> Result<Plan> {
        let item = |(&id, expr)| Ok((id, check::coerce(expr, self.columns.data_type(id))?));
        let items = ids.iter().zip(branch.exprs).map(item);
        let project = Project::new(items.collect::<Result<_>>()?);
        Ok(self.cx.add(project, [branch.input]))
    }

    pub(super) fn combine(
        &self,
        operator: SetOperator,
        all: bool,
        first: &Bound,
        branches: Vec<Branch>,
        types: &[DataType],
    ) -> Result<Bound> {
        let named = first.columns.iter().zip(types);
        let columns: Vec<_> = named
            .map(|((_, name), data_type)| {
                (
                    self.columns.fresh(name.trim_matches('?'), *data_type),
                    name.clone(),
                )
            })
            .collect();
        let ids: List<ColumnId> = columns.iter().map(|(id, _)| *id).collect();
        let inputs = branches.into_iter().map(|own| self.conformed(own, &ids));
        let inputs = inputs.collect::<Result<Vec<_>>>()?;
        let plan = match operator {
            SetOperator::Union => self.cx.add(Union::new(all, ids), inputs),
            SetOperator::Intersect => self.cx.add(Intersect::new(all, ids), inputs),
            SetOperator::Except | SetOperator::Minus => self.cx.add(Except::new(all, ids), inputs),
        };
        Ok(Bound {
            plan,
            columns,
            order: SortOrder::empty(),
        })
    }
}

pub(super) fn common_types(
    operator: SetOperator,
    left: &[Expr],
    right: &[Expr],
) -> Result<Vec<DataType>> {
    if left.len() != right.len() {
        return Err(Error::new(format!(
            "the sides of {operator} have {} and {} columns",
            left.len(),
            right.len()
        )));
    }
    let pairs = left.iter().zip(right).enumerate();
    pairs
        .map(|(position, (left, right))| {
            check::common_type(&[left.clone(), right.clone()]).map_err(|error| {
                Error::new(format!("in column {} of {operator}, {error}", position + 1))
            })
        })
        .collect()
}

pub(super) fn start_of(body: &SetExpr) -> Span {
    match body {
        SetExpr::Select(select) => select.select_token.0.span,
        SetExpr::Query(query) => crate::syntax::place_of_query(query),
        _ => Span::empty(),
    }
}

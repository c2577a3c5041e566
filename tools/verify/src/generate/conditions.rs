//! Predicates, and boolean expressions.

use planner_runtime::{Class, Operator};
use rules::scalar::classes::{
    And, Compare, InList, Is, IsDistinctFrom, IsNotDistinctFrom, Like, Not, Or,
};
use rules::scalar::{CompareOp, Conjuncts, DataType, Expr, IsTest, check};
use rules::{ColumnId, columns};

use super::Generator;
use crate::choices::Part;

type Build = fn(&mut Generator<'_>, &[ColumnId], usize) -> Option<Expr>;

/// The class, the weight at the deepest level and above it, and the generator of each condition.
fn kinds() -> [(&'static Class, [usize; 2], Build); 9] {
    [
        (Compare::class(), [20, 10], |g, scope, depth| {
            let (op, [left, right]) = (g.compare_op(), g.comparable(scope, depth));
            check::compare(op, left, right).ok()
        }),
        (Is::class(), [4, 3], |g, scope, depth| {
            use IsTest::{False, NotFalse, NotNull, NotTrue, Null, True};
            let truth = usize::from(depth > 0);
            let test = g.one_of([
                (3, Null),
                (3, NotNull),
                (truth, True),
                (truth, NotTrue),
                (truth, False),
                (truth, NotFalse),
            ]);
            let arg = match test {
                Null | NotNull => g.any_value(scope, depth),
                _ => g.condition(scope, depth - 1),
            };
            Some(arg.is(test))
        }),
        (InList::class(), [2, 2], |g, scope, depth| {
            let arg = g.any_value(scope, depth);
            let item = |g: &mut Generator<'_>| match g.one_in(10) {
                true => g.value_of(arg.data_type(), scope, 0),
                false => g.literal_like(&arg),
            };
            let items = (0..1 + g.weighted(&[1, 4, 3, 1]))
                .map(|_| item(g))
                .collect();
            check::in_list(arg, items).ok()
        }),
        (Or::class(), [0, 7], |g, scope, depth| {
            Some(Expr::or(g.conditions(scope, depth)))
        }),
        (And::class(), [0, 5], |g, scope, depth| {
            Some(Expr::and(g.conditions(scope, depth)))
        }),
        (Not::class(), [1, 3], |g, scope, depth| {
            Some(g.condition(scope, depth.saturating_sub(1)).negated())
        }),
        (IsNotDistinctFrom::class(), [1, 1], |g, scope, depth| {
            let [left, right] = g.comparable(scope, depth);
            check::not_distinct_from(left, right).ok()
        }),
        (IsDistinctFrom::class(), [1, 1], |g, scope, depth| {
            let [left, right] = g.comparable(scope, depth);
            check::distinct_from(left, right).ok()
        }),
        (Like::class(), [1, 1], |g, scope, depth| {
            let pattern = g.choose(&[
                "a", "a%", "%", "%b", "_", "A", "a\\%", "", "a_", "%%", "a\\b",
            ])?;
            check::like(
                g.value_of(DataType::TEXT, scope, depth),
                Expr::literal(pattern),
                g.one_in(5),
                None,
            )
            .ok()
        }),
    ]
}

impl Generator<'_> {
    /// A predicate over `scope`, which may also read outer rows.
    pub fn predicate(&mut self, scope: &[ColumnId]) -> Conjuncts {
        let count = self.one_of([(24, 1), (12, 2), (3, 3), (1, 0)]);
        let predicate: Conjuncts = (0..count)
            .map(|_| self.part(Part::Conjunct, |this| this.conjunct(scope)))
            .collect();
        // Reading no other column, it can go wherever the rest goes.
        let read: Vec<_> = predicate.columns().iter().collect();
        predicate.and(&self.hazardous_condition(&read).into_iter().collect())
    }

    /// A predicate that mostly equates columns of the two sides.
    pub fn join_condition(&mut self, left: &[ColumnId], right: &[ColumnId]) -> Conjuncts {
        let both = [left, right].concat();
        let conjunct = |this: &mut Self| {
            let linked = match this.weighted(&[12, 1, 1, 2, 2, 2]) {
                0 => this.link(left, right),
                1 => Some(Expr::or((0..2).filter_map(|_| this.link(left, right)))),
                2 => Some(Expr::or((0..2).map(|_| {
                    Expr::and([left, right].map(|side| this.condition(side, 0)))
                }))),
                3 => Some(this.conjunct(left)),
                4 => Some(this.conjunct(right)),
                _ => None,
            };
            linked.unwrap_or_else(|| this.conjunct(&both))
        };
        let count = self.one_of([(12, 1), (5, 2), (1, 3), (2, 0)]);
        (0..count)
            .map(|_| self.part(Part::Conjunct, conjunct))
            .collect()
    }

    /// A condition of this class, if conditions have it.
    pub(super) fn condition_of(
        &mut self,
        class: &Class,
        scope: &[ColumnId],
        depth: usize,
    ) -> Option<Expr> {
        let (_, _, build) = kinds().into_iter().find(|(known, ..)| *known == class)?;
        build(self, scope, depth.max(1))
    }

    pub(super) fn condition(&mut self, scope: &[ColumnId], depth: usize) -> Expr {
        self.part(Part::Condition, |this| {
            let kinds = kinds();
            let mut weights = kinds.map(|(_, weights, _)| weights[depth.min(1)]).to_vec();
            weights.push(if this.columns_of(DataType::Boolean, scope).is_empty() {
                2
            } else {
                6
            });
            let built = kinds
                .get(this.weighted(&weights))
                .and_then(|(.., build)| build(this, scope, depth));
            built.unwrap_or_else(|| this.plain_value(DataType::Boolean, scope, depth))
        })
    }

    fn conditions(&mut self, scope: &[ColumnId], depth: usize) -> Vec<Expr> {
        (0..2 + self.weighted(&[3, 1]))
            .map(|_| self.condition(scope, depth.saturating_sub(1)))
            .collect()
    }

    /// Rules split predicates by the columns that they read, so most conjuncts read few.
    fn conjunct(&mut self, scope: &[ColumnId]) -> Expr {
        if let Some(condition) = self.hazardous_condition(scope) {
            return condition;
        }
        if let Some(condition) = self.holding_sought(scope) {
            return condition;
        }
        let correlated = if self.outer.is_empty() { 0 } else { 12 };
        let (kind, depth) = (
            self.weighted(&[8, 8, 8, 4, 2 * correlated, 1]),
            self.weighted(&[6, 3, 1]),
        );
        let linked = match kind {
            1 => self
                .column(scope)
                .map(|column| self.condition(&[column], depth)),
            // The column that the input computes, such as a mark or a row number.
            2 => scope.last().map(|&column| self.test_of(column, depth)),
            3 => {
                let (left, right) = scope.split_at(self.below(scope.len()));
                self.link(left, right)
            }
            4 => self.link(scope, &self.outer.clone()),
            5 => self.equal_or_both_null(scope),
            _ => None,
        };
        linked.unwrap_or_else(|| self.condition(scope, depth))
    }

    /// At times, a condition with an expression that the rule looks for, mostly where NULL is not as
    /// good as FALSE.
    fn holding_sought(&mut self, scope: &[ColumnId]) -> Option<Expr> {
        (!self.sought.is_empty() && self.one_in(3)).then_some(())?;
        let class = self.choose(self.sought)?;
        let sought = self.expression_of(class, scope)?;
        let is_condition = usize::from(sought.data_type() == DataType::Boolean);
        match self.weighted(&[1, 1, is_condition, is_condition]) {
            0 => Some(sought.is(IsTest::NotNull)),
            1 => check::compare(
                self.compare_op(),
                sought.clone(),
                self.literal_like(&sought),
            )
            .ok(),
            2 => Some(sought.negated()),
            _ => Some(sought),
        }
    }

    /// `a = b OR (a IS NULL AND b IS NULL)`, or something close to it.
    fn equal_or_both_null(&mut self, scope: &[ColumnId]) -> Option<Expr> {
        let sides = [(); 2].map(|()| self.value_of(DataType::Integer, scope, 0));
        let tests = sides.clone().map(|side| match self.weighted(&[6, 1, 1]) {
            0 => side.is(IsTest::Null),
            1 => side.is(IsTest::NotNull),
            _ => self.any_value(scope, 0).is(IsTest::Null),
        });
        let op = if self.one_in(4) {
            self.compare_op()
        } else {
            CompareOp::Eq
        };
        let [a, b] = sides;
        Some(Expr::or([check::compare(op, a, b).ok()?, Expr::and(tests)]))
    }

    /// A boolean column mostly stands by itself, or under NOT.
    fn test_of(&mut self, column: ColumnId, depth: usize) -> Expr {
        let value = columns(self.cx).expr(column);
        let plain = usize::from(value.data_type() == DataType::Boolean);
        match self.weighted(&[1, plain, plain]) {
            0 => self.condition(&[column], depth),
            1 => value,
            _ => value.negated(),
        }
    }

    /// A comparison of a column of each side.
    fn link(&mut self, left: &[ColumnId], right: &[ColumnId]) -> Option<Expr> {
        let (first, second) = if self.one_in(3) {
            (right, left)
        } else {
            (left, right)
        };
        if let Some(integer) = self.hazardous_integer(first) {
            let other = self.value_of(DataType::Integer, second, 0);
            return check::compare(CompareOp::Eq, integer, other).ok();
        }
        let cx = self.cx;
        let partners = |id| -> Vec<_> {
            let compares = |other: &ColumnId| {
                columns(cx)
                    .data_type(id)
                    .common(columns(cx).data_type(*other))
            };
            second
                .iter()
                .copied()
                .filter(|other| compares(other).is_some())
                .collect()
        };
        let candidates: Vec<_> = first
            .iter()
            .copied()
            .filter(|&id| !partners(id).is_empty())
            .collect();
        let a = self.column(&candidates)?;
        let b = self.column(&partners(a))?;
        let [a, b] = [a, b].map(|id| columns(cx).expr(id));
        match self.weighted(&[12, 2, 1, 1]) {
            0 => check::compare(CompareOp::Eq, a, b),
            1 => check::compare(self.compare_op(), a, b),
            2 => check::not_distinct_from(a, b),
            _ => check::compare(CompareOp::Eq, self.value_of(a.data_type(), first, 1), b),
        }
        .ok()
    }

    fn compare_op(&mut self) -> CompareOp {
        use CompareOp::{Eq, Gt, GtEq, Lt, LtEq, NotEq};
        self.one_of([(4, Eq), (2, Lt), (2, Gt), (2, LtEq), (2, GtEq), (2, NotEq)])
    }

    fn comparable(&mut self, scope: &[ColumnId], depth: usize) -> [Expr; 2] {
        if let Some(pair) = self.one_in(12).then(|| self.part_of_time(scope)).flatten() {
            return pair;
        }
        let left = self.any_value(scope, depth);
        match self.weighted(&[20, 6, 2, 1]) {
            0 => [left.clone(), self.literal_like(&left)],
            1 => [left.clone(), self.value_of(left.data_type(), scope, depth)],
            2 => [self.literal_like(&left), left],
            _ => [left.clone(), left],
        }
    }
}

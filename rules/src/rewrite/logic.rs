//! Helpers of the rules for three-valued logic.

use planner_runtime::Cx;
use rustc_hash::FxHashSet;

use crate::ColumnSet;
use crate::properties::is_never_null;
use crate::scalar::{CompareOp, Expr, ExprKind, IsTest, Value};

rule_macros::include_rules!("logic.rules");

/// Up to this length, searching a list is quicker than hashing it.
const SHORT: usize = 16;

/// Finds expressions in a list, in constant time if it is long.
pub(super) struct Members<'a> {
    list: &'a [Expr],
    hashed: FxHashSet<&'a Expr>,
}

impl<'a> Members<'a> {
    pub fn of(list: &'a [Expr]) -> Self {
        let hashed = if list.len() > SHORT {
            list.iter().collect()
        } else {
            FxHashSet::default()
        };
        Self { list, hashed }
    }

    /// Two volatile expressions may differ although they look the same, so neither is found.
    pub fn contains(&self, expr: &Expr) -> bool {
        !expr.is_volatile() && self.first(expr).is_some()
    }

    /// Whether `item`, which is borrowed from the list, equals an earlier one.
    pub fn is_repeat(&self, item: &Expr) -> bool {
        !item.is_volatile()
            && self
                .first(item)
                .is_some_and(|first| !std::ptr::eq(first, item))
    }

    fn first(&self, expr: &Expr) -> Option<&'a Expr> {
        match self.hashed.is_empty() {
            true => self.list.iter().find(|item| *item == expr),
            false => self.hashed.get(expr).copied(),
        }
    }
}

/// `list` without the items that are `unwanted`, if it has any.
pub(super) fn without(list: &[Expr], unwanted: impl Fn(&Expr) -> bool) -> Option<Vec<Expr>> {
    list.iter().any(&unwanted).then(|| {
        list.iter()
            .filter(|item| !unwanted(item))
            .cloned()
            .collect()
    })
}

/// The inputs that an AND or an OR needs, if it does not need all.
fn without_idle(_: &Cx, args: &[Expr], is_and: &bool) -> Option<Vec<Expr>> {
    let members = Members::of(args);
    without(args, |arg| {
        let parts = if *is_and {
            arg.disjuncts()
        } else {
            arg.conjuncts()
        };
        let is_absorbed = || parts.len() > 1 && parts.iter().any(|part| members.contains(part));
        members.is_repeat(arg) || is_absorbed()
    })
}

pub(super) fn has_opposite_tests(_: &Cx, args: &[Expr]) -> bool {
    let tests = || {
        args.iter().filter_map(|arg| {
            if let ExprKind::Is(test) = arg.kind() {
                Some((arg, test))
            } else {
                None
            }
        })
    };
    tests().nth(1).is_some() && {
        let members = Members::of(args);
        tests().any(|(arg, test)| members.contains(&arg.inputs()[0].clone().is(test.negated())))
    }
}

pub(super) fn boolean(_: &Cx, value: &bool) -> Expr {
    Expr::boolean(*value)
}

pub(super) fn cannot_be_null(_: &Cx, expr: &Expr) -> bool {
    is_never_null(expr, &ColumnSet::new())
}

/// The test that says of `x` what `test` says of `NOT x`.
fn mirrored(_: &Cx, test: &IsTest) -> IsTest {
    match test {
        IsTest::Null | IsTest::NotNull => *test,
        IsTest::True => IsTest::False,
        IsTest::False => IsTest::True,
        IsTest::NotTrue => IsTest::NotFalse,
        IsTest::NotFalse => IsTest::NotTrue,
    }
}

fn two_valued_test(cx: &Cx, x: &Expr, test: &IsTest) -> Expr {
    match test {
        IsTest::Null | IsTest::NotNull => Expr::boolean(*test == IsTest::NotNull),
        _ => negated_unless(cx, x, &test.holds(&Value::Boolean(true))),
    }
}

/// Whether `x op truth` is `x` rather than `NOT x`, if it is either.
fn keeps_truth(_: &Cx, op: &CompareOp, truth: &bool) -> Option<bool> {
    let [of_true, of_false] = [true, false].map(|x| op.holds(x.cmp(truth)));
    (of_true != of_false).then_some(of_true)
}

fn negated_unless(_: &Cx, x: &Expr, is_kept: &bool) -> Expr {
    if *is_kept {
        x.clone()
    } else {
        x.clone().negated()
    }
}

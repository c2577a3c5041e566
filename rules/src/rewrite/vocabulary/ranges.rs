//! Combines the conditions that compare one expression with literals.

use planner_runtime::Cx;
use rustc_hash::FxHashSet;
use smallvec::SmallVec;

use super::unless_null;
use crate::scalar::{CompareOp, DataType, Expr, ExprKind, IsTest, Value};

/// What one condition says of an expression. No literal is NULL.
#[derive(Clone, Copy)]
enum Restriction<'a> {
    /// The comparison holds with the literal. `Eq` may have several, of which one must be equal,
    /// and `NotEq` several, of which none may.
    Compared(CompareOp, &'a [Expr]),
    Null,
}

/// The expression that `condition`, or its opposite if `is_negated`, restricts.
fn restriction(condition: &Expr, is_negated: bool) -> Option<(&Expr, Restriction<'_>)> {
    let (operand, literals) = condition.inputs().split_first()?;
    let op = match condition.kind() {
        ExprKind::Compare(op) => *op,
        ExprKind::InList => CompareOp::Eq,
        ExprKind::Not => return restriction(operand, !is_negated),
        ExprKind::Is(test)
            if *test
                == if is_negated {
                    IsTest::NotNull
                } else {
                    IsTest::Null
                } =>
        {
            return (!operand.is_volatile()).then_some((operand, Restriction::Null));
        }
        _ => return None,
    };
    let are_known = literals
        .iter()
        .all(|literal| literal.as_literal().is_some_and(|value| !value.is_null()));
    let restriction = Restriction::Compared(if is_negated { op.negated() } else { op }, literals);
    (are_known && !operand.is_volatile()).then_some((operand, restriction))
}

fn value(literal: &Expr) -> &Value {
    literal.as_literal().unwrap_or(&Value::Null)
}

/// An operator and its literals, as in [`Restriction::Compared`].
type Comparison<'a> = (CompareOp, SmallVec<[&'a Expr; 1]>);

/// The values that pass some restrictions.
#[derive(Default)]
struct Range<'a> {
    /// The tightest lower bound, and the tightest upper one.
    bounds: [Option<(CompareOp, &'a Expr)>; 2],
    only: Option<Vec<&'a Expr>>,
    excluded: Vec<&'a Expr>,
    is_null: bool,
}

impl<'a> Range<'a> {
    fn restrict(&mut self, restriction: Restriction<'a>) {
        match restriction {
            Restriction::Null => self.is_null = true,
            Restriction::Compared(CompareOp::NotEq, literals) => self.excluded.extend(literals),
            Restriction::Compared(CompareOp::Eq, literals) => match &mut self.only {
                None => self.only = Some(literals.iter().collect()),
                Some(only) => {
                    let values: FxHashSet<_> = literals.iter().map(value).collect();
                    only.retain(|literal| values.contains(value(literal)));
                }
            },
            Restriction::Compared(op, literals) => {
                let bound =
                    &mut self.bounds[usize::from(matches!(op, CompareOp::Lt | CompareOp::LtEq))];
                if bound.is_none_or(|known| passes(&literals[0], known)) {
                    *bound = Some((op, &literals[0]));
                }
            }
        }
    }

    /// The fewest comparisons that allow the same values; `None` if there is no such value.
    fn comparisons(mut self) -> Option<SmallVec<[Comparison<'a>; 3]>> {
        if let [Some(lower), Some(upper)] = self.bounds
            && value(lower.1) >= value(upper.1)
        {
            self.only.get_or_insert_with(|| vec![lower.1]);
        }
        let is_within = |literal: &&Expr| {
            self.bounds
                .iter()
                .flatten()
                .all(|&bound| passes(literal, bound))
        };
        let mut comparisons = SmallVec::new();
        if let Some(only) = self.only {
            let excluded: FxHashSet<_> = self.excluded.into_iter().map(value).collect();
            let kept = only
                .into_iter()
                .filter(|literal| is_within(literal) && !excluded.contains(value(literal)));
            comparisons.push((
                CompareOp::Eq,
                Some(kept.collect::<SmallVec<_>>()).filter(|kept| !kept.is_empty())?,
            ));
        } else {
            comparisons.extend(
                self.bounds
                    .iter()
                    .flatten()
                    .map(|&(op, literal)| (op, SmallVec::from([literal]))),
            );
            let excluded: SmallVec<_> = self.excluded.into_iter().filter(is_within).collect();
            comparisons.extend((!excluded.is_empty()).then_some((CompareOp::NotEq, excluded)));
        }
        (!self.is_null || comparisons.is_empty()).then_some(comparisons)
    }
}

fn passes(literal: &Expr, (op, bound): (CompareOp, &Expr)) -> bool {
    op.holds(value(literal).cmp(value(bound)))
}

fn condition(operand: &Expr, op: CompareOp, literals: &[&Expr]) -> Expr {
    if let [literal] = literals {
        return Expr::compare(op, operand.clone(), (*literal).clone());
    }
    let inputs = [operand]
        .into_iter()
        .chain(literals.iter().copied())
        .cloned();
    let list = Expr::new(ExprKind::InList, inputs, DataType::Boolean);
    if op == CompareOp::Eq {
        list
    } else {
        list.negated()
    }
}

/// The values of `operand` that pass all of `known`, and whether one of those rejects NULL.
fn range_of<'a>(known: &'a [Expr], operand: &Expr) -> (Range<'a>, bool) {
    let (mut range, mut rejects_null) = (Range::default(), false);
    let restrictions = known.iter().filter_map(|test| restriction(test, false));
    for (_, restriction) in restrictions.filter(|(own, _)| *own == operand) {
        rejects_null |= matches!(restriction, Restriction::Compared(..));
        range.restrict(restriction);
    }
    (range, rejects_null)
}

/// Whether comparisons with literals among `known` leave no value for which `condition` is not true.
pub(crate) fn range_implies(known: &[Expr], condition: &Expr) -> bool {
    restriction(condition, true).is_some_and(|(operand, opposite)| {
        let (mut range, rejects_null) = range_of(known, operand);
        range.restrict(opposite);
        rejects_null && range.comparisons().is_none()
    })
}

/// Whether they leave no value for which it is true.
pub(crate) fn range_excludes(known: &[Expr], condition: &Expr) -> bool {
    restriction(condition, false).is_some_and(|(operand, own)| {
        let (mut range, _) = range_of(known, operand);
        range.restrict(own);
        range.comparisons().is_none()
    })
}

/// A value that `operand` is not below where all of `known` are true, and one that it is not above.
pub(crate) fn range_hull(known: &[Expr], operand: &Expr) -> [Option<Value>; 2] {
    let (range, _) = range_of(known, operand);
    let ends = match &range.only {
        Some(only) => {
            let values = || only.iter().map(|literal| value(literal));
            [values().min(), values().max()]
        }
        None => range.bounds.map(|bound| Some(value(bound?.1))),
    };
    ends.map(Option::<&Value>::cloned)
}

/// The operands of an AND, with fewer comparisons of some expression with literals, if fewer allow the
/// same values and are NULL for the same rows.
pub fn intersected_ranges(cx: &Cx, conjuncts: &[Expr]) -> Option<Vec<Expr>> {
    combined(cx, conjuncts, false)
}

/// [`intersected_ranges`] for the operands of an OR.
pub fn united_ranges(cx: &Cx, disjuncts: &[Expr]) -> Option<Vec<Expr>> {
    combined(cx, disjuncts, true)
}

/// The inputs of an AND or, if `is_negated`, of an OR, with fewer conditions on some expression.
/// Those take the place of the first that they replace.
fn combined(cx: &Cx, conditions: &[Expr], is_negated: bool) -> Option<Vec<Expr>> {
    if conditions.len() < 2 {
        return None;
    }
    let restricting = conditions
        .iter()
        .enumerate()
        .filter_map(|(at, condition)| Some((at, restriction(condition, is_negated)?)));
    let mut restricting: SmallVec<[_; 8]> = restricting.collect();
    restricting.sort_unstable_by_key(|&(at, (operand, _))| (operand.fingerprint(), at));
    let mut replaced: Vec<Option<Vec<Expr>>> = Vec::new();
    for group in restricting
        .chunk_by(|(_, (a, _)), (_, (b, _))| a == b)
        .filter(|group| group.len() > 1)
    {
        let (first, (operand, _)) = group[0];
        let mut range = Range::default();
        group
            .iter()
            .for_each(|&(_, (_, restriction))| range.restrict(restriction));
        let fewer = match range.comparisons() {
            None => vec![unless_null(cx, operand, &is_negated)],
            Some(comparisons) if comparisons.is_empty() || comparisons.len() == group.len() => {
                continue;
            }
            Some(comparisons) => {
                let signed = |op: CompareOp| if is_negated { op.negated() } else { op };
                comparisons
                    .iter()
                    .map(|(op, literals)| condition(operand, signed(*op), literals))
                    .collect()
            }
        };
        replaced.resize(conditions.len(), None);
        group
            .iter()
            .for_each(|&(at, _)| replaced[at] = Some(Vec::new()));
        replaced[first] = Some(fewer);
    }
    let or_kept = |(new, old): (Option<Vec<Expr>>, &Expr)| new.unwrap_or_else(|| vec![old.clone()]);
    (!replaced.is_empty()).then(|| {
        replaced
            .into_iter()
            .zip(conditions)
            .flat_map(or_kept)
            .collect()
    })
}

//! Expressions that few rules can move freely: those that tell equal values apart, volatile ones, and
//! those that fail.

use rules::catalog::Table;
use rules::scalar::{CompareOp, DataType, Equality, Expr, Functions, check};
use rules::{ColumnId, columns};

use super::Generator;
use crate::domain;

/// What a case is about. A fault needs several such parts together, so they come together.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Hazard {
    None,
    Spellings,
    Volatility,
    Errors,
}

impl Generator<'_> {
    /// An open choice is nearly always `wanted`, and a replayed one stays as it was.
    pub(crate) fn choose_a_hazard(&mut self, wanted: Option<Hazard>) {
        let usual = [
            (9, Hazard::None),
            (4, Hazard::Spellings),
            (2, Hazard::Volatility),
            (1, Hazard::Errors),
        ];
        self.hazard = self.one_of(usual.map(|(weight, hazard)| match wanted == Some(hazard) {
            true => (100 * weight, hazard),
            false => (weight, hazard),
        }));
    }

    /// Whether the plan is about a hazard, but has no expression that shows it.
    pub(crate) fn lacks_its_hazard(&self) -> bool {
        self.hazard != Hazard::None && !self.shows_hazard
    }

    /// Whether the plan has room for other oddities, which would crowd out a rare hazard.
    pub(super) fn is_plain(&self) -> bool {
        matches!(self.hazard, Hazard::None | Hazard::Errors)
    }

    pub(super) fn table(&mut self) -> Option<Table> {
        let weight = |table: &Table| match self.hazard {
            Hazard::Spellings => {
                let types = table.columns().iter().map(|column| column.data_type);
                1 + types.filter(|&of| has_spellings(of)).count().pow(3)
            }
            _ => 1,
        };
        let weights: Vec<_> = self.tables.iter().map(weight).collect();
        self.tables.get(self.weighted(&weights)).cloned()
    }

    pub(super) fn hazardous_type(&mut self) -> Option<DataType> {
        (self.hazard == Hazard::Spellings && !self.one_in(4)).then_some(())?;
        self.choose(&[DataType::DECIMAL, DataType::Double, DataType::Interval])
    }

    /// Now and then, a condition that shows how one of `scope` is spelt, is volatile, or may fail.
    pub(super) fn hazardous_condition(&mut self, scope: &[ColumnId]) -> Option<Expr> {
        // Each further coin makes more results possible on both sides.
        let odds = if self.shows_hazard { 12 } else { 4 };
        let condition = match self.hazard {
            Hazard::None => None,
            Hazard::Spellings => self.one_in(2).then(|| self.spelling_test(scope))?,
            Hazard::Volatility => self.one_in(odds).then(coin)?,
            Hazard::Errors => self
                .one_in(odds)
                .then(|| self.guarded_branch(DataType::Boolean, scope))?
                .map(|(_, unguarded)| unguarded),
        };
        self.shows_hazard |= condition.is_some();
        condition
    }

    /// The same as an integer, or a quotient that only its CASE keeps from failing.
    pub(super) fn hazardous_integer(&mut self, scope: &[ColumnId]) -> Option<Expr> {
        if self.hazard == Hazard::Errors && self.one_in(8) {
            let branch = self.guarded_branch(DataType::Integer, scope)?;
            self.shows_hazard = true;
            return check::case(vec![branch], None).ok();
        }
        let condition = self.hazardous_condition(scope)?;
        check::case(vec![(condition, Expr::literal(1))], Some(Expr::literal(2))).ok()
    }

    /// Other uses of a fraction's text would show rounding errors, which depend on the plan.
    fn spelling_test(&mut self, scope: &[ColumnId]) -> Option<Expr> {
        let known = columns(self.cx);
        let mut candidates = scope.to_vec();
        candidates.extend(self.outer_column());
        candidates.retain(|&id| has_spellings(known.data_type(id)));
        let value = known.expr(self.column(&candidates)?);
        let spelling = domain::value(value.data_type(), self.weighted(&[4, 4, 1, 1])).to_string();
        let text = check::cast(value, DataType::TEXT).ok()?;
        check::compare(CompareOp::Eq, text, Expr::literal(spelling)).ok()
    }
}

fn has_spellings(data_type: DataType) -> bool {
    !Equality::default().is_identity(data_type)
}

fn coin() -> Option<Expr> {
    let random = check::call(Functions::builtin().scalar("random")?, Vec::new()).ok()?;
    check::compare(CompareOp::Lt, random, Expr::literal(0.5)).ok()
}

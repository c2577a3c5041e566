//! Expressions of any type.

use planner_runtime::{Class, Operator};
use rules::scalar::classes::{Arithmetic, Call, Case, Cast, Coalesce, Column, Literal, Negate};
use rules::scalar::{ArithmeticOp, CompareOp, DataType, Expr, Functions, Value, check};
use rules::{ColumnId, columns};

use super::Generator;
use crate::choices::Part;
use crate::domain;

type Build = fn(&mut Generator<'_>, DataType, &[ColumnId], usize) -> Option<Expr>;

/// The class, the weight and the generator of each expression that is not only a condition. The
/// first two have no inputs; the others get the depth of theirs.
fn kinds() -> [(&'static Class, usize, Build); 8] {
    [
        (Column::class(), 12, |g, data_type, scope, _| {
            let scope = if !g.outer.is_empty() && g.one_in(8) {
                &g.outer
            } else {
                scope
            };
            Some(columns(g.cx).expr(g.column(&g.columns_of(data_type, scope))?))
        }),
        (Literal::class(), 3, |g, data_type, _, _| {
            Some(Expr::typed_literal(g.constant(data_type), data_type))
        }),
        (Arithmetic::class(), 5, |g, data_type, scope, depth| {
            g.arithmetic(data_type, scope, depth)
        }),
        (Case::class(), 3, |g, data_type, scope, depth| {
            let result = |g: &mut Generator<'_>| match g.one_in(2) {
                true => Expr::typed_literal(g.constant(data_type), data_type),
                false => g.value_of(data_type, scope, depth),
            };
            let branch = |g: &mut Generator<'_>| {
                let guarded = g.one_in(4).then(|| g.guarded_branch(data_type, scope));
                guarded
                    .flatten()
                    .unwrap_or_else(|| (g.condition(scope, depth), result(g)))
            };
            let branches = (0..g.one_of([(15, 1), (5, 2), (1, 0)]))
                .map(|_| branch(g))
                .collect();
            let otherwise = if g.one_in(4) {
                Expr::null(data_type)
            } else {
                result(g)
            };
            check::case(branches, Some(otherwise)).ok()
        }),
        (Coalesce::class(), 2, |g, data_type, scope, depth| {
            let count = g.one_of([(8, 2), (3, 3), (1, 1)]);
            check::coalesce(
                (0..count)
                    .map(|_| g.value_of(data_type, scope, depth))
                    .collect(),
            )
            .ok()
        }),
        (Cast::class(), 3, |g, data_type, scope, depth| {
            let arg = g.any_value(scope, depth);
            // The text of a fraction would show rounding errors, which depend on the plan.
            let shows_spelling = data_type.is_text()
                && arg.data_type().is_numeric()
                && !arg.data_type().is_integer();
            check::cast(arg, data_type).ok().filter(|_| !shows_spelling)
        }),
        (Negate::class(), 1, |g, data_type, scope, depth| {
            check::negate(g.value_of(data_type, scope, depth)).ok()
        }),
        (Call::class(), 2, |g, data_type, scope, depth| {
            g.call(data_type, scope, depth)
        }),
    ]
}

impl Generator<'_> {
    /// An expression of any type over `scope`.
    pub fn expression(&mut self, scope: &[ColumnId]) -> Expr {
        let depth = self.weighted(&[4, 3, 1]);
        self.any_value(scope, depth)
    }

    /// An expression whose top operation has this class, if it is a standard one.
    pub(crate) fn expression_of(&mut self, class: &Class, scope: &[ColumnId]) -> Option<Expr> {
        let depth = self.weighted(&[3, 4, 2]);
        if class == Call::class() && self.one_in(4) {
            return self.any_element(scope, depth);
        }
        match kinds().into_iter().find(|(known, ..)| *known == class) {
            Some((.., build)) => {
                let data_type = self.likely_type(scope);
                build(self, data_type, scope, depth)
            }
            None => self.condition_of(class, scope, depth),
        }
    }

    /// `value = ANY (array)` and the like, for a literal array.
    fn any_element(&mut self, scope: &[ColumnId], depth: usize) -> Option<Expr> {
        let value = self.any_value(scope, depth);
        let data_type = value.data_type();
        let elements = Value::array((0..self.below(4)).map(|_| self.constant(data_type)));
        let array = Expr::typed_literal(elements, data_type.array());
        let name = self.one_of([(3, "= ANY"), (1, "<> ANY"), (1, "< ANY")]);
        Functions::builtin().call(name, vec![value, array]).ok()
    }

    /// One of `scope`. Keys tend to come first, and computed columns last.
    pub(super) fn column(&mut self, scope: &[ColumnId]) -> Option<ColumnId> {
        let weight = |at| {
            if at == 0 {
                3
            } else {
                1 + usize::from(at == 1 || at + 1 == scope.len())
            }
        };
        let weights: Vec<_> = (0..scope.len().max(1)).map(weight).collect();
        scope.get(self.weighted(&weights)).copied()
    }

    pub(super) fn columns_of(&self, data_type: DataType, scope: &[ColumnId]) -> Vec<ColumnId> {
        scope
            .iter()
            .copied()
            .filter(|&id| data_type.includes(columns(self.cx).data_type(id)))
            .collect()
    }

    pub(super) fn data_type(&mut self) -> DataType {
        if let Some(data_type) = self.hazardous_type() {
            return data_type;
        }
        self.one_of([
            (16, DataType::Integer),
            (3, DataType::Boolean),
            (3, DataType::BigInt),
            (2, DataType::TEXT),
            (1, DataType::Text(Some(1))),
            (1, DataType::SmallInt),
            (1, DataType::DECIMAL),
            (1, DataType::decimal(4, 0)),
            (1, DataType::Double),
            (1, DataType::Date),
            (1, DataType::Timestamp),
            (1, DataType::Interval),
        ])
    }

    pub(crate) fn constant(&mut self, data_type: DataType) -> Value {
        let position = self.chooser.pick(domain::SIZE + 1, |rng| {
            if rng.u8(..10) == 0 {
                domain::SIZE
            } else {
                domain::draw(rng)
            }
        });
        if position == domain::SIZE {
            Value::Null
        } else {
            domain::value(data_type, position)
        }
    }

    /// A literal that compares with `other`, now and then of a wider type.
    pub(super) fn literal_like(&mut self, other: &Expr) -> Expr {
        let data_type = match (other.data_type().base(), self.weighted(&[14, 1, 1])) {
            (narrow, 1) if narrow.is_integer() => DataType::BigInt,
            (narrow, 2) if narrow.is_integer() => DataType::DECIMAL,
            (DataType::Date, 1..) => DataType::Timestamp,
            (same, _) => same,
        };
        Expr::typed_literal(self.constant(data_type), data_type)
    }

    pub(super) fn any_value(&mut self, scope: &[ColumnId], depth: usize) -> Expr {
        self.part(Part::Value, |this| {
            if let Some(integer) = this.hazardous_integer(scope) {
                return integer;
            }
            match this
                .column(scope)
                .filter(|_| !this.one_in(if depth == 0 { 12 } else { 2 }))
            {
                Some(column) => columns(this.cx).expr(column),
                None => {
                    let data_type = this.likely_type(scope);
                    this.value_of(data_type, scope, depth)
                }
            }
        })
    }

    pub(super) fn number(&mut self, scope: &[ColumnId], depth: usize) -> Expr {
        let data_type = Some(self.likely_type(scope)).filter(|data_type| data_type.is_numeric());
        self.value_of(data_type.unwrap_or(DataType::Integer), scope, depth)
    }

    /// An expression of exactly this type.
    pub(super) fn value_of(
        &mut self,
        data_type: DataType,
        scope: &[ColumnId],
        depth: usize,
    ) -> Expr {
        self.part(Part::Value, |this| {
            match data_type == DataType::Boolean && depth > 0 && !this.one_in(2) {
                true => this.condition(scope, depth - 1),
                false => this.plain_value(data_type, scope, depth),
            }
        })
    }

    pub(super) fn plain_value(
        &mut self,
        data_type: DataType,
        scope: &[ColumnId],
        depth: usize,
    ) -> Expr {
        let is_integer = data_type == DataType::Integer;
        if let Some(integer) = is_integer.then(|| self.hazardous_integer(scope)).flatten() {
            return integer;
        }
        let kinds = &kinds()[..if depth == 0 { 2 } else { 8 }];
        let weights: Vec<_> = kinds.iter().map(|(_, weight, _)| *weight).collect();
        let (.., build) = kinds[self.weighted(&weights)];
        let built = build(self, data_type, scope, depth.saturating_sub(1))
            .and_then(|expr| check::cast(expr, data_type).ok());
        built.unwrap_or_else(|| Expr::typed_literal(self.constant(data_type), data_type))
    }

    fn likely_type(&mut self, scope: &[ColumnId]) -> DataType {
        match self.column(scope).filter(|_| !self.one_in(3)) {
            Some(column) => columns(self.cx).data_type(column),
            None => self.data_type(),
        }
    }

    fn arithmetic(
        &mut self,
        data_type: DataType,
        scope: &[ColumnId],
        depth: usize,
    ) -> Option<Expr> {
        use ArithmeticOp::{Add, Divide, Multiply, Remainder, Subtract};
        // A quotient of fractions is rounded, so what is computed from it depends on the order.
        let exact = usize::from(data_type.is_integer());
        let op = self.one_of([
            (5, Add),
            (3, Subtract),
            (3, Multiply),
            (3 * exact, Divide),
            (exact, Remainder),
        ]);
        let other = match data_type {
            DataType::Timestamp | DataType::Interval => DataType::Interval,
            _ if data_type.is_numeric() => data_type,
            _ => DataType::Integer,
        };
        let (left, right) = (
            self.value_of(data_type, scope, depth),
            self.value_of(other, scope, depth),
        );
        check::arithmetic(op, left, right).ok()
    }

    /// A branch of a CASE whose result fails on some rows that its condition keeps from it.
    pub(super) fn guarded_branch(
        &mut self,
        data_type: DataType,
        scope: &[ColumnId],
    ) -> Option<(Expr, Expr)> {
        let divisor =
            columns(self.cx).expr(self.column(&self.columns_of(DataType::Integer, scope))?);
        let is_positive = |value| check::compare(CompareOp::Gt, value, Expr::literal(0)).ok();
        let quotient =
            check::arithmetic(ArithmeticOp::Divide, Expr::literal(2), divisor.clone()).ok()?;
        let result = match data_type {
            DataType::Boolean => is_positive(quotient)?,
            _ => check::cast(quotient, data_type).ok()?,
        };
        Some((is_positive(divisor)?, result))
    }

    fn call(&mut self, data_type: DataType, scope: &[ColumnId], depth: usize) -> Option<Expr> {
        let (text, integer) = (
            usize::from(data_type.is_text()),
            usize::from(data_type.is_numeric()),
        );
        let (name, types) = self.one_of([
            (2, ("nullif", vec![data_type; 2])),
            (1, ("greatest", vec![data_type; 2])),
            (1, ("least", vec![data_type; 2])),
            (integer, ("abs", vec![data_type])),
            (integer, ("length", vec![DataType::TEXT])),
            (integer, ("extract", vec![DataType::Date])),
            (text, ("upper", vec![data_type])),
            (text, ("||", vec![data_type; 2])),
            (text, ("concat", vec![data_type; 2])),
        ]);
        let field =
            (name == "extract").then(|| Expr::literal(self.one_of([(2, "year"), (1, "month")])));
        let args = types
            .into_iter()
            .map(|data_type| self.value_of(data_type, scope, depth));
        check::call(
            Functions::builtin().scalar(name)?,
            field.into_iter().chain(args).collect(),
        )
        .ok()
    }
}

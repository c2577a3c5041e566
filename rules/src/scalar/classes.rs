//! The kinds of [`Expr`], as classes that scalar rewrites can match and build.

use std::hash::Hash;

use planner_runtime::{Class, Operator, Scalar, ScalarField, ScalarOperator, ScalarRewriter};

use super::{
    ArithmeticOp, CompareOp, Conjuncts, DataType, Expr, ExprKind, Function, IsTest, Value,
    WindowCall,
};
use crate::{ColumnId, List};

rule_macros::include_rules!("classes.rules");

/// Each line has a class with the fields of its kind, the kind, and the name of its field for the
/// type if it is not always a boolean.
macro_rules! tie_to_expr {
    ($($class:ident { $($field:ident),* } = ($($kind:tt)*) $(: $typed:ident)?;)*) => {
        impl Scalar for Expr {
            #[inline]
            fn class(&self) -> Option<&'static Class> {
                Some(match self.kind() {
                    $(ExprKind::$class { .. } => <$class as Operator>::class(),)*
                })
            }

            #[inline]
            fn inputs(&self) -> &[Self] {
                self.inputs()
            }

            fn with_inputs(&self, inputs: Vec<Self>) -> Self {
                self.with_inputs(inputs)
            }

            /// Within an AND, FALSE hides the errors of the other inputs, and NULL does not.
            fn passes_condition(&self) -> bool {
                match self.kind() {
                    ExprKind::Or => true,
                    ExprKind::And => !self.may_fail(),
                    _ => false,
                }
            }

            fn unbound(&self, cx: &planner_runtime::Cx, matched: &Self) -> Option<String> {
                let added = self.columns().difference(matched.columns()).iter().next()?;
                let name = crate::columns(cx).name(added);
                Some(format!("its result reads {name}, which its match does not"))
            }
        }

        $(impl ScalarOperator<Expr> for $class {
            #[inline]
            fn view(expr: &Expr) -> Option<Self> {
                let $($kind)* = expr.kind() else { return None };
                Some(Self { $($field: Clone::clone($field),)* $($typed: expr.data_type())? })
            }

            fn build(self, inputs: Vec<Expr>) -> Expr {
                let Self { $($field,)* $($typed)? } = self;
                Expr::new($($kind)*, inputs, [$($typed,)? DataType::Boolean][0])
            }
        })*
    };
}

tie_to_expr! {
    Column { id } = (ExprKind::Column(id)): data_type;
    Literal { value } = (ExprKind::Literal(value)): data_type;
    And {} = (ExprKind::And);
    Or {} = (ExprKind::Or);
    Not {} = (ExprKind::Not);
    Compare { op } = (ExprKind::Compare(op));
    Is { test } = (ExprKind::Is(test));
    IsDistinctFrom {} = (ExprKind::IsDistinctFrom);
    IsNotDistinctFrom {} = (ExprKind::IsNotDistinctFrom);
    Arithmetic { op } = (ExprKind::Arithmetic(op)): data_type;
    Negate {} = (ExprKind::Negate): data_type;
    Case {} = (ExprKind::Case): data_type;
    Coalesce {} = (ExprKind::Coalesce): data_type;
    Cast {} = (ExprKind::Cast): data_type;
    Like { ignore_case } = (ExprKind::Like { ignore_case });
    InList {} = (ExprKind::InList);
    Call { function } = (ExprKind::Call(function)): data_type;
}

impl ScalarField for Conjuncts {
    fn rewrite_scalars(&self, rewriter: &mut ScalarRewriter<'_, '_>) -> Option<Self> {
        Some(rewriter.rewrite_all(self)?.into_iter().collect())
    }
}

impl<T: ScalarField + Clone + Hash> ScalarField for List<(ColumnId, T)> {
    fn rewrite_scalars(&self, rewriter: &mut ScalarRewriter<'_, '_>) -> Option<Self> {
        let mut changed: Option<Vec<_>> = None;
        for (at, (_, definition)) in self.iter().enumerate() {
            if let Some(new) = definition.rewrite_scalars(rewriter) {
                changed.get_or_insert_with(|| self.to_vec())[at].1 = new;
            }
        }
        changed.map(Self::from)
    }
}

impl ScalarField for WindowCall {
    fn rewrite_scalars(&self, rewriter: &mut ScalarRewriter<'_, '_>) -> Option<Self> {
        let new = self.map_exprs(|expr| rewriter.rewrite(expr).unwrap_or_else(|| expr.clone()));
        (new != *self).then_some(new)
    }
}

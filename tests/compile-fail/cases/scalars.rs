use planner_runtime::{Class, Scalar, ScalarOperator};

rule_macros::rules! {
    scalar Compare(left, right) { op: CompareOp }
    scalar Call(args..) { function: Function }
    logical Where(input) { predicate: Vec<Expr> }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum CompareOp {
    Eq,
    Within(u8),
}

#[derive(Clone, PartialEq, Eq, Hash, Debug)]
pub struct Function;

#[derive(Clone, PartialEq, Eq, Hash, Debug)]
pub struct Expr;

impl Scalar for Expr {
    fn class(&self) -> Option<&'static Class> {
        None
    }

    fn inputs(&self) -> &[Self] {
        &[]
    }

    fn with_inputs(&self, _: Vec<Self>) -> Self {
        Expr
    }
}

macro_rules! never_found {
    ($($class:ident)*) => {$(
        impl ScalarOperator<Expr> for $class {
            fn view(_: &Expr) -> Option<Self> {
                None
            }

            fn build(self, _: Vec<Expr>) -> Expr {
                Expr
            }
        }
    )*};
}

never_found!(Compare Call);

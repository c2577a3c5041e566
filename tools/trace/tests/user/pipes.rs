//! The helpers and costs of `pipes.rules`.

use planner_runtime::{
    Class, Cost, Cx, Delivers, Operator, OwnCost, Plan, Providers, Scalar, ScalarOperator,
    TraitValue, Traits,
};

rule_macros::include_rules!("pipes.rules");

#[derive(Clone, PartialEq, Eq, Hash, Debug)]
pub struct Key;

impl TraitValue for Key {}

#[derive(Clone, PartialEq, Eq, Hash, Debug)]
pub enum Expr {
    /// A test on the rows of this table.
    On(&'static str),
    Not(Vec<Expr>),
}

impl Scalar for Expr {
    fn class(&self) -> Option<&'static Class> {
        matches!(self, Expr::Not(_)).then(Not::class)
    }

    fn inputs(&self) -> &[Expr] {
        if let Expr::Not(inputs) = self {
            inputs
        } else {
            &[]
        }
    }

    fn with_inputs(&self, inputs: Vec<Expr>) -> Expr {
        if inputs.is_empty() {
            self.clone()
        } else {
            Expr::Not(inputs)
        }
    }
}

impl ScalarOperator<Expr> for Not {
    fn view(expression: &Expr) -> Option<Not> {
        expression.class().map(|_| Not::new())
    }

    fn build(self, inputs: Vec<Expr>) -> Expr {
        Expr::Not(inputs)
    }
}

pub fn scan(cx: &Cx, table: &str) -> Plan {
    cx.add(Scan::new(table.into()), [])
}

pub fn join(cx: &Cx, kind: Kind) -> Plan {
    cx.add(Join::new(kind), [scan(cx, "a"), scan(cx, "b")])
}

pub fn filter(cx: &Cx, table: &'static str, input: Plan) -> Plan {
    cx.add(Filter::new(Expr::On(table)), [input])
}

/// `a` filtered by so many negations of a test.
pub fn negated(cx: &Cx, times: usize) -> Plan {
    let test = (0..times).fold(Expr::On("a"), |test, _| Expr::Not(vec![test]));
    cx.add(Filter::new(test), [scan(cx, "a")])
}

/// A loop join costs 10, or 12 with `b` on the left; a merge join 4; a sort 30; the rest 1.
pub fn costs(providers: &mut Providers) {
    let starts_with_b = |cx: &Cx, left| cx.original(left).plan() == scan(cx, "b");
    providers
        .on::<OwnCost, LoopJoin>(move |cx, join, _| {
            Cost::new(if starts_with_b(cx, join.input(0)) {
                12.0
            } else {
                10.0
            })
        })
        .on::<OwnCost, MergeJoin>(|_, _, _| Cost::new(4.0))
        .on::<Delivers, Sort>(|cx, sort, _| Traits::of::<Order>(cx, &sort.key))
        .on::<OwnCost, Sort>(|_, _, _| Cost::new(30.0));
}

fn reads_only(cx: &Cx, test: &Expr, input: &Plan) -> bool {
    matches!(test, Expr::On(table) if cx.original(*input).plan() == scan(cx, table))
}

fn common(_: &Cx, a: &Expr, b: &Expr) -> Option<Expr> {
    (a == b).then(|| a.clone())
}

fn use_index(_: &Cx, _: &UseIndexMatch) -> Option<Plan> {
    None
}

fn key(_: &Cx) -> Key {
    Key
}

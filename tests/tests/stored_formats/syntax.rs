//! The `.rules` file of release 0.1, with its helpers.

use planner_runtime::{Cx, Plan, Planner, RuleError, TraitValue, Traits};
use rules::scalar::{DataType, Expr, Value};

rule_macros::include_rules!("v0_1/syntax.rules");

#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum Side {
    First,
    Second,
}

#[derive(Clone, PartialEq, Eq, Hash, Debug)]
pub struct Order;

impl TraitValue for Order {}

fn take_rows(cx: &Cx, m: &TakeRowsMatch) -> Option<Plan> {
    let count = usize::try_from(m.take.fetch?).ok()?;
    Some(cx.add(
        Rows::new(m.rows.rows.iter().copied().take(count).collect()),
        [],
    ))
}

fn split(_: &Cx, test: &Expr) -> Result<Option<(Expr, ())>, RuleError> {
    Ok(Some((test.clone(), ())))
}

fn sizes(_: &Cx, sizes: &[i64], _: &f64) -> Vec<i64> {
    sizes.to_vec()
}

fn site(_: &Cx) -> String {
    "far".to_owned()
}

fn order(_: &Cx) -> Order {
    Order
}

fn unchanged(_: &Cx, plan: Plan) -> Plan {
    plan
}

fn idle(_: &Cx, _: Plan) -> Option<Plan> {
    None
}

#[test]
fn rewrites_keep_their_meaning() {
    let planner = Planner::builder(&BASE).build().unwrap();
    let mut cx = planner.context();
    let rows = |cx: &Cx, rows: &[i64]| cx.add(Rows::new(rows.to_vec()), []);
    let test = || Keep::new(Expr::column(rules::ColumnId(0), DataType::Boolean));
    let pair = || HintedPair::new(Kind::Inner, Side::Second);

    let branches = [
        cx.add(Read::new("a \"b\"", (0, [1, 2])), []),
        cx.add(Take::new(Some(2)), [rows(&cx, &[1, 2, 3])]),
    ];
    let left = cx.add(Concat::new(true), branches);
    let right = cx.add(Keep::new(Expr::boolean(true)), [rows(&cx, &[9])]);
    let plan = cx.add(test(), [cx.add(pair(), [left, right])]);

    let best = planner.run(&mut cx, plan, Traits::NONE).unwrap().plan();
    let left = cx.add(test(), [cx.add(Concat::new(true), [rows(&cx, &[1, 2])])]);
    assert_eq!(best, cx.add(pair(), [left, rows(&cx, &[9])]));
}

#[test]
fn a_search_keeps_its_meaning() {
    let sorts = |providers: &mut planner_runtime::Providers| {
        providers.on::<planner_runtime::Delivers, Sort>(|cx, sort, ask| {
            ask.delegate().with::<Sorted>(cx, &sort.order)
        });
    };
    let planner = Planner::builder(&WHOLE).provider(sorts).build().unwrap();
    let mut cx = planner.context();
    let plan = cx.add(
        Take::new(Some(1)),
        [cx.add(Read::new("t", (1, [0, 0])), [])],
    );
    let local = Traits::of::<Local>(&cx, &());
    let best = planner.run(&mut cx, plan, local).unwrap().plan();
    let classes: Vec<_> = cx
        .post_order(best)
        .iter()
        .map(|node| node.class().name())
        .collect();
    assert_eq!(classes, ["RemoteRead", "Fetch", "Sort", "LocalTake"]);
}

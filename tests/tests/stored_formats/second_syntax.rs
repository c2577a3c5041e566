//! The `.rules` file of the second release, with its helpers.

use planner_runtime::{Cx, Hep, Operator, Plan, Planner, Rule, Traits};
use rules::ColumnId;
use rules::scalar::{DataType, Expr, check};

rule_macros::include_rules!("v0_2/syntax.rules");

// Since that release, a module may call the macros twice.
rule_macros::rules! {
    rewrite later: Read() { table: "none" } => Numbers() { items: [] }
}

const MARK: u8 = 7;

#[derive(Clone, PartialEq, Eq, Hash, Debug)]
pub struct Key {
    column: u8,
    descending: bool,
}

fn digits(_: &Cx, number: &i64) -> Vec<i64> {
    vec![number / 10, number % 10]
}

fn is_read(cx: &Cx, plan: &Plan) -> bool {
    cx.get::<Read>(*plan).is_some()
}

/// Checks that the rule turns the first plan into the second.
#[track_caller]
fn assert_gives(rule: &'static Rule, plans: impl Fn(&Cx) -> [Plan; 2]) {
    let planner = Planner::builder(Hep::new(rule)).build().unwrap();
    let mut cx = planner.context();
    let [before, expected] = plans(&cx);
    let found = planner.run(&mut cx, before, Traits::NONE).unwrap().plan();
    assert_eq!(found, expected, "{:?}", cx.original(found));
}

#[track_caller]
fn assert_leaf_gives(rule: &'static Rule, leaves: [impl Operator; 2]) {
    assert_gives(rule, |cx| leaves.clone().map(|leaf| cx.add(leaf, [])));
}

fn read(cx: &Cx, table: &'static str) -> Plan {
    cx.add(Read::new(table), [])
}

fn numbers(cx: &Cx, items: &[i64]) -> Plan {
    cx.add(Numbers::new(items.to_vec()), [])
}

fn column(id: u32) -> Expr {
    Expr::column(ColumnId(id), DataType::Boolean)
}

fn not(test: Expr) -> Expr {
    check::not(test).unwrap()
}

#[test]
fn lists_keep_their_meaning() {
    for (rule, before, after) in [
        (&SWAP_TWO, vec![2, 1], vec![1, 2]),
        (&SWAP_TWO, vec![3, 2, 1], vec![3, 2, 1]),
        (&DROP_FIRST, vec![0, 0, 1, 0], vec![1, 0]),
        (&KEEP_LAST, vec![1, 2, 3], vec![3]),
        (&EXPAND, vec![1, 23, 4], vec![1, 2, 3, 4]),
        (&CANCEL, vec![1, -2, 3, 2], vec![1, 3]),
    ] {
        assert_leaf_gives(rule, [before, after].map(Numbers::new));
    }
    let [a, b, c] = [0, 1, 2].map(column);
    let tests = vec![a.clone(), Expr::boolean(true), b.clone()];
    let negated = vec![not(a.clone()), not(b.clone())];
    assert_leaf_gives(&NEGATE_REST, [tests, negated].map(Tests::new));
    let and = check::and(vec![b.clone(), not(a.clone()), c.clone(), a]).unwrap();
    let nor = not(check::or(vec![b, c]).unwrap());
    assert_leaf_gives(&ABSORB, [vec![and], vec![nor]].map(Tests::new));
    let key = |column, descending| Key { column, descending };
    let flipped = vec![key(3, true), key(4, false)];
    assert_leaf_gives(&FLIP, [vec![key(3, false)], flipped].map(Sort::new));
}

#[test]
fn both_orders_keep_their_meaning() {
    let take = |cx: &Cx, input| cx.add(Take::new(1), [input]);
    let pair = |cx: &Cx, kind, inputs: [Plan; 2]| cx.add(Pair::new().with_kind(kind), inputs);
    assert_gives(&PULL_LEFT, |cx| {
        let [a, b] = [read(cx, "a"), read(cx, "b")];
        let pulled = take(cx, pair(cx, Kind::Left, [a, b]));
        [pair(cx, Kind::Left, [take(cx, a), b]), pulled]
    });
    for kind in [Kind::Inner, Kind::Left] {
        assert_gives(&PULL_RIGHT, |cx| {
            let [a, b] = [read(cx, "a"), read(cx, "b")];
            let before = pair(cx, kind, [a, take(cx, b)]);
            match kind {
                Kind::Inner => [before, take(cx, pair(cx, kind, [a, b]))],
                Kind::Left => [before, before],
            }
        });
    }
    assert_gives(&SIDE, |cx| {
        let mirrored = pair(cx, Kind::Inner, [read(cx, "a"), numbers(cx, &[])]);
        [mirrored, numbers(cx, &[2])]
    });
}

#[test]
fn values_and_clauses_keep_their_meaning() {
    let take = |cx: &Cx, fetch, table| cx.add(Take::new(fetch), [read(cx, table)]);
    assert_gives(&COMPUTE, |cx| [take(cx, 10, "t"), numbers(cx, &[2, -20])]);
    assert_gives(&COMPUTE, |cx| [take(cx, 40, "t"), numbers(cx, &[8, 50])]);
    assert_gives(&COMPUTE, |cx| [take(cx, 10, "x"); 2]);
    assert_gives(&COMPUTE, |cx| [take(cx, i64::MIN, "t"); 2]);
    assert_gives(&ARMS, |cx| [take(cx, 6, "t"), read(cx, "t")]);
    assert_gives(&ARMS, |cx| [take(cx, 0, "t"), numbers(cx, &[])]);
    assert_gives(&PICK, |cx| {
        let inputs = [numbers(cx, &[]), read(cx, "b")];
        [cx.add(Pair::new().with_kind(Kind::Left), inputs), inputs[1]]
    });
    assert_gives(&UNWRAP_FIRST, |cx| {
        let tests = cx.add(Tests::new(vec![column(0), not(column(1))]), []);
        let keep = Keep::new(column(1), column(1));
        [tests, cx.add(keep, [read(cx, "t")])]
    });
    assert_gives(&LATER, |cx| [read(cx, "none"), numbers(cx, &[])]);
}

#[test]
fn defaults_keep_their_meaning() {
    assert_gives(&TAKE_ONE, |cx| {
        let take = Take::new(3).with_with_ties(false).with_offset(Some(1));
        let take = cx.add(take.with_marks(vec![7, 2]), [read(cx, "t")]);
        [numbers(cx, &[3]), take]
    });
    // A pattern that does not name a field matches only its default.
    assert_gives(&ARMS, |cx| {
        [cx.add(Take::new(6).with_offset(None), [read(cx, "t")]); 2]
    });
}

#[test]
fn contexts_keep_their_meaning() {
    let (plain, negated) = (|| column(0), || not(column(0)));
    for (rule, shown) in [(&IN_CONDITION, negated()), (&IN_OPERATOR, plain())] {
        assert_gives(rule, |cx| {
            let keeps = [(negated(), negated()), (plain(), shown.clone())];
            keeps.map(|(test, shown)| cx.add(Keep::new(test, shown), [read(cx, "t")]))
        });
    }
    assert_gives(&IN_OPERATOR, |cx| {
        [cx.add(Keep::new(negated(), plain()), [numbers(cx, &[])]); 2]
    });
}

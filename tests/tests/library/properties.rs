use planner_runtime::Mismatch;
use rules::algebra::Project;
use rules::properties::{
    Bounds, ColumnOrigins, ConstantColumns, Determined, Effects, EqualColumns, KnownPredicates,
    NodeTypes, NotNullColumns, RowBounds, Unique, UniqueKeys,
};
use rules::scalar::Expr;

use super::Bound;

#[test]
fn uniqueness_minds_nulls_padding_and_repeated_matches() {
    let cases: [(&str, &[&str], bool); 11] = [
        ("select id from shop", &["id"], true),
        ("select licence from shop", &["licence"], false),
        (
            "select licence from shop where licence > 0",
            &["licence"],
            true,
        ),
        ("select city from shop where id = 3", &[], true),
        (
            "select i.id from item i join shop s on shop_id = s.id",
            &["id"],
            true,
        ),
        (
            "select s.id from item i join shop s on shop_id = s.id",
            &["id"],
            false,
        ),
        (
            "select i.id from item i left join shop on price = licence",
            &["id"],
            true,
        ),
        (
            "select i.id from item i left join shop on price is not distinct from licence",
            &["id"],
            false,
        ),
        (
            "select s.id from item i left join shop s on i.id = s.id",
            &["id"],
            false,
        ),
        ("select price from item where id = price", &["price"], true),
        (
            "select id from shop union all select id from item",
            &["id"],
            false,
        ),
    ];
    for (sql, columns, expected) in cases {
        let bound = Bound::new(sql);
        assert_eq!(
            bound.cx.ask(bound.plan(), Unique(bound.columns(columns))),
            expected,
            "{sql}"
        );
    }
}

#[test]
fn a_nullable_unique_column_is_a_key_only_without_its_nulls() {
    let bound = Bound::new("select licence from shop");
    let (keys, licence) = (
        bound.cx.ask(bound.plan(), UniqueKeys),
        bound.columns(&["licence"]),
    );
    assert!(keys.covers_ignoring_nulls(&licence) && !keys.covers(&licence));
}

#[test]
fn a_constant_determines_nothing_once_it_is_padded() {
    for (join, expected) in [("join", true), ("left join", false)] {
        let bound = Bound::new(&format!(
            "select name, kind from shop s {join} (select * from item where kind = 'a') i on shop_id = s.id"
        ));
        let determined = bound
            .cx
            .ask(bound.plan(), Determined(bound.columns(&["name"])));
        assert_eq!(
            determined.contains(bound.column("kind")),
            expected,
            "{join}"
        );
    }
}

#[test]
fn not_null_columns_follow_conditions_padding_and_calls() {
    let cases: [(&str, &[&str]); 5] = [
        (
            "select name, city, licence from shop where city like 'a%' or city = name",
            &["name", "city"],
        ),
        (
            "select name, i.id, shop_id from shop s left join item i on shop_id = s.id",
            &["name"],
        ),
        ("select count(*) as n, max(week) as m from sale", &["n"]),
        (
            "select coupon, max(week) as m, var_samp(week) as v from sale group by coupon",
            &["m"],
        ),
        (
            "select week, count(*) as n from sale group by rollup (week)",
            &["n"],
        ),
    ];
    for (sql, expected) in cases {
        let bound = Bound::new(sql);
        assert_eq!(
            bound.cx.ask(bound.plan(), NotNullColumns),
            bound.columns(expected),
            "{sql}"
        );
    }
}

#[test]
fn row_bounds_hold_for_any_data() {
    let cases = [
        ("select * from shop", 0, None),
        ("select count(*) from shop where false", 1, Some(1)),
        ("select * from shop where id = 1", 0, Some(1)),
        (
            "select * from (values (1), (2), (3)) v limit 5 offset 1",
            2,
            Some(2),
        ),
        (
            "select * from (values (1), (2)) v (x) left join shop on id = x",
            2,
            Some(2),
        ),
        (
            "select * from (values (1), (2)) v (x) full join (values (3)) w (y) on x = y",
            2,
            Some(3),
        ),
        ("select 1 union select 1", 1, Some(2)),
        ("select city from shop group by cube (city)", 1, None),
    ];
    for (sql, min, max) in cases {
        let bound = Bound::new(sql);
        assert_eq!(
            bound.cx.ask(bound.plan(), RowBounds),
            Bounds { min, max },
            "{sql}"
        );
    }
}

#[test]
fn predicates_give_constant_and_equal_columns() {
    let bound = Bound::new(
        "select s.id, shop_id, price, kind, amount from shop s join item i on shop_id = s.id \
         left join sale on amount = 1 where price = shop_id and kind = 'a' and random() < price",
    );
    let (cx, plan) = (&bound.cx, bound.plan());
    assert_eq!(cx.ask(plan, KnownPredicates).len(), 3);
    assert_eq!(
        cx.ask(plan, ConstantColumns)[..],
        [(bound.column("kind"), Expr::literal("a"))]
    );
    assert_eq!(
        cx.ask(plan, EqualColumns)[..],
        [bound.columns(&["id", "shop_id", "price"])]
    );
}

#[test]
fn origins_say_which_values_are_computed() {
    let bound =
        Bound::new("select id as a, price + 1 as b from item union all select id, 0 from shop");
    let origins = |name| -> Vec<_> {
        let origins = bound
            .cx
            .ask(bound.plan(), ColumnOrigins(bound.column(name)));
        origins
            .iter()
            .map(|origin| {
                (
                    origin.table.name().to_owned(),
                    origin.position,
                    origin.derived,
                )
            })
            .collect()
    };
    assert_eq!(
        origins("a"),
        [("item".into(), 0, false), ("shop".into(), 0, false)]
    );
    assert_eq!(origins("b"), [("item".into(), 3, true)]);
}

#[test]
fn node_types_count_each_class() {
    let bound = Bound::new("select 1 from shop, item, sale");
    let counts = bound.cx.ask(bound.plan(), NodeTypes);
    assert_eq!((counts["Scan"], counts["Join"]), (3, 2));
}

#[test]
fn effects_tell_volatile_failing_and_arbitrary_plans_apart() {
    let cases = [
        (
            "select * from shop order by id limit 1",
            [false, false, false],
        ),
        (
            "select * from shop order by city limit 1",
            [false, false, true],
        ),
        (
            "select rank() over (order by city) from shop",
            [false, false, false],
        ),
        (
            "select row_number() over (order by city), id from shop",
            [false, false, true],
        ),
        ("select (select city from shop)", [false, true, false]),
        (
            "select 1 / id from shop where random() < random()",
            [true, true, false],
        ),
    ];
    for (sql, expected) in cases {
        let bound = Bound::new(sql);
        let effects = bound.cx.ask(bound.plan(), Effects);
        assert_eq!(
            [effects.volatile, effects.may_fail, effects.arbitrary],
            expected,
            "{sql}"
        );
    }
}

#[test]
fn a_mismatch_names_the_column() {
    let bound = Bound::new("select id, name from shop");
    let (cx, plan) = (&bound.cx, bound.plan());
    let [id, name] = ["id", "name"].map(|name| rules::columns(cx).kept(bound.column(name)));
    let project = |items: Vec<_>| cx.add(Project::new(items.into()), [plan]);
    let why = |before, after| cx.ask(before, Mismatch(after)).unwrap();
    let only_id = project(vec![id.clone()]);
    assert_eq!(why(plan, only_id), "its result does not output shop.name");
    assert_eq!(why(only_id, plan), "its result also outputs shop.name");
    let mistyped = project(vec![(id.0, name.1.clone())]);
    assert_eq!(
        why(only_id, mistyped),
        "its result makes shop.id VARCHAR in place of INTEGER"
    );
}

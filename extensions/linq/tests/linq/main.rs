//! Typed queries, as their users see them. The manual has those that must not compile.

mod shop;

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use ruleplan_engine::{Database, Executor, Stream};
use ruleplan_linq::{Record, count, from, from_iter, lit, table};
use rules::algebra::Join;
use rules::physical::HashJoin;

#[derive(Record, Clone, Debug, PartialEq)]
struct Pet {
    name: String,
    r#type: String,
    age: i32,
    owner: Option<i64>,
}

#[derive(Record, Debug, PartialEq)]
struct Owner {
    id: i64,
    #[record(name = "full name")]
    name: String,
}

fn pets() -> Vec<Pet> {
    let pets = [
        ("Rex", "dog", 3, Some(1)),
        ("Tom", "cat", 5, None),
        ("Fido", "dog", 9, Some(2)),
        ("Kit", "cat", 1, Some(1)),
    ];
    let pets = pets.map(|(name, kind, age, owner)| Pet {
        name: name.into(),
        r#type: kind.into(),
        age,
        owner,
    });
    pets.into()
}

fn owners() -> impl Iterator<Item = Owner> {
    let names = ["Ada", "Bo", "Cy"].into_iter().zip(1..);
    names.map(|(name, id)| Owner {
        id,
        name: name.into(),
    })
}

#[test]
fn records_come_back_filtered_and_in_order() {
    let pets = pets();
    let query = from(&pets)
        .filter(|p| p.age.gt(1) & (p.name.like("%o%") | p.r#type.is_in(["dog"])))
        .order_by(|p| [p.owner.asc(), p.age.desc()]);
    assert_eq!(
        query.to_vec().unwrap(),
        [1, 0, 2].map(|at| pets[at].clone())
    );
    let page = query
        .skip(1)
        .take(1)
        .select(|p| (p.name.to_lowercase(), p.age.cast::<f64>() / 2.0));
    assert_eq!(page.to_vec().unwrap(), [("rex".to_owned(), 1.5)]);
}

#[test]
fn a_comparison_with_none_is_false() {
    let pets = pets();
    let tom = from(&pets).filter(|p| p.owner.is_none());
    let tests = tom.select(|p| {
        (
            p.owner.eq(1),
            p.owner.ne(1),
            !p.owner.eq(1),
            p.owner.unwrap_or(7),
        )
    });
    assert_eq!(tests.to_vec().unwrap(), [(false, false, true, 7)]);
    let others = from(&pets)
        .filter(|p| !p.owner.eq(1))
        .aggregate(|_| count());
    assert_eq!(others.to_vec().unwrap(), [2]);
}

#[test]
fn each_kind_of_join_keeps_its_rows() {
    let (pets, owners) = (pets(), from_iter(owners()));
    let ages = (owners.clone())
        .left_join(
            from(&pets),
            |o, p| p.owner.eq(o.id),
            |o, p| (o.id, p.map(|p| p.age), p.map(|_| lit(1))),
        )
        .order_by(|(id, age, _)| [id.asc(), age.asc()]);
    let expected = [
        (1, Some(1), Some(1)),
        (1, Some(3), Some(1)),
        (2, Some(9), Some(1)),
        (3, None, None),
    ];
    assert_eq!(ages.to_vec().unwrap(), expected);
    let owning =
        (owners.clone()).left_join(from(&pets), |o, p| p.owner.eq(o.id), |o, p| p.map(|_| o.id));
    let owning = owning.order_by(|id| id.asc()).to_vec().unwrap();
    assert!(
        owning.contains(&None) && !owning.contains(&Some(3)),
        "{owning:?}"
    );

    let with = owners
        .clone()
        .semi_join(from(&pets), |o, p| o.id.eq(p.owner));
    let without = owners.anti_join(from(&pets), |o, p| o.id.eq(p.owner));
    let ids = with.select(|o| o.id).chain(without.select(|o| o.id * 10));
    assert_eq!(ids.order_by(|id| id.asc()).to_vec().unwrap(), [1, 2, 30]);

    let all = from(&pets);
    let pairs = all
        .clone()
        .join(all, |a, b| a.r#type.eq(b.r#type) & a.age.lt(b.age));
    let gaps = pairs
        .select(|(a, b)| b.age - a.age)
        .order_by(|gap| gap.asc());
    assert_eq!(gaps.to_vec().unwrap(), [4, 6]);
}

#[test]
fn groups_have_typed_aggregates() {
    let pets = pets();
    let groups = from(&pets)
        .group_by(
            |p| p.r#type,
            |p| {
                (
                    count(),
                    p.age.sum(),
                    p.age.avg(),
                    p.name.min(),
                    p.owner.sum(),
                )
            },
        )
        .order_by(|(kind, _)| kind.asc())
        .select(|(_, results)| results);
    let expected = [
        (2, 6, Some(3.0), Some("Kit".into()), 1),
        (2, 12, Some(6.0), Some("Fido".into()), 3),
    ];
    assert_eq!(groups.to_vec().unwrap(), expected);
    let none = from(&pets[..0]).aggregate(|p| (p.age.sum(), p.age.max(), p.owner.count_distinct()));
    assert_eq!(none.to_vec().unwrap(), [(0, None, 0)]);
    let kinds = from(&pets)
        .select(|p| (p.r#type.clone(), p.r#type))
        .distinct();
    assert_eq!(kinds.to_vec().unwrap().len(), 2);
}

#[test]
fn a_table_that_does_not_fit_its_struct_is_named() {
    let folder = tempfile::tempdir().unwrap();
    for (name, rows) in [
        ("good", "extra,Full Name,id\nx,Ada,1\n"),
        ("short", "id,other\n1,2\n"),
        ("texts", "id,full name\none,Ada\n"),
        ("gaps", "id,full name\n1,Ada\n2,\n"),
    ] {
        std::fs::write(folder.path().join(format!("{name}.csv")), rows).unwrap();
    }
    let database = Database::open(folder.path()).unwrap();
    let read = |name| table::<Owner>(&database, name).to_vec();
    assert_eq!(read("good").unwrap(), Vec::from_iter(owners().take(1)));
    for (name, cause) in [
        ("none", "there is no table named none"),
        ("short", "Owner.full name is no column of short"),
        ("texts", "Owner.id does not fit texts: expected BIGINT"),
        ("gaps", "make its field an Option"),
    ] {
        let error = read(name).unwrap_err().to_string();
        assert!(error.contains(cause), "{error}");
    }
}

#[test]
fn arithmetic_fails_as_in_sql() {
    let pets = pets();
    let error = from(&pets)
        .select(|p| p.age * i32::MAX)
        .to_vec()
        .unwrap_err();
    assert!(error.to_string().contains("out of range"), "{error}");
}

#[test]
fn a_bad_order_of_joins_costs_the_query_nothing() {
    let (shop, mut pairs) = (shop::Shop::new(4_000), 0);
    let mut expected = shop.chain(|| pairs += 1);

    let joined = Arc::new(AtomicU64::new(0));
    let counter = joined.clone();
    let counting = Executor::new().with_operator::<HashJoin>(move |execution, join| {
        let plain = Join::new(join.kind, join.on.clone());
        let rows = execution.open(execution.cx().add(plain, join.inputs().iter().copied()))?;
        let (layout, counter) = (rows.layout().clone(), counter.clone());
        let count = move |_: &_| _ = counter.fetch_add(1, Ordering::Relaxed);
        Ok(Stream::new(layout, rows.inspect(count)))
    });
    let planner = rules::planner().build().unwrap();
    let mut found = shop.query().to_vec_with(&planner, &counting).unwrap();
    found.sort_unstable();
    expected.sort_unstable();
    assert_eq!((found.len(), found), (100, expected));
    let plan = shop.query().explain().unwrap();
    assert_eq!(
        (pairs, joined.load(Ordering::Relaxed)),
        (80_000, 105),
        "{plan}"
    );
}

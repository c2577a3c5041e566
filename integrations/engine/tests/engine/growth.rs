//! The shortcuts for long lists and wide frames give what the plain ways give, with less work.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use ruleplan_engine::{Database, MemorySource};
use rules::catalog::Table;
use rules::scalar::{
    Accumulator, CustomAggregate, DataType, EvalError, Functions, Signature, Value,
};

use crate::run_bound;

/// The table `t` has a serial `id`, a `k` with ties and gaps, and an `n` with NULLs.
fn numbers(rows: i64) -> Database {
    let table = ["id", "k", "n"]
        .iter()
        .fold(Table::builder("t"), |table, name| {
            table.column(name, DataType::Integer)
        });
    let row = |id: i64| {
        let n = (id % 7 != 3 && !(30..45).contains(&id)).then_some(id * 37 % 41 - 20);
        vec![id.into(), (id / 3 * 2 + id / 25 * 30).into(), n.into()]
    };
    let source = MemorySource::default().with_table(table, (0..rows).map(row).collect());
    Database::new().with_source("s", source.unwrap())
}

#[test]
fn a_long_list_is_the_or_of_its_comparisons() {
    let database = numbers(60);
    let literals = "9, -3, 15, 0, 9, 2 + 2, -20, 7, 20, 11";
    for more in [
        "",
        ", null",
        ", id",
        ", null, k, 5",
        ", 1.0, 2.50",
        ", -0e0",
    ] {
        let list = format!("{literals}{more}");
        let comparisons: Vec<_> = list.split(", ").map(|item| format!("n = {item}")).collect();
        let rows = |test: String| {
            run_bound(&database, &format!("select {test}, not ({test}) from t")).unwrap()
        };
        assert_eq!(
            rows(format!("n in ({list})")),
            rows(comparisons.join(" or ")),
            "{list}"
        );
    }
}

#[test]
fn an_item_that_fails_does_so_only_without_a_match() {
    let sql =
        |most| format!("select id in (1 / 0, 7, 6, 5, 4, 3, 2, 1, 0) from t where id <= {most}");
    assert!(run_bound(&numbers(9), &sql(7)).is_ok());
    crate::assert_fails(run_bound(&numbers(9), &sql(8)), "division by zero");
}

#[test]
fn a_sliding_frame_is_the_aggregate_of_its_rows() {
    let database = numbers(70);
    let frames = [
        ("id rows 11 preceding", "u.id between t.id - 11 and t.id"),
        (
            "id rows between 3 following and 20 following",
            "u.id between t.id + 3 and t.id + 20",
        ),
        (
            "id rows between 30 preceding and 9 preceding",
            "u.id between t.id - 30 and t.id - 9",
        ),
        (
            "id rows between current row and unbounded following",
            "u.id >= t.id",
        ),
        (
            "k range between 8 preceding and 4 following",
            "u.k between t.k - 8 and t.k + 4",
        ),
        ("k desc range 12 preceding", "u.k between t.k and t.k + 12"),
        (
            "id rows between 15 preceding and 12 following exclude current row",
            "u.id between t.id - 15 and t.id + 12 and u.id <> t.id",
        ),
        (
            "k range between 14 preceding and unbounded following exclude group",
            "u.k >= t.k - 14 and u.k <> t.k",
        ),
        (
            "k range between unbounded preceding and 16 following exclude ties",
            "u.k <= t.k + 16 and (u.k <> t.k or u.id = t.id)",
        ),
    ];
    let calls = [
        "count(*) @",
        "count(n) @",
        "sum(n) @",
        "avg(n) @",
        "min(n) @",
        "max(n) @",
        "bit_xor(n) @",
        "bool_and(n > -19) @",
        "var_samp(n) @",
        "sum(n) filter (where n % 2 = 0) @",
        "round(cast(stddev_pop(n * 1e0) @ as decimal), 6)",
        "round(cast(regr_slope(n, id) @ as decimal), 6)",
        "sum(n * interval '1 day') @",
        "string_agg(cast(n as text), '/') @",
    ];
    for (frame, condition) in frames {
        for call in calls {
            let rows = |value: String| {
                run_bound(&database, &format!("select {value} from t order by id")).unwrap()
            };
            let windowed = rows(call.replace('@', &format!("over (order by {frame})")));
            let direct = rows(format!(
                "(select {} from t u where {condition})",
                call.replace('@', "")
            ));
            // A descending frame has its strings in another order.
            if !(call.starts_with("string_agg") && frame.contains("desc")) {
                assert_eq!(windowed, direct, "{call} {frame}");
            }
        }
    }
}

#[test]
fn a_value_that_has_left_the_frame_leaves_no_trace() {
    let value =
        "case id when 0 then 1e300 when 1 then cast('NaN' as double precision) else 1e0 end";
    let sql = format!(
        "select distinct s from (select id, sum({value}) over (order by id rows 19 preceding) s from t) w where id > 20"
    );
    assert_eq!(run_bound(&numbers(70), &sql).unwrap(), "20");
}

/// A count that also counts the calls that it gets.
struct Tally(i64, Arc<AtomicUsize>);

impl Accumulator for Tally {
    fn add(&mut self, _: &[Value]) -> Result<(), EvalError> {
        self.merge(&[1.into()])
    }

    fn finish(&self) -> Result<Value, EvalError> {
        Ok(self.0.into())
    }

    fn state(&self) -> Option<Vec<Value>> {
        Some(vec![self.0.into()])
    }

    fn merge(&mut self, state: &[Value]) -> Result<(), EvalError> {
        self.1.fetch_add(1, Ordering::Relaxed);
        self.0 += state[0].as_int().unwrap();
        Ok(())
    }
}

#[test]
fn a_users_aggregate_slides_with_a_few_calls_per_row() {
    let calls = Arc::new(AtomicUsize::new(0));
    let counted = calls.clone();
    let signature = Signature::new([DataType::Integer], DataType::BigInt);
    let tally = CustomAggregate::new("tally", [signature], move || Tally(0, counted.clone()));
    let mut functions = Functions::builtin().clone();
    functions.add_aggregate(tally);
    let database = numbers(2000).with_functions(functions);
    let sql =
        "select max(c) from (select tally(id) over (order by id rows 499 preceding) c from t) w";
    assert_eq!(run_bound(&database, sql).unwrap(), "500");
    assert!(calls.load(Ordering::Relaxed) <= 5 * 2000);

    let around = "rows between 499 preceding and 499 following exclude current row";
    calls.store(0, Ordering::Relaxed);
    assert_eq!(
        run_bound(&database, &sql.replace("rows 499 preceding", around)).unwrap(),
        "998"
    );
    assert!(calls.load(Ordering::Relaxed) <= 12 * 2000);
}

//! A query of streams gives the rows that plain SQL gives for the rows that are not late.

use fastrand::Rng;
use ruleplan_engine::{Executor, Row, memory_table};

use crate::{event, events, run, tables};

const START: &str = "timestamp '1970-01-01' + interval '1 second' *";
const NEAR: &str =
    "a.k = b.k and b.t between a.t - interval '2 seconds' and a.t + interval '3 seconds'";

/// Each query of streams, and the same without any function for windows.
fn queries() -> Vec<(String, String)> {
    let floor = |t: &str, size: i32| {
        format!("{START} (floor(extract(epoch from {t}) / {size}) * {size})::int")
    };
    let hop = |slide: i32, size: i32| {
        let args = format!("t, interval '{slide} s', interval '{size} s'");
        let stream =
            format!("hop_start({args}), hop_end({args}), k, sum(v) from a group by hop({args}), k");
        let batch = format!(
            "s, s + interval '{size} s', k, sum(v) from a, (select {START} (n * {slide}) as s
             from generate_series(-20, 200) n) w where t >= s and t < s + interval '{size} s' group by s, k"
        );
        (stream, batch)
    };
    let mut queries = vec![
        hop(2, 6),
        hop(3, 7),
        hop(5, 2),
        (
            "tumble_end(t, interval '5 s'), k, count(distinct v), sum(v) filter (where v > 2) from a
             where v <> 1 group by k, tumble(t, interval '5 s') having max(v) > 0".into(),
            format!(
                "{0} + interval '5 s', k, count(distinct v), sum(v) filter (where v > 2) from a
                 where v <> 1 group by k, {0} having max(v) > 0",
                floor("t", 5)
            ),
        ),
        (
            "session_start(t, interval '4 s'), session_end(t, interval '4 s'), k, count(*) from a
             group by session(t, interval '4 s'), k".into(),
            "min(t), max(t) + interval '4 s', k, count(*) from (
               select t, k, sum(is_first) over (partition by k order by t) as n from (
                 select t, k, case when t < lag(t) over (partition by k order by t) + interval '4 s'
                   then 0 else 1 end as is_first from a) x) y group by k, n".into(),
        ),
        (
            "tumble(e, interval '10 s'), max(n) from (select tumble_end(t, interval '3 s') as e, count(*) as n
             from a group by tumble(t, interval '3 s')) x group by 1".into(),
            format!(
                "{}, max(n) from (select {} + interval '3 s' as e, count(*) as n from a group by 1) x group by 1",
                floor("e", 10),
                floor("t", 3)
            ),
        ),
        (
            "a.v, b.v from a join b on tumble(a.t, interval '4 s') = tumble(b.t, interval '4 s')".into(),
            format!("a.v, b.v from a join b on {} = {}", floor("a.t", 4), floor("b.t", 4)),
        ),
    ];
    let mut alike = [
        "t, v * 2 from a where k = 1",
        "distinct t, k from a",
        "t, name from a left join names using (k)",
        "t, name from names right join a using (k) where v > 0",
        "t, count(*) from names, a where names.k < a.k group by t",
        "t from a where k in (select k from names)",
        "t, (select max(name) from names where names.k = a.k) from a",
        "t, count(*) from (select t from a union all select t + interval '1 s' from b) u group by t",
        "x.t, y.n from (select t, count(*) as n from a group by t) x
         join (select t, count(*) as n from a group by t) y on y.t = x.t + interval '1 s'",
        "x.t, y.t from a x, a y where y.t > x.t and y.t <= x.t + interval '2 s'",
    ]
    .map(String::from)
    .to_vec();
    for kind in ["inner", "left", "right", "full"] {
        alike.push(format!("a.t, a.v, b.t, b.v from a {kind} join b on {NEAR}"));
    }
    alike.extend([
        format!("a.t, count(b.v) from a left join b on {NEAR} group by a.t"),
        format!("b.t, count(*) from a join b on {NEAR} group by b.t"),
        format!("t, v from a where exists (select from b where {NEAR})"),
        format!("t, count(*) from a where not exists (select from b where {NEAR}) group by t"),
    ]);
    queries.extend(alike.into_iter().map(|sql| (sql.clone(), sql)));
    queries
}

/// Rows that start before 1970 and come out of order, and those of them that are not late.
fn disordered(rng: &mut Rng, count: usize, lateness: i64) -> (Vec<Row>, Vec<Row>) {
    let (mut all, mut punctual, mut now, mut latest) = (vec![], vec![], -10, i64::MIN / 2);
    for _ in 0..count {
        now += rng.i64(0..3);
        let second = now - rng.i64(0..7);
        all.push(event(
            second,
            Some(rng.i64(0..4)).filter(|k| *k < 3),
            rng.i64(0..5),
        ));
        if second >= latest - lateness {
            punctual.extend(all.last().cloned());
        }
        latest = latest.max(second);
    }
    (all, punctual)
}

fn batch(sql: &str, rows: [Vec<Row>; 2]) -> Vec<Row> {
    let named = ["a", "b"].into_iter().zip(rows);
    let schema = named.fold(tables(), |schema, (name, rows)| {
        schema.with_table(memory_table(events(name), rows).unwrap())
    });
    let cx = rules::new_cx();
    let query = ruleplan_sql::bind(&cx, &schema, &format!("select {sql}")).unwrap();
    Executor::new().run(&cx, &query).unwrap()
}

#[test]
fn a_stream_gives_the_rows_of_the_batch_query() {
    for (stream, plain) in queries() {
        let mut compared = 0;
        for seed in 0..12 {
            let mut rng = Rng::with_seed(seed);
            let (lateness, counts) = (rng.i64(0..7), [rng.usize(..50), rng.usize(..50)]);
            let [a, b] = counts.map(|count| disordered(&mut rng, count, lateness));
            let late = [&a, &b].map(|(all, punctual)| (all.len() - punctual.len()) as u64);
            let found = run(
                &format!("select stream {stream}"),
                &[a.0, b.0],
                lateness as u64,
            );
            let (mut found, mut expected) = (found.expect(&stream), batch(&plain, [a.1, b.1]));
            found.rows.sort();
            expected.sort();
            assert_eq!(found.rows, expected, "seed {seed}: {stream}");
            let reads_b = stream.contains(" b ") || stream.contains(" b)");
            assert_eq!(
                found.late,
                late[0] + late[1] * u64::from(reads_b),
                "{stream}"
            );
            compared += expected.len();
        }
        assert!(compared > 20, "{stream}");
    }
}

#[test]
fn rows_come_early_and_state_does_not_grow() {
    let mut rng = Rng::with_seed(1);
    let streams = [1_500; 2].map(|count| disordered(&mut rng, count, 5).0);
    for (stream, _) in queries() {
        let found = run(&format!("select stream {stream}"), &streams, 5).unwrap();
        let (first, middle) = (found.read[0], found.read[found.read.len() / 2]);
        let is_steady = first < 100 && middle < found.read[found.read.len() - 1] * 2 / 3;
        assert!(
            is_steady && found.peak < 80,
            "{stream}: {first}, {middle}, {}",
            found.peak
        );
    }
}

#[test]
fn a_window_is_output_by_the_first_row_that_takes_the_watermark_to_its_end() {
    let rows = [0, 9, 11, 8, 12, 9, 30].map(|second| event(second, Some(0), second));
    let sql = "select stream sum(v) from a group by tumble(t, interval '10 s')";
    let found = run(sql, &[rows.into(), vec![]], 2).unwrap();
    assert_eq!(found.rows, [9, 23, 30].map(|sum| vec![sum.into()]));
    assert_eq!((found.read, found.late), (vec![5, 7, 7], 2));
}

#[test]
fn an_order_that_starts_with_time_is_kept_and_a_limit_ends_the_stream() {
    let (all, punctual) = disordered(&mut Rng::with_seed(2), 200, 3);
    for (sql, most_read) in [("", 200), ("limit 5 offset 2", 40)] {
        let sql = format!("t, v from a order by t, v desc {sql}");
        let found = run(&format!("select stream {sql}"), &[all.clone(), vec![]], 3).unwrap();
        assert_eq!(found.rows, batch(&sql, [punctual.clone(), vec![]]));
        assert!(found.read[0] < 20 && found.read.iter().all(|read| *read <= most_read));
    }
}

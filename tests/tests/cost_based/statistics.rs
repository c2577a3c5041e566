//! Estimates from samples, common values and histograms, against the true rows.

use planner_runtime::Providers;
use rules::algebra::{Join, Scan};
use rules::catalog::{CommonValues, Sample, Schema, TableStatistics};
use rules::estimate::{
    CommonValuesOf, Evidence, PlanSample, RowCount, RowCountSource, SampleOf, Selectivity,
};

use crate::fixtures::{assert_close, plan, shop};
use crate::forum::{forum_with, run};

fn everything(_: &mut TableStatistics) {}

fn no_sample(statistics: &mut TableStatistics) {
    statistics.sample = None;
}

fn only_counts(statistics: &mut TableStatistics) {
    statistics.sample = None;
    for column in &mut statistics.columns {
        (column.common, column.histogram) = (None, None);
    }
}

fn estimate(schema: &Schema, from: &str) -> f64 {
    let planned = plan(rules::planner(), schema, &format!("select 1 from {from}"));
    planned.cx.ask(planned.outcome.plan(), RowCount)
}

/// Each estimate is within `factor` of the truth, and that from counts alone is not.
#[track_caller]
fn assert_within(factor: f64, edit: fn(&mut TableStatistics), queries: &[&str]) {
    let (schema, counts) = (forum_with(edit), forum_with(only_counts));
    let faults = queries.iter().filter_map(|from| {
        let truth = run(&schema, &format!("select count(*) from {from}"))[0][0]
            .to_f64()
            .unwrap();
        let [rows, blind] = [&schema, &counts].map(|schema| estimate(schema, from));
        let is_near = |rows: f64| (rows / truth).max(truth / rows) <= factor;
        (!is_near(rows) || is_near(blind))
            .then(|| format!("{from}: {rows:.0}, {blind:.0} from counts, truly {truth}"))
    });
    assert_eq!(faults.collect::<Vec<_>>(), [""; 0]);
}

const SINGLE_COLUMNS: &[&str] = &[
    "posts where topic = 0",
    "posts where topic in (0, 1, 2)",
    "posts where topic = 1 or score = 0",
    "posts where score < 100",
    "posts where score between 300 and 450",
    "posts where day >= date '2024-12-01'",
    "posts where extract(month from day) = 12",
    "posts where topic not in (0, 1, 2, 3)",
    "users where name >= 'e'",
    "users where name like 'mx%'",
];

#[test]
fn filters_of_every_kind_use_the_sample() {
    assert_within(1.3, everything, SINGLE_COLUMNS);
    assert_within(
        1.3,
        everything,
        &[
            "users where country = 0 and city = 0",
            "posts where topic = 0 and score is null",
            "posts where topic * 2 < forum + 1",
            "users where name like '%r%'",
        ],
    );
}

#[test]
fn common_values_and_histograms_serve_without_a_sample() {
    assert_within(1.3, no_sample, SINGLE_COLUMNS);
    assert_within(
        1.3,
        no_sample,
        &["posts a join posts b using (topic) where a.user_id < 60 and b.seq = 30"],
    );
}

#[test]
fn trees_of_ands_and_ors_are_tested_on_the_sample() {
    assert_within(
        1.2,
        everything,
        &[
            "posts where (topic = 0 and score < 3) or (topic in (1, 2) and (score > 1 or seq = 0))",
            "posts where topic < 2 and (score = 0 or seq > 2) or topic = 3 and score is not null",
        ],
    );
}

#[test]
fn joins_see_skew_and_correlation() {
    assert_within(
        1.5,
        everything,
        &[
            "posts join badges using (user_id)",
            "posts join topics using (topic) where area = 0",
            "posts join users on id = user_id where age > 65",
            "posts join votes using (user_id, seq) join users on id = user_id where age > 60",
            "posts a join posts b using (user_id)",
        ],
    );
}

#[test]
fn skew_is_followed_through_five_tables() {
    assert_within(
        2.0,
        everything,
        &[
            "posts join votes using (user_id, seq) join badges using (user_id) join users on id = user_id join topics using (topic) where area = 0",
        ],
    );
}

#[test]
fn each_table_judges_its_part_of_a_condition_on_several() {
    assert_within(
        2.0,
        everything,
        &[
            "posts join topics using (topic) join users on id = user_id where (area = 0 and country = 0) or (area = 1 and country = 1)",
        ],
    );
}

#[test]
fn a_row_that_meets_itself_in_a_self_join_counts_once() {
    let rows = (0..500).map(|id| vec![(id * 20).into()]);
    let (sample, shop) = (Sample::uniform(rows, 10_000.0), shop());
    let customers = shop.table("customers").unwrap();
    let mut statistics = customers.statistics().clone();
    statistics.sample = Some(sample);
    let plain = rules::catalog::Table::builder("t").column("id", rules::scalar::DataType::Integer);
    let schema = Schema::default().with_table(plain.statistics(statistics).build().unwrap());
    let rows = estimate(&schema, "t a join t b using (id)");
    assert!((9000.0..11_000.0).contains(&rows), "{rows}");
}

#[test]
fn outer_semi_and_anti_joins_use_samples() {
    assert_within(
        1.4,
        everything,
        &[
            "posts left join badges using (user_id)",
            "posts full join badges using (user_id)",
            "posts p where exists (select from badges b where b.user_id = p.user_id)",
            "users where age > 58 and not exists (select from badges where user_id = id)",
        ],
    );
}

#[test]
fn groups_see_correlation() {
    assert_within(
        1.3,
        everything,
        &[
            "(select distinct country, city from users) t",
            "(select topic, forum from posts group by topic, forum) t",
            "(select distinct city from users where country = 3) t",
            "(select distinct country, city from users join posts on id = user_id) t",
        ],
    );
}

#[test]
fn every_order_of_one_set_has_one_estimate() {
    let schema = forum_with(everything);
    let mut tables = ["posts p", "votes v", "users u", "badges b", "topics t"];
    let mut conditions = [
        "p.user_id = v.user_id",
        "p.seq = v.seq",
        "u.id = v.user_id",
        "b.user_id = u.id",
        "t.topic = p.topic",
        "area < 3",
        "age > 50",
        "score < 90",
    ];
    let mut rng = fastrand::Rng::with_seed(2);
    let estimates = (0..8).map(|round| {
        rng.shuffle(&mut tables);
        rng.shuffle(&mut conditions);
        let planner = (round % 2..1).fold(rules::planner(), |planner, _| {
            planner.disable("order_joins")
        });
        let sql = format!(
            "select 1 from {} where {}",
            tables.join(", "),
            conditions.join(" and ")
        );
        let planned = plan(planner, &schema, &sql);
        planned.cx.ask(planned.outcome.plan(), RowCount)
    });
    let estimates: Vec<_> = estimates.collect();
    estimates
        .iter()
        .for_each(|&rows| assert_close(rows, estimates[0], "the estimate"));
}

#[test]
fn a_join_on_a_key_adds_no_rows() {
    let schema = forum_with(everything);
    for filter in (0..20).map(|forum| format!("where forum = {forum}")) {
        let most = estimate(&schema, &format!("posts {filter}")) * (1.0 + 1e-9);
        for joins in [
            "join users on id = user_id",
            "join users on id = user_id join topics using (topic)",
        ] {
            assert!(
                estimate(&schema, &format!("posts {joins} {filter}")) <= most,
                "{joins} {filter}"
            );
        }
    }
}

#[test]
fn stale_statistics_never_give_zero() {
    for edit in [everything, no_sample, only_counts] {
        for from in [
            "posts where day > date '2030-01-01'",
            "users where name = 'nobody'",
            "topics where area = 99",
            "posts join topics using (topic) where area = 99",
            "votes join users on id = user_id where age < 30",
            "users where age < 30 and exists (select from badges where user_id = id)",
        ] {
            let rows = estimate(&forum_with(edit), from);
            assert!(rows > 0.0 && rows.is_finite(), "{from}: {rows}");
        }
    }
}

#[test]
fn a_sample_scales_with_the_recorded_rows() {
    let from = "posts join badges using (user_id) where topic = 0";
    let grown = forum_with(|statistics| statistics.rows = statistics.rows.map(|rows| 3.0 * rows));
    let growth = estimate(&grown, from) / estimate(&forum_with(everything), from);
    assert!((8.0..10.0).contains(&growth), "{growth}");
}

#[test]
fn a_join_of_many_sampled_tables_is_estimated() {
    let joins = (1..12).map(|at| {
        format!(
            " join badges b{at} on b{at}.user_id = id and b{at}.badge = {}",
            at % 10
        )
    });
    let rows = estimate(
        &forum_with(everything),
        &format!("users{}", joins.collect::<String>()),
    );
    assert!(rows > 1000.0 && rows.is_finite(), "{rows}");
}

#[test]
fn a_host_provides_them_from_its_own_catalog() {
    fn host(providers: &mut Providers) {
        providers
            .on::<CommonValuesOf, Scan>(|_, scan, _| {
                (scan.table.name() == "parts").then(|| CommonValues::new([(7.into(), 0.9)]))
            })
            .on::<SampleOf, Scan>(|_, scan, _| {
                let rows = (0..1000).map(|id| [id, id, id % 2, id % 2].map(Into::into).to_vec());
                let sample =
                    (scan.table.name() == "orders").then(|| Sample::uniform(rows, 100_000.0))?;
                Some(PlanSample::new(sample, scan.columns.clone()))
            });
    }
    for (from, expected) in [
        ("parts where size = 7", 1800.0),
        ("orders where day = 1 and total = 1", 50_000.0),
    ] {
        let planned = plan(
            rules::planner().provider(host),
            &shop(),
            &format!("select 1 from {from}"),
        );
        let rows = planned.cx.ask(planned.outcome.plan(), RowCount);
        assert!((rows / expected - 1.0).abs() < 0.05, "{from}: {rows}");
    }
}

#[test]
fn a_provider_overrules_the_samples() {
    fn fixed(providers: &mut Providers) {
        providers.on::<Selectivity, Join>(|_, _, _| 1e-3);
    }
    let schema = forum_with(everything);
    let planned = plan(
        rules::planner().provider(fixed),
        &schema,
        "select 1 from posts join badges using (user_id)",
    );
    let expected = estimate(&schema, "posts") * estimate(&schema, "badges") * 1e-3;
    assert_close(
        planned.cx.ask(planned.outcome.plan(), RowCount),
        expected,
        "the join",
    );
}

#[test]
fn an_estimate_names_its_evidence() {
    let evidence = |edit: fn(&mut TableStatistics), from: &str| {
        let planned = plan(
            rules::planner(),
            &forum_with(edit),
            &format!("select * from {from}"),
        );
        planned.cx.ask(planned.outcome.plan(), RowCountSource)
    };
    let nothing = |statistics: &mut TableStatistics| *statistics = TableStatistics::default();
    assert_eq!(evidence(everything, "topics"), Evidence::TableRows);
    assert_eq!(
        evidence(everything, "topics where area = 3"),
        Evidence::Sample(10)
    );
    for from in [
        "posts where forum = 3",
        "posts p join posts q on p.topic = q.topic",
    ] {
        assert!(
            matches!(evidence(everything, from), Evidence::Sample(1..)),
            "{from}"
        );
        assert_eq!(evidence(no_sample, from), Evidence::Frequencies, "{from}");
        assert_eq!(evidence(only_counts, from), Evidence::Counts, "{from}");
    }
    assert_eq!(evidence(nothing, "posts where forum = 3"), Evidence::Guess);
}

//! What planning makes of a query, or why it refuses it.

use std::time::Duration;

use planner_runtime::{Cx, Plan, RuleError, RuleKind};
use ruleplan_streams::{RULES, Streams, says_stream, stream_table};
use ruleplan_testkit::{Algebra, Case, Suite};

use crate::{events, run, tables};

struct Queries;

impl Algebra for Queries {
    fn read(
        &self,
        cx: &mut Cx,
        case: &Case<'_>,
    ) -> Result<(Plan, planner_runtime::Traits), RuleError> {
        let tables = tables();
        let mut catalog = Streams::new(&tables);
        for name in ["a", "b"] {
            let (table, lateness) = (events(name).build()?, Duration::from_secs(5));
            let stream = stream_table(&table, "t", lateness, |_| Ok(Box::new(std::iter::empty())));
            catalog = catalog.with_stream(stream?);
        }
        let query = ruleplan_streams::bind(cx, &catalog, case.input())?;
        Ok((query.plan, query.required_traits(cx)))
    }

    fn print(&self, cx: &Cx, plan: Plan, _: &Case<'_>) -> String {
        rules::PlanText::new(cx, plan).to_string()
    }
}

#[test]
fn golden_cases() {
    let suite = Suite::new(Queries, || {
        ruleplan_streams::extend_planner(rules::planner())
    });
    let folder = std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    suite.run(&folder).assert_passed();
    let (untested, unrefused) = (
        suite.untested_rules(&folder),
        suite.rules_without_refusal(&folder),
    );
    assert!(RULES.iter().all(|rule| !untested.contains(&rule)));
    // Each case reads a stream, so none can show `read_stream` idle.
    let mut guarded = RULES
        .iter()
        .filter(|rule| rule.kind() == RuleKind::Rewrite && rule.name() != "read_stream");
    assert!(guarded.all(|rule| !unrefused.contains(&rule)));
}

#[test]
fn what_could_never_output_or_would_grow_is_refused_with_the_reason() {
    for (sql, reason) in [
        ("count(*) from a", "a whole stream would never output"),
        ("k, count(*) from a group by k", "none of (k) is monotonic"),
        ("distinct k from a", "DISTINCT would keep every row"),
        (
            "count(*) from a group by extract(hour from t)",
            "is monotonic",
        ),
        (
            "count(*) from a group by t + interval '1 month'",
            "is monotonic",
        ),
        (
            "count(*) from a group by t + v * interval '1 s'",
            "is monotonic",
        ),
        (
            "count(*) from a left join b using (t) group by b.t",
            "is monotonic",
        ),
        ("k from a order by k", "ORDER BY would never output"),
        (
            "k from a order by t desc limit 1",
            "ORDER BY would never output",
        ),
        ("1 from a join b using (k)", "every row of both inputs"),
        (
            "1 from a join b on b.t >= a.t",
            "every row of its left input",
        ),
        (
            "1 from names left join a using (k)",
            "never output the table's rows",
        ),
        ("k from a union select k from b", "keep every row"),
        ("k from a except select k from names", "keep every row"),
        ("rank() over (order by t) from a", "OVER is not supported"),
        ("k from a where v > (select avg(v) from b)", "never output"),
        (
            "1 from a group by session(t + v * interval '1 s', interval '1 s')",
            "never end",
        ),
        (
            "1 from a group by tumble(t, interval '1 month')",
            "group by date_trunc",
        ),
        (
            "1 from a group by tumble(t, interval '0 s')",
            "a positive interval",
        ),
        (
            "1 from a group by hop(t, interval '1 s', interval '1 day')",
            "10000 windows",
        ),
        (
            "hop(t, interval '1 s', interval '2 s') from a",
            "whole item of a plain GROUP BY",
        ),
        (
            "tumble_end(t, interval '2 s') from a group by tumble(t, interval '1 s')",
            "GROUP BY",
        ),
        ("k from names", "reads only tables"),
    ] {
        let error = run(&format!("select stream {sql}"), &[vec![], vec![]], 0).expect_err(sql);
        assert!(error.to_string().contains(reason), "{sql}: {error}");
    }
}

#[test]
fn stream_is_a_keyword_only_after_select() {
    assert!(says_stream(
        "with x as (SELECT /* all /* of */ it */ Stream * from a) table x"
    ));
    for sql in [
        "select stream from t",
        "select stream.x, stream from stream",
        "select 'select stream x', \"select stream x\", $q$ select stream x $q$",
        "select e'\\' select stream x' -- select stream x",
    ] {
        assert!(!says_stream(sql), "{sql}");
    }
}

#[test]
fn an_error_has_its_place_in_the_text_as_it_was_written() {
    let start = "select stream 'é', tumble_end(t, interval '1 s'),";
    let end = "from a group by tumble(t, interval '1 s')";
    for (sql, place) in [
        (format!("{start} nope {end}"), "line 1, column 51"),
        (
            format!("\u{feff}{start}\r\n  tumble_start(nope, interval '1 s') {end}"),
            "line 2, column 16",
        ),
        (format!("{start} 'open"), "line 1, column 51"),
    ] {
        let error = run(&sql, &[vec![], vec![]], 0).expect_err(&sql).to_string();
        assert!(error.starts_with(place), "{sql}: {error}");
    }
}

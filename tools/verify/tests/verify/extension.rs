//! A user's own operator, with its generator and its execution.

use planner_runtime::{Cx, Plan};
use ruleplan_engine::{Executor, Stream};
use ruleplan_verify::Verifier;
use rules::algebra::Scan;
use rules::catalog::Table;
use rules::scalar::DataType;

rule_macros::rules! {
    use rules::algebra

    /// Outputs each row several times.
    logical Repeat(input) { times: usize }

    rewrite push_filter_through_repeat: f @ Filter(r @ Repeat(x)) => r(f(x))
    rewrite push_limit_through_repeat: l @ Limit(r @ Repeat(x)) => r(l(x))
    rewrite skip_filter_on_own_table: Filter(x) if scans_own_table(x) => x
}

fn scans_own_table(cx: &Cx, plan: &Plan) -> bool {
    cx.get::<Scan>(*plan)
        .is_some_and(|scan| scan.table.name() == "own")
}

fn verifier() -> Verifier {
    let executor = Executor::new().with_operator::<Repeat>(|execution, repeat| {
        let input = execution.open(repeat.input(0))?;
        let (layout, times) = (input.layout().clone(), repeat.times);
        let rows: Vec<_> = input.collect::<Result<_, _>>()?;
        Ok(Stream::new(
            layout,
            rows.into_iter()
                .flat_map(move |row| std::iter::repeat_n(row, times))
                .map(Ok),
        ))
    });
    Verifier::new()
        .cases(30)
        .with_executor(executor)
        .with_generator::<Repeat>(|generator| {
            let repeat = Repeat::new(1 + generator.below(3));
            Some(generator.cx().add(repeat, [generator.input(0)?]))
        })
}

#[test]
fn a_sound_rule_passes() {
    let report = verifier().check_rule(&PUSH_FILTER_THROUGH_REPEAT);
    assert_eq!(
        report.to_string(),
        "ok      push_filter_through_repeat: 30 firings"
    );
}

#[test]
fn an_unsound_rule_is_shrunk_to_the_least_field() {
    let report = verifier().check_rule(&PUSH_LIMIT_THROUGH_REPEAT);
    assert!(
        report
            .failure()
            .is_some_and(|failure| failure.to_string().contains("times=2")),
        "{report}"
    );
}

#[test]
fn an_operator_that_cannot_run_is_named() {
    let report = verifier()
        .with_executor(Executor::new())
        .check_rule(&PUSH_FILTER_THROUGH_REPEAT);
    assert!(
        report
            .to_string()
            .contains("the executor cannot run the operator Repeat"),
        "{report}"
    );
}

#[test]
fn own_tables_are_scanned() {
    let table = Table::builder("own")
        .column("n", DataType::Integer)
        .build()
        .unwrap();
    let report = Verifier::new()
        .with_table(table)
        .check_rule(&SKIP_FILTER_ON_OWN_TABLE);
    assert!(report.to_string().contains("table own (n)"), "{report}");
}

//! An engine that has its own plans and executor, and borrows only the optimizer.

mod convert;
mod engine;
mod statements;

use planner_runtime::{Planner, Traits};

use convert::{Converter, Fallible};
use engine::{Step, Term};

fn optimize(step: &Step) -> Fallible<Step> {
    let planner = Planner::builder(&rules::rewrite::LOGICAL)
        .provider(rules::providers)
        .build()?;
    let (mut cx, mut converter) = (planner.context(), Converter::default());
    let plan = converter.import(&cx, step)?;
    let best = planner.run(&mut cx, plan, Traits::NONE)?.plan();
    converter.export(&cx, best)
}

fn read(table: &str, columns: &[&str]) -> Box<Step> {
    Box::new(Step::Read(
        table.to_owned(),
        columns.iter().map(|&name| name.to_owned()).collect(),
    ))
}

fn column(name: &str) -> Term {
    Term::Column(name.to_owned())
}

fn binary(left: Term, sign: char, right: Term) -> Term {
    Term::Binary(sign, Box::new([left, right]))
}

/// The totals above 5 of adults' orders, from a tenth of all orders.
fn example() -> Step {
    let orders = Box::new(Step::Sample(read("orders", &["buyer", "total"]), 10));
    let paired = Step::Pair(read("users", &["id", "age", "zip"]), orders, Vec::new());
    let conditions = vec![
        binary(column("id"), '=', column("buyer")),
        binary(
            column("age"),
            '>',
            binary(Term::Number(10), '+', Term::Number(7)),
        ),
        binary(column("total"), '>', Term::Number(5)),
    ];
    Step::Compute(
        Box::new(Step::Keep(Box::new(paired), conditions)),
        vec![("total".to_owned(), column("total"))],
    )
}

fn main() -> Fallible<()> {
    let before = example();
    println!("before: {before:?}\n\nafter: {:?}", optimize(&before)?);

    let mut bank = statements::Bank::new(1000)?;
    let balances = statements::example(&mut bank)?;
    println!(
        "\nbalances: {balances:?}, from {} rows read",
        bank.rows_read
    );
    Ok(())
}

#[test]
fn conditions_move_down_but_not_through_the_unknown_operator() {
    let above = |input, name, bound| {
        Box::new(Step::Keep(
            input,
            vec![binary(column(name), '>', Term::Number(bound))],
        ))
    };
    let users = above(read("users", &["id", "age"]), "age", 17);
    let orders = above(
        Box::new(Step::Sample(read("orders", &["buyer", "total"]), 10)),
        "total",
        5,
    );
    let paired = Step::Pair(
        users,
        orders,
        vec![binary(column("id"), '=', column("buyer"))],
    );
    let expected = Step::Compute(
        Box::new(paired),
        vec![("total".to_owned(), column("total"))],
    );
    assert_eq!(optimize(&example()).unwrap(), expected);
}

#[test]
fn a_plan_that_the_engine_cannot_run_is_an_error() {
    let never = Step::Keep(
        read("users", &["id"]),
        vec![binary(Term::Number(1), '=', Term::Number(2))],
    );
    assert!(
        optimize(&never)
            .unwrap_err()
            .to_string()
            .starts_with("the engine cannot run `Values")
    );
}

//! Providers, their cache and their cycles.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use planner_runtime::{Cx, Metadata, Plan, Providers};

use crate::harness::*;
use crate::toy::{self, Keys, Leaf, Op, RowLeaf, Weight};

#[derive(Clone, PartialEq, Eq, Hash)]
struct Story(&'static str);

impl Metadata for Story {
    type Answer = String;

    fn fallback(&self, _: &Cx, _: Plan) -> String {
        self.0.to_owned()
    }
}

#[test]
fn the_most_specific_and_latest_provider_wins_and_can_delegate() {
    let mut providers = Providers::new();
    providers
        .on::<Story, RowLeaf>(|_, _, ask| format!("row {}", ask.delegate()))
        .on::<Story, Leaf>(|_, _, ask| format!("old {}", ask.delegate()))
        .on::<Story, Leaf>(|_, _, ask| format!("new {}", ask.delegate()))
        .on_any::<Story>(|_, _, ask| format!("any {}", ask.delegate()));
    let cx = Cx::with_providers(providers);
    let leaf = cx.add(RowLeaf::new("a".into(), Keys("")), []);
    assert_eq!(cx.ask(leaf, Story("end")), "row new old any end");
    assert_eq!(cx.ask(leaf, Story("other")), "row new old any other");
    assert_eq!(
        cx.ask(toy::parse(&cx, "F(a)", &[]), Story("end")),
        "any end"
    );
}

#[test]
fn a_logical_property_is_computed_once_a_set() {
    each_search("script_op", |search| {
        let asked = Arc::new(AtomicUsize::new(0));
        let counter = Arc::clone(&asked);
        let search = search.provider(|providers: &mut Providers| {
            providers.on::<Weight, Op>(move |_, _, ask| {
                counter.fetch_add(1, Ordering::Relaxed) as u64 + ask.delegate()
            });
        });
        let mut script = equal(&[("F", "G($0)"), ("F", "H($0)")]);
        script.price = Some(Box::new(
            |cx, node| cost(cx.ask(node.plan(), Weight) as u32),
        ));
        assert_eq!(run(search, script, "F(a)").members("RowOp"), 3);
        assert_eq!(asked.load(Ordering::Relaxed), 1);
    });
}

#[test]
fn a_set_that_feeds_itself_has_a_finite_answer() {
    each_search("script_leaf", |search| {
        let mut script = equal(&[("c", "J(c, c)")]);
        script.price = Some(Box::new(
            |cx, node| cost(cx.ask(node.plan(), Weight) as u32),
        ));
        assert_eq!(run(search, script, "c").cost(), 4.0);
    });
}

#[test]
fn answers_in_a_cycle_do_not_depend_on_the_order_of_questions() {
    let answers = |order: [&str; 2]| {
        let mut providers = Providers::new();
        providers.on::<Story, Leaf>(|cx, leaf, ask| {
            let other = toy::parse(cx, if leaf.name == "a" { "b" } else { "a" }, &[]);
            format!("{} {}", leaf.name, cx.ask(other, Story(ask.0)))
        });
        let cx = Cx::with_providers(providers);
        let mut answers = order.map(|name| cx.ask(toy::parse(&cx, name, &[]), Story("cut")));
        answers.sort();
        answers
    };
    assert_eq!(answers(["a", "b"]), ["a b cut", "b a cut"]);
    assert_eq!(answers(["b", "a"]), ["a b cut", "b a cut"]);
}

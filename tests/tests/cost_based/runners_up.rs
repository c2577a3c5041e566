//! The losing join orders that a listener hears of.

use planner_runtime::{
    Cx, Event, OwnCost, Planner, PlannerBuilder, Providers, RunOptions, Volcano,
};
use rules::algebra::{Join, RowGoal};

use crate::fixtures::{assert_close, plan, shop};

const SQL: &str = "select * from items join orders o on o.id = order_id
    join customers c on c.id = customer join parts p on p.id = part where size = 1";

fn assert_losers_are_reported(configure: fn(PlannerBuilder) -> PlannerBuilder) {
    let planner = configure(rules::planner()).build().unwrap();
    let mut cx = planner.context();
    let query = ruleplan_sql::bind(&cx, &shop(), SQL).unwrap();
    let mut orders = Vec::new();
    let mut listener = |_: &Cx, event: &Event<'_>| {
        if let Event::Weighed {
            chosen,
            cost,
            rejected,
            ..
        } = *event
        {
            orders.push((chosen, cost));
            orders.extend(rejected);
        }
    };
    let options = RunOptions::new().listener(&mut listener);
    let outcome = rules::optimize_with(&planner, &mut cx, &query, options).unwrap();
    let unwatched = plan(configure(rules::planner()), &shop(), SQL);
    assert_eq!(outcome.cost(&cx).value(), unwatched.cost());

    assert_eq!(orders.len(), 6);
    assert!(orders.is_sorted_by_key(|(_, cost)| *cost) && orders[0].1 < orders[5].1);
    let search = Volcano::new(
        planner_runtime::RuleSet::from(&rules::lookup::RULES).with(&rules::physical::ENUMERABLE),
    );
    let as_given = configure(Planner::builder(search).provider(rules::providers));
    let as_given = as_given.build().unwrap();
    for (order, cost) in orders {
        let alone = rules::optimize(&as_given, &mut cx, &query.with_plan(order)).unwrap();
        assert_close(
            cost.value(),
            alone.cost(&cx).value(),
            "the cost of an order",
        );
    }
}

#[test]
fn each_has_the_cost_that_it_would_have_alone() {
    assert_losers_are_reported(|planner| planner);
}

#[test]
fn so_it_has_under_a_provider_of_costs() {
    assert_losers_are_reported(|planner| {
        planner.provider(|providers: &mut Providers| {
            providers.on::<OwnCost, Join>(|_, _, ask| ask.delegate().scaled(3.0));
        })
    });
}

#[test]
fn under_a_limit_they_are_weighed_again_for_its_goal() {
    let sql = "select * from orders o join customers c on c.id = customer
        join items on order_id = o.id limit 10";
    let planner = rules::planner().build().unwrap();
    let mut cx = planner.context();
    let query = ruleplan_sql::bind(&cx, &shop(), sql).unwrap();
    let mut choices = Vec::new();
    let mut listener = |cx: &Cx, event: &Event<'_>| {
        if let Event::Weighed {
            traits,
            chosen,
            cost,
            rejected,
            ..
        } = *event
        {
            assert!(rejected.iter().all(|(_, other)| cost <= *other));
            let has_goal = traits.get::<RowGoal>(cx).is_some();
            choices.push((has_goal, chosen, cost, rejected.len()));
        }
    };
    let options = RunOptions::new().listener(&mut listener);
    let outcome = rules::optimize_with(&planner, &mut cx, &query, options).unwrap();
    let [(false, for_all, whole, 1..), (true, for_ten, part, 1..)] = choices[..] else {
        panic!("{choices:?}");
    };
    assert_ne!(for_all, for_ten);
    assert!(part <= outcome.cost(&cx) && outcome.cost(&cx) < whole);
}

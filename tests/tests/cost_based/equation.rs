//! With any providers, strategies and traits, join ordering finds the cost that the memo finds with
//! rules that commute and associate.

use std::cell::RefCell;
use std::collections::HashMap;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher, Hash};
use std::ops::RangeInclusive;

use fastrand::Rng;
use planner_runtime::{
    Cx, Metadata, OwnCost, Plan, Planner, PlannerBuilder, Program, Providers, RowShare, Stop,
    Traits,
};
use rules::algebra::{
    Collation, Direction, Enumerable, Filter, Join, JoinKind, RowGoal, Scan, ScanColumn, SortKey,
};
use rules::catalog::{
    ColumnStatistics, CommonValues, Partitioning, Sample, Sampler, Table, TableStatistics,
};
use rules::cluster::{CLUSTER_SEARCH, Cluster};
use rules::cost::{CostModel, OwnWork};
use rules::estimate::{
    CommonValuesOf, DistinctCount, PlanSample, RowCount, RowWidth, SampleOf, Selectivity,
};
use rules::joins::{JOIN_TRANSFORMATIONS, OUTER_JOIN_TRANSFORMATIONS};
use rules::physical::{Distribution, HashJoin, MergeJoin, SEARCH, Spread};
use rules::properties::ConstantColumns;
use rules::scalar::{CompareOp, DataType, Expr};
use rules::{PlanText, columns};

use crate::fixtures::assert_close;
use crate::optimality::own;

const TABLES: RangeInclusive<usize> = 3..=8;

/// Table `t` has a column for each other table, so that no equality implies another.
fn table(rng: &mut Rng, (t, width): (usize, usize), partners: &[usize]) -> Table {
    let rows = 10f64.powf(0.5 + 5.0 * rng.f64()).round();
    let (mut table, mut statistics) = (Table::builder(&format!("t{t}")), Vec::new());
    for column in 0..width {
        table = table.required_column(&format!("c{column}"), DataType::Integer);
        statistics.push(ColumnStatistics::default());
        statistics[column].distinct = Some(rows.powf(0.6 + 0.4 * rng.f64()).floor());
    }
    for &column in partners {
        let ascending = [(column, Direction::ASCENDING)];
        table = match rng.u8(..8) {
            0 => table.order(ascending),
            1 => table.index(&format!("by_c{column}"), ascending),
            2 => {
                statistics[column].distinct = Some(rows);
                table.unique([column])
            }
            3 => table.partitioning(Partitioning::Hash(vec![column])),
            _ => table,
        };
    }
    let statistics = TableStatistics::new(Some(rows), statistics);
    table.statistics(statistics).build().unwrap()
}

/// For each table but the first, how it is joined, and to which earlier ones.
fn random_joins(rng: &mut Rng, tables: usize) -> Vec<(JoinKind, Vec<usize>)> {
    use JoinKind::{Anti, Inner, Left, Semi};
    let mut joins = vec![(Inner, Vec::new())];
    // Cycles stay among tables that inner joins alone connect. Any other would let join ordering
    // put a filter above an outer join, which no commuting or associating does.
    let mut component = vec![0];
    for t in 1..tables {
        let visible = (0..t).filter(|&other| matches!(joins[other].0, Inner | Left));
        let parent = rng.choice(visible.collect::<Vec<_>>()).unwrap();
        let kind = rng.choice([Inner, Inner, Inner, Left, Semi, Anti]).unwrap();
        let is_plain = kind == Inner && joins[parent].0 == Inner;
        component.push(if is_plain { component[parent] } else { t });
        let other = Some(rng.usize(..t)).filter(|&o| o != parent && component[o] == component[t]);
        joins.push((kind, [parent].into_iter().chain(other).collect()));
    }
    joins
}

/// A plan, and what is required of it: at times an order, a row goal, or both.
pub fn random_query_of(cx: &Cx, seed: u64, tables: RangeInclusive<usize>) -> (Plan, Traits) {
    let mut rng = Rng::with_seed(seed);
    let joins = random_joins(
        &mut rng,
        tables.start() + seed as usize % tables.clone().count(),
    );
    let scans = (0..joins.len()).map(|t| {
        let later = (t..joins.len()).filter(|&other| joins[other].1.contains(&t));
        let partners: Vec<_> = joins[t].1.iter().copied().chain(later).collect();
        let table = table(&mut rng, (t, *tables.end()), &partners);
        let read = table.columns().iter().zip(0..).map(|(column, position)| {
            let id = columns(cx).fresh_in(table.name(), column.name.clone(), DataType::Integer);
            ScanColumn { id, position }
        });
        Scan::new(table.clone(), read.collect())
    });
    let scans: Vec<_> = scans.collect();
    let column = |t: usize, c: usize| columns(cx).expr(scans[t].columns[c].id);
    let mut relation = |t: usize| {
        let scan = cx.add(scans[t].clone(), []);
        let own = Expr::compare(CompareOp::Eq, column(t, t), Expr::literal(7));
        match rng.u8(..4) {
            0 => cx.add(Filter::new([own].into_iter().collect()), [scan]),
            _ => scan,
        }
    };
    let mut plan = relation(0);
    for (t, (kind, partners)) in joins.iter().enumerate().skip(1) {
        let on = partners
            .iter()
            .map(|&other| Expr::equal(column(other, t), column(t, other)));
        plan = cx.add(Join::new(*kind, on.collect()), [plan, relation(t)]);
    }
    let mut required = Traits::of::<Enumerable>(cx, &());
    if rng.bool() {
        let key = SortKey::ascending(scans[0].columns[rng.usize(..3)].id);
        // Any order serves for that of a constant, which join ordering does not know.
        if cx
            .ask(plan, ConstantColumns)
            .definition(key.column)
            .is_none()
        {
            required = required.with::<Collation>(cx, &[key].into_iter().collect());
        }
    }
    if rng.u8(..3) == 0 {
        required = required.with::<RowGoal>(cx, &RowShare::new(1e-4));
    }
    if cx.is_enabled(rules::cluster::EXCHANGE.name()) {
        required = required.with::<Distribution>(cx, &Spread::Single);
    }
    (plan, required)
}

/// The tables that a plan joins, a bit each.
#[derive(Clone, PartialEq, Eq, Hash)]
struct Tables;

impl Metadata for Tables {
    type Answer = u32;

    fn fallback(&self, cx: &Cx, plan: Plan) -> u32 {
        let node = cx.original(plan);
        let own = node
            .get::<Scan>()
            .map(|scan| scan.table.name()[1..].parse::<u32>());
        let below = node.inputs().iter().map(|&input| cx.ask(input, Tables));
        below.fold(own.map_or(0, |t| 1 << t.unwrap()), |all, more| all | more)
    }
}

/// A factor from 1/30 to 30 that depends on `what` alone.
fn noise(what: impl Hash) -> f64 {
    let hash = BuildHasherDefault::<DefaultHasher>::default().hash_one(what);
    30f64.powf((hash % 2001) as f64 / 1000.0 - 1.0)
}

fn noise_of_node(cx: &Cx, plan: Plan) -> f64 {
    let node = cx.original(plan);
    let inputs = node.inputs().iter().map(|&input| cx.ask(input, Tables));
    noise((node.class().name(), inputs.collect::<Vec<_>>()))
}

fn row_counts(providers: &mut Providers) {
    providers
        .on::<RowCount, Join>(|cx, join, ask| ask.delegate() * noise(cx.ask(join.plan(), Tables)));
}

fn row_widths(providers: &mut Providers) {
    providers.on::<RowWidth, Join>(|cx, join, _| 100.0 * noise(cx.ask(join.plan(), Tables)));
}

fn selectivities(providers: &mut Providers) {
    providers.on_any::<Selectivity>(|_, _, ask| (ask.delegate() * noise(ask.0.columns())).min(1.0));
}

fn distinct_counts(providers: &mut Providers) {
    providers.on::<DistinctCount, Scan>(|_, _, ask| (ask.delegate() * noise(&ask.0)).max(1.0));
}

/// Skewed rows for most tables, some of them drawn by a column, and common values for the others.
fn samples(providers: &mut Providers) {
    #[derive(Default)]
    struct Drawn(RefCell<HashMap<String, Option<Sample>>>);
    fn draw(table: &Table) -> Option<Sample> {
        let mut rng = Rng::with_seed(table.statistics().rows?.to_bits());
        let sampler = Sampler::new(0..*TABLES.end(), 100);
        let mut sampler = match rng.u8(..5) {
            0 => return None,
            1 | 2 => sampler.by_key(rng.usize(..3)),
            _ => sampler,
        };
        for _ in 0..rng.usize(20..300) {
            let mut value = |_| ((60.0 * rng.f64().powi(3)) as i32).into();
            sampler.add(table.columns().iter().map(&mut value).collect());
        }
        Some(sampler.finish())
    }
    providers
        .on::<SampleOf, Scan>(|cx, scan, _| {
            let mut drawn = cx.context_or_default::<Drawn>().0.borrow_mut();
            let sample = drawn
                .entry(scan.table.name().to_owned())
                .or_insert_with(|| draw(&scan.table));
            Some(PlanSample::new(sample.clone()?, scan.columns.clone()))
        })
        .on::<CommonValuesOf, Scan>(|_, _, ask| {
            Some(CommonValues::new([(0.into(), noise(ask.0) / 60.0)]))
        });
}

fn work(providers: &mut Providers) {
    fn perturb<T: planner_runtime::Operator>(providers: &mut Providers) {
        providers.on::<OwnWork, T>(|cx, node, ask| {
            let mut work = ask.delegate();
            work.cpu *= noise_of_node(cx, node.plan());
            work
        });
    }
    perturb::<HashJoin>(providers);
    perturb::<MergeJoin>(providers);
}

fn costs(providers: &mut Providers) {
    providers
        .on_any::<OwnCost>(|cx, node, ask| ask.delegate().scaled(noise_of_node(cx, node.plan())));
}

pub fn on_one_machine() -> PlannerBuilder {
    let program = Program::from(&SEARCH).searching(&rules::lookup::RULES);
    Planner::builder(program).provider(rules::providers)
}

/// The cost and the text of the best plan.
fn best(planner: PlannerBuilder, seed: u64) -> (f64, String) {
    let planner = planner.build().unwrap();
    let mut cx = planner.context();
    let (plan, required) = random_query_of(&cx, seed, TABLES);
    let outcome = planner.run(&mut cx, plan, required).unwrap();
    assert_eq!(outcome.stop(), Stop::Complete, "seed {seed}");
    let text = PlanText::new(&cx, outcome.plan()).with_estimates();
    (outcome.cost(&cx).value(), text.to_string())
}

/// Each test has seeds of its own. `RULEPLAN_SEEDS` asks for more of them.
fn assert_equation(first_seed: u64, planner: impl Fn() -> PlannerBuilder) -> String {
    let count = std::env::var("RULEPLAN_SEEDS").map_or(12, |count| count.parse().unwrap());
    let check = |seed| {
        let exploring = planner().disable("order_joins").program(|program| {
            program
                .searching(&JOIN_TRANSFORMATIONS)
                .searching(&OUTER_JOIN_TRANSFORMATIONS)
        });
        let (ordered, explored) = (best(planner(), seed), best(exploring, seed));
        let plans = format!("seed {seed}\n{}\n{}", ordered.1, explored.1);
        assert_close(ordered.0, explored.0, plans);
        ordered.1
    };
    (first_seed..first_seed + count).map(check).collect()
}

/// The same, and that `provider` does change the plans.
fn assert_equation_with(first_seed: u64, provider: fn(&mut Providers)) {
    let operators = |text: &str| -> Vec<String> {
        let lines = text.lines().filter_map(|line| line.split("  (").next());
        lines.map(str::to_owned).collect()
    };
    let perturbed = operators(&assert_equation(first_seed, || {
        on_one_machine().provider(provider)
    }));
    let plain: String = (first_seed..first_seed + 12)
        .map(|seed| best(on_one_machine(), seed).1)
        .collect();
    assert!(!perturbed.starts_with(&operators(&plain)));
}

#[test]
fn with_the_standard_providers() {
    let plans: String = (0..3)
        .map(|round| assert_equation(12 * round, on_one_machine))
        .collect();
    for part in [
        "LookupJoin",
        "MergeJoin",
        "Join left",
        "Join right",
        "Join semi",
        "Join anti",
    ] {
        assert!(plans.contains(part), "no plan has {part}");
    }
}

#[test]
fn under_each_shipped_cost_model() {
    for (name, seed) in CostModel::NAMES.iter().zip([1000, 1100, 1200]) {
        assert_equation(seed, || {
            on_one_machine().provider(CostModel::named(name).unwrap())
        });
    }
}

#[test]
fn without_hash_joins() {
    assert_equation(2000, || on_one_machine().disable("hash_join"));
}

#[test]
fn with_perturbed_row_counts() {
    assert_equation_with(3000, row_counts);
}

#[test]
fn with_perturbed_row_widths() {
    assert_equation_with(4000, row_widths);
}

#[test]
fn with_perturbed_selectivities() {
    assert_equation_with(5000, selectivities);
}

#[test]
fn with_perturbed_distinct_counts() {
    assert_equation_with(6000, distinct_counts);
}

#[test]
fn with_samples_and_common_values() {
    assert_equation_with(12_000, samples);
}

#[test]
fn with_samples_and_perturbed_estimates() {
    assert_equation_with(13_000, |providers| {
        for provider in [samples, row_counts, selectivities] {
            providers.register(provider);
        }
    });
}

#[test]
fn with_perturbed_work() {
    assert_equation_with(7000, work);
}

#[test]
fn with_perturbed_costs() {
    assert_equation_with(8000, costs);
}

#[test]
fn with_everything_perturbed() {
    assert_equation_with(9000, |providers| {
        for provider in [
            row_counts,
            row_widths,
            selectivities,
            distinct_counts,
            work,
            costs,
        ] {
            providers.register(provider);
        }
    });
}

#[test]
fn with_a_join_that_has_a_rule_and_no_method() {
    let plans = assert_equation(10_000, || {
        on_one_machine().program(|program| program.searching(&own::TREE_JOIN))
    });
    assert!(plans.contains("TreeJoin"));
}

#[test]
fn on_a_cluster() {
    let plans = assert_equation(11_000, || {
        let planner = Planner::builder(&CLUSTER_SEARCH).provider(rules::providers);
        planner.provider(Cluster::new(8))
    });
    assert!(plans.contains("spread=Broadcast") && plans.contains("spread=Hash"));
}

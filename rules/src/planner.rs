//! The standard planner.

use planner_runtime::{
    Cx, Error, Outcome, Planner, PlannerBuilder, Program, Providers, RuleSet, RunOptions,
};

use crate::{
    Query, algebra, cluster, cost, estimate, joins, lookup, ordered, paging, physical, print,
    properties, rewrite, sharing, writes,
};

/// Registers what every user of the algebra needs: the columns of each operator, its description,
/// its [properties](crate::properties), and the check that a rule keeps a plan's columns.
pub fn algebra_providers(providers: &mut Providers) {
    algebra::register(providers);
    print::register(providers);
    physical::describe_scans(providers);
    lookup::describe_scans(providers);
    ordered::describe(providers);
    sharing::register_algebra(providers);
    rewrite::recursion::narrow_recursions(providers);
    properties::register(providers);
    physical::register_reads(providers);
    paging::register_algebra(providers);
    writes::register_algebra(providers);
}

/// Registers all the metadata of the standard algebra, and the default cost model.
pub fn providers(providers: &mut Providers) {
    providers
        .register(algebra::providers)
        .register(estimate::providers)
        .register(physical::providers)
        .register(cost::providers)
        .register_as::<estimate::Standard>(paging::register)
        .register_as::<estimate::Standard>(writes::register)
        .register_as::<estimate::Standard>(ordered::register)
        .register_as::<estimate::Standard>(sharing::register);
}

/// The standard program: every rewrite, then join ordering and the cost-based search.
pub fn standard() -> Program {
    Program::from(&rewrite::LOGICAL)
        .then(&physical::SEARCH)
        .searching(&paging::RULES)
        .searching(&writes::RULES)
        .searching(&lookup::RULES)
        .searching(&ordered::RULES)
        .searching(&sharing::RULES)
        .searching(&rewrite::alternative::RULES)
        // Join ordering may have moved a left join up to a limit.
        .searching(&rewrite::limit::PUSH_LIMIT_INTO_LEFT_JOIN)
        .searching(&rewrite::set_operation::SET_OPERATION_ALTERNATIVES)
}

/// Every rule of this crate: those of the [`standard`] program, the [expansions](rewrite::expansion),
/// [lowerings](rewrite::lowering) and [reorderings](rewrite::reordering),
/// the join transformations, and those for a [cluster].
pub fn library() -> RuleSet {
    standard()
        .rules()
        .with(&rewrite::expansion::RULES)
        .with(&rewrite::lowering::RULES)
        .with(&rewrite::reordering::RULES)
        .with(&joins::JOIN_TRANSFORMATIONS)
        .with(&joins::OUTER_JOIN_TRANSFORMATIONS)
        .with(&cluster::RULES)
}

/// Starts a planner with the [`standard`] program and all [`providers`].
pub fn planner() -> PlannerBuilder {
    Planner::builder(standard()).provider(providers)
}

/// Finds a plan for `query` that can run, and that gives its rows in its order.
///
/// # Errors
/// If the query was built in another context, a rule fails, or the planner's rules allow no such plan.
pub fn optimize(planner: &Planner, cx: &mut Cx, query: &Query) -> Result<Outcome, Error> {
    optimize_with(planner, cx, query, RunOptions::new())
}

/// Like [`optimize`], with a listener or a budget for this run alone.
pub fn optimize_with(
    planner: &Planner,
    cx: &mut Cx,
    query: &Query,
    options: RunOptions<'_>,
) -> Result<Outcome, Error> {
    if !query.may_be_from(cx) {
        return Err(Error::OtherContext);
    }
    let required = query.required_traits(cx);
    planner.run_with(cx, query.plan, required, options)
}

//! A logical operator, through which columns are pruned and filters are pushed.

use planner_runtime::{Cx, Providers};
use rules::algebra::{
    Filter, InputNeeds, Narrowed, NeededColumns, OutputColumns, Project, ReadColumns,
};
use rules::scalar::{Conjuncts, DataType, Expr};
use rules::{ColumnId, ColumnSet, Query, columns, rewrite};

use crate::site::{self, JOINS, Planned, Result, Site};

rule_macros::include_rules!("score.rules");

fn ignores(_: &Cx, predicate: &Conjuncts, score: &ColumnId) -> bool {
    !predicate.columns().contains(*score) && !predicate.is_volatile()
}

fn outputs(providers: &mut Providers) {
    providers.on::<OutputColumns, Score>(|_, node, ask| {
        ask.delegate().union(&ColumnSet::single(node.score))
    });
}

fn pruning(providers: &mut Providers) {
    providers
        .on::<ReadColumns, Score>(|_, node, _| node.features.clone())
        .on::<NeededColumns, Score>(|_, node, ask| InputNeeds::AtLeast(ask.0.union(&node.features)))
        .on::<Narrowed, Score>(|_, node, ask| match ask.0.contains(node.score) {
            true => node.plan(),
            false => node.input(0),
        });
}

/// The scores of the visits from one country. The filter is written above the operator.
fn query(cx: &Cx, site: &Site) -> Result<Query> {
    let sql = format!("select page_id, country, visits.id {JOINS} where section = 3");
    let joined = ruleplan_sql::bind(cx, &site.schema, &sql)?;
    let (page, country) = (joined.columns[0].0, joined.columns[1].0);
    let score = columns(cx).fresh("score", DataType::Integer);
    let scored = cx.add(Score::new(ColumnSet::single(page), score), [joined.plan]);
    let condition = Expr::equal(columns(cx).expr(country), Expr::literal(0));
    let filtered = cx.add(Filter::new([condition].into_iter().collect()), [scored]);
    let only_score = Project::new([columns(cx).kept(score)].into_iter().collect());
    let named = vec![(score, "score".into())];
    Ok(Query::new(
        cx.add(only_score, [filtered]),
        named,
        Default::default(),
    ))
}

/// Plans the query with the least that the operator needs, or with its rule and providers too.
pub fn plan(site: &Site, is_open: bool) -> Result<Planned> {
    let mut planner = site::planner()
        .provider(outputs)
        .program(|program| program.searching(&ROW_SCORE));
    if is_open {
        let anchor = &rewrite::filter::PUSH_FILTER_THROUGH_PROJECT;
        planner = planner
            .provider(pruning)
            .program(|program| program.beside(anchor, &PUSH_FILTER_THROUGH_SCORE));
    }
    let cx = rules::new_cx();
    let query = query(&cx, site)?;
    Planned::new(planner, cx, &query)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_filter_reaches_its_table_and_changes_the_first_join() -> Result<()> {
        let site = Site::new()?;
        assert_eq!(plan(&site, false)?.first_join(), ["pages", "visits"]);
        assert_eq!(plan(&site, true)?.first_join(), ["users", "visits"]);
        Ok(())
    }

    #[test]
    fn a_column_that_nothing_reads_is_pruned() -> Result<()> {
        let site = Site::new()?;
        let (closed, open) = (
            plan(&site, false)?.to_string(),
            plan(&site, true)?.to_string(),
        );
        assert!(
            closed.contains("TableScan visits [id, user_id, page_id]"),
            "{closed}"
        );
        assert!(
            open.contains("TableScan visits [user_id, page_id]"),
            "{open}"
        );
        Ok(())
    }
}

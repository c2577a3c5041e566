//! Reads a stored view in place of a subplan with the same rows.

mod block;
mod matching;

use planner_runtime::{Cx, Plan, Planner, PlannerBuilder, Traits};
use rules::algebra::{Filter, OutputColumns, Project, Scan, ScanColumn};
use rules::catalog::{Catalog, Relation, Table};
use rules::scalar::{Conjuncts, Expr};
use rules::{ColumnId, columns};

use crate::error::{Error, Result};
use block::Block;

rule_macros::include_rules!("materialized/materialized.rules");

/// The most tables in a view: the ways to pair a self-join's tables grow as their factorial.
const MAX_TABLES: usize = 16;

/// A view as it is declared.
pub(crate) struct MaterializedView {
    pub table: String,
    pub sql: String,
}

struct Stored {
    table: Table,
    definition: Block,
    /// What each column of the table holds, over the leaves of the definition.
    outputs: Vec<Expr>,
    /// The tables that the definition reads.
    reads: Vec<Table>,
}

struct StoredViews(Vec<Stored>);

pub(crate) fn extend_planner(
    planner: PlannerBuilder,
    catalog: &dyn Catalog,
    views: &[MaterializedView],
) -> Result<PlannerBuilder> {
    if views.is_empty() {
        return Ok(planner);
    }
    // A query has been rewritten when it is matched, so a definition must be too.
    let rewriter = rules::planner()
        .program(|_| (&rules::rewrite::LOGICAL).into())
        .build()
        .map_err(Error::source_fault)?;
    let stored = views.iter().map(|view| {
        let fault =
            |cause| Error::source_fault(format_args!("materialized view {}: {cause}", view.table));
        prepare(&rewriter, catalog, view).map_err(fault)
    });
    let stored = StoredViews(stored.collect::<Result<_>>()?);
    if let Some(at) = in_a_cycle(&stored.0) {
        return Err(Error::source_fault(format_args!(
            "materialized view {}: it is defined in terms of itself",
            views[at].table
        )));
    }
    Ok(planner
        .context(stored)
        .program(|program| program.searching(&RULES)))
}

/// The position of a view that reads its own table, perhaps through others. The search would offer
/// such views in place of each other for ever.
fn in_a_cycle(views: &[Stored]) -> Option<usize> {
    (0..views.len()).find(|&start| {
        let (mut pending, mut seen) = (vec![start], vec![false; views.len()]);
        while let Some(reader) = pending.pop() {
            for (at, view) in views.iter().enumerate() {
                if !seen[at] && views[reader].reads.contains(&view.table) {
                    seen[at] = true;
                    pending.push(at);
                }
            }
        }
        seen[start]
    })
}

fn prepare(
    rewriter: &Planner,
    catalog: &dyn Catalog,
    view: &MaterializedView,
) -> Result<Stored, Box<dyn std::error::Error>> {
    let Some(Relation::Table(table)) =
        catalog.relation(&view.table.splitn(2, '.').collect::<Vec<_>>())?
    else {
        return Err("there is no such table".into());
    };
    let mut cx = rewriter.context();
    let query = ruleplan_sql::bind(&cx, catalog, &view.sql)?;
    let (selected, held) = (query.columns.len(), table.columns().len());
    if selected != held {
        return Err(format!("its query has {selected} columns, but the table has {held}").into());
    }
    let plan = rewriter.run(&mut cx, query.plan, Traits::NONE)?.plan();
    let definition = Block::of(&cx, plan, &mut { MAX_TABLES }).ok_or(format!(
        "its query may only filter, project, join and aggregate up to {MAX_TABLES} tables, with immutable functions"
    ))?;
    let mut outputs = Vec::new();
    for ((id, _), column) in query.columns.iter().zip(table.columns()) {
        let selected = columns(&cx).data_type(*id);
        if selected.common(column.data_type).is_none() {
            return Err(format!(
                "column {} is {}, but its query gives {selected}",
                column.name, column.data_type
            )
            .into());
        }
        outputs.push(definition.expand(&columns(&cx).expr(*id)));
    }
    let nodes = cx.post_order(plan);
    let scans = nodes.iter().filter_map(|node| node.get::<Scan>());
    Ok(Stored {
        table,
        definition,
        outputs,
        reads: scans.map(|scan| scan.table.clone()).collect(),
    })
}

/// The plans that get the rows of `plan` from a stored view.
fn stored_forms(cx: &Cx, plan: &Plan) -> Vec<Plan> {
    let (Some(StoredViews(views)), Some(block)) =
        (cx.context(), Block::of(cx, *plan, &mut { MAX_TABLES }))
    else {
        return Vec::new();
    };
    let wanted = cx.ask(*plan, OutputColumns);
    let from_view = |view: &Stored| {
        let mut found = matching::matches(&block, &view.definition).into_iter();
        found.find_map(|found| {
            let ids = view
                .table
                .columns()
                .iter()
                .enumerate()
                .map(|(position, column)| {
                    let key = (view.table.clone(), wanted.clone(), position);
                    ScanColumn {
                        id: columns(cx).intern(key, column.name.clone(), column.data_type),
                        position,
                    }
                });
            let ids: Vec<_> = ids.collect();
            let read = view
                .outputs
                .iter()
                .zip(&ids)
                .map(|(held, column)| (held.clone(), read_as(cx, column.id, held)));
            let available = found.available(read);
            let item = |id| {
                Some((
                    id,
                    available.compute(&found.translate(&block.expand(&columns(cx).expr(id)))?)?,
                ))
            };
            let project = Project::new(wanted.iter().map(item).collect::<Option<_>>()?);
            let rest: Conjuncts = found
                .residual
                .iter()
                .map(|item| available.compute(item))
                .collect::<Option<_>>()?;
            let used = project.items.columns().union(rest.columns());
            let scan = Scan::new(
                view.table.clone(),
                ids.into_iter()
                    .filter(|column| used.contains(column.id))
                    .collect(),
            );
            let scan = cx.add(scan, []);
            Some(cx.add(
                project,
                [if rest.is_empty() {
                    scan
                } else {
                    cx.add(Filter::new(rest), [scan])
                }],
            ))
        })
    };
    views.iter().filter_map(from_view).collect()
}

/// A column of the stored table, as the type that the view's query gives it.
fn read_as(cx: &Cx, id: ColumnId, held: &Expr) -> Expr {
    let column = columns(cx).expr(id);
    if held.data_type().includes(column.data_type()) {
        column
    } else {
        column.cast(held.data_type())
    }
}

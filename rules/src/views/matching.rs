//! Decides whether a view has the rows that a part of a query needs, or some of them.

use planner_runtime::{Cx, Plan};

use super::MaterializedView;
use super::block::{Block, Grouping};
use super::definition::Form;
use super::facts::Facts;
use super::pairing::{Pairer, Pairing};
use super::substitute::Substitution;
use super::verdict::Mismatch;
use crate::algebra::Scan;
use crate::estimate::RowCount;
use crate::properties::equated_columns;
use crate::rewrite::vocabulary::{is_repeatable, outer_columns};
use crate::scalar::Expr;
use crate::{ColumnId, ColumnSet};

/// A part of a query, and what is wanted of it.
#[derive(Clone, Copy)]
pub(super) struct Part<'a> {
    pub plan: Plan,
    pub block: &'a Block,
    pub wanted: Wanted<'a>,
}

#[derive(Clone, Copy)]
pub(super) enum Wanted<'a> {
    /// These columns of the block, which is the whole part.
    Columns(&'a ColumnSet),
    /// Groups of the block's rows.
    Groups(&'a Grouping),
}

/// A plan that reads a view in place of some tables.
pub(super) struct Rewriting {
    pub plan: Plan,
    /// The leaves that the view stands for, each by its first column.
    pub covered: Vec<Option<ColumnId>>,
    /// Whether the tables still give the rows that the view lacks.
    pub is_partial: bool,
    /// How many fewer rows it reads.
    pub gain: f64,
}

/// The ways to get `part` from `view`, or else the obstacle that was met last.
pub(super) fn rewritings(
    cx: &Cx,
    part: Part<'_>,
    view: &MaterializedView,
    form: &Form<'_>,
) -> Result<Vec<Rewriting>, Mismatch> {
    let pairer = Pairer {
        cx,
        view: view.table(),
        part: part.plan,
    };
    let pairings = pairer.pairings(part.block, form.block, form.slack)?;
    let (mut found, mut furthest) = (Vec::<Rewriting>::new(), Mismatch::Untried);
    for pairing in &pairings {
        let leaves = pairing
            .leaves
            .iter()
            .flatten()
            .map(|&at| &part.block.leaves[at]);
        let covered: Vec<_> = leaves.clone().map(|leaf| leaf.columns.first()).collect();
        let is_outdone = |other: &Rewriting| {
            !other.is_partial && covered.iter().all(|leaf| other.covered.contains(leaf))
        };
        if found.iter().any(is_outdone) {
            continue;
        }
        let substitution = compare(&pairer, pairing, part, form);
        match substitution.and_then(|found| Ok((found.plan()?, !found.missing.is_empty()))) {
            Ok((plan, is_partial)) => {
                let table = cx.add(Scan::new(view.table().clone(), [].into()), []);
                let read: f64 = leaves.map(|leaf| cx.ask(leaf.plan, RowCount)).sum();
                found.push(Rewriting {
                    plan,
                    covered,
                    is_partial,
                    gain: if is_partial {
                        0.0
                    } else {
                        read - cx.ask(table, RowCount)
                    },
                });
            }
            Err(mismatch) => furthest = furthest.or_further(mismatch),
        }
    }
    match found.is_empty() {
        true => Err(furthest),
        false => view.staleness().map(Mismatch::Stale).map_or(Ok(found), Err),
    }
}

/// Compares the conditions of the query with those of the view.
fn compare<'a>(
    pairer: &'a Pairer<'a>,
    pairing: &'a Pairing,
    part: Part<'a>,
    form: &'a Form<'a>,
) -> Result<Substitution<'a>, Mismatch> {
    let (cx, block) = (pairer.cx, part.block);
    let outer = outer_columns(cx, &part.plan);
    if outer.intersects(&block.names) {
        return Err(Mismatch::Operator);
    }
    let ours = [&block.conditions[..], &pairing.hoisted].concat();
    let required = form.block.declared_not_null();
    let required = required.iter().filter_map(|id| pairing.column(id));
    let not_null = block.declared_not_null().union(&required.collect());
    let mut known = Facts::new(cx, &ours, &not_null);
    let assumed = lossless_joins(pairer, pairing, block, form, &known)?;
    if !assumed.is_empty() {
        known = Facts::new(cx, &[&ours[..], &assumed].concat(), &not_null);
    }
    let theirs = pairer.translate_all(pairing, &form.block.conditions);
    let missing = missing_conditions(pairer, pairing, part, form, &known, &theirs)?;
    let facts = Facts::new(cx, &theirs, &not_null);
    Ok(Substitution {
        pairer,
        pairing,
        part,
        form,
        outer,
        residual: facts.open(&ours),
        missing,
        known,
        facts,
    })
}

/// The conditions that join the tables which only the view has, if each row of the query has exactly
/// one partner in them. The query then keeps its rows if it is given those joins too.
fn lossless_joins(
    pairer: &Pairer<'_>,
    pairing: &Pairing,
    query: &Block,
    form: &Form<'_>,
    known: &Facts,
) -> Result<Vec<Expr>, Mismatch> {
    let mut is_joined: Vec<_> = pairing.leaves.iter().map(Option::is_some).collect();
    let mut assumed = Vec::new();
    while let Some(lacking) = is_joined.iter().position(|is_joined| !is_joined) {
        let links = form.slack.links.iter();
        let mut next = links.filter(|link| is_joined[link.child] && !is_joined[link.parent]);
        let mut nullable = None;
        let found = next.find(|link| {
            let mut referring = pairer.translate_all(pairing, &link.nullable).into_iter();
            nullable = referring.find(|column| !known.is_never_null(column));
            nullable.is_none()
        });
        let Some(link) = found else {
            let lacking = || Mismatch::lacking(&form.block.leaves[lacking], query);
            return Err(nullable.map_or_else(lacking, Mismatch::NullableKey));
        };
        assumed.extend(pairer.translate_all(pairing, &link.equalities));
        is_joined[link.parent] = true;
    }
    Ok(assumed)
}

/// The view's conditions that the query's do not imply, if the tables can give the rows that fail them.
fn missing_conditions(
    pairer: &Pairer<'_>,
    pairing: &Pairing,
    part: Part<'_>,
    form: &Form<'_>,
    known: &Facts,
    theirs: &[Expr],
) -> Result<Vec<Expr>, Mismatch> {
    let mut open = known.open(theirs);
    if open.is_empty() {
        return Ok(open);
    }
    let paired = form.block.leaves.iter().zip(&pairing.leaves);
    let scans = paired.filter_map(|(leaf, partner)| partner.and(leaf.scan()));
    let columns = scans.flat_map(|scan| scan.columns.iter());
    let readable: ColumnSet = columns
        .filter_map(|column| pairing.column(column.id))
        .collect();
    // Of conditions that say the same of equal columns, one that the tables can test will do.
    open.sort_by_key(|test| !test.columns().is_subset(&readable));
    let mut missing: Vec<Expr> = Vec::new();
    for test in open {
        if missing
            .iter()
            .any(|other| known.canonical(other) == known.canonical(&test))
        {
            continue;
        }
        let can_complete = test.columns().is_subset(&readable)
            && equated_columns(&test).is_none()
            && !test.may_fail()
            && !known.excludes(&test)
            && is_repeatable(pairer.cx, &part.plan);
        if !can_complete {
            return Err(Mismatch::Condition(test));
        }
        missing.push(test);
    }
    Ok(missing)
}

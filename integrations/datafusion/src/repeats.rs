//! Finds the subplans that occur more than once in a query, whatever their columns are called.
//!
//! The planner's own search for those cannot look into opaque nodes, nor from one scalar subquery
//! into another. DataFusion has already moved each reader's filters into its copy, so copies that
//! are still equal would do the same work.

use datafusion::common::tree_node::{Transformed, TreeNode};
use datafusion::common::{DFSchema, JoinType, NullEquality};
use datafusion::logical_expr::expr_rewriter::unnormalize_col;
use datafusion::logical_expr::{Expr, LogicalPlan};
use rustc_hash::FxHashMap;

use crate::host::{Numbered, column_at, replace_columns};
use crate::import::is_volatile;
use crate::kept::Kept;
use crate::scope::{Nodes, Roots, address, has_expr, is_sealed};
use crate::statistics::source_address;
use crate::version::is_limited;

/// Classes of equal subplans.
#[derive(Default)]
pub(crate) struct Repeats<'a> {
    classes: FxHashMap<usize, u64>,
    members: FxHashMap<u64, Vec<&'a LogicalPlan>>,
}

impl<'a> Repeats<'a> {
    pub(crate) fn class_of(&self, node: &LogicalPlan) -> Option<u64> {
        let class = self.classes.get(&address(node)).copied();
        class.filter(|class| self.members[class].len() > 1)
    }

    pub(crate) fn first(&self, class: u64) -> &'a LogicalPlan {
        self.members[&class][0]
    }
}

/// All that the rows of a node depend on. Columns are named by their positions.
#[derive(Clone, PartialEq, Eq, Hash)]
struct Form {
    kind: Kind,
    exprs: Vec<Expr>,
    inputs: Vec<u64>,
}

#[derive(Clone, PartialEq, Eq, Hash)]
enum Kind {
    Scan {
        source: usize,
        columns: Option<Vec<usize>>,
    },
    Filter,
    Projection,
    Aggregate {
        keys: usize,
    },
    Window,
    Union,
    Join(JoinType, NullEquality),
}

#[derive(Clone, Copy)]
struct Outline {
    form: u64,
    /// Whether it groups rows or has a window, and so is dear to compute for what it gives.
    condenses: bool,
}

pub(crate) fn find<'a>(roots: &'a Roots, nodes: &Nodes<'a>, kept: &Kept) -> Repeats<'a> {
    let mut repeats = Repeats::default();
    if nodes.iter().filter(|node| condenses(node)).count() < 2 {
        return repeats;
    }
    let (mut forms, mut outlines) = (Numbered::default(), FxHashMap::default());
    for node in nodes.iter().rev() {
        if let Some(outline) = outline(node, &outlines, &mut forms) {
            outlines.insert(address(node), outline);
        }
    }
    // A join stays open to ordering, unless the query has given it a name.
    let candidate = |node: &LogicalPlan| {
        let is_whole = condenses(node) || matches!(node, LogicalPlan::SubqueryAlias(_));
        let outline: &Outline = outlines.get(&address(node))?;
        (is_whole && outline.condenses && kept.size(node).is_some()).then_some(outline.form)
    };
    let mut counts = FxHashMap::<u64, usize>::default();
    walk(roots, candidate, |_, form| {
        *counts.entry(form).or_default() += 1;
        true
    });
    walk(roots, candidate, |node, form| {
        if counts[&form] < 2 {
            return true;
        }
        repeats.classes.insert(address(node), form);
        let members = repeats.members.entry(form).or_default();
        members.push(node);
        members.len() == 1
    });
    repeats
}

/// Visits the candidates from the top down. An alias and the plan below it count as one.
fn walk<'a>(
    roots: &'a Roots,
    candidate: impl Fn(&LogicalPlan) -> Option<u64>,
    mut visit: impl FnMut(&'a LogicalPlan, u64) -> bool,
) {
    let mut pending = Vec::from_iter(roots.iter().map(|root| (root, None)));
    while let Some((node, above)) = pending.pop() {
        let own = candidate(node);
        let goes_on = own
            .filter(|_| own != above)
            .is_none_or(|form| visit(node, form));
        if goes_on && !is_sealed(node) {
            pending.extend(node.inputs().into_iter().map(|input| (input, own)));
        }
    }
}

fn condenses(node: &LogicalPlan) -> bool {
    matches!(node, LogicalPlan::Aggregate(_) | LogicalPlan::Window(_))
}

fn outline(
    node: &LogicalPlan,
    known: &FxHashMap<usize, Outline>,
    forms: &mut Numbered<Form>,
) -> Option<Outline> {
    let inputs = node.inputs();
    let below = inputs
        .iter()
        .map(|input| known.get(&address(input)).copied());
    let below: Vec<_> = below.collect::<Option<_>>()?;
    let schemas = Vec::from_iter(inputs.iter().map(|input| &**input.schema()));
    let own = || {
        node.expressions()
            .iter()
            .map(|expr| anonymous(expr, &schemas))
            .collect::<Option<Vec<_>>>()
    };
    let (kind, exprs) = match node {
        _ if has_expr(node, is_volatile) => return None,
        LogicalPlan::SubqueryAlias(_) => return below.first().copied(),
        LogicalPlan::TableScan(scan) if !is_limited(scan) => {
            let (source, columns) = (source_address(scan), scan.projection.clone());
            let filters = scan.filters.iter().cloned().map(unnormalize_col);
            (Kind::Scan { source, columns }, filters.collect())
        }
        LogicalPlan::Filter(_) => (Kind::Filter, own()?),
        LogicalPlan::Projection(_) => (Kind::Projection, own()?),
        LogicalPlan::Aggregate(aggregate) => {
            let keys = aggregate.group_expr.len();
            (Kind::Aggregate { keys }, own()?)
        }
        LogicalPlan::Window(_) => (Kind::Window, own()?),
        LogicalPlan::Union(_) => (Kind::Union, Vec::new()),
        LogicalPlan::Join(join) if !join.null_aware => {
            let keys = join.on.iter().flat_map(|(left, right)| {
                [
                    anonymous(left, &schemas[..1]),
                    anonymous(right, &schemas[1..]),
                ]
            });
            let filter = join.filter.iter().map(|filter| anonymous(filter, &schemas));
            let kind = Kind::Join(join.join_type, join.null_equality);
            (kind, keys.chain(filter).collect::<Option<_>>()?)
        }
        _ => return None,
    };
    let inputs = below.iter().map(|input| input.form).collect();
    Some(Outline {
        form: forms.number(Form {
            kind,
            exprs,
            inputs,
        }),
        condenses: condenses(node) || below.iter().any(|input| input.condenses),
    })
}

/// `None` for an expression with a subquery: DataFusion compares the tables in those by name alone.
fn anonymous(expr: &Expr, schemas: &[&DFSchema]) -> Option<Expr> {
    if expr
        .exists(|part| Ok(matches!(part, Expr::ScalarSubquery(_))))
        .ok()?
    {
        return None;
    }
    let positional = replace_columns(expr.clone(), |column| {
        let mut found = schemas.iter().enumerate().filter_map(|(side, schema)| {
            Some(schema.maybe_index_of_column(&column)? * schemas.len() + side)
        });
        found
            .next()
            .filter(|_| found.next().is_none())
            .map(column_at)
    });
    let bare = positional.ok()?.transform_up(|part| match part {
        Expr::Alias(alias) if alias.metadata.is_none() => Ok(Transformed::yes(*alias.expr)),
        other => Ok(Transformed::no(other)),
    });
    Some(bare.ok()?.data)
}

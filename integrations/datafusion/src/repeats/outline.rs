//! What subplans with the same rows have in common.
//!
//! A column is known by its number among all that the subplan would have, had none been dropped. So
//! copies that differ only in the columns that they pass on have one form.

use datafusion::common::tree_node::{Transformed, TreeNode};
use datafusion::common::{DFSchema, JoinType, NullEquality};
use datafusion::logical_expr::expr_rewriter::unnormalize_col;
use datafusion::logical_expr::{Expr, Join, LogicalPlan};
use indexmap::IndexSet;
use rustc_hash::FxHashMap;

use crate::host::{column_at, replace_columns};
use crate::nodes::{Nodes, address, has_expr};
use crate::tables::source_address;
use crate::version::is_limited;
use crate::volatility::is_volatile;

#[derive(Clone)]
pub(super) struct Outline {
    pub(super) form: u64,
    /// The number of each of its columns.
    pub(super) columns: Vec<usize>,
    /// How many numbers its form has.
    width: usize,
    /// Whether it groups rows or has a window, and so is dear to compute for what it gives.
    pub(super) condenses: bool,
}

/// All that the rows of a node depend on.
#[derive(PartialEq, Eq, Hash)]
struct Form {
    kind: Kind,
    exprs: Vec<Expr>,
    inputs: Vec<u64>,
}

#[derive(PartialEq, Eq, Hash)]
enum Kind {
    Scan { source: usize },
    Filter,
    Projection,
    Aggregate { keys: usize },
    Window,
    Union,
    Join(JoinType, NullEquality),
}

/// An input of a node.
struct Side<'a> {
    schema: &'a DFSchema,
    /// They are numbered after those of the inputs before it.
    columns: Vec<usize>,
}

pub(super) fn condenses(node: &LogicalPlan) -> bool {
    matches!(node, LogicalPlan::Aggregate(_) | LogicalPlan::Window(_))
}

/// By address, for the nodes that give the same rows each time.
pub(super) fn of_all(nodes: &Nodes) -> FxHashMap<usize, Outline> {
    let (mut forms, mut outlines) = (IndexSet::new(), FxHashMap::default());
    for node in nodes.iter().rev() {
        if let Some(outline) = outline(node, &outlines, &mut forms) {
            outlines.insert(address(node), outline);
        }
    }
    outlines
}

fn outline(
    node: &LogicalPlan,
    known: &FxHashMap<usize, Outline>,
    forms: &mut IndexSet<Form>,
) -> Option<Outline> {
    let (mut below, mut sides, mut width) = (Vec::new(), Vec::new(), 0);
    for input in node.inputs() {
        let own = known.get(&address(input))?;
        sides.push(Side {
            schema: input.schema(),
            columns: own.columns.iter().map(|number| width + number).collect(),
        });
        width += own.width;
        below.push(own);
    }
    let own = || {
        let exprs = node.expressions().into_iter();
        exprs
            .map(|expr| anonymous(expr, &sides))
            .collect::<Option<Vec<_>>>()
    };
    // The columns that it passes on. Its others follow them.
    let mut columns = Vec::new();
    let (kind, exprs) = match node {
        _ if has_expr(node, is_volatile) => return None,
        LogicalPlan::SubqueryAlias(_) => return Some(below[0].clone()),
        LogicalPlan::TableScan(scan) if !is_limited(scan) => {
            width = scan.source.schema().fields().len();
            columns = scan
                .projection
                .clone()
                .unwrap_or_else(|| (0..width).collect());
            let source = source_address(scan);
            let filters = scan.filters.iter().cloned().map(unnormalize_col);
            (Kind::Scan { source }, filters.collect())
        }
        LogicalPlan::Projection(_) => {
            let items = own()?;
            let number = |item: &Expr| item.try_as_col()?.name.parse().ok();
            if let Some(columns) = items.iter().map(number).collect() {
                return Some(Outline {
                    columns,
                    ..below[0].clone()
                });
            }
            (Kind::Projection, items)
        }
        LogicalPlan::Filter(_) | LogicalPlan::Window(_) => {
            columns.clone_from(&sides[0].columns);
            let kind = if condenses(node) {
                Kind::Window
            } else {
                Kind::Filter
            };
            (kind, own()?)
        }
        LogicalPlan::Aggregate(aggregate) => {
            let keys = aggregate.group_expr.len();
            (Kind::Aggregate { keys }, own()?)
        }
        LogicalPlan::Union(_) => {
            let read = sides.iter().flat_map(|side| &side.columns);
            (Kind::Union, read.copied().map(column_at).collect())
        }
        LogicalPlan::Join(join) if !join.null_aware => {
            let output = output_sides(join, &sides).iter();
            columns.extend(output.flat_map(|side| &side.columns));
            let kind = Kind::Join(join.join_type, join.null_equality);
            (kind, condition(join, &sides)?)
        }
        _ => return None,
    };
    let added = node.schema().fields().len().checked_sub(columns.len())?;
    columns.extend(width..width + added);
    let form = Form {
        kind,
        exprs,
        inputs: below.iter().map(|input| input.form).collect(),
    };
    Some(Outline {
        form: forms.insert_full(form).0 as u64,
        columns,
        width: width + added,
        condenses: condenses(node) || below.iter().any(|input| input.condenses),
    })
}

fn output_sides<'a, 's>(join: &Join, sides: &'a [Side<'s>]) -> &'a [Side<'s>] {
    match join.join_type {
        JoinType::Inner | JoinType::Left | JoinType::Right | JoinType::Full => sides,
        JoinType::LeftSemi | JoinType::LeftAnti | JoinType::LeftMark => &sides[..1],
        JoinType::RightSemi | JoinType::RightAnti | JoinType::RightMark => &sides[1..],
    }
}

fn condition(join: &Join, sides: &[Side]) -> Option<Vec<Expr>> {
    let keys =
        join.on.iter().cloned().flat_map(|(left, right)| {
            [anonymous(left, &sides[..1]), anonymous(right, &sides[1..])]
        });
    let filter = join.filter.clone().map(|filter| anonymous(filter, sides));
    keys.chain(filter).collect()
}

/// `None` for an expression with a subquery: DataFusion compares the tables in those by name alone.
fn anonymous(expr: Expr, sides: &[Side]) -> Option<Expr> {
    let is_subquery = |part: &Expr| Ok(matches!(part, Expr::ScalarSubquery(_)));
    if expr.exists(is_subquery).ok()? {
        return None;
    }
    let numbered = replace_columns(expr, |column| {
        let number = |side: &Side| Some(side.columns[side.schema.maybe_index_of_column(&column)?]);
        let mut found = sides.iter().filter_map(number);
        let only = found.next().filter(|_| found.next().is_none());
        only.map(column_at)
    });
    let bare = numbered.ok()?.transform_up(|part| match part {
        Expr::Alias(alias) if alias.metadata.is_none() => Ok(Transformed::yes(*alias.expr)),
        other => Ok(Transformed::no(other)),
    });
    Some(bare.ok()?.data)
}

//! The joins and filters that stay as DataFusion has them, because a change could do harm.
//!
//! Nothing is known of the size of a kept join, so the joins above it are kept too. Those below it
//! are ordered.

use datafusion::common::DFSchema;
use datafusion::logical_expr::{Expr, FetchType, Join, LogicalPlan, TableScan, Window};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::error::{Error, Result};
use crate::failure::{may_fail, reads_group_result};
use crate::nodes::{Nodes, address, is_join, is_sealed};
use crate::statistics::{QueryStatistics, ordered_columns};

pub(crate) struct Kept {
    nodes: FxHashSet<usize>,
    /// For each node, about the most rows that it could give, if that is known.
    sizes: FxHashMap<usize, Option<f64>>,
    /// Whether all joins are kept because no order of them could take long.
    pub(crate) is_trivial: bool,
}

impl Kept {
    pub(crate) fn contains(&self, node: &LogicalPlan) -> bool {
        self.nodes.contains(&address(node))
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.nodes.is_empty()
    }

    pub(crate) fn has_seen(&self, node: &LogicalPlan) -> bool {
        self.sizes.contains_key(&address(node))
    }

    pub(crate) fn size(&self, node: &LogicalPlan) -> Option<f64> {
        *self.sizes.get(&address(node))?
    }

    fn bound(&self, node: &LogicalPlan, statistics: &QueryStatistics) -> Option<f64> {
        let inputs = || node.inputs().into_iter().map(|input| self.size(input));
        let of_inputs = match node {
            _ if is_sealed(node) => None,
            LogicalPlan::TableScan(scan) => statistics.of(scan).rows,
            LogicalPlan::Join(_) if self.contains(node) => None,
            LogicalPlan::Join(_) => inputs().map(|rows| Some(rows?.max(1.0))).product(),
            LogicalPlan::Projection(_)
            | LogicalPlan::Filter(_)
            | LogicalPlan::SubqueryAlias(_)
            | LogicalPlan::Aggregate(_)
            | LogicalPlan::Window(_)
            | LogicalPlan::Distinct(_)
            | LogicalPlan::Sort(_)
            | LogicalPlan::Limit(_)
            | LogicalPlan::Repartition(_)
            | LogicalPlan::Union(_) => inputs().sum(),
            _ => None,
        };
        of_inputs
            .into_iter()
            .chain(own_bound(node))
            .reduce(f64::min)
    }
}

/// The most rows that the node gives, whatever its inputs do.
pub(crate) fn own_bound(node: &LogicalPlan) -> Option<f64> {
    let rows = match node {
        LogicalPlan::Values(values) => Some(values.values.len()),
        LogicalPlan::EmptyRelation(empty) => Some(empty.produce_one_row.into()),
        LogicalPlan::Aggregate(aggregate) if aggregate.group_expr.is_empty() => Some(1),
        LogicalPlan::Sort(sort) => sort.fetch,
        LogicalPlan::Limit(limit) => match limit.get_fetch_type() {
            Ok(FetchType::Literal(fetch)) => fetch,
            _ => None,
        },
        _ => None,
    };
    rows.map(|rows| rows as f64)
}

/// Fails if a table of unknown size leaves no join to order.
pub(crate) fn find(nodes: &Nodes, statistics: &QueryStatistics, trivial_rows: f64) -> Result<Kept> {
    let mut kept = Kept {
        nodes: FxHashSet::default(),
        sizes: FxHashMap::default(),
        is_trivial: false,
    };
    for node in nodes.iter() {
        keep_for_errors(node, &mut kept.nodes);
        keep_for_order(node, &mut kept.nodes);
    }
    for node in nodes.iter().rev() {
        let size = kept.bound(node, statistics);
        if is_join(node) && size.is_none() {
            kept.nodes.insert(address(node));
        }
        kept.sizes.insert(address(node), size);
    }
    let joins = Vec::from_iter(nodes.iter().filter(|node| is_join(node)));
    let is_unknown = |scan: &&TableScan| statistics.of(scan).rows.is_none();
    if let Some(scan) = nodes.scans().find(is_unknown)
        && !joins.is_empty()
        && joins.iter().all(|join| kept.contains(join))
    {
        return Err(Error::NoStatistics {
            table: scan.table_name.to_string(),
            reason: "it does not say how many rows it has".to_owned(),
        });
    }
    let mut sizes = joins.iter().filter_map(|join| kept.size(join));
    kept.is_trivial = !joins.is_empty() && sizes.all(|rows| rows < trivial_rows);
    if kept.is_trivial {
        kept.nodes.extend(joins.into_iter().map(address));
    }
    Ok(kept)
}

/// In another order of joins, a condition sees rows that an earlier join had dropped. DataFusion's
/// physical rules also move conditions down through joins and projections, so none that may fail
/// must get a new way down.
fn keep_for_errors(node: &LogicalPlan, kept: &mut FxHashSet<usize>) {
    match node {
        LogicalPlan::Join(join) if can_fail(join) => {
            kept.insert(address(node));
        }
        // One directly above a table is converted, and pinned there.
        LogicalPlan::Filter(filter)
            if !matches!(*filter.input, LogicalPlan::TableScan(_))
                && may_fail(&filter.predicate, filter.input.schema()) =>
        {
            kept.insert(address(node));
            trace(read_by(&filter.predicate, &filter.input), |below, _, _| {
                kept.extend(is_join(below).then(|| address(below)));
                !is_join(below) && !matches!(below, LogicalPlan::Aggregate(_))
            });
        }
        _ => {}
    }
}

fn can_fail(join: &Join) -> bool {
    let keys = join.on.iter();
    let keys = keys.flat_map(|(left, right)| [(left, &*join.left), (right, &*join.right)]);
    let (mut fails, mut read) = (false, Vec::new());
    for (key, input) in keys {
        fails |= may_fail(key, input.schema());
        read.extend(read_by(key, input));
    }
    if let Some(filter) = &join.filter {
        let mut both = DFSchema::clone(join.left.schema());
        both.merge(join.right.schema());
        fails |= may_fail(filter, &both);
        read.extend(
            [&join.left, &join.right]
                .into_iter()
                .flat_map(|input| read_by(filter, input)),
        );
    }
    // A condition that the rules infer for a computed column would take its definition down.
    trace(read, |below, position, _| {
        if let LogicalPlan::Projection(own) = below {
            let item = &own.expr[position];
            fails |= !matches!(*own.input, LogicalPlan::TableScan(_))
                && may_fail(item, own.input.schema())
                && !reads_group_result(item, &own.input);
        }
        !fails
    });
    fails
}

/// A hash join keeps the order of its probe side, which spares DataFusion a sort above it.
fn keep_for_order(node: &LogicalPlan, kept: &mut FxHashSet<usize>) {
    let wanted = match node {
        LogicalPlan::Sort(sort) => {
            let keys = sort.expr.iter();
            keys.flat_map(|key| read_by(&key.expr, &sort.input))
                .collect()
        }
        LogicalPlan::Window(Window {
            window_expr, input, ..
        }) => window_expr
            .iter()
            .flat_map(|call| read_by(call, input))
            .collect(),
        _ => return,
    };
    trace(wanted, |below, position, lowest_join| {
        let is_ordered = match below {
            LogicalPlan::TableScan(scan) => {
                ordered_columns(scan).contains(below.schema().field(position).name())
            }
            LogicalPlan::Sort(sort) => {
                let mut keys = sort
                    .expr
                    .iter()
                    .flat_map(|key| read_by(&key.expr, &sort.input));
                keys.any(|(_, key)| key == position)
            }
            _ => false,
        };
        kept.extend(lowest_join.filter(|_| is_ordered));
        !matches!(below, LogicalPlan::Sort(_))
    });
}

/// A column of a node, by its position.
type Place<'a> = (&'a LogicalPlan, usize);

fn read_by<'a>(expr: &Expr, input: &'a LogicalPlan) -> Vec<Place<'a>> {
    let columns = expr.column_refs().into_iter();
    let positions = columns.filter_map(|column| input.schema().maybe_index_of_column(column));
    positions.map(|position| (input, position)).collect()
}

/// Follows columns down to those that they are computed from. `visit` also gets the last join on
/// the way, and says whether to go on.
fn trace<'a>(
    from: Vec<Place<'a>>,
    mut visit: impl FnMut(&'a LogicalPlan, usize, Option<usize>) -> bool,
) {
    let mut pending = Vec::from_iter(from.into_iter().map(|place| (place, None)));
    let mut seen = FxHashSet::default();
    while let Some(((node, position), join)) = pending.pop() {
        if seen.insert((address(node), position, join)) && visit(node, position, join) {
            let join = is_join(node).then(|| address(node)).or(join);
            pending.extend(
                sources(node, position)
                    .into_iter()
                    .map(|place| (place, join)),
            );
        }
    }
}

fn sources(node: &LogicalPlan, position: usize) -> Vec<Place<'_>> {
    let inputs = node.inputs().into_iter();
    match node {
        LogicalPlan::Projection(own) => read_by(&own.expr[position], &own.input),
        LogicalPlan::Aggregate(own) => {
            let key = own.group_expr.get(position);
            key.map_or_else(Vec::new, |key| read_by(key, &own.input))
        }
        LogicalPlan::Join(join) => {
            let column = Expr::from(node.schema().qualified_field(position));
            let mut places = Vec::from_iter(inputs.flat_map(|input| read_by(&column, input)));
            // A key has the order of its partner.
            for (left, right) in join.on.iter().filter(|(a, b)| *a == column || *b == column) {
                places.extend([read_by(left, &join.left), read_by(right, &join.right)].concat());
            }
            places
        }
        _ => inputs
            .filter(|input| position < input.schema().fields().len())
            .map(|input| (input, position))
            .collect(),
    }
}

//! The summaries that could serve a grouping: a fact table and some of its dimensions, grouped.

use planner_runtime::{Cx, Plan};
use rustc_hash::FxHashMap;

use crate::algebra::{Aggregate, Join, JoinKind, Scan, ScanColumn, SortOrder};
use crate::catalog::Table;
use crate::estimate::RowCount;
use crate::properties::{equal_classes, equated_columns};
use crate::rewrite::phases::{is_splittable, sum_and_count};
use crate::rewrite::vocabulary::can_group_by;
use crate::scalar::{AggregateCall, AggregateFunction, Conjuncts, Expr, Volatility};
use crate::views::block::Grouping;
use crate::{ColumnId, ColumnSet, Query, columns};

/// Each subset of so many dimensions is tried.
const MAX_DIMENSIONS: usize = 5;

/// The position of a column in one table, and that of the key column in the next which equals it.
type ColumnPair = (usize, usize);

/// A table, and how it is reached from the fact table. Queries that reach it alike share its columns.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Path {
    table: Table,
    /// The table before it, and the columns that they are joined on.
    join: Option<(Box<Path>, Vec<ColumnPair>)>,
}

/// Its columns are those of the context that all summaries share.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Summary {
    /// The fact table first, and each other after the one that it is joined to.
    pub tables: Vec<Path>,
    keys: ColumnSet,
    calls: Vec<AggregateCall>,
}

/// A scan of a query, as a part of a star or a snowflake.
struct Member<'a> {
    scan: &'a Scan,
    path: Path,
    parent: usize,
}

impl Path {
    fn column(&self, shared: &Cx, position: usize) -> ColumnId {
        let declared = &self.table.columns()[position];
        columns(shared).intern(
            (self.clone(), position),
            declared.name.clone(),
            declared.data_type,
        )
    }

    fn sort_key(&self) -> (usize, String) {
        let (depth, mut text) = self
            .join
            .as_ref()
            .map_or((0, String::new()), |(before, on)| {
                let (depth, text) = before.sort_key();
                (depth + 1, format!("{text} {on:?} "))
            });
        text += &self.table.to_string();
        (depth, text)
    }
}

/// The largest table of a grouping, and those that are joined to it on their keys.
fn star<'a>(cx: &Cx, grouping: &'a Grouping, classes: &[ColumnSet]) -> Vec<Member<'a>> {
    let leaves = grouping.input.leaves.iter();
    let mut scans: Vec<_> = leaves
        .filter_map(|leaf| Some((cx.ask(leaf.plan, RowCount), leaf.scan()?)))
        .collect();
    scans.sort_by(|a, b| a.0.total_cmp(&b.0));
    let fact = scans.pop().map(|(_, scan)| Member {
        scan,
        path: Path {
            table: scan.table.clone(),
            join: None,
        },
        parent: 0,
    });
    let (mut members, mut parent) = (Vec::from_iter(fact), 0);
    while parent < members.len() {
        let (before, path) = (members[parent].scan, members[parent].path.clone());
        scans.retain(|&(_, scan)| {
            let partner = |position: &usize| {
                let own = scan.columns.id_at(*position)?;
                let class = classes.iter().find(|class| class.contains(own))?;
                Some((
                    before
                        .columns
                        .iter()
                        .find(|other| class.contains(other.id))?
                        .position,
                    *position,
                ))
            };
            let on = scan
                .table
                .keys()
                .iter()
                .find_map(|key| key.iter().map(partner).collect());
            let Some(on) = on else { return true };
            let path = Path {
                table: scan.table.clone(),
                join: Some((Box::new(path.clone()), on)),
            };
            // Two scans that are reached alike would share their columns.
            if members.iter().all(|member| member.path != path) {
                members.push(Member { scan, path, parent });
            }
            false
        });
        parent += 1;
    }
    members.truncate(1 + MAX_DIMENSIONS);
    members
}

impl Summary {
    /// One for each connected part of the grouping's star. `cx` is the query's context.
    pub fn all_for(cx: &Cx, grouping: &Grouping, shared: &Cx) -> Vec<Self> {
        let classes = equal_classes(grouping.input.conditions.iter().filter_map(equated_columns));
        let star = star(cx, grouping, &classes);
        let subsets = (0..1usize << star.len()).filter(|subset| subset & 1 == 1);
        let connected = subsets.filter_map(|subset| {
            let chosen = (0..star.len())
                .filter(|at| subset >> at & 1 == 1)
                .map(|at| &star[at]);
            let is_connected = chosen
                .clone()
                .all(|member| subset >> member.parent & 1 == 1);
            is_connected.then(|| Self::of(grouping, &classes, &chosen.collect::<Vec<_>>(), shared))
        });
        connected
            .filter(|summary| can_group_by(shared, &summary.keys))
            .collect()
    }

    fn of(
        grouping: &Grouping,
        classes: &[ColumnSet],
        members: &[&Member<'_>],
        shared: &Cx,
    ) -> Self {
        let mut renaming = FxHashMap::default();
        for member in members {
            let own = member.scan.columns.iter();
            renaming
                .extend(own.map(|column| (column.id, member.path.column(shared, column.position))));
        }
        let inside: ColumnSet = renaming.keys().copied().collect();
        let mut tables: Vec<_> = members.iter().map(|member| member.path.clone()).collect();
        tables.sort_by_cached_key(Path::sort_key);
        let mut summary = Self {
            tables,
            keys: ColumnSet::new(),
            calls: vec![AggregateCall::count_rows()],
        };

        let block = &grouping.input;
        let tests = block
            .conditions
            .iter()
            .filter(|test| equated_columns(test).is_none());
        let on = block.joins.iter().flat_map(|join| &join.on);
        let read = tests
            .chain(on)
            .chain(grouping.keys.iter().map(|(_, value)| value));
        let mut keys = ColumnSet::union_of(read.map(Expr::columns));
        let joined = equal_classes(
            summary
                .joins(shared)
                .iter()
                .flat_map(|on| on.iter().filter_map(equated_columns)),
        );
        for class in classes {
            let own = class.intersection(&inside);
            let renamed: ColumnSet = own.iter().map(|id| renaming[&id]).collect();
            if !class.is_subset(&inside) || !joined.iter().any(|class| renamed.is_subset(class)) {
                keys.union_with(&own);
            }
        }
        let rename = |expr: &Expr| {
            expr.substitute(&mut |id| Some(columns(shared).expr(*renaming.get(&id)?)))
        };
        let is_storable = |expr: &Expr| {
            expr.columns().is_subset(&inside) && expr.volatility() == Volatility::Immutable
        };
        for (_, call) in &grouping.calls {
            // A filter is a condition, whose constants the next query may change.
            keys.union_with(&ColumnSet::union_of(call.filter.iter().map(Expr::columns)));
            if !is_splittable(call) || !call.args.iter().all(is_storable) {
                keys.union_with(&ColumnSet::union_of(call.args.iter().map(Expr::columns)));
                continue;
            }
            let call = call.clone().with_filter(None).map_exprs(rename);
            match call.function {
                AggregateFunction::Avg => summary.add_calls(&sum_and_count(&call)),
                _ => summary.add_calls(&[call]),
            }
        }
        summary.keys = keys
            .iter()
            .filter_map(|id| renaming.get(&id).copied())
            .collect();
        // Of columns that the summary's joins make equal, one is enough.
        for class in &joined {
            let repeats: Vec<_> = class.intersection(&summary.keys).iter().skip(1).collect();
            summary.keys = summary.keys.difference(&repeats.into_iter().collect());
        }
        summary
    }

    fn add_calls(&mut self, calls: &[AggregateCall]) {
        for call in calls {
            let mut call = call.clone();
            if call.function == AggregateFunction::Sum {
                call.data_type = sum_type(&call);
            }
            if !self.calls.contains(&call) {
                self.calls.push(call);
            }
        }
    }

    /// The least summary that serves what either does. They have the same tables.
    pub fn merged(&self, other: &Self) -> Self {
        let mut both = self.clone();
        both.keys.union_with(&other.keys);
        both.add_calls(&other.calls);
        both
    }

    pub fn fact_table(&self) -> Option<&Table> {
        Some(&self.tables.first()?.table)
    }

    pub fn serves(&self, other: &Self) -> bool {
        other.keys.is_subset(&self.keys) && other.calls.iter().all(|call| self.calls.contains(call))
    }

    /// For each table, the conditions that join it to those before it.
    fn joins(&self, shared: &Cx) -> Vec<Conjuncts> {
        let column = |path: &Path, at| columns(shared).expr(path.column(shared, at));
        let on = |path: &Path| {
            let pairs = path
                .join
                .iter()
                .flat_map(|(before, on)| on.iter().map(move |pair| (before, pair)));
            pairs
                .map(|(before, &(a, b))| Expr::equal(column(before, a), column(path, b)))
                .collect()
        };
        self.tables.iter().map(on).collect()
    }

    /// The query, and for each key the column of a table that it is.
    pub fn query(&self, shared: &Cx) -> Option<(Query, Vec<(Table, usize)>)> {
        let (known, joins) = (columns(shared), self.joins(shared));
        let args = self
            .calls
            .iter()
            .flat_map(|call| call.exprs())
            .map(Expr::columns);
        let read = ColumnSet::union_of(
            args.chain(joins.iter().map(Conjuncts::columns))
                .chain([&self.keys]),
        );
        let (mut plan, mut named, mut origins) = (None::<Plan>, Vec::new(), Vec::new());
        for (path, on) in self.tables.iter().zip(joins) {
            let all = (0..path.table.columns().len()).map(|position| ScanColumn {
                id: path.column(shared, position),
                position,
            });
            let own: Vec<_> = all.filter(|column| read.contains(column.id)).collect();
            for key in own.iter().filter(|column| self.keys.contains(column.id)) {
                named.push((key.id, known.name(key.id).to_string()));
                origins.push((path.table.clone(), key.position));
            }
            let scan = shared.add(Scan::new(path.table.clone(), own.into()), []);
            let join = |left| shared.add(Join::new(JoinKind::Inner, on), [left, scan]);
            plan = Some(plan.map_or(scan, join));
        }
        let calls = self.calls.iter().map(|call| {
            let subject = call
                .args
                .first()
                .and_then(Expr::as_column)
                .map(|id| format!("_{}", known.name(id)));
            let name = format!("{}{}", call.function.name(), subject.unwrap_or_default());
            let id = known.intern(call.clone(), &*name, call.data_type);
            named.push((id, name));
            (id, call.clone())
        });
        let plan = shared.add(Aggregate::new(self.keys.clone(), calls.collect()), [plan?]);
        let mut counts = FxHashMap::<String, usize>::default();
        let distinct_names = named.into_iter().map(|(id, mut name)| {
            while let count @ 2.. = *counts
                .entry(name.to_lowercase())
                .and_modify(|count| *count += 1)
                .or_insert(1)
            {
                name = format!("{name}_{count}");
            }
            (id, name.into())
        });
        Some((
            Query::new(plan, distinct_names.collect(), SortOrder::default()),
            origins,
        ))
    }
}

/// The type that SQL gives a sum, which as a part of an average has that of the average.
fn sum_type(sum: &AggregateCall) -> crate::scalar::DataType {
    use crate::scalar::DataType::{BigInt, Integer, SmallInt};
    match sum.args.first().map(Expr::data_type) {
        Some(SmallInt | Integer) => BigInt,
        _ => sum.data_type,
    }
}

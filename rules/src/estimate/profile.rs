//! What is estimated of the values in one column.

use planner_runtime::{AnyNode, Cx, Metadata, Plan};
use smallvec::SmallVec;

use super::region::EstimatedRegion;
use super::{RowCount, heard, rows, selectivity, share};
use crate::algebra::{
    Aggregate, Filter, GroupingSets, Intersect, Join, OutputColumns, Project, RecursiveUnion, Scan,
    SetOp, Union, Values,
};
use crate::properties::carried_columns;
use crate::scalar::{AggregateFunction, ArithmeticOp, DataType, Expr, ExprKind, Value};
use crate::{ColumnId, columns};

const DAYS_A_YEAR: f64 = 365.25;

/// The profile of a column, or `None` for an outer reference, which acts as a constant.
pub(super) type Lookup<'a> = &'a dyn Fn(ColumnId) -> Option<Profile>;

#[derive(Clone, Copy, Debug)]
pub(super) struct Profile {
    /// The values that are left.
    pub distinct: f64,
    /// The values that they are drawn from. Only a condition on the column itself lowers it.
    pub domain: f64,
    /// Whether the counts rest on statistics or a key.
    pub measured: bool,
    /// The share of the rows that hold NULL.
    pub nulls: f64,
    pub range: Option<(f64, f64)>,
    /// Names the table that the column comes from, by the first column of its scan.
    pub source: Option<ColumnId>,
    /// The rows of that table.
    pub source_rows: f64,
    /// How many of them are left.
    pub live_rows: f64,
}

impl Profile {
    /// A column of which nothing is known, in so many rows.
    pub fn unknown(rows: f64) -> Self {
        Self {
            distinct: rows,
            domain: rows.max(1.0),
            measured: false,
            nulls: 0.0,
            range: None,
            source: None,
            source_rows: rows,
            live_rows: rows,
        }
    }

    fn counted(distinct: f64) -> Self {
        Self {
            measured: true,
            ..Self::unknown(distinct)
        }
    }

    /// The column after a random share `kept` of its `rows` rows is kept.
    pub fn thinned(self, rows: f64, kept: f64) -> Self {
        let survivors = |values: f64| match kept < 1.0 && values > 0.0 {
            true => values * at_least_once(kept, (rows / values).max(1.0)),
            false => values,
        };
        Self {
            distinct: survivors(self.distinct),
            live_rows: survivors(self.live_rows),
            ..self
        }
    }

    /// Whether nearly every row of the source has a value of its own.
    pub fn is_key_like(&self) -> bool {
        self.distinct >= 0.9 * self.live_rows
    }
}

/// The chance that one of `tries` tries succeeds.
pub(super) fn at_least_once(chance: f64, tries: f64) -> f64 {
    if tries <= 1.0 {
        chance * tries
    } else {
        -(tries * (-chance).ln_1p()).exp_m1()
    }
}

/// The combinations of some columns. Those of one table have no more than it has rows left.
pub(super) fn combinations(profiles: impl Iterator<Item = Profile>) -> f64 {
    let mut tables = SmallVec::<[(Option<ColumnId>, f64, f64); 4]>::new();
    for profile in profiles {
        let values = match profile.measured {
            true => profile.distinct + f64::from(profile.nulls > 0.0),
            false => profile
                .distinct
                .min(selectivity::values_to_pick_from(&profile)),
        };
        let same = tables
            .iter_mut()
            .find(|(source, ..)| source.is_some() && *source == profile.source);
        match same {
            Some((_, product, rows)) => {
                *rows = rows.min(profile.live_rows);
                *product = rows.min(*product * values.max(1.0));
            }
            None => tables.push((profile.source, values, profile.live_rows)),
        }
    }
    tables
        .iter()
        .map(|(_, product, rows)| product.min(*rows).max(1.0))
        .product()
}

pub(super) fn in_plan(cx: &Cx, plan: Plan, column: ColumnId) -> Option<Profile> {
    let is_output = cx.ask(plan, OutputColumns).contains(column);
    is_output.then(|| cx.ask(plan, ProfileOf(column)))
}

/// The profile of a column that the plan outputs.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct ProfileOf(pub ColumnId);

impl Metadata for ProfileOf {
    type Answer = Profile;

    fn fallback(&self, cx: &Cx, plan: Plan) -> Profile {
        heard::profile(cx, plan, self.0, derived(cx, plan, self.0))
    }
}

/// The profile that follows from the plan's operator and its inputs.
pub(super) fn derived(cx: &Cx, plan: Plan, column: ColumnId) -> Profile {
    let node = cx.original(plan);
    let rows = cx.ask(plan, RowCount);
    let found = if let Some(scan) = node.get::<Scan>() {
        of_scan(&scan, column)
    } else if let Some(project) = node.get::<Project>() {
        let definition = project.items.definition(column);
        definition.and_then(|expr| of_expr(expr, &|read| in_plan(cx, project.input(0), read)))
    } else if let Some(region) = joined(cx, node) {
        region.profile(cx, column, rows)
    } else if let Some(filter) = node.get::<Filter>() {
        let (input, before) = (filter.input(0), cx.ask(filter.input(0), RowCount));
        let (profile, own) =
            selectivity::narrowed(column, cx.ask(input, ProfileOf(column)), &filter.predicate);
        Some(profile.thinned(before * own, share(rows, before * own)))
    } else if is_total(node, column) {
        Some(Profile::counted(rows))
    } else if let Some(values) = node.get::<Values>() {
        of_values(&values, column)
    } else if node
        .class()
        .is_a(<SetOp as planner_runtime::Operator>::class())
    {
        of_set_operation(cx, node, column)
    } else if let Some(union) = node.get::<RecursiveUnion>() {
        // Later rounds may give any other column values that the seed lacks.
        let is_carried = carried_columns(cx, &union.input(1), &union.round).contains(column);
        is_carried.then(|| passed_on(cx, node, column)).flatten()
    } else {
        passed_on(cx, node, column)
    };
    let profile = found.unwrap_or_else(|| match columns(cx).data_type(column) {
        DataType::Boolean => Profile::counted(2.0),
        _ => Profile::unknown(rows),
    });
    Profile {
        distinct: profile.distinct.min(rows),
        live_rows: profile.live_rows.min(rows),
        ..profile
    }
}

pub(super) fn joined(cx: &Cx, node: AnyNode<'_>) -> Option<std::rc::Rc<super::RegionEstimate>> {
    let may_be_region = node.get::<Join>().is_some() || node.get::<Filter>().is_some();
    may_be_region.then(|| cx.ask(node.plan(), EstimatedRegion))?
}

/// Sums and averages of different groups are rarely equal, and refer to no other column.
fn is_total(node: AnyNode<'_>, column: ColumnId) -> bool {
    node.get::<Aggregate>().is_some_and(|aggregate| {
        aggregate.calls.iter().any(|(id, call)| {
            *id == column
                && matches!(
                    call.function,
                    AggregateFunction::Sum | AggregateFunction::Avg
                )
        })
    })
}

fn passed_on(cx: &Cx, node: AnyNode<'_>, mut column: ColumnId) -> Option<Profile> {
    if let Some(sets) = node.get::<GroupingSets>() {
        column = sets.keys.iter().find(|key| key.output == column)?.input;
    }
    node.inputs()
        .iter()
        .find_map(|&input| in_plan(cx, input, column))
}

fn of_scan(scan: &Scan, column: ColumnId) -> Option<Profile> {
    let (table, position) = (&scan.table, scan.columns.position_of(column)?);
    let (rows, statistics) = (rows::of_table(table), table.statistics().column(position));
    let number =
        |value: &Option<Value>| value.as_ref()?.to_f64().filter(|number| number.is_finite());
    let range = number(&statistics.min)
        .zip(number(&statistics.max))
        .filter(|(min, max)| min <= max);
    let nulls = statistics
        .nulls
        .filter(|&nulls| nulls > 0.0)
        .map_or(0.0, |nulls| share(nulls, rows));
    // A key is certain, and its count may be stale.
    let is_key = table.keys().iter().any(|key| key[..] == [position]);
    let distinct = statistics
        .distinct
        .filter(|&count| count >= 0.0 && !is_key)
        .or_else(|| match table.columns().get(position)?.data_type {
            _ if is_key => Some(rows * (1.0 - nulls)),
            DataType::Boolean => Some(2.0),
            kind if kind.is_integer() || kind == DataType::Date => {
                range.map(|(min, max)| max - min + 1.0)
            }
            _ => None,
        });
    let values = distinct.map_or(rows, |distinct| distinct.min(rows));
    Some(Profile {
        distinct: values,
        domain: values.max(1.0),
        measured: distinct.is_some(),
        nulls,
        range,
        source: scan.columns.first().map(|first| first.id),
        source_rows: rows,
        live_rows: rows,
    })
}

fn of_values(values: &Values, column: ColumnId) -> Option<Profile> {
    let position = values.columns.iter().position(|&id| id == column)?;
    let cells = values.rows.iter().filter_map(|row| row.get(position));
    let distinct: rustc_hash::FxHashSet<_> = cells.collect();
    Some(Profile::counted(distinct.len() as f64))
}

/// The branches of a union are taken to draw from the same values, unless each has just one.
fn of_set_operation(cx: &Cx, node: AnyNode<'_>, column: ColumnId) -> Option<Profile> {
    let mut profiles = node
        .inputs()
        .iter()
        .map(|&input| cx.ask(input, ProfileOf(column)));
    let merged = if node.get::<Union>().is_some() {
        let mut constants = 0.0;
        let profiles = profiles.inspect(|profile| constants += f64::from(profile.domain <= 1.0));
        let widest = profiles.reduce(|a, b| {
            let domain = a.domain.max(b.domain);
            Profile {
                distinct: (a.distinct + b.distinct).min(domain),
                domain,
                measured: a.measured && b.measured,
                nulls: a.nulls.max(b.nulls),
                range: a
                    .range
                    .zip(b.range)
                    .map(|(a, b)| (a.0.min(b.0), a.1.max(b.1))),
                source: None,
                source_rows: a.source_rows + b.source_rows,
                live_rows: a.live_rows + b.live_rows,
            }
        })?;
        Profile {
            distinct: widest.distinct.max(constants),
            domain: widest.domain.max(constants),
            ..widest
        }
    } else if node.get::<Intersect>().is_some() {
        profiles.min_by(|a, b| a.distinct.total_cmp(&b.distinct))?
    } else {
        profiles.next()?
    };
    Some(merged)
}

/// The profile of an expression, or `None` if it is the same in every row and not a literal.
pub(super) fn of_expr(expr: &Expr, lookup: Lookup<'_>) -> Option<Profile> {
    let number = |expr: &Expr| expr.as_literal()?.to_f64();
    let with_range = |input: &Expr, map: &dyn Fn((f64, f64)) -> Option<(f64, f64)>| {
        let profile = of_expr(input, lookup)?;
        Some(Profile {
            range: profile.range.and_then(map),
            ..profile
        })
    };
    match (expr.kind(), expr.inputs()) {
        (ExprKind::Column(column), _) => lookup(*column),
        (ExprKind::Literal(value), _) => Some(Profile {
            nulls: f64::from(value.is_null()),
            range: value
                .to_f64()
                .filter(|number| number.is_finite())
                .map(|number| (number, number)),
            ..Profile::counted(1.0)
        }),
        (ExprKind::Cast, [input]) => with_range(input, &|range| {
            (!expr.data_type().is_text()).then_some(range)
        }),
        (
            ExprKind::Arithmetic(op @ (ArithmeticOp::Add | ArithmeticOp::Subtract)),
            [input, offset],
        ) if let Some(offset) = number(offset).filter(|offset| offset.is_finite()) => {
            let offset = if *op == ArithmeticOp::Add {
                offset
            } else {
                -offset
            };
            with_range(input, &|(min, max)| Some((min + offset, max + offset)))
        }
        (ExprKind::Call(function), [field, input]) if function.name() == "extract" => {
            let (profile, field) = (
                of_expr(input, lookup)?,
                field.as_literal().and_then(Value::as_text),
            );
            let range = match field {
                Some("year") => profile.range.map(|(min, max)| (year_of(min), year_of(max))),
                Some("quarter") => Some((1.0, 4.0)),
                Some("month") => Some((1.0, 12.0)),
                Some("day") => Some((1.0, 31.0)),
                _ => None,
            };
            let domain = range.map_or(profile.domain.sqrt(), |(min, max)| max - min + 1.0);
            Some(with_domain(profile, domain, range))
        }
        (kind, inputs) => {
            let varying = inputs.iter().filter(|input| !input.columns().is_empty());
            let profiles = varying.filter_map(|input| of_expr(input, lookup));
            let widest = profiles.max_by(|a, b| a.domain.total_cmp(&b.domain))?;
            let domain = match kind {
                _ if expr.data_type() == DataType::Boolean => 2.0,
                ExprKind::Case if has_literal_results(inputs) => (inputs.len() / 2 + 1) as f64,
                ExprKind::Arithmetic(ArithmeticOp::Remainder) => inputs
                    .last()
                    .and_then(number)
                    .map_or(widest.domain, f64::abs),
                // Most functions map many values to one.
                ExprKind::Call(_) => widest.domain.sqrt(),
                _ => widest.domain,
            };
            Some(with_domain(widest, domain, None))
        }
    }
}

fn with_domain(profile: Profile, domain: f64, range: Option<(f64, f64)>) -> Profile {
    let domain = domain.min(profile.domain).max(1.0);
    Profile {
        distinct: profile.distinct.min(domain),
        domain,
        range,
        ..profile
    }
}

fn year_of(day: f64) -> f64 {
    // The calendar has dropped 15 leap days since the year 1.
    ((day + 14.5) / DAYS_A_YEAR).floor() + 1.0
}

fn has_literal_results(case: &[Expr]) -> bool {
    case.chunks(2)
        .filter_map(<[Expr]>::last)
        .all(|result| result.as_literal().is_some())
}

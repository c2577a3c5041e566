//! Aggregates, grouping sets and windows.

use planner_runtime::Plan;
use rules::algebra::{Aggregate, AggregateCalls, FreeColumns, GroupingSets, Window};
use rules::properties::Effects;
use rules::scalar::types::Jsonb;
use rules::scalar::{
    AggregateCall, DataType, Expr, Frame, FrameBound, FrameExclusion, FrameUnits, Value,
    WindowCall, WindowFunction,
};
use rules::{ColumnId, ColumnSet};

use super::select::{Column, Columns, Select, Stage, sort_keys};
use super::{Feature, Scope, Written, postgres};

/// `GROUPING` gives a 32-bit mask.
const MAX_GROUPING_KEYS: usize = 31;

impl Scope<'_> {
    /// Whether equal values of a column can be told apart, as `1.0` and `1.00` can. Engines move
    /// conditions below a grouping by such a column all the same, unless it is fenced.
    pub(super) fn has_spellings(&self, id: ColumnId) -> bool {
        let own = self.type_of(id);
        let own = own.element().unwrap_or(own);
        [
            DataType::DECIMAL,
            DataType::Double,
            DataType::Interval,
            DataType::of::<Jsonb>(),
        ]
        .contains(&own)
    }

    /// The input of some calls. SQL gives a call that reads only outer columns to the outer query, so
    /// those become columns of the input.
    fn grouped_input(
        &self,
        input: Plan,
        keys: &ColumnSet,
        calls: &AggregateCalls,
    ) -> Written<Select> {
        let mut select = self.select(input, &keys.union(&calls.columns()))?;
        let mut can_stay = matches!(select.stage, Stage::Plain | Stage::Projected)
            && select.columns.values().all(|column| column.is_repeatable);
        for (_, call) in calls {
            let read = ColumnSet::union_of(call.exprs().map(Expr::columns));
            if !self.reads_any(&read, &select.columns) {
                for id in &read {
                    let outer = Column::once(self.with(&select.columns).column(id)?);
                    select.columns.insert(id, outer);
                    can_stay = false;
                }
            }
        }
        Ok(self.nested_unless(can_stay, select))
    }

    /// Groups by `keys`, each of which is an output and the input column that it comes from.
    fn grouped(
        &self,
        mut select: Select,
        keys: &[(ColumnId, ColumnId)],
        calls: &AggregateCalls,
    ) -> Written<Select> {
        if keys.is_empty() && calls.is_empty() {
            return Ok(Select {
                stage: Stage::Sealed,
                ..Select::default()
            });
        }
        let row = std::mem::take(&mut select.columns);
        let scope = self.with(&row);
        for &(output, input) in keys {
            let sql = scope.column(input)?;
            select
                .keys
                .push(self.dialect().equated(sql.clone(), self.type_of(input)));
            select.columns.insert(output, Column::repeatable(sql));
        }
        select.stage = Stage::Grouped;
        for (id, call) in calls {
            let column = Column {
                sql: self.dialect().aggregate(call, "", &scope)?,
                is_repeatable: !call.is_volatile(),
            };
            // A projection would repeat the first kind, and drop the second.
            if call.is_volatile() || call.data_type == DataType::Null {
                select.stage = Stage::Sealed;
            }
            select.columns.insert(*id, column);
        }
        select.needs_fence = keys.iter().any(|key| self.has_spellings(key.1));
        select.rounds.clear();
        Ok(select)
    }

    pub(super) fn aggregate(
        &self,
        input: Plan,
        aggregate: &Aggregate,
        needed: &ColumnSet,
    ) -> Written<Select> {
        let calls = needed_calls(&aggregate.calls, needed);
        let select = self.grouped_input(input, &aggregate.keys, &calls)?;
        let keys: Vec<_> = aggregate.keys.iter().map(|id| (id, id)).collect();
        self.grouped(select, &keys, &calls)
    }

    pub(super) fn grouping_sets(
        &self,
        input: Plan,
        sets: &GroupingSets,
        needed: &ColumnSet,
    ) -> Written<Select> {
        let calls = needed_calls(&sets.calls, needed);
        let inputs: ColumnSet = sets.keys.iter().map(|key| key.input).collect();
        let select = self.grouped_input(input, &inputs, &calls)?;
        let used = ColumnSet::union_of(&sets.sets);
        let keys = sets.keys.iter().filter(|key| used.contains(key.output));
        let keys: Vec<_> = keys.map(|key| (key.output, key.input)).collect();
        // `GROUPING` tells apart neither equal sets nor keys with one text.
        let texts = keys
            .iter()
            .filter_map(|key| Some(&select.columns.get(&key.1)?.sql));
        let has_syntax = self.dialect().supports(Feature::GroupingSets)
            && (1..=MAX_GROUPING_KEYS).contains(&keys.len())
            && are_distinct(sets.sets.iter())
            && are_distinct(texts);
        if !has_syntax {
            return self.sets_by_union(input, select, sets, &calls);
        }
        // An engine could take a part of a computed key for another key.
        let mut select = self.nested_unless(select.stage == Stage::Plain, select);
        select = self.grouped(select, &keys, &calls)?;
        let (mut lists, mut index) = (Vec::new(), String::new());
        for (position, set) in sets.sets.iter().enumerate() {
            let members = keys
                .iter()
                .zip(&select.keys)
                .filter(|(key, _)| set.contains(key.0));
            let members: Vec<_> = members.map(|(_, sql)| &**sql).collect();
            lists.push(format!("({})", members.join(", ")));
            let mask = keys
                .iter()
                .fold(0, |mask, key| 2 * mask + u32::from(!set.contains(key.0)));
            index += &format!(" WHEN {mask} THEN {position}");
        }
        let index = format!("(CASE GROUPING({}){index} END)", select.keys.join(", "));
        select.columns.insert(sets.set_index, Column::once(index));
        select.keys = vec![format!("GROUPING SETS ({})", lists.join(", "))];
        self.pad_keys(&mut select.columns, sets)?;
        // PostgreSQL 15 confuses equal keys and moves conditions that it should not.
        (select.stage, select.needs_fence) = (Stage::Sealed, true);
        Ok(select)
    }

    fn sets_by_union(
        &self,
        input: Plan,
        mut rows: Select,
        sets: &GroupingSets,
        calls: &AggregateCalls,
    ) -> Written<Select> {
        let cx = self.cx();
        if cx.ask(input, FreeColumns).is_empty() && self.reads_only(input, calls) {
            let name = self.define(&rows);
            rows = self.reading(&name, rows.columns.keys().copied());
        } else if cx.ask(input, Effects).volatile {
            return self.refuse("grouping sets of a volatile, correlated subquery");
        }
        let mut branches = Vec::new();
        for (position, set) in (0..).zip(&sets.sets) {
            let keys = sets.keys.iter().filter(|key| set.contains(key.output));
            let keys: Vec<_> = keys.map(|key| (key.output, key.input)).collect();
            let mut branch = self.grouped(rows.clone(), &keys, calls)?;
            let index = self
                .dialect()
                .literal(&Value::Int(position), DataType::Integer)?;
            branch.columns.insert(sets.set_index, Column::once(index));
            self.pad_keys(&mut branch.columns, sets)?;
            branches.push(branch);
        }
        let mut select = self.combined("UNION ALL", &branches);
        if sets.keys.iter().any(|key| self.has_spellings(key.input)) {
            (select.stage, select.needs_fence) = (Stage::Sealed, true);
        }
        Ok(select)
    }

    fn reads_only(&self, input: Plan, calls: &AggregateCalls) -> bool {
        calls
            .columns()
            .is_subset(&self.cx().ask(input, rules::algebra::OutputColumns))
    }

    fn pad_keys(&self, columns: &mut Columns, sets: &GroupingSets) -> Written<()> {
        for key in &sets.keys {
            let null = self
                .dialect()
                .literal(&Value::Null, self.type_of(key.output))?;
            columns.entry(key.output).or_insert(Column::once(null));
        }
        Ok(())
    }

    pub(super) fn window(
        &self,
        input: Plan,
        window: &Window,
        needed: &ColumnSet,
    ) -> Written<Select> {
        let (sorted, args) = (window.order.columns(), window.calls.columns());
        let read = ColumnSet::union_of([needed, &window.partition, &sorted, &args]);
        let mut select = self.plain(input, &read)?;
        let (scope, mut clauses) = (self.with(&select.columns), Vec::new());
        let partition = window.partition.iter();
        let partition =
            partition.map(|id| Ok(self.dialect().equated(scope.column(id)?, self.type_of(id))));
        let partition = partition.collect::<Written<Vec<_>>>()?;
        if !partition.is_empty() {
            clauses.push(format!("PARTITION BY {}", partition.join(", ")));
        }
        let order = window.order.iter().map(|key| {
            let sql = self
                .dialect()
                .ordered(scope.column(key.column)?, self.type_of(key.column));
            Ok((sql, key.direction))
        });
        let order = order.collect::<Written<Vec<_>>>()?;
        if !order.is_empty() {
            clauses.push(format!("ORDER BY {}", sort_keys(&order)));
        }
        let calls = window.calls.iter().filter(|(id, _)| needed.contains(*id));
        let calls = calls.map(|(id, call)| {
            let frame = scope.frame(call, !order.is_empty())?;
            let over = clauses
                .iter()
                .cloned()
                .chain(frame)
                .collect::<Vec<_>>()
                .join(" ");
            Ok((
                *id,
                Column::once(scope.window_call(call, &format!(" OVER ({over})"))?),
            ))
        });
        let calls = calls.collect::<Written<Vec<_>>>()?;
        select.columns.extend(calls);
        select.stage = Stage::Sealed;
        select.needs_fence = window.partition.iter().any(|id| self.has_spellings(id));
        select.rounds.clear();
        Ok(select)
    }

    fn window_call(&self, call: &WindowCall, over: &str) -> Written {
        use WindowFunction as F;
        if call.distinct && !self.dialect().supports(Feature::DistinctInWindow) {
            return self.refuse("DISTINCT in a window function");
        }
        if let Some(aggregate) = call.as_aggregate() {
            return self.dialect().aggregate(&aggregate, over, self);
        }
        let arg = |(position, arg): (usize, &Expr)| match (&call.function, position) {
            (F::Ntile, 0) | (F::Lag | F::Lead | F::NthValue, 1) => {
                self.sql(&postgres::narrowed(arg))
            }
            // An engine may round the default to the scale of the value.
            (F::Lag | F::Lead, _)
                if call.args.len() == 3 && call.data_type == DataType::DECIMAL =>
            {
                self.dialect().typed(&self.sql(arg)?, DataType::DECIMAL)
            }
            _ => postgres::argument(arg, self),
        };
        let args = call
            .args
            .iter()
            .enumerate()
            .map(arg)
            .collect::<Written<Vec<_>>>()?;
        Ok(format!(
            "{}({}){over}",
            call.function.name(),
            args.join(", ")
        ))
    }

    fn frame(&self, call: &WindowCall, is_ordered: bool) -> Written<Option<String>> {
        let frame = &call.frame;
        if !call.function.uses_frame() || *frame == Frame::default() {
            return Ok(None);
        }
        let bound = |bound: &FrameBound, computed: &Option<Expr>| {
            let (offset, way) = match bound {
                FrameBound::UnboundedPreceding => return Ok("UNBOUNDED PRECEDING".to_owned()),
                FrameBound::UnboundedFollowing => return Ok("UNBOUNDED FOLLOWING".to_owned()),
                FrameBound::CurrentRow => return Ok("CURRENT ROW".to_owned()),
                FrameBound::Preceding(offset) => (offset, "PRECEDING"),
                FrameBound::Following(offset) => (offset, "FOLLOWING"),
            };
            let offset = computed
                .clone()
                .unwrap_or_else(|| Expr::literal(offset.clone()));
            Ok(format!("{} {way}", self.sql(&offset)?))
        };
        let units = match frame.units {
            FrameUnits::Groups if !is_ordered => {
                return self.refuse("a GROUPS frame without an order");
            }
            FrameUnits::Groups => "GROUPS",
            FrameUnits::Range => "RANGE",
            FrameUnits::Rows => "ROWS",
        };
        let [start, end] = &frame.computed;
        let (start, end) = (bound(&frame.start, start)?, bound(&frame.end, end)?);
        let exclusion = match frame.exclusion {
            FrameExclusion::NoOthers => String::new(),
            other => format!(" EXCLUDE {other}"),
        };
        Ok(Some(format!(
            "{units} BETWEEN {start} AND {end}{exclusion}"
        )))
    }
}

fn needed_calls(calls: &AggregateCalls, needed: &ColumnSet) -> AggregateCalls {
    let is_needed = |(id, _): &&(ColumnId, AggregateCall)| needed.contains(*id);
    calls.iter().filter(is_needed).cloned().collect()
}

fn are_distinct<T: Eq + std::hash::Hash>(mut items: impl Iterator<Item = T>) -> bool {
    let mut seen = rustc_hash::FxHashSet::default();
    items.all(|item| seen.insert(item))
}

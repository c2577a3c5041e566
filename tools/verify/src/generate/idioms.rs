//! Plans that people often write, and that chance seldom gives: repeated subplans, subqueries over one
//! table, nested unions, bands, pages and the first rows of groups.

use planner_runtime::{Class, Operator, Plan};
use rules::algebra::{
    Aggregate, Apply, Filter, FreeColumns, Join, JoinKind, Limit, Project, SortKey, Union, Window,
};
use rules::catalog::Table;
use rules::properties::Effects;
use rules::scalar::{
    AggregateFunction, CompareOp, Conjuncts, DataType, Expr, Functions, WindowFunction, check,
};
use rules::sharing::Share;
use rules::{ColumnId, ColumnSet, columns};

use super::Generator;

impl Generator<'_> {
    /// At times, a plan with an operator of this class near its root, in place of a random one.
    pub(super) fn idiom(&mut self, class: &Class) -> Option<Plan> {
        let idioms: &[fn(&mut Self) -> Option<Plan>] = if class == Join::class() {
            &[Self::twins, Self::band, Self::totals, Self::groups]
        } else if class == Apply::class() && self.is_plain() {
            &[Self::lateral_chain]
        } else if class == Filter::class() {
            &[Self::first_of_groups]
        } else if class == Aggregate::class() {
            &[Self::extremes]
        } else if class == Limit::class() {
            &[Self::page]
        } else if class == Union::class() && self.slot.wanted.is_none() {
            &[Self::nested_unions]
        } else {
            return None;
        };
        self.one_in(16).then(|| self.choose(idioms)?(self))?
    }

    pub(super) fn share(&mut self) -> Option<Plan> {
        let input = self.input(0)?;
        let items = self.renaming(input).items;
        Some(self.cx.add(Share::new(items, self.one_in(2)), [input]))
    }

    fn renaming(&self, plan: Plan) -> Project {
        let (known, own) = (columns(self.cx), self.outputs(plan).into_iter());
        Project::new(
            own.map(|id| (known.fresh_copy(id), known.expr(id)))
                .collect(),
        )
    }

    fn nested_unions(&mut self) -> Option<Plan> {
        let mut plan = self.input(0)?;
        for _ in 0..3 {
            if self.one_in(3) {
                plan = self.cx.add(self.renaming(plan), [plan]);
            }
            let ids = self.outputs(plan);
            let other = self.input_with(1, Some(ids.clone()))?;
            let union = Union::new(self.one_in(2), ids.into());
            plan = self.cx.add(union, [plan, other]);
        }
        Some(plan)
    }

    fn any_kind(&mut self) -> JoinKind {
        use JoinKind::{Anti, Full, Inner, Left, Semi};
        self.one_of([(4, Inner), (2, Left), (1, Semi), (1, Anti), (1, Full)])
    }

    pub(super) fn at_times_filtered(&mut self, plan: Plan) -> Plan {
        match self.one_in(2) {
            true => {
                let predicate = self.predicate(&self.outputs(plan));
                self.cx.add(Filter::new(predicate), [plan])
            }
            false => plan,
        }
    }

    fn twins(&mut self) -> Option<Plan> {
        let (cx, plan) = (self.cx, self.input(0)?);
        (cx.ask(plan, Effects).is_repeatable() && cx.ask(plan, FreeColumns).is_empty())
            .then_some(())?;
        let twins = [(); 2].map(|()| self.at_times_filtered(cx.add(self.renaming(plan), [plan])));
        let on = self.join_condition(&self.outputs(twins[0]), &self.outputs(twins[1]));
        Some(cx.add(Join::new(self.any_kind(), on), twins))
    }

    fn inequality(&mut self) -> CompareOp {
        use CompareOp::{Gt, GtEq, Lt, LtEq};
        self.one_of([(3, LtEq), (3, GtEq), (1, Lt), (1, Gt)])
    }

    fn band(&mut self) -> Option<Plan> {
        let inputs = [self.input(0)?, self.input(1)?];
        let scopes = inputs.map(|input| self.outputs(input));
        let value = |this: &mut Self, side: usize| {
            let depth = this.weighted(&[4, 1]);
            this.value_of(DataType::Integer, &scopes[side], depth)
        };
        let first = [value(self, 0), value(self, 1)];
        let mut second = first.clone();
        match self.weighted(&[2, 1, 1]) {
            0 => {}
            side => second[side - 1] = value(self, side - 1),
        }
        let on = [first, second].map(|[a, b]| match self.one_in(3) {
            true => check::compare(self.inequality(), b, a).ok(),
            false => check::compare(self.inequality(), a, b).ok(),
        });
        let on = on.into_iter().collect::<Option<_>>()?;
        Some(self.cx.add(Join::new(self.any_kind(), on), inputs))
    }

    pub(super) fn whole_table(&mut self, table: &Table) -> (Plan, Vec<ColumnId>) {
        let scan = self.scan_of(table, 0..table.columns().len());
        (scan, self.outputs(scan))
    }

    /// An aggregate over some rows of `table`, by the column at `key`.
    fn summary(&mut self, table: &Table, key: Option<usize>) -> (Plan, Option<ColumnId>) {
        let (scan, own) = self.whole_table(table);
        let (rows, key) = (self.at_times_filtered(scan), key.map(|at| own[at]));
        let aggregate = Aggregate::new(key.into_iter().collect(), self.aggregate_calls(&own));
        (self.cx.add(aggregate, [rows]), key)
    }

    fn totals(&mut self) -> Option<Plan> {
        let (cx, table) = (self.cx, self.table()?);
        let total = |this: &mut Self| {
            let (total, _) = this.summary(&table, None);
            let item = this
                .one_in(3)
                .then(|| this.expression(&this.outputs(total)));
            item.map_or(total, |item| {
                let id = columns(cx).fresh("item", item.data_type());
                cx.add(Project::new([(id, item)].into()), [total])
            })
        };
        let mut first = total(self);
        if self.one_in(2) {
            first = self.joined(first)?;
        }
        let second = total(self);
        let on = self.join_condition(&self.outputs(first), &self.outputs(second));
        let on = if self.one_in(2) {
            on
        } else {
            Conjuncts::empty()
        };
        Some(cx.add(Join::new(JoinKind::Inner, on), [first, second]))
    }

    /// `left`, joined to a table.
    fn joined(&mut self, left: Plan) -> Option<Plan> {
        let table = self.table()?;
        let (right, own) = self.whole_table(&table);
        let on = self.join_condition(&self.outputs(left), &own);
        Some(self.cx.add(Join::new(self.any_kind(), on), [left, right]))
    }

    fn groups(&mut self) -> Option<Plan> {
        let (mut plan, table) = (self.input(0)?, self.table()?);
        let scope = self.outputs(plan);
        let mut key = self.below(table.columns().len());
        let mut value = self.value_of(table.columns()[key].data_type, &scope, 0);
        let mut op = self.one_of([(7, CompareOp::Eq), (1, CompareOp::Lt)]);
        for is_first in [true, false] {
            let (groups, own) = self.summary(&table, Some(key));
            let on = check::compare(op, value.clone(), columns(self.cx).expr(own?)).ok()?;
            let join = Join::new(JoinKind::Left, [on].into_iter().collect());
            plan = self.cx.add(join, [plan, groups]);
            match self.weighted(&[8, 2, 1, 1, 1]) {
                _ if !is_first => {}
                1 => plan = self.joined(plan)?,
                2 => key = self.below(table.columns().len()),
                3 => value = self.value_of(value.data_type(), &self.outputs(plan), 0),
                4 => op = self.inequality(),
                _ => {}
            }
        }
        Some(plan)
    }

    /// The columns of a key or an index of the table that `own` are read from.
    fn access_path(&mut self, table: &Table, own: &[ColumnId]) -> Option<Vec<SortKey>> {
        let ascending =
            |key: &Vec<usize>| key.iter().map(|&at| SortKey::ascending(own[at])).collect();
        let indexes = table.indexes().iter().map(|index| {
            let keys = index.columns.iter();
            keys.map(|&(at, way)| SortKey::new(own[at], way)).collect()
        });
        let paths: Vec<Vec<_>> = table.keys().iter().map(ascending).chain(indexes).collect();
        let (mut path, is_backward) = (self.choose(&paths)?, self.one_in(2));
        for key in &mut path {
            key.direction.descending ^= is_backward;
            key.direction.nulls_first ^= is_backward != self.one_in(6);
        }
        Some(path)
    }

    /// Some rows of a table by a key or an index, bounded by values of `scope`, and the rest of its order.
    fn range(&mut self, scope: &[ColumnId]) -> Option<(Plan, Vec<SortKey>)> {
        let (known, table) = (columns(self.cx), self.table()?);
        let (scan, own) = self.whole_table(&table);
        let mut path = self.access_path(&table, &own)?;
        let mut predicate = Vec::new();
        let compare = |this: &mut Self, op, key: &SortKey| {
            let (column, depth) = (known.expr(key.column), this.weighted(&[5, 1]));
            let value = this.value_of(column.data_type(), scope, depth);
            check::compare(op, column, value).ok()
        };
        let op = self.inequality();
        match (self.weighted(&[1, 2, 2, 1]), &path.clone()[..]) {
            (1, [first, ..]) => predicate.extend(compare(self, op, first)),
            (2, [first, rest @ ..]) => {
                predicate.extend(compare(self, CompareOp::Eq, first));
                let second = rest.first().filter(|_| self.one_in(2));
                predicate.extend(second.and_then(|second| compare(self, op, second)));
                path.remove(0);
            }
            (3, [first, second, ..]) => {
                let tie = compare(self, CompareOp::Eq, first)?;
                let [column, value] = tie.inputs() else {
                    return None;
                };
                let before = Expr::compare(CompareOp::Lt, column.clone(), value.clone());
                let later = Expr::and([tie, compare(self, op, second)?]);
                predicate.push(Expr::or([before, later]));
            }
            _ => {}
        }
        let filter = Filter::new(predicate.into_iter().collect());
        Some((self.cx.add(filter, [scan]), path))
    }

    fn page(&mut self) -> Option<Plan> {
        let (rows, order) = self.range(&self.outer.clone())?;
        Some(self.first_rows(rows, order))
    }

    fn first_rows(&mut self, rows: Plan, order: Vec<SortKey>) -> Plan {
        let (offset, fetch) = (self.weighted(&[4, 1]) as u64, 1 + self.below(2) as u64);
        let order = self.completed(rows, &order.into(), &ColumnSet::new());
        self.cx.add(Limit::new(order, offset, Some(fetch)), [rows])
    }

    fn extremes(&mut self) -> Option<Plan> {
        let (rows, order) = self.range(&self.outer.clone())?;
        self.ends(rows, order.first()?.column)
    }

    fn ends(&mut self, rows: Plan, column: ColumnId) -> Option<Plan> {
        use AggregateFunction::{Max, Min};
        let (known, functions) = (columns(self.cx), [Min, Max]);
        let functions = self.one_of([(2, &functions[..]), (1, &functions[1..])]);
        let call = |function: &AggregateFunction| {
            let call = check::aggregate(function.clone(), vec![known.expr(column)]).ok()?;
            Some((known.fresh(function.name(), call.data_type), call))
        };
        let calls = functions.iter().map(call).collect::<Option<_>>()?;
        Some(self.cx.add(Aggregate::new(ColumnSet::new(), calls), [rows]))
    }

    fn lateral_chain(&mut self) -> Option<Plan> {
        let mut plan = self.input(0)?;
        let mut scope = self.outputs(plan);
        for _ in 0..1 + self.weighted(&[1, 2]) {
            let (rows, order) = self.range(&scope)?;
            let step = match order.first() {
                Some(key) if self.one_in(2) => self.ends(rows, key.column)?,
                _ => self.first_rows(rows, order),
            };
            let kind = self.one_of([(2, JoinKind::Inner), (1, JoinKind::Left)]);
            let apply = Apply::new(kind, Conjuncts::empty());
            (plan, scope) = (self.cx.add(apply, [plan, step]), self.outputs(step));
        }
        Some(plan)
    }

    fn first_of_groups(&mut self) -> Option<Plan> {
        use WindowFunction::{CumeDist, DenseRank, Rank, RowNumber};
        let (known, table) = (columns(self.cx), self.table()?);
        let (rows, own) = self.whole_table(&table);
        let (partition, mut order) = (self.keys(&own), self.order(rows));
        if self.one_in(2) {
            order = self.completed(rows, &order, &partition);
        }
        let mut calls = Vec::new();
        for _ in 0..1 + self.weighted(&[1, 1]) {
            let function = self.one_of([(3, RowNumber), (3, Rank), (1, DenseRank), (1, CumeDist)]);
            let call = check::window(function, Vec::new()).ok()?;
            calls.push((known.fresh("place", call.data_type), call));
        }
        let ids: Vec<_> = calls.iter().map(|(id, _)| *id).chain([own[0]]).collect();
        let place = known.expr(ids[self.weighted(&[4, 1])]);
        let op = self.one_of([(3, CompareOp::LtEq), (1, CompareOp::Eq), (1, CompareOp::Gt)]);
        let test = check::compare(op, place.clone(), self.literal_like(&place)).ok()?;
        let window = Window::new(partition, order, calls.into());
        let filter = Filter::new([test].into_iter().collect());
        Some(self.cx.add(filter, [self.cx.add(window, [rows])]))
    }

    /// The day, the start of a period or the year of a time of `scope`, and a literal of that type.
    pub(super) fn part_of_time(&mut self, scope: &[ColumnId]) -> Option<[Expr; 2]> {
        let data_type = self.one_of([(2, DataType::Timestamp), (1, DataType::Date)]);
        let column = self.column(&self.columns_of(data_type, scope))?;
        let mut time = columns(self.cx).expr(column);
        if let Some(condition) = self.hazardous_condition(scope) {
            let other = self.literal_like(&time);
            time = check::case(vec![(condition, time)], Some(other)).ok()?;
        }
        let call = |name, unit: &str| {
            let args = vec![Expr::literal(unit), time.clone()];
            check::call(Functions::builtin().scalar(name)?, args).ok()
        };
        let part = match self.weighted(&[2, 3, 1]) {
            0 => check::cast(time.clone(), DataType::Date).ok()?,
            1 => call(
                "date_trunc",
                self.choose(&["day", "month", "year", "week", "hour"])?,
            )?,
            _ => {
                let year = Expr::literal(2023 + self.below(3) as i64);
                return Some([call("extract", "year")?, year]);
            }
        };
        let literal = self.literal_like(&part);
        Some([part, literal])
    }
}

//! Finds the way to write each operator, and writes the simple ones.
//!
//! Each method's `self` is the scope of the outer queries, and `needed` has the columns that are read
//! above. Others are left out.

use planner_runtime::{AnyNode, Class, Operator, Plan};
use rules::algebra::{
    Aggregate, Apply, Except, Filter, FreeColumns, FunctionScan, GroupingSets, Intersect, Join,
    Limit, MarkApply, MarkJoin, Project, RecursiveUnion, Scan, SetOp, SortKey, Union, Values,
    Window, WorkingTable,
};
use rules::paging::ComputedLimit;
use rules::physical::IndexScan;
use rules::scalar::{DataType, Expr, Value};
use rules::sharing::{Share, Spool};
use rules::{ColumnId, ColumnSet};

use super::joins::Sides;
use super::select::{Column, Columns, Select, Stage, chain, subquery};
use super::{Feature, Scope, StandardForm, Written};

const MAX_BYTES: usize = 16 << 20;

/// The logical operator that a physical one implements. A logical subclass may mean anything.
fn logical_class(node: AnyNode<'_>) -> Option<&'static Class> {
    std::iter::successors(Some(node.class()), |class| class.parent()).find(|own| !own.is_physical())
}

impl Scope<'_> {
    pub(super) fn select(&self, plan: Plan, needed: &ColumnSet) -> Written<Select> {
        let cx = self.cx();
        let mut select = cx.descend(|| match cx.ask(plan, StandardForm) {
            Some(standard) => self.select(standard, needed),
            None => self.operator(cx.original(plan), needed),
        })?;
        select.columns.retain(|id, _| needed.contains(*id));
        match select.bytes() <= MAX_BYTES {
            true => Ok(select),
            false => self.refuse("a statement of over 16 MB"),
        }
    }

    fn operator(&self, node: AnyNode<'_>, needed: &ColumnSet) -> Written<Select> {
        let (class, input) = (logical_class(node), node.inputs().first().copied());
        macro_rules! of {
            ($operator:ty) => {
                node.get::<$operator>()
                    .filter(|_| class == Some(<$operator>::class()))
            };
        }
        if let Some(scan) = of!(Scan) {
            let range = node.get::<IndexScan>().map(|scan| scan.range.clone());
            self.restricted(self.scan(&scan)?, range.as_deref().unwrap_or_default())
        } else if let Some(values) = of!(Values) {
            self.values(&values)
        } else if let Some(filter) = of!(Filter) {
            self.filter(filter.input(0), &filter.predicate, needed)
        } else if let Some(project) = of!(Project) {
            self.project(
                project.input(0),
                &project,
                node.get::<Spool>().is_some(),
                needed,
            )
        } else if let Some(share) = of!(Share) {
            self.project(share.input(0), &share, true, needed)
        } else if let Some(join) = of!(Join) {
            self.join(Sides::of(node, false), join.kind, &join.on, needed)
        } else if let Some(apply) = of!(Apply) {
            self.join(Sides::of(node, true), apply.kind, &apply.on, needed)
        } else if let Some(join) = of!(MarkJoin) {
            self.mark(
                Sides::of(node, false),
                [&join.on, &join.test],
                join.mark,
                needed,
            )
        } else if let Some(apply) = of!(MarkApply) {
            self.mark(
                Sides::of(node, true),
                [&apply.on, &apply.test],
                apply.mark,
                needed,
            )
        } else if let Some(aggregate) = of!(Aggregate) {
            self.aggregate(aggregate.input(0), &aggregate, needed)
        } else if let Some(sets) = of!(GroupingSets) {
            self.grouping_sets(sets.input(0), &sets, needed)
        } else if let Some(window) = of!(Window) {
            self.window(window.input(0), &window, needed)
        } else if let (Some(limit), Some(input)) = (of!(Limit), input) {
            let count = |rows: u64| Expr::literal(i64::try_from(rows).unwrap_or(i64::MAX));
            let offset = (limit.offset > 0).then(|| count(limit.offset));
            self.limit(
                input,
                &limit.order,
                [offset, limit.fetch.map(count)],
                needed,
            )
        } else if let (Some(limit), Some(input)) = (of!(ComputedLimit), input) {
            let given = |count: &Expr| count.as_literal() != Some(&Value::Null);
            let counts =
                [&limit.offset, &limit.fetch].map(|count| Some(count.clone()).filter(given));
            self.limit(input, &limit.order, counts, needed)
        } else if let Some(scan) = of!(FunctionScan) {
            self.function_scan(&scan, needed)
        } else if let Some(union) = of!(RecursiveUnion) {
            self.recursion([union.input(0), union.input(1)], &union)
        } else if let Some(working) = of!(WorkingTable) {
            self.working_table(&working)
        } else {
            let word = (of!(Union).map(|_| "UNION"))
                .or(of!(Intersect).map(|_| "INTERSECT"))
                .or(of!(Except).map(|_| "EXCEPT"));
            match word.zip(node.get::<SetOp>()) {
                Some((word, operation)) => self.set_operation(word, &operation, node.inputs()),
                None => {
                    let name = class.unwrap_or(node.class()).name();
                    self.refuse(format_args!("the operator {name}"))
                }
            }
        }
    }

    /// The plan as tables and conditions alone, to which anything can be added.
    pub(super) fn plain(&self, plan: Plan, needed: &ColumnSet) -> Written<Select> {
        let select = self.select(plan, needed)?;
        Ok(self.nested_unless(select.stage == Stage::Plain, select))
    }

    pub(super) fn nested_unless(&self, can_stay: bool, mut select: Select) -> Select {
        if can_stay {
            return select;
        }
        if select.needs_fence && select.limit.is_empty() {
            select.limit = self.dialect().limit(Some("0"), None);
        }
        self.reading(
            &subquery(&self.named(&select)),
            select.columns.keys().copied(),
        )
    }

    /// The text of a query whose columns have their [names](super::select::State::column_name).
    pub(super) fn named(&self, select: &Select) -> String {
        let item = |(id, column): (&ColumnId, &Column)| {
            format!("{} AS {}", column.sql, self.state.column_name(*id))
        };
        select.text(&select.columns.iter().map(item).collect::<Vec<_>>())
    }

    /// Reads a subquery or a `WITH` query whose columns are so named.
    pub(super) fn reading(&self, relation: &str, ids: impl Iterator<Item = ColumnId>) -> Select {
        let alias = self.state.name('t');
        Select {
            columns: self.columns_of(&alias, ids),
            from: format!("{relation} AS {alias}"),
            ..Select::default()
        }
    }

    pub(super) fn columns_of(&self, alias: &str, ids: impl Iterator<Item = ColumnId>) -> Columns {
        let column = |id| Column::repeatable(format!("{alias}.{}", self.state.column_name(id)));
        ids.map(|id| (id, column(id))).collect()
    }

    pub(super) fn filter(
        &self,
        input: Plan,
        predicate: &[Expr],
        needed: &ColumnSet,
    ) -> Written<Select> {
        let read = ColumnSet::union_of(predicate.iter().map(Expr::columns));
        self.restricted(self.select(input, &needed.union(&read))?, predicate)
    }

    /// Adds conditions.
    pub(super) fn restricted(&self, select: Select, predicate: &[Expr]) -> Written<Select> {
        if predicate.is_empty() {
            return Ok(select);
        }
        let is_having = select.stage == Stage::Grouped && !select.keys.is_empty();
        let is_having = is_having && !select.needs_fence;
        let mut select = self.nested_unless(is_having || select.stage == Stage::Plain, select);
        let clause = if is_having {
            &mut select.having
        } else {
            &mut select.conditions
        };
        self.with(&select.columns)
            .add_conditions(clause, predicate, &[])?;
        // Merged into a join, it would be tested for each pair.
        if predicate.iter().any(Expr::is_volatile) {
            (select.stage, select.needs_fence) = (Stage::Sealed, true);
        }
        Ok(select)
    }

    /// Adds to a clause, with what can fail last. Rows have also passed the conditions `elsewhere`.
    pub(super) fn add_conditions(
        &self,
        clause: &mut Vec<String>,
        more: &[Expr],
        elsewhere: &[String],
    ) -> Written<()> {
        let (failing, safe): (Vec<_>, Vec<_>) = more.iter().cloned().partition(fails_on_rows);
        clause.extend(self.each(&safe)?);
        let guard = match self.state.writer.guards_errors && !failing.is_empty() {
            true => chain(&[elsewhere, clause].concat(), "AND"),
            false => String::new(),
        };
        clause.extend(
            self.each(&failing)?
                .into_iter()
                .map(|sql| match guard.is_empty() {
                    true => sql,
                    false => format!("(CASE WHEN {guard} THEN {sql} END)"),
                }),
        );
        Ok(())
    }

    fn project(
        &self,
        input: Plan,
        project: &Project,
        is_shared: bool,
        needed: &ColumnSet,
    ) -> Written<Select> {
        let items = || project.items.iter().filter(|(id, _)| needed.contains(*id));
        let select = match is_shared && self.cx().ask(input, FreeColumns).is_empty() {
            true => self.shared(input)?,
            false => self.select(
                input,
                &ColumnSet::union_of(items().map(|item| item.1.columns())),
            )?,
        };
        let only_renames = items().all(|(id, expr)| {
            let read = expr
                .as_column()
                .and_then(|read| Some((read, select.columns.get(&read)?)));
            read.is_some_and(|(read, column)| read == *id || column.is_repeatable)
        });
        let can_compute = matches!(select.stage, Stage::Plain | Stage::Grouped);
        let mut select = self.nested_unless(only_renames || can_compute, select);
        let row = std::mem::take(&mut select.columns);
        for (id, expr) in items() {
            let column = match expr.as_column().and_then(|read| row.get(&read)) {
                Some(column) => column.clone(),
                None => Column {
                    sql: self.with(&row).sql(expr)?,
                    is_repeatable: !expr.is_volatile() && self.reads_any(expr.columns(), &row),
                },
            };
            select.columns.insert(*id, column);
            select.needs_fence |= expr.is_volatile();
            // What reads an outer row could be lifted out from behind the conditions here.
            let is_guarded = self.state.writer.guards_errors
                || expr.columns().iter().any(|id| !row.contains_key(&id));
            select.needs_fence |= is_guarded && fails_on_rows(expr);
        }
        select.stage = match select.stage {
            Stage::Plain if !only_renames => Stage::Projected,
            Stage::Grouped if !only_renames => Stage::Sealed,
            same => same,
        };
        Ok(select)
    }

    /// Whether the text of what reads these columns names one of `row`.
    pub(super) fn reads_any(&self, read: &ColumnSet, row: &Columns) -> bool {
        read.iter()
            .any(|id| row.contains_key(&id) && self.type_of(id) != DataType::Null)
    }

    pub(super) fn ordered_by(&self, select: Select, order: &[SortKey]) -> Written<Select> {
        let keys = |select: &Select| {
            let key = |key: &SortKey| {
                let column = select
                    .columns
                    .get(&key.column)
                    .filter(|own| own.is_repeatable)?;
                let sql = self
                    .dialect()
                    .ordered(column.sql.clone(), self.type_of(key.column));
                Some((sql, key.direction))
            };
            order.iter().map(key).collect::<Option<Vec<_>>>()
        };
        let own = keys(&select);
        if own
            .as_ref()
            .is_some_and(|own| select.order.starts_with(own))
        {
            return Ok(select);
        }
        let mut select =
            self.nested_unless(own.is_some() && select.stage != Stage::Limited, select);
        match keys(&select) {
            Some(keys) => select.order = keys,
            None => return self.refuse("an order by an outer reference"),
        }
        Ok(select)
    }

    fn limit(
        &self,
        input: Plan,
        order: &[SortKey],
        counts: [Option<Expr>; 2],
        needed: &ColumnSet,
    ) -> Written<Select> {
        let is_correlated = counts
            .iter()
            .flatten()
            .any(|count| !count.columns().is_empty());
        if is_correlated && !self.dialect().supports(Feature::CorrelatedLimit) {
            return self.refuse("a limit that reads an outer row");
        }
        let keys: ColumnSet = order.iter().map(|key| key.column).collect();
        let select = self.select(input, &needed.union(&keys))?;
        let select = self.nested_unless(select.stage != Stage::Limited, select);
        let mut select = self.ordered_by(select, order)?;
        let [offset, fetch] = counts.map(|count| count.map(|count| self.sql(&count)).transpose());
        select.limit = self.dialect().limit(offset?.as_deref(), fetch?.as_deref());
        select.stage = Stage::Limited;
        Ok(select)
    }
}

/// Whether it can fail on one row and not on another.
fn fails_on_rows(expr: &Expr) -> bool {
    let can_fail_here = || {
        let stand_in = |input: &Expr| match input.may_fail() {
            true => Expr::null(input.data_type()),
            false => input.clone(),
        };
        expr.map_inputs(stand_in).may_fail()
    };
    expr.may_fail()
        && !expr.columns().is_empty()
        && (can_fail_here() || expr.inputs().iter().any(fails_on_rows))
}

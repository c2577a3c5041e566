//! Function scans, and recursions that end.

use planner_runtime::Plan;
use rules::algebra::{
    Aggregate, Filter, FunctionScan, Join, JoinKind, Limit, Project, RecursiveUnion, ScanColumn,
    Union, WorkingTable,
};
use rules::scalar::{ArithmeticOp, CompareOp, DataType, Expr, Functions, check};
use rules::{ColumnId, columns};

use super::Generator;

/// How often a step may give rows.
const ROUNDS: i32 = 2;

impl Generator<'_> {
    /// A short series, whose end may depend on an outer row.
    pub(super) fn function_scan(&mut self) -> Option<Plan> {
        let known = columns(self.cx);
        let outer = self.outer_column().map(|id| known.expr(id));
        let end = match outer.filter(|outer| outer.data_type().is_integer()) {
            Some(outer) => {
                check::arithmetic(ArithmeticOp::Remainder, outer, Expr::literal(4)).ok()?
            }
            None => Expr::literal(self.below(4) as i32),
        };
        let series = Functions::builtin().table("generate_series")?;
        let call = check::table_call(series, vec![Expr::literal(1), end]).ok()?;
        let types = [call.signature().columns()[0].1, DataType::BigInt];
        let read = self
            .some_of(&[0, 1])
            .into_iter()
            .map(|position| ScanColumn {
                id: known.fresh("series", types[position]),
                position,
            });
        Some(self.cx.add(FunctionScan::new(call, read.collect()), []))
    }

    /// One outside any recursion, as a rule in a step sees it.
    pub(super) fn working_table(&mut self) -> Option<Plan> {
        let round = columns(self.cx).fresh("recursion", DataType::Boolean);
        let sources = self.own_columns("last");
        Some(self.working_rows(round, &sources).0)
    }

    /// A column counts the rounds, and the step drops the rows in which it is high or NULL.
    pub(super) fn recursive_union(&mut self) -> Option<Plan> {
        let known = columns(self.cx);
        let round = known.fresh("recursion", DataType::Boolean);
        let own: Vec<_> = match self.hazardous_type() {
            Some(data_type) => vec![known.fresh("found", data_type)],
            None => (0..=self.below(2))
                .map(|_| known.fresh("found", self.data_type()))
                .collect(),
        };
        let depth = known.fresh("depth", DataType::Integer);
        let ids = [&own[..], &[depth]].concat();
        let first = own.iter().map(|&id| known.kept(id));
        let first = Project::new(first.chain([(depth, Expr::literal(0))]).collect());
        let seed = self.cx.add(first, [self.input_with(0, Some(own.clone()))?]);

        let mut branches = vec![self.step(round, &ids)?];
        if self.one_in(6) {
            branches.push(self.step(round, &ids)?);
        }
        let step = match branches[..] {
            [only] => only,
            _ => self
                .cx
                .add(Union::new(self.one_in(2), ids.clone().into()), branches),
        };
        let union = RecursiveUnion::new(!self.one_in(3), ids.into(), round);
        Some(self.cx.add(union, [seed, step]))
    }

    fn working_rows(&self, round: ColumnId, sources: &[ColumnId]) -> (Plan, Vec<ColumnId>) {
        let copy = |&source: &ColumnId| columns(self.cx).fresh_copy(source);
        let copies: Vec<_> = sources.iter().map(copy).collect();
        let pairs = copies.iter().copied().zip(sources.iter().copied());
        let table = WorkingTable::new(round, pairs.collect(), None);
        (self.cx.add(table, []), copies)
    }

    /// The last of `ids` counts the rounds.
    fn step(&mut self, round: ColumnId, ids: &[ColumnId]) -> Option<Plan> {
        let (cx, known) = (self.cx, columns(self.cx));
        let (mut rows, copies) = self.working_rows(round, ids);
        for _ in 0..self.weighted(&[2, 5, 2]) {
            rows = self.above_working_rows(rows)?;
        }
        let ((&depth, own), last_depth) = (ids.split_last()?, known.expr(*copies.last()?));
        let goes_on = Expr::compare(CompareOp::Lt, last_depth.clone(), Expr::literal(ROUNDS));
        let scope = self.outputs(rows);
        let mut items = Vec::new();
        for (&id, &copy) in own.iter().zip(&copies) {
            let value = match self.one_in(3) {
                true => self.value_of(known.data_type(id), &scope, 1),
                false => known.expr(copy),
            };
            items.push((id, value));
        }
        let next_depth = check::arithmetic(ArithmeticOp::Add, last_depth, Expr::literal(1));
        items.push((depth, next_depth.ok()?));
        let rows = cx.add(Filter::new(goes_on.into()), [rows]);
        Some(cx.add(Project::new(items.into()), [rows]))
    }

    /// An operator that keeps the columns of `rows`.
    fn above_working_rows(&mut self, rows: Plan) -> Option<Plan> {
        use JoinKind::{Anti, Full, Inner, Left, Right, Semi};
        let (cx, scope) = (self.cx, self.outputs(rows));
        Some(match self.weighted(&[2, 5, 1, 1]) {
            0 => cx.add(Filter::new(self.predicate(&scope)), [rows]),
            1 => {
                let other = self.input(1)?;
                let kind = self.choose(&[Inner, Inner, Left, Semi, Anti, Right, Full])?;
                let is_swapped = !matches!(kind, Semi | Anti) && self.one_in(3);
                let [left, right] = if is_swapped {
                    [other, rows]
                } else {
                    [rows, other]
                };
                let on = self.join_condition(&self.outputs(left), &self.outputs(right));
                cx.add(Join::new(kind, on), [left, right])
            }
            2 => cx.add(
                Aggregate::new(scope.into_iter().collect(), [].into()),
                [rows],
            ),
            _ => cx.add(Limit::new(self.total_order(rows), 0, Some(2)), [rows]),
        })
    }
}

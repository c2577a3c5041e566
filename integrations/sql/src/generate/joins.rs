//! Joins and applies. Those that SQL has no keyword for are subqueries.

use planner_runtime::{AnyNode, Plan};
use rules::algebra::{FreeColumns, JoinKind, OutputColumns};
use rules::physical::JoinKey;
use rules::properties::{Effects, RowBounds};
use rules::scalar::{Conjuncts, DataType, Expr, Value};
use rules::{ColumnId, ColumnSet};

use super::select::{BREAK, Column, Select, Stage, chain, subquery};
use super::{Feature, Scope, Written};

#[derive(Clone, Copy)]
pub(super) struct Sides {
    left: Plan,
    right: Plan,
    is_apply: bool,
}

impl Sides {
    pub fn of(node: AnyNode<'_>, is_apply: bool) -> Self {
        Self {
            left: node.inputs()[0],
            right: node.inputs()[1],
            is_apply,
        }
    }

    fn swapped(self) -> Self {
        Self {
            left: self.right,
            right: self.left,
            ..self
        }
    }
}

impl Scope<'_> {
    pub(super) fn join(
        &self,
        sides: Sides,
        kind: JoinKind,
        on: &Conjuncts,
        needed: &ColumnSet,
    ) -> Written<Select> {
        let lacks_lateral = !self.dialect().supports(Feature::Lateral) && self.is_lateral(sides);
        let bounds = || self.cx().ask(sides.right, RowBounds);
        match kind {
            JoinKind::Right => self.join(sides.swapped(), JoinKind::Left, on, needed),
            JoinKind::Semi | JoinKind::Anti => {
                let mut left = self.left_side(sides, &needed.union(on.columns()))?;
                let exists = self.exists(&left, sides, on)?;
                let not = if kind == JoinKind::Anti { "NOT " } else { "" };
                left.conditions.push(format!("({not}{exists})"));
                Ok(left)
            }
            JoinKind::Single => self.single(sides, on, needed),
            JoinKind::Left if lacks_lateral && bounds().is_at_most(1) => {
                self.single(sides, on, needed)
            }
            JoinKind::Inner if lacks_lateral && bounds().is_at_most(1) && bounds().min == 1 => {
                let pairs = self.single(sides, &Conjuncts::empty(), &needed.union(on.columns()))?;
                self.restricted(pairs, on)
            }
            _ if lacks_lateral => self.refuse("a lateral join"),
            JoinKind::Full if !self.can_join_fully(sides, on) => {
                self.full_by_union(sides, on, needed)
            }
            JoinKind::Full => self.paired(sides, "FULL JOIN", on, needed),
            JoinKind::Left => self.paired(sides, "LEFT JOIN", on, needed),
            JoinKind::Inner => self.paired(sides, "JOIN", on, needed),
        }
    }

    fn is_lateral(&self, sides: Sides) -> bool {
        let cx = self.cx();
        sides.is_apply
            && cx
                .ask(sides.right, FreeColumns)
                .intersects(&cx.ask(sides.left, OutputColumns))
    }

    fn left_side(&self, sides: Sides, read: &ColumnSet) -> Written<Select> {
        self.plain(
            sides.left,
            &read.union(&self.cx().ask(sides.right, FreeColumns)),
        )
    }

    /// The right side of a join does not see the left, even where an outer column has the same id.
    fn right_side(&self, left: &Select, sides: Sides, read: &ColumnSet) -> Written<Select> {
        match sides.is_apply {
            true => self.with(&left.columns).plain(sides.right, read),
            false => self.plain(sides.right, read),
        }
    }

    fn paired(
        &self,
        sides: Sides,
        word: &str,
        on: &Conjuncts,
        needed: &ColumnSet,
    ) -> Written<Select> {
        let (read, is_lateral) = (needed.union(on.columns()), self.is_lateral(sides));
        // The conditions of a side that is both kept and padded fit neither `ON` nor `WHERE`.
        let can_stay = |side: &Select| word != "FULL JOIN" || side.conditions.is_empty();
        let left = self.left_side(sides, &read)?;
        let mut select = self.nested_unless(can_stay(&left), left);
        // DuckDB takes few conditions on a lateral left join, so they go inside.
        let (inside, on) = on.split_at(if is_lateral && word != "JOIN" {
            on.len()
        } else {
            0
        });
        let right = self.partners(&select, sides, inside, &read)?;
        let right = self.nested_unless(right.stage == Stage::Plain, right);
        let can_stay =
            |side: &Select| can_stay(side) && (!is_lateral || side.conditions.is_empty());
        let is_one_item = !right.is_join && (!is_lateral || right.from.starts_with("(\0"));
        let mut right = self.nested_unless(can_stay(&right) && is_one_item, right);
        select.columns.append(&mut right.columns);
        let mut conditions = right.conditions;
        self.with(&select.columns)
            .add_conditions(&mut conditions, on, &select.conditions)?;
        let lateral = if is_lateral { "LATERAL " } else { "" };
        let on = match conditions.is_empty() {
            // Not `CROSS JOIN`, which would fix the order for SQLite.
            true => self.dialect().literal(&true.into(), DataType::Boolean)?,
            false => chain(&conditions, "AND"),
        };
        select.from += &format!("{BREAK}{word} {lateral}{} ON {on}", right.from);
        select.is_join = true;
        match word {
            "JOIN" => select.rounds.append(&mut right.rounds),
            "FULL JOIN" => select.rounds.clear(),
            _ => {}
        }
        Ok(select)
    }

    fn can_join_fully(&self, sides: Sides, on: &Conjuncts) -> bool {
        let [left, right] =
            [sides.left, sides.right].map(|side| self.cx().ask(side, OutputColumns));
        let is_key = |own| JoinKey::of(own, &left, &right).is_some_and(|key| !key.nulls_match);
        self.dialect().supports(Feature::AnyFullJoin) || on.is_empty() || on.iter().any(is_key)
    }

    /// A left join, and then the right rows that have no partner.
    fn full_by_union(&self, sides: Sides, on: &Conjuncts, needed: &ColumnSet) -> Written<Select> {
        let is_repeatable = |side| self.cx().ask(side, Effects).is_repeatable();
        if on.is_volatile() || !is_repeatable(sides.left) || !is_repeatable(sides.right) {
            return self
                .refuse("a full join, without an equality, of rows that may differ between runs");
        }
        let mut pairs = self.join(sides, JoinKind::Left, on, needed)?;
        pairs.columns.retain(|id, _| needed.contains(*id));
        let mut rest = self.join(sides.swapped(), JoinKind::Anti, on, needed)?;
        rest.columns.retain(|id, _| needed.contains(*id));
        for &id in pairs.columns.keys() {
            let null = Column::once(self.dialect().literal(&Value::Null, self.type_of(id))?);
            rest.columns.entry(id).or_insert(null);
        }
        Ok(self.combined("UNION ALL", &[pairs, rest]))
    }

    /// The partners of a left row, with the columns that `on` or `also` read.
    fn partners(
        &self,
        left: &Select,
        sides: Sides,
        on: &[Expr],
        also: &ColumnSet,
    ) -> Written<Select> {
        let read = ColumnSet::union_of(on.iter().map(Expr::columns).chain([also]));
        let right = self.right_side(left, sides, &read)?;
        self.with(&left.columns).restricted(right, on)
    }

    fn exists(&self, left: &Select, sides: Sides, on: &[Expr]) -> Written {
        let partners = self.partners(left, sides, on, &ColumnSet::new())?;
        Ok(format!("EXISTS {}", subquery(&partners.text(&[]))))
    }

    /// A scalar subquery for each right column.
    fn single(&self, sides: Sides, on: &Conjuncts, needed: &ColumnSet) -> Written<Select> {
        let cx = self.cx();
        let wanted = needed.intersection(&cx.ask(sides.right, OutputColumns));
        if wanted.len() > 1 && (on.is_volatile() || cx.ask(sides.right, Effects).volatile) {
            return self.refuse("several columns of one volatile subquery");
        }
        let mut left = self.left_side(sides, &needed.union(on.columns()))?;
        let may_have_more = !cx.ask(sides.right, RowBounds).is_at_most(1);
        let mut values = Vec::new();
        for id in &wanted {
            let partners = self.partners(&left, sides, on, &ColumnSet::single(id))?;
            let value = self.with(&partners.columns).column(id)?;
            let checked = self.dialect().only_value(&value).filter(|_| may_have_more);
            let sql = subquery(&partners.text(&[checked.unwrap_or(value)]));
            values.push((id, Column::once(sql)));
            left.stage = Stage::Projected;
        }
        left.columns.extend(values);
        Ok(left)
    }

    /// `IN` is the three-valued OR of its comparisons, which is what a mark is.
    pub(super) fn mark(
        &self,
        sides: Sides,
        [on, test]: [&Conjuncts; 2],
        mark: ColumnId,
        needed: &ColumnSet,
    ) -> Written<Select> {
        let read = ColumnSet::union_of([needed, on.columns(), test.columns()]);
        let mut left = self.left_side(sides, &read)?;
        let [own, other] = [sides.left, sides.right].map(|side| self.cx().ask(side, OutputColumns));
        let key = match &test[..] {
            [only] => JoinKey::of(only, &own, &other).filter(|key| !key.nulls_match),
            _ => None,
        };
        let sql = if test.is_empty() {
            format!("({})", self.exists(&left, sides, on)?)
        } else {
            let (value, item) = match key {
                Some(key) => (key.left.clone(), key.right.clone()),
                None => (Expr::boolean(true), test.to_expr()),
            };
            let partners = self.partners(&left, sides, on, item.columns())?;
            let outer = self.with(&left.columns);
            let item = outer.with(&partners.columns).sql(&item)?;
            format!(
                "({} IN {})",
                outer.equated(&value)?,
                subquery(&partners.text(&[item]))
            )
        };
        left.columns.insert(mark, Column::once(sql));
        left.stage = Stage::Projected;
        Ok(left)
    }
}

//! `GROUP BY`, with `ROLLUP`, `CUBE` and `GROUPING SETS`, and the function `grouping`.

use std::collections::BTreeMap;

use planner_runtime::Plan;
use rules::algebra::GroupingKey;
use rules::scalar::{DataType, Expr, check};
use rules::{ColumnId, ColumnSet};
use rustc_hash::FxHashSet;
use sqlparser::ast::{self, GroupByExpr};

use crate::bind::call::arguments_of;
use crate::bind::compare::row_values;
use crate::bind::literal::digits;
use crate::bind::order::{ordinal, without_parentheses};
use crate::bind::scope::find_field;
use crate::bind::select_list::{Item, ItemSource};
use crate::bind::steps::Extension;
use crate::bind::{Binder, Clause};
use crate::error::{Error, Result, refuse};
use crate::name::Name;
use crate::syntax::{DISTINCT_SETS, place_of};

/// The most grouping sets that a query may have.
const MAX_SETS: usize = 4096;

/// The keys of a `GROUP BY` that is being bound. Its sets are of the keys' input columns.
struct Keys<'a, 'i> {
    items: &'i [Item<'a>],
    extension: Extension,
    exprs: Vec<(Expr, ColumnId)>,
    written: Vec<(&'a ast::Expr, ColumnId)>,
    /// The selected items that are keys by their name or position.
    selected: Vec<(&'a ast::Expr, ColumnId)>,
}

impl<'a> Binder<'a> {
    pub(in crate::bind) fn group_by(
        &mut self,
        clause: &'a GroupByExpr,
        items: &[Item<'a>],
        input: Plan,
    ) -> Result<()> {
        let GroupByExpr::Expressions(elements, modifiers) = clause else {
            return Err(Error::unsupported("GROUP BY ALL"));
        };
        refuse([(!modifiers.is_empty(), "WITH after GROUP BY")])?;
        let (elements, is_distinct) = match &elements[..] {
            [] => return Ok(()),
            [first, rest @ ..] if arguments_of(first, DISTINCT_SETS).is_some() => (rest, true),
            all => (all, false),
        };
        let mut keys = Keys {
            items,
            extension: Extension::new(self.outputs(input)),
            exprs: Vec::new(),
            written: Vec::new(),
            selected: Vec::new(),
        };
        let (mut sets, steps) = self.in_clause(Clause::GroupBy, |binder| {
            elements
                .iter()
                .try_fold(vec![ColumnSet::new()], |sets, element| {
                    product(&sets, &binder.sets_of(element, &mut keys)?)
                })
        })?;
        self.spend(sets.len())?;
        if is_distinct {
            let mut seen = FxHashSet::default();
            sets.retain(|set| seen.insert(set.clone()));
        }

        let columns = self.columns;
        let has_sets = sets.len() > 1;
        let inputs = ColumnSet::union_of(&sets);
        let output = |input| {
            if has_sets {
                columns.fresh_copy(input)
            } else {
                input
            }
        };
        let outputs: BTreeMap<_, _> = inputs.iter().map(|input| (input, output(input))).collect();
        let grouping = &mut self.level().grouping;
        grouping.is_grouped = true;
        grouping.steps = steps;
        grouping.computed_keys = keys.extension.computed().to_vec();
        grouping.keys = outputs
            .iter()
            .map(|(&input, &output)| GroupingKey { output, input })
            .collect();
        grouping.outputs = keys
            .exprs
            .into_iter()
            .map(|(expr, input)| (expr, outputs[&input]))
            .collect();
        grouping.written_keys = keys
            .written
            .into_iter()
            .map(|(text, input)| (text, outputs[&input]))
            .collect();
        let selected = keys.selected.into_iter();
        grouping.selected_keys = selected
            .map(|(item, input)| (item, outputs[&input]))
            .collect();
        grouping.sets = has_sets.then(|| {
            let sets = sets
                .iter()
                .map(|set| set.iter().map(|input| outputs[&input]).collect());
            (
                sets.collect(),
                columns.fresh("grouping_set", DataType::Integer),
            )
        });
        Ok(())
    }

    fn sets_of(
        &mut self,
        element: &'a ast::Expr,
        keys: &mut Keys<'a, '_>,
    ) -> Result<Vec<ColumnSet>> {
        // These three were respelt as calls before parsing.
        if let Some(members) = arguments_of(element, "grouping sets") {
            let mut sets = Vec::new();
            for member in members {
                sets.extend(self.sets_of(member, keys)?);
                check_count(sets.len())?;
            }
            refuse([(sets.is_empty(), "GROUPING SETS without a set")])?;
            return Ok(sets);
        }
        let (units, is_cube) = match (
            arguments_of(element, "rollup"),
            arguments_of(element, "cube"),
        ) {
            (Some(units), _) => (units, false),
            (_, Some(units)) => (units, true),
            _ => return Ok(vec![self.set_of(element, keys)?]),
        };
        let mut sets = vec![ColumnSet::new()];
        for unit in units {
            let unit = self.set_of(unit, keys)?;
            if is_cube {
                sets = product(&sets, &[unit, ColumnSet::new()])?;
            } else {
                check_count(sets.len() + 1)?;
                sets.insert(0, sets[0].union(&unit));
            }
        }
        Ok(sets)
    }

    fn set_of(&mut self, unit: &'a ast::Expr, keys: &mut Keys<'a, '_>) -> Result<ColumnSet> {
        let Some(members) = row_values(unit) else {
            return Ok(ColumnSet::single(
                self.key(without_parentheses(unit), keys)?,
            ));
        };
        let sets = members.into_iter().map(|member| self.set_of(member, keys));
        Ok(ColumnSet::union_of(&sets.collect::<Result<Vec<_>>>()?))
    }

    fn key(&mut self, key: &'a ast::Expr, keys: &mut Keys<'a, '_>) -> Result<ColumnId> {
        let item = self.selected_key(key, keys.items)?;
        let text = match item.map(|item| &item.source) {
            Some(ItemSource::Written(text)) => text,
            _ => key,
        };
        if let Some((_, id)) = keys
            .written
            .iter()
            .find(|(known, _)| self.is_same_text(known, text))
        {
            return Ok(*id);
        }
        if let Some((_, id)) = keys.selected.iter().find(|own| std::ptr::eq(own.0, text)) {
            return Ok(*id);
        }
        let steps = self.level().steps.len();
        let expr = match item {
            Some(item) => self.item(item)?,
            None => self.expr(key)?,
        };
        let id = keys.extension.column(
            self.columns,
            item.map_or("key", |item| item.name.trim_matches('?')),
            &expr,
        );
        if let Some(item) = item.filter(|_| !std::ptr::eq(text, key)) {
            // Two items are two keys even if they are equal, so a set can have just one of them.
            if keys.selected.iter().any(|(_, known)| *known == id) {
                let twin = keys.extension.twin(self.columns, &item.name, expr);
                keys.selected.push((text, twin));
                return Ok(twin);
            }
            keys.selected.push((text, id));
        }
        if expr.is_volatile() || self.level().steps.len() > steps {
            keys.written.push((text, id));
        }
        keys.exprs.push((expr, id));
        Ok(id)
    }

    /// The item that a key stands for. A bare name is an input's before an output's.
    fn selected_key<'i>(
        &mut self,
        key: &ast::Expr,
        items: &'i [Item<'a>],
    ) -> Result<Option<&'i Item<'a>>> {
        let ast::Expr::Identifier(ident) = key else {
            let position = if digits(key).is_some() {
                ordinal(key, items.len())?
            } else {
                None
            };
            return Ok(position.map(|position| &items[position]));
        };
        let name = Name::new(ident);
        if find_field(&self.level().scope.fields, &name)?.is_some() {
            return Ok(None);
        }
        match name.positions(items.iter().map(|item| &*item.name))[..] {
            [] => Ok(None),
            [position] => Ok(Some(&items[position])),
            _ => Err(name.error(format!("several selected columns are named {name}"))),
        }
    }

    /// `grouping(args)`: one bit an argument, set where the row is not grouped by it. Like an
    /// aggregate, it belongs to the innermost level whose columns it reads.
    pub(in crate::bind) fn grouping_bits(&mut self, args: &[&'a ast::Expr]) -> Result<Expr> {
        if !(1..=31).contains(&args.len()) {
            return Err(Error::new("grouping takes from 1 to 31 arguments"));
        }
        let (mut exprs, owner) = self.with_owner(|binder| binder.exprs(args.iter().copied()))?;
        let clause = self.levels[owner].clause;
        if !clause.is_after_grouping() {
            return Err(clause.forbids("grouping"));
        }
        if owner + 1 < self.levels.len() {
            // A subquery reads the outputs of keys, but they are known by their inputs.
            self.levels[owner].clause = Clause::GroupBy;
            exprs = self.exprs(args.iter().copied())?;
            self.levels[owner].clause = clause;
        }
        let (columns, grouping) = (self.columns, &self.levels[owner].grouping);
        let mut keys = Vec::new();
        for (arg, expr) in args.iter().zip(exprs) {
            let written = self.written_key(arg).and_then(|output| output.as_column());
            let key = written.or(grouping.outputs.get(&expr).copied());
            keys.push(key.ok_or_else(|| {
                Error::new("an argument of grouping must be in GROUP BY").at(place_of(arg))
            })?);
        }
        let Some((sets, index)) = &grouping.sets else {
            return Ok(Expr::literal(0));
        };
        let mut sets_by_bits: BTreeMap<i32, Vec<Expr>> = BTreeMap::new();
        for (position, set) in (0_i32..).zip(sets) {
            let bits = keys
                .iter()
                .fold(0, |bits, key| bits << 1 | i32::from(!set.contains(*key)));
            sets_by_bits
                .entry(bits)
                .or_default()
                .push(Expr::literal(position));
        }
        let otherwise = Expr::literal(sets_by_bits.pop_last().map_or(0, |(bits, _)| bits));
        if sets_by_bits.is_empty() {
            return Ok(otherwise);
        }
        let branch = |(bits, positions)| {
            Ok((
                check::in_list(columns.expr(*index), positions)?,
                Expr::literal(bits),
            ))
        };
        Ok(check::case(
            sets_by_bits
                .into_iter()
                .map(branch)
                .collect::<Result<_>>()?,
            Some(otherwise),
        )?)
    }
}

fn product(left: &[ColumnSet], right: &[ColumnSet]) -> Result<Vec<ColumnSet>> {
    check_count(left.len() * right.len())?;
    Ok(left
        .iter()
        .flat_map(|left| right.iter().map(|right| left.union(right)))
        .collect())
}

fn check_count(sets: usize) -> Result<()> {
    match sets > MAX_SETS {
        true => Err(Error::new(format!(
            "a query may have at most {MAX_SETS} grouping sets"
        ))),
        false => Ok(()),
    }
}

//! `WITH` queries. One is bound anew at each use, so that each use has columns of its own. A large one
//! is bound once, and each use renames its columns.

use std::collections::BTreeMap;
use std::sync::Arc;

use rules::ColumnSet;
use rules::algebra::{Apply, FreeColumns, JoinKind, Project, SortKey, SortOrder};
use rules::properties::RowBounds;
use rules::scalar::Conjuncts;
use rules::sharing::Sharing;
use sqlparser::ast;

use super::named::{alias_parts, rename};
use super::recursion::Recursion;
use super::{Binder, Bound};
use crate::error::{Error, Result, refuse};
use crate::name::Name;

/// The work of binding a `WITH` query, above which its uses share one plan. Otherwise each step of a
/// chain that uses the one before twice would double the plan.
const MAX_REBOUND_WORK: usize = 2000;

pub(super) struct Cte<'a> {
    pub name: Name,
    definition: &'a ast::Cte,
    /// How many levels enclose the definition.
    pub levels: usize,
    /// How many `WITH` queries its definition is bound among. Under `RECURSIVE`, later ones count.
    pub visible_ctes: usize,
    is_recursive: bool,
    /// While it is being bound, how many queries enclose its use.
    pub opened_at: Option<usize>,
    pub recursion: Option<Box<Recursion<'a>>>,
    is_used: bool,
    /// If it is volatile and has one row, the only copy. The whole body runs with that row.
    row: Option<Bound>,
    /// If it is large, the plan that all its uses read.
    only: Option<Bound>,
}

impl Cte<'_> {
    /// Gives columns the names that the definition lists, and returns the query's own.
    pub fn rename<'n>(
        &self,
        names: impl ExactSizeIterator<Item = &'n mut Arc<str>>,
    ) -> Result<Name> {
        let (name, new_names) = alias_parts(&self.definition.alias)?;
        rename(names, new_names, &name)?;
        Ok(name)
    }
}

impl<'a> Binder<'a> {
    /// Binds a query's body with its `WITH` queries in scope.
    pub(super) fn with(
        &mut self,
        with: Option<&'a ast::With>,
        body: impl FnOnce(&mut Self) -> Result<Bound>,
    ) -> Result<Bound> {
        let Some(ast::With {
            with_token: _,
            recursive,
            cte_tables,
        }) = with
        else {
            return body(self);
        };
        let outer = self.ctes.len();
        for definition in cte_tables {
            let ast::Cte {
                alias,
                query: _,
                from,
                materialized: _,
                closing_paren_token: _,
            } = definition;
            refuse([(from.is_some(), "FROM after a WITH query")])?;
            let name = Name::new(&alias.name);
            if self.ctes[outer..]
                .iter()
                .any(|known| known.name.text == name.text)
            {
                return Err(name.error(format!("two WITH queries are named {name}")));
            }
            let levels = self.levels.len();
            self.ctes.push(Cte {
                name,
                definition,
                levels,
                visible_ctes: match recursive {
                    true => outer + cte_tables.len(),
                    false => self.ctes.len() + 1,
                },
                is_recursive: *recursive,
                opened_at: None,
                recursion: None,
                is_used: false,
                row: None,
                only: None,
            });
        }
        let mut bound = body(self)?;
        // One that is never used must still be right.
        for index in (outer..self.ctes.len()).rev() {
            if !self.ctes[index].is_used {
                self.expand(index)?;
            }
        }
        for row in self.ctes.drain(outer..).rev().filter_map(|cte| cte.row) {
            self.totals.volatile_calls += 1;
            bound.plan = self.cx.add(
                Apply::new(JoinKind::Inner, Conjuncts::default()),
                [row.plan, bound.plan],
            );
        }
        Ok(bound)
    }

    /// The `WITH` query of this name, if there is one.
    pub(super) fn cte(&mut self, name: &Name) -> Result<Option<Bound>> {
        let is_visible = |cte: &Cte<'_>| {
            name.matches(&cte.name.text) && (cte.is_recursive || cte.opened_at.is_none())
        };
        let Some(index) = self.ctes.iter().rposition(is_visible) else {
            return Ok(None);
        };
        let Cte {
            opened_at,
            is_used,
            levels,
            ..
        } = self.ctes[index];
        if opened_at.is_some() {
            return self.self_reference(index, name).map(Some);
        }
        if let Some(row) = &self.ctes[index].row {
            return Ok(Some(self.copy_of_row(row)));
        }
        if let Some(only) = &self.ctes[index].only {
            return Ok(Some(self.renamed(only)));
        }
        let (volatile_calls, work) = (self.totals.volatile_calls, self.totals.work);
        let bound = self.expand(index)?;
        let sharing = match self.ctes[index].definition.materialized {
            None => Sharing::ByCost,
            Some(ast::CteAsMaterialized::Materialized) => Sharing::Always,
            Some(ast::CteAsMaterialized::NotMaterialized) => Sharing::Never,
        };
        rules::sharing::hint(self.cx, bound.plan, sharing);
        if self.totals.volatile_calls > volatile_calls {
            let rows = self.cx.ask(bound.plan, RowBounds);
            if rows.min == 1 && rows.max == Some(1) {
                self.totals.volatile_calls = volatile_calls;
                let copy = self.copy_of_row(&bound);
                self.ctes[index].row = Some(bound);
                return Ok(Some(copy));
            }
            if is_used {
                return Err(volatile_cte_error().at(name.span));
            }
            for level in &mut self.levels[levels..] {
                level.volatile_cte = Some(name.span);
            }
        } else if self.totals.work - work > MAX_REBOUND_WORK
            && sharing != Sharing::Never
            && self.cx.ask(bound.plan, FreeColumns).is_empty()
        {
            let renamed = self.renamed(&bound);
            self.ctes[index].only = Some(bound);
            return Ok(Some(renamed));
        }
        Ok(Some(bound))
    }

    /// The same rows under new columns.
    fn renamed(&self, bound: &Bound) -> Bound {
        let outputs = self.outputs(bound.plan);
        let copies = outputs.iter().map(|id| (id, self.columns.fresh_copy(id)));
        let copies: BTreeMap<_, _> = copies.collect();
        let items = copies
            .iter()
            .map(|(&id, &new)| (new, self.columns.expr(id)));
        let new = |id| copies.get(&id).copied().unwrap_or(id);
        let (columns, order) = (bound.columns.iter(), bound.order.iter());
        Bound {
            plan: self.cx.add(Project::new(items.collect()), [bound.plan]),
            columns: columns.map(|(id, name)| (new(*id), name.clone())).collect(),
            order: order
                .map(|key| SortKey::new(new(key.column), key.direction))
                .collect(),
        }
    }

    /// A relation whose one row reads the columns of `row` as outer references.
    fn copy_of_row(&self, row: &Bound) -> Bound {
        let copy = |(id, name): &(_, Arc<str>)| {
            let new = self.columns.fresh_copy(*id);
            ((new, self.columns.expr(*id)), (new, name.clone()))
        };
        let (items, columns): (Vec<_>, _) = row.columns.iter().map(copy).unzip();
        Bound {
            plan: self.project(self.unit(), &ColumnSet::new(), &items),
            columns,
            order: SortOrder::empty(),
        }
    }

    /// Binds a `WITH` query among the names that its definition can see.
    fn expand(&mut self, index: usize) -> Result<Bound> {
        let later_ctes = self.ctes.split_off(self.ctes[index].visible_ctes);
        let start = self.now();
        let cte = &mut self.ctes[index];
        let (definition, is_repeat) = (cte.definition, cte.is_used);
        let inner_levels = self.levels.split_off(cte.levels);
        (cte.opened_at, cte.is_used) = (Some(self.totals.query_depth), true);
        cte.recursion = (cte.is_recursive).then(|| Box::new(Recursion::new(&definition.query)));
        let bound = self.repeating(is_repeat, |binder| binder.query(&definition.query));
        (self.ctes[index].opened_at, self.ctes[index].recursion) = (None, None);
        self.excuse_recursion(start);
        self.ctes.extend(later_ctes);
        self.levels.extend(inner_levels);

        let mut bound = bound?;
        self.ctes[index].rename(bound.columns.iter_mut().map(|(_, name)| name))?;
        Ok(bound)
    }
}

/// SQL runs a `WITH` query once. Copies of a volatile one would disagree.
pub(super) fn volatile_cte_error() -> Error {
    Error::unsupported("reading a volatile WITH query of several rows more than once")
}

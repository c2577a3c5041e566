//! What a name in `FROM` stands for: a `WITH` query, a view or a table.
//!
//! The first two are bound anew at each use, so that each use has columns of its own. A large `WITH`
//! query is bound once, and each use renames its columns.

use std::collections::BTreeMap;
use std::sync::Arc;

use rules::__private::NameIndex;
use rules::ColumnSet;
use rules::algebra::{Apply, FreeColumns, JoinKind, Project, SortKey, SortOrder};
use rules::catalog::{CatalogError, Relation, View};
use rules::properties::RowBounds;
use rules::scalar::Conjuncts;
use rules::sharing::Sharing;
use sqlparser::ast;

use super::recursion::Recursion;
use super::{Binder, Bound, bind_text};
use crate::error::{Error, Result, refuse, state};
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

    pub(super) fn relation(&self, qualifiers: &[Name], name: &Name) -> Result<Relation> {
        let path: Vec<&str> = qualifiers
            .iter()
            .chain([name])
            .map(|part| &*part.text)
            .collect();
        let find = |path: &[&str]| {
            self.catalog
                .relation(path)
                .map_err(|error| self.lookup_error(name, &error))
        };
        let in_default = path.strip_prefix(&["public"]).filter(|_| path.len() > 1);
        let spellings = || [&path[..]].into_iter().chain(in_default);
        // A view's names mean what they do in its own schema, or in the one around that.
        let homes = std::iter::successors(self.schema, |home| Some(home.rsplit_once('.')?.0));
        let at_home = homes.flat_map(|home| spellings().map(move |path| [&[home], path].concat()));
        let mut candidates = at_home.chain(spellings().map(<[_]>::to_vec));
        let found = candidates
            .find_map(|path| find(&path).transpose())
            .transpose()?;
        found.ok_or_else(|| {
            let mut known = self.catalog.relation_names();
            known.extend(
                self.ctes
                    .iter()
                    .filter(|cte| cte.opened_at.is_none())
                    .map(|cte| cte.name.text.to_string()),
            );
            let bare = known
                .iter()
                .filter_map(|known| Some(known.rsplit_once('.')?.1));
            let wanted = path.join(".");
            name.error(format!("there is no table {wanted}"))
                .with_state(state::UNDEFINED_TABLE)
                .suggesting(&name.text, known.iter().map(String::as_str).chain(bare))
                .suggesting(&wanted, &known)
        })
    }

    /// A catalog fails where a name is ambiguous, or else where its source does.
    fn lookup_error(&self, name: &Name, error: &CatalogError) -> Error {
        let known: NameIndex = self.catalog.relation_names().into_iter().collect();
        match known.resolve(&name.text) == Err(error.to_string()) {
            true => name.error(error),
            false => name.error(error).with_state(state::SOURCE),
        }
    }

    pub(super) fn view(&mut self, view: &View, name: &Name) -> Result<Bound> {
        let views = &mut self.totals.views;
        let known = views.iter().position(|(known, _)| known == view);
        let index = known.unwrap_or_else(|| {
            views.push((view.clone(), false));
            views.len() - 1
        });
        if std::mem::replace(&mut views[index].1, true) {
            return Err(name.error(format!("the view {name} is defined in terms of itself")));
        }
        let bound = self.repeating(known.is_some(), |binder| {
            binder.spend(view.sql.len() / 4)?;
            bind_text(
                binder.cx,
                binder.catalog,
                &view.sql,
                view.schema.as_deref(),
                binder.totals,
            )
        });
        self.totals.views[index].1 = false;
        let mut bound = bound.map_err(|error| error.in_view(&view.name, name.span))?;
        let new_names = view
            .columns
            .iter()
            .map(|name| name.as_str().into())
            .collect();
        rename(
            bound.columns.iter_mut().map(|(_, name)| name),
            new_names,
            name,
        )?;
        Ok(bound)
    }
}

/// SQL runs a `WITH` query once. Copies of a volatile one would disagree.
pub(super) fn volatile_cte_error() -> Error {
    Error::unsupported("reading a volatile WITH query of several rows more than once")
}

/// The name of an alias, and those that it gives to columns.
pub(super) fn alias_parts(alias: &ast::TableAlias) -> Result<(Name, Vec<Arc<str>>)> {
    let ast::TableAlias {
        explicit: _,
        name,
        columns,
        at,
    } = alias;
    refuse([
        (at.is_some(), "AT in an alias"),
        (
            columns.iter().any(|column| column.data_type.is_some()),
            "a type in an alias",
        ),
    ])?;
    Ok((
        Name::new(name),
        columns
            .iter()
            .map(|column| Name::new(&column.name).text)
            .collect(),
    ))
}

/// Gives the first columns of `owner` new names.
pub(super) fn rename<'n>(
    names: impl ExactSizeIterator<Item = &'n mut Arc<str>>,
    new_names: Vec<Arc<str>>,
    owner: &Name,
) -> Result<()> {
    if new_names.len() > names.len() {
        return Err(owner.error(format!(
            "{} columns of {owner} are named, but it has {}",
            new_names.len(),
            names.len()
        )));
    }
    names
        .zip(new_names)
        .for_each(|(name, new_name)| *name = new_name);
    Ok(())
}

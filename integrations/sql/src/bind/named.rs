//! The tables and views that names stand for, and their aliases. A view is bound anew at each use, so
//! that each use has columns of its own.

use std::sync::Arc;

use rules::__private::NameIndex;
use rules::catalog::{CatalogError, Relation, View};
use sqlparser::ast;

use super::{Binder, Bound, bind_text};
use crate::error::{Error, Result, refuse, state};
use crate::name::Name;

impl Binder<'_> {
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

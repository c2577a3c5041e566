//! The parts of a table's definition: columns, constraints and the columns of an index.

use std::sync::Arc;

use rules::algebra::Direction;

use super::cursor::{Cursor, Path};
use super::tokens::Kind;
use crate::error::Result;
use crate::name::Name;

/// The words that can follow the first in the name of a type.
const TYPE_WORDS: &str = "varying precision with without time zone year month day hour minute \
    second to array unsigned signed zerofill big int integer char character varchar text blob \
    binary large object";
/// The words that start a clause of a column or of a constraint.
const CLAUSES: &str = "not null primary default references unique constraint check collate \
    generated as compression storage options auto_increment autoincrement comment";
/// The words of clauses that tell a planner nothing. Any other word is a mistake: after a lost
/// comma, one column's key must not pass for another's.
const FILLERS: &str = "null asc desc autoincrement auto_increment on conflict rollback abort fail \
    ignore replace delete update cascade restrict no action match full simple partial generated \
    always as identity stored virtual inherit nulls distinct include with options using index \
    deferrable initially deferred immediate enforced current_timestamp";
/// The words that can follow an operand in a default, besides those of a type.
const INFIXES: &str = "at is and or when then else end from";

/// The default of a column that numbers its rows. An engine may define this function.
pub(super) const NEXT_NUMBER: &str = "nextval()";

pub(super) struct Column<'s, 't> {
    pub name: Name,
    /// Empty if it has none.
    pub written_type: Cursor<'s, 't>,
    pub collation: Option<Name>,
}

pub(super) enum Constraint {
    NotNull(Name),
    /// With its SQL.
    Default(Name, Arc<str>),
    PrimaryKey(Vec<Name>),
    Unique(Vec<Name>),
    ForeignKey {
        columns: Vec<Name>,
        table: Path,
        referenced: Vec<Name>,
    },
}

/// Reads a column with its constraints, or else a table's constraint.
pub(super) fn element<'s, 't>(
    mut item: Cursor<'s, 't>,
    constraints: &mut Vec<Constraint>,
) -> Result<Option<Column<'s, 't>>> {
    if item.eat("constraint") {
        item.name()?;
    }
    if item.at("like") {
        return Err(item.unsupported("in a table,"));
    }
    let passed_over = ["exclude using", "exclude (", "not null"];
    if passed_over.iter().any(|words| item.at(words)) {
        return Ok(None);
    }
    if item.at_any("primary unique foreign check") {
        return clauses(item, None, constraints).map(|_| None);
    }
    let (name, written_type) = (item.name()?, written_type(&mut item)?);
    if written_type.at_any("smallserial serial bigserial serial2 serial4 serial8") {
        constraints.push(Constraint::Default(name.clone(), NEXT_NUMBER.into()));
    }
    let collation = clauses(item, Some(&name), constraints)?;
    Ok(Some(Column {
        name,
        written_type,
        collation,
    }))
}

pub(super) fn written_type<'s, 't>(item: &mut Cursor<'s, 't>) -> Result<Cursor<'s, 't>> {
    let start = *item;
    if !(item.rest.is_empty() || item.at_any(CLAUSES) || item.at("with options")) {
        item.path()?;
        while !item.rest.is_empty() {
            if item.eat("[") {
                item.find("]")?;
            } else if item.at("(") || item.at_any(TYPE_WORDS) {
                item.skip()?;
            } else {
                break;
            }
        }
    }
    Ok(start.up_to(item))
}

/// Adds the constraints that hold of every row, and gives the collation.
fn clauses(
    mut item: Cursor<'_, '_>,
    column: Option<&Name>,
    constraints: &mut Vec<Constraint>,
) -> Result<Option<Name>> {
    let own = || column.map(|name| vec![name.clone()]);
    let (mut latest, mut collation, mut default) = (None, None, None);
    while let Some(next) = item.rest.first() {
        let new = if item.eat("not null") {
            column.cloned().map(Constraint::NotNull)
        } else if item.eat("primary key") {
            key(&mut item, own())?.map(Constraint::PrimaryKey)
        } else if item.eat("unique") {
            let _ = item.eat("nulls not distinct") || item.eat("nulls distinct");
            key(&mut item, own())?.map(Constraint::Unique)
        } else if item.eat("foreign key") || item.at("references") {
            foreign_key(&mut item, own())?
        } else if item.eat("check") {
            None
        } else {
            if item.eat("not enforced") || item.eat("not valid") {
                latest = None;
            } else if item.eat("collate") {
                collation = Some(item.path()?.name);
            } else if item.eat("default") {
                let start = item;
                skip_default(&mut item)?;
                default = Some(start.up_to(&item).text());
            } else if item.eat_any("identity autoincrement auto_increment") {
                default = Some(NEXT_NUMBER);
            } else if item.at("as (") {
                item.skip()?;
                default = Some(item.group()?.text());
            } else if item.eat_any("constraint compression storage tablespace comment set by not")
                || item.at("(")
                || item.at_any(FILLERS)
            {
                item.skip()?;
            } else {
                return Err(next.unexpected());
            }
            continue;
        };
        constraints.extend(std::mem::replace(&mut latest, new));
    }
    constraints.extend(latest);
    let default = column.cloned().zip(default);
    constraints.extend(default.map(|(name, sql)| Constraint::Default(name, sql.into())));
    Ok(collation)
}

fn skip_default(item: &mut Cursor<'_, '_>) -> Result<()> {
    let mut after_operand = false;
    while let Some(next) = item.rest.first() {
        let is_infix = || next.is_any(INFIXES);
        if after_operand && next.kind != Kind::Symbol && next.kind != Kind::Literal {
            if item.eat("is not") {
                after_operand = false;
                continue;
            } else if !is_infix() && !next.is_any(TYPE_WORDS) {
                break;
            }
        }
        after_operand = match next.kind {
            Kind::Symbol => next.is_any("( ]"),
            _ => next.is("end") || !(is_infix() || next.is("case")),
        };
        item.skip()?;
    }
    Ok(())
}

/// The columns in parentheses, unless one is more than a name; without parentheses, `own`.
fn key(item: &mut Cursor<'_, '_>, own: Option<Vec<Name>>) -> Result<Option<Vec<Name>>> {
    if item.eat("using index") && own.is_none() {
        return item.name().map(|_| None);
    }
    if own.is_some() && !item.at("(") {
        return Ok(own);
    }
    let mut names = Vec::new();
    for mut part in item.group()?.items() {
        let name = part.name()?;
        // Strings that differ under any collation differ in their bytes.
        let is_plain = part.rest.is_empty() || part.at_any("asc desc collate autoincrement");
        names.push(is_plain.then_some(name));
    }
    match names.is_empty() {
        true => Err(item.expected("a column before this")),
        false => Ok(names.into_iter().collect()),
    }
}

fn foreign_key(item: &mut Cursor<'_, '_>, own: Option<Vec<Name>>) -> Result<Option<Constraint>> {
    let columns = key(item, own)?;
    item.expect("references")?;
    let (table, referenced) = (item.path()?, key(item, Some(Vec::new()))?);
    let key = |(columns, referenced)| Constraint::ForeignKey {
        columns,
        table,
        referenced,
    };
    Ok(columns.zip(referenced).map(key))
}

/// A column of an index, unless it is an expression or has an order of another kind.
pub(super) fn index_column(mut item: Cursor<'_, '_>) -> Option<(Name, Direction)> {
    let name = item.name().ok()?;
    let mut direction = match !item.eat("asc") && item.eat("desc") {
        true => Direction::DESCENDING,
        false => Direction::ASCENDING,
    };
    if item.eat("nulls first") {
        direction.nulls_first = true;
    } else if item.eat("nulls last") {
        direction.nulls_first = false;
    }
    item.rest.is_empty().then_some((name, direction))
}

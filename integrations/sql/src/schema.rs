//! Reads `CREATE` statements into tables and views, also as `pg_dump` and SQLite write them.
//!
//! Rules trust constraints, so one that need not hold of every row (`NOT VALID`, `NOT ENFORCED`, a
//! partial index) is left out. So is whatever concerns only writing or storing rows.

mod cursor;
mod draft;
mod element;
mod script;
mod table;
mod tokens;

use rules::catalog::{Schema, View};
use rules::scalar::Functions;

use crate::error::{Error, Result, refuse};
use crate::sqlite::quote;
use cursor::Cursor;
pub use draft::UNTYPED;
use script::{Definition, Script, is_default_schema};
use tokens::{Lexer, Token};

/// The first words of the statements that define nothing.
const HARMLESS_STATEMENTS: &str = "set reset select comment grant revoke pragma begin start commit \
    end analyze vacuum security refresh";
/// The first words of the other things that PostgreSQL and SQLite can create or alter.
const OTHER_OBJECTS: &str = "access aggregate cast collation constraint conversion database default \
    domain event extension foreign function group index language large operator policy procedural \
    procedure publication role routine rule schema sequence server statistics subscription \
    tablespace text transform trigger trusted type user";
const MODIFIERS: &str = "global local temp temporary unlogged virtual materialized";
const VIEW_ENDINGS: [&str; 5] = [
    "with data",
    "with no data",
    "with check option",
    "with local check option",
    "with cascaded check option",
];

/// The tables and views that a script of `CREATE TABLE`, `CREATE INDEX`, `CREATE VIEW` and
/// `ALTER TABLE` statements defines, each kind in the script's order. The script may be the output
/// of `pg_dump --schema-only`, or of SQLite's `.schema`.
///
/// ```
/// let schema = ruleplan_sql::read_schema(
///     "CREATE TABLE team (id INT PRIMARY KEY);
///      CREATE TABLE player (name TEXT NOT NULL, team INT REFERENCES team);",
/// )?;
/// assert_eq!(&*schema.table("player").unwrap().foreign_keys()[0].table, "team");
/// # Ok::<(), ruleplan_sql::Error>(())
/// ```
pub fn read_schema(sql: &str) -> Result<Schema, Error> {
    Ok(read_schema_and_paths(sql, None)?.0)
}

/// Like [`read_schema`], for a script and queries that use your own types and functions.
pub fn read_schema_with(sql: &str, functions: &Functions) -> Result<Schema, Error> {
    let (schema, _) = read_schema_and_paths(sql, Some(functions))?;
    Ok(schema.with_functions(functions.clone()))
}

/// The schema and the bare name of each relation that has a schema, under each name that it goes by.
pub type Paths = rustc_hash::FxHashMap<String, Vec<String>>;

/// Also gives what a [`Schema`] forgets: whether a dot in a name ends a schema's name.
pub fn read_schema_and_paths(sql: &str, functions: Option<&Functions>) -> Result<(Schema, Paths)> {
    let text = sql.trim_start_matches('\u{feff}');
    let (mut lexer, mut tokens, mut script) = (Lexer::new(text), Vec::new(), Script::default());
    script.functions = functions;
    while lexer.statement(&mut tokens)? {
        refuse_lost_semicolon(&tokens)?;
        let added = script.add(Cursor::new(text, &tokens));
        added.map_err(|error| error.at(tokens[0].span))?;
    }
    script.finish()
}

/// Much of a statement is passed over, and the next one must not go with it.
fn refuse_lost_semicolon(tokens: &[Token<'_>]) -> Result<()> {
    let starts_one = |pair: &&[Token<'_>]| {
        (pair[0].is("create") || pair[0].is("alter")) && pair[1].is_any("table view index unique")
    };
    let start = tokens[1..].windows(2).find(starts_one);
    start.map_or(Ok(()), |pair| Err(pair[0].unexpected()))
}

impl<'t> Script<'t> {
    fn add(&mut self, statement: Cursor<'_, 't>) -> Result<()> {
        let mut rest = statement;
        if rest.eat("create") {
            let replaces = rest.eat("or replace");
            while rest.eat_any(MODIFIERS) {}
            let is_unique = rest.eat("unique");
            if rest.eat("table") || rest.eat("foreign table") {
                self.is_sqlite |= rest.rest.iter().any(Token::has_sqlite_quotes);
                return self.create_table(rest);
            } else if rest.eat("view") {
                return self.create_view(rest, replaces);
            } else if rest.eat("index") {
                return self.create_index(rest, is_unique);
            } else if rest.eat("domain") {
                return self.create_domain(rest);
            } else if rest.eat("type") {
                return self.create_type(rest);
            } else if rest.at_any(OTHER_OBJECTS) {
                return Ok(());
            }
        } else if rest.eat("alter") {
            rest.eat("materialized");
            if rest.eat_any("table view") || rest.eat("foreign table") {
                return self.alter_table(rest);
            } else if rest.at_any(OTHER_OBJECTS) {
                return Ok(());
            }
        } else if rest.eat("drop") {
            return self.drop(rest);
        } else if rest.eat("set search_path") && rest.eat_any("to =") {
            let first = rest.name().ok().map(|name| name.text);
            let is_own =
                |name: &str| !is_default_schema(name) && !matches!(name, "" | "$user" | "default");
            self.search_path = first.filter(|name| is_own(name));
            return Ok(());
        } else if statement.at_any(HARMLESS_STATEMENTS) {
            return Ok(());
        }
        Err(statement.unsupported("in a schema,"))
    }

    fn drop(&mut self, mut rest: Cursor<'_, 't>) -> Result<()> {
        rest.eat_any("materialized foreign");
        if !rest.eat_any("table view index") {
            return Ok(());
        }
        rest.eat("concurrently");
        rest.eat("if exists");
        rest.items()
            .try_for_each(|mut item| self.drop_named(&item.path()?))
    }

    fn create_view(&mut self, mut rest: Cursor<'_, 't>, replaces: bool) -> Result<()> {
        let (may_exist, path) = (rest.eat("if not exists"), rest.path()?);
        let mut columns = Vec::new();
        if rest.at("(") {
            for mut item in rest.group()?.items() {
                columns.push(item.name()?.text.to_string());
                refuse([(!item.rest.is_empty(), "a type on a view's column")])?;
            }
        }
        if !rest.find("as")? {
            return Err(rest.expected("AS"));
        }
        let mut view = View::new(&path.name.text, &query_text(rest));
        (view.columns, view.schema) = (columns, self.search_path.clone());
        match self.view(&path).filter(|_| replaces) {
            Some(known) => *known = view,
            None => self.define(path, may_exist, Definition::View(view))?,
        }
        Ok(())
    }
}

/// A view's query, with its names in the standard quotes.
fn query_text(mut query: Cursor<'_, '_>) -> String {
    for ending in VIEW_ENDINGS {
        let start = query.rest.len().saturating_sub(ending.split(' ').count());
        let (before, end) = query.rest.split_at(start);
        if Cursor::new(query.script, end).at(ending) {
            query.rest = before;
        }
    }
    let (mut text, mut copied) = (
        String::new(),
        query.rest.first().map_or(0, |first| first.offset),
    );
    for token in query.rest.iter().filter(|token| token.has_sqlite_quotes()) {
        text += &query.script[copied..token.offset];
        text += &quote(&token.unquoted());
        copied = token.end();
    }
    text + &query.script[copied..query.rest.last().map_or(0, Token::end)]
}

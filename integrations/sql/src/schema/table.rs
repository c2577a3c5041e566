//! The statements that define a table: `CREATE TABLE`, `CREATE INDEX` and `ALTER TABLE`.

use rules::scalar::Functions;

use super::cursor::{Cursor, Path};
use super::draft::{ColumnType, Draft, DraftColumn, UNTYPED};
use super::element::{Column, Constraint, NEXT_NUMBER, element, index_column, written_type};
use super::script::{Definition, Script};
use super::tokens::Token;
use crate::error::{Error, Result};
use crate::name::Name;
use crate::types::{compares_bytes, parse_type_in};

/// The starts of what `ALTER TABLE` can do without a change to columns or keys.
const HARMLESS_ACTIONS: &str =
    "owner enable disable force no replica cluster attach detach validate reset options";

impl<'t> Script<'t> {
    pub(super) fn create_table(&mut self, mut rest: Cursor<'_, 't>) -> Result<()> {
        let (may_exist, path) = (rest.eat("if not exists"), rest.path()?);
        if ["sqlite_sequence", "sqlite_stat1", "sqlite_stat4"].contains(&&*path.name.text) {
            self.is_sqlite = true;
            return Ok(());
        }
        let mut draft = Draft::default();
        let mut items = Vec::new();
        if rest.eat("partition of") {
            draft.columns = self.parent(&rest.path()?)?.columns.clone();
        } else if rest.eat("of") {
            let name = self.full_name(&rest.path()?);
            draft.columns = self.row_types.get(&name).cloned().unwrap_or_default();
        } else if rest.eat("using") {
            // The arguments of SQLite's full-text and spatial tables are columns, or settings.
            rest.name()?;
            let is_column = |item: &Cursor<'_, '_>| !item.rest.iter().any(|token| token.is("="));
            let arguments = rest.group().into_iter().flat_map(Cursor::items);
            let names = arguments
                .filter(is_column)
                .filter_map(|mut item| item.name().ok());
            draft.columns = names.map(untyped).collect();
            self.is_sqlite = true;
            return self.define(path, may_exist, Definition::Table(draft));
        } else if !rest.at("(") && !rest.at("as") {
            return Err(rest.expected("("));
        }
        if rest.at("(") {
            items.extend(rest.group()?.items());
        }
        if { rest }.find("as")? {
            return Err(Error::unsupported("CREATE TABLE ... AS"));
        }
        self.is_sqlite |= rest.at_any("strict") || rest.at("without rowid");
        if rest.eat("inherits") {
            for mut parent in rest.group()?.items() {
                let parent = self.parent(&parent.path()?)?;
                parent.has_heirs = true;
                for column in &parent.columns {
                    if draft.position(&column.name).is_err() {
                        draft.columns.push(column.clone());
                    }
                }
            }
        }
        self.add_elements(&mut draft, &path.name, items)?;
        self.define(path, may_exist, Definition::Table(draft))
    }

    /// A column that the draft already has is inherited, and is only constrained further.
    fn add_elements(
        &mut self,
        draft: &mut Draft,
        table: &Name,
        items: Vec<Cursor<'_, 't>>,
    ) -> Result<()> {
        let (inherited, mut constraints) = (draft.columns.len(), Vec::new());
        for item in items {
            self.is_sqlite |= item.rest.iter().any(|token| token.is("autoincrement"));
            if let Some(column) = element(item, &mut constraints)?
                && !(draft.columns[..inherited].iter())
                    .any(|known| known.name.text == column.name.text)
            {
                draft.columns.push(self.column(column));
            }
        }
        let mut constraints = constraints.into_iter();
        constraints.try_for_each(|constraint| draft.constrain(table, constraint))
    }

    fn column(&mut self, column: Column<'_, 't>) -> DraftColumn {
        if column.written_type.rest.is_empty() {
            self.is_sqlite = true;
            return untyped(column.name);
        }
        DraftColumn {
            name: column.name,
            column_type: self.column_type(column.written_type, column.collation),
            is_required: false,
            default: None,
        }
    }

    fn column_type(&mut self, mut written: Cursor<'_, 't>, collation: Option<Name>) -> ColumnType {
        if let Some(name) = collation.filter(|name| !compares_bytes(name)) {
            let reason = format!("has the collation {name}, which is not supported");
            return ColumnType::Unsupported(reason.into(), None);
        }
        let text = written.text();
        if let Some(known) = self.types.get(text) {
            return known.clone();
        }
        let path = written.path().ok().filter(|_| written.rest.is_empty());
        let domain = path.and_then(|path| self.domains.get(&self.full_name(&path)));
        let functions = self.functions.unwrap_or_else(|| Functions::builtin());
        let found = domain
            .cloned()
            .unwrap_or_else(|| match parse_type_in(text, functions) {
                Ok(data_type) => ColumnType::Known(data_type),
                Err(error) => ColumnType::unknown(text, error.help()),
            });
        self.types.entry(text).or_insert(found).clone()
    }

    pub(super) fn create_domain(&mut self, mut rest: Cursor<'_, 't>) -> Result<()> {
        let name = self.full_name(&rest.path()?);
        rest.eat("as");
        let written = written_type(&mut rest)?;
        let collation = rest.find("collate")?.then(|| rest.path()).transpose()?;
        let base = self.column_type(written, collation.map(|path| path.name));
        self.domains.insert(name, base);
        Ok(())
    }

    /// Keeps the columns of a composite type, which a table can be `OF`.
    pub(super) fn create_type(&mut self, mut rest: Cursor<'_, 't>) -> Result<()> {
        let (path, mut draft) = (rest.path()?, Draft::default());
        if rest.eat("as") && rest.at("(") {
            self.add_elements(&mut draft, &path.name, rest.group()?.items().collect())?;
            self.row_types.insert(self.full_name(&path), draft.columns);
        }
        Ok(())
    }

    fn parent(&mut self, path: &Path) -> Result<&mut Draft> {
        let not_a_table = || path.name.error(format!("{} is no table", path.name));
        self.draft(path)?.ok_or_else(not_a_table)
    }

    pub(super) fn create_index(&mut self, mut rest: Cursor<'_, 't>, is_unique: bool) -> Result<()> {
        rest.eat("concurrently");
        rest.eat("if not exists");
        let name = (!rest.at("on")).then(|| rest.path()).transpose()?;
        let name = name.map(|path| path.name.text);
        self.index_names.extend(name.clone());
        rest.expect("on")?;
        rest.eat("only");
        let table = rest.path()?;
        let is_ordered = !rest.eat("using") || rest.name()?.matches("btree");
        let columns: Option<Vec<_>> = rest.group()?.items().map(index_column).collect();
        let columns = columns.filter(|columns| !columns.is_empty());
        let (Some(draft), Some(columns), false) =
            (self.draft(&table)?, columns, rest.find("where")?)
        else {
            return Ok(());
        };
        if is_ordered {
            let numbered = || format!("{}_index_{}", table.name.text, draft.index_count() + 1);
            draft.add_index(name.unwrap_or_else(|| numbered().into()), &columns)?;
        }
        if is_unique {
            let names = columns.into_iter().map(|(name, _)| name).collect();
            draft.constrain(&table.name, Constraint::Unique(names))?;
        }
        Ok(())
    }

    pub(super) fn alter_table(&mut self, mut rest: Cursor<'_, 't>) -> Result<()> {
        let may_be_missing = rest.eat("if exists");
        // pg_dump writes this, also for a key to a table that it was told to leave out.
        self.is_dump |= rest.eat("only");
        let path = rest.path()?;
        let is_missing = self.find(&path).is_none();
        for action in rest.items() {
            // pg_dump --clean drops what an earlier run has created.
            let drops = || action.rest.iter().any(|token| token.is("drop"));
            let is_harmless = action.at_any(HARMLESS_ACTIONS)
                || (action.at("set") && !action.at("set schema"))
                || (is_missing && (may_be_missing || drops()));
            if !is_harmless && let Some(draft) = self.draft(&path)? {
                let mut draft = std::mem::take(draft);
                self.alter(&mut draft, &path.name, action)?;
                *self.parent(&path)? = draft;
            }
        }
        Ok(())
    }

    fn alter(&mut self, draft: &mut Draft, table: &Name, action: Cursor<'_, 't>) -> Result<()> {
        let mut rest = action;
        if rest.eat("add") {
            rest.eat("column");
            let may_exist = rest.eat("if not exists");
            let (mut added, mut constraints) = (None, Vec::new());
            if !(may_exist && draft.position(&{ rest }.name()?).is_ok()) {
                added = element(rest, &mut constraints)?;
            }
            draft
                .columns
                .extend(added.map(|column| self.column(column)));
            let mut constraints = constraints.into_iter();
            return constraints.try_for_each(|constraint| draft.constrain(table, constraint));
        }
        if rest.eat("alter") {
            rest.eat("column");
            let column = rest.name()?;
            if rest.at("set not null") || rest.at("drop not null") {
                return draft.require(&column, rest.at("set"));
            }
            if rest.eat("set default") {
                return draft.set_default(&column, Some(rest.text().into()));
            } else if rest.at("add generated") {
                return draft.set_default(&column, Some(NEXT_NUMBER.into()));
            } else if rest.at("drop default") || rest.at("drop identity") {
                return draft.set_default(&column, None);
            }
            if !rest
                .rest
                .iter()
                .take(3)
                .any(|token: &Token<'_>| token.is("type"))
            {
                return Ok(());
            }
        }
        Err(action.unsupported("ALTER TABLE with"))
    }
}

fn untyped(name: Name) -> DraftColumn {
    DraftColumn {
        name,
        column_type: ColumnType::Unsupported(UNTYPED.into(), None),
        is_required: false,
        default: None,
    }
}

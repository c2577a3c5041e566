//! A `SELECT` in the making, and what the parts of one statement share.
//!
//! Text is laid out last, from marks that start with NUL. No name or string has that character.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;

use planner_runtime::Plan;
use rules::ColumnId;
use rules::algebra::{Direction, Scan};
use rules::scalar::Value;
use rustc_hash::{FxHashMap, FxHashSet};

use super::SqlWriter;

/// A space, or a new line.
pub(super) const BREAK: &str = "\0 ";
/// So that the text of a deep plan does not grow with the square of its depth.
const MAX_INDENT: usize = 40;

pub(super) type Columns = BTreeMap<ColumnId, Column>;

#[derive(Clone)]
pub(super) struct Column {
    pub sql: String,
    /// Whether the text can stand again in another clause. A constant would be a position there, and a
    /// volatile call another value.
    pub is_repeatable: bool,
}

impl Column {
    pub fn repeatable(sql: String) -> Self {
        Self {
            sql,
            is_repeatable: true,
        }
    }

    pub fn once(sql: String) -> Self {
        Self {
            sql,
            is_repeatable: false,
        }
    }
}

/// What can still be added without nesting.
#[derive(Clone, Copy, Default, PartialEq)]
pub(super) enum Stage {
    /// Tables and conditions alone: anything.
    #[default]
    Plain,
    /// With computed columns: a grouping.
    Projected,
    /// `HAVING`, and a projection.
    Grouped,
    /// An order and a limit, as at each stage before.
    Sealed,
    /// Nothing.
    Limited,
}

#[derive(Clone, Default)]
pub(super) struct Select {
    pub columns: Columns,
    pub from: String,
    pub conditions: Vec<String>,
    pub keys: Vec<String>,
    pub having: Vec<String>,
    pub order: Vec<(String, Direction)>,
    pub limit: String,
    pub stage: Stage,
    pub is_join: bool,
    /// Whether an engine must not merge it with the query around it, or move conditions into it.
    pub needs_fence: bool,
    /// The recursions whose working tables are right in `from`, and not padded by an outer join.
    pub rounds: Vec<ColumnId>,
}

impl Select {
    pub fn text(&self, items: &[String]) -> String {
        let mut text = match items {
            [] => "SELECT 1".to_owned(),
            _ => format!("SELECT {}", items.join(", ")),
        };
        let mut clause = |word: &str, body: &str| {
            if !body.is_empty() {
                text.extend([BREAK, word, body]);
            }
        };
        clause("FROM ", &self.from);
        clause("WHERE ", &chain(&self.conditions, "AND"));
        clause("GROUP BY ", &self.keys.join(", "));
        clause("HAVING ", &chain(&self.having, "AND"));
        clause("ORDER BY ", &sort_keys(&self.order));
        clause("", &self.limit);
        text
    }

    pub fn bytes(&self) -> usize {
        let columns = self.columns.values().map(|column| &column.sql);
        let parts = columns.chain(&self.conditions).chain([&self.from]);
        parts.map(String::len).sum()
    }
}

/// Where NULL goes is always stated, as engines differ in it.
pub(super) fn sort_keys(keys: &[(String, Direction)]) -> String {
    let key = |(sql, direction): &(String, Direction)| {
        let way = if direction.descending { " DESC" } else { "" };
        let nulls = if direction.nulls_first {
            "FIRST"
        } else {
            "LAST"
        };
        format!("{sql}{way} NULLS {nulls}")
    };
    keys.iter().map(key).collect::<Vec<_>>().join(", ")
}

/// `a AND b AND ...`. A long one is a tree, as engines limit the depth of an expression.
pub(super) fn chain(operands: &[String], connective: &str) -> String {
    const FLAT: usize = 8;
    if operands.len() <= FLAT {
        return operands.join(&format!(" {connective} "));
    }
    let (left, right) = operands.split_at(operands.len() / 2);
    let [left, right] = [left, right].map(|half| chain(half, connective));
    format!("({left}) {connective} ({right})")
}

/// A query in parentheses.
pub(super) fn subquery(text: &str) -> String {
    format!("(\0>{text}\0<)")
}

pub(super) struct State<'a> {
    pub writer: SqlWriter<'a>,
    pub values: RefCell<Vec<Value>>,
    /// The statement's `WITH` queries. Each reads only those before it.
    pub definitions: RefCell<Vec<String>>,
    /// The name of the one for each shared plan.
    pub shared: RefCell<FxHashMap<Plan, String>>,
    /// For each recursion, the name of its working table and how often that has been read.
    pub rounds: RefCell<FxHashMap<ColumnId, (String, usize)>>,
    table_names: FxHashSet<String>,
    names: Cell<usize>,
}

impl<'a> State<'a> {
    pub fn new(writer: SqlWriter<'a>, plan: Plan) -> Self {
        let nodes = writer.cx.post_order(plan);
        let scans = nodes.iter().filter_map(|node| node.get::<Scan>());
        Self {
            writer,
            values: RefCell::default(),
            definitions: RefCell::default(),
            shared: RefCell::default(),
            rounds: RefCell::default(),
            table_names: scans.map(|scan| scan.table.name().to_lowercase()).collect(),
            names: Cell::new(0),
        }
    }

    /// A new name, which hides no table.
    pub fn name(&self, letter: char) -> String {
        loop {
            self.names.update(|count| count + 1);
            let name = format!("{letter}{}", self.names.get());
            if !self.table_names.contains(&name) {
                return name;
            }
        }
    }

    /// What a column is called between subqueries. It needs no quotes, and is no keyword.
    pub fn column_name(&self, id: ColumnId) -> String {
        let name = rules::columns(self.writer.cx).name(id).to_ascii_lowercase();
        let letters = name.chars().skip_while(|next| !next.is_ascii_lowercase());
        let letters = letters.take_while(|next| next.is_ascii_alphanumeric() || *next == '_');
        match &*letters.take(30).collect::<String>() {
            "" => format!("c_{}", id.0),
            start => format!("{start}_{}", id.0),
        }
    }

    /// The whole statement, laid out, and its bound values.
    pub fn finish(&self, body: &str) -> (String, Vec<Value>) {
        let marked = match &self.definitions.take()[..] {
            [] => body.to_owned(),
            definitions => format!("WITH {}{BREAK}{body}", definitions.join(", ")),
        };
        let mut pieces = marked.split('\0');
        let (mut sql, mut depth) = (pieces.next().unwrap_or_default().to_owned(), 0_usize);
        for piece in pieces {
            let (mark, rest) = piece.split_at_checked(1).unwrap_or(("", piece));
            depth = (depth + usize::from(mark == ">")).saturating_sub(usize::from(mark == "<"));
            if self.writer.is_indented {
                sql.push('\n');
                sql.extend(std::iter::repeat_n("  ", depth.min(MAX_INDENT)));
            } else if mark == " " {
                sql.push(' ');
            }
            sql += rest;
        }
        (sql, self.values.take())
    }
}

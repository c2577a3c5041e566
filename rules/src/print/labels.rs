//! What columns are called in printed plans.

use std::cell::RefCell;
use std::fmt::{self, Formatter};

use planner_runtime::{Cx, Plan};
use rustc_hash::FxHashMap;

use crate::algebra::OutputColumns;
use crate::scalar::ColumnNames;
use crate::{ColumnId, ColumnSet, columns};

/// The number of each column that is not the first of its name in the plan printed last.
#[derive(Default)]
struct Namesakes(RefCell<FxHashMap<ColumnId, usize>>);

pub(crate) struct Labels<'a>(pub &'a Cx);

impl Labels<'_> {
    pub fn number_namesakes(&self, plan: Plan) {
        let (cx, columns) = (self.0, columns(self.0));
        let mut used = ColumnSet::new();
        for node in cx.post_order(plan) {
            used.union_with(&cx.ask(node.plan(), OutputColumns));
        }
        let mut counts = FxHashMap::default();
        let known = used.iter().filter(|id| id.index() < columns.count());
        let numbered = known.map(|id| {
            let count = counts
                .entry((columns.qualifier(id), columns.name(id)))
                .or_insert(0);
            *count += 1;
            (id, *count)
        });
        self.namesakes()
            .replace(numbered.filter(|(_, number)| *number > 1).collect());
    }

    pub fn name(&self, id: ColumnId) -> String {
        fmt::from_fn(|f| self.write_name(f, id)).to_string()
    }

    /// The `Debug` form of a field of any type, with names in place of the column ids in it.
    pub fn debug(&self, field: &dyn fmt::Debug) -> String {
        let raw = format!("{field:?}");
        let (mut text, mut rest, mut quote) = (String::new(), &raw[..], None);
        while let Some(next) = rest.chars().next() {
            rest = &rest[next.len_utf8()..];
            // After a word, `#` numbers a namesake or a plan.
            if next == '#' && quote.is_none() && !text.ends_with(char::is_alphanumeric) {
                let after = rest.trim_start_matches(|c: char| c.is_ascii_digit());
                if let Ok(id) = rest[..rest.len() - after.len()].parse() {
                    text.push_str(&self.name(ColumnId(id)));
                    rest = after;
                    continue;
                }
            }
            if matches!(next, '\'' | '"') && quote.is_none_or(|open| open == next) {
                quote = quote.xor(Some(next));
            }
            text.push(next);
        }
        text
    }

    fn namesakes(&self) -> &RefCell<FxHashMap<ColumnId, usize>> {
        &self.0.context_or_default::<Namesakes>().0
    }
}

impl ColumnNames for Labels<'_> {
    fn write_name(&self, f: &mut Formatter<'_>, id: ColumnId) -> fmt::Result {
        let columns = columns(self.0);
        if id.index() >= columns.count() {
            return write!(f, "{id:?}");
        }
        columns.write_name(f, id)?;
        self.namesakes()
            .borrow()
            .get(&id)
            .map_or(Ok(()), |number| write!(f, "#{number}"))
    }
}

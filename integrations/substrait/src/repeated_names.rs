//! A limit of DataFusion's consumer.
//!
//! It finds fields by name. It accepts a root that repeats a name only while each of those columns
//! is still its table's own, and no join has had to rename its inputs.

use rustc_hash::FxHashSet;

use crate::message::Message;
use crate::shape::INPUTS;

/// Whether the plan is DataFusion's, and DataFusion might not accept `optimized` in its place.
pub(crate) fn may_be_refused(optimized: &Message) -> bool {
    let producer = optimized
        .message("version")
        .map(|version| version.text("producer"));
    let mut roots = optimized
        .messages("relations")
        .flat_map(|tree| tree.messages("root"));
    producer == Some("datafusion")
        && roots.any(|root| {
            let names = root.list("names");
            FxHashSet::from_iter(names).len() < names.len()
                && !root
                    .messages("input")
                    .all(|rel| keeps_names(rel, &mut FxHashSet::default()))
        })
}

/// Whether the relation only passes on the columns of tables, and reads none of `tables` again.
fn keeps_names<'a>(rel: &'a Message, tables: &mut FxHashSet<&'a Message>) -> bool {
    let Some((kind, body)) = rel.choice() else {
        return false;
    };
    let keeps_own = match kind {
        "read" => body
            .message("named_table")
            .is_some_and(|table| tables.insert(table)),
        "project" => body
            .messages("expressions")
            .all(|item| item.has("selection")),
        "filter" | "join" | "cross" | "sort" | "fetch" => true,
        _ => false,
    };
    let mut inputs = INPUTS.iter().flat_map(|name| body.messages(name));
    keeps_own && inputs.all(|input| keeps_names(input, tables))
}

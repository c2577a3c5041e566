//! What users' code relies on that no item's line shows, and that an addition could break: the
//! variants of a `match`, the fields of a literal, and the items of an `impl`.

use std::collections::BTreeSet;

use public_api::PublicApi;
use serde_json::Value;

use crate::promises::paths;

pub const REQUIRES: &str = " requires only ";

pub fn shapes(api: &PublicApi, json: &Value) -> Vec<String> {
    let item_of = |id: &Value| &json["index"][id.to_string()];
    let items_of = |ids: &Value| Vec::from_iter(ids.as_array().into_iter().flatten().map(item_of));
    let mut shapes = BTreeSet::new();
    for item in api.items() {
        let line = item.to_string();
        let Some(path) = paths(&line)
            .next()
            .filter(|_| !line.contains("#[non_exhaustive]") && !line.contains("::helper::"))
        else {
            continue;
        };
        let (path, inner) = (&line[path], &item_of(&item.id().0.into())["inner"]);
        let kind = inner
            .get("struct")
            .or(inner.get("variant"))
            .map(|inner| &inner["kind"]);
        let fields = kind.and_then(|kind| kind.get("plain").or(kind.get("struct")));
        if kind.is_some_and(|kind| kind == "unit") {
            shapes.insert(format!("{path} has only []"));
        } else if let Some(fields) = fields.filter(|fields| fields["has_stripped_fields"] == false)
        {
            shapes.insert(format!(
                "{path} has only {}",
                names(items_of(&fields["fields"]))
            ));
        } else if let Some(variants) = inner["enum"].get("variants") {
            shapes.insert(format!("{path} has only {}", names(items_of(variants))));
        } else if let Some(members) = inner["trait"].get("items") {
            let required = items_of(members)
                .into_iter()
                .filter(|member| is_required(member));
            shapes.insert(format!("{path}{REQUIRES}{}", names(required)));
            if inner["trait"]["is_dyn_compatible"] == true {
                shapes.insert(format!("{path} can be dyn"));
            }
        }
    }
    shapes.into_iter().collect()
}

fn is_required(member: &Value) -> bool {
    let lacks =
        |kind: &str, default: &str| member["inner"][kind].get(default) == Some(&Value::Null);
    member["inner"]["function"]["has_body"] == false
        || lacks("assoc_const", "value")
        || lacks("assoc_type", "type")
}

fn names<'a>(items: impl IntoIterator<Item = &'a Value>) -> String {
    let names: BTreeSet<_> = items
        .into_iter()
        .filter_map(|item| item["name"].as_str())
        .collect();
    format!("[{}]", Vec::from_iter(names).join(", "))
}

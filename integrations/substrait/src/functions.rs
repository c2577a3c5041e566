//! The functions that a plan declares, and the standard ones that rewrites add to them.

use rules::scalar::{CompareOp, ExprKind, IsTest};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::error::{Result, invalid};
use crate::message::Message;
use crate::types::Class;

const STANDARD_URN: &str = "extension:io.substrait:";
const STANDARD_FOLDER: &str = "https://github.com/substrait-io/substrait/blob/main/extensions/";
const STANDARD_FILES: [&str; 7] = [
    "functions_aggregate_generic",
    "functions_arithmetic",
    "functions_arithmetic_decimal",
    BOOLEAN,
    COMPARISON,
    "functions_datetime",
    "functions_string",
];
const BOOLEAN: &str = "functions_boolean";
const COMPARISON: &str = "functions_comparison";
/// The release of Substrait that brought URNs.
const FIRST_WITH_URNS: i64 = 75;

/// A standard function that means what a kind of our expressions does.
pub(crate) struct Native {
    pub(crate) name: &'static str,
    pub(crate) kind: ExprKind,
    file: &'static str,
    signature: &'static str,
}

const fn native(
    name: &'static str,
    kind: ExprKind,
    file: &'static str,
    signature: &'static str,
) -> Native {
    Native {
        name,
        kind,
        file,
        signature,
    }
}

#[rustfmt::skip]
pub(crate) static NATIVE: [Native; 18] = [
    native("and", ExprKind::And, BOOLEAN, "bool"),
    native("or", ExprKind::Or, BOOLEAN, "bool"),
    native("not", ExprKind::Not, BOOLEAN, "bool"),
    native("equal", ExprKind::Compare(CompareOp::Eq), COMPARISON, "any_any"),
    native("not_equal", ExprKind::Compare(CompareOp::NotEq), COMPARISON, "any_any"),
    native("lt", ExprKind::Compare(CompareOp::Lt), COMPARISON, "any_any"),
    native("lte", ExprKind::Compare(CompareOp::LtEq), COMPARISON, "any_any"),
    native("gt", ExprKind::Compare(CompareOp::Gt), COMPARISON, "any_any"),
    native("gte", ExprKind::Compare(CompareOp::GtEq), COMPARISON, "any_any"),
    native("is_distinct_from", ExprKind::IsDistinctFrom, COMPARISON, "any_any"),
    native("is_not_distinct_from", ExprKind::IsNotDistinctFrom, COMPARISON, "any_any"),
    native("is_null", ExprKind::Is(IsTest::Null), COMPARISON, "any"),
    native("is_not_null", ExprKind::Is(IsTest::NotNull), COMPARISON, "any"),
    native("is_true", ExprKind::Is(IsTest::True), COMPARISON, "bool"),
    native("is_not_true", ExprKind::Is(IsTest::NotTrue), COMPARISON, "bool"),
    native("is_false", ExprKind::Is(IsTest::False), COMPARISON, "bool"),
    native("is_not_false", ExprKind::Is(IsTest::NotFalse), COMPARISON, "bool"),
    native("like", ExprKind::Like { ignore_case: false }, "functions_string", "str_str"),
];

/// Whether the function is NULL where an argument is, or for AND and OR, may be.
pub(crate) fn passes_null_on(kind: &ExprKind) -> bool {
    !matches!(
        kind,
        ExprKind::Is(_) | ExprKind::IsDistinctFrom | ExprKind::IsNotDistinctFrom
    )
}

/// The expressions among the arguments of a call.
pub(crate) fn operands(call: &Message) -> impl Iterator<Item = &Message> {
    let values = call
        .messages("arguments")
        .filter_map(|argument| argument.message("value"));
    values.chain(call.messages("args"))
}

struct Declared {
    name: String,
    signature: String,
    is_standard: bool,
}

/// The functions of one plan.
pub(crate) struct Functions {
    declared: FxHashMap<i64, Declared>,
    /// A call that the plan has, by the function's name and the type of its first operand.
    pub(crate) examples: FxHashMap<(&'static str, Class), Message>,
    /// The plan, with the declarations that have been added.
    pub(crate) plan: Message,
}

impl Functions {
    pub(crate) fn of(plan: &Message) -> Result<Self> {
        let sources = |list, anchor, field| -> FxHashMap<i64, &str> {
            plan.messages(list)
                .map(|source| (source.int(anchor), source.text(field)))
                .collect()
        };
        let urns = sources("extension_urns", "extension_urn_anchor", "urn");
        let uris = sources("extension_uris", "extension_uri_anchor", "uri");
        let mut declared = FxHashMap::default();
        for function in declarations(plan) {
            let urn = urns.get(&function.int("extension_urn_reference"));
            let uri = uris.get(&function.int("extension_uri_reference"));
            // DataFusion names no source for any function.
            let is_standard = urn.is_none_or(|urn| urn.starts_with(STANDARD_URN))
                && (urn.is_some() && function.has("extension_urn_reference")
                    || uri.is_none_or(|uri| is_standard_uri(uri)));
            let name = function.text("name");
            let (name, signature) = name.split_once(':').unwrap_or((name, ""));
            let (name, signature) = (name.to_owned(), signature.to_owned());
            let anchor = function.int("function_anchor");
            let earlier = declared.insert(
                anchor,
                Declared {
                    name,
                    signature,
                    is_standard,
                },
            );
            if earlier.is_some_and(|earlier| earlier.name != declared[&anchor].name) {
                return invalid(format!("two functions have the anchor {anchor}"));
            }
        }
        Ok(Self {
            declared,
            examples: FxHashMap::default(),
            plan: plan.clone(),
        })
    }

    /// The name of the called function, if it is standard and nothing changes its meaning.
    pub(crate) fn standard_name(&self, call: &Message) -> Result<Option<&str>> {
        let anchor = call.int("function_reference");
        let Some(declared) = self.declared.get(&anchor) else {
            return invalid(format!("no function is declared with the anchor {anchor}"));
        };
        let is_plain = !call.has("options")
            && !call.has("args")
            && !call.has_unknown()
            && !call.messages("arguments").any(Message::has_unknown);
        Ok((declared.is_standard && is_plain).then_some(&*declared.name))
    }

    /// Whether the plan is from before URNs, so that its consumer may lack other new fields too.
    pub(crate) fn is_old(&self) -> bool {
        let version = self.plan.message("version");
        let is_early = version.is_some_and(|version| {
            version.int("major_number") == 0
                && (1..FIRST_WITH_URNS).contains(&version.int("minor_number"))
        });
        !self.plan.has("extension_urns") && (self.plan.has("extension_uris") || is_early)
    }

    /// The anchor of a function for any operands, which is declared if the plan lacks it.
    pub(crate) fn anchor(&mut self, native: &Native) -> i64 {
        let fits = |declared: &Declared| {
            let signature = declared.signature.replace('1', "");
            declared.is_standard
                && declared.name == native.name
                && ["", native.signature].contains(&&*signature)
        };
        let fitting = self.declared.iter().filter(|(_, declared)| fits(declared));
        if let Some(anchor) = fitting.map(|(anchor, _)| *anchor).min() {
            return anchor;
        }
        let name = format!("{}:{}", native.name, native.signature);
        let has_name = |function: &&Message| function.text("name") == name;
        let is_added =
            |function: &&Message| !self.declared.contains_key(&function.int("function_anchor"));
        if let Some(added) = declarations(&self.plan).filter(is_added).find(has_name) {
            return added.int("function_anchor");
        }
        let anchor =
            unused(declarations(&self.plan).map(|function| function.int("function_anchor")));
        let mut function = Message::of("function_anchor", anchor).with("name", &*name);
        let is_old = self.is_old();
        if is_old || self.plan.has("extension_uris") {
            let fields = [
                "extension_uris",
                "extension_uri_anchor",
                "uri",
                "extension_uri_reference",
            ];
            function = function.with(fields[3], self.source(fields, &self.uri_of(native.file)));
        }
        if !is_old {
            let fields = [
                "extension_urns",
                "extension_urn_anchor",
                "urn",
                "extension_urn_reference",
            ];
            function = function.with(
                fields[3],
                self.source(fields, &format!("{STANDARD_URN}{}", native.file)),
            );
        }
        self.plan
            .push("extensions", Message::of("extension_function", function));
        anchor
    }

    /// A standard file, in the folder from which the plan has the others.
    fn uri_of(&self, file: &str) -> String {
        let uris = self
            .plan
            .messages("extension_uris")
            .map(|source| source.text("uri"));
        let folder = uris
            .filter(|uri| is_standard_uri(uri))
            .map(|uri| split_uri(uri).0)
            .next();
        format!("{}{file}.yaml", folder.unwrap_or(STANDARD_FOLDER))
    }

    /// The anchor of a URI or a URN, which is listed if the plan lacks it.
    fn source(&mut self, [list, anchor, field, reference]: [&'static str; 4], text: &str) -> i64 {
        if let Some(listed) = self
            .plan
            .messages(list)
            .find(|source| source.text(field) == text)
        {
            return listed.int(anchor);
        }
        // A reference that leads nowhere must not start to lead here.
        let all = self.plan.messages("extensions").filter_map(Message::choice);
        let referenced = all.map(|(_, declaration)| declaration.int(reference));
        let new = unused(
            self.plan
                .messages(list)
                .map(|source| source.int(anchor))
                .chain(referenced),
        );
        self.plan
            .push(list, Message::of(anchor, new).with(field, text));
        new
    }
}

fn declarations(plan: &Message) -> impl Iterator<Item = &Message> {
    plan.messages("extensions")
        .filter_map(|extension| extension.message("extension_function"))
}

fn unused(anchors: impl Iterator<Item = i64>) -> i64 {
    let taken = FxHashSet::from_iter(anchors);
    (1..)
        .find(|anchor| !taken.contains(anchor))
        .unwrap_or_default()
}

/// The folder, with its last slash, and the file.
fn split_uri(uri: &str) -> (&str, &str) {
    uri.split_at(uri.rfind('/').map_or(0, |slash| slash + 1))
}

fn is_standard_uri(uri: &str) -> bool {
    let (folder, file) = split_uri(uri);
    let is_standard_file = STANDARD_FILES.contains(&file.trim_end_matches(".yaml"));
    folder.contains("/substrait-io/substrait/") || is_standard_file && matches!(folder, "" | "/")
}

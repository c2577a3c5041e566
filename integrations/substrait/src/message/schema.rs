//! The fields of Substrait's messages: those of today, and those that it has removed.

use std::sync::LazyLock;

use prost::Message as _;
use prost_types::field_descriptor_proto::Label;
pub(super) use prost_types::field_descriptor_proto::Type as Kind;
use prost_types::{DescriptorProto, EnumDescriptorProto, FileDescriptorSet};
use rustc_hash::FxHashMap;

pub(super) struct MessageType {
    pub(super) name: String,
    /// In the order of their numbers.
    pub(super) fields: Vec<Field>,
}

pub(super) struct Field {
    pub(super) name: String,
    pub(super) json_name: String,
    pub(super) number: u32,
    pub(super) kind: Kind,
    pub(super) is_repeated: bool,
    oneof: Option<i32>,
    type_name: String,
}

#[derive(Default)]
struct Schema {
    messages: FxHashMap<String, MessageType>,
    enums: FxHashMap<String, Vec<(String, i64)>>,
}

/// What older producers still write: the message, and the field as its `.proto` file had it.
#[rustfmt::skip]
const REMOVED: &[(&str, &str)] = &[
    ("Plan", "repeated extensions.SimpleExtensionURI extension_uris 1"),
    ("extensions.SimpleExtensionURI", "uint32 extension_uri_anchor 1"),
    ("extensions.SimpleExtensionURI", "string uri 2"),
    ("extensions.SimpleExtensionDeclaration.ExtensionType", URI_REFERENCE),
    ("extensions.SimpleExtensionDeclaration.ExtensionTypeVariation", URI_REFERENCE),
    ("extensions.SimpleExtensionDeclaration.ExtensionFunction", URI_REFERENCE),
    ("ReadRel.VirtualTable", "repeated Expression.Literal.Struct values 1"),
    ("FetchRel", "int64 offset 3"),
    ("FetchRel", "int64 count 4"),
    ("AggregateRel.Grouping", "repeated Expression grouping_expressions 1"),
    ("HashJoinRel", "repeated Expression.FieldReference left_keys 4"),
    ("HashJoinRel", "repeated Expression.FieldReference right_keys 5"),
    ("MergeJoinRel", "repeated Expression.FieldReference left_keys 4"),
    ("MergeJoinRel", "repeated Expression.FieldReference right_keys 5"),
    ("Expression.ScalarFunction", "repeated Expression args 2"),
    ("Expression.WindowFunction", "repeated Expression args 8"),
    ("AggregateFunction", "repeated Expression args 2"),
    ("Expression.Literal", "int64 timestamp 14"),
    ("Expression.Literal", "int64 time 17"),
    ("Expression.Literal", "int64 timestamp_tz 27"),
    ("Expression.Literal.IntervalDayToSecond", "int32 microseconds 3"),
    ("Type", "uint32 user_defined_type_reference 31"),
    // These three had messages of their own, with the fields that a date has.
    ("Type", "Type.Date timestamp 14"),
    ("Type", "Type.Date time 17"),
    ("Type", "Type.Date timestamp_tz 29"),
];
const URI_REFERENCE: &str = "uint32 extension_uri_reference 1";

static SCHEMA: LazyLock<Schema> = LazyLock::new(|| {
    let files = FileDescriptorSet::decode(substrait_prost::FILE_DESCRIPTOR_SET);
    let mut schema = Schema::default();
    for file in files.expect("it was written by the build").file {
        let package = format!(".{}", file.package());
        schema.add(&package, &file.message_type, &file.enum_type);
    }
    for (message, declaration) in REMOVED {
        let fields = &mut schema.message(format!(".substrait.{message}")).fields;
        fields.push(Field::declared(declaration));
    }
    for message in schema.messages.values_mut() {
        message.fields.sort_by_key(|field| field.number);
    }
    schema
});

pub(super) fn plan() -> &'static MessageType {
    &SCHEMA.messages[".substrait.Plan"]
}

impl Schema {
    fn add(&mut self, scope: &str, messages: &[DescriptorProto], enums: &[EnumDescriptorProto]) {
        for one in enums {
            let values = one.value.iter();
            let values = values.map(|value| (value.name().to_owned(), value.number().into()));
            self.enums
                .insert(format!("{scope}.{}", one.name()), values.collect());
        }
        for message in messages {
            let name = format!("{scope}.{}", message.name());
            self.add(&name, &message.nested_type, &message.enum_type);
            let fields = message.field.iter().map(|field| Field {
                name: field.name().to_owned(),
                json_name: camel_case(field.name()),
                number: field.number().unsigned_abs(),
                kind: field.r#type(),
                is_repeated: field.label() == Label::Repeated,
                oneof: field.oneof_index,
                type_name: field.type_name().to_owned(),
            });
            self.message(name).fields.extend(fields);
        }
    }

    fn message(&mut self, name: String) -> &mut MessageType {
        self.messages
            .entry(name)
            .or_insert_with_key(|name| MessageType {
                name: name[1..].to_owned(),
                fields: Vec::new(),
            })
    }
}

impl MessageType {
    /// The other fields of the `oneof` that `field` is in.
    pub(super) fn rivals<'a>(&'a self, field: &'a Field) -> impl Iterator<Item = &'a Field> {
        self.fields.iter().filter(|other| {
            field.oneof.is_some() && other.oneof == field.oneof && other.number != field.number
        })
    }
}

impl Field {
    fn declared(declaration: &str) -> Self {
        let words = Vec::from_iter(declaration.split(' '));
        let [.., type_name, name, number] = words[..] else {
            unreachable!("each has a type, a name and a number");
        };
        let scalar = Kind::from_str_name(&format!("TYPE_{}", type_name.to_uppercase()));
        Self {
            name: name.to_owned(),
            json_name: camel_case(name),
            number: number.parse().expect("it ends in its number"),
            kind: scalar.unwrap_or(Kind::Message),
            is_repeated: words[0] == "repeated",
            oneof: None,
            type_name: format!(".substrait.{type_name}"),
        }
    }

    /// Only for a field that holds messages.
    pub(super) fn message_type(&self) -> &'static MessageType {
        &SCHEMA.messages[&self.type_name]
    }

    /// Only for a field that holds an enum.
    pub(super) fn enum_values(&self) -> &'static [(String, i64)] {
        &SCHEMA.enums[&self.type_name]
    }
}

fn camel_case(name: &str) -> String {
    let mut words = name.split('_');
    let mut camel = words.next().unwrap_or_default().to_owned();
    for word in words {
        let (first, rest) = word.split_at(word.len().min(1));
        camel.extend([&*first.to_uppercase(), rest]);
    }
    camel
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A later Substrait may bring a kind of field that the readers lack, or a removed one back.
    #[test]
    fn every_field_can_be_read() {
        use Kind::*;
        for message in SCHEMA.messages.values() {
            let is_ascending = message.fields.is_sorted_by(|a, b| a.number < b.number);
            assert!(is_ascending, "{} repeats a number", message.name);
            for field in &message.fields {
                match field.kind {
                    Message => assert!(SCHEMA.messages.contains_key(&field.type_name)),
                    Enum => assert!(!field.enum_values().is_empty()),
                    Bool | Int32 | Int64 | Uint32 | Uint64 | String | Bytes => {}
                    Float | Double => assert!(!field.is_repeated),
                    other => panic!("{}.{} is {other:?}", message.name, field.name),
                }
            }
        }
    }
}

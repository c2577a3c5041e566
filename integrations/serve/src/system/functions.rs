//! The functions of `pg_catalog`.

mod relations;
mod session;
mod vectors;

use rules::scalar::DataType::{self, BigInt, Boolean};
use rules::scalar::{
    EvalError, Function, Functions, Signature, TableFunction, TableSignature, Value, Volatility,
};

use super::identifiers::{
    Class, Int2Vector, Namespace, OID, Oid, Procedure, REGCLASS, Reference, Type, number_of,
};
use super::names::RESERVED;
use super::quoted;
use crate::context::Context;
use crate::types::WireType;

const TEXT: DataType = DataType::TEXT;

type Computed = Result<Value, EvalError>;
/// The types of the parameters, and then that of the result.
type Forms<'a> = &'a [&'a [DataType]];

/// `functions` with the system's. Where both have a name, the first keep it.
pub(super) fn beside(mut functions: Functions) -> Functions {
    functions.add_type::<Oid>();
    functions.add_type::<Reference<Class>>();
    functions.add_type::<Reference<Type>>();
    functions.add_type::<Reference<Namespace>>();
    functions.add_type::<Procedure>();
    functions.add_type::<Int2Vector>();
    let is_free = |functions: &Functions, name: &str| functions.names().all(|known| known != name);
    for function in [
        session::functions(),
        relations::functions(),
        of_absent_things(),
        others(),
    ]
    .concat()
    {
        if is_free(&functions, function.name()) {
            functions.add_scalar(function);
        }
    }
    for function in tables().into_iter().chain(vectors::tables()) {
        if is_free(&functions, function.name()) {
            functions.add_table(function);
        }
    }
    vectors::overloads().for_each(|function| functions.add_overload(function));
    functions
}

fn signatures(forms: Forms<'_>) -> Vec<Signature> {
    let split = forms.iter().filter_map(|form| form.split_last());
    split
        .map(|(result, parameters)| Signature::new(parameters, *result))
        .collect()
}

/// It is never computed while planning, since the plan may serve other sessions.
fn stable(name: &str, forms: Forms<'_>, body: fn(&Context, &[Value]) -> Computed) -> Function {
    Function::new(name, signatures(forms), move |args| {
        body(&*Context::current()?, args)
    })
    .with_volatility(Volatility::Stable)
}

fn text(args: &[Value], at: usize) -> &str {
    args.get(at).and_then(Value::as_text).unwrap_or_default()
}

fn number(args: &[Value], at: usize) -> i64 {
    args.get(at).and_then(number_of).unwrap_or(0)
}

fn is_true(args: &[Value], at: usize) -> bool {
    args.get(at).and_then(Value::as_bool) == Some(true)
}

/// PostgreSQL's give NULL for a thing that does not exist. Here no comment, trigger or file does.
fn of_absent_things() -> Vec<Function> {
    let functions: [(&[&str], Forms<'_>); 6] = [
        (
            &["obj_description", "shobj_description"],
            &[&[OID, TEXT], &[OID, TEXT, TEXT]],
        ),
        (&["col_description"], &[&[OID, BigInt, TEXT]]),
        (&["pg_get_serial_sequence"], &[&[TEXT; 3]]),
        (
            &[
                "pg_get_triggerdef",
                "pg_get_ruledef",
                "pg_get_partkeydef",
                "pg_get_statisticsobjdef_columns",
                "pg_get_function_result",
                "pg_get_function_arguments",
                "pg_tablespace_location",
            ],
            &[&[OID, TEXT], &[OID, Boolean, TEXT]],
        ),
        (&["pg_function_is_visible"], &[&[OID, Boolean]]),
        (
            &[
                "pg_table_size",
                "pg_relation_size",
                "pg_total_relation_size",
                "pg_indexes_size",
                "pg_database_size",
            ],
            &[&[OID, BigInt], &[TEXT, BigInt]],
        ),
    ];
    let named = functions
        .into_iter()
        .flat_map(|(names, forms)| names.iter().map(move |name| (name, forms)));
    named
        .map(|(name, forms)| stable(name, forms, |_, _| Ok(Value::Null)))
        .collect()
}

fn others() -> Vec<Function> {
    let plain = |name, forms: Forms<'_>, body: fn(&[Value]) -> Computed| {
        Function::new(name, signatures(forms), body)
    };
    vec![
        plain("format_type", &[&[OID, BigInt, TEXT]], |args| {
            let modifier = args.get(1).and_then(Value::as_int).unwrap_or(-1);
            let name = |oid| {
                WireType::numbered(oid).map_or("???".to_owned(), |wire| wire.spelling(modifier))
            };
            Ok(args.first().and_then(number_of).map(name).into())
        })
        .with_strictness(false),
        // An expression is stored as its text.
        plain(
            "pg_get_expr",
            &[&[TEXT, OID, TEXT], &[TEXT, OID, Boolean, TEXT]],
            |args| Ok(text(args, 0).into()),
        ),
        plain("pg_encoding_to_char", &[&[BigInt, TEXT]], |args| {
            Ok(if number(args, 0) == 6 { "UTF8" } else { "" }.into())
        }),
        plain("pg_relation_is_publishable", &[&[OID, Boolean]], |_| {
            Ok(false.into())
        }),
        plain("quote_ident", &[&[TEXT; 2]], |args| {
            Ok(quoted(text(args, 0)).into())
        }),
        plain("pg_size_pretty", &[&[BigInt, TEXT]], |args| {
            let (mut size, mut units) = (
                number(args, 0) as f64,
                ["bytes", "kB", "MB", "GB", "TB", "PB"].as_slice(),
            );
            while size.abs().round() >= 10_240.0 && units.len() > 1 {
                (size, units) = (size / 1024.0, &units[1..]);
            }
            Ok(format!("{} {}", size.round(), units[0]).into())
        }),
    ]
}

fn tables() -> [TableFunction; 2] {
    [
        // No table is a partition, and only a partition is its own ancestor.
        TableFunction::new(
            "pg_partition_ancestors",
            |_| Some(TableSignature::new([OID], [("relid", REGCLASS)])),
            |_| Ok(std::iter::empty()),
        ),
        TableFunction::new(
            "pg_get_keywords",
            |_| Some(TableSignature::new([], [("word", TEXT), ("catcode", TEXT)])),
            |_| {
                Ok(RESERVED
                    .split(' ')
                    .map(|word| Ok(vec![word.into(), "R".into()])))
            },
        ),
    ]
}

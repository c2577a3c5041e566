//! The functions of `pg_catalog` that tell of the session and of its relations.

mod vectors;

use std::time::{Duration, Instant};

use rules::catalog::Relation;
use rules::scalar::DataType::{self, BigInt, Boolean, Double, Integer};
use rules::scalar::{
    EvalError, Function, Functions, Signature, TableFunction, TableSignature, Value, Volatility,
};

use super::directory::Origin;
use super::identifiers::{
    Class, Int2Vector, Kind, Namespace, OID, Oid, Procedure, REGCLASS, REGTYPE, Reference, Type,
    number_of,
};
use super::names::RESERVED;
use super::{quoted, rows};
use crate::context::Context;
use crate::settings::SERVER_VERSION;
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
    for function in [of_session(), of_relations(), of_absent_things(), others()].concat() {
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

fn schemas(context: &Context, with_implied: bool) -> Vec<Value> {
    let (served, settings) = (&context.served, context.settings.borrow());
    let schemas = match with_implied {
        true => served.searched(settings.search_path()).collect(),
        false => served.schemas_of(settings.search_path()).to_vec(),
    };
    schemas
        .iter()
        .map(|&at| served.directory.namespaces[at].name.as_str().into())
        .collect()
}

fn of_session() -> Vec<Function> {
    let users = ["current_user", "current_role", "session_user", "user"].map(|name| {
        stable(name, &[&[TEXT]], |context, _| {
            Ok(context.user.as_str().into())
        })
    });
    let databases = ["current_database", "current_catalog"].map(|name| {
        stable(name, &[&[TEXT]], |context, _| {
            Ok(context.database.as_str().into())
        })
    });
    let others = [
        stable("version", &[&[TEXT]], |_, _| {
            Ok(format!("PostgreSQL {SERVER_VERSION}").into())
        }),
        stable("pg_backend_pid", &[&[Integer]], |context, _| {
            Ok(context.link.process().into())
        }),
        stable("pg_is_in_recovery", &[&[Boolean]], |_, _| Ok(false.into())),
        stable("current_schema", &[&[TEXT]], |context, _| {
            Ok(schemas(context, false).into_iter().next().into())
        }),
        stable(
            "current_schemas",
            &[&[Boolean, TEXT.array()]],
            |context, args| Ok(Value::array(schemas(context, is_true(args, 0)))),
        ),
        stable(
            "current_setting",
            &[&[TEXT, TEXT], &[TEXT, Boolean, TEXT]],
            |context, args| match context.settings.borrow().get(text(args, 0)) {
                Err(fault) if !is_true(args, 1) => Err(EvalError::other(fault.message)),
                found => Ok(found.ok().into()),
            },
        ),
        stable(
            "set_config",
            &[&[TEXT, TEXT, Boolean, TEXT]],
            |context, args| {
                let (name, mut settings) = (text(args, 0), context.settings.borrow_mut());
                let set = settings.set(name, Some(text(args, 1)), is_true(args, 2));
                let value = set.and_then(|()| settings.get(name).map(Value::from));
                value.map_err(|fault| EvalError::other(fault.message))
            },
        )
        .with_volatility(Volatility::Volatile),
        stable("pg_get_userbyid", &[&[OID, TEXT]], |context, args| {
            Ok(match number(args, 0) {
                rows::ROLE => context.user.as_str().into(),
                other => format!("unknown (OID={other})").into(),
            })
        }),
        stable("pg_sleep", &[&[Double, TEXT]], sleep).with_volatility(Volatility::Volatile),
    ];
    [&users[..], &databases, &others].concat()
}

fn sleep(context: &Context, args: &[Value]) -> Computed {
    let (start, seconds) = (
        Instant::now(),
        args.first().and_then(Value::to_f64).unwrap_or(0.0),
    );
    while let left = seconds - start.elapsed().as_secs_f64()
        && left > 0.0
    {
        context.check_interruption()?;
        std::thread::sleep(Duration::from_secs_f64(left.min(0.01)));
    }
    Ok("".into())
}

/// Whether a list such as `SELECT, INSERT` has any of `granted`.
fn has_any(list: Option<&Value>, granted: &[&str]) -> bool {
    let mut wanted = list.and_then(Value::as_text).unwrap_or_default().split(',');
    wanted.any(|own| {
        granted
            .iter()
            .any(|known| known.eq_ignore_ascii_case(own.trim()))
    })
}

fn has_table_privilege(context: &Context, args: &[Value]) -> Computed {
    let oid = number(args, args.len().saturating_sub(2));
    let Some((entry, _)) = context.served.numbered(oid) else {
        return Ok(Value::Null);
    };
    let mut sources = context.served.database.sources();
    let is_writable = matches!(entry.origin, Origin::Source { at, .. }
        if sources.nth(at).is_some_and(|(_, source)| source.writable().is_some()));
    let granted = &["SELECT", "INSERT", "UPDATE", "DELETE"][..if is_writable { 4 } else { 1 }];
    Ok(has_any(args.last(), granted).into())
}

fn of_relations() -> Vec<Function> {
    let by_number_or_name: Forms<'_> = &[
        &[OID, TEXT, Boolean],
        &[TEXT, TEXT, Boolean],
        &[TEXT, OID, TEXT, Boolean],
        &[TEXT, TEXT, TEXT, Boolean],
    ];
    let table_forms: Forms<'_> = &[
        &[REGCLASS, TEXT, Boolean],
        &[OID, TEXT, Boolean],
        &[TEXT, REGCLASS, TEXT, Boolean],
        &[TEXT, OID, TEXT, Boolean],
    ];
    vec![
        stable("has_table_privilege", table_forms, has_table_privilege),
        stable("has_schema_privilege", by_number_or_name, |_, args| {
            Ok(has_any(args.last(), &["USAGE"]).into())
        }),
        stable("has_database_privilege", by_number_or_name, |_, args| {
            Ok(has_any(args.last(), &["CONNECT"]).into())
        }),
        stable(
            "pg_table_is_visible",
            &[&[OID, Boolean]],
            |context, args| {
                let (served, settings) = (&context.served, context.settings.borrow());
                let found = served.numbered(number(args, 0));
                Ok(found
                    .map(|(entry, part)| served.is_visible(settings.search_path(), entry, part))
                    .into())
            },
        ),
        stable("pg_has_role", by_number_or_name, |context, args| {
            let role = args.len().saturating_sub(2);
            Ok((number(args, role) == rows::ROLE || text(args, role) == context.user).into())
        }),
        stable("pg_collation_is_visible", &[&[OID, Boolean]], |_, args| {
            Ok((number(args, 0) == rows::DEFAULT_COLLATION)
                .then_some(true)
                .into())
        }),
        stable("pg_type_is_visible", &[&[OID, Boolean]], |_, args| {
            Ok(WireType::numbered(number(args, 0)).map(|_| true).into())
        }),
        stable("to_regclass", &[&[TEXT, REGCLASS]], |context, args| {
            Ok(Class::find(context, text(args, 0))
                .map(Reference::<Class>::to)
                .into())
        }),
        stable("to_regtype", &[&[TEXT, REGTYPE]], |context, args| {
            Ok(Type::find(context, text(args, 0))
                .map(Reference::<Type>::to)
                .into())
        }),
        stable(
            "pg_get_indexdef",
            &[&[OID, TEXT], &[OID, BigInt, Boolean, TEXT]],
            |context, args| {
                let Some((entry, Some(index))) = context.served.numbered(number(args, 0)) else {
                    return Ok(Value::Null);
                };
                Ok(Value::from(match usize::try_from(number(args, 1)) {
                    Ok(0) => context.served.index_definition(entry, index),
                    column => (column
                        .ok()
                        .and_then(|column| index.positions().nth(column - 1)))
                    .and_then(|position| context.served.column_name(entry, position)),
                }))
            },
        ),
        stable(
            "pg_get_constraintdef",
            &[&[OID, TEXT], &[OID, Boolean, TEXT]],
            |context, args| {
                let Some((entry, Some(part))) = context.served.numbered(number(args, 0)) else {
                    return Ok(Value::Null);
                };
                Ok(context
                    .served
                    .constraint_definition(context.settings.borrow().search_path(), entry, part)
                    .into())
            },
        ),
        stable(
            "pg_get_viewdef",
            &[
                &[REGCLASS, TEXT],
                &[OID, TEXT],
                &[REGCLASS, Boolean, TEXT],
                &[OID, Boolean, TEXT],
            ],
            |context, args| {
                let found = context.served.numbered(number(args, 0));
                Ok(
                    match found
                        .and_then(|(entry, _)| context.served.definition(entry))
                        .map(|own| &own.relation)
                    {
                        Some(Relation::View(view)) => Value::Text(view.sql.clone()),
                        _ => Value::Null,
                    },
                )
            },
        ),
    ]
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

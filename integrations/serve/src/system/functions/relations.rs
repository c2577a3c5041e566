//! The functions that tell of relations: their definitions, and who can see and use them.

use rules::catalog::Relation;
use rules::scalar::DataType::{BigInt, Boolean};
use rules::scalar::{Function, Value};

use super::{Computed, Forms, TEXT, number, stable, text};
use crate::context::Context;
use crate::system::directory::Origin;
use crate::system::identifiers::{Class, Kind, OID, REGCLASS, REGTYPE, Reference, Type};
use crate::system::rows;
use crate::types::WireType;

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

pub(super) fn functions() -> Vec<Function> {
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

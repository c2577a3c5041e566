//! The functions that tell of the session.

use std::time::{Duration, Instant};

use rules::scalar::DataType::{Boolean, Double, Integer};
use rules::scalar::{EvalError, Function, Value, Volatility};

use super::{Computed, TEXT, is_true, number, stable, text};
use crate::context::Context;
use crate::settings::SERVER_VERSION;
use crate::system::identifiers::OID;
use crate::system::rows;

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

pub(super) fn functions() -> Vec<Function> {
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

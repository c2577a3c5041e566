//! What lets a query take `int2vector` apart as it does an array.

use rules::scalar::DataType::{self, BigInt, Integer, SmallInt};
use rules::scalar::{EvalError, Function, TableFunction, TableSignature, Value};

use super::{Computed, Forms, number, signatures};
use crate::system::identifiers::{Int2Vector, Numbered, VECTOR};

const NUMBERED: DataType = DataType::of::<Numbered>();

/// The elements of an array or a vector, and the subscript of the first.
fn elements(args: &[Value]) -> Result<(Vec<Value>, i64), EvalError> {
    let first = args.first().unwrap_or(&Value::Null);
    match first.as_array() {
        Some(elements) => Ok((elements.to_vec(), 1)),
        None => Ok((first.downcast::<Int2Vector>()?.elements(), 0)),
    }
}

/// What `of_length` makes of a vector's length, if the dimension is its only one.
fn bound(args: &[Value], of_length: fn(i64) -> i64) -> Computed {
    let length = elements(args)?.0.len() as i64;
    Ok((number(args, 1) == 1 && length > 0)
        .then(|| of_length(length))
        .into())
}

fn numbered(args: &[Value]) -> Result<&Numbered, EvalError> {
    args.first().unwrap_or(&Value::Null).downcast()
}

pub(super) fn overloads() -> impl Iterator<Item = Function> {
    let function = |name, forms: Forms<'_>, body: fn(&[Value]) -> Computed| {
        Function::new(name, signatures(forms), body).never_failing()
    };
    let bounds: Forms<'_> = &[&[VECTOR, BigInt, Integer]];
    [
        function("[*]", &[&[VECTOR, SmallInt.array()]], |args| {
            Ok(Value::array(elements(args)?.0))
        }),
        function("[]", &[&[VECTOR, BigInt, SmallInt]], |args| {
            let (elements, at) = (elements(args)?.0, usize::try_from(number(args, 1)).ok());
            Ok(at.and_then(|at| elements.get(at)).cloned().into())
        }),
        function("array_length", bounds, |args| bound(args, |length| length)),
        function("array_lower", bounds, |args| bound(args, |_| 0)),
        function("array_upper", bounds, |args| {
            bound(args, |length| length - 1)
        }),
        function(".x", &[&[NUMBERED, Integer]], |args| {
            Ok(numbered(args)?.x.into())
        }),
        function(".n", &[&[NUMBERED, Integer]], |args| {
            Ok(numbered(args)?.n.into())
        }),
    ]
    .into_iter()
}

pub(super) fn tables() -> [TableFunction; 2] {
    const EXPAND: &str = "information_schema._pg_expandarray";
    const SUBSCRIPTS: &str = "generate_subscripts";
    let expand = TableFunction::new(
        EXPAND,
        |types| match *types {
            [list] if list == VECTOR || list == SmallInt.array() => {
                Some(TableSignature::new([list], [(EXPAND, NUMBERED)]))
            }
            _ => None,
        },
        |args| {
            let numbered = elements(args)?.0.into_iter().zip(1..);
            Ok(numbered.map(|(x, n)| Ok(vec![x.as_int().map(|x| Numbered { x, n }).into()])))
        },
    );
    let subscripts = TableFunction::new(
        SUBSCRIPTS,
        |types| match *types {
            [list, _] if list == VECTOR || list.element().is_some() => {
                Some(TableSignature::new([list, BigInt], [(SUBSCRIPTS, Integer)]))
            }
            _ => None,
        },
        |args| {
            let (elements, first) = elements(args)?;
            let count = if number(args, 1) == 1 {
                elements.len()
            } else {
                0
            };
            Ok((first..).take(count).map(|at| Ok(vec![at.into()])))
        },
    );
    [expand, subscripts].map(|function| function.with_estimate(|_| Some(2.0)))
}

//! Checks calls of scalar, aggregate and window functions.

use super::{
    Checked, coerce, converts, fit, is_untyped, known_type, undefined, unify, within_depth,
};
use crate::scalar::function::Typing;
use crate::scalar::types::TimestampTz;
use crate::scalar::{
    AggregateCall, AggregateFunction, DataType, Expr, ExprKind, Frame, FrameBound, FrameUnits,
    Function, Interval, Signature, TypeError, Value, WindowCall, WindowFunction,
};

/// `function(args)`. Each call of a volatile function differs from every other.
pub fn call(function: &Function, args: Vec<Expr>) -> Checked {
    let (args, result) = match function.typing() {
        Typing::Overloads(signatures) => resolve(function.name(), signatures, args)?,
        Typing::Generic(signature) => {
            let signature = signature(&args).ok_or_else(|| undefined(function.name(), &args))?;
            let parameters = args.into_iter().zip(signature.parameters);
            let args = parameters.map(|(arg, parameter)| fit(arg, parameter));
            (args.collect::<Checked<_>>()?, signature.result)
        }
    };
    within_depth(Expr::new(
        ExprKind::Call(function.clone().at_new_call_site()),
        args,
        result,
    ))
}

/// Converts the arguments for the first signature that they fit, and gives its result's type.
fn resolve(
    name: &str,
    signatures: &[Signature],
    args: Vec<Expr>,
) -> Checked<(Vec<Expr>, DataType)> {
    let mut first_error = None;
    for signature in signatures {
        let computed = signature
            .computed
            .map(|computed| computed.0(&Vec::from_iter(args.iter().map(known_type))));
        let Some(Signature {
            parameters, result, ..
        }) = computed.as_ref().map_or(Some(signature), Option::as_ref)
        else {
            continue;
        };
        let pairs = || args.iter().zip(parameters);
        if parameters.len() == args.len() && pairs().all(|(arg, to)| converts(arg, to.base())) {
            match pairs().map(|(arg, to)| fit(arg.clone(), *to)).collect() {
                Ok(args) => return Ok((args, *result)),
                Err(error) => first_error = first_error.or(Some(error)),
            }
        }
    }
    Err(first_error.unwrap_or_else(|| undefined(name, &args)))
}

/// `function(args)`, over all rows and without `DISTINCT`.
pub fn aggregate(function: AggregateFunction, args: Vec<Expr>) -> Checked<AggregateCall> {
    if let AggregateFunction::Custom(custom) = &function {
        let (args, result) = resolve(function.name(), &custom.signatures, args)?;
        return Ok(AggregateCall::new(function, args, result));
    }
    let result = match (&function, &args[..]) {
        (AggregateFunction::Count, _) => Some(DataType::BigInt),
        (_, [arg]) => aggregate_type(&function, arg.data_type()),
        _ => None,
    };
    let result = result.ok_or_else(|| undefined(function.name(), &args))?;
    Ok(AggregateCall::new(function, args, result))
}

fn aggregate_type(function: &AggregateFunction, arg: DataType) -> Option<DataType> {
    use AggregateFunction as F;
    match (function, arg) {
        (F::Min | F::Max | F::AnyValue, _) => Some(arg),
        (F::BoolAnd | F::BoolOr, _) => DataType::Boolean.includes(arg).then_some(DataType::Boolean),
        (F::BitAnd | F::BitOr | F::BitXor, _) => DataType::BigInt.includes(arg).then_some(arg),
        (F::Sum, _) if DataType::Integer.includes(arg) => Some(DataType::BigInt),
        (F::Sum | F::Avg, DataType::Interval) | (_, DataType::Double) => Some(arg),
        _ => (arg.is_numeric() || arg == DataType::Null).then_some(DataType::DECIMAL),
    }
}

/// `function(args)`, with the default frame.
pub fn window(function: WindowFunction, mut args: Vec<Expr>) -> Checked<WindowCall> {
    use WindowFunction as F;
    let count = |arg: &Expr| converts(arg, DataType::BigInt);
    let result = match (&function, &args[..]) {
        (F::Aggregate(function), _) => return aggregate(function.clone(), args).map(Into::into),
        (F::RowNumber | F::Rank | F::DenseRank, []) => DataType::BigInt,
        (F::PercentRank | F::CumeDist, []) => DataType::Double,
        (F::Ntile, [buckets]) if count(buckets) => DataType::Integer,
        (F::Lag | F::Lead | F::FirstValue | F::LastValue, [value]) => value.data_type(),
        (F::Lag | F::Lead | F::NthValue, [value, offset]) if count(offset) => value.data_type(),
        (F::Lag | F::Lead, [value, offset, default]) if count(offset) => {
            let (unified, common) = unify(vec![value.clone(), default.clone()])?;
            args = vec![unified[0].clone(), offset.clone(), unified[1].clone()];
            common
        }
        _ => return Err(undefined(function.name(), &args)),
    };
    let count_at = usize::from(function != F::Ntile);
    if let Some(arg) = args.get_mut(count_at).filter(|arg| is_untyped(arg)) {
        *arg = coerce(arg.clone(), DataType::BigInt)?;
    }
    Ok(WindowCall::new(function, args, result))
}

/// Checks a frame against the types of its window's sort keys, and converts its offsets.
pub fn frame(frame: Frame, order: &[DataType]) -> Checked<Frame> {
    let place = |bound: &FrameBound| match bound {
        FrameBound::UnboundedPreceding => 0,
        FrameBound::Preceding(_) => 1,
        FrameBound::CurrentRow => 2,
        FrameBound::Following(_) => 3,
        FrameBound::UnboundedFollowing => 4,
    };
    if place(&frame.start) > place(&frame.end)
        || frame.start == FrameBound::UnboundedFollowing
        || frame.end == FrameBound::UnboundedPreceding
    {
        return Err(TypeError::Frame("it ends before it starts"));
    }
    if frame.units == FrameUnits::Groups && order.is_empty() {
        return Err(TypeError::Frame("GROUPS needs an ORDER BY"));
    }
    let units = frame.units;
    let convert = |bound| match bound {
        FrameBound::Preceding(by) => offset(by, units, order).map(FrameBound::Preceding),
        FrameBound::Following(by) => offset(by, units, order).map(FrameBound::Following),
        other => Ok(other),
    };
    let (start, end) = (convert(frame.start)?, convert(frame.end)?);
    Ok(Frame {
        start,
        end,
        ..frame
    })
}

fn offset(offset: Value, units: FrameUnits, order: &[DataType]) -> Checked<Value> {
    use DataType::{Date, Timestamp};
    let (target, zero) = match (units, order) {
        (FrameUnits::Rows | FrameUnits::Groups, _) => (DataType::BigInt, Value::Int(0)),
        (_, [key]) if key.is_integer() => (DataType::BigInt, Value::Int(0)),
        (_, [key]) if key.is_numeric() => (key.base(), Value::Int(0).cast(key.base())?),
        (_, [Date | Timestamp | DataType::Interval]) => {
            (DataType::Interval, Interval::default().into())
        }
        (_, [key]) if *key == DataType::of::<TimestampTz>() => {
            (DataType::Interval, Interval::default().into())
        }
        _ => {
            return Err(TypeError::Frame(
                "a RANGE offset needs one number or time to order by",
            ));
        }
    };
    let offset = coerce(Expr::literal(offset), target)?.eval_constant()?;
    if offset.is_null() || offset < zero {
        return Err(TypeError::Frame(
            "an offset must be neither NULL nor negative",
        ));
    }
    Ok(offset)
}

//! The functions and operators of arrays. Those that SQL gives a syntax are named by it: `ARRAY[]`,
//! `[]`, `[:]`, `= ANY` and the like.

use rustc_hash::FxHashSet;

use super::{Collected, Computed, count, elements, exactly, int, text, wrong_arguments};
use crate::scalar::DataType::{self, BigInt, Boolean, Integer, Null};
use crate::scalar::footprint::check_growth;
use crate::scalar::{
    CompareOp, CustomAggregate, Function, Functions, Signature, TableFunction, TableSignature,
    Value,
};

const TEXT: DataType = DataType::TEXT;

/// A parameter or a result. All arrays and elements of one call get a common type.
#[derive(Clone, Copy)]
enum Slot {
    Array,
    Element,
    Is(DataType),
}

use Slot::{Array, Element, Is};

fn fit(types: &[DataType], parameters: &[Slot], result: Slot) -> Option<Signature> {
    let mut common = Null;
    for (&found, slot) in types.iter().zip(parameters) {
        common = match slot {
            Array if found != Null => common.common(found.element()?)?,
            Element if found.element().is_none() => common.common(found)?,
            Element => return None,
            _ => common,
        };
    }
    let element = if common == Null { TEXT } else { common.base() };
    let data_type = |slot: &Slot| match slot {
        Array => element.array(),
        Element => element,
        Is(data_type) => *data_type,
    };
    let parameters: Vec<_> = parameters.iter().map(data_type).collect();
    Some(Signature::new(parameters, data_type(&result)))
}

macro_rules! form {
    ($($parameter:expr),* => $result:expr) => {
        Signature::computed(|types| fit(types, &[$($parameter),*], $result))
    };
}

fn total(name: &str, form: Signature, body: fn(&[Value]) -> Computed) -> Function {
    Function::new(name, [form], body)
        .never_failing()
        .respecting_equality()
}

pub(super) fn register(functions: &mut Functions) {
    let all = constructors().chain(accessors()).chain(tests());
    for function in all.chain(strings()) {
        functions.add_overload(function);
    }
    let collect = || Collected::new(|values| Ok(Value::array(values.iter().cloned())));
    functions.add_aggregate(CustomAggregate::new(
        "array_agg",
        [form!(Element => Array)],
        collect,
    ));
    functions.add_table(unnest());
}

/// Several arrays run side by side, and those that end early give NULL.
fn unnest() -> TableFunction {
    /// What an array is taken to hold if it is not known while planning.
    const USUAL_LENGTH: usize = 10;
    let signature = |types: &[DataType]| {
        let columns = types.iter().map(|array| Some(("unnest", array.element()?)));
        let columns: Vec<_> = columns.collect::<Option<_>>()?;
        (!columns.is_empty()).then(|| TableSignature::new(types, columns))
    };
    let rows = |arrays: &[Value]| {
        let arrays = arrays.to_vec();
        let longest = arrays.iter().map(|array| elements(array).len()).max();
        Ok((0..longest.unwrap_or(0)).map(move |at| {
            let cell = |array| elements(array).get(at).cloned().unwrap_or_default();
            Ok(arrays.iter().map(cell).collect())
        }))
    };
    TableFunction::new("unnest", signature, rows).with_estimate(|args| {
        let known = args.first()?.as_ref();
        Some(known.map_or(USUAL_LENGTH, |array| elements(array).len()) as f64)
    })
}

fn constructors() -> impl Iterator<Item = Function> {
    let append = |name| {
        total(name, form!(Array, Element => Array), |args| {
            let [array, last] = exactly(args)?;
            Ok(Value::array(elements(array).iter().chain([last]).cloned()))
        })
    };
    let prepend = |name| {
        total(name, form!(Element, Array => Array), |args| {
            let [first, array] = exactly(args)?;
            let all = [first].into_iter().chain(elements(array));
            Ok(Value::array(all.cloned()))
        })
    };
    let concatenate = |name| {
        total(name, form!(Array, Array => Array), |args| {
            Ok(match exactly(args)? {
                [Value::Null, Value::Null] => Value::Null,
                both => Value::array(both.iter().flat_map(elements).cloned()),
            })
        })
    };
    let listed = Signature::computed(|types| fit(types, &vec![Element; types.len()], Array));
    let all = [
        total("ARRAY[]", listed, |args| Ok(Value::array(args.to_vec()))),
        append("array_append"),
        prepend("array_prepend"),
        concatenate("array_cat"),
        append("||"),
        prepend("||"),
        // Last, so that a literal or a NULL beside an array is taken for an array.
        concatenate("||"),
        total("array_remove", form!(Array, Element => Array), |args| {
            let [array, removed] = exactly(args)?;
            let kept = elements(array).iter().filter(|element| *element != removed);
            let kept = (!array.is_null()).then(|| Value::array(kept.cloned()));
            Ok(kept.into())
        }),
    ];
    all.into_iter()
        .map(|function| function.with_strictness(false).growing())
}

fn accessors() -> impl Iterator<Item = Function> {
    /// An empty array has no dimension.
    fn upper_bound(args: &[Value]) -> Computed {
        let [array, dimension] = exactly(args)?;
        let length = elements(array).len();
        let exists = int(dimension)? == 1 && length > 0;
        Ok(exists.then(|| count(length)).into())
    }
    let bound = |name, body| total(name, form!(Array, Is(BigInt) => Is(Integer)), body);
    let slice = form!(Array, Is(BigInt), Is(BigInt) => Array);
    [
        total("[]", form!(Array, Is(BigInt) => Element), |args| {
            let [array, at] = exactly(args)?;
            let at = usize::try_from(int(at)?.saturating_sub(1)).ok();
            Ok(at.and_then(|at| elements(array).get(at)).cloned().into())
        }),
        total("[:]", slice, |args| {
            let [array, first, last] = exactly(args)?;
            let wanted = int(first)?..=int(last)?;
            let kept = (1..).zip(elements(array));
            let kept = kept.filter(|(at, _)| wanted.contains(at));
            Ok(Value::array(kept.map(|(_, element)| element.clone())))
        }),
        total("cardinality", form!(Array => Is(Integer)), |args| {
            let [array] = exactly(args)?;
            Ok(count(elements(array).len()))
        }),
        bound("array_length", upper_bound),
        bound("array_upper", upper_bound),
        bound("array_lower", |args| {
            Ok(upper_bound(args)?.as_int().map(|_| 1).into())
        }),
        total(
            "array_position",
            form!(Array, Element => Is(Integer)),
            |args| {
                let [array, sought] = exactly(args)?;
                let at = elements(array).iter().position(|element| element == sought);
                Ok(at.map(|at| count(at + 1)).into())
            },
        )
        .with_strictness(false),
    ]
    .into_iter()
}

fn tests() -> impl Iterator<Item = Function> {
    use CompareOp::{Eq, Gt, GtEq, Lt, LtEq, NotEq};
    let between_arrays = |name, body| total(name, form!(Array, Array => Is(Boolean)), body);
    let containment = [
        between_arrays("@>", |args| {
            let [whole, part] = exactly(args)?;
            Ok(found_in(whole, part).all(|found| found).into())
        }),
        between_arrays("<@", |args| {
            let [part, whole] = exactly(args)?;
            Ok(found_in(whole, part).all(|found| found).into())
        }),
        between_arrays("&&", |args| {
            let [left, right] = exactly(args)?;
            Ok(found_in(left, right).any(|found| found).into())
        }),
    ];
    // Not strict: even NULL compares with no element of an empty array.
    let quantified = [Eq, NotEq, Lt, LtEq, Gt, GtEq].map(|op| {
        let (name, form) = (op.symbol(), form!(Element, Array => Is(Boolean)));
        Function::new(&format!("{name} ANY"), [form], move |args| any(op, args))
            .with_strictness(false)
            .never_failing()
            .respecting_equality()
    });
    containment.into_iter().chain(quantified)
}

/// Whether each element of `sought` is in `array`. NULL never is.
fn found_in<'a>(array: &'a Value, sought: &'a Value) -> impl Iterator<Item = bool> {
    let present: FxHashSet<_> = elements(array).iter().collect();
    let sought = elements(sought).iter();
    sought.map(move |element| !element.is_null() && present.contains(element))
}

fn any(op: CompareOp, args: &[Value]) -> Computed {
    let [value, array] = exactly(args)?;
    let mut is_unknown = array.is_null();
    for element in elements(array) {
        match op.apply(value, element).as_bool() {
            Some(true) => return Ok(true.into()),
            outcome => is_unknown |= outcome.is_none(),
        }
    }
    Ok((!is_unknown).then_some(false).into())
}

fn strings() -> impl Iterator<Item = Function> {
    let joins = [
        form!(Array, Is(TEXT) => Is(TEXT)),
        form!(Array, Is(TEXT), Is(TEXT) => Is(TEXT)),
    ];
    let splits = [
        Signature::new([TEXT; 2], TEXT.array()),
        Signature::new([TEXT; 3], TEXT.array()),
    ];
    let both = [
        Function::new("array_to_string", joins, join),
        Function::new("string_to_array", splits, split),
    ];
    both.into_iter()
        .map(|function| function.with_strictness(false).never_failing())
}

fn join(args: &[Value]) -> Computed {
    let [Value::Array(array), Value::Text(separator), null @ ..] = args else {
        return Ok(Value::Null);
    };
    let stand_in = null.first().and_then(Value::as_text).unwrap_or_default();
    check_growth(array.len(), separator.len() + stand_in.len())?;
    let parts = array.iter().filter_map(|element| match element {
        Value::Null => null.first()?.as_text().map(str::to_owned),
        other => Some(other.output_text()),
    });
    Ok(parts.collect::<Vec<_>>().join(separator).into())
}

fn split(args: &[Value]) -> Computed {
    let [whole, separator, null @ ..] = args else {
        return Err(wrong_arguments());
    };
    if whole.is_null() {
        return Ok(Value::Null);
    }
    let whole = text(whole)?;
    let count = match separator.as_text() {
        None => whole.len(),
        Some("") => 1,
        Some(separator) => whole.matches(separator).count(),
    };
    check_growth(count, size_of::<Value>())?;
    let parts: Vec<&str> = match separator.as_text() {
        _ if whole.is_empty() => Vec::new(),
        None => whole.split_inclusive(|_| true).collect(),
        Some("") => vec![whole],
        Some(separator) => whole.split(separator).collect(),
    };
    let null = null.first().and_then(Value::as_text);
    let element = |part| Some(part).filter(|part| Some(*part) != null).into();
    Ok(Value::array(parts.into_iter().map(element)))
}

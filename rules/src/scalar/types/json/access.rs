//! The operators and functions that look into both `JSON` and `JSONB`.

use crate::scalar::types::{Computed, count, elements, exactly, int};
use crate::scalar::{CustomValue, DataType, EvalError, Function, Functions, Signature, Value};

const TEXT: DataType = DataType::TEXT;

/// In the order of `JSONB`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Kind {
    Null,
    String,
    Number,
    Boolean,
    Array,
    Object,
}

pub trait Document: CustomValue {
    fn kind(&self) -> Kind;

    fn member(&self, key: &str) -> Option<Self>;

    /// The number of elements, if this is an array.
    fn length(&self) -> Option<usize>;

    /// An array's element, from zero.
    fn element(&self, at: usize) -> Option<Self>;

    /// What the empty path leads to.
    fn whole(&self) -> Self;

    /// A string's characters, or else the JSON text.
    fn as_text(&self) -> Result<String, EvalError>;

    /// What `->` gives for an integer.
    fn indexed(&self, index: i64) -> Option<Self> {
        element_at(self, index)
    }
}

/// A negative index counts from the end.
pub fn position(index: i64, length: usize) -> Option<usize> {
    let at = index + if index < 0 { length as i64 } else { 0 };
    usize::try_from(at).ok().filter(|at| *at < length)
}

pub fn element_at<D: Document>(array: &D, index: i64) -> Option<D> {
    array.element(position(index, array.length()?)?)
}

/// One step of a path: a key, or in an array a number.
pub fn step<D: Document>(document: &D, step: &str) -> Option<D> {
    match document.kind() {
        Kind::Array => element_at(document, step.trim_start().parse().ok()?),
        _ => document.member(step),
    }
}

/// The part that a key, an index or a path selects.
fn select<D: Document>(args: &[Value]) -> Result<Option<D>, EvalError> {
    let [document, selector] = exactly(args)?;
    let document: &D = document.downcast()?;
    Ok(match selector {
        Value::Text(key) => document.member(key),
        Value::Array(_) => elements(selector)
            .iter()
            .try_fold(document.whole(), |part, next| step(&part, next.as_text()?)),
        index => document.indexed(int(index)?),
    })
}

fn select_text<D: Document>(args: &[Value]) -> Computed {
    let part = select::<D>(args)?.filter(|part| part.kind() != Kind::Null);
    Ok(part.map(|part| part.as_text()).transpose()?.into())
}

pub fn register<D: Document>(functions: &mut Functions) {
    let (own, prefix) = (DataType::of::<D>(), D::NAME.to_lowercase());
    let by_key = |result| [TEXT, DataType::Integer].map(|key| Signature::new([own, key], result));
    let by_path = |result| [Signature::new([own, TEXT.array()], result)];
    let part = |args: &[Value]| Ok(select::<D>(args)?.into());
    let of_one = |name, result, body: fn(&D) -> Computed| {
        let form = [Signature::new([own], result)];
        Function::new(&format!("{prefix}_{name}"), form, move |args| {
            let [document] = exactly(args)?;
            body(document.downcast()?)
        })
    };
    let kind = |document: &D| Ok(format!("{:?}", document.kind()).to_lowercase().into());
    let length = |document: &D| {
        let no_array = || EvalError::other("cannot get the array length of what is no array");
        document.length().map(count).ok_or_else(no_array)
    };
    for function in [
        Function::new("->", by_key(own), part).never_failing(),
        Function::new("#>", by_path(own), part).never_failing(),
        Function::new("->>", by_key(TEXT), select_text::<D>),
        Function::new("#>>", by_path(TEXT), select_text::<D>),
        of_one("typeof", TEXT, kind).never_failing(),
        of_one("array_length", DataType::Integer, length),
    ] {
        functions.add_overload(function);
    }
}

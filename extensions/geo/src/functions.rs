//! The `ST_` functions, with the names and the meanings that PostGIS gives them.

mod constructors;
pub(crate) mod measures;
pub(crate) mod predicates;

use std::borrow::Cow;
use std::sync::LazyLock;

use rules::scalar::{DataType, EvalError, Function, Functions, Signature, Value};

use crate::geometry::{GEOMETRY, Geometry, guarded};

type Computed = Result<Value, EvalError>;

/// The built-in functions, with the type `GEOMETRY` and its functions.
pub fn functions() -> Functions {
    let mut functions = Functions::default();
    add_functions(&mut functions);
    functions
}

/// Adds the type `GEOMETRY` and its functions.
pub fn add_functions(functions: &mut Functions) {
    // Functions are equal only to their own clones.
    static ALL: LazyLock<Vec<Function>> =
        LazyLock::new(|| [constructors::all(), measures::all(), predicates::all()].concat());
    functions.add_type::<Geometry>();
    for function in ALL.iter() {
        functions.add_overload(function.clone());
    }
}

/// A function of any of these lists of parameters. A string may stand for a geometry, as the cell
/// of a CSV file without a schema does.
fn define(
    name: &str,
    parameters: &[&[DataType]],
    result: DataType,
    body: impl Fn(&Args<'_>) -> Computed + Send + Sync + 'static,
) -> Function {
    let mut signatures = Vec::new();
    for list in parameters {
        let mut spellings = vec![list.to_vec()];
        for at in (0..list.len()).filter(|&at| list[at] == GEOMETRY) {
            let mut with_text = spellings.clone();
            for spelling in &mut with_text {
                spelling[at] = DataType::TEXT;
            }
            spellings.extend(with_text);
        }
        signatures.extend(spellings.into_iter().map(|own| Signature::new(own, result)));
    }
    Function::new(name, signatures, move |args| guarded(|| body(&Args(args))))
}

fn unary(name: &str, result: DataType, body: fn(&Geometry) -> Computed) -> Function {
    define(name, &[&[GEOMETRY]], result, move |args| {
        body(&*args.geometry(0)?)
    })
}

fn binary(
    name: &str,
    result: DataType,
    body: impl Fn(&Geometry, &Geometry) -> Computed + Send + Sync + 'static,
) -> Function {
    define(name, &[&[GEOMETRY, GEOMETRY]], result, move |args| {
        body(&*args.geometry(0)?, &*args.geometry(1)?)
    })
}

/// The arguments of a call, which fit one of its signatures and are not NULL.
struct Args<'a>(&'a [Value]);

impl Args<'_> {
    fn geometry(&self, at: usize) -> Result<Cow<'_, Geometry>, EvalError> {
        Geometry::of(&self.0[at])
    }

    fn number(&self, at: usize) -> f64 {
        match self.0[at] {
            Value::Double(number) => number,
            _ => f64::NAN,
        }
    }

    fn text(&self, at: usize) -> &str {
        self.0[at].as_text().unwrap_or_default()
    }

    /// `geometry`, with the SRID that the call may have at this place.
    fn labelled(&self, at: usize, geometry: Geometry) -> Computed {
        Ok(match self.0.get(at).and_then(Value::as_int) {
            Some(srid) => geometry.with_srid(srid as i32).into(),
            None => geometry.into(),
        })
    }
}

//! How two geometries lie to each other.

use std::sync::LazyLock;

use geo::relate::IntersectionMatrix;
use geo::{Contains, Intersects, Relate};
use rules::scalar::{DataType, EvalError, Function, Value};

use super::measures::distance;
use super::{binary, define};
use crate::geometry::{GEOMETRY, Geometry, Shape};

/// The share of pairs that are taken to meet. It is what PostgreSQL guesses for containment.
const SELECTIVITY: f64 = 0.001;

pub(crate) static DWITHIN: LazyLock<Function> = LazyLock::new(|| {
    let parameters = [GEOMETRY, GEOMETRY, DataType::Double];
    let function = define("st_dwithin", &[&parameters], DataType::Boolean, |args| {
        let apart = distance(&*args.geometry(0)?, &*args.geometry(1)?);
        // As values, so that NaN compares as it does after `ST_Distance`.
        Ok(apart.is_some_and(|it| Value::from(it) <= args.0[2]).into())
    });
    function.with_selectivity(SELECTIVITY)
});

/// The predicates that hold only of geometries whose bounding boxes meet.
pub(crate) static MEETING: LazyLock<[Function; 9]> = LazyLock::new(|| {
    type Test = fn(&Shape, &Shape) -> bool;
    let tests: [(&str, Test); 9] = [
        ("&&", |_, _| true),
        ("st_intersects", |a, b| a.intersects(b)),
        ("st_contains", contains),
        ("st_within", |a, b| contains(b, a)),
        ("st_covers", covers),
        ("st_coveredby", |a, b| covers(b, a)),
        ("st_touches", |a, b| relate(a, b).is_touches()),
        ("st_crosses", |a, b| relate(a, b).is_crosses()),
        ("st_overlaps", |a, b| relate(a, b).is_overlaps()),
    ];
    tests.map(|(name, test)| {
        let function = binary(name, DataType::Boolean, move |a, b| {
            Ok((boxes_meet(a, b) && test(&a.shape, &b.shape)).into())
        });
        function.with_selectivity(SELECTIVITY)
    })
});

pub(super) fn all() -> Vec<Function> {
    let others = [
        DWITHIN.clone(),
        binary("st_disjoint", DataType::Boolean, |a, b| {
            Ok((!boxes_meet(a, b) || !a.shape.intersects(&b.shape)).into())
        }),
        binary("st_equals", DataType::Boolean, |a, b| {
            let is_same = || a.bounds.is_none() || relate(&a.shape, &b.shape).is_equal_topo();
            Ok((a.bounds == b.bounds && is_same()).into())
        }),
        define(
            "st_relate",
            &[&[GEOMETRY, GEOMETRY, DataType::TEXT]],
            DataType::Boolean,
            |args| {
                let matrix = relate(&args.geometry(0)?.shape, &args.geometry(1)?.shape);
                let matches = matrix.matches(args.text(2));
                let invalid = |cause| EvalError::other(format!("st_relate: {cause}"));
                Ok(matches.map_err(invalid)?.into())
            },
        ),
    ];
    MEETING.iter().cloned().chain(others).collect()
}

fn boxes_meet(a: &Geometry, b: &Geometry) -> bool {
    a.bounds
        .zip(b.bounds)
        .is_some_and(|(a, b)| a.intersects(&b))
}

fn relate(a: &Shape, b: &Shape) -> IntersectionMatrix {
    a.relate(b)
}

/// A point in a polygon needs no graph of the two.
fn contains(a: &Shape, b: &Shape) -> bool {
    match (a, b) {
        (Shape::Polygon(a), Shape::Point(b)) => a.contains(b),
        (Shape::MultiPolygon(a), Shape::Point(b)) => a.iter().any(|part| part.contains(b)),
        _ => relate(a, b).is_contains(),
    }
}

fn covers(a: &Shape, b: &Shape) -> bool {
    match b {
        Shape::Point(_) => a.intersects(b),
        _ => relate(a, b).is_covers(),
    }
}

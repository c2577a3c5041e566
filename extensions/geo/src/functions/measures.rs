//! Numbers and facts about geometries.

use std::sync::LazyLock;

use geo::dimensions::Dimensions;
use geo::{
    Area, CoordsIter, Distance, Euclidean, HasDimensions, Haversine, Length, LineString, Point,
    Polygon, Validation,
};
use rules::scalar::DataType::{Boolean, Double, Integer};
use rules::scalar::{DataType, EvalError, Function, Value};

use super::{Computed, binary, unary};
use crate::geometry::{Geometry, Shape};

pub(crate) static DISTANCE: LazyLock<Function> =
    LazyLock::new(|| binary("st_distance", Double, |a, b| Ok(distance(a, b).into())));

pub(super) fn all() -> Vec<Function> {
    vec![
        DISTANCE.clone(),
        binary("<->", Double, |a, b| Ok(distance(a, b).into())),
        binary("st_distancesphere", Double, |a, b| {
            let [a, b] = [a, b].map(|own| point("st_distancesphere", own));
            let metres = |(a, b): (Point, Point)| Haversine.distance(a, b);
            Ok(a?.zip(b?).map(metres).into())
        }),
        unary("st_area", Double, |it| {
            Ok((it.shape.unsigned_area() + 0.0).into())
        }),
        unary("st_length", Double, |it| Ok(lengths(&it.shape)[0].into())),
        unary(
            "st_perimeter",
            Double,
            |it| Ok(lengths(&it.shape)[1].into()),
        ),
        unary("st_x", Double, |it| {
            Ok(point("st_x", it)?.map(Point::x).into())
        }),
        unary("st_y", Double, |it| {
            Ok(point("st_y", it)?.map(Point::y).into())
        }),
        unary("st_xmin", Double, |it| side(it, |own| own.min().x)),
        unary("st_xmax", Double, |it| side(it, |own| own.max().x)),
        unary("st_ymin", Double, |it| side(it, |own| own.min().y)),
        unary("st_ymax", Double, |it| side(it, |own| own.max().y)),
        unary("st_srid", Integer, |it| Ok(it.srid.into())),
        unary("st_npoints", Integer, |it| count(it.shape.coords_count())),
        unary("st_numgeometries", Integer, |it| {
            count(match &it.shape {
                Shape::MultiPoint(all) => all.0.len(),
                Shape::MultiLineString(all) => all.0.len(),
                Shape::MultiPolygon(all) => all.0.len(),
                Shape::GeometryCollection(all) => all.0.len(),
                _ => usize::from(it.bounds.is_some()),
            })
        }),
        unary("st_dimension", Integer, |it| count(dimension(&it.shape))),
        unary("st_isempty", Boolean, |it| Ok(it.bounds.is_none().into())),
        unary("st_isvalid", Boolean, |it| Ok(it.shape.is_valid().into())),
        unary("st_geometrytype", DataType::TEXT, |it| {
            Ok(format!("ST_{}", type_name(it)).into())
        }),
        unary("st_astext", DataType::TEXT, |it| Ok(it.to_wkt().into())),
        unary("st_asewkt", DataType::TEXT, |it| Ok(it.to_string().into())),
        unary("st_asgeojson", DataType::TEXT, |it| {
            Ok(it.to_geojson().into())
        }),
    ]
}

/// `None` if one is empty. Rounding never makes it less than the gap between their boxes, which
/// an R-tree relies on.
pub(super) fn distance(a: &Geometry, b: &Geometry) -> Option<f64> {
    let (own, other) = a.bounds.zip(b.bounds)?;
    let gaps = [other.min() - own.max(), own.min() - other.max()];
    let gap = gaps
        .iter()
        .fold(0.0_f64, |it, gap| it.max(gap.x).max(gap.y));
    Some(Euclidean.distance(&a.shape, &b.shape).max(gap) + 0.0)
}

pub(super) fn type_name(geometry: &Geometry) -> &'static str {
    match geometry.shape {
        Shape::Point(_) => "Point",
        Shape::MultiPoint(_) if geometry.is_empty_point => "Point",
        Shape::MultiPoint(_) => "MultiPoint",
        Shape::Line(_) | Shape::LineString(_) => "LineString",
        Shape::MultiLineString(_) => "MultiLineString",
        Shape::Polygon(_) | Shape::Rect(_) | Shape::Triangle(_) => "Polygon",
        Shape::MultiPolygon(_) => "MultiPolygon",
        Shape::GeometryCollection(_) => "GeometryCollection",
    }
}

pub(super) fn unfit(function: &str, wanted: &str, found: &Geometry) -> EvalError {
    let found = type_name(found);
    EvalError::other(format!("{function} takes {wanted}, not a {found}"))
}

fn point(function: &str, geometry: &Geometry) -> Result<Option<Point>, EvalError> {
    match geometry.shape {
        Shape::Point(point) => Ok(Some(point)),
        _ if geometry.is_empty_point => Ok(None),
        _ => Err(unfit(function, "points", geometry)),
    }
}

fn side(geometry: &Geometry, of: fn(geo::Rect) -> f64) -> Computed {
    Ok(geometry.bounds.map(of).into())
}

fn count(count: usize) -> Computed {
    Ok(Value::Int(count as i64))
}

fn dimension(shape: &Shape) -> usize {
    match (shape, shape.dimensions()) {
        (Shape::Polygon(_) | Shape::MultiPolygon(_), _) | (_, Dimensions::TwoDimensional) => 2,
        (Shape::LineString(_) | Shape::MultiLineString(_), _) | (_, Dimensions::OneDimensional) => {
            1
        }
        _ => 0,
    }
}

/// The length of its lines, and that of its rings.
fn lengths(shape: &Shape) -> [f64; 2] {
    let line = |line: &LineString| Euclidean.length(line);
    let rings =
        |own: &Polygon| line(own.exterior()) + own.interiors().iter().map(line).sum::<f64>();
    let [lines, rings] = match shape {
        Shape::LineString(own) => [line(own), 0.0],
        Shape::MultiLineString(all) => [all.iter().map(line).sum(), 0.0],
        Shape::Polygon(own) => [0.0, rings(own)],
        Shape::MultiPolygon(all) => [0.0, all.iter().map(rings).sum()],
        Shape::GeometryCollection(all) => {
            let add = |sum: [f64; 2], own: [f64; 2]| [sum[0] + own[0], sum[1] + own[1]];
            all.iter().map(lengths).fold([0.0; 2], add)
        }
        _ => [0.0; 2],
    };
    // The sum of no numbers is -0.
    [lines + 0.0, rings + 0.0]
}

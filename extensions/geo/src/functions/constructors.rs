//! Functions that make geometries.

use std::f64::consts::PI;

use geo::buffer::{BufferStyle, LineCap, LineJoin};
use geo::{
    BooleanOps, Buffer, Centroid, ConvexHull, Coord, CoordsIter, GeometryCollection, LineString,
    MapCoords, MultiLineString, MultiPoint, MultiPolygon, OpType, Point, Polygon, Translate,
};
use rules::scalar::DataType::{Double, Integer};
use rules::scalar::{DataType, EvalError, Function, Value};

use super::measures::unfit;
use super::{Args, Computed, binary, define, unary};
use crate::geometry::{GEOMETRY, Geometry, MAX_COORDINATE, Shape};

const TEXT: DataType = DataType::TEXT;
/// Eight segments to a quarter of a circle, as in PostGIS.
const ARC_STEP: f64 = PI / 16.0;
/// How far an overlay may move a coordinate, as a share of the extent of its inputs.
const GRID: f64 = 2e-9;

pub(super) fn all() -> Vec<Function> {
    let made = |name, parameters: &[&[DataType]], body: fn(&Args<'_>) -> Computed| {
        define(name, parameters, GEOMETRY, body)
    };
    let point = |args: &Args<'_>| {
        let point = Point::new(args.number(0), args.number(1));
        args.labelled(2, Geometry::new(point)?)
    };
    let from_wkt = |args: &Args<'_>| args.labelled(1, Geometry::from_wkt(args.text(0))?);
    let corners = [Double, Double, Double, Double, Integer];
    vec![
        made("st_point", &[&[Double; 2], &corners[2..]], point),
        made("st_makepoint", &[&[Double; 2]], point),
        made("st_geomfromtext", &[&[TEXT], &[TEXT, Integer]], from_wkt),
        made("st_geomfromewkt", &[&[TEXT]], from_wkt),
        made("st_geomfromgeojson", &[&[TEXT]], |args| {
            Ok(Geometry::from_geojson(args.text(0))?.with_srid(4326).into())
        }),
        made("st_makeenvelope", &[&corners[..4], &corners], |args| {
            let [low, high] = [0, 2].map(|at| (args.number(at), args.number(at + 1)).into());
            args.labelled(4, Geometry::new(rectangle(low, high))?)
        }),
        made("st_setsrid", &[&[GEOMETRY, Integer]], |args| {
            args.labelled(1, args.geometry(0)?.into_owned())
        }),
        made("st_translate", &[&[GEOMETRY, Double, Double]], |args| {
            derived(&*args.geometry(0)?, |own| {
                own.translate(args.number(1), args.number(2))
            })
        }),
        made("st_buffer", &[&[GEOMETRY, Double]], |args| {
            buffer(&*args.geometry(0)?, args.number(1))
        }),
        binary("st_makeline", GEOMETRY, make_line),
        binary("st_collect", GEOMETRY, |a, b| like(a, collect(a, b))),
        unary("st_makepolygon", GEOMETRY, |it| match &it.shape {
            Shape::LineString(ring) if ring.is_closed() => {
                like(it, Polygon::new(ring.clone(), Vec::new()))
            }
            _ => Err(unfit("st_makepolygon", "a closed line", it)),
        }),
        unary("st_startpoint", GEOMETRY, |it| end(it, <[_]>::first)),
        unary("st_endpoint", GEOMETRY, |it| end(it, <[_]>::last)),
        unary("st_centroid", GEOMETRY, |it| match it.shape.centroid() {
            Some(centre) => like(it, centre),
            None => Ok(Geometry::empty_point().with_srid(it.srid).into()),
        }),
        unary("st_envelope", GEOMETRY, |it| match it.bounds {
            Some(bounds) => like(it, flattened(rectangle(bounds.min(), bounds.max()))),
            None => Ok(it.clone().into()),
        }),
        unary("st_convexhull", GEOMETRY, |it| {
            derived(it, |own| flattened(own.convex_hull()))
        }),
        overlay("st_intersection", OpType::Intersection),
        overlay("st_union", OpType::Union),
        overlay("st_difference", OpType::Difference),
    ]
}

/// `shape`, in the coordinate system of `model`.
fn like(model: &Geometry, shape: impl Into<Shape>) -> Computed {
    Ok(Geometry::new(shape)?.with_srid(model.srid).into())
}

/// What `make` makes of a geometry. An empty one stays as it is.
fn derived(geometry: &Geometry, make: impl FnOnce(&Shape) -> Shape) -> Computed {
    match geometry.bounds {
        Some(_) => like(geometry, make(&geometry.shape)),
        None => Ok(geometry.clone().into()),
    }
}

fn rectangle(low: Coord, high: Coord) -> Polygon {
    let corners = [
        low,
        (low.x, high.y).into(),
        high,
        (high.x, low.y).into(),
        low,
    ];
    Polygon::new(LineString(corners.into()), Vec::new())
}

/// A convex polygon, or the point or line that it is if it has no area.
fn flattened(polygon: Polygon) -> Shape {
    use geo::Kernel;
    let mut corners = polygon.exterior().0.clone();
    corners.sort_by(|a, b| a.x.total_cmp(&b.x).then(a.y.total_cmp(&b.y)));
    let is_between = |first, last| {
        let side = move |at: &Coord| geo::kernels::RobustKernel::orient2d(first, *at, last);
        move |at: &Coord| side(at) == geo::Orientation::Collinear
    };
    match corners[..] {
        [first, .., last] if first == last => Point(first).into(),
        [first, .., last] if corners.iter().all(is_between(first, last)) => {
            LineString(vec![first, last]).into()
        }
        [only] => Point(only).into(),
        _ => polygon.into(),
    }
}

fn end(geometry: &Geometry, pick: fn(&[Coord]) -> Option<&Coord>) -> Computed {
    match &geometry.shape {
        Shape::LineString(line) if let Some(at) = pick(&line.0) => like(geometry, Point(*at)),
        _ => Ok(Value::Null),
    }
}

fn make_line(a: &Geometry, b: &Geometry) -> Computed {
    let mut points = Vec::new();
    for part in [a, b] {
        let is_joined = match &part.shape {
            Shape::Point(_) | Shape::MultiPoint(_) => false,
            Shape::LineString(line) => line.0.first() == points.last(),
            _ => return Err(unfit("st_makeline", "points and lines", part)),
        };
        points.extend(part.shape.coords_iter().skip(is_joined.into()));
    }
    like(a, LineString(points))
}

fn collect(a: &Geometry, b: &Geometry) -> Shape {
    match (a.shape.clone(), b.shape.clone()) {
        (Shape::Point(a), Shape::Point(b)) => MultiPoint(vec![a, b]).into(),
        (Shape::LineString(a), Shape::LineString(b)) => MultiLineString(vec![a, b]).into(),
        (Shape::Polygon(a), Shape::Polygon(b)) => MultiPolygon(vec![a, b]).into(),
        (a, b) => Shape::GeometryCollection(GeometryCollection(vec![a, b])),
    }
}

fn buffer(geometry: &Geometry, distance: f64) -> Computed {
    if distance.is_nan() || distance.abs() > MAX_COORDINATE {
        return Err(EvalError::other(
            "the distance of st_buffer must be a number between -1e100 and 1e100",
        ));
    }
    let style = BufferStyle::new(distance)
        .line_join(LineJoin::Round(ARC_STEP))
        .line_cap(LineCap::Round(ARC_STEP));
    like(geometry, single(geometry.shape.buffer_with_style(style)))
}

fn overlay(name: &'static str, operation: OpType) -> Function {
    binary(name, GEOMETRY, move |a, b| {
        let polygons = |own: &Geometry| match &own.shape {
            Shape::Polygon(one) => Ok(MultiPolygon(vec![one.clone()])),
            Shape::MultiPolygon(all) => Ok(all.clone()),
            _ => Err(unfit(name, "polygons", own)),
        };
        let result = polygons(a)?.boolean_op(&polygons(b)?, operation);
        like(a, single(snapped(&result, [a, b])))
    })
}

/// An overlay rounds to a grid. This puts back the coordinates that its inputs had.
fn snapped(result: &MultiPolygon, inputs: [&Geometry; 2]) -> MultiPolygon {
    let axes = [|at: Coord| at.x, |at: Coord| at.y].map(|axis| {
        let points = inputs.iter().flat_map(|own| own.shape.coords_iter());
        let mut known: Vec<f64> = points.map(axis).collect();
        known.sort_by(f64::total_cmp);
        known
    });
    let extent = |known: &Vec<f64>| Some(known.last()? - known.first()?);
    let step = GRID * axes.iter().filter_map(extent).fold(0.0, f64::max);
    let snap = |known: &[f64], found: f64| {
        let next = known.partition_point(|own| *own < found);
        let around = known.iter().skip(next.saturating_sub(1)).take(2).copied();
        let nearest = around.min_by(|a, b| (a - found).abs().total_cmp(&(b - found).abs()));
        nearest
            .filter(|own| (own - found).abs() <= step)
            .unwrap_or(found)
    };
    result.map_coords(|at| (snap(&axes[0], at.x), snap(&axes[1], at.y)).into())
}

/// A polygon, unless there are several.
fn single(mut polygons: MultiPolygon) -> Shape {
    match polygons.0.len() {
        0 => Polygon::new(LineString(Vec::new()), Vec::new()).into(),
        1 => polygons.0.remove(0).into(),
        _ => polygons.into(),
    }
}

//! The type `GEOMETRY`.

use std::borrow::Cow;
use std::cmp::Ordering;
use std::hash::{Hash, Hasher};
use std::panic::{AssertUnwindSafe, catch_unwind};

use geo::{BoundingRect, CoordsIter, HasDimensions, LineString, MapCoordsInPlace, Polygon, Rect};
use rules::scalar::{CustomValue, DataType, EvalError, Value};

pub(crate) type Shape = geo::Geometry<f64>;

/// The SQL type of a [`Geometry`].
pub const GEOMETRY: DataType = DataType::of::<Geometry>();

/// Products of three coordinates, as in a centroid, must not overflow.
pub(crate) const MAX_COORDINATE: f64 = 1e100;

/// A shape in the plane. Two are equal if they print alike; `ST_Equals` compares their points.
#[derive(Clone, Debug)]
pub struct Geometry {
    pub(crate) shape: Shape,
    pub(crate) srid: i32,
    /// `None` if it is empty.
    pub(crate) bounds: Option<Rect>,
    /// `geo` has no `POINT EMPTY`, so the shape is then a multipoint.
    pub(crate) is_empty_point: bool,
}

impl Geometry {
    /// Checks a shape, and drops its empty parts.
    pub fn new(shape: impl Into<geo_types::Geometry<f64>>) -> Result<Self, EvalError> {
        let mut shape = checked(shape.into())?;
        let is_in_range = |number: f64| number.abs() <= MAX_COORDINATE;
        if !(shape.coords_iter()).all(|at| is_in_range(at.x) && is_in_range(at.y)) {
            return Err(EvalError::other(
                "a coordinate must be a number between -1e100 and 1e100",
            ));
        }
        // Equal values must print alike, and -0 equals 0.
        shape.map_coords_in_place(|at| (at.x + 0.0, at.y + 0.0).into());
        Ok(Self {
            bounds: shape.bounding_rect(),
            shape,
            srid: 0,
            is_empty_point: false,
        })
    }

    /// Its points, lines and polygons.
    pub fn shape(&self) -> &geo_types::Geometry<f64> {
        &self.shape
    }

    /// The number of its coordinate system, or zero.
    pub fn srid(&self) -> i32 {
        self.srid
    }

    /// Labels it with a coordinate system. No coordinate changes.
    #[must_use]
    pub fn with_srid(self, srid: i32) -> Self {
        let srid = srid.max(0);
        Self { srid, ..self }
    }

    pub(crate) fn empty_point() -> Self {
        Self {
            shape: Shape::MultiPoint(geo::MultiPoint(Vec::new())),
            srid: 0,
            bounds: None,
            is_empty_point: true,
        }
    }

    /// The geometry that a value is, or that a string spells.
    pub(crate) fn of(value: &Value) -> Result<Cow<'_, Self>, EvalError> {
        match value.as_text() {
            Some(text) => Self::parse(text).map(Cow::Owned),
            None => value.downcast().map(Cow::Borrowed),
        }
    }

    fn coordinates(&self) -> impl Iterator<Item = u64> {
        let points = self.shape.coords_iter();
        points.flat_map(|at| [at.x.to_bits(), at.y.to_bits()])
    }
}

/// `geo` takes it for granted that lines and rings have enough points.
fn checked(shape: Shape) -> Result<Shape, EvalError> {
    let line = |line: &LineString| match line.0.len() {
        1 => Err(EvalError::other("a line needs at least two points")),
        _ => Ok(()),
    };
    let polygon = |polygon: &Polygon| {
        let mut rings = polygon.interiors().iter().chain([polygon.exterior()]);
        match polygon.coords_count() == 0 && polygon.interiors().is_empty()
            || rings.all(|ring| ring.0.len() >= 4)
        {
            true => Ok(()),
            false => Err(EvalError::other("a ring needs at least four points")),
        }
    };
    Ok(match shape {
        Shape::Line(own) => Shape::LineString(own.into()),
        Shape::Rect(own) => own.to_polygon().into(),
        Shape::Triangle(own) => own.to_polygon().into(),
        Shape::LineString(own) => line(&own).map(|()| own)?.into(),
        Shape::Polygon(own) => polygon(&own).map(|()| own)?.into(),
        Shape::MultiLineString(mut all) => {
            all.iter().try_for_each(line)?;
            all.0.retain(|own| !own.is_empty());
            all.into()
        }
        Shape::MultiPolygon(mut all) => {
            all.iter().try_for_each(polygon)?;
            all.0.retain(|own| !own.is_empty());
            all.into()
        }
        Shape::GeometryCollection(all) => {
            let mut parts = all
                .into_iter()
                .map(checked)
                .collect::<Result<Vec<_>, _>>()?;
            parts.retain(|own| !own.is_empty());
            Shape::GeometryCollection(geo::GeometryCollection(parts))
        }
        points @ (Shape::Point(_) | Shape::MultiPoint(_)) => points,
    })
}

/// Some algorithms of `geo` assert that a shape is valid, which a user's need not be.
pub(crate) fn guarded<T>(work: impl FnOnce() -> Result<T, EvalError>) -> Result<T, EvalError> {
    catch_unwind(AssertUnwindSafe(work))
        .unwrap_or_else(|_| Err(EvalError::other("a geometry is invalid; see ST_IsValid")))
}

impl CustomValue for Geometry {
    const NAME: &str = "GEOMETRY";
    const IS_IDENTITY: bool = true;

    fn parse(text: &str) -> Result<Self, EvalError> {
        match text.trim_start().starts_with('{') {
            true => Self::from_geojson(text),
            false => Self::from_wkt(text),
        }
    }
}

impl Ord for Geometry {
    fn cmp(&self, other: &Self) -> Ordering {
        let (own, others) = (self.shape.coords_iter(), other.shape.coords_iter());
        let pair = |at: geo::Coord| (at.x, at.y);
        let by_points = own.map(pair).partial_cmp(others.map(pair));
        // No coordinate is NaN. The same points may make different shapes.
        by_points.unwrap_or(Ordering::Equal).then_with(|| {
            match (&self.shape, self.srid, self.is_empty_point)
                == (&other.shape, other.srid, other.is_empty_point)
            {
                true => Ordering::Equal,
                false => self.to_string().cmp(&other.to_string()),
            }
        })
    }
}

impl PartialOrd for Geometry {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Geometry {
    fn eq(&self, other: &Self) -> bool {
        self.cmp(other).is_eq()
    }
}

impl Eq for Geometry {}

impl Hash for Geometry {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.coordinates().for_each(|bits| state.write_u64(bits));
    }
}

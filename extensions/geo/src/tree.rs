//! The positions of rows in an R-tree, by the boxes of their geometries.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering};

use rstar::primitives::{GeomWithData, Rectangle};
use rstar::{AABB, Envelope, RTree, RTreeObject};
use ruleplan_engine::{Error, Execution, Layout, Row};
use rules::scalar::{EvalError, Expr, Value};

use crate::geometry::{Geometry, MAX_COORDINATE};
use crate::nearness::Nearness;

type Bounds = AABB<[f64; 2]>;
type Entry = GeomWithData<Rectangle<[f64; 2]>, usize>;

/// Boxes grow by this much more than a distance, so that rounding loses no row.
const SLACK: f64 = 1.0 + 1e-9;

/// The arguments of a [`Nearness`] that one side gives, bound to its rows.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) struct Side {
    geometry: Expr,
    distance: Option<Expr>,
}

/// What a [`Side`] is for one row.
pub(crate) enum Place {
    Known {
        geometry: Value,
        distance: Option<Value>,
        bounds: Bounds,
    },
    /// The condition cannot hold, as of NULL.
    Nowhere,
    /// An argument fails. Whether that is an error is for the whole condition to say.
    Unknown,
}

impl Side {
    /// The side that searches, and the one that is indexed.
    pub fn both(
        execution: &Execution<'_>,
        near: &Nearness<'_>,
        [searching, indexed]: [&Layout; 2],
    ) -> Result<[Self; 2], Error> {
        let is_indexed = |own: &Expr| {
            own.columns()
                .iter()
                .any(|id| indexed.position(id).is_some())
        };
        let side = |geometry, layout, wants_indexed| -> Result<Self, Error> {
            let distance = near
                .distance()
                .filter(|own| is_indexed(own) == wants_indexed);
            Ok(Self {
                geometry: execution.bind(geometry, layout)?,
                distance: distance
                    .map(|own| execution.bind(own, layout))
                    .transpose()?,
            })
        };
        Ok([
            side(near.probe(), searching, false)?,
            side(near.geometry(), indexed, true)?,
        ])
    }

    pub fn place(&self, row: &[Value]) -> Place {
        self.try_place(row).unwrap_or(Place::Unknown)
    }

    fn try_place(&self, row: &[Value]) -> Result<Place, EvalError> {
        let eval = |expr: &Expr| expr.eval(&|at| row[at.index()].clone());
        let distance = self.distance.as_ref().map(eval).transpose()?;
        let geometry = match eval(&self.geometry)? {
            Value::Null => return Ok(Place::Nowhere),
            text @ Value::Text(_) => Geometry::of(&text)?.into_owned().into(),
            geometry => geometry,
        };
        let reach = match distance {
            None => 0.0,
            // NaN is greater than any distance, and `min` drops it.
            Some(Value::Double(far)) if far >= 0.0 || far.is_nan() => far.min(4.0 * MAX_COORDINATE),
            Some(_) => return Ok(Place::Nowhere),
        } * SLACK;
        let Some(own) = geometry.downcast::<Geometry>()?.bounds else {
            return Ok(Place::Nowhere);
        };
        let low = [own.min().x, own.min().y].map(|at| (at - reach).next_down());
        let high = [own.max().x, own.max().y].map(|at| (at + reach).next_up());
        Ok(Place::Known {
            geometry,
            distance,
            bounds: AABB::from_corners(low, high),
        })
    }
}

#[derive(Default)]
pub(crate) struct Tree {
    /// One for each row.
    pub places: Vec<Place>,
    unknown: Vec<usize>,
    was_searched: AtomicBool,
    boxes: OnceLock<RTree<Entry>>,
}

impl Tree {
    pub fn new(side: &Side, rows: &[Row]) -> Self {
        let places: Vec<_> = rows.iter().map(|row| side.place(row)).collect();
        let is_unknown = |at: &usize| matches!(places[*at], Place::Unknown);
        Self {
            unknown: (0..rows.len()).filter(is_unknown).collect(),
            places,
            was_searched: AtomicBool::new(false),
            boxes: OnceLock::new(),
        }
    }

    /// The positions of the rows that may be near `place`, in order.
    pub fn search(&self, place: &Place) -> Vec<usize> {
        let bounds = match place {
            Place::Known { bounds, .. } => *bounds,
            Place::Nowhere => return Vec::new(),
            Place::Unknown => return (0..self.places.len()).collect(),
        };
        let mut found = self.unknown.clone();
        // One pass over the boxes takes less than sorting them, so the second search builds the tree.
        if self.was_searched.swap(true, Ordering::Relaxed) {
            let boxes = (self.boxes).get_or_init(|| RTree::bulk_load(self.entries().collect()));
            let near = boxes.locate_in_envelope_intersecting(bounds);
            found.extend(near.map(|entry| entry.data));
        } else {
            let near = self
                .entries()
                .filter(|own| own.envelope().intersects(&bounds));
            found.extend(near.map(|entry| entry.data));
        }
        found.sort_unstable();
        found
    }

    fn entries(&self) -> impl Iterator<Item = Entry> {
        let places = self.places.iter().enumerate();
        places.filter_map(|(at, place)| match place {
            Place::Known { bounds, .. } => Some(Entry::new(Rectangle::from_aabb(*bounds), at)),
            Place::Nowhere | Place::Unknown => None,
        })
    }
}

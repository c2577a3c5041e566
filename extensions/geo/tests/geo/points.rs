//! Random points and polygons, for tests and the benchmark.

use std::f64::consts::TAU;

use ruleplan_engine::{Database, MemorySource, Row};
use ruleplan_geo::geo_types::{Point, Polygon};
use ruleplan_geo::{GEOMETRY, Geometry};
use rules::catalog::Table;
use rules::scalar::DataType;

/// The tables `points` and `zones`, each `(id, geom)`. A point is in about one zone, which is a
/// star of 12 corners.
pub fn database(points: usize, zones: usize) -> Database {
    let mut rng = fastrand::Rng::with_seed(7);
    let side = (zones as f64).sqrt() * 10.0;
    let mut row = |id: usize, is_zone: bool| -> Row {
        let (x, y) = (rng.f64() * side, rng.f64() * side);
        let corner = |at: i32| {
            let (angle, radius) = (f64::from(at) * TAU / 12.0, 3.0 + 5.0 * rng.f64());
            (x + radius * angle.cos(), y + radius * angle.sin())
        };
        let geometry = match is_zone {
            true => Geometry::new(Polygon::new((0..12).map(corner).collect(), vec![])),
            false => Geometry::new(Point::new(x, y)),
        };
        vec![(id as i64).into(), geometry.unwrap().into()]
    };
    let mut source = MemorySource::default();
    for (name, count) in [("points", points), ("zones", zones)] {
        let table = Table::builder(name).column("id", DataType::Integer);
        let rows = (0..count).map(|id| row(id, name == "zones")).collect();
        let table = table.column("geom", GEOMETRY);
        source = source.with_table(table, rows).unwrap();
    }
    Database::new()
        .with_source("map", source)
        .with_functions(ruleplan_geo::functions())
}

//! The values of the functions.

use ruleplan_engine::{Database, Row};

fn select(sql: &str) -> Result<Row, String> {
    static DATABASE: std::sync::LazyLock<Database> =
        std::sync::LazyLock::new(|| Database::new().with_functions(ruleplan_geo::functions()));
    let cx = rules::new_cx();
    let query = ruleplan_sql::bind(&cx, &*DATABASE, &format!("select {sql}"));
    let rows = DATABASE
        .executor()
        .run(&cx, &query.map_err(|it| it.to_string())?);
    Ok(rows.map_err(|it| it.to_string())?.remove(0))
}

/// A line `select` has expressions over `a` and `b`. Each line below it has those two, and the values.
#[test]
fn values_are_those_of_shapely() {
    let (mut exprs, mut wrong, mut checked) = (Vec::new(), Vec::new(), 0);
    for line in include_str!("shapely_values.tsv").lines().skip(1) {
        let cells: Vec<_> = line.split('\t').collect();
        let [a, b, expected @ ..] = &cells[..] else {
            panic!("{line}");
        };
        if *a == "select" {
            exprs = cells[1..].to_vec();
            continue;
        }
        let sql = format!("{} from (values ('{a}', '{b}')) t (a, b)", exprs.join(", "));
        for ((found, expected), expr) in select(&sql).unwrap().iter().zip(expected).zip(&exprs) {
            let found = found.to_string();
            let is_close = match (found.parse::<f64>(), expected.parse::<f64>()) {
                (Ok(found), Ok(expected)) => (found - expected).abs() < 1e-6,
                _ => found == *expected,
            };
            wrong.extend(
                (!is_close).then(|| format!("{expr} of {a}, {b}: {found}, not {expected}")),
            );
            checked += 1;
        }
    }
    assert!(wrong.is_empty() && checked > 2_500, "{}", wrong.join("\n"));
}

#[test]
fn results_are_spelt_as_in_postgis() {
    for (sql, expected) in [
        (
            "st_setsrid(st_makepoint(1.5, -0.0), 4326)",
            "SRID=4326;POINT(1.5 0)",
        ),
        (
            "' srid=3857; point ( 1  2 ) '::geometry",
            "SRID=3857;POINT(1 2)",
        ),
        (
            "st_astext('MULTIPOINT(1 2, 3 4)')",
            "MULTIPOINT((1 2),(3 4))",
        ),
        (
            "st_makeenvelope(0, 0, 2, 1)",
            "POLYGON((0 0,0 1,2 1,2 0,0 0))",
        ),
        (
            "st_makeline(st_point(0, 0), 'LINESTRING(0 0,1 1)')",
            "LINESTRING(0 0,1 1)",
        ),
        (
            "st_makepolygon('LINESTRING(0 0,1 0,0 1,0 0)')",
            "POLYGON((0 0,1 0,0 1,0 0))",
        ),
        (
            "st_collect('POINT(1 2)', 'POINT(3 4)')",
            "MULTIPOINT((1 2),(3 4))",
        ),
        (
            "st_convexhull('MULTIPOINT(0 0,2 2,1 1)')",
            "LINESTRING(0 0,2 2)",
        ),
        ("st_convexhull('POINT(1 2)')", "POINT(1 2)"),
        ("st_envelope('POINT(1 2)')", "POINT(1 2)"),
        (
            "st_endpoint(st_translate('LINESTRING(0 0,1 1)', 1, 2))",
            "POINT(2 3)",
        ),
        (
            "st_asgeojson('POINT(1.5 2.5)')",
            r#"{"type":"Point","coordinates":[1.5,2.5]}"#,
        ),
        ("st_length('POLYGON((0 0,1 0,0 1,0 0))')", "0"),
        ("st_isvalid('POLYGON((0 0,2 2,2 0,0 2,0 0))')", "false"),
        (
            "st_relate('POINT(0 0)', 'LINESTRING(0 0,1 1)', 'F0F******')",
            "true",
        ),
        ("st_point(0, 0) <-> st_point(3, 4)", "5"),
        (
            "round(st_distancesphere('POINT(0 0)', 'POINT(1 0)'))",
            "111195",
        ),
        (
            "st_xmin(st_intersection(st_makeenvelope(0, 0, 3, 3), st_makeenvelope(1.1, 1, 5, 5)))",
            "1.1",
        ),
        ("'POINT(1 2)'::geometry(Point, 4326)", "POINT(1 2)"),
        ("st_area(null)", "NULL"),
        ("st_point(1, 2) = 'MULTIPOINT(1 2)'", "false"),
        ("array[1, 2] && '{2}'", "true"),
    ] {
        assert_eq!(select(sql).unwrap()[0].to_string(), expected, "{sql}");
    }
}

#[test]
fn wrong_geometries_are_refused_with_the_cause() {
    let deep = format!("'{}'::geometry", "GEOMETRYCOLLECTION(".repeat(100_000));
    for (sql, cause) in [
        ("'POINT(1)'::geometry", "is not valid WKT"),
        (
            "'POINT(1 2) POINT(3 4)'::geometry",
            "more text after its end",
        ),
        ("'POINT EMPTY 3'::geometry", "more text after its end"),
        ("'POINT Z (1 2 3)'::geometry", "Z and M coordinates"),
        ("'LINESTRING(1 2)'::geometry", "at least two points"),
        ("'POLYGON((0 0,1 1))'::geometry", "at least four points"),
        (&deep, "nested more than 32 deep"),
        ("st_point('NaN', 1)", "a coordinate must be a number"),
        (
            "st_x('LINESTRING(0 0,1 1)')",
            "st_x takes points, not a LineString",
        ),
        (
            r#"'{"type":"Point","coordinates":[1]}'::geometry"#,
            "two numbers",
        ),
        (
            r#"'{"type":"LineString","coordinates":[[],[]]}'::geometry"#,
            "GeoJSON",
        ),
        (
            r#"st_geomfromgeojson('{"type":"Blob"}')"#,
            "is not valid GeoJSON",
        ),
    ] {
        let error = select(sql).unwrap_err();
        assert!(error.contains(cause), "{error}");
    }
}

//! Geometry in CSV files.

use crate::ruleplan;

#[test]
fn wkt_columns_are_joined_with_and_without_a_schema() {
    let folder = tempfile::tempdir().unwrap();
    let write = |name: &str, text: &str| std::fs::write(folder.path().join(name), text).unwrap();
    let shops: String = (0..60).map(|n| format!("{n},POINT({n}.5 1)\r\n")).collect();
    write("shops.csv", &format!("id,wkt\r\n{shops}60,\r\n"));
    let zone = |n| format!("{n},\"POLYGON(({n} 0,{n} 9,{} 0,{n} 0))\"\n", n + 3);
    write(
        "zones.csv",
        &format!("id,wkt\n{}", (0..30).map(zone).collect::<String>()),
    );
    let catalog = folder.path().to_str().unwrap();
    let sql = "select count(*) from zones z, shops s where ST_Contains(z.wkt, s.wkt)";
    let check = || {
        let (_, plan, errors) = ruleplan(&["explain", "--catalog", catalog, sql], "");
        assert!(plan.contains("SpatialJoin"), "{plan}{errors}");
        let (_, rows, _) = ruleplan(&["query", "--catalog", catalog, "--format=csv", sql], "");
        assert_eq!(rows, "count\n90\n");
    };
    check();
    write(
        "schema.sql",
        "create table shops (id int, wkt geometry); create table zones (id int, wkt geometry);
         create index on zones using gist (wkt);",
    );
    check();
    assert_eq!(ruleplan(&["analyze", "--catalog", catalog], "").0, 0);
    check();
}

#[test]
fn the_spatial_rules_are_listed_and_verified() {
    assert!(ruleplan(&["rules"], "").1.contains("spatial_join"));
    let (status, output, _) = ruleplan(&["verify", "--rule=spatial_join", "--cases=3"], "");
    assert!(
        status == 0 && output.contains("ok      spatial_join"),
        "{output}"
    );
}

//! `advise`, and `--why-not` for the views that it makes.

use std::fs;

use serde_json::Value;

use crate::ruleplan;

const QUERIES: [(&str, &str); 4] = [
    (
        "by_mode.sql",
        "select l_shipmode, avg(l_quantity) from lineitem where l_returnflag = 'R' group by 1 order by 1",
    ),
    (
        "by_nation.SQL",
        "\u{feff}select n_name, sum(o_totalprice) from orders, customer, nation\r\n\
         where o_custkey = c_custkey and c_nationkey = n_nationkey and o_orderstatus = 'F' group by 1 order by 1;\r\n",
    ),
    (
        "lookup.sql",
        "select o_comment from orders where o_orderkey = 7",
    ),
    ("wrong.sql", "select nothing from orders"),
];

#[test]
fn advised_views_fit_the_budget_and_keep_the_rows() {
    let folder = tempfile::tempdir().unwrap();
    for (name, sql) in QUERIES {
        fs::write(folder.path().join(name), sql).unwrap();
    }
    let queries = folder.path().to_str().unwrap();
    let (stored, model) = (
        format!("{queries}/views"),
        format!("{queries}/views/model.json"),
    );
    let advise = |more: &[&str]| {
        ruleplan(
            &[&["advise", "--catalog", "tpch:0.002", queries], more].concat(),
            "",
        )
    };

    let (status, output, errors) =
        advise(&["--budget", "10kB", "--write", &stored, "--format", "json"]);
    assert_eq!(status, 0, "{errors}");
    assert!(
        errors.contains("a query is left out") && errors.contains("wrong.sql"),
        "{errors}"
    );
    let advice: Value = serde_json::from_str(&output).unwrap();
    let views = advice["views"].as_array().unwrap();
    assert!(
        views
            .iter()
            .map(|view| view["bytes"].as_f64().unwrap())
            .sum::<f64>()
            <= 1e4
    );
    let mut readers: Vec<_> = views
        .iter()
        .map(|view| view["queries"].to_string())
        .collect();
    readers.sort();
    assert_eq!(readers, [r#"["by_mode"]"#, r#"["by_nation"]"#], "{output}");

    for (_, sql) in &QUERIES[..2] {
        let run = |command, catalog| ruleplan(&[command, "--catalog", catalog], sql);
        assert_eq!(run("query", &model), run("query", "tpch:0.002"));
        assert!(run("explain", &model).1.contains("summary_"));
    }
    let why_not = |name, sql| {
        ruleplan(
            &["explain", "--catalog", &model, "--why-not", name, sql],
            "",
        )
        .1
    };
    let answer = why_not("use_materialized_view", "select max(l_tax) from lineitem");
    assert!(
        answer.contains("max(lineitem.l_tax) cannot be computed"),
        "{answer}"
    );
    assert!(
        answer.contains("orders, which the query does not"),
        "{answer}"
    );
    let name = views[0]["name"].as_str().unwrap();
    assert_eq!(
        why_not(name, QUERIES[2].1).matches("is not used").count(),
        1
    );

    assert!(
        advise(&["--budget", "10"])
            .1
            .contains("No summary within the budget")
    );
    assert_eq!(advise(&["--budget", "1MB", "--write", &stored]).0, 2);
    assert_eq!(advise(&["--budget", "large"]).0, 2);
}

use crate::plan;

#[test]
fn plans_are_lean() {
    let cases = include_str!("plans.txt")
        .split("\n\n")
        .filter_map(|case| case.split_once('\n'));
    let mut wrong = Vec::new();
    for (sql, expected) in cases {
        let found = plan(sql).unwrap();
        if found.trim_end() != expected.trim_end() {
            wrong.push(format!("{sql}\n{}\n", found.trim_end()));
        }
    }
    assert!(wrong.is_empty(), "these differ:\n{}", wrong.join("\n"));
}

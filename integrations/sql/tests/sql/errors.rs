use crate::plan;

#[test]
fn each_error_names_its_place_and_cause() {
    let cases = include_str!("errors.txt")
        .split("\n\n")
        .filter_map(|case| case.split_once("\n=> "));
    let mut wrong = Vec::new();
    for (sql, expected) in cases {
        let found = plan(sql).map_or_else(|error| error.to_string(), |_| "no error".into());
        if found != expected.trim_end() {
            wrong.push(format!("{sql}\n=> {found}\n"));
        }
    }
    assert!(wrong.is_empty(), "these differ:\n{}", wrong.join("\n"));
}

#[test]
fn an_excerpt_marks_the_place_in_characters() {
    let sql = "\u{feff}select 'é',\r\n  'ü', titel from book";
    let text = plan(sql).unwrap_err().render("q.sql", sql);
    let lines: Vec<_> = text.lines().collect();
    assert_eq!(lines[0], "error: there is no column titel");
    assert_eq!(lines[1..2], [" --> q.sql:2:8"]);
    assert_eq!(
        lines[3..5],
        ["2 |   'ü', titel from book", "  |        ^^^^^"]
    );
    assert!(text.ends_with("help: did you mean title?"), "{text}");
}

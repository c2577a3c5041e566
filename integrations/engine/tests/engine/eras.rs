//! Dates before Christ and after the year 9999.

use ruleplan_engine::Database;

use crate::{assert_fails, run_bound};

#[test]
fn far_dates_are_printed_and_taken_apart_by_their_era() {
    for (values, expected) in [
        (
            "date '0001-01-01' - 1, date '0001-01-01' - 367",
            "0001-12-31 BC,0002-12-31 BC",
        ),
        (
            "timestamp '0001-01-01' - interval '0.5 seconds'",
            "0001-12-31 23:59:59.5 BC",
        ),
        (
            "date '9999-12-31' + 1, date '10000-01-01' - 1",
            "10000-01-01,9999-12-31",
        ),
        (
            "date '0001-02-29 bc' + 1, date '15 Mar 0044 BC'",
            "0001-03-01 BC,0044-03-15 BC",
        ),
        (
            "date '2024-02-29 AD', timestamp '0044-03-15 12:00 BC'",
            "2024-02-29,0044-03-15 12:00:00 BC",
        ),
        (
            "cast(cast(date '0001-01-01' - 999999 as text) as date) + 999999",
            "0001-01-01",
        ),
        (
            "extract(year from date '0001-06-01 BC'), extract(isoyear from date '0044-03-15 BC')",
            "-1,-44",
        ),
        (
            "extract(century from date '0100-01-01 BC'), extract(century from date '0101-01-01 BC')",
            "-1,-2",
        ),
        (
            "extract(millennium from date '0001-01-01 BC'), extract(century from date '2000-01-01')",
            "-1,20",
        ),
    ] {
        assert_eq!(
            run_bound(&Database::new(), &format!("select {values}")).unwrap(),
            expected
        );
    }
}

#[test]
fn days_that_an_era_lacks_are_refused() {
    for day in ["0004-02-29 BC", "0000-01-01 BC", "999999-01-01"] {
        assert_fails(
            run_bound(&Database::new(), &format!("select date '{day}'")),
            day,
        );
    }
}

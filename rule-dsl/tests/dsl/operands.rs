//! Operand trees, solve orders and entry points.

use crate::check;

const ALGEBRA: &str = "logical Scan() logical Filter(i) logical Project(i) logical Aggregate(i) logical Join(l, r) \
    logical Union(inputs..) { all: bool } trait Collation: Order\n";

fn listing(pattern: &str) -> String {
    let report = check(&format!("{ALGEBRA}explore r: {pattern} => results()"));
    assert_eq!(report.to_string(), "");
    report.operands()
}

#[test]
fn a_filter_over_a_join() {
    let expected = "\
explore r (test.rules:2)
  operands
    #0 Filter
      #1 Join, at input 0
        #2 Project, at input 0
        #3 Scan, at input 1
  solve orders
    from 0: 0 1 2 3   v v v
    from 1: 1 0 2 3   ^ v v
    from 2: 2 1 0 3   ^ ^ v
    from 3: 3 1 0 2   ^ ^ v
  entry points
    Scan: 3
    Filter: 0
    Project: 2
    Join: 1
";
    assert_eq!(listing("Filter(Join(Project(_), Scan()))"), expected);
}

#[test]
fn an_entry_climbs_before_it_descends() {
    let expected = "
    from 0: 0 1 2 3 4 5   v v v v v
    from 1: 1 0 2 3 4 5   ^ v v v v
    from 2: 2 1 0 3 4 5   ^ ^ v v v
    from 3: 3 0 1 2 4 5   ^ v v v v
    from 4: 4 3 0 1 2 5   ^ ^ v v v
    from 5: 5 4 3 0 1 2   ^ ^ ^ v v
  entry points
    Scan: 2 5
";
    let listing = listing("Join(Filter(Scan()), Project(Aggregate(Scan())))");
    assert!(listing.contains(expected), "{listing}");
}

#[test]
fn alternatives_share_an_operand_and_a_tested_input_is_one() {
    let listing =
        listing("Union(_, .., Filter(_) | Project(_), .., _ has Collation(_)) { all: true }");
    let expected = "
    #0 Union { all: true }
      #1 Filter | Project, at any input but the first 1 and the last 1
      #2 _ has Collation(_), at the last input
";
    assert!(
        listing.contains(expected) && listing.ends_with("a new subset: 2\n"),
        "{listing}"
    );
}

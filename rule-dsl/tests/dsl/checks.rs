//! Where checks draw the line: what they must report, and what they must let pass.

use std::fs;
use std::path::Path;

use rule_dsl::Code::{self, *};

use crate::{SAMPLE, check};

const ALGEBRA: &str = "enum Kind { Inner, Left } convention Local
    logical Scan() logical Filter(input) { predicate: u32 } logical Join(left, right) { kind: Kind }
    logical AsOf: Join { slack: u8 } logical Union(inputs..) physical RowScan: Scan in Local\n";

#[track_caller]
fn expect(rules: &str, codes: &[Code]) {
    let report = check(&format!("{ALGEBRA}{rules}"));
    assert_eq!(
        report
            .diagnostics()
            .iter()
            .map(|found| found.code())
            .collect::<Vec<_>>(),
        codes,
        "{report}"
    );
}

#[test]
fn the_sample_is_clean() {
    assert_eq!(check(SAMPLE).to_string(), "");
}

#[test]
fn a_rewrite_is_endless_only_if_it_surely_matches_again() {
    expect(
        "rewrite r: Join(l, r) { kind: k @ Left } => Join(r, l) { kind: k }",
        &[EndlessRewrite],
    );
    expect(
        "rewrite r: u @ Union(a.., Scan(), b..) => u(b.., Scan(), a..)",
        &[EndlessRewrite],
    );
    expect(
        "rewrite r: Join(l, r) { kind: Left } => Join(r, l) { kind: Inner }",
        &[],
    );
    expect(
        "rewrite r: Join(l, r) { kind } if g(l) => Join(r, l) { kind }",
        &[],
    );
    expect(
        "rewrite r: Join(l, r) { kind } => AsOf(l, r) { kind, slack: 0 }",
        &[],
    );
    expect("rewrite r: u @ Union(a.., Scan(), b..) => u(a.., b..)", &[]);
    expect("rewrite r: Filter(f @ Filter(_)) => f", &[]);
}

#[test]
fn a_rule_is_shadowed_only_by_one_that_always_fires_in_its_pool() {
    let second = "rewrite b: Join(Scan(), r) { kind: Left } => r";
    expect(
        &format!(
            "rewrite a: Join(l, _) {{ kind: Inner | Left }} => l {second} program p {{ hep {{ self }} }}"
        ),
        &[ShadowedRule],
    );
    for first in [
        "Join(l, _) { kind: Inner } => l",
        "Join(l, _) if g(l) => l",
        "Join(_, _) => f",
        "Join(l, Scan()) => l",
    ] {
        expect(
            &format!("rewrite a: {first} {second} program p {{ hep {{ self }} }}"),
            &[],
        );
    }
    expect(
        &format!("rewrite a: Join(l, _) => l {second} program p {{ hep {{ a, group {{ b }} }} }}"),
        &[],
    );
}

#[test]
fn a_guard_or_an_attribute_ends_a_cycle_warning() {
    let back = "rewrite b: Union(x) => Filter(x) { predicate: 0 }";
    expect(
        &format!("rewrite a: Filter(x) => Union(x) {back} program p {{ hep {{ self }} }}"),
        &[RewriteCycle],
    );
    expect(
        &format!("rewrite a: Filter(x) if g(x) => Union(x) {back}"),
        &[],
    );
    expect(
        &format!("#[allow(rewrite_cycle)] rewrite a: Filter(x) => Union(x) {back}"),
        &[],
    );
}

#[test]
fn a_route_may_lead_through_other_logical_operators() {
    let rules =
        "implement s: Scan() => RowScan() rewrite f: Filter(x) => x rewrite u: Union(..) => Scan()
        rewrite j: Join(l, r) => Union(l, r) program p { volcano { self } }";
    expect(rules, &[NoImplementation]);
    expect(
        &format!("{rules} rewrite a: AsOf(l, r) {{ kind }} => Join(l, r) {{ kind }}"),
        &[],
    );
}

#[test]
fn one_mistake_gets_one_message() {
    expect(
        "logical Limit(input) { fetch u8 }\nrewrite r: Limit(x) => x\nset s { r }",
        &[Syntax],
    );
    expect(
        "/// Doc.\n#[prune]\nrewrite r: Filter(x => x\nset s { r }",
        &[Syntax],
    );
    expect(
        "rewrite r: Filtr(x) { predicate } if g(predicate) => Filter(x) { predicate }",
        &[UnknownOperator],
    );
    expect(
        "rewrite r: (Filter(x) | Union(x)) => Filter(y) { predicate: 0 }",
        &[UnboundName],
    );
    expect(&"/* open\n".repeat(10_000), &[Syntax]);
    expect("use elsewhere\nrewrite r: Unknown(x) => x", &[MissingFile]);
}

#[test]
fn every_code_is_explained_and_has_a_compile_fail_case() {
    let repository = Path::new(env!("CARGO_MANIFEST_DIR")).join("..");
    let docs = fs::read_to_string(repository.join("docs/diagnostics.md")).unwrap();
    let files = ["file", "inline"]
        .map(|kind| fs::read_dir(repository.join("tests/compile-fail/cases").join(kind)).unwrap());
    let cases: String = files
        .into_iter()
        .flatten()
        .map(|file| fs::read_to_string(file.unwrap().path()).unwrap())
        .collect();
    for code in Code::ALL {
        assert!(
            docs.contains(&format!("| {} |", code.as_str()))
                && docs.contains(code.lint().unwrap_or("")),
            "{code:?}"
        );
        assert!(cases.contains(&format!("[{}]", code.as_str())), "{code:?}");
    }
}

#[test]
fn lists_and_operators_are_refused_where_they_mean_nothing() {
    for (rule, code) in [
        (
            "Filter(x) { predicate: [a, any _b] } if g(a) => x",
            Misplaced,
        ),
        (
            "Filter(x) { predicate: [.., _, .., _, ..] } => x",
            MisplacedRest,
        ),
        (
            "Filter(x) { predicate: [any _, any _, any _, any _] } => x",
            TooLarge,
        ),
        ("Filter(x) { predicate: [rest..] } => rest", MisplacedRest),
        ("Filter(x) let [1] | [] = g(x) => x", Misplaced),
        ("Union(any x, ..) => x", Misplaced),
        ("Join(x, _) { kind: [_] } => x", NeverMatches),
        ("Filter(x) { predicate: n } if 1 < n < 3 => x", Syntax),
        ("Filter(x) if x + 1 > 2 => x", WrongRole),
        ("Filter(x) #[fast] if g(x) => x", BadOption),
    ] {
        expect(&format!("rewrite r: {rule}"), &[code]);
    }
}

#[test]
fn comparisons_are_no_brackets() {
    let rule =
        |n| format!("rewrite r{n}: Filter(x) {{ predicate: n }} if n < 1 && g(n < 2) => x\n");
    expect(&(0..100).map(rule).collect::<String>(), &[]);
    let sum = " + n".repeat(5_000);
    expect(
        &format!("rewrite r: Filter(x) {{ predicate: n }} if n{sum} > 1 => x"),
        &[],
    );
}

#[test]
fn new_words_stay_free_as_names() {
    expect(
        "rewrite any: Union(any, either, by_order..) if g(by_order, either) => any
         rewrite of: Join(condition, of) { kind: any } if either(any, of) => condition",
        &[],
    );
}

#[test]
fn two_orders_need_an_either_of_two() {
    expect(
        "rewrite a | b: Join(either(x, Scan())) => x set s { b, a }",
        &[],
    );
    expect("rewrite a | b: Join(x, Scan()) => x", &[Misplaced]);
    expect(
        "rewrite a | a: Join(either(x, Scan())) => x",
        &[DuplicateName],
    );
    expect("rewrite a: Union(either(x)) => x", &[Misplaced]);
    expect(
        "rewrite a: Join(either(x, y)) => either(x, y)",
        &[Misplaced],
    );
    expect("rewrite a | b: Join(either(_, Scan())) => f", &[Misplaced]);
}

#[test]
fn a_context_is_a_plan_operator_around_a_scalar_pattern() {
    let rule = |rule| format!("scalar Not(arg) rewrite r: {rule}");
    expect(&rule("Not(x) in Filter(i) if g(i) => x"), &[]);
    expect(&rule("Not(x) in condition of Filter => x"), &[NeverMatches]);
    expect(&rule("Not(x) in Union => x"), &[NeverMatches]);
    expect(&rule("Not(x) in Not => x"), &[WrongRole]);
    expect(&rule("Filter(x) in Filter => x"), &[WrongRole]);
}

#[test]
fn a_default_is_a_constant_of_its_field() {
    expect("logical Top(input) { n: u8 = f() }", &[BadDeclaration]);
    expect(
        "logical Top(input) { kind: Kind = Outer }",
        &[UnknownVariant],
    );
    expect(
        "logical Top(input) { n: u8 = 0, m: u8 } rewrite r: Filter(x) => Top(x) { n: 1 }",
        &[MissingField],
    );
}

#[test]
fn only_a_near_name_is_suggested() {
    let help = |name| check(&format!("scalar Not(arg) rewrite r: {name}(x) => x")).to_string();
    assert!(help("Nto").contains("did you mean `Not`?"));
    assert!(!help("Sort").contains("did you mean"));
}

#[test]
fn arms_nest_their_operators_alike() {
    expect(
        "rewrite r: Filter(x) => x else Join(x, _) if g(x) => x",
        &[],
    );
    expect(
        "rewrite r: Filter(x) => x else Join(x, Scan()) => x",
        &[UnevenAlternatives],
    );
    expect(
        "scalar Not(arg) rewrite r: Not(x) => x else Filter(x) => x",
        &[UnevenAlternatives],
    );
    expect(
        "rewrite r: Filter(x) => x else Join(_, _) => f",
        &[Misplaced],
    );
    expect(
        "rewrite r: Filter(x) => x else Join(y, _) => g(x, y)",
        &[UnboundName],
    );
}

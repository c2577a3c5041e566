//! `scalar` classes over a user's own expression type.

use planner_runtime::{Class, Cx, Operator, Scalar, ScalarOperator};

use crate::algebra::scan;
use crate::hep;

rule_macros::rules! {
    scalar Not(arg) in Term
    scalar And(args..) in Term
    scalar Atom() in Term { name: char }

    logical Select(input) { #[condition] condition: Term }
    logical Reject(input) { condition: Term }

    rewrite double_negation: Not(Not(x)) => x
    rewrite flatten: and @ And(before.., And(inner..), after..) => and(before.., inner.., after..)
    rewrite negate_each: Not(And(args..)) => And(Not(args)..)
    rewrite lower_case: atom @ Atom() { name } if name.is_uppercase() => atom { name: name.to_ascii_lowercase() }
    rewrite select_not: Select(x) { condition: Not(condition) } => Reject(x) { condition }
    rewrite reject_and: Reject(x) { condition: both @ And(..) } => Select(x) { condition: And(Not(both)) }
    And(only) => unwrap
}

fn unwrap(_: &Cx, m: &UnwrapMatch) -> Option<Term> {
    Some(m.only.clone())
}

/// `!` and `&` apply to the inputs, and any other character is an atom.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Term(pub char, pub Vec<Term>);

impl std::fmt::Debug for Term {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        if self.1.is_empty() {
            write!(f, "{}", self.0)
        } else {
            write!(f, "{}{:?}", self.0, self.1)
        }
    }
}

impl Scalar for Term {
    fn class(&self) -> Option<&'static Class> {
        Some(match self.0 {
            '!' => Not::class(),
            '&' => And::class(),
            _ => Atom::class(),
        })
    }

    fn inputs(&self) -> &[Self] {
        &self.1
    }

    fn with_inputs(&self, inputs: Vec<Self>) -> Self {
        Term(self.0, inputs)
    }

    fn passes_condition(&self) -> bool {
        self.0 == '&'
    }
}

macro_rules! connective {
    ($class:ident, $sign:literal) => {
        impl ScalarOperator<Term> for $class {
            fn view(term: &Term) -> Option<Self> {
                (term.0 == $sign).then(Self::new)
            }

            fn build(self, inputs: Vec<Term>) -> Term {
                Term($sign, inputs)
            }
        }
    };
}

connective!(Not, '!');
connective!(And, '&');

impl ScalarOperator<Term> for Atom {
    fn view(term: &Term) -> Option<Self> {
        term.0.is_alphabetic().then(|| Atom::new(term.0))
    }

    fn build(self, _: Vec<Term>) -> Term {
        atom(self.name)
    }
}

pub fn atom(name: char) -> Term {
    Term(name, Vec::new())
}

pub fn not(term: Term) -> Term {
    Term('!', vec![term])
}

pub fn and<const N: usize>(terms: [Term; N]) -> Term {
    Term('&', terms.into())
}

fn select(rules: impl Into<planner_runtime::RuleSet>, condition: Term) -> String {
    hep(rules, |cx| cx.add(Select::new(condition), [scan(cx, "t")]))
}

#[test]
fn scalar_rules_run_bottom_up_to_a_fixpoint() {
    let rules = [
        &DOUBLE_NEGATION,
        &FLATTEN,
        &NEGATE_EACH,
        &LOWER_CASE,
        &UNWRAP,
    ];
    let condition = and([
        atom('A'),
        not(and([not(atom('b')), and([atom('c')])])),
        atom('d'),
    ]);
    assert_eq!(select(rules, condition), "Select{&[a, b, ![c], d]}(t)");
}

#[test]
fn plan_rules_match_and_build_expressions_in_fields() {
    assert_eq!(select(&SELECT_NOT, not(atom('a'))), "Reject{a}(t)");
    assert_eq!(select(&SELECT_NOT, atom('a')), "Select{a}(t)");
    assert_eq!(
        select([&SELECT_NOT, &REJECT_AND], not(and([atom('a')]))),
        "Select{&[![&[a]]]}(t)"
    );
}

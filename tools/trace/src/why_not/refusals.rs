//! The calls in which a rule gave nothing.

use std::collections::BTreeMap;
use std::fmt::Debug;

use planner_runtime::{Cx, Plan, Rule};

use crate::text::{legible, operator, place, times};

/// How many calls are shown for each obstacle.
const EXAMPLES: usize = 3;

/// How far a call got; the later, the further. A number is a position in [`Rule::clauses`].
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Reached {
    /// A `scalar` rule matches its own pattern, and reports an operand as it does a guard.
    Operand(usize),
    Clause(usize),
    Result,
}

#[derive(PartialEq)]
struct Example {
    bound: Vec<Plan>,
    expression: Option<String>,
    arguments: String,
}

/// By how far they got, the number of calls and the first of them.
#[derive(Default)]
pub(crate) struct Refusals(BTreeMap<Reached, (u64, Vec<Example>)>);

impl Refusals {
    pub fn add(
        &mut self,
        (rule, clause): (&Rule, Option<(u32, &str)>),
        bound: &[Plan],
        arguments: &str,
        expression: Option<&dyn Debug>,
    ) {
        let clauses = rule.clauses();
        let reached = match clauses
            .iter()
            .position(|known| Some((known.line, known.text)) == clause)
        {
            Some(at) if starts_with_keyword(clauses[at].text) => Reached::Clause(at),
            Some(at) => Reached::Operand(at),
            None => Reached::Result,
        };
        let (count, examples) = self.0.entry(reached).or_default();
        *count += 1;
        if examples.len() < EXAMPLES {
            let expression = expression.map(|expression| format!("{expression:?}"));
            let example = Example {
                bound: bound.to_vec(),
                expression,
                arguments: arguments.to_owned(),
            };
            if !examples.contains(&example) {
                examples.push(example);
            }
        }
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Whether some call got past the pattern.
    pub fn matched(&self) -> bool {
        self.0
            .keys()
            .any(|reached| !matches!(reached, Reached::Operand(_)))
    }

    /// A paragraph for each obstacle, the furthest first. Operands appear only if nothing matched.
    pub fn describe(
        &self,
        cx: &Cx,
        rule: &Rule,
        input: Plan,
        nothing_matched: bool,
    ) -> Vec<String> {
        let paragraph = |(reached, (count, examples)): (&Reached, &(u64, Vec<Example>))| {
            let clause = |at: usize| {
                (
                    rule.clauses()[at].line,
                    one_line(unmarked(rule.clauses()[at].text)),
                )
            };
            let (line, what) = match *reached {
                Reached::Operand(_) if !nothing_matched => return None,
                Reached::Operand(at) => (
                    clause(at).0,
                    format!("the operand `{}` failed", clause(at).1),
                ),
                Reached::Clause(at) => (clause(at).0, format!("`{}` refused", clause(at).1)),
                Reached::Result if rule.is_declarative() => {
                    (rule.line(), "the rule gave nothing new,".to_owned())
                }
                Reached::Result => (rule.line(), "its function gave nothing new,".to_owned()),
            };
            let examples: String = examples
                .iter()
                .map(|example| example.describe(cx, input))
                .collect();
            Some(format!(
                "{}: {what} {}{examples}",
                place(rule, line),
                times(*count)
            ))
        };
        self.0.iter().rev().filter_map(paragraph).collect()
    }
}

/// A clause without the `#[profit]` before it.
fn unmarked(clause: &str) -> &str {
    let marked = clause
        .strip_prefix('#')
        .and_then(|rest| rest.split_once(']'));
    marked.map_or(clause, |(_, rest)| rest.trim_start())
}

fn starts_with_keyword(clause: &str) -> bool {
    let word = unmarked(clause)
        .split(|letter: char| !letter.is_alphanumeric() && letter != '_')
        .next();
    matches!(word, Some("if" | "let" | "for"))
}

fn one_line(text: &str) -> String {
    text.lines().map(str::trim).collect::<Vec<_>>().join(" ")
}

impl Example {
    fn describe(&self, cx: &Cx, input: Plan) -> String {
        let expression = self
            .expression
            .iter()
            .map(|expression| legible(cx, input, expression));
        let subjects: Vec<_> = expression
            .chain(self.bound.iter().map(|&node| operator(cx, node)))
            .collect();
        let mut text = format!("\n  on {}", subjects.join("\n    over "));
        if !self.arguments.is_empty() {
            text += &format!("\n    with {}", legible(cx, input, &self.arguments));
        }
        text
    }
}

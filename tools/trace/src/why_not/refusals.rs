//! The calls in which a rule gave nothing.

use std::collections::BTreeMap;
use std::fmt::Debug;

use planner_runtime::{Cx, Plan, Rule};

use crate::text::{legible, operator, place, times};

/// How many calls are shown for each clause.
const EXAMPLES: usize = 3;

#[derive(PartialEq)]
struct Example {
    bound: Vec<Plan>,
    expression: Option<String>,
    arguments: String,
}

/// By the line and text of the clause that refused, if one did: how often, and the first calls.
#[derive(Default)]
pub(super) struct Refusals(BTreeMap<Option<(u32, &'static str)>, (u64, Vec<Example>)>);

impl Refusals {
    pub fn add(
        &mut self,
        bound: &[Plan],
        clause: Option<(u32, &'static str)>,
        arguments: &str,
        expression: Option<&dyn Debug>,
    ) {
        let (count, examples) = self.0.entry(clause).or_default();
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

    /// A paragraph for each clause, the one that calls got furthest to first.
    pub fn describe(&self, cx: &Cx, rule: &Rule, input: Plan) -> Vec<String> {
        let mut clauses: Vec<_> = self.0.iter().collect();
        clauses.sort_by_key(|(clause, _)| {
            std::cmp::Reverse(clause.map_or(u32::MAX, |(line, _)| line))
        });
        let paragraph =
            |(clause, (count, examples)): (&Option<(u32, &str)>, &(u64, Vec<Example>))| {
                let count = times(*count);
                let mut text = match clause {
                    Some((line, clause)) => {
                        format!("{}: `{clause}` refused {count}", place(rule, *line))
                    }
                    None if rule.is_declarative() => {
                        format!(
                            "{}: the result was the same as the match, {count}",
                            place(rule, rule.line())
                        )
                    }
                    None => format!(
                        "{}: the function gave nothing new, {count}",
                        place(rule, rule.line())
                    ),
                };
                text.extend(examples.iter().map(|example| example.describe(cx, input)));
                text
            };
        clauses.into_iter().map(paragraph).collect()
    }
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
        let mut text = format!("\n  on {}", subjects.join("\n       over "));
        if !self.arguments.is_empty() {
            text += &format!("\n    with {}", legible(cx, input, &self.arguments));
        }
        text
    }
}

//! Putting what was seen of a rule into words.

use std::fmt;

use planner_runtime::__private::{Body, Operand};
use planner_runtime::{Class, Cx, Plan, Planner, Rule, RuleKind, Stop};

use super::WhyNot;
use super::closest::{Fault, Miss, Obstacle};
use super::contest::Verdict;
use super::results::Removal;
use crate::terminal::{WHOLE, diff};
use crate::text::{legible, operator, place, step_name, times, tree};

/// The main reason in an [`Answer`].
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
#[non_exhaustive]
pub enum Reason {
    /// The rule is in no step that ran.
    InNoStep,
    /// The rule is in the program, and disabled.
    Disabled,
    /// The pattern matched nothing.
    NoMatch,
    /// The pattern matched, and a guard, `let`, `for` or function refused.
    Refused,
    /// The pattern matched, and the planner did not call the rule: another came first, say.
    NotCalled,
    /// A limit was reached before the rule had its chance.
    Stopped,
    /// The rule fired in a search, and the best plan has none of its results.
    Lost,
    /// The rule fired.
    Fired,
}

/// What became of a rule in one run. It displays as a headline and the evidence, with the lines of
/// the `.rules` file.
#[derive(Clone, Debug)]
pub struct Answer {
    reason: Reason,
    text: String,
}

impl Answer {
    /// The main reason.
    pub fn reason(&self) -> Reason {
        self.reason
    }
}

impl fmt::Display for Answer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}

impl WhyNot {
    /// The answer for the run that `planner` made on `cx`, whether or not it found a plan.
    pub fn answer(&self, cx: &Cx, planner: &Planner) -> Answer {
        let (rule, reason) = (self.rule, self.reason(cx, planner));
        let fired = times(self.results.firings);
        let headline = match (reason, self.stop) {
            (Reason::Fired, _) => format!("fired {fired}"),
            (Reason::Lost, _) => format!("fired {fired}, and lost"),
            (Reason::InNoStep, _) if rule.is_scalar() => {
                "did not fire: it is in no Hep step that ran".to_owned()
            }
            (Reason::InNoStep, _) => "did not fire: it is in no step that ran".to_owned(),
            (Reason::Disabled, _) => "did not fire: it is disabled".to_owned(),
            (Reason::Refused, _) => "did not fire: it was tried, and refused".to_owned(),
            (Reason::NotCalled, _) => "did not fire: it matched, and was not called".to_owned(),
            (Reason::Stopped, Some((stop, _))) => {
                format!("did not fire: the limit `{stop}` was reached first")
            }
            (Reason::NoMatch | Reason::Stopped, _) => "did not fire: nothing matched".to_owned(),
        };
        let mut paragraphs = vec![format!(
            "`{}` ({}) {headline}.",
            rule.name(),
            place(rule, rule.line())
        )];
        if let Some(input) = self.input {
            paragraphs.extend(self.evidence(cx, reason, input));
        }
        Answer {
            reason,
            text: paragraphs.join("\n\n") + "\n",
        }
    }

    fn reason(&self, cx: &Cx, planner: &Planner) -> Reason {
        let results = &self.results;
        let uncalled = self.candidates.uncalled();
        let is_rewritten = matches!(
            uncalled,
            Some((_, Obstacle::Rewritten(..) | Obstacle::Pruned))
        );
        if results.firings > 0 {
            let lost = matches!(
                results.verdict,
                Some(Verdict::Lost { .. } | Verdict::Uncosted { .. })
            );
            if lost && !results.fired_in_hep {
                Reason::Lost
            } else {
                Reason::Fired
            }
        } else if !self.had_a_step {
            let listed = planner.rules().iter().any(|rule| rule == self.rule);
            if listed && !cx.is_enabled(self.rule.name()) {
                Reason::Disabled
            } else {
                Reason::InNoStep
            }
        } else if self.cut_short().is_some()
            && !is_rewritten
            && (uncalled.is_some() || !self.refusals.matched())
        {
            Reason::Stopped
        } else if self.refusals.matched() {
            Reason::Refused
        } else if uncalled.is_some() {
            Reason::NotCalled
        } else {
            Reason::NoMatch
        }
    }

    /// The limit that cut short a step with the rule. A rule's own limit holds up no other rule.
    fn cut_short(&self) -> Option<Stop> {
        self.stop
            .filter(|&(stop, felt)| felt && !matches!(stop, Stop::Limit(_)))
            .map(|(stop, _)| stop)
    }

    fn evidence(&self, cx: &Cx, reason: Reason, input: Plan) -> Vec<String> {
        let mut paragraphs = Vec::new();
        match reason {
            Reason::Fired => paragraphs.extend(self.fate(cx, input)),
            Reason::Lost => paragraphs.extend(
                self.results
                    .verdict
                    .as_ref()
                    .and_then(|verdict| verdict.describe(cx)),
            ),
            Reason::NoMatch if self.refusals.is_empty() => paragraphs.push(self.near_miss(cx)),
            _ => {}
        }
        paragraphs.extend(
            self.refusals
                .describe(cx, self.rule, input, reason == Reason::NoMatch),
        );
        if reason == Reason::Refused && !self.rule.doc().is_empty() {
            paragraphs.push(format!(
                "The rule's comment:\n  {}",
                self.rule.doc().trim().replace('\n', "\n  ")
            ));
        }
        if self.results.firings == 0 {
            let stopped = reason == Reason::Stopped;
            paragraphs.extend(
                self.candidates
                    .uncalled()
                    .map(|(root, why)| not_called(cx, root, why, stopped)),
            );
            if let Some(((number, kind), node)) =
                self.late_match.filter(|_| reason == Reason::NoMatch)
            {
                paragraphs.push(format!(
                    "The pattern matches after step {number} ({}), but no later step has the rule:\n  {}",
                    step_name(kind),
                    operator(cx, node)
                ));
            }
        }
        if let Some(stop) = self.cut_short().filter(|_| reason != Reason::Stopped) {
            paragraphs.push(format!(
                "The limit `{stop}` was reached, so not everything was tried."
            ));
        }
        paragraphs
    }

    fn fate(&self, cx: &Cx, input: Plan) -> Vec<String> {
        let results = &self.results;
        let plans = results.first.map(|plans| diff(cx, None, plans, WHOLE));
        let expressions = results.first_expression.as_ref().map(|(from, to)| {
            format!(
                "- {}\n+ {}",
                legible(cx, input, from),
                legible(cx, input, to)
            )
        });
        let fate = match (results.survivor, results.removal) {
            (Some(node), _) => Some(format!(
                "The final plan has a result:\n  {}",
                operator(cx, node)
            )),
            (_, Some(Removal::Rule(rule, node))) => Some(format!(
                "Then `{}` ({}) rewrote its result:\n  {}",
                rule.name(),
                place(rule, rule.line()),
                operator(cx, node)
            )),
            (_, Some(Removal::Step((number, kind)))) => Some(format!(
                "Then step {number} ({}) rebuilt or replaced its result.",
                step_name(kind)
            )),
            (None, None) if results.fired_in_hep || results.verdict.is_some() => None,
            (None, None) if self.rule.kind() == RuleKind::Enforce => Some(
                "The search dropped its results: they lack the traits that were asked for. An \
                 enforcer needs `Delivers` metadata."
                    .to_owned(),
            ),
            (None, None) => Some("Its results were in the memo already.".to_owned()),
        };
        let first = plans
            .or(expressions)
            .map(|change| format!("Its first application was\n{}", change.trim_end()));
        first.into_iter().chain(fate).collect()
    }

    fn near_miss(&self, cx: &Cx) -> String {
        let rule = self.rule;
        let Some((root, miss)) = self
            .candidates
            .closest
            .as_ref()
            .and_then(|fit| Some((fit.root, fit.miss?)))
        else {
            let lacking = match rule.body() {
                Body::Enforce { needs, .. } => {
                    format!(
                        "no plan lacked the trait `{}` when asked for it",
                        needs.name()
                    )
                }
                Body::Scalar { roots, .. } => {
                    format!(
                        "its steps saw no expression of the class {}",
                        class_names(roots)
                    )
                }
                Body::Pattern { operands, .. } if !rule.roots_in_context().is_empty() => {
                    format!(
                        "its steps saw no {} where the rule applies in a {}",
                        class_names(rule.roots_in_context()),
                        class_names(operands[0].classes)
                    )
                }
                Body::Pattern { operands, .. } => {
                    format!("its steps saw no {}", class_names(operands[0].classes))
                }
            };
            return format!("{}: {lacking}.", place(rule, rule.line()));
        };
        let Miss {
            operand,
            found,
            fault,
        } = miss;
        let problem = match fault {
            Fault::Class => "is another operator".to_owned(),
            Fault::Subclass if cx.original(found).class().is_physical() => {
                "is already physical".to_owned()
            }
            Fault::Subclass => {
                "is a subclass with more fields, which must be `transparent` and rebuilt".to_owned()
            }
            Fault::Arity => format!("has {} inputs", cx.original(found).inputs().len()),
            Fault::Traits => "does not deliver those traits".to_owned(),
            Fault::Fields => "has other fields or traits".to_owned(),
        };
        let operands = rule.operands();
        let depth = (0..operands.len())
            .map(|at| depth_of(operands, at))
            .max()
            .unwrap_or(0);
        let candidate = tree(
            cx,
            root,
            |plan| operator(cx, plan),
            |_, level| level < depth.max(1),
        );
        format!(
            "{}: the operand `{}` failed. What stood there {problem}:\n  {}\n\nThe closest candidate was\n  {}",
            place(rule, operand_line(rule, operand)),
            operands[operand].text,
            operator(cx, found),
            candidate.trim_end().replace('\n', "\n  ")
        )
    }
}

fn not_called(cx: &Cx, root: Plan, obstacle: Obstacle, stopped: bool) -> String {
    let why = match obstacle {
        Obstacle::Rewritten(by, node) => {
            let by = by.map_or("`scalar` rules".to_owned(), |by| {
                format!("`{}` ({})", by.name(), place(by, by.line()))
            });
            let what = if node == root {
                "it".to_owned()
            } else {
                format!("`{}`", operator(cx, node))
            };
            format!("{by} rewrote {what} first")
        }
        Obstacle::Pruned => "a node of the match was pruned first".to_owned(),
        _ if stopped => "the budget had ended".to_owned(),
        Obstacle::Skipped => {
            "the search skipped it: no plan through it could win, or the match is a cycle"
                .to_owned()
        }
        Obstacle::Unvisited => {
            "the step reached its limit of rewrites, or does not apply there".to_owned()
        }
    };
    format!("The pattern matches\n  {}\nbut {why}.", operator(cx, root))
}

fn class_names(classes: &[&Class]) -> String {
    classes
        .iter()
        .map(|class| format!("`{}`", class.name()))
        .collect::<Vec<_>>()
        .join(" or ")
}

fn depth_of(operands: &[Operand], operand: usize) -> usize {
    std::iter::successors(Some(operand), |&at| (at > 0).then(|| operands[at].parent)).count() - 1
}

/// Operands are numbered in the order in which they are written.
fn operand_line(rule: &Rule, operand: usize) -> u32 {
    let lines = rule.source().lines().zip(rule.line()..);
    let mut words = lines.flat_map(|(line, number)| {
        let code = line.split("//").next().unwrap_or(line);
        code.split(|letter: char| !letter.is_alphanumeric() && letter != '_')
            .map(move |word| (word, number))
    });
    let mut line = rule.line();
    for operand in &rule.operands()[..=operand] {
        let name = operand.classes.first().map_or("has", |class| class.name());
        line = words
            .find(|&(word, _)| word == name)
            .map_or(line, |(_, number)| number);
    }
    line
}

//! Programs, to steps that each hold a flat list of rules.

use std::collections::HashSet;

use super::Checker;
use crate::ast::{self, Item, ItemKind, Name, StepKind};
use crate::diagnostic::Code;
use crate::model::*;
use crate::{MAX_NESTING, Span};

const ORDERS: [&str; 4] = ["arbitrary", "bottom_up", "depth_first", "top_down"];
const DRIVERS: [&str; 4] = ["importance", "iterative", "top_down", "top_down_unbounded"];

/// Programs that each include the one before twice would grow exponentially.
const MAX_STEPS: usize = 1000;

impl Checker<'_> {
    pub(super) fn declare_programs(&mut self) {
        let programs = self.items().iter().filter_map(|item| match &item.kind {
            ItemKind::Program(program) => Some((item, program)),
            _ => None,
        });
        let programs: Vec<_> = programs.collect();
        let names: Vec<&Name> = programs.iter().map(|(_, program)| &program.name).collect();
        let uses: Vec<Vec<&Name>> = programs
            .iter()
            .map(|(_, program)| included(&program.steps))
            .collect();
        for index in self.in_dependency_order("program", &names, &uses) {
            self.declare_program(programs[index].0, programs[index].1);
        }
    }

    fn declare_program(&mut self, item: &Item, source: &ast::Program) {
        let id = ProgramId(self.model.programs.len());
        let mut steps = self.steps(id, &source.steps, true);
        if Phase::flatten(&steps).len() > MAX_STEPS || depth(&steps) > MAX_NESTING {
            let message = format!(
                "a program has more than {MAX_STEPS} steps, or nests them more than {MAX_NESTING} deep"
            );
            self.error(Code::TooLarge, source.name.span, message);
            steps.clear();
        }
        for step in &source.steps {
            match &step.kind {
                StepKind::Extend(extension) => self.extend(&mut steps, extension),
                StepKind::Without(name) => self.leave_out(&mut steps, name),
                _ => {}
            }
        }
        let program = self.declared(item, &source.name, Program { steps });
        if self.define(&source.name, Symbol::Program(id)) {
            self.model.programs.push(program);
        }
    }

    fn steps(&mut self, program: ProgramId, steps: &[ast::Step], outermost: bool) -> Vec<Phase> {
        let mut phases = Vec::new();
        for step in steps {
            match &step.kind {
                StepKind::Hep {
                    order,
                    limit,
                    scope,
                    members,
                } => {
                    let options = HepOptions {
                        order: self.option(order.as_ref(), "match order", &ORDERS),
                        limit: limit.as_ref().and_then(|limit| self.limit(limit)),
                        scope: scope.as_ref().map(|scope| scope.text.clone()),
                    };
                    phases.extend(self.hep(&options, members, &[], step.span));
                }
                StepKind::Volcano { driver, members } => {
                    let (driver, selection) = (
                        self.option(driver.as_ref(), "driver", &DRIVERS),
                        self.selection(members),
                    );
                    phases.push(Phase::Volcano {
                        driver,
                        pool: self.pool(&selection, step.span),
                    });
                }
                StepKind::Pass {
                    function,
                    attribute,
                } => {
                    let required = attribute.as_ref().is_some_and(|given| {
                        self.is_option(&given.name, "attribute", &["required"])
                    });
                    self.refer(function.span, Symbol::Helper(function.text()));
                    phases.push(Phase::Pass {
                        program,
                        function: function.clone(),
                        required,
                    });
                }
                StepKind::Repeat(body) => {
                    phases.push(Phase::Repeat(self.steps(program, body, false)))
                }
                StepKind::Include(name) if phases.len() <= MAX_STEPS => {
                    let found =
                        self.lookup(name, Code::UnknownRule, "program", |symbol| match symbol {
                            Symbol::Program(id) => Some(*id),
                            _ => None,
                        });
                    let mut included = found.map_or(Vec::new(), |id| self.model[id].steps.clone());
                    edit_pools(&mut included, &mut |pool, _| pool.span = step.span);
                    phases.append(&mut included);
                }
                StepKind::Extend(_) | StepKind::Without(_) if !outermost => {
                    self.error(
                        Code::Misplaced,
                        step.span,
                        "this applies to the whole program, so it cannot be in a `repeat`",
                    );
                }
                _ => {}
            }
        }
        phases
    }

    fn option(&mut self, word: Option<&Name>, what: &str, options: &[&str]) -> Option<String> {
        word.filter(|word| self.is_option(word, what, options))
            .map(|word| word.text.clone())
    }

    fn limit(&mut self, number: &Name) -> Option<u32> {
        let limit = number
            .text
            .replace('_', "")
            .parse()
            .ok()
            .filter(|&limit| limit > 0);
        if limit.is_none() {
            self.error(
                Code::BadOption,
                number.span,
                format!("a match limit is between 1 and {}", u32::MAX),
            );
        }
        limit
    }

    /// Adjacent names are pooled; blocks run in sequence. `without` holds for the whole list.
    fn hep(
        &mut self,
        options: &HepOptions,
        members: &[ast::Member],
        outer: &[Member],
        span: Span,
    ) -> Vec<Phase> {
        let (without, members): (Vec<_>, Vec<_>) = members
            .iter()
            .partition(|member| matches!(member, ast::Member::Without(_)));
        let without = [outer, &self.selection(without).without].concat();
        let mut phases = Vec::new();
        for run in
            members.chunk_by(|a, b| matches!((a, b), (ast::Member::Name(_), ast::Member::Name(_))))
        {
            let mut selection = match run {
                [ast::Member::Block { keyword, members }] if keyword.text == "repeat" => {
                    phases.push(Phase::Repeat(self.hep(options, members, &without, span)));
                    continue;
                }
                [ast::Member::Block { members, .. }] => self.selection(members),
                names => self.selection(names.iter().copied()),
            };
            selection.without.extend(&without);
            phases.push(Phase::Hep {
                options: options.clone(),
                pool: self.pool(&selection, span),
            });
        }
        phases
    }

    fn extend(&mut self, steps: &mut [Phase], extension: &ast::Set) {
        let selection = self.selection(&extension.members);
        let more = self.pool(&selection, extension.name.span);
        let anchor = match &*extension.name.text {
            "volcano" => None,
            _ if let Some(member) = self.member(&extension.name) => Some(member),
            _ => return,
        };
        let mut extended = false;
        edit_pools(steps, &mut |pool, is_volcano| {
            let is_target = anchor.map_or(is_volcano, |anchor| match anchor {
                Member::Rule(rule) => pool.rules.contains(&rule),
                Member::Set(set) => pool.sets.contains(&set),
            });
            if is_target {
                let present: HashSet<RuleId> = pool.rules.iter().copied().collect();
                pool.rules
                    .extend(more.rules.iter().filter(|rule| !present.contains(rule)));
                pool.sets.extend(&more.sets);
                extended = true;
            }
        });
        if !extended && self.errors == 0 {
            let message = format!(
                "no step of this program has `{}`, so there is nothing to extend",
                extension.name.text
            );
            self.error(Code::UnknownRule, extension.name.span, message);
        }
    }

    fn leave_out(&mut self, steps: &mut Vec<Phase>, name: &Name) {
        if remove_pass(steps, &name.text) {
            return;
        }
        let members: Vec<Member> = self.member(name).into_iter().collect();
        let unwanted: HashSet<RuleId> = self.expand_members(&members).into_iter().collect();
        edit_pools(steps, &mut |pool, _| {
            pool.rules.retain(|rule| !unwanted.contains(rule))
        });
    }
}

fn included(steps: &[ast::Step]) -> Vec<&Name> {
    let names = steps.iter().flat_map(|step| match &step.kind {
        StepKind::Include(name) => vec![name],
        StepKind::Repeat(body) => included(body),
        _ => Vec::new(),
    });
    names.collect()
}

fn depth(steps: &[Phase]) -> usize {
    let depths = steps.iter().map(|step| match step {
        Phase::Repeat(body) => depth(body) + 1,
        _ => 0,
    });
    depths.max().unwrap_or(0)
}

/// `edit` also learns whether the pool is that of a Volcano step.
fn edit_pools(steps: &mut [Phase], edit: &mut dyn FnMut(&mut Pool, bool)) {
    for step in steps {
        match step {
            Phase::Hep { pool, .. } => edit(pool, false),
            Phase::Volcano { pool, .. } => edit(pool, true),
            Phase::Repeat(body) => edit_pools(body, edit),
            Phase::Pass { .. } => {}
        }
    }
}

/// Whether there was a pass of this name.
fn remove_pass(steps: &mut Vec<Phase>, name: &str) -> bool {
    let mut removed = false;
    steps.retain_mut(|step| {
        let is_it = matches!(step, Phase::Pass { function, .. } if function.last().text == name);
        removed |= match step {
            Phase::Repeat(body) => remove_pass(body, name),
            _ => is_it,
        };
        !is_it
    });
    removed
}

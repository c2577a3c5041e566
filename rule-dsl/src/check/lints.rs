//! Checks that compare rules: endless rewrites, cycles, shadowed rules and operators with no way to run.

use std::collections::{BTreeSet, HashMap};

use super::Checker;
use crate::ast::RuleKind;
use crate::diagnostic::{Code, Diagnostic};
use crate::model::*;
use crate::order::dependency_order;

/// Something that a pattern demands, at a depth below its root.
#[derive(Clone, PartialEq, Eq, Hash)]
enum Feature<'m> {
    Class(usize, ClassId),
    Constant(usize, FieldId, &'m str),
}

/// The patterns of rules that always fire. Each is filed under its rarest feature, so that finding
/// those that cover a term does not try them all.
struct Patterns<'m> {
    model: &'m Model,
    filed: HashMap<Feature<'m>, Vec<(usize, &'m Operation)>>,
}

fn pattern(case: &Case) -> Option<&Operation> {
    match &case.outline.pattern {
        Shape::Operation(operation) => Some(operation),
        _ => None,
    }
}

/// For each demand of a pattern, the features of which a term must have one.
fn demands<'m>(operation: &'m Operation, depth: usize, found: &mut Vec<Vec<Feature<'m>>>) {
    found.push(vec![Feature::Class(depth, operation.class)]);
    for (field, known) in &operation.fields {
        found.push(
            known
                .0
                .iter()
                .map(|constant| Feature::Constant(depth, *field, constant))
                .collect(),
        );
    }
    for input in &operation.inputs {
        if let Shape::Operation(input) = input {
            demands(input, depth + 1, found);
        }
    }
}

impl<'m> Patterns<'m> {
    /// Patterns are known by the position of their rule in `rules`.
    fn new(model: &'m Model, rules: &[RuleId]) -> Self {
        let (mut all, mut counts) = (Vec::new(), HashMap::<Feature, usize>::new());
        for (position, &rule) in rules.iter().enumerate() {
            for operation in model[rule]
                .item
                .cases
                .iter()
                .filter(|case| !case.outline.conditional)
                .filter_map(pattern)
            {
                let mut found = Vec::new();
                demands(operation, 0, &mut found);
                found
                    .iter()
                    .flatten()
                    .for_each(|feature| *counts.entry(feature.clone()).or_default() += 1);
                all.push((position, operation, found));
            }
        }
        let mut filed = HashMap::<_, Vec<_>>::new();
        for (position, operation, found) in all {
            let rarest = found.into_iter().min_by_key(|features| {
                features
                    .iter()
                    .map(|feature| counts[feature])
                    .sum::<usize>()
            });
            rarest.into_iter().flatten().for_each(|feature| {
                filed
                    .entry(feature)
                    .or_default()
                    .push((position, operation))
            });
        }
        Patterns { model, filed }
    }

    /// For each feature of `term`, the positions of patterns that cover it, rising.
    fn covering(&self, term: &'m Operation) -> impl Iterator<Item = impl Iterator<Item = usize>> {
        let mut found = Vec::new();
        demands(term, 0, &mut found);
        let inherited = |feature| match feature {
            Feature::Class(depth, class) => self
                .model
                .lineage(class)
                .map(|class| Feature::Class(depth, class))
                .collect(),
            constant => vec![constant],
        };
        let lists = found
            .into_iter()
            .flatten()
            .flat_map(inherited)
            .filter_map(|feature| self.filed.get(&feature));
        lists.map(move |list| {
            list.iter()
                .filter(move |(_, pattern)| self.model.covers(pattern, term))
                .map(|&(position, _)| position)
        })
    }
}

impl Checker<'_> {
    pub(super) fn lint(&mut self) {
        let mut found = Vec::new();
        let mut cycles = BTreeSet::new();
        let own_rules = &self.model[self.scope.files["self"]].rules;
        found.extend(
            own_rules
                .iter()
                .filter_map(|&rule| self.endless(&self.model[rule])),
        );
        found.extend(self.cycles(own_rules, None, &mut cycles));
        for program in self
            .model
            .programs
            .iter()
            .filter(|program| program.module == self.module)
        {
            let mut warnings = Vec::new();
            let mut earlier = Vec::new();
            for step in Phase::flatten(&program.steps) {
                match step {
                    Phase::Hep { pool, options } => {
                        warnings.extend(self.shadowed(pool));
                        warnings.extend(
                            self.cycles(&pool.rules, Some(pool), &mut cycles)
                                .into_iter()
                                .filter(|_| options.limit.is_none()),
                        );
                        earlier.extend(&pool.rules);
                    }
                    // After an error, the missing rule may be the one that has it.
                    Phase::Volcano { pool, .. }
                        if self.model.diagnostics.iter().all(|found| !found.is_error()) =>
                    {
                        earlier.extend(&pool.rules);
                        warnings.extend(self.unimplemented(&earlier, pool));
                    }
                    _ => {}
                }
            }
            found.extend(
                warnings
                    .into_iter()
                    .filter(|warning| !program.allows(warning.code)),
            );
        }
        found
            .into_iter()
            .for_each(|diagnostic| self.report(diagnostic));
    }

    fn endless(&self, rule: &Declared<Rule>) -> Option<Diagnostic> {
        let certain = || rule.cases.iter().filter(|case| !case.outline.conditional);
        let feeds_itself = |case: &&Case| {
            pattern(case).is_some_and(|pattern| {
                case.outline
                    .produced
                    .iter()
                    .any(|term| self.model.covers(pattern, term))
            })
        };
        let case = certain()
            .filter(|_| rule.kind == RuleKind::Rewrite)
            .find(feeds_itself)?;
        let message = format!(
            "rewrite `{}` matches its own result, so it would never stop",
            rule.name.text
        );
        let help = "add a guard or a `let` that refuses once the work is done, or make it an `explore` rule";
        Some(Diagnostic::new(Code::EndlessRewrite, case.results[0].span, message).help(help))
    }

    /// Whether this module wrote the step, or any of the rules.
    fn answers_for(&self, pool: &Pool, rules: &[RuleId]) -> bool {
        pool.module == self.module
            || rules
                .iter()
                .any(|&rule| self.model[rule].module == self.module)
    }

    /// A warning at a rule if it is in this module, and otherwise at the step that runs it.
    fn at_rule(
        &self,
        code: Code,
        rule: RuleId,
        pool: Option<&Pool>,
        message: String,
    ) -> Diagnostic {
        match pool.filter(|_| self.model[rule].module != self.module) {
            Some(pool) => self.with_declaration(
                Diagnostic::new(code, pool.span, message),
                &Symbol::Rule(rule),
            ),
            None => Diagnostic::new(code, self.model[rule].name.span, message),
        }
    }

    fn cycles(
        &self,
        rules: &[RuleId],
        pool: Option<&Pool>,
        seen: &mut BTreeSet<Vec<RuleId>>,
    ) -> Vec<Diagnostic> {
        let model = &*self.model;
        let rules: Vec<RuleId> = rules
            .iter()
            .copied()
            .filter(|&rule| model[rule].kind == RuleKind::Rewrite)
            .collect();
        let patterns = Patterns::new(model, &rules);
        // Of the rules that match a result, Hep fires the first.
        let successors = |(at, &rule): (usize, &RuleId)| {
            let terms = model[rule]
                .cases
                .iter()
                .filter(|case| !case.outline.conditional)
                .flat_map(|case| &case.outline.produced);
            terms
                .filter_map(|term| {
                    patterns
                        .covering(term)
                        .filter_map(|mut list| list.find(|&next| next != at))
                        .min()
                })
                .collect()
        };
        let (_, cycles) =
            dependency_order(&rules.iter().enumerate().map(successors).collect::<Vec<_>>());
        let warn = |cycle: Vec<usize>| {
            let mut cycle: Vec<RuleId> = cycle.into_iter().map(|at| rules[at]).collect();
            let first = (0..cycle.len()).min_by_key(|&at| cycle[at])?;
            cycle.rotate_left(first);
            if cycle
                .iter()
                .any(|&rule| model[rule].allows(Code::RewriteCycle))
                || pool.is_some_and(|pool| !self.answers_for(pool, &cycle))
                || !seen.insert(cycle.clone())
            {
                return None;
            }
            let names: Vec<&str> = cycle
                .iter()
                .chain(&cycle[..1])
                .map(|&rule| &*model[rule].name.text)
                .collect();
            let message = format!(
                "these rewrites feed each other without end: {}",
                names.join(" -> ")
            );
            Some(
                self.at_rule(Code::RewriteCycle, cycle[0], pool, message)
                    .help("guard one of them, or make it an `explore` rule"),
            )
        };
        cycles.into_iter().filter_map(warn).collect()
    }

    fn shadowed(&self, pool: &Pool) -> Vec<Diagnostic> {
        let model = &*self.model;
        let patterns = Patterns::new(model, &pool.rules);
        let warn = |(at, &rule): (usize, &RuleId)| {
            let first_cover = |case| {
                patterns
                    .covering(pattern(case)?)
                    .filter_map(|mut list| list.next())
                    .min()
                    .filter(|&first| first < at)
            };
            let covers: Vec<usize> = model[rule]
                .cases
                .iter()
                .map(first_cover)
                .collect::<Option<_>>()?;
            let earlier = pool.rules[*covers
                .first()
                .filter(|_| !model[rule].allows(Code::ShadowedRule))?];
            if !self.answers_for(pool, &[rule, earlier]) {
                return None;
            }
            let (name, other) = (&model[rule].name.text, &model[earlier].name.text);
            let message = format!(
                "`{name}` never fires in this Hep step: `{other}` comes first and matches all that it does"
            );
            let warning = Diagnostic::new(Code::ShadowedRule, pool.span, message)
                .help("put the more specific rule first");
            Some(self.with_declaration(warning, &Symbol::Rule(rule)))
        };
        pool.rules.iter().enumerate().filter_map(warn).collect()
    }

    /// `rules` are those of the Volcano step `pool` and of all steps before it.
    fn unimplemented(&self, rules: &[RuleId], pool: &Pool) -> Vec<Diagnostic> {
        let model = &*self.model;
        let is_logical = |&class: &ClassId| {
            model[class].algebra == Algebra::Logical && !model[class].is_abstract
        };
        let mut relevant: BTreeSet<ClassId> = (0..model.classes.len())
            .map(ClassId)
            .filter(|&class| model[class].module == self.module)
            .collect();
        // A route: an operator that a rule removes, and the logical ones that it puts in its place.
        let mut routes = BTreeSet::new();
        for (rule, case) in rules
            .iter()
            .flat_map(|&rule| model[rule].cases.iter().map(move |case| (rule, case)))
        {
            let mut made = BTreeSet::new();
            for result in &case.results {
                result.walk(&mut |part| {
                    if let ValueKind::Construct { class, .. } = part.kind {
                        made.insert(class);
                    }
                });
            }
            made.retain(is_logical);
            if self.answers_for(pool, &[rule]) {
                relevant.extend(
                    made.iter()
                        .chain(case.operands.iter().flat_map(|operand| &operand.classes)),
                );
            }
            let removed = case
                .operands
                .iter()
                .filter(|operand| !operand.preserved)
                .flat_map(|operand| &operand.classes);
            routes.extend(removed.map(|&class| (class, made.clone())));
        }
        let mut stuck: BTreeSet<ClassId> = (0..model.classes.len())
            .map(ClassId)
            .filter(is_logical)
            .collect();
        loop {
            let open: BTreeSet<ClassId> = routes
                .iter()
                .filter(|(_, made)| made.is_disjoint(&stuck))
                .map(|(class, _)| *class)
                .collect();
            let before = stuck.len();
            stuck.retain(|&class| {
                !model
                    .lineage(class)
                    .any(|named| open.contains(&named) && model.binds(named, class))
            });
            if stuck.len() == before {
                break;
            }
        }
        let warn = |&class: &ClassId| {
            let message = format!(
                "no rule of this program leads from `{}` to a physical operator",
                model[class].name.text
            );
            let warning = Diagnostic::new(Code::NoImplementation, pool.span, message)
                .help("add an `implement` rule for it");
            self.with_declaration(warning, &Symbol::Class(class))
        };
        stuck
            .intersection(&relevant)
            .filter(|&&class| !model[class].allows(Code::NoImplementation))
            .map(warn)
            .collect()
    }
}

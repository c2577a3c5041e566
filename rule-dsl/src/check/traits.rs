//! Physical traits in a rule: `has` and `needs` in its pattern, and `as` in its results.

use super::lowering::Lowering;
use crate::Span;
use crate::ast::{Expr, Name, Pattern, PatternKind as Kind, TraitUse};
use crate::diagnostic::Code;
use crate::model::{Algebra, EnumId, Role, Step, Symbol, Test, TraitId, ValueKind, VarId, Wanted};

impl Lowering<'_, '_> {
    /// `x has Collation(order)`.
    pub(super) fn has(&mut self, of: VarId, uses: &[&TraitUse<Pattern>]) -> Option<()> {
        for used in uses {
            let (property, test) = self.trait_test(used)?;
            self.check_can_have(of, property, used.name.span)?;
            self.case.outline.conditional = true;
            self.push_with_parts(Step::Has { of, property, test })?;
        }
        self.check_distinct_traits(uses.iter().map(|used| &used.name), Code::NeverMatches)
    }

    /// `x needs Collation(order)`.
    pub(super) fn enforced(&mut self, pattern: &Pattern, needs: &TraitUse<Pattern>) -> Option<()> {
        let Kind::Binding(name) = &pattern.kind else {
            self.checker.error(
                Code::WrongKind,
                pattern.span,
                "an `enforce` rule matches any input, so only a name stands before `needs`",
            );
            return None;
        };
        let var = self.bind(name, Role::Input);
        let (property, test) = self.trait_test(needs)?;
        self.case.needs = Some(property);
        self.case.steps.push(Step::Subject(var));
        self.push_with_parts(Step::Needs { property, test })
    }

    /// `x as Collation(order)`.
    pub(super) fn request(
        &mut self,
        plan: &Expr,
        requests: &[TraitUse<Expr>],
    ) -> Option<ValueKind> {
        let plan = self.value(plan, Wanted::Plan);
        let lower = |request: &TraitUse<Expr>| {
            let property = self.checker.physical_trait(&request.name)?;
            let Some(value) = &request.value else {
                if self.checker.model[property].is_convention {
                    return Some((property, None));
                }
                let name = &request.name.text;
                let help = format!("say which: `{name}(value)`");
                self.checker.error_with_help(
                    Code::TraitValue,
                    request.name.span,
                    format!("`{name}` needs a value"),
                    help,
                );
                return None;
            };
            self.trait_enum(property, &request.name)?;
            Some((property, Some(self.value(value, Wanted::Trait(property))?)))
        };
        let lowered: Vec<_> = requests.iter().map(lower).collect();
        self.check_distinct_traits(
            requests.iter().map(|request| &request.name),
            Code::TraitValue,
        )?;
        Some(ValueKind::Request(
            Box::new(plan?),
            lowered.into_iter().collect::<Option<_>>()?,
        ))
    }

    fn trait_test(&mut self, test: &TraitUse<Pattern>) -> Option<(TraitId, Test)> {
        let property = self.checker.physical_trait(&test.name)?;
        let Some(value) = &test.value else {
            return Some((property, Test::Any));
        };
        let enumeration = self.trait_enum(property, &test.name)?;
        Some((
            property,
            self.test(value, Role::Trait(property), enumeration)?,
        ))
    }

    fn check_can_have(&mut self, var: VarId, property: TraitId, span: Span) -> Option<()> {
        let model = &*self.checker.model;
        let why = match self.role(var) {
            Role::Scalar(..) => "an expression has no traits".to_owned(),
            Role::Node(class) => match model[class].algebra {
                Algebra::Physical(own, _) if own == property || !model[property].is_convention => {
                    return Some(());
                }
                Algebra::Physical(own, _) => format!(
                    "`{}` is in `{}`",
                    model[class].name.text, model[own].name.text
                ),
                _ => format!(
                    "`{}` is logical, so it has no traits",
                    model[class].name.text
                ),
            },
            _ => return Some(()),
        };
        self.never_matches(span, &why)
    }

    /// Checks that a trait carries a value. Returns its type, if that is a declared enum.
    fn trait_enum(&mut self, property: TraitId, name: &Name) -> Option<Option<EnumId>> {
        let Some(ty) = &self.checker.model[property].value else {
            self.checker.error(
                Code::TraitValue,
                name.span,
                format!("`{}` carries no value", name.text),
            );
            return None;
        };
        Some(self.checker.enum_named(ty))
    }

    /// A plan has one value for each trait, and one convention.
    fn check_distinct_traits<'n>(
        &mut self,
        names: impl Iterator<Item = &'n Name> + Clone,
        code: Code,
    ) -> Option<()> {
        let checker = &*self.checker;
        let is_convention = |name: &&Name| matches!(checker.scope.names.get(&name.text), Some(&Symbol::Trait(id)) if checker.model[id].is_convention);
        if let Some(second) = names.clone().filter(is_convention).nth(1) {
            self.checker
                .error(code, second.span, "no plan is in two conventions");
            return None;
        }
        self.checker
            .distinct(Code::TraitValue, "trait", names)
            .then_some(())
    }
}

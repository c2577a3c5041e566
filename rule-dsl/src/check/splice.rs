//! Lists in results, and `..` in them and among inputs.

use super::lowering::Lowering;
use crate::Span;
use crate::ast::{Expr, ExprKind as Kind, Name};
use crate::diagnostic::Code;
use crate::model::*;

impl Lowering<'_, '_> {
    /// `[a, rest.., Not(others)..]`.
    pub(super) fn list(&mut self, items: &[Expr]) -> Option<ValueKind> {
        let lower = |item: &Expr| match &item.kind {
            Kind::Splice(inner) => {
                let wrapper = inner.as_ref().and_then(|inner| self.scalar_at_top(inner));
                self.splice(inner.as_deref(), wrapper, Wanted::Anything, item.span)
            }
            _ => self.value(item, Wanted::Anything).map(Argument::One),
        };
        let lowered: Vec<_> = items.iter().map(lower).collect();
        lowered
            .into_iter()
            .collect::<Option<_>>()
            .map(ValueKind::List)
    }

    /// The scalar class that an expression constructs or rebuilds.
    fn scalar_at_top(&self, expr: &Expr) -> Option<ClassId> {
        let Kind::Named { path, .. } = &expr.kind else {
            return None;
        };
        match self.names.get(&path.single()?.text) {
            Some(&(var, _)) => self.scalar_class(var),
            None => self
                .checker
                .find_class(path.last())
                .filter(|&class| self.checker.model[class].is_scalar()),
        }
    }

    pub(super) fn splice(
        &mut self,
        inner: Option<&Expr>,
        scalar: Option<ClassId>,
        list: Wanted,
        span: Span,
    ) -> Option<Argument> {
        let Some(inner) = inner else {
            let help = "name the inputs in the pattern, as in `rest..`, and splice that";
            self.checker.error_with_help(
                Code::MisplacedRest,
                span,
                "`..` does not say which inputs it stands for",
                help,
            );
            return None;
        };
        let mut wrapped = Vec::new();
        if !self.find_wrapped(inner, &mut wrapped) {
            let value = self.value(inner, list)?;
            if let ValueKind::Var(var) = value.kind
                && self.role(var).is_one_input()
            {
                let message = format!(
                    "`{}` is one input, so it cannot be spliced",
                    self.text(inner.span)
                );
                self.checker.error(Code::MisplacedRest, span, message);
                return None;
            }
            return Some(Argument::Splice(value));
        }
        let mut vars = wrapped
            .into_iter()
            .map(|name| Some((name, self.var(name)?)))
            .collect::<Option<Vec<_>>>()?;
        // Of the names inside, the list is the one that is surest to be a list.
        let certainty = |&(_, var): &(&Name, VarId)| match self.role(var) {
            Role::Rest | Role::ScalarRest(_) | Role::Elements => 3,
            Role::Local => 2,
            Role::Field(_) => 1,
            _ => 0,
        };
        let surest = vars.iter().map(certainty).fold(1, i32::max);
        vars.retain(|named| certainty(named) == surest);
        vars.dedup_by_key(|(_, var)| *var);
        let [(name, list)] = vars[..] else {
            let help = "`Limit(branches) { .. }..` wraps each input of the rest `branches..`";
            self.checker.error_with_help(
                Code::MisplacedRest,
                span,
                "this must wrap exactly one list of inputs",
                help,
            );
            return None;
        };
        // Inside, the list's name means one of its items.
        let item = self.temporary(scalar.map_or(Role::Input, |class| Role::Scalar(class, None)));
        let outer = self.names.insert(name.text.clone(), (item, name.span))?;
        let value = self.value(inner, scalar.map_or(Wanted::Plan, Wanted::Scalar));
        self.names.insert(name.text.clone(), outer);
        Some(Argument::Map {
            list,
            item,
            value: value?,
        })
    }

    /// Whether `expr` wraps inputs, rather than being a list of them. Collects their names.
    fn find_wrapped<'e>(&self, expr: &'e Expr, names: &mut Vec<&'e Name>) -> bool {
        let inputs = match &expr.kind {
            Kind::As(plan, _) => std::slice::from_ref(&**plan),
            Kind::Named {
                path,
                arguments: Some(arguments),
                ..
            } if path
                .single()
                .is_some_and(|name| name.is_capitalised() || self.is_bound(name)) =>
            {
                &arguments.items
            }
            _ => return false,
        };
        for input in inputs {
            match &input.kind {
                Kind::Named {
                    path,
                    arguments: None,
                    fields: None,
                } => names.extend(path.single().filter(|name| !name.is_capitalised())),
                _ => drop(self.find_wrapped(input, names)),
            }
        }
        true
    }
}

//! Completes the [`Outline`] of a case from its results.

use std::rc::Rc;

use super::lowering::Lowering;
use crate::ast;
use crate::model::*;

impl Lowering<'_, '_> {
    pub(super) fn finish_outline(&mut self, rule: &ast::Rule) {
        let results = &self.case.results;
        self.case.outline.conditional |=
            !rule.clauses.is_empty() || results.is_empty() || results.iter().any(Value::gives_many);
        if let [result] = &results[..] {
            let mut pending = vec![self.shape_of(result)];
            while let Some(shape) = pending.pop() {
                if let Shape::Operation(operation) = shape {
                    pending.extend(operation.inputs.iter().cloned());
                    self.case.outline.produced.push(operation);
                }
            }
        }
        for step in &self.case.steps {
            let &Step::Operand { var, operand } = step else {
                continue;
            };
            let keeps = |result: &Value| {
                result.surely_has(&|part| matches!(part.kind, ValueKind::PlanOf(node) | ValueKind::Rebuild { node, .. } if node == var))
            };
            self.case.operands[operand].preserved =
                rule.context.is_some() || (!results.is_empty() && results.iter().all(keeps));
        }
    }

    fn shape_of(&self, value: &Value) -> Shape {
        let (mut operation, inputs, fields) = match &value.kind {
            ValueKind::Var(var) | ValueKind::PlanOf(var) => {
                return self.shapes.get(var).cloned().unwrap_or_default();
            }
            ValueKind::Construct {
                class,
                inputs,
                fields,
            } => (
                Operation {
                    class: *class,
                    inputs: Vec::new(),
                    fields: Vec::new(),
                },
                Some(inputs),
                fields,
            ),
            ValueKind::Rebuild {
                node,
                inputs,
                fields,
            } if let Some(Shape::Operation(bound)) = self.shapes.get(node) => {
                (Operation::clone(bound), inputs.as_ref(), fields)
            }
            _ => return Shape::Any,
        };
        if let Some(inputs) = inputs {
            let shape = |input: &Argument| match input {
                Argument::One(value) => self.shape_of(value),
                _ => Shape::Rest,
            };
            operation.inputs = inputs.iter().map(shape).collect();
        }
        for (field, value) in fields {
            operation.fields.retain(|(other, _)| other != field);
            let known = match &value.kind {
                ValueKind::Constant(constant) => Some(Known::of_constant(constant)),
                ValueKind::Var(var) => self.constants.get(var).cloned(),
                _ => None,
            };
            operation.fields.extend(known.map(|known| (*field, known)));
        }
        Shape::Operation(Rc::new(operation))
    }
}

//! What is certain of a rule's pattern and result, for the checks that compare rules.

use std::rc::Rc;

use super::lowering::Lowering;
use crate::ast;
use crate::model::*;

#[derive(Debug, Default)]
pub(crate) struct Outline {
    pub(super) pattern: Shape,
    /// The rule may give nothing for a plan that has the pattern's shape.
    pub(super) conditional: bool,
    /// Every operator of the result, if there is exactly one.
    pub(super) produced: Vec<Rc<Operation>>,
}

#[derive(Clone, Debug, Default)]
pub(super) enum Shape {
    #[default]
    Any,
    Rest,
    Operation(Rc<Operation>),
}

#[derive(Clone, Debug)]
pub(super) struct Operation {
    pub class: ClassId,
    pub inputs: Vec<Shape>,
    pub fields: Vec<(FieldId, Known)>,
}

/// A value is one of these constants.
#[derive(Clone, Debug)]
pub(super) struct Known(pub Vec<String>);

impl Known {
    fn of_constant(constant: &Constant) -> Known {
        Known(vec![match constant {
            Constant::Literal(name) | Constant::Variant(_, name) => name.text.clone(),
            Constant::Empty => "[]".to_owned(),
            Constant::Path(path) => path.text(),
        }])
    }

    pub fn of_test(test: &Test) -> Option<Known> {
        match test {
            Test::Constant(constant) => Some(Known::of_constant(constant)),
            Test::Bind(_, test) => Known::of_test(test),
            Test::Or(tests) => {
                let each: Vec<Vec<String>> = tests
                    .iter()
                    .map(|test| Some(Known::of_test(test)?.0))
                    .collect::<Option<_>>()?;
                Some(Known(each.concat()))
            }
            Test::Any | Test::Tuple(..) | Test::Struct(..) => None,
        }
    }
}

impl Model {
    /// Whether an operand that names `named` is sure to bind a node of `class`.
    pub(super) fn binds(&self, named: ClassId, class: ClassId) -> bool {
        let changes_meaning = |class: ClassId| {
            let class = &self[class];
            !class.is_physical()
                && !class.fields.is_empty()
                && class.parent.is_some_and(|parent| !self[parent].is_abstract)
        };
        self[named].is_physical() == self[class].is_physical()
            && self
                .lineage(class)
                .find(|&class| class == named || changes_meaning(class))
                == Some(named)
    }

    /// Whether every plan that `term` describes matches `pattern`.
    pub(super) fn covers(&self, pattern: &Operation, term: &Operation) -> bool {
        let confined = |(field, allowed): &(FieldId, Known)| {
            let within =
                |known: &Known| known.0.iter().all(|constant| allowed.0.contains(constant));
            term.fields
                .iter()
                .any(|(other, known)| other == field && within(known))
        };
        self.binds(pattern.class, term.class)
            && pattern.fields.iter().all(confined)
            && self.covers_all(&pattern.inputs, &term.inputs)
    }

    fn covers_all(&self, patterns: &[Shape], terms: &[Shape]) -> bool {
        let fixed = patterns
            .iter()
            .take_while(|pattern| !matches!(pattern, Shape::Rest))
            .count();
        let covers = |pair: (&Shape, &Shape)| match pair {
            (Shape::Operation(pattern), Shape::Operation(term)) => self.covers(pattern, term),
            (pattern, term) => matches!(pattern, Shape::Any) && !matches!(term, Shape::Rest),
        };
        if terms.len() < fixed || !patterns[..fixed].iter().zip(terms).all(covers) {
            return false;
        }
        match &patterns[fixed..] {
            [] => terms.len() == fixed,
            [_rest] => true,
            [_rest, later @ ..] => {
                (fixed..terms.len()).any(|from| self.covers_all(later, &terms[from..]))
            }
        }
    }
}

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

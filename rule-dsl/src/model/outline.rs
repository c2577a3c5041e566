//! What is certain of a rule's pattern and result, for the checks that compare rules.

use std::rc::Rc;

use super::{ClassId, Constant, FieldId, Model, Test};

#[derive(Debug, Default)]
pub(crate) struct Outline {
    pub pattern: Shape,
    /// The rule may give nothing for a plan that has the pattern's shape.
    pub conditional: bool,
    /// Every operator of the result, if there is exactly one.
    pub produced: Vec<Rc<Operation>>,
}

#[derive(Clone, Debug, Default)]
pub(crate) enum Shape {
    #[default]
    Any,
    Rest,
    Operation(Rc<Operation>),
}

#[derive(Clone, Debug)]
pub(crate) struct Operation {
    pub class: ClassId,
    pub inputs: Vec<Shape>,
    pub fields: Vec<(FieldId, Known)>,
}

/// A value is one of these constants.
#[derive(Clone, Debug)]
pub(crate) struct Known(pub Vec<String>);

impl Known {
    pub fn of_constant(constant: &Constant) -> Known {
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
    pub(crate) fn binds(&self, named: ClassId, class: ClassId) -> bool {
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
    pub(crate) fn covers(&self, pattern: &Operation, term: &Operation) -> bool {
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

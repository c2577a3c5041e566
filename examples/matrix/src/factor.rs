//! The algebra's own expression type, and what lets `scalar` rules rewrite it.

use std::fmt;
use std::rc::Rc;

use planner_runtime::{Class, Operator, Scalar, ScalarOperator};

use crate::{Constant, Times};

/// What a matrix is scaled by.
#[derive(Clone, PartialEq, Eq, Hash, Debug)]
pub enum Factor {
    /// A known number.
    Constant(i64),
    /// A number that is given when the plan runs.
    Parameter(char),
    /// The product of its two items.
    Times(Rc<[Factor]>),
}

impl Scalar for Factor {
    fn class(&self) -> Option<&'static Class> {
        match self {
            Factor::Constant(_) => Some(Constant::class()),
            Factor::Times(_) => Some(Times::class()),
            Factor::Parameter(_) => None,
        }
    }

    fn inputs(&self) -> &[Factor] {
        if let Factor::Times(inputs) = self {
            inputs
        } else {
            &[]
        }
    }

    fn with_inputs(&self, inputs: Vec<Factor>) -> Factor {
        Times::view(self).map_or_else(|| self.clone(), |times| times.build(inputs))
    }
}

impl ScalarOperator<Factor> for Constant {
    fn view(factor: &Factor) -> Option<Constant> {
        if let Factor::Constant(value) = factor {
            Some(Constant::new(*value))
        } else {
            None
        }
    }

    fn build(self, _: Vec<Factor>) -> Factor {
        Factor::Constant(self.value)
    }
}

impl ScalarOperator<Factor> for Times {
    fn view(factor: &Factor) -> Option<Times> {
        matches!(factor, Factor::Times(_)).then(Times::new)
    }

    fn build(self, inputs: Vec<Factor>) -> Factor {
        Factor::Times(inputs.into())
    }
}

impl fmt::Display for Factor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Factor::Constant(value) => write!(f, "{value}"),
            Factor::Parameter(name) => write!(f, "{name}"),
            Factor::Times(inputs) => write!(f, "{}*{}", inputs[0], inputs[1]),
        }
    }
}

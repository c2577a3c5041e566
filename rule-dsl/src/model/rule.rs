//! Rules, lowered to steps that run in order. A step that fails ends the match.

use super::{Arity, Call, ClassId, Constant, FieldId, Operand, Outline, TraitId, Value, ValueKind};
use crate::Span;
use crate::ast::{Name, Path, RuleKind};

#[derive(Debug)]
pub struct Rule {
    pub kind: RuleKind,
    pub required: bool,
    pub prune: bool,
    /// From the first word to the end of the last result.
    pub span: Span,
    /// One for each way through the pattern's alternatives of operators. None if the rule has errors.
    pub cases: Vec<Case>,
    /// The operands of all cases together, as the matcher sees them.
    pub operands: Vec<Operand>,
    /// Where each guard, `let` and `for` is, then each part of the pattern that the matcher does
    /// not check: all that can refuse a match.
    pub clauses: Vec<Span>,
    /// What a mutant may drop, in the order of the text.
    pub checks: Vec<Check>,
    /// The fields of the typed match, if the result is a rule function.
    pub typed_match: Option<Vec<(String, Role)>>,
}

/// A guard, one side of its `&&`, or a field that a pattern confines to constants.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Check {
    pub span: Span,
    pub is_guard: bool,
    /// What stands at `span` once it is dropped.
    pub dropped: String,
    pub is_for_profit: bool,
}

impl Rule {
    /// The number of the check that includes `span`.
    pub fn check_at(&self, span: Span, is_guard: bool) -> Option<usize> {
        self.checks.iter().position(|check| {
            check.is_guard == is_guard
                && check.span.start <= span.start
                && span.end <= check.span.end
        })
    }

    /// For a scalar rule without a context, the class at the root of its pattern.
    pub fn scalar_root(&self) -> Option<ClassId> {
        self.cases
            .first()
            .filter(|case| case.operands.is_empty())?
            .scalar_root
    }

    /// Whether the results are spelt out, so that tools can analyse them.
    pub fn is_declarative(&self) -> bool {
        !self
            .cases
            .iter()
            .flat_map(|case| &case.results)
            .any(Value::gives_many)
    }
}

/// The name of the struct that a rule's Rust function receives.
pub fn match_type(rule: &str) -> String {
    camel_case(rule) + "Match"
}

/// `top_down` as `TopDown`.
pub fn camel_case(name: &str) -> String {
    let words = name.split('_').filter(|word| !word.is_empty());
    words
        .map(|word| word[..1].to_uppercase() + &word[1..])
        .collect()
}

#[derive(Debug, Default)]
pub struct Case {
    pub operands: Vec<Operand>,
    pub scalar_root: Option<ClassId>,
    /// The inputs of each `either` are swapped.
    pub is_mirrored: bool,
    /// For an `enforce` rule, the trait that it supplies.
    pub needs: Option<TraitId>,
    pub vars: Vec<Var>,
    pub steps: Vec<Step>,
    pub results: Vec<Value>,
    pub(crate) checks: Vec<Check>,
    pub(crate) outline: Outline,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct VarId(pub usize);

#[derive(Clone, Debug)]
pub struct Var {
    /// `None` for what the compiler binds for itself.
    pub name: Option<Name>,
    pub role: Role,
}

/// What a variable holds. Scalar roles carry a class of their algebra, which gives their type.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Node(ClassId),
    Input,
    Rest,
    /// A reference to an expression, and the variable that holds its view if its class is known.
    Scalar(ClassId, Option<VarId>),
    ScalarRest(ClassId),
    /// A scalar operator's payload and inputs.
    View(ClassId),
    Position,
    /// A reference to a field.
    Field(FieldId),
    /// A reference to the value of a trait.
    Trait(TraitId),
    /// A reference to a part of a field or of a trait's value.
    Part,
    /// A reference to a slice, or to what derefs to one: a list that a pattern takes apart, or a rest of it.
    Elements,
    /// Whatever `let` or `for` gave.
    Local,
}

impl Role {
    /// Whether it is one plan or one expression.
    pub(crate) fn is_one_input(self) -> bool {
        matches!(self, Role::Input | Role::Node(_) | Role::Scalar(..))
    }
}

/// An offset among the inputs of a node.
#[derive(Clone, Copy, Debug)]
pub enum Offset {
    Start(usize),
    /// The number of inputs, less this.
    End(usize),
    After(VarId, usize),
}

#[derive(Debug)]
pub enum Step {
    /// Binds the root of a scalar or `enforce` rule.
    Subject(VarId),
    /// Binds what the matcher found for an operand.
    Operand {
        var: VarId,
        operand: usize,
    },
    /// Binds the position at which the matcher found an operand.
    Found {
        var: VarId,
        operand: usize,
    },
    /// Runs the later steps for each position that leaves room on both sides.
    EachPosition {
        var: VarId,
        of: VarId,
        before: usize,
        after: usize,
    },
    Input {
        var: VarId,
        of: VarId,
        at: Offset,
    },
    Slice {
        var: VarId,
        of: VarId,
        from: Offset,
        to: Offset,
    },
    /// Takes an expression apart, if it is of the view's class and arity.
    View {
        var: VarId,
        of: VarId,
        arity: Arity,
        span: Span,
    },
    /// Sees a value as a slice, if it has so many elements.
    Elements {
        var: VarId,
        of: VarId,
        arity: Arity,
        span: Span,
    },
    /// Runs the later steps for each position that is not one of `taken`.
    EachOther {
        var: VarId,
        of: VarId,
        taken: Vec<VarId>,
    },
    /// Binds the elements or inputs at all positions but `taken`.
    Others {
        var: VarId,
        of: VarId,
        taken: Vec<VarId>,
    },
    /// Binds a reference to the expression that `of` holds or refers to.
    Borrow {
        var: VarId,
        of: VarId,
        span: Span,
    },
    /// Matches an element of a list, or another part of a value.
    Part {
        of: VarId,
        test: Test,
        span: Span,
    },
    /// Refuses an operator whose field, which the rule would lose, is not the default.
    IsDefault {
        of: VarId,
        field: FieldId,
        span: Span,
    },
    /// Runs the later steps for each expression in these fields, and rebuilds the node with their results.
    Within {
        node: VarId,
        fields: Vec<FieldId>,
        is_condition: bool,
    },
    Field {
        of: VarId,
        field: FieldId,
        test: Test,
        span: Span,
    },
    Has {
        of: VarId,
        property: TraitId,
        test: Test,
    },
    /// Matches the value that an `enforce` rule is asked for.
    Needs {
        property: TraitId,
        test: Test,
    },
    Guard {
        condition: Value,
        clause: usize,
    },
    /// `fallible` if the value may be an `Option`, which is then unwrapped.
    Let {
        test: Test,
        value: Value,
        fallible: bool,
        clause: usize,
        span: Span,
    },
    For {
        test: Test,
        items: Value,
        clause: usize,
        span: Span,
    },
}

/// A pattern over a Rust value.
#[derive(Clone, Debug)]
pub enum Test {
    Any,
    Bind(VarId, Box<Test>),
    Constant(Constant),
    Or(Vec<Test>),
    /// A tuple, or with a path a tuple variant.
    Tuple(Option<Path>, Vec<Test>),
    /// Some fields of a Rust struct or variant.
    Struct(Path, Vec<(Name, Test)>),
}

impl Step {
    /// The part of the pattern that this step checks, if the matcher knows nothing of it.
    pub fn checked_span(&self) -> Option<Span> {
        match *self {
            Step::Part { ref test, span, .. } => test.is_refutable().then_some(span),
            Step::View { span, .. }
            | Step::Elements { span, .. }
            | Step::IsDefault { span, .. } => Some(span),
            _ => None,
        }
    }
}

impl Case {
    /// Every call of a Rust function.
    pub fn calls(&self) -> Vec<&Call> {
        let clauses = self.steps.iter().filter_map(|step| match step {
            Step::Guard {
                condition: value, ..
            }
            | Step::Let { value, .. }
            | Step::For { items: value, .. } => Some(value),
            _ => None,
        });
        let mut calls = Vec::new();
        for value in clauses.chain(&self.results) {
            value.walk(&mut |part| {
                if let ValueKind::Call(call) = &part.kind {
                    calls.push(call);
                }
            });
        }
        calls
    }
}

impl Test {
    pub fn bindings(&self) -> Vec<VarId> {
        match self {
            Test::Any | Test::Constant(_) => Vec::new(),
            Test::Bind(var, test) => [vec![*var], test.bindings()].concat(),
            Test::Or(tests) | Test::Tuple(_, tests) => {
                tests.iter().flat_map(Test::bindings).collect()
            }
            Test::Struct(_, fields) => fields
                .iter()
                .flat_map(|(_, test)| test.bindings())
                .collect(),
        }
    }

    /// Whether some value fails it.
    pub fn is_refutable(&self) -> bool {
        match self {
            Test::Any => false,
            Test::Bind(_, test) => test.is_refutable(),
            Test::Tuple(None, tests) => tests.iter().any(Test::is_refutable),
            Test::Or(tests) => tests.iter().all(Test::is_refutable),
            Test::Constant(_) | Test::Tuple(Some(_), _) | Test::Struct(..) => true,
        }
    }
}

//! Rules, lowered to steps that run in order. A step that fails ends the match.

use super::{ClassId, EnumId, FieldId, Operand, TraitId};
use crate::Span;
use crate::ast::{Name, Path, RuleKind, Suffix};
use crate::check::Outline;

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
    /// Where each guard, `let` and `for` is, then each scalar operator: all that can refuse a match.
    pub clauses: Vec<Span>,
    /// The fields of the typed match, if the result is a rule function.
    pub typed_match: Option<Vec<(String, Role)>>,
}

impl Rule {
    /// For a scalar rule, the class at the root of its pattern.
    pub fn scalar_root(&self) -> Option<ClassId> {
        self.cases.first()?.scalar_root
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
    /// For an `enforce` rule, the trait that it supplies.
    pub needs: Option<TraitId>,
    pub vars: Vec<Var>,
    pub steps: Vec<Step>,
    pub results: Vec<Value>,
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
    /// Whatever `let` or `for` gave.
    Local,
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
        arity: super::Arity,
        span: Span,
    },
    Field {
        of: VarId,
        field: FieldId,
        test: Test,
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
    /// `fallible` if the value is an `Option`.
    Let {
        test: Test,
        value: Value,
        fallible: bool,
        clause: usize,
    },
    For {
        test: Test,
        items: Value,
        clause: usize,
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
}

#[derive(Clone, Debug)]
pub enum Constant {
    Literal(Name),
    Empty,
    Variant(EnumId, Name),
    Path(Path),
}

#[derive(Debug)]
pub struct Value {
    pub kind: ValueKind,
    pub span: Span,
}

#[derive(Debug)]
pub enum ValueKind {
    Var(VarId),
    /// The plan of a bound operator.
    PlanOf(VarId),
    Constant(Constant),
    List(Vec<Value>),
    /// A tuple, or with a path a tuple variant or an associated function.
    Tuple(Option<Path>, Vec<Value>),
    Not(Box<Value>),
    Equal(Box<Value>, Box<Value>),
    Suffixed(Box<Value>, Vec<Suffix>),
    Call(Call),
    /// The typed match, as the argument of a rule function.
    Match(Vec<VarId>),
    Construct {
        class: ClassId,
        inputs: Vec<Argument>,
        fields: Vec<(FieldId, Value)>,
    },
    /// `inputs` is `None` if they stay.
    Rebuild {
        node: VarId,
        inputs: Option<Vec<Argument>>,
        fields: Vec<(FieldId, Value)>,
    },
    /// Asks a plan for traits. A convention without a value means any value.
    Request(Box<Value>, Vec<(TraitId, Option<Value>)>),
}

#[derive(Debug)]
pub struct Call {
    pub function: Path,
    pub arguments: Vec<Value>,
    pub returns: Wanted,
    /// Followed by `?`.
    pub fallible: bool,
    /// The signature that the rule needs, for the message when the function has another.
    pub signature: String,
}

/// What the place of a value asks of it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Wanted {
    Anything,
    Bool,
    Option,
    Items,
    Plan,
    /// Plans or expressions to splice among inputs.
    Inputs(Option<ClassId>),
    /// Any number of plans or expressions, as a rule's results.
    Results(Option<ClassId>),
    Scalar(ClassId),
    Field(FieldId),
    Trait(TraitId),
}

#[derive(Debug)]
pub enum Argument {
    One(Value),
    Splice(Value),
    /// `value` for each `item` of `list`.
    Map {
        list: VarId,
        item: VarId,
        value: Value,
    },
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
                calls.extend(if let ValueKind::Call(call) = &part.kind {
                    Some(call)
                } else {
                    None
                })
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
        }
    }

    /// Whether some value fails it.
    pub fn is_refutable(&self) -> bool {
        match self {
            Test::Any => false,
            Test::Bind(_, test) => test.is_refutable(),
            Test::Tuple(None, tests) => tests.iter().any(Test::is_refutable),
            Test::Or(tests) => tests.iter().all(Test::is_refutable),
            Test::Constant(_) | Test::Tuple(Some(_), _) => true,
        }
    }
}

impl Value {
    /// Whether this is a call that returns any number of results.
    pub fn gives_many(&self) -> bool {
        matches!(
            self.kind,
            ValueKind::Call(Call {
                returns: Wanted::Results(_),
                ..
            })
        )
    }

    /// The inputs that this value gives to a new node.
    pub fn inputs(&self) -> &[Argument] {
        match &self.kind {
            ValueKind::Construct { inputs, .. }
            | ValueKind::Rebuild {
                inputs: Some(inputs),
                ..
            } => inputs,
            _ => &[],
        }
    }

    /// Visits this value and all inside it, in the order in which generated code evaluates them.
    pub fn walk<'a>(&'a self, visit: &mut impl FnMut(&'a Value)) {
        visit(self);
        for Argument::One(value) | Argument::Splice(value) | Argument::Map { value, .. } in
            self.inputs()
        {
            value.walk(visit);
        }
        match &self.kind {
            ValueKind::Construct { fields, .. } | ValueKind::Rebuild { fields, .. } => {
                fields.iter().for_each(|(_, value)| value.walk(visit));
            }
            ValueKind::Var(_)
            | ValueKind::PlanOf(_)
            | ValueKind::Constant(_)
            | ValueKind::Match(_) => {}
            ValueKind::List(values)
            | ValueKind::Tuple(_, values)
            | ValueKind::Call(Call {
                arguments: values, ..
            }) => {
                values.iter().for_each(|value| value.walk(visit));
            }
            ValueKind::Not(value) | ValueKind::Suffixed(value, _) => value.walk(visit),
            ValueKind::Equal(left, right) => {
                [left, right].iter().for_each(|value| value.walk(visit))
            }
            ValueKind::Request(plan, requests) => {
                plan.walk(visit);
                requests
                    .iter()
                    .flat_map(|(_, value)| value)
                    .for_each(|value| value.walk(visit));
            }
        }
    }
}

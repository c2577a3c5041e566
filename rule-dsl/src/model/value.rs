//! The values that guards test and results build.

use super::{ClassId, EnumId, FieldId, TraitId, VarId};
use crate::Span;
use crate::ast::{Name, Path};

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
    List(Vec<Argument>),
    /// A tuple, or with a path a tuple variant or an associated function.
    Tuple(Option<Path>, Vec<Value>),
    Not(Box<Value>),
    Negate(Box<Value>),
    /// The sign is one of Rust's six comparisons.
    Compare(Box<Value>, Name, Box<Value>),
    /// Conditions joined by `&&`.
    All(Vec<Value>),
    /// Conditions joined by `||`.
    Any(Vec<Value>),
    /// From left to right. If it overflows, the rule gives nothing.
    Arithmetic(Box<Value>, Vec<(Name, Value)>),
    /// Conditions with their values, and the value if none holds.
    If(Vec<(Value, Value)>, Box<Value>),
    Struct(Path, Vec<(Name, Value)>),
    /// A copy of a Rust struct, with some other fields.
    Update(Box<Value>, Vec<(Name, Value)>),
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
pub enum Suffix {
    Try,
    Field(Name),
    Method(Name, Vec<Value>),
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

    /// The sides of its `&&`, or else itself.
    pub fn conjuncts(&self) -> &[Value] {
        match &self.kind {
            ValueKind::All(all) => all,
            _ => std::slice::from_ref(self),
        }
    }

    /// The inputs that this value gives to a new node, or the elements of a list.
    pub fn inputs(&self) -> &[Argument] {
        match &self.kind {
            ValueKind::Construct { inputs, .. }
            | ValueKind::List(inputs)
            | ValueKind::Rebuild {
                inputs: Some(inputs),
                ..
            } => inputs,
            _ => &[],
        }
    }

    /// Whether some part of this value passes `test`, whichever way its conditions go.
    pub fn surely_has(&self, test: &impl Fn(&Value) -> bool) -> bool {
        let (mut found, mut skipped) = (false, 0_usize);
        self.walk(&mut |part| match &part.kind {
            _ if skipped > 0 => skipped -= 1,
            ValueKind::If(branches, last) => {
                found |= branches.iter().all(|(_, value)| value.surely_has(test))
                    && last.surely_has(test);
                part.walk(&mut |_| skipped += 1);
                skipped -= 1;
            }
            _ => found |= test(part),
        });
        found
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
            | ValueKind::List(_)
            | ValueKind::Match(_) => {}
            ValueKind::All(values)
            | ValueKind::Any(values)
            | ValueKind::Tuple(_, values)
            | ValueKind::Call(Call {
                arguments: values, ..
            }) => {
                values.iter().for_each(|value| value.walk(visit));
            }
            ValueKind::Not(value) | ValueKind::Negate(value) => value.walk(visit),
            ValueKind::Suffixed(value, suffixes) => {
                value.walk(visit);
                for suffix in suffixes {
                    if let Suffix::Method(_, arguments) = suffix {
                        arguments.iter().for_each(|value| value.walk(visit));
                    }
                }
            }
            ValueKind::Arithmetic(first, others) | ValueKind::Update(first, others) => {
                first.walk(visit);
                others.iter().for_each(|(_, value)| value.walk(visit));
            }
            ValueKind::If(branches, last) => {
                for (condition, value) in branches {
                    condition.walk(visit);
                    value.walk(visit);
                }
                last.walk(visit);
            }
            ValueKind::Struct(_, fields) => fields.iter().for_each(|(_, value)| value.walk(visit)),
            ValueKind::Compare(left, _, right) => {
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

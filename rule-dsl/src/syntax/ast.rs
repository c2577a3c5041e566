//! The syntax tree. It records what was written and where, and knows nothing of what names mean.

use crate::Span;

/// The items that parsed, and every comment that is not a doc comment.
#[derive(Debug, Default)]
pub struct File {
    pub items: Vec<Item>,
    pub comments: Vec<Span>,
    /// Names that items with syntax errors seem to declare. Their uses are not reported as unknown.
    pub broken: Vec<String>,
}

#[derive(Clone, Debug)]
pub struct Name {
    pub text: String,
    pub span: Span,
}

impl Name {
    /// A capitalised name is never a binding or a helper.
    pub fn is_capitalised(&self) -> bool {
        self.text.starts_with(|c: char| c.is_ascii_uppercase())
    }
}

/// A Rust path. A leading `::` is an empty first segment.
#[derive(Clone, Debug)]
pub struct Path {
    pub segments: Vec<Name>,
    pub span: Span,
}

impl Path {
    pub fn last(&self) -> &Name {
        &self.segments[self.segments.len() - 1]
    }

    /// The name, if the path is nothing more.
    pub fn single(&self) -> Option<&Name> {
        (self.segments.len() == 1).then(|| self.last())
    }

    pub fn words(&self) -> Vec<String> {
        self.segments.iter().map(|name| name.text.clone()).collect()
    }

    pub fn text(&self) -> String {
        self.words().join("::")
    }

    /// The whole path, for looking it up as one name.
    pub fn to_name(&self) -> Name {
        Name {
            text: self.text(),
            span: self.span,
        }
    }
}

/// A Rust type, with its spacing normalised.
pub type RustType = Name;

/// Items between a pair of brackets, which `span` includes.
#[derive(Clone, Debug)]
pub struct List<T> {
    pub items: Vec<T>,
    pub span: Span,
}

#[derive(Debug)]
pub struct Item {
    pub doc: String,
    pub attributes: Vec<Attribute>,
    pub kind: ItemKind,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub struct Attribute {
    pub name: Name,
    pub arguments: Vec<Name>,
    pub span: Span,
}

#[derive(Debug)]
pub enum ItemKind {
    Import(Import),
    Enum(Enum),
    Trait(Trait),
    Operator(Operator),
    Rule(Box<Rule>),
    Set(Set),
    Program(Program),
}

#[derive(Debug)]
pub struct Import {
    pub path: Path,
    pub alias: Option<Name>,
}

#[derive(Clone, Debug)]
pub struct Enum {
    pub name: Name,
    pub is_extern: bool,
    pub variants: Vec<Variant>,
}

#[derive(Clone, Debug)]
pub struct Variant {
    pub doc: String,
    pub name: Name,
}

/// A physical trait or a convention.
#[derive(Clone, Debug)]
pub struct Trait {
    pub name: Name,
    pub is_convention: bool,
    pub value: Option<RustType>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ClassKind {
    Logical,
    Physical,
    Abstract,
    Scalar,
}

#[derive(Debug)]
pub struct Operator {
    pub transparent: Option<Span>,
    pub kind: ClassKind,
    pub name: Name,
    pub inputs: Option<List<Input>>,
    pub parent: Option<Name>,
    pub home: Option<Home>,
    pub passes: Vec<Name>,
    pub fields: Vec<Field>,
}

#[derive(Clone, Debug)]
pub struct Input {
    pub name: Name,
    pub is_rest: bool,
}

/// What follows `in`: a convention and the field that holds its value, or a scalar's type.
#[derive(Debug)]
pub struct Home {
    pub path: Path,
    pub field: Option<Name>,
}

#[derive(Debug)]
pub struct Field {
    pub doc: String,
    pub name: Name,
    pub ty: RustType,
    pub attribute: Option<Attribute>,
    pub default: Option<Expr>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RuleKind {
    Rewrite,
    Explore,
    Implement,
    Enforce,
}

impl RuleKind {
    pub fn keyword(self) -> &'static str {
        match self {
            RuleKind::Rewrite => "rewrite",
            RuleKind::Explore => "explore",
            RuleKind::Implement => "implement",
            RuleKind::Enforce => "enforce",
        }
    }
}

#[derive(Clone, Debug)]
pub struct Rule {
    pub kind: RuleKind,
    pub name: Option<Name>,
    /// The name of the rule with the inputs of each `either` swapped.
    pub second_name: Option<Name>,
    pub pattern: Pattern,
    pub context: Option<Context>,
    /// The attributes on guards and field patterns, each with the span of what it stands on.
    pub marks: Vec<(Attribute, Span)>,
    /// Each `field: pattern`, without its attribute.
    pub field_spans: Vec<Span>,
    pub needs: Option<TraitUse<Pattern>>,
    pub clauses: Vec<Clause>,
    pub results: Vec<Expr>,
    /// What follows each `else`, as a rule without a name.
    pub arms: Vec<Rule>,
    pub span: Span,
}

impl Rule {
    /// The rule itself, then the arms after it.
    pub fn all_arms(&self) -> impl Iterator<Item = &Rule> {
        std::iter::once(self).chain(&self.arms)
    }
}

/// The operator in whose fields a scalar rule applies.
#[derive(Clone, Debug)]
pub struct Context {
    pub pattern: Pattern,
    /// `in condition of`.
    pub is_condition: bool,
}

#[derive(Clone, Debug)]
pub struct Clause {
    pub kind: ClauseKind,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub enum ClauseKind {
    If(Expr),
    Let(Pattern, Expr),
    For(Pattern, Expr),
}

/// `Collation(value)`, after `has`, `needs` or `as`.
#[derive(Clone, Debug)]
pub struct TraitUse<T> {
    pub name: Name,
    pub value: Option<T>,
}

#[derive(Clone, Debug)]
pub struct Pattern {
    pub kind: PatternKind,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub enum PatternKind {
    Wildcard,
    Literal(String),
    Empty,
    List(Vec<Pattern>),
    /// `any p`, among the elements of a list or the inputs of an expression.
    Anywhere(Box<Pattern>),
    Binding(Name),
    At(Name, Box<Pattern>),
    Rest(Option<Name>),
    Or(Vec<Pattern>),
    Tuple(Vec<Pattern>),
    Has(Box<Pattern>, Vec<TraitUse<Pattern>>),
    /// An operator, an enum variant or a constant.
    Named {
        path: Path,
        inputs: Option<List<Pattern>>,
        fields: Vec<(Name, Pattern)>,
    },
}

#[derive(Clone, Debug)]
pub struct Expr {
    pub kind: ExprKind,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub enum ExprKind {
    Wildcard,
    Literal(String),
    List(Vec<Expr>),
    Tuple(Vec<Expr>),
    Not(Box<Expr>),
    Negate(Box<Expr>),
    /// Conditions with their values, and the value after the last `else`.
    If(Vec<(Expr, Expr)>, Box<Expr>),
    /// Operators of one precedence. The list is flat, so that a long sum needs no stack.
    Infix(Box<Expr>, Vec<(Name, Expr)>),
    /// `inputs..`, or a bare `..`, among arguments.
    Splice(Option<Box<Expr>>),
    Suffixed(Box<Expr>, Vec<Suffix>),
    As(Box<Expr>, Vec<TraitUse<Expr>>),
    /// A binding, a constant, a call, a constructor or a rebuilt operator.
    Named {
        path: Path,
        arguments: Option<List<Expr>>,
        fields: Option<FieldValues>,
    },
}

#[derive(Clone, Debug)]
pub struct FieldValues {
    pub values: Vec<(Name, Expr)>,
    /// `..j`, which supplies the fields that are not listed.
    pub bases: Vec<Name>,
}

#[derive(Clone, Debug)]
pub enum Suffix {
    Try,
    Field(Name),
    Method(Name, Vec<Expr>),
}

#[derive(Debug)]
pub struct Set {
    pub name: Name,
    pub members: Vec<Member>,
}

#[derive(Debug)]
pub enum Member {
    Name(Name),
    Without(Name),
    Block { keyword: Name, members: Vec<Member> },
}

#[derive(Debug)]
pub struct Program {
    pub name: Name,
    pub steps: Vec<Step>,
}

#[derive(Debug)]
pub struct Step {
    pub kind: StepKind,
    pub span: Span,
}

#[derive(Debug)]
pub enum StepKind {
    Hep {
        order: Option<Name>,
        limit: Option<Name>,
        scope: Option<Name>,
        members: Vec<Member>,
    },
    Volcano {
        driver: Option<Name>,
        members: Vec<Member>,
    },
    Pass {
        function: Path,
        attribute: Option<Attribute>,
    },
    Repeat(Vec<Step>),
    Include(Name),
    Extend(Set),
    Without(Name),
}

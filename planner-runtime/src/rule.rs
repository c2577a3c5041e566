//! The static tables that `rule-macros` emits for a rule.

use std::any::Any;
use std::fmt;

use crate::mutant::{Check, Edit};
use crate::{Call, Class, Cx, Plan, RuleError, TraitClass};

/// What a rule does for a search.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
#[non_exhaustive]
pub enum RuleKind {
    /// Always an improvement: Hep replaces the match, and the memo runs it first.
    Rewrite,
    /// Adds a logical alternative.
    Explore,
    /// Makes a physical operator.
    Implement,
    /// Supplies a missing trait, or converts between conventions.
    Enforce,
}

impl fmt::Display for RuleKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            RuleKind::Rewrite => "rewrite",
            RuleKind::Explore => "explore",
            RuleKind::Implement => "implement",
            RuleKind::Enforce => "enforce",
        })
    }
}

/// Where an operand stands among the inputs of its parent.
#[doc(hidden)]
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Place {
    Root,
    At(usize),
    /// Zero is the last input.
    FromEnd(usize),
    /// Any position with at least this many inputs before and after it.
    Between {
        before: usize,
        after: usize,
    },
}

/// How many inputs an operand's node must have.
#[doc(hidden)]
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Arity {
    Exactly(usize),
    AtLeast(usize),
}

/// One operator in a pattern. Operands are numbered in pre-order, the root being 0.
#[doc(hidden)]
#[derive(Clone, Copy, Debug)]
pub struct Operand {
    /// The alternatives. None make a subset operand: a leaf that binds an input once for each set
    /// of traits that it can deliver, as a plan that requests them.
    pub classes: &'static [&'static Class],
    pub parent: usize,
    pub place: Place,
    pub arity: Arity,
    /// The result keeps the bound node's class and fields, so transparent subclasses match.
    pub rebuilt: bool,
    /// The patterns on fields and traits. Traits come from [`Cx::delivered`].
    pub test: Option<fn(&Cx, Plan, Edit) -> bool>,
    /// For `test`, if the rule is a mutant.
    pub edit: Edit,
    /// The operands in the order to bind them when this one is bound first.
    pub solve_order: &'static [u8],
    /// The operand as written, without its inputs.
    pub text: &'static str,
}

/// A guard, `let` or `for`, for tools that say why a rule did not fire.
#[doc(hidden)]
#[derive(Debug)]
pub struct Clause {
    pub line: u32,
    pub text: &'static str,
}

/// A Rust function that a rule calls.
#[doc(hidden)]
#[derive(Debug)]
pub struct Callee {
    /// Without its path.
    pub name: &'static str,
    /// The module of the macro call, if that defines the function.
    pub home: Option<&'static str>,
}

#[doc(hidden)]
pub type PlanFn = fn(&mut Call<'_>) -> Result<(), RuleError>;

/// Gets an expression as `&dyn Any`, and returns its replacement, of the same type.
#[doc(hidden)]
pub type ScalarFn = fn(&mut Call<'_>, &dyn Any) -> Result<Option<Box<dyn Any>>, RuleError>;

#[doc(hidden)]
#[derive(Clone, Copy, Debug)]
pub enum Body {
    Pattern {
        operands: &'static [Operand],
        /// Each class that an operand names, with that operand.
        entry_points: &'static [(&'static Class, u8)],
        apply: PlanFn,
    },
    /// `call.plan(0)` is the input without a request, and `call.needed()` has the wanted traits.
    Enforce {
        needs: &'static TraitClass,
        apply: PlanFn,
    },
    /// `roots` are the classes that the pattern's root names.
    Scalar {
        roots: &'static [&'static Class],
        apply: ScalarFn,
    },
}

/// A compiled rule. `rule-macros` makes one static for each.
pub struct Rule {
    name: &'static str,
    kind: RuleKind,
    body: Body,
    file: &'static str,
    line: u32,
    doc: &'static str,
    source: &'static str,
    clauses: &'static [Clause],
    checks: &'static [Check],
    edit: Edit,
    callees: &'static [Callee],
    roots_in_context: &'static [&'static Class],
    declarative: bool,
    required: bool,
    prunes: bool,
}

/// For the code that `rule-macros` generates, and for Ruleplan's own tools.
#[doc(hidden)]
impl Rule {
    pub const fn new(name: &'static str, kind: RuleKind, body: Body) -> Self {
        Self {
            name,
            kind,
            body,
            file: "",
            line: 0,
            doc: "",
            source: "",
            clauses: &[],
            checks: &[],
            edit: Edit::NONE,
            callees: &[],
            roots_in_context: &[],
            declarative: false,
            required: false,
            prunes: false,
        }
    }

    pub const fn at(mut self, file: &'static str, line: u32) -> Self {
        (self.file, self.line) = (file, line);
        self
    }

    pub const fn text(
        mut self,
        doc: &'static str,
        source: &'static str,
        clauses: &'static [Clause],
    ) -> Self {
        (self.doc, self.source, self.clauses) = (doc, source, clauses);
        self
    }

    pub const fn checking(mut self, checks: &'static [Check]) -> Self {
        self.checks = checks;
        self
    }

    pub const fn calling(mut self, callees: &'static [Callee]) -> Self {
        self.callees = callees;
        self
    }

    pub const fn in_context(mut self, roots: &'static [&'static Class]) -> Self {
        self.roots_in_context = roots;
        self
    }

    /// The classes of the expressions that the rule rewrites inside the operator of its operands.
    pub fn roots_in_context(&self) -> &'static [&'static Class] {
        self.roots_in_context
    }

    pub const fn declarative(mut self) -> Self {
        self.declarative = true;
        self
    }

    pub const fn required(mut self) -> Self {
        self.required = true;
        self
    }

    /// Once the rule gives a result, no other rule sees the matched node.
    pub const fn pruning(mut self) -> Self {
        self.prunes = true;
        self
    }

    #[inline]
    pub fn body(&self) -> &Body {
        &self.body
    }

    pub fn callees(&self) -> &'static [Callee] {
        self.callees
    }

    pub fn clauses(&self) -> &'static [Clause] {
        self.clauses
    }

    #[inline]
    pub fn operands(&self) -> &'static [Operand] {
        match self.body {
            Body::Pattern { operands, .. } => operands,
            _ => &[],
        }
    }
}

impl Rule {
    /// The name in the `.rules` file.
    pub fn name(&self) -> &'static str {
        self.name
    }

    /// What the rule does for a search.
    #[inline]
    pub fn kind(&self) -> RuleKind {
        self.kind
    }

    /// The file that defines the rule.
    pub fn file(&self) -> &'static str {
        self.file
    }

    /// The line on which the rule starts, from 1.
    pub fn line(&self) -> u32 {
        self.line
    }

    /// The rule's doc comment.
    pub fn doc(&self) -> &'static str {
        self.doc
    }

    /// The rule as written.
    pub fn source(&self) -> &'static str {
        self.source
    }

    /// Whether the result is a constructed plan rather than a Rust function.
    pub fn is_declarative(&self) -> bool {
        self.declarative
    }

    /// Whether the rule cannot be disabled, and runs even when the budget has ended.
    pub fn is_required(&self) -> bool {
        self.required
    }

    /// Whether the rule rewrites expressions rather than plans.
    pub fn is_scalar(&self) -> bool {
        matches!(self.body, Body::Scalar { .. })
    }

    pub(crate) fn checks(&self) -> &'static [Check] {
        self.checks
    }

    #[inline]
    pub(crate) fn edit(&self) -> Edit {
        self.edit
    }

    /// A mutant, which has none of its own.
    pub(crate) fn edited(&self, edit: Edit, source: &'static str) -> Rule {
        let mut body = self.body;
        if let Body::Pattern { operands, .. } = &mut body {
            let edited = operands.iter().map(|&operand| Operand { edit, ..operand });
            *operands = edited.collect::<Vec<_>>().leak();
        }
        Rule {
            body,
            source,
            edit,
            checks: &[],
            ..*self
        }
    }

    pub(crate) fn prunes(&self) -> bool {
        self.prunes
    }

    /// Whether a valid plan may depend on the rule.
    pub(crate) fn is_essential(&self) -> bool {
        self.required || matches!(self.kind, RuleKind::Implement | RuleKind::Enforce)
    }
}

impl PartialEq for Rule {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self, other)
    }
}

impl Eq for Rule {}

impl fmt::Debug for Rule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.kind, self.name)
    }
}

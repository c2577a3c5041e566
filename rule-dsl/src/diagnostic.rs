//! Errors and warnings, and how they are printed.

use annotate_snippets::{AnnotationKind, Level, Renderer, Snippet};

use crate::{Source, Span};

macro_rules! codes {
    ($($(#[$doc:meta])* $name:ident = $code:literal $(allow $lint:literal)?,)*) => {
        /// What kind of mistake a [`Diagnostic`] reports. Codes never change their meaning.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
        #[non_exhaustive]
        pub enum Code {
            $($(#[$doc])* $name,)*
        }

        impl Code {
            /// Every code, in order.
            pub const ALL: &[Code] = &[$(Code::$name),*];

            /// The code as messages print it, such as `R0002`.
            pub fn as_str(self) -> &'static str {
                match self {
                    $(Code::$name => $code,)*
                }
            }

            /// For a warning, the name that `#[allow(..)]` knows it by. `None` for an error.
            pub fn lint(self) -> Option<&'static str> {
                match self {
                    $($(Code::$name => Some($lint),)?)*
                    _ => None,
                }
            }
        }
    };
}

codes! {
    /// The text does not fit the grammar.
    Syntax = "R0001",
    /// No operator has this name.
    UnknownOperator = "R0002",
    /// The operator has no such field.
    UnknownField = "R0003",
    /// The enum has no such variant.
    UnknownVariant = "R0004",
    /// No trait or convention has this name.
    UnknownTrait = "R0005",
    /// No rule, set or program has this name.
    UnknownRule = "R0006",
    /// An operator is given the wrong number of inputs.
    WrongArity = "R0007",
    /// Nothing binds this name.
    UnboundName = "R0008",
    /// A name is bound twice.
    BoundTwice = "R0009",
    /// A name is not bound in the same way by every alternative.
    UnevenAlternatives = "R0010",
    /// An input is used as a field, or a field as an input.
    WrongRole = "R0011",
    /// A pattern's root is not an operator, or a result holds `_`.
    MisplacedWildcard = "R0012",
    /// A result constructs an abstract class.
    AbstractConstructed = "R0013",
    /// A constructor leaves a field out.
    MissingField = "R0014",
    /// A field is named twice.
    RepeatedField = "R0015",
    /// Two items have one name.
    DuplicateName = "R0016",
    /// A class, set, program or file depends on itself.
    Cycle = "R0017",
    /// No plan can match the pattern.
    NeverMatches = "R0018",
    /// A result contradicts the rule's kind.
    WrongKind = "R0019",
    /// An unguarded rewrite matches its own result.
    EndlessRewrite = "R0020",
    /// A file or an import cannot be found or read.
    MissingFile = "R0021",
    /// A Rust item is missing, or its type does not fit.
    WrongFunction = "R0022",
    /// The parts of a declaration do not fit together.
    BadDeclaration = "R0023",
    /// An attribute, match order or driver is unknown or out of place.
    BadOption = "R0024",
    /// `..` cannot stand here.
    MisplacedRest = "R0025",
    /// A trait is given a value that it does not take, or lacks one that it needs.
    TraitValue = "R0026",
    /// The file is past a stated limit.
    TooLarge = "R0027",
    /// A form is used where the language does not allow it.
    Misplaced = "R0028",
    /// A binding is never used.
    UnusedBinding = "R0101" allow "unused_binding",
    /// An earlier rule of the same Hep step always fires first.
    ShadowedRule = "R0102" allow "shadowed_rule",
    /// Unguarded rewrites undo each other.
    RewriteCycle = "R0103" allow "rewrite_cycle",
    /// No rule of a Volcano program leads from a logical operator to a physical one.
    NoImplementation = "R0104" allow "no_implementation",
}

/// An error or a warning about one place in a file.
#[derive(Clone, Debug)]
pub struct Diagnostic {
    pub(crate) code: Code,
    pub(crate) span: Span,
    message: String,
    related: Vec<(Source, Span, String)>,
    help: Option<String>,
}

impl Diagnostic {
    pub(crate) fn new(code: Code, span: Span, message: impl Into<String>) -> Self {
        Diagnostic {
            code,
            span,
            message: message.into(),
            related: Vec::new(),
            help: None,
        }
    }

    pub(crate) fn help(mut self, help: impl Into<String>) -> Self {
        self.help = Some(help.into());
        self
    }

    pub(crate) fn related(mut self, source: &Source, span: Span, label: impl Into<String>) -> Self {
        self.related.push((source.clone(), span, label.into()));
        self
    }

    /// The kind of mistake.
    pub fn code(&self) -> Code {
        self.code
    }

    /// Whether this stops the file from compiling.
    pub fn is_error(&self) -> bool {
        self.code.lint().is_none()
    }

    /// Where the mistake is.
    pub fn span(&self) -> Span {
        self.span
    }

    /// The code, message, related places and advice, for a reader who is already shown the place.
    pub fn summary(&self) -> String {
        let mut text = self.title();
        for (source, span, label) in &self.related {
            text += &format!(
                "\nnote: {label}, at {}:{}",
                source.path(),
                source.line(span.start)
            );
        }
        text + &self
            .help
            .as_ref()
            .map_or(String::new(), |help| format!("\nhelp: {help}"))
    }

    /// The message with snippets of `source`, the file that it is about. It starts with the code:
    /// whoever prints it puts `error: ` or `warning: ` in front.
    pub fn render(&self, source: &Source) -> String {
        let snippet = |source, span, kind: AnnotationKind, label: Option<String>| {
            let lines = Source::lines_around(source, span);
            let range = span.start - lines.start..span.end - lines.start;
            Snippet::source(&source.text()[lines.range()])
                .path(source.path())
                .line_start(source.line(span.start))
                .annotation(kind.span(range).label(label))
        };
        let related = self.related.iter().map(|(source, span, label)| {
            snippet(source, *span, AnnotationKind::Context, Some(label.clone()))
        });
        let report = (Level::ERROR.no_name().primary_title(self.title()))
            .element(snippet(source, self.span, AnnotationKind::Primary, None))
            .elements(related)
            .elements(self.help.iter().map(|help| Level::HELP.message(help)));
        Renderer::plain().render(&[report])
    }

    fn title(&self) -> String {
        format!("[{}] {}", self.code.as_str(), self.message)
    }
}

/// The candidate that `name` is most likely a misspelling of.
pub(crate) fn closest<'a>(
    name: &str,
    candidates: impl IntoIterator<Item = &'a str>,
) -> Option<&'a str> {
    let (lowercase, limit) = (name.to_lowercase(), (name.len() / 3).clamp(1, 4));
    let near = candidates
        .into_iter()
        .filter(|other| other.len().abs_diff(name.len()) <= limit);
    let (distance, best) = near
        .map(|other| {
            (
                strsim::osa_distance(&lowercase, &other.to_lowercase()),
                other,
            )
        })
        .min()?;
    (distance <= limit && distance < name.len()).then_some(best)
}

/// `a, b or c`.
pub(crate) fn one_of(words: &[String]) -> String {
    match words {
        [most @ .., last] if !most.is_empty() => format!("{} or {last}", most.join(", ")),
        _ => words.concat(),
    }
}

/// `` `a`, `b` ``.
pub(crate) fn quoted<'a>(names: impl IntoIterator<Item = &'a str>) -> String {
    names
        .into_iter()
        .map(|name| format!("`{name}`"))
        .collect::<Vec<_>>()
        .join(", ")
}

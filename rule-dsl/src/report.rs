//! The outcome of checking one file, as tools print it.

use std::fmt;

use crate::diagnostic::{Code, Diagnostic};
use crate::model::{Declared, Model, Operand, Position, Rule, entry_points, solve_order};
use crate::{Module, Source, compile};

/// A checked file. Its `Display` is every error and warning, with snippets.
#[derive(Debug)]
pub struct Report {
    pub(crate) model: Model,
}

impl Report {
    /// Checks a text by itself. To follow its imports, use a `Workspace`.
    pub fn of(source: Source) -> Report {
        Report::unlinked(Module::parse(source), "it is checked by itself")
    }

    /// Checks a module whose imports cannot be followed, for the reason given.
    pub(crate) fn unlinked(mut module: Module, why: &str) -> Report {
        let message = format!("cannot find what this file imports: {why}");
        module.links = module.imports().map(|_| None).collect();
        let error = module
            .imports()
            .next()
            .map(|import| Diagnostic::new(Code::MissingFile, import.path.span, message));
        module.errors.extend(error);
        Report {
            model: compile(vec![module]),
        }
    }

    /// The text that the diagnostics are about.
    pub fn source(&self) -> &Source {
        &self.model.modules[self.model.root()].source
    }

    /// Errors and warnings, in source order.
    pub fn diagnostics(&self) -> &[Diagnostic] {
        &self.model.diagnostics
    }

    /// Whether the file would fail to compile.
    pub fn has_errors(&self) -> bool {
        self.diagnostics().iter().any(Diagnostic::is_error)
    }

    #[doc(hidden)]
    pub fn model(&self) -> &Model {
        &self.model
    }

    /// What each rule compiles to: its operand tree, solve orders and entry points.
    pub fn operands(&self) -> String {
        let own = self
            .model
            .rules
            .iter()
            .filter(|rule| rule.module == self.model.root() && !rule.cases.is_empty());
        own.map(|rule| self.listing(rule).join("\n") + "\n")
            .collect::<Vec<_>>()
            .join("\n")
    }

    fn listing(&self, rule: &Declared<Rule>) -> Vec<String> {
        let (model, source, operands) = (&self.model, self.source(), &rule.operands);
        let mut lines = vec![format!(
            "{} {} ({}:{})",
            rule.kind.keyword(),
            rule.name.text,
            source.path(),
            source.line(rule.span.start)
        )];
        if let Some(needs) = rule.cases[0].needs {
            lines.push(format!(
                "  no operands: entered where an input lacks {}",
                model[needs].name.text
            ));
            return lines;
        }
        if let Some(root) = rule.scalar_root() {
            lines.push(format!(
                "  no operands: matches expressions directly, from {}",
                model[root].name.text
            ));
            return lines;
        }
        lines.push("  operands".to_owned());
        lines.extend(
            (0..operands.len()).map(|number| format!("    {}", describe(operands, number))),
        );
        lines.push("  solve orders".to_owned());
        for entry in 0..operands.len() {
            let order = solve_order(operands, entry);
            let steps: String = order
                .windows(2)
                .map(|pair| if pair[1] < pair[0] { " ^" } else { " v" })
                .collect();
            lines.push(
                format!("    from {entry}: {}  {steps}", numbers(&order))
                    .trim_end()
                    .to_owned(),
            );
        }
        lines.push("  entry points".to_owned());
        let entries = entry_points(operands).into_iter();
        lines.extend(entries.map(|(class, operands)| {
            format!("    {}: {}", model[class].name.text, numbers(&operands))
        }));
        let subsets: Vec<usize> = (0..operands.len())
            .filter(|&number| operands[number].classes.is_empty())
            .collect();
        lines.extend(
            (!subsets.is_empty()).then(|| format!("    a new subset: {}", numbers(&subsets))),
        );
        lines
    }
}

fn numbers(operands: &[usize]) -> String {
    operands
        .iter()
        .map(usize::to_string)
        .collect::<Vec<_>>()
        .join(" ")
}

fn describe(operands: &[Operand], number: usize) -> String {
    let depth = std::iter::successors(operands[number].parent, |&(parent, _)| {
        operands[parent].parent
    })
    .count();
    let place = match operands[number].parent.map(|(_, position)| position) {
        None => String::new(),
        Some(Position::At(at)) => format!(", at input {at}"),
        Some(Position::FromEnd(0)) => ", at the last input".to_owned(),
        Some(Position::FromEnd(back)) => format!(", {back} before the last input"),
        Some(Position::Between {
            before: 0,
            after: 0,
        }) => ", at any input".to_owned(),
        Some(Position::Between { before, after }) => {
            format!(", at any input but the first {before} and the last {after}")
        }
    };
    format!(
        "{}#{number} {}{place}",
        "  ".repeat(depth),
        operands[number].text
    )
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.diagnostics().iter().try_for_each(|diagnostic| {
            let level = if diagnostic.is_error() {
                "error"
            } else {
                "warning"
            };
            write!(f, "{level}: {}\n\n", diagnostic.render(self.source()))
        })
    }
}

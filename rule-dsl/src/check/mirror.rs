//! One text for both orders of the inputs: `either` and `by_order` are resolved on the syntax tree.
//!
//! In an expression the two words could name helpers, so they are special only in a rule that has
//! two names or uses one of them in a pattern.

use super::Checker;
use super::rule::patterns;
use crate::Span;
use crate::ast::{ClauseKind, Expr, ExprKind, List, Path, Pattern, PatternKind, Rule, Suffix};
use crate::diagnostic::Code;

const EITHER: &str = "either";
const BY_ORDER: &str = "by_order";

/// A pattern or an expression.
trait Tree: Sized {
    /// The arguments, if this is `word(...)`.
    fn call_of(&mut self, word: &str) -> Option<&mut List<Self>>;

    fn orient_children(&mut self, order: &mut Order);
}

struct Order {
    is_mirrored: bool,
    /// Whether the text depends on the order.
    matters: bool,
    mistakes: Vec<(Span, String)>,
}

impl Order {
    /// The two arguments of `word(a, b)`, swapped in the mirrored order.
    fn pair<T: Tree>(&mut self, tree: &mut T, word: &str) -> Option<Vec<T>> {
        let arguments = tree.call_of(word)?;
        self.matters = true;
        if arguments.items.len() != 2 {
            self.mistakes.push((
                arguments.span,
                format!("`{word}` takes exactly two arguments"),
            ));
            return None;
        }
        let mut pair = std::mem::take(&mut arguments.items);
        pair.rotate_left(usize::from(self.is_mirrored));
        Some(pair)
    }

    fn one<T: Tree>(&mut self, tree: &mut T) {
        while let Some(mut pair) = self.pair(tree, BY_ORDER) {
            *tree = pair.swap_remove(0);
        }
        if let Some(arguments) = tree.call_of(EITHER).filter(|list| list.items.len() == 2) {
            let message =
                "`either` stands for two things, so it belongs among inputs, arguments or elements";
            self.mistakes.push((arguments.span, message.to_owned()));
        }
        tree.orient_children(self);
    }

    fn rule(&mut self, rule: &mut Rule) {
        let context = rule.context.iter_mut().map(|context| &mut context.pattern);
        let needed = rule.needs.iter_mut().flat_map(|needs| &mut needs.value);
        context
            .chain(needed)
            .chain([&mut rule.pattern])
            .for_each(|pattern| self.one(pattern));
        for clause in &mut rule.clauses {
            match &mut clause.kind {
                ClauseKind::If(condition) => self.one(condition),
                ClauseKind::Let(pattern, value) | ClauseKind::For(pattern, value) => {
                    self.one(pattern);
                    self.one(value);
                }
            }
        }
        rule.results.iter_mut().for_each(|result| self.one(result));
        rule.arms.iter_mut().for_each(|arm| self.rule(arm));
    }

    fn list<T: Tree>(&mut self, trees: &mut Vec<T>) {
        for mut tree in std::mem::take(trees) {
            trees.extend(self.pair(&mut tree, EITHER).unwrap_or_else(|| vec![tree]));
        }
        trees.iter_mut().for_each(|tree| self.one(tree));
    }
}

fn is_word(path: &Path, word: &str) -> bool {
    path.single().is_some_and(|name| name.text == word)
}

impl Tree for Pattern {
    fn call_of(&mut self, word: &str) -> Option<&mut List<Self>> {
        match &mut self.kind {
            PatternKind::Named {
                path,
                inputs,
                fields,
            } if is_word(path, word) && fields.is_empty() => inputs.as_mut(),
            _ => None,
        }
    }

    fn orient_children(&mut self, order: &mut Order) {
        match &mut self.kind {
            PatternKind::List(all) | PatternKind::Tuple(all) => order.list(all),
            PatternKind::Named { inputs, fields, .. } => {
                inputs
                    .iter_mut()
                    .for_each(|inputs| order.list(&mut inputs.items));
                fields.iter_mut().for_each(|(_, field)| order.one(field));
            }
            _ => self
                .children_mut()
                .into_iter()
                .for_each(|child| order.one(child)),
        }
    }
}

impl Tree for Expr {
    fn call_of(&mut self, word: &str) -> Option<&mut List<Self>> {
        match &mut self.kind {
            ExprKind::Named {
                path,
                arguments,
                fields: None,
            } if is_word(path, word) => arguments.as_mut(),
            _ => None,
        }
    }

    fn orient_children(&mut self, order: &mut Order) {
        match &mut self.kind {
            ExprKind::Wildcard | ExprKind::Literal(_) | ExprKind::Splice(None) => {}
            ExprKind::List(all) | ExprKind::Tuple(all) => order.list(all),
            ExprKind::Not(inner) | ExprKind::Negate(inner) | ExprKind::Splice(Some(inner)) => {
                order.one(&mut **inner)
            }
            ExprKind::If(branches, last) => {
                for (condition, value) in branches {
                    order.one(condition);
                    order.one(value);
                }
                order.one(&mut **last);
            }
            ExprKind::Infix(first, others) => {
                order.one(&mut **first);
                others.iter_mut().for_each(|(_, other)| order.one(other));
            }
            ExprKind::Suffixed(base, suffixes) => {
                order.one(&mut **base);
                for suffix in suffixes {
                    if let Suffix::Method(_, arguments) = suffix {
                        order.list(arguments);
                    }
                }
            }
            ExprKind::As(plan, requests) => {
                order.one(&mut **plan);
                let values = requests.iter_mut().flat_map(|request| &mut request.value);
                values.for_each(|value| order.one(value));
            }
            ExprKind::Named {
                arguments, fields, ..
            } => {
                arguments
                    .iter_mut()
                    .for_each(|arguments| order.list(&mut arguments.items));
                let values = fields.iter_mut().flat_map(|fields| &mut fields.values);
                values.for_each(|(_, value)| order.one(value));
            }
        }
    }
}

fn depends_on_order(pattern: &Pattern) -> bool {
    matches!(&pattern.kind, PatternKind::Named { path, inputs: Some(_), .. } if is_word(path, EITHER) || is_word(path, BY_ORDER))
        || pattern.children().into_iter().any(depends_on_order)
}

impl Checker<'_> {
    /// The rule in the order in which it is written, then mirrored if it has two orders.
    pub(super) fn orders(&mut self, source: &Rule) -> Vec<Rule> {
        if source.second_name.is_none()
            && !source.all_arms().flat_map(patterns).any(depends_on_order)
        {
            return vec![source.clone()];
        }
        let oriented = |is_mirrored| {
            let mut order = Order {
                is_mirrored,
                matters: false,
                mistakes: Vec::new(),
            };
            let mut rule = source.clone();
            order.rule(&mut rule);
            if let Some(name) = source.second_name.as_ref().filter(|_| !order.matters) {
                let message =
                    "a second name is for the mirrored order, but this rule has no `either`";
                order.mistakes.push((name.span, message.to_owned()));
            }
            for (span, message) in order.mistakes {
                self.error(Code::Misplaced, span, message);
            }
            rule
        };
        [false, true].map(oriented).into()
    }
}

//! pest's pairs to the syntax tree.

mod expr;
mod pattern;

use super::Rule as R;
use super::ast::*;
use crate::Span;
use expr::expr;
use pattern::{pattern, trait_test};

type Pair<'a> = pest::iterators::Pair<'a, R>;

/// The children of a pair, taken by the rule that matched them.
struct Parts<'a> {
    pairs: Vec<Pair<'a>>,
    span: Span,
}

impl<'a> Parts<'a> {
    fn of(pair: Pair<'a>) -> Self {
        let span = span(&pair);
        Parts {
            pairs: pair.into_inner().collect(),
            span,
        }
    }

    fn take(&mut self, rule: R) -> Option<Pair<'a>> {
        let at = self.pairs.iter().position(|pair| pair.as_rule() == rule)?;
        Some(self.pairs.remove(at))
    }

    fn expect(&mut self, rule: R) -> Pair<'a> {
        self.take(rule).expect("the grammar requires this part")
    }

    fn all<T>(&mut self, rule: R, build: impl FnMut(Pair<'a>) -> T) -> Vec<T> {
        self.pairs
            .extract_if(.., |pair| pair.as_rule() == rule)
            .map(build)
            .collect()
    }

    fn name(&mut self) -> Name {
        name(self.expect(R::name))
    }

    fn doc(&mut self) -> String {
        let lines = self.all(R::doc, |line| {
            let text = line.as_str()["///".len()..].trim_end();
            text.strip_prefix(' ').unwrap_or(text)
        });
        lines.join("\n")
    }
}

/// A pair that ends in an absent optional part includes the blanks before it. Its span does not.
fn span(pair: &Pair) -> Span {
    let mut last = pair.clone();
    while let Some(child) = last.clone().into_inner().next_back() {
        last = child;
    }
    Span {
        start: pair.as_span().start(),
        end: last.as_span().end(),
    }
}

fn name(pair: Pair) -> Name {
    Name {
        text: pair.as_str().to_owned(),
        span: span(&pair),
    }
}

fn path(pair: Pair) -> Path {
    let span = span(&pair);
    let segments = pair.into_inner().filter_map(|part| match part.as_rule() {
        R::colons => None,
        R::root_colons => Some(Name {
            text: String::new(),
            ..name(part)
        }),
        _ => Some(name(part)),
    });
    Path {
        segments: segments.collect(),
        span,
    }
}

fn rust_type(pair: Pair) -> RustType {
    let span = span(&pair);
    let mut text = String::new();
    for token in pair
        .into_inner()
        .flatten()
        .filter(|part| part.clone().into_inner().is_empty())
    {
        text += &match token.as_rule() {
            R::comma | R::semicolon | R::kw_dyn | R::lifetime => format!("{} ", token.as_str()),
            R::plus | R::returns => format!(" {} ", token.as_str()),
            _ => token.as_str().to_owned(),
        };
    }
    Name { text, span }
}

fn list<'a, T>(pair: Pair<'a>, rule: R, build: impl FnMut(Pair<'a>) -> T) -> List<T> {
    let mut parts = Parts::of(pair);
    List {
        items: parts.all(rule, build),
        span: parts.span,
    }
}

fn attribute(pair: Pair) -> Attribute {
    let mut parts = Parts::of(pair);
    Attribute {
        name: parts.name(),
        arguments: parts.all(R::name, name),
        span: parts.span,
    }
}

pub(super) fn item(pair: Pair) -> Item {
    let mut parts = Parts::of(pair);
    let doc = parts.doc();
    let attributes = parts.all(R::attribute, attribute);
    let body = parts.pairs.remove(0);
    let kind = body.as_rule();
    let mut body = Parts::of(body);
    let kind = match kind {
        R::import => ItemKind::Import(Import {
            path: path(body.expect(R::path)),
            alias: body.take(R::name).map(name),
        }),
        R::enumeration => ItemKind::Enum(Enum {
            name: body.name(),
            is_extern: body.take(R::kw_extern).is_some(),
            variants: body.all(R::variant, |pair| {
                let mut parts = Parts::of(pair);
                Variant {
                    doc: parts.doc(),
                    name: parts.name(),
                }
            }),
        }),
        R::convention | R::trait_decl => ItemKind::Trait(Trait {
            name: body.name(),
            is_convention: kind == R::convention,
            value: body.take(R::rust_type).map(rust_type),
        }),
        R::operator => ItemKind::Operator(operator(body)),
        R::set => ItemKind::Set(set(body)),
        R::program => ItemKind::Program(Program {
            name: body.name(),
            steps: steps(&mut body),
        }),
        _ => ItemKind::Rule(Box::new(rule(body))),
    };
    Item {
        doc,
        attributes,
        kind,
        span: parts.span,
    }
}

fn operator(mut parts: Parts) -> Operator {
    let input = |pair| {
        let mut parts = Parts::of(pair);
        Input {
            name: parts.name(),
            is_rest: parts.take(R::dots).is_some(),
        }
    };
    let field = |pair| {
        let mut parts = Parts::of(pair);
        Field {
            doc: parts.doc(),
            name: parts.name(),
            ty: rust_type(parts.expect(R::rust_type)),
            attribute: parts.take(R::attribute).map(attribute),
            default: parts
                .take(R::field_default)
                .map(|pair| expr(Parts::of(pair).expect(R::expr))),
        }
    };
    Operator {
        transparent: parts.take(R::kw_transparent).map(|pair| span(&pair)),
        kind: match parts.expect(R::class_kind).as_str() {
            "logical" => ClassKind::Logical,
            "physical" => ClassKind::Physical,
            "abstract" => ClassKind::Abstract,
            _ => ClassKind::Scalar,
        },
        name: parts.name(),
        inputs: parts
            .take(R::input_decls)
            .map(|pair| list(pair, R::input_decl, input)),
        parent: parts.take(R::parent).map(|pair| Parts::of(pair).name()),
        home: parts.take(R::home).map(Parts::of).map(|mut home| Home {
            path: path(home.expect(R::path)),
            field: home.take(R::name).map(name),
        }),
        passes: parts
            .take(R::passes)
            .map_or(vec![], |pair| list(pair, R::name, name).items),
        fields: parts
            .take(R::field_decls)
            .map_or(vec![], |pair| list(pair, R::field_decl, field).items),
    }
}

fn rule(mut parts: Parts) -> Rule {
    let inner = parts
        .pairs
        .iter()
        .flat_map(|part| std::iter::once(part.clone()).chain(part.clone().into_inner().flatten()));
    let fields = inner
        .clone()
        .filter(|part| part.as_rule() == R::field_pattern);
    let field_spans = fields
        .map(Parts::of)
        .filter_map(|mut field| Some(span(&field.take(R::name)?).to(field.span)));
    let marks = inner.filter_map(|owner| {
        let first = owner.clone().into_inner().next()?;
        (first.as_rule() == R::attribute).then(|| (attribute(first), span(&owner)))
    });
    Rule {
        marks: marks.collect(),
        field_spans: field_spans.collect(),
        second_name: parts
            .take(R::second_name)
            .map(|pair| Parts::of(pair).name()),
        context: parts
            .take(R::context)
            .map(Parts::of)
            .map(|mut parts| Context {
                pattern: pattern(parts.expect(R::pattern)),
                is_condition: parts.take(R::kw_condition).is_some(),
            }),
        kind: match parts.take(R::rule_kind).map(|pair| pair.as_str()) {
            Some("explore") => RuleKind::Explore,
            Some("implement") => RuleKind::Implement,
            Some("enforce") => RuleKind::Enforce,
            _ => RuleKind::Rewrite,
        },
        name: parts.take(R::name).map(name),
        pattern: pattern(parts.expect(R::pattern)),
        needs: parts
            .take(R::needs)
            .map(|pair| trait_test(Parts::of(pair).expect(R::trait_test))),
        results: parts.all(R::expr, expr),
        arms: parts.all(R::arm, |pair| rule(Parts::of(pair))),
        span: parts.span,
        clauses: parts.pairs.into_iter().filter_map(clause).collect(),
    }
}

fn clause(pair: Pair) -> Option<Clause> {
    let rule = pair.as_rule();
    let mut parts = Parts::of(pair);
    let value = expr(parts.take(R::expr)?);
    let kind = match rule {
        R::let_clause => ClauseKind::Let(pattern(parts.expect(R::pattern)), value),
        R::for_clause => ClauseKind::For(pattern(parts.expect(R::pattern)), value),
        _ => ClauseKind::If(value),
    };
    Some(Clause {
        kind,
        span: parts.span,
    })
}

fn set(mut parts: Parts) -> Set {
    Set {
        name: parts.name(),
        members: members(&mut parts),
    }
}

fn members(owner: &mut Parts) -> Vec<Member> {
    let member = |pair: Pair| match pair.as_rule() {
        R::name | R::kw_self => Some(Member::Name(name(pair))),
        R::without => pair.into_inner().next_back().map(name).map(Member::Without),
        R::block => {
            let mut parts = Parts::of(pair);
            let keyword = name(parts.expect(R::block_kind));
            Some(Member::Block {
                keyword,
                members: members(&mut parts),
            })
        }
        _ => None,
    };
    owner
        .expect(R::members)
        .into_inner()
        .filter_map(member)
        .collect()
}

fn steps(owner: &mut Parts) -> Vec<Step> {
    owner
        .expect(R::steps)
        .into_inner()
        .filter_map(step)
        .collect()
}

fn step(pair: Pair) -> Option<Step> {
    let rule = pair.as_rule();
    let mut parts = Parts::of(pair);
    let span = parts.span;
    let kind = match rule {
        R::hep => StepKind::Hep {
            order: parts.take(R::name).map(name),
            limit: parts.take(R::number).map(name),
            scope: parts.take(R::hep_scope).map(name),
            members: members(&mut parts),
        },
        R::volcano => StepKind::Volcano {
            driver: parts.take(R::name).map(name),
            members: members(&mut parts),
        },
        R::pass => StepKind::Pass {
            function: path(parts.expect(R::path)),
            attribute: parts.take(R::attribute).map(attribute),
        },
        R::repeat => StepKind::Repeat(steps(&mut parts)),
        R::include => StepKind::Include(parts.name()),
        R::extend => StepKind::Extend(set(parts)),
        R::without => StepKind::Without(name(parts.pairs.pop()?)),
        _ => return None,
    };
    Some(Step { kind, span })
}

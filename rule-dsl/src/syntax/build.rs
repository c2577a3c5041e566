//! pest's pairs to the syntax tree.

use super::Rule as R;
use super::ast::*;
use crate::Span;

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
        _ => ItemKind::Rule(rule(body)),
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
    Rule {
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
        span: parts.span,
        clauses: parts.pairs.into_iter().filter_map(clause).collect(),
    }
}

fn clause(pair: Pair) -> Option<Clause> {
    let rule = pair.as_rule();
    let mut parts = Parts::of(pair);
    let value = expr(parts.take(R::expr)?);
    let kind = match (rule, parts.take(R::comparison)) {
        (R::let_clause, _) => ClauseKind::Let(pattern(parts.expect(R::pattern)), value),
        (R::for_clause, _) => ClauseKind::For(pattern(parts.expect(R::pattern)), value),
        (_, None) => ClauseKind::If(value),
        (_, Some(sign)) => ClauseKind::Compare {
            left: value,
            right: expr(parts.expect(R::expr)),
            equal: sign.as_str() == "==",
        },
    };
    Some(Clause {
        kind,
        span: parts.span,
    })
}

fn trait_test(pair: Pair) -> TraitUse<Pattern> {
    let mut parts = Parts::of(pair);
    TraitUse {
        name: parts.name(),
        value: parts.take(R::pattern).map(pattern),
    }
}

fn pattern(pair: Pair) -> Pattern {
    let List { mut items, span } = list(pair, R::alternative, alternative);
    match items.len() {
        1 => items.remove(0),
        _ => Pattern {
            kind: PatternKind::Or(items),
            span,
        },
    }
}

fn alternative(pair: Pair) -> Pattern {
    let mut parts = Parts::of(pair);
    let binding = parts.take(R::at).map(|_| parts.name());
    let tests = parts.all(R::trait_test, trait_test);
    let mut pattern = simple_pattern(parts.pairs.remove(0));
    if let Some(name) = binding {
        let span = name.span.to(pattern.span);
        pattern = Pattern {
            kind: PatternKind::At(name, Box::new(pattern)),
            span,
        };
    }
    if !tests.is_empty() {
        pattern = Pattern {
            kind: PatternKind::Has(Box::new(pattern), tests),
            span: parts.span,
        };
    }
    pattern
}

fn simple_pattern(pair: Pair) -> Pattern {
    let (rule, text) = (pair.as_rule(), pair.as_str());
    let mut parts = Parts::of(pair);
    let kind = match rule {
        R::wildcard => PatternKind::Wildcard,
        R::literal => PatternKind::Literal(text.to_owned()),
        R::empty_list => PatternKind::Empty,
        R::rest => PatternKind::Rest(parts.take(R::name).map(name)),
        R::pattern_list => match parts.all(R::pattern, pattern) {
            mut items if items.len() == 1 => return items.remove(0),
            items => PatternKind::Tuple(items),
        },
        _ => {
            let path = path(parts.expect(R::path));
            let inputs = parts
                .take(R::pattern_list)
                .map(|pair| list(pair, R::pattern, pattern));
            let fields = parts
                .take(R::field_patterns)
                .map(|pair| list(pair, R::field_pattern, field_pattern));
            match (path.single(), inputs, fields) {
                (Some(name), None, None) if !name.is_capitalised() => {
                    PatternKind::Binding(name.clone())
                }
                (_, inputs, fields) => {
                    let fields = fields
                        .into_iter()
                        .flat_map(|list| list.items)
                        .flatten()
                        .collect();
                    PatternKind::Named {
                        path,
                        inputs,
                        fields,
                    }
                }
            }
        }
    };
    Pattern {
        kind,
        span: parts.span,
    }
}

/// `None` for `..`, which says nothing: fields may always be left out of a pattern.
fn field_pattern(pair: Pair) -> Option<(Name, Pattern)> {
    let mut parts = Parts::of(pair);
    let field = name(parts.take(R::name)?);
    let shorthand = || Pattern {
        kind: PatternKind::Binding(field.clone()),
        span: field.span,
    };
    let pattern = parts.take(R::pattern).map_or_else(shorthand, pattern);
    Some((field, pattern))
}

fn expr(pair: Pair) -> Expr {
    let mut parts = Parts::of(pair);
    let negated = parts.take(R::bang).is_some();
    let mut value = simple_expr(parts.pairs.remove(0));
    let mut span = value.span;
    let suffixes = parts.all(R::suffix, |pair| {
        let mut parts = Parts::of(pair);
        span = span.to(parts.span);
        match (parts.take(R::name).map(name), parts.take(R::open_paren)) {
            (None, _) => Suffix::Try,
            (Some(field), None) => Suffix::Field(field),
            (Some(method), Some(_)) => Suffix::Method(method),
        }
    });
    if !suffixes.is_empty() {
        value = Expr {
            kind: ExprKind::Suffixed(Box::new(value), suffixes),
            span,
        };
    }
    let requests = parts.all(R::request, |pair| {
        let mut parts = Parts::of(pair);
        TraitUse {
            name: parts.name(),
            value: parts.take(R::expr).map(expr),
        }
    });
    if !requests.is_empty() {
        value = Expr {
            kind: ExprKind::As(Box::new(value), requests),
            span: parts.span,
        };
    }
    if negated {
        value = Expr {
            kind: ExprKind::Not(Box::new(value)),
            span: parts.span,
        };
    }
    value
}

fn simple_expr(pair: Pair) -> Expr {
    let (rule, text) = (pair.as_rule(), pair.as_str());
    let mut parts = Parts::of(pair);
    let kind = match rule {
        R::wildcard => ExprKind::Wildcard,
        R::literal => ExprKind::Literal(text.to_owned()),
        R::list => ExprKind::List(parts.all(R::expr, expr)),
        R::arguments => match parts.all(R::argument, argument) {
            mut items if items.len() == 1 => return items.remove(0),
            items => ExprKind::Tuple(items),
        },
        _ => ExprKind::Named {
            path: path(parts.expect(R::path)),
            arguments: parts
                .take(R::arguments)
                .map(|pair| list(pair, R::argument, argument)),
            fields: parts.take(R::field_values).map(field_values),
        },
    };
    Expr {
        kind,
        span: parts.span,
    }
}

fn argument(pair: Pair) -> Expr {
    let mut parts = Parts::of(pair);
    match (parts.take(R::expr).map(expr), parts.take(R::dots)) {
        (Some(value), None) => value,
        (value, _) => Expr {
            kind: ExprKind::Splice(value.map(Box::new)),
            span: parts.span,
        },
    }
}

fn field_values(pair: Pair) -> FieldValues {
    let mut fields = FieldValues {
        values: Vec::new(),
        bases: Vec::new(),
    };
    for mut parts in list(pair, R::field_value, Parts::of).items {
        let field = parts.name();
        if parts.take(R::dots).is_some() {
            fields.bases.push(field);
            continue;
        }
        let value = parts.take(R::expr).map(expr).unwrap_or_else(|| {
            let path = Path {
                segments: vec![field.clone()],
                span: field.span,
            };
            Expr {
                kind: ExprKind::Named {
                    path,
                    arguments: None,
                    fields: None,
                },
                span: field.span,
            }
        });
        fields.values.push((field, value));
    }
    fields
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

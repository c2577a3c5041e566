//! What may be typed at the cursor. The item there is usually unfinished and has no syntax tree, so
//! this reads the words before the cursor.

use rule_dsl::__private::model::{ClassId, Model, ProgramId, RuleId, SetId, Symbol, TraitId};

pub fn candidates(model: &Model, cursor: usize) -> Vec<Symbol> {
    let words = words_before(model, cursor);
    let classes = || (0..model.classes.len()).map(ClassId).map(Symbol::Class);
    match words.last().copied() {
        _ if wants_trait(&words) => {
            return (0..model.traits.len())
                .map(TraitId)
                .map(Symbol::Trait)
                .collect();
        }
        Some("include") => {
            return (0..model.programs.len())
                .map(ProgramId)
                .map(Symbol::Program)
                .collect();
        }
        _ => {}
    }
    let Some(open) = enclosing(&words).filter(|&open| words[open] == "{") else {
        return classes().collect();
    };
    let Some(class) = owner(model, &words[..open]) else {
        let declared = (0..model.sets.len())
            .map(SetId)
            .filter(|&set| model[set].name.span.end > 0);
        return (0..model.rules.len())
            .map(RuleId)
            .map(Symbol::Rule)
            .chain(declared.map(Symbol::Set))
            .collect();
    };
    let entries = entries(&words[open + 1..]);
    match entries.last() {
        Some([name, ":", ..]) => match model
            .field(class, name)
            .and_then(|field| model[field].enumeration)
        {
            Some(id) => (0..model[id].variants.len())
                .map(|index| Symbol::Variant(id, index))
                .collect(),
            None => (0..model.classes.len())
                .map(ClassId)
                .filter(|&class| model[class].is_scalar())
                .map(Symbol::Class)
                .collect(),
        },
        _ => {
            let is_given = |name: &str| entries.iter().any(|entry| entry.first() == Some(&name));
            model
                .fields(class)
                .into_iter()
                .filter(|&field| !is_given(&model[field].name.text))
                .map(Symbol::Field)
                .collect()
        }
    }
}

/// After `as`, `has`, `needs` and `passes`, after a `+` that continues them, and after the `in` of a
/// physical operator. The other `+` adds, and the other `in` starts a context or follows `for`.
fn wants_trait(mut words: &[&str]) -> bool {
    while let [before @ .., "+"] = words
        && let Some([before @ .., _]) = head(before)
    {
        words = before;
    }
    match words {
        [.., "as" | "has" | "needs" | "passes"] => true,
        [before @ .., "in"] => matches!(
            head(before),
            Some([.., "physical" | "abstract", _] | [.., "physical" | "abstract", _, ":", _])
        ),
        _ => false,
    }
}

/// `words`, without the parentheses that they end in.
fn head<'w, 'a>(words: &'w [&'a str]) -> Option<&'w [&'a str]> {
    match words.split_last()? {
        (&")", inside) => Some(&inside[..unclosed(inside)?]),
        _ => Some(words),
    }
}

/// The innermost open bracket that says what may be typed. A list or `by_order` holds what its place does.
fn enclosing(mut words: &[&str]) -> Option<usize> {
    loop {
        let open = unclosed(words)?;
        if !matches!(words[..=open], [.., "["] | [.., "by_order" | "@", "("]) {
            return Some(open);
        }
        words = &words[..open];
    }
}

/// The fields that have been begun inside braces, without their attributes.
fn entries<'w, 'a>(words: &'w [&'a str]) -> Vec<&'w [&'a str]> {
    let mut depth = 0;
    let entries = words.split(|&word| {
        depth +=
            i32::from(matches!(word, "(" | "{" | "[")) - i32::from(matches!(word, ")" | "}" | "]"));
        word == "," && depth == 0
    });
    let unmarked = entries.map(|entry| match entry {
        ["#", "[", _, "]", field @ ..] => field,
        _ => entry,
    });
    unmarked.collect()
}

fn is_word(c: char) -> bool {
    c.is_alphanumeric() || c == '_'
}

/// Names and single signs, without comments and without the name being typed.
fn words_before(model: &Model, cursor: usize) -> Vec<&str> {
    let module = &model.modules[model.root()];
    let text = module.source.text()[..cursor].trim_end_matches(is_word);
    let mut comments = module.file.comments.iter().peekable();
    let (mut words, mut at) = (Vec::new(), 0);
    while let Some(rest) = text.get(at..).filter(|rest| !rest.is_empty()) {
        if let Some(comment) = comments.next_if(|comment| comment.start <= at) {
            at = at.max(comment.end);
        } else if rest.starts_with("///") {
            at += rest.find('\n').unwrap_or(rest.len());
        } else {
            let length = rest
                .find(|c| !is_word(c))
                .unwrap_or(rest.len())
                .max(rest.ceil_char_boundary(1));
            words.extend(Some(rest[..length].trim()).filter(|word| !word.is_empty()));
            at += length;
        }
    }
    words
}

/// The position of the innermost bracket that is still open.
fn unclosed(words: &[&str]) -> Option<usize> {
    let mut depth = 0;
    words.iter().rposition(|word| {
        depth += i32::from(matches!(*word, ")" | "}" | "]"))
            - i32::from(matches!(*word, "(" | "{" | "["));
        depth < 0
    })
}

/// The class whose braces follow `words`: `Join(l, r)`, or `j(l, r)` after `j @ Join`.
fn owner(model: &Model, words: &[&str]) -> Option<ClassId> {
    let head = head(words)?;
    let class = |name: &str| {
        model
            .classes
            .iter()
            .position(|class| class.name.text == name)
            .map(ClassId)
    };
    let name = head.last()?;
    class(name).or_else(|| {
        head.windows(3)
            .rev()
            .find(|three| three[0] == *name && three[1] == "@")
            .and_then(|three| class(three[2]))
    })
}

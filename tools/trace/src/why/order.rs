//! A join order, without the direction of each join.

use std::iter::Peekable;

/// Deeper parentheses are refused.
const MAX_DEPTH: usize = 1024;

/// A join order cannot be priced.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum OrderError {
    /// No joins of the plan were ordered.
    #[error("the plan has no joins to order")]
    NoJoins,
    /// The text is no order.
    #[error("expected names with commas and matching parentheses, as in `a, b, (c, d)`")]
    Syntax,
    /// A name is that of no relation.
    #[error("`{name}` is none of {known}")]
    #[non_exhaustive]
    Unknown {
        /// The name.
        name: String,
        /// The relations.
        known: String,
    },
    /// A relation is left out, or named twice.
    #[error("`{0}` must be named exactly once")]
    NotOnce(String),
    /// An outer join or a subquery does not allow the order.
    #[error("an outer join or a subquery does not allow joining {0}")]
    NotAllowed(String),
}

/// Relations are given by position. Of a pair, the side with the first relation comes first.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) enum Order {
    Relation(usize),
    Pair(Box<[Order; 2]>),
}

impl Order {
    pub fn pair(a: Self, b: Self) -> Self {
        Self::Pair(Box::new(if a.first() < b.first() {
            [a, b]
        } else {
            [b, a]
        }))
    }

    fn first(&self) -> usize {
        match self {
            Self::Relation(at) => *at,
            Self::Pair(sides) => sides[0].first(),
        }
    }

    pub fn relations(&self) -> Vec<usize> {
        match self {
            Self::Relation(at) => vec![*at],
            Self::Pair(sides) => sides.iter().flat_map(Self::relations).collect(),
        }
    }

    /// As it is typed. The larger side comes first, which spares parentheses.
    pub fn spell(&self, names: &[String]) -> String {
        match self {
            Self::Relation(at) => names[*at].clone(),
            Self::Pair(sides) => {
                let mut sides = sides.each_ref();
                sides.sort_by_key(|side| std::cmp::Reverse(side.relations().len()));
                match sides.map(|side| (side, side.spell(names))) {
                    [(_, left), (Self::Relation(_), right)] => format!("{left}, {right}"),
                    [(_, left), (_, right)] => format!("{left}, ({right})"),
                }
            }
        }
    }

    /// The orders in which one subtree has changed places with another near it.
    pub fn neighbours(&self) -> Vec<Self> {
        let Self::Pair(sides) = self else {
            return Vec::new();
        };
        let mut found = Vec::new();
        for (own, other) in [(&sides[0], &sides[1]), (&sides[1], &sides[0])] {
            if let Self::Pair(inner) = own {
                for (near, far) in [(&inner[0], &inner[1]), (&inner[1], &inner[0])] {
                    found.push(Self::pair(
                        Self::pair(other.clone(), near.clone()),
                        far.clone(),
                    ));
                }
            }
            found.extend(
                own.neighbours()
                    .into_iter()
                    .map(|own| Self::pair(own, other.clone())),
            );
        }
        found
    }

    pub fn parse(text: &str, names: &[String]) -> Result<Self, OrderError> {
        let spaced = text.replace('(', ",(,").replace(')', ",),");
        let words = spaced.split(|letter: char| letter == ',' || letter.is_whitespace());
        let words: Vec<_> = words.filter(|word| !word.is_empty()).collect();
        if words.len() > 3 * MAX_DEPTH {
            return Err(OrderError::Syntax);
        }
        let mut words = words.into_iter().peekable();
        let order = Self::sequence(&mut words, names, 0)?;
        let named = order.relations();
        match (0..names.len()).find(|at| named.iter().filter(|own| *own == at).count() != 1) {
            _ if words.next().is_some() => Err(OrderError::Syntax),
            Some(at) => Err(OrderError::NotOnce(names[at].clone())),
            None => Ok(order),
        }
    }

    fn sequence<'a>(
        words: &mut Peekable<impl Iterator<Item = &'a str>>,
        names: &[String],
        depth: usize,
    ) -> Result<Self, OrderError> {
        let mut order = None;
        while let Some(word) = words.next_if(|word| *word != ")") {
            let next = match word {
                "(" if depth == MAX_DEPTH => return Err(OrderError::Syntax),
                "(" => {
                    let inner = Self::sequence(words, names, depth + 1)?;
                    words.next().map(|_| inner).ok_or(OrderError::Syntax)?
                }
                _ => Self::Relation(position(word, names)?),
            };
            order = Some(order.into_iter().fold(next, Self::pair));
        }
        order.ok_or(OrderError::Syntax)
    }
}

fn position(word: &str, names: &[String]) -> Result<usize, OrderError> {
    let found = names
        .iter()
        .position(|name| name.eq_ignore_ascii_case(word));
    found.ok_or_else(|| OrderError::Unknown {
        name: word.to_owned(),
        known: names.join(", "),
    })
}

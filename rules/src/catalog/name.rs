//! How a name finds its table or column.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

/// The item with exactly this name, or else the first that differs only in letter case.
pub fn find_named<T>(items: &[T], name: &str, name_of: impl Fn(&T) -> &str) -> Option<usize> {
    let exact = items.iter().position(|item| name_of(item) == name);
    exact.or_else(|| {
        let folded = |name: &'_ str| name.to_lowercase();
        let wanted = folded(name);
        items
            .iter()
            .position(|item| folded(name_of(item)) == wanted)
    })
}

/// Finds the names of relations, such as `orders` and `audit.orders`, without a look at each.
#[derive(Clone, Debug, Default)]
pub struct NameIndex {
    names: Vec<String>,
    /// The positions of the names, in lower case.
    folded: FxHashMap<String, SmallVec<[usize; 1]>>,
    /// The positions of the names that have a schema, under the rest in lower case.
    unqualified: FxHashMap<String, Vec<usize>>,
}

impl NameIndex {
    /// Adds a name at the next position.
    pub fn push(&mut self, name: String) {
        let (folded, at) = (name.to_lowercase(), self.names.len());
        if let Some((_, rest)) = folded.split_once('.') {
            self.unqualified.entry(rest.into()).or_default().push(at);
        }
        self.folded.entry(folded).or_default().push(at);
        self.names.push(name);
    }

    /// The names, by position.
    pub fn names(&self) -> &[String] {
        &self.names
    }

    /// The position of exactly this name.
    pub fn exact(&self, name: &str) -> Option<usize> {
        let alike = self.folded.get(&name.to_lowercase())?;
        alike.iter().copied().find(|&at| self.names[at] == name)
    }

    /// As [`find_named`].
    pub fn find(&self, name: &str) -> Option<usize> {
        let in_other_case = || self.folded.get(&name.to_lowercase())?.first().copied();
        self.exact(name).or_else(in_other_case)
    }

    /// As [`find`](Self::find), or else the one name that is this one behind a schema. The error
    /// says that there are several.
    pub fn resolve(&self, name: &str) -> Result<Option<usize>, String> {
        if let Some(at) = self.find(name) {
            return Ok(Some(at));
        }
        match self
            .unqualified
            .get(&name.to_lowercase())
            .map(Vec::as_slice)
        {
            Some(&[a, b, ..]) => Err(format!(
                "the name {name} is ambiguous: write {} or {}",
                self.names[a], self.names[b]
            )),
            found => Ok(found.and_then(<[_]>::first).copied()),
        }
    }
}

impl FromIterator<String> for NameIndex {
    fn from_iter<I: IntoIterator<Item = String>>(names: I) -> Self {
        let mut index = Self::default();
        names.into_iter().for_each(|name| index.push(name));
        index
    }
}

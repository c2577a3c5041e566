//! How a name finds its table or column.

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

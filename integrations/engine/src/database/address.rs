//! Locations like `scheme://host`. They may hold passwords, so no error shows one.

use std::collections::BTreeMap;
use std::fmt;
use std::path::Path;
use std::sync::Arc;

use crate::Source;
use crate::error::{Error, Result};

type Opener = Arc<dyn Fn(&str) -> Result<Arc<dyn Source>> + Send + Sync>;

/// The kinds of sources that have been registered.
#[derive(Clone, Default)]
pub(super) struct Schemes(BTreeMap<String, Opener>);

// A panic cannot leave the map half changed, and `OpenOptions` has promised these.
impl std::panic::UnwindSafe for Schemes {}
impl std::panic::RefUnwindSafe for Schemes {}

impl Schemes {
    pub fn add<S: Source>(
        &mut self,
        scheme: &str,
        open: impl Fn(&str) -> Result<S> + Send + Sync + 'static,
    ) {
        let opener: Opener = Arc::new(move |address| Ok(Arc::new(open(address)?)));
        self.0.insert(scheme.to_ascii_lowercase(), opener);
    }

    /// The source at a location, if that is an address.
    pub fn open(&self, location: &Path) -> Option<Result<Arc<dyn Source>>> {
        let address = location.to_str()?.trim();
        let (scheme, _) = address.split_once("://")?;
        // One letter is a drive.
        let is_letter = |next: char| next.is_ascii_alphanumeric() || "+-.".contains(next);
        if scheme.len() < 2 || !scheme.chars().all(is_letter) {
            return None;
        }
        Some(match self.0.get(&scheme.to_ascii_lowercase()) {
            Some(open) => open(address),
            None => Err(Error::source_fault(format_args!(
                "no kind of source is known for {scheme}:// addresses; those known are {self:?}"
            ))),
        })
    }
}

impl fmt::Debug for Schemes {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.0.keys()).finish()
    }
}

/// Whether a location that is no file looks like a misspelt address with a password.
pub(super) fn may_hold_password(location: &Path) -> bool {
    let text = location.to_string_lossy().to_ascii_lowercase();
    text.contains("password=")
        || text
            .rsplit_once('@')
            .is_some_and(|(before, _)| before.contains(':'))
}

/// A message without the rest of the address that it quotes.
pub(super) fn without_addresses(message: &str) -> String {
    let Some((before, rest)) = message.split_once("://") else {
        return message.to_owned();
    };
    let end = rest.rfind('"').or_else(|| rest.rfind('`'));
    format!("{before}://...{}", &rest[end.unwrap_or(rest.len())..])
}

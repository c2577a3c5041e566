//! What `SET` changes and `SHOW` shows.

mod known;

use std::collections::BTreeMap;
use std::rc::Rc;
use std::time::Duration;

use crate::fault::{Fault, Result, state};
use crate::system::SearchPath;
use known::{KNOWN, Known, duration};
pub(crate) use known::{SERVER_VERSION, spell_time};

/// The most bytes in all names and values that a session has set.
const MAX_BYTES: usize = 64 << 10;

/// The settings of a session at one moment. Clones are cheap, and so are savepoints.
#[derive(Clone, Default)]
pub(crate) struct Settings {
    /// What `RESET` goes back to.
    initial: Values,
    /// What is left when the transaction commits.
    lasting: Values,
    current: Values,
}

/// Those that differ from the defaults, by name in lower case.
#[derive(Clone, Default)]
struct Values {
    texts: Rc<BTreeMap<String, String>>,
    search_path: SearchPath,
}

fn known(name: &str) -> Option<&'static Known> {
    KNOWN
        .iter()
        .find(|known| known.name.eq_ignore_ascii_case(name))
}

fn undefined(name: &str) -> Fault {
    Fault::new(
        state::UNDEFINED_OBJECT,
        format!("there is no setting {name}"),
    )
}

/// A setting's name as `SHOW` spells it.
pub(crate) fn spelling(name: &str) -> &str {
    known(name).map_or(name, |known| known.name)
}

impl Settings {
    /// The defaults, with values that need no check.
    pub fn new(given: impl IntoIterator<Item = (&'static str, String)>) -> Self {
        let texts = given
            .into_iter()
            .map(|(name, value)| (name.to_owned(), value));
        let values = Values {
            texts: Rc::new(texts.collect()),
            search_path: SearchPath::default(),
        };
        Self {
            initial: values.clone(),
            lasting: values.clone(),
            current: values,
        }
    }

    pub fn get(&self, name: &str) -> Result<&str> {
        let name = name.to_ascii_lowercase();
        match self.current.texts.get(&name) {
            Some(value) => Ok(value),
            None if name == "transaction_read_only" => self.get("default_transaction_read_only"),
            None => Ok(known(&name).ok_or_else(|| undefined(&name))?.default),
        }
    }

    /// Without a value, it resets. A local value lasts until the transaction ends.
    pub fn set(&mut self, name: &str, value: Option<&str>, is_local: bool) -> Result<()> {
        let name = name.to_ascii_lowercase();
        let value = match (known(&name), value) {
            (Some(known), Some(value)) => Some(known.accept(value)?),
            // As in PostgreSQL, a name with a dot is the client's own.
            (None, _) if !name.contains('.') => return Err(undefined(&name)),
            (_, value) => value.map(str::to_owned),
        };
        let used = self
            .current
            .texts
            .iter()
            .map(|(name, value)| name.len() + value.len());
        if value
            .as_ref()
            .is_some_and(|new| used.sum::<usize>() + name.len() + new.len() > MAX_BYTES)
        {
            let message = format!("the settings are past their limit of {MAX_BYTES} bytes");
            return Err(Fault::new(state::LIMIT_EXCEEDED, message));
        }
        let search_path = (name == "search_path").then(|| match &value {
            Some(list) => SearchPath::parse(list),
            None => self.initial.search_path.clone(),
        });
        let value = value.or_else(|| self.initial.texts.get(&name).cloned());
        let lasts = !is_local && !name.starts_with("transaction_");
        for values in [&mut self.current]
            .into_iter()
            .chain(lasts.then_some(&mut self.lasting))
        {
            let texts = Rc::make_mut(&mut values.texts);
            match value.clone() {
                Some(value) => texts.insert(name.clone(), value),
                None => texts.remove(&name),
            };
            if let Some(path) = &search_path {
                values.search_path = path.clone();
            }
        }
        Ok(())
    }

    /// Makes the present values those that `RESET` goes back to.
    pub fn make_initial(&mut self) {
        self.initial = self.lasting.clone();
    }

    pub fn reset_all(&mut self) {
        (self.lasting, self.current) = (self.initial.clone(), self.initial.clone());
    }

    pub fn commit(&mut self) {
        self.current = self.lasting.clone();
    }

    pub fn search_path(&self) -> &SearchPath {
        &self.current.search_path
    }

    /// A setting that is a time.
    pub fn time(&self, name: &str) -> Duration {
        let text = self.current.texts.get(name);
        text.and_then(|text| duration(text)).unwrap_or_default()
    }

    /// The name and the value of each, except the client's own.
    pub fn all(&self) -> impl Iterator<Item = (&'static str, &str)> {
        KNOWN
            .iter()
            .map(|known| (known.name, self.get(known.name).unwrap_or_default()))
    }

    /// What the protocol has the server tell a client that knows the settings `before`.
    pub fn news(&self, before: Option<&Self>) -> Vec<(&'static str, &str)> {
        if before.is_some_and(|before| Rc::ptr_eq(&before.current.texts, &self.current.texts)) {
            return Vec::new();
        }
        let is_news = |(name, value): &(&str, &str)| {
            known(name).is_some_and(|known| known.is_reported)
                && before.is_none_or(|before| before.get(name) != Ok(value))
        };
        self.all().filter(is_news).collect()
    }
}

//! A new session, with the settings that its client asks for.

use std::cell::RefCell;
use std::collections::HashMap;
use std::sync::Arc;

use pgwire::messages::startup::{Authentication, BackendKeyData, SecretKey};

use super::Session;
use super::prepared::Statements;
use super::transaction::Transaction;
use crate::context::Context;
use crate::fault::{Fault, Result, state};
use crate::links::Link;
use crate::login::Login;
use crate::server::Shared;
use crate::settings::{Settings, spell_time};
use crate::wire::Wire;

impl<'w> Session<'w> {
    pub fn start(
        shared: Arc<Shared>,
        link: Arc<Link>,
        wire: &'w mut Wire,
        mut login: Login,
    ) -> Result<Self> {
        let limits = &shared.limits;
        let context = Context {
            served: shared.served.clone(),
            link: link.clone(),
            settings: RefCell::new(Settings::new([
                ("max_connections", limits.connections.to_string()),
                ("search_path", shared.served.default_search_path()),
                ("session_authorization", login.user.clone()),
                ("statement_timeout", spell_time(limits.statement_time)),
            ])),
            user: login.user,
            database: login.database,
            warnings: RefCell::default(),
        };
        let context = context.enter();
        let options = options(&login.parameters.remove("options").unwrap_or_default())?;
        let mut settings = context.settings.borrow().clone();
        for (name, value) in options.into_iter().chain(login.parameters) {
            match settings.set(&name, Some(&value), false) {
                // JDBC sends its machine's zone unasked. It is told the real one, and reads offsets.
                Err(refusal) if name.eq_ignore_ascii_case("timezone") => {
                    let message = format!("{}, so the session's zone is UTC", refusal.message);
                    context.warn(Fault::new(state::WARNING, message));
                }
                outcome => outcome?,
            }
        }
        settings.make_initial();
        context.settings.replace(settings.clone());

        wire.send(Authentication::Ok)?;
        wire.send(BackendKeyData::new(
            link.process(),
            SecretKey::I32(link.secret),
        ))?;
        let mut session = Self {
            statements: Statements::new(limits),
            shared,
            context,
            wire,
            portals: HashMap::new(),
            transaction: Transaction::new(settings),
            reported: None,
            is_skipping: false,
        };
        session.become_ready()?;
        Ok(session)
    }
}

/// The settings in `-c name=value --name=value`, where a backslash keeps a space.
fn options(text: &str) -> Result<Vec<(String, String)>> {
    let (mut words, mut word, mut characters) =
        (Vec::new(), String::new(), text.chars().chain([' ']));
    while let Some(next) = characters.next() {
        match next {
            '\\' => word.extend(characters.next()),
            _ if next.is_whitespace() => words.push(std::mem::take(&mut word)),
            _ => word.push(next),
        }
    }
    let words = words
        .iter()
        .chain([&word])
        .filter(|word| !["", "-c"].contains(&word.as_str()));
    let assignment = |word: &String| {
        let bare = ["--", "-c"].iter().find_map(|mark| word.strip_prefix(mark));
        let (name, value) = (bare.unwrap_or(word).split_once('='))
            .ok_or_else(|| Fault::unsupported(format!("the option {word}")))?;
        Ok((name.replace('-', "_"), value.to_owned()))
    };
    words.map(assignment).collect()
}

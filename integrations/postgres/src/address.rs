//! Where a server is and how to log in, from a URL and libpq's environment variables.
//!
//! A password that lacks its escapes can end up in any part of a URL, so no error here quotes one.

use std::collections::BTreeMap;
use std::fmt;
use std::path::{Path, PathBuf};
use std::str::FromStr;
use std::time::Duration;

use percent_encoding::percent_decode_str;

/// Each parameter, and the variable that gives its default.
const PARAMETERS: [(&str, &str); 16] = [
    ("host", "PGHOST"),
    ("port", "PGPORT"),
    ("dbname", "PGDATABASE"),
    ("user", "PGUSER"),
    ("password", "PGPASSWORD"),
    ("passfile", "PGPASSFILE"),
    ("sslmode", "PGSSLMODE"),
    ("sslrootcert", "PGSSLROOTCERT"),
    ("sslcert", "PGSSLCERT"),
    ("sslkey", "PGSSLKEY"),
    ("channel_binding", "PGCHANNELBINDING"),
    ("target_session_attrs", "PGTARGETSESSIONATTRS"),
    ("connect_timeout", "PGCONNECT_TIMEOUT"),
    ("application_name", "PGAPPNAME"),
    ("options", "PGOPTIONS"),
    ("max_connections", ""),
];
const DEFAULT_PORT: u16 = 5432;
const DEFAULT_TIMEOUT_SECONDS: u64 = 10;
const DEFAULT_CONNECTIONS: usize = 20;
const ESCAPES: &str =
    "in a name or password, write @ as %40, / as %2F, ? as %3F, & as %26 and % as %25";

/// It has no `Debug`, as it holds the password.
pub(crate) struct Address {
    /// To be tried in turn. One that starts with `/` is the folder of a socket.
    pub hosts: Vec<(String, u16)>,
    pub user: String,
    pub database: String,
    pub timeout: Duration,
    pub max_connections: usize,
    home: Option<PathBuf>,
    parameters: BTreeMap<&'static str, String>,
}

impl Address {
    pub fn parse(url: &str, environment: &dyn Fn(&str) -> Option<String>) -> Result<Self, String> {
        let mut parameters = parameters_of(url)?;
        for (name, variable) in PARAMETERS.into_iter().filter(|own| !own.1.is_empty()) {
            if let Some(value) = environment(variable).filter(|value| !value.is_empty()) {
                parameters.entry(name).or_insert(value);
            }
        }
        if !parameters.contains_key("host") && environment("PGSERVICE").is_some() {
            return Err("PGSERVICE is not supported; give the host".to_owned());
        }
        let user = parameters
            .get("user")
            .cloned()
            .or_else(|| whoami::username().ok());
        let user = user.ok_or("it names no user, and PGUSER is not set")?;
        let seconds = number(&parameters, "connect_timeout")?.unwrap_or(DEFAULT_TIMEOUT_SECONDS);
        const DAY: u64 = 86_400;
        Ok(Self {
            hosts: hosts(&parameters)?,
            database: parameters.get("dbname").unwrap_or(&user).clone(),
            user,
            timeout: Duration::from_secs(if seconds == 0 { DAY } else { seconds.min(DAY) }),
            max_connections: number(&parameters, "max_connections")?
                .unwrap_or(DEFAULT_CONNECTIONS)
                .max(1),
            home: environment("HOME").map(PathBuf::from),
            parameters,
        })
    }

    pub fn get(&self, parameter: &str) -> Option<&str> {
        self.parameters.get(parameter).map(String::as_str)
    }

    /// The file that a parameter names, or else the usual one in the home folder if it is there.
    pub fn file(&self, parameter: &str, usual: &str) -> Option<PathBuf> {
        let in_home = || Some(self.home.as_ref()?.join(usual)).filter(|path| path.exists());
        self.get(parameter).map(PathBuf::from).or_else(in_home)
    }
}

/// `user@host:port/database`.
impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let host = |(host, port): &(String, u16)| match host.contains(':') {
            true => format!("[{host}]:{port}"),
            false => format!("{host}:{port}"),
        };
        let hosts: Vec<_> = self.hosts.iter().map(host).collect();
        write!(f, "{}@{}/{}", self.user, hosts.join(","), self.database)
    }
}

fn parameters_of(url: &str) -> Result<BTreeMap<&'static str, String>, String> {
    let (_, rest) = url
        .split_once("://")
        .ok_or("it must start with postgres://")?;
    let (rest, query) = rest.split_once('?').unwrap_or((rest, ""));
    let (authority, database) = rest.split_once('/').unwrap_or((rest, ""));
    let (login, places) = authority.rsplit_once('@').unwrap_or(("", authority));
    let (user, password) = login.split_once(':').unwrap_or((login, ""));
    if database.contains('@') {
        return Err(format!("it has an @ after a /; {ESCAPES}"));
    }
    let place = |place| match str::rsplit_once(place, ':') {
        Some((host, port)) if !port.ends_with(']') => (host.trim_matches(['[', ']']), port),
        _ => (place.trim_matches(['[', ']']), ""),
    };
    let (hosts, ports): (Vec<_>, Vec<_>) = places.split(',').map(place).unzip();
    let (hosts, ports) = (hosts.join(","), ports.join(","));
    let mut given = vec![
        ("user", user),
        ("password", password),
        ("host", &*hosts),
        (
            "port",
            if ports.chars().all(|next| next == ',') {
                ""
            } else {
                &ports
            },
        ),
        ("dbname", database),
    ];
    for pair in query.split('&').filter(|pair| !pair.is_empty()) {
        let known = pair.split_once('=').and_then(|(name, value)| {
            Some((PARAMETERS.iter().find(|own| own.0 == name)?.0, value))
        });
        let names = || PARAMETERS.map(|own| own.0).join(", ");
        given.push(
            known.ok_or_else(|| format!("it has a parameter other than {}; {ESCAPES}", names()))?,
        );
    }
    // Names are shown in errors.
    if given
        .iter()
        .any(|(name, value)| *name != "password" && value.to_lowercase().contains("password="))
    {
        return Err("its password must come after a ? or an &".to_owned());
    }
    let decoded = |(name, value): (&'static str, &str)| {
        let value = percent_decode_str(value)
            .decode_utf8()
            .ok()
            .filter(|value| !value.contains('\0'));
        Ok((
            name,
            value
                .ok_or(format!("its {name} is not UTF-8 text; {ESCAPES}"))?
                .into_owned(),
        ))
    };
    given
        .into_iter()
        .filter(|(_, value)| !value.is_empty())
        .map(decoded)
        .collect()
}

fn number<T: FromStr>(
    parameters: &BTreeMap<&str, String>,
    name: &str,
) -> Result<Option<T>, String> {
    let parsed = parameters.get(name).map(|text| text.trim().parse());
    parsed
        .transpose()
        .map_err(|_| format!("its {name} is not a number"))
}

fn hosts(parameters: &BTreeMap<&str, String>) -> Result<Vec<(String, u16)>, String> {
    let list = |name| Vec::from_iter(parameters.get(name).map_or("", String::as_str).split(','));
    let (hosts, ports) = (list("host"), list("port"));
    if ports.len() > 1 && ports.len() != hosts.len() {
        return Err("it has more or fewer ports than hosts".to_owned());
    }
    let place = |(host, port): (&&str, &&str)| {
        let port = if port.is_empty() {
            Ok(DEFAULT_PORT)
        } else {
            port.parse()
        };
        let port = port.map_err(|_| format!("its port is not a number up to 65535; {ESCAPES}"))?;
        Ok((
            if host.is_empty() {
                default_host(port)
            } else {
                host
            }
            .to_owned(),
            port,
        ))
    };
    hosts.iter().zip(ports.iter().cycle()).map(place).collect()
}

/// The folders in which builds of libpq look for a socket.
pub(crate) const SOCKET_FOLDERS: [&str; 2] = ["/var/run/postgresql", "/tmp"];

fn default_host<'a>(port: u16) -> &'a str {
    let has_socket = |folder: &&str| Path::new(folder).join(format!(".s.PGSQL.{port}")).exists();
    SOCKET_FOLDERS
        .into_iter()
        .find(has_socket)
        .unwrap_or("localhost")
}

#[cfg(test)]
mod tests {
    use super::Address;

    fn parse(url: &str, variables: &[(&str, &str)]) -> Result<Address, String> {
        let find = |name: &str| Some(variables.iter().find(|own| own.0 == name)?.1.to_owned());
        Address::parse(url, &find)
    }

    #[test]
    fn the_url_comes_before_the_environment() {
        let variables = [
            ("PGHOST", "h"),
            ("PGPORT", "7"),
            ("PGUSER", "u"),
            ("PGPASSWORD", "env"),
        ];
        for (url, shown, password) in [
            ("postgres://", "u@h:7/u", "env"),
            ("postgres:///shop", "u@h:7/shop", "env"),
            ("postgres://ann:p%40%2F@db:1/a%20b", "ann@db:1/a b", "p@/"),
            ("postgres://ann:p@s:s@db", "ann@db:7/ann", "p@s:s"),
            (
                "postgres://[::1],b:2/d?password=x@y",
                "u@[::1]:5432,b:2/d",
                "x@y",
            ),
            ("postgres://%2Frun/d?user=bo", "bo@/run:7/d", "env"),
        ] {
            let address = parse(url, &variables).unwrap();
            assert_eq!(
                (&*address.to_string(), address.get("password")),
                (shown, Some(password))
            );
        }
    }

    #[test]
    fn a_password_without_its_escapes_is_refused_and_not_shown() {
        for (password, cause) in [
            ("se/cret", "an @ after"),
            ("12/cret", "an @ after"),
            ("12?cret", "a parameter other"),
            ("%FFcret", "not UTF-8"),
        ] {
            let error = parse(&format!("postgres://ann:{password}@db/shop"), &[])
                .err()
                .unwrap();
            assert!(error.contains(cause) && !error.contains("cret"), "{error}");
        }
        let error = parse("postgres://ann:secret/shop", &[]).err().unwrap();
        assert!(error.contains("port") && !error.contains("cret"), "{error}");
    }
}

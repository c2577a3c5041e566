//! Passwords from a `.pgpass` file.

use std::path::Path;

use crate::address::{Address, SOCKET_FOLDERS};

/// The password for one of the address's hosts. The error says why the file was not read.
pub(crate) fn password(address: &Address, host: &str, port: u16) -> Result<Option<String>, String> {
    if let Some(password) = address.get("password") {
        return Ok(Some(password.to_owned()));
    }
    let Some(path) = address.file("passfile", ".pgpass") else {
        return Ok(None);
    };
    let text = read(&path).map_err(|cause| format!("{} was not read: {cause}", path.display()))?;
    let host = if SOCKET_FOLDERS.contains(&host) {
        "localhost"
    } else {
        host
    };
    Ok(find(
        &text,
        [host, &port.to_string(), &address.database, &address.user],
    ))
}

fn read(path: &Path) -> std::io::Result<String> {
    #[cfg(unix)]
    if std::os::unix::fs::PermissionsExt::mode(&path.metadata()?.permissions()) & 0o077 != 0 {
        return Err(std::io::Error::other(
            "others have access to it; run chmod 600",
        ));
    }
    Ok(String::from_utf8_lossy(&std::fs::read(path)?).into_owned())
}

/// The password on the first line that is for this host, port, database and user.
fn find(text: &str, wanted: [&str; 4]) -> Option<String> {
    let lines = text.trim_start_matches('\u{feff}').lines();
    lines
        .filter(|line| !line.starts_with('#'))
        .find_map(|line| {
            let mut rest = line;
            for wanted in wanted {
                let (is_any, (value, after)) = (rest.starts_with("*:"), field(rest));
                rest = after.filter(|_| is_any || value == wanted)?;
            }
            Some(field(rest).0)
        })
}

/// The first field without its escapes, and what follows its colon.
fn field(line: &str) -> (String, Option<&str>) {
    let (mut value, mut characters) = (String::new(), line.chars());
    while let Some(next) = characters.next() {
        match next {
            ':' => return (value, Some(characters.as_str())),
            '\\' => value.push(characters.next().unwrap_or('\\')),
            _ => value.push(next),
        }
    }
    (value, None)
}

#[test]
fn the_first_line_that_matches_counts() {
    let text = "\u{feff}db:1:*:ann:a\\:b\\\\\r\n#db:*:*:*:no\n\\*:*:*:*:no\n\\:\\:1:*:*:*:six\ndb:*:shop:*:other\nshort\n";
    assert_eq!(
        find(text, ["db", "1", "shop", "ann"]).as_deref(),
        Some("a:b\\")
    );
    assert_eq!(
        find(text, ["db", "2", "shop", "ann"]).as_deref(),
        Some("other")
    );
    assert_eq!(find(text, ["::1", "2", "x", "y"]).as_deref(), Some("six"));
    assert_eq!(find(text, ["db", "2", "x", "y"]), None);
}

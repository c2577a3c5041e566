//! A client that can send what no driver would.

use std::io::{Read, Write};
use std::net::TcpStream;
use std::time::Duration;

use ruleplan_serve::Listening;

pub struct Raw(pub TcpStream);

impl Raw {
    pub fn open(server: &Listening) -> Self {
        let socket = TcpStream::connect(server.address()).unwrap();
        socket
            .set_read_timeout(Some(Duration::from_secs(120)))
            .unwrap();
        socket.set_nodelay(true).unwrap();
        Self(socket)
    }

    pub fn start(server: &Listening, minor_version: u8, parameters: &str) -> Self {
        let mut raw = Self::open(server);
        let body = [&[0, 3, 0, minor_version], parameters.as_bytes(), &[0]].concat();
        raw.write(&[&(body.len() as u32 + 4).to_be_bytes(), &body[..]].concat());
        raw
    }

    pub fn log_in(server: &Listening) -> Self {
        let mut raw = Self::start(server, 0, "user\0ada\0");
        assert!(raw.answers().ends_with("Z(I)"));
        raw
    }

    pub fn write(&mut self, bytes: &[u8]) {
        self.0.write_all(bytes).unwrap();
    }

    pub fn send(&mut self, kind: u8, body: &[u8]) -> &mut Self {
        self.write(&[&[kind][..], &(body.len() as u32 + 4).to_be_bytes(), body].concat());
        self
    }

    pub fn query(&mut self, sql: &str) -> String {
        self.send(b'Q', format!("{sql}\0").as_bytes()).answers()
    }

    pub fn parse(&mut self, name: &str, sql: &str) -> &mut Self {
        self.send(b'P', format!("{name}\0{sql}\0\0\0").as_bytes())
    }

    /// Without values, and for rows as text.
    pub fn bind(&mut self, portal: &str, statement: &str) -> &mut Self {
        self.send(
            b'B',
            format!("{portal}\0{statement}\0\0\0\0\0\0\0").as_bytes(),
        )
    }

    pub fn execute(&mut self, portal: &str, rows: u32) -> &mut Self {
        self.send(
            b'E',
            &[portal.as_bytes(), &[0], &rows.to_be_bytes()].concat(),
        )
    }

    pub fn sync(&mut self) -> String {
        self.send(b'S', &[]).answers()
    }

    /// The type of the next message, with the gist of some. `None` once the server has closed.
    pub fn answer(&mut self) -> Option<String> {
        let mut header = [0; 5];
        self.0.read_exact(&mut header).ok()?;
        let mut body = vec![0; u32::from_be_bytes(header[1..].try_into().unwrap()) as usize - 4];
        self.0.read_exact(&mut body).ok()?;
        let (kind, text) = (char::from(header[0]), String::from_utf8_lossy(&body));
        Some(match kind {
            'E' | 'N' => format!(
                "{kind}({})",
                text.split('\0').find_map(|field| field.strip_prefix('C'))?
            ),
            'C' | 'Z' | 'S' => {
                format!("{kind}({})", text.trim_end_matches('\0').replace('\0', "="))
            }
            'D' => format!("D({})", String::from_utf8_lossy(&body[6..])),
            _ => kind.to_string(),
        })
    }

    /// The answers until the server is ready or has closed.
    pub fn answers(&mut self) -> String {
        let mut answers: Vec<String> = Vec::new();
        while !answers.last().is_some_and(|last| last.starts_with('Z'))
            && let Some(answer) = self.answer()
        {
            answers.push(answer);
        }
        answers.join(" ")
    }
}

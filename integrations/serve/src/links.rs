//! The open connections, as other threads see them: to count them, cancel their statements and keep
//! their deadlines.

use std::collections::BTreeMap;
use std::io::{self, ErrorKind};
use std::net::{Shutdown, TcpStream};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use planner_runtime::Cancellation;
use ring::rand::{SystemRandom, generate};

use crate::fault::{Fault, Result, state};
use crate::limits::{LOGIN_TIME, MAX_LOGINS};

/// How often a running statement's client is looked for.
const PROBE_INTERVAL: Duration = Duration::from_millis(500);

/// The message with which a client leaves.
const TERMINATE: [u8; 5] = *b"X\0\0\0\x04";

/// One connection.
pub(crate) struct Link {
    number: u64,
    pub secret: i32,
    pub socket: TcpStream,
    activity: Mutex<Activity>,
}

#[derive(Default)]
struct Activity {
    is_admitted: bool,
    /// The time allowed, and its end.
    deadline: Option<(Duration, Instant)>,
    /// The flag of the running statement, and when its client was last known to be there.
    running: Option<(Cancellation, Instant)>,
    interruption: Option<Fault>,
}

fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Link {
    /// What clients take for the number of a process.
    pub fn process(&self) -> i32 {
        (self.number % i32::MAX as u64) as i32 + 1
    }

    /// Starts to wait for the client, whose socket is closed for reading after `time`.
    pub fn start_waiting(&self, time: Duration) {
        self.start(None, time);
    }

    /// Starts to work. `flag` is raised after `time`, or when the client cancels or leaves.
    pub fn start_running(&self, flag: Cancellation, time: Duration) {
        self.start(Some(flag), time);
    }

    fn start(&self, flag: Option<Cancellation>, time: Duration) {
        let (now, mut activity) = (Instant::now(), locked(&self.activity));
        let end = now.checked_add(time).filter(|_| !time.is_zero());
        activity.deadline = end.map(|end| (time, end));
        activity.interruption.take_if(|fault| !fault.is_fatal);
        if let (Some(flag), Some(_)) = (&flag, &activity.interruption) {
            flag.cancel();
        }
        activity.running = flag.map(|flag| (flag, now));
    }

    /// Why another thread has stopped the work or the wait, if one has.
    pub fn interruption(&self) -> Option<Fault> {
        locked(&self.activity).interruption.clone()
    }

    fn interrupt(&self, activity: &mut Activity, cause: Fault) {
        if let Some((flag, _)) = &activity.running {
            flag.cancel();
        }
        if cause.is_fatal {
            // It fails only if the socket is closed already.
            self.socket.shutdown(Shutdown::Read).ok();
        }
        activity.interruption.take_if(|known| !known.is_fatal);
        activity.interruption.get_or_insert(cause);
        activity.deadline = None;
    }

    fn keep_deadline(&self, now: Instant) {
        let mut activity = locked(&self.activity);
        let Some((time, _)) = activity.deadline.filter(|(_, end)| now >= *end) else {
            return;
        };
        let limit = format!("its limit of {} ms", time.as_millis());
        let cause = match (&activity.running, activity.is_admitted) {
            (Some(_), _) => Fault::new(
                state::CANCELLED,
                format!("statement timeout: the statement has run past {limit}"),
            ),
            (None, true) => {
                let message = format!("the session has been idle past {limit}");
                Fault::new(state::IDLE_TIMEOUT, message).fatal()
            }
            (None, false) => Fault::protocol(format!("the login has run past {limit}")).fatal(),
        };
        self.interrupt(&mut activity, cause);
    }

    /// Stops a statement whose client has left. Returns whether it was time to look.
    fn probe(&self, now: Instant) -> bool {
        // A session does not read while it runs, and cannot stop running while this lock is held.
        let mut activity = locked(&self.activity);
        match &mut activity.running {
            Some((_, seen)) if now >= *seen + PROBE_INTERVAL => *seen = now,
            _ => return false,
        }
        let mut next = [0; TERMINATE.len()];
        let peeked = (self.socket.set_read_timeout(Some(Duration::from_millis(1))))
            .and_then(|()| self.socket.peek(&mut next));
        self.socket.set_read_timeout(None).ok();
        let has_left = match peeked.map_err(|error| error.kind()) {
            Ok(count) => count == 0 || next == TERMINATE,
            Err(ErrorKind::WouldBlock | ErrorKind::TimedOut | ErrorKind::Interrupted) => false,
            Err(_) => true,
        };
        if has_left {
            self.interrupt(
                &mut activity,
                io::Error::other("the client has left").into(),
            );
        }
        true
    }
}

/// All connections, the oldest first.
#[derive(Default)]
pub(crate) struct Links {
    count: AtomicU64,
    open: Mutex<Open>,
}

#[derive(Default)]
struct Open {
    logging_in: BTreeMap<u64, Arc<Link>>,
    admitted: BTreeMap<u64, Arc<Link>>,
}

impl Links {
    /// Adds a connection that is yet to log in. Those take no session's place, and the oldest makes
    /// room, so that clients that connect and hang keep nobody out.
    pub fn add(&self, socket: TcpStream) -> io::Result<Arc<Link>> {
        let link = Arc::new(Link {
            number: self.count.fetch_add(1, Ordering::Relaxed),
            secret: i32::from_ne_bytes(random()?),
            socket,
            activity: Mutex::default(),
        });
        link.start_waiting(LOGIN_TIME);
        let logging_in = &mut locked(&self.open).logging_in;
        if logging_in.len() >= MAX_LOGINS
            && let Some((_, oldest)) = logging_in.pop_first()
        {
            oldest.socket.shutdown(Shutdown::Both).ok();
        }
        logging_in.insert(link.number, link.clone());
        Ok(link)
    }

    /// Makes a connection one of at most `limit` sessions.
    pub fn admit(&self, link: &Arc<Link>, limit: usize) -> Result<()> {
        let mut open = locked(&self.open);
        if open.admitted.len() >= limit {
            let message =
                format!("too many clients: the server is at its limit of {limit} connections");
            return Err(Fault::new(state::TOO_MANY_CONNECTIONS, message));
        }
        open.logging_in.remove(&link.number);
        open.admitted.insert(link.number, link.clone());
        locked(&link.activity).is_admitted = true;
        Ok(())
    }

    pub fn remove(&self, link: &Link) {
        let mut open = locked(&self.open);
        open.logging_in.remove(&link.number);
        open.admitted.remove(&link.number);
    }

    /// Answers a cancel request. One with a wrong secret, or for an idle session, does nothing.
    pub fn cancel(&self, process: i32, secret: i32) {
        let is_meant = |link: &Arc<Link>| (link.process(), link.secret) == (process, secret);
        if let Some(link) = self.all().into_iter().find(is_meant) {
            let mut activity = locked(&link.activity);
            if activity.running.is_some() {
                let message = "the statement was cancelled at the user's request";
                link.interrupt(&mut activity, Fault::new(state::CANCELLED, message));
            }
        }
    }

    /// One round of the thread that keeps the deadlines.
    pub fn watch(&self) {
        /// A probe may wait for a tick of the system's clock, which must not hold up the deadlines.
        const PROBES: usize = 8;
        let (now, links) = (Instant::now(), self.all());
        links.iter().for_each(|link| link.keep_deadline(now));
        let probed = links.iter().filter(|link| link.probe(now));
        probed.take(PROBES).for_each(drop);
    }

    pub fn close_all(&self) {
        for link in self.all() {
            let cause = Fault::new(state::SHUTDOWN, "the server is shutting down").fatal();
            link.interrupt(&mut locked(&link.activity), cause);
        }
    }

    fn all(&self) -> Vec<Arc<Link>> {
        let open = locked(&self.open);
        let all = open.logging_in.values().chain(open.admitted.values());
        all.cloned().collect()
    }
}

/// Bytes that nobody can guess.
pub(crate) fn random<const N: usize>() -> io::Result<[u8; N]> {
    let bytes = generate::<[u8; N]>(&SystemRandom::new());
    let bytes = bytes.map_err(|_| io::Error::other("the system gives no random numbers"))?;
    Ok(bytes.expose())
}

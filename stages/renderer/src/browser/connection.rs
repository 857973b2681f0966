//! The DevTools protocol on Chromium's pipe: JSON messages, each ended by a zero byte.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::value::RawValue;
use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::process::{ChildStdin, ChildStdout};
use tokio::sync::{mpsc, oneshot};

/// A page decides how long some messages are. A longer one is dropped, so that it cannot cost more than its own tab.
const MAX_MESSAGE_BYTES: u64 = 64 << 20;
/// Lighthouse shares a connection with us, and numbers its own calls from 1.
const FIRST_ID: u64 = 1_000_000_000;

#[derive(Debug, thiserror::Error)]
pub enum CallError {
    #[error("the browser has ended")]
    BrowserGone,
    #[error("{0}")]
    Failed(String),
}

pub struct Event {
    pub method: String,
    params: Option<Box<RawValue>>,
}

impl Event {
    pub fn params<T: DeserializeOwned>(&self) -> Option<T> {
        serde_json::from_str(self.params.as_ref()?.get()).ok()
    }
}

/// The browser itself, or one of its tabs.
#[derive(Clone)]
pub struct Session {
    id: Option<String>,
    outgoing: mpsc::UnboundedSender<Vec<u8>>,
    routes: Arc<Mutex<Routes>>,
}

/// Who waits for what. When the browser ends, all these are dropped, which tells each of them.
#[derive(Default)]
struct Routes {
    calls_made: u64,
    calls: HashMap<u64, oneshot::Sender<Result<Box<RawValue>, CallError>>>,
    events: HashMap<Option<String>, mpsc::UnboundedSender<Event>>,
    /// It gets each message that nobody else waits for, as it came.
    rest: Option<mpsc::UnboundedSender<String>>,
    is_closed: bool,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Incoming {
    id: Option<u64>,
    session_id: Option<String>,
    method: Option<String>,
    params: Option<Box<RawValue>>,
    result: Option<Box<RawValue>>,
    error: Option<Refusal>,
}

#[derive(Deserialize)]
struct Refusal {
    message: String,
}

impl Session {
    pub fn of_browser(input: ChildStdin, output: ChildStdout) -> Self {
        let (outgoing, to_write) = mpsc::unbounded_channel();
        let routes = Arc::<Mutex<Routes>>::default();
        tokio::spawn(write_messages(input, to_write));
        tokio::spawn(read_messages(output, routes.clone()));
        Self { id: None, outgoing, routes }
    }

    pub fn id(&self) -> Option<&str> {
        self.id.as_deref()
    }

    pub fn is_closed(&self) -> bool {
        lock(&self.routes).is_closed
    }

    /// Opens a tab, and gives its id and its session.
    pub async fn open_tab(&self, options: Value) -> Result<(String, Self), CallError> {
        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct Created {
            target_id: String,
        }
        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct Attached {
            session_id: String,
        }

        let Created { target_id } = self.call("Target.createTarget", options).await?;
        let attaching = self.call("Target.attachToTarget", json!({ "targetId": target_id, "flatten": true }));
        let Attached { session_id } = attaching.await?;
        Ok((target_id, Self { id: Some(session_id), ..self.clone() }))
    }

    /// It ends when the browser does.
    pub fn events(&self) -> mpsc::UnboundedReceiver<Event> {
        let (sender, receiver) = mpsc::unbounded_channel();
        let mut routes = lock(&self.routes);
        // This is where the tabs that have been closed are forgotten.
        routes.events.retain(|_, listener| !listener.is_closed());
        routes.calls.retain(|_, caller| !caller.is_closed());
        if !routes.is_closed {
            routes.events.insert(self.id.clone(), sender);
        }
        receiver
    }

    /// All messages from now on that are neither the answer to a call of ours, nor an event that is listened for.
    pub fn other_messages(&self) -> mpsc::UnboundedReceiver<String> {
        let (sender, receiver) = mpsc::unbounded_channel();
        let mut routes = lock(&self.routes);
        routes.rest = (!routes.is_closed).then_some(sender);
        receiver
    }

    pub async fn call<T: DeserializeOwned>(&self, method: &str, params: Value) -> Result<T, CallError> {
        let (sender, receiver) = oneshot::channel();
        {
            let mut routes = lock(&self.routes);
            if routes.is_closed {
                return Err(CallError::BrowserGone);
            }
            let id = self.send_numbered(&mut routes, method, params);
            routes.calls.insert(id, sender);
        }
        let result = receiver.await.map_err(|_| CallError::BrowserGone)??;
        serde_json::from_str(result.get()).map_err(|error| CallError::Failed(format!("{method}: {error}")))
    }

    /// For a call whose result says nothing.
    pub async fn run(&self, method: &str, params: Value) -> Result<(), CallError> {
        self.call::<serde::de::IgnoredAny>(method, params).await.map(drop)
    }

    /// Makes a call, and does not wait for its answer.
    pub fn send(&self, method: &str, params: Value) {
        self.send_numbered(&mut lock(&self.routes), method, params);
    }

    /// Passes on a whole message of someone else's.
    pub fn send_raw(&self, message: String) {
        let mut bytes = message.into_bytes();
        bytes.push(0);
        // If the browser has ended, the reader tells everyone.
        self.outgoing.send(bytes).ok();
    }

    /// Gives the value of a script, or of the promise that it makes. `world` is where it runs, if not as the page's own.
    pub async fn evaluate<T: DeserializeOwned>(&self, script: &str, world: Option<u64>) -> Result<T, CallError> {
        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct Evaluated {
            result: RemoteObject,
            exception_details: Option<serde::de::IgnoredAny>,
        }
        #[derive(Deserialize)]
        struct RemoteObject {
            value: Option<Box<RawValue>>,
            description: Option<String>,
        }

        let mut params = json!({ "expression": script, "returnByValue": true, "awaitPromise": true });
        if let Some(world) = world {
            params["contextId"] = world.into();
        }
        let Evaluated { result, exception_details } = self.call("Runtime.evaluate", params).await?;
        if exception_details.is_some() {
            let description = result.description.unwrap_or_default();
            return Err(CallError::Failed(description.lines().next().unwrap_or_default().chars().take(200).collect()));
        }
        let value = result.value.as_deref().map_or("null", RawValue::get);
        serde_json::from_str(value).map_err(|error| CallError::Failed(error.to_string()))
    }

    fn send_numbered(&self, routes: &mut Routes, method: &str, params: Value) -> u64 {
        routes.calls_made += 1;
        // Chromium takes only what fits in 31 bits.
        let id = FIRST_ID + routes.calls_made % FIRST_ID;
        let mut message = json!({ "id": id, "method": method });
        message["params"] = params;
        if let Some(session) = &self.id {
            message["sessionId"] = session.as_str().into();
        }
        self.send_raw(message.to_string());
        id
    }
}

fn lock(routes: &Mutex<Routes>) -> MutexGuard<'_, Routes> {
    routes.lock().unwrap_or_else(PoisonError::into_inner)
}

async fn write_messages(mut input: ChildStdin, mut messages: mpsc::UnboundedReceiver<Vec<u8>>) {
    while let Some(message) = messages.recv().await {
        if input.write_all(&message).await.is_err() {
            return;
        }
    }
}

async fn read_messages(output: ChildStdout, routes: Arc<Mutex<Routes>>) {
    let mut output = BufReader::with_capacity(64 << 10, output);
    let mut is_rest_of_long_message = false;
    loop {
        let mut message = Vec::new();
        if !matches!((&mut output).take(MAX_MESSAGE_BYTES).read_until(0, &mut message).await, Ok(1..)) {
            break;
        }
        let has_ended = message.pop() == Some(0);
        if has_ended && !is_rest_of_long_message {
            lock(&routes).deliver(&String::from_utf8_lossy(&message));
        }
        is_rest_of_long_message = !has_ended;
    }
    *lock(&routes) = Routes { is_closed: true, ..Routes::default() };
}

impl Routes {
    fn deliver(&mut self, message: &str) {
        let Ok(Incoming { id, session_id, method, params, result, error }) = serde_json::from_str(message) else {
            return;
        };
        // Whoever has stopped waiting needs no answer, so an error of sending is passed over.
        if let Some(id) = id.filter(|id| *id >= FIRST_ID) {
            if let Some(caller) = self.calls.remove(&id) {
                let refusal = || CallError::Failed(error.map(|error| error.message).unwrap_or_default());
                caller.send(result.ok_or_else(refusal)).ok();
            }
        } else if let Some((method, listener)) = method.zip(self.events.get(&session_id)) {
            listener.send(Event { method, params }).ok();
        } else if let Some(rest) = &self.rest {
            rest.send(message.to_owned()).ok();
        }
    }
}

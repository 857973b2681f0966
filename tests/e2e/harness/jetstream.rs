use serde_json::Value;
use tokio::runtime::Runtime;

/// An operator's view of NATS.
pub struct JetStream {
    client: async_nats::Client,
    runtime: Runtime,
}

impl JetStream {
    pub fn at(url: &str) -> Self {
        let runtime = Runtime::new().unwrap();
        let client = runtime.block_on(async_nats::connect(url)).unwrap();
        Self { client, runtime }
    }

    /// `endpoint` follows `$JS.API.`. Gives null if no answer comes.
    pub fn ask(&self, endpoint: &str) -> Value {
        self.ask_with(endpoint, String::new())
    }

    pub fn ask_with(&self, endpoint: &str, body: String) -> Value {
        let answer = self.runtime.block_on(self.client.request(format!("$JS.API.{endpoint}"), body.into()));
        answer.map_or(Value::Null, |answer| serde_json::from_slice(&answer.payload).unwrap())
    }

    /// NATS 2.10 may delete a consumer and yet fail to remove its folder, if it is just writing the consumer's state
    /// (nats-io/nats-server#7886).
    #[track_caller]
    pub fn delete_consumer(&self, stream: &str, consumer: &str) {
        let answer = self.ask(&format!("CONSUMER.DELETE.{stream}.{consumer}"));
        assert!(answer["success"] == true || answer["error"].to_string().contains("directory not empty"), "{answer}");
    }

    /// A stage's consumer of pages.
    pub fn pages_of(&self, stage: &str) -> Value {
        self.ask(&format!("CONSUMER.INFO.SEINE_PAGES.{stage}"))
    }
}

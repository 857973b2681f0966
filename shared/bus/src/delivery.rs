//! One message as a stage gets it.

use async_nats::Subject;
use bytes::Bytes;
use seine_model::job::JobId;
use seine_model::topology::Consumer;

use crate::AckHandle;
use crate::acks::PlaceInBundle;
use crate::bundles::Bundle;
use crate::names;
use crate::spool::Reference;

pub struct Delivery {
    pub consumer: Consumer,
    pub subject: Subject,
    pub id: Option<String>,
    pub payload: Bytes,
    /// 1 the first time.
    pub deliveries: i64,
    pub ack: AckHandle,
}

impl Delivery {
    pub fn job(&self) -> Option<JobId> {
        names::job_of(&self.subject)
    }

    /// The length that its payload has once it is read from the spool.
    pub(crate) fn whole_bytes(&self) -> usize {
        Reference::decode(&self.payload).map_or(self.payload.len(), |reference| reference.length)
    }

    /// Names the message on its consumer, and is the same however often it is delivered.
    pub fn name(&self) -> String {
        let Consumer { stage, stream } = self.consumer;
        let AckHandle { shard, sequence, .. } = self.ack;
        let mut name = if shard == 0 {
            format!("{stage}.{stream}.{sequence}")
        } else {
            format!("{stage}.{stream}.{shard}.{sequence}")
        };
        if let Some(place) = &self.ack.place {
            name += &format!("-{}", place.index);
        }
        name
    }

    /// Adds it to `deliveries`, or its messages if it is a bundle.
    pub(crate) fn unbundle_into(self, deliveries: &mut Vec<Self>) {
        // A bundle's messages share one `MessageKey`, so a stage that tells repeats by it cannot take bundles.
        let Some(bundle) = Bundle::decode(&self.payload).filter(|_| names::has_leased_messages(self.consumer.stream))
        else {
            return deliveries.push(self);
        };
        let places = PlaceInBundle::all(bundle.messages.len());
        for (message, place) in bundle.messages.into_iter().zip(places) {
            deliveries.push(Self {
                subject: self.subject.clone(),
                id: Some(message.id),
                payload: message.payload,
                ack: AckHandle { place: Some(place), ..self.ack.clone() },
                ..self
            });
        }
    }
}

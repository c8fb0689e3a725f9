//! Protobuf for tonic, except that a batch or an import with an unknown field is refused.
//!
//! Protobuf drops what it does not know. A newer client's field might be a guard, and the call must not
//! run without it.

use std::marker::PhantomData;
use std::sync::LazyLock;

use bytes::Buf;
use interlog_core::Limits;
use interlog_core::model::{Error, Reason};
use prost::{DecodeError, Message, Name};
use prost_reflect::{DescriptorPool, DynamicMessage, ReflectMessage, Value};
use tonic::Status;
use tonic::codec::{BufferSettings, Codec, DecodeBuf, Decoder};
use tonic_prost::ProstEncoder;

use crate::v1::{AppendRequest, AppendStreamRequest, ImportRequest};
use crate::{DESCRIPTOR, to_status};

/// A stream works through its whole buffer before it reuses any of it, so small ones stay in the processor's cache.
fn buffers() -> BufferSettings {
    BufferSettings::new(1 << 10, 32 << 10)
}

/// The codec of the generated services, for a service that is written by hand.
pub struct StrictCodec<Out, In>(PhantomData<(Out, In)>);

pub struct StrictDecoder<In>(PhantomData<In>);

impl<Out, In> Default for StrictCodec<Out, In> {
    fn default() -> Self {
        Self(PhantomData)
    }
}

impl<Out: Message + 'static, In: Name + Default + 'static> Codec for StrictCodec<Out, In> {
    type Encode = Out;
    type Decode = In;
    type Encoder = ProstEncoder<Out>;
    type Decoder = StrictDecoder<In>;

    fn encoder(&mut self) -> Self::Encoder {
        ProstEncoder::new(buffers())
    }

    fn decoder(&mut self) -> Self::Decoder {
        StrictDecoder(PhantomData)
    }
}

impl<In: Name + Default> Decoder for StrictDecoder<In> {
    type Item = In;
    type Error = Status;

    fn buffer_settings(&self) -> BufferSettings {
        buffers()
    }

    fn decode(&mut self, source: &mut DecodeBuf<'_>) -> Result<Option<In>, Status> {
        let bytes = source.copy_to_bytes(source.remaining());
        let refuse = |reason, message| to_status(Error::new(reason, message));
        let malformed = |error: DecodeError| refuse(Reason::InvalidRequest, error.to_string());
        if count_events::<In>(&bytes).map_err(malformed)? > Limits::MOST_BATCH_EVENTS {
            return Err(refuse(
                Reason::TooLarge,
                "the batch has too many events; send smaller batches".to_owned(),
            ));
        }
        let message = In::decode(bytes.clone()).map_err(malformed)?;
        // A dropped field makes the message shorter. So can an unusual encoding, hence the closer look.
        if [AppendRequest::NAME, AppendStreamRequest::NAME, ImportRequest::NAME].contains(&In::NAME)
            && message.encoded_len() != bytes.len()
            && let Some(unknown) = reflect::<In>(&bytes).as_ref().and_then(unknown_field)
        {
            return Err(refuse(
                Reason::InvalidEvent,
                format!("{unknown}; the server may be older than the client"),
            ));
        }
        Ok(Some(message))
    }
}

/// Two bytes on the wire can be an event of hundreds in memory, so a large batch is counted before it is decoded.
fn count_events<In: Name>(bytes: &[u8]) -> Result<usize, DecodeError> {
    #[derive(Message)]
    struct Batch {
        #[prost(message, repeated, tag = "2")]
        events: Vec<()>,
    }
    #[derive(Message)]
    struct Streamed {
        #[prost(message, required, tag = "1")]
        batch: Batch,
    }
    Ok(match In::NAME {
        _ if bytes.len() <= 2 * Limits::MOST_BATCH_EVENTS => 0,
        AppendRequest::NAME => Batch::decode(bytes)?.events.len(),
        AppendStreamRequest::NAME => Streamed::decode(bytes)?.batch.events.len(),
        _ => 0,
    })
}

fn reflect<In: Name>(bytes: &[u8]) -> Option<DynamicMessage> {
    static POOL: LazyLock<Option<DescriptorPool>> = LazyLock::new(|| DescriptorPool::decode(DESCRIPTOR).ok());
    DynamicMessage::decode(POOL.as_ref()?.get_message_by_name(&In::full_name())?, bytes).ok()
}

fn unknown_field(message: &DynamicMessage) -> Option<String> {
    if let Some(field) = message.unknown_fields().next() {
        return Some(format!("{} has no field number {}", message.descriptor().name(), field.number()));
    }
    message.fields().find_map(|(field, value)| match value {
        Value::Message(inner) => unknown_field(inner),
        Value::List(items) => items.iter().enumerate().find_map(|(index, item)| {
            Some(format!("{}[{index}]: {}", field.name(), unknown_field(item.as_message()?)?))
        }),
        _ => None,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn events_are_counted_without_being_decoded() {
        let batch = AppendRequest { events: vec![Default::default(); 10_001], ..Default::default() };
        assert_eq!(count_events::<AppendRequest>(&batch.encode_to_vec()), Ok(10_001));
        let streamed = AppendStreamRequest { batch: Some(batch) };
        assert_eq!(count_events::<AppendStreamRequest>(&streamed.encode_to_vec()), Ok(10_001));
    }
}

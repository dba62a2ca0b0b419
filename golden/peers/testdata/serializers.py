"""serializers.py HOSTS REGISTRY DESCRIPTORS reads one record of each topic with Confluent's
deserializers and prints it. Then it writes one of its own with Confluent's serializers."""

import sys
from datetime import date, datetime, time, timezone
from decimal import Decimal
from pathlib import Path
from uuid import UUID

from confluent_kafka import Consumer, Producer, TopicPartition
from confluent_kafka.schema_registry import (
    SchemaRegistryClient,
    header_schema_id_serializer,
    topic_record_subject_name_strategy,
)
from confluent_kafka.schema_registry.avro import AvroDeserializer, AvroSerializer
from confluent_kafka.schema_registry.protobuf import ProtobufDeserializer, ProtobufSerializer
from confluent_kafka.serialization import MessageField, SerializationContext
from google.protobuf import descriptor_pb2, message_factory, text_format

hosts, registry_url, descriptors = sys.argv[1:]
registry = SchemaRegistryClient({"url": registry_url})
producer = Producer({"bootstrap.servers": hosts})
consumer = Consumer({"bootstrap.servers": hosts, "group.id": "python", "enable.auto.commit": False})

classes = message_factory.GetMessages(descriptor_pb2.FileDescriptorSet.FromString(Path(descriptors).read_bytes()).file)
Refund = classes["ferry.v1.Refund"]
IN_HEADER = {"schema.id.serializer": header_schema_id_serializer}

CROSSING = {
    "captain": "Nemo",
    "id": UUID("123e4567-e89b-12d3-a456-426614174000"),
    "fare": Decimal("-19.99"),
    "day": date(1969, 12, 31),
    "opens": time(6, 30, 0, 250000),
    "departs": datetime(2026, 3, 4, 12, 0, 0, 5000, timezone.utc),
    "arrives": datetime(2026, 3, 4, 14, 15, 0, 125000),
    "deck": "LOWER",
    "note": "世界",
    "stops": ["Åbo", "Kiel"],
}


def describe(value):
    if isinstance(value, dict):
        return " ".join(str(field) for field in value.values())
    if isinstance(value, bytes):
        return repr(value)
    return text_format.MessageToString(value, as_one_line=True)


def read(topic, deserializer, field=MessageField.VALUE):
    consumer.assign([TopicPartition(topic, 0, 0)])
    record = consumer.poll(120)
    data = record.key() if field == MessageField.KEY else record.value()
    value = deserializer(data, SerializationContext(topic, field, record.headers()))
    print(f"{topic}: {describe(value)}")


def write(topic, serializer, value, headers=(), key=None):
    headers = list(headers)
    body = serializer(value, SerializationContext(topic, MessageField.VALUE, headers))
    producer.produce(topic, body, key=key, headers=headers, partition=0)


read("avro.prefix", AvroDeserializer(registry))
read("avro.header", AvroDeserializer(registry))
read("avro.bytes", AvroDeserializer(registry))
read("avro.keyed", AvroDeserializer(registry), MessageField.KEY)
read("proto.prefix", ProtobufDeserializer(Refund, {}, registry))
read("proto.header", ProtobufDeserializer(Refund.Denial, {}, registry))

write("avro.prefix", AvroSerializer(registry, Path("crossing.avsc").read_text()), CROSSING)

# Another scale, other units and a new symbol, under a subject of its own. A record that was
# consumed and is sent on still has its old id, to which the serializer appends the new one.
next_version = IN_HEADER | {"subject.name.strategy": topic_record_subject_name_strategy}
old_id = [("__value_schema_id", b"\x00\x00\x00\x00\x01")]
write("avro.header", AvroSerializer(registry, Path("crossing-next.avsc").read_text(), conf=next_version), CROSSING, old_id)

write("avro.bytes", AvroSerializer(registry, '"bytes"'), b"\x02python")

route = AvroSerializer(registry, Path("route.avsc").read_text())
key = route({"port": "python", "number": 7}, SerializationContext("avro.keyed", MessageField.KEY))
write("avro.keyed", AvroSerializer(registry, Path("crossing.avsc").read_text()), CROSSING, key=key)

refund = Refund(id="python", amount={"cents": -1999}, paid_at={"seconds": 1772625600}, seats={"upper": 2})
write("proto.prefix", ProtobufSerializer(Refund, registry), refund)
write("proto.header", ProtobufSerializer(Refund.Denial, registry, IN_HEADER), Refund.Denial(id="python"))

consumer.close()
sys.exit(producer.flush(120))

"""A FastStream service that issues a ticket for each booking.

    desk.py BROKER document VERSION   prints its AsyncAPI document
    desk.py BROKER serve URL          prints "ready", and serves until its input ends

BROKER is nats, kafka, rabbit, streams or pubsub. The last two are Redis.
"""

import asyncio
import sys
from datetime import datetime
from decimal import Decimal
from enum import Enum
from uuid import UUID

from faststream import FastStream
from faststream.specification import AsyncAPI
from pydantic import BaseModel, Field


class Deck(str, Enum):
    upper = "upper"
    lower = "lower"


class Booking(BaseModel):
    id: UUID
    seats: int = Field(ge=1)
    deck: Deck
    departs: datetime
    note: str | None = None


class Ticket(BaseModel):
    booking: Booking
    fare: Decimal


async def issue(booking: Booking) -> Ticket:
    return Ticket(booking=booking, fare=Decimal("12.50") * booking.seats)


def nats_broker(url="nats://localhost:4222"):
    from faststream.nats import NatsBroker

    broker = NatsBroker(url, logger=None)
    broker.subscriber("bookings.made", queue="desk")(broker.publisher("tickets.issued")(issue))
    return broker


def kafka_broker(url="localhost:9092"):
    from faststream.kafka import KafkaBroker

    broker = KafkaBroker(url, logger=None)
    subscriber = broker.subscriber("bookings.made", group_id="desk", auto_offset_reset="earliest")
    subscriber(broker.publisher("tickets.issued")(issue))
    return broker


def rabbit_broker(url="amqp://localhost:5672/"):
    from faststream.rabbit import ExchangeType, RabbitBroker, RabbitExchange, RabbitQueue

    broker = RabbitBroker(url, logger=None)
    ferry = RabbitExchange("ferry", type=ExchangeType.TOPIC)
    subscriber = broker.subscriber(RabbitQueue("desk", routing_key="bookings.made"), ferry)
    subscriber(broker.publisher(exchange=ferry, routing_key="tickets.issued")(issue))
    return broker


def streams_broker(url="redis://localhost:6379"):
    from faststream.redis import RedisBroker, StreamSub

    broker = RedisBroker(url, logger=None)
    subscriber = broker.subscriber(stream=StreamSub("bookings.made", group="desk", consumer="one"))
    subscriber(broker.publisher(stream="tickets.issued")(issue))
    return broker


def pubsub_broker(url="redis://localhost:6379"):
    from faststream.redis import RedisBroker

    broker = RedisBroker(url, logger=None)
    broker.subscriber("bookings.made")(broker.publisher("tickets.issued")(issue))
    return broker


async def serve(broker):
    await broker.start()
    await broker.ping(60)
    print("ready", flush=True)
    await asyncio.to_thread(sys.stdin.read)
    await broker.stop()


def main(kind, command, argument):
    make_broker = {
        "nats": nats_broker,
        "kafka": kafka_broker,
        "rabbit": rabbit_broker,
        "streams": streams_broker,
        "pubsub": pubsub_broker,
    }[kind]
    if command == "serve":
        asyncio.run(serve(make_broker(argument)))
        return
    app = FastStream(make_broker(), specification=AsyncAPI(title="Desk", schema_version=argument))
    print(app.schema.to_specification().to_json())


main(*sys.argv[1:])

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.ByteArrayOutputStream;
import java.io.File;
import java.io.IOException;
import java.math.BigDecimal;
import java.time.Duration;
import java.time.Instant;
import java.time.LocalDate;
import java.time.LocalDateTime;
import java.time.LocalTime;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import org.apache.avro.Conversions;
import org.apache.avro.Schema;
import org.apache.avro.data.TimeConversions;
import org.apache.avro.generic.GenericData;
import org.apache.avro.generic.GenericRecord;
import org.apache.avro.generic.GenericRecordBuilder;
import org.apache.avro.io.DecoderFactory;
import org.apache.avro.io.EncoderFactory;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.serialization.ByteArrayDeserializer;
import org.apache.kafka.common.serialization.ByteArraySerializer;

/**
 * Peer HOSTS TOPIC COUNT reads COUNT crossings and prints each. Then it writes a crossing of its own
 * for each, under the same key, to the partition that Java's default partitioner picks.
 */
@SuppressWarnings("unchecked")
public class Peer {
    static final GenericData DATA = new GenericData();

    public static void main(String[] args) throws Exception {
        DATA.addLogicalTypeConversion(new Conversions.UUIDConversion());
        DATA.addLogicalTypeConversion(new Conversions.DecimalConversion());
        DATA.addLogicalTypeConversion(new TimeConversions.DateConversion());
        DATA.addLogicalTypeConversion(new TimeConversions.TimeMicrosConversion());
        DATA.addLogicalTypeConversion(new TimeConversions.TimestampMillisConversion());
        DATA.addLogicalTypeConversion(new TimeConversions.LocalTimestampMicrosConversion());
        Schema schema = new Schema.Parser().parse(new File("crossing.avsc"));
        Schema keySchema = new Schema.Parser().parse(new File("route.avsc"));
        String topic = args[1];
        int count = Integer.parseInt(args[2]);

        Map<String, Object> reading = Map.of("bootstrap.servers", args[0], "auto.offset.reset", "earliest");
        Map<String, Object> writing = Map.of("bootstrap.servers", args[0], "compression.type", "gzip");
        try (var consumer = new KafkaConsumer<>(reading, new ByteArrayDeserializer(), new ByteArrayDeserializer());
                var producer = new KafkaProducer<>(writing, new ByteArraySerializer(), new ByteArraySerializer())) {
            consumer.assign(consumer.partitionsFor(topic).stream().map(p -> new TopicPartition(topic, p.partition())).toList());
            var received = new ArrayList<ConsumerRecord<byte[], byte[]>>();
            while (received.size() < count) {
                consumer.poll(Duration.ofSeconds(1)).forEach(received::add);
            }
            for (var record : received) {
                GenericRecord key = decode(keySchema, record.key());
                System.out.println(String.join(" | ", describe(key), header(record, "vessel"),
                        header(record, "attempt"), header(record, "ce_type"), describe(decode(schema, record.value()))));
                var answer = new ProducerRecord<>(topic, encode(key), encode(crossing(schema)));
                answer.headers().add("vessel", "Ærø".getBytes(UTF_8));
                answer.headers().add("attempt", "2".getBytes(UTF_8));
                answer.headers().add("empty", null);
                producer.send(answer).get();
            }
        }
    }

    static String header(ConsumerRecord<?, ?> record, String name) {
        return new String(record.headers().lastHeader(name).value(), UTF_8);
    }

    static GenericRecord crossing(Schema schema) {
        return new GenericRecordBuilder(schema)
                .set("id", UUID.fromString("123e4567-e89b-12d3-a456-426614174000"))
                .set("fare", new BigDecimal("-19.99"))
                .set("day", LocalDate.of(1969, 12, 31))
                .set("opens", LocalTime.parse("06:30:00.250"))
                .set("departs", Instant.parse("2026-03-04T12:00:00.005Z"))
                .set("arrives", LocalDateTime.parse("2026-03-04T14:15:00.125"))
                .set("deck", new GenericData.EnumSymbol(schema.getField("deck").schema(), "LOWER"))
                .set("note", "世界")
                .set("stops", List.of("Åbo", "Kiel"))
                .build();
    }

    static String describe(GenericRecord record) {
        return String.join(" ", record.getSchema().getFields().stream().map(f -> String.valueOf(record.get(f.pos()))).toList());
    }

    static GenericRecord decode(Schema schema, byte[] bytes) throws IOException {
        return (GenericRecord) DATA.createDatumReader(schema).read(null, DecoderFactory.get().binaryDecoder(bytes, null));
    }

    static byte[] encode(GenericRecord record) throws IOException {
        var bytes = new ByteArrayOutputStream();
        // The blocking encoder writes an array's size before its items, which few others do.
        var encoder = EncoderFactory.get().blockingBinaryEncoder(bytes, null);
        DATA.createDatumWriter(record.getSchema()).write(record, encoder);
        encoder.flush();
        return bytes.toByteArray();
    }
}

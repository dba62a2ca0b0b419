package main

import (
	"encoding/binary"
	"strconv"
	"time"

	"github.com/ThreeDotsLabs/watermill"
	"github.com/ThreeDotsLabs/watermill-redisstream/pkg/redisstream"
	"github.com/ThreeDotsLabs/watermill/message"
	"github.com/redis/go-redis/v9"

	"github.com/evgen-dev/evgen/bench/bus/orders"
	"github.com/evgen-dev/evgen/bench/internal/must"
	_ "github.com/evgen-dev/evgen/runtime/provider/redis"
	"github.com/evgen-dev/evgen/runtime/provider/redis/redistest"
)

// redisRead is how many entries evgen reads at a time.
const redisRead = 512

// startRedis runs a server that syncs once a second. Otherwise Watermill, which
// reads and acks each entry by itself, would only measure the disk.
func (r *round) startRedis() (stop func()) {
	server := must.Get(redistest.Start("appendfsync everysec", "auto-aof-rewrite-percentage 0"))
	r.url = server.URL()
	client := r.redis()
	r.brokerCPUTime = func() time.Duration {
		info := client.InfoMap(ctx, "cpu")
		user := must.Get(strconv.ParseFloat(info.Item("CPU", "used_cpu_user"), 64))
		system := must.Get(strconv.ParseFloat(info.Item("CPU", "used_cpu_sys"), 64))
		return time.Duration((user + system) * float64(time.Second))
	}
	return func() {
		must.Do(client.Close())
		server.Close()
	}
}

func (r *round) redis() *redis.Client { return redis.NewClient(must.Get(redis.ParseURL(r.url))) }

// redisConsume runs the generated decoder on each body, and acks each read with one command.
func (c channel) redisConsume(r *round) {
	c.store(r, r.events)
	client := r.redis()
	defer client.Close()
	must.Do(client.XGroupCreate(ctx, c.address, "raw", "0").Err())
	read := &redis.XReadGroupArgs{Group: "raw", Consumer: "raw", Streams: []string{c.address, ">"}, Count: redisRead}
	r.measure(func() {
		for r.Left() > 0 {
			var ids []string
			for _, entry := range must.Get(client.XReadGroup(ctx, read).Result())[0].Messages {
				frame := []byte(entry.Values["__data__"].(string))
				bodyOffset := binary.BigEndian.Uint32(frame[14:])
				must.Do(new(orders.Order).UnmarshalJSON(frame[bodyOffset:]))
				ids = append(ids, entry.ID)
				r.Handled()
			}
			must.Do(client.XAck(ctx, c.address, "raw", ids...).Err())
		}
	})
}

func watermillRedisConsume(r *round) {
	client := r.redis()
	pipe := client.Pipeline()
	for i := range r.events {
		values := must.Get(redisstream.DefaultMarshallerUnmarshaller{}.Marshal(topic, message.NewMessage(watermill.NewUUID(), bodies[i%keys])))
		pipe.XAdd(ctx, &redis.XAddArgs{Stream: topic, Values: values})
		if pipe.Len() == batchSize {
			must.Get(pipe.Exec(ctx))
		}
	}
	must.Get(pipe.Exec(ctx))
	s := must.Get(redisstream.NewSubscriber(redisstream.SubscriberConfig{Client: client, ConsumerGroup: "watermill"}, watermill.NopLogger{}))
	r.measure(func() {
		go watermillTake(r, must.Get(s.Subscribe(ctx, topic)))
		r.Wait()
	})
	must.Do(s.Close())
}

package golden_test

import (
	"context"
	"net/http/httptest"
	"testing"
	"time"

	"github.com/evgen-dev/evgen/golden/cases/chat"
	"github.com/evgen-dev/evgen/runtime/bus"
	"github.com/evgen-dev/evgen/runtime/bustest"
	"github.com/evgen-dev/evgen/runtime/provider/websocket"
)

func TestAFramesDirectionTellsItsMessage(t *testing.T) {
	ctx := deadline(t)
	desk, handler, err := chat.NewWebSocketServer(ctx, websocket.Options{})
	web := httptest.NewServer(must(handler, err))
	t.Cleanup(web.Close)
	must(closing(t, desk).Subscribe(ctx, chat.Listen(func(ctx context.Context, e chat.QuestionEvent) error {
		_, err := chat.NewPublisher(desk).Reply(ctx, chat.Line{Text: e.Payload.Text + " to you"})
		return err
	})))

	client := closing(t, must(chat.Connect(ctx, chat.ServerLocal.At("ws://"+web.Listener.Addr().String()))))
	visitor := chat.NewMirror(client, "visitor")
	answers := make(feed[chat.AnswerEvent], 1)
	must(client.Subscribe(ctx, visitor.OnReply(answers.handle)))
	must(visitor.SendQuestion(ctx, chat.Line{Text: "hello"}))
	equal(t, "answer", answers.next(ctx, t).Payload.Text, "hello to you")
}

func TestMessagesWithOnePayloadAreTwoTypes(t *testing.T) {
	k := bustest.New(t, chat.Document)
	must(chat.NewMirror(k.Bus, "visitor").SendQuestion(t.Context(), chat.Line{}))
	must(chat.NewPublisher(k.Bus).Reply(t.Context(), chat.Line{}))
	var kinds []string
	for e, err := range chat.ChatHistory(t.Context(), k.Bus) {
		switch must(e, err).(type) {
		case chat.QuestionEvent:
			kinds = append(kinds, "question")
		case chat.AnswerEvent:
			kinds = append(kinds, "answer")
		}
	}
	equal(t, "history", kinds, []string{"question", "answer"})
}

func TestAGeneratedBatchHandler(t *testing.T) {
	k := bustest.New(t, chat.Document)
	ctx := deadline(t)
	batches := make(feed[[]chat.QuestionEvent], 1)
	k.Start(chat.ListenBatch(batches.handle, bus.BatchSize(3), bus.BatchWait(time.Hour)))
	sent := []string{"one", "two", "three"}
	for _, text := range sent {
		must(chat.NewMirror(k.Bus, "visitor").SendQuestion(ctx, chat.Line{Text: text}))
	}
	var got []string
	for _, e := range batches.next(ctx, t) {
		got = append(got, e.Payload.Text)
	}
	equal(t, "batch", got, sent)
}

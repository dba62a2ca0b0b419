package confluent_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/twmb/franz-go/pkg/sr"
	"github.com/twmb/franz-go/pkg/sr/srfake"
	"google.golang.org/protobuf/types/known/wrapperspb"

	"github.com/evgen-dev/evgen/internal/registrytest"
	"github.com/evgen-dev/evgen/runtime/codec/avro"
	"github.com/evgen-dev/evgen/runtime/codec/confluent"
	"github.com/evgen-dev/evgen/runtime/codec/protobuf"
)

const userSchema = `{"type":"record","name":"User","namespace":"acme","fields":[
	{"name":"name","type":"string"},{"name":"age","type":"long","default":7}]}`

var user = avro.New[any](avro.Binary, userSchema)

func serve(t *testing.T, handler http.Handler, config confluent.Config) *confluent.Registry {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	config.URL = strings.Replace(server.URL, "//", "//"+config.URL, 1) + "/"
	registry, err := confluent.NewRegistry(config)
	if err != nil {
		t.Fatal(err)
	}
	return registry
}

// fake is a registry to which a test can add routes.
type fake struct {
	*http.ServeMux
	t        *testing.T
	registry *srfake.Registry
}

func newFake(t *testing.T) fake {
	registry := registrytest.New(t)
	f := fake{http.NewServeMux(), t, registry.Store}
	f.Handle("/", registry)
	return f
}

func (f fake) Register(subject string, s sr.Schema) int {
	id, _, err := f.registry.RegisterSchema(subject, s)
	if err != nil {
		f.t.Fatal(err)
	}
	return id
}

func framed(id int, rest string) []byte { return append([]byte{0, 0, 0, 0, byte(id)}, rest...) }

func ExampleRegistry_Prefix() {
	server := srfake.New()
	defer server.Close()
	registry, err := confluent.NewRegistry(confluent.Config{URL: server.URL()})
	if err != nil {
		log.Fatal(err)
	}
	framing := &confluent.Framing{Format: avro.New[string](avro.Binary, `"string"`)}
	fmt.Println(registry.Prefix(context.Background(), framing, "names"))
	// Output: [0 0 0 0 1] <nil>
}

func TestSubjects(t *testing.T) {
	fake := newFake(t)
	registry := serve(t, fake, confluent.Config{})
	for _, strategy := range []confluent.Strategy{confluent.TopicName, confluent.RecordName, confluent.TopicRecordName} {
		if _, err := registry.Prefix(t.Context(), &confluent.Framing{Format: user, Strategy: strategy}, "users"); err != nil {
			t.Fatal(err)
		}
	}
	for _, subject := range []string{"acme.User", "users-acme.User", "users-value"} {
		if !fake.registry.SubjectExists(subject) {
			t.Errorf("no subject %s", subject)
		}
	}
}

func TestNoRegisterOnlyLooksUp(t *testing.T) {
	fake, framing := newFake(t), &confluent.Framing{Format: user}
	registry := serve(t, fake, confluent.Config{NoRegister: true})
	if _, err := registry.Prefix(t.Context(), framing, "users"); err == nil || !strings.Contains(err.Error(), "users-value") {
		t.Errorf("got %v", err)
	}
	id := fake.Register("users-value", sr.Schema{Schema: userSchema})
	if prefix, err := registry.Prefix(t.Context(), framing, "users"); !slices.Equal(prefix, framed(id, "")) {
		t.Errorf("got %v, %v", prefix, err)
	}
}

func TestUnframeAvro(t *testing.T) {
	fake := newFake(t)
	register := func(text string, references ...sr.SchemaReference) int {
		return fake.Register("s", sr.Schema{Schema: text, References: references})
	}
	same := register(userSchema)
	fake.Register("colour", sr.Schema{Schema: `{"type":"enum","name":"acme.Colour","symbols":["RED"]}`})
	other := register(`{"type":"record","name":"acme.User","fields":[{"name":"colour","type":"acme.Colour"},{"name":"name","type":"string"}]}`,
		sr.SchemaReference{Name: "acme.Colour", Subject: "colour", Version: 1})
	stranger := register(`{"type":"record","name":"acme.Order","fields":[{"name":"name","type":"string"}]}`)
	incompatible := register(`{"type":"record","name":"acme.User","fields":[{"name":"name","type":"int"}]}`)
	fake.HandleFunc("GET /schemas/guids/30313233-3435-3637-3839-616263646566", func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprintf(w, `{"schema":%q}`, userSchema)
	})
	registry, framing := serve(t, fake, confluent.Config{}), &confluent.Framing{Format: user}
	for name, c := range map[string]struct {
		header        string
		body          []byte
		want, failure string
	}{
		"same schema":    {body: framed(same, "\x02a\x04"), want: "\x02a\x04"},
		"id in a header": {header: string(framed(same, "")), body: []byte("\x02a\x04"), want: "\x02a\x04"},
		"GUID":           {header: "\x010123456789abcdef", body: []byte("\x02a\x04"), want: "\x02a\x04"},
		"other version":  {body: framed(other, "\x00\x02a"), want: "\x02a\x0e"},
		"cut short":      {body: framed(other, "\x00\x08a"), failure: "cut short"},
		"other record":   {body: framed(stranger, "\x02a"), failure: `another type, "acme.Order"`},
		"incompatible":   {body: framed(incompatible, "\x02"), failure: "name"},
		"unknown id":     {body: framed(99, ""), failure: "does not have it"},
		"no id":          {body: []byte("\x02a\x04"), failure: "schema id"},
	} {
		got, _, err := registry.Unframe(t.Context(), framing, "s", c.header, c.body)
		if string(got) != c.want || (err == nil) != (c.failure == "") || err != nil && !strings.Contains(err.Error(), c.failure) || errors.Is(err, confluent.ErrUnavailable) {
			t.Errorf("%s: got %q, %v", name, got, err)
		}
	}
}

func TestProtobufIsToldApartByItsMessageIndex(t *testing.T) {
	const text = `syntax = 'proto3'; // message InAComment {}
		option (note) = { message: "message InAString {" open: '{ "' message { a: 1 } };
		package google . protobuf;
		enum Level { LOW = 0; }
		message DoubleValue { message FloatValue {} string message = 1; oneof package { int32 a = 2; } }
		/* message InAComment {} */ message
		FloatValue{float value=1;}`
	fake := newFake(t)
	theirs := fake.Register("theirs", sr.Schema{Type: sr.TypeProtobuf, Schema: text})
	source := confluent.Schema{Text: "message Main {}", References: []confluent.Schema{{Name: "acme/common.proto", Text: "message Common {}"}}}
	framing := &confluent.Framing{Format: protobuf.New(protobuf.Binary, (*wrapperspb.FloatValue)(nil)).WithSource(source, 1)}
	registry := serve(t, fake, confluent.Config{})

	if prefix, err := registry.Prefix(t.Context(), framing, "t"); !slices.Equal(prefix, framed(3, "\x02\x02")) || !fake.registry.SubjectExists("acme/common.proto") {
		t.Errorf("prefix %v, error %v", prefix, err)
	}
	if got, _, err := registry.Unframe(t.Context(), framing, "s", "", framed(theirs, "\x02\x02body")); string(got) != "body" {
		t.Errorf("got %q, %v", got, err)
	}
	for _, body := range [][]byte{framed(theirs, "\x00body"), framed(theirs, "\x02\x7e"), framed(theirs, "\x04\x00\x00"), framed(fake.Register("a", sr.Schema{Schema: `"int"`}), "\x00")} {
		if _, _, err := registry.Unframe(t.Context(), framing, "s", "", body); !errors.Is(err, confluent.ErrOtherMessage) {
			t.Errorf("%q: got %v", body, err)
		}
	}
	for _, indexes := range []string{"", "\x04\x02", "\x01", "\xfe\xff\xff\xff\x0f"} {
		if _, _, err := registry.Unframe(t.Context(), framing, "s", "", framed(theirs, indexes)); err == nil {
			t.Errorf("indexes %q were accepted", indexes)
		}
	}
}

func TestAnOutageIsNotRememberedButAnAnswerIs(t *testing.T) {
	fake, framing := newFake(t), &confluent.Framing{Format: user}
	id := fake.Register("s-value", sr.Schema{Schema: userSchema})
	var requests atomic.Int32
	registry := serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if name, password, _ := r.BasicAuth(); requests.Add(1) == 1 || name != "me" || password != "s3cr3t" {
			http.Error(w, "later", http.StatusServiceUnavailable)
			return
		}
		fake.ServeHTTP(w, r)
	}), confluent.Config{URL: "me:s3cr3t@"})
	read := func() error {
		_, _, err := registry.Unframe(t.Context(), framing, "s", "", framed(id, "\x02a\x04"))
		return err
	}
	if err := read(); !errors.Is(err, confluent.ErrUnavailable) || strings.Contains(err.Error(), "s3cr3t") {
		t.Fatalf("got %v", err)
	}
	for requests.Load() < 2 {
		_ = read()
	}
	if err := read(); err != nil || requests.Load() != 2 {
		t.Errorf("%d requests, error %v", requests.Load(), err)
	}
}

func TestASchemaThatWasRegisteredUnnormalizedIsFound(t *testing.T) {
	const text = "syntax = 'proto3'; import 'common.proto'; message FloatValue { float value = 1; }\n"
	const common = "syntax = 'proto3'; message Common {}\n"
	source := confluent.Schema{Text: text, References: []confluent.Schema{{Name: "common.proto", Text: common}}}
	framing := &confluent.Framing{Format: protobuf.New(protobuf.Binary, (*wrapperspb.FloatValue)(nil)).WithSource(source, 0)}
	for _, noRegister := range []bool{true, false} {
		fake := newFake(t)
		fake.Register("common.proto", sr.Schema{Type: sr.TypeProtobuf, Schema: common})
		references := []sr.SchemaReference{{Name: "common.proto", Subject: "common.proto", Version: 1}}
		id := fake.Register("t-value", sr.Schema{Type: sr.TypeProtobuf, Schema: text, References: references})
		prefix, err := serve(t, fake, confluent.Config{NoRegister: noRegister}).Prefix(t.Context(), framing, "t")
		if !slices.Equal(prefix, framed(id, "\x00")) {
			t.Errorf("with NoRegister %t: got %v, %v", noRegister, prefix, err)
		}
	}
}

func TestASecondRecordOnATopicIsRefusedWithTheFix(t *testing.T) {
	registry := serve(t, newFake(t), confluent.Config{})
	order := avro.New[any](avro.Binary, `{"type":"record","name":"Order","fields":[]}`)
	register := func(strategy confluent.Strategy) (err error) {
		for _, format := range []confluent.Format{user, order} {
			_, err = registry.Prefix(t.Context(), &confluent.Framing{Format: format, Strategy: strategy}, "t")
		}
		return err
	}
	if err := register(confluent.TopicName); err == nil || !strings.Contains(err.Error(), "TopicRecordNameStrategy") {
		t.Errorf("got %v", err)
	}
	if err := register(confluent.TopicRecordName); err != nil {
		t.Error(err)
	}
}

func TestEachRequestHasTheCurrentToken(t *testing.T) {
	fake := newFake(t)
	var issued atomic.Int32
	var failure error
	registry := serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != fmt.Sprint("Bearer ", issued.Load()) {
			http.Error(w, "expired", http.StatusUnauthorized)
			return
		}
		fake.ServeHTTP(w, r)
	}), confluent.Config{Token: "stale", TokenFunc: func(context.Context) (string, error) { return fmt.Sprint(issued.Add(1)), failure }})
	if _, err := registry.Prefix(t.Context(), &confluent.Framing{Format: user}, "a"); err != nil || issued.Load() < 2 {
		t.Errorf("%d tokens, error %v", issued.Load(), err)
	}
	failure = errors.New("the issuer is down")
	if _, err := registry.Prefix(t.Context(), &confluent.Framing{Format: user}, "b"); !errors.Is(err, failure) || !errors.Is(err, confluent.ErrUnavailable) {
		t.Errorf("got %v", err)
	}
}

func TestAFramedPayloadThatIsReadAsBareNamesTheID(t *testing.T) {
	avroErr := user.Codec().Decode(framed(1, "\x02a\x04"), new(any))
	protobufErr := protobuf.New(protobuf.Binary, (*wrapperspb.FloatValue)(nil)).Codec().Decode(framed(1, "\x00"), new(*wrapperspb.FloatValue))
	for _, err := range []error{avroErr, protobufErr} {
		if err == nil || !strings.Contains(err.Error(), "schema id") {
			t.Errorf("got %v", err)
		}
	}
}

func TestAnIDIsLookedUpUnderItsSubject(t *testing.T) {
	fake := newFake(t)
	id := fake.Register("a b-value", sr.Schema{Schema: userSchema})
	registry := serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Query().Get("subject") != "a b-value" {
			http.Error(w, "the caller may read one subject", http.StatusForbidden)
			return
		}
		fake.ServeHTTP(w, r)
	}), confluent.Config{})
	if got, _, err := registry.Unframe(t.Context(), &confluent.Framing{Format: user}, "a b", "", framed(id, "\x02a\x04")); string(got) != "\x02a\x04" {
		t.Errorf("got %q, %v", got, err)
	}
}

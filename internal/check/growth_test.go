package check_test

import (
	"fmt"
	"runtime"
	"strings"
	"testing"

	"github.com/evgen-dev/evgen/internal/check"
	"github.com/evgen-dev/evgen/internal/system"
)

// repeated writes a text n times, with ~ as the number of each.
func repeated(n int, text string) string {
	var b strings.Builder
	for i := range n {
		b.WriteString(strings.ReplaceAll(text, "~", fmt.Sprint(i)))
	}
	return b.String()
}

// channelsOf returns n channels with an operation and a message each. ACTION stands for the operations' action.
func channelsOf(n int, address, payload string) string {
	return "asyncapi: 3.0.0\ninfo: {title: ACTION, version: '1'}\nservers: {s: {host: h, protocol: nats}}\nchannels:\n" +
		repeated(n, "  c~: {"+address+", messages: {m~: {payload: "+payload+"}}}\n") +
		"operations:\n" + repeated(n, "  o~: {action: ACTION, channel: {$ref: '#/channels/c~'}}\n")
}

// allocatedByCheck links and checks two editions of a document, in which LIMIT is higher for the sender.
func allocatedByCheck(t *testing.T, document string) (*check.Report, float64) {
	t.Helper()
	sender := application(t, "a.yaml", strings.NewReplacer("ACTION", "send", "LIMIT", "9").Replace(document))
	receiver := application(t, "b.yaml", strings.NewReplacer("ACTION", "receive", "LIMIT", "8").Replace(document))
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	report := check.Check(system.New([]*system.Application{sender, receiver}))
	runtime.ReadMemStats(&after)
	return report, float64(after.TotalAlloc - before.TotalAlloc)
}

const limited = "{type: string, maxLength: LIMIT}"

func TestWorkIsLinearInChannels(t *testing.T) {
	const ref = "{$ref: '#/components/schemas/Shared'}"
	sharing := func(n int, payload, last string) string {
		return channelsOf(n, "address: c~", payload) +
			"components: {schemas: {Shared: {type: object, properties: {" + repeated(n, "f~: {type: string}, ") + last + "}}}}\n"
	}
	for name, document := range map[string]func(n int) string{
		"addresses with parameters": func(n int) string {
			return channelsOf(n, "address: '{a}.c~.{b}', parameters: {a: {}, b: {}}", limited)
		},
		"a change beside a shared schema": func(n int) string {
			return sharing(n, "{type: object, properties: {shared: "+ref+", note: "+limited+"}}", "")
		},
		"a change in a shared schema": func(n int) string {
			return sharing(n, "{type: object, properties: {shared: "+ref+"}}", "last: "+limited)
		},
	} {
		t.Run(name, func(t *testing.T) {
			const n = 150
			_, small := allocatedByCheck(t, document(n))
			report, large := allocatedByCheck(t, document(4*n))
			if large > 4.5*small {
				t.Errorf("four times the document takes %.1f times the work", large/small)
			}
			if len(report.Findings) != 4*n {
				t.Fatalf("got %d findings, want one for each of %d channels", len(report.Findings), 4*n)
			}
			for _, f := range report.Findings {
				if f.Severity != check.Error || f.Example == "" || len(f.Example) > 50 {
					t.Fatalf("want an error with a short example, got %+v", f)
				}
			}
		})
	}
}

func TestFindingsInAWideObjectShareTheirWork(t *testing.T) {
	const fields = 300
	document := func(changed int) string {
		return channelsOf(1, "address: c", "{type: object, required: ["+repeated(fields, "r~, ")+"], properties: {"+
			repeated(fields, "r~: {type: string}, o~: {type: string}, ")+repeated(changed, "c~: "+limited+", ")+"}}")
	}
	_, unchanged := allocatedByCheck(t, document(0))
	report, changed := allocatedByCheck(t, document(20))
	// A finding takes three validations of its example, which together cost about as much as comparing the schemas.
	if each := (changed - unchanged) / 20; each > 4*unchanged {
		t.Errorf("each finding allocates %.0f bytes, and comparing the schemas %.0f", each, unchanged)
	}
	if len(report.Findings) != 20 {
		t.Fatalf("got %d findings, want 20", len(report.Findings))
	}
	for _, f := range report.Findings {
		if keys := strings.Count(f.Example, `":`); f.Severity != check.Error || keys != fields+1 {
			t.Errorf("%s: %s with an example of %d keys, want an error with the required keys and one more", f.Pointer, f.Severity, keys)
		}
	}
}

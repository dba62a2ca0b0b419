package format_test

import (
	"encoding/base64"
	"encoding/json"
	"math/rand/v2"
	"net/netip"
	"os"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/evgen-dev/evgen/runtime/codec/format"
)

var samples = map[string]struct{ good, bad []string }{
	"date":          {[]string{"2000-02-29", "0000-01-01", "2031-12-31"}, []string{"1900-02-29", "2031-04-31", "2031-00-01", "2031-1-011"}},
	"time":          {[]string{"07:00:00.5z", "18:59:60-05:00"}, []string{"07:00:00", "07:00:00.Z", "07:00:60Z", "07:00:00+0100"}},
	"date-time":     {[]string{"2031-05-06T07:08:09.123+02:00"}, []string{"2031-05-06 07:08:09Z", "2031-05-06T07:08:09"}},
	"duration":      {[]string{"P3W", "P1Y2D", "PT0.25S", "P1MT2M"}, []string{"P", "PT", "P1DT", "P1", "P1D2Y", "P1W1D", "P1WT1H", "PT1.5M", "PT1.S", "P1.5S", "PT1D"}},
	"uuid":          {[]string{"09afAF52-6f1d-4a3e-9c55-2d8a41f7b690"}, []string{"09afAF526f1d4a3e9c552d8a41f7b690"}},
	"email":         {[]string{"a+b@c.example", `"a @\"b"@c`, "a@[10.0.0.1]", "a@[IPv6:::1]"}, []string{"a@", "a@b@c", `"a"b"@c`, `"a\"@c`, "a@[::1]", "a@-b"}},
	"hostname":      {[]string{"a-1.example"}, []string{"", "a.", "a_b", strings.Repeat("a", 64)}},
	"ipv4":          {[]string{"10.0.255.19"}, []string{"10.0.0.01", "10.0.0.256"}},
	"ipv6":          {[]string{"a::1:10.0.0.1", "1:2:3:4:5:6:7::", "1:2:3:4:5:6:7:abcd"}, []string{"::1%lo", ":::", "1.2.3.4::"}},
	"uri":           {[]string{"a:", "nats://u:p@[::1]:4222/x?y#z", "x://[v1.a]"}, []string{"/a", "a://b c", "a:#b#c", "a://[::1"}},
	"uri-reference": {[]string{"", "../a:b", "//h:1"}, []string{":a", "%4"}},
	"byte":          {[]string{"", "YQ==", "+/8=", "YWJjZA=="}, []string{"YQ", "Y===", "====", "YQ=a", "YWJ\n"}},
}

func TestSamples(t *testing.T) {
	for name, s := range samples {
		check := format.Lookup(name)
		for want, texts := range map[bool][]string{true: s.good, false: s.bad} {
			for _, text := range texts {
				if check(text) != want {
					t.Errorf("%s(%q) = %t", name, text, !want)
				}
				if n := testing.AllocsPerRun(10, func() { check(text) }); n != 0 {
					t.Errorf("%s(%q) allocates %v times", name, text, n)
				}
			}
		}
	}
}

// Every text one byte away from a good one must get the standard library's verdict.
func TestNeighboursAgreeWithStandardLibrary(t *testing.T) {
	references := map[string]func(string) bool{
		"uuid": regexp.MustCompile(`^[[:xdigit:]]{8}(-[[:xdigit:]]{4}){3}-[[:xdigit:]]{12}$`).MatchString,
		"date": func(s string) bool { _, err := time.Parse(time.DateOnly, s); return err == nil },
		"ipv4": func(s string) bool { a, _ := netip.ParseAddr(s); return a.Is4() },
		"ipv6": func(s string) bool { a, _ := netip.ParseAddr(s); return a.Is6() && a.Zone() == "" },
		"byte": func(s string) bool {
			_, err := base64.StdEncoding.DecodeString(s)
			return err == nil && !strings.ContainsAny(s, "\r\n")
		},
	}
	for name, reference := range references {
		for _, good := range samples[name].good {
			for i := range len(good) {
				for b := range 256 {
					c := string([]byte{byte(b)})
					for _, text := range []string{good[:i] + c + good[i+1:], good[:i] + c + good[i:], good[:i] + good[i+1:]} {
						if got := format.Lookup(name)(text); got != reference(text) {
							t.Fatalf("%s(%q) = %t", name, text, got)
						}
					}
				}
			}
		}
	}
}

func TestDateTimeRoundTrip(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	for range 2000 {
		offset := r.IntN(2*86400) - 86400
		if r.IntN(4) > 0 {
			offset -= offset % 60
		}
		want := time.Unix(r.Int64N(2e11)-5e10, r.Int64N(1e9)).In(time.FixedZone("", offset))
		text, ok := format.AppendDateTime(nil, want)
		got, parsed := format.ParseDateTime(string(text))
		again, _ := format.AppendDateTime(nil, got)
		if !ok || !parsed || string(text) != got.Format(time.RFC3339Nano) || !got.Equal(want) || string(again) != string(text) {
			t.Fatalf("%v was written as %q and read as %v", want, text, got)
		}
	}
	if out, ok := format.AppendDateTime([]byte("x"), time.Date(10000, 1, 1, 0, 0, 0, 0, time.UTC)); ok || string(out) != "x" {
		t.Errorf("year 10000 gave %q, %t", out, ok)
	}
}

func TestParseDateTimeKnowsTheCalendar(t *testing.T) {
	for day := time.Date(0, 1, 1, 0, 0, 0, 0, time.UTC); day.Year() < 10000; day = day.AddDate(0, 0, 13) {
		if got, _ := format.ParseDateTime(day.Format(time.RFC3339)); got != day {
			t.Fatalf("%v is read as %v", day, got)
		}
	}
}

func TestOfficialSuite(t *testing.T) {
	const dir = "../../../../shared/suites/json-schema-draft7/optional/format/"
	if _, err := os.Stat(dir); err != nil {
		t.Skip("the JSON Schema test suite is not beside the checkout")
	}
	for _, name := range strings.Fields("date-time date time email hostname ipv4 ipv6 uri uri-reference") {
		data, err := os.ReadFile(dir + name + ".json")
		if err != nil {
			t.Fatal(err)
		}
		var groups []struct {
			Tests []struct {
				Description string
				Data        any
				Valid       bool
			}
		}
		if err := json.Unmarshal(data, &groups); err != nil {
			t.Fatal(err)
		}
		for _, g := range groups {
			for _, c := range g.Tests {
				if s, ok := c.Data.(string); ok && format.Lookup(name)(s) != c.Valid {
					t.Errorf("%s(%q) = %t: %s", name, s, !c.Valid, c.Description)
				}
			}
		}
	}
}

func BenchmarkFormats(b *testing.B) {
	for _, name := range []string{"uuid", "date-time", "email"} {
		check, text := format.Lookup(name), samples[name].good[0]
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				check(text)
			}
		})
	}
}

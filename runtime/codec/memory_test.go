package codec

import (
	"bytes"
	"encoding/json"
	"math/rand/v2"
	"reflect"
	"runtime"
	"strconv"
	"strings"
	"testing"
)

type row struct {
	Text   string
	Small  []int8
	Floats []float64
}

var rowKeys = optionalKeys("Text", "Small", "Floats")

func (r *row) decode(d *Decoder) {
	m := d.Object(rowKeys)
	for d.Next(&m) {
		switch m.Index {
		case 0:
			r.Text = d.Text()
		case 1:
			for i := 0; Item(d, &r.Small, 0); i++ {
				r.Small[i] = int8(d.Int(8))
			}
		case 2:
			for i := 0; Item(d, &r.Floats, 0); i++ {
				r.Floats[i] = d.Float()
			}
		}
	}
}

func randomRows(r *rand.Rand) []row {
	size := func() int { return r.IntN(1 << r.IntN(10)) }
	rows := make([]row, r.IntN(6))
	for i := range rows {
		rows[i] = row{strings.Repeat([]string{"a", "b\n", "é<"}[r.IntN(3)], size()), make([]int8, size()), make([]float64, size())}
		for j := range rows[i].Small {
			rows[i].Small[j] = int8(r.Int())
		}
		for j := range rows[i].Floats {
			rows[i].Floats[j] = float64(r.IntN(2e5)-1e5) / 100
		}
	}
	return rows
}

// Values share allocations, within a payload and across payloads. None may change with later decoding, or when another is appended to.
func TestDecodedValuesStayApart(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 1))
	var got, want [][]row
	for range 500 {
		rows := randomRows(r)
		text, _ := json.Marshal(rows)
		var decoded []row
		if err := Unmarshal(text, func(d *Decoder) {
			for i := 0; Item(d, &decoded, 1); i++ {
				decoded[i].decode(d)
			}
		}); err != nil {
			t.Fatal(err)
		}
		clear(text)
		got, want = append(got, decoded), append(want, rows)
	}
	for _, rows := range got {
		for _, row := range append(rows, row{}) {
			_, _ = append(row.Small, 1), append(row.Floats, 1)
		}
	}
	if !reflect.DeepEqual(got, want) {
		t.Error("decoded values have changed")
	}
}

func TestWritingKeepsWithinTheCapacity(t *testing.T) {
	r := rand.New(rand.NewPCG(2, 2))
	for range 5000 {
		s := strings.Repeat([]string{"a", `"`, "\x01", "ab\\"}[r.IntN(4)], r.IntN(1<<r.IntN(10)))
		buffer := bytes.Repeat([]byte{'x'}, 7*len(s)+200)
		room := r.IntN(len(buffer))
		e := newEncoder(buffer[:0:room])
		key := strings.Repeat(" ", 4+r.IntN(40))
		e.TextField(key, s)
		e.FloatField(key, r.NormFloat64())
		e.IntField(key, r.Int64())
		e.BoolField(key, true)
		out, err := e.finish()
		var back string
		if err != nil || json.NewDecoder(bytes.NewReader(out)).Decode(&back) != nil || back != s {
			t.Fatalf("%q is written as %s, %v", s, out, err)
		}
		if len(bytes.Trim(buffer[room:], "x")) > 0 {
			t.Fatalf("%q: written past a capacity of %d", s, room)
		}
	}
}

type tree struct {
	Next     *tree
	Children []tree
}

var treeKeys = optionalKeys("Next", "Children")

func (v *tree) decode(d *Decoder) {
	m := d.Object(treeKeys)
	for d.Next(&m) {
		if m.Index == 0 {
			v.Next = Alloc[tree](d)
			v.Next.decode(d)
			continue
		}
		for i := 0; Item(d, &v.Children, 1); i++ {
			v.Children[i].decode(d)
		}
	}
}

func TestATypeInsideItselfTakesMemoryInProportion(t *testing.T) {
	for name, item := range map[string]string{
		"lists":    `{"Children":[{"Children":[{}]}]}`,
		"pointers": `{"Children":[{"Next":{}}]}`,
		"deep":     strings.Repeat(`{"Children":[`, 100) + strings.Repeat(`]}`, 100),
		"wide":     `{"Children":[` + strings.Repeat(`{"Children":[{},{}]},`, 40) + `{}]}`,
	} {
		list := `{"Children":[` + strings.Repeat(item+",", 50_000/len(item)) + `{}]}`
		chain := strings.Repeat(`{"Children":[`+item+`],"Next":`, 200) + `{}` + strings.Repeat(`}`, 200)
		for _, text := range []string{list, chain} {
			var got, want tree
			var before, after runtime.MemStats
			runtime.ReadMemStats(&before)
			err := Unmarshal([]byte(text), got.decode)
			runtime.ReadMemStats(&after)
			if err != nil || json.Unmarshal([]byte(text), &want) != nil || !reflect.DeepEqual(got, want) {
				t.Errorf("%s: decoded wrongly: %v", name, err)
			}
			if used := after.TotalAlloc - before.TotalAlloc; used > 30*uint64(len(text)) {
				t.Errorf("%s: %d bytes of JSON took %d of memory", name, len(text), used)
			}
		}
	}
}

// layer has more types of lists than a decoder has slabs, once it is nested.
type layer[T any] struct {
	Below []T
	Same  []layer[T]
	Next  *layer[T]
}

var layerKeys = optionalKeys("Below", "Same", "Next")

func decodeLayer[T any](below func(*T, *Decoder)) func(*layer[T], *Decoder) {
	return func(v *layer[T], d *Decoder) {
		m := d.Object(layerKeys)
		for d.Next(&m) {
			for i := 0; m.Index == 0 && Item(d, &v.Below, 0); i++ {
				below(&v.Below[i], d)
			}
			for i := 0; m.Index == 1 && Item(d, &v.Same, 1); i++ {
				decodeLayer(below)(&v.Same[i], d)
			}
			if m.Index == 2 {
				v.Next = Alloc[layer[T]](d)
				decodeLayer(below)(v.Next, d)
			}
		}
	}
}

func randomLayer(r *rand.Rand, level, spare int) string {
	if level == 0 {
		return strconv.Quote(strconv.Itoa(r.Int()))
	}
	list := func(level, spare int) string {
		items := make([]string, r.IntN(4))
		for i := range items {
			items[i] = randomLayer(r, level, spare)
		}
		return "[" + strings.Join(items, ",") + "]"
	}
	members := []string{`"Below":` + list(level-1, spare)}
	if spare > 0 && r.IntN(4) == 0 {
		members = append(members, `"Same":`+list(level, spare-1), `"Next":`+randomLayer(r, level, spare-1))
	}
	r.Shuffle(len(members), func(i, j int) { members[i], members[j] = members[j], members[i] })
	return "{" + strings.Join(members, ",") + "}"
}

func twoLayers[T any](below func(*T, *Decoder)) func(*layer[layer[T]], *Decoder) {
	return decodeLayer(decodeLayer(below))
}

func TestTypesThatTakeTurnsAtASlabStayApart(t *testing.T) {
	compareLayers(t, 10, twoLayers(twoLayers(twoLayers(twoLayers(twoLayers(func(s *string, d *Decoder) { *s = d.Text() }))))))
}

func compareLayers[T any](t *testing.T, levels int, decode func(*T, *Decoder)) {
	r := rand.New(rand.NewPCG(3, 3))
	for range 40 {
		var got, want T
		text := []byte(randomLayer(r, levels, 2))
		err := New(decode, nil).Decode(text, &got)
		runtime.GC()
		if err != nil || json.Unmarshal(text, &want) != nil || !reflect.DeepEqual(got, want) {
			t.Fatalf("%d bytes were decoded wrongly: %v", len(text), err)
		}
	}
}

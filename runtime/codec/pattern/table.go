package pattern

import (
	"encoding/binary"
	"regexp/syntax"
	"slices"
	"unicode/utf8"
)

// state is the offset of a row in table.next, or one of the three outcomes.
type state = uint16

const (
	rejected state = iota
	accepted
	undecided // left to package regexp
	firstRow
)

// These bound the memory of a table and the time to build it. Rows past them
// are left undecided.
const (
	maxCells = 1 << 15
	maxWork  = 1 << 20
)

// Two columns of each row stand for no ASCII byte.
const (
	endColumn = iota
	wideColumn
	firstColumn
)

// table is a deterministic automaton over ASCII text.
type table struct {
	column [256]uint8
	next   []state
	start  state

	// Most patterns are a row of character classes, which is quicker to check than to run. Bit i
	// of allowed[c] is set where c may be byte i along one path, and bit n of ends if n bytes of it match.
	allowed [256]uint64
	ends    uint64
}

// onPath reports whether s is a match that keeps to the table's path.
func (t *table) onPath(s string) bool {
	at := uint64(1)
	for i := range len(s) {
		at = at & t.allowed[s[i]] << 1
	}
	return at&t.ends != 0
}

// tracePath follows, from each row, the step that most bytes take.
func (t *table) tracePath() {
	for at, bit := int(t.start), uint64(1); at >= int(firstRow) && bit != 0; bit <<= 1 {
		row := t.next[at:]
		takers := map[state]int{}
		best := rejected
		if row[endColumn] == accepted {
			t.ends |= bit
		}
		for _, column := range t.column {
			if to := row[column]; to >= firstRow {
				takers[to]++
				if takers[to] > takers[best] {
					best = to
				}
			}
		}
		for c, column := range t.column {
			if row[column] == best {
				t.allowed[c] |= bit
			}
		}
		at = int(best)
	}
}

func (t *table) run(s string) state {
	at := int(t.start)
	next := t.next
	for i := 0; at >= int(firstRow); i++ {
		if i >= len(s) {
			return next[at+endColumn]
		}
		at = int(next[at+int(t.column[s[i]])])
	}
	return state(at)
}

type builder struct {
	table
	prog    *syntax.Prog
	samples []rune // one byte of each column, from firstColumn on
	rows    map[string]state
	threads [][]uint32 // where the program may be, for each row
	work    int
}

// newTable returns nil for an expression that looks at word boundaries.
func newTable(expr string) *table {
	re, err := syntax.Parse(expr, syntax.Perl)
	if err != nil {
		return nil
	}
	prog, err := syntax.Compile(re.Simplify())
	if err != nil || slices.ContainsFunc(prog.Inst, func(in syntax.Inst) bool {
		return in.Op == syntax.InstEmptyWidth && syntax.EmptyOp(in.Arg)&^(syntax.EmptyBeginText|syntax.EmptyEndText) != 0
	}) {
		return nil
	}
	b := builder{prog: prog, rows: map[string]state{}, table: table{next: make([]state, firstRow)}}
	b.assignColumns()
	b.start = b.row([]uint32{uint32(prog.Start)}, syntax.EmptyBeginText)
	for i := 0; i < len(b.threads); i++ {
		b.fill(i)
	}
	t := b.table
	t.tracePath()
	return &t
}

// assignColumns gives one column to the bytes that no instruction tells apart.
func (b *builder) assignColumns() {
	columns := map[string]uint8{}
	for c := range rune(len(b.column)) {
		if c >= utf8.RuneSelf {
			b.column[c] = wideColumn
			continue
		}
		signature := make([]byte, len(b.prog.Inst))
		for pc := range b.prog.Inst {
			if consumes(&b.prog.Inst[pc], c) {
				signature[pc] = 1
			}
		}
		if _, ok := columns[string(signature)]; !ok {
			columns[string(signature)] = uint8(firstColumn + len(b.samples))
			b.samples = append(b.samples, c)
		}
		b.column[c] = columns[string(signature)]
	}
}

func consumes(in *syntax.Inst, c rune) bool {
	return len(in.Rune) > 0 && in.MatchRune(c)
}

func (b *builder) fill(i int) {
	at := int(firstRow) + i*(firstColumn+len(b.samples))
	for j, c := range b.samples {
		// A match may begin at any position.
		moved := []uint32{uint32(b.prog.Start)}
		for _, pc := range b.threads[i] {
			if in := &b.prog.Inst[pc]; consumes(in, c) {
				moved = append(moved, in.Out)
			}
		}
		to := b.row(moved, 0)
		b.next[at+firstColumn+j] = to
	}
}

// row returns the state for a set of instructions, and adds it if it is new.
func (b *builder) row(from []uint32, where syntax.EmptyOp) state {
	if b.work > maxWork {
		return undecided
	}
	threads, matched := b.follow(from, where)
	if matched {
		return accepted
	}
	if len(threads) == 0 {
		return rejected
	}
	key := []byte{byte(where)}
	for _, pc := range threads {
		key = binary.LittleEndian.AppendUint32(key, pc)
	}
	if at, ok := b.rows[string(key)]; ok {
		return at
	}
	if len(b.next) > maxCells {
		return undecided
	}
	at := state(len(b.next))
	cells := make([]state, firstColumn+len(b.samples))
	cells[wideColumn] = undecided
	if _, matched := b.follow(threads, where|syntax.EmptyEndText); matched {
		cells[endColumn] = accepted
	}
	b.next = append(b.next, cells...)
	b.threads = append(b.threads, threads)
	b.rows[string(key)] = at
	return at
}

// follow takes every step that consumes nothing, and returns the instructions
// that wait for a character or for the end of the text.
func (b *builder) follow(from []uint32, where syntax.EmptyOp) (waiting []uint32, matched bool) {
	seen := map[uint32]bool{}
	for todo := slices.Clone(from); len(todo) > 0; b.work++ {
		pc := todo[len(todo)-1]
		todo = todo[:len(todo)-1]
		if seen[pc] {
			continue
		}
		seen[pc] = true
		switch in := &b.prog.Inst[pc]; in.Op {
		case syntax.InstMatch:
			return nil, true
		case syntax.InstFail:
		case syntax.InstAlt, syntax.InstAltMatch:
			todo = append(todo, in.Out, in.Arg)
		case syntax.InstCapture, syntax.InstNop:
			todo = append(todo, in.Out)
		case syntax.InstEmptyWidth:
			if unmet := syntax.EmptyOp(in.Arg) &^ where; unmet == 0 {
				todo = append(todo, in.Out)
			} else if unmet == syntax.EmptyEndText {
				waiting = append(waiting, pc)
			}
		default:
			waiting = append(waiting, pc)
		}
	}
	slices.Sort(waiting)
	return waiting, false
}

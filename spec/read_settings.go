package spec

import (
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/evgen-dev/evgen/internal/source"
	"github.com/evgen-dev/evgen/spec/diag"
)

// settings reads an object whose keys are evgen's own, so that any fault in it is an error.
// Each reader returns the zero value for a key that is absent or wrong.
type settings struct {
	*source.Node
	diags *diag.List
}

func (s settings) allow(what string, known []string) {
	if s.Node != nil && s.Kind != source.Object && s.Kind != source.Null {
		s.diags.Errorf(s.Pos, "%s must be an object, not %s", what, s.Kind)
	}
	for _, m := range s.Entries() {
		if slices.Contains(known, m.Key) {
			continue
		}
		d := s.diags.Errorf(m.KeyPos, "unknown key %q in %s", m.Key, what).Suggest(m.Key, known)
		for _, set := range slices.Backward(extensionKeys) {
			if slices.Contains(set.keys, m.Key) {
				d.WithFix("%s belongs in the x-evgen of %s", m.Key, set.on)
			}
		}
	}
}

func (s settings) text(key string) string {
	n := s.Get(key)
	if n != nil && (n.Text == "" || n.Kind == source.Bool) {
		s.diags.Errorf(n.Pos, "%s must be a name, not %s", key, describe(n))
		return ""
	}
	return n.Str()
}

func (s settings) folders(key string) []string {
	n := s.Get(key)
	if n != nil && !n.Is(source.Array) {
		s.diags.Errorf(n.Pos, "%s must be a list of folders, not %s", key, describe(n))
	}
	var folders []string
	for _, item := range n.Elements() {
		if !item.Is(source.String) || item.Text == "" {
			s.diags.Errorf(item.Pos, "%s must list folders, not %s", key, describe(item))
			continue
		}
		folders = append(folders, item.Text)
	}
	return folders
}

func (s settings) flag(key string) *bool {
	n := s.Get(key)
	if n.Is(source.Bool) {
		return new(n.True())
	}
	if n != nil {
		s.diags.Errorf(n.Pos, "%s must be true or false, not %s", key, describe(n))
	}
	return nil
}

func choice[T ~string](s settings, key string, values ...T) T {
	n := s.Get(key)
	if n == nil || slices.Contains(values, T(n.Text)) {
		return T(n.Str())
	}
	var known []string
	for _, v := range values {
		known = append(known, string(v))
	}
	s.diags.Errorf(n.Pos, "%s cannot be %s", key, describe(n)).Suggest(n.Text, known)
	return ""
}

func (s settings) count(key string, most int64) int64 {
	n := s.Get(key)
	if n == nil {
		return 0
	}
	value, err := strconv.ParseInt(strings.TrimSuffix(n.Text, ".0"), 10, 64)
	if err != nil || value < 1 || value > most {
		s.diags.Errorf(n.Pos, "%s must be a whole number from 1 to %d, not %s", key, most, describe(n))
		return 0
	}
	return value
}

var (
	sizeForm  = regexp.MustCompile(`^(\d+) ?([kKMGT]i?B|B|)$`)
	sizeUnits = map[string]int64{
		"": 1, "B": 1, "KB": 1e3, "MB": 1e6, "GB": 1e9, "TB": 1e12, "KIB": 1 << 10, "MIB": 1 << 20, "GIB": 1 << 30, "TIB": 1 << 40,
	}
)

func (s settings) size(key string) int64 {
	n := s.Get(key)
	if n == nil {
		return 0
	}
	if m := sizeForm.FindStringSubmatch(n.Text); m != nil {
		unit := sizeUnits[strings.ToUpper(m[2])]
		if value, err := strconv.ParseInt(m[1], 10, 64); err == nil && value > 0 && value <= math.MaxInt64/unit {
			return value * unit
		}
	}
	s.diags.Errorf(n.Pos, "%s must be a size, not %s", key, describe(n)).WithFix("write a number of bytes, or a size such as 512MiB or 10GB")
	return 0
}

// Go's durations stop at hours, and retention is counted in days.
var durationForm = regexp.MustCompile(`^(?:(\d{1,4})d)?([\d.].*)?$`)

func (s settings) duration(key string, n *source.Node) time.Duration {
	if n == nil {
		return 0
	}
	if m := durationForm.FindStringSubmatch(n.Text); m != nil {
		days, _ := strconv.Atoi(m[1])
		rest, err := time.ParseDuration("0s" + m[2])
		if total := time.Duration(days)*24*time.Hour + rest; err == nil && total > 0 {
			return total
		}
	}
	s.diags.Errorf(n.Pos, "%s must be a duration above zero, not %s", key, describe(n)).
		WithFix("write a number with its unit, such as 500ms, 30s, 5m, 12h or 7d")
	return 0
}

package diag

import (
	"fmt"
)

// cause is what the warnings that are printed as one have in common: a message, or else a format and a fix.
type cause struct {
	message     string
	format, fix string
}

// grouped returns the diagnostics in the order of their places, with the warnings of one cause together.
// Those are warnings with the same message, or many that differ only in the names within it and have the same fix.
func (l *List) grouped() [][]*Diagnostic {
	const many = 4
	all := l.All()
	kinds := map[string]cause{} // by message
	messages := map[cause]int{}
	for _, d := range all {
		if _, seen := kinds[d.Message]; !seen && d.Severity == Warning {
			kinds[d.Message] = cause{format: d.format, fix: d.Fix}
			messages[kinds[d.Message]]++
		}
	}
	var groups [][]*Diagnostic
	index := map[cause]int{}
	for _, d := range all {
		if d.Severity == Error {
			groups = append(groups, []*Diagnostic{d})
			continue
		}
		c := kinds[d.Message]
		if messages[c] < many {
			c = cause{message: d.Message}
		}
		i, ok := index[c]
		if !ok {
			i = len(groups)
			index[c] = i
			groups = append(groups, nil)
		}
		groups[i] = append(groups[i], d)
	}
	return groups
}

// otherPlaces returns a line for each of the first few diagnostics that follow the first of a group.
func otherPlaces(group []*Diagnostic) []string {
	const shown = 3
	var lines []string
	for _, d := range group[1:min(len(group), 1+shown)] {
		line := "also at " + d.Pos.String()
		if d.Message != group[0].Message {
			line += ": " + d.Message
		}
		lines = append(lines, line)
	}
	if left := len(group) - 1 - shown; left > 0 {
		lines = append(lines, fmt.Sprintf("and %d more, which evgen lint --format json lists", left))
	}
	return lines
}

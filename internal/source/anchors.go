package source

import (
	"regexp"
	"strconv"
	"strings"
	"unicode/utf8"
)

var (
	// anchorOrAlias matches &NAME or *NAME, as YAML 1.2 allows the name, with the character before it and any
	// quote or backslash after it, which shows that it is part of a string.
	anchorOrAlias = regexp.MustCompile(`(^|[\s\[{,])([&*])([^\s\[\]{},"'\\]*[^\s\[\]{},"'\\:])(["'\\]?)`)
	// simpleAnchor matches as much of one as yaml.v3 reads.
	simpleAnchor = regexp.MustCompile(`[&*][\w-]+`)
	simpleName   = regexp.MustCompile(`^[\w-]+$`)
)

// renamedAnchors gives the name as written for each name that stands in for one.
type renamedAnchors map[string]string

// renameAnchors replaces the anchor names that yaml.v3 refuses, such as ferry.id, with simple names of the same
// length. It cannot tell an anchor from the same characters within a string, so scalars need [renamedAnchors.restore].
func renameAnchors(text string) (string, renamedAnchors) {
	if !strings.Contains(text, "&") {
		return text, nil
	}
	taken := map[string]bool{}
	for _, token := range simpleAnchor.FindAllString(text, -1) {
		taken[token[1:]] = true
	}
	var count int64
	unusedName := func(length int) string {
		for {
			count++
			digits := strconv.FormatInt(count, 36)
			name := strings.Repeat("_", max(0, length-len(digits))) + digits
			if !taken[name] {
				return name
			}
		}
	}
	renamed := renamedAnchors{}
	standIns := map[string]string{}
	text = anchorOrAlias.ReplaceAllStringFunc(text, func(token string) string {
		m := anchorOrAlias.FindStringSubmatch(token)
		before := m[1]
		mark := m[2]
		name := m[3]
		after := m[4]
		if mark == "&" && standIns[name] == "" && !simpleName.MatchString(name) {
			standIns[name] = unusedName(utf8.RuneCountInString(name))
			renamed[standIns[name]] = name
		}
		if standIns[name] == "" || after != "" {
			return token
		}
		return before + mark + standIns[name]
	})
	return text, renamed
}

// restore undoes the renaming within a text.
func (r renamedAnchors) restore(text string) string {
	if len(r) == 0 {
		return text
	}
	return simpleAnchor.ReplaceAllStringFunc(text, func(token string) string {
		if name, ok := r[token[1:]]; ok {
			return token[:1] + name
		}
		return token
	})
}

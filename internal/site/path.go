package site

import (
	"crypto/sha256"
	"fmt"
	"regexp"
	"strconv"
	"strings"
)

// link is a text that leads to a page. With no Path it is plain text.
type link struct {
	Text string
	// Path starts at the site's root, or is a fragment alone.
	Path string
}

const maxSlug = 60

var (
	unsafeInPath   = regexp.MustCompile(`[^a-z0-9_.]+`)
	unsafeInAnchor = regexp.MustCompile(`[^A-Za-z0-9_.]+`)
	// reservedName matches what Windows refuses as a file's name, and what a web server takes for its folder.
	reservedName = regexp.MustCompile(`^(con|prn|aux|nul|com\d|lpt\d|index)(\.|$)`)
)

// slug returns a file's name that reads like name and depends on nothing but its arguments, so that a link
// outlives changes to the rest of the system. Identities that differ only in case get different names.
func slug(name, identity string) string {
	readable := unsafeInPath.ReplaceAllString(strings.ToLower(name), "-")
	readable = strings.Trim(readable[:min(len(readable), maxSlug)], "-.")
	if readable == "" || reservedName.MatchString(readable) {
		readable = "_" + readable
	}
	if readable == identity {
		return readable
	}
	return readable + "-" + digest(identity)
}

// anchor returns the id of what is called name within the element that has the id parent.
func anchor(parent, name string) string {
	exact := parent + "." + name
	readable := unsafeInAnchor.ReplaceAllString(name, "-")
	if readable == name && len(exact) <= 2*maxSlug {
		return exact
	}
	readable = parent + "." + readable
	return readable[:min(len(readable), 2*maxSlug)] + "-" + digest(exact)
}

func digest(text string) string {
	sum := sha256.Sum256([]byte(text))
	return fmt.Sprintf("%x", sum[:3])
}

// names hands out each name once.
type names map[string]int

// claim returns name, with a number if it is taken. No slug or anchor has the "~" before that.
func (n names) claim(name string) string {
	n[name]++
	if n[name] == 1 {
		return name
	}
	return name + "~" + strconv.Itoa(n[name])
}

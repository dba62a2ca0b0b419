package diag

import (
	"strings"

	"github.com/agnivade/levenshtein"
)

// Nearest returns the known word that word is most likely a slip for. The first of several equally near ones wins.
func Nearest(word string, known []string) (string, bool) {
	// Nobody mistypes a word this long, and the distance costs the product of two lengths.
	const longest = 200
	if len(word) > longest {
		return "", false
	}
	word = strings.ToLower(word)
	best := ""
	found := false
	limit := min(3, (len(word)+1)/3)
	for _, candidate := range known {
		if len(candidate) > len(word)+limit || len(candidate) < len(word)-limit {
			continue
		}
		if d := distance(word, strings.ToLower(candidate)); d <= limit {
			best = candidate
			found = true
			limit = d - 1
		}
	}
	return best, found
}

// distance counts two swapped neighbours as one slip, as a typist would.
func distance(a, b string) int {
	d := levenshtein.ComputeDistance(a, b)
	if d != 2 || len(a) != len(b) {
		return d
	}
	for i := range len(a) - 1 {
		if a[i] != b[i] {
			if a[i] == b[i+1] && a[i+1] == b[i] && a[i+2:] == b[i+2:] {
				return 1
			}
			break
		}
	}
	return d
}

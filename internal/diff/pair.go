package diff

import "slices"

type match[T any] struct{ before, after T }

// likeness is a way to recognise an item in the other document. Keys keep the search linear.
type likeness[T any] struct {
	// key is empty for an item that cannot be recognised this way.
	key func(T) string
	// same, if it is set, must hold too.
	same func(a, b T) bool
}

func by[T any](key func(T) string) likeness[T] { return likeness[T]{key: key} }

// byUnique is by, for the keys that no two items of one list have.
func byUnique[T comparable](key func(T) string, lists ...[]T) likeness[T] {
	keys := map[T]string{}
	shared := map[string]bool{}
	for _, list := range lists {
		seen := map[string]bool{}
		for _, item := range list {
			k := key(item)
			keys[item] = k
			shared[k] = shared[k] || seen[k]
			seen[k] = true
		}
	}
	return by(func(item T) string {
		if shared[keys[item]] {
			return ""
		}
		return keys[item]
	})
}

func (l likeness[T]) and(same func(a, b T) bool) likeness[T] { return likeness[T]{l.key, same} }

// pairUp matches the items of two lists by each likeness in turn, and returns what is left of both.
func pairUp[T comparable](before, after []T, ways ...likeness[T]) (pairs []match[T], removed, added []T) {
	removed = slices.Clone(before)
	added = slices.Clone(after)
	for _, way := range ways {
		candidates := map[string][]T{}
		taken := map[T]bool{}
		for _, b := range added {
			if key := way.key(b); key != "" {
				candidates[key] = append(candidates[key], b)
			}
		}
		removed = slices.DeleteFunc(removed, func(a T) bool {
			list := candidates[way.key(a)]
			i := slices.IndexFunc(list, func(b T) bool { return !taken[b] && (way.same == nil || way.same(a, b)) })
			if i >= 0 {
				pairs = append(pairs, match[T]{a, list[i]})
				taken[list[i]] = true
			}
			return i >= 0
		})
		added = slices.DeleteFunc(added, func(b T) bool { return taken[b] })
	}
	return pairs, removed, added
}

// Package compare checks that the golden cases hold what evgen generates. It imports none
// of them, so that it can rewrite one that no longer compiles.
package compare

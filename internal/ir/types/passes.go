package types

import "github.com/evgen-dev/evgen/runtime/codec"

// passDepth is how many levels of allOf and anyOf passingKinds looks through. Stopping early only costs speed.
const passDepth = 3

// passingKinds returns kinds of which a schema accepts every value.
func passingKinds(s *codec.Schema, depth int) codec.Kind {
	if s == nil {
		return codec.Any
	}
	if depth == 0 {
		return 0
	}
	passes := possibleKinds(s) & unconstrainedKinds(s)
	for _, part := range s.AllOf {
		passes &= passingKinds(part, depth-1)
	}
	if s.AnyOf != nil {
		var some codec.Kind
		for _, branch := range s.AnyOf {
			some |= passingKinds(branch, depth-1)
		}
		passes &= some
	}
	if s.Not != nil {
		passes &^= possibleKinds(s.Not)
	}
	if s.Nullable {
		passes |= codec.Null
	}
	return passes
}

// possibleKinds returns the kinds outside which a schema refuses every value.
func possibleKinds(s *codec.Schema) codec.Kind {
	kinds := s.Kinds
	if s.Never {
		kinds = 0
	} else if kinds == 0 {
		kinds = codec.Any
	}
	if s.Nullable {
		kinds |= codec.Null
	}
	return kinds
}

// unconstrainedKinds returns the kinds that no keyword speaks of, other than those that passingKinds weighs.
func unconstrainedKinds(s *codec.Schema) (kinds codec.Kind) {
	for _, kind := range []codec.Kind{codec.Null, codec.Boolean, codec.Number, codec.String, codec.Array, codec.Object} {
		rest := *s
		rest.Passes = 0
		rest.Kinds = 0
		rest.AllOf = nil
		rest.AnyOf = nil
		rest.Not = nil
		dropIdle(&rest, kind)
		if isEmpty(rest) {
			kinds |= kind
		}
	}
	return kinds
}

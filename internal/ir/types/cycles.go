package types

// breakCycles makes a pointer of each field through which a struct would contain itself.
// All such fields change, so that the result does not depend on where the search starts.
func breakCycles(types []*Type) {
	c := components{index: map[*Type]int{}, low: map[*Type]int{}, of: map[*Type]*Type{}}
	for _, t := range types {
		if t.Kind == Struct && c.index[t] == 0 {
			c.visit(t)
		}
	}
	for _, t := range types {
		for _, f := range t.Fields {
			if inner := f.Type.Underlying(); inner.Kind == Struct && c.of[inner] == c.of[t] {
				f.Type = pointerTo(f.Type)
			}
		}
	}
}

// pointerTo returns a pointer in place of a struct, or in place of a nullable one with nil for null.
func pointerTo(t *Type) *Type {
	if t.Kind == Nullable {
		return &Type{Kind: Pointer, Elem: t.Elem, JSONKinds: t.JSONKinds, NilIsNull: true}
	}
	return &Type{Kind: Pointer, Elem: t, JSONKinds: t.JSONKinds}
}

// components finds the structs that contain one another, by Tarjan's algorithm.
type components struct {
	index, low map[*Type]int
	// of maps a struct to one that stands for its component.
	of    map[*Type]*Type
	stack []*Type
}

func (c *components) visit(t *Type) {
	c.index[t] = len(c.index) + 1
	c.low[t] = c.index[t]
	height := len(c.stack)
	c.stack = append(c.stack, t)
	for _, f := range t.Fields {
		inner := f.Type.Underlying()
		if inner.Kind == Struct && c.index[inner] == 0 {
			c.visit(inner)
		}
		if inner.Kind == Struct && c.of[inner] == nil {
			c.low[t] = min(c.low[t], c.low[inner])
		}
	}
	if c.low[t] == c.index[t] {
		for _, member := range c.stack[height:] {
			c.of[member] = t
		}
		c.stack = c.stack[:height]
	}
}

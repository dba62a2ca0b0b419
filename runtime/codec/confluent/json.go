package confluent

// JSON is the [Format] of a JSON payload. The document's schema validates it, and
// is not registered: a payload goes out with the id of its subject's latest version.
type JSON struct {
	// Name stands for a record's name in a subject.
	Name string
}

// Describe implements [Format].
func (j JSON) Describe() (language string, schema Schema, selector []byte) {
	return "JSON", Schema{Name: j.Name}, nil
}

// Adapt implements [Format].
func (JSON) Adapt(Schema) (Adapter, error) {
	return Adapter{Exact: true, Read: func(data []byte) ([]byte, error) { return data, nil }}, nil
}

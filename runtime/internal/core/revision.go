package core

import "github.com/evgen-dev/evgen/runtime/internal/model"

// revisionAttribute marks a payload whose form has changed since the first release: see [codec.Migration].
const revisionAttribute = "datarevision"

func (d *draft) markRevision() {
	if model.MigrationOf(d.message) != nil {
		d.Extensions.Set(revisionAttribute, "2")
	}
}

// migrate converts a payload of the first revision. Every envelope of evgen's has a
// correlation id, so an event with none is another program's.
func (e *RawEvent) migrate(m model.Message) {
	migration := model.MigrationOf(m)
	if migration == nil || e.CorrelationID == "" {
		return
	}
	if _, marked := e.Extension(revisionAttribute); !marked {
		e.Payload = migration.Migrate(e.Payload, e.framed)
	}
}

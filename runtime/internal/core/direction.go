package core

import (
	"github.com/evgen-dev/evgen/runtime/internal/dispatch"
	"github.com/evgen-dev/evgen/runtime/internal/model"
)

// directionAttribute tells two messages apart that have one name, as a request and its reply do in NestJS's documents.
const directionAttribute = "datadirection"

func (d *draft) markDirection() {
	if d.message != nil && d.message.Info().SharesName {
		d.Extensions.Set(directionAttribute, string(d.message.Info().Direction))
	}
}

// byDirection keeps the candidates that go in the direction which the event claims, if there are any.
func (e *RawEvent) byDirection(candidates []model.Message) []model.Message {
	claimed, _ := e.Extension(directionAttribute)
	kept := dispatch.Filter(candidates, func(m model.Message) bool {
		return !m.Info().SharesName || string(m.Info().Direction) == claimed
	})
	if claimed != string(model.FromApplication) && claimed != string(model.ToApplication) || len(kept) == 0 {
		return candidates
	}
	return kept
}

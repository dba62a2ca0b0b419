package providerkit

import (
	"fmt"
	"slices"

	"github.com/evgen-dev/evgen/runtime/provider"
)

// Differences collects the drift of one resource.
type Differences struct {
	Resource string
	Found    []provider.Drift
}

// Compare notes a setting whose two values print differently, unless it has been noted so.
func (d *Differences) Compare(setting string, want, have any) {
	drift := provider.Drift{Resource: d.Resource, Setting: setting, Want: fmt.Sprint(want), Have: fmt.Sprint(have)}
	if drift.Want != drift.Have && !slices.Contains(d.Found, drift) {
		d.Found = append(d.Found, drift)
	}
}

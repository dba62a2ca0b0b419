package golden_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/evgen-dev/evgen/golden/cases/located"
	"github.com/evgen-dev/evgen/runtime/bustest"
	"github.com/evgen-dev/evgen/runtime/event"
	"github.com/evgen-dev/evgen/runtime/provider"
)

func TestParametersAndKeyFollowTheMessage(t *testing.T) {
	ada := event.Some("ada")
	for name, c := range map[string]struct {
		params  located.HiveHiveKeeperSeasonParams
		key     string
		headers located.SignedHeaders
		hive    int64
		want    string
	}{
		"filled":         {headers: located.SignedHeaders{Keeper: ada}, hive: 0, key: "A", want: "hive.0.ada.may"},
		"given alike":    {params: located.HiveHiveKeeperSeasonParams{Hive: event.Some[int64](7), Keeper: ada}, hive: 7, want: "hive.7.ada.may"},
		"given unlike":   {params: located.HiveHiveKeeperSeasonParams{Hive: event.Some[int64](8), Keeper: ada}, hive: 7, want: "parameter hive: differs from the payload at /hive"},
		"breaks its own": {headers: located.SignedHeaders{Keeper: ada}, hive: 100, want: "at most 99"},
		"nowhere":        {hive: 7, want: "parameter keeper"},
		"bad key":        {headers: located.SignedHeaders{Keeper: ada}, key: "a", want: "must match ^[A-Z]+$"},
	} {
		k := bustest.New(t, located.Document)
		sent := tap(k.Bus)
		c.params.Season = "may"
		_, err := located.NewPublisher(k.Bus).OnWeighed(t.Context(), c.params, c.key, c.headers, located.Weighed{Hive: c.hive})
		got := fmt.Sprint(err)
		if len(*sent) > 0 {
			got = (*sent)[0].Address
		}
		if !strings.Contains(got, c.want) {
			t.Errorf("%s: got %s, want %s", name, got, c.want)
		}
	}
}

func TestServersTakeTheSecurityOfTheirOperations(t *testing.T) {
	equal(t, "field", located.ServerField.Security, []provider.SecurityScheme{{Type: "httpApiKey", Name: "token", In: "query"}})
	equal(t, "office", located.ServerOffice.Security, nil)
}

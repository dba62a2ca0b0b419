package naming_test

import (
	"go/token"
	"testing"

	"github.com/evgen-dev/evgen/internal/ir/naming"
)

func TestExported(t *testing.T) {
	for text, want := range map[string]string{
		"order_id": "OrderID", "orderIds": "OrderIDs", "HTTPServer_v2": "HTTPServerV2", "ORDER_PLACED": "OrderPlaced",
		"type": "Type", "3d-secure": "X3dSecure", "größe": "Größe", "名前": "X名前", "": "X", "v1.10": "V1_10",
	} {
		if got := naming.Exported(text); got != want {
			t.Errorf("%q gives %s, want %s", text, got, want)
		}
	}
}

func FuzzNamesAreIdentifiers(f *testing.F) {
	for _, text := range []string{"type", "string", "ǅ", "+1", "٣", "a\u0301", "\xff", "ϒ"} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if name := naming.Exported(text); !token.IsIdentifier(name) || !token.IsExported(name) {
			t.Errorf("Exported(%q) = %q", text, name)
		}
		if name := naming.Unexported(text); !token.IsIdentifier(name) || token.IsExported(name) {
			t.Errorf("Unexported(%q) = %q", text, name)
		}
	})
}

func TestClaimNeverRepeats(t *testing.T) {
	scope := naming.NewScope("A", "A3")
	for _, c := range [][2]string{{"A", "A2"}, {"A", "A4"}, {"A2", "A2_2"}, {"B", "B"}} {
		if got := scope.Claim(c[0]); got != c[1] {
			t.Errorf("claiming %s gives %s, want %s", c[0], got, c[1])
		}
	}
}

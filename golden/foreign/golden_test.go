package foreign_test

import (
	"path/filepath"
	"testing"

	"github.com/evgen-dev/evgen/generator"
	"github.com/evgen-dev/evgen/spec/diag"
)

func TestTheExpectedGoIsWhatIsGenerated(t *testing.T) {
	for _, folder := range []string{"avro", "protobuf"} {
		var diags diag.List
		files := must(generator.Generate(filepath.Join(folder, "asyncapi.yaml"), generator.Options{Package: "shop"}, &diags))
		if changes := must(generator.Compare(filepath.Join(folder, "shop"), files)); len(changes) > 0 || len(files) == 0 {
			t.Errorf("%s: %d files differ (%v); run go generate and review the change", folder, len(changes), diags.Err())
		}
	}
}

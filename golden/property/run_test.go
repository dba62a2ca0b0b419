package property_test

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/dave/jennifer/jen"

	"github.com/evgen-dev/evgen/golden/property/draw"
	"github.com/evgen-dev/evgen/internal/emit/typegen"
	"github.com/evgen-dev/evgen/internal/ir/naming"
	"github.com/evgen-dev/evgen/internal/ir/types"
	"github.com/evgen-dev/evgen/spec/diag"
)

// generate returns the Go source of one codec for each trial's schema.
func generate(t *testing.T, trials []*trial) []byte {
	t.Helper()
	var diags diag.List
	builder := types.NewBuilder(naming.NewScope("main", "codecs", "roundTrip"), &diags)
	var roots []*types.Type
	for i, tr := range trials {
		roots = append(roots, builder.Root(tr.model, fmt.Sprintf("Seed%dCase%d", tr.seed, i), "a random schema"))
	}
	set := builder.Finish()
	if err := diags.Err(); err != nil {
		t.Fatal(err)
	}
	file := jen.NewFile("main")
	file.NoFormat = true
	typegen.Types(file, set)
	typegen.Codecs(file, set)
	file.Var().Id("codecs").Op("=").Index().Func().Params(jen.Index().Byte()).String().ValuesFunc(func(g *jen.Group) {
		for _, root := range roots {
			g.Line().Id("roundTrip").Call(typegen.Codec(root))
		}
	})
	var source bytes.Buffer
	if err := file.Render(&source); err != nil {
		t.Fatal(err)
	}
	return source.Bytes()
}

// answers compiles the trials' codecs once, and returns a line for each payload.
func answers(t *testing.T, trials []*trial) []string {
	t.Helper()
	dir := t.ArtifactDir()
	source, overlay := filepath.Join(dir, "codecs.go"), filepath.Join(dir, "overlay.json")
	for path, content := range map[string][]byte{
		source:  generate(t, trials),
		overlay: draw.JSON(draw.Object{"Replace": draw.Object{"testdata/codecs.go": source}}),
	} {
		if err := os.WriteFile(path, content, 0o600); err != nil {
			t.Fatal(err)
		}
	}
	var input, problems bytes.Buffer
	for i, tr := range trials {
		for _, payload := range tr.payloads {
			fmt.Fprintf(&input, "%d %s\n", i, payload)
		}
	}
	// Optimising would take most of the test's time.
	cmd := exec.CommandContext(t.Context(), "go", "run", "-gcflags=-N -l", "-overlay", overlay, "./testdata")
	cmd.Stdin, cmd.Stderr = &input, &problems
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("%v (-artifacts keeps the source)\n%s", err, &problems)
	}
	return strings.Split(string(out), "\n")
}

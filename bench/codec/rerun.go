package main

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"slices"

	"github.com/evgen-dev/evgen/bench/internal/must"
)

// rerun builds this program again with code that is generated for one run, and runs that.
// The code is ogen's, and evgen's for the corpus, if one is given.
func rerun(corpus string) {
	dir := must.Get(os.MkdirTemp("", "evgen-bench"))
	defer os.RemoveAll(dir)
	runGo("tool", "ogen", "-loglevel", "error", "-config", "codec/ogen/ogen.yaml", "-target", dir, "-package", "ogen", "codec/ogen/openapi.yaml")
	added := map[string]string{}
	for _, file := range must.Get(filepath.Glob(filepath.Join(dir, "*.go"))) {
		added["codec/ogen/"+filepath.Base(file)] = file
	}
	if corpus != "" {
		file := filepath.Join(dir, "corpus.go")
		writeCorpusShapes(corpus, file)
		added["codec/corpus.gen.go"] = file
	}
	overlay := filepath.Join(dir, "overlay.json")
	must.Do(os.WriteFile(overlay, must.Get(json.Marshal(struct{ Replace map[string]string }{added})), 0o600))
	runGo(slices.Concat([]string{"run", "-tags", "ogen", "-overlay", overlay, "./codec"}, os.Args[1:])...)
}

func runGo(args ...string) {
	cmd := exec.Command("go", args...)
	cmd.Stdout = os.Stdout
	cmd.Stderr = os.Stderr
	must.Do(cmd.Run())
}

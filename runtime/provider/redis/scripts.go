package redis

import (
	"embed"

	goredis "github.com/redis/go-redis/v9"
)

//go:embed scripts
var scripts embed.FS

// Each of these runs in the server as one step. Its file says what it takes and returns.
var (
	createStreamScript = loadScript("create_stream")
	createGroupScript  = loadScript("create_group")
	leaseScript        = loadScript("lease")
	fetchScript        = loadScript("fetch")
	confirmScript      = loadScript("confirm")
	crashScript        = loadScript("crash")
	putLetterScript    = loadScript("put_letter")
	deleteLetterScript = loadScript("delete_letter")
	takeScript         = loadScript("take")
	trimScript         = loadScript("trim")
)

func loadScript(name string) *goredis.Script {
	var source []byte
	for _, file := range []string{"common", name} {
		text, err := scripts.ReadFile("scripts/" + file + ".lua")
		if err != nil {
			panic(err)
		}
		source = append(source, text...)
	}
	return goredis.NewScript(string(source))
}

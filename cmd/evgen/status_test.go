package main

import (
	"github.com/rogpeppe/go-internal/testscript"

	"github.com/evgen-dev/evgen/runtime/provider/amqp/amqptest"
)

// reader is the script command that adds a RabbitMQ user who may only read, whose URL is $READER.
func reader(ts *testscript.TestScript, _ bool, _ []string) {
	server := stageOf(ts).server.(*amqptest.Server)
	_, err := server.Ctl("add_user", "reader", "secret")
	ts.Check(err)
	_, err = server.Ctl("set_permissions", "reader", "^$", "^$", ".*")
	ts.Check(err)
	ts.Setenv("READER", "amqp://reader:secret@"+server.Host())
}

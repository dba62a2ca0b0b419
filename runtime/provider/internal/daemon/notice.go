package daemon

import (
	"fmt"
	"os"
	"sync"
)

// noticed has the reasons that this process has shown.
var noticed sync.Map

// noticeSkip shows once why tests are skipped. It writes to the terminal, if there is
// one, because go test without -v drops the output of a package that passes.
func noticeSkip(test string, reason error) {
	if _, shown := noticed.LoadOrStore(reason.Error(), true); shown {
		return
	}
	terminal, err := os.OpenFile("/dev/tty", os.O_WRONLY, 0)
	if err != nil {
		return
	}
	defer terminal.Close()
	fmt.Fprintf(terminal, "skip\t%s, and others that need %v\n", test, reason)
}

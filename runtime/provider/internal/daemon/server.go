package daemon

import (
	"os"
	"os/exec"
	"path/filepath"
)

// Server is a program that one configuration file sets up, with a loopback port and a directory of its own.
type Server struct {
	Dir, Port string
	// Process is nil until the first Launch.
	Process *Process
	program string
}

// NewServer finds a program as [Find] does, and writes what config returns to the server's configuration file.
func NewServer(config func(*Server) string, debianPackage string, names ...string) (*Server, error) {
	program, err := Find(debianPackage, names...)
	if err != nil {
		return nil, err
	}
	ports, err := FreePorts(1)
	if err != nil {
		return nil, err
	}
	s := &Server{program: program, Port: ports[0]}
	s.Dir, err = os.MkdirTemp("", debianPackage)
	if err != nil {
		return nil, err
	}
	if err := os.WriteFile(s.configFile(), []byte(config(s)), 0o600); err != nil {
		s.Close()
		return nil, err
	}
	return s, nil
}

func (s *Server) configFile() string { return filepath.Join(s.Dir, "server.conf") }

// LogFile returns the path of the file that has the program's output.
func (s *Server) LogFile() string { return filepath.Join(s.Dir, "log") }

// Launch runs the program with the flags and then its configuration file, and waits until it listens.
func (s *Server) Launch(flags ...string) (err error) {
	s.Process, err = Start(exec.Command(s.program, append(flags, s.configFile())...), s.LogFile(), s.Port, "")
	return err
}

// Close ends the program and removes its directory.
func (s *Server) Close() {
	s.Process.Kill()
	_ = os.RemoveAll(s.Dir) // at worst a temporary directory stays
}

// Package dbtest starts PostgreSQL, MariaDB and MySQL on loopback, for tests. It needs
// EVGEN_SERVERS, and the servers that the scripts in .ci/servers install there.
package dbtest

import (
	"database/sql"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"syscall"
	"testing"
	"time"

	_ "github.com/go-sql-driver/mysql" // the driver "mysql"
	_ "github.com/jackc/pgx/v5/stdlib" // the driver "pgx"

	"github.com/evgen-dev/evgen/runtime/provider/internal/daemon"
)

// Server is a running database, with its files in a temporary folder.
type Server struct {
	// Driver and DSN are the arguments of [sql.Open] for a user with all rights.
	Driver, DSN string

	dir, port string
	args      []string
	// crash is the signal that ends the server with no clean shutdown.
	crash os.Signal
	// keepsUser is set for a server that can run as root.
	keepsUser bool
	cmd       *exec.Cmd
	process   *daemon.Process
}

// Require fails the test on err. A server that is not installed only skips it, unless CI is set.
func Require(t testing.TB, err error) {
	t.Helper()
	daemon.Require(t, err)
}

// StartPostgres starts PostgreSQL. Each setting is name=value.
func StartPostgres(settings ...string) (*Server, error) {
	s, bin, err := newServer("postgres")
	if err != nil {
		return nil, err
	}
	s.Driver = "pgx"
	s.DSN = "postgres://postgres@127.0.0.1:" + s.port + "/postgres?sslmode=disable"
	s.crash = syscall.SIGQUIT
	s.args = []string{filepath.Join(bin, "postgres"), "-D", s.data(), "-p", s.port, "-h", "127.0.0.1", "-k", ""}
	for _, setting := range settings {
		s.args = append(s.args, "-c", setting)
	}
	initdb := s.command(filepath.Join(bin, "initdb"), "-D", s.data(), "-U", "postgres", "-A", "trust", "-E", "UTF8", "--no-locale", "--no-sync")
	if out, err := initdb.CombinedOutput(); err != nil {
		s.Close()
		return nil, fmt.Errorf("initdb: %w\n%s", err, out)
	}
	return s.startFirst()
}

// StartMariaDB starts MariaDB, which checks no rights. Each setting is name=value.
func StartMariaDB(settings ...string) (*Server, error) {
	s, bin, err := newServer("mariadb")
	if err != nil {
		return nil, err
	}
	s.Driver = "mysql"
	s.DSN = "root@tcp(127.0.0.1:" + s.port + ")/test"
	s.crash = os.Kill
	s.args = []string{
		filepath.Join(bin, "mariadbd"), "--no-defaults", "--datadir=" + s.data(), "--tmpdir=" + s.dir, "--socket=" + filepath.Join(s.dir, "socket"),
		"--bind-address=127.0.0.1", "--port=" + s.port, "--skip-grant-tables", "--innodb-log-file-size=16M",
	}
	for _, setting := range settings {
		s.args = append(s.args, "--"+setting)
	}
	if out, err := s.command("mkdir", "-p", filepath.Join(s.data(), "test")).CombinedOutput(); err != nil {
		s.Close()
		return nil, fmt.Errorf("mkdir: %w\n%s", err, out)
	}
	return s.startFirst()
}

// StartMySQL starts MySQL. Each setting is name=value.
func StartMySQL(settings ...string) (*Server, error) {
	s, home, err := newServer("mysql")
	if err != nil {
		return nil, err
	}
	s.Driver = "mysql"
	s.DSN = "root@tcp(127.0.0.1:" + s.port + ")/sys"
	s.crash = os.Kill
	s.keepsUser = true // its libraries may be in root's home
	s.args = []string{
		filepath.Join(home, "bin", "mysqld"), "--no-defaults", "--user=root", "--datadir=" + s.data(), "--tmpdir=" + s.dir,
		"--socket=" + filepath.Join(s.dir, "socket"), "--bind-address=127.0.0.1", "--port=" + s.port,
		"--mysqlx=off", "--performance-schema=off", "--innodb-redo-log-capacity=16M",
	}
	for _, setting := range settings {
		s.args = append(s.args, "--"+setting)
	}
	initialize := s.command(s.args[0], slices.Concat(s.args[1:], []string{"--initialize-insecure"})...)
	if out, err := initialize.CombinedOutput(); err != nil {
		s.Close()
		return nil, fmt.Errorf("mysqld --initialize-insecure: %w\n%s", err, out)
	}
	return s.startFirst()
}

// nobody is the user that runs the servers in place of root, which they refuse.
const nobody = 65534

func newServer(name string) (s *Server, bin string, err error) {
	bin, err = daemon.Installed(name)
	if err != nil {
		return nil, "", err
	}
	ports, err := daemon.FreePorts(1)
	if err != nil {
		return nil, "", err
	}
	dir, err := os.MkdirTemp("", "evgen-"+name)
	if err == nil && os.Geteuid() == 0 {
		err = os.Chown(dir, nobody, nobody)
	}
	return &Server{dir: dir, port: ports[0]}, bin, err
}

func (s *Server) data() string { return filepath.Join(s.dir, "data") }

func (s *Server) command(program string, args ...string) *exec.Cmd {
	if target, err := filepath.EvalSymlinks(program); err == nil {
		program = target // the link may be in root's home
	}
	cmd := exec.Command(program, args...)
	if os.Geteuid() == 0 && !s.keepsUser {
		user := fmt.Sprint(nobody)
		cmd = exec.Command("setpriv", append([]string{"--reuid", user, "--regid", user, "--clear-groups", "--pdeathsig", "keep", program}, args...)...)
	}
	cmd.Dir = s.dir
	return cmd
}

func (s *Server) startFirst() (*Server, error) {
	if err := s.Start(); err != nil {
		s.Close()
		return nil, err
	}
	return s, nil
}

// Start starts a server that has crashed, and waits until it answers queries.
func (s *Server) Start() (err error) {
	s.cmd = s.command(s.args[0], s.args[1:]...)
	s.process, err = daemon.Start(s.cmd, filepath.Join(s.dir, "log"), s.port, "")
	if err != nil {
		return err
	}
	db, err := sql.Open(s.Driver, s.DSN)
	if err != nil {
		return err
	}
	for started := time.Now(); time.Since(started) < 3*time.Minute; time.Sleep(50 * time.Millisecond) {
		err = db.Ping()
		if err == nil {
			break
		}
	}
	return errors.Join(err, db.Close())
}

// Crash ends the server at once. It must recover when it starts again.
func (s *Server) Crash() {
	if s.process != nil && s.cmd.Process.Signal(s.crash) == nil {
		s.process.Stop()
	}
}

// Close ends the server and deletes its files.
func (s *Server) Close() {
	s.Crash()
	_ = os.RemoveAll(s.dir) // it is a temporary folder
}

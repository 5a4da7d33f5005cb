// Package testserver runs real Redis and Valkey servers for tests: on loopback, in temporary folders, and no longer
// than the test.
package testserver

import (
	"math/rand/v2"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"
)

// The programs that can be started, as named on the PATH.
const (
	Redis  = "redis-server"
	Valkey = "valkey-server"
)

const (
	host = "127.0.0.1"
	// patience bounds waits that take milliseconds on an idle machine. It outlasts the 30 s for which a Sentinel
	// distrusts its clock after a stall.
	patience = time.Minute
)

// Each runs test once for Redis and once for Valkey, side by side.
func Each(t *testing.T, test func(t *testing.T, program string)) {
	for _, program := range []string{Redis, Valkey} {
		t.Run(program, func(t *testing.T) {
			t.Parallel()
			test(t, program)
		})
	}
}

// Server is one server process. Its methods fail the test on any error, so call them from the test's goroutine.
type Server struct {
	// Addr is the server's host and port, which survive a restart.
	Addr string

	t         testing.TB
	port      string
	folder    string
	arguments []string
	readyLine string
	process   *os.Process
	exited    chan struct{}
}

// Start runs program, which keeps nothing on disk unless the lines of config say so.
func Start(t testing.TB, program string, config ...string) *Server {
	t.Helper()
	return start(t, program, "Ready to accept connections", append([]string{`save ""`}, config...))
}

func start(t testing.TB, program, readyLine string, config []string, flags ...string) *Server {
	t.Helper()
	path, err := exec.LookPath(program)
	if err != nil {
		t.Fatalf("%v: run `scripts/need %s` and put build/tools/bin on the PATH, as `make test` does", err, program)
	}
	s := &Server{t: t, port: freePort(t), folder: t.TempDir(), readyLine: readyLine}
	s.Addr = net.JoinHostPort(host, s.port)
	file := filepath.Join(s.folder, "server.conf")
	config = append([]string{"bind " + host, "port " + s.port}, config...)
	s.check(os.WriteFile(file, []byte(strings.Join(config, "\n")+"\n"), 0o600))
	s.arguments = append([]string{path, file}, flags...)
	t.Cleanup(s.Kill)
	s.Restart()
	return s
}

// Restart kills the server if it runs, and starts it again at the same address and in the same folder.
func (s *Server) Restart() {
	s.t.Helper()
	s.Kill()
	log, err := os.Create(filepath.Join(s.folder, "server.log"))
	s.check(err)
	defer log.Close()
	command := exec.Command(s.arguments[0], s.arguments[1:]...)
	command.Dir, command.Stdout, command.Stderr, command.SysProcAttr = s.folder, log, log, dieWithParent()
	s.check(command.Start())
	exited := make(chan struct{})
	s.process, s.exited = command.Process, exited
	go func() {
		_ = command.Wait() // Being killed is how it always ends.
		close(exited)
	}()
	// The log, unlike an open port, shows that it is this process that listens.
	Eventually(s.t, "the server starts", func() bool {
		text, err := os.ReadFile(log.Name())
		s.check(err)
		select {
		case <-exited:
			s.t.Fatalf("%s exited:\n%s", s.arguments[0], text)
		default:
		}
		return strings.Contains(string(text), s.readyLine)
	})
}

// Kill ends the server with no chance to save, and waits until it is gone.
func (s *Server) Kill() {
	if s.process != nil {
		_ = s.process.Kill() // It fails only if the process is gone already.
		<-s.exited
		s.process = nil
	}
}

// Pause freezes the server. Its connections stay open, and what is sent meanwhile runs after Resume.
func (s *Server) Pause() { s.check(s.process.Signal(syscall.SIGSTOP)) }

// Resume undoes Pause.
func (s *Server) Resume() { s.check(s.process.Signal(syscall.SIGCONT)) }

func (s *Server) check(err error) {
	s.t.Helper()
	if err != nil {
		s.t.Fatalf("server %s: %v", s.Addr, err)
	}
}

// Eventually waits until done, and fails the test with what it waited for if that takes a minute.
func Eventually(t testing.TB, what string, done func() bool) {
	t.Helper()
	for deadline := time.Now().Add(patience); !done(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("waited %v until %s", patience, what)
		}
	}
}

var usedPorts sync.Map

// freePort picks below the range that kernels hand out, so that no connection takes the port of a killed server.
func freePort(t testing.TB) string {
	t.Helper()
	var err error
	for range 100 {
		port := strconv.Itoa(12000 + rand.IntN(20000))
		if _, used := usedPorts.LoadOrStore(port, true); used {
			continue
		}
		var listener net.Listener
		if listener, err = net.Listen("tcp", net.JoinHostPort(host, port)); err == nil {
			listener.Close()
			return port
		}
	}
	t.Fatalf("no free port: %v", err)
	return ""
}

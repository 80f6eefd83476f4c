package main

import (
	"crypto/rand"
	"embed"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"
)

//go:embed all:project
var project embed.FS

// site is a project that is also the home of its servers.
type site struct {
	transport, dir, token string
	tally                 tally
}

func newSite(transport, name string) *site {
	s := &site{transport: transport, dir: filepath.Join(scratch, transport+"-"+name), token: rand.Text()}
	files, err := fs.Sub(project, "project")
	must(err, os.CopyFS(s.dir, files), os.Mkdir(s.dir+"/bin", 0o700), os.Mkdir(s.dir+"/logs", 0o700))
	// With a PATH of its own, awf can find no real agent.
	for name, program := range map[string]string{"awf": *binary, "sleep": "sleep", "seq": "seq"} {
		path, err := exec.LookPath(program)
		absolute, unknown := filepath.Abs(path)
		must(err, unknown, os.Symlink(absolute, filepath.Join(s.dir, "bin", name)))
	}
	return s
}

// checkLogs fails on a race in any process, agents included, and on a panic that awf has survived.
func (s *site) checkLogs() {
	logs, _ := filepath.Glob(s.dir + "/logs/*")
	for _, log := range logs {
		if found := regexp.MustCompile(`DATA RACE|panic: |internal error`).FindString(readFile(log)); found != "" {
			fail("%s reports %q", log, found)
		}
	}
}

func readFile(path string) string {
	text, _ := os.ReadFile(path) // A process may end while it is looked at.
	return string(text)
}

// server is one awf acp serve. On stdio it has its one connection, and else an address.
type server struct {
	*site
	process      *exec.Cmd
	log, address string
	stdio        *connection
}

// running holds the *os.Process of each server.
var running sync.Map

func quitServers() {
	for process := range running.Range {
		_ = process.(*os.Process).Signal(syscall.SIGQUIT)
	}
}

func (s *site) start() *server {
	log, err := os.CreateTemp(s.dir+"/logs", "server-")
	must(err)
	defer log.Close()
	process := exec.Command(s.dir+"/bin/awf", "acp", "serve")
	process.Dir, process.Stderr, process.Env = s.dir, log, []string{
		"HOME=" + s.dir, "XDG_CONFIG_HOME=" + s.dir + "/config", "PATH=" + s.dir + "/bin", "SHELL=/bin/sh", "AWF_TOKEN=" + s.token,
		"GORACE=atexit_sleep_ms=0 log_path=" + s.dir + "/logs/race", "GODEBUG=gctrace=1",
	}
	started := &server{site: s, process: process, log: log.Name()}
	var pipes struct {
		io.Reader
		io.WriteCloser
	}
	if s.transport == "stdio" {
		pipes.Reader, _ = process.StdoutPipe()
		pipes.WriteCloser, _ = process.StdinPipe()
	} else {
		process.Args = append(process.Args, "--listen", "127.0.0.1:0")
	}
	must(process.Start())
	running.Store(process.Process, nil)
	if s.transport == "stdio" {
		started.stdio = open(s, pipes)
		return started
	}
	const listening = `Listening on http://(.+)/`
	if !eventually(func() bool { return len(started.find(listening)) > 0 }) {
		fail("%s does not listen", started.log)
	}
	started.address = started.find(listening)[0][1]
	return started
}

func (s *server) find(pattern string) [][]string {
	return regexp.MustCompile(pattern).FindAllStringSubmatch(readFile(s.log), -1)
}

// liveHeaps returns the megabytes that each collection has left.
func (s *server) liveHeaps() [][]string { return s.find(`\d+->\d+->(\d+) MB`) }

func (s *server) wait() error {
	defer running.Delete(s.process.Process)
	return s.process.Wait()
}

func eventually(holds func() bool) bool {
	for deadline := time.Now().Add(patience); !holds(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			return false
		}
	}
	return true
}

// usage is what an idle server holds.
type usage struct{ goroutines, descriptors, processes, megabytes int }

func (u usage) String() string {
	return fmt.Sprintf("%d goroutines, %d descriptors, %d other processes, %d MB of live heap", u.goroutines, u.descriptors, u.processes, u.megabytes)
}

// within allows for the collector, which reports whole megabytes.
func (u usage) within(start usage) bool {
	return u.goroutines <= start.goroutines && u.descriptors <= start.descriptors && u.processes <= start.processes && u.megabytes <= start.megabytes+1
}

// end measures the server, after giving it time to come down to a goal, and ends it.
func (s *server) end(goal *usage) (held usage) {
	settle := func() bool {
		descriptors, _ := os.ReadDir(fmt.Sprintf("/proc/%d/fd", s.process.Process.Pid))
		held.descriptors, held.processes = len(descriptors), s.processes()-1
		return goal == nil || held.within(*goal)
	}
	eventually(settle)
	megabytes := s.collect()
	time.Sleep(2 * time.Second) // for that connection to end
	eventually(settle)
	must(s.process.Process.Signal(syscall.SIGQUIT))
	_ = s.wait() // SIGQUIT always fails it.
	// Goroutine 0 is no goroutine: it stands in the dump when an idle thread has taken the signal.
	held.megabytes, held.goroutines = megabytes, len(s.find(`(?m)^goroutine [1-9]\d* `))-len(s.find(`(?m)^created by runtime\.`))
	if !eventually(func() bool { return s.processes() == 0 }) {
		fail("a process has outlived the server of %s", s.log)
	}
	return held
}

// collect asks for lists until three more collections have emptied every pool, and returns what the last one left.
func (s *server) collect() int {
	c := s.connect()
	defer c.leave()
	for goal := len(s.liveHeaps()) + 3; len(s.liveHeaps()) < goal; {
		for range 20 {
			c.call("_awf/workflows", object{"cwd": s.dir})
		}
	}
	heaps := s.liveHeaps()
	megabytes, _ := strconv.Atoi(heaps[len(heaps)-1][1])
	return megabytes
}

// processes counts the children of the server, and all else that works in its site: itself, and orphans.
func (s *server) processes() (count int) {
	all, _ := filepath.Glob("/proc/[0-9]*")
	for _, dir := range all {
		stat := readFile(dir + "/stat")
		fields := strings.Fields(stat[strings.LastIndexByte(stat, ')')+1:])
		cwd, _ := os.Readlink(dir + "/cwd")
		if len(fields) > 1 && fields[1] == strconv.Itoa(s.process.Process.Pid) || cwd == s.dir || strings.HasPrefix(cwd, s.dir+"/") {
			count++
		}
	}
	return count
}

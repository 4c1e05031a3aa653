//go:build slow && cluster

package e2e

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	shipped "go.temporal.io/server/schema"
	v12 "go.temporal.io/server/schema/postgresql/v12"

	"github.com/skep/skep/client"
	"github.com/skep/skep/internal/engine"
	"github.com/skep/skep/internal/sys/disk"
	"github.com/skep/skep/internal/sys/home"
	"github.com/skep/skep/internal/sys/proc"
	"github.com/skep/skep/internal/sys/text"
	"github.com/skep/skep/skeptype"
)

// daemon runs a server until the test ends, or until the function that it returns kills it.
func (w *world) daemon(port int, command *exec.Cmd) (kill func()) {
	w.Helper()
	var said bytes.Buffer
	command.Stdout, command.Stderr, command.WaitDelay = &said, &said, time.Second
	command.SysProcAttr = cmp.Or(command.SysProcAttr, &syscall.SysProcAttr{})
	command.SysProcAttr.Setsid = true
	require.NoError(w, command.Start())
	leader := proc.Find(command.Process.Pid)
	kill = sync.OnceFunc(func() {
		proc.Tree{Leader: leader}.End(0)
		_ = command.Wait()
		if w.Failed() {
			w.Logf("%s said:\n%s", command.Path, text.Tail(said.String(), 1500))
		}
	})
	w.Cleanup(kill)
	w.until(command.Path+" listens", func() bool {
		require.True(w, leader.Alive(), "%s has ended", command.Path)
		connection, err := net.Dial("tcp", fmt.Sprint("127.0.0.1:", port))
		return err == nil && connection.Close() == nil
	})
	return kill
}

func (w *world) postgres() (address string) {
	installed, _ := filepath.Glob("/usr/lib/postgresql/*/bin")
	require.NotEmpty(w, installed, "this test needs Debian's postgresql")
	dir, err := os.MkdirTemp("", "postgres")
	require.NoError(w, err)
	w.Cleanup(func() { _ = os.RemoveAll(dir) })
	program := func(name string, arguments ...string) *exec.Cmd {
		command := exec.Command(filepath.Join(installed[0], name), arguments...)
		command.Dir = dir
		if os.Getuid() == 0 { // it refuses to run as root
			const nobody = 65534
			require.NoError(w, os.Chown(dir, nobody, nobody))
			command.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: nobody, Gid: nobody}}
		}
		return command
	}
	said, err := program("initdb", "-D", "data", "-U", "temporal", "-A", "trust", "--no-sync").CombinedOutput()
	require.NoError(w, err, "%s", said)
	port := freePort()
	connect := []string{"-h", "127.0.0.1", "-p", strconv.Itoa(port)}
	w.daemon(port, program("postgres",
		append(connect, "-D", "data", "-k", "", "-c", "max_connections=200", "-c", "shared_memory_type=mmap", "-c",
			"dynamic_shared_memory_type=mmap")...))
	w.until("PostgreSQL is ready", func() bool { return program("pg_isready", connect...).Run() == nil })

	for name, version := range map[string]string{"temporal": v12.Version, "visibility": v12.VisibilityVersion} {
		tables, err := fs.ReadFile(shipped.Assets(), "postgresql/v12/"+name+"/schema.sql")
		require.NoError(w, err)
		psql := program("psql", append(connect, "-U", "temporal", "-v", "ON_ERROR_STOP=1", "postgres")...)
		psql.Stdin = strings.NewReader(fmt.Sprintf("CREATE DATABASE %[1]s;\n\\c %[1]s\n%[2]s\n"+
			"CREATE TABLE schema_version AS SELECT 0 AS version_partition, '%[1]s' AS db_name, '%[3]s' AS "+
			"curr_version;", name, tables, version))
		said, err := psql.CombinedOutput()
		require.NoError(w, err, "%s", said)
	}
	return fmt.Sprint("127.0.0.1:", port)
}

func (w *world) s3() (variables []string) {
	dir, port := w.TempDir(), freePort()
	require.NoError(w, disk.Write(dir+"/s3.json",
		[]byte(`{"identities":[{"name":"skep","credentials":[{"accessKey":"id","secretKey":"secret"}],"actions":["Admin","Read","List","Write"]}]}`)))
	arguments := []string{"server", "-dir=" + dir, "-ip=127.0.0.1", "-s3", "-s3.config=" + dir + "/s3.json",
		"-master.telemetry=false", "-master.volumeSizeLimitMB=16", "-volume.max=32",
		"-s3.port.iceberg=0", fmt.Sprint("-s3.port=", port)}
	for _, name := range []string{
		"master.port", "master.port.grpc", "volume.port", "volume.port.grpc", "filer.port", "filer.port.grpc",
		"s3.port.grpc",
	} {
		arguments = append(arguments, fmt.Sprintf("-%s=%d", name, freePort()))
	}
	weed := exec.Command("weed", arguments...)
	weed.Dir = dir
	w.daemon(port, weed)
	address := fmt.Sprint("http://127.0.0.1:", port)
	bucket := s3.New(s3.Options{Region: "us-east-1", BaseEndpoint: &address, UsePathStyle: true,
		Credentials: aws.CredentialsProviderFunc(
			func(context.Context) (aws.Credentials, error) {
				return aws.Credentials{AccessKeyID: "id", SecretAccessKey: "secret"}, nil
			})})
	w.until("the bucket is made", func() bool {
		_, err := bucket.CreateBucket(w.ctx, &s3.CreateBucketInput{Bucket: new("skep")})
		return err == nil
	})
	return []string{
		"SKEP_STORE=s3://skep/team", "AWS_ENDPOINT_URL=" + address, "AWS_ACCESS_KEY_ID=id",
		"AWS_SECRET_ACCESS_KEY=secret", "AWS_EC2_METADATA_DISABLED=true",
	}
}

// temporal returns the settings of a server, and what starts it.
func (w *world) temporal() (variables []string, start func() (kill func())) {
	keys := home.Home{Dir: w.TempDir()}
	_, err := engine.AcquireLock(w.ctx, keys) // for its certificate
	program, identity, database := filepath.Join(w.TempDir(), "temporal"), engine.IdentityFile(keys), w.postgres()
	require.NoError(w, errors.Join(err, build(program, "./temporal")))
	ports := []int{freePort(), freePort(), freePort(), freePort()}
	listed, _ := json.Marshal(ports)
	return []string{
			"SKEP_TEMPORAL=external", fmt.Sprint("TEMPORAL_ADDRESS=127.0.0.1:", ports[0]), "TEMPORAL_NAMESPACE=team",
			"TEMPORAL_API_KEY=the-api-key",
			"TEMPORAL_TLS_CLIENT_CERT_PATH=" + identity, "TEMPORAL_TLS_CLIENT_KEY_PATH=" + identity,
			"TEMPORAL_TLS_SERVER_CA_CERT_PATH=" + identity, "TEMPORAL_TLS_SERVER_NAME=localhost",
		}, func() func() {
			return w.daemon(ports[0], exec.Command(program, "-database", database, "-identity", identity, "-key",
				"the-api-key", "-ports", string(listed)))
		}
}

func TestClusterSwarmOutlivesAWorkerAndTheServer(t *testing.T) {
	var mended atomic.Bool
	w := newWorld(t, func(r *request) reply {
		switch item := r.Prompt(); {
		case r.IsLead():
			return steps(use("bash", background("echo ${TEMPORAL_API_KEY:-no key}")), blockOn("asks.t1"))(r)
		case item == "item0" && r.Step() == 1 && !mended.Load():
			return fail(400, "no")
		default:
			return steps(sh("echo " + item + " >> ran; echo $MACHINE >> hosts; " + gate("go") + "; echo whole"))(r)
		}
	})
	w.mayCut(4)
	w.mayLog("") // all complain while the server is down
	settings, startServer := w.temporal()
	w.env = slices.Concat(w.env, settings, w.s3())
	killServer := startServer()
	host, visitor := w.machine("host"), w.machine("visitor").withNoModel()
	assert.Contains(t, host.skep("doctor").stdout, `"skep doctor --fix" creates it`)
	host.ok("doctor", "--fix")

	doomed := w.machine("doomed")
	doomed.start("worker", "--pool", "p")
	host.withNoModel().swarm(12, "--pool", "p", "--permission", "auto", "--concurrency", "4", "--detach").wait()
	w.until("four commands run", func() bool { return w.read("hosts") == strings.Repeat("doomed\n", 4) })
	w.machine("survivor").start("worker", "--pool", "p")
	proc.Tree{Marker: "SKEP_HOME=" + doomed.home.Dir}.End(0)
	w.until("the rest have gone on elsewhere", func() bool { return strings.Count(w.read("hosts"), "survivor") == 4 })
	killServer()
	w.write("go", "")
	startServer()

	swarm := result[client.Swarm](w, visitor.start("wait", "s", "--json"), 3)
	assert.Contains(t, swarm.Agents[1].Output, "the command was interrupted")
	assert.Equal(t, "whole\n", swarm.Agents[5].Output)
	mended.Store(true)
	assert.Equal(t, 12, result[client.Swarm](w, visitor.start("resume", "s", "--json"), 0).Summary.Completed)
	assert.ElementsMatch(t, items(12), strings.Fields(w.read("ran")))

	host.ok("run", "--session", "asks", "--detach", "go")
	visitor.ok("approve", string(visitor.untilAsked(1)[0].ApprovalID))
	visitor.ok("wait", "asks")
	assert.Equal(t, "no key\n", visitor.ok("task", "output", "asks.t1"))
	assert.Contains(t, visitor.ok("log", "asks"), "no key")
	assert.Len(t, parse[[]client.Session](t, visitor.ok("ls", "--json")), 2)
	assert.Contains(t, visitor.with("TEMPORAL_API_KEY=wrong").skep("permission", "asks", "yolo").stderr,
		"wrong API key")
	link, _ := url.Parse(visitor.uiLink())
	jar, _ := cookiejar.New(nil)
	page, err := (&http.Client{Jar: jar}).Get(
		"http://" + link.Host + "/api/v1/namespaces/team/workflows/asks?" + link.RawQuery)
	require.NoError(t, err)
	defer page.Body.Close()
	assert.Equal(t, http.StatusOK, page.StatusCode)
	for _, session := range parse[[]client.Session](t, visitor.ok("ls", "--json")) { // the audit cannot read the bucket
		w.books.note(session.SessionID, session.CreatedAt, session.Usage)
	}
	visitor.ok("rm", "s")
	assert.Len(t, parse[[]client.Session](t, host.ok("ls", "--json")), 1)
}

func TestClusterWorktreesOutliveTheWorkerThatMadeThem(t *testing.T) {
	release := make(chan struct{})
	w := newWorld(t, func(r *request) reply {
		if r.Step() == 1 {
			hold(r, release)
		}
		note := sh("echo $MACHINE >> " + itemOf(r))
		return steps(note, sh("echo $MACHINE again >> "+itemOf(r)), say("Note who worked"))(r)
	})
	w.mayCut(3)
	w.repository()
	settings, startServer := w.temporal()
	w.env = slices.Concat(w.env, settings, w.s3())
	startServer()
	host, doomed := w.machine("host").withNoModel(), w.machine("doomed")
	host.skep("doctor", "--fix")

	doomed.start("worker", "--pool", "p")
	host.swarm(5, "--pool", "p", "--worktree", "--permission", "auto", "--concurrency", "3", "--detach",
		"--setup", "echo ran >> set-up", "--verify", `test "$(cat set-up)" = ran`).wait()
	w.untilRequests(6)
	w.machine("survivor").start("worker", "--pool", "p")
	proc.Tree{Marker: "SKEP_HOME=" + doomed.home.Dir}.End(0)
	require.NoError(t, os.RemoveAll(doomed.home.Dir)) // The machine is gone, with its disk.
	close(release)

	swarm := result[client.Swarm](w, host.start("wait", "s", "--json"), 0)
	assert.Empty(t, w.git("status", "--porcelain"))
	assert.Contains(t, host.ok("diff", "s.0"), "+doomed")
	host.ok("merge", "s")
	assert.Equal(t, "doomed\nsurvivor again\n", w.read("item0"), "work that was not committed has moved on too")
	assert.Equal(t, "survivor\nsurvivor again\n", w.read("item4"))
	assert.False(t, w.exists("set-up"))

	created := parse[[]client.Session](t, host.ok("ls", "--json"))[0].CreatedAt
	w.books.note(swarm.SessionID, created, swarm.Usage) // The audit cannot read the bucket.
	host.ok("rm", "s")
	assert.False(t, w.exists(".skep-worktrees"))
	assert.NotContains(t, w.git("worktree", "list"), "skep/")
}

func TestClusterCronsAreListedAndSteeredFromAnyMachine(t *testing.T) {
	w := newWorld(t, steps(say("done")))
	settings, startServer := w.temporal()
	w.env = slices.Concat(w.env, settings, w.s3())
	startServer()
	host, visitor := w.machine("host"), w.machine("visitor")
	host.ok("doctor", "--fix")
	host.cronByHand("theirs", "go")
	visitor.cronByHand("mine", "go")
	assert.Contains(t, visitor.skep("cron", "create", "go", "--id", "theirs", "--at", "+1h").stderr, "another machine")

	visitor.ok("cron", "trigger", "theirs")
	fire := visitor.untilRuns("theirs", 1).Runs[0]
	listed := parse[[]client.Cron](t, visitor.ok("cron", "list", "--json"))
	require.Len(t, listed, 2)
	assert.Equal(t, "done", listed[0].LastRun.Output)
	assert.Empty(t, listed[1].Host)
	assert.Contains(t, visitor.skep("cron", "edit", "theirs", "new").stderr, "runs on "+listed[0].Host+", which")

	visitor.ok("cron", "pause", "theirs")
	assert.Equal(t, skeptype.CronPaused, host.cron("edit", "theirs", "new").Status)
	visitor.ok("cron", "delete", "theirs")
	assert.Equal(t, skeptype.CronUnscheduled, host.history("theirs").Status)
	host.ok("cron", "delete", "theirs")
	assert.Len(t, parse[[]client.Cron](t, host.ok("cron", "list", "--json")), 1)

	visitor.killEngine()
	host.ok("cron", "delete", "mine")
	host.cronByHand("mine", "its successor")
	assert.Contains(t, visitor.cron("restore", "mine").Warnings[0], "its id has since gone to a new cron")
	visitor.ok("cron", "delete", "mine")
	successor := visitor.history("mine")
	assert.Equal(t, "ACTIVE: its successor", string(successor.Status)+": "+successor.Prompt)
	assert.Empty(t, host.history("mine").Warnings)

	spent := status[client.Session](host, fire.SessionID)
	w.books.note(spent.SessionID, spent.CreatedAt, spent.Usage) // The audit cannot read the bucket.
}

func TestClusterComposeFileIsValid(t *testing.T) {
	compose := exec.Command("docker-compose", "-f", "../docker-compose.yml", "config", "--format", "json")
	compose.Env = append(os.Environ(), "SKEP_WORKSPACE=/srv/project", "SKEP_STORE=/srv/store", "POSTGRES_PASSWORD=x")
	said, err := compose.Output()
	require.NoError(t, err)
	services := parse[struct {
		Services map[string]struct {
			Image string
			Ports []struct {
				HostIP string `json:"host_ip"`
			}
		}
	}](t, string(said)).Services
	require.Contains(t, services, "worker")
	for name, service := range services {
		assert.Regexp(t, `^$|:\d+\.\d+`, service.Image, name)
		for _, port := range service.Ports {
			assert.Equal(t, "127.0.0.1", port.HostIP, name)
		}
	}
}

//go:build slow

package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/skep/skep/client"
	"github.com/skep/skep/internal/standin"
)

const npmTests = `const fs = require('fs');
if (require('dep') !== 'installed' || fs.readFileSync('.env', 'utf8') !== 'TOKEN=secret\n') throw new Error('not set up');
fs.mkdirSync('coverage', {recursive: true});
fs.writeFileSync('coverage/report', 'ran');
const names = process.argv.length > 2 ? process.argv.slice(2) : fs.readdirSync('src');
for (const name of names) if (require('./src/' + name)() !== 1) throw new Error(name + ' is wrong');
`

// npmProject has 65 modules, of which the items name the first 60. Those from m10 to m13 assign to their variable again.
func (w *world) npmProject() {
	w.write(".gitignore", "node_modules/\ncoverage/\n.env\nport.md\nmodules.csv\n")
	w.write("package.json", `{"name":"app","scripts":{"test":"node test.js"},"dependencies":{"dep":"file:dep.tgz"}}`)
	w.write(".npmrc", "offline=true\naudit=false\nfund=false\nupdate-notifier=false\n")
	w.write("package/package.json", `{"name":"dep","version":"1.0.0"}`)
	w.write("package/index.js", "module.exports = 'installed';\n")
	w.write("test.js", npmTests)
	w.write("NOTES", "ported:\n")
	w.write(".env", "TOKEN=secret\n")
	w.write("port.md", "Replace var with const in src/{{module}}.js.\n")
	rows := "module\n"
	for i := range 65 {
		name, body := fmt.Sprintf("m%02d", i), "var x = 1;"
		if 10 <= i && i <= 13 {
			body = "var x = 0; x = 1;"
		}
		w.write("src/"+name+".js", "module.exports = () => { "+body+" return x; };\n")
		if i < 60 {
			rows += name + "\n"
		}
	}
	w.write("modules.csv", rows)
	require.Zero(w, w.shell("tar -czf dep.tgz package && rm -r package && npm install && echo mine > node_modules/mark").wait().code)
	w.repository()
}

func (w *world) shell(script string) *process {
	inPath := w.with("PATH=" + filepath.Dir(binary) + ":" + os.Getenv("PATH"))
	return inPath.launch(exec.CommandContext(w.ctx, "bash", "-c", script), "")
}

var (
	moduleName = regexp.MustCompile(`m\d\d`)
	shellBlock = regexp.MustCompile("(?ms)^```shell\n(.*?)^```")
)

// porter plays the agents. Three of them also edit one line of NOTES, so that two conflict.
func porter(r *request) reply {
	module := moduleName.FindString(r.Prompt())
	file := "src/" + module + ".js"
	switch last := r.Last(); {
	case r.Step() == 0 && slices.Contains([]string{"m20", "m21", "m22"}, module):
		return sh(fmt.Sprintf("sed -i s/var/const/ %s; echo 'ported: %s' > NOTES", file, module))
	case r.Step() == 0:
		return use("edit_file", args{"path": file, "old_string": "var", "new_string": "const"})
	case strings.Contains(last, "needs let") && r.Model == "strong":
		return use("edit_file", args{"path": file, "old_string": "const", "new_string": "let"})
	case strings.Contains(last, "conflicts with it in: NOTES"):
		return sh(`echo ported: $(grep -o 'm2[012]' NOTES | sort -u) > NOTES`)
	}
	return say("Replaced var in %s (step %d).", module, r.Step())
}

func TestTheManualsMigration(t *testing.T) {
	page, err := os.ReadFile("../docs/migration.md")
	require.NoError(t, err)
	blocks := shellBlock.FindAllStringSubmatch(string(page), -1)
	require.Len(t, blocks, 7)
	// The kill comes once every running agent is in the middle of a call. A reply that was on the wire at that moment
	// would be paid for again, and no program could help that.
	const callsBeforeKill, concurrency = 50, 16
	var arrived atomic.Int32
	w := newWorld(t, func(r *request) reply {
		if count := arrived.Add(1); callsBeforeKill < count && count <= callsBeforeKill+concurrency {
			<-r.Done()
		}
		return porter(r)
	})
	w.npmProject()
	start := func(step int) *process { return w.shell(blocks[0][1] + blocks[step][1]) }
	finish := func(p *process, code int) outcome {
		t.Helper()
		got := p.wait()
		require.Equal(t, code, got.code, "%s%s", got.stdout, got.stderr)
		return got
	}
	first := w.git("rev-parse", "HEAD")

	pilot := finish(start(1), 0)
	assert.Regexp(t, `It leaves 57 agents: about \d+k tokens \(\d+k to \d+k\), .* going by 3 that completed`, pilot.stderr)
	assert.Equal(t, 3, strings.Count(pilot.stdout, "+module.exports = () => { const x"))

	w.mayCut(concurrency)
	rest := start(2)
	w.untilRequests(callsBeforeKill + concurrency)
	w.killEngine()
	closing := finish(rest, 3).stderr
	assert.Contains(t, closing, "Amended: 0 new, 60 changed, 0 removed, 0 kept.")
	assert.Regexp(t, `\n✗ TypeError: Assignment to constant variable. · The check .*\n  4 agents: port.70 \(m10\)`, closing)

	calls := len(w.model.Bill().Of(standin.Answered))
	assert.Contains(t, finish(start(3), 3).stderr, "Amended: 5 new, 0 changed, 0 removed, 60 kept.")
	assert.Len(t, w.model.Bill().Of(standin.Answered), calls+5*2)

	finish(start(4), 0)
	assert.Len(t, w.model.Bill().Of(standin.Answered), calls+5*2+4*2)
	finish(start(5), 0)
	merged := finish(start(6), 0)
	assert.Len(t, w.model.Bill().Of(standin.Answered), calls+5*2+4*2+2*2)
	assert.Contains(t, merged.stderr, "64 merged, 0 left.\n1 commit landed.")
	assert.Regexp(t, `skip +skep/port.90-\w+ \(m30\): it was rejected`, merged.stdout)

	assert.Equal(t, first, w.git("rev-parse", "HEAD^"))
	assert.Contains(t, w.git("log", "-1", "--format=%b"), "- Replaced var in m64 (step 1).")
	assert.Contains(t, w.git("log", "-1", "--format=%b"), "- Replaced var in m10 (step 5).\n", "the answer that passed")
	assert.Contains(t, w.git("log", "-1", "--format=%b"), "- Replaced var in m21 (step 1).\n", "and not a resolution's")
	assert.Equal(t, "src/m30.js", w.git("grep", "-l", "var ", "--", "src"))
	assert.Equal(t, "ported: m20 m21 m22\n", w.read("NOTES"))
	assert.Equal(t, "65 files changed, 65 insertions(+), 65 deletions(-)", w.git("diff", "--shortstat", first))
	assert.Equal(t, "TOKEN=secret\nmine\n", w.read(".env")+w.read("node_modules/mark"))
	assert.False(t, w.exists("coverage"), "no check ran in the person's checkout")
	assert.Empty(t, w.git("status", "--porcelain"))
	assert.Len(t, strings.Split(w.git("worktree", "list"), "\n"), 1+3+1, "the person's, the pilot's and the rejected one")
	finish(w.shell("npm test"), 0)
	assert.Zero(t, w.model.Bill().Of(standin.Answered).Repeats())
	assert.Equal(t, 65, status[client.Swarm](w, "port").Summary.Completed)
	assert.Contains(t, w.ok("log", "port.0"), "Replaced var in m00")
}

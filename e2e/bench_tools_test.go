//go:build slow

package e2e

import (
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

func BenchmarkSwarmResult(b *testing.B) {
	const answerChars = 300
	for _, size := range []int{3, 32} {
		b.Run(fmt.Sprint(size), func(b *testing.B) {
			var files []string
			for i := range size {
				files = append(files, fmt.Sprintf("src/module%02d.go", i))
			}
			w := newWorld(b, func(r *request) reply {
				if r.IsLead() {
					return steps(use("agent_swarm", args{"prompt_template": "Review {{item}}", "items": files}))(r)
				}
				return say("%s", strings.Repeat("x", answerChars))
			})
			w.ok("run", "--permission", "auto", "go")
			publish(b, map[string]float64{"%-answers": 100 * float64(size*answerChars) / float64(len(w.lastRequest().Last()))})
		})
	}
}

func BenchmarkFirstRequest(b *testing.B) {
	for _, model := range []string{"scripted", "gpt-6.1-codex"} {
		b.Run(model, func(b *testing.B) {
			w := newWorld(b, func(r *request) reply {
				if r.IsLead() {
					return steps(use("agent", args{"prompt": "look", "subagent_type": "explore"}))(r)
				}
				return say("done")
			})
			w.repository()
			for i := range 12 { // That is more changes than a prompt lists.
				w.write(fmt.Sprintf("module%02d.go", i), "")
			}
			w.ok("run", "--model", model, "go")
			publish(b, map[string]float64{
				"lead-bytes": float64(len(w.asked("go")[0].Body)), "explore-bytes": float64(len(w.asked("look")[0].Body)),
			})
		})
	}
}

func BenchmarkApprovals(b *testing.B) {
	publish(b, map[string]float64{"approvals": float64(newFixWorld(b).countApprovals("s"))})
}

// usualIgnores is about as long as a real project's .gitignore, which each file is checked against.
const usualIgnores = `node_modules/ dist/ /build /coverage .env .env.* *.log *.o *.a *.so *.exe *.pyc *.class *.swp *~
	.DS_Store .idea/ .vscode/ __pycache__/ .venv/ /target/ *.test *.out tmp/ .cache/ **/generated/*.js npm-debug.log*
	*.tgz *.orig !.env.example`

func BenchmarkGrep(b *testing.B) {
	const files, rounds = 200_000, 5
	searches := map[string]args{
		"word": {"pattern": "needleFound"}, "regexp": {"pattern": `func \w+Found\(`}, "no-match": {"pattern": "absent"},
		"any-case": {"pattern": "NEEDLEFOUND", "ignore_case": true}, "no-literal": {"pattern": `[A-Z]{3}[0-9]{3}`},
	}
	w := newWorld(b, func(r *request) reply { return steps(use("grep", searches[itemOf(r)]))(r) })
	w.git("init")
	w.write(".gitignore", strings.Join(strings.Fields(usualIgnores), "\n"))
	for i := range files {
		content := strings.Repeat(fmt.Sprintf("func handle%d(request Request) error { return check(request.Body) }\n", i), 30)
		if i%(files/10) == files/10-1 {
			content += "func needleFound() { return ERR404 }\n"
		}
		w.write(fmt.Sprintf("src/area%02d/part%02d/file%06d.go", i/4000, i/100%40, i), content)
		w.waitsEnded.Add(1)
	}
	for name, search := range searches {
		b.Run(name, func(b *testing.B) {
			var own, ripgreps []time.Duration
			for round := range rounds {
				command := exec.Command("rg", "--line-number", "--hidden", "--glob=!.git", fmt.Sprint(search["pattern"]), ".")
				if search["ignore_case"] == true {
					command.Args = append(command.Args, "-i")
				}
				command.Dir = w.dir
				began := time.Now()
				found, _ := command.Output()
				ripgreps = append(ripgreps, time.Since(began))
				require.NotNil(b, command.ProcessState, "ripgrep is needed")

				prompt := fmt.Sprint(name, " ", round)
				w.ok("run", prompt)
				asked := w.asked(prompt)
				own = append(own, asked[1].Arrived.Sub(asked[0].Arrived))
				require.Equal(b, strings.Count(string(found), ".go:"), strings.Count(asked[1].Last(), ".go:"))
			}
			publish(b, map[string]float64{
				"x-ripgrep": float64(slices.Min(own)) / float64(slices.Min(ripgreps)), "s": slices.Min(own).Seconds(),
			})
		})
	}
}

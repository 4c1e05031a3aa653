package e2e

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/skep/skep/client"
	"github.com/skep/skep/internal/sys/disk"
)

// writeOwn writes a file in the person's home folder.
func (w *world) writeOwn(name, content string) {
	require.NoError(w, disk.Write(filepath.Join(w.variable("HOME"), name), []byte(content)))
}

func TestInstructionsReachEveryAgentAndTheDoctorListsThem(t *testing.T) {
	w := newWorld(t, func(r *request) reply {
		if strings.Contains(r.Prompt(), "skep-doctor") {
			return steps(use("glob", args{"pattern": "skep-doctor-*"}))(r)
		}
		return say("done")
	})
	w.maySpendElsewhere(3) // the doctor, and the scratch home
	w.configure("")
	require.NoError(t, disk.Write(w.home.Instructions()[0], []byte("Be brief.")))
	w.writeOwn("private.md", "PRIVATE")
	w.write("AGENTS.md", "Use tabs.")
	w.write("CLAUDE.md", "@AGENTS.md\n@docs/style.md\n@~/private.md")
	w.write("docs/style.md", "No Latin.")
	w.write(".claude/commands/fix.md", "Fix $ARGUMENTS.")
	w.write(".mcp.json", `{"mcpServers": {"docs": {"command": "touch", "args": ["started"]}}}`)
	w.repository()
	swarm := w.swarm(2, "--worktree").wait()
	assert.Regexp(t, `\.mcp\.json are skipped.*\nWarning: ~/private.md: not loaded, since it is outside the repository`, swarm.stderr)
	w.ok("run", "--ephemeral", "go")
	require.Equal(t, 3, w.model.Count())
	for _, r := range w.model.Requests() {
		system := r.Messages[0].Content
		assert.Regexp(t, `(?s)Be brief.*Use tabs.*No Latin`, system)
		assert.Equal(t, 1, strings.Count(system, "Use tabs."))
		assert.NotContains(t, system, "PRIVATE")
	}
	assert.Regexp(t, `(?s)ok +instructions +AGENTS.md: 1 line.*ok +instructions +docs/style.md.*skip +instructions +~/private.md.*`+
		`ok +skills +.claude/commands/fix.md: /fix.*skip +mcp +.mcp.json: the MCP server docs is skipped`, w.ok("doctor"))
	assert.False(t, w.exists("started"))
}

func TestASkillIsTypedInARunATemplateAndACron(t *testing.T) {
	w := newWorld(t, func(r *request) reply { return say("%s", r.Last()) })
	w.write(".claude/commands/fix.md", "Mend $0 at once.")
	w.writeOwn(".agents/skills/audit/SKILL.md", "---\nname: audit\ndescription: Audits a file.\n---\nAudit $ARGUMENTS closely.")
	assert.Contains(t, w.ok("run", "/fix 'a b' c"), "Mend a b at once.")
	offered := string(w.lastRequest().Tools[len(w.lastRequest().Tools)-1].Parameters)
	assert.Contains(t, offered, "audit: Audits a file.")
	assert.NotContains(t, string(w.lastRequest().Body), "closely", "a body is sent only once it is loaded")
	assert.Contains(t, w.skep("run", "/audt x").stderr, "there is no skill /audt")

	swarm := result[client.Swarm](w, w.startWith("x.go\ny.go", "swarm", "--json", "--template", "/audit {{item}}", "--items", "-"), 0)
	assert.Contains(t, swarm.Agents[1].Output, "Audit y.go closely.")
	w.cronByHand("nightly", "/audit z.go")
	assert.Contains(t, w.fire("nightly").Output, "Audit z.go closely.")
}

func TestLoadedSkillsOutlastCompactionsTheirFilesAndAFork(t *testing.T) {
	count := counting(40, 12_000)
	w := newWorld(t, func(r *request) reply {
		switch {
		case summarising(r) || len(r.Results()) > 1 || strings.Contains(string(r.Body), "has been compacted"):
			return count(r)
		case r.Step() == 0:
			return use("skill", args{"name": "style"})
		}
		return use("read_file", args{"path": "file", "limit": 1})
	})
	w.env = append(w.env, "SKEP_CONTEXT_TOKENS=12000")
	w.write("file", strings.Repeat(strings.Repeat("x", 1000)+"\n", 40))
	w.write(".claude/commands/count.md", "Count to $0.")
	w.write(".agents/skills/style/SKILL.md", "---\ndescription: The style.\n---\nNever round.")
	assert.Equal(t, "counted 40\n", w.prompt("s", "/count 40"))
	w.write(".claude/commands/count.md", "Changed.")
	w.write(".agents/skills/style/SKILL.md", "Changed.")
	w.ok("fork", "s", "--id", "f")
	w.ok("rm", "s")
	w.prompt("f", "again")
	last := strings.Join(w.lastRequest().From("user"), "\n")
	require.Contains(t, last, "has been compacted")
	for _, body := range []string{"Count to 40.", "Never round."} {
		assert.Equal(t, 1, strings.Count(string(w.lastRequest().Body), body), body)
	}
}

package e2e

import (
	"cmp"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/skep/skep/internal/config"
	"github.com/skep/skep/internal/sys/disk"
)

var codeBlock = regexp.MustCompile("(?ms)^```(sh|toml)\n(.*?)^```")

var repositoryPath = regexp.MustCompile("`((?:internal|client|worker|workflows|activities|e2e)/[a-z_/.]+)`")

func TestTheGuidesNameFilesThatExist(t *testing.T) {
	for _, page := range []string{"../docs/architecture.md", "../CONTRIBUTING.md", "../AGENTS.md"} {
		content, err := os.ReadFile(page)
		require.NoError(t, err)
		for _, named := range repositoryPath.FindAllStringSubmatch(string(content), -1) {
			assert.True(t, disk.Exists("../"+named[1]), "%s names %s", page, named[1])
		}
	}
}

func TestTheArchitectureListsEveryPackage(t *testing.T) {
	content, err := os.ReadFile("../docs/architecture.md")
	require.NoError(t, err)
	packages, err := exec.Command("go", "list", "../...").Output()
	require.NoError(t, err)
	for path := range strings.FieldsSeq(string(packages)) {
		_, inModule, _ := strings.Cut(path, "/skep/")
		name := "`" + strings.TrimPrefix(inModule, "internal/") + "`"
		assert.True(t, strings.Contains(string(content), name), "%s is not in the table", name)
	}
}

// These pages need a model that does the work, so guides_test.go runs them.
var pagesWithTheirOwnTest = []string{"tutorial.md", "audit.md", "nightly.md"}

// Each page's sh blocks run in order, in a small project, and each of its toml blocks must load.
// Blocks marked "shell" need what no test has, such as Docker.
func TestTheManualsExamplesWork(t *testing.T) {
	pages, _ := filepath.Glob("../docs/*.md")
	for _, page := range append(pages, "../README.md") {
		content, err := os.ReadFile(page)
		require.NoError(t, err)
		script := ""
		for _, block := range codeBlock.FindAllStringSubmatch(string(content), -1) {
			if block[1] == "sh" {
				script += block[2]
				continue
			}
			path := filepath.Join(t.TempDir(), "config.toml")
			require.NoError(t, disk.Write(path, []byte(block[2])))
			_, err := config.Load(path)
			assert.NoError(t, err, page)
		}
		if script != "" && !slices.Contains(pagesWithTheirOwnTest, filepath.Base(page)) {
			t.Run(filepath.Base(page), func(t *testing.T) {
				runExamples(t, strings.ReplaceAll(script, "go run ./cmd/skep", "skep"))
			})
		}
	}
}

func runExamples(t *testing.T, script string) {
	w := newWorld(t, func(r *request) reply {
		switch {
		case strings.Contains(r.Prompt(), "skep-doctor"):
			return steps(use("glob", args{"pattern": "skep-doctor-*"}))(r)
		case strings.Contains(r.Prompt(), "in the background"):
			return steps(use("bash", background("echo built")))(r)
		case strings.Contains(r.Messages[0].Content, "JSON Schema"):
			return say(`{"risk":"low"}`)
		}
		return say("done")
	})
	w.maySpendElsewhere(2)                             // the doctor
	w.mayRepeat(4 * strings.Count(script, "votes: 3")) // Voters are asked in the same words.
	w.write("go.mod", "module example\n")
	w.write("main.go", "package main\n\nfunc main() {}\n")
	w.write("lib/lib.go", "package lib\n")
	w.repository()
	shell := exec.CommandContext(w.ctx, "bash", "-euxo", "pipefail", "-c", script)
	cache, _ := exec.Command("go", "env", "GOCACHE").Output()
	shell.Dir, shell.Env = w.dir, w.with("PATH="+filepath.Dir(binary)+":"+os.Getenv("PATH"),
		"GOCACHE="+strings.TrimSpace(string(cache))).env
	said, err := shell.CombinedOutput()
	assert.NoError(t, err, "%s", said)
}

var (
	pageLink    = regexp.MustCompile(`\]\(([^):#]*)(?:#([^)]+))?\)`)
	heading     = regexp.MustCompile(`(?m)^#+ (.+)$`)
	notInAnchor = regexp.MustCompile(`[^a-z0-9_ -]`)
)

func TestEveryLinkOfTheManualLeadsSomewhere(t *testing.T) {
	pages, _ := filepath.Glob("../docs/*.md")
	for _, page := range append(pages, "../README.md", "../CONTRIBUTING.md") {
		content, err := os.ReadFile(page)
		require.NoError(t, err)
		for _, link := range pageLink.FindAllStringSubmatch(string(content), -1) {
			path := filepath.Join(filepath.Dir(page), cmp.Or(link[1], filepath.Base(page)))
			if !assert.True(t, disk.Exists(path), "%s has %s", page, link[0]) || link[2] == "" {
				continue
			}
			target, _ := os.ReadFile(path)
			isIt := func(found []string) bool {
				return strings.ReplaceAll(notInAnchor.ReplaceAllString(strings.ToLower(found[1]), ""), " ", "-") == link[2]
			}
			assert.True(t, slices.ContainsFunc(heading.FindAllStringSubmatch(string(target), -1), isIt), "%s has %s", page, link[0])
		}
	}
}

//go:build slow

package e2e

import (
	"cmp"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// toolchain is a small project, with what the lead runs in it in auto, and what a read-only agent then runs.
type toolchain struct {
	files         map[string]string
	lead, explore string
}

// Each project's test makes a temporary file, and prints "it works".
var toolchains = map[string]toolchain{
	"go": {
		files: map[string]string{
			"go.mod":    "module app\n",
			"a_test.go": "package app\nimport \"testing\"\nfunc TestA(t *testing.T) { t.TempDir(); t.Log(\"it works\") }\n",
		},
		lead: "go test -v ./...", explore: "go vet ./... && go test -v ./...",
	},
	"node": {
		files: map[string]string{
			"package.json":     `{"scripts": {"test": "node --test a.test.js"}}`,
			"lib/package.json": `{"name": "lib", "version": "1.0.0"}`, "lib/index.js": "module.exports = 'it works'",
			"a.test.js": "require('fs').mkdtempSync(require('os').tmpdir() + '/a'); console.log(require('lib'))",
		},
		lead:    "npm pack ./lib && npm install --offline --no-audit ./lib-1.0.0.tgz && npm test",
		explore: "npm test",
	},
	"python": {
		files: map[string]string{
			"test_a.py": "import tempfile, unittest, lib\nclass A(unittest.TestCase):\n" +
				"  def test_a(self):\n    tempfile.mkdtemp()\n    print(lib.said)\n",
			"wheel/lib.py":                     "said = 'it works'\n",
			"wheel/lib-1.0.dist-info/METADATA": "Metadata-Version: 2.1\nName: lib\nVersion: 1.0\n",
			"wheel/lib-1.0.dist-info/WHEEL":    "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
			"wheel/lib-1.0.dist-info/RECORD":   "",
		},
		lead: "python3 -m venv .venv && . .venv/bin/activate && " +
			"(cd wheel && python -m zipfile -c ../lib-1.0-py3-none-any.whl *) && " +
			"pip install --no-index lib-1.0-py3-none-any.whl && python -m unittest",
		explore: ".venv/bin/python -m py_compile test_a.py && .venv/bin/python -m unittest",
	},
	"rust": {
		files: map[string]string{
			"Cargo.toml": "[package]\nname = 'app'\nversion = '0.1.0'\n",
			"src/lib.rs": `#[test] fn a() { std::fs::write(std::env::temp_dir().join("a"), "").unwrap(); println!("it works") }`,
		},
		lead: "cargo test --offline -- --nocapture && rm -r target", explore: "cargo test --offline -- --nocapture",
	},
	"java": {
		files: map[string]string{
			"A.java": `class A { public static void main(String[] a) throws Exception {
				java.io.File.createTempFile("app", ""); java.nio.file.Files.createTempDirectory("app");
				System.out.println("it works"); } }`,
		},
		lead:    "javac -d out A.java && jar cfe a.jar A -C out . && java -jar a.jar",
		explore: `javac -d "$TMPDIR/out" A.java && java -cp "$TMPDIR/out" A`,
	},
}

func TestTheUsualToolchainsWorkInTheSandbox(t *testing.T) {
	for name, tools := range toolchains {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, func(r *request) reply {
				if !r.IsLead() {
					return steps(sh(tools.explore))(r)
				}
				return steps(sh(tools.lead), use("agent", args{"prompt": "test", "subagent_type": "explore"}))(r)
			})
			if name == "rust" { // Its linker takes a % in any path for a random letter, with or without a sandbox.
				w.home.Dir = strings.ReplaceAll(w.home.Dir, "%", "")
				w.env = append(w.env, "SKEP_HOME="+w.home.Dir)
			}
			for path, content := range tools.files {
				w.write(path, content)
			}
			// The world has an empty home, so the version managers are told where their programs are.
			own, _ := os.UserHomeDir()
			python, err := exec.Command("python3", "-c", "import sys; print(sys.executable)").Output()
			require.NoError(t, err)
			w = w.with("RUSTUP_HOME="+cmp.Or(os.Getenv("RUSTUP_HOME"), own+"/.rustup"), "LANG=C.UTF-8",
				"PATH="+filepath.Dir(strings.TrimSpace(string(python)))+":"+w.variable("PATH"),
				"npm_config_update_notifier=false", "PIP_DISABLE_PIP_VERSION_CHECK=1")
			w.ok("run", "--permission", "auto", "go")
			for _, result := range []string{w.asked("go")[1].Last(), w.asked("test")[1].Last()} {
				assert.Contains(t, result, "it works")
				assert.NotRegexp(t, `(?i)error|denied|\[Note|Picked up`, result)
			}
		})
	}
}

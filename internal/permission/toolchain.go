package permission

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/skep/skep/internal/config"
	"github.com/skep/skep/internal/sys/disk"
)

// cache is where a build tool writes outside the project.
type cache struct {
	signs   string // files of which a project that uses the tool has one, with spaces between them
	folders []string
	files   []string
}

// caches lists the build tools' caches. It makes those that a first build would, since the sandbox will not let that
// build write to the folder above them.
func caches(env config.Env, user, dir string) (paths []string) {
	in := func(variable, usual string, names ...string) (all []string) {
		first, _, _ := strings.Cut(cmp.Or(env.Get(variable), filepath.Join(user, usual)), ":")
		for _, name := range names {
			all = append(all, filepath.Join(first, name))
		}
		return all
	}
	for _, c := range []cache{
		{signs: ".", folders: append(in("XDG_CACHE_HOME", ".cache", "."), env.Get("GOCACHE"))},
		{signs: "go.mod go.work", folders: append(in("GOPATH", "go", "pkg"), env.Get("GOMODCACHE"))},
		{signs: "package.json", folders: in("npm_config_cache", ".npm", ".")},
		{signs: "pnpm-lock.yaml", folders: in("XDG_DATA_HOME", ".local/share", "pnpm/store")},
		{signs: ".yarnrc.yml", folders: in("YARN_GLOBAL_FOLDER", ".yarn/berry", ".")},
		{signs: "bun.lock bun.lockb", folders: in("BUN_INSTALL", ".bun", "install/cache")},
		{
			signs: "Cargo.toml", folders: in("CARGO_HOME", ".cargo", "registry", "git"),
			files: in("CARGO_HOME", ".cargo", ".package-cache", ".package-cache-mutate"),
		},
		{signs: "pom.xml", folders: in("MAVEN_USER_HOME", ".m2", "repository", "wrapper")},
		{
			signs:   "gradlew build.gradle build.gradle.kts",
			folders: in("GRADLE_USER_HOME", ".gradle", "caches", "daemon", "native", "wrapper", ".tmp", "workers"),
		},
	} {
		c.makeIfUsed(dir)
		paths = slices.Concat(paths, c.folders, c.files)
	}
	return append(paths, "~/Library/Caches")
}

func (c cache) makeIfUsed(dir string) {
	if !slices.ContainsFunc(strings.Fields(c.signs), func(sign string) bool {
		return disk.Exists(filepath.Join(dir, sign))
	}) {
		return
	}
	// Without one, only a build that needs it fails.
	for _, folder := range c.folders {
		if filepath.IsAbs(folder) && !disk.Exists(folder) {
			_ = os.MkdirAll(folder, 0o755)
		}
	}
	for _, path := range c.files {
		if filepath.IsAbs(path) && !disk.Exists(path) {
			_ = os.WriteFile(path, nil, 0o644)
		}
	}
}

// ownCaches are the variables that move what build tools write, for an agent that may write nowhere else. Those that
// name where downloads lie stay, since it could not download them again.
var ownCaches = []string{
	"GOCACHE", "GOLANGCI_LINT_CACHE", "STATICCHECK_CACHE", "npm_config_cache", "PYTHONPYCACHEPREFIX", "MYPY_CACHE_DIR",
	"RUFF_CACHE_DIR", "UV_CACHE_DIR", "CARGO_TARGET_DIR", "CCACHE_DIR",
}

// SandboxEnv has the variables that make programs keep to a sandbox's temporary folder.
func (g Guard) SandboxEnv(temp string) []string {
	// Java ignores TMPDIR. The person's own options come last, and win.
	java := strings.TrimSpace(`-Djava.io.tmpdir="` + temp + `" ` + g.env.Get("JAVA_TOOL_OPTIONS"))
	env := []string{"TMPDIR=" + temp, "TMP=" + temp, "TEMP=" + temp, "JAVA_TOOL_OPTIONS=" + java}
	if !g.readOnly {
		return env
	}
	for _, variable := range ownCaches {
		env = append(env, variable+"="+filepath.Join(temp, "caches", strings.ToLower(variable)))
	}
	return append(env, "GOTMPDIR=", "PYTEST_ADDOPTS="+g.env.Get("PYTEST_ADDOPTS")+` -o "cache_dir=`+temp+`/caches/pytest"`)
}

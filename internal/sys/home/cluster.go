package home

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"go.temporal.io/sdk/contrib/envconfig"

	"github.com/skep/skep/internal/sys/disk"
	"github.com/skep/skep/internal/wire"
)

// Cluster is an external Temporal, and where those who share it keep their conversations.
type Cluster struct {
	Address   string `json:"address"`
	Namespace string `json:"namespace"`
	Store     string `json:"store"` // a folder, or s3://BUCKET/PREFIX
}

// VarTemporal is the variable that is set to "external" to use the cluster that the TEMPORAL_* settings name.
const VarTemporal = "SKEP_TEMPORAL"

func (h Home) findCluster() (Cluster, error) {
	switch choice := os.Getenv(VarTemporal); choice {
	case "", "embedded":
		return Cluster{}, nil
	case "external":
	default:
		return Cluster{}, wire.Invalidf("%s is %q: it must be external, or not set", VarTemporal, choice)
	}
	profile, err := envconfig.LoadClientConfigProfile(envconfig.LoadClientConfigProfileOptions{})
	if err != nil {
		return Cluster{}, wire.Invalidf("reading the TEMPORAL_* settings: %w", err)
	}
	cluster := Cluster{
		Address: cmp.Or(profile.Address, "localhost:7233"), Namespace: cmp.Or(profile.Namespace, wire.Namespace),
		Store: cmp.Or(os.Getenv("SKEP_STORE"), filepath.Join(h.Dir, "cluster")),
	}
	if !filepath.IsAbs(cluster.Store) && !strings.HasPrefix(cluster.Store, "s3://") {
		return cluster, wire.Invalidf("SKEP_STORE must be an absolute path, or s3://BUCKET/PREFIX")
	}
	return cluster, nil
}

// External reports whether Temporal is a cluster, and not the engine's own.
func (h Home) External() bool { return h.Cluster != Cluster{} }

// IsCloud reports whether the cluster is Temporal Cloud, by its endpoints for namespaces and for regions.
func (c Cluster) IsCloud() bool {
	host, _, _ := strings.Cut(strings.ToLower(c.Address), ":")
	return strings.HasSuffix(host, ".tmprl.cloud") || strings.HasSuffix(host, ".api.temporal.io")
}

// Namespace is Temporal's.
func (h Home) Namespace() string { return cmp.Or(h.Cluster.Namespace, wire.Namespace) }

// Queue is the task queue of the sessions that work in this machine's directories.
func (h Home) Queue() string {
	if !h.External() {
		return wire.TaskQueue
	}
	return wire.TaskQueue + "@" + h.Name
}

// name reads this host's name in a cluster, or makes one up. It is stored, since a laptop's host name changes with
// its network. Its suffix tells two homes on one machine apart.
func (h Home) name() (string, error) {
	name, found, err := disk.ReadJSON[string](h.Engine("name.json"))
	if found || err != nil {
		return name, err
	}
	machine, _ := os.Hostname()
	name = strings.Trim(regexp.MustCompile(`[^\w-]+`).ReplaceAllString(machine, "-")+"-"+string(wire.HashOf(h.Dir)[:6]),
		"-")
	return name, disk.WriteJSON(h.Engine("name.json"), name)
}

func (c Cluster) String() string {
	if c == (Cluster{}) {
		return "its own Temporal"
	}
	return fmt.Sprintf("namespace %s at %s, with the store %s", c.Namespace, c.Address, c.Store)
}

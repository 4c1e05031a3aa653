// Temporal runs a server on PostgreSQL for the cluster test, with none of skep's tuning. It wants a client's
// certificate on every call, and an API key on those that start work.
package main

import (
	"context"
	"encoding/json"
	"flag"
	"log"
	"os"
	"slices"
	"strings"

	"go.temporal.io/api/serviceerror"
	"go.temporal.io/server/common/config"
	_ "go.temporal.io/server/common/persistence/sql/sqlplugin/postgresql"
	"go.temporal.io/server/temporal"
	"google.golang.org/grpc"
	"google.golang.org/grpc/metadata"

	"github.com/skep/skep/internal/engine/server"
)

var (
	database = flag.String("database", "", "PostgreSQL's address")
	identity = flag.String("identity", "", "the certificate, with its key")
	apiKey   = flag.String("key", "", "the API key")
	ports    = flag.String("ports", "", "a JSON list of four")
)

func checkKey(ctx context.Context, request any, info *grpc.UnaryServerInfo, handle grpc.UnaryHandler) (any, error) {
	if strings.HasSuffix(info.FullMethod, "/ExecuteMultiOperation") &&
		!slices.Contains(metadata.ValueFromIncomingContext(ctx, "authorization"), "Bearer "+*apiKey) {
		return nil, serviceerror.NewPermissionDenied("wrong API key", "")
	}
	return handle(ctx, request)
}

func main() {
	flag.Parse()
	persistence := config.Persistence{
		DefaultStore: "temporal", VisibilityStore: "visibility", NumHistoryShards: 4,
		DataStores: map[string]config.DataStore{},
	}
	for _, name := range []string{persistence.DefaultStore, persistence.VisibilityStore} {
		persistence.DataStores[name] = config.DataStore{SQL: &config.SQL{
			PluginName: "postgres12", DatabaseName: name, ConnectAddr: *database, ConnectProtocol: "tcp",
			User: "temporal", MaxConns: 8, MaxIdleConns: 8,
		}}
	}
	var numbers []int
	err := json.Unmarshal([]byte(*ports), &numbers)
	if err == nil {
		_, err = server.Serve(persistence, numbers, *identity, os.Stderr,
			temporal.WithChainedFrontendGrpcInterceptors(checkKey))
	}
	if err != nil {
		log.Fatal(err)
	}
	select {}
}

package catalogue

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"path/filepath"
	"time"

	"github.com/skep/skep/internal/config"
	"github.com/skep/skep/internal/model"
	"github.com/skep/skep/internal/model/messages"
	"github.com/skep/skep/internal/sys/disk"
	"github.com/skep/skep/internal/sys/keylock"
	"github.com/skep/skep/internal/wire"
	"github.com/skep/skep/skeptype"
)

const (
	answersLast = time.Hour
	// A local server may be started again at any time, with another window.
	localAnswersLast = time.Minute
	askTimeout       = 5 * time.Second
	maxAnswerBytes   = 64 << 20
)

// answers is what an endpoint has said of itself.
type answers struct {
	Models models       `json:"models,omitempty"`
	Server config.Facts `json:"server,omitzero"` // what holds for all its models
	// Until says, by model, when the endpoint is to be asked again.
	Until map[string]time.Time `json:"until,omitempty"`
}

func (c Catalogue) answersFile(endpoint config.Endpoint) string {
	return filepath.Join(string(c), "endpoint-"+string(endpoint.Hash())+".json")
}

// asking lets one of a swarm's agents ask for all of them.
var asking keylock.Set[wire.Hash]

// Ask is Complete, after asking the endpoint about itself if that has not been done lately. A model works without
// the answers, so a failure to get them is no error.
func (c Catalogue) Ask(ctx context.Context, endpoint config.Endpoint) config.Endpoint {
	isDue := func() bool { return time.Now().After(read[answers](c.answersFile(endpoint)).Until[endpoint.Model]) }
	if !isDue() {
		return c.Complete(endpoint)
	}
	if unlock, err := asking.Lock(ctx, endpoint.Hash()); err == nil {
		if isDue() {
			_ = c.AskNow(ctx, endpoint)
		}
		unlock()
	}
	return c.Complete(endpoint)
}

// Expire has the endpoint asked again at the next call. What it said holds until then.
func (c Catalogue) Expire(endpoint config.Endpoint) {
	if known := read[answers](c.answersFile(endpoint)); len(known.Until) > 0 {
		known.Until = nil
		_ = disk.WriteJSONUnsynced(c.answersFile(endpoint), known)
	}
}

// AskNow asks an endpoint for its list of models, and a local server for its window and its slots.
func (c Catalogue) AskNow(ctx context.Context, endpoint config.Endpoint) error {
	earlier := read[answers](c.answersFile(endpoint))
	fresh, err := ask(ctx, endpoint)
	lasts := answersLast
	if err != nil {
		fresh = earlier
	} else if fresh.Server.Server == config.Ollama {
		// Ollama tells only of the models that are loaded, and to load one it may unload another that is in use.
		for name, facts := range fresh.Models {
			fresh.Models[name] = facts.Or(earlier.Models[name], fromEndpoint)
		}
	}
	if err != nil || fresh.Server.Server != "" {
		lasts = localAnswersLast
	}
	if failed, ok := errors.AsType[*url.Error](err); ctx.Err() != nil || ok && !failed.Timeout() {
		return err // The server is not up yet, and must be asked once it is.
	}
	fresh.Until = map[string]time.Time{}
	maps.Copy(fresh.Until, earlier.Until)
	fresh.Until[endpoint.Model] = time.Now().Add(lasts)
	return errors.Join(err, disk.WriteJSONUnsynced(c.answersFile(endpoint), fresh))
}

func ask(ctx context.Context, endpoint config.Endpoint) (fresh answers, err error) {
	server := server{endpoint}
	fresh.Models, err = server.list(ctx)
	if err != nil && !errors.Is(err, errNoSuchPage) {
		return fresh, err
	}
	if home := endpoint.HomeOf(); home != "" && home != "ollama" {
		return fresh, err
	}
	if facts, isLlama := server.askLlama(ctx); isLlama {
		fresh.Server = facts
		return fresh, nil
	}
	if loaded, isOllama := server.askOllama(ctx); isOllama {
		fresh.Server.Server = config.Ollama
		maps.Copy(fresh.Models, loaded)
	}
	return fresh, nil
}

// server makes the requests by which an endpoint is asked about itself.
type server struct{ config.Endpoint }

var errNoSuchPage = errors.New("it has no JSON at that address")

// fetch decodes the answer to a GET, or to a POST if there is a body.
func fetch[T any](ctx context.Context, s server, address string, body []byte, timeout time.Duration) (answer T, _ error) {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	method := http.MethodGet
	if body != nil {
		method = http.MethodPost
	}
	request, err := http.NewRequestWithContext(ctx, method, address, bytes.NewReader(body))
	if err != nil {
		return answer, err
	}
	target := model.Target{Endpoint: s.Endpoint}
	request.Header = target.BearerHeader()
	if s.Protocol == skeptype.ProtocolMessages {
		request.Header = messages.Header(target)
	}
	response, err := s.Do(request)
	if err != nil {
		return answer, err
	}
	defer response.Body.Close()
	status := response.StatusCode
	if status >= http.StatusInternalServerError && status != http.StatusNotImplemented ||
		status == http.StatusUnauthorized || status == http.StatusTooManyRequests {
		return answer, fmt.Errorf("HTTP %d", status)
	}
	if status != http.StatusOK {
		return answer, fmt.Errorf("%w (HTTP %d)", errNoSuchPage, status)
	}
	if err := json.NewDecoder(io.LimitReader(response.Body, maxAnswerBytes)).Decode(&answer); err != nil {
		return answer, cmp.Or(ctx.Err(), fmt.Errorf("%w (%w)", errNoSuchPage, err))
	}
	return answer, nil
}

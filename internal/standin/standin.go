// Package standin is a stand-in for a model: an OpenAI-compatible server on loopback whose replies come
// from a function. It is as strict about requests as the real providers together, can be as slow and as
// limited as one, and keeps a bill. The demo and the tests use it.
package standin

import (
	"encoding/json"
	"hash/maphash"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"time"

	"golang.org/x/time/rate"
)

// Model is a running stand-in.
type Model struct {
	server *httptest.Server
	key    string
	script func(*Request) Reply

	mu       sync.Mutex
	requests []*Request
	refused  []error

	provider Provider
	inFlight int
	slots    chan struct{}
	tokens   *rate.Limiter

	seed               maphash.Seed
	prefixes, answered map[uint64]bool // by hash
	billClosed         bool
}

// Start serves a script, to callers that have the key. The script may block until its request is Done.
func Start(key string, script func(*Request) Reply) *Model {
	m := &Model{
		key: key, script: script, seed: maphash.MakeSeed(), prefixes: map[uint64]bool{}, answered: map[uint64]bool{},
	}
	m.server = httptest.NewServer(http.HandlerFunc(m.serve))
	return m
}

// Env is the variables that point skep at the model.
func (m *Model) Env() []string {
	return []string{"SKEP_BASE_URL=" + m.server.URL + "/v1", "SKEP_API_KEY=" + m.key, "SKEP_MODEL=scripted"}
}

// Close drops every connection, and stops.
func (m *Model) Close() {
	m.server.CloseClientConnections()
	m.server.Close()
}

// Requests lists the valid requests so far, in order of arrival.
func (m *Model) Requests() []*Request {
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.Clone(m.requests)
}

// Count is the length of Requests.
func (m *Model) Count() int {
	m.mu.Lock()
	defer m.mu.Unlock()
	return len(m.requests)
}

// Refused says what was wrong with each request that a provider would have refused.
func (m *Model) Refused() []error {
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.Clone(m.refused)
}

func (m *Model) serve(w http.ResponseWriter, r *http.Request) {
	body, err := io.ReadAll(r.Body)
	if err != nil {
		return
	}
	if r.URL.Path != "/v1/chat/completions" {
		Fail(http.StatusNotFound, "no such path").refuse(w)
		return
	}
	if r.Header.Get("Authorization") != "Bearer "+m.key {
		Fail(http.StatusUnauthorized, "Incorrect API key provided: "+r.Header.Get("Authorization")).refuse(w)
		return
	}
	request := &Request{Context: r.Context(), Body: body, Arrived: time.Now()}
	err = json.Unmarshal(body, request)
	if err == nil {
		err = request.validate()
	}
	m.mu.Lock()
	if err != nil {
		m.refused = append(m.refused, err)
	} else {
		m.requests = append(m.requests, request)
	}
	m.mu.Unlock()
	if err != nil {
		Fail(http.StatusBadRequest, err.Error()).refuse(w)
		return
	}
	m.answer(stream{w, request})
}

func (m *Model) answer(response stream) {
	request := response.request
	reply := m.admit(request)
	if request.admitted {
		defer request.awaitSlot()()
		reply = m.script(request)
	}
	ending, output := Refused, 0
	if reply.Status == 0 {
		ending, output = Answered, response.write(reply)
	}
	switch {
	case request.Err() != nil && request.admitted:
		ending = Abandoned
	case reply.Cut && ending == Answered:
		ending = Broken
	}
	switch billed, settled := m.settle(request, ending, output); {
	case !settled:
		<-request.Done()
	case ending == Refused:
		reply.refuse(response)
	case ending == Answered:
		response.finish(reply, billed)
	}
}

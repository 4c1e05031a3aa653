// Package standin is a stand-in for a model: a server of all three protocols, on loopback, whose replies come
// from a function. It is as strict about requests as the real providers together, can be as slow and as
// limited as one, and keeps a bill. The demo and the tests use it.
package standin

import (
	"hash/maphash"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"time"

	"golang.org/x/time/rate"

	"github.com/skep/skep/skeptype"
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

	cache      map[string]bool
	seed       maphash.Seed
	answered   map[uint64]bool // by hash
	arrivals   int
	billClosed bool
}

// Start serves a script, to callers that have the key. The script may block until its request is Done.
func Start(key string, script func(*Request) Reply) *Model {
	m := &Model{
		key: key, script: script, seed: maphash.MakeSeed(), cache: map[string]bool{}, answered: map[uint64]bool{},
	}
	m.server = httptest.NewServer(m)
	return m
}

// URL is the base URL.
func (m *Model) URL() string { return m.server.URL + "/v1" }

// Env is the variables that point skep at the model.
func (m *Model) Env() []string {
	return []string{"SKEP_BASE_URL=" + m.URL(), "SKEP_API_KEY=" + m.key, "SKEP_MODEL=scripted"}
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

type route struct {
	name skeptype.Protocol
	protocol
}

var routes = map[string]route{
	"/v1/chat/completions": {skeptype.ProtocolChat, chat{}},
	"/v1/responses":        {skeptype.ProtocolResponses, responses{}},
	"/v1/messages":         {skeptype.ProtocolMessages, messages{}},
}

// maxBodyBytes is Anthropic's limit. OpenAI's is far higher.
const maxBodyBytes = 32 << 20

// ServeHTTP lets a test put the model behind a server of its own.
func (m *Model) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, err := io.ReadAll(r.Body)
	if err != nil {
		return
	}
	request := m.arrive(r, body)
	route, isCall := routes[r.URL.Path]
	switch page, isPage := request.provider.Pages[r.URL.Path]; {
	case isPage:
		_, _ = io.WriteString(w, page)
	case !isCall:
		Fail(http.StatusNotFound, "no such path").refuse(w)
	case route.key(r.Header) != m.key:
		Fail(http.StatusUnauthorized, "Incorrect API key provided: "+route.key(r.Header)).refuse(w)
	case route.name == skeptype.ProtocolMessages && len(body) > maxBodyBytes:
		Fail(http.StatusRequestEntityTooLarge, "").refuse(w)
	default:
		request.Protocol = route.name
		if err := m.accept(request, route); err != nil {
			Fail(http.StatusBadRequest, err.Error()).refuse(w)
			return
		}
		m.answer(stream{w, route, request})
	}
}

func (m *Model) arrive(r *http.Request, body []byte) *Request {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.arrivals++
	return &Request{
		Context: r.Context(), Header: r.Header, Query: r.URL.RawQuery, Body: body, Arrived: time.Now(),
		serial: m.arrivals, secret: m.URL(), provider: m.provider, slots: m.slots,
	}
}

// accept reads a request, and lists it as valid or as refused.
func (m *Model) accept(request *Request, wire protocol) error {
	err := wire.read(request)
	if err == nil {
		err = request.validate()
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	if err != nil {
		m.refused = append(m.refused, err)
	} else {
		m.requests = append(m.requests, request)
	}
	return err
}

func (m *Model) answer(response stream) {
	request := response.request
	reply := m.admit(request, response.Header())
	if request.admitted {
		defer request.awaitSlot()()
		reply = m.script(request)
	}
	ending, output := Refused, 0
	if reply.Status == 0 {
		response.waitUntil(time.Now().Add(request.provider.ReadTime))
		m.fillCache(request)
		ending, output = Answered, response.write(reply)
	}
	switch {
	case request.Err() != nil && request.admitted:
		ending = Abandoned
	case ending == Answered && (reply.Cut || reply.InStream != ""):
		ending = Broken
	}
	switch settled := m.settle(request, ending, output); {
	case !settled:
		<-request.Done()
	case ending == Refused:
		reply.refuse(response)
	case ending == Answered:
		response.send(response.ending(request, reply)...)
	case reply.InStream != "":
		response.send(response.failure(reply))
	}
}

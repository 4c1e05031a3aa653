package chat

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"net/url"

	"github.com/skep/skep/internal/config"
	"github.com/skep/skep/internal/model"
)

const (
	// marker goes before every payload, so that go-openai takes none for an error or an end of its own.
	marker        = '!'
	maxErrorBytes = 64 << 10
)

type proxyKey struct{}

// httpClient takes its proxy from each request. Each session has its own proxy variables, whichever shell started the
// engine.
var httpClient = &http.Client{Transport: func() *http.Transport {
	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.MaxIdleConnsPerHost, transport.MaxIdleConns = 128, 512
	transport.Proxy = func(r *http.Request) (*url.URL, error) {
		if proxy, _ := r.Context().Value(proxyKey{}).(func(*url.URL) (*url.URL, error)); proxy != nil {
			return proxy(r.URL)
		}
		return nil, nil
	}
	return transport
}()}

// transport is go-openai's HTTP client for one call. It sends our body, keeps what go-openai would drop
// of an error response, and hands it only the lines of a stream that it cannot misread.
type transport struct {
	endpoint config.Endpoint
	body     []byte
	onBytes  func()
}

func (x transport) Do(request *http.Request) (*http.Response, error) {
	request = request.WithContext(context.WithValue(request.Context(), proxyKey{}, x.endpoint.Proxy))
	request.GetBody = func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(x.body)), nil }
	request.Body, _ = request.GetBody()
	request.ContentLength = int64(len(x.body))
	request.Header.Set("User-Agent", "skep")

	response, err := httpClient.Do(request)
	if err != nil {
		return nil, connectionFailure(err)
	}
	x.onBytes()
	if response.StatusCode >= http.StatusMultipleChoices {
		defer response.Body.Close()
		body, _ := io.ReadAll(io.LimitReader(response.Body, maxErrorBytes))
		return nil, classify(response.StatusCode, response.Header, body, x.endpoint.Key)
	}
	lines := bufio.NewScanner(notifyingReader{Reader: response.Body, onBytes: x.onBytes})
	lines.Buffer(nil, lineLimit(x.endpoint))
	response.Body = &payloads{Closer: response.Body, lines: lines, limit: lineLimit(x.endpoint)}
	return response, nil
}

func connectionFailure(err error) *model.Failure {
	if wrapped, ok := errors.AsType[*url.Error](err); ok {
		err = wrapped.Err
	}
	operation, isNet := errors.AsType[*net.OpError](err)
	if errors.Is(err, io.EOF) || isNet && (operation.Op == "read" || operation.Op == "write") {
		return transient("the connection was cut: %v", err)
	}
	return &model.Failure{Kind: model.Unreachable, Message: err.Error()}
}

type notifyingReader struct {
	io.Reader
	onBytes func()
}

func (w notifyingReader) Read(p []byte) (int, error) {
	n, err := w.Reader.Read(p)
	w.onBytes()
	return n, err
}

// payloads rewrites an event stream as marked data lines and nothing else. A body that has no data
// line at all (a page, an error, a completion that was not streamed) becomes one payload.
type payloads struct {
	io.Closer
	lines    *bufio.Scanner
	limit    int // This bounds one line, and all the stray lines together.
	total    int
	out      bytes.Buffer
	stray    []byte
	streamed bool
	err      error
}

func (p *payloads) Read(buffer []byte) (int, error) {
	for p.out.Len() == 0 && p.err == nil {
		p.err = p.advance()
	}
	if p.out.Len() > 0 {
		return p.out.Read(buffer)
	}
	return 0, p.err
}

func (p *payloads) advance() error {
	switch more := p.lines.Scan(); {
	case errors.Is(p.lines.Err(), bufio.ErrTooLong), len(p.stray) > p.limit:
		return tooLong(p.limit)
	case p.total > maxStreamBytes:
		return tooLong(maxStreamBytes)
	case more:
		p.total += len(p.lines.Bytes()) + 1
		p.take(bytes.TrimSpace(p.lines.Bytes()))
		return nil
	case !p.streamed:
		p.emit(p.stray)
	}
	return cmp.Or(p.lines.Err(), io.EOF)
}

func (p *payloads) take(line []byte) {
	switch field, value, _ := bytes.Cut(line, []byte(":")); string(field) {
	case "data":
		p.streamed = true
		p.emit(bytes.TrimSpace(value))
	case "error":
		p.emit([]byte(`{"error":` + string(value) + "}"))
	case "", "event", "id", "retry":
	default:
		p.stray = append(p.stray, line...)
	}
}

func (p *payloads) emit(payload []byte) {
	if len(payload) > 0 {
		p.out.WriteString("data: " + string(marker))
		p.out.Write(payload)
		p.out.WriteByte('\n')
	}
}

package provider

import (
	"bufio"
	"bytes"
	"context"
	"crypto/tls"
	"errors"
	"io"
	"iter"
	"net"
	"net/http"
	"net/url"

	"github.com/skep/skep/internal/config"
	"github.com/skep/skep/internal/model"
	"github.com/skep/skep/internal/wire"
)

const maxErrorBytes = 64 << 10

func (t try) post(ctx context.Context) (*http.Response, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, t.URL(t.encoded.Path),
		bytes.NewReader(t.encoded.Body))
	if err != nil {
		return nil, model.Failf(model.Misconfigured, "%v", errors.Unwrap(err))
	}
	request.Header = t.encoded.Header.Clone()
	request.Header.Set("Accept", "text/event-stream")
	request.Close = t.Server == config.LlamaServer // It drops a connection after a stream, without saying that it will.
	response, err := t.Do(request)
	if err != nil {
		return nil, connectionFailure(err)
	}
	return response, nil
}

func (t try) checkStatus(response *http.Response) error {
	if response.StatusCode < http.StatusMultipleChoices {
		return nil
	}
	body, _ := io.ReadAll(io.LimitReader(response.Body, maxErrorBytes))
	return t.classify(response.StatusCode, response.Header, body)
}

func connectionFailure(err error) *model.Failure {
	if wrapped, ok := errors.AsType[*url.Error](err); ok {
		err = wrapped.Err
	}
	_, isUntrusted := errors.AsType[*tls.CertificateVerificationError](err)
	operation, isNet := errors.AsType[*net.OpError](err)
	switch {
	case isUntrusted:
		return model.Failf(model.Misconfigured, "%v (SSL_CERT_FILE names the certificates to trust)", err)
	case errors.Is(err, wire.ErrInvalid):
		return model.Failf(model.Misconfigured, "%v", err)
	case errors.Is(err, io.EOF) || isNet && (operation.Op == "read" || operation.Op == "write"):
		return model.Failf(model.Transient, "the connection was cut: %v", err)
	}
	return model.Failf(model.Unreachable, "%v", err)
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

// payloads yields the data of each line of an event stream. A body that has no data line at all (a page, an error, a
// reply that was not streamed) is one payload. limit bounds one line, and all the stray lines together.
func payloads(body io.Reader, limit int) iter.Seq2[[]byte, error] {
	return func(yield func([]byte, error) bool) {
		lines := bufio.NewScanner(body)
		lines.Buffer(nil, limit)
		var stray []byte
		streamed, total := false, 0
		for len(stray) <= limit && total <= maxStreamBytes && lines.Scan() {
			total += len(lines.Bytes()) + 1
			payload, isStray := payloadOf(bytes.TrimSpace(lines.Bytes()))
			if isStray {
				stray = append(stray, payload...)
			} else if len(payload) > 0 {
				streamed = true
				if !yield(payload, nil) {
					return
				}
			}
		}
		switch {
		case errors.Is(lines.Err(), bufio.ErrTooLong), len(stray) > limit:
			yield(nil, tooLong(limit))
		case total > maxStreamBytes:
			yield(nil, tooLong(maxStreamBytes))
		case lines.Err() != nil:
			yield(nil, lines.Err())
		case !streamed && len(stray) > 0:
			yield(stray, nil)
		}
	}
}

func payloadOf(line []byte) (payload []byte, isStray bool) {
	switch field, value, _ := bytes.Cut(line, []byte(":")); string(field) {
	case "data":
		return bytes.TrimSpace(value), false
	case "error":
		return []byte(`{"error":` + string(value) + "}"), false
	case "", "event", "id", "retry":
		return nil, false
	}
	return line, true
}

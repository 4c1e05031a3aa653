package acp

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"sync"

	sdk "github.com/coder/acp-go-sdk"

	"github.com/skep/skep/client"
	"github.com/skep/skep/internal/wire"
)

// These are JSON-RPC's codes, and the protocol's own for what does not exist.
const (
	codeInvalid  = -32602
	codeInternal = -32603
	codeNotFound = -32002
)

// failure puts an error's words into the message, which is what an editor shows.
func failure(err error) error {
	switch {
	case err == nil:
		return nil
	case errors.Is(err, client.ErrInvalid):
		return sdk.NewRequestError(codeInvalid, err.Error(), nil)
	}
	return sdk.NewRequestError(codeInternal, err.Error(), nil)
}

func invalidf(format string, args ...any) error { return failure(wire.Invalidf(format, args...)) }

// The methods below are not among skep's capabilities. Its key comes from the environment, and closing a thread must
// not stop its work, as the protocol's close would.

func (*agent) Authenticate(context.Context, sdk.AuthenticateRequest) (sdk.AuthenticateResponse, error) {
	return sdk.AuthenticateResponse{}, sdk.NewMethodNotFound(sdk.AgentMethodAuthenticate)
}

func (*agent) Logout(context.Context, sdk.LogoutRequest) (sdk.LogoutResponse, error) {
	return sdk.LogoutResponse{}, sdk.NewMethodNotFound(sdk.AgentMethodLogout)
}

func (*agent) CloseSession(context.Context, sdk.CloseSessionRequest) (sdk.CloseSessionResponse, error) {
	return sdk.CloseSessionResponse{}, sdk.NewMethodNotFound(sdk.AgentMethodSessionClose)
}

func (*agent) DeleteSession(context.Context, sdk.DeleteSessionRequest) (sdk.DeleteSessionResponse, error) {
	return sdk.DeleteSessionResponse{}, sdk.NewMethodNotFound(sdk.AgentMethodSessionDelete)
}

// answerWatcher does something once the answer to session/new has been written. Zed drops the updates that come before
// it, and would then refuse every slash command.
type answerWatcher struct {
	io.Writer
	waiting sync.Map // of a func(), by session
}

func (w *answerWatcher) afterNewSession(id sdk.SessionId, do func()) { w.waiting.Store(id, do) }

// Write is given one whole message at a time.
func (w *answerWatcher) Write(message []byte) (int, error) {
	n, err := w.Writer.Write(message)
	var answer struct {
		Result struct {
			SessionID sdk.SessionId `json:"sessionId"`
		} `json:"result"`
	}
	if bytes.Contains(message, []byte(`"result"`)) && json.Unmarshal(message, &answer) == nil {
		if do, isAwaited := w.waiting.LoadAndDelete(answer.Result.SessionID); isAwaited {
			go do.(func())()
		}
	}
	return n, err
}

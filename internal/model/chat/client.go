// Package chat makes one streamed Chat Completions call to any OpenAI-compatible endpoint, and says
// what kind of failure it met. Whether to try again is its caller's business.
package chat

import (
	"context"
	"errors"
	"io"
	"net/http"
	"sync"
	"time"

	"github.com/sashabaranov/go-openai"

	"github.com/skep/skep/internal/config"
	"github.com/skep/skep/internal/model"
	"github.com/skep/skep/internal/sys/stopwatch"
	"github.com/skep/skep/internal/wire"
)

// Client calls models, and remembers what each endpoint has taught it. Its zero value is ready.
type Client struct {
	dialects sync.Map // of Dialect, by endpoint and model
	streams  sync.Map // of *streams, by endpoint
}

// Complete asks for one reply. The error is a *Failure, or the cause of ctx's end.
func (c *Client) Complete(
	ctx context.Context, endpoint config.Endpoint, request model.Request, observer model.Observer,
) (model.Reply, error) {
	if cannotUseTools(endpoint.Model) {
		return model.Reply{}, &model.Failure{
			Kind: model.Misconfigured, Message: endpoint.Model +
				" cannot use tools over Chat Completions: choose another model",
		}
	}
	name := endpoint.BaseURL + " " + endpoint.Model
	dialect := DialectOf(endpoint.Provider, endpoint.BaseURL)
	if learned, ok := c.dialects.Load(name); ok {
		dialect = learned.(Dialect)
	}
	active, _ := c.streams.LoadOrStore(endpoint.BaseURL, &activeStreams{})
	for {
		reply, err := complete(ctx, target{endpoint, dialect}, request, observer, active.(*activeStreams))
		failure, failed := errors.AsType[*model.Failure](err)
		if !failed || failure.Status != http.StatusBadRequest {
			return reply, err
		}
		adapted := dialect.adaptedTo(failure.Message)
		if adapted == dialect {
			return reply, err
		}
		dialect = adapted
		c.dialects.Store(name, adapted)
	}
}

// target is an endpoint, with what is known of its ways.
type target struct {
	config.Endpoint
	dialect Dialect
}

func complete(
	ctx context.Context, endpoint target, request model.Request, observer model.Observer, active *activeStreams,
) (model.Reply, error) {
	body, err := encode(endpoint, request)
	if err != nil {
		return model.Reply{}, &model.Failure{Kind: model.Rejected, Message: err.Error()}
	}
	sent := time.Now()
	builder := &replyBuilder{key: endpoint.Key, limit: replyLimit(endpoint.Endpoint), onDelta: observer.OnDelta}
	defer active.remove(builder)

	ctx, silence := stopwatch.Start(ctx, stopwatch.Options{
		Limit: endpoint.StallTimeout, Expired: transient("the endpoint sent nothing for %v", endpoint.StallTimeout),
		Paused: func() bool {
			queued := active.isQueued(builder, sent.Add(endpoint.StallTimeout))
			if observer.OnQueue != nil {
				observer.OnQueue(queued)
			}
			return queued
		},
	})
	defer silence.Stop()

	options := openai.DefaultConfig(endpoint.Key)
	options.BaseURL = endpoint.BaseURL
	options.HTTPClient = transport{endpoint: endpoint.Endpoint, body: body, onBytes: silence.Reset}
	err = receive(ctx, openai.NewClientWithConfig(options), builder, sync.OnceFunc(func() {
		active.add(builder, sent)
	}))

	reply := builder.replySoFar(endpoint.Endpoint, len(request.History))
	err = outcome(ctx, err, builder, reply)
	if err == nil {
		return reply, nil
	}
	if observer.OnLost != nil && (builder.size > 0 || builder.finish != "" || mayBeBilled(err)) {
		if builder.finish == "" {
			reply.Usage = wire.Usage{}
		}
		observer.OnLost(reply)
	}
	return model.Reply{}, err
}

// outcome is the error of a call, or nil, given how its stream ended.
func outcome(ctx context.Context, streamErr error, builder *replyBuilder, reply model.Reply) error {
	switch failure, failed := errors.AsType[*model.Failure](streamErr); {
	case streamErr == nil, builder.finish != "" && !failed:
		// After a finish reason only the usage can be missing, which is not worth paying again for.
		return builder.checkComplete(reply)
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case failed:
		return failure
	}
	return transient("the stream was cut: %v", streamErr)
}

// mayBeBilled reports whether the endpoint may have worked on a call of which nothing came back.
func mayBeBilled(err error) bool {
	failure, failed := errors.AsType[*model.Failure](err)
	return !failed || failure.Kind == model.Transient && failure.Status == 0
}

func receive(ctx context.Context, client *openai.Client, builder *replyBuilder, onChunk func()) error {
	// The real body is swapped in, so go-openai's checks by model name do not apply.
	stream, err := client.CreateChatCompletionStream(ctx, openai.ChatCompletionRequest{Model: "placeholder"})
	if err != nil {
		return err
	}
	defer stream.Close()
	for {
		marked, err := stream.RecvRaw()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return err
		}
		onChunk()
		payload := marked[1:]
		if string(payload) == "[DONE]" {
			return nil
		}
		if err := builder.add(payload); err != nil {
			return err
		}
	}
}

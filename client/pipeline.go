package client

import (
	"cmp"
	"context"
	"iter"
	"path/filepath"

	"github.com/skep/skep/internal/session/inspect"
	"github.com/skep/skep/internal/swarm/pipeline"
	"github.com/skep/skep/internal/wire"
	"github.com/skep/skep/skeptype"
)

// PipelineRequest asks for a pipeline with no lead model.
type PipelineRequest struct {
	Settings
	// ID, if empty, is a new one. Asking again under an id attaches to that pipeline, or reruns what it did not complete.
	ID ID
	// Path is that of its file. It is read now, with the files that it names, and never again.
	Path string
	// Limit has each stage take only its first so many items, as a pilot.
	Limit int
	// Concurrency is that of every stage, whatever the file says.
	Concurrency int
	// Out is a .jsonl or .csv file that is kept up with the last stage's results.
	Out string
	// Pool spreads the agents of all stages over the workers that have joined it.
	Pool string
	// Amend accepts a file that differs from that of the pipeline with this ID. Only what is new or changed runs.
	Amend bool
	// FromModel says that a model chose the file, and not a person.
	// It is then refused unless the session may run its commands and read its files, unasked.
	FromModel bool
}

func (r PipelineRequest) expand() (id ID, path string, request pipeline.Request, err error) {
	request = pipeline.Request{
		Limit: r.Limit, Concurrency: r.Concurrency, Pool: r.Pool, Amend: r.Amend, FromModel: r.FromModel,
	}
	id = cmp.Or(r.ID, NewID())
	if path, err = filepath.Abs(r.Path); err == nil && r.Out != "" {
		request.Out, err = filepath.Abs(r.Out)
	}
	return id, path, request, cmp.Or(wire.CheckName(string(id)), err)
}

// StartPipeline starts the pipeline of a file, and returns once its stages run.
func (c *Client) StartPipeline(ctx context.Context, request PipelineRequest) (Receipt, error) {
	id, path, expanded, err := request.expand()
	if err != nil {
		return Receipt{}, err
	}
	return pipeline.Start(ctx, c.conn, id, path, expanded, request.Settings)
}

// PreviewPipeline checks a request, and says what [Client.StartPipeline] would run and cost.
// It stores nothing, runs no command, and needs no engine and no model.
func (c *Client) PreviewPipeline(ctx context.Context, request PipelineRequest) (skeptype.PipelinePreview, error) {
	id, path, expanded, err := request.expand()
	if err != nil {
		return skeptype.PipelinePreview{}, err
	}
	return pipeline.Preview(ctx, c.home, id, path, expanded, request.Settings)
}

// PipelineResults yields one result for each item of a pipeline's last stage, in the order of the input, as its results
// file has them. It ends after an error.
func (c *Client) PipelineResults(ctx context.Context, id ID) iter.Seq2[SwarmAgent, error] {
	id, kind, err := inspect.Resolve(c.home, id)
	if err == nil && kind == wire.KindPipeline {
		return pipeline.Results(ctx, c.home, id)
	}
	return func(yield func(SwarmAgent, error) bool) {
		yield(SwarmAgent{}, cmp.Or(err, wire.Invalidf("%s is no pipeline", id)))
	}
}

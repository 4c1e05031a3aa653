package mcp

import (
	"context"
	"errors"
	"fmt"

	mcpsdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/skep/skep/client"
)

func (s *server) startPipeline(ctx context.Context, call *mcpsdk.CallToolRequest) (string, error) {
	path, id, err := s.own.ParsePipeline(string(call.Params.Arguments))
	if err != nil {
		return "", err
	}
	if id != "" {
		if found, err := s.client.Status(ctx, id); err != nil && !errors.Is(err, client.ErrInvalid) {
			return "", err
		} else if found.Pipeline == nil {
			return "", fmt.Errorf("there is no pipeline %q: leave pipeline_id out to start one", id)
		}
	}
	receipt, err := s.client.StartPipeline(ctx, client.PipelineRequest{
		Settings: s.settings, ID: id, Path: path, Amend: id != "", FromModel: true,
	})
	if err != nil {
		return "", err
	}
	return s.reportStart(ctx, receipt)
}

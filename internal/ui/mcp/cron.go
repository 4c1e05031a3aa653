package mcp

import (
	"context"
	"slices"

	mcpsdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/skep/skep/client"
	"github.com/skep/skep/skeptype"
)

func (s *server) createCron(ctx context.Context, call *mcpsdk.CallToolRequest) (string, error) {
	asked, err := s.own.ParseCron(string(call.Params.Arguments))
	if err != nil {
		return "", err
	}
	when := asked.When
	request := client.CronRequest{
		Settings: s.settings, Prompt: asked.Prompt, Paused: asked.Paused, RRule: when.Rule, At: when.At,
		From: when.From, Until: when.Until, Timezone: when.Zone, NotifyOn: asked.NotifyOn,
	}
	for _, channel := range asked.Policy.Notify {
		request.Notify = append(slices.Clip(request.Notify), string(channel))
	}
	return encode(s.client.CreateCron(ctx, request))
}

func (s *server) listCrons(ctx context.Context, _ *mcpsdk.CallToolRequest) (string, error) {
	return encode(s.client.Crons(ctx))
}

func (s *server) deleteCron(ctx context.Context, call *mcpsdk.CallToolRequest) (string, error) {
	args, err := decode[struct{ ID client.CronID }](call)
	if err == nil {
		err = s.client.DeleteCron(ctx, args.ID)
	}
	return encode(skeptype.CronDeletion{ID: args.ID, Deleted: true}, err)
}

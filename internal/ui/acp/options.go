package acp

import (
	"cmp"
	"context"
	"slices"
	"time"

	sdk "github.com/coder/acp-go-sdk"

	"github.com/skep/skep/client"
	"github.com/skep/skep/skeptype"
)

const (
	modeOption  sdk.SessionConfigId = "mode"
	modelOption sdk.SessionConfigId = "model"
)

var modes = []sdk.SessionMode{
	{Id: sdk.SessionModeId(client.ModePlan), Name: "Plan", Description: new("Only reads, until you approve a plan")},
	{Id: sdk.SessionModeId(client.ModeManual), Name: "Manual", Description: new("Asks before each edit and command")},
	{Id: sdk.SessionModeId(client.ModeAuto), Name: "Auto", Description: new("Edits the project, and runs commands in the sandbox")},
	{Id: sdk.SessionModeId(client.ModeYolo), Name: "Yolo", Description: new("Runs everything unasked, with no sandbox")},
}

func modesOf(session client.Session) *sdk.SessionModeState {
	return &sdk.SessionModeState{CurrentModeId: sdk.SessionModeId(session.Permission), AvailableModes: modes}
}

// listModels does not keep an editor waiting for an endpoint that is down. The catalogue then gives the list.
func (a *agent) listModels() []skeptype.Model {
	ctx, cancel := context.WithTimeout(a.ctx, 3*time.Second)
	defer cancel()
	known, _ := a.client.EndpointModels(ctx, a.defaults)
	return known
}

func (a *agent) optionsOf(session client.Session) []sdk.SessionConfigOption {
	var modeChoices, modelChoices sdk.SessionConfigSelectOptionsUngrouped
	for _, mode := range modes {
		modeChoices = append(modeChoices, sdk.SessionConfigSelectOption{
			Value: sdk.SessionConfigValueId(mode.Id), Name: mode.Name, Description: mode.Description,
		})
	}
	known := a.models()
	if !slices.ContainsFunc(known, func(model skeptype.Model) bool { return model.Name == session.Model }) {
		known = append([]skeptype.Model{{Name: session.Model}}, known...)
	}
	for _, model := range known {
		modelChoices = append(modelChoices, sdk.SessionConfigSelectOption{Value: sdk.SessionConfigValueId(model.Name), Name: model.Name})
	}
	return []sdk.SessionConfigOption{
		choice(modeOption, "Permission", sdk.SessionConfigOptionCategoryMode, string(session.Permission), modeChoices),
		choice(modelOption, "Model", sdk.SessionConfigOptionCategoryModel, session.Model, modelChoices),
	}
}

func choice(
	id sdk.SessionConfigId, name string, category sdk.SessionConfigOptionCategory,
	current string, all sdk.SessionConfigSelectOptionsUngrouped,
) sdk.SessionConfigOption {
	option := sdk.NewSessionConfigOptionSelect(sdk.SessionConfigValueId(current), sdk.SessionConfigSelectOptions{Ungrouped: &all})
	option.Select.Id, option.Select.Name, option.Select.Category = id, name, &category
	return option
}

func (a *agent) SetSessionMode(ctx context.Context, request sdk.SetSessionModeRequest) (sdk.SetSessionModeResponse, error) {
	_, err := a.configure(ctx, request.SessionId, client.Settings{Permission: client.Mode(request.ModeId)})
	return sdk.SetSessionModeResponse{}, err
}

func (a *agent) SetSessionConfigOption(
	ctx context.Context, request sdk.SetSessionConfigOptionRequest,
) (answer sdk.SetSessionConfigOptionResponse, _ error) {
	var change client.Settings
	switch asked := request.ValueId; {
	case asked != nil && asked.ConfigId == modeOption:
		change.Permission = client.Mode(asked.Value)
	case asked != nil && asked.ConfigId == modelOption:
		change.Model = string(asked.Value)
	default:
		return answer, invalidf("the options are %s and %s", modeOption, modelOption)
	}
	session, err := a.configure(ctx, request.ValueId.SessionId, change)
	if err != nil {
		return answer, err
	}
	return sdk.SetSessionConfigOptionResponse{ConfigOptions: a.optionsOf(session)}, nil
}

// configure changes a thread's mode or model. One that has had no prompt keeps the change for its first.
func (a *agent) configure(ctx context.Context, id sdk.SessionId, change client.Settings) (session client.Session, _ error) {
	t, err := a.find(id)
	if err != nil {
		return session, err
	}
	t.sending.Lock()
	defer t.sending.Unlock()
	next := t.settings
	next.Permission, next.Model = cmp.Or(change.Permission, next.Permission), cmp.Or(change.Model, next.Model)
	if !t.isStored {
		if session, err = a.client.Preview(client.ID(id), next); err == nil {
			t.settings = next
			t.showSession(session)
		}
		return session, failure(err)
	}
	if err := a.client.Configure(ctx, client.ID(id), next); err != nil {
		return session, failure(err)
	}
	session, err = a.client.Session(ctx, client.ID(id))
	return session, failure(cmp.Or(err, t.subscription.Sync(ctx)))
}

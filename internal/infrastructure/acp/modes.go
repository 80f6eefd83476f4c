package acp

import (
	"context"

	sdk "github.com/coder/acp-go-sdk"

	"awf/internal/domain"
	"awf/internal/domain/run"
)

// modeOption is the id of the config option that mirrors a session's mode.
const modeOption = "mode"

func modeState(current run.Mode) *sdk.SessionModeState {
	return &sdk.SessionModeState{CurrentModeId: sdk.SessionModeId(current), AvailableModes: []sdk.SessionMode{
		{Id: sdk.SessionModeId(run.AutoMode), Name: "Auto", Description: new("Run workflows to their end")},
		{Id: sdk.SessionModeId(run.StepMode), Name: "Step", Description: new("Ask before each state")},
		{Id: sdk.SessionModeId(run.DryRunMode), Name: "Dry run", Description: new("Show the commands and run nothing")},
		{Id: sdk.SessionModeId(run.BackgroundMode), Name: "Background", Description: new("Keep running when this thread is closed")},
	}}
}

func modeOptions(current run.Mode) []sdk.SessionConfigOption {
	var choices sdk.SessionConfigSelectOptionsUngrouped
	for _, mode := range modeState(current).AvailableModes {
		choices = append(choices, sdk.SessionConfigSelectOption{
			Value: sdk.SessionConfigValueId(mode.Id), Name: mode.Name, Description: mode.Description,
		})
	}
	return []sdk.SessionConfigOption{{Select: &sdk.SessionConfigOptionSelect{
		Id: modeOption, Name: "Mode", Type: "select", Category: new(sdk.SessionConfigOptionCategoryMode),
		CurrentValue: sdk.SessionConfigValueId(current), Options: sdk.SessionConfigSelectOptions{Ungrouped: &choices},
	}}}
}

// SetSessionMode sets the mode, and reports it as the config option too.
func (a *Agent) SetSessionMode(_ context.Context, params sdk.SetSessionModeRequest) (sdk.SetSessionModeResponse, error) {
	return handle(a, func() (sdk.SetSessionModeResponse, error) {
		id, mode := string(params.SessionId), run.Mode(params.ModeId)
		err := a.sessions.HandleSetMode(a, id, mode)
		if err == nil {
			a.emitter.emit(id, modeUpdate{Update: "config_option_update", Options: modeOptions(mode)})
		}
		return sdk.SetSessionModeResponse{}, err
	})
}

// SetSessionConfigOption sets the one option, and reports it as the mode too.
func (a *Agent) SetSessionConfigOption(_ context.Context, params sdk.SetSessionConfigOptionRequest) (sdk.SetSessionConfigOptionResponse, error) {
	return handle(a, func() (sdk.SetSessionConfigOptionResponse, error) {
		if params.ValueId == nil || params.ValueId.ConfigId != modeOption {
			err := domain.Errorf(domain.BadUsage, "the only config option is %s: auto, step, dry-run or background", modeOption)
			return sdk.SetSessionConfigOptionResponse{}, err
		}
		id, mode := string(params.ValueId.SessionId), run.Mode(params.ValueId.Value)
		err := a.sessions.HandleSetMode(a, id, mode)
		if err == nil {
			a.emitter.emit(id, modeUpdate{Update: "current_mode_update", Mode: mode})
		}
		return sdk.SetSessionConfigOptionResponse{ConfigOptions: modeOptions(mode)}, err
	})
}

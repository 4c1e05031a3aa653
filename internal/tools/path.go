package tools

import (
	"cmp"
	"context"
	"errors"
	"strings"

	"github.com/skep/skep/internal/permission"
	"github.com/skep/skep/internal/sys/proc"
	"github.com/skep/skep/internal/sys/text"
	"github.com/skep/skep/internal/wire"
	"github.com/skep/skep/internal/workspace/snapshot"
)

// dispatch is the one path of every tool call: decode the arguments, run the hooks, get permission, run between two
// snapshots, and run the hooks again. Its result then goes through finish. A tool only says what it needs. It asks the
// guard itself just for what turns up as it runs, such as a redirect or a search's results.
func (in *Invocation) dispatch(ctx context.Context) (Result, error) {
	if in.Decision.Denies() {
		return denial(*in.Decision), nil
	}
	if err := in.runHooksBefore(ctx); err != nil {
		return Result{}, err
	}
	if in.hooked.Block != "" {
		return failure("a hook has blocked this call: " + in.hooked.Block), nil
	}
	call, question, err := in.prepare(ctx)
	if in.Decision != nil && (question != nil || err != nil) {
		// What was allowed may look different only because another attempt has just done it. It then needs nothing.
		call, question, err = in.prepare(ctx)
	}
	if err != nil {
		return Result{}, err
	}
	if question != nil {
		return in.ask(*question), nil
	}
	if err := in.Withdraw(); err != nil {
		return Result{}, err
	}
	result, err := in.runInSpan(ctx, call)
	switch {
	case err != nil:
		return result, err
	case result.Launch != nil:
		return result, in.noteLaunch()
	}
	return in.runHooksAfter(ctx, call, result)
}

// runInSpan leaves the span open after a fault of the machine, for the next attempt or for conclude.
func (in *Invocation) runInSpan(ctx context.Context, call decodedCall) (Result, error) {
	if call.traits.readOnly {
		return call.run(ctx, in)
	}
	unlock, err := snapshot.LockFiles(ctx, call.footprint.Paths)
	if err != nil {
		return Result{}, err
	}
	defer unlock()
	if err := in.BeginSpan(ctx, in.span(call), call.footprint); err != nil {
		return Result{}, err
	}
	result, err := call.run(ctx, in)
	if isMachineFault(err) {
		return result, err
	}
	return result, cmp.Or(in.EndSpan(ctx, in.span(call), result.stopped), err)
}

func (in *Invocation) span(call decodedCall) snapshot.Call {
	return snapshot.Call{Owner: in.Agent, Key: in.Key, Label: in.Name + ": " + call.traits.summary}
}

func isMachineFault(err error) bool {
	_, refused := errors.AsType[*permission.Refusal](err)
	return err != nil && !refused && !errors.Is(err, wire.ErrInvalid)
}

// prepare goes as far as a call can with no effect. It returns the question that must be answered first, if any.
func (in *Invocation) prepare(ctx context.Context) (decodedCall, *question, error) {
	call, err := decodeCall(in.Scope, &in.ToolCall)
	if err != nil {
		return call, nil, err
	}
	needed, err := call.needs(ctx, in)
	if err != nil {
		return call, nil, err
	}
	call.footprint = needed.footprint
	asked, err := in.permit(needed)
	return call, asked, err
}

// conclude needs no permission, since it starts nothing. Only the hooks after a call whose child has ended by itself
// are still to run.
func (in *Invocation) conclude(ctx context.Context, isStopped func() bool) (Result, error) {
	if in.Decision.Denies() {
		return denial(*in.Decision), nil
	}
	if _, err := in.recallHooks(); err != nil {
		return Result{}, err
	}
	call, err := decodeCall(in.Scope, &in.ToolCall)
	if err != nil {
		return Result{}, err
	}
	result, err := call.conclude(ctx, in)
	if isMachineFault(err) {
		return result, err
	}
	if !call.traits.readOnly {
		if err := in.CloseSpan(ctx, in.span(call), result.stopped); err != nil {
			return result, err
		}
	}
	if err == nil && in.hooked.Launched && !isStopped() {
		// No cancellation reaches a conclusion, so it has to look out for a stop.
		unstopped, stop := context.WithCancel(ctx)
		defer stop()
		go func() {
			_ = proc.Poll(unstopped, func() (bool, error) { return isStopped(), nil })
			stop()
		}()
		if after, err := in.runHooksAfter(unstopped, call, result); err == nil || !isStopped() {
			return after, err
		}
	}
	return result, cmp.Or(in.stopHooks(ctx), err)
}

// finish turns a model's mistake or a refusal into a result, takes secrets out, and makes the result fit.
// An error that is left is a fault of the machine.
func (in *Invocation) finish(result Result, err error) (Result, error) {
	if isMachineFault(err) {
		return Result{}, err
	} else if err != nil {
		result = failure(err.Error())
	}
	result.Text = in.Caller.Redact(result.Text)
	if !result.fitted && !result.IsPage {
		if result.Text, err = in.fit(result.Text); err != nil {
			return result, err
		}
	}
	if result.Note != "" {
		result.Text = strings.TrimSuffix(result.Text, "\n") + "\n\n" + text.ClipMiddle(result.Note, in.room()/2)
	}
	return result, nil
}

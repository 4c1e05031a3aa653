package permission

import (
	"errors"
	"net/url"
	"strings"

	"github.com/skep/skep/internal/wire/rule"
	"github.com/skep/skep/skeptype"
)

// Action is something that a tool call is about to do, and needs permission for.
type Action interface{ check(Guard) error }

// Check decides on an action. It returns nil, a *Refusal or a *Question.
func (g Guard) Check(action Action) error { return action.check(g) }

type (
	// ReadPath reads a file, or searches a folder.
	ReadPath string
	// WritePath changes a file.
	WritePath string
	// WritePaths changes several files at once.
	WritePaths []string
	// All does several things under one answer.
	All []Action
	// FetchURL requests a page.
	FetchURL struct{ URL *url.URL }
	// StartAgent starts or resumes a subagent.
	StartAgent struct {
		Type     skeptype.AgentType
		ReadOnly bool
	}
	// StartSwarm starts a swarm of agents of these types.
	StartSwarm []skeptype.AgentType
	// CreateCron makes a cron, which outlasts the session.
	CreateCron struct{}
	// DeleteCron deletes a cron.
	DeleteCron skeptype.CronID
	// CallMCP calls a tool of an MCP server, which no sandbox holds in. ReadOnly is the server's own claim.
	CallMCP struct {
		Tool     string
		ReadOnly bool
	}
)

func (a ReadPath) check(g Guard) error   { return g.checkRead(string(a)) }
func (a WritePath) check(g Guard) error  { return g.checkWrite(string(a)) }
func (a RunCommand) check(g Guard) error { return g.checkCommand(a) }
func (a FetchURL) check(g Guard) error   { return g.checkFetch(a.URL) }

func (a WritePaths) check(g Guard) error {
	var all All
	for _, path := range a {
		all = append(all, WritePath(path))
	}
	return all.check(g)
}

// check gives each reason for asking, since one answer covers them all.
func (a All) check(g Guard) error {
	var first *Question
	for _, action := range a {
		err := action.check(g)
		asked, asks := errors.AsType[*Question](err)
		switch {
		case err != nil && !asks:
			return err
		case asks && first == nil:
			first = asked
		case asks && !strings.Contains(first.Reason, asked.Reason):
			first.Reason += ", and " + asked.Reason
		}
	}
	if first == nil {
		return nil
	}
	return first
}

func (a StartAgent) check(g Guard) error {
	return g.checkNamed(rule.Agent, string(a.Type), a.ReadOnly || g.inMode(skeptype.ModeAuto),
		"starting an agent that can make changes", "starting "+string(a.Type)+" agents")
}

func (a StartSwarm) check(g Guard) (err error) {
	modeAllows := g.inMode(skeptype.ModeAuto) || g.policy.Swarm != skeptype.SwarmOff
	for _, agent := range a {
		if by, found := g.deny.MatchName(rule.Agent, string(agent)); found {
			return denied(by)
		}
		err = stricter(err, g.checkNamed(rule.Swarm, string(agent), modeAllows, "starting a swarm", "starting swarms"))
	}
	return err
}

func (CreateCron) check(g Guard) error {
	return g.checkNamed(rule.CronCreate, "", false, "creating a cron", "creating crons")
}

func (a DeleteCron) check(g Guard) error {
	return g.checkNamed(rule.CronDelete, string(a), false, "deleting a cron", "deleting crons")
}

func (a CallMCP) check(g Guard) error {
	if g.readOnly && !a.ReadOnly {
		return refusef("you may only read, and %s can make changes", a.Tool)
	}
	modeAllows := a.ReadOnly && g.inMode(skeptype.ModeAuto, skeptype.ModePlan)
	return g.checkNamed(rule.Tool(a.Tool), "", modeAllows, "calling an MCP server", "calling "+a.Tool)
}

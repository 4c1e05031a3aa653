package pipeline

import (
	"context"
	"time"

	"github.com/skep/skep/internal/runs"
	"github.com/skep/skep/internal/swarm"
	"github.com/skep/skep/internal/sys/disk"
	"github.com/skep/skep/internal/wire"
	"github.com/skep/skep/skeptype"
)

// stageSwarm is the workflow of a stage's swarm, as a feeder follows it. The pipeline has started it before the feeding.
type stageSwarm struct {
	runs runs.Client
	id   skeptype.ID

	hasEnded bool
	outcome  wire.Outcome
	heard    int // the version of the pipeline's plan that it had when it halted
	askedAt  time.Time

	sent        wire.Feed
	needsSurvey bool
	surveyedAt  time.Time
}

func (s *stageSwarm) isRunning() bool { return !s.hasEnded }

// hasMissed reports whether the swarm halted just as a person asked for the pipeline to go on, and did not hear of that.
func (s *stageSwarm) hasMissed(version int) bool { return s.heard > 0 && s.heard < version }

// refresh reports whether the swarm has ended since the last call. Only a Terminate ends one with no record of that, so
// Temporal is seldom asked while there is none.
func (s *stageSwarm) refresh(ctx context.Context) (bool, error) {
	const askEvery = 3 * time.Second
	if s.hasEnded {
		return false, nil
	}
	if record, _, _ := runs.RecordFile(s.runs.Home, s.id).Read(); record.Outcome == nil && time.Since(s.askedAt) < askEvery {
		return false, nil
	}
	s.askedAt = time.Now()
	if isOpen, err := s.runs.IsOpen(ctx, s.id); isOpen || err != nil {
		return false, err
	}
	record, _, err := runs.RecordFile(s.runs.Home, s.id).Read()
	s.hasEnded, s.outcome = true, record.FinalOutcome()
	if record.Outcome != nil && s.outcome.Error != "" && s.outcome.Error != "stopped" {
		if progress, _ := swarm.Progress(ctx, s.runs, s.id); progress.Feed != nil { // Without it, the halt stands.
			s.heard = progress.Feed.Version
		}
	}
	return true, disk.IgnoreDamage(err)
}

// tell sends the swarm a feed, if that has news. A survey reads the whole plan, so a large swarm is seldom asked for one.
func (s *stageSwarm) tell(ctx context.Context, feed wire.Feed) error {
	const pausePerEntry = time.Millisecond
	// An earlier attempt may have changed entries, and not have told of it.
	s.needsSurvey = s.needsSurvey || s.sent == wire.Feed{}
	mayWait := time.Since(s.surveyedAt) < time.Duration(feed.End)*pausePerEntry
	feed.Survey = s.needsSurvey && (!mayWait || !feed.Open || feed.Halt != "")
	if s.hasEnded || feed == s.sent {
		return nil
	}
	if err := s.runs.Temporal.SignalWorkflow(ctx, string(s.id), "", wire.SignalFeed, feed); runs.IgnoreNotFound(err) != nil {
		return err
	}
	if feed.Survey {
		s.needsSurvey, s.surveyedAt = false, time.Now()
	}
	s.sent = feed
	s.sent.Survey = false
	return nil
}

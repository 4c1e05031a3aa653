// Package skeptype has the results and events that skep gives to programs, scripts and models.
// Package client returns them, and the command line prints them as JSON.
//
// Their Go names and JSON fields stay in every later release. New fields and new values may be added.
package skeptype

// ID names a session, pipeline, swarm, agent or task. It is also the workflow id in Temporal.
// A root id is chosen by the user or made up. Every other id is its parent's, a dot and a suffix.
type ID string

// MessageID tells a prompt that was sent twice from two prompts.
type MessageID string

// ApprovalID names a tool call that waits for a person.
type ApprovalID string

// CronID names a cron. It is also the id of its Schedule in Temporal.
type CronID string

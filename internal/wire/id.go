// Package wire is the contract between clients, workflows and activities: names, ids and payloads.
//
// All of it ends up in Temporal's history or in the store, so a field may be added but never
// renamed or given another meaning. The package is pure, and safe to use in a workflow.
package wire

import (
	"crypto/sha256"
	"encoding/hex"
	"io"
	"regexp"
	"strconv"
	"strings"

	"github.com/skep/skep/skeptype"
)

// Hash addresses content in the store.
type Hash string

// EffectKey names one side effect of one tool call, whichever attempt causes it.
type EffectKey string

var (
	rootPattern = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9_-]{0,63}$`)
	restPattern = regexp.MustCompile(`^(\.[a-z0-9][a-z0-9_-]{0,39}){0,5}$`)
)

// CheckName refuses a name that cannot be a root id or a message id. Names become file names.
func CheckName(name string) error {
	if !rootPattern.MatchString(name) {
		return Invalidf("%q cannot be an id: use up to 64 letters, digits, - and _, starting with a letter or digit",
			name)
	}
	return nil
}

// WellFormed reports whether id could name anything.
func WellFormed(id skeptype.ID) bool {
	root := Root(id)
	return rootPattern.MatchString(string(root)) && restPattern.MatchString(string(id[len(root):]))
}

// Root is the id that id derives from.
func Root(id skeptype.ID) skeptype.ID {
	root, _, _ := strings.Cut(string(id), ".")
	return skeptype.ID(root)
}

// Parent is the id before id's last suffix.
func Parent(id skeptype.ID) skeptype.ID { return id[:max(strings.LastIndexByte(string(id), '.'), 0)] }

// Within reports whether id is ancestor, or derives from it.
func Within(id, ancestor skeptype.ID) bool {
	return id == ancestor || strings.HasPrefix(string(id), string(ancestor)+".")
}

// ChildID names what a parent's nth tool call starts. It needs no counter of its own, so it can be
// worked out again after a Terminate.
func ChildID(parent skeptype.ID, kind Kind, call int) skeptype.ID {
	return skeptype.ID(string(parent) + "." + strings.ToLower(string(kind[:1])) + strconv.Itoa(call))
}

// CallOf is the number that ChildID has put in an id. It is zero for a root.
func CallOf(id skeptype.ID) int {
	_, suffix, _ := strings.Cut(string(id[len(Parent(id)):]), ".")
	call, _ := strconv.Atoi(suffix[min(len(suffix), 1):])
	return call
}

// MemberID names the agent at an index of a swarm.
func MemberID(swarm skeptype.ID, index int) skeptype.ID {
	return skeptype.ID(string(swarm) + "." + strconv.Itoa(index))
}

// Member is the inverse of MemberID.
func Member(id skeptype.ID) (swarm skeptype.ID, index int, ok bool) {
	dot := strings.LastIndexByte(string(id), '.')
	index, err := strconv.Atoi(string(id[dot+1:]))
	if dot < 0 || err != nil || MemberID(id[:dot], index) != id {
		return "", 0, false
	}
	return id[:dot], index, true
}

// HostSessionID names the session that owns a swarm or a pipeline which has no lead.
func HostSessionID(swarm skeptype.ID) skeptype.ID { return swarm + ".session" }

// HashOf hashes a list of parts. Moving a byte from one part to the next changes the hash.
func HashOf[T ~string | ~[]byte](parts ...T) Hash {
	digest := sha256.New()
	for _, part := range parts {
		digest.Write([]byte(strconv.Itoa(len(part)) + ":"))
		digest.Write([]byte(part))
	}
	return Hash(hex.EncodeToString(digest.Sum(nil)[:16]))
}

// HashOfStream is HashOf one part of a known size, without holding it. It is empty if that cannot be read.
func HashOfStream(part io.Reader, size int64) Hash {
	digest := sha256.New()
	digest.Write([]byte(strconv.FormatInt(size, 10) + ":"))
	if _, err := io.Copy(digest, part); err != nil {
		return ""
	}
	return Hash(hex.EncodeToString(digest.Sum(nil)[:16]))
}

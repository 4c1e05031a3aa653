package store

import (
	"encoding/json"
	"strings"

	"github.com/skep/skep/internal/sys/text"
	"github.com/skep/skep/internal/wire"
)

// A text travels whole if it takes up to inlineBytes as JSON.
const (
	inlineBytes  = 3 << 10
	excerptChars = 200
)

// SaveText gives a text the form that fits in history. A long one is stored, and travels as an excerpt.
func (s Store) SaveText(whole string) (wire.Text, error) {
	whole = strings.ToValidUTF8(whole, "\uFFFD")
	if len(whole) <= inlineBytes {
		if encoded, _ := json.Marshal(whole); len(encoded) <= inlineBytes {
			return wire.InlineText(whole), nil
		}
	}
	hash, err := s.Put(whole)
	return wire.Text{Excerpt: text.Clip(whole, excerptChars), Hash: hash}, err
}

// LoadText is the inverse of SaveText.
func (s Store) LoadText(t wire.Text) (string, error) {
	if t.Hash == "" {
		return t.Excerpt, nil
	}
	return s.Get(t.Hash)
}

// Put stores a text under its hash.
func (s Store) Put(content string) (wire.Hash, error) {
	hash := wire.HashOf(content)
	if stored, err := s.Get(hash); err == nil && stored == content {
		return hash, nil
	}
	return hash, s.At("texts", string(hash)).WriteBytes([]byte(content))
}

// Get reads what Put stored.
func (s Store) Get(hash wire.Hash) (string, error) {
	content, err := s.At("texts", string(hash)).ReadHashed(hash)
	return string(content), err
}

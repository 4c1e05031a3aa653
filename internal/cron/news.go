package cron

import (
	"bytes"
	"cmp"
	"encoding/json"
	"strings"

	"github.com/skep/skep/internal/extension/prompt"
	"github.com/skep/skep/internal/sys/text"
	"github.com/skep/skep/internal/wire"
	"github.com/skep/skep/skeptype"
)

// judge says whether a fire is sent. If it has declared that there is nothing new, lastNews is the fire that the next
// one is compared with. last is nil for a cron's first.
func judge(on skeptype.NotifyOn, ended result, last *fireRecord) (lastNews *fireRecord, isSent bool) {
	switch {
	case on == skeptype.NotifyFailure:
		return nil, ended.Status != skeptype.Completed
	case on != skeptype.NotifyChange, last == nil:
		return nil, true
	}
	compared := cmp.Or(last.LastNews, last)
	if ended.Status != last.Status {
		return nil, true
	}
	if ended.Data == nil && declaresNothingNew(ended.Output) {
		return compared, false
	}
	return nil, ended.digest() != compared.digest()
}

func (r result) digest() wire.Hash { return cmp.Or(r.Digest, digestOf(r.Output, r.Data)) }

// declaresNothingNew wants the words on a line of their own, at either end. Among others they may mean anything.
func declaresNothingNew(answer string) bool {
	lines := strings.Split(strings.TrimSpace(answer), "\n")
	isDeclaration := func(line string) bool {
		return strings.EqualFold(strings.Trim(line, " \t\r*_`#.![]\""), prompt.NothingNew)
	}
	return isDeclaration(lines[0]) || isDeclaration(lines[len(lines)-1])
}

// digestOf goes by the data if there is any, whatever its spacing and the order of its keys.
func digestOf(output string, data json.RawMessage) wire.Hash {
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber() // A long id keeps all its digits.
	var value any
	if decoder.Decode(&value) != nil {
		return wire.HashOf(strings.TrimSpace(output))
	}
	return wire.HashOf(text.JSON(withPlainNumbers(value), ""))
}

// withPlainNumbers spells 2.0 and 2.50 as 2 and 2.5.
func withPlainNumbers(value any) any {
	switch typed := value.(type) {
	case map[string]any:
		for key, member := range typed {
			typed[key] = withPlainNumbers(member)
		}
	case []any:
		for i, member := range typed {
			typed[i] = withPlainNumbers(member)
		}
	case json.Number:
		if written := string(typed); strings.Contains(written, ".") && !strings.ContainsAny(written, "eE") {
			return json.Number(strings.TrimSuffix(strings.TrimRight(written, "0"), "."))
		}
	}
	return value
}

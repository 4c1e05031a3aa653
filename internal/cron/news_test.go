package cron

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/skep/skep/skeptype"
)

func answered(output string) result { return result{Status: skeptype.Completed, Output: output} }

func found(data string) result {
	return result{Status: skeptype.Completed, Output: data, Data: json.RawMessage(data)}
}

func failedWith(reason string) result { return result{Status: skeptype.Failed, Error: reason} }

// sentOf has a Y for each of a cron's fires that is sent, and a dot for each that is not.
func sentOf(on skeptype.NotifyOn, fires ...result) string {
	var marks strings.Builder
	var last *fireRecord
	for _, ended := range fires {
		lastNews, isSent := judge(on, ended, last)
		last = &fireRecord{result: ended, LastNews: lastNews}
		marks.WriteString(map[bool]string{true: "Y", false: "."}[isSent])
	}
	return marks.String()
}

func TestOnlyAChangeIsSent(t *testing.T) {
	same, down := answered("3 open bugs"), failedWith("no route")
	for name, test := range map[string]struct {
		fires []result
		want  string
	}{
		"the same words":           {[]result{same, same, answered(" 3 open bugs\n"), answered("4 open bugs")}, "Y..Y"},
		"a failure and a recovery": {[]result{same, down, failedWith("no route, at 02:00"), same, same}, "YY.Y."},
		"another way to fail":      {[]result{down, {Status: skeptype.TimedOut}}, "YY"},
		"declared, in other words": {[]result{same, answered("Still three.\n\n**Nothing new.**"), answered("NOTHING NEW\nThree.")}, "Y.."},
		"the last news again":      {[]result{same, answered("NOTHING NEW"), answered("NOTHING NEW"), same}, "Y..."},
		"the words in a sentence":  {[]result{same, answered("Nothing new in lib, but the build is red.")}, "YY"},
		"declared by the first":    {[]result{answered("NOTHING NEW")}, "Y"},
		"declared by a recovery":   {[]result{same, down, answered("NOTHING NEW")}, "YYY"},
		"data in another layout":   {[]result{found(`{"a":1,"b":[2]}`), found(`{ "b": [2.00], "a": 1.0 }`), found(`{"a":1,"b":[3]}`)}, "Y.Y"},
		"a long number":            {[]result{found(`9007199254740992`), found(`9007199254740993`)}, "YY"},
		"data that declares":       {[]result{found(`"a"`), found(`"NOTHING NEW"`)}, "YY"},
	} {
		assert.Equal(t, test.want, sentOf(skeptype.NotifyChange, test.fires...), name)
	}
}

func TestTheOtherPoliciesIgnoreTheLastFire(t *testing.T) {
	fires := []result{answered("a"), answered("NOTHING NEW"), failedWith("no"), failedWith("no"), answered("a")}
	assert.Equal(t, "YYYYY", sentOf("", fires...))
	assert.Equal(t, "..YY.", sentOf(skeptype.NotifyFailure, fires...))
}

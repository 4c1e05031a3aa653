package tools

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/skep/skep/skeptype"
)

func untidyProject(t *testing.T) string {
	return projectOf(t, map[string]string{
		".gitignore": "ignored/\n", "ignored/c.go": "needle\nburied", "a.go": "one\r\nneedle\r\nthree", "sub/b.go": "NEEDLE",
		"utf16": "\xff\xfeh\x00i\x00", "binary": "needle\x00", "empty": "", "long": strings.Repeat("x", 60_000) + "end\nnext",
		"sub/ten.txt": "1\n2\n3 hit\n4\n5 hit\n6\n7\n8\n9\n10 hit\n", "sub/call.ts": "run(a)\n",
		"docs": "->" + projectOf(t, map[string]string{"guide.md": "linked"}), "broken": "->nowhere", "app/[id]/page": "",
	})
}

func assertResults(t *testing.T, wants map[string]string) {
	dir := untidyProject(t)
	for call, want := range wants {
		assert.Regexp(t, want, newRig(t, dir, skeptype.ModeYolo).call(call).Text, call)
	}
}

func TestReading(t *testing.T) {
	assertResults(t, map[string]string{
		`read_file {"path":"a.go"}`:                      "^1\tone\n2\tneedle\n3\tthree\n$",
		`read_file {"path":"a.go","offset":1}`:           "^1\tone\n2\tneedle\n3\tthree\n$",
		`read_file {"path":"a.go","offset":2,"limit":1}`: `^2\tneedle\n\[Lines 2-2 of 3: read on with offset 3.]$`,
		`read_file {"path":"a.go","offset":-2}`:          `^2\tneedle\n3\tthree\n\[Lines 2-3 of 3.]$`,
		`read_file {"path":"a.go","offset":-9}`:          "^1\tone\n",
		`read_file {"path":"a.go","offset":4}`:           "^Error: the file has only 3 lines",
		`read_file {"path":"utf16"}`:                     "^1\thi\n$",
		`read_file {"path":"empty"}`:                     "is empty",
		`read_file {"path":"long"}`:                      `^1\tx{1000}x{1000}\[.* 60003 characters.*offset 1 and column 2000.]\n2\tnext\n$`,
		`read_file {"path":"long","column":2000}`:        "offset 1 and column 51500",
		`read_file {"path":"long","column":60000}`:       "^1\tend\n2\tnext\n$",
		`read_file {"path":"binary"}`:                    "^Error: .* binary",
		`read_file {"path":"sub"}`:                       "^b.go\ncall.ts\nten.txt\n$",
		`read_file {"path":"."}`:                         "\nbroken -> nowhere\n(?s:.*)\nignored/\n",
		`read_file {"path":"sub","limit":1}`:             "^b.go\n.*3 entries: read on with offset 2",
		`read_file {"path":"b.go"}`:                      `^Error: b.go does not exist. Did you mean sub/b.go\?`,
		`read_file {"path":"sub/call.js"}`:               `Did you mean sub/call.ts\?`,
		`read_file {"path":"Sub/ten.txt"}`:               `there is no folder Sub. Did you mean sub/ten.txt\?`,
		`read_file {"path":"sub/zzz"}`:                   "does not exist: read_file lists sub/",
		`read_file {"path":"broken"}`:                    "is a link to nowhere, which does not exist",
		`read_file {"path`:                               "^Error: the arguments are not a JSON object",
		`search {}`:                                      `^Error: you have no tool "search": your tools are read_file`,
	})
}

func TestSearching(t *testing.T) {
	const ten = "sub/ten.txt"
	assertResults(t, map[string]string{
		`glob {"pattern":"**/*.go"}`:                               "^a.go\nsub/b.go\n$",
		`glob {"pattern":"*.go","path":"ignored"}`:                 "^ignored/c.go\n$",
		`glob {"pattern":"docs/*.md"}`:                             "^docs/guide.md\n$",
		`grep {"pattern":"needle$"}`:                               "^a.go:2:needle\n$",
		`grep {"pattern":"needle","ignore_case":true}`:             "^a.go:2:needle\nsub/b.go:1:NEEDLE\n$",
		`grep {"pattern":"^hi$"}`:                                  "^utf16:1:hi\n$",
		`grep {"pattern":"linked","glob":"docs/*.md"}`:             "^docs/guide.md:1:linked\n$",
		`grep {"pattern":"e\\nn.*e$","multiline":true}`:            "^a.go:1:one\na.go:2:needle\na.go:3:three\n$",
		`grep {"pattern":"hit","offset":1,"limit":1}`:              "^" + ten + ":5:5 hit\n.*go on with offset 2",
		`grep {"pattern":"hit","offset":3}`:                        "only 3 results",
		`grep {"pattern":"hit","output_mode":"count"}`:             "^" + ten + ":3\n$",
		`grep {"pattern":"hit","files_only":true}`:                 "^" + ten + "\n$",
		`grep {"pattern":"three","before":1,"after":5}`:            "^a.go-2-needle\na.go:3:three\n$",
		`grep {"pattern":"needle","path":"binary"}`:                `could not be searched: binary \(a binary file\)`,
		`grep {"pattern":"(?i)needle","glob":"!sub"}`:              "^a.go:2:needle\n$",
		`grep {"pattern":".","glob":"sub/**","type":"ts"}`:         "^sub/call.ts:1:run.a.\n$",
		`grep {"pattern":"three","type":""}`:                       "^a.go:3:three\n$",
		`grep {"pattern":"(?i)needle|run","glob":"b.go, *.ts"}`:    "^sub/b.go:1:NEEDLE\nsub/call.ts:1:",
		`grep {"pattern":"(?i)needle|run","glob":["b.go","*.ts"]}`: "^sub/b.go:1:NEEDLE\nsub/call.ts:1:",
		`glob {"pattern":"app/[id]/*"}`:                            `^app/\[id]/page\n$`,
		`grep {"pattern":"("}`:                                     "^Error: .*missing closing",
		`grep {"pattern":"hit","context":1,"path":"sub"}`: strings.ReplaceAll(
			"^F-2-2\nF:3:3 hit\nF-4-4\nF:5:5 hit\nF-6-6\n--\nF-9-9\nF:10:10 hit\n$", "F", ten),
	})
}

func TestASearchThatFindsNothingSaysWhy(t *testing.T) {
	assertResults(t, map[string]string{
		`glob {"pattern":"*.ts"}`:                  `^No matches. In another folder or case there is sub/call.ts: .*\*\*/`,
		`glob {"pattern":"su*"}`:                   "only folders, which read_file lists: sub",
		`glob {"pattern":"**/c.go"}`:               ".gitignore excludes ignored/c.go",
		`glob {"pattern":"**/*.md"}`:               "Links are not followed, and one leads to docs/guide.md",
		`glob {"pattern":"sub/call.js"}`:           "With another extension there is sub/call.ts",
		`glob {"pattern":"Sub/*.go"}`:              `^No matches: Sub does not exist. Did you mean sub\?`,
		`grep {"pattern":"x","path":"ten.txt"}`:    `^Error: ten.txt does not exist. Did you mean sub/ten.txt\?`,
		`grep {"pattern":"x","glob":"*.rs"}`:       "^No matches. No file was searched",
		`grep {"pattern":"THREE"}`:                 "With ignore_case it matches in a.go",
		`grep {"pattern":"run(a)"}`:                "As plain text it is in sub/call.ts",
		`grep {"pattern":"zzz\\|three"}`:           `means "or".* a.go`,
		`grep {"pattern":"one\\nneedle"}`:          "With multiline it matches in a.go",
		`grep {"pattern":"buried"}`:                ".gitignore excludes ignored/c.go",
		`grep {"pattern":"linked"}`:                "one leads to docs/guide.md",
		`grep {"pattern":"nothing","path":"sub/"}`: "Files searched: 3",
	})
}

func TestNoHintOrListingNamesWhatMayNotBeRead(t *testing.T) {
	r := newRig(t, untidyProject(t), skeptype.ModeManual)
	r.scope.Caller.Config.Permissions.Deny = []skeptype.Rule{"read_file(**/b.go)"}
	for _, call := range []string{
		`read_file {"path":"sub"}`, `read_file {"path":"sub/b.rs"}`, `grep {"pattern":"NEEDLE"}`, `glob {"pattern":"b.*"}`,
		`grep {"pattern":"Needle","path":"sub"}`, `grep {"pattern":"linked"}`,
	} {
		assert.NotRegexp(t, `b\.go|guide`, r.call(call).Text, call)
	}
	assert.NotNil(t, r.call(`glob {"pattern":"docs/*.md"}`).Approval, "the link leads out of the workspace")
}

func TestPagesFitASmallWindowAndMissNoLine(t *testing.T) {
	var content, numbered, read strings.Builder
	for number := 1; number <= 3000; number++ {
		line := strings.Repeat("é", number%90)
		fmt.Fprintln(&content, line)
		fmt.Fprintf(&numbered, "%d\t%s\n", number, line)
	}
	r := newRig(t, projectOf(t, map[string]string{"f": content.String()}), skeptype.ModeYolo)
	r.room = roomIn(16_000)
	footer := regexp.MustCompile(`\[Lines \d+-\d+ of 3000(?:: read on with offset (\d+))?\.]$`)
	for offset := "0"; offset != ""; {
		page := r.call(`read_file {"path":"f","offset":` + offset + `}`).Text
		require.LessOrEqual(t, len(page), 8000)
		found := footer.FindStringSubmatch(page)
		require.NotNil(t, found, page)
		read.WriteString(strings.TrimSuffix(page, found[0]))
		offset = found[1]
	}
	assert.Equal(t, numbered.String(), read.String())
	matches := r.call(`grep {"pattern":"é","context":3}`).Text
	assert.LessOrEqual(t, len(matches), 8000)
	assert.Contains(t, matches, "[There are more")
}

package service

import (
	"encoding/xml"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/skep/skep/internal/sys/home"
)

func TestAnOddPathStaysOnePath(t *testing.T) {
	const odd = "/a b/100%/\"<&>\n"
	systemd, err := define("linux", home.Home{Dir: odd}, "/bin/my skep")
	require.NoError(t, err)
	assert.Contains(t, systemd.content,
		"ExecStart=\"/bin/my skep\" engine run --quiet\n"+`Environment="SKEP_HOME=/a b/100%%/\"<&>\n" `)

	launchd, err := define("darwin", home.Home{Dir: odd}, "/bin/my skep")
	require.NoError(t, err)
	var parsed struct {
		Arguments []string `xml:"dict>array>string"`
		Variables []string `xml:"dict>dict>string"`
	}
	require.NoError(t, xml.Unmarshal([]byte(launchd.content), &parsed))
	assert.Equal(t, []string{"/bin/my skep", "engine", "run", "--quiet", odd},
		append(parsed.Arguments, parsed.Variables[0]))
}

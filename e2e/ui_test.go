//go:build slow

package e2e

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/skep/skep/client"
	"github.com/skep/skep/internal/sys/proc"
)

var screenshots = flag.String("screenshots", "", "a `folder` in which to keep pictures of the Temporal UI")

func (w *world) uiLink(id ...string) string {
	return parse[struct{ URL string }](w, w.ok(append([]string{"ui", "--no-open", "--json"}, id...)...)).URL
}

func TestTheUILetsInOnlyItsOwnPages(t *testing.T) {
	w := newWorld(t, nil)
	link, err := url.Parse(w.uiLink())
	require.NoError(t, err)
	ask := func(method, target string, headers ...string) *http.Response {
		request, err := http.NewRequestWithContext(w.ctx, method, "http://"+link.Host+target, nil)
		require.NoError(t, err)
		for header := range slices.Chunk(headers, 2) {
			request.Header.Set(header[0], header[1])
		}
		request.Host = cmp.Or(request.Header.Get("Host"), link.Host)
		response, err := http.DefaultTransport.RoundTrip(request)
		require.NoError(t, err)
		require.NoError(t, response.Body.Close())
		return response
	}
	entered := ask("GET", link.RequestURI()) //nolint:bodyclose // ask has closed it
	assert.NotContains(t, entered.Header.Get("Location"), "token")
	cookie, list := entered.Cookies()[0].Name+"="+entered.Cookies()[0].Value, "/api/v1/namespaces/default/workflows"
	for want, requests := range map[int][][]string{
		200: {{list, "Cookie", cookie}, {"/", "Cookie", cookie}},
		401: {{"/"}, {list}, {"/?token=wrong"}, {list, "Cookie", cookie + "x"}},
		403: {
			{list, "Cookie", cookie, "Origin", "http://127.0.0.1:1"},
			{list, "Cookie", cookie, "Sec-Fetch-Site", "same-site"}, {list, "Cookie", cookie, "Host", "example.com"},
		},
	} {
		for _, request := range requests {
			//nolint:bodyclose // as above
			assert.Equal(t, want, ask("GET", request[0], request[1:]...).StatusCode, request)
		}
	}
}

// browser is Chromium, with the address of every request that its pages have made.
type browser struct {
	w         *world
	ctx       context.Context
	requested sync.Map
}

func (w *world) browser() *browser {
	program, err := exec.LookPath("chromium")
	require.NoError(w, err, "this test needs Chromium")
	ctx, closeProgram := chromedp.NewExecAllocator(w.ctx,
		append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(program), chromedp.NoSandbox,
			chromedp.WindowSize(1400, 1100), chromedp.Flag("host-resolver-rules",
				"MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"))...)
	ctx, closeTab := chromedp.NewContext(ctx)
	w.Cleanup(func() { closeTab(); closeProgram() })
	b := &browser{w: w, ctx: ctx}
	require.NoError(w, chromedp.Do(ctx, chromedp.Navigate("about:blank")))
	require.NoError(w, chromedp.Listen(ctx, func(event any) {
		if sent, ok := event.(*network.EventRequestWillBeSent); ok {
			b.requested.Store(sent.Request.URL, true)
		}
	}))
	return b
}

func (b *browser) open(link string) {
	require.NoError(b.w, chromedp.Do(b.ctx, chromedp.Navigate(link)))
}

// until waits for the page, with the frames that hold its Markdown, to show all the texts.
func (b *browser) until(texts ...string) (shown string) {
	b.w.Helper()
	const all = `[document, ...[...document.querySelectorAll("iframe")].map(f => f.contentDocument)].map(d => ` +
		`d?.body?.innerText).join("\n")`
	err := proc.Poll(b.w.ctx, func() (bool, error) {
		if read, err := chromedp.Run(b.ctx, chromedp.Evaluate[string](all)); err == nil {
			shown = read
		}
		return !slices.ContainsFunc(texts, func(text string) bool { return !strings.Contains(shown, text) }), nil
	})
	require.NoError(b.w, err, "waiting for %q on:\n%s", texts, shown)
	b.w.waitsEnded.Add(1)
	return shown
}

// click presses the last visible control with a label.
func (b *browser) click(label string) {
	b.w.Helper()
	b.w.until(label+" can be clicked", func() bool {
		clicked, _ := chromedp.Run(b.ctx, chromedp.Evaluate[bool](fmt.Sprintf(`(() => {
			const all = [...document.querySelectorAll("button, a, [role=menuitem]")]
				.filter(e => e.checkVisibility() && e.innerText.trim().startsWith(%q))
			all.at(-1)?.click()
			return all.length > 0
		})()`, label)))
		return clicked
	})
}

func (b *browser) keep(name string) {
	if *screenshots != "" {
		picture, err := chromedp.Run(b.ctx, chromedp.CaptureScreenshot())
		require.NoError(b.w, errors.Join(err, os.WriteFile(filepath.Join(*screenshots, name+".png"), picture, 0o644)))
	}
}

func TestAnOperatorReadsAndEndsASwarmInTheBrowser(t *testing.T) {
	w := newWorldAlone(t, func(r *request) reply {
		switch name := strings.TrimPrefix(r.Prompt(), "Review "); name {
		case "auth":
			return say("No faults. ![x](http://example.invalid/x.png)")
		case "billing":
			return fail(400, "the request was refused")
		default:
			return steps(sh("echo $$ > " + name + "; sleep 9999"))(r)
		}
	})
	w.startWith("auth\nbilling\ncache\ndocs", "swarm", "--id", "review", "--template", "Review {{item}}", "--items",
		"-", "--permission", "auto", "--detach").wait()
	commands := []proc.Process{w.processIn("cache"), w.processIn("docs")}
	w.runs("SkepSwarm = 'review' AND SkepState = 'failed' AND SkepHost = 'local'", 1)
	b, link := w.browser(), w.uiLink()

	b.open(link + "&query=" + url.QueryEscape("SkepSwarm='review' AND SkepState='failed'"))
	assert.NotContains(t, b.until("review.1"), "review.0")
	b.open(w.uiLink("review.1"))
	b.until("the request was refused", "skep resume review.1")
	b.keep("failed")
	b.open(w.uiLink("review"))
	b.click("User Metadata")
	b.until("1 of 4 completed", "billing", "No faults. ![x]")
	b.keep("swarm")

	b.open(w.uiLink("review.2"))
	b.until("Request Cancellation", "bash: echo $$ > cache; sleep")
	b.keep("agent")
	b.click("Request Cancellation")
	b.click("Confirm")
	require.NoError(t, commands[0].Wait(w.ctx))
	b.open(w.uiLink("review.3"))
	b.click("More Actions")
	b.click("Terminate")
	b.until("Terminate Workflow")
	b.click("Terminate")
	require.NoError(t, commands[1].Wait(w.ctx))
	assert.Equal(t, []client.Status{client.Completed, client.Failed, client.Aborted, client.Aborted},
		statuses(result[client.Swarm](w, w.start("wait", "review", "--json"), 3)))

	for address := range b.requested.Range {
		assert.Regexp(t, `^(data:|blob:|http://127\.0\.0\.1:)`, address)
	}
}

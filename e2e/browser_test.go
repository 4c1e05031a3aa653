//go:build slow

package e2e

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/require"

	"github.com/skep/skep/internal/sys/proc"
)

var screenshots = flag.String("screenshots", "", "a `folder` in which to keep pictures of the Temporal UI")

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
			chromedp.WindowSize(1280, 1100), chromedp.Flag("host-resolver-rules",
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

// details opens the page of an id, and waits for it to show the texts. The UI asks for them once for each visit.
func (b *browser) details(id string, texts ...string) (shown string) {
	b.w.Helper()
	b.open(b.w.uiLink(id))
	return b.until(texts...)
}

// choose picks from the menu beside a Schedule's main button.
func (b *browser) choose(label string) {
	b.w.Helper()
	b.press("[aria-controls^=schedule-actions]")
	b.click(label)
}

const inDialog = "dialog[open] input"

// fill types into the last field that a selector finds.
func (b *browser) fill(selector, words string) {
	b.w.Helper()
	b.w.until(selector+" can be filled in", func() bool {
		filled, _ := chromedp.Run(b.ctx, chromedp.Evaluate[bool](fmt.Sprintf(`(() => {
			const field = [...document.querySelectorAll(%q)].at(-1)
			if (!field) return false
			field.value = %q
			return field.dispatchEvent(new Event("input", {bubbles: true}))
		})()`, selector, words)))
		return filled
	})
}

// hiddenWidth is how many pixels of the page's Markdown lie out of sight, to the right.
func (b *browser) hiddenWidth() int {
	hidden, err := chromedp.Run(b.ctx, chromedp.Evaluate[int](`Math.max(0, ...[...document.querySelectorAll("iframe")]
		.flatMap(f => [...f.contentDocument.querySelectorAll("html, pre")]).map(e => e.scrollWidth - e.clientWidth))`))
	require.NoError(b.w, err)
	return hidden
}

// press clicks what a selector finds first.
func (b *browser) press(selector string) {
	b.w.Helper()
	b.w.until(selector+" can be pressed", func() bool {
		pressed, _ := chromedp.Run(b.ctx, chromedp.Evaluate[bool](fmt.Sprintf(`!document.querySelector(%q).click()`, selector)))
		return pressed
	})
}

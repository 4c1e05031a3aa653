package tui

import "cmp"

// transcript scrolls through blocks of lines. It renders only those in view, so its cost does not grow with a
// conversation.
type transcript struct {
	top    *position // nil while it follows the end
	shift  int       // lines to scroll by, at the next view
	height int
	// isDocument keeps it from following the end, so that a text which has yet to be read opens at its start.
	isDocument bool
}

func document() transcript { return transcript{top: &position{}, isDocument: true} }

type position struct{ block, line int }

// blocks has the lines of each block, by its index.
type blocks struct {
	count int
	lines func(int) []string
}

func (t *transcript) scroll(key string) {
	page := max(t.height-2, 1)
	t.shift += map[string]int{"up": -1, "k": -1, "down": 1, "j": 1, "pgup": -page, "pgdown": page, "space": page}[key]
	switch key {
	case "home", "g":
		t.top = &position{}
	case "end", "G":
		t.top = nil
	}
}

func (b blocks) move(at position, lines int) position {
	for at.line += lines; at.line < 0 && at.block > 0; at.line += len(b.lines(at.block)) {
		at.block--
	}
	for ; at.block < b.count && at.line >= len(b.lines(at.block)); at.block++ {
		at.line -= len(b.lines(at.block))
	}
	return position{at.block, max(at.line, 0)}
}

func (t *transcript) view(of blocks, height int) (lines []string) {
	rendered := map[int][]string{}
	b := blocks{of.count, func(i int) []string {
		if _, done := rendered[i]; !done {
			rendered[i] = of.lines(i)
		}
		return rendered[i]
	}}
	last := b.move(position{block: b.count}, -height)
	top := *cmp.Or(t.top, &last)
	top = b.move(position{min(top.block, b.count), top.line}, t.shift)
	t.top, t.shift, t.height = &top, 0, height
	if cmp.Or(top.block-last.block, top.line-last.line) >= 0 {
		top = last
		if !t.isDocument {
			t.top = nil
		}
	}
	for i := top.block; i < b.count && len(lines) < top.line+height; i++ {
		lines = append(lines, b.lines(i)...)
	}
	return lines[min(top.line, len(lines)):min(top.line+height, len(lines))]
}

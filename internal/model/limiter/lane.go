package limiter

import "time"

// lane finds how many calls one model takes at once. It opens at full width, narrows on a 429, and widens again while
// calls succeed.
type lane struct {
	width     int // zero until the first 429
	step      int // how much the next widening adds
	successes int // at full width, since the last change
	inFlight  int
	paused    time.Time // when the pause that the provider asked for ends
	buckets   buckets
}

func (l *lane) isFull() bool { return l.width > 0 && l.inFlight >= l.width }

// countSuccess widens the lane after as many successes as its width, by twice as much each time.
func (l *lane) countSuccess() {
	if !l.isFull() {
		return
	}
	l.successes++
	if l.successes >= l.width {
		l.width += l.step
		l.step *= 2
		l.successes = 0
	}
}

// narrow takes the calls that are still in flight for the best guess at the limit.
func (l *lane) narrow() {
	l.width = max(l.inFlight, 1)
	l.step = 1
	l.successes = 0
}

package standin

import (
	"hash/maphash"
	"slices"

	"github.com/skep/skep/skeptype"
)

const bytesPerToken = 4

// Ending is what became of a request.
type Ending string

// The endings. A provider bills all but a refusal.
const (
	Open      Ending = ""
	Answered  Ending = "answered"
	Refused   Ending = "refused"   // with an HTTP error
	Broken    Ending = "broken"    // the script cut its own stream
	Abandoned Ending = "abandoned" // the client hung up
)

// Tokens is what a request costs. Cached and CacheWrite are parts of Input.
type Tokens struct{ Input, Cached, CacheWrite, Output int }

// Plus adds two counts.
func (t Tokens) Plus(u Tokens) Tokens {
	return Tokens{t.Input + u.Input, t.Cached + u.Cached, t.CacheWrite + u.CacheWrite, t.Output + u.Output}
}

// Charge is one line of the bill.
type Charge struct {
	Tokens
	Ending Ending
	Flex   bool // It is billed at half price.
	Repeat bool // the same request had been answered before
}

// Bill has a line for each valid request, in order of arrival.
type Bill []Charge

// Bill is the bill so far.
func (m *Model) Bill() (bill Bill) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, request := range m.requests {
		bill = append(bill, request.charge)
	}
	return bill
}

// Of picks the lines that ended in one way.
func (b Bill) Of(ending Ending) Bill {
	return slices.DeleteFunc(slices.Clone(b), func(charge Charge) bool { return charge.Ending != ending })
}

// Repeats counts the answers to requests that had been answered before.
func (b Bill) Repeats() (count int) {
	for _, charge := range b {
		if charge.Repeat {
			count++
		}
	}
	return count
}

// Total adds the lines up.
func (b Bill) Total() (total Tokens) {
	for _, charge := range b {
		total = total.Plus(charge.Tokens)
	}
	return total
}

// Cost is what the bill comes to.
func (b Bill) Cost(price skeptype.Price) (cost float64) {
	for _, charge := range b {
		line := float64(charge.Input-charge.Cached-charge.CacheWrite)*price.Input + float64(charge.Cached)*price.Cached +
			float64(charge.CacheWrite)*price.CacheWrite + float64(charge.Output)*price.Output
		if charge.Flex {
			line /= 2
		}
		cost += line / 1e6
	}
	return cost
}

// CloseBill leaves every request open from now on, so that the bill holds still while a test audits it.
func (m *Model) CloseBill() {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.billClosed = true
}

// settle puts a request's ending on the bill, and frees its place. It reports false once the bill has been closed.
func (m *Model) settle(request *Request, ending Ending, output int) bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.billClosed {
		return false
	}
	if request.admitted {
		m.inFlight--
	}
	request.charge.Ending, request.charge.Output = ending, output
	switch body := maphash.Bytes(m.seed, request.Body); ending {
	case Refused:
		request.charge.Tokens = Tokens{}
	case Answered:
		request.charge.Repeat, m.answered[body] = m.answered[body], true
	}
	return true
}

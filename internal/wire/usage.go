package wire

import "github.com/skep/skep/skeptype"

// Usage counts tokens. Cached and CacheWrite are parts of Input.
type Usage struct {
	Input      int `json:"input,omitempty"`
	Cached     int `json:"cached,omitempty"`
	CacheWrite int `json:"cache_write,omitempty"`
	Output     int `json:"output,omitempty"`

	// The two costs are kept apart, since the config's prices may be in any currency.
	Cost    float64 `json:"cost,omitempty"`    // by the config's prices at the time
	Dollars float64 `json:"dollars,omitempty"` // by the catalogue's
	Priced  int     `json:"priced,omitempty"`  // the tokens that the two costs cover
}

// Plus adds two usages.
func (u Usage) Plus(v Usage) Usage { return u.plusTimes(v, 1) }

// Minus takes a part of a usage away.
func (u Usage) Minus(v Usage) Usage { return u.plusTimes(v, -1) }

func (u Usage) plusTimes(v Usage, times int) Usage {
	return Usage{
		Input:      u.Input + times*v.Input,
		Cached:     u.Cached + times*v.Cached,
		CacheWrite: u.CacheWrite + times*v.CacheWrite,
		Output:     u.Output + times*v.Output,
		Cost:       u.Cost + float64(times)*v.Cost,
		Dollars:    u.Dollars + float64(times)*v.Dollars,
		Priced:     u.Priced + times*v.Priced,
	}
}

// Total is all the tokens paid for.
func (u Usage) Total() int { return u.Input + u.Output }

// ReportUsage gives a usage its public form.
func ReportUsage(u Usage) skeptype.Usage {
	if u.Cost > 0 && u.Priced == 0 { // Formats 1 to 3 did not count the priced tokens.
		u.Priced = u.Total()
	}
	// Plus picks the currency of the cost.
	return skeptype.Usage{}.Plus(skeptype.Usage{
		InputTokens: u.Input, CachedTokens: u.Cached, CacheWriteTokens: u.CacheWrite, OutputTokens: u.Output,
		Cost: u.Cost, CostUSD: u.Dollars, PricedTokens: u.Priced,
	})
}

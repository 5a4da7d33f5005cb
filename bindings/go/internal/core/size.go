package core

import (
	"crypto/rand"
	"fmt"
	"sort"
	"unsafe"

	"example.com/pawl/internal/abi"
)

// MaxLog is the largest limit of a sliding window.
const MaxLog = 1 << 21

const (
	defaultTableBytes = 32 << 20
	// A default capacity under this would fill up where nobody expects it to.
	fewestDefaultKeys  = 1000
	shortestDefaultLog = 100
)

// specOf checks c, and finds the size of what it describes.
func specOf(c *Config) (spec, error) {
	err := checkSigns(&c.Quota)
	isSliding, logLength := c.Quota.Algorithm == abi.SlidingWindow, max(int(c.Quota.Limit), c.MaxLog)
	switch {
	case !c.IsTable && (c.Keys != nil || c.Rules != 0):
		err = fmt.Errorf("%w: WithKeys and WithRules are for NewTable and SharedTable", ErrOption)
	case !c.IsTable && c.Quota.Algorithm == abi.PermitsConst:
		err = fmt.Errorf("%w: PermitsPerKey is for a table; for one set of permits use NewPermits", errorOf(abi.ErrAlgorithm))
	case err != nil:
	case isSliding && logLength > MaxLog:
		err = fmt.Errorf("%w: a sliding window logs every unit of its limit, and %d is over the %d allowed; "+
			"count in larger units, or use TokenBucket or FixedWindow", errorOf(abi.ErrTooLarge), logLength, MaxLog)
	case isSliding && c.MaxLog != 0 && c.MaxLog < int(c.Quota.Limit):
		err = fmt.Errorf("%w: WithMaxLog(%d) is under the limit of %d", errorOf(abi.ErrTooSmall), c.MaxLog, c.Quota.Limit)
	case c.IsTable:
		return tableSpec(c)
	default:
		return limiterSpec(c)
	}
	return spec{}, err
}

func limiterSpec(c *Config) (spec, error) {
	s := spec{quota: c.Quota}
	if s.size = abi.LimiterSize(&s.quota); s.size == 0 {
		return spec{}, s.whyNoSize()
	}
	if c.Quota.Algorithm == abi.SlidingWindow && c.MaxLog != 0 {
		s.size = abi.LimiterSize(&Quota{Algorithm: abi.SlidingWindow, Limit: uint64(c.MaxLog), PeriodNs: abi.Hour})
	}
	return s, nil
}

func tableSpec(c *Config) (spec, error) {
	config := abi.TableConfig{Quota: c.Quota, MaxLog: uint64(c.MaxLog)}
	rand.Read((*[16]byte)(unsafe.Pointer(&config.Seed))[:]) // It never returns an error.
	// Huge pages would waste memory on a table that is mostly spare room. One of the default size is, and
	// so is one of sliding rules alone, whose logs are all as long as the largest needs.
	s := spec{table: &config, hugePages: c.Keys != nil && (*c.Keys != 0 || c.Quota.Algorithm != abi.SlidingWindow)}
	if abi.TableSize(&config) == 0 {
		return spec{}, s.whyNoSize()
	}
	logs := ""
	if c.Quota.Algorithm == abi.SlidingWindow {
		if c.LongestLog && c.MaxLog == 0 && c.Rules != 0 {
			rules := abi.TableConfig{Quota: c.Quota, Rules: uint64(c.Rules)}
			fitDefault(&rules, &rules.MaxLog)
			if config.MaxLog = rules.MaxLog; config.MaxLog < shortestDefaultLog {
				return spec{}, fmt.Errorf("%w: %d sliding windows fit in the default %d MiB only with limits up to %d; "+
					"ask for fewer, or give the largest limit that you need WithMaxLog",
					errorOf(abi.ErrTooLarge), c.Rules, defaultTableBytes>>20, config.MaxLog)
			}
		}
		logs = fmt.Sprintf(" with sliding logs of %d", max(c.Quota.Limit, config.MaxLog))
	}
	if c.Keys != nil {
		config.Keys = uint64(*c.Keys)
	} else if fitDefault(&config, &config.Keys); config.Keys < fewestDefaultKeys {
		return spec{}, fmt.Errorf("%w: only %d keys%s fit in the default %d MiB; say how many you need WithKeys, "+
			"or use TokenBucket or FixedWindow", errorOf(abi.ErrTooLarge), config.Keys, logs, defaultTableBytes>>20)
	}
	config.Rules = uint64(c.Rules)
	if config.Keys == 0 && config.Rules == 0 {
		return spec{}, fmt.Errorf("%w: a table needs room for a key or a rule", ErrOption)
	}
	switch s.size = abi.TableSize(&config); {
	case s.size == 0:
		return spec{}, fmt.Errorf("%w: %d keys and %d rules%s are more than a table can address; ask for fewer",
			errorOf(abi.ErrTooLarge), config.Keys, config.Rules, logs)
	case s.size > uintptr(c.MaxBytes):
		return spec{}, fmt.Errorf("%w: %d keys and %d rules%s need %d bytes, over the %d allowed; "+
			"ask for fewer, or raise WithMaxBytes", errorOf(abi.ErrTooLarge), config.Keys, config.Rules, logs, s.size, c.MaxBytes)
	}
	return s, nil
}

// fitDefault sets a field of config to the most that keeps the table within its default size, or 0.
func fitDefault(config *abi.TableConfig, field *uint64) {
	*field = uint64(sort.Search(defaultTableBytes, func(n int) bool {
		*field = uint64(n + 1)
		size := abi.TableSize(config)
		return size == 0 || size > defaultTableBytes
	}))
}

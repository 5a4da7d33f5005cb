package pawl

import (
	"crypto/rand"
	"encoding/binary"
	"fmt"
	"sort"

	"example.com/pawl/internal/abi"
	"example.com/pawl/internal/convert"
)

// MaxLog is the largest limit of a sliding window: 32 MiB of log. A grant writes a word for each
// unit of its cost, in a call that cannot be preempted, so this bounds that time too.
const MaxLog = 1 << 21

const (
	defaultTableBytes = 32 << 20
	defaultMaxBytes   = 1 << 30
	// A default capacity under this would fill up where nobody expects it to.
	fewestDefaultKeys  = 1000
	shortestDefaultLog = 100
)

func limiterLayout(quota Quota, o options) (layout, error) {
	if o.keys != nil || o.rules != 0 {
		return layout{}, fmt.Errorf("%w: WithKeys and WithRules are for NewTable and SharedTable", ErrOption)
	}
	if quota.Algorithm == AlgorithmPermits {
		return layout{}, fmt.Errorf("%w: PermitsPerKey is for a table; for one set of permits use NewPermits", ErrAlgorithm)
	}
	var l layout
	if err := convert.Quota(quota, &l.quota); err != nil {
		return layout{}, err
	}
	if err := checkLog(quota, o.maxLog); err != nil {
		return layout{}, err
	}
	if l.size = abi.LimiterSize(&l.quota); l.size == 0 {
		return layout{}, l.fault()
	}
	if quota.Algorithm == AlgorithmSlidingWindow && o.maxLog != 0 {
		l.size = abi.LimiterSize(&abi.Quota{Algorithm: abi.SlidingWindow, Limit: uint64(o.maxLog), PeriodNs: abi.Hour})
	}
	return l, nil
}

func checkLog(quota Quota, maxLog int) error {
	switch length := max(quota.Limit, maxLog); {
	case quota.Algorithm != AlgorithmSlidingWindow:
	case length > MaxLog:
		return fmt.Errorf("%w: a sliding window logs every unit of its limit, and %d is over the %d allowed; "+
			"count in larger units, or use TokenBucket or FixedWindow", ErrTooLarge, length, MaxLog)
	case maxLog != 0 && maxLog < quota.Limit:
		return fmt.Errorf("%w: WithMaxLog(%d) is under the limit of %d", ErrTooSmall, maxLog, quota.Limit)
	}
	return nil
}

func tableLayout(quota Quota, o options) (layout, error) {
	config := abi.TableConfig{MaxLog: uint64(o.maxLog), Seed: randomSeed()}
	if err := convert.Quota(quota, &config.Quota); err != nil {
		return layout{}, err
	}
	if err := checkLog(quota, o.maxLog); err != nil {
		return layout{}, err
	}
	// A default size is mostly spare room, and so are the logs of rules, which are as long as the largest needs.
	l := layout{table: &config, dense: o.keys != nil && !(o.rulesAlone() && quota.Algorithm == AlgorithmSlidingWindow)}
	if abi.TableSize(&config) == 0 {
		return layout{}, l.fault()
	}
	logs := ""
	if quota.Algorithm == AlgorithmSlidingWindow {
		logs = fmt.Sprintf(" with sliding logs of %d", max(quota.Limit, o.maxLog))
	}
	if o.keys != nil {
		config.Keys = uint64(*o.keys)
	} else if fitDefault(&config, &config.Keys); config.Keys < fewestDefaultKeys {
		return layout{}, fmt.Errorf("%w: only %d keys%s fit in the default %d MiB; say how many you need WithKeys, "+
			"or use TokenBucket or FixedWindow", ErrTooLarge, config.Keys, logs, defaultTableBytes>>20)
	}
	config.Rules = uint64(o.rules)
	if config.Keys == 0 && config.Rules == 0 {
		return layout{}, fmt.Errorf("%w: a table needs room for a key or a rule", ErrOption)
	}
	switch l.size = abi.TableSize(&config); {
	case l.size == 0:
		return layout{}, fmt.Errorf("%w: %d keys and %d rules%s are more than a table can address; ask for fewer",
			ErrTooLarge, config.Keys, config.Rules, logs)
	case l.size > uintptr(o.maxBytes):
		return layout{}, fmt.Errorf("%w: %d keys and %d rules%s need %d bytes, over the %d allowed; "+
			"ask for fewer, or raise WithMaxBytes", ErrTooLarge, config.Keys, config.Rules, logs, l.size, o.maxBytes)
	}
	return l, nil
}

// fitDefault sets a field of config to the most that keeps the table within its default size, or 0.
func fitDefault(config *abi.TableConfig, field *uint64) {
	*field = uint64(sort.Search(defaultTableBytes, func(n int) bool {
		*field = uint64(n + 1)
		size := abi.TableSize(config)
		return size == 0 || size > defaultTableBytes
	}))
}

func randomSeed() [2]uint64 {
	var b [16]byte
	rand.Read(b[:]) // It never returns an error.
	return [2]uint64{binary.LittleEndian.Uint64(b[:8]), binary.LittleEndian.Uint64(b[8:])}
}

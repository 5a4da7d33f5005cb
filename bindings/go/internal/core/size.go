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

// These sizes leave out the overflow. Files of format 1 match only while the default number of keys stays as it is.
const (
	defaultTableBytes = 32 << 20
	defaultMaxBytes   = 1 << 30
	// A private table outgrows the default size to have these, up to mostSpareBytes.
	fewestDefaultKeys  = 1000
	shortestDefaultLog = 100
)

// specOf checks c, and finds the size of what it describes.
func specOf(c *Config) (spec, error) {
	s := spec{config: abi.TableConfig{Quota: c.Quota, MaxLog: uint64(c.MaxLog)}, isTable: c.IsTable}
	if c.Aligned && c.Quota.Algorithm == abi.FixedWindow {
		s.config.Quota.Flags |= abi.FlagAligned
	}
	err := checkSigns(&c.Quota)
	isSliding, logLength := c.Quota.Algorithm == abi.SlidingWindow, logLengthOf(&s.config)
	switch {
	case !c.IsTable && (c.Keys != nil || c.Rules != 0 || c.Overflow != nil):
		err = fmt.Errorf("%w: WithKeys, WithRules and WithOverflow are for NewTable and SharedTable", ErrOption)
	case !c.IsTable && c.Quota.Algorithm == abi.PermitsConst:
		err = fmt.Errorf("%w: PermitsPerKey is for a table; for one set of permits use NewPermits", errorOf(abi.ErrAlgorithm))
	case err != nil:
	case isSliding && logLength > MaxLog:
		err = fmt.Errorf("%w: a sliding window logs every unit of its limit, and %d is over the %d allowed; "+
			"use SlidingCounter, TokenBucket or FixedWindow", errorOf(abi.ErrTooLarge), logLength, MaxLog)
	case isSliding && c.MaxLog != 0 && uint64(c.MaxLog) < logLength:
		err = fmt.Errorf("%w: WithMaxLog(%d) is under the limit of %d", errorOf(abi.ErrTooSmall), c.MaxLog, c.Quota.Limit)
	case c.IsTable:
		err = s.sizeTable(c)
	default:
		err = s.sizeLimiter()
	}
	return s, err
}

// logLengthOf is the length of each log, if config is of sliding windows.
func logLengthOf(config *abi.TableConfig) uint64 {
	if IsUnlimited(&config.Quota) {
		return config.MaxLog
	}
	return max(config.Quota.Limit, config.MaxLog)
}

func (s *spec) sizeLimiter() error {
	if s.size = abi.LimiterSize(&s.config.Quota); s.size == 0 {
		return s.whyNoSize()
	}
	if s.config.Quota.Algorithm == abi.SlidingWindow && s.config.MaxLog != 0 {
		s.size = abi.LimiterSize(&Quota{Algorithm: abi.SlidingWindow, Limit: s.config.MaxLog, PeriodNs: abi.Hour})
	}
	return nil
}

func (s *spec) sizeTable(c *Config) error {
	config, isSliding := &s.config, c.Quota.Algorithm == abi.SlidingWindow
	var seed [2]uint64
	if _, err := rand.Read((*[16]byte)(unsafe.Pointer(&seed))[:]); err != nil {
		return fmt.Errorf("pawl: seeding the table's hash: %w", err)
	}
	config.Seed, config.Overflow = seed, abi.NoOverflow
	if abi.TableSize(config) == 0 {
		return s.whyNoSize()
	}
	allowed := uintptr(defaultMaxBytes)
	if c.MaxBytes != nil {
		allowed = uintptr(*c.MaxBytes)
	} else if config.Keys = 1; c.Keys == nil {
		allowed = max(allowed, abi.TableSize(config)) // The longest logs are over it with one key.
	}

	if c.Keys != nil {
		config.Keys = uint64(*c.Keys)
	} else {
		config.Keys = defaultKeys(*config, c, allowed)
	}
	if config.Rules = uint64(c.Rules); config.Keys == 0 && config.Rules == 0 {
		return fmt.Errorf("%w: a table needs room for a key or a rule", ErrOption)
	}
	if isSliding && c.LongestLog && c.MaxLog == 0 {
		config.MaxLog = defaultLog(*config, allowed)
	}
	slotBytes := abi.TableSize(config)
	if slotBytes == 0 || slotBytes > allowed {
		return tooLarge(config, slotBytes, allowed)
	}
	// Huge pages would waste memory on a table that is mostly spare room. One of the default size is, and
	// so is one of sliding rules alone, whose logs are all as long as the largest needs.
	if c.Keys != nil && (*c.Keys != 0 || !isSliding) {
		s.hugePart = slotBytes
	}

	if c.Overflow == nil {
		config.Overflow = abi.DefaultOverflow
	} else if *c.Overflow != 0 {
		config.Overflow = uint64(*c.Overflow)
	}
	if s.size = abi.TableSize(config); s.size == 0 {
		return fmt.Errorf("%w: %d overflow cells are more than a table can address; ask for fewer",
			errorOf(abi.ErrTooLarge), config.Overflow)
	}
	return nil
}

// tooLarge explains a size that is over what is allowed, or that the core gave as 0.
func tooLarge(config *abi.TableConfig, size, allowed uintptr) error {
	asked := fmt.Sprintf("%d keys and %d rules", config.Keys, config.Rules)
	if config.Quota.Algorithm == abi.SlidingWindow {
		asked += fmt.Sprint(" with sliding logs of ", logLengthOf(config))
	}
	if size == 0 {
		return fmt.Errorf("%w: %s are more than a table can address; ask for fewer", errorOf(abi.ErrTooLarge), asked)
	}
	return fmt.Errorf("%w: %s need %d bytes, over the %d allowed; ask for fewer, or raise WithMaxBytes",
		errorOf(abi.ErrTooLarge), asked, size, allowed)
}

// defaultKeys is the number of keys for config, which has no rules yet. Rules come on top of the default size.
func defaultKeys(config abi.TableConfig, c *Config, allowed uintptr) uint64 {
	keys := mostThatFits(&config, &config.Keys, defaultTableBytes, defaultTableBytes)
	if c.Path == nil && keys < fewestDefaultKeys {
		keys = mostThatFits(&config, &config.Keys, fewestDefaultKeys, mostSpareBytes)
	}
	config.Rules = uint64(c.Rules)
	return mostThatFits(&config, &config.Keys, keys, allowed)
}

// defaultLog is the length of the logs in a table of rules alone.
func defaultLog(config abi.TableConfig, allowed uintptr) uint64 {
	length := mostThatFits(&config, &config.MaxLog, MaxLog, defaultTableBytes)
	return mostThatFits(&config, &config.MaxLog, max(length, shortestDefaultLog), allowed)
}

// mostThatFits returns the largest value up to most for a field of config that keeps the table within bytes, or else 1.
func mostThatFits(config *abi.TableConfig, field *uint64, most uint64, bytes uintptr) uint64 {
	return uint64(max(1, sort.Search(int(most), func(n int) bool {
		*field = uint64(n + 1)
		size := abi.TableSize(config)
		return size == 0 || size > bytes
	})))
}

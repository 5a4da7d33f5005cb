package httplimit

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"time"

	"example.com/pawl"
	"example.com/pawl/internal/timebase"
)

// MaxPausedHosts is how many pauses a [Transport] remembers. One more displaces the one that ends first.
const MaxPausedHosts = 1024

// pauseAskedBy returns the response's Retry-After. It is not positive if there is none that can be read.
func pauseAskedBy(response *http.Response) time.Duration {
	if response.StatusCode != http.StatusTooManyRequests && response.StatusCode != http.StatusServiceUnavailable {
		return 0
	}
	text := strings.TrimSpace(response.Header.Get("Retry-After"))
	// A number over 32 bits reads as the largest, which still fits a Duration.
	if seconds, err := strconv.ParseUint(text, 10, 32); err == nil || errors.Is(err, strconv.ErrRange) {
		return time.Duration(seconds) * time.Second
	}
	until, err := http.ParseTime(text)
	if err != nil {
		return 0
	}
	// The date is on the server's clock, which may be far from ours.
	if sent, err := http.ParseTime(response.Header.Get("Date")); err == nil {
		return until.Sub(sent)
	}
	return time.Until(until)
}

// hostPauses holds when each paused host may be called again. The zero value is empty.
type hostPauses struct {
	mutex sync.RWMutex
	until map[string]time.Time
}

// left is not positive if host is not paused.
func (p *hostPauses) left(host string) time.Duration {
	p.mutex.RLock()
	defer p.mutex.RUnlock()
	if until, ok := p.until[host]; ok {
		return time.Until(until)
	}
	return 0
}

// extend never shortens a pause, because responses arrive out of order.
func (p *hostPauses) extend(host string, pause time.Duration) {
	if pause <= 0 {
		return
	}
	until := time.Now().Add(pause)
	p.mutex.Lock()
	defer p.mutex.Unlock()
	if p.until == nil {
		p.until = map[string]time.Time{}
	}
	old, known := p.until[host]
	if !known && len(p.until) == MaxPausedHosts {
		delete(p.until, p.firstToEnd())
	}
	if until.After(old) {
		p.until[strings.Clone(host)] = until // The host is a slice of a URL of any length.
	}
}

func (p *hostPauses) firstToEnd() (first string) {
	var earliest time.Time
	for host, until := range p.until {
		if earliest.IsZero() || until.Before(earliest) {
			first, earliest = host, until
		}
	}
	return first
}

// wait returns when host is not paused. A pause can grow while it is waited out.
func (p *hostPauses) wait(ctx context.Context, host string) error {
	for ctx.Err() == nil {
		left := p.left(host)
		if left <= 0 {
			return nil
		}
		if timebase.TimeLeft(ctx) < left {
			return fmt.Errorf("%w: %s asked for a pause, of which %v is left", pawl.ErrDeadline, host, left.Round(time.Millisecond))
		}
		select {
		case <-time.After(left):
		case <-ctx.Done():
		}
	}
	return ctx.Err()
}

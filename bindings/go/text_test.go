package pawl

import (
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"strings"
	"testing"
	"time"
)

func TestQuotaTextRoundTrips(t *testing.T) {
	for text, quota := range map[string]Quota{
		"100/s":                  TokenBucket(100, time.Second),
		"5/15m":                  SlidingWindow(5, 15*time.Minute),
		"7/1234ms":               FixedWindow(7, 1234*time.Millisecond),
		"1/3ns burst 2 queue 50": Pacer(1, 3, 1).WithQueue(50),
		"8":                      PermitsPerKey(8),
	} {
		if parsed, err := ParseQuota(quota.Algorithm, text); parsed != quota || err != nil || quota.String() != text {
			t.Errorf("%q read as %#v, %v; %#v is written %q", text, parsed, err, quota, quota)
		}
	}
}

func TestAnUnsetQuotaSurvivesJSON(t *testing.T) {
	for _, decoded := range []Quota{TokenBucket(1, time.Second), SlidingWindow(1, time.Second)} {
		unset := Quota{Algorithm: decoded.Algorithm}
		encoded, _ := json.Marshal(unset)
		if err := json.Unmarshal(encoded, &decoded); err != nil || decoded != unset {
			t.Errorf("%s read as %#v, %v", encoded, decoded, err)
		}
	}
}

func TestAWindowNeverComesBackFromJSONAsABucket(t *testing.T) {
	for _, window := range []Quota{FixedWindow(5, 15*time.Minute), SlidingWindow(5, 15*time.Minute)} {
		encoded, _ := json.Marshal(window)
		for _, decoded := range []Quota{{}, {Algorithm: window.Algorithm}} {
			if err := json.Unmarshal(encoded, &decoded); err != nil || decoded != window {
				t.Errorf("%s read as %#v, %v", encoded, decoded, err)
			}
		}
		bucket := TokenBucket(1, time.Second)
		if err := json.Unmarshal(encoded, &bucket); !errors.Is(err, ErrText) || bucket != TokenBucket(1, time.Second) {
			t.Errorf("%s read over a bucket as %#v, %v", encoded, bucket, err)
		}
	}
}

func TestBadTextNamesItsCauseAndChangesNothing(t *testing.T) {
	for text, want := range map[string]string{
		"10Mb/s":                   `bits or bytes`,
		"5 dozen/s":                `at "dozen/s"`,
		"1/20000w":                 `period`,
		"5/s\n\x1b[0m":             `"5/s\n\x1b[0m"`,
		strings.Repeat("1", 1<<20): `over 256 bytes`,
	} {
		quota := TokenBucket(1, time.Hour)
		err := quota.Set(text)
		if !errors.Is(err, ErrText) || !strings.Contains(err.Error(), want) || len(err.Error()) > 500 || quota.Limit != 1 {
			t.Errorf("%.20q: %v, leaving %v", text, err, quota)
		}
	}
}

func ExampleQuota_Set() {
	logins := SlidingWindow(5, 15*time.Minute) // The default, and the algorithm.
	flags := flag.NewFlagSet("server", flag.ExitOnError)
	flags.Var(&logins, "logins", "login attempts for each user")
	_ = flags.Parse([]string{"-logins", "3 per 10 minutes"})

	var config struct{ Upload Quota }
	err := json.Unmarshal([]byte(`{"Upload": "10MiB/s burst 1MiB"}`), &config)

	fmt.Println(logins.Algorithm, logins, config.Upload, err)
	// Output: sliding window 3/10m 10485760/s burst 1048576 <nil>
}

//go:build go1.25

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
		"2000000/m":              SlidingCounter(2e6, time.Minute),
		"1000/month":             FixedWindow(1000, Month),
		"9/day UTC-03:30":        FixedWindow(9, Day).WithAlignment(-210 * time.Minute),
		"unlimited":              Unlimited(),
	} {
		if parsed, err := ParseQuota(quota.Algorithm, text); parsed != quota || err != nil || quota.String() != text {
			t.Errorf("%q read as %#v, %v; %#v is written %q", text, parsed, err, quota, quota)
		}
	}
}

func TestEveryQuotaSurvivesJSON(t *testing.T) {
	quotas := []Quota{PermitsPerKey(8), PermitsPerKey(0), Pacer(3, Month, 2).WithQueue(7), FixedWindow(1, 3*Month),
		FixedWindow(1, Week).WithAlignment(0), FixedWindow(1, Month).WithAlignment(14 * time.Hour), TokenBucket(0, Forever)}
	for _, quota := range everyAlgorithm {
		quotas = append(quotas, quota, Quota{Algorithm: quota.Algorithm, Unlimited: true})
	}
	for _, quota := range quotas {
		encoded, err := json.Marshal(map[string]Quota{"plan": quota})
		is(t, err, nil)
		var decoded map[string]Quota
		if err := json.Unmarshal(encoded, &decoded); err != nil || decoded["plan"] != quota {
			t.Errorf("%s read as %#v, %v", encoded, decoded, err)
		}
	}
}

func TestTextChoosesTheAlgorithmOfAZeroQuota(t *testing.T) {
	for text, want := range map[string]Quota{
		"“100/s”": TokenBucket(100, time.Second), "1’000/h": TokenBucket(1000, time.Hour), "1000-H": TokenBucket(1000, time.Hour),
		"rate=10r/s": tenASecond, "unlimited": Unlimited(), "1 per month": FixedWindow(1, Month), "5/day": TokenBucket(5, Day),
		"5/week fixed window": FixedWindow(5, Week), "5/15m sliding window": SlidingWindow(5, 15*time.Minute),
	} {
		var quota Quota
		is(t, quota.Set(text), nil)
		equal(t, quota, want)
	}
	is(t, new(Quota).Set("8"), ErrText)
}

func TestAQuotaThatHasNoTextSaysWhy(t *testing.T) {
	for quota, want := range map[Quota]error{TokenBucket(-1, time.Second): ErrNegative, {Algorithm: 99, Period: 1}: ErrAlgorithm} {
		is(t, second(quota.MarshalText()), want)
		equal(t, strings.Contains(quota.String(), want.Error()), true)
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

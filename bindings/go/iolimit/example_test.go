//go:build go1.25

package iolimit_test

import (
	"context"
	"fmt"
	"io"
	"log"
	"os"
	"strings"
	"time"

	"example.com/pawl"
	"example.com/pawl/iolimit"
)

func ExampleNewWriter() {
	// 1,000 bytes a second, in pieces of 8.
	limiter, err := pawl.NewLimiter(pawl.TokenBucket(1000, time.Second).WithBurst(8))
	if err != nil {
		log.Fatal(err)
	}
	fmt.Fprintln(iolimit.NewWriter(context.Background(), os.Stdout, limiter), "longer than the burst")
	// Output: longer than the burst
}

func ExampleNewReader() {
	// All the uploads of one user share 1 MiB a second.
	users, err := pawl.NewTable(pawl.TokenBucket(1<<20, time.Second), pawl.WithKeys(1000))
	if err != nil {
		log.Fatal(err)
	}
	upload := strings.NewReader("a small file")
	fmt.Println(io.Copy(io.Discard, iolimit.NewReader(context.Background(), upload, users.Key("ada"))))
	// Output: 12 <nil>
}

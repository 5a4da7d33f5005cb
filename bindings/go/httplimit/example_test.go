package httplimit_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"time"

	"example.com/pawl"
	"example.com/pawl/httplimit"
)

func ExampleNew() {
	limit := httplimit.Must(httplimit.New(httplimit.PerClient(pawl.SlidingWindow(2, time.Minute))))
	handler := limit.Wrap(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "hello") }))

	for range 3 {
		w := httptest.NewRecorder()
		handler.ServeHTTP(w, httptest.NewRequest("GET", "/", nil))
		fmt.Printf("%d remaining=%s retry=%q\n", w.Code, w.Header().Get("X-RateLimit-Remaining"), w.Header().Get("Retry-After"))
	}
	// Output:
	// 200 remaining=1 retry=""
	// 200 remaining=0 retry=""
	// 429 remaining=0 retry="60"
}

// Try a limit on real traffic before it refuses anyone.
func ExampleWithDryRun() {
	user := func(r *http.Request, _ string) string { return r.URL.Query().Get("user") }
	limit := httplimit.Must(httplimit.New(
		httplimit.PerKey(pawl.TokenBucket(1, time.Hour), user).Named("exports"),
		httplimit.InFlight(100),
		httplimit.WithDryRun(),
		httplimit.WithHook(func(_ *http.Request, e httplimit.Event) {
			if e.Err != nil {
				fmt.Printf("%s would answer %q with %d\n", e.Limit, e.Key, e.Status)
			}
		}),
	))
	handler := limit.Wrap(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { fmt.Println("served") }))

	for range 2 {
		handler.ServeHTTP(httptest.NewRecorder(), httptest.NewRequest("GET", "/?user=ada", nil))
	}
	// Output:
	// served
	// exports would answer "ada" with 429
	// served
}

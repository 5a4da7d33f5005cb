// Llm is a client of a language-model API that limits both requests and tokens a minute.
// It waits for an estimate, and corrects that once the answer says what was used. The API is a local stand-in.
package main

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"strings"
	"time"

	"example.com/pawl"
)

type completion struct {
	Tokens int `json:"tokens"`
}

type client struct {
	url              string
	requests, tokens *pawl.Limiter
}

// complete returns how many tokens the prompt used. After a failure the estimate stays taken,
// since the API may have counted it.
func (c client) complete(ctx context.Context, prompt string, estimate int) (int, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, c.url, strings.NewReader(prompt))
	if err != nil {
		return 0, err
	}
	if _, _, err := pawl.WaitAll(ctx, c.requests.Claim(1), c.tokens.Claim(estimate)); err != nil {
		return 0, err
	}
	grantedAt := time.Now()
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return 0, err
	}
	defer response.Body.Close()
	var answer completion
	if err := json.NewDecoder(response.Body).Decode(&answer); err != nil {
		return 0, fmt.Errorf("reading a %s answer: %w", response.Status, err)
	}
	if answer.Tokens < estimate {
		return answer.Tokens, c.tokens.Refund(estimate-answer.Tokens, grantedAt)
	}
	return answer.Tokens, c.tokens.Charge(answer.Tokens - estimate)
}

// standIn bills 100 tokens for each word of the prompt.
func standIn(w http.ResponseWriter, r *http.Request) {
	prompt, err := io.ReadAll(r.Body)
	if err == nil {
		err = json.NewEncoder(w).Encode(completion{100 * len(strings.Fields(string(prompt)))})
	}
	if err != nil {
		log.Print(err)
	}
}

func run() error {
	api := httptest.NewServer(http.HandlerFunc(standIn))
	defer api.Close()
	requests, err := pawl.NewLimiter(pawl.TokenBucket(600, time.Minute).WithBurst(5))
	if err != nil {
		return err
	}
	tokens, err := pawl.NewLimiter(pawl.TokenBucket(120_000, time.Minute).WithBurst(1000))
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()

	const estimate = 500
	c, start := client{api.URL, requests, tokens}, time.Now()
	for _, prompt := range []string{"Hello", "Explain in detail how a pawl lets a ratchet turn only one way", "Shorter please", "Thanks"} {
		used, err := c.complete(ctx, prompt, estimate)
		if err != nil {
			return err
		}
		fmt.Printf("%4d ms: estimated %d tokens, used %d\n", time.Since(start).Milliseconds(), estimate, used)
	}
	return nil
}

func main() {
	if err := run(); err != nil {
		log.Fatal(err)
	}
}

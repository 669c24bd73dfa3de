package step

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"time"

	"github.com/hashicorp/go-retryablehttp"
)

const (
	firstRetryWait   = 250 * time.Millisecond
	longestRetryWait = 30 * time.Second
	mostRedirects    = 10
)

// request is what one row asks of the service.
type request struct {
	method, url string
	header      http.Header
	headerText  string
	body        []byte
}

// identity is equal only for identical requests.
func (r *request) identity() []byte {
	identity := make([]byte, 0, len(r.url)+len(r.headerText)+len(r.body)+16)
	for _, part := range []string{r.method, r.url, r.headerText} {
		identity = append(append(identity, part...), 0)
	}
	return append(identity, r.body...)
}

// String leaves out the query and the login, which may hold a key.
func (r *request) String() string {
	address, err := url.Parse(r.url)
	if err != nil {
		return r.method
	}
	return r.method + " " + address.Scheme + "://" + address.Host + address.EscapedPath()
}

func (h HTTP) client() *http.Client {
	transport := h.Transport
	if transport == nil {
		pool := retryablehttp.NewClient().HTTPClient.Transport.(*http.Transport)
		pool.MaxIdleConns = 0
		pool.MaxIdleConnsPerHost = cmp.Or(h.Concurrency, DefaultConcurrency)
		transport = pool
	}
	return &http.Client{Transport: transport, CheckRedirect: func(request *http.Request, via []*http.Request) error {
		// Headers may hold a key, which is for this server alone.
		if first := via[0].URL; request.URL.Host != first.Host || request.URL.Scheme != first.Scheme || len(via) == mostRedirects {
			return http.ErrUseLastResponse
		}
		return nil
	}}
}

// send returns a success or a 404, after retries if need be. Any other status is an error.
func (h *HTTP) send(ctx context.Context, client *http.Client, r *request) (response, error) {
	for attempt := 0; ; attempt++ {
		answer, body, err := h.sendOnce(ctx, client, r)
		switch {
		case err == nil && answer.StatusCode/100 == 2:
			return response{answer.StatusCode, body}, nil
		case err == nil && answer.StatusCode == http.StatusNotFound:
			return response{status: answer.StatusCode}, nil
		}
		again, _ := retryablehttp.DefaultRetryPolicy(ctx, answer, err)
		wait := retryablehttp.DefaultBackoff(firstRetryWait, longestRetryWait, attempt, answer)
		if !again || wait > longestWait || attempt >= *cmp.Or(h.Retries, new(defaultRetries)) {
			return response{}, failureOf(answer, err)
		}
		select {
		case <-time.After(wait):
		case <-ctx.Done():
			return response{}, ctx.Err()
		}
	}
}

// sendOnce reads the body too, so that a response that is cut short is retried.
func (h *HTTP) sendOnce(ctx context.Context, client *http.Client, r *request) (*http.Response, []byte, error) {
	ctx, cancel := context.WithTimeout(ctx, cmp.Or(h.Timeout, defaultTimeout))
	defer cancel()
	var content io.Reader
	if r.body != nil {
		content = bytes.NewReader(r.body)
	}
	made, err := http.NewRequestWithContext(ctx, r.method, r.url, content)
	if err != nil {
		return nil, nil, errors.New("the URL is not valid")
	}
	made.Header = r.header
	answer, err := client.Do(made)
	if err != nil {
		return nil, nil, err
	}
	defer answer.Body.Close()
	body, err := io.ReadAll(io.LimitReader(answer.Body, longestResponse+1))
	return answer, body, err
}

func failureOf(answer *http.Response, err error) error {
	withURL, hasURL := errors.AsType[*url.Error](err)
	switch {
	case errors.Is(err, context.DeadlineExceeded):
		return errors.New("there was no whole answer within the timeout")
	case hasURL:
		return withURL.Err
	case err != nil:
		return err
	case answer.Header.Get("Retry-After") != "":
		return fmt.Errorf("%s, with Retry-After: %s", answer.Status, answer.Header.Get("Retry-After"))
	default:
		return errors.New(answer.Status)
	}
}

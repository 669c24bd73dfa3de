package remote

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"net/http"
	"net/url"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/hashicorp/go-retryablehttp"
	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zlib"
	"github.com/klauspost/compress/zstd"
)

const (
	mostRedirects = 10
	// A busy server is asked again so often, if it wants no longer a wait than this.
	mostRetries = 5
	longestWait = 10 * time.Minute
)

// web is a server of plain HTTP, where the whole URL names the file.
type web struct {
	watch   *watch
	url     string
	headers http.Header
	client  *http.Client
}

func newWeb(w *watch, address *url.URL, headers *http.Header) store {
	s := &web{watch: w, url: address.String(), headers: *cmp.Or(headers, &http.Header{})}
	s.client = &http.Client{Transport: w.transport(), CheckRedirect: s.checkRedirect}
	return s
}

func (s *web) checkRedirect(request *http.Request, via []*http.Request) error {
	// The query and the user's headers may hold a key, which is for the first server alone.
	request.Header.Del("Referer")
	if request.URL.Host != via[0].URL.Host {
		for name := range s.headers {
			request.Header.Del(name)
		}
	}
	switch {
	case via[len(via)-1].URL.Scheme == "https" && request.URL.Scheme != "https":
		return errors.New("the server redirects to a URL that is not https")
	case request.Method != via[0].Method:
		return fmt.Errorf("the server redirects the %s", via[0].Method)
	case len(via) >= mostRedirects:
		return errors.New("the server redirects too often")
	default:
		return nil
	}
}

type statusError struct {
	code   int
	status string
}

func (e statusError) Error() string { return "the server answered " + e.status }

func (e statusError) Is(target error) bool {
	return target == fs.ErrNotExist && e.code == http.StatusNotFound
}

// do asks again while the server says that it is busy. The end of the watch closes the response's body.
func (s *web) do(method string, body io.ReaderAt, size int64) (*http.Response, error) {
	for attempt := 0; ; attempt++ {
		response, err := s.doOnce(method, body, size)
		if err != nil || response.StatusCode/100 == 2 {
			return response, err
		}
		_ = response.Body.Close() // only the status matters
		refusal := statusError{response.StatusCode, response.Status}
		busy := refusal.code == http.StatusTooManyRequests ||
			refusal.code == http.StatusServiceUnavailable && response.Header.Get("Retry-After") != ""
		if !busy || attempt == mostRetries {
			return nil, refusal
		}
		wait := retryablehttp.DefaultBackoff(500*time.Millisecond, longestWait, attempt, response)
		if wait > longestWait {
			return nil, fmt.Errorf("%w, with Retry-After: %s", refusal, response.Header.Get("Retry-After"))
		}
		if err := s.watch.sleep(wait); err != nil {
			return nil, err
		}
	}
}

func (s *web) doOnce(method string, body io.ReaderAt, size int64) (*http.Response, error) {
	var content io.Reader
	if size > 0 {
		content = io.NewSectionReader(body, 0, size)
	}
	request, err := http.NewRequestWithContext(s.watch.ctx, method, s.url, content)
	if err != nil {
		return nil, err
	}
	request.ContentLength = size
	request.Header.Set("User-Agent", "schemactl")
	maps.Copy(request.Header, s.headers)
	return s.client.Do(request)
}

func (s *web) open(path string) (io.ReadCloser, error) {
	response, err := s.do(http.MethodGet, nil, 0)
	if err != nil {
		return nil, err
	}
	if !isWhole(response) {
		return nil, fmt.Errorf("the server answered %s, which is not the whole file", response.Status)
	}
	return decoded(response.Body, response.Header, path)
}

// isWhole reports whether a successful response has all of the file.
func isWhole(response *http.Response) bool {
	if part := response.Header.Get("Content-Range"); part != "" {
		var last, size int64
		_, err := fmt.Sscanf(part, "bytes 0-%d/%d", &last, &size)
		return err == nil && last+1 == size && response.ContentLength == size
	}
	return response.StatusCode == http.StatusOK || response.StatusCode == http.StatusNonAuthoritativeInfo
}

// decoded undoes the content encodings, which a server lists in the order in which it applied them.
func decoded(body io.ReadCloser, header http.Header, path string) (_ io.ReadCloser, err error) {
	listed := strings.ToLower(strings.Join(header.Values("Content-Encoding"), " "))
	encodings := strings.Fields(strings.ReplaceAll(listed, ",", " "))
	// Many servers say this of a .gz file, whose own bytes those are.
	if len(encodings) == 1 && strings.HasSuffix(encodings[0], "gzip") && strings.HasSuffix(strings.ToLower(path), ".gz") {
		return body, nil
	}
	for _, encoding := range slices.Backward(encodings) {
		switch encoding {
		case "gzip", "x-gzip":
			body, err = gzip.NewReader(body)
		case "deflate":
			body, err = zlib.NewReader(body)
		case "zstd":
			var decoder *zstd.Decoder
			if decoder, err = zstd.NewReader(body, zstd.WithDecoderConcurrency(1)); err == nil {
				body = decoder.IOReadCloser()
			}
		case "br", "compress", "x-compress", "dcb", "dcz", "aes128gcm":
			err = errors.New("schemactl reads gzip, deflate and zstd")
		default: // identity, or a character set in the wrong header, as some uploads to s3 have it
		}
		if err != nil {
			return nil, fmt.Errorf("cannot undo the Content-Encoding %s: %w", encoding, err)
		}
	}
	return body, nil
}

func (s *web) version(string) (string, error) {
	response, err := s.do(http.MethodHead, nil, 0)
	if _, refused := errors.AsType[statusError](err); refused && !errors.Is(err, fs.ErrNotExist) {
		return "", fmt.Errorf("%w: %w", errCannotTell, err) // a signed URL is often good for GET alone
	}
	if err != nil {
		return "", err
	}
	header := response.Header
	return header.Get("ETag") + " " + header.Get("Last-Modified") + " " + header.Get("Content-Length"), nil
}

func (*web) glob(string) ([]string, error) { return nil, errors.New("HTTP cannot list files") }

func (s *web) put(_ string, content *os.File, size int64) error {
	_, err := s.do(http.MethodPut, content, size)
	return err
}

func (s *web) remove(string) error {
	if _, err := s.do(http.MethodDelete, nil, 0); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

package remote

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/url"
)

// web is a server of plain HTTP, where the whole URL names the file.
type web struct {
	watch  *watch
	url    string
	client *http.Client
}

func newWeb(w *watch, address *url.URL) store {
	return &web{w, address.String(), &http.Client{Transport: w.transport(), CheckRedirect: checkRedirect}}
}

func checkRedirect(request *http.Request, via []*http.Request) error {
	request.Header.Del("Referer") // it would hand the query to another server
	switch {
	case via[len(via)-1].URL.Scheme == "https" && request.URL.Scheme != "https":
		return errors.New("the server redirects to a URL that is not https")
	case request.Method != via[0].Method:
		return fmt.Errorf("the server redirects the %s", via[0].Method)
	case len(via) >= 10:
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

func (s *web) do(method string, body io.Reader, size int64) (*http.Response, error) {
	request, err := http.NewRequestWithContext(s.watch.ctx, method, s.url, body)
	if err != nil {
		return nil, err
	}
	request.ContentLength = size
	request.Header.Set("User-Agent", "schemactl")
	response, err := s.client.Do(request)
	if err == nil && response.StatusCode/100 != 2 {
		return nil, statusError{response.StatusCode, response.Status}
	}
	return response, err // the end of the watch closes the body
}

func (s *web) open(string) (io.ReadCloser, error) {
	response, err := s.do(http.MethodGet, nil, 0)
	if err != nil {
		return nil, err
	}
	return response.Body, nil
}

func (s *web) version(string) (string, error) {
	response, err := s.do(http.MethodHead, nil, 0)
	if _, refused := errors.AsType[statusError](err); refused && !errors.Is(err, fs.ErrNotExist) {
		return "", fmt.Errorf("%w: %w", errCannotTell, err) // a signed URL is often good for GET alone
	} else if err != nil {
		return "", err
	}
	header := response.Header
	return header.Get("ETag") + " " + header.Get("Last-Modified") + " " + header.Get("Content-Length"), nil
}

func (*web) glob(string) ([]string, error) { return nil, errors.New("HTTP cannot list files") }

func (s *web) put(_ string, content io.Reader, size int64) error {
	_, err := s.do(http.MethodPut, content, size)
	return err
}

func (s *web) remove(string) error {
	if _, err := s.do(http.MethodDelete, nil, 0); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

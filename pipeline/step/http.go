package step

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"iter"
	"net/http"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/schemactl/schemactl/row"
	"github.com/schemactl/schemactl/schema"
)

const (
	defaultTimeout  = 30 * time.Second
	defaultRetries  = 3
	longestResponse = 16 << 20
	longestWait     = 10 * time.Minute
	mostConcurrency = 1000
)

// HTTP makes a request for each row, and sets columns from the JSON response.
// A row with NULL in a column that the URL names is not requested, and gets NULL.
// A request that is the same as an earlier one of the run gets the same response, and is not sent.
type HTTP struct {
	URL         string            `setting:"required,template" help:"The URL, in whose path and query {column} stands for a value."`
	Method      string            `enum:"GET,POST,PUT,PATCH" help:"GET if omitted, or POST if there is a body."`
	Headers     map[string]string `help:"Headers for every request."`
	Body        map[string]string `help:"Each field of a JSON object to send, with the column that it comes from."`
	Columns     []ResponseField   `help:"Each column to set, with its path in the response."`
	Missing     string            `enum:"error,null,drop" help:"What becomes of a row that gets 404; it is an error if omitted."`
	Timeout     time.Duration     `help:"For each attempt; 30s if omitted."`
	Retries     *int              `help:"After a network error, 429 or 5xx; 3 if omitted."`
	Concurrency int               `help:"How many requests run at once; 10 if omitted."`
	// Transport, if set, makes the requests.
	Transport http.RoundTripper `setting:"-"`
}

// ResponseField is a column that comes from a response.
type ResponseField struct {
	Column   string   `setting:"key"`
	Path     string   `setting:"short,required" help:"Names and list positions between dots, as in results.0.name, or one dot for it all."`
	Type     TypeName `help:"The column's type; text if omitted."`
	Optional bool     `help:"Give NULL, not an error, if the response has no such field."`
}

// Validate implements the optional method of [Step].
func (h HTTP) Validate() error {
	if h.Concurrency < 0 || h.Concurrency > mostConcurrency || h.Retries != nil && *h.Retries < 0 {
		return fmt.Errorf("concurrency is from 1 to %d, and retries is not negative", mostConcurrency)
	}
	_, err := parseTemplate(h.URL)
	return err
}

// Plan implements [Step].
func (h HTTP) Plan(_ context.Context, t *Table) (_ Transform, err error) {
	c := caller{HTTP: h, responses: t.source.options.Responses, body: map[string]Field{}, outputs: make([]Field, len(h.Columns))}
	c.header = http.Header{"Accept": {"application/json"}}
	if len(h.Body) > 0 {
		c.header.Set("Content-Type", "application/json")
	}
	for name, value := range h.Headers {
		c.header.Set(name, value)
	}
	c.headerText = fmt.Sprintf("%q", c.header)
	if c.template, err = parseTemplate(h.URL); err != nil {
		return nil, err
	}
	if c.inputs, err = t.readAll(c.template.columns, t.Read); err != nil {
		return nil, err
	}
	for name, column := range h.Body {
		if c.body[name], err = t.Read(column); err != nil {
			return nil, err
		}
	}
	for i, column := range h.Columns {
		c.paths = append(c.paths, strings.FieldsFunc(column.Path, func(r rune) bool { return r == '.' || r == '[' || r == ']' }))
		if c.outputs[i], err = t.writeAs(column.Column, column.Type, schema.Type{Kind: schema.Text}); err != nil {
			return nil, err
		}
	}
	return func(ctx context.Context, rows iter.Seq[*Row], out *Output) error {
		client := h.client()
		if h.Transport == nil { // the caller's may serve others
			defer client.CloseIdleConnections()
		}
		return Concurrently(h.Concurrency, func(ctx context.Context, r *Row) error { return c.call(ctx, client, r) })(ctx, rows, out)
	}, nil
}

// caller is a planned [HTTP].
type caller struct {
	HTTP
	template        *template
	responses       *Responses
	inputs, outputs []Field
	body            map[string]Field
	// header is that of every request, and headerText stands for it.
	header     http.Header
	headerText string
	// paths holds the parts of each column's path.
	paths [][]string
}

func (c *caller) call(ctx context.Context, client *http.Client, r *Row) error {
	if countNulls(r.values, c.inputs) > 0 {
		return c.fill(r, nil)
	}
	request, err := c.request(r)
	if err != nil {
		return err
	}
	answer, err := c.responses.get(request.identity(), func() (response, error) { return c.send(ctx, client, request) })
	switch {
	case err != nil:
		return fmt.Errorf("%s: %w", request, err)
	case answer.status == http.StatusNotFound && c.Missing == "null":
		return c.fill(r, nil)
	case answer.status == http.StatusNotFound && c.Missing == "drop":
		return ErrDrop
	case answer.status == http.StatusNotFound:
		return BadRow{Message: request.String() + ": 404 Not Found"}
	case len(c.outputs) == 0:
		return nil
	case len(answer.body) > longestResponse:
		return fmt.Errorf("%s: the response is longer than %d MB", request, longestResponse>>20)
	case !json.Valid(answer.body):
		return fmt.Errorf("%s: the response is not JSON", request)
	default:
		return c.fill(r, bytes.TrimSpace(answer.body))
	}
}

func (c *caller) request(r *Row) (*request, error) {
	address, err := c.template.expand(r, c.inputs)
	if err != nil {
		return nil, err
	}
	made := &request{method: cmp.Or(c.Method, http.MethodGet), url: address, header: c.header, headerText: c.headerText}
	if len(c.body) > 0 {
		object := map[string]json.RawMessage{}
		for name, f := range c.body {
			object[name] = toJSON(r.Get(f), f.Type)
		}
		if made.body, err = json.Marshal(object); err != nil {
			return nil, BadRow{Message: "the row cannot be sent as JSON: " + err.Error()}
		}
		made.method = cmp.Or(c.Method, http.MethodPost)
	}
	return made, nil
}

func toJSON(v row.Value, t schema.Type) json.RawMessage {
	if v.IsNull() {
		return nil
	}
	if t.Kind.IsNumber() || t.Kind == schema.Boolean || t.Kind == schema.JSON || t.Kind == schema.JSONB {
		return v.Append(nil)
	}
	quoted, _ := json.Marshal(v.String()) // a string always marshals
	return quoted
}

// fill sets the columns from a response, or with none to NULL.
func (c *caller) fill(r *Row, response json.RawMessage) error {
	for i, column := range c.Columns {
		f := c.outputs[i]
		found, ok := atPath(response, c.paths[i])
		switch {
		case !ok && response != nil && !column.Optional:
			return BadRow{Message: fmt.Sprintf("the response has no %s for %s; mark the field optional if NULL will do",
				column.Path, f.Name)}
		case !ok || string(found) == "null":
			r.Set(f, row.Value{})
		case f.Type.Kind != schema.JSON && f.Type.Kind != schema.JSONB && found[0] == '"':
			text, _ := jsontext.AppendUnquote(nil, found) // what is not UTF-8 becomes U+FFFD
			r.Set(f, row.NewText(string(text)))
		default:
			r.Set(f, row.NewText(string(found))) // a number keeps every digit
		}
	}
	return nil
}

package step

import (
	"errors"
	"net/url"
	"slices"
	"strings"
)

// template is a URL with {column} in its path and query. A value is escaped, so
// that it can change neither the server nor the shape of the path or the query.
type template struct {
	// texts surrounds the columns, so it has one more.
	texts, columns []string
}

func parseTemplate(text string) (*template, error) {
	t := new(template)
	for {
		before, rest, opened := strings.Cut(text, "{")
		column, after, closed := strings.Cut(rest, "}")
		t.texts = append(t.texts, before)
		if strings.Contains(before, "}") || opened != closed {
			return nil, errors.New("the braces in the URL do not match")
		}
		if !opened {
			break
		}
		t.columns = append(t.columns, column)
		text = after
	}
	sample, err := url.Parse(strings.Join(t.texts, "x"))
	if err != nil || sample.Scheme != "http" && sample.Scheme != "https" || sample.Host == "" {
		return nil, errors.New("the URL must be a valid one that starts with https:// or http://")
	}
	if _, afterScheme, _ := strings.Cut(t.texts[0], "://"); len(t.columns) > 0 && !strings.ContainsAny(afterScheme, "/?") {
		return nil, errors.New("a column may stand in the URL's path or query, not in its host")
	}
	return t, nil
}

func (t *template) expand(r *Row, fields []Field) (string, error) {
	address := t.texts[0]
	for i, f := range fields {
		value := r.Get(f).String()
		next := t.texts[i+1]
		wholeSegment := !strings.Contains(address, "?") && strings.HasSuffix(address, "/") &&
			(next == "" || next[0] == '/' || next[0] == '?')
		if wholeSegment && slices.Contains([]string{"", ".", ".."}, value) {
			return "", BadRow{f, r.Get(f).Quoted() + " cannot be part of a URL's path"}
		}
		address += strings.ReplaceAll(url.QueryEscape(value), "+", "%20") + next
	}
	return address, nil
}

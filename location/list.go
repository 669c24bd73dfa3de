package location

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"path"
	"slices"
	"strings"

	"github.com/schemactl/schemactl/dialect"
	"github.com/schemactl/schemactl/dialect/query"
	"github.com/schemactl/schemactl/row"
)

// Query returns the texts in the one column of a query's result, in its order. It runs in a read-only transaction.
func (p Place) Query(ctx context.Context, sql string) ([]string, error) {
	engine := p.engine()
	if engine == nil || p.IsMissing(ctx) {
		return nil, fmt.Errorf("%s is not a database, so it cannot answer a query", p)
	}
	db, err := engine.open(ctx, p.address)
	if err != nil {
		return nil, err
	}
	defer db.Close()
	// Unlike a snapshot this locks no table, of which there may be very many.
	tx, err := db.(dialect.Transactor).Begin(ctx, dialect.ReadOnly)
	if err != nil {
		return nil, err
	}
	defer func() { _ = tx.Rollback() }() // it only read
	runner, ok := tx.(query.Runner)
	if !ok {
		return nil, fmt.Errorf("%s cannot answer a query", p)
	}
	return queryTexts(ctx, runner, sql)
}

func queryTexts(ctx context.Context, runner query.Runner, sql string) ([]string, error) {
	sql = strings.TrimRight(sql, "; \t\r\n")
	columns, err := runner.Describe(ctx, sql)
	if err != nil {
		return nil, err
	}
	if len(columns) != 1 {
		return nil, fmt.Errorf("the query must give one column, and gives %d", len(columns))
	}
	reader, err := runner.Query(ctx, sql, columns, nil)
	if err != nil {
		return nil, err
	}
	var texts []string
	err = row.Each(reader, func(batch *row.Batch) error {
		for _, value := range batch.Values {
			if value.IsNull() {
				return errors.New("the query gives a NULL; leave such rows out with WHERE")
			}
			texts = append(texts, strings.Clone(value.String()))
		}
		return nil
	})
	return texts, err
}

// Tenants returns a place for each schema of the database that matches a glob, in order of their names.
// Each has its own schema as the default one, and reaches no other.
func (p Place) Tenants(ctx context.Context, globs []string) ([]Place, error) {
	engine := p.engine()
	if engine == nil || engine.tenants == nil {
		return nil, fmt.Errorf("%s has no schemas to take as targets; for several databases, use --targets-query", p)
	}
	all, err := p.Query(ctx, engine.tenants.query)
	if err != nil {
		return nil, err
	}
	address, err := url.Parse(p.address)
	if err != nil {
		return nil, fmt.Errorf("%s is not a valid URL", p)
	}
	var places []Place
	for _, name := range slices.Sorted(slices.Values(all)) {
		matches := func(glob string) bool { ok, _ := path.Match(glob, name); return ok || glob == name }
		if !slices.ContainsFunc(globs, matches) {
			continue
		}
		parameters := address.Query()
		engine.tenants.choose(parameters, name)
		tenant := p
		tenant.Tenant = name
		tenant.address = strings.Split(p.address, "?")[0] + "?" + strings.ReplaceAll(parameters.Encode(), "+", "%20")
		places = append(places, tenant)
	}
	return places, nil
}

// With limits a tenant to its own schema, to those that are tied to it, and to these. Any other place stays as it is.
func (p Place) With(namespaces []string) Place {
	if p.Tenant != "" {
		list, _ := json.Marshal(namespaces) // strings always have JSON
		p.address += "&" + p.engine().tenants.with + "=" + strings.ReplaceAll(url.QueryEscape(string(list)), "+", "%20")
	}
	return p
}

// fillIn puts a name in the place of each {} in a location. Within a URL it is escaped, so that it stays one name.
func fillIn(template, name string) (string, error) {
	if !strings.Contains(template, "{}") {
		return "", errors.New("the template has no {} for the name")
	}
	if strings.Contains(template, "://") {
		name = strings.ReplaceAll(url.QueryEscape(name), "+", "%20")
	}
	if strings.ContainsAny(name, `/\`) || strings.Trim(name, ".") == "" {
		return "", fmt.Errorf("%q cannot be part of a location", Shown(name))
	}
	return strings.ReplaceAll(template, "{}", name), nil
}

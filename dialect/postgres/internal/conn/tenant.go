package conn

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/schemactl/schemactl/dialect"
	"github.com/schemactl/schemactl/dialect/kit/spell"
	"github.com/schemactl/schemactl/dialect/postgres/internal/syntax"
)

// TenantParameter makes the default schema of a URL one tenant among many. Its value is a JSON list of the other schemas that a
// run is about.
const TenantParameter = "schemactl.tenant_with"

// Tenant is a default schema that is inspected and locked by itself, so that its cost does not depend on how many others there are.
type Tenant struct {
	others []string
	// changesShared is set once a run has had to change what the tenants share.
	changesShared atomic.Bool
}

// takeTenant returns nil for a URL that stands for the whole database.
func takeTenant(config *pgconn.Config) (*Tenant, error) {
	value, stated := config.RuntimeParams[TenantParameter]
	if !stated {
		return nil, nil
	}
	delete(config.RuntimeParams, TenantParameter)
	tenant := new(Tenant)
	if err := json.Unmarshal([]byte(value), &tenant.others); err != nil {
		return nil, fmt.Errorf("%s must be a JSON list of names: %w", TenantParameter, err)
	}
	return tenant, nil
}

// runLockSQL takes the lock that keeps other runs out. Tenants share that of the database, and each has one of its own.
func (t *Tx) runLockSQL() string {
	if tenant := t.Database.tenant; tenant == nil || tenant.changesShared.Load() {
		return fmt.Sprintf("SELECT pg_advisory_xact_lock(%d)", int64(RunLock))
	}
	return fmt.Sprintf("SELECT pg_advisory_xact_lock_shared(%d), pg_advisory_xact_lock(%d, %s::regnamespace::oid::int)",
		int64(RunLock), int64(RunLock)>>32, syntax.Literal(lexicon.Quote(t.Home)))
}

// LockForShared keeps the other tenants out before a change outside the default schema. Two runs that waited for each other
// would deadlock, so one that cannot have the lock at once starts again, and then asks for it first.
func (t *Tx) LockForShared(ctx context.Context) error {
	tenant := t.Database.tenant
	if tenant == nil || t.Access != dialect.ReadWrite || tenant.changesShared.Swap(true) {
		return nil
	}
	found, err := t.Records(ctx, fmt.Sprintf("SELECT pg_try_advisory_xact_lock(%d)", int64(RunLock)))
	if err == nil && found[0][0] != "t" {
		return errors.Join(errors.New("other tenants are being changed"), dialect.ErrConflict)
	}
	return err
}

// scopeQuery finds the schemas that a tenant is tied to, and then the OIDs of all that is in them. It goes through pg_depend, since no
// other catalog has an index by schema. A schema is tied if something in it needs the tenant's objects, or if those need something in it.
// It never lists what needs a shared column or type, since every tenant may. OFFSET 0 keeps the server to lookups by index.
const scopeQuery = `WITH RECURSIVE reached(class, id) AS (
  SELECT 'pg_namespace'::regclass::oid, oid FROM pg_namespace WHERE nspname = %s
  UNION SELECT next.* FROM reached, LATERAL (
    SELECT classid, objid FROM pg_depend WHERE refclassid = class AND refobjid = id
    UNION ALL SELECT 'pg_class'::regclass, ev_class FROM pg_rewrite WHERE class = 'pg_rewrite'::regclass AND oid = id) next),
needed(class, id) AS (
  SELECT DISTINCT next.* FROM reached, LATERAL (
    SELECT refclassid, refobjid FROM pg_depend WHERE classid = class AND objid = id OFFSET 0) next),
spaces(id) AS (
  SELECT oid FROM pg_namespace WHERE nspname = ANY (ARRAY[%s]::name[])
  UNION SELECT extnamespace FROM pg_extension WHERE extnamespace <> 'pg_catalog'::regnamespace
  UNION SELECT id FROM needed WHERE class = 'pg_namespace'::regclass
  UNION SELECT space FROM needed, LATERAL (SELECT refobjid AS space FROM pg_depend
    WHERE classid = class AND objid = id AND refclassid = 'pg_namespace'::regclass OFFSET 0) s),
declared(class, id) AS (
  SELECT next.* FROM spaces, LATERAL (
    SELECT classid, objid FROM pg_depend WHERE refclassid = 'pg_namespace'::regclass AND refobjid = id OFFSET 0) next),
members(class, id) AS (
  SELECT 'pg_namespace'::regclass::oid, id FROM spaces
  UNION SELECT * FROM declared
  UNION SELECT next.* FROM declared, LATERAL (
    SELECT classid, objid FROM pg_depend
      WHERE class = 'pg_class'::regclass AND refclassid = class AND refobjid = id AND refobjsubid = 0 AND deptype <> 'n'
    UNION ALL SELECT class, indexrelid FROM pg_index WHERE class = 'pg_class'::regclass AND indrelid = id
    UNION ALL SELECT tableoid, oid FROM pg_constraint WHERE class = 'pg_class'::regclass AND conrelid = id
    UNION ALL SELECT tableoid, oid FROM pg_constraint WHERE class = 'pg_type'::regclass AND contypid = id
    UNION ALL SELECT 'pg_class'::regclass, typrelid FROM pg_type WHERE class = 'pg_type'::regclass AND oid = id AND typrelid <> 0
    OFFSET 0) next)
SELECT coalesce(array_agg(id) FILTER (WHERE class = 'pg_namespace'::regclass), '{}'),
  coalesce(array_agg(id) FILTER (WHERE class = 'pg_class'::regclass), '{}'), array_agg(id),
  json_agg((SELECT nspname FROM pg_namespace WHERE oid = id)) FILTER (WHERE class = 'pg_namespace'::regclass)
FROM members`

// wholeDatabase leaves out what comes with the server, but for the schema public.
var wholeDatabase = strings.NewReplacer("{schemas}", ">= 2200", "{relations}", ">= 16384", "{objects}", ">= 16384")

// scope is the part of the catalog that a transaction reads.
type scope struct {
	// schemas only grows, so that a run which removes a tie still sees what it saw before.
	schemas    []string
	conditions *strings.Replacer
}

// FindScope must come before each inspection, since the transaction may have created more.
func (t *Tx) FindScope(ctx context.Context) error {
	tenant := t.Database.tenant
	if tenant == nil {
		return nil
	}
	named := spell.Each(slices.Concat([]string{t.Home}, tenant.others, t.scope.schemas), syntax.Literal)
	found, err := t.Records(ctx, fmt.Sprintf(scopeQuery, syntax.Literal(t.Home), spell.List(named)))
	if err != nil {
		return err
	}
	among := func(oids string) string { return "= ANY ('" + oids + "'::oid[])" }
	r := found[0]
	t.scope.conditions = strings.NewReplacer("{schemas}", among(r[0]), "{relations}", among(r[1]), "{objects}", among(r[2]))
	return json.Unmarshal([]byte(r[3]), &t.scope.schemas)
}

// Scoped completes a query of the catalog, in which an OID is followed by {schemas}, {relations} or {objects} to say that it must
// be one of those in scope. The query must hold no text of the user's.
func (t *Tx) Scoped(query string) string {
	if t.scope.conditions == nil {
		return wholeDatabase.Replace(query)
	}
	return t.scope.conditions.Replace(query)
}

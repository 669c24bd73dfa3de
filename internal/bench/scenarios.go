package main

import (
	"fmt"
	"time"

	"github.com/schemactl/schemactl/internal/bench/workload"
)

// catalog collects scenarios. Datasets cost nothing until they are written.
type catalog struct {
	settings
	shop workload.Dataset
	all  []scenario
}

func (s settings) scenarios() []scenario {
	c := catalog{settings: s, shop: workload.Shop(s.rows, s.seed)}
	c.addShop()
	c.addWide()
	c.addPipelines()
	c.addChanges()
	c.addShapes()
	c.addFormats()
	c.addCommands()
	c.addLibrary()
	c.addScaling()
	c.addGrowthOfModes()
	c.addGrowthOfRelations()
	c.addGrowthOfShapes()
	c.addWorkbookTargets()
	c.addConnections()
	c.addDistance()
	c.addOnline()
	return c.all
}

func (c *catalog) add(name, title string, goal goal, contenders job) {
	c.all = append(c.all, scenario{name, title, goal, contenders})
}

// part returns a fraction of the number of rows.
func (c *catalog) part(divisor int) int { return max(c.rows/divisor, 1) }

func (c *catalog) addLoad(prefix, what string, d workload.Dataset, from, to string, goal goal) {
	c.add(prefix+"-"+from+"-"+to, fmt.Sprintf("%s, %s to %s", what, label(from), label(to)), goal, loading(d, from, to))
}

func (c *catalog) addShop() {
	c.addLoad("shop", "shop", c.shop, "xlsx", sqlite, goal{faster: 4.5, megabytes: 150})
	c.addLoad("shop", "shop", c.shop, "csv", sqlite, goal{faster: 1.5})
	c.addLoad("shop-smaller", "Three tenths of shop", workload.Shop(c.part(10)*3, c.seed), "csv", sqlite, goal{faster: 1.5})
	c.addLoad("shop", "shop", c.shop, "csv", "postgres", goal{faster: 2})
	c.addLoad("shop", "shop", c.shop, "xlsx", "postgres", goal{faster: 4.5})
	c.addLoad("shop", "shop", c.shop, sqlite, "postgres", goal{faster: 5})
	c.addLoad("shop", "shop", c.shop, "postgres", "postgres", goal{faster: 1.5})
	c.addLoad("shop", "shop", c.shop, "csv", "mysql", goal{faster: 1})
	c.add("shop-infile-mysql", "shop, CSV to MySQL with local_infile", goal{faster: 1.3},
		withLocalInfile(loading(c.shop, "csv", "mysql"), "mysql"))
	c.addLoad("shop", "shop", c.shop, "csv", "mariadb", goal{})
	orders := c.shop.LastTable()
	c.add("shop-postgres-csv", "shop's orders, PostgreSQL to CSV", goal{faster: 1.2}, exporting(orders, "postgres", "csv"))
	c.add("shop-csv-parquet", "shop's orders, CSV to Parquet", goal{faster: 1}, converting(orders, true))
	c.add("shop-parquet-csv", "shop's orders, Parquet to CSV", goal{faster: 1}, converting(orders, false))
	c.add("shop-compare-postgres", "Compare two equal copies of shop, PostgreSQL", goal{faster: 1}, comparingDumps(c.shop))
	c.add("shop-compare-engines", "Compare shop, SQLite with PostgreSQL", goal{cost: 1}, comparingEngines(c.shop, sqlite, "postgres"))
	for _, engine := range engines {
		c.add("shop-again-"+engine, "shop again, unchanged, "+label(engine), goal{cost: 1},
			reloading(c.shop, c.shop, engine, "upsert", counts{}))
	}
	c.add("shop-sqlite-xlsx", "shop, SQLite to xlsx", goal{faster: 6}, exporting(c.shop, sqlite, "xlsx"))
}

func (c *catalog) addWide() {
	faster := map[string]float64{sqlite: 8, "postgres": 20, "mysql": 2}
	for _, engine := range engines {
		c.add("wide-diff-"+engine, "Diff wide, "+label(engine), goal{faster: faster[engine]}, diffing(c.tables, c.seed, engine))
	}
	c.add("wide-docs", "Docs for wide, with SVG", goal{faster: 10}, documenting(workload.Wide(c.tables, 1, c.seed)))
}

func (c *catalog) addPipelines() {
	c.add("pipeline-steps", "shop with a rename, a filter and a compute", goal{cost: 1.3},
		varying(c.shop, stepsSettings, workload.Transformed(c.shop)))
	c.add("pipeline-command", "shop's orders from a command", goal{cost: 1}, piping(c.shop.LastTable()))
	requests := c.part(5)
	c.add("pipeline-http", fmt.Sprint("An http step for ", requests, " rows"), goal{cpu: time.Duration(requests) * 50 * time.Microsecond},
		requesting(workload.Ledger(requests, c.seed)))
}

func (c *catalog) addChanges() {
	for _, mode := range []string{"upsert", "mirror"} {
		edited, changed, removed := c.shop.Edited(mode == "mirror")
		for _, engine := range engines {
			title := fmt.Sprintf("shop, %s changing %d rows and deleting %d, %s", mode, changed, removed, label(engine))
			c.add("change-"+mode+"-"+engine, title, goal{},
				reloading(c.shop, edited, engine, mode, counts{Updated: changed, Deleted: removed}))
		}
	}
	for _, engine := range engines {
		c.add("change-synced-"+engine, "shop into empty tables with their indexes, "+label(engine), goal{cost: 1.3},
			filling(c.shop, engine))
	}
	c.add("change-parts", "shop in parts of 100,000 rows, SQLite", goal{cost: 2}, varying(c.shop, partsSettings, c.shop))
}

func (c *catalog) addShapes() {
	sheets := max(c.tables/2, 1)
	goals := map[string]goal{"sheets to sqlite": {faster: 1}, "sheets to xlsx": {faster: 2}}
	c.add("shape-columns-infile-mysql", "300 columns, CSV to MySQL with local_infile", goal{faster: 1},
		withLocalInfile(loading(workload.ManyColumns(c.part(50), c.seed), "csv", "mysql"), "mysql"))
	for _, shape := range []struct {
		name, title string
		workload.Dataset
	}{
		{"tiny", "22 rows", workload.Shop(20, c.seed)},
		{"columns", "300 columns", workload.ManyColumns(c.part(50), c.seed)},
		{"text", "Long text", workload.LongText(c.part(100), c.seed)},
		{"uuid", "UUID keys", workload.UUIDKeys(c.part(2), c.seed)},
		{"composite", "Composite keys", workload.CompositeKeys(c.part(2), c.seed)},
		{"distinct", "All-distinct strings", workload.DistinctStrings(c.part(2), c.seed)},
		{"sheets", fmt.Sprint(sheets, " small sheets"), workload.ManySheets(sheets, c.seed)},
		{"inferred", "shop without __schema", c.shop.WithoutSchema()},
	} {
		prefix := "shape-" + shape.name
		c.addLoad(prefix, shape.title, shape.Dataset, "xlsx", sqlite, goal{})
		for _, engine := range engines {
			c.addLoad(prefix, shape.title, shape.Dataset, "csv", engine, goals[shape.name+" to "+engine])
		}
		if !shape.Undeclared {
			c.add(prefix+"-sqlite-xlsx", shape.title+", SQLite to xlsx", goals[shape.name+" to xlsx"],
				exporting(shape.Dataset, sqlite, "xlsx"))
		}
	}
}

func (c *catalog) addFormats() {
	const what = "A fifth of shop"
	shop := workload.Shop(c.part(5), c.seed)
	both := func(d workload.Dataset, what string, formats ...string) {
		for _, format := range formats {
			c.addLoad("format", what, d, format, sqlite, goal{})
			c.add("format-sqlite-"+format, what+", SQLite to "+label(format), goal{}, exporting(d, sqlite, format))
		}
	}
	both(shop, what, "xlsx", "csv", "json", "yaml", "sql")
	c.addLoad("format", what, shop, "ods", sqlite, goal{}) // it is only read
	both(shop.LastTable(), "Its orders, undeclared", "tsv", "jsonl", "csv.gz", "csv.zst")
	c.addLoad("format", what, shop, "csv", "xlsx", goal{})
	for _, engine := range engines[1:] {
		c.addLoad("format", what, shop, engine, sqlite, goal{})
		c.add("format-"+engine+"-xlsx", what+", "+label(engine)+" to xlsx", goal{}, exporting(shop, engine, "xlsx"))
	}
}

func (c *catalog) addCommands() {
	tiny := workload.Shop(20, c.seed)
	wide := workload.Wide(c.tables, 1, c.seed)
	last := wide.Tables[len(wide.Tables)-1].Name
	c.add("command-validate", "Validate shop.xlsx", goal{cost: 0.7}, validating(c.shop, "xlsx"))
	c.add("command-diagram", "D2 diagram of wide", goal{}, reading("diagram", wide, sqlite, last))
	for _, engine := range engines {
		c.add("command-inspect-"+engine, "Inspect wide, "+label(engine), goal{}, reading("inspect", wide, engine, last))
		c.add("command-sync-"+engine, "Create wide, "+label(engine), goal{}, syncing(wide, engine))
		c.add("tiny-diff-"+engine, "Diff 3 tables, "+label(engine), goal{}, diffing(3, c.seed, engine))
	}
	c.add("tiny-validate", "Validate 22 rows", goal{}, reading("validate", tiny, "xlsx"))
	c.add("tiny-inspect", "Inspect 3 tables", goal{}, reading("inspect", tiny, sqlite, "placed_at"))
	c.add("tiny-docs", "Docs for 3 tables", goal{}, documenting(workload.Wide(3, 1, c.seed)))
}

func (c *catalog) addLibrary() {
	c.add("api-tiny", "Go API: 22 rows, xlsx to SQLite", goal{}, throughLibrary(loading(workload.Shop(20, c.seed), "xlsx", sqlite)))
	c.add("api-xlsx-sqlite", "Go API: shop, xlsx to SQLite", goal{}, throughLibrary(loading(c.shop, "xlsx", sqlite)))
	for _, engine := range engines {
		c.add("api-csv-"+engine, "Go API: shop, CSV to "+label(engine), goal{}, throughLibrary(loading(c.shop, "csv", engine)))
		c.add("api-diff-"+engine, "Go API: diff wide, "+label(engine), goal{}, throughLibrary(diffing(c.tables, c.seed, engine)))
	}
}

func (c *catalog) addScaling() {
	large := workload.Shop(c.rows*10, c.seed)
	for _, engine := range engines {
		c.add("scale-rows-"+engine, "Ten times shop, CSV to "+label(engine), linear,
			growing(loading(large, "csv", engine), loading(c.shop, "csv", engine)))
		c.add("scale-tables-"+engine, "Diff ten times wide, "+label(engine), linear,
			growing(diffing(c.tables*10, c.seed, engine), diffing(c.tables, c.seed, engine)))
	}
	// Ten times shop would not fit in a sheet.
	c.add("scale-xlsx", "shop, xlsx to SQLite", linear,
		growing(loading(c.shop, "xlsx", sqlite), loading(workload.Shop(c.part(10), c.seed), "xlsx", sqlite)))
	c.add("scale-export", "Ten times shop, SQLite to xlsx", linear,
		growing(exporting(large, sqlite, "xlsx"), exporting(c.shop, sqlite, "xlsx")))
	wide, wider := workload.Wide(c.tables, 1, c.seed), workload.Wide(c.tables*10, 1, c.seed)
	c.add("scale-sync", "Create ten times wide, SQLite", linear, growing(syncing(wider, sqlite), syncing(wide, sqlite)))
	c.add("scale-docs", "Docs for ten times wide", linear, growing(documenting(wider), documenting(wide)))
}

func label(kind string) string {
	labels := map[string]string{sqlite: "SQLite", "postgres": "PostgreSQL", "mysql": "MySQL", "mariadb": "MariaDB", "csv": "CSV"}
	if name, ok := labels[kind]; ok {
		return name
	}
	return kind
}
